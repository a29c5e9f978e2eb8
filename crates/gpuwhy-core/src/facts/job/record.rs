//! NVML's samples, summed up as they come. Its size does not grow with the job's length.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::facts::job::activity::{Shared, UNEXPLAINED_MEMORY};
use crate::facts::job::sample::{Held, Ownership, Sample};
use crate::facts::job::strain::{Strain, UNDER_LOAD};
use crate::facts::job::timeline::{Point, Timeline, round};
use crate::facts::job::upkeep::Upkeep;
use crate::text::{printable, size};

/// Those that held the most are kept.
const MOST_PROCESSES: usize = 256;
const MOST_XIDS: usize = 8;
/// Seconds that a sample stands for at least, as the first one does.
const SHORTEST_PERIOD: f64 = 0.1;

/// How activity is spread over time. Samples come less often later and under load, so each counts by its seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Spread {
    pub seconds: f64,
    pub sum: f64,
    /// The seconds below 10 per cent, and at 50 or above.
    pub low: f64,
    pub high: f64,
}

impl Spread {
    fn add(&mut self, busy: u32, seconds: f64) {
        self.seconds += seconds;
        self.sum += f64::from(busy) * seconds;
        if busy < 10 {
            self.low += seconds;
        } else if busy >= 50 {
            self.high += seconds;
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.seconds > 0.0).then(|| self.sum / self.seconds)
    }
}

#[derive(Debug, Default)]
pub struct GpuRecord {
    pub index: u32,
    uuid: Option<String>,
    pub name: String,
    pub is_amd: bool,
    pub is_integrated: bool,
    pub mig: bool,
    pub total: Option<u64>,
    /// The first and the last time that the job held it, and that it worked there.
    pub held: Option<(f64, f64)>,
    pub active: Option<(f64, f64)>,
    pub peak_memory: Option<u64>,
    /// The most processes of the job at one time, and the most that several held together.
    pub most_holders: usize,
    pub shared_memory: u64,
    pub while_held: Spread,
    pub while_working: Spread,
    /// The same, with the quiet samples since the last activity, which count only if it goes on.
    since_first_work: Spread,
    /// How often it went from waiting to working hard.
    pub bursts: u64,
    waiting: bool,
    timeline: Timeline,
    upkeep: Upkeep,
    /// The job held it, and its activity could not be measured.
    pub unmeasured: bool,
    pub unlisted: bool,
    pub stranger: bool,
    /// The least memory that no listed process accounted for, and whether that grew.
    unaccounted: Option<u64>,
    pub grew_unexplained: bool,
    /// Whether it worked before the job held it, with no process listed.
    had_neighbour: bool,
    /// Whether a process that is not the job's came to it.
    pub had_newcomer: bool,
    mps: bool,
    /// Whether it worked while the job did not hold it, ever and in the last sample.
    pub worked_for_others: bool,
    pub works_for_others: bool,
    pub strain: Strain,
    /// The first few different errors that the driver has reported on it since the job came to it.
    pub xids: Vec<u64>,
}

#[derive(Debug, Default)]
pub struct Record {
    pub samples: u64,
    last: f64,
    later_gap: f64,
    /// When the first sample came, when the last one was asked for, and how long that took.
    pub first_at: f64,
    pub last_began: f64,
    pub last_took: f64,
    /// Why NVML does not answer.
    pub nvml_error: Option<String>,
    pub gpus: Vec<GpuRecord>,
    pub processes: Vec<ProcessUse>,
}

fn extend(span: &mut Option<(f64, f64)>, at: f64) {
    *span = Some((span.map_or(at, |(from, _)| from), at));
}

/// Whether one of the job's processes is working, given how busy the whole job is on that GPU.
fn is_active(shared: &Shared, held: &Held, job_busy: Option<u32>) -> Option<bool> {
    let job_works = job_busy? > 0;
    if !job_works || shared.own().count() == 1 {
        return Some(job_works);
    }
    shared.own().any(|own| shared.booked_to(own) > 0).then(|| shared.booked_to(held) > 0)
}

