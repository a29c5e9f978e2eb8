//! From what NVIDIA's driver answered to the GPUs that it offers, or the one reason why it offers none.

use crate::facts::{CudaAnswer, DriverLibrary, Fact, Facts, FoundBy, Libcuda, NvmlError, PciVendor, Reply, Runtime};
use crate::model::{Assumption, Machine, MachineFault};
use crate::text::unique;
use crate::vendors::nvidia::driver_facts::{
    any_sign, is_compat, nvml_error, nvml_is_silent, nvml_lists_gpus, on_bus, unmasked, versions_differ,
};
use crate::vendors::nvidia::libraries::is_driver;
use crate::vendors::nvidia::{architectures, codes, drivers, libraries, surroundings, visibility};
use crate::version::{DriverVersion, Version};

pub fn machine<'a>(facts: &'a Facts, libcuda: &'a Libcuda, assumption: &Assumption) -> Machine<'a> {
    let library = libcuda.found();
    let answer = library.and_then(|library| library.reply.answer());
    let nvml = facts.driver.nvml.value();
    let lists = [
        answer.map(|answer| answer.gpus.clone()),
        library.and_then(unmasked).map(|answer| answer.gpus.clone()),
        nvml.map(|nvml| nvml.gpus.iter().map(|listed| listed.gpu.clone()).collect()),
    ];
    let version = nvml.and_then(|nvml| nvml.version.as_ref()).or(facts.host.module.value());
    let own_library = library.filter(|library| !is_compat(facts, library));
    let gpus = lists.into_iter().flatten().find(|gpus| !gpus.is_empty()).unwrap_or_default();
    let cuda_is_silent = library.is_some_and(|library| library.silence().is_some());
    let found = Machine {
        libcuda,
        unanswered: (cuda_is_silent && answer.is_none())
            || (gpus.is_empty() && (cuda_is_silent || nvml_is_silent(facts))),
        gpus,
        version: version.or(own_library.and_then(|library| library.version.as_ref())).cloned(),
        cuda: answer.and_then(|answer| answer.cuda.clone()),
        fault: diagnose(facts, libcuda),
        has_node: ["/dev/nvidia0", "/dev/nvidiactl", "/dev/dxg"].iter().any(|path| facts.host.has_node(path)),
        assumed: false,
        library: libraries::driver_name(facts.host.os()),
        evidence: evidence(facts, answer),
    };
    if assumption.any() { assuming(found, facts, assumption) } else { found }
}

/// Another machine: nothing about this one's driver counts, but what the environment brings with it does.
fn assuming<'a>(found: Machine<'a>, facts: &Facts, assumption: &Assumption) -> Machine<'a> {
    let gpus = assumption.gpu.as_ref().map_or(found.gpus, |gpu| vec![gpu.clone()]);
    // A generation whose drivers ended before CUDA 12 cannot have a newer one.
    let last = gpus.first().and_then(|gpu| architectures::last_driver(gpu.capability?)).filter(|&branch| branch < 580);
    let version = assumption.driver.clone();
    let version = version.or(last.map(|branch| DriverVersion(Version::of(&[branch]))));
    let is_in_environment = found
        .libcuda
        .found()
        .is_some_and(|library| !matches!(library.found_by, FoundBy::Cache | FoundBy::System | FoundBy::WindowsFolders));
    let stub = found.fault.filter(|&trouble| trouble == MachineFault::Stub && is_in_environment);
    // An image takes this variable with it, and one that Podman builds may be started by any runtime.
    let building = facts.host.inside.as_ref().is_some_and(|container| container.building);
    let reads_it = facts
        .host
        .runtime()
        .is_some_and(|runtime| runtime.reads_nvidia_variables() || (building && runtime == Runtime::Podman));
    let no_compute = (reads_it && surroundings::leaves_out_compute(facts)).then_some(MachineFault::NoCompute);
    Machine {
        gpus,
        cuda: version.as_ref().and_then(drivers::cuda_of),
        version,
        fault: stub.or(no_compute).or(facts
            .variable(visibility::VARIABLE)
            .is_some_and(visibility::names_no_gpu)
            .then_some(MachineFault::Hidden)),
        has_node: true,
        assumed: true,
        unanswered: found.unanswered && assumption.gpu.is_none(),
        evidence: Vec::new(),
        ..found
    }
}

/// What each part of the driver said, as evidence.
fn evidence(facts: &Facts, answer: Option<&CudaAnswer>) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(answer) = answer.filter(|answer| answer.init != 0) {
        let name = answer.error_name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        lines.push(format!("starting CUDA gives error {}{name}", answer.init));
    }
    if let Fact::Unknown { why } = &facts.driver.nvml {
        lines.push(format!("nothing is known from NVML, the library behind nvidia-smi: {why}"));
    } else if let Some(nvml) = facts.driver.nvml.value() {
        let said = match &nvml.error {
            Some(NvmlError::DriverNotLoaded) => "says that the driver is not loaded".into(),
            Some(NvmlError::VersionMismatch) => "says \"Driver/library version mismatch\"".into(),
            Some(NvmlError::NoPermission) => "is refused permission".into(),
            Some(NvmlError::GpuLost) => "says that a GPU is lost".into(),
            Some(NvmlError::Other(text)) => format!("fails: {text}"),
            None if nvml.gpus.is_empty() => "lists no GPU".into(),
            None => format!("lists {}", unique(nvml.gpus.iter().map(|listed| &*listed.gpu.name)).join(", ")),
        };
        lines.push(format!("NVML, the library behind nvidia-smi, {said}"));
    }
    lines.extend(
        facts.host.cards_of(PciVendor::Nvidia).take(1).map(|card| format!("the PCI bus has an {}", card.describe())),
    );
    lines
}

