use crate::causes::memory_preallocated::filled_by_workers;
use crate::facts::GpuRecord;
use crate::model::{Cause, Fault, Job};
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuShared,
    title: "Many processes of one job share a GPU",
    meaning: "A GPU runs one process's work at a time, and each process pays for its own context and its own copy of the \
        model. More workers then add memory and switching, and little speed.",
    advice: "Run one or two workers on each GPU, and give them larger batches.",
    area: Area::Settings,
    check_job,
    ..Cause::BLANK
};

fn check_job(job: &Job) -> Vec<Fault> {
    let crowded = job.record.gpus.iter().filter(|gpu| gpu.most_holders >= 4 && filled_by_workers(gpu).is_none());
    let fault = |gpu: &GpuRecord| {
        let summary = format!("{} processes took turns on GPU {}", gpu.most_holders, gpu.index);
        Some(Fault::warning(CAUSE.id, summary).evidence([gpu.describe_shared_memory()?]))
    };
    crowded.filter_map(fault).collect()
}
