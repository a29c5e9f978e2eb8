//! Adding to a pixi workspace.

use crate::advice::installer::editor::{Edit, Editor, is_bare, line};
use crate::advice::installer::requirement::{self, is_labelled};
use crate::facts::{Group, Os};
use crate::report::Command;
use crate::text::unique;

/// The flag that names the environment at `prefix`, unless it is the default one.
pub fn environment_flag(prefix: &str) -> Option<String> {
    let (_, name) = prefix.rsplit_once("/envs/")?;
    (name != "default").then(|| format!("--environment={name}"))
}

fn feature(group: &Group) -> Option<&str> {
    match group {
        Group::Main => None,
        Group::Named(name) | Group::Extra(name) => Some(name),
    }
}

pub fn flags(group: &Group, platform: Option<&str>) -> Vec<String> {
    let feature = feature(group).map(|name| format!("--feature={name}"));
    feature.into_iter().chain(platform.map(|platform| format!("--platform={platform}"))).collect()
}

/// This machine's platform, in a workspace that has others: pixi solves for each, and a Mac has no CUDA builds.
fn platform(editor: &Editor) -> Option<&'static str> {
    let own = match (editor.case.os(), editor.case.facts.host.processor.as_str()) {
        (Os::Windows, _) => "win-64",
        (_, "aarch64") => "linux-aarch64",
        _ => "linux-64",
    };
    let manifest = editor.manifest;
    let has_targets = manifest.dependencies.iter().any(|listed| listed.platform.as_deref() == Some(own));
    (has_targets || manifest.platforms.iter().any(|platform| platform != own)).then_some(own)
}

fn install(editor: &Editor) -> Command {
    line(&["pixi", "install"], environment_flag(&editor.python.prefix).as_slice())
}

/// `assumed` is the CUDA of a driver that this machine does not have.
pub fn add_conda(editor: &Editor, requirements: &[String], reinstall: bool, assumed: Option<&str>) -> Vec<Command> {
    let environment = Vec::from_iter(environment_flag(&editor.python.prefix));
    let with_driver = |command: Command| match assumed {
        Some(cuda) => command.with_variable("CONDA_OVERRIDE_CUDA", cuda),
        None => command,
    };
    if reinstall {
        return vec![with_driver(line(&["pixi", "reinstall"], &[&environment, requirements].concat()))];
    }
    let group = editor.group("", requirements);
    let mut commands = Vec::new();
    // pixi solves for the machine that the manifest describes, which by default has no GPU.
    let driver = editor.case.machine.cuda.as_ref();
    let required = editor.manifest.cuda.as_ref();
    if required.is_none_or(|required| driver.is_some_and(|driver| driver.major() != required.major())) {
        let cuda = driver.map_or("12.0".into(), |driver| driver.short());
        let words = [flags(group, None), vec!["cuda".into(), cuda]].concat();
        commands.push(line(&["pixi", "workspace", "system-requirements", "add"], &words));
    }
    let words = [&flags(group, platform(editor)), requirements].concat();
    commands.push(with_driver(line(&["pixi", "add"], &words)));
    commands.extend((!environment.is_empty()).then(|| with_driver(install(editor))));
    commands
}

/// `pixi add` has no flag for an index, so a package from one is written into the manifest.
pub fn add_wheels(editor: &Editor, requirements: &[String], index: Option<&str>) -> Edit {
    let (manifest, platform) = (editor.manifest, platform(editor));
    let (labelled, others): (Vec<String>, Vec<String>) =
        requirements.iter().cloned().partition(|item| is_labelled(requirement::name(item)));
    let mut commands = Vec::new();
    let mut tables = Vec::new();
    for (group, items) in editor.by_group(&labelled, requirements) {
        // What is listed for every platform stays, since a platform's own entry comes before it.
        let listed = items.iter().flat_map(|item| manifest.declarations(requirement::name(item)));
        let stale = listed.filter(|listed| listed.group == *group && listed.platform.as_deref() == platform);
        let stale = unique(stale.map(|listed| listed.name.clone()));
        if !stale.is_empty() {
            let words = [flags(group, platform), stale].concat();
            commands.push(line(&["pixi", "remove", "--pypi", "--frozen", "--no-install"], &words));
        }
        let Some(index) = index else { continue };
        if manifest.inline || !feature(group).is_none_or(is_bare) {
            return Err(editor.by_hand(requirements, Some(index), &install(editor).to_string()));
        }
        let tool = if manifest.file == "pyproject.toml" { "tool.pixi." } else { "" };
        let feature = feature(group).map(|name| format!("feature.{name}.")).unwrap_or_default();
        let target = platform.map(|platform| format!("target.{platform}.")).unwrap_or_default();
        for (name, versions) in items.iter().map(|item| requirement::split(item)) {
            let version = editor.string(if versions.is_empty() { "*" } else { versions });
            let head = format!("[{tool}{feature}{target}pypi-dependencies.{name}]");
            tables.push(format!("{head};version = {version};index = {}", editor.string(index)));
        }
    }
    commands.extend((!tables.is_empty()).then(|| editor.append(&tables)));
    let added = if index.is_some() { &others } else { requirements };
    for (group, items) in editor.by_group(added, requirements) {
        commands.push(line(&["pixi", "add", "--pypi"], &[flags(group, platform), items].concat()));
    }
    // `pixi add` installs only the default environment.
    if added.is_empty() || environment_flag(&editor.python.prefix).is_some() {
        commands.push(install(editor));
    }
    Ok(commands)
}
