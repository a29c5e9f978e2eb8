//! All that is particular to NVIDIA: its driver, its libraries, its GPUs, the builds for them and their causes.

pub(crate) mod architectures;
pub mod assume;
pub mod builds;
pub(crate) mod causes;
pub(crate) mod codes;
mod compat;
pub(crate) mod containers;
pub(crate) mod diagnosis;
pub(crate) mod dlls;
mod driver_facts;
pub(crate) mod driver_install;
pub mod drivers;
pub mod elsewhere;
pub(crate) mod exposure;
pub mod libraries;
pub(crate) mod library_faults;
pub(crate) mod library_names;
pub(crate) mod messages;
pub(crate) mod nvcc_users;
pub(crate) mod products;
pub(crate) mod smi;
pub(crate) mod surroundings;
pub(crate) mod tools;
pub(crate) mod variables;
pub(crate) mod vendor;
pub mod visibility;
