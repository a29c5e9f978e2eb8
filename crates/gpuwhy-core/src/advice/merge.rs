//! Putting the steps of several fixes together.

use crate::advice::hooks;
use crate::advice::installer::{self, requirement};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Action, Step};
use crate::text::unique;

/// The package among these requirements that pins the vendor's libraries.
fn pinning(case: &Case, requirements: &[String]) -> Option<PackageId> {
    let names = requirements.iter().map(|item| requirement::name(item));
    names.filter_map(|name| case.packages.find(name)).find(|id| case.about(*id).builds.has_own_index)
}

/// Where one package needs newer libraries than another pins, an installer takes the two only one after the other.
fn resolve_together(case: &Case, some: &[String], more: &[String]) -> bool {
    match (pinning(case, some), pinning(case, more)) {
        (Some(id), None) | (None, Some(id)) => case.vendor.installs_with_others(case, id),
        _ => true,
    }
}

/// Joins `step` to an earlier one of its kind: an installer that is given everything at once finds versions that agree.
fn joined(case: &Case, earlier: &Step, step: &Step) -> Option<Step> {
    let mut action = earlier.action.clone();
    match (&mut action, &step.action) {
        (
            Action::Install { requirements, reinstall, installer, index },
            Action::Install { requirements: more, reinstall: again, installer: other, index: source },
        ) if (&*reinstall, &*installer, &*index) == (again, other, source)
            && resolve_together(case, requirements, more) =>
        {
            *requirements = unique(requirements.iter().chain(more).cloned());
        }
        (Action::Uninstall { packages, .. }, Action::Uninstall { packages: more, .. }) => {
            *packages = unique(packages.iter().chain(more).cloned());
        }
        (Action::Link { targets, folder }, Action::Link { targets: more, folder: other }) if folder == other => {
            let all = unique(targets.iter().chain(more).cloned());
            let folders = all.iter().filter(|target| target.ends_with('/'));
            let covered = |file: &String| folders.clone().any(|folder| folder != file && file.starts_with(folder));
            return Some(Step::link(all.iter().filter(|file| !covered(file)).cloned().collect(), folder));
        }
        (Action::PrependPath { folders }, Action::PrependPath { folders: more }) => {
            return Some(Step::prepend_path(unique(folders.iter().chain(more).cloned())));
        }
        (Action::Write { .. }, Action::Write { .. }) => return hooks::joined(case, earlier, step),
        _ => {
            let is_repeat = earlier.command == step.command && (step.command.is_some() || earlier == step);
            return is_repeat.then(|| earlier.clone());
        }
    }
    let same = earlier.description.contains(&step.description) || action == earlier.action;
    let description =
        if same { earlier.description.clone() } else { format!("{}. {}", earlier.description, step.description) };
    Some(installer::step(case, &description, action))
}

/// The steps in the order in which they can be taken, with those of one kind joined.
pub fn merged(case: &Case, steps: Vec<Step>) -> Vec<Step> {
    let mut merged: Vec<Step> = Vec::new();
    for step in steps {
        match merged.iter().enumerate().find_map(|(index, earlier)| Some((index, joined(case, earlier, &step)?))) {
            Some((index, both)) => merged[index] = both,
            None => merged.push(step),
        }
    }
    merged.sort_by_key(|step| match step.action {
        Action::Uninstall { .. } | Action::Delete { .. } | Action::Project => 0,
        // A reinstall pins the version that is there now, which a later step may have to change.
        Action::Install { reinstall: true, .. } => 1,
        // One package pins the libraries, and the others make do with what they find.
        Action::Install { ref requirements, .. } if pinning(case, requirements).is_some() => 2,
        Action::Install { .. } => 3,
        Action::Link { .. } | Action::Write { .. } => 4,
        _ => 5,
    });
    merged
}
