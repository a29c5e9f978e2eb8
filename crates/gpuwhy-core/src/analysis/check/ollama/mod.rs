//! Ollama: the backend that it takes, and what its server shows as it runs.

mod backend;
mod models;
mod rows;
mod server;

pub use backend::choose;
pub use rows::{headline, rows};
pub use server::hold_against_server;
