//! A framework has no GPU, and no message says why.

use super::candidate::{Candidate, Causes};
use super::context::Context;
use super::gpu_vendor::OtherGpu;
use super::{ggml, machine, other_gpu, speaker};
use crate::logs::{Match, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::{self, *};
use crate::text::unique;
use crate::vendors::amd;
use crate::vendors::nvidia::causes::driver_stuck;
use crate::vendors::nvidia::messages as nvidia_messages;

pub fn candidates<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    [init_fails, of_program, any_without_gpu, placed_on_cpu, ggml::candidates, unnamed]
        .iter()
        .find_map(|rule| rule(context))
}

pub fn trainer_without_gpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let has_gpu = context.has(torch::TRAINER_NEEDS_AMPERE) || context.any_gpu() || context.on_mac();
    let line = context.log.first(torch::TRAINER_LACKS_BF16).filter(|_| !has_gpu)?;
    let causes = [usual(context, torch::ID), vec![DtypeUnsupported]].concat();
    let summary = "the trainer refuses bfloat16 in the words that it has for a PyTorch without a GPU";
    Some(Candidate::new(&causes, summary).show([line]).of(torch::ID).crash())
}

fn init_fails<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.any(&[driver_stuck::INIT_FAILS, jax::COUNT_FAILS])?;
    let of_jax = context.has(driver_stuck::INIT_FAILS) && context.main() == Some(jax::ID);
    // Without any status, as from JAX's plugin, it may also be the commonest one, which is that there is no device.
    let causes = match context.has(driver_stuck::INIT_FAILS) {
        true => &[DriverStuck, DriverLibraryMismatch, DevicesHidden, DriverTooOld, StubLibcuda, DriverNotLoaded, NoGpu],
        false => {
            &[DevicesHidden, DriverNotLoaded, DriverLibraryMismatch, DriverStuck, DriverTooOld, StubLibcuda, NoGpu]
        }
    };
    let found = Candidate::new(causes, "CUDA does not start, and the message does not say why");
    (of_jax || !context.any_gpu()).then(|| found.show([line]))
}

fn any_without_gpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    context.main_first().find_map(|name| without_gpu(context, name))
}

fn without_gpu<'a>(context: &Context<'a>, name: PackageId) -> Option<Candidate<'a>> {
    let runtime = if name == tensorflow::ID { context.log.first(tensorflow::NO_RUNTIME) } else { None };
    let line = context.no_gpu_line(name).or(runtime)?;
    let asks_a_mac = name == torch::ID && context.on_mac() && !line.raised;
    if asks_a_mac || context.recovers(name, line) || context.is_bystander(name) {
        return None;
    }
    let good = context.gpu_line(name);
    let mut causes =
        if good.is_some() { vec![WrongEnvironment, DevicesHidden, DriverStuck] } else { usual(context, name) };
    let mut summary = format!("{} sees no GPU, and the text does not show why", PACKAGES.title(name));
    if line.says(&["not implemented for"]) {
        causes.insert(usize::from(good.is_none()), TensorsOnCpu);
        summary = "a model in float16 is running on the CPU, and the text does not show why".into();
    } else if line.says(&["Python-"]) && !line.raised {
        // Ultralytics' first line is the same for `device=cpu`.
        causes.insert(1, GpuNotRequested);
        summary = "the program runs on the CPU, and the text does not show why".into();
    }
    let hint = "\"Could not find cuda drivers\" is about CUDA's runtime library, and is printed with a good driver too";
    Some(Candidate::new(&causes, summary).show([line]).show(good).because_if(runtime.is_some(), hint).of(name))
}

fn placed_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let causes = [usual(context, tensorflow::ID), vec![GpuNotRequested]].concat();
    let found = Candidate::new(&causes, "every operation in the placement log ran on the CPU").of(tensorflow::ID);
    (context.placed_only_on_cpu() && !context.has_gpu(tensorflow::ID)).then_some(found)
}

