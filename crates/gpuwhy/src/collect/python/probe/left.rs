//! The hooks and links that `gpuwhy fix` has left in an environment.

use std::fs;

use gpuwhy_core::facts::{Hook, HookKind, HookState, Link, LinkState, Python, Variables, hook_module};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::keras;
use gpuwhy_core::packages::keras::configured_backend;
use gpuwhy_core::packages::shared::xla::data_dir;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{file_name, parent, unique};
use log::debug;

use crate::collect::disk;
use crate::collect::site::Disk;

/// The `.pth` file of a hook, from the path of either of its files.
fn pth_of(path: &str) -> Option<String> {
    let name = file_name(path);
    let of_module = || name.strip_prefix("_gpuwhy_")?.strip_suffix(".py");
    let stem = name.strip_prefix("gpuwhy-").and_then(|rest| rest.strip_suffix(".pth")).or_else(of_module)?;
    Some(format!("{}/gpuwhy-{}.pth", parent(path), stem.replace('_', "-")))
}

/// What a hook's name says about it. `None` for a name that `fix` never gives.
fn named(pth: &str) -> Option<(HookKind, Option<PackageId>)> {
    let stem = file_name(pth).strip_prefix("gpuwhy-")?.strip_suffix(".pth")?;
    let add_on = |rest: &str| PackageId::named(&rest.strip_prefix("for-")?.replace('-', "_"));
    match stem.split_once('-').unwrap_or((stem, "")) {
        ("keras", "backend") => Some((HookKind::KerasBackend, Some(keras::ID))),
        ("xla", "") => Some((HookKind::Xla, None)),
        ("dlls", "") => Some((HookKind::DllFolders, None)),
        ("libraries", rest) if let Some(id) = add_on(rest) => Some((HookKind::Libraries, Some(id))),
        ("dlls", rest) if let Some(id) = add_on(rest) => Some((HookKind::DllFolders, Some(id))),
        ("xla", module) => Some((HookKind::Xla, Some(PACKAGES.find(module)?))),
        ("dlls", module) => Some((HookKind::DllFolders, Some(PACKAGES.find(module)?))),
        _ => Some((HookKind::Libraries, Some(PACKAGES.find(stem)?))),
    }
}

/// What a one-line hook has done in the interpreter. `None` if the text is not that of one.
fn one_line(hook: &Hook, text: &str, python: &Python, variables: &Variables) -> Option<Vec<String>> {
    if !text.starts_with("import os") || text.trim_end().contains('\n') {
        return None;
    }
    Some(match hook.kind {
        HookKind::Libraries => python.preloads.get(hook.framework?.module())?.clone(),
        HookKind::DllFolders => python.dll_folders.clone(),
        HookKind::Xla => vec![data_dir(variables.get("XLA_FLAGS")?)?.to_owned()],
        HookKind::KerasBackend => {
            let (configured, _) = configured_backend(&Disk, variables, disk::home().as_deref());
            vec![text.rsplit('"').nth(1)?.to_owned(), configured]
        }
    })
}

fn hook(path: String, python: &Python, variables: &Variables, answers: &[&[&str]]) -> Option<Hook> {
    let (kind, framework) = named(&path)?;
    let module = hook_module(&path);
    let files = [path.clone(), module.clone()].into_iter().filter(|file| disk::exists(file)).collect();
    let (values, gone) = (Vec::new(), Vec::new());
    let mut hook = Hook { path, files, kind, state: HookState::Broken, framework, release: None, values, gone };
    let answer = answers.iter().find(|answer| answer.first().is_some_and(|file| file_name(file) == file_name(&module)));
    if let Some([_, module, state, release, values @ ..]) = answer {
        hook.state = serde_json::from_value((*state).into()).unwrap_or(HookState::Broken);
        hook.framework = PackageId::named(module);
        hook.release = (!release.is_empty()).then(|| release.to_string());
        hook.values = values.iter().map(ToString::to_string).collect();
    } else if let Some(values) = disk::read(&hook.path).and_then(|text| one_line(&hook, &text, python, variables)) {
        (hook.state, hook.values) = (HookState::OneLine, values);
    }
    if kind != HookKind::KerasBackend {
        hook.gone = hook.values.iter().filter(|path| !disk::exists(path)).cloned().collect();
    }
    debug!("{} is a hook of gpuwhy's, in the state {:?}", hook.path, hook.state);
    Some(hook)
}

/// The environment's own hooks, and any others that have answered. An answer is a `hook` record of `probe.py`.
pub fn hooks(python: &Python, variables: &Variables, answers: &[&[&str]]) -> Vec<Hook> {
    let own: Vec<String> =
        python.site().into_iter().flat_map(disk::children).filter_map(|path| pth_of(&path)).collect();
    let answered = answers.iter().filter_map(|answer| pth_of(&disk::tidy(answer.first()?)));
    let others: Vec<String> =
        answered.filter(|path| own.iter().all(|hook| file_name(hook) != file_name(path))).collect();
    let paths = unique(own.into_iter().chain(others));
    paths.into_iter().filter_map(|path| hook(path, python, variables, answers)).collect()
}

/// `None` unless it has the form of ours: `nvidia/A/lib/NAME`, leading to `nvidia/B/lib/NAME`.
fn link(wheels: &str, path: String) -> Option<Link> {
    let target = disk::text_of(fs::read_link(disk::path_of(&path)).ok()?);
    let (root, wheel) = parent(&target).strip_suffix("/lib")?.rsplit_once('/')?;
    let is_relative = root == "../..";
    let is_ours = (is_relative || root.starts_with('/') && root.ends_with("-packages/nvidia"))
        && file_name(&target) == file_name(&path)
        && wheel != file_name(parent(parent(&path)));
    if !is_ours {
        return None;
    }
    let state = match (disk::exists(&path), is_relative) {
        (false, _) => LinkState::Dangling,
        (true, false) => LinkState::Absolute,
        (true, true) => LinkState::Sound,
    };
    let here = Some(format!("{wheels}/{wheel}/lib/{}", file_name(&path))).filter(|file| disk::exists(file));
    // A link that is the only way to another environment's library is the user's own.
    (state != LinkState::Absolute || here.is_some()).then_some(Link { path, target, state, here })
}

pub fn links(python: &Python) -> Vec<Link> {
    let Some(wheels) = python.site().map(|site| format!("{site}/nvidia")) else { return Vec::new() };
    let files = disk::children(&wheels).into_iter().flat_map(|wheel| disk::children(&format!("{wheel}/lib")));
    files.filter_map(|path| link(&wheels, path)).collect()
}
