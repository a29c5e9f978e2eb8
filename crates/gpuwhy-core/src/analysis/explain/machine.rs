//! Faults of the driver, the card, the container and the scheduler.

use crate::analysis::explain::candidate::{Candidate, Causes, from_message, stated};
use crate::analysis::explain::context::Context;
use crate::analysis::explain::loading::missing_driver_library;
use crate::analysis::explain::other_gpu::has_rocm;
use crate::causes::fork_after_init;
use crate::logs::{Match, setting};
use crate::model::Cause;
use crate::packages::{jax, programs, torch};
use crate::report::Area;
use crate::report::CauseId::*;
use crate::text::quote;
use crate::vendors::amd;
use crate::vendors::nvidia::causes::{
    container_lost_gpu, container_no_gpu, container_toolkit_missing, device_permission, devices_hidden,
    driver_not_loaded, driver_stuck, driver_too_old, gpu_exclusive_mode, gpu_hardware_fault, secure_boot, stub_libcuda,
};
use crate::vendors::nvidia::{messages as nvidia_messages, visibility};

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let mut found = stated(context.log, is_of_the_machine);
    if found.is_empty() && !(has_rocm(context) && context.has(amd::NO_KFD)) {
        let rules = [stub, too_old, busy, wedged, nvml_fails, absent, insufficient];
        found.extend(rules.iter().find_map(|rule| rule(context)));
    }
    for one in &mut found {
        one.crashes |= context.has(container_toolkit_missing::HOOK_FAILS);
    }
    found
}

pub fn is_of_the_machine(cause: &Cause) -> bool {
    matches!(cause.area, Area::Gpu | Area::Driver)
}

fn stub<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let folder = context.log.first(stub_libcuda::STUB_FOLDER).filter(|_| !context.any_gpu())?;
    let symptom = context.log.any(&[
        driver_stuck::INIT_FAILS,
        driver_too_old::INSUFFICIENT,
        driver_not_loaded::NO_DRIVER,
        torch::NO_GPU,
        programs::SAYS_NO_CUDA,
        jax::COUNT_FAILS,
    ]);
    let summary = "CUDA does not start, and the library that is found seems to be the toolkit's placeholder";
    Some(Candidate::new(&[StubLibcuda, DriverStuck], summary).show([symptom?, folder]))
}

fn too_old<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    if let Some(line) = log.first(driver_too_old::COMPAT_REFUSED) {
        // An upgrade without a restart gives the same error, but then nvidia-smi fails too.
        let causes: Causes = match (context.driver_alive(), context.has(setting::CONTAINER)) {
            (Some(_), _) => &[DriverTooOld],
            (None, true) => &[DriverTooOld, DriverLibraryMismatch],
            (None, false) => &[DriverLibraryMismatch, DriverTooOld],
        };
        let summary = "CUDA's driver library is newer than the driver in the kernel, and this GPU does not allow that";
        return Some(Candidate::new(causes, summary).show([line]).show(context.driver().map(|(_, line)| line)));
    }
    let summary = "the program has code that the driver must compile, and the driver is too old to read it";
    Some(from_message(log, driver_too_old::PTX_TOO_NEW, &[DriverTooOld], summary)?.crash())
}

/// CUDA's runtime says this of an old driver, and also of none at all.
fn insufficient<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let causes: Causes = match context.driver() {
        Some(_) => &[DriverTooOld],
        None if context.has(setting::HOSTED) => &[GpuNotAllocated, DriverTooOld],
        None if context.has(setting::CONTAINER) => &[DriverTooOld, ContainerNoGpu],
        None => &[DriverTooOld, DriverNotLoaded, ContainerNoGpu, NoGpu],
    };
    let found = from_message(
        context.log,
        driver_too_old::INSUFFICIENT,
        causes,
        "CUDA finds no driver that is new enough for this build",
    )?;
    Some(found.show(context.driver().map(|(_, line)| line)))
}

fn busy<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.any(&[gpu_exclusive_mode::BUSY, gpu_exclusive_mode::CONTEXT_REFUSED])?;
    let causes: Causes = match (context.has(gpu_exclusive_mode::EXCLUSIVE), context.has(nvidia_messages::SMI_LOAD)) {
        (true, _) => &[GpuExclusiveMode],
        // The table has a column for the mode.
        (false, true) => &[MemoryHeldByOthers, DriverStuck, GpuExclusiveMode],
        (false, false) => &[GpuExclusiveMode, MemoryHeldByOthers, DriverStuck],
    };
    let found = Candidate::new(causes, "the GPU admits no further process")
        .show([line])
        .show_first(context.log, &[gpu_exclusive_mode::EXCLUSIVE]);
    let skipped = context.log.all(gpu_exclusive_mode::DEVICE_SKIPPED);
    let mut refusals =
        context.log.all(gpu_exclusive_mode::BUSY).iter().chain(context.log.all(gpu_exclusive_mode::CONTEXT_REFUSED));
    let only_skips = refusals.all(|one| !one.raised && skipped.iter().any(|skip| skip.line == one.line));
    Some(if only_skips && !context.has(gpu_exclusive_mode::NO_DEVICE_LEFT) {
        found.warning().because(["JAX leaves that GPU out, and the text does not show that it was the last one"])
    } else {
        found.crash()
    })
}

