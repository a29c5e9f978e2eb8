//! What a scheduler, a container or WSL does to the driver. It is the cause of a trouble that would otherwise be put
//! down to the machine.

use crate::facts::{DriverLibrary, Facts, Libcuda, LibraryFile, NvmlError, Runtime, Slurm};
use crate::model::MachineFault;
use crate::text::is_inside;
use crate::vendors::nvidia::driver_facts::{any_sign, is_compat, nvml_error, nvml_lists_gpus, versions_differ};
use crate::vendors::nvidia::libraries::LIBCUDA;

pub const WSL_LIBRARIES: &str = "/usr/lib/wsl/lib";

/// From the outside in: nothing that a container does matters in a job that has no GPU.
pub fn root_cause(facts: &Facts, libcuda: &Libcuda, trouble: MachineFault) -> MachineFault {
    match in_cluster(facts, trouble) {
        Some(cause) => cause,
        None if facts.host.wsl => in_wsl(facts, libcuda, trouble),
        None => in_container(facts, libcuda, trouble).unwrap_or(trouble),
    }
}

fn in_cluster(facts: &Facts, trouble: MachineFault) -> Option<MachineFault> {
    let bare = trouble == MachineFault::NoGpu;
    // A cluster that does not count its GPUs lets every job have them, so a fault of the node is then the node's.
    let withheld = facts.host.nodes.iter().any(|node| node.blocked && node.path != "/dev/nvidiactl")
        || facts.driver.nvml.value().is_some_and(|nvml| nvml.error.is_none() && nvml.gpus.is_empty());
    match facts.host.slurm? {
        Slurm::Outside | Slurm::Allocation if bare => Some(MachineFault::NotInJob),
        Slurm::Job { gpus: 0 } if bare || withheld || trouble == MachineFault::Hidden => {
            Some(MachineFault::NotAllocated)
        }
        Slurm::Job { gpus: 1.. } if bare => {
            Some(if facts.host.container { MachineFault::ContainerWithoutGpu } else { MachineFault::Vanished })
        }
        _ => None,
    }
}

/// Whether `NVIDIA_DRIVER_CAPABILITIES` has the runtime leave CUDA's library out. Unset or empty, it does not.
pub fn leaves_out_compute(facts: &Facts) -> bool {
    let list = facts.variable("NVIDIA_DRIVER_CAPABILITIES").filter(|list| !list.is_empty());
    list.is_some_and(|list| !list.split(',').any(|item| ["compute", "all"].contains(&item.trim())))
}

/// Whether a copy of the driver's library came with the image, and not from the host.
pub fn is_the_images(facts: &Facts, library: &DriverLibrary) -> bool {
    facts.host.inside.as_ref().is_some_and(|container| !container.mounted.contains(&library.file))
        && library.version.is_some()
}

fn in_container(facts: &Facts, libcuda: &Libcuda, trouble: MachineFault) -> Option<MachineFault> {
    let (host, container) = (&facts.host, facts.host.inside.as_ref()?);
    let shares_devices = container.runtime == Runtime::Apptainer;
    let clashes = |library: &DriverLibrary| {
        is_the_images(facts, library)
            && !is_compat(facts, library)
            && (versions_differ(facts, library) || !container.mounted.is_empty())
    };
    // These answers, like a GPU that NVML lists, can only come from the host's kernel module.
    let reaches_driver = nvml_lists_gpus(facts)
        || matches!(
            trouble,
            MachineFault::Mismatch
                | MachineFault::TooOld
                | MachineFault::Fabric
                | MachineFault::Taken
                | MachineFault::Mps
        );
    let reads_variables = container.runtime.reads_nvidia_variables();
    let has_copy = facts.copies.iter().any(|copy| copy.name == LIBCUDA && copy.usable);
    // Podman was then given only the device files, which Apptainer always has.
    let unbound =
        !reads_variables && container.mounted.is_empty() && libcuda.found().is_none() && (shares_devices || !has_copy);
    match trouble {
        MachineFault::NotLoaded
        | MachineFault::SecureBoot
        | MachineFault::OtherVendor
        | MachineFault::Hidden
        | MachineFault::Silent => None,
        _ if !any_sign(facts) => None,
        _ if !host.has_gpu_node() && !reaches_driver || unbound => Some(MachineFault::ContainerWithoutGpu),
        // Apptainer stays in its caller's control group, so what forbids a device there does so on the host too.
        _ if !shares_devices && host.nodes.iter().any(|node| node.blocked && node.path == "/dev/nvidiactl") => {
            Some(MachineFault::ContainerLostGpu)
        }
        MachineFault::Stuck
            if !shares_devices
                && nvml_error(facts) == Some(&NvmlError::Other(NvmlError::UNKNOWN.into()))
                && !nvml_lists_gpus(facts) =>
        {
            Some(MachineFault::ContainerLostGpu)
        }
        _ if container.mounted.is_empty() && reads_variables && leaves_out_compute(facts) => {
            Some(MachineFault::NoCompute)
        }
        MachineFault::Stub | MachineFault::Fabric | MachineFault::Mps | MachineFault::Unsliced => None,
        _ => libcuda.found().filter(|library| clashes(library)).map(|_| MachineFault::Mismatch),
    }
}

/// The driver's library that Windows lends to WSL2.
pub fn mounted_from_windows(facts: &Facts) -> Option<&str> {
    let is_mounted = |copy: &&LibraryFile| copy.name == LIBCUDA && copy.usable && is_inside(&copy.path, WSL_LIBRARIES);
    facts.copies.iter().find(is_mounted).map(|copy| copy.path.as_str())
}

/// What only WSL does. It explains a trouble that would otherwise be put down to the driver.
fn in_wsl(facts: &Facts, libcuda: &Libcuda, trouble: MachineFault) -> MachineFault {
    let (host, found) = (&facts.host, libcuda.found());
    // A container's runtime mounts the lent library in the place of a Linux one.
    let is_linux = !host.container && found.is_some_and(|library| !is_inside(&library.file, "/usr/lib/wsl"));
    match trouble {
        MachineFault::Hidden | MachineFault::Silent => trouble,
        _ if host.is_wsl1() => MachineFault::Wsl1,
        _ if !host.has_node("/dev/dxg") && host.container => MachineFault::ContainerWithoutGpu,
        _ if !host.has_node("/dev/dxg") => MachineFault::NoGpu,
        MachineFault::Stub | MachineFault::LibraryUnloadable => trouble,
        _ if is_linux && mounted_from_windows(facts).is_some() => MachineFault::LinuxDriverInWsl,
        _ if is_linux => MachineFault::NoGpu,
        _ => trouble,
    }
}
