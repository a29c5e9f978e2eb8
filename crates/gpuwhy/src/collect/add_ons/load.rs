//! Loading an add-on's files. Where the loader alone would fail, the add-on's Python code may have made up for that: a
//! library counts as loaded first where that code shows that it can be.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use gpuwhy_core::facts::{Failure, Loading, Need, Open, Os, Problem, stem};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::add_ons::files::{Contents, is_of_torch};
use gpuwhy_core::packages::add_ons::{Group, Reading};
use gpuwhy_core::python_source::When;
use gpuwhy_core::text::{file_name, parent};
use gpuwhy_core::vendors::nvidia::libraries::{dll_name, is_of_nvidia};
use itertools::Itertools;
use log::debug;

use super::source::Source;
use crate::collect::disk;
use crate::collect::loader::Outcome;
use crate::collect::os::OS;
use crate::collect::program::walk::{self, Event, What};
use crate::collect::session::Session;

/// How deep the libraries go that are loaded for one another's sake.
const DEEPEST: usize = 6;

/// Builds of one file that differ by more than a number, as for kinds of processor, are few.
const MOST_ALTERNATIVES: usize = 3;

/// What came of loading an add-on.
#[derive(Clone, Default)]
pub struct Loaded {
    /// The files that stand for it: those that it may have loaded, or if it has lost its GPU code, those that failed.
    pub files: Vec<String>,
    pub is_guess: bool,
    /// Whether its Python code shows no use for any of its files.
    pub has_only_plugins: bool,
}

/// A package's site and its first module.
type PackageKey<'a> = (&'a str, Option<&'a String>);

pub struct Loader<'s, 'a> {
    session: &'s mut Session<'a>,
    reading: &'a Reading,
    contents: &'a Contents,
    loading: &'s mut Loading,
    /// Of each package that has been asked about.
    sources: RefCell<HashMap<PackageKey<'a>, Rc<Source>>>,
    imports: OnceCell<Vec<Event>>,
    required: OnceCell<Vec<String>>,
    /// The libraries that it has been taken to load first, whether or not they did load.
    tried: Vec<String>,
}

/// The part of a file's name that the code which loads it would have.
fn name_in_code(group: &Group) -> &str {
    let name = group.files.first().map_or("", |path| stem(file_name(path)));
    name.split('.').next().unwrap_or(name).trim_end_matches(|c: char| c.is_ascii_digit())
}

fn is_about_gpu(failure: &Failure) -> bool {
    let name = file_name(&failure.name);
    !matches!(failure.problem, Problem::NotFound { .. }) || is_of_nvidia(name) || is_of_torch(name)
}

impl<'s, 'a> Loader<'s, 'a> {
    pub fn new(
        session: &'s mut Session<'a>,
        reading: &'a Reading,
        contents: &'a Contents,
        loading: &'s mut Loading,
    ) -> Self {
        let (sources, imports, required, tried) = Default::default();
        Self { session, reading, contents, loading, sources, imports, required, tried }
    }

    fn source(&self, contents: &'a Contents) -> Rc<Source> {
        let mut sources = self.sources.borrow_mut();
        let key = (contents.site.as_str(), contents.modules.first());
        Rc::clone(sources.entry(key).or_insert_with(|| Rc::new(Source::of(contents))))
    }

    /// What importing it imports, outside any function.
    fn imports(&self) -> &[Event] {
        self.imports
            .get_or_init(|| walk::of_package(self.session.installed.finder, self.contents, self.reading.install.name))
    }

    /// How surely importing the package imports one of these files. `None` if no such import is seen.
    fn import_of(&self, group: &Group) -> Option<When> {
        if group.files.contains(&self.reading.install.location) {
            return Some(When::Always);
        }
        let name = |path: &str| format!("{}/{}", parent(path), file_name(path).split('.').next().unwrap_or_default());
        let is_it =
            |event: &&Event| event.file().is_some_and(|file| group.files.iter().any(|own| name(own) == name(file)));
        self.imports().iter().filter(is_it).map(|event| event.when).min()
    }

    pub fn is_certain_to_import_any(&self) -> bool {
        self.reading.groups.iter().any(|group| self.import_of(group) == Some(When::Always))
    }

    /// Whether its Python code has a use for the file. Some wheels bring plugins for other programs.
    fn is_meant(&self, group: &Group) -> bool {
        let is_named = || {
            let source = self.source(self.contents);
            source.loads_libraries() && source.mentions(&[name_in_code(group)])
        };
        group.is_for_python || self.contents.binaries.len() == 1 || is_named()
    }

