use crate::causes::pace::{self, Pace};
use crate::logs::{Message, messages};
use crate::model::{Cause, Fault, Job};
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::InputStarved,
    title: "The GPU waits for its data",
    meaning: "The GPU is used, but spends most of its time waiting for the next batch to be read and prepared.",
    advice: "Give the loader more workers (`num_workers`, `num_parallel_calls`), prefetch, and keep the data on a \
        fast disk.",
    area: Area::Settings,
    messages: MESSAGES,
    check_job,
    ..Cause::BLANK
};

messages! {
    /// The time of a step, and of its wait for data.
    DATA_TIME ["Time{|:} {v} ( {v}) Data{|:} {v} ( {v})", "^time: {v}{|,} data{_time|}: {v}"];
    /// The loader's per cent of a profile.
    DATA_SHARE [];
    FEW_WORKERS ["does not have many workers which may be a bottleneck", "Your program is HIGHLY input-bound"];
}

fn check_job(job: &Job) -> Vec<Fault> {
    let fault = match pace::of(job) {
        Some(Pace::Pauses(trace)) => {
            let share = 100.0 * trace.long_gap_seconds / trace.span_seconds();
            let pauses = format!("{share:.0}% of it went by in pauses of 5 ms or more");
            Fault::warning(CAUSE.id, "the GPU waits between batches").evidence([pace::describe_trace(trace), pauses])
        }
        Some(Pace::Bursts(gpu)) => {
            let summary = format!("GPU {} works in bursts, and waits between them", gpu.index);
            Fault::warning(CAUSE.id, summary).evidence(pace::describe_samples(gpu))
        }
        _ => return Vec::new(),
    };
    vec![fault]
}
