//! Linux. macOS gets it too, and finds no `/proc` there.

pub mod accounts;
mod children;
mod containers;
pub mod daemons;
mod files;
pub mod host;
pub mod places;
pub mod processes;
mod slurm;

pub use children::*;
pub use containers::is_compat;
pub use files::*;
use gpuwhy_core::facts::Os;

pub const OS: Os = Os::Linux;
