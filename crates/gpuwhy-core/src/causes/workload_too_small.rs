use crate::causes::pace::{self, Pace};
use crate::facts::{GpuRecord, Stream};
use crate::logs::{Message, messages};
use crate::model::{Cause, Fault, Job};
use crate::report::{Area, CauseId, Command, Step};

pub const CAUSE: Cause = Cause {
    id: CauseId::WorkloadTooSmall,
    title: "The work is too small for a GPU to help",
    meaning: "The GPU is used, but starting each operation and copying its data take longer than the arithmetic.",
    advice: "Use larger batches, or run this model on the CPU.",
    area: Area::Settings,
    messages: MESSAGES,
    check_job,
    ..Cause::BLANK
};

messages! {
    /// Seconds that the same work took on each.
    CPU_TIME [];
    GPU_TIME [];
    PARAMETERS ["Total params: {size}"];
}

/// A kernel that is shorter costs about as much to launch as to run.
const TINY_KERNEL_SECONDS: f64 = 20e-6;

fn check_job(job: &Job) -> Vec<Fault> {
    match pace::of(job) {
        Some(Pace::Launches(trace)) => vec![traced(trace)],
        Some(Pace::Light(gpu)) => vec![sampled(job, gpu)],
        _ => Vec::new(),
    }
}

fn traced(trace: &Stream) -> Fault {
    let fault = Fault::warning(CAUSE.id, "launching the GPU's work takes longer than doing it")
        .evidence([pace::describe_trace(trace)]);
    if trace.seconds_per_kernel() > TINY_KERNEL_SECONDS { fault.alternatives(&[CauseId::InputStarved]) } else { fault }
}

fn sampled(job: &Job, gpu: &GpuRecord) -> Fault {
    let fault = Fault::warning(CAUSE.id, format!("GPU {} is never more than lightly loaded", gpu.index))
        .evidence(pace::describe_samples(gpu))
        .alternatives(&[CauseId::InputStarved]);
    let job = match &job.facts.command {
        Some(command) if job.facts.could_be_traced(job.record) => command.clone(),
        _ => return fault,
    };
    let rerun = Command::Rerun { option: "--trace", job };
    let step = Step::inspect("See whether its kernels are tiny, or far apart", rerun);
    fault.fix([step]).otherwise([CAUSE.advice_step()])
}
