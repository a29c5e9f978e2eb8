//! A framework has no GPU, and no message says why.

use crate::analysis::explain::candidate::{Candidate, Causes};
use crate::analysis::explain::context::Context;
use crate::analysis::explain::{ggml, other_gpu};
use crate::facts::Placed;
use crate::logs::setting;
use crate::package_id::PackageId;
use crate::packages::{jax, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId;
use crate::report::CauseId::*;
use crate::text::unique;
use crate::vendors::amd;
use crate::vendors::nvidia::causes::driver_stuck;
use crate::vendors::nvidia::messages as nvidia_messages;

/// What usually keeps each framework from a GPU without a word.
fn usual(context: &Context, name: PackageId) -> Vec<CauseId> {
    if let Some(gpu) = context.other() {
        return other_gpu::usual(context, gpu, context.mentions(name).then_some(name)).to_vec();
    }
    let cuda_build = match name {
        torch::ID => {
            context.described(torch::ID).is_some_and(|one| !one.guessed) || context.has(torch::BUILT_WITH_CUDA)
        }
        tensorflow::ID => {
            context.has(tensorflow::CUDA_BUILD)
                || context.has(tensorflow::ONLY_XLA_GPU)
                || context.described(name).is_some_and(|one| one.package.ends_with("-gpu"))
        }
        jax::ID => {
            context.has(jax::PLUGIN_FAILS)
                || context.log.all(setting::LISTED_PACKAGE).iter().any(|line| line.value(0).starts_with("jax-cuda"))
        }
        _ => false,
    };
    let place = of_the_place(context, cuda_build);
    let build: Causes = if cuda_build { &[] } else { &[CpuOnlyBuild] };
    let libraries: Causes =
        if name == torch::ID { &[] } else { &[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch] };
    let known_new = context
        .driver_cuda()
        .zip(context.described(name).and_then(|one| one.cuda))
        .is_some_and(|((driver, _), build)| driver.runs(&build));
    let old: Causes = if known_new || name == tensorflow::ID { &[] } else { &[DriverTooOld] };
    let driver: Causes = if context.driver_alive().or(context.driver().map(|(_, line)| line)).is_some() {
        &[DevicesHidden, DriverStuck]
    } else {
        &[DriverNotLoaded, DevicesHidden, NoGpu]
    };
    unique([place, build, libraries, old, driver].concat())
}

pub fn candidates<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let without = |name: PackageId| {
        let runtime = log.first(tensorflow::NO_RUNTIME).filter(|_| name == tensorflow::ID);
        let line = context
            .no_gpu_line(name)
            .or(runtime)
            .filter(|line| !context.recovers(name, line) && !context.is_bystander(name))?;
        if name == torch::ID && context.on_mac() && !line.raised {
            return None;
        }
        let elsewhere = context.gpu_line(name);
        let causes =
            if elsewhere.is_some() { vec![WrongEnvironment, DevicesHidden, DriverStuck] } else { usual(context, name) };
        let found =
            Candidate::new(&causes, format!("{} sees no GPU, and the text does not show why", PACKAGES.title(name)));
        let misleading = runtime.map(|_| "\"Could not find cuda drivers\" is about CUDA's runtime library, and is printed with a good driver too");
        Some(found.show([line]).show(elsewhere).because(misleading).of(name))
    };
    let init = || {
        let causes = &[DriverStuck, DriverLibraryMismatch, DevicesHidden, StubLibcuda, DriverNotLoaded, NoGpu];
        let line = log.any(&[driver_stuck::INIT_FAILS, jax::COUNT_FAILS])?;
        Some(Candidate::new(causes, "CUDA does not start, and the message does not say why").show([line]))
    };
    let placed = || {
        let on_cpu = !context.placement.is_empty()
            && !context.placement.iter().any(Placed::on_gpu)
            && !context.has_gpu(tensorflow::ID);
        let causes = [&usual(context, tensorflow::ID)[..], &[GpuNotRequested]].concat();
        on_cpu
            .then(|| Candidate::new(&causes, "every operation in the placement log ran on the CPU").of(tensorflow::ID))
    };
    let unnamed = || {
        let line = log
            .any(&[programs::PROGRAM_NO_GPU, programs::SAYS_NO_CUDA])
            .filter(|_| context.main().is_none() && !context.any_gpu())?;
        Some(
            Candidate::new(&usual(context, torch::ID), "the program sees no GPU, and the text does not show why")
                .show([line]),
        )
    };
    let jax_init = context.has(driver_stuck::INIT_FAILS) && context.main() == Some(jax::ID);
    init()
        .filter(|_| jax_init || !context.any_gpu())
        .or_else(|| context.main().into_iter().chain(PACKAGES.engines()).find_map(without))
        .or_else(placed)
        .or_else(|| ggml::candidates(context))
        .or_else(unnamed)
}

/// What the place where it runs suggests.
fn of_the_place(context: &Context, cuda_build: bool) -> Causes {
    if context.has(amd::ROCM) {
        &[DevicePermission, ArchUnsupported]
    } else if context.driver_alive().is_some() {
        &[]
    } else if context.has(setting::HOSTED) || context.has(setting::SCHEDULER) {
        &[GpuNotAllocated]
    } else if context.has(setting::CONTAINER) && !context.has(nvidia_messages::GPU_FLAG) {
        &[ContainerNoGpu]
    } else if context.has(setting::SUSPENDED) {
        &[DriverStuck]
    } else if context.has(nvidia_messages::SMI_SILENT) && cuda_build {
        &[DriverNotLoaded, DriverLibraryMismatch, ContainerNoGpu]
    } else {
        &[]
    }
}
