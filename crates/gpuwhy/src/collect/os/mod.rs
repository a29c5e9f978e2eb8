//! What each operating system does in its own way. Both folders give the same names.

pub mod daemon;
#[cfg(unix)]
mod linux;
mod living;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use linux::*;
pub use living::Living;
#[cfg(windows)]
pub use windows::*;
