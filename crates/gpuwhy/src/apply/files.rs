//! Small operations on files.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use fs_err as fs;
use gpuwhy_core::text::parent;

use crate::collect::disk::{self, path_of};
use crate::collect::os;

/// The folder of an environment in which gpuwhy keeps its own files.
pub const FOLDER: &str = ".gpuwhy";
/// Larger files get no checksum, because reading gigabytes of libraries would hold up every fix.
const LARGEST_SUMMED: u64 = 256 << 10;

pub fn remove_all(path: &str) -> io::Result<()> {
    match fs::remove_dir_all(path_of(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Makes the folder that `path` is in.
pub fn with_folder(path: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(path_of(parent(path))).map(|()| path_of(path))
}

/// Puts a new file in the old one's place. The old one may be a hard link into a cache, and is never written to.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let named = |error: io::Error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()));
    let mut file = os::temporary(0o666).tempfile_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_all().map_err(named)?;
    file.persist(path).map(drop).map_err(|error| named(error.error))
}

/// A hard link, or where the disk has none, a copy with the same time that is made at `scratch` first.
pub fn link_or_copy(from: &Path, to: &Path, scratch: &Path) -> io::Result<()> {
    if fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    fs::copy(from, scratch)?;
    let modified = fs::metadata(from)?.modified()?;
    fs::OpenOptions::new().read(true).write(cfg!(windows)).open(scratch)?.set_modified(modified)?;
    fs::rename(scratch, to)
}

pub fn checksum(path: &str, size: u64) -> Option<u32> {
    if size > LARGEST_SUMMED {
        return None;
    }
    let mut crc = flate2::Crc::new();
    crc.update(&read_chunk(&disk::open(path).ok()?).ok()?);
    Some(crc.sum())
}

fn read_chunk(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(LARGEST_SUMMED).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn have_same_bytes(first: &str, second: &str) -> bool {
    let (Ok(first), Ok(second)) = (disk::open(first), disk::open(second)) else { return false };
    loop {
        match (read_chunk(&first), read_chunk(&second)) {
            (Ok(left), Ok(right)) if left == right && left.is_empty() => return true,
            (Ok(left), Ok(right)) if left == right => {}
            _ => return false,
        }
    }
}
