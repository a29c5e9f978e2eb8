//! Finding the messages in a text.

mod package_list;
mod terminal;
mod timings;
pub(super) mod vocabulary;
