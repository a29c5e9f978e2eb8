//! Where a command gets its facts: from this machine, from a running process or from a snapshot.

use std::io::{self, Read};
use std::path::Path;

use gpuwhy_core::facts::Facts;
use gpuwhy_core::snapshot;
use gpuwhy_core::vendors::nvidia::elsewhere;

use super::error::{Error, SnapshotError};
use super::unfinished;
use crate::cli::{Live, Source};
use crate::collect::Collector;
use crate::collect::disk::{self, text_of};

/// A real snapshot is a few hundred times smaller.
const LARGEST: u64 = 32 << 20;

fn read_bytes(file: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if file == "-" { Box::new(io::stdin()) } else { Box::new(disk::open_named(file)?) };
    let mut bytes = Vec::new();
    source.take(LARGEST + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST {
        return Err(io::Error::other(format!("it is larger than {} MiB, which no snapshot is", LARGEST >> 20)));
    }
    Ok(bytes)
}

pub fn read_snapshot(file: &Path) -> Result<Facts, SnapshotError> {
    Ok(snapshot::read(&read_bytes(file)?)?)
}

pub fn from_snapshot(file: &Path) -> Result<Facts, Error> {
    read_snapshot(file).map_err(|source| Error::ReadSnapshot { file: text_of(file), source })
}

pub fn live(live: &Live, target: Option<&Path>) -> Result<Facts, Error> {
    let facts = Collector::new(live.limit.timeout).everything(live.python.as_deref(), target)?;
    unfinished::mention_for(&facts, live.python.as_deref());
    Ok(facts)
}

pub fn from_source(source: &Source) -> Result<Facts, Error> {
    if let Some(file) = &source.from {
        return from_snapshot(file);
    }
    let Some(pid) = source.pid else { return live(&source.live, source.target.as_deref()) };
    unfinished::mention_for_process(pid);
    let collector = Collector::new(source.live.limit.timeout);
    Ok(if source.caller { collector.caller(pid, &source.framework)? } else { collector.running(pid)? })
}

/// An environment's facts, on the machine of `--machine` if that is given.
pub fn on_machine(here: Facts, machine: Option<(&Path, Facts)>) -> Result<Facts, Error> {
    let Some((file, there)) = machine else { return Ok(here) };
    elsewhere::on_machine(here, there).map_err(|why| Error::Machine { file: text_of(file), why: why.to_string() })
}
