//! Adding to a uv project.

use crate::advice::installer::editor::{Edit, Editor, group_flag, line};
use crate::advice::installer::requirement::{self, is_labelled, label_of};
use crate::facts::Group;
use crate::report::Command;

/// `uv add --index` will not do: it takes every package from that index, even from one that is marked as explicit, and
/// records no source once the user has an index of their own. So the tables are written first.
pub fn add(editor: &Editor, requirements: &[String], index: Option<&str>) -> Edit {
    let manifest = editor.manifest;
    let labelled: Vec<&String> = requirements.iter().filter(|item| is_labelled(requirement::name(item))).collect();
    let by_hand = || editor.by_hand(requirements, index, "uv sync");
    let (mut stale, mut unbound) = (Vec::new(), Vec::new());
    for item in &labelled {
        let (name, versions) = requirement::split(item);
        let (listed, moves) = (editor.is_listed(name), editor.has_other_source(name, index));
        if editor.has_variants(name) || (moves && !listed) {
            return Err(by_hand());
        }
        // Removing a package is what drops its source, and a version that the new requirement does not replace.
        let removed = listed && (moves || versions.is_empty());
        stale.extend(removed.then(|| name.to_owned()));
        unbound.extend((removed || manifest.source(name).is_none()).then_some(name));
    }
    if let (Some(first), None, [_, ..]) = (editor.implicit_index(), index, labelled.as_slice()) {
        return Err(format!("take out the index `{}`, and {}", first.name, by_hand()));
    }
    let words = |verb: &str, frozen: bool, (group, items): (&Group, Vec<String>)| {
        let flags = frozen.then(|| "--frozen".to_owned()).into_iter().chain(group_flag(group));
        line(&["uv", verb], &flags.chain(items).collect::<Vec<_>>())
    };
    let removals = editor.by_group(&stale, requirements).into_iter();
    let mut commands: Vec<Command> = removals.map(|group| words("remove", true, group)).collect();
    if let (Some(label), Some(index), [_, ..]) = (index.and_then(label_of), index, unbound.as_slice()) {
        if manifest.inline {
            return Err(by_hand());
        }
        let (name, known) = editor.index_name(label);
        let name = editor.string(&name);
        let source = |package: &&str| format!("[tool.uv.sources.{package}];index = {name}");
        let mut tables: Vec<String> = unbound.iter().map(source).collect();
        if !known {
            tables.push(format!("[[tool.uv.index]];name = {name};url = {};explicit = true", editor.string(index)));
        }
        commands.push(editor.append(&tables));
    }
    // Only the last command resolves, when all of the new versions are there.
    let groups = editor.by_group(requirements, requirements);
    let count = groups.len();
    commands.extend(groups.into_iter().enumerate().map(|(at, group)| words("add", at + 1 < count, group)));
    Ok(commands)
}
