//! Adding to a Poetry project.

use crate::advice::installer::editor::{Edit, Editor, group_flag, line};
use crate::advice::installer::requirement::{self, is_labelled, label_of};
use crate::report::command;

pub fn add(editor: &Editor, requirements: &[String], index: Option<&str>) -> Edit {
    let by_hand = || editor.by_hand(requirements, index, "poetry lock && poetry install");
    let names = requirements.iter().map(|item| requirement::name(item));
    let labelled: Vec<&str> = names.filter(|name| is_labelled(name)).collect();
    if labelled.iter().any(|name| editor.has_variants(name)) {
        return Err(by_hand());
    }
    // Poetry resolves after each command, so the old pins and sources go first, and all at once.
    let several = editor.by_group(requirements, requirements).len() > 1;
    let is_stale = |name: &&str| editor.is_listed(name) && (several || editor.has_other_source(name, index));
    let stale: Vec<&str> = labelled.iter().copied().filter(is_stale).collect();
    let mut commands = Vec::from_iter((!stale.is_empty()).then(|| line(&["poetry", "remove", "--lock"], &stale)));

    let mut source = None;
    if let Some((label, index)) = index.and_then(label_of).zip(index) {
        let (name, _) = editor.index_name(label);
        commands.push(command(["poetry", "source", "add", "--priority=explicit", "--", &name, index]));
        source = Some(format!("--source={name}"));
    } else if let (Some(first), [_, ..]) = (editor.implicit_index(), labelled.as_slice()) {
        return Err(format!("take out the source `{}`, and {}", first.name, by_hand()));
    }
    // Without a constraint, Poetry skips a package that is listed, and holds any other to its newest release.
    let constrained = |item: &String| match requirement::split(item) {
        (name, "") if is_labelled(name) => format!("{name}>=0"),
        _ => item.clone(),
    };
    let from_source = |item: &String| source.is_some() && is_labelled(requirement::name(item));
    let (bound, others): (Vec<String>, Vec<String>) = requirements.iter().map(constrained).partition(from_source);
    for (items, source) in [(bound, &source), (others, &None)] {
        for (group, items) in editor.by_group(&items, requirements) {
            let words: Vec<String> = group_flag(group).into_iter().chain(source.clone()).chain(items).collect();
            commands.push(line(&["poetry", "add"], &words));
        }
    }
    Ok(commands)
}
