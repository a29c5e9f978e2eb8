//! What CUDA's messages mean on a machine without an NVIDIA GPU.

use super::candidate::{Candidate, Causes, from_message};
use super::context::Context;
use super::gpu_vendor::OtherGpu;
use super::loading::missing_driver_library;
use crate::causes::{cpu_only_build, library_missing, platform_unsupported};
use crate::logs::{Match, Message, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, onnxruntime, programs, tensorflow, torch};
use crate::pattern::pattern;
use crate::registry;
use crate::report::Area;
use crate::report::CauseId::*;
use crate::vendors::nvidia::causes::{
    compiler_missing, container_no_gpu, container_toolkit_missing, devices_hidden, driver_not_loaded, driver_stuck,
    driver_too_old, stub_libcuda,
};
use crate::vendors::nvidia::library_names::LibraryName;
use crate::vendors::nvidia::messages as nvidia_messages;
use crate::vendors::{amd, apple, intel};

const NO_CUDA_ON_MAC: &str = "the program asks for NVIDIA's CUDA, which a Mac does not have";

/// What only a build for CUDA, or a request for CUDA, prints.
const WANTS_CUDA: &[&Message] = &[
    driver_not_loaded::NO_DRIVER,
    driver_too_old::INSUFFICIENT,
    driver_stuck::INIT_FAILS,
    jax::COUNT_FAILS,
    stub_libcuda::STUB,
    container_toolkit_missing::NO_TOOLKIT,
    container_toolkit_missing::HOOK_FAILS,
    container_no_gpu::SEES_NO_DRIVER,
    cpu_only_build::OF_TORCH,
    cpu_only_build::OF_OTHER_PACKAGE,
    cpu_only_build::OF_ONNXRUNTIME,
    onnxruntime::PROVIDER_FAILS,
    compiler_missing::NO_NVCC,
    platform_unsupported::NO_WHEEL_HERE,
    cpu_only_build::NO_CUDA_EXTRA,
    cpu_only_build::JAX_NO_BACKEND,
    library_missing::JAX_CANNOT_LOAD,
    tensorflow::NO_RUNTIME,
];

/// The same, except that ROCm's builds keep some of CUDA's names, and their users try NVIDIA's tools in passing.
const WANTS_CUDA_WITHOUT_ROCM: &[&Message] = &[
    devices_hidden::NO_DEVICE,
    container_no_gpu::NODE_ABSENT,
    nvidia_messages::NO_SMI,
    driver_not_loaded::MODULE_ABSENT,
    driver_not_loaded::MODULE_UNBUILT,
    tensorflow::SKIPS_GPU,
    jax::PLUGIN_FAILS,
    compiler_missing::NO_COMPILER,
];

/// Whether the text shows ROCm itself, and not only AMD's card.
pub fn has_rocm(context: &Context) -> bool {
    context.other() == Some(OtherGpu::Amd) && context.has_any(&[amd::ROCM, amd::HIP_FAILS, amd::NO_KFD])
}

/// Faults of the other vendors' own software.
pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let of_torch = |message, cause, summary| Some(from_message(context.log, message, &[cause], summary)?.of(torch::ID));
    let mut found = Vec::new();
    found.extend(of_torch(apple::MAC_TOO_OLD, OsTooOld, "this PyTorch needs a newer macOS for Apple's GPU"));
    found.extend(of_torch(intel::TORCH_NO_XPU, CpuOnlyBuild, "this PyTorch is not the build for Intel's GPUs"));
    let no_device = &[DriverNotLoaded, DriverTooOld, DevicePermission, DevicesHidden];
    found.extend(from_message(
        context.log,
        intel::NO_DEVICE,
        no_device,
        "Intel's runtime finds no GPU that it can use",
    ));
    if has_rocm(context) {
        // Docker itself says so where the host lacks the file.
        let is_inside = context.has(setting::CONTAINER) && !context.has(amd::KFD_GIVEN);
        let causes: Causes = match (context.has(setting::WSL) || context.on_windows(), is_inside) {
            (true, _) => &[PlatformUnsupported, DriverNotLoaded],
            (false, true) => &[ContainerNoGpu, DriverNotLoaded],
            (false, false) => &[DriverNotLoaded, ContainerNoGpu],
        };
        let summary = "ROCm does not find `/dev/kfd`, which AMD's kernel driver makes";
        // rocminfo asks `lsmod`, which an image may lack, and goes on.
        found.extend(
            from_message(context.log, amd::NO_KFD, causes, summary).filter(|_| !context.has(amd::RUNTIME_STARTS)),
        );
    }
    found
}

/// The answer is the same on every Mac, also where `mps` does the work, so it is no error.
pub fn asks_mac_for_cuda<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let is_answer = pattern!(r"torch\.cuda\.|^\W*False\W*$");
    let line = context.find(torch::NO_GPU, |line| is_answer.is_match(line.excerpt.around()));
    let line = line.filter(|_| context.on_mac() && !context.any_gpu())?;
    Some(Candidate::new(&[GpuVendorMismatch], NO_CUDA_ON_MAC).show([line]).of(torch::ID).warning())
}

