//! A server's process, which may be another user's.

use std::ffi::OsString;
use std::time::SystemTime;

use gpuwhy_core::facts::Launch;

#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub name: String,
    pub user: u32,
    /// Its own first.
    pub groups: Vec<u32>,
}

/// What may not be read of it is `None`.
#[derive(Default)]
pub struct Daemon {
    pub pid: u32,
    pub program: Option<String>,
    /// Whether that file has been replaced since it started.
    pub is_replaced: bool,
    pub variables: Option<Vec<(OsString, OsString)>>,
    pub account: Option<Account>,
    pub started: Option<SystemTime>,
    /// The service or the container that its control group names.
    pub launch: Option<Launch>,
    /// Whether its control group is that of a user's login, which no system service has.
    pub is_in_session: bool,
    /// Whether it sees other files than we do.
    pub has_own_root: bool,
    /// The file that its log goes to.
    pub log: Option<String>,
}
