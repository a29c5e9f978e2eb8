//! Questions about the driver's answers that several rules ask, and evidence that they share.

use crate::facts::{CudaAnswer, DriverLibrary, Fact, Facts, FoundBy, NvmlError, PciVendor};
use crate::model::Case;
use crate::vendors::nvidia::codes;

/// Whether CUDA starts on this very machine, for a case that needs it.
pub fn cuda_starts(case: &Case) -> bool {
    case.machine.works() && case.needs_nvidia()
}

/// The evidence of which file the loader takes, and by which rule.
pub fn found_through(library: &DriverLibrary) -> String {
    format!("{} is found through {}", library.file, library.found_by.describe())
}

pub fn nvml_is_silent(facts: &Facts) -> bool {
    matches!(facts.driver.nvml, Fact::Unknown { .. })
}

/// CUDA's answer without `CUDA_VISIBLE_DEVICES`.
pub fn unmasked(library: &DriverLibrary) -> Option<&CudaAnswer> {
    library.unmasked.as_ref()?.answer()
}

/// Whether the library is from `cuda-compat`, NVIDIA's package of a newer `libcuda` for an older driver.
///
/// In a folder of any other name it shows by what it does. It is newer than the kernel module, NVML finds nothing wrong
/// with the installed driver, and CUDA either starts or refuses forward compatibility for a copy that the user put first.
pub fn is_compat(facts: &Facts, library: &DriverLibrary) -> bool {
    if library.compat {
        return true;
    }
    let (Some(own), Some(kernel)) = (&library.version, facts.host.module.value()) else { return false };
    if own.major() <= kernel.major() || nvml_error(facts).is_some() || !nvml_lists_gpus(facts) {
        return false;
    }
    let put_first = !matches!(library.found_by, FoundBy::Cache | FoundBy::System);
    let init = unmasked(library).or(library.reply.answer()).map(|answer| answer.init);
    init == Some(0) || (init == Some(codes::COMPAT_REFUSED) && put_first)
}

/// Whether the library's version and the kernel module's are both known, and differ when they should not.
pub fn versions_differ(facts: &Facts, library: &DriverLibrary) -> bool {
    !is_compat(facts, library)
        && library.version.as_ref().zip(facts.host.module.value()).is_some_and(|(ours, kernel)| ours != kernel)
}

pub fn nvml_error(facts: &Facts) -> Option<&NvmlError> {
    facts.driver.nvml.value()?.error.as_ref()
}

pub fn nvml_lists_gpus(facts: &Facts) -> bool {
    !facts.driver.listed().is_empty()
}

/// Whether NVML or the PCI bus says that a card no longer answers.
pub fn gpu_is_lost(facts: &Facts) -> bool {
    nvml_error(facts) == Some(&NvmlError::GpuLost) || facts.host.cards_of(PciVendor::Nvidia).any(|card| card.silent)
}

pub fn on_bus(facts: &Facts) -> bool {
    facts.host.cards_of(PciVendor::Nvidia).next().is_some()
}

/// Whether anything at all points to an NVIDIA GPU.
///
/// Device files count only where the PCI bus cannot be read, since they exist without a card too. `/dev/nvidiactl`
/// never counts: `cuInit` creates it for root on any machine.
pub fn gpu_detected(facts: &Facts) -> bool {
    let host = &facts.host;
    let node = host.cards.value().is_none() && (host.has_gpu_node() || host.has_node("/dev/nvidia-uvm"));
    on_bus(facts) || node || host.module.value().is_some() || nvml_lists_gpus(facts)
}
