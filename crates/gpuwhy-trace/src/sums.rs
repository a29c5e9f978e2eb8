//! The records so far, summed up, and the lines in which gpuwhy reads them.

use std::collections::BTreeMap;
use std::fmt;

use crate::cupti::Record;

const MOST_NAMES: usize = 4096;
/// A name that is cut short cannot be demangled.
const LONGEST_NAME: usize = 900;
/// Nanoseconds. Launching a kernel never takes this long.
const LONG_GAP: u64 = 5_000_000;

/// The kernels up to some moment. Times are in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Totals {
    kernels: u64,
    running: u64,
    gaps: u64,
    long_gaps: u64,
}

impl Totals {
    fn span(&self) -> u64 {
        self.running + self.gaps
    }
}

#[derive(Default)]
pub struct Sums {
    /// The count and the time.
    kernels: BTreeMap<String, [u64; 2]>,
    /// The count, the bytes and the time.
    copies: BTreeMap<&'static str, [u64; 3]>,
    /// When each device's last kernel ended.
    busy_until: BTreeMap<u32, u64>,
    totals: Totals,
    /// The totals as they were each time that their span had grown by a twentieth, which makes some hundreds at most.
    history: Vec<Totals>,
    dropped: u64,
}

impl Sums {
    pub fn has_kernels(&self) -> bool {
        !self.kernels.is_empty()
    }

    pub fn add(&mut self, mut records: Vec<Record>, dropped: u64) {
        self.dropped += dropped;
        records.sort_by_key(|(Record::Kernel { start, .. } | Record::Copy { start, .. })| *start);
        for record in records {
            match record {
                // A time of zero was not collected.
                Record::Kernel { start, end, .. } | Record::Copy { start, end, .. } if start == 0 || end < start => {
                    self.dropped += 1
                }
                Record::Kernel { name, device, start, end } => self.add_kernel(name, device, start, end),
                Record::Copy { kind, bytes, start, end } => {
                    let direction = match kind {
                        1 => "to-gpu",
                        2 => "from-gpu",
                        _ => "other",
                    };
                    let [count, total, time] = self.copies.entry(direction).or_default();
                    (*count, *total, *time) = (*count + 1, *total + bytes, *time + (end - start));
                }
            }
        }
    }

    fn add_kernel(&mut self, mut name: String, device: u32, start: u64, end: u64) {
        let until = self.busy_until.entry(device).or_insert(start);
        let gap = start.saturating_sub(*until);
        *until = end.max(*until);
        self.totals.kernels += 1;
        self.totals.running += end - start;
        self.totals.gaps += gap;
        self.totals.long_gaps += if gap >= LONG_GAP { gap } else { 0 };
        if self.history.last().is_none_or(|last| self.totals.span() > last.span() + last.span() / 20) {
            self.history.push(self.totals);
        }
        name.truncate(name.floor_char_boundary(LONGEST_NAME));
        if self.kernels.len() >= MOST_NAMES && !self.kernels.contains_key(&name) {
            name = "others".into();
        }
        let [count, time] = self.kernels.entry(name).or_default();
        (*count, *time) = (*count + 1, *time + (end - start));
    }

    fn later_half(&self) -> Totals {
        let now = self.totals;
        let then = self.history.iter().find(|then| then.span() >= now.span() / 2).unwrap_or(&now);
        Totals {
            kernels: now.kernels - then.kernels,
            running: now.running - then.running,
            gaps: now.gaps - then.gaps,
            long_gaps: now.long_gaps - then.long_gaps,
        }
    }
}

impl fmt::Display for Sums {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "dropped\t{}\ngaps\t{}\t{}", self.dropped, self.totals.gaps, self.totals.long_gaps)?;
        let Totals { kernels, running, gaps, long_gaps } = self.later_half();
        writeln!(f, "later\t{kernels}\t{running}\t{gaps}\t{long_gaps}")?;
        for (name, [count, time]) in &self.kernels {
            writeln!(f, "kernel\t{}\t{count}\t{time}", name.replace(['\t', '\n'], " "))?;
        }
        self.copies.iter().try_for_each(|(direction, [count, bytes, time])| {
            writeln!(f, "copy\t{direction}\t{count}\t{bytes}\t{time}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `later` line for kernels of 1 µs, each after one of these gaps.
    fn later(gaps: impl Iterator<Item = u64>) -> Vec<u64> {
        let (mut sums, mut now) = (Sums::default(), 1);
        for gap in gaps {
            sums.add_kernel("k".into(), 0, now + gap, now + gap + 1000);
            now += gap + 1000;
        }
        assert!(sums.history.len() < 400);
        let text = sums.to_string();
        let line = text.lines().find_map(|line| line.strip_prefix("later\t")).unwrap();
        line.split('\t').map(|field| field.parse().unwrap()).collect()
    }

    #[test]
    fn the_later_half_has_the_pauses_that_go_on_and_not_those_of_the_start() {
        let after_compiling = later([0, 3_000_000_000].into_iter().chain(vec![19_000; 100_000]));
        assert_eq!(after_compiling, [100_000, 100_000_000, 1_900_000_000, 0]);
        let starved = later([30_000_000; 200].into_iter());
        assert!((90..=100).contains(&starved[0]) && starved[3] == starved[2], "{starved:?}");
    }
}
