use crate::advice::system;
use crate::facts::{NvmlError, PciVendor};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix};
use crate::vendors::nvidia::tools;

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuHardwareFault,
    title: "The driver has lost the GPU",
    meaning: "The card is on the bus and the driver is loaded, but it cannot reach the card. The kernel's log names the \
        reason: Xid 79 is a card that fell off the bus, through power, heat or seating.",
    advice: "Restart. If it comes back, check the power cables, the cooling and the slot.",
    area: Area::Gpu,
    check,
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

fn check(case: &Case) -> Vec<Fault> {
    let silent = case.facts.host.cards_of(PciVendor::Nvidia).filter(|card| card.silent);
    let silent: Vec<String> =
        silent.map(|card| format!("the card at {} no longer answers on the bus", card.address)).collect();
    let lost =
        !silent.is_empty() || case.facts.driver.nvml.value().is_some_and(|nvml| nvml.error == Some(NvmlError::GpuLost));
    let unreached = case.machine_fault(MachineFault::Hardware, "the driver is loaded but cannot reach the GPU");
    let unreached = unreached
        .map(|fault| fault.alternatives(if lost { &[] } else { &[CauseId::DriverTooOld, CauseId::DevicePermission] }));
    let vanished =
        case.machine_fault(MachineFault::Vanished, "Slurm has given this job a GPU, and the node shows none");
    let one_of_several = (lost && case.machine.works() && case.needs_nvidia()).then(|| {
        Fault::new(CAUSE.id, Effect::None, "a GPU has fallen off the bus, and CUDA offers only the others")
            .evidence(&case.machine.evidence)
    });
    let fault = unreached.or(vanished.map(|fault| fault.alternatives(&[CauseId::DriverNotLoaded]))).or(one_of_several);
    Vec::from_iter(fault.map(|fault| fault.evidence(silent)))
}

fn remedy(case: &Case) -> Option<Fix> {
    Some(Fix::new([
        tools::kernel_log(
            case,
            "See what the kernel says: an Xid or \"RmInitAdapter failed\" is the card, \"not supported\" is the driver",
        ),
        system::reboot(case, "For a fault of the card, restart, and check its power and cooling"),
    ]))
}
