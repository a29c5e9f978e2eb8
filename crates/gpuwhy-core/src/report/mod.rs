//! What the commands report. These types are the JSON contract: a name that is here stays.

mod cause_id;
mod check;
pub mod command;
mod finding;
mod fix;
mod hook;
mod job;
mod shell;
mod windows_shell;

pub use cause_id::*;
pub use check::*;
pub use command::*;
pub use finding::*;
pub use fix::*;
pub use hook::*;
pub use job::*;
