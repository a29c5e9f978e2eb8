//! The command: collects facts, has `gpuwhy_core` judge them, and presents the result.
//! This is a library only so that tests can reach the collectors; it is not a public interface.

mod apply;
mod cli;
pub mod collect;
mod commands;
mod job;
mod present;

use std::io::Write;
use std::process::ExitCode;
use std::time::Instant;

use gpuwhy_core::text::printable;

/// Wrong usage or unreadable input, in words for the user.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Each line has the seconds since the start, which show what was slow.
fn start_logging() {
    let start = Instant::now();
    env_logger::Builder::new()
        .filter_module("gpuwhy", log::LevelFilter::Debug)
        .format(move |out, record| {
            writeln!(out, "[gpuwhy {:.3}] {}", start.elapsed().as_secs_f64(), printable(&record.args().to_string()))
        })
        .init();
}

pub fn main() -> ExitCode {
    collect::nvidia::driver::serve_if_helper();
    job::serve_if_helper();
    let cli = cli::Cli::read();
    if cli.verbose {
        start_logging();
    }
    match commands::run(cli) {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "gpuwhy: {}", printable(&error.0));
            ExitCode::from(2)
        }
    }
}

impl From<collect::Error> for Error {
    fn from(error: collect::Error) -> Self {
        Self(error.to_string())
    }
}
