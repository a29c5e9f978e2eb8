//! From facts to a report: every rule is run on every framework, and the first fault that each would meet decides.

mod combine;
mod executable;
mod headline;
mod judge;
mod judged;
mod ollama;
pub(super) mod rows;
mod weigh;

pub use judge::{judge, mark_unanswered};
