//! The result of `gpuwhy compare`: snapshots in groups of like ones, and how each group differs from the usual one.

mod groups;
mod traits;

pub use groups::*;
