//! A server here runs under its user's own account, so no other is ever looked at.

use std::process::Command;

use crate::collect::disk;
use crate::collect::os::daemon::Account;

pub const READ: u32 = 0o4;
pub const WRITE: u32 = 0o2;
pub const SEARCH: u32 = 0o1;

pub fn named(_: &str, _: Option<&str>, _: &[String]) -> Option<Account> {
    None
}

pub fn is_own(_: &Account) -> bool {
    true
}

pub fn can_become_any() -> bool {
    false
}

pub fn may(_: &Account, _: &str, _: u32) -> Option<bool> {
    None
}

pub fn own_program_as(_: &Account) -> Command {
    Command::new(disk::path_of(&disk::own_program()))
}
