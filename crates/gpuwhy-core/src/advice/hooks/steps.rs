//! The steps that write hooks.

use itertools::Itertools;

use crate::advice::hooks::source;
use crate::facts::{Hook, HookKind, HookState, Install, Python, XLA_FLAG, hook_module};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Action, Command, File, HookRecipe, HookTarget, Step};
use crate::text::{file_name, parent, unique};

/// A target that wants none of the framework's variants installed.
fn empty_target(case: &Case, framework: PackageId, planned: bool) -> HookTarget {
    let variants = case.about(framework).variants.iter();
    HookTarget { framework, packages: variants.map(|name| ((*name).to_owned(), String::new())).collect(), planned }
}

pub fn installed_target(case: &Case, install: &Install) -> HookTarget {
    let mut target = empty_target(case, install.name, false);
    for package in &case.facts.distributions {
        if install.is_in(package) && case.installs(&package.name, install) {
            let versions = target.packages.entry(package.name.clone()).or_default();
            *versions = format!("{versions} {}", package.version).trim_start().to_owned();
        }
    }
    target
}

pub fn planned_target(case: &Case, framework: PackageId, package: &str, version: String) -> HookTarget {
    let mut target = empty_target(case, framework, true);
    target.packages.insert(package.to_owned(), version);
    target
}

/// The hook of this kind that is there for a framework.
pub fn existing(python: &Python, kind: HookKind, framework: PackageId) -> Option<&Hook> {
    let own = |hook: &&Hook| Some(parent(&hook.path)) == python.site();
    python.hooks.iter().filter(own).find(|hook| hook.kind == kind && hook.framework == Some(framework))
}

/// The values of the existing hook that are still of use. A new hook takes its place, and so keeps them.
fn kept(python: &Python, kind: HookKind, target: &HookTarget) -> Vec<String> {
    let hook = existing(python, kind, target.framework).filter(|hook| hook.state == HookState::Acts && !target.planned);
    hook.map_or(Vec::new(), Hook::present)
}

/// Each framework has a file of its own. Where a kind's name does not say which, all but the first add theirs.
fn path(case: &Case, python: &Python, kind: HookKind, framework: PackageId) -> Option<String> {
    if let Some(hook) = existing(python, kind, framework) {
        return Some(hook.path.clone());
    }
    let site = python.site()?;
    if case.packages.find(framework.module()).is_none() {
        return add_on_path(case, site, kind, framework);
    }
    let name = match kind {
        HookKind::Libraries => return Some(format!("{site}/gpuwhy-{}.pth", framework.module())),
        HookKind::KerasBackend => return Some(format!("{site}/gpuwhy-keras-backend.pth")),
        HookKind::Xla => "xla",
        HookKind::DllFolders => "dlls",
    };
    let plain = format!("{site}/gpuwhy-{name}.pth");
    let present = |other: &PackageId| {
        let wanted = case.options.install.iter().any(|wanted| wanted.name == *other);
        *other == framework || !case.packages.is_frontend(*other) && (wanted || case.facts.framework(*other).is_some())
    };
    let is_first = case.packages.ids().find(present) == Some(framework);
    let taken = python.hooks.iter().any(|hook| hook.path == plain && hook.framework.is_some());
    Some(if is_first && !taken { plain } else { format!("{site}/gpuwhy-{name}-{}.pth", framework.module()) })
}

/// `None` for an add-on that is no top-level package, since a hook waits for the import of one.
fn add_on_path(case: &Case, site: &str, kind: HookKind, add_on: PackageId) -> Option<String> {
    let (module, install) = (add_on.module(), case.facts.framework(add_on)?);
    let kind = if kind == HookKind::DllFolders { "dlls" } else { "libraries" };
    let is_package = file_name(&install.location) == module && module.is_ascii();
    is_package.then(|| format!("{site}/gpuwhy-{kind}-for-{}.pth", module.replace('_', "-")))
}

fn description(case: &Case, recipe: &HookRecipe) -> String {
    let title = case.packages.title(recipe.release.framework);
    match recipe.kind {
        HookKind::Libraries => format!("Have Python load the right libraries just before {title}"),
        HookKind::DllFolders => format!("Have Python search the right folders for {title}'s DLLs"),
        HookKind::Xla => format!("Tell {title}'s XLA where the compiler's files are"),
        HookKind::KerasBackend => {
            let backend = recipe.values.first().and_then(|name| case.packages.find(name));
            format!("Have Keras run on {} in this environment", backend.map_or("", |name| case.packages.title(name)))
        }
    }
}

