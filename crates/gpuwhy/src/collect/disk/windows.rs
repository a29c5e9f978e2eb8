//! Windows's paths. Facts have them with forward slashes, so that the code which judges them knows only one kind.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use gpuwhy_core::text::{file_name, is_windows_path, parent};

pub const HOME: &str = "USERPROFILE";
pub const PATH_SEPARATOR: char = ';';

pub fn path_of(text: &str) -> PathBuf {
    if is_windows_path(text) { text.replace('/', "\\").into() } else { text.into() }
}

pub fn text_of(path: impl AsRef<OsStr>) -> String {
    let text = path.as_ref().to_string_lossy().replace('\\', "/");
    match text.strip_prefix("//?/") {
        Some(rest) => rest.strip_prefix("UNC/").map_or(rest.to_owned(), |share| format!("//{share}")),
        None => text,
    }
}

pub fn open(path: &str) -> io::Result<File> {
    File::open(path_of(path))
}

/// A program from the Microsoft Store is a kind of link that cannot be followed.
pub fn is_program(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with(".exe") && path_of(path).symlink_metadata().is_ok_and(|found| !found.is_dir())
}

/// With links followed.
pub fn real(path: &str) -> String {
    fs::canonicalize(path_of(path)).map_or_else(|_| path.to_owned(), text_of)
}

/// An absolute folder without its `..`, and in the case that it has on the disk, so that two spellings compare as equal.
pub fn tidy_folder(folder: &str) -> String {
    let (plain, real) = (folder.trim_end_matches('/'), real(folder));
    let is_drive = plain.len() < 3;
    if is_drive {
        return folder.to_uppercase();
    }
    if real.to_lowercase() == plain.to_lowercase() { real } else { plain.to_owned() }
}

/// Whether a program only stands in for one that is not installed: Windows has a `python.exe` that opens the Store.
pub fn is_placeholder(program: &str) -> bool {
    let folder = parent(program);
    if !folder.ends_with("/Microsoft/WindowsApps") || !file_name(program).starts_with("python") {
        return false;
    }
    let mut entries = fs::read_dir(path_of(folder)).into_iter().flatten().flatten();
    !entries.any(|entry| text_of(entry.file_name()).starts_with("PythonSoftwareFoundation."))
}
