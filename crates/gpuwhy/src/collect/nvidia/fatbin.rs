//! The GPU architectures in a library's `.nv_fatbin` section, which a DLL calls `.nv_fatb`.
//!
//! NVIDIA does not document the layout. This reading agrees with PyTorch's `get_arch_list()` and with TensorFlow's
//! `build_info`. The section is a row of containers, one for each source file, with an entry for each architecture.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gpuwhy_core::facts::{Arch, Code, Fact, Reach};
use gpuwhy_core::version::{Capability, Version};

use crate::collect::loader::Image;

const MAGIC: [u8; 4] = [0x50, 0xed, 0x55, 0xba];
const PTX: u64 = 1;
const MACHINE_CODE: u64 = 2;
/// How many evenly spread containers are read first. The rest are read only if these leave room for doubt.
const SAMPLE: usize = 64;
const MOST_READS: usize = 2_000_000;
/// In one container. A real one has a few dozen at most.
const MOST_ENTRIES: usize = 256;

/// Absent if the file has no GPU code.
pub fn code(path: &str) -> Fact<Code> {
    let Ok(image) = Image::open(path) else { return Fact::Absent };
    let Some((offset, size)) = image.gpu_code() else { return Fact::Absent };
    match parse(size, |at, buffer| image.read_at(offset.checked_add(at)?, buffer)) {
        Some(code) => Fact::known(code, path),
        None => Fact::unknown(format!("the GPU code in {path} has a layout that gpuwhy does not know")),
    }
}

/// The CUDA that a library's GPU code was compiled with, as far as its first containers show.
pub fn cuda(path: &str) -> Option<Version> {
    let image = Image::open(path).ok()?;
    let (offset, size) = image.gpu_code()?;
    let budget = Cell::new(MOST_READS);
    let read = |at, buffer: &mut [u8]| {
        budget.set(budget.get().checked_sub(1)?);
        image.read_at(offset.checked_add(at)?, buffer)
    };
    let bodies = containers(size, 8, &read)?;
    bodies.iter().filter_map(|body| entries(body, &read)).flatten().filter_map(|entry| entry.cuda()).max()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    kind: u64,
    arch: Arch,
    /// Of the PTX language, or of the format of machine code.
    version: (u32, u32),
}

impl Entry {
    /// PTX 7.0 came with CUDA 11.0, 8.0 with 12.0 and 9.0 with 13.0. Source: the release history in NVIDIA's PTX manual.
    /// In the wheels that were read, machine code has the format 1.8 from CUDA 13 on, and before that only for Blackwell.
    fn cuda(self) -> Option<Version> {
        let (major, minor) = match (self.kind, self.version) {
            (PTX, (8, minor @ 6..)) => (12, (minor + 1).max(8)),
            (PTX, (major @ 7..=20, minor)) => (major + 4, minor),
            (MACHINE_CODE, (1, 8)) if self.arch.capability.major < 10 => (13, 0),
            (MACHINE_CODE, (1, 8)) => (12, 8),
            _ => return None,
        };
        Some(Version::of(&[major, minor]))
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Reads only headers. `read` fills a buffer from an offset in the section.
pub fn parse(size: u64, read: impl Fn(u64, &mut [u8]) -> Option<()>) -> Option<Code> {
    let budget = Cell::new(MOST_READS);
    let read = |at, buffer: &mut [u8]| {
        budget.set(budget.get().checked_sub(1)?);
        read(at, buffer)
    };
    let containers = containers(size, usize::MAX, &read)?;
    let mut shares = shares(containers.iter().step_by(containers.len().div_ceil(SAMPLE).max(1)), &read)?;
    if containers.len() > SAMPLE && shares.values().any(|share| (0.25..0.75).contains(share)) {
        shares = self::shares(containers.iter(), &read)?;
    }
    // A few files are compiled for more architectures than the rest. Those alone do not make a GPU work.
    let held_by_most = || shares.iter().filter(|(_, share)| **share > 0.5).map(|(entry, _)| *entry);
    let common = |wanted| held_by_most().filter(|(kind, _)| *kind == wanted).map(|(_, arch)| arch).collect();
    Some(Code { machine: common(MACHINE_CODE), ptx: common(PTX) }).filter(|code| *code != Code::default())
}

/// The bodies of the first `most` containers that have one.
fn containers(size: u64, most: usize, read: &impl Fn(u64, &mut [u8]) -> Option<()>) -> Option<Vec<Range<u64>>> {
    let (mut bodies, mut at, mut header) = (Vec::new(), 0u64, [0; 16]);
    while at.checked_add(16)? <= size && bodies.len() < most {
        read(at, &mut header)?;
        if header[..4] == MAGIC {
            let start = at.checked_add(number(&header[6..8]).max(16))?;
            at = start.checked_add(number(&header[8..16])).filter(|&end| end <= size)?;
            bodies.extend((start < at).then_some(start..at));
        } else {
            // Only zeros may pad the gap between containers.
            at += Some(header.iter().take_while(|&&byte| byte == 0).count() as u64).filter(|&zeros| zeros > 0)?;
        }
    }
    Some(bodies)
}

fn entries(body: &Range<u64>, read: &impl Fn(u64, &mut [u8]) -> Option<()>) -> Option<BTreeSet<Entry>> {
    let (mut entries, mut at, mut header) = (BTreeSet::new(), body.start, [0; 48]);
    while at < body.end {
        read(at, &mut header)?;
        let flags = number(&header[40..48]);
        let reach =
            [(0x10_0000, Reach::Exact), (0x20_0000, Reach::Family)].into_iter().find(|(bit, _)| flags & bit != 0);
        let capability = Capability::sm(number(&header[28..32]) as u32);
        let arch = Arch { capability, reach: reach.map_or(Reach::Plain, |(_, reach)| reach) };
        let version = (number(&header[26..28]) as u32, number(&header[24..26]) as u32);
        entries.insert(Entry { kind: number(&header[..2]), arch, version });
        if entries.len() > MOST_ENTRIES {
            return None;
        }
        let header_length = Some(number(&header[4..8])).filter(|&length| length >= 48)?;
        at = at.checked_add(header_length)?.checked_add(number(&header[8..16]))?;
    }
    Some(entries)
}

/// For each kind of code and architecture, the share of these containers that have it. Kernels that are written for
/// one architecture can outnumber the ordinary ones, as in ONNX Runtime, so they are left out unless they are nearly all.
fn shares<'a>(
    containers: impl Iterator<Item = &'a Range<u64>>,
    read: &impl Fn(u64, &mut [u8]) -> Option<()>,
) -> Option<BTreeMap<(u64, Arch), f64>> {
    let mut sets = Vec::new();
    for body in containers {
        sets.push(entries(body, read)?.into_iter().map(|entry| (entry.kind, entry.arch)).collect());
    }
    let is_general = |set: &BTreeSet<(u64, Arch)>| {
        set.first().is_some_and(|(_, first)| set.iter().any(|(_, other)| other.capability != first.capability))
    };
    if sets.iter().filter(|set| is_general(set)).count() * 5 >= sets.len() {
        sets.retain(is_general);
    }
    let mut shares = BTreeMap::<_, f64>::new();
    sets.iter().flatten().for_each(|entry| *shares.entry(*entry).or_default() += 1.0);
    Some(shares.into_iter().map(|(entry, count)| (entry, count / sets.len() as f64)).collect())
}
