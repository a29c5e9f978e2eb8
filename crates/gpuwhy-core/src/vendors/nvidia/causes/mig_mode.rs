use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Step, command};

pub const CAUSE: Cause = Cause {
    id: CauseId::MigMode,
    title: "The GPU is split by MIG",
    meaning: "With MIG on, programs run only on a GPU's slices, and never on the whole. The mode outlasts a restart and \
        the slices do not, which leaves a GPU that `nvidia-smi` lists and CUDA cannot use. Before driver 570, a \
        process also sees only one slice.",
    advice: "Create slices, or turn MIG off. Choose a slice by its UUID, which `nvidia-smi -L` shows, in \
        `CUDA_VISIBLE_DEVICES`.",
    area: Area::Gpu,
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    let listed = case.facts.driver.listed();
    let slices: u32 = listed.iter().filter_map(|gpu| gpu.slices).fold(0, u32::saturating_add);
    if let Some(empty) = listed.iter().find(|gpu| gpu.slices == Some(0)).map(|gpu| gpu.index.to_string()) {
        let summary = format!("GPU {empty} has MIG turned on and no slice, so CUDA cannot use it");
        let spare = (case.machine.works() && case.needs_nvidia()).then(|| Fault::note(CAUSE.id, &summary));
        let fault = case.machine_fault(MachineFault::Unsliced, summary).or(spare).map(|fault| {
            fault
                .fix([Step::system(
                    "Turn MIG off",
                    command(["nvidia-smi", "-i", &empty, "-mig", "0"]).as_root_on_host(),
                )])
                .otherwise([Step::system(
                    "Make one slice of the whole GPU",
                    command(["nvidia-smi", "mig", "-i", &empty, "-cgi", "0", "-C"]).as_root_on_host(),
                )])
        });
        return Vec::from_iter(fault);
    }
    let offered = case.machine.gpus.len();
    let fewer = case.machine.works() && case.needs_nvidia() && slices as usize > offered;
    Vec::from_iter(fewer.then(|| {
        Fault::note(CAUSE.id, format!("MIG has made {slices} slices here, and this process sees {offered}")).fix([
            Step::inspect(
                "To use others, start a process for each, with its UUID in `CUDA_VISIBLE_DEVICES`",
                command(["nvidia-smi", "-L"]),
            ),
        ])
    }))
}