impl Record {
    /// `lists_all` is false in a PID namespace.
    pub fn add(&mut self, sample: &Sample, lists_all: bool, mut owner: impl FnMut(u32) -> Ownership) {
        if self.samples == 0 {
            (self.first_at, self.last) = (sample.seconds, sample.seconds);
        }
        self.samples += 1;
        let period = (sample.seconds - self.last).max(SHORTEST_PERIOD);
        self.later_gap = self.longest_gap_since_first(sample.seconds);
        (self.last, self.last_began, self.last_took) = (sample.seconds, sample.began, sample.seconds - sample.began);
        for gpu in &sample.gpus {
            let owners = gpu.held.iter().flatten().map(|held| (held, owner(held.pid))).collect();
            let shared = Shared { gpu, owners, lists_all };
            let at = self.gpus.iter().position(|known| known.index == gpu.index).unwrap_or_else(|| {
                let (uuid, name) = (gpu.uuid.as_deref().map(printable), printable(&gpu.name));
                self.gpus.push(GpuRecord {
                    index: gpu.index,
                    uuid,
                    name,
                    is_amd: gpu.is_amd,
                    is_integrated: gpu.is_integrated,
                    mig: gpu.mig,
                    total: gpu.total,
                    strain: Strain { ratings: gpu.ratings.clone(), ..Strain::default() },
                    ..GpuRecord::default()
                });
                self.gpus.len() - 1
            });
            let busy = self.gpus[at].add(sample.seconds, period, &shared);
            for (held, owner) in &shared.owners {
                if let Ownership::Job { program } = owner {
                    self.add_process(gpu.index, held, program.as_deref(), is_active(&shared, held, busy));
                }
            }
        }
    }

    fn add_process(&mut self, gpu: u32, held: &Held, program: Option<&str>, active: Option<bool>) {
        if let Some(known) = self.processes.iter_mut().find(|known| (known.pid, known.gpu) == (held.pid, gpu)) {
            known.peak_memory = known.peak_memory.max(held.memory);
            known.active = known.active.max(active);
            return;
        }
        if self.processes.len() >= MOST_PROCESSES {
            self.processes.sort_by_key(|known| std::cmp::Reverse(known.peak_memory));
            self.processes.pop();
        }
        self.processes.push(ProcessUse {
            pid: held.pid,
            program: program.map(printable),
            gpu,
            peak_memory: held.memory,
            active,
        });
    }

    pub fn longest_gap(&self, now: f64) -> f64 {
        self.first_at.max(self.longest_gap_since_first(now))
    }

    /// The same, without the wait for the driver's start, during which no work can run.
    pub fn longest_gap_since_first(&self, now: f64) -> f64 {
        self.later_gap.max(now - self.last)
    }

    /// Whether the GPUs that the job held are AMD's, or if it held none, all that there are.
    pub fn is_of_amd(&self) -> bool {
        let held = || self.gpus.iter().filter(|gpu| gpu.held.is_some() || !self.saw_context());
        held().next().is_some() && held().all(|gpu| gpu.is_amd)
    }

    /// Who has given the samples.
    pub fn witness(&self) -> &'static str {
        if self.is_of_amd() { "the kernel" } else { "NVML" }
    }

    pub fn has_mps(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.mps)
    }

    pub fn saw_context(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.held.is_some())
    }

    pub fn saw_work(&self) -> bool {
        self.gpus.iter().any(|gpu| gpu.active.is_some())
    }

    /// Whether a context of the job could not have escaped NVML, under another id or for want of a list.
    pub fn misses_no_context(&self) -> bool {
        let tells_all = |gpu: &GpuRecord| {
            gpu.total.is_some() && !(gpu.unlisted || gpu.stranger || gpu.had_newcomer || gpu.grew_unexplained)
        };
        self.samples > 0 && !self.has_mps() && self.gpus.iter().all(tells_all)
    }

    pub fn gpu_uses(&self) -> Vec<GpuUse> {
        let summary = |gpu: &GpuRecord| GpuUse {
            index: gpu.index,
            uuid: gpu.uuid.clone(),
            name: gpu.name.clone(),
            memory_total: gpu.total,
            peak_memory: gpu.peak_memory,
            busy: gpu.while_held.mean().map(round),
            timeline: gpu.timeline.points(),
        };
        self.gpus.iter().filter(|gpu| gpu.held.is_some()).map(summary).collect()
    }
}

