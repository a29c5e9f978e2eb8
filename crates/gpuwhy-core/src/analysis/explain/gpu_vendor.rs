//! Whose GPU the machine of a text has, if not NVIDIA's.

use super::card;
use crate::logs::{Log, Match, Message, Seen, setting};
use crate::model::Vendor;
use crate::vendors::nvidia::causes::{
    arch_unsupported, container_lost_gpu, driver_library_mismatch, driver_stuck, driver_too_old,
    fabric_manager_missing, mps_unavailable,
};
use crate::vendors::nvidia::messages as nvidia_messages;
use crate::vendors::other::NoUsableGpu;
use crate::vendors::{amd, apple, intel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherGpu {
    Apple,
    Amd,
    Intel,
    /// Only graphics that no framework uses, or the user's word that there is no NVIDIA card.
    Unusable,
}

impl OtherGpu {
    pub fn vendor(self) -> &'static dyn Vendor {
        match self {
            Self::Apple => &apple::Apple,
            Self::Amd => &amd::Amd,
            Self::Intel => &intel::Intel,
            Self::Unusable => &NoUsableGpu,
        }
    }
}

/// What only a machine with NVIDIA's card or driver prints.
const NVIDIA: &[&Message] = &[
    nvidia_messages::NVIDIA_CARD,
    nvidia_messages::SMI_GPU,
    nvidia_messages::SMI_WORKS,
    nvidia_messages::DRIVER_VERSION,
    driver_too_old::TOO_OLD,
    driver_library_mismatch::VERSIONS_DIFFER,
    driver_too_old::COMPAT_REFUSED,
    driver_too_old::PTX_TOO_NEW,
    fabric_manager_missing::NOT_READY,
    container_lost_gpu::NVML_UNKNOWN,
    nvidia_messages::JETSON,
];

/// What takes a running CUDA, or ROCm or ZLUDA in its place.
const CUDA_RAN: &[&Message] = &[
    nvidia_messages::CUDA_RAN,
    nvidia_messages::CUDNN_WORKS,
    nvidia_messages::DRIVER_ANSWERS,
    nvidia_messages::GPU_COUNT,
    arch_unsupported::WARNING,
    arch_unsupported::BAD_PTX,
    driver_stuck::UNKNOWN_ERROR,
    mps_unavailable::SERVER_FAILS,
];

/// The GPU that the text shows in place of NVIDIA's. `nvidia_here` is whether a check of the machine found NVIDIA's.
pub fn find(log: &Log, nvidia_here: bool) -> Option<Seen<'_, OtherGpu>> {
    let amd = log.any(&[amd::GPU, amd::ROCM, amd::NO_KFD]);
    // A machine can have both, and then the error says which one is meant.
    if log.has(amd::HIP_FAILS) && (log.has(amd::GPU) || log.any(NVIDIA).is_none()) {
        return Some((OtherGpu::Amd, amd.or(log.first(amd::HIP_FAILS))?));
    }
    if let Some(line) = log.first(intel::XPU_ASKED) {
        return Some((OtherGpu::Intel, line));
    }
    let cuda_ran = log.any(CUDA_RAN).is_some();
    let translated = log.has(amd::ROCM) || log.all(amd::GPU).iter().any(|line| line.says(&["ZLUDA"]));
    if log.any(NVIDIA).is_some() || cuda_ran && !translated && !is_worded_by_rocm(log) {
        return None;
    }
    if let Some(line) = mac(log) {
        return Some((OtherGpu::Apple, line));
    }
    // The graphics of the user's own computer say nothing of a hosted notebook's or a cluster's.
    if nvidia_here || log.has(setting::HOSTED) && !log.has(amd::ROCM) {
        return None;
    }
    if let Some(line) = amd {
        return Some((OtherGpu::Amd, line));
    }
    let denies_card = |line: &&Match| line.says(&["NVIDIA"]) && !line.says(&["NVIDIA driver", "NVIDIA GPU driver"]);
    let unusable = log.first(intel::GRAPHICS).or(log.all(nvidia_messages::NO_NVIDIA_CARD).iter().find(denies_card));
    log.first(intel::GPU).map(|line| (OtherGpu::Intel, line)).or(unusable.map(|line| (OtherGpu::Unusable, line)))
}

/// Programs for ROCm keep CUDA's name in these errors. A processor's graphics are often beside NVIDIA's card.
fn is_worded_by_rocm(log: &Log) -> bool {
    let mut errors = CUDA_RAN.iter().flat_map(|message| log.all(message));
    let has_card = card::amd_target(log).is_some_and(|target| !amd::targets::is_integrated(&target));
    has_card && errors.all(|line| line.says(&["CUDA error:", "CUDA out of memory"]))
}

/// A line that shows the program to run on a Mac, and not only to be typed on one or to mention one.
fn mac(log: &Log) -> Option<&Match> {
    let line = log.any(&[apple::MAC, apple::SILICON, apple::MAC_TOO_OLD])?;
    let elsewhere = log.any(&[setting::SCHEDULER, setting::HOSTED, setting::REMOTE, setting::WINDOWS, setting::WSL]);
    let on_linux = log.has(setting::LINUX) && !(log.has(setting::CONTAINER) && log.has(apple::SILICON));
    (log.has(apple::MAC_RUNS) || elsewhere.is_none() && !on_linux).then_some(line)
}
