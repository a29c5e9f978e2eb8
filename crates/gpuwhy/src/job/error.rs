//! Why a job was not started, or could not be followed.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The flags ask for GPUs or memory that this machine does not offer.
    #[error("{0}")]
    Controls(String),
    #[cfg(not(target_os = "linux"))]
    #[error(
        "`--trace` is not available on {system}, and the job was not started. Run it without{or_else}; `--placement` \
         shows where operations run"
    )]
    NoTrace { system: &'static str, or_else: &'static str },
    /// `hint` is empty, or says what to type instead.
    #[error("cannot run {program}: {source}{hint}")]
    NotStarted { program: String, source: io::Error, hint: String },
    #[error("cannot wait for the job: {0}")]
    Wait(io::Error),
    #[error("cannot watch process {0}: there is no such process")]
    NoSuchProcess(u32),
    #[error("cannot start sampling: {0}")]
    Sampler(io::Error),
}

impl Error {
    /// The exit code that a shell would give for a job that cannot be started.
    pub fn shell_exit_code(&self) -> Option<u8> {
        let Self::NotStarted { source, .. } = self else { return None };
        Some(if source.kind() == io::ErrorKind::NotFound { 127 } else { 126 })
    }
}
