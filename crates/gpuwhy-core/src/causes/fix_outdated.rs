use crate::advice::hooks;
use crate::facts::{Hook, HookKind, HookState, Install, Link, LinkState};
use crate::model::{Case, Cause, Fault, LibraryFaultKind};
use crate::packages::shared::hooked::for_other_cuda;
use crate::report::{Area, CauseId, Severity, Step};
use crate::text::{and_list, file_name, is_inside, parent, unique};
use crate::vendors::nvidia::libraries::is_cuda;

pub const CAUSE: Cause = Cause {
    id: CauseId::FixOutdated,
    title: "Something that `gpuwhy fix` left is for another release or place",
    meaning: "`gpuwhy fix` can leave hooks and links in an environment. A hook acts only for the release that it was made \
        for, so after an upgrade it lies idle, and a link can outlast its library. The one-line hooks of earlier \
        versions of gpuwhy act for every release, and can break a later one.",
    advice: "Run `gpuwhy fix`, which renews it or removes it.",
    area: Area::Python,
    folds: &[
        CauseId::LibraryShadowed,
        CauseId::LibraryBroken,
        CauseId::LibraryVersionMismatch,
        CauseId::LibraryMissing,
        CauseId::LibraryNotOnPath,
    ],
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    let Some(python) = case.python() else { return Vec::new() };
    let hooks = python.hooks.iter().filter(|hook| concerns(case, hook)).filter_map(|hook| of_hook(case, hook));
    let folders = unique(python.links.iter().map(|link| parent(&link.path)));
    let links = folders.into_iter().filter_map(|folder| of_links(case, &python.links, folder));
    // What an earlier fix has left is seen to even where it does no harm yet.
    hooks.chain(links).map(|fault| Fault { always_mended: true, ..fault }).collect()
}

/// A hook is judged with its framework. One that has none here is judged with any, unless others were asked for.
fn concerns(case: &Case, hook: &Hook) -> bool {
    let Some(name) = hook.framework else { return true };
    match case.facts.framework(name) {
        Some(_) => case.install.is_some_and(|install| install.name == name),
        None => case.options.only.is_empty() || case.options.only.contains(&name),
    }
}

fn of_hook(case: &Case, hook: &Hook) -> Option<Fault> {
    let (why, renewals) = why_outdated(case, hook)?;
    let harm = harm(case, hook);
    let severity = if harm.is_empty() { Severity::Warning } else { Severity::Error };
    let summary = format!("{}, which `gpuwhy fix` wrote, {why}", hook.path);
    let fault = Fault::seen(CAUSE.id, severity, summary).blames(&hook.path).evidence(harm);
    let python = case.python()?;
    if python.system_managed || python.site() != Some(parent(&hook.path)) {
        return Some(fault.fix([Step::manual("Run `gpuwhy fix` with the Python whose environment has that file")]));
    }
    Some(fault.fix([Step::delete("Remove the outdated hook", hook.files.clone())].into_iter().chain(renewals)))
}

/// What is wrong with a hook, and the steps that write those which take its place.
fn why_outdated(case: &Case, hook: &Hook) -> Option<(String, Vec<Step>)> {
    let install = hook.framework.and_then(|name| case.facts.framework(name));
    let made_for = case.packages.made_for(hook);
    let mut renewals = Vec::new();
    let why = match hook.state {
        HookState::Acts | HookState::Yields if hook.gone.is_empty() => return None,
        HookState::Acts | HookState::Yields => {
            renewals.extend(install.and_then(|install| hooks::renewed(case, hook, install, hook.present())));
            format!("names what is no longer there: {}", and_list(&hook.gone))
        }
        HookState::OtherRelease => {
            let now = install.map_or("another release".into(), |install| case.packages.release_title(install));
            format!("was made for {made_for}, and does nothing for {now}")
        }
        HookState::Uninstalled => format!("was made for {made_for}, which is no longer installed"),
        HookState::OtherBackends => {
            let [backend, asked] = hook.values.as_slice() else { return None };
            let found = case.packages.find(asked).and_then(|name| case.facts.framework(name));
            match found.map(|install| case.packages.release_title(install)) {
                Some(release) => format!("is no longer needed, since {release} is installed"),
                None => format!("is for running Keras on `{backend}`, which is no longer installed"),
            }
        }
        HookState::Broken => "does nothing, because one of its two files is missing or damaged".into(),
        HookState::OneLine => {
            renewals.extend(case.facts.frameworks.iter().filter_map(|install| renewal(case, hook, install)));
            let fit = if renewals.is_empty() { ", and does not suit what is installed now" } else { "" };
            format!("is from an earlier version of gpuwhy: it acts for any release{fit}")
        }
    };
    Some((why, renewals))
}

