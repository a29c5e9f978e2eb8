//! One `LoadLibrary`: mapping a DLL with all that it imports (or error 126), then finding each function (or 127).

use std::rc::Rc;

use gpuwhy_core::facts::{BadFile, Failure, FoundBy, Need, Open, Problem, Searched};
use gpuwhy_core::text::{encode, file_name, unique};
use gpuwhy_core::vendors::nvidia::libraries::{NVCUDA, dll_name, is_cuda, is_visual_cpp};
use log::debug;

use super::pe::Pe;
use super::search::{Process, System};
use crate::collect::disk;
use crate::collect::loader::file::{Rejection, log_candidate};
use crate::collect::loader::model::{Elsewhere, MOST_OBJECTS, Mapped, Outcome};

struct Module {
    pe: Rc<Pe>,
    name: String,
    path: String,
    found_by: FoundBy,
}

pub struct Linker<'a> {
    system: &'a System,
    process: &'a Process,
    /// Copies off the search path, which may have a function that the one found lacks.
    copies: Elsewhere<'a>,
    modules: Vec<Module>,
    added: Vec<String>,
    path: Vec<String>,
}

/// How far a process had got.
pub struct Mark {
    modules: usize,
    added: usize,
    path: Vec<String>,
}

/// What holds for a call and for all that it brings in.
struct Call {
    places: Vec<Searched>,
    need: Need,
    outcome: Outcome,
}

fn candidates<'a>(places: &'a [Searched], name: &'a str) -> impl Iterator<Item = (String, &'a FoundBy)> {
    let paths = move |place: &'a Searched| {
        place.folders.iter().map(move |folder| (format!("{}/{name}", folder.trim_end_matches('/')), &place.rule))
    };
    places.iter().flat_map(paths)
}

fn find(places: &[Searched], target: &str) -> Result<Module, Problem> {
    let by_path = target.contains('/');
    let places = if by_path { &[] } else { places };
    let mut skipped = Vec::new();
    for (path, rule) in candidates(places, target).chain(by_path.then(|| (target.to_owned(), &FoundBy::Path))) {
        let bad = |why| BadFile { path: disk::tidy(&path), why };
        let opened = Pe::open(&path);
        log_candidate(&path, rule, &opened);
        match opened {
            Ok(pe) => {
                let (name, path) = (dll_name(file_name(target)), disk::tidy(&path));
                return Ok(Module { pe: Rc::new(pe), name, path, found_by: rule.clone() });
            }
            Err(Rejection::Absent | Rejection::Unopenable { .. }) => {}
            Err(Rejection::Skipped { why }) => skipped.extend(disk::exists(&path).then(|| bad(why))),
            Err(Rejection::Fatal { why, crashes }) => {
                return Err(Problem::Refused { file: bad(why), found_by: rule.clone(), crashes });
            }
        }
    }
    let existing = |place: &Searched| Searched {
        rule: place.rule.clone(),
        folders: place.folders.iter().filter(|folder| disk::is_folder(folder)).cloned().collect(),
    };
    Err(Problem::NotFound { searched: places.iter().map(existing).collect(), skipped })
}

impl<'a> Linker<'a> {
    /// The process as it starts. Nothing can fail in one that is known to run.
    pub fn start(system: &'a System, process: &'a Process, copies: Elsewhere<'a>) -> (Self, Outcome) {
        let (added, path) = (process.added.clone(), process.path.clone());
        let mut linker = Self { system, process, copies, modules: Vec::new(), added, path };
        let mut call = linker.call(&process.program, true, Need::Nothing);
        // All of them first, so that one that another needs is not searched for.
        let matters = |path: &&String| !system.owns(path) || is_cuda(&dll_name(file_name(path)));
        for path in [&process.program].into_iter().chain(process.mapped.iter().filter(matters)) {
            linker.map(path, &process.program, &mut call);
        }
        call.outcome.mapped.iter_mut().for_each(|found| found.found_by = process.mapped_by.clone());
        linker.map_imports(0, &mut call);
        if process.is_untried {
            linker.bind(0, &Open { assumes_driver: true, ..Open::new(&process.program, Need::Import) }, &mut call);
            call.outcome.set_need(Need::Import);
        } else {
            call.outcome.failures.clear();
        }
        (linker, call.outcome)
    }

    pub fn mark(&self) -> Mark {
        Mark { modules: self.modules.len(), added: self.added.len(), path: self.path.clone() }
    }

    pub fn rewind(&mut self, mark: Mark) {
        self.modules.truncate(mark.modules);
        self.added.truncate(mark.added);
        self.path = mark.path;
    }

    pub fn add_folder(&mut self, folder: &str) {
        self.added.push(folder.to_owned());
    }

