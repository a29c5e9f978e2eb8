//! Files: their permissions, locks and sizes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::windows::fs::{FileExt, MetadataExt};
use std::os::windows::io::OwnedHandle;
use std::path::Path;

pub use fs_err::os::windows::fs::symlink_file as symlink;
use gpuwhy_core::text::{file_name, parent};
use windows_sys::Win32::Foundation::{ERROR_ALREADY_EXISTS, ERROR_CANT_RESOLVE_FILENAME, GetLastError};
use windows_sys::Win32::System::SystemInformation::GetSystemWindowsDirectoryW;
use windows_sys::Win32::System::Threading::CreateMutexW;

use super::ffi::{narrow, owned, wide};
use crate::collect::disk::{path_of, real, text_of};

/// A word of a command line, which need not be a path.
pub fn word_of(word: impl AsRef<OsStr>) -> String {
    word.as_ref().to_string_lossy().into_owned()
}

pub fn windows_folder() -> String {
    let mut buffer = [0; 260];
    // SAFETY: the buffer has the stated length.
    unsafe { GetSystemWindowsDirectoryW(buffer.as_mut_ptr(), buffer.len() as u32) };
    text_of(narrow(&buffer))
}

pub fn read_at(file: &File, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
    while !buffer.is_empty() {
        let count =
            Some(file.seek_read(buffer, offset)?).filter(|&count| count > 0).ok_or(io::ErrorKind::UnexpectedEof)?;
        (offset, buffer) = (offset + count as u64, &mut buffer[count..]);
    }
    Ok(())
}

pub fn is_link_loop(error: &io::Error) -> bool {
    error.raw_os_error() == Some(ERROR_CANT_RESOLVE_FILENAME.cast_signed())
}

/// A file takes its permissions from its folder, and the temporary folder is the user's own.
pub fn temporary(_: u32) -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}

/// The second of a file's last change, and a number that tells it from one that takes its place.
pub fn stamp(found: &Metadata) -> (i64, u64) {
    ((found.last_write_time() / 10_000_000).cast_signed(), found.creation_time())
}

/// A folder takes its permissions from the one that it is in.
pub fn mode_of(_: &str) -> Option<u32> {
    None
}

pub fn set_mode(_: &str, _: u32) -> io::Result<()> {
    Ok(())
}

/// The space comes back only when the job ends.
pub fn forget_start(_: &File, _: u64) {}

pub type Lock = OwnedHandle;

/// `None` if another process has it. A folder cannot be locked here, so this is a mutex that is named after it.
pub fn lock(folder: &str) -> io::Result<Option<Lock>> {
    fs::metadata(path_of(folder))?;
    let mut hasher = DefaultHasher::new();
    real(folder).hash(&mut hasher);
    let name = wide(format!("Global\\gpuwhy-{:x}", hasher.finish()));
    // SAFETY: the name ends in a zero, and the handle is new.
    unsafe {
        let mutex = CreateMutexW(std::ptr::null(), 0, name.as_ptr());
        let taken = GetLastError() == ERROR_ALREADY_EXISTS;
        owned(mutex).map(|mutex| (!taken).then_some(mutex))
    }
}

/// The sizes of files that come folder by folder. A folder's list has them all, and opening each file is slow here.
pub struct Sizes {
    root: String,
    folder: (String, HashMap<String, u64>),
}

impl Sizes {
    pub fn under(root: &str) -> io::Result<Self> {
        fs::metadata(path_of(root)).map(|_| Self { root: root.to_owned(), folder: Default::default() })
    }

    pub fn of(&mut self, path: &str) -> io::Result<u64> {
        let name = parent(path);
        if self.folder.0 != name {
            let entries = fs::read_dir(path_of(&format!("{}/{name}", self.root))).into_iter().flatten().flatten();
            let sizes = entries.filter_map(|entry| Some((word_of(entry.file_name()), entry.metadata().ok()?.len())));
            // The list has no size for a link.
            self.folder = (name.to_owned(), sizes.filter(|(_, size)| *size > 0).collect());
        }
        match self.folder.1.get(file_name(path)) {
            Some(size) => Ok(*size),
            None => Ok(fs::metadata(path_of(&format!("{}/{path}", self.root)))?.len()),
        }
    }
}

/// `cuda-compat` is for Linux.
pub fn is_compat(_: &str) -> bool {
    false
}

/// Makes a folder in the temporary one, which is the user's own here, unless it exists.
pub fn private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}
