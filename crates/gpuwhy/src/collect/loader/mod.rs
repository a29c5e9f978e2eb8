//! A model of glibc's dynamic loader. It reads headers and tables, and runs none of the libraries' code.
//! `tests/loader.rs` compares it with the real loader on generated trees.

mod cache;
mod elf;
mod link;
mod run;
mod search;
mod symbols;
mod system;

pub use cache::Cache;
pub use elf::{Elf, Rejection};
pub use link::{Linker, Outcome};
pub(super) use run::Run;
pub use system::{Process, System};
