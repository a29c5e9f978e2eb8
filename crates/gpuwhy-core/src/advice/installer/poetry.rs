//! Adding to a Poetry project.

use crate::advice::installer::editor::{Edit, Editor, group_flag, line};
use crate::advice::installer::requirement;
use crate::advice::installer::requirement::{is_labelled, label_of};
use crate::report::command;

pub fn add(editor: &Editor, requirements: &[String], index: Option<&str>) -> Edit {
    let manifest = editor.manifest;
    let labelled: Vec<&str> =
        requirements.iter().map(|item| requirement::name(item)).filter(|name| is_labelled(name)).collect();
    if labelled.iter().any(|name| editor.has_variants(name)) {
        return Err(editor.by_hand(requirements, index, "poetry lock && poetry install"));
    }
    // Poetry resolves after each command, so the old pins and sources go first, and all at once.
    let several = editor.by_group(requirements, requirements).len() > 1;
    let is_stale =
        |name: &&str| manifest.declarations(name).next().is_some() && (several || editor.has_other_source(name, index));
    let stale: Vec<&str> = labelled.iter().copied().filter(is_stale).collect();
    let mut commands = Vec::from_iter((!stale.is_empty()).then(|| line(&["poetry", "remove", "--lock"], &stale)));

    let explicit = |name: &str, url: &str| command(["poetry", "source", "add", "--priority=explicit", "--", name, url]);
    let mut source = None;
    if let Some((label, index)) = index.and_then(label_of).zip(index) {
        let (name, _) = editor.index_name(label);
        commands.push(explicit(&name, index));
        source = Some(format!("--source={name}"));
    } else if let Some(first) = manifest.indexes.iter().find(|index| index.label.is_some() && !index.explicit)
        && !labelled.is_empty()
    {
        let edit = editor.by_hand(requirements, index, "poetry lock && poetry install");
        return Err(format!("take out the source `{}`, and {edit}", first.name));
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
