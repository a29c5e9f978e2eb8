//! Add-ons: the packages other than the frameworks that reach a GPU. Any of them is judged by its native files alone. A
//! row of `table.rs` adds what those do not show.

mod bitsandbytes;
pub mod catalogue;
pub mod files;
pub mod implied;
mod reading;
mod row;
mod special;
pub mod table;
pub mod triton;
mod vllm;

pub use reading::{cuda_build, read, rocm_build, settle_build};
pub use row::{Group, Reading, Row};
