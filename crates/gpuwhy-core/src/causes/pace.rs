//! How busy a job kept its GPU, for the causes of a GPU that helps little.

use crate::facts::{GpuRecord, Stream, Trace};
use crate::model::Job;

/// Per cent of the time. Below it, a GPU mostly waits.
pub const LOW_USE: f64 = 40.0;
/// Per cent of the time. From it on, a GPU works hard.
pub const HIGH_USE: f64 = 60.0;
/// Less is a start-up, and says nothing about a job's pace.
const SHORTEST_SECONDS: f64 = 1.5;
const FEWEST_KERNELS: u64 = 50;

/// What kept the GPU from being busy.
pub enum Pace<'a> {
    /// The trace shows long pauses between kernels.
    Pauses(&'a Stream),
    /// The trace shows many short gaps.
    Launches(&'a Stream),
    /// The samples show work for no longer than a start-up takes.
    Moment(&'a GpuRecord),
    Bursts(&'a GpuRecord),
    Light(&'a GpuRecord),
}

/// `None` for a GPU that was busy enough, or was never seen working.
pub fn of<'a>(job: &Job<'a>) -> Option<Pace<'a>> {
    let working = job.record.gpus.iter().filter(|gpu| gpu.active.is_some());
    let gpu = working.max_by(|a, b| a.while_held.sum.total_cmp(&b.while_held.sum));
    // Compiling and tuning leave the GPU waiting at first, as a slow loader would, and can outlast a trace.
    let warmed_up = gpu.and_then(GpuRecord::busy_later).is_some_and(|busy| busy >= HIGH_USE);
    match job.facts.trace.as_ref().filter(|trace| trace.later.kernels >= FEWEST_KERNELS) {
        Some(trace) => traced(trace, warmed_up),
        None => sampled(gpu?, warmed_up),
    }
}

fn traced(trace: &Trace, warmed_up: bool) -> Option<Pace<'_>> {
    let (later, whole) = (&trace.later, trace.later.span_seconds());
    if trace.is_of_tuning() || whole <= 0.0 || 100.0 * later.kernel_seconds / whole >= LOW_USE {
        return None;
    }
    // NVML counts the time of a launch as busy, so its samples say nothing against short gaps.
    if later.long_gap_seconds <= whole / 2.0 {
        return Some(Pace::Launches(later));
    }
    (whole >= SHORTEST_SECONDS / 2.0 && !warmed_up).then_some(Pace::Pauses(later))
}

fn sampled(gpu: &GpuRecord, warmed_up: bool) -> Option<Pace<'_>> {
    let ((from, to), spread) = (gpu.active?, &gpu.while_working);
    let mean = spread.mean()?;
    if to - from < SHORTEST_SECONDS {
        return Some(Pace::Moment(gpu));
    }
    if warmed_up {
        return None;
    }
    if gpu.bursts >= 2 && spread.low * 3.0 >= spread.seconds && mean < HIGH_USE {
        return Some(Pace::Bursts(gpu));
    }
    (mean < LOW_USE && spread.high * 5.0 < spread.seconds).then_some(Pace::Light(gpu))
}

pub fn describe_trace(trace: &Stream) -> String {
    let (busy, each) = (100.0 * trace.kernel_seconds / trace.span_seconds(), trace.seconds_per_kernel());
    let (kernels, each) = (trace.kernels, each * 1e6);
    format!(
        "in the later half of the trace, {kernels} kernels of {each:.0} µs on average ran for {busy:.0}% of the time"
    )
}

pub fn describe_samples(gpu: &GpuRecord) -> Option<String> {
    Some(format!("from its first work to its last it was busy for {:.0}% of the time", gpu.while_working.mean()?))
}
