//! One folder for each maker of GPUs.

pub(crate) mod amd;
pub(crate) mod apple;
pub(crate) mod intel;
pub mod nvidia;
pub(crate) mod other;
