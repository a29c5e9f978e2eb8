//! What each operating system does in its own way. Both folders give the same names.

mod excerpt;
#[cfg(unix)]
mod linux;
pub mod types;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use linux::*;
#[cfg(windows)]
pub use windows::*;