fn no_gpu(facts: &Facts) -> MachineFault {
    if facts.host.cards_of(PciVendor::Amd).next().is_some() { MachineFault::OtherVendor } else { MachineFault::NoGpu }
}

fn not_loaded(facts: &Facts) -> Option<MachineFault> {
    let host = &facts.host;
    let absent = host.module.is_absent() && !host.wsl && !nvml_lists_gpus(facts);
    let rejected = host.secure_boot.value() == Some(&true) && host.module_file.value().is_some();
    (absent || nvml_error(facts) == Some(&NvmlError::DriverNotLoaded)).then_some(if rejected {
        MachineFault::SecureBoot
    } else {
        MachineFault::NotLoaded
    })
}

fn diagnose(facts: &Facts, libcuda: &Libcuda) -> Option<MachineFault> {
    of_driver(facts, libcuda).map(|trouble| surroundings::root_cause(facts, libcuda, trouble))
}

fn of_driver(facts: &Facts, libcuda: &Libcuda) -> Option<MachineFault> {
    let library = match libcuda {
        Libcuda::Found(library) => library,
        Libcuda::Unloadable { .. } => {
            return Some(if any_sign(facts) { MachineFault::LibraryUnloadable } else { no_gpu(facts) });
        }
        Libcuda::NotFound => return Some(without_library(facts)),
    };
    match &library.reply {
        Reply::Answered(answer) if answer.init == 0 && !answer.gpus.is_empty() => None,
        Reply::Answered(answer) => Some(refusal(facts, library, answer.init)),
        Reply::Hung { .. } | Reply::NotAsked { .. } => Some(MachineFault::Silent),
        Reply::Crashed { .. } => Some(MachineFault::Crashed),
        Reply::Unloadable { .. } => Some(MachineFault::LibraryUnloadable),
    }
}

fn without_library(facts: &Facts) -> MachineFault {
    let elsewhere = facts.copies.iter().any(|copy| is_driver(&copy.name) && copy.usable);
    if !(any_sign(facts) || (facts.host.wsl && elsewhere)) {
        no_gpu(facts)
    } else if facts.host.container && !facts.host.has_gpu_node() && !facts.host.module.is_absent() {
        MachineFault::ContainerWithoutGpu
    } else {
        not_loaded(facts).unwrap_or(if elsewhere {
            MachineFault::LibraryNotOnPath
        } else {
            MachineFault::LibraryMissing
        })
    }
}

/// The cause behind a `cuInit` that gave no GPU.
fn refusal(facts: &Facts, library: &DriverLibrary, init: i32) -> MachineFault {
    let masked = facts.variable(visibility::VARIABLE).is_some();
    let bare = unmasked(library);
    if masked && bare.map_or(init == 0 && nvml_lists_gpus(facts), |bare| !bare.gpus.is_empty()) {
        return MachineFault::Hidden;
    }
    // The refusal came, and the answer without the mask, which would tell its cause, did not.
    if library.silence().is_some() {
        return if facts.variable(visibility::VARIABLE).is_some_and(visibility::names_no_gpu) {
            MachineFault::Hidden
        } else {
            MachineFault::Silent
        };
    }
    let nvml = nvml_error(facts);
    let mismatched = nvml == Some(&NvmlError::VersionMismatch) || versions_differ(facts, library);
    let closed = any_sign(facts) && facts.host.nodes.iter().any(|node| !node.accessible);
    let denied = closed || nvml == Some(&NvmlError::NoPermission);
    let unsliced = facts.driver.nvml.value().is_some_and(|nvml| nvml.gpus.iter().any(|gpu| gpu.slices == Some(0)));
    let init = bare.map_or(init, |bare| bare.init);
    match init {
        codes::STUB => MachineFault::Stub,
        codes::DRIVER_MISMATCH => MachineFault::Mismatch,
        // After an upgrade the new library takes itself for a compatibility package, and a GeForce refuses it.
        codes::COMPAT_REFUSED if mismatched && !is_compat(facts, library) => MachineFault::Mismatch,
        codes::COMPAT_REFUSED | codes::INSUFFICIENT_DRIVER => MachineFault::TooOld,
        codes::NOT_READY => MachineFault::Fabric,
        codes::DEVICE_UNAVAILABLE => MachineFault::Taken,
        codes::ECC => MachineFault::Hardware,
        _ if codes::MPS.contains(&init) => MachineFault::Mps,
        0 | codes::NO_DEVICE | codes::INVALID_DEVICE if unsliced => MachineFault::Unsliced,
        _ if denied => MachineFault::Permission,
        codes::OPERATING_SYSTEM | codes::NOT_PERMITTED => MachineFault::Permission,
        _ if nvml == Some(&NvmlError::GpuLost) || facts.host.cards_of(PciVendor::Nvidia).any(|card| card.silent) => {
            MachineFault::Hardware
        }
        _ if mismatched => MachineFault::Mismatch,
        _ if !any_sign(facts) && matches!(init, 0 | codes::NO_DEVICE) => no_gpu(facts),
        _ if !any_sign(facts) && init == codes::UNKNOWN && facts.host.cards.value().is_some() && !facts.host.wsl => {
            no_gpu(facts)
        }
        _ => not_loaded(facts).unwrap_or_else(|| match init {
            0 | codes::NO_DEVICE | codes::INVALID_DEVICE if !nvml_lists_gpus(facts) && nvml.is_none() => {
                if facts.host.container && !facts.host.has_gpu_node() {
                    MachineFault::ContainerWithoutGpu
                } else if nvml_is_silent(facts) {
                    MachineFault::Stuck
                } else if on_bus(facts) {
                    MachineFault::Hardware
                } else {
                    no_gpu(facts)
                }
            }
            _ => MachineFault::Stuck,
        }),
    }
}
