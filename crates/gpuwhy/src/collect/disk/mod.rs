//! The file system, by the string paths that facts use. Nothing here blocks on a pipe or reads without a limit.

#[cfg(unix)]
mod linux;
#[cfg(windows)]
mod windows;

use std::fs;
use std::io::{self, Read};

use gpuwhy_core::text::{encode, file_name, parent};
use itertools::Itertools;
use log::debug;

#[cfg(unix)]
use self::linux as native;
pub use self::native::{is_program, open, path_of, real, text_of};
#[cfg(windows)]
use self::windows as native;

const LARGEST_SOURCE: u64 = 1 << 20;

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(text_of)
}

pub fn home() -> Option<String> {
    variable(native::HOME)
}

pub fn current_folder() -> Option<String> {
    std::env::current_dir().ok().map(text_of)
}

pub fn own_program() -> String {
    std::env::current_exe().map_or("/proc/self/exe".into(), text_of)
}

/// A file or a pipe that the user has named. For a folder, Windows itself says only that access is denied.
pub fn open_named(file: &std::path::Path) -> io::Result<fs::File> {
    if file.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { fs::File::open(file) }
}

/// Logs an attempt to open a file or a folder. The table of processes is left out, since `run` reads it with each sample.
fn logged<T>(verb: &str, path: &str, opened: io::Result<T>) -> io::Result<T> {
    let in_proc = path.strip_prefix("/proc");
    if in_proc.is_some_and(|rest| !rest.starts_with("/driver") && !rest.starts_with("/sys")) {
        return opened;
    }
    match &opened {
        Ok(_) => debug!("{verb} {path}"),
        Err(error) => debug!("{verb} {path}: {}", error.kind()),
    }
    opened
}

/// The first `limit` bytes of a file.
pub fn bytes(path: &str, limit: u64) -> io::Result<Vec<u8>> {
    let file = logged("reading", path, open(path))?;
    let mut bytes = Vec::with_capacity(file.metadata()?.len().min(limit) as usize);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read(path: &str) -> Option<String> {
    Some(String::from_utf8(bytes(path, LARGEST_SOURCE).ok()?).unwrap_or_else(|error| encode(error.as_bytes())))
}

pub fn exists(path: &str) -> bool {
    path_of(path).exists()
}

pub fn is_folder(path: &str) -> bool {
    path_of(path).is_dir()
}

/// The sorted names in a folder. One that cannot be read is empty.
pub fn list(folder: &str) -> Vec<String> {
    let entries = logged("listing", folder, fs::read_dir(path_of(folder))).into_iter().flatten().flatten();
    entries.map(|entry| text_of(entry.file_name())).sorted_unstable().collect()
}

/// The paths of what is in a folder.
pub fn children(folder: &str) -> Vec<String> {
    list(folder).into_iter().map(|name| format!("{}/{name}", folder.trim_end_matches('/'))).collect()
}

/// The folder of the project that the current one is in.
pub fn project_folder() -> Option<String> {
    let marks = ["pyproject.toml", "pixi.toml", ".git", ".idea", ".vscode/settings.json"];
    let here = std::env::current_dir().ok()?;
    here.ancestors().find(|folder| marks.iter().any(|mark| folder.join(mark).exists())).map(text_of)
}

pub fn absolute(path: &str) -> String {
    std::path::absolute(path_of(if path.is_empty() { "." } else { path })).map_or_else(|_| path.to_owned(), text_of)
}

/// A folder's absolute path, without its `..`.
pub fn tidy_folder(folder: &str) -> String {
    native::tidy_folder(&absolute(folder))
}

pub fn tidy(path: &str) -> String {
    format!("{}/{}", tidy_folder(parent(path)).trim_end_matches('/'), file_name(path))
}

/// Every program of this name on `PATH`, in order.
pub fn on_path(name: &str) -> impl Iterator<Item = String> {
    let path = variable("PATH").unwrap_or_default();
    let folders = path.split(native::PATH_SEPARATOR).map(|entry| absolute(entry.trim_matches('"'))).collect_vec();
    let ending = std::env::consts::EXE_SUFFIX;
    let name = if name.ends_with(ending) { name.to_owned() } else { format!("{name}{ending}") };
    folders
        .into_iter()
        .map(move |folder| format!("{}/{name}", folder.trim_end_matches('/')))
        .filter(|path| is_program(path) && !native::is_placeholder(path))
        // Only what is found is logged: `name` may be a word of the user's command line.
        .inspect(|path| debug!("PATH has {path}"))
}
