//! Writing the files that users ask for.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::collect::{cluster, disk, os};

enum Target {
    Output,
    Errors,
    /// A device, a pipe or an inherited file, which is added to.
    Stream,
    /// A regular file, with links followed.
    File(PathBuf),
}

#[cfg(unix)]
fn is_same(file: &Path, stream: impl std::os::fd::AsFd) -> bool {
    let identity = |found: rustix::fs::Stat| (found.st_dev, found.st_ino);
    rustix::fs::stat(file).map(identity).is_ok_and(|file| rustix::fs::fstat(stream).map(identity) == Ok(file))
}

/// Windows has no path for a process's own streams.
#[cfg(windows)]
fn is_same<T>(_: &Path, _: T) -> bool {
    false
}

fn is_descriptor(file: &Path) -> bool {
    let link = fs::read_link(file).unwrap_or_default();
    let is_in_proc =
        |path: &Path| path.starts_with("/proc") && path.parent().is_some_and(|folder| folder.ends_with("fd"));
    [file, &link].iter().any(|path| path.starts_with("/dev/fd") || is_in_proc(path))
}

fn target(file: &Path) -> io::Result<Target> {
    if file == "-" || is_same(file, io::stdout()) {
        return Ok(Target::Output);
    } else if is_same(file, io::stderr()) {
        return Ok(Target::Errors);
    }
    match fs::metadata(file) {
        Ok(found) if found.is_dir() => return Err(io::Error::other("it is a folder; name a file")),
        Ok(found) if !found.is_file() || is_descriptor(file) => return Ok(Target::Stream),
        _ => {}
    }
    fs::canonicalize(file).or_else(|_| std::path::absolute(file)).map(Target::File)
}

fn draft_beside(file: &Path) -> io::Result<NamedTempFile> {
    let folder = file.parent().filter(|folder| folder.is_dir()).ok_or(io::Error::other("its folder does not exist"))?;
    os::temporary(0o666).tempfile_in(folder)
}

/// Whether a path is something to write into, which has no folder to share with other files.
pub fn is_stream(file: &Path) -> bool {
    target(file).is_ok_and(|target| !matches!(target, Target::File(_)))
}

pub fn check_writable(file: &Path) -> io::Result<()> {
    match target(file)? {
        Target::File(file) => draft_beside(&file).map(drop),
        _ => Ok(()),
    }
}

/// Adds to a stream. A file gets the whole text or none of it.
pub fn write(file: &Path, text: &str) -> io::Result<()> {
    match target(file)? {
        Target::Output => io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush()),
        Target::Errors => io::stderr().write_all(text.as_bytes()),
        Target::Stream => File::options().append(true).open(file)?.write_all(text.as_bytes()),
        Target::File(file) => {
            let mut draft = draft_beside(&file)?;
            draft.write_all(text.as_bytes())?;
            draft.persist(file).map(drop).map_err(|error| error.error)
        }
    }
}

/// Writes a text that could not go to `file` to a new file beside it, or else among the temporary ones.
pub fn write_elsewhere(file: &Path, text: &str) -> io::Result<PathBuf> {
    let ending = file.extension().map_or(".json".into(), |ending| format!(".{}", disk::text_of(ending)));
    let write_in = |folder: &Path| {
        let mut new = os::temporary(0o600).prefix("gpuwhy-report-").suffix(&ending).tempfile_in(folder)?;
        new.write_all(text.as_bytes())?;
        new.keep().map(|(_, path)| path).map_err(|error| error.error)
    };
    if !is_stream(file)
        && let Some(Ok(beside)) = file.parent().map(write_in)
    {
        return Ok(beside);
    }
    write_in(&std::env::temp_dir())
}

pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
        || path.as_os_str().as_encoded_bytes().last().is_some_and(|&last| std::path::is_separator(last.into()))
}

/// For a folder, the file in it that is this host's. Every node may be making the folder at this moment.
pub fn named_for_host(path: &Path) -> io::Result<PathBuf> {
    if !is_folder(path) {
        return Ok(path.to_owned());
    }
    fs::create_dir_all(path).map(|()| path.join(cluster::node_name() + ".json"))
}
