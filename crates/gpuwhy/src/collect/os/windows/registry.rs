//! Windows's settings. The registry is only ever read.

use windows_sys::Win32::System::Environment::ExpandEnvironmentStringsW;
use winreg::enums::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE};
use winreg::{HKEY, RegKey};

use super::ffi::{narrow, wide};
use crate::collect::disk;

pub fn setting(root: HKEY, key: &str, name: &str) -> Option<String> {
    RegKey::predef(root).open_subkey(key).ok()?.get_value(name).ok()
}

/// The `PATH` that a new terminal would get.
pub fn saved_path() -> Vec<String> {
    let machine = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment";
    let keys = [(HKEY_CURRENT_USER, "Environment"), (HKEY_LOCAL_MACHINE, machine)];
    let expand = |entry: &str| {
        // A variable that is as new as the entry is not among ours either.
        let saved = |(at, part): (usize, &str)| match at % 2 {
            0 => part.to_owned(),
            _ => keys.iter().find_map(|(root, key)| setting(*root, key, part)).unwrap_or(format!("%{part}%")),
        };
        let (text, mut buffer) = (wide(entry.split('%').enumerate().map(saved).collect::<String>()), [0; 1024]);
        // SAFETY: the text ends in a zero, and the buffer has the stated length.
        unsafe { ExpandEnvironmentStringsW(text.as_ptr(), buffer.as_mut_ptr(), buffer.len() as u32) };
        disk::text_of(narrow(&buffer))
    };
    let lists: Vec<String> = keys.iter().rev().filter_map(|(root, key)| setting(*root, key, "Path")).collect();
    lists.iter().flat_map(|list| list.split(';')).filter(|entry| !entry.is_empty()).map(expand).collect()
}
