//! How busy a job kept its GPU, for the causes of a GPU that helps little.

use crate::facts::{GpuRecord, Trace};
use crate::model::Job;

/// Per cent of the time. Below it, a GPU mostly waits.
pub const LOW_USE: f64 = 40.0;
/// Per cent of the time. From it on, a GPU works hard.
pub const HIGH_USE: f64 = 60.0;
/// Less is a start-up, and says nothing about a job's pace.
const SHORTEST_SECONDS: f64 = 1.5;

/// What kept the GPU from being busy.
pub enum Pace<'a> {
    /// The trace shows long pauses between kernels.
    Pauses(&'a Trace),
    /// The trace shows many short gaps.
    Launches(&'a Trace),
    /// The samples show work for no longer than a start-up takes.
    Moment(&'a GpuRecord),
    Bursts(&'a GpuRecord),
    Light(&'a GpuRecord),
}

/// `None` for a GPU that was busy enough, or was never seen working.
pub fn of<'a>(job: &Job<'a>) -> Option<Pace<'a>> {
    if let Some(trace) = job.facts.trace.as_ref().filter(|trace| trace.kernels >= 100) {
        let whole = trace.span_seconds();
        if whole <= 0.0 || 100.0 * trace.kernel_seconds / whole >= LOW_USE {
            return None;
        }
        return Some(if trace.long_gap_seconds > whole / 2.0 { Pace::Pauses(trace) } else { Pace::Launches(trace) });
    }
    let working = job.record.gpus.iter().filter(|gpu| gpu.active.is_some());
    let gpu = working.max_by(|a, b| a.while_held.sum.total_cmp(&b.while_held.sum))?;
    let ((from, to), spread) = (gpu.active?, &gpu.while_working);
    let mean = spread.mean()?;
    if to - from < SHORTEST_SECONDS {
        return Some(Pace::Moment(gpu));
    }
    if gpu.bursts >= 2 && spread.low * 3 >= spread.samples && mean < HIGH_USE {
        return Some(Pace::Bursts(gpu));
    }
    (mean < LOW_USE && spread.high * 5 < spread.samples).then_some(Pace::Light(gpu))
}

pub fn describe_trace(trace: &Trace) -> String {
    let (busy, each) = (100.0 * trace.kernel_seconds / trace.span_seconds(), trace.seconds_per_kernel());
    format!("{} kernels of {:.0} µs on average ran for {busy:.0}% of the time", trace.kernels, each * 1e6)
}

pub fn describe_samples(gpu: &GpuRecord) -> Option<String> {
    Some(format!("from its first work to its last it was busy for {:.0}% of the time", gpu.while_working.mean()?))
}
