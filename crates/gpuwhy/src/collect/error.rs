//! Why something that the user has named cannot be examined.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use `--python {name}`: {source}")]
    Python { name: String, source: PythonError },
    #[error("cannot examine process {pid}: {source}")]
    Process { pid: u32, source: ProcessError },
    #[error("cannot read from the caller: {0}")]
    Caller(#[source] io::Error),
    #[error("cannot read {name}: {source}")]
    Read { name: String, source: io::Error },
}

#[derive(Debug, thiserror::Error)]
pub enum PythonError {
    #[error("that folder has no {0} that this user can reach")]
    NotInFolder(&'static str),
    #[error("that file is not a program")]
    NotAProgram,
    #[error("there is no such file, folder, conda environment or program on PATH")]
    NotFound,
    #[error(transparent)]
    Io(io::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum ProcessError {
    #[error("there is no such process")]
    NotFound,
    #[cfg_attr(unix, error("it is another user's; run gpuwhy as that user"))]
    #[cfg_attr(windows, error("it is another user's, or runs as administrator; run gpuwhy in the same way"))]
    OtherUser,
    #[error("it is in a container; run gpuwhy inside that")]
    InContainer,
    #[error("it is {0}, not a Python")]
    NotPython(String),
    #[error("{path}: {source}")]
    Read { path: String, source: io::Error },
}
