//! What a child process is asked, and what it tells.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One computation on one device.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    /// Such as `GPU:0`, in CUDA's order, or `CPU`.
    pub device: String,
    /// `kernel`, `product` or `convolution`.
    pub what: String,
    /// Whether its result was right. `null` if it gave none.
    pub right: Option<bool>,
    pub detail: String,
}

/// A line that `trial.py` or `verify.py` prints.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// What it is about to do.
    Doing(String),
    Imported(bool),
    /// An exception.
    Raised(String),
    Gpus(u32),
    Attempt(Attempt),
    Time {
        size: u32,
        gpu: bool,
        seconds: f64,
    },
    Done(bool),
}

/// All that one framework's process did.
pub struct ChildOutput {
    pub events: Vec<Event>,
    pub errors: String,
    /// How it ended, if not by finishing. Reads on from "it".
    pub end: String,
    pub timed_out: bool,
}

impl ChildOutput {
    /// What the process last said that it was about to do.
    pub(super) fn last_activity(&self) -> &str {
        let mut events = self.events.iter().rev();
        events.find_map(|event| if let Event::Doing(what) = event { Some(&**what) } else { None }).unwrap_or("starting")
    }
}
