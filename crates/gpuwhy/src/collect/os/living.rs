//! A process that is running.

use std::ffi::OsString;
use std::time::SystemTime;

/// One of the user's own processes, as it is now.
pub struct Living {
    pub program: String,
    pub variables: Vec<(OsString, OsString)>,
    pub folder: String,
    pub libraries: Vec<String>,
    /// Libraries that it has, and that are no longer on the disk.
    pub deleted: Vec<String>,
    pub started: Option<SystemTime>,
    /// The name or the path by which it was called.
    pub called: String,
}
