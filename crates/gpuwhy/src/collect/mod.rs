//! Everything that touches the machine. It only reads, and what cannot be read becomes an unknown fact.

mod add_ons;
mod caller;
pub mod child;
pub mod cluster;
mod collector;
pub mod disk;
mod environment;
mod error;
mod executable;
mod framework;
mod installed;
mod inventory;
mod load_plan;
pub mod loader;
pub(crate) mod metadata;
mod neighbours;
pub mod nvidia;
pub mod ollama;
pub mod os;
mod packages;
mod program;
pub mod python;
mod record;
pub mod running;
mod session;
mod site;
mod subject;
pub mod text;
pub(crate) mod threads;
mod variables;
mod waiting;

pub use collector::Collector;
pub use error::{Error, ProcessError, PythonError, TargetError};
pub use os::host;
pub use os::host::identity;
