//! Masking what identifies a user or a machine, and any credential, in facts that are about to leave it.
//!
//! A credential is found by the name before it (`named`), by its own form (`shapes`), or, in a line of a log, by its
//! place on a command line (`commands`).

mod commands;
mod mask;
mod named;
mod shapes;

pub use mask::*;
