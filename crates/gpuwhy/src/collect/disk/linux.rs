//! Linux's paths.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;

use gpuwhy_core::text::{decode, encode};

pub const HOME: &str = "HOME";
pub const PATH_SEPARATOR: char = ':';

pub fn path_of(text: &str) -> PathBuf {
    if text.is_ascii() { text.into() } else { std::ffi::OsString::from_vec(decode(text)).into() }
}

pub fn text_of(path: impl AsRef<OsStr>) -> String {
    encode(path.as_ref().as_bytes())
}

pub fn open(path: &str) -> io::Result<File> {
    File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits().cast_signed()).open(path_of(path))
}

pub fn is_program(path: &str) -> bool {
    fs::metadata(path_of(path)).is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// With links followed.
pub fn real(path: &str) -> String {
    fs::canonicalize(path_of(path)).map_or_else(|_| path.to_owned(), text_of)
}

/// An absolute folder without its `..`, spelled as before where that leads to the same place.
pub fn tidy_folder(folder: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').filter(|part| !part.is_empty()) {
        if part == ".." { parts.truncate(parts.len().saturating_sub(1)) } else { parts.push(part) }
    }
    let plain = format!("/{}", parts.join("/"));
    let identity = |path: &str| fs::metadata(path_of(path)).ok().map(|found| (found.dev(), found.ino()));
    if !folder.contains("..") || identity(&plain) == identity(folder) { plain } else { real(folder) }
}

/// Whether a program only stands in for one that is not installed.
pub fn is_placeholder(_: &str) -> bool {
    false
}
