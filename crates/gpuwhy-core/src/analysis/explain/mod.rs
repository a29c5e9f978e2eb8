//! From what a text shows to its causes.
//!
//! `read` finds the messages. Each other file looks at one area and gives *candidates*: the causes that some lines allow,
//! the likeliest first. `weigh` holds them against each other and against the text's good news. `speaker` says whose
//! fault each is, and `advice` what to type.

mod advice;
mod build;
mod candidate;
mod card;
mod circumstances;
mod compiler;
mod conflicts;
mod context;
mod explanation;
mod ggml;
mod gpu_vendor;
mod here;
mod install;
mod listed;
mod loading;
mod log_facts;
mod machine;
mod memory;
mod next_step;
mod no_wheel;
mod notes;
mod old_release;
mod on_cpu;
mod other_gpu;
mod pinned;
mod platform;
mod program;
mod read;
mod silent;
mod speaker;
mod speed;
mod unfamiliar;
mod verdict;
mod versions;
mod weigh;

pub use explanation::*;
pub use read::vocabulary::{log_reader, read_log, read_output};
