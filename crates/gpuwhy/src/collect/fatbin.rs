//! The GPU architectures in a library's `.nv_fatbin` section.
//!
//! NVIDIA does not document the layout. This reading agrees with PyTorch's `get_arch_list()` and with TensorFlow's
//! `build_info`. The section is a row of containers, one for each source file, with an entry for each architecture.

use std::collections::{BTreeMap, BTreeSet};

use gpuwhy_core::facts::{Arch, Code, Fact, Reach};
use gpuwhy_core::version::Capability;

use super::loader::Elf;

const MAGIC: [u8; 4] = [0x50, 0xed, 0x55, 0xba];
const PTX: u64 = 1;
const MACHINE_CODE: u64 = 2;
const MOST_READS: usize = 2_000_000;

/// Absent if the file has no GPU code.
pub fn code(path: &str) -> Fact<Code> {
    let Ok(elf) = Elf::open(path) else { return Fact::Absent };
    let Some((offset, size)) = elf.section(".nv_fatbin") else { return Fact::Absent };
    match parse(size, |at, buffer| elf.read_at(offset.checked_add(at)?, buffer)) {
        Some(code) => Fact::known(code, path),
        None => Fact::unknown(format!("the GPU code in {path} has a layout that gpuwhy does not know")),
    }
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Reads only the headers. `read` fills a buffer from an offset in the section.
pub fn parse(size: u64, read: impl Fn(u64, &mut [u8]) -> Option<()>) -> Option<Code> {
    let mut counts: BTreeMap<(u64, Arch), usize> = BTreeMap::new();
    let (mut at, mut containers, mut budget) = (0u64, 0, MOST_READS);
    let mut header = [0; 48];
    while at.checked_add(16)? <= size {
        budget = budget.checked_sub(1)?;
        read(at, &mut header[..16])?;
        if header[..4] != MAGIC {
            // Only zeros may pad the gap between containers.
            at += header[..16]
                .iter()
                .position(|&byte| byte != 0)
                .map_or(Some(16), |zeros| (zeros > 0).then_some(zeros as u64))?;
            continue;
        }
        at += number(&header[6..8]).max(16);
        let end = at.checked_add(number(&header[8..16])).filter(|&end| end <= size)?;
        let mut entries = BTreeSet::new();
        while at < end {
            budget = budget.checked_sub(1)?;
            read(at, &mut header)?;
            let flags = number(&header[40..48]);
            let reach =
                [(0x10_0000, Reach::Exact), (0x20_0000, Reach::Family)].into_iter().find(|(bit, _)| flags & bit != 0);
            let capability = Capability::sm(number(&header[28..32]) as u32);
            entries.insert((
                number(&header[..2]),
                Arch { capability, reach: reach.map_or(Reach::Plain, |(_, reach)| reach) },
            ));
            at = at
                .checked_add(Some(number(&header[4..8])).filter(|&length| length >= 48)?)?
                .checked_add(number(&header[8..16]))?;
        }
        at = end;
        containers += usize::from(!entries.is_empty());
        entries.into_iter().for_each(|entry| *counts.entry(entry).or_default() += 1);
    }
    // A few files are compiled for more architectures than the rest. Those alone do not make a GPU work.
    let common = |wanted| {
        counts
            .iter()
            .filter(|((kind, _), count)| *kind == wanted && **count * 2 > containers)
            .map(|((_, arch), _)| *arch)
            .collect()
    };
    Some(Code { machine: common(MACHINE_CODE), ptx: common(PTX) }).filter(|code| *code != Code::default())
}
