use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Step, command};
use crate::vendors::nvidia::driver_facts::cuda_starts;

pub const CAUSE: Cause = Cause {
    id: CauseId::MigMode,
    title: "The GPU is split by MIG",
    meaning: "With MIG on, programs run only on a GPU's slices, and never on the whole. The mode outlasts a restart and \
        the slices do not, which leaves a GPU that `nvidia-smi` lists and CUDA cannot use. Before driver 570, a \
        process also sees only one slice.",
    advice: "Create slices, or turn MIG off. Choose a slice by its UUID, which `nvidia-smi -L` shows, in \
        `CUDA_VISIBLE_DEVICES`.",
    area: Area::Gpu,
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

fn check(case: &Case) -> Option<Fault> {
    let listed = case.facts.driver.listed();
    if let Some(gpu) = listed.iter().find(|gpu| gpu.slices == Some(0)) {
        return without_slices(case, &gpu.index.to_string());
    }
    let slices = listed.iter().filter_map(|gpu| gpu.slices).fold(0, u32::saturating_add);
    let offered = case.machine.gpus.len();
    let note = Fault::note(CAUSE.id, format!("MIG has made {slices} slices here, and this process sees {offered}"));
    let advice = "To use others, start a process for each, with its UUID in `CUDA_VISIBLE_DEVICES`";
    let list = Step::inspect(advice, command(["nvidia-smi", "-L"]));
    (cuda_starts(case) && slices as usize > offered).then(|| note.fix([list]))
}

fn without_slices(case: &Case, index: &str) -> Option<Fault> {
    let summary = format!("GPU {index} has MIG turned on and no slice, so CUDA cannot use it");
    let note = cuda_starts(case).then(|| Fault::note(CAUSE.id, &summary));
    let fault = case.machine_fault(MachineFault::Unsliced, summary).or(note)?;
    let turn_off = Step::system("Turn MIG off", command(["nvidia-smi", "-i", index, "-mig", "0"]).as_root_on_host());
    let slice = command(["nvidia-smi", "mig", "-i", index, "-cgi", "0", "-C"]).as_root_on_host();
    Some(fault.fix([turn_off]).otherwise([Step::system("Make one slice of the whole GPU", slice)]))
}