    pub fn prepend_path(&mut self, folders: &[String]) {
        self.path = unique(folders.iter().chain(&self.path).cloned());
    }

    fn call(&self, target: &str, native: bool, need: Need) -> Call {
        let places = self.process.places(self.system, &self.added, &self.path, target, native);
        Call { places, need, outcome: Outcome::default() }
    }

    /// A module that is loaded answers to its name, wherever it is from.
    fn loaded(&self, target: &str) -> Option<&Module> {
        let name = dll_name(target);
        self.modules.iter().find(|module| module.name == name || module.path.eq_ignore_ascii_case(target))
    }

    pub fn can_find(&self, name: &str, _: &str) -> bool {
        find(&self.call(name, true, Need::Nothing).places, name).is_ok()
    }

    fn map(&mut self, target: &str, wanted_by: &str, call: &mut Call) {
        // API sets are names for parts of Windows, and no files.
        let is_api_set = target.starts_with("api-ms-") || target.starts_with("ext-ms-");
        let has_failed = call.outcome.failures.iter().any(|failure| failure.name == target);
        if is_cuda(target) && self.loaded(target).is_some() {
            call.outcome.reused.push(dll_name(target));
        }
        if is_api_set || has_failed || self.loaded(target).is_some() || self.modules.len() >= MOST_OBJECTS {
            return;
        }
        debug!("searching for {target}, which {wanted_by} asks for");
        match find(&call.places, target) {
            Ok(module) => {
                call.outcome.mapped.push(Mapped {
                    name: module.name.clone(),
                    path: module.path.clone(),
                    found_by: module.found_by.clone(),
                    wanted_by: wanted_by.to_owned(),
                    image: Rc::clone(&module.pe),
                    next: None,
                });
                self.modules.push(module);
            }
            Err(problem) => {
                let (name, wanted_by) = (target.to_owned(), wanted_by.to_owned());
                call.outcome.failures.push(Failure { need: call.need, name, wanted_by, problem });
            }
        }
    }

    /// Windows's own DLLs are taken to be sound.
    fn is_examined(&self, module: &Module) -> bool {
        !self.system.owns(&module.path) || is_visual_cpp(&module.name) || is_cuda(&module.name) && module.name != NVCUDA
    }

    fn map_imports(&mut self, mut next: usize, call: &mut Call) {
        while let Some(module) = self.modules.get(next) {
            next += 1;
            if self.is_examined(module) {
                let (pe, path) = (Rc::clone(&module.pe), module.path.clone());
                pe.needed.iter().for_each(|name| self.map(name, &path, call));
            }
        }
    }

    /// Looks up the functions that the new modules import, if all of them were found.
    fn bind(&self, first_new: usize, open: &Open, call: &mut Call) {
        call.outcome.excuse_driver(open);
        if call.outcome.failures.is_empty() {
            let mut new = self.modules[first_new..].iter().rev().filter(|module| self.is_examined(module));
            let missing = new.find_map(|module| self.missing_function(module, call));
            call.outcome.failures.extend(missing);
        }
    }

    /// `None` if the caller is not loaded, so that the call never happens.
    pub fn open(&mut self, open: &Open) -> Option<Outcome> {
        let caller =
            open.caller.as_ref().map_or(Some(&self.process.program), |name| Some(&self.loaded(name)?.path))?.clone();
        let (first_new, mut call) = (self.modules.len(), self.call(&open.target, open.native, open.need));
        self.map(&open.target, &caller, &mut call);
        self.map_imports(first_new, &mut call);
        self.bind(first_new, open, &mut call);
        if !call.outcome.failures.is_empty() {
            self.modules.truncate(first_new);
        }
        Some(call.outcome)
    }

    fn missing_function(&self, module: &Module, call: &Call) -> Option<Failure> {
        module.pe.needed.iter().enumerate().find_map(|(index, name)| {
            let provider = self.loaded(name).filter(|provider| self.is_examined(provider))?;
            let lacks =
                |pe: &Pe| module.pe.imported(index).find(|(function, guess)| pe.export(function, *guess).is_none());
            let (function, _) = lacks(&provider.pe)?;
            let listed = (self.copies)().iter().filter(|copy| copy.name == *name && copy.usable);
            let others =
                listed.map(|copy| copy.path.clone()).chain(candidates(&call.places, name).map(|(path, _)| path));
            let better = others.filter(|path| Pe::open(path).is_ok_and(|pe| lacks(&pe).is_none()));
            let problem = Problem::Lacks {
                what: format!("the function {}", encode(&function)),
                path: provider.path.clone(),
                found_by: provider.found_by.clone(),
                better: unique(better.map(|path| disk::tidy(&path))),
            };
            Some(Failure { need: call.need, name: name.clone(), wanted_by: module.path.clone(), problem })
        })
    }
}
