//! The facts about a job's Pythons, for a job that was not seen working on a GPU.

use gpuwhy_core::facts::{Facts, Install, Variables};
use gpuwhy_core::model::Examined;
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::registry::{self, PACKAGES};
use gpuwhy_core::text::unique;
use itertools::Itertools;

use super::events::{Events, Importer};
use super::folder;
use super::observer::Observation;
use super::os::inspect;
use super::python::{OutsidePython, Unhooked};
use crate::collect::os::OS;
use crate::collect::python::Choice;
use crate::collect::{Collector, disk};

/// Each Python takes as long as a check.
const MOST_PYTHONS: usize = 3;

/// A Python of the job that imported a package.
pub struct JobPython {
    choice: Choice,
    /// The top-level modules, in its order if it was hooked.
    modules: Vec<String>,
    hooked: bool,
}

fn normalized(path: &str) -> String {
    disk::text_of(disk::path_of(path))
}

fn choice(python: &str, mut variables: Variables, loaded: Option<Vec<String>>) -> Choice {
    // The hook is not to run in our own look at the interpreter.
    variables.entry("PYTHONPATH".into()).and_modify(|path| *path = folder::without_hooks(path));
    variables.retain(|name, value| name != "PYTHONPATH" || !value.is_empty());
    let without = registry::variable_names(OS).filter(|name| !variables.contains_key(*name)).collect();
    Choice { variables, without, loaded, ..Choice::new(normalized(python), "the job's") }
}

fn from_inside(importer: &Importer, seen: &Observation) -> JobPython {
    let last_seen = seen.pythons.get(&importer.pid).map(|python| python.libraries.clone());
    let loaded = importer.loaded.clone().or(last_seen);
    let path = (!importer.path.is_empty()).then(|| importer.path.iter().map(|entry| normalized(entry)).collect());
    let choice = Choice { path, ..choice(&importer.python, importer.variables.clone(), loaded) };
    JobPython { choice, modules: importer.modules.clone(), hooked: true }
}

fn from_outside(python: &OutsidePython) -> JobPython {
    let choice = choice(&python.interpreter, python.variables.clone(), Some(python.libraries.clone()));
    let in_site = python.libraries.iter().filter_map(|path| path.split_once("-packages/")?.1.split(['/', '.']).next());
    let modules =
        python.imported.iter().map(|id| -> &str { id.module() }).chain(in_site).unique().map(str::to_owned).collect();
    JobPython { choice, modules, hooked: false }
}

/// The Pythons in which the hook did not run. One that has rewritten its title only looks as if it had lost the hook.
pub fn unhooked<'a>(
    events: Option<&'a Events>,
    seen: &'a Observation,
) -> impl Iterator<Item = (&'a OutsidePython, Unhooked)> {
    let has_spoken = move |pid: &u32| events.is_some_and(|events| events.started.contains(pid));
    let silent = seen.pythons.iter().filter(move |(pid, _)| !has_spoken(pid));
    silent.filter_map(|(_, python)| Some((&**python, python.unhooked?)))
}

/// Whether a check of `known` tells all that one of `python` would.
fn covers(known: &JobPython, python: &JobPython) -> bool {
    known.choice.program == python.choice.program
        && registry::variable_names(OS)
            .all(|name| known.choice.variables.get(name) == python.choice.variables.get(name))
        && python.modules.iter().all(|name| known.modules.contains(name))
}

/// The Pythons to check, one of each kind.
pub fn pythons_to_check(events: Option<&Events>, seen: &Observation) -> Vec<JobPython> {
    let root = inspect::root_identity();
    let importers = events.iter().flat_map(|events| &events.importers).filter(|importer| importer.root == root);
    let outside = unhooked(events, seen).map(|(python, _)| from_outside(python));
    let mut pythons = Vec::new();
    for python in importers.map(|importer| from_inside(importer, seen)).chain(outside) {
        if !python.modules.is_empty() && !pythons.iter().any(|known| covers(known, &python)) {
            pythons.push(python);
        }
    }
    // The last are kept, since a launcher starts before the program that it launches.
    pythons.sort_by_key(|python| python.modules.iter().any(|module| PACKAGES.find(module).is_some()));
    pythons.split_off(pythons.len().saturating_sub(MOST_PYTHONS))
}

/// Why the inside of the job's Pythons went unseen.
pub fn unseen(events: Option<&Events>, seen: &Observation) -> Vec<String> {
    let why = |(_, unhooked): (_, Unhooked)| match unhooked {
        Unhooked::Option => "Python's -I, -E or -S kept gpuwhy's hook out",
        Unhooked::PathReplaced => "the job replaced `PYTHONPATH`, which kept gpuwhy's hook out",
        Unhooked::NoHook => "the Python was seen from outside",
    };
    let reasons = unhooked(events, seen).map(why).unique();
    let mut lines: Vec<String> =
        reasons.map(|why| format!("{why}, so what the program set in `os.environ` was not seen")).collect();
    let root = inspect::root_identity();
    if events.iter().flat_map(|events| &events.importers).any(|importer| importer.root != root) {
        lines.push("a Python of the job ran in a container, and was not checked; run `gpuwhy` inside that".into());
    }
    lines
}

/// The packages among these modules that reach a GPU. Programs also try to import what is not there.
fn packages_among(modules: &[String], facts: &Facts) -> Vec<PackageId> {
    let package = |module: &String| {
        let is_it = |install: &&Install| install.name.module() == module || install.is_among(&[module]);
        let installed = facts.installs().find(is_it).map(|install| install.name);
        if facts.python.value().is_some() { installed } else { PACKAGES.find(module) }
    };
    unique(modules.iter().filter_map(package))
}

/// The facts of each Python that imported such a package, or of the machine alone if there is none.
pub fn examine(collector: &Collector, pythons: Vec<JobPython>) -> Vec<Examined> {
    let examine = |JobPython { choice, modules, hooked }| {
        let facts = collector.gather(Some(&choice));
        let imported = packages_among(&modules, &facts);
        let is_of_use = !imported.is_empty() || modules.iter().any(|module| PACKAGES.find(module).is_some());
        is_of_use.then_some(Examined { facts, imported, hooked })
    };
    let examined = pythons.into_iter().filter_map(examine).collect_vec();
    if examined.is_empty() {
        return vec![Examined { facts: collector.machine(), imported: Vec::new(), hooked: false }];
    }
    examined
}