/// What usually keeps a framework from such a GPU without a word.
pub fn usual(context: &Context, gpu: OtherGpu, name: Option<PackageId>) -> Causes {
    let described = name.and_then(|name| context.described(name));
    let rocm_build = has_rocm(context) && described.is_none_or(|build| build.cpu_only.is_none() && build.guessed);
    match (gpu, name) {
        (OtherGpu::Unusable, _) => &[NoGpu],
        (OtherGpu::Apple, Some(tensorflow::ID | jax::ID)) => &[CpuOnlyBuild, PythonEmulated],
        (OtherGpu::Apple, Some(torch::ID)) => &[GpuVendorMismatch],
        (OtherGpu::Apple, _) => &[GpuVendorMismatch, PythonEmulated],
        (OtherGpu::Amd, _) if rocm_build && context.has(setting::WSL) => {
            &[LibraryShadowed, ArchUnsupported, DevicesHidden]
        }
        // `rocminfo` lists only a GPU that its user may open.
        (OtherGpu::Amd, _)
            if rocm_build
                && context.saying(amd::OWN_TARGET, &["Name: gfx"]).is_some()
                && !context.has(setting::CONTAINER) =>
        {
            &[ArchUnsupported, DevicesHidden, DevicePermission, GpuVendorMismatch]
        }
        (OtherGpu::Amd, _) if rocm_build => &[DevicePermission, ArchUnsupported, DevicesHidden, GpuVendorMismatch],
        // Intel's compute driver is part of the image, and is often older than the GPU.
        (OtherGpu::Intel, _) if context.has(setting::CONTAINER) => &[DriverTooOld, DevicePermission, GpuVendorMismatch],
        (OtherGpu::Amd | OtherGpu::Intel, _) => &[GpuVendorMismatch],
    }
}

fn wants_cuda(context: &Context, candidate: &Candidate) -> bool {
    let Some(symptom) = candidate.shown.first().copied() else { return false };
    let shows = |messages: &[&Message]| messages.iter().any(|message| candidate.rests_on(context.log, message));
    let of_libraries = registry::cause(candidate.id()).is_some_and(|cause| cause.area == Area::Libraries);
    let cuda_library = missing_driver_library(context).is_some_and(|line| std::ptr::eq(line, symptom))
        || of_libraries && LibraryName::named(symptom.value(0)).is_some();
    // bitsandbytes says "CUDA" of its code for ROCm too.
    let has_both = has_rocm(context) && candidate.by.is_some_and(|by| by.module() == "bitsandbytes");
    let is_said = candidate.symptom.is_some_and(|symptom| symptom.wants_cuda) && !has_both;
    is_said || shows(WANTS_CUDA) || cuda_library || shows(WANTS_CUDA_WITHOUT_ROCM) && !has_rocm(context)
}

/// A laptop shows only its processor's graphics until its card has a driver, and few install NVIDIA's without a card.
fn may_have_both(context: &Context, shown: &Match) -> bool {
    ["Ryzen", "Radeon Graphics", "(TM) Graphics"].iter().any(|name| shown.excerpt.raw().contains(name))
        || context.has_any(&[driver_not_loaded::MODULE_ABSENT, driver_not_loaded::MODULE_UNBUILT])
}

/// Without an NVIDIA GPU, a missing driver, library or CUDA build is one fault: CUDA cannot run here at all.
pub fn reinterpret<'a>(context: &Context<'a>, candidate: Candidate<'a>) -> Candidate<'a> {
    let Some((gpu, shown)) = context.other_gpu else { return candidate };
    let is_own = candidate.id() == PlatformUnsupported || candidate.rests_on(context.log, intel::TORCH_NO_XPU);
    let is_ggml = context.has(programs::OTHER_ENGINE) && candidate.symptom.is_some_and(|symptom| !symptom.wants_cuda);
    let is_own = is_own || candidate.symptom.is_some_and(|symptom| symptom.causes.contains(&GpuVendorMismatch));
    let cpu_build = candidate.id() == CpuOnlyBuild && gpu != OtherGpu::Apple && !is_ggml;
    let is_known = candidate.causes == [GpuVendorMismatch] || candidate.causes == [NoGpu];
    if is_own || !(wants_cuda(context, &candidate) || cpu_build || is_known) {
        return candidate;
    }
    let summary = match gpu {
        OtherGpu::Apple => NO_CUDA_ON_MAC,
        OtherGpu::Amd => "the only GPU that the text shows is AMD's, and the program is not set up for it",
        OtherGpu::Intel => "the only GPU that the text shows is Intel's, and the program is not set up for it",
        OtherGpu::Unusable => "the program needs an NVIDIA GPU, and the text shows none",
    };
    let causes: Causes = match gpu {
        OtherGpu::Unusable => &[NoGpu, DriverNotLoaded],
        OtherGpu::Apple if context.has(cpu_only_build::OF_OTHER_PACKAGE) => &[PlatformUnsupported],
        OtherGpu::Amd | OtherGpu::Intel if may_have_both(context, shown) => &[GpuVendorMismatch, DriverNotLoaded],
        _ => &[GpuVendorMismatch],
    };
    let found = Candidate::new(causes, summary).show(candidate.shown.first().copied()).show([shown]);
    Candidate { severity: candidate.severity, crashes: candidate.crashes, of: candidate.of, by: candidate.by, ..found }
}
