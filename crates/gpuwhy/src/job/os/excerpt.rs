//! The start and the end of a job's error output, which is what `explain` is given.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

/// How much of the start is kept, and of the end.
const KEPT: usize = 256 << 10;

#[derive(Default)]
pub struct Excerpt {
    start: Vec<u8>,
    end: VecDeque<u8>,
}

impl Excerpt {
    pub fn add(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(KEPT));
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.start.iter().chain(&self.end).copied().collect()
    }
}

/// The excerpt of output that went to a file, from `start` on.
pub fn of_file(mut file: File, start: u64) -> Option<Vec<u8>> {
    let (end, mut bytes) = (file.metadata().ok()?.len(), Vec::new());
    for from in [start, (start + KEPT as u64).max(end.saturating_sub(KEPT as u64))] {
        file.seek(SeekFrom::Start(from)).ok()?;
        file.by_ref().take(KEPT as u64).read_to_end(&mut bytes).ok()?;
    }
    Some(bytes)
}
