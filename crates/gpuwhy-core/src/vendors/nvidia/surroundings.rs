//! What a scheduler, a container or WSL does to the driver. It is the cause of a fault that would otherwise be put
//! down to the machine.

use crate::facts::{DriverLibrary, Facts, Libcuda, LibraryFile, NvmlError, Runtime, Slurm};
use crate::model::MachineFault;
use crate::model::MachineFault::*;
use crate::text::is_inside;
use crate::vendors::nvidia::driver_facts::{gpu_detected, is_compat, nvml_error, nvml_lists_gpus, versions_differ};
use crate::vendors::nvidia::libraries::LIBCUDA;

pub const WSL_LIBRARIES: &str = "/usr/lib/wsl/lib";

/// The cause behind the driver's `fault`, from the outside in: a container does not matter in a job without a GPU.
pub fn root_cause(facts: &Facts, libcuda: &Libcuda, fault: MachineFault) -> MachineFault {
    match in_cluster(facts, fault) {
        Some(cause) => cause,
        None if facts.host.wsl => in_wsl(facts, libcuda, fault),
        None => in_container(facts, libcuda, fault).unwrap_or(fault),
    }
}

fn in_cluster(facts: &Facts, fault: MachineFault) -> Option<MachineFault> {
    let no_gpu = fault == NoGpu;
    // A cluster that does not count its GPUs lets every job have them, so a fault of the node is then the node's.
    let withheld = facts.host.nodes.iter().any(|node| node.blocked && node.path != "/dev/nvidiactl")
        || facts.driver.nvml.value().is_some_and(|nvml| nvml.error.is_none() && nvml.gpus.is_empty());
    match facts.host.slurm? {
        Slurm::Outside | Slurm::Allocation if no_gpu => Some(NotInJob),
        Slurm::Job { gpus: 0 } if no_gpu || withheld || fault == Hidden => Some(NotAllocated),
        Slurm::Job { gpus: 1.. } if no_gpu => Some(if facts.host.container { ContainerWithoutGpu } else { Vanished }),
        _ => None,
    }
}

/// Whether `NVIDIA_DRIVER_CAPABILITIES` has the runtime leave CUDA's library out. Unset or empty, it does not.
pub fn leaves_out_compute(facts: &Facts) -> bool {
    let list = facts.variable("NVIDIA_DRIVER_CAPABILITIES").filter(|list| !list.is_empty());
    list.is_some_and(|list| !list.split(',').any(|item| ["compute", "all"].contains(&item.trim())))
}

/// Whether a copy of the driver's library came with the image, and not from the host.
pub fn is_from_image(facts: &Facts, library: &DriverLibrary) -> bool {
    facts.host.inside.as_ref().is_some_and(|container| !container.mounted.contains(&library.file))
        && library.version.is_some()
}

fn in_container(facts: &Facts, libcuda: &Libcuda, fault: MachineFault) -> Option<MachineFault> {
    let (host, container) = (&facts.host, facts.host.inside.as_ref()?);
    if matches!(fault, NotLoaded | SecureBoot | OtherVendor | Hidden | Silent) || !gpu_detected(facts) {
        return None;
    }
    let (is_apptainer, nothing_mounted) = (container.runtime == Runtime::Apptainer, container.mounted.is_empty());
    let reads_variables = container.runtime.reads_nvidia_variables();
    // These faults, like a GPU that NVML lists, can only come from the host's kernel module.
    let reaches_driver = nvml_lists_gpus(facts) || matches!(fault, Mismatch | TooOld | Fabric | Taken | Mps);
    let has_copy = facts.copies.iter().any(|copy| copy.name == LIBCUDA && copy.usable);
    // Podman was then given only the device files, which Apptainer always has.
    let unbound = !reads_variables && nothing_mounted && libcuda.found().is_none() && (is_apptainer || !has_copy);
    if unbound || (!host.has_gpu_node() && !reaches_driver) {
        return Some(ContainerWithoutGpu);
    }
    let blocked = host.nodes.iter().any(|node| node.blocked && node.path == "/dev/nvidiactl");
    let nvml_fails = nvml_error(facts) == Some(&NvmlError::Other(NvmlError::UNKNOWN.into())) && !nvml_lists_gpus(facts);
    // Apptainer stays in its caller's control group, so what forbids a device there does so on the host too.
    if !is_apptainer && (blocked || (fault == Stuck && nvml_fails)) {
        return Some(ContainerLostGpu);
    }
    if nothing_mounted && reads_variables && leaves_out_compute(facts) {
        return Some(NoCompute);
    }
    let library = libcuda.found().filter(|library| is_from_image(facts, library) && !is_compat(facts, library))?;
    let clashes = versions_differ(facts, library) || !nothing_mounted;
    (clashes && !matches!(fault, Stub | Fabric | Mps | Unsliced)).then_some(Mismatch)
}

/// The driver's library that Windows mounts into WSL2.
pub fn mounted_from_windows(facts: &Facts) -> Option<&str> {
    let is_mounted = |copy: &&LibraryFile| copy.name == LIBCUDA && copy.usable && is_inside(&copy.path, WSL_LIBRARIES);
    facts.copies.iter().find(is_mounted).map(|copy| copy.path.as_str())
}

/// What only WSL does. It explains a fault that would otherwise be put down to the driver.
fn in_wsl(facts: &Facts, libcuda: &Libcuda, fault: MachineFault) -> MachineFault {
    let (host, found) = (&facts.host, libcuda.found());
    // A container's runtime mounts Windows's library in the place of a Linux one.
    let is_linux = !host.container && found.is_some_and(|library| !is_inside(&library.file, "/usr/lib/wsl"));
    if matches!(fault, Hidden | Silent) {
        fault
    } else if host.is_wsl1() {
        Wsl1
    } else if !host.has_node("/dev/dxg") {
        if host.container { ContainerWithoutGpu } else { NoGpu }
    } else if is_linux && !matches!(fault, Stub | LibraryUnloadable) {
        if mounted_from_windows(facts).is_some() { LinuxDriverInWsl } else { NoGpu }
    } else {
        fault
    }
}
