//! What the model of either loader starts from, and what a call to it gives.

use std::rc::Rc;

use gpuwhy_core::facts::{Failure, FoundBy, LibraryFile, Need, Open, Problem, Python, Variables};
use gpuwhy_core::vendors::nvidia::libraries::is_driver;

#[cfg(unix)]
use super::glibc::elf::Elf as Image;
#[cfg(windows)]
use super::windows::pe::Pe as Image;

/// More than any framework loads, and fewer than a process may have open.
pub const MOST_OBJECTS: usize = 700;

/// Lists the copies of libraries that are off the search path. Only a failure asks for them.
pub type Elsewhere<'a> = Box<dyn Fn() -> &'a [LibraryFile] + 'a>;

/// An interpreter at the moment when the user's code starts to run.
pub struct Start<'a> {
    /// The file that is running, with links followed.
    pub program: &'a str,
    pub python: &'a Python,
    pub variables: &'a Variables,
    /// The libraries that it has by then, and how they came to be there.
    pub mapped: Vec<String>,
    pub mapped_by: FoundBy,
    /// What start-up code gave to `os.add_dll_directory`.
    pub added: Vec<String>,
}

/// An object that a call found, whether or not the call succeeded.
pub struct Mapped {
    pub name: String,
    pub path: String,
    pub found_by: FoundBy,
    pub wanted_by: String,
    pub image: Rc<Image>,
    /// For a CUDA library, the file that the search would come to next.
    pub next: Option<String>,
}

#[derive(Default)]
pub struct Outcome {
    pub mapped: Vec<Mapped>,
    /// The names of the CUDA libraries that it asked for, and that were loaded already.
    pub reused: Vec<String>,
    /// The real loader stops at the first. The model goes on to find every library that is missing.
    pub failures: Vec<Failure>,
    /// The failure to find the driver's library, if the call was to go on without it.
    pub no_driver: Option<Failure>,
}

impl Outcome {
    /// Takes the missing driver out of the failures, for a call that assumes one.
    pub(super) fn excuse_driver(&mut self, open: &Open) {
        let is_excused = |failure: &mut Failure| {
            open.assumes_driver && is_driver(&failure.name) && matches!(failure.problem, Problem::NotFound { .. })
        };
        self.no_driver = self.failures.extract_if(.., is_excused).last();
    }

    pub fn set_need(&mut self, need: Need) {
        self.failures.iter_mut().chain(&mut self.no_driver).for_each(|failure| failure.need = need);
    }
}
