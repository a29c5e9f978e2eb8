//! The program that the user has named: what it imports, in its order, and the variables that it sets. None of it is run.

pub mod finder;
mod imports;
mod order;
mod target;
mod variables;
pub mod walk;

pub use imports::{follow, own_modules};
pub use order::load;
pub use target::{Target, has_python_shebang};
pub use variables::apply_settings;
