//! Finding messages in text. It is told which, and decides no cause.
//!
//! `sift` picks the passages of a stream in which `scan` finds `cues`, and `clean` turns each into plain lines. `template`
//! finds the messages of a `Vocabulary` in them, `crashes` any exception, and `logged_errors` the lines of that level.
//! `asides` leaves out what is only named in passing, and `repeats` follows the messages that come again. The result is a
//! `Log`.

pub(crate) mod asides;
mod clean;
mod crashes;
mod cues;
mod excerpt;
mod log;
pub(crate) mod logged_errors;
mod message;
mod placement;
mod repeats;
mod scan;
pub(crate) mod setting;
mod sift;
pub(crate) mod template;

pub use template::wordings;
mod vocabulary;
pub(crate) mod words;

pub(crate) use clean::*;
pub use log::*;
pub use message::Message;
pub(crate) use message::{Shown, messages};
pub use sift::*;
pub(crate) use vocabulary::*;
