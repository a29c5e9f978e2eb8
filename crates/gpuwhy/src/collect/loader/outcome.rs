//! What came of one call to the loader.

use std::rc::Rc;

use gpuwhy_core::facts::{Failure, FoundBy};

#[cfg(unix)]
use super::glibc::elf::Elf as Image;
#[cfg(windows)]
use super::windows::pe::Pe as Image;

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
    /// The real loader stops at the first. The model goes on to find every library that is missing.
    pub failures: Vec<Failure>,
}