    /// Whether the code of `asker` shows that it loads the library `name`, of which `holder` has a copy.
    fn loads_first(&self, asker: &'a Contents, holder: &'a Contents, name: &str) -> bool {
        let source = self.source(asker);
        let is_required = || {
            let required = self.required.get_or_init(|| self.session.installed.inventory.required_by(self.contents));
            holder.name().is_some_and(|holder| required.iter().any(|own| own == holder))
        };
        let is_own = std::ptr::eq(asker, holder);
        let by_itself =
            source.loads_libraries() && (is_own || source.mentions(&[stem(name), "pathfinder"]) || is_required());
        let imports_holder =
            |module: &String| source.mentions(&[&format!("import {module}"), &format!("from {module}")]);
        by_itself || (!is_own && (holder.modules.iter().any(imports_holder) || self.imports_user_of(holder)))
    }

    /// Whether it imports a package that requires `holder`, which has code for loading its libraries.
    fn imports_user_of(&self, holder: &'a Contents) -> bool {
        let inventory = self.session.installed.inventory;
        let imported = self.imports().iter().filter_map(|event| match &event.what {
            What::Module { name, .. } if !self.contents.has_module(name) => inventory.with_module(name),
            _ => None,
        });
        let requires_it =
            |other: &Contents| inventory.required_by(other).iter().any(|name| Some(&**name) == holder.name());
        imported.unique_by(|other| other.name()).any(requires_it) && self.source(holder).loads_libraries()
    }

    /// The copies of a library that does not load, which Python code would have loaded by then.
    fn preloaded_copies(&self, failure: &Failure) -> Vec<String> {
        let (inventory, name) = (self.session.installed.inventory, file_name(&failure.name));
        let is_it = |path: &&String| {
            if OS == Os::Windows { dll_name(file_name(path)) == name } else { file_name(path) == name }
        };
        let askers = [self.contents].into_iter().chain(inventory.with_file(&failure.wanted_by)).collect_vec();
        let mut copies = Vec::new();
        for holder in [self.contents].into_iter().chain(inventory.all()) {
            let held = holder.libraries.iter().find(is_it).or(holder.library(name).map(|binary| &binary.path));
            copies.extend(held.filter(|_| askers.iter().any(|asker| self.loads_first(asker, holder, name))).cloned());
        }
        let source = self.source(self.contents);
        if copies.is_empty() && is_of_nvidia(name) && source.mentions(&["CUDA_PATH", "CUDA_HOME", "pathfinder"]) {
            let in_toolkits =
                self.session.context.copies.files().iter().filter(|copy| copy.name == name && copy.usable);
            let preloads =
                source.mentions(&["add_dll_directory", "pathfinder", stem(name)]) && source.loads_libraries();
            copies.extend(in_toolkits.filter(|_| preloads).map(|copy| copy.path.clone()));
        }
        copies.into_iter().unique().filter(|copy| !self.tried.contains(copy)).collect()
    }

    /// Its other libraries, if its code makes the symbols of any of them global.
    fn global_libraries(&self) -> Vec<String> {
        if !self.source(self.contents).mentions(&["RTLD_GLOBAL"]) {
            return Vec::new();
        }
        let own =
            self.contents.binaries.iter().filter(|binary| !binary.is_module && !self.tried.contains(&binary.path));
        own.map(|binary| binary.path.clone()).collect()
    }

    /// Loads what its code would have, for these failures. The error is that of such a library which does not load.
    fn preload(&mut self, failures: &[Failure], depth: usize) -> Result<bool, Box<Outcome>> {
        let mut has_loaded = false;
        for failure in failures {
            let (copies, is_needed) = match failure.problem {
                Problem::Undefined { .. } => (self.global_libraries(), false),
                Problem::Refused { .. } => continue,
                _ => (self.preloaded_copies(failure), true),
            };
            for copy in copies {
                debug!("taking {copy} to be loaded by the code of {}", self.reading.install.name.module());
                self.tried.push(copy.clone());
                let outcome = self.open(&Open::new(&copy, Need::Nothing).global(), depth + 1);
                if outcome.failures.is_empty() {
                    self.session.simulation.record(outcome, self.loading);
                    has_loaded = true;
                } else if is_needed && !has_loaded {
                    self.tried.retain(|other| *other != copy);
                    return Err(Box::new(outcome));
                }
                if is_needed {
                    break;
                }
            }
        }
        Ok(has_loaded)
    }

    /// Imports the other GPU packages that it imports before this file. `false` if that brings nothing new.
    fn import_others(&mut self, file: &str) -> bool {
        let before = self.imports().iter().take_while(|event| event.file() != Some(file));
        let package = |event: &Event| match &event.what {
            What::Module { name, file, .. } => self.session.installed.package_of(name, file.as_deref()),
            _ => None,
        };
        let others: Vec<PackageId> = before.filter_map(package).filter(|id| !self.session.has_begun(*id)).collect();
        others.iter().for_each(|id| self.session.import(*id));
        !others.is_empty()
    }

    fn attempt(&mut self, open: &Open) -> Outcome {
        self.session.simulation.attempt(&Open { assumes_driver: true, ..open.clone() }).unwrap_or_default()
    }

