pub mod accounts;
mod children;
pub mod daemons;
mod ffi;
mod files;
pub mod host;
mod owners;
pub mod places;
pub mod processes;
mod registry;

pub use children::*;
pub use files::*;
use gpuwhy_core::facts::Os;
pub use owners::is_trusted;

pub const OS: Os = Os::Windows;