/// A program that does not take its GPU from a framework.
fn of_program<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(programs::PROGRAM_NO_GPU).filter(|_| !context.has(programs::GGML_HAS_GPU))?;
    let program = speaker::marked(context, Some(line)).or(speaker::of_text(context))?;
    let summary = format!("{} finds no GPU, and the text does not show why", speaker::title(program));
    Some(Candidate { by: Some(program), ..Candidate::new(usual_for_program(context, program)?, summary).show([line]) })
}

/// What usually keeps such a program from a GPU. `None` for any other.
fn usual_for_program(context: &Context, program: PackageId) -> Option<Causes> {
    if !["ollama", "vllm", "sglang", "paddle"].contains(&program.module()) {
        return None;
    }
    Some(match (context.other(), program.module()) {
        (Some(OtherGpu::Amd), "vllm" | "sglang") if !other_gpu::has_rocm(context) => {
            &[GpuVendorMismatch, DevicePermission]
        }
        (Some(OtherGpu::Amd), _) => &[ArchUnsupported, DevicePermission, GpuVendorMismatch],
        (Some(_), _) => &[GpuVendorMismatch],
        (None, "paddle") => &[LibraryMissing, DriverNotLoaded, DevicesHidden],
        // Podman before 5 takes `--gpus` and does nothing with it.
        _ if context.saying(setting::CONTAINER, &["podman"]).is_some() && !context.has(setting::CDI_DEVICE) => {
            &[ContainerNoGpu, DevicePermission, DriverTooOld]
        }
        _ if context.has(setting::CONTAINER) && context.has(nvidia_messages::GPU_FLAG) => {
            &[ContainerLostGpu, DriverTooOld, ContainerToolkitMissing]
        }
        _ if context.has(setting::CONTAINER) => &[ContainerNoGpu, ContainerLostGpu, DriverTooOld],
        // From 0.30, its backend for CUDA 12 takes driver 550.
        (None, "ollama") if context.driver().is_some_and(|(driver, _)| driver.0.major() < 550) => {
            &[DriverTooOld, DriverStuck, DevicePermission, LibraryMissing, ArchUnsupported]
        }
        (None, "ollama") if context.on_windows() => &[DriverTooOld, DevicesHidden, LibraryMissing, ArchUnsupported],
        (None, "ollama") => &[
            DriverStuck,
            DriverTooOld,
            DevicePermission,
            DriverNotLoaded,
            LibraryMissing,
            ArchUnsupported,
            CpuOnlyBuild,
        ],
        _ => &[DriverNotLoaded, ContainerNoGpu, DriverStuck, DriverTooOld, ArchUnsupported, DevicesHidden, NoGpu],
    })
}

/// What usually keeps whoever speaks in the text from a GPU.
pub fn likely(context: &Context) -> Vec<CauseId> {
    let speaker = speaker::of_text(context).unwrap_or(torch::ID);
    usual_for_program(context, speaker).map_or_else(|| usual(context, speaker), Vec::from)
}

/// The program does not say which framework it uses.
fn unnamed<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.any(&[programs::PROGRAM_NO_GPU, programs::SAYS_NO_CUDA])?;
    (context.main().is_none() && !context.any_gpu()).then(|| unexplained(context, line))
}

/// For a line which says only that the program has no GPU.
pub fn unexplained<'a>(context: &Context<'a>, line: &'a Match) -> Candidate<'a> {
    let causes = usual(context, context.main().unwrap_or(torch::ID));
    Candidate::new(&causes, "the program sees no GPU, and the text does not show why").show([line])
}