fn wedged<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    if log
        .any(&[driver_not_loaded::MODULE_ABSENT, driver_not_loaded::MODULE_UNBUILT, container_lost_gpu::NVML_UNKNOWN])
        .is_some()
    {
        return None;
    }
    let found =
        from_message(log, driver_stuck::UNKNOWN_ERROR, &[DriverStuck], "the driver is there, but CUDA does not start")
            .map(|found| {
                let blames = found.shown[0].says(&["may be due"]);
                found.because(
                    blames.then_some("the message blames `CUDA_VISIBLE_DEVICES`, but the usual cause is a suspend"),
                )
            });
    found.or_else(|| {
        from_message(
            log,
            device_permission::OS_CALL_FAILS,
            &[DevicePermission, DriverStuck],
            "the system refuses one of the driver's calls",
        )
    })
}

fn nvml_fails<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let blocked = from_message(
        log,
        device_permission::NVML_BLOCKED,
        &[DevicePermission, DriverTooOld],
        "the system keeps this program from the GPU",
    );
    let Some(line) = log.first(container_lost_gpu::NVML_UNKNOWN) else { return blocked };
    let worked = context.driver_alive().filter(|alive| alive.first < line.last);
    let causes: Causes = match worked.is_some() || context.has(setting::RELOADED) {
        true => &[ContainerLostGpu],
        false => &[ContainerLostGpu, DevicePermission, ContainerNoGpu],
    };
    Some(
        Candidate::new(causes, "the driver is there, but this container may not, or may no longer, open the GPU")
            .show([line])
            .show(worked),
    )
}

/// The value of `CUDA_VISIBLE_DEVICES`, if it leaves no GPU.
fn hiding<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let line = context.log.all(nvidia_messages::VISIBLE).iter().max_by_key(|line| line.last)?;
    let first = visibility::items(line.value(0)).next().unwrap_or_default();
    let is_beyond = first.parse::<usize>().is_ok_and(|number| context.gpu_count().is_some_and(|count| number >= count));
    // A script's line can have a placeholder in place of the value.
    let hides = is_beyond || (visibility::names_no_gpu(first) && !first.contains(['$', '{', '%']));
    hides.then_some(line)
}

