//! The types that rules, packages and vendors are written in. They know no cause, package or vendor.

mod about;
mod case;
mod cause;
mod effect;
mod fault;
mod inspection;
mod job;
mod library_fault;
mod machine;
mod options;
mod package;
mod reactions;
mod site;
mod vendor;

pub use about::*;
pub use case::*;
pub use cause::*;
pub use effect::*;
pub use fault::*;
pub use inspection::*;
pub use job::*;
pub use library_fault::*;
pub use machine::*;
pub use options::*;
pub use package::*;
pub use reactions::*;
pub use site::*;
pub use vendor::*;
