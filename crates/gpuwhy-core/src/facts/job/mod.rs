//! What was seen of a job while it ran.

mod activity;
mod observed;
mod placed;
mod record;
mod sample;
mod strain;
mod timeline;
pub mod trace;
mod upkeep;

pub use activity::*;
pub use observed::*;
pub use placed::*;
pub use record::*;
pub use sample::*;
pub use strain::*;
pub use timeline::*;
pub use trace::*;
