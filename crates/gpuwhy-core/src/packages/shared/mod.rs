//! What several packages have in common.

pub(crate) mod hooked;
pub(crate) mod pathfinder;
pub mod source;
pub mod xla;
