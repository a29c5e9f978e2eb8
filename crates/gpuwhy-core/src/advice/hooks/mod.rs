//! Hooks, which act inside Python as a framework is imported. They hold in every shell, IDE and notebook, as an
//! exported variable does not.

mod source;
mod steps;

pub use steps::*;
