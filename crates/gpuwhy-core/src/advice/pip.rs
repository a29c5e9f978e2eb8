//! pip, in an environment that gpuwhy has not seen.

use crate::report::{Step, command};

pub const REMOVE_FIRST: &str = "With the Python that runs your program, remove what is there";

pub fn install(description: &str, arguments: &[&str]) -> Step {
    Step::in_environment(description, command(["python", "-m", "pip", "install"].iter().chain(arguments)))
}

pub fn uninstall(description: &str, distributions: &[&str]) -> Step {
    Step::in_environment(description, command(["python", "-m", "pip", "uninstall", "-y"].iter().chain(distributions)))
}

pub fn list() -> Step {
    Step::inspect("See which packages and builds this Python has", command(["python", "-m", "pip", "list"]))
}
