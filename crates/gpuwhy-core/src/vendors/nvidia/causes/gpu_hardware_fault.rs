use crate::advice::system;
use crate::facts::PciVendor;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix};
use crate::vendors::nvidia::{driver_facts, tools};

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuHardwareFault,
    title: "The driver has lost the GPU",
    meaning: "The card is on the bus and the driver is loaded, but it cannot reach the card. The kernel's log names the \
        reason: Xid 79 is a card that fell off the bus, through power, heat or seating.",
    advice: "Restart. If it comes back, check the power cables, the cooling and the slot.",
    area: Area::Gpu,
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    GPU_LOST [
        "GPU is probably bad", "CUDA_ERROR_HARDWARE_STACK", "Unable to change power state from D3",
        "fallen off the bus", "GPU is lost", "Unable to determine the device handle for GPU", "RmInitAdapter failed",
        "uncorrectable ECC error", "CUDA_ERROR_ECC_UNCORRECTABLE", "NVRM: Xid~): {48|62|64|74|79|95|119|120},",
        "GPU requires reset",
    ].means("the driver cannot reach the GPU, or the GPU reports a fault of its own");
    SMI_NO_DEVICES ["No devices were found"];
}

fn check(case: &Case) -> Option<Fault> {
    let lost = driver_facts::gpu_is_lost(case.facts);
    let fault = if lost && driver_facts::cuda_starts(case) {
        let summary = "a GPU has fallen off the bus, and CUDA offers only the others";
        Fault::warning(CAUSE.id, summary).evidence(&case.machine.evidence)
    } else if case.has(MachineFault::Vanished) {
        let summary = "Slurm has given this job a GPU, and the node shows none";
        case.machine_fault(MachineFault::Vanished, summary)?.alternatives(&[CauseId::DriverNotLoaded])
    } else {
        let fault = case.machine_fault(MachineFault::Hardware, "the driver is loaded but cannot reach the GPU")?;
        fault.alternatives(if lost { &[] } else { &[CauseId::DriverTooOld, CauseId::DevicePermission] })
    };
    let silent = case.facts.host.cards_of(PciVendor::Nvidia).filter(|card| card.silent);
    Some(fault.evidence(silent.map(|card| format!("the card at {} no longer answers on the bus", card.address))))
}

fn remedy(case: &Case) -> Option<Fix> {
    let look =
        "See what the kernel says: an Xid or \"RmInitAdapter failed\" is the card, \"not supported\" is the driver";
    let restart = system::reboot(case, "For a fault of the card, restart, and check its power and cooling");
    Some(Fix::new([tools::kernel_log(case, look), restart]))
}
