//! What is wrong with one library that a package needs.

use crate::facts::{FoundBy, Searched};
use crate::model::effect::Effect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryFaultKind {
    Missing,
    NotOnPath,
    Shadowed,
    WrongVersion,
    Broken,
    /// One of the package's own files.
    Own,
    /// An add-on needs what only another release or CUDA of its host has.
    OtherHost,
    /// An add-on needs a function that the driver lacks.
    OldDriver,
}

pub struct LibraryFault<'a> {
    pub kind: LibraryFaultKind,
    pub name: &'a str,
    pub effect: Effect,
    pub evidence: Vec<String>,
    /// The file at fault, and the rule that found it.
    pub culprit: Option<(&'a str, Option<&'a FoundBy>)>,
    /// A copy that would do.
    pub better: Option<&'a str>,
    pub searched: &'a [Searched],
}

impl<'a> LibraryFault<'a> {
    pub fn new(kind: LibraryFaultKind, name: &'a str, effect: Effect) -> Self {
        Self { kind, name, effect, evidence: Vec::new(), culprit: None, better: None, searched: &[] }
    }
}
