//! Whether a job used the GPU, from what was seen while it ran.

pub mod controls;
pub mod outline;
pub mod ranks;
mod reasons;
mod summary;
mod verdict;

pub use summary::report;
pub use verdict::{obstacle_to_stopping, wants_facts};
