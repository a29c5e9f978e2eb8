//! The built binary, as users run it.
#![cfg(target_os = "linux")]

mod bad_input;
mod check;
mod contract;
mod hosts;
mod interpreters;
mod snapshots;
mod world;
