use super::Cause;
use crate::advice::system;
use crate::judge::{Case, Fault, Trouble};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "gpu-hardware-fault",
    title: "The driver has lost the GPU",
    meaning: "The card is on the bus and the driver is loaded, but it cannot reach the card. The kernel's log names the \
        reason: Xid 79 is a card that fell off the bus, through power, heat or seating.",
    remedy: "Restart. If it comes back, check the power cables, the cooling and the slot.",
    area: Area::Gpu,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let fault = case.trouble(Trouble::Hardware, "the driver is loaded but cannot reach the GPU").map(|fault| {
        fault.alternatives(&["driver-too-old", "device-permission"]).fix([
            system::kernel_log("See what the kernel says: an Xid or \"RmInitAdapter failed\" is the card, \"not supported\" is the driver"),
            system::reboot("For a fault of the card, restart, and check its power and cooling"),
        ])
    });
    Vec::from_iter(fault)
}
