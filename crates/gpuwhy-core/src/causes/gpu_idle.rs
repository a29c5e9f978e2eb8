use crate::causes::gpu_not_requested;
use crate::causes::pace::{self, Pace};
use crate::facts::GpuRecord;
use crate::model::{Cause, Fault, Job};
use crate::report::{Area, CauseId, Command, Severity, Step};
use crate::text::size;

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuIdle,
    title: "The program holds the GPU and runs nothing on it",
    meaning: "A framework takes memory on the GPU as soon as it starts, so a line in `nvidia-smi` does not show that \
        any work runs there.",
    advice: "`gpuwhy run --placement` shows where each operation runs. Move those that stay on the CPU.",
    area: Area::Settings,
    check_job,
    ..Cause::BLANK
};

/// Starting a framework launches a few kernels, so a moment of work is no use of the GPU.
fn check_job(job: &Job) -> Vec<Fault> {
    let Some(Pace::Moment(gpu)) = pace::of(job) else { return Vec::new() };
    let Some(((from, to), (held_from, held_to))) = gpu.active.zip(gpu.held) else { return Vec::new() };
    let (index, idle) = (gpu.index, held_to - to);
    if idle <= 5.0 || held_to - held_from <= 10.0 * (to - from) {
        return Vec::new();
    }
    let summary = format!("GPU {index} worked for a moment, and was then held for {idle:.0} seconds without work");
    vec![Fault::warning(CAUSE.id, summary)]
}

/// The fault of a job that no sample showed working.
pub fn never_worked(job: &Job) -> Fault {
    let held = |gpu: &GpuRecord| {
        let memory = gpu.peak_memory.map_or("memory".into(), size);
        Some(format!("it held {memory} on GPU {} for {:.1} s", gpu.index, gpu.held.map(|(from, to)| to - from)?))
    };
    let fault = Fault::seen(CAUSE.id, Severity::Error, "the GPU was held, and no sample showed any work on it")
        .evidence(job.record.gpus.iter().filter_map(held))
        .evidence(["work that takes under about 1% of the time shows in no sample"]);
    let Some(command) = job.facts.command.clone() else {
        // With every process watched, none of them has done anything wrong.
        return Fault { severity: Severity::Note, ..fault.fix([CAUSE.advice_step()]) };
    };
    let imported = job.facts.imported();
    let tells_placement = imported.iter().any(|id| job.packages.get(*id).about().controls.tells_placement);
    if tells_placement && !job.facts.placement_asked && !job.facts.is_cell {
        let rerun = Command::Rerun { option: "--placement", job: command };
        return fault.fix([Step::inspect("See where its operations run", rerun)]);
    }
    let mut steps = gpu_not_requested::choose_gpu(job.packages, &imported);
    if steps.is_empty() {
        steps.push(Step::manual("Look in the program's own settings and log for what it puts on the GPU"));
    }
    fault.fix(steps)
}
