//! Everything that touches the machine. It only reads, and what cannot be read becomes an unknown fact.

mod caller;
pub mod child;
pub mod cluster;
mod collector;
pub mod disk;
mod error;
mod framework;
mod load_plan;
pub mod loader;
pub(crate) mod metadata;
mod neighbours;
pub mod nvidia;
pub mod os;
mod packages;
pub mod python;
mod record;
pub mod running;
mod site;
pub mod text;
pub(crate) mod threads;
mod variables;
mod waiting;

pub use collector::Collector;
pub use error::{Error, ProcessError, PythonError};
pub use os::host;
pub use os::host::identity;
