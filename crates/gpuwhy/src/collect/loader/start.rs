//! What the model of either loader starts from.

use gpuwhy_core::facts::{FoundBy, LibraryFile, Python, Variables};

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