/// What usually keeps each framework from a GPU without a word.
fn usual(context: &Context, name: PackageId) -> Vec<CauseId> {
    if let Some(gpu) = context.other() {
        return other_gpu::usual(context, gpu, context.mentions(name).then_some(name)).to_vec();
    }
    let described = context.described(name);
    let plugin = context.find(setting::LISTED_PACKAGE, |line| line.value(0).starts_with("jax-cuda"));
    let gpu_package = described.as_ref().is_some_and(|build| build.package.ends_with("-gpu"));
    let cuda_build = match name {
        torch::ID => {
            described.as_ref().is_some_and(|build| !build.guessed)
                || context.has_any(&[torch::BUILT_WITH_CUDA, torch::NO_NVML])
                || context.saying(torch::NO_GPU, &["ProcessGroupNCCL", "nccl2"]).is_some()
        }
        tensorflow::ID => gpu_package || context.has_any(&[tensorflow::CUDA_BUILD, tensorflow::ONLY_XLA_GPU]),
        jax::ID => plugin.is_some() || context.has_any(&[jax::PLUGIN_FAILS, jax::KNOWS_CUDA]),
        _ => false,
    };
    let build: Causes = if cuda_build { &[] } else { &[CpuOnlyBuild] };
    let libraries: Causes =
        if name == torch::ID { &[] } else { &[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch] };
    let versions = context.driver_cuda().zip(described.and_then(|described| described.cuda));
    let known_new = versions.is_some_and(|(driver, build)| driver.runs(&build));
    let old: Causes = if known_new || name == tensorflow::ID { &[] } else { &[DriverTooOld] };
    let another_works = PACKAGES.engines().any(|other| other != name && speaker::is_praised(context, other.module()));
    let has_driver =
        context.driver_alive().is_some() || context.driver().is_some() || context.any_gpu() || another_works;
    let driver: Causes =
        if has_driver { &[DevicesHidden, DriverStuck] } else { &[DriverNotLoaded, DevicesHidden, NoGpu] };
    // Most machines have one GPU, and a number is often copied from a script for another.
    let skips_first = |line: &Match| line.value(0).parse::<u8>().is_ok_and(|number| number > 0);
    let chooses_another =
        context.gpu_count().is_none() && context.find(nvidia_messages::VISIBLE, skips_first).is_some();
    let setting: Causes = if chooses_another { &[DevicesHidden] } else { &[] };
    unique([setting, of_the_place(context, cuda_build), build, libraries, old, driver].concat())
}

/// The causes that the place where the program runs suggests.
fn of_the_place(context: &Context, cuda_build: bool) -> Causes {
    if context.has(setting::IMAGE_BUILD) {
        &[ContainerNoGpu]
    } else if context.has(amd::ROCM) {
        &[DevicePermission, ArchUnsupported]
    } else if context.driver_alive().is_some() || context.any_gpu() || context.has(nvidia_messages::JETSON) {
        &[]
    } else if machine::shows_no_card(context) {
        &[NoGpu]
    } else if context.saying(setting::CONTAINER, &["singularity", "apptainer"]).is_some()
        && !context.has(nvidia_messages::GPU_FLAG)
    {
        &[ContainerNoGpu, GpuNotAllocated]
    } else if context.has(setting::HOSTED) && context.main() != Some(torch::ID) {
        // PyTorch brings its own CUDA, and any other framework that a notebook pins may not fit the runtime's.
        match context.has(setting::RUNTIME_HAS_GPU) {
            true => &[LibraryVersionMismatch, GpuNotRequested],
            false => &[GpuNotAllocated, LibraryVersionMismatch],
        }
    } else if context.has_any(&[setting::HOSTED, setting::SCHEDULER]) {
        &[GpuNotAllocated]
    } else if context.has(setting::CONTAINER) && !context.has(nvidia_messages::GPU_FLAG) {
        &[ContainerNoGpu]
    } else if context.has(torch::NO_NVML) && context.has(setting::CONTAINER) {
        &[ContainerLostGpu, DevicePermission]
    } else if context.has(torch::NO_NVML) {
        &[DriverLibraryMismatch, DriverNotLoaded, ContainerLostGpu]
    } else if context.has(setting::SUSPENDED) {
        &[DriverStuck]
    } else if context.has(nvidia_messages::SMI_SILENT) && cuda_build {
        &[DriverNotLoaded, DriverLibraryMismatch, ContainerNoGpu]
    } else {
        &[]
    }
}
