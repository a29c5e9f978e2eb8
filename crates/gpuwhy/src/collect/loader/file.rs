//! A library's file, read in small pieces. It is never mapped, so that one that is cut short cannot kill us and a large
//! one costs no memory.

use std::cell::RefCell;
use std::fs::File;
use std::io::ErrorKind;

use gpuwhy_core::facts::FoundBy;
use object::Pod;
use rustc_hash::FxHashMap;

use crate::collect::{disk, os};

pub(super) const LARGEST_TABLE: u64 = 16 << 20;
const LONGEST_STRING: usize = 1 << 20;
const PAGE: u64 = 4096;
/// Reads up to this size come from pages that are kept: the tables are read in thousands of small pieces.
const SMALL: usize = 256;

/// Why a file is not taken. Each `why` reads on from "it".
#[derive(Clone, Debug)]
pub enum Rejection {
    Absent,
    /// The loader goes on to the next folder.
    Skipped {
        why: String,
    },
    /// The loader gives up this list of folders, and goes on to the next list.
    Unopenable {
        why: String,
    },
    /// The loader gives up.
    Fatal {
        why: String,
        crashes: bool,
    },
}

/// Logs what became of a file that the loader tried. `rule` is what led it there.
pub fn log_candidate<T>(path: &str, rule: &FoundBy, opened: &Result<T, Rejection>) {
    let outcome = match opened {
        Ok(_) => "is taken",
        Err(Rejection::Absent) => "is not there",
        Err(Rejection::Skipped { why } | Rejection::Unopenable { why } | Rejection::Fatal { why, .. }) => why,
    };
    log::debug!("trying {path}, from {}: it {outcome}", rule.describe());
}

pub(super) fn fatal(why: &str) -> Rejection {
    Rejection::Fatal { why: why.into(), crashes: false }
}

fn unopened(path: &str, error: &std::io::Error) -> Rejection {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => match std::fs::read_link(disk::path_of(path)) {
            Ok(target) => {
                Rejection::Skipped { why: format!("is a link to {}, which does not exist", disk::text_of(target)) }
            }
            Err(_) => Rejection::Absent,
        },
        ErrorKind::PermissionDenied if disk::exists(path) => {
            Rejection::Skipped { why: "may not be read by this user".into() }
        }
        ErrorKind::PermissionDenied => {
            Rejection::Skipped { why: "is in a folder that this user may not read, if it is there".into() }
        }
        _ if os::is_link_loop(error) => Rejection::Unopenable { why: "is a link that leads back to itself".into() },
        _ => Rejection::Unopenable { why: format!("cannot be opened: {error}") },
    }
}

pub struct Reader {
    pub file: File,
    pub length: u64,
    pages: RefCell<FxHashMap<u64, Vec<u8>>>,
}

impl Reader {
    pub fn open(path: &str) -> Result<Self, Rejection> {
        let file = disk::open(path).map_err(|error| unopened(path, &error))?;
        let found = file.metadata().map_err(|error| unopened(path, &error))?;
        if !found.is_file() {
            return Err(fatal(if found.is_dir() { "is a folder" } else { "is not a regular file" }));
        }
        Ok(Self { file, length: found.len(), pages: RefCell::default() })
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Option<()> {
        os::read_at(&self.file, offset, buffer).ok()
    }

    /// Shows `take` the file from `offset` on: at least `SMALL` bytes of it, unless it ends sooner.
    pub fn peek<T>(&self, offset: u64, take: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let mut pages = self.pages.borrow_mut();
        let read = || self.bytes(offset / PAGE * PAGE, PAGE as usize + SMALL).unwrap_or_default();
        take(pages.entry(offset / PAGE).or_insert_with(read).get((offset % PAGE) as usize..)?)
    }

    /// Up to `most` bytes: fewer at the end of the file.
    pub fn bytes(&self, offset: u64, most: usize) -> Option<Vec<u8>> {
        if most <= SMALL {
            return self.peek(offset, |rest| Some(rest[..most.min(rest.len())].to_vec()));
        }
        let mut bytes = vec![0; self.length.checked_sub(offset)?.min(most as u64) as usize];
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }

    pub fn table<T: Pod>(&self, offset: u64, count: u64) -> Option<Vec<T>> {
        let size = count.checked_mul(size_of::<T>() as u64).filter(|&size| size <= LARGEST_TABLE)?;
        let bytes = self.bytes(offset, size as usize)?;
        Some(object::pod::slice_from_bytes(&bytes, count as usize).ok()?.0.to_vec())
    }

    pub fn string(&self, offset: u64) -> Option<Vec<u8>> {
        [SMALL, 16 << 10, LONGEST_STRING].into_iter().find_map(|most| {
            let mut bytes = self.bytes(offset, most)?;
            bytes.truncate(memchr::memchr(0, &bytes)?);
            Some(bytes)
        })
    }
}
