//! Reads what a project's `pyproject.toml` or `pixi.toml`, and its lock file, say of the packages that bear on the GPU.

use gpuwhy_core::advice::installer::requirement::label_of;
use gpuwhy_core::facts::{Dependency, Group, Index, Lock, Manifest, Source};
use gpuwhy_core::registry::matters;
use gpuwhy_core::text::unique;
use gpuwhy_core::version::Version;
use log::debug;
use toml::{Table, Value};

use crate::collect::disk;
use crate::collect::metadata::name_in;

const LARGEST_LOCK: u64 = 32 << 20;

/// `None` for a file that is absent or is not TOML.
pub fn toml(path: &str) -> Option<Value> {
    let parsed = disk::read(path)?.parse::<Table>();
    // The error's own text quotes the line, which may hold a password.
    parsed.inspect_err(|_| debug!("{path} is not valid TOML")).ok().map(Value::Table)
}

/// The value at a path such as `tool.uv.index`.
pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, key| value.get(key))
}

fn entries<'a>(value: &'a Value, path: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    at(value, path).and_then(Value::as_table).into_iter().flatten()
}

fn items<'a>(value: &'a Value, path: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    at(value, path).and_then(Value::as_array).into_iter().flatten()
}

fn text<'a>(value: &'a Value, path: &str) -> Option<&'a str> {
    at(value, path)?.as_str()
}

fn declare(manifest: &mut Manifest, requirement: &str, group: &Group, platform: Option<&str>) {
    let name = name_in(requirement);
    if matters(&name) || name.starts_with("pytorch") {
        manifest.dependencies.push(Dependency { name, group: group.clone(), platform: platform.map(str::to_owned) });
    }
}

fn declare_list(manifest: &mut Manifest, list: Option<&Value>, group: &Group) {
    for requirement in list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str) {
        declare(manifest, requirement, group, None);
    }
}

/// The tables of PEP 621 and PEP 735, for the groups that `wanted` accepts.
fn standard(manifest: &mut Manifest, root: &Value, wanted: impl Fn(&str) -> bool) {
    declare_list(manifest, at(root, "project.dependencies"), &Group::Main);
    for (name, list) in entries(root, "project.optional-dependencies").filter(|(name, _)| wanted(name)) {
        declare_list(manifest, Some(list), &Group::Extra(name.clone()));
    }
    for (name, list) in entries(root, "dependency-groups").filter(|(name, _)| wanted(name)) {
        declare_list(manifest, Some(list), &Group::Named(name.clone()));
    }
}

fn index(table: &Value, explicit: bool) -> Option<Index> {
    let url = text(table, "url")?;
    let label = label_of(url).map(str::to_owned);
    let name = text(table, "name").or(label.is_some().then_some(url))?;
    Some(Index { name: name.to_owned(), label, explicit })
}

/// Notes where a package comes from. `key` is the one under which its table, or each of a list, names an index.
fn bind(manifest: &mut Manifest, name: &str, value: &Value, key: &str) {
    let choices = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let Some(first) = choices.first() else { return };
    let is_bound = |choice: &Value| [key, "url", "path", "git"].iter().any(|key| choice.get(key).is_some());
    if matters(&name_in(name)) && choices.iter().any(is_bound) {
        let index = manifest.indexes.iter().find(|index| Some(index.name.as_str()) == text(first, key));
        let label = index.and_then(|index| index.label.clone());
        let conditional =
            ["marker", "markers", "platform", "extra", "group"].iter().any(|key| first.get(key).is_some());
        manifest.sources.push(Source { package: name_in(name), label, conditional: conditional || choices.len() > 1 });
    }
}

fn uv(manifest: &mut Manifest, root: &Value) {
    standard(manifest, root, |_| true);
    let dev = Group::Named("dev".into());
    declare_list(manifest, at(root, "tool.uv.dev-dependencies"), &dev);
    let is_explicit = |table: &Value| table.get("explicit").and_then(Value::as_bool) == Some(true);
    manifest.indexes = items(root, "tool.uv.index").filter_map(|table| index(table, is_explicit(table))).collect();
    for (name, source) in entries(root, "tool.uv.sources") {
        bind(manifest, name, source, "index");
    }
    // The root of a workspace may be no package itself, and then has only groups.
    if root.get("project").is_none() {
        manifest.group = dev;
    }
}

fn poetry(manifest: &mut Manifest, root: &Value) {
    standard(manifest, root, |_| true);
    let is_explicit = |table: &Value| text(table, "priority") == Some("explicit");
    manifest.indexes = items(root, "tool.poetry.source").filter_map(|table| index(table, is_explicit(table))).collect();
    let Some(tool) = at(root, "tool.poetry") else { return };
    let groups = entries(tool, "group").map(|(name, table)| (Group::Named(name.clone()), table, "dependencies"));
    let own = [(Group::Main, tool, "dependencies"), (Group::Named("dev".into()), tool, "dev-dependencies")];
    for (group, table, key) in own.into_iter().chain(groups) {
        for (name, value) in entries(table, key) {
            // These tables may only add a source to what the standard ones list.
            if manifest.declarations(&name_in(name)).all(|listed| listed.group != group && group != Group::Main) {
                declare(manifest, name, &group, None);
            }
            bind(manifest, name, value, "source");
        }
    }
}

