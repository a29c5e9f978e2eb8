use crate::advice::system;
use crate::facts::{Host, PciVendor};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Command, Fix, Operator, Step, command};
use crate::vendors::nvidia::{codes, driver_install, tools};

pub const CAUSE: Cause = Cause {
    id: CauseId::DriverNotLoaded,
    title: "The GPU's kernel module is not loaded",
    meaning: "There is a card, but the kernel has not got its driver running (`nvidia`, `amdgpu`, `i915` or `xe`). \
        Either none is installed, or it was \
        not rebuilt after a kernel update, or another driver (nouveau, vfio-pci) holds the card.",
    advice: "Install the driver together with the headers of the running kernel, and restart. The CUDA toolkit is not the \
        driver, and a framework's wheels do not need it.",
    area: Area::Driver,
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NO_DRIVER [
        "Found no NVIDIA driver on your system", "NVML Shared Library Not Found", "NVMLError_LibraryNotFound", "load library failed: libnvidia-ml.so",
        "couldn't find libnvidia-ml.so", "was unable to find libcuda.so DSO", "CUDA driver library cannot be found",
        "cuInit: Could not load dynamic library", "NVIDIA Management Library (NVML) not found", "libcuda.so lib not found",
        "Could not find or load the NVIDIA CUDA driver", "is an NVIDIA driver library and can only be found",
    ].codes(&[codes::NO_LIBRARY]);
    MODULE_ABSENT [
        "couldn't communicate with the NVIDIA driver", "kernel driver does not appear to be running",
        "{nvml|nvidia}~driver not loaded", "NVMLError_DriverNotLoaded", "{nvml vram init failure|nvmlInit_v2 err}: 9$", "NVIDIA driver is not loaded",
        "WSL environment detected but no adapters were found",
    ];
    MODULE_UNBUILT [
        "could not find module by name{|=} nvidia", "nvidia{|_drm|_uvm|_modeset} not found in directory",
        "Module nvidia{|-uvm|_uvm|-current} not found", "Bad return status for module build",
        "could not insert nvidia~: {Exec format error|No such device|Unknown symbol|Invalid argument}",
        "Kernel driver in use: nouveau", "kernel headers for kernel~cannot be found", "NVIDIA kernel module missing",
        "probe routine was not called",
    ];
}

fn check(case: &Case) -> Option<Fault> {
    let fault = case.machine_fault(MachineFault::NotLoaded, "NVIDIA's kernel driver is not loaded")?;
    let host = &case.facts.host;
    let held = holder(host).map(|driver| format!("the `{driver}` driver holds the card, and CUDA cannot use it"));
    let installed = host.module_file.value().map(|file| format!("the module is installed as {file}"));
    let absent = (host.module_file.is_absent() && host.module.is_absent())
        .then(|| format!("no NVIDIA module is installed for the running kernel, {}", host.kernel));
    Some(fault.evidence(held).evidence(installed.or(absent)))
}

/// Another driver that has the card.
fn holder(host: &Host) -> Option<&str> {
    let driver = host.cards_of(PciVendor::Nvidia).find_map(|card| card.driver.as_deref());
    driver.filter(|driver| *driver != "nvidia").or(host.nouveau.then_some("nouveau"))
}

fn keep_nouveau_out(case: &Case) -> Vec<Step> {
    let write = command(["tee", "/etc/modprobe.d/no-nouveau.conf"]).as_root_on_host();
    let blacklist = Command::Joined(Operator::Pipe, vec![command(["echo", "blacklist nouveau"]), write]);
    let builders = [["update-initramfs", "-u"], ["dracut", "--force"], ["mkinitcpio", "-P"]];
    let rebuild = Command::Joined(Operator::Or, builders.map(|words| command(words).as_root_on_host()).into());
    let restart = system::reboot(case, "Restart");
    vec![Step::system("Keep nouveau from loading", blacklist), Step::system("Rebuild the boot image", rebuild), restart]
}

fn remedy(case: &Case) -> Option<Fix> {
    let host = &case.facts.host;
    let steps = match (holder(host), host.module_file.value()) {
        (Some("vfio-pci"), _) => vec![Step::manual(
            "The card is reserved for a virtual machine. Run there, or take it out of the vfio-pci settings and restart",
        )],
        (Some("nouveau"), Some(_)) => keep_nouveau_out(case),
        (_, Some(_)) => vec![
            Step::system("Load it", tools::load_module("nvidia")),
            tools::kernel_log(case, "If that fails, the kernel's log says why"),
        ],
        // A text does not show whether the module is there, and most often it was not built for a new kernel.
        (_, None) if case.log.is_some() && !host.has_windows_driver() => {
            driver_install::install_driver(case, " with the running kernel's headers")
        }
        (_, None) => driver_install::install_driver(case, ""),
    };
    Some(Fix::new(steps))
}
