//! What the driver does on a GPU by itself, which shows as activity and is no work of the job's.
//!
//! Activity that the driver may have caused proves no work. It leaves a job idle only if it is no more than the driver
//! is known to cause. Source: the samples of an H100 with driver 580, in `tests/fixtures/h100`.

use crate::facts::job::activity::Shared;

/// Seconds for which either shows. NVML's figure for a process is its mean over the last second.
const SHOWS_FOR: f64 = 2.0;
/// Seconds. No context is made this soon, so one that is there by then is older than the sampling.
const ALREADY_THERE: f64 = 0.1;

/// Per cent for each new context. An H100 shows up to 3.
const CONTEXT_PEAK: f64 = 5.0;
/// Seconds of activity for each new context. An H100 shows up to 0.015.
const CONTEXT_USUAL: f64 = 0.02;
/// Per cent for wiping each GiB that is given back. On an H100, 60 GiB fill one of NVML's periods.
const GIB_PEAK: f64 = 8.0;
/// Seconds of activity for wiping each GiB: twice what an H100 shows, and what a far slower card could.
const GIB_USUAL: f64 = 0.005;
const GIB_MOST: f64 = 0.02;

/// Contexts that came, or GiB that were given back.
#[derive(Debug)]
struct Event {
    at: f64,
    amount: f64,
    /// The seconds of activity that were put down to it.
    charged: f64,
}

/// The events of one kind that still show.
#[derive(Debug, Default)]
struct Recent(Vec<Event>);

impl Recent {
    fn add(&mut self, at: f64, amount: f64) {
        self.0.retain(|event| at - event.at <= SHOWS_FOR);
        if amount > 0.0 {
            self.0.push(Event { at, amount, charged: 0.0 });
        }
    }

    fn amount(&self) -> f64 {
        self.0.iter().map(|event| event.amount).sum()
    }

    fn charged(&self) -> f64 {
        self.0.iter().map(|event| event.charged).sum()
    }

    /// Shares the seconds out among the events.
    fn charge(&mut self, seconds: f64) {
        let whole = self.amount();
        self.0.iter_mut().for_each(|event| event.charged += seconds * event.amount / whole);
    }
}

/// Follows the job's contexts and memory on one GPU.
#[derive(Debug, Default)]
pub struct Upkeep {
    pids: Vec<u32>,
    memory: u64,
    contexts: Recent,
    freed: Recent,
    /// More was put down to the driver than it is known to cause.
    was_unusual: bool,
    /// When the job was last seen, a context's start was showing, and how much it came to is not known.
    was_cut_short: bool,
}

impl Upkeep {
    /// Takes every sample, whether or not the job is in it.
    pub fn follow(&mut self, at: f64, shared: &Shared) {
        let is_new = |pid: &u32| at > ALREADY_THERE && !self.pids.contains(pid);
        let pids: Vec<u32> = shared.own().map(|held| held.pid).collect();
        self.contexts.add(at, pids.iter().filter(|pid| is_new(pid)).count() as f64);
        let memory = shared.own().filter_map(|held| held.memory).sum::<u64>();
        self.freed.add(at, self.memory.saturating_sub(memory) as f64 / f64::from(1 << 30));
        (self.pids, self.memory) = (pids, memory);
    }

    /// How much of the job's activity in the last `period` seconds is known to be work. `None` while wiping hides it.
    pub fn work(&mut self, busy: u32, period: f64, shared: &Shared) -> Option<u32> {
        let (level, starting) = (f64::from(busy), CONTEXT_PEAK * self.contexts.amount());
        let (seconds, wiped) = (level / 100.0 * period, self.freed.amount());
        let work = if level <= starting {
            self.contexts.charge(seconds);
            Some(0)
        } else if level <= starting + GIB_PEAK * wiped && self.freed.charged() + seconds <= GIB_MOST * wiped {
            self.freed.charge(seconds);
            None
        } else {
            Some(busy)
        };
        // Nothing is known of what AMD's driver causes.
        let (context, gib) = if shared.gpu.is_amd { (0.0, 0.0) } else { (CONTEXT_USUAL, GIB_USUAL) };
        self.was_unusual |= self.contexts.charged() > context * self.contexts.amount()
            || self.freed.charged() > gib * self.freed.amount();
        self.was_cut_short = self.contexts.charged() > 0.0;
        work
    }

    /// Whether some of what was put down to the driver may have been the job's work.
    pub fn may_hide_work(&self) -> bool {
        self.was_unusual || self.was_cut_short
    }
}
