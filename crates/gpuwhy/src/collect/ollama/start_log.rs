//! What the server logged as it started: its variables, and whether it found a GPU.

use std::process::Command;
use std::time::{Duration, SystemTime};

use gpuwhy_core::text::encode;

use super::unit::Unit;
use crate::collect::os::daemon::Daemon;
use crate::collect::{child, disk};

const START: &str = "msg=\"server config\"";
const FOUND: &str = "msg=\"inference compute\"";
/// The start of a longer file may be that of an earlier server.
const LARGEST_FILE: u64 = 16 << 20;
/// It gives each of its backends 30 seconds.
const SECONDS_TO_START: u64 = 150;
const JOURNAL_LIMIT: Duration = Duration::from_secs(2);

/// The log from its last start on.
pub struct StartLog(String);

fn from_file(path: &str) -> Option<Vec<u8>> {
    let is_small = disk::path_of(path).metadata().ok()?.len() <= LARGEST_FILE;
    is_small.then(|| disk::bytes(path, LARGEST_FILE).ok())?
}

fn from_journal(unit: &Unit, started: SystemTime) -> Option<Vec<u8>> {
    let since = started.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_secs().saturating_sub(1);
    let mut command = Command::new(disk::path_of(&disk::on_path("journalctl").next()?));
    command.args([if unit.is_users { "--user-unit" } else { "-u" }, &unit.name, "-q", "--no-pager", "-o", "cat"]);
    command.arg(format!("--since=@{since}")).arg(format!("--until=@{}", since + SECONDS_TO_START));
    Some(child::run(command, JOURNAL_LIMIT, None).ok()?.stdout)
}

impl StartLog {
    pub fn of(daemon: &Daemon, unit: Option<&Unit>) -> Option<Self> {
        let bytes = match &daemon.log {
            Some(path) => from_file(path)?,
            None => from_journal(unit?, daemon.started?)?,
        };
        let start = memchr::memmem::rfind(&bytes, START.as_bytes())?;
        Some(Self(encode(&bytes[start..bytes.len().min(start + (1 << 20))])))
    }

    pub fn found_gpu(&self) -> Option<bool> {
        let mut found = self.0.lines().filter(|line| line.contains(FOUND)).peekable();
        found.peek()?;
        Some(found.any(|line| !line.contains(" library=cpu")))
    }

    /// The value that it printed for a variable, which is its default or empty for one that is not set.
    pub fn value(&self, name: &str) -> Option<&str> {
        let (_, all) = self.0.lines().next()?.split_once("map[")?;
        all.trim_end_matches(['"', ']']).split(' ').find_map(|item| item.strip_prefix(name)?.strip_prefix(':'))
    }
}
