//! Asking the real packages: `gpuwhy test`, and the last step of `gpuwhy fix`.

mod computation;
mod events;
pub mod verify;

pub use computation::*;
pub use events::*;
