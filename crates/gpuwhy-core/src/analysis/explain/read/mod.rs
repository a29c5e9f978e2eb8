//! Finding the messages in a text.

mod cpu_work;
pub(super) mod frames;
mod offers;
mod package_list;
pub(super) mod prose;
mod remarks;
mod terminal;
mod timings;
pub(super) mod vocabulary;