/// No driver, or a driver that offers no GPU. Where the program runs decides what that means.
fn absent<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    // Under ROCm, NVIDIA's tools are bound to fail.
    let rocm = has_rocm(context);
    let no_module = log.any(&[driver_not_loaded::MODULE_UNBUILT, driver_not_loaded::MODULE_ABSENT]).filter(|_| !rocm);
    let no_library = log
        .any(&[container_no_gpu::SEES_NO_DRIVER, driver_not_loaded::NO_DRIVER])
        .or_else(|| missing_driver_library(log));
    let no_library = no_library.or(log
        .first(nvidia_messages::NO_SMI)
        .filter(|_| !rocm && !context.any_gpu() && !context.has(nvidia_messages::JETSON) && !context.on_windows()));
    let no_device =
        log.any(&[devices_hidden::NO_DEVICE, container_no_gpu::NODE_ABSENT, gpu_hardware_fault::SMI_NO_DEVICES]);
    let no_gpu =
        || context.any_no_gpu_line().or(log.any(&[programs::PROGRAM_NO_GPU, fork_after_init::NOT_INITIALISED]));
    if let Some((setting, symptom)) =
        hiding(context).filter(|_| no_module.or(no_library).is_none()).zip(no_device.or_else(no_gpu))
    {
        let summary = format!("`CUDA_VISIBLE_DEVICES={}` hides every GPU", quote(setting.value(0)));
        let causes: Causes =
            if context.has(setting::SCHEDULER) { &[GpuNotAllocated, DevicesHidden] } else { &[DevicesHidden] };
        return Some(Candidate::new(causes, summary).show([symptom, setting]).blames(visibility::VARIABLE));
    }
    let symptom = no_module.or(no_library).or(no_device)?;
    if no_library.is_none() && rocm {
        let causes: Causes = match context.has(setting::CONTAINER) {
            true => &[ContainerNoGpu, DevicePermission, ArchUnsupported, DevicesHidden],
            false => &[DevicePermission, ArchUnsupported, DevicesHidden],
        };
        return Some(Candidate::new(causes, "ROCm finds no GPU that it can use").show([symptom]));
    }
    let alive = context.driver_alive();
    let in_container = log.any(&[container_no_gpu::SEES_NO_DRIVER, setting::CONTAINER]);
    let no_driver = "the program finds no NVIDIA driver";
    let (causes, summary, supporting): (Causes, &str, _) = if context.has(driver_not_loaded::MODULE_UNBUILT)
        && !context.has(secure_boot::TURNED_ON)
        && !context.has(setting::HOSTED)
    {
        (
            &[DriverNotLoaded],
            "the running kernel has no NVIDIA module that it can load",
            log.first(driver_not_loaded::MODULE_ABSENT),
        )
    } else if context.has(setting::HOSTED) && alive.is_none() {
        (&[GpuNotAllocated], "this hosted notebook runs on a machine without a GPU", log.first(setting::HOSTED))
    } else if context.has(nvidia_messages::NO_NVIDIA_CARD)
        && !context.has(nvidia_messages::NVIDIA_CARD)
        && alive.is_none()
    {
        (
            &[NoGpu, DriverNotLoaded],
            "the program needs an NVIDIA GPU, and the text shows none",
            log.first(nvidia_messages::NO_NVIDIA_CARD),
        )
    } else if context.has(container_toolkit_missing::HOOK_FAILS) {
        (&[DriverNotLoaded, ContainerToolkitMissing], "the container runtime finds no NVIDIA driver on its host", None)
    } else if no_module.is_some() && context.has(secure_boot::TURNED_ON) {
        (
            &[SecureBoot, DriverNotLoaded],
            "NVIDIA's kernel module is not loaded, and Secure Boot is on",
            log.first(secure_boot::TURNED_ON),
        )
    } else if in_container.is_some() && (no_library.is_some() || context.has(container_no_gpu::NODE_ABSENT)) {
        let causes: Causes =
            match (context.has(nvidia_messages::GPU_FLAG), context.has(setting::SCHEDULER) || no_module.is_some()) {
                (true, _) => &[ContainerNoGpu, ContainerToolkitMissing, LibraryNotOnPath],
                (false, true) => &[ContainerNoGpu, GpuNotAllocated, DriverNotLoaded],
                (false, false) if context.has(container_no_gpu::SEES_NO_DRIVER) => &[ContainerNoGpu],
                (false, false) => &[ContainerNoGpu, GpuNotAllocated],
            };
        (causes, "the container has not been given NVIDIA's driver", in_container)
    } else if context.has(setting::SCHEDULER) && !context.has(nvidia_messages::SMI_GPU) {
        (
            &[GpuNotAllocated, DevicesHidden],
            "the job sees no GPU, as when it asked the scheduler for none",
            log.first(setting::SCHEDULER),
        )
    } else if no_module.is_some() {
        let causes: Causes = match (
            context.has(secure_boot::TURNED_OFF) || context.on_windows() || context.has(setting::WSL),
            context.has(nvidia_messages::NVIDIA_CARD),
        ) {
            (true, true) => &[DriverNotLoaded],
            (true, false) => &[DriverNotLoaded, NoGpu],
            (false, true) => &[DriverNotLoaded, SecureBoot],
            (false, false) => &[DriverNotLoaded, SecureBoot, GpuNotAllocated, NoGpu],
        };
        (causes, "NVIDIA's kernel driver is not running", None)
    } else if no_library.is_some() && alive.is_some() {
        (
            &[LibraryNotOnPath, ContainerNoGpu, LibraryMissing],
            "the driver runs, but the program does not find its library",
            alive,
        )
    } else if no_library.is_some() {
        (&[DriverNotLoaded, NoGpu, ContainerNoGpu, GpuNotAllocated], no_driver, None)
    } else if context.has(gpu_hardware_fault::SMI_NO_DEVICES) {
        (&[GpuHardwareFault, GpuNotAllocated, DriverTooOld], "the driver runs, and finds no GPU that it can use", None)
    } else if context.has(container_no_gpu::NODE_ABSENT) {
        (&[ContainerNoGpu, DriverStuck, GpuNotAllocated], "the driver's device files are not there", None)
    } else if alive.is_some() {
        (&[DevicesHidden, DriverStuck, GpuNotAllocated], "the driver works, but shows this program no GPU", alive)
    } else if context.has(setting::WSL) {
        let causes = &[DevicesHidden, LinuxDriverInWsl, ContainerNoGpu, DriverNotLoaded, NoGpu];
        (causes, "CUDA starts, and shows this program no GPU", log.first(setting::WSL))
    } else {
        let causes = &[DevicesHidden, GpuNotAllocated, ContainerNoGpu, DriverNotLoaded, NoGpu];
        (causes, "CUDA starts, and shows this program no GPU", log.first(nvidia_messages::VISIBLE))
    };
    Some(Candidate::new(causes, summary).show([symptom]).show(supporting))
}
