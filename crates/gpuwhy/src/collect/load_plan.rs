//! Carries out a framework's load plan, and keeps what the rules need of it.

use gpuwhy_core::facts::{Library, LoadStep, Loading, Need, Open, Problem};
use gpuwhy_core::vendors::nvidia::libraries::is_cuda;
use log::debug;

use super::disk;
use super::loader::{Linker, Outcome, Process, System};
use super::nvidia::copies::Copies;

pub struct Simulation<'a> {
    linker: Linker<'a>,
    copies: &'a Copies<'a>,
    loading: Loading,
}

impl<'a> Simulation<'a> {
    pub fn new(system: &'a System, process: &'a Process, copies: &'a Copies) -> Self {
        let (linker, outcome) = Linker::start(system, process, Box::new(|| copies.files()));
        let mut simulation = Self { linker, copies, loading: Loading::default() };
        simulation.record(outcome);
        simulation
    }

    pub fn loading(&self) -> &Loading {
        &self.loading
    }

    pub fn finish(self) -> Loading {
        self.loading
    }

    pub fn can_find(&self, name: &str, caller: &str) -> bool {
        self.linker.can_find(name, caller)
    }

    pub fn step(&mut self, step: &LoadStep) {
        match step {
            LoadStep::Open(open) => drop(self.open(open)),
            LoadStep::AddFolder(folder) => self.linker.add_folder(folder),
            LoadStep::PrependPath(folders) => self.linker.prepend_path(folders),
            LoadStep::Unused(open) => {
                let Some(outcome) = self.linker.open(open) else { return };
                self.record(Outcome { mapped: Vec::new(), ..outcome });
            }
            LoadStep::Retry { first, then, rescue } => {
                let Some(outcome) = self.linker.open(first) else { return };
                if outcome.failures.is_empty() {
                    self.record(outcome);
                    then.iter().all(|open| self.open(open));
                } else {
                    for open in rescue.iter().chain([first]) {
                        self.open(open);
                    }
                }
            }
        }
    }

    /// Whether it loaded.
    pub fn open(&mut self, open: &Open) -> bool {
        self.linker.open(open).is_some_and(|outcome| self.record(outcome))
    }

    fn record(&mut self, Outcome { mapped, mut failures }: Outcome) -> bool {
        let loads = failures.is_empty();
        for found in mapped.into_iter().filter(|found| is_cuda(&found.name)) {
            let libraries = &mut self.loading.libraries;
            let earlier = libraries.iter().position(|library| library.file.name == found.name);
            if earlier.is_some_and(|index| libraries[index].loads || !loads) {
                continue;
            }
            let path = disk::tidy(&found.path);
            let file = self.copies.describe(&found.name, &path, Some(&found.image));
            let wanted_by = disk::tidy(&found.wanted_by);
            let library = Library { file, found_by: found.found_by, wanted_by, loads, next: found.next };
            match earlier {
                Some(index) => libraries[index] = library,
                None => libraries.push(library),
            }
        }
        // The real import ends at its first failure. A symbol that is undefined after that is only a consequence.
        if self.loading.failures.iter().any(|failure| failure.need == Need::Import) {
            failures.retain(|failure| !matches!(failure.problem, Problem::Undefined { .. }));
        }
        for failure in failures {
            debug!("{}, which {} asks for, does not load", failure.name, failure.wanted_by);
            if !self.loading.failures.iter().any(|known| known.name == failure.name && known.need <= failure.need) {
                self.loading.failures.push(failure);
            }
        }
        loads
    }
}
