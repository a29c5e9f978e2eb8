//! What the driver does on a GPU by itself, which shows as activity and is no work of the job's.
//!
//! Source: the samples of an H100 with driver 580, in `tests/fixtures/h100`.

use crate::facts::job::activity::Shared;

/// Seconds for which either shows. NVML's figure for a process is its mean over the last second.
const SHOWS_FOR: f64 = 2.0;
/// Per cent. Making a context takes up to 3 of one of NVML's periods.
const NEW_CONTEXT: u32 = 5;
/// Per cent for wiping each GiB that is given back. 60 GiB fill a period, and this leaves room for slower cards.
const WIPED_GIB: u64 = 8;
/// Seconds. No context is made this soon, so one that is there by then is older than the sampling.
const ALREADY_THERE: f64 = 0.1;

/// Follows the job's contexts and memory on one GPU.
#[derive(Debug, Default)]
pub struct Upkeep {
    pids: Vec<u32>,
    memory: u64,
    /// When each context came, of those that still show.
    arrivals: Vec<f64>,
    /// When memory was given back, and how many bytes.
    freed: Vec<(f64, u64)>,
}

impl Upkeep {
    /// Takes every sample, whether or not the job is in it.
    pub fn follow(&mut self, at: f64, shared: &Shared) {
        self.arrivals.retain(|came| at - came <= SHOWS_FOR);
        if at > ALREADY_THERE {
            self.arrivals.extend(shared.own().filter(|held| !self.pids.contains(&held.pid)).map(|_| at));
        }
        let memory = shared.own().filter_map(|held| held.memory).sum::<u64>();
        self.freed.retain(|(freed_at, _)| at - freed_at <= SHOWS_FOR);
        if memory < self.memory {
            self.freed.push((at, self.memory - memory));
        }
        (self.pids, self.memory) = (shared.own().map(|held| held.pid).collect(), memory);
    }

    /// How much of the job's activity in the last sample is known to be work.
    pub fn work(&self, busy: u32, shared: &Shared) -> u32 {
        // While the whole GPU's figure may be that of wiping, only what is booked to the job counts.
        let wiping = self.freed.iter().map(|(_, bytes)| ((bytes >> 20) * WIPED_GIB) >> 10).max().unwrap_or(0);
        let starting = NEW_CONTEXT * self.arrivals.len() as u32;
        let is_wiping = wiping > 0 && u64::from(busy) <= wiping + u64::from(starting);
        let busy = if is_wiping { shared.booked_to_job() } else { busy };
        if busy <= starting { 0 } else { busy }
    }

    /// Whether a little work would be taken for the driver's own now.
    pub fn hides_work(&self) -> bool {
        !self.arrivals.is_empty()
    }
}
