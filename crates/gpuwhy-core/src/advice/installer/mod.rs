//! Commands for the environment's own installer, or for the project whose lock file manages it.

pub mod command_line;
mod editor;
mod pixi;
mod poetry;
pub(crate) mod project;
pub mod requirement;
mod steps;
mod uv;

pub use project::{make_environment, sync};
pub use requirement::{index_of, label_of};
pub use steps::*;
