//! Questions about the driver's answers that several rules ask.

use crate::facts::{CudaAnswer, DriverLibrary, Fact, Facts, FoundBy, NvmlError, PciVendor};
use crate::vendors::nvidia::codes;

pub fn nvml_is_silent(facts: &Facts) -> bool {
    matches!(facts.driver.nvml, Fact::Unknown { .. })
}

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
    match unmasked(library).or(library.reply.answer()).map(|answer| answer.init) {
        Some(0) => true,
        Some(codes::COMPAT_REFUSED) => put_first,
        _ => false,
    }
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
    facts.driver.nvml.value().is_some_and(|nvml| !nvml.gpus.is_empty())
}

pub fn on_bus(facts: &Facts) -> bool {
    facts.host.cards_of(PciVendor::Nvidia).next().is_some()
}

/// Whether anything at all points to an NVIDIA GPU.
///
/// Device files count only where the PCI bus cannot be read, since they exist without a card too. `/dev/nvidiactl`
/// never counts: `cuInit` creates it for root on any machine.
pub fn any_sign(facts: &Facts) -> bool {
    let host = &facts.host;
    let node = host.cards.value().is_none() && (host.has_gpu_node() || host.has_node("/dev/nvidia-uvm"));
    on_bus(facts) || node || host.module.value().is_some() || nvml_lists_gpus(facts)
}