impl GpuRecord {
    /// Who has given its samples.
    pub fn witness(&self) -> &'static str {
        if self.is_amd { "the kernel" } else { "NVML" }
    }

    /// How busy the job was in the later half of its work, when a warm-up is likely to be over.
    pub fn busy_later(&self) -> Option<f64> {
        let (from, to) = self.active?;
        self.timeline.mean(f64::midpoint(from, to), to)
    }

    /// Whether it showed activity that cannot be told from the driver's own.
    pub fn may_have_worked(&self) -> bool {
        self.upkeep.may_hide_work()
    }

    /// Gives how busy the job was. `period` is the time since the last sample.
    fn add(&mut self, at: f64, period: f64, shared: &Shared) -> Option<u32> {
        self.add_others(shared);
        self.upkeep.follow(at, shared);
        let own: Vec<&Held> = shared.own().collect();
        if self.held.is_some() || !own.is_empty() {
            self.add_xids(&shared.gpu.xids);
        }
        if own.is_empty() {
            self.timeline.add(at, shared.gpu.busy.map(|_| 0), Some(0));
            return None;
        }
        extend(&mut self.held, at);
        let memory: Option<u64> = own.iter().map(|held| held.memory).sum();
        self.peak_memory = self.peak_memory.max(memory);
        self.most_holders = self.most_holders.max(own.len());
        if own.len() > 1 {
            self.shared_memory = self.shared_memory.max(memory.unwrap_or(0));
        }
        let activity = shared.job_busy(self.had_neighbour);
        self.unmeasured |= activity.is_none();
        let busy = activity.and_then(|activity| self.upkeep.work(activity, period, shared));
        self.timeline.add(at, busy, memory);
        if let Some(busy) = busy {
            self.add_activity(at, period, busy);
        }
        if let Some(readings) = shared.gpu.readings.as_ref().filter(|_| busy >= Some(UNDER_LOAD)) {
            self.strain.add(readings);
        }
        busy
    }

    fn add_xids(&mut self, xids: &[u64]) {
        for xid in xids {
            if !self.xids.contains(xid) && self.xids.len() < MOST_XIDS {
                self.xids.push(*xid);
            }
        }
    }

    /// Notes what happens on the GPU that is not known to be the job's.
    fn add_others(&mut self, shared: &Shared) {
        let (gpu, owners) = (shared.gpu, &shared.owners);
        // A Jetson tells neither figure, and its list succeeds and is always empty.
        self.unlisted |= gpu.held.is_none() || (owners.is_empty() && gpu.total.is_none() && gpu.busy.is_none());
        self.stranger |= owners.iter().any(|(_, owner)| *owner == Ownership::Unclear);
        self.mps |= shared.has_mps();
        self.had_newcomer |= owners.iter().any(|(_, owner)| *owner == Ownership::Newcomer);
        // The figure of a vacant GPU is left over from a process that has ended.
        self.works_for_others = self.held.is_none()
            && !shared.is_vacant()
            && shared.own().next().is_none()
            && gpu.busy.map_or(!owners.is_empty(), |busy| busy > 0 && !(gpu.draws && owners.is_empty()));
        self.worked_for_others |= self.works_for_others;
        self.had_neighbour |= self.works_for_others && owners.is_empty();
        if !gpu.draws
            && let Some(rest) = shared.unaccounted_memory()
        {
            let least = *self.unaccounted.insert(self.unaccounted.map_or(rest, |least| least.min(rest)));
            // The two are read one after the other, so a listed process can account for a passing difference.
            self.grew_unexplained |= owners.is_empty() && rest > least + UNEXPLAINED_MEMORY;
        }
    }

    fn add_activity(&mut self, at: f64, period: f64, busy: u32) {
        self.while_held.add(busy, period);
        if busy > 0 || self.active.is_some() {
            self.since_first_work.add(busy, period);
        }
        if busy > 0 {
            extend(&mut self.active, at);
            self.while_working = self.since_first_work;
        }
        self.bursts += u64::from(self.waiting && busy >= 50);
        self.waiting = busy < 10 || self.waiting && busy < 50;
    }

    pub fn describe_shared_memory(&self) -> Option<String> {
        Some(format!("together they held {} of {}", size(self.shared_memory), size(self.total?)))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GpuUse {
    /// The number that `gpuwhy devices` shows, which for NVIDIA's GPUs is that of `nvidia-smi`.
    pub index: u32,
    pub uuid: Option<String>,
    pub name: String,
    /// Bytes.
    pub memory_total: Option<u64>,
    pub peak_memory: Option<u64>,
    /// Per cent, on average while the job held it. `null` where the driver does not say.
    pub busy: Option<f64>,
    pub timeline: Vec<Point>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProcessUse {
    pub pid: u32,
    /// For the user's own processes only.
    pub program: Option<String>,
    pub gpu: u32,
    pub peak_memory: Option<u64>,
    /// Whether a sample showed it working. `null` where the driver does not say.
    pub active: Option<bool>,
}