/// The evidence of the errors that come from libraries which a one-line hook loads.
fn harm(case: &Case, hook: &Hook) -> Vec<String> {
    use LibraryFaultKind::{Broken, Missing, NotOnPath, Shadowed, WrongVersion};
    let loads_libraries = (hook.state, hook.kind) == (HookState::OneLine, HookKind::Libraries);
    if !loads_libraries || hook.framework != case.install.map(|install| install.name) {
        return Vec::new();
    }
    let is_hooked = |path: &str| hook.values.iter().any(|own| own == path);
    let failures = case.install.iter().flat_map(|install| &install.loading.failures);
    let failures = failures.filter(|failure| is_hooked(&failure.wanted_by));
    let needed: Vec<&str> = failures.map(|failure| file_name(&failure.name)).collect();
    let faults = [Shadowed, Broken, WrongVersion, Missing, NotOnPath].map(|kind| case.library_faults(kind));
    let mut faults = faults.concat();
    faults.retain(|fault| fault.culprit.is_some_and(|(path, _)| is_hooked(path)) || needed.contains(&fault.name));
    faults.iter().filter(|fault| fault.effect.keeps_off_gpu()).flat_map(|fault| fault.evidence.clone()).collect()
}

/// The hook that takes the place of a one-line one, if this framework still has a use for it.
fn renewal(case: &Case, hook: &Hook, install: &Install) -> Option<Step> {
    if hook.framework.is_some_and(|name| name != install.name) {
        return None;
    }
    let is_of_use = match hook.kind {
        HookKind::Libraries => {
            let suits_build = install.cuda().is_some() && for_other_cuda(case.os(), install, &hook.values).is_empty();
            suits_build && harm(case, hook).is_empty()
        }
        HookKind::DllFolders => loads_from(install, &hook.values),
        HookKind::Xla => compiles_with(case, install, hook.present().first()?),
        HookKind::KerasBackend => {
            let [backend, asked] = hook.values.as_slice() else { return None };
            let installed = |name: &str| case.packages.find(name).map(|name| case.facts.framework(name).is_some());
            install.since(3, 0) && (installed(backend), installed(asked)) == (Some(true), Some(false))
        }
    };
    let values = if hook.kind == HookKind::KerasBackend { hook.values.clone() } else { hook.present() };
    if is_of_use { hooks::renewed(case, hook, install, values) } else { None }
}

fn loads_from(install: &Install, folders: &[String]) -> bool {
    let is_hooked = |path: &str| folders.iter().any(|folder| folder.eq_ignore_ascii_case(parent(path)));
    install.loading.libraries.iter().any(|library| is_cuda(&library.file.name) && is_hooked(&library.file.path))
}

/// Whether a framework's XLA needs to be told of this toolkit, and the toolkit is of its CUDA.
fn compiles_with(case: &Case, install: &Install, root: &str) -> bool {
    let (Some(compiler), Some(cuda)) = (&install.compiler, install.cuda()) else { return false };
    let finds_wheel = case.package(install.name).finds_compiler_wheel(install);
    if finds_wheel && root == format!("{}/nvidia/cuda_nvcc", parent(&install.location)) {
        return false;
    }
    let ptxas = compiler.ptxas.iter().find(|tool| is_inside(&tool.path, root));
    ptxas.and_then(|tool| tool.version.as_ref()).is_none_or(|version| version.major() >= cuda.major())
}

fn of_links(case: &Case, all: &[Link], folder: &str) -> Option<Fault> {
    let unused = case.facts.frameworks.iter().all(|install| case.packages.is_frontend(install.name));
    let outdated = |link: &&Link| parent(&link.path) == folder && (unused || link.state != LinkState::Sound);
    let links: Vec<&Link> = all.iter().filter(outdated).collect();
    if links.is_empty() || case.python()?.system_managed {
        return None;
    }
    let describe = |Link { path, target, state, .. }: &&Link| match state {
        LinkState::Sound => format!("{path} is for a framework that is no longer installed"),
        LinkState::Dangling => format!("{path} leads to {target}, which is gone"),
        LinkState::Absolute => format!("{path} names {target} in full, and so does not move with the environment"),
    };
    let remove = Step::delete("Remove the outdated links", links.iter().map(|link| link.path.clone()).collect());
    let targets: Vec<String> = links.iter().filter_map(|link| link.here.clone()).collect();
    let renew = (!unused && !targets.is_empty()).then(|| Step::link(targets, folder));
    let fault = Fault::warning(CAUSE.id, format!("links that `gpuwhy fix` made in {folder} are out of date"));
    Some(fault.blames(folder).evidence(links.iter().map(describe)).fix([remove].into_iter().chain(renew)))
}
