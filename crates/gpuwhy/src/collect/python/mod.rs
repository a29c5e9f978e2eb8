//! Finding the interpreter, and asking it where it would import from.

mod find;
mod probe;

pub use find::{Choice, find};
pub use probe::probe;
