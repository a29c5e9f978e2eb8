use super::Cause;
use crate::advice::system;
use crate::facts::{Fact, Vendor};
use crate::fix::Step;
use crate::judge::{Case, Fault, Trouble};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "driver-not-loaded",
    title: "NVIDIA's kernel module is not loaded",
    meaning: "There is an NVIDIA card, but the kernel has no NVIDIA driver running. Either none is installed, or it was \
        not rebuilt after a kernel update, or another driver (nouveau, vfio-pci) holds the card.",
    remedy: "Install the driver together with the headers of the running kernel, and restart. The CUDA toolkit is not the \
        driver, and a framework's wheels do not need it.",
    area: Area::Driver,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(fault) = case.trouble(Trouble::NotLoaded, "NVIDIA's kernel driver is not loaded") else {
        return Vec::new();
    };
    let host = &case.facts.host;
    let holder =
        host.cards_of(Vendor::Nvidia).find_map(|card| card.driver.as_deref()).filter(|driver| *driver != "nvidia");
    let holder = holder.or(host.nouveau.then_some("nouveau"));
    let fault = fault
        .evidence(holder.map(|driver| format!("the `{driver}` driver holds the card, and CUDA cannot use it")))
        .evidence(match &host.module_file {
            Fact::Known { value, .. } => Some(format!("the module is installed as {value}")),
            Fact::Absent if host.module.is_absent() => {
                Some(format!("no NVIDIA module is installed for the running kernel, {}", host.kernel))
            }
            _ => None,
        });
    let steps = match (holder, host.module_file.value()) {
        (Some("vfio-pci"), _) => vec![Step::manual(
            "The card is reserved for a virtual machine. Run there, or take it out of the vfio-pci settings and restart",
        )],
        (Some("nouveau"), Some(_)) => vec![
            Step::system(
                "Keep nouveau from loading",
                "echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/no-nouveau.conf",
            ),
            Step::system(
                "Rebuild the boot image",
                "sudo update-initramfs -u || sudo dracut --force || sudo mkinitcpio -P",
            ),
            system::reboot("Restart"),
        ],
        (_, Some(_)) => vec![
            Step::system("Load it", "sudo modprobe nvidia"),
            system::kernel_log("If that fails, the kernel's log says why"),
        ],
        (_, None) => system::install_driver(case, ""),
    };
    vec![fault.fix(steps)]
}
