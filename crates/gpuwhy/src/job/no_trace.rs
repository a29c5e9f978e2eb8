//! `--trace` puts code into the job, and gpuwhy does that only where it has been tested.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::error::Error;

pub fn check_possible() -> Result<(), Error> {
    let (system, or_else) = if cfg!(windows) { ("Windows", ", or inside WSL2") } else { ("this system", "") };
    Err(Error::NoTrace { system, or_else })
}

pub fn inject(_: &Path, _: &mut Command, _: Duration) -> Result<(), String> {
    check_possible().map_err(|error| error.to_string())
}