pub fn write(case: &Case, kind: HookKind, release: HookTarget, values: Vec<String>) -> Option<Step> {
    let python = case.python()?;
    if python.system_managed || values.is_empty() {
        return None;
    }
    let path = path(case, python, kind, release.framework)?;
    let lists_paths = matches!(kind, HookKind::Libraries | HookKind::DllFolders);
    let libraries = if lists_paths { values.clone() } else { Vec::new() };
    let recipe = HookRecipe { kind, release, values };
    let module = File { path: hook_module(&path), text: source::module(&recipe, &path, &python.prefix) };
    let text = source::pth(&path);
    let files = vec![module.clone(), File { path: path.clone(), text: text.clone() }];
    let typed = Command::Write { python: python.executable.clone(), files };
    let description = description(case, &recipe);
    let action = Action::Write { path, text, libraries, module: Some(module), recipe: Box::new(recipe) };
    Some(Step::new(&description, Some(typed), action))
}

/// Loads libraries by their paths just before the framework is imported. The loader then takes them for every later
/// request of those names, wherever it would have searched.
pub fn preload(case: &Case, target: HookTarget, paths: Vec<String>) -> Option<Step> {
    if paths.is_empty() {
        return None;
    }
    let all = paths.into_iter().chain(kept(case.python()?, HookKind::Libraries, &target));
    let mut libraries = all.unique_by(|path| file_name(path).to_owned()).collect_vec();
    libraries.sort_by_key(|path| case.vendor.load_order(file_name(path)));
    write(case, HookKind::Libraries, target, libraries)
}

/// Adds folders to both of Windows's searches: `PATH` for compiled code, and Python's own list. A changed `PATH` takes
/// effect there at once.
pub fn dll_folders(case: &Case, target: HookTarget, folders: Vec<String>) -> Option<Step> {
    if folders.is_empty() {
        return None;
    }
    let folders = unique(folders.into_iter().chain(kept(case.python()?, HookKind::DllFolders, &target)));
    write(case, HookKind::DllFolders, target, folders)
}

/// Whether the user's `XLA_FLAGS` names a toolkit. A one-line hook has added its own flag to the user's.
fn user_names_toolkit(case: &Case) -> bool {
    let hooks = case.python().into_iter().flat_map(|python| &python.hooks);
    let added = hooks.filter(|hook| hook.kind == HookKind::Xla && hook.state == HookState::OneLine).count();
    case.facts.variable("XLA_FLAGS").unwrap_or_default().matches(XLA_FLAG).count() > added
}

/// `None` also where the user's own flag names a toolkit, since the hook would yield to it.
pub fn toolkit(case: &Case, target: HookTarget, root: &str) -> Option<Step> {
    if user_names_toolkit(case) { None } else { write(case, HookKind::Xla, target, vec![root.to_owned()]) }
}

/// The hook for a TensorFlow from before XLA looked in NVIDIA's compiler wheel.
pub fn wheel_toolkit(case: &Case, target: HookTarget) -> Option<Step> {
    toolkit(case, target, &format!("{}/nvidia/cuda_nvcc", case.python()?.site()?))
}

/// A hook that does for the installed release what `hook` did. `values` are those that it is to have.
pub fn renewed(case: &Case, hook: &Hook, install: &Install, values: Vec<String>) -> Option<Step> {
    write(case, hook.kind, installed_target(case, install), values)
}

/// One step in place of two that write the same hook. `None` if they do not.
pub fn joined(case: &Case, earlier: &Step, step: &Step) -> Option<Step> {
    let Action::Write { path, recipe: first, .. } = &earlier.action else { return None };
    let Action::Write { path: other, recipe: second, .. } = &step.action else { return None };
    if path != other {
        return None;
    }
    if first.release != second.release {
        return Some(if first.release.planned { earlier.clone() } else { step.clone() });
    }
    // What a step keeps of the hook that is there gives way to what either step brings.
    let old = existing(case.python()?, first.kind, first.release.framework).map_or(&[][..], |hook| &hook.values);
    let mut all = [first.values.clone(), second.values.clone()].concat();
    all.sort_by_key(|value| old.contains(value));
    match first.kind {
        HookKind::Libraries => preload(case, first.release.clone(), all),
        HookKind::DllFolders => dll_folders(case, first.release.clone(), all),
        HookKind::Xla | HookKind::KerasBackend => Some(step.clone()),
    }
}
