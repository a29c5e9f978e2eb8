//! Changes to a project, which are the user's to make: the next sync would undo one to the environment.

use crate::advice::installer::command_line::invocation;
use crate::advice::installer::editor::{Edit, Editor, group_flag, line};
use crate::advice::installer::requirement::is_labelled;
use crate::advice::installer::{pixi, poetry, uv};
use crate::facts::{Group, Lock, Manifest, Project};
use crate::model::Case;
use crate::report::{Action, Command, Installer, Step, command};
use crate::text::{code_list, unique};

fn in_folder(folder: Option<&str>, commands: Vec<Command>) -> Command {
    Command::all(folder.map(|folder| Command::ChangeFolder(folder.into())).into_iter().chain(commands))
}

/// The step that makes a project's environment, or brings it up to its lock file.
pub fn sync(lock: Lock, folder: Option<&str>, prefix: Option<&str>) -> Step {
    let line = match lock {
        Lock::Uv => command(["uv", "sync"]),
        Lock::Poetry => command(["poetry", "install"]),
        Lock::Pixi => line(&["pixi", "install"], prefix.and_then(pixi::environment_flag).as_slice()),
    };
    let description = "Install the project's packages, and run gpuwhy again";
    Step::new(description, Some(in_folder(folder, vec![line])), Action::Manual)
}

/// The step that makes the environment, in a project that has none yet.
pub fn make_environment(case: &Case) -> Option<Step> {
    let project = case.facts.unmade_project.as_ref()?;
    Some(sync(project.lock, project.folder.as_deref(), None))
}

/// Packages that another package requires cannot be removed by name.
fn exclude(lock: Lock, packages: &[&String]) -> String {
    let (names, tool) = (code_list(packages), lock.program());
    let replace = |words| format!("Replace that package, which `{}` names", line(words, &packages[..1]));
    let way = match lock {
        Lock::Uv => format!(
            "Put `exclude-dependencies = {packages:?}` under `[tool.uv]` in `pyproject.toml`, and run `uv sync`"
        ),
        Lock::Poetry => replace(&[tool, "show"]),
        Lock::Pixi => replace(&[tool, "tree", "-i"]),
    };
    format!("another of its packages requires {names}. {way}")
}

/// PyTorch's packages are left to the step that adds their new builds, which keeps each in its group.
fn remove(editor: &Editor, lock: Lock, packages: &[String], installer: &Installer) -> Edit {
    let (case, manifest) = (editor.case, editor.manifest);
    let others = packages.iter().filter(|name| !is_labelled(name));
    let (direct, rest): (Vec<_>, Vec<_>) = others.partition(|name| editor.is_listed(name));
    let (mut indirect, unlocked): (Vec<_>, Vec<_>) = rest.into_iter().partition(|name| manifest.locked.contains(name));
    // An indirect package that has GPU builds under its own name is replaced by adding one of those.
    indirect.retain(|name| !case.vendor.has_builds_named(case.os(), name));
    let mut commands = Vec::new();
    if !unlocked.is_empty() {
        commands.push(invocation(case, installer, "uninstall", &unlocked.into_iter().cloned().collect::<Vec<_>>()));
    }
    let listed: Vec<_> = direct.iter().flat_map(|name| manifest.declarations(name)).collect();
    for (group, platform) in unique(listed.iter().map(|listed| (&listed.group, listed.platform.as_deref()))) {
        let here = listed.iter().filter(|listed| (&listed.group, listed.platform.as_deref()) == (group, platform));
        let names = unique(here.map(|listed| listed.name.clone()));
        let flags = match (lock, group) {
            (Lock::Pixi, _) => [vec!["--pypi".into()], pixi::flags(group, platform)].concat(),
            (Lock::Poetry, Group::Extra(_)) => Vec::new(),
            _ => Vec::from_iter(group_flag(group)),
        };
        commands.push(line(&[lock.program(), "remove"], &[flags, names].concat()));
    }
    if indirect.is_empty() {
        return Ok(commands);
    }
    let also = (!commands.is_empty()).then(|| format!(". Also run `{}`", Command::all(commands)));
    Err(exclude(lock, &indirect) + &also.unwrap_or_default())
}

/// Takes out the removals that have nothing to type, since a later step replaces those packages. Without such a step,
/// the removal is left to the user.
pub fn drop_needless(steps: &mut Vec<Step>) {
    let is_needless = |step: &Step| step.action == Action::Project && step.command == Some(Command::all([]));
    if steps.iter().any(|step| step.action == Action::Project && !is_needless(step)) {
        steps.retain(|step| !is_needless(step));
    }
    for step in steps.iter_mut().filter(|step| is_needless(step)) {
        step.command = None;
    }
}

/// `None` for an action that changes nothing that the lock file says, such as putting a locked wheel back.
pub fn step(case: &Case, description: &str, action: &Action) -> Option<Step> {
    let python = case.python()?;
    let Project { lock, folder, manifest } = python.project.as_ref()?;
    let unread = Manifest { file: "pyproject.toml".into(), inline: true, ..Manifest::default() };
    let editor = Editor { case, python, manifest: manifest.as_ref().unwrap_or(&unread) };
    let edit = match (action, lock) {
        (Action::Install { requirements, reinstall, installer: Installer::Conda { cuda, .. }, .. }, Lock::Pixi) => {
            Ok(pixi::add_conda(&editor, requirements, *reinstall, cuda.as_deref()))
        }
        (Action::Install { reinstall: false, requirements, index, .. }, _) => match lock {
            Lock::Uv => uv::add(&editor, requirements, index.as_deref()),
            Lock::Poetry => poetry::add(&editor, requirements, index.as_deref()),
            Lock::Pixi => pixi::add_wheels(&editor, requirements, index.as_deref()),
        },
        (Action::Uninstall { packages, installer }, _) => remove(&editor, *lock, packages, installer),
        _ => return None,
    };
    let description = format!("{description}, in the project");
    Some(match edit {
        Ok(commands) if commands.is_empty() => Step::new(&description, Some(Command::all([])), Action::Project),
        Ok(commands) => Step::new(&description, Some(in_folder(folder.as_deref(), commands)), Action::Project),
        Err(words) => Step::new(&format!("{description}: {words}"), None, Action::Project),
    })
}
