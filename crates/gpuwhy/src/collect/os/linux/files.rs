//! Files: their owners, permissions, locks and sizes.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::Path;

pub use fs_err::os::unix::fs::symlink;
use gpuwhy_core::text::{file_name, parent};
#[cfg(target_os = "linux")]
use rustix::fs::FallocateFlags;
use rustix::fs::{AtFlags, Mode, OFlags, openat, statat};
use rustix::io::Errno;

use crate::collect::disk::{open, path_of, text_of};

/// A word of a command line, which need not be a path.
pub fn word_of(word: impl AsRef<OsStr>) -> String {
    text_of(word)
}

pub(super) fn is_ours(path: &str) -> bool {
    fs::metadata(path_of(path)).is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw())
}

/// Another user's program is not run unasked.
pub fn is_trusted(program: &str) -> bool {
    let owners = [0, rustix::process::geteuid().as_raw()];
    let own = |path: &str| path_of(path).symlink_metadata().is_ok_and(|found| owners.contains(&found.uid()));
    own(program) && own(parent(program))
}

pub fn read_at(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(Errno::LOOP.raw_os_error())
}

/// For a temporary file or folder with these permissions, less the user's mask.
pub fn temporary(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(fs::Permissions::from_mode(mode));
    builder
}

/// The second of a file's last change, and a number that tells it from one that takes its place.
pub fn stamp(found: &Metadata) -> (i64, u64) {
    (found.mtime(), found.ino())
}

/// A folder's permissions.
pub fn mode_of(folder: &str) -> Option<u32> {
    Some(path_of(folder).symlink_metadata().ok()?.mode() & 0o7777)
}

pub fn set_mode(folder: &str, mode: u32) -> io::Result<()> {
    if mode_of(folder) == Some(mode) {
        return Ok(());
    }
    fs_err::set_permissions(path_of(folder), fs::Permissions::from_mode(mode))
}

/// Gives back the disk space of a file's first bytes.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn forget_start(file: &File, length: u64) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, 0, length);
}

pub type Lock = File;

/// `None` if another process has it. It lasts as long as this process or any that it starts.
pub fn lock(folder: &str) -> io::Result<Option<Lock>> {
    let lock = File::open(path_of(folder))?;
    if matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)) {
        return Ok(None);
    }
    rustix::io::fcntl_setfd(&lock, rustix::io::FdFlags::empty())?;
    Ok(Some(lock))
}

#[cfg(target_os = "linux")]
const ONLY_TO_NAME: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const ONLY_TO_NAME: OFlags = OFlags::DIRECTORY;

/// The sizes of files that come folder by folder. Asking by name within an open folder saves the kernel most of its work.
pub struct Sizes {
    root: File,
    folder: (String, Result<OwnedFd, Errno>),
}

impl Sizes {
    pub fn under(root: &str) -> io::Result<Self> {
        Ok(Self { root: open(root)?, folder: (String::new(), Err(Errno::NOENT)) })
    }

    pub fn of(&mut self, path: &str) -> io::Result<u64> {
        let name = parent(path);
        if self.folder.0 != name {
            self.folder =
                (name.to_owned(), openat(&self.root, path_of(name), ONLY_TO_NAME | OFlags::CLOEXEC, Mode::empty()));
        }
        let folder = self.folder.1.as_ref().map_err(|error| *error)?;
        Ok(statat(folder, path_of(file_name(path)), AtFlags::empty())?.st_size.cast_unsigned())
    }
}

/// Makes a folder for this user alone, unless it exists. Its name may be known to others, who could have made it first.
pub fn private_folder(path: &Path) -> io::Result<()> {
    let made = fs::DirBuilder::new().mode(0o700).create(path);
    let found = path.symlink_metadata().map_err(|error| made.err().unwrap_or(error))?;
    let private = found.is_dir() && found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0;
    private.then_some(()).ok_or(io::ErrorKind::PermissionDenied.into())
}
