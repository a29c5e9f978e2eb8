//! Loading an add-on as its Python code would, and telling its build from what loads.

pub mod describe;
pub mod load;
mod source;
