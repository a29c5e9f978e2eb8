use crate::facts::{ComputeMode, Holder, NvmlGpu};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, MachineFault};
use crate::report::{Area, CauseId, Step, command};
use crate::vendors::nvidia::codes;
use crate::vendors::nvidia::visibility::only_gpus;

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuExclusiveMode,
    title: "The GPU admits no further process",
    meaning: "CUDA says that the GPU is busy or unavailable (error 46). In the compute mode \"exclusive process\" a GPU \
        serves one program at a time, and in \"prohibited\" none.",
    advice: "Use a free GPU, or have its owner set the compute mode to default.",
    area: Area::Driver,
    check,
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    BUSY [
        "{devices are|device(s) is/are} busy or unavailable", "CUDA_ERROR_DEVICE_UNAVAILABLE",
        "cudaErrorDevicesUnavailable", "exclusive-thread device already in use",
    ].codes(&[codes::DEVICE_UNAVAILABLE]);
    /// XLA goes on without that GPU, and gives up only when none is left.
    DEVICE_SKIPPED ["Failed to create stream executor for device"];
    NO_DEVICE_LEFT ["no supported devices found for platform"];
    CONTEXT_REFUSED ["cuDevicePrimaryCtxRetain: CUDA_ERROR_INVALID_DEVICE"];
    EXCLUSIVE ["^E. {Process|Thread}", "Exclusive_{Process|Thread}", "% Prohibited"];
}

fn check(case: &Case) -> Vec<Fault> {
    let fault =
        case.machine_fault(MachineFault::Taken, "the driver says that the GPU is busy or unavailable").map(|fault| {
            let modes = command(["nvidia-smi", "--query-gpu=index,compute_mode,memory.used", "--format=csv"]);
            fault
                .alternatives(&[CauseId::DriverStuck])
                .fix([Step::inspect("See whether a compute mode other than Default is set", modes)])
        });
    Vec::from_iter(fault.or_else(|| closed(case)))
}

/// CUDA lists such a GPU all the same, and fails only when a program wants a context on it.
fn closed(case: &Case) -> Option<Fault> {
    let (machine, facts) = (&case.machine, case.facts);
    let own = facts.running.as_ref().map(|running| running.pid);
    // Under MPS the one process is its server, through which all others get in.
    let is_closed = |listed: &NvmlGpu| match listed.mode {
        ComputeMode::Shared => false,
        ComputeMode::Exclusive => facts.host.mps.is_none() && listed.computing.iter().any(|pid| Some(*pid) != own),
        ComputeMode::Prohibited => true,
    };
    let default = machine.gpus.first().filter(|_| machine.works() && case.needs_nvidia())?;
    let listed = machine.listed(facts, default).filter(|listed| is_closed(listed))?;
    let why = match listed.mode {
        ComputeMode::Prohibited => "its compute mode is \"prohibited\"",
        _ => "its compute mode is \"exclusive process\", and one has it",
    };
    let free = machine.gpus.iter().filter(|gpu| machine.listed(facts, gpu).is_some_and(|other| !is_closed(other)));
    let goes_on = case.reactions.takes_next && free.clone().next().is_some();
    let effect = if case.cuda_install().is_some() && !goes_on { case.reactions.no_context } else { Effect::None };
    let fault = Fault::new(CAUSE.id, effect, format!("GPU {} admits no further process: {why}", listed.index))
        .evidence(
            listed
                .holders
                .iter()
                .flatten()
                .filter(|holder| listed.computing.contains(&holder.pid))
                .map(Holder::describe),
        );
    let set_mode = command(["nvidia-smi", "-i", &listed.index.to_string(), "-c", "DEFAULT"]).as_root_on_host();
    let open = Step::system("Let it admit any number", set_mode);
    Some(match only_gpus("Use those that are free", free) {
        Some(step) => fault.fix([step]).otherwise([open]),
        None if listed.mode == ComputeMode::Exclusive => {
            fault.fix([Step::manual("Wait for that process, or stop it if it is yours")]).otherwise([open])
        }
        None => fault.fix([open]),
    })
}