    fn open(&mut self, open: &Open, depth: usize) -> Outcome {
        loop {
            let outcome = self.attempt(open);
            if outcome.failures.is_empty() || depth > DEEPEST {
                return outcome;
            }
            // Code for Windows often adds the folders of `PATH` to the search, or asks for the old way of searching.
            if OS == Os::Windows
                && !open.native
                && self.source(self.contents).mentions(&["winmode", "\"PATH\"", "'PATH'"])
            {
                return self.open(&open.clone().native(), depth);
            }
            match self.preload(&outcome.failures, depth) {
                Ok(true) => {}
                Ok(false) if depth == 0 && self.import_others(&open.target) => {}
                Ok(false) => return outcome,
                Err(deeper) => return *deeper,
            }
        }
    }

    /// The outcome for the first file that loads, or else for the one that lacks least. The files are those that it may have
    /// taken in that one's place.
    fn open_any(&mut self, group: &Group) -> (Outcome, Vec<String>) {
        let mut failed = Vec::new();
        for (index, file) in group.files.iter().enumerate() {
            let outcome = self.open(&Open::new(file, Need::Nothing), 0);
            if outcome.failures.is_empty() {
                return (outcome, group.files[index..].to_vec());
            }
            failed.push((outcome, vec![file.clone()]));
        }
        failed.into_iter().min_by_key(|(outcome, _)| outcome.failures.len()).unwrap_or_default()
    }

    /// What is lost with a file for which there is no rule, and whether that is sure. `has_lost_gpu` says that none of
    /// the package's main files loads, and `has_parts` that it has too many for them to be alternatives.
    fn loss(&self, group: &Group, failures: &[Failure], has_lost_gpu: bool, has_parts: bool) -> (Need, bool) {
        let is_loaded_at_top = || {
            let init = disk::read(&format!("{}/__init__.py", self.reading.install.location)).unwrap_or_default();
            group.files.len() == 1 && init.contains(name_in_code(group))
        };
        match self.import_of(group) {
            Some(When::Always) => (Need::Import, true),
            // It catches the error, and goes on without the GPU.
            Some(_) if has_lost_gpu => (Need::Listing, true),
            None if has_lost_gpu => (Need::Work, true),
            _ if !failures.iter().any(is_about_gpu) => (Need::Nothing, true),
            Some(_) => (Need::Feature, true),
            None => (Need::Work, has_parts && is_loaded_at_top()),
        }
    }

    /// What it does as it is imported.
    pub fn import(mut self) -> Loaded {
        let mut groups = self.reading.groups.iter().filter(|group| self.is_meant(group)).collect_vec();
        let has_only_plugins = groups.is_empty() && !self.reading.groups.is_empty();
        if has_only_plugins {
            groups = self.reading.groups.iter().collect();
        }
        let mut results = groups.iter().map(|group| (*group, self.open_any(group))).collect_vec();
        // A file may need one that comes after it.
        for (group, result) in results.iter_mut().filter(|(_, (outcome, _))| !outcome.failures.is_empty()) {
            *result = self.open_any(group);
        }
        let furthest = groups.iter().map(|group| group.reach).max();
        let is_main = |group: &Group| Some(group.reach) == furthest;
        let has_lost_gpu = !results.iter().any(|(group, (outcome, _))| is_main(group) && outcome.failures.is_empty());
        let has_parts = groups.iter().filter(|group| is_main(group)).count() > MOST_ALTERNATIVES;
        let is_choice = |group: &&Group| group.need.is_none() && group.files.len() > 1;
        let has_only_choices = !groups.is_empty() && groups.iter().filter(|group| is_main(group)).all(is_choice);
        let (mut files, mut is_guess, mut is_sure_to_fail) = (Vec::new(), has_only_plugins || has_only_choices, false);
        for (group, (mut outcome, taken)) in results {
            let has_failed = !outcome.failures.is_empty();
            let (need, is_sure) = match group.need {
                Some(need) => (need, true),
                None if !has_failed => (Need::Work, true),
                // What goes wrong with the main files is enough to tell.
                None if has_lost_gpu && !is_main(group) && self.import_of(group) != Some(When::Always) => continue,
                None => self.loss(group, &outcome.failures, has_lost_gpu, has_parts),
            };
            is_guess |= !is_sure;
            is_sure_to_fail |= has_failed && need == Need::Import;
            if !has_failed || need < Need::Feature {
                files.extend(taken);
            }
            if need != Need::Nothing {
                outcome.set_need(need);
                self.session.simulation.record(outcome, self.loading);
            }
        }
        Loaded { files, is_guess: is_guess && !is_sure_to_fail, has_only_plugins }
    }

    /// What it opens by name when work begins.
    pub fn start(mut self, opens: &[Open]) {
        for open in opens {
            let mut outcome = self.attempt(open);
            if !outcome.failures.is_empty() && open.need != Need::Nothing && self.import_others("") {
                outcome = self.attempt(open);
            }
            self.session.simulation.record(outcome, self.loading);
        }
    }
}