/// Only the features of this environment are read.
fn pixi(manifest: &mut Manifest, root: &Value, environment: &str) {
    let tool = if manifest.file == "pyproject.toml" { at(root, "tool.pixi").unwrap_or(root) } else { root };
    let own = tool.get("environments").and_then(|all| all.get(environment));
    let listed = own.and_then(|own| own.get("features").unwrap_or(own).as_array());
    let features: Vec<&str> = listed.into_iter().flatten().filter_map(Value::as_str).collect();
    let has_default = own.and_then(|own| own.get("no-default-feature")?.as_bool()) != Some(true);
    standard(manifest, root, |name| features.contains(&name));
    let tables =
        features.iter().filter_map(|name| Some((Group::Named((*name).into()), tool.get("feature")?.get(name)?)));
    for (group, table) in tables.chain(has_default.then_some((Group::Main, tool))) {
        let targets = entries(table, "target").map(|(platform, table)| (Some(platform.as_str()), table));
        for (platform, table) in [(None, table)].into_iter().chain(targets) {
            for (name, _) in entries(table, "dependencies").chain(entries(table, "pypi-dependencies")) {
                declare(manifest, name, &group, platform);
            }
        }
        let cuda = text(table, "system-requirements.cuda").and_then(Version::parse);
        manifest.cuda = manifest.cuda.take().max(cuda);
    }
    if (environment != "default" || !has_default)
        && let Some(first) = features.first()
    {
        manifest.group = Group::Named((*first).into());
    }
    let platforms = items(tool, "workspace.platforms").chain(items(tool, "project.platforms"));
    manifest.platforms = platforms.filter_map(Value::as_str).map(str::to_owned).collect();
}

/// Whether one of the tables that a source goes into is closed, by being written inline.
fn is_inline(manifest: &Manifest, lock: Lock, source: &str) -> bool {
    let tables = match lock {
        Lock::Poetry => return false,
        Lock::Uv => "[tool.uv.sources.-]\n[[tool.uv.index]]".to_owned(),
        Lock::Pixi => {
            let tool = if manifest.file == "pyproject.toml" { "tool.pixi." } else { "" };
            let groups = manifest.dependencies.iter().map(|listed| &listed.group).chain([&manifest.group]);
            let features = unique(groups.map(|group| match group {
                Group::Main => String::new(),
                Group::Named(name) | Group::Extra(name) => format!("feature.{name}."),
            }));
            let targets = manifest.platforms.iter().map(|platform| format!("target.{platform}."));
            let targets: Vec<String> = targets.chain([String::new()]).collect();
            let pairs = features.iter().flat_map(|feature| targets.iter().map(move |target| (feature, target)));
            pairs.map(|(feature, target)| format!("[{tool}{feature}{target}pypi-dependencies.-]\n")).collect()
        }
    };
    format!("{source}\n{tables}").parse::<Table>().is_err()
}

/// Lock files run to megabytes, and each gives a package's name a line of its own, so they are not parsed.
fn locked(folder: &str, lock: Lock) -> Vec<String> {
    let bytes = disk::bytes(&format!("{folder}/{}.lock", lock.program()), LARGEST_LOCK).unwrap_or_default();
    let lead = if lock == Lock::Pixi { "\n  name: " } else { "\nname = \"" };
    let names = memchr::memmem::find_iter(&bytes, lead).map(|start| {
        let rest = &bytes[start + lead.len()..];
        name_in(&String::from_utf8_lossy(&rest[..rest.len().min(100)]))
    });
    unique(names.filter(|name| matters(name)))
}

/// `environment` is the name of pixi's.
pub fn read(folder: &str, lock: Lock, environment: &str) -> Option<Manifest> {
    let has_own = lock == Lock::Pixi && disk::exists(&format!("{folder}/pixi.toml"));
    let file = if has_own { "pixi.toml" } else { "pyproject.toml" };
    let source = disk::read(&format!("{folder}/{file}"))?;
    let root = Value::Table(source.parse().ok()?);
    let mut manifest = Manifest { file: file.into(), locked: locked(folder, lock), ..Manifest::default() };
    match lock {
        Lock::Uv => uv(&mut manifest, &root),
        Lock::Poetry => poetry(&mut manifest, &root),
        Lock::Pixi => pixi(&mut manifest, &root, environment),
    }
    manifest.inline = is_inline(&manifest, lock, &source);
    Some(manifest)
}
