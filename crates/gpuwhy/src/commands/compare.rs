//! `gpuwhy compare`: reads the snapshots side by side, and keeps only a summary of each kind.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use gpuwhy_core::analysis::compare::{Sorter, Summary};
use itertools::Itertools;

use super::error::Error;
use super::facts;
use super::output::show;
use crate::cli::Format;
use crate::collect::disk::text_of;
use crate::collect::threads;
use crate::present;

const MOST_THREADS: usize = 4;

/// The files that are named or in a named folder, each once. Hidden files are drafts that a node is still writing.
fn files_in(paths: &[PathBuf], sorter: &mut Sorter) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).inspect_err(|error| sorter.skip(&text_of(path), &error.to_string()));
        let Ok(entries) = entries else { continue };
        for entry in entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
            match fs::metadata(entry.path()) {
                // Reading a pipe that nobody named could wait for good.
                Ok(found) if !found.is_file() => sorter.skip(&text_of(entry.path()), "it is not a regular file"),
                _ => files.push(entry.path()),
            }
        }
    }
    files.into_iter().unique_by(|file| std::path::absolute(file).unwrap_or(file.clone())).collect()
}

pub fn compare(paths: &[PathBuf], format: Format) -> Result<u8, Error> {
    let mut sorter = Sorter::default();
    let files = files_in(paths, &mut sorter);
    let sorter = Mutex::new(sorter);
    let add = |file: &PathBuf| {
        let name = text_of(file);
        let summary = facts::read_snapshot(file).map(|facts| Summary::of(&name, &facts));
        let mut sorter = sorter.lock().unwrap_or_else(PoisonError::into_inner);
        match summary {
            Ok(summary) => sorter.add(summary),
            Err(error) => sorter.skip(&name, &error.to_string()),
        }
    };
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    threads::map(&files, workers, add);
    let comparison = sorter.into_inner().unwrap_or_else(PoisonError::into_inner).finish().map_err(|skipped| {
        let reasons = skipped.iter().take(5).map(|skipped| format!("{}: {}", skipped.file, skipped.why)).join("; ");
        let why = if skipped.is_empty() { "`gpuwhy snapshot -o DIR/` makes them".into() } else { reasons };
        Error::NothingToCompare { why }
    })?;
    show(format, &comparison, present::compare)?;
    Ok(comparison.exit_code())
}
