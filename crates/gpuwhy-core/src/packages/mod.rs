//! One file for each package: how to read its build, its load plan, how it reacts to faults, and how to install it.

pub mod add_ons;
pub mod cupy;
pub mod ggml;
pub mod inspect;
pub mod installers;
pub mod jax;
pub mod keras;
pub mod macos;
pub mod ollama;
pub mod onnxruntime;
pub(crate) mod programs;
pub mod pythons;
pub mod shared;
pub(crate) mod tensorflow;
pub mod torch;
