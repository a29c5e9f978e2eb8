//! glibc's loader.

mod cache;
pub(super) mod elf;
mod link;
mod search;
mod symbols;
mod system;

pub use cache::Cache;
pub use elf::Elf;
pub use link::{Linker, Mark};
pub use system::{Process, System};
