//! Windows's loader. Source: Microsoft's "Dynamic-link library search order" and the page of `LoadLibraryExW`.

mod link;
pub(super) mod pe;
mod search;

pub use link::{Linker, Mark};
pub use pe::Pe;
pub use search::{Process, System};
