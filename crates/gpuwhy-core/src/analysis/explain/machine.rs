//! Faults of the driver, the card, the container and the scheduler.

use super::candidate::{Candidate, Causes, from_message, stated};
use super::context::Context;
use super::loading::missing_driver_library;
use super::other_gpu::has_rocm;
use crate::causes::fork_after_init;
use crate::logs::{Match, setting};
use crate::model::Cause;
use crate::packages::{jax, programs, torch};
use crate::report::Area;
use crate::report::CauseId::*;
use crate::text::quote;
use crate::vendors::amd;
use crate::vendors::nvidia::causes::driver_not_loaded::{MODULE_ABSENT, MODULE_UNBUILT, NO_DRIVER};
use crate::vendors::nvidia::causes::{
    container_lost_gpu, container_no_gpu, container_toolkit_missing, device_permission, devices_hidden, driver_stuck,
    driver_too_old, gpu_exclusive_mode, gpu_hardware_fault, secure_boot, stub_libcuda,
};
use crate::vendors::nvidia::{messages as nvidia_messages, visibility};

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let mut found = stated(context.log, is_of_the_machine);
    if found.is_empty() && !(has_rocm(context) && context.has(amd::NO_KFD)) {
        let rules = [stub, too_old, busy, stuck, nvml_fails, hidden, absent, insufficient];
        found.extend(rules.iter().find_map(|rule| rule(context)));
    }
    for candidate in &mut found {
        candidate.crashes |= context.has(container_toolkit_missing::HOOK_FAILS);
    }
    found
}

pub fn is_of_the_machine(cause: &Cause) -> bool {
    matches!(cause.area, Area::Gpu | Area::Driver)
}

fn stub<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let folder = context.log.first(stub_libcuda::STUB_FOLDER)?;
    let of_cuda = context.log.any(&[driver_stuck::INIT_FAILS, driver_too_old::INSUFFICIENT, NO_DRIVER]);
    let symptom = of_cuda.or(context.log.any(&[torch::NO_GPU, programs::SAYS_NO_CUDA, jax::COUNT_FAILS]))?;
    let summary = "CUDA does not start, and the library that is found seems to be the toolkit's placeholder";
    (!context.any_gpu()).then(|| Candidate::new(&[StubLibcuda, DriverStuck], summary).show([symptom, folder]))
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

pub fn shows_no_card(context: &Context) -> bool {
    context.has(nvidia_messages::NO_NVIDIA_CARD) && !context.has(nvidia_messages::NVIDIA_CARD)
}

/// Many reports link to a hosted notebook, which has neither a user's home nor a GeForce card.
pub fn shows_own_pc(context: &Context) -> bool {
    let has_geforce =
        context.saying(nvidia_messages::NVIDIA_CARD, &["GeForce", "GTX", "RTX 2", "RTX 3", "RTX 4", "RTX 5"]).is_some();
    has_geforce || context.saying(setting::LINUX, &["/home/"]).is_some()
}

fn shows_place(context: &Context) -> bool {
    context.on_windows() || context.has_any(&[setting::WSL, setting::CONTAINER, setting::SCHEDULER])
}

/// CUDA's runtime says this of an old driver, and also of none at all.
fn insufficient<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let causes: Causes = match context.driver() {
        Some(_) => &[DriverTooOld],
        None if shows_no_card(context) => &[NoGpu, DriverTooOld, DriverNotLoaded],
        None if context.has(setting::HOSTED) => &[GpuNotAllocated, DriverTooOld],
        None if context.has(setting::CONTAINER) => &[DriverTooOld, ContainerNoGpu],
        None => &[DriverTooOld, DriverNotLoaded, ContainerNoGpu, NoGpu],
    };
    let summary = "CUDA finds no driver that is new enough for this build";
    let found = from_message(context.log, driver_too_old::INSUFFICIENT, causes, summary)?;
    Some(found.show(context.driver().map(|(_, line)| line)))
}

fn busy<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    use gpu_exclusive_mode::{BUSY, CONTEXT_REFUSED, DEVICE_SKIPPED, EXCLUSIVE, NO_DEVICE_LEFT};
    let log = context.log;
    let line = log.any(&[BUSY, CONTEXT_REFUSED])?;
    let causes: Causes = match (log.has(EXCLUSIVE), log.has(nvidia_messages::SMI_LOAD)) {
        (true, _) => &[GpuExclusiveMode],
        // nvidia-smi's table has a column for the mode.
        (false, true) => &[MemoryHeldByOthers, DriverStuck, GpuExclusiveMode],
        (false, false) => &[GpuExclusiveMode, MemoryHeldByOthers, DriverStuck],
    };
    let found = Candidate::new(causes, "the GPU admits no further process").show([line]).show(log.first(EXCLUSIVE));
    let is_skip = |line: &Match| !line.raised && log.all(DEVICE_SKIPPED).iter().any(|skip| skip.line == line.line);
    let goes_on = log.all(BUSY).iter().chain(log.all(CONTEXT_REFUSED)).all(is_skip) && !log.has(NO_DEVICE_LEFT);
    let reason = "JAX leaves that GPU out, and the text does not show that it was the last one";
    Some(if goes_on { found.warning().because([reason]) } else { found.crash() })
}

fn stuck<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    if context.has_any(&[MODULE_ABSENT, MODULE_UNBUILT, container_lost_gpu::NVML_UNKNOWN]) {
        return None;
    }
    if let Some(line) = context.log.first(driver_stuck::UNKNOWN_ERROR) {
        let found = Candidate::new(&[DriverStuck], "the driver is there, but CUDA does not start").show([line]);
        let reason = "the message blames `CUDA_VISIBLE_DEVICES`, but the usual cause is a suspend";
        return Some(found.because_if(line.says(&["may be due"]), reason));
    }
    let summary = "the system refuses one of the driver's calls";
    from_message(context.log, device_permission::OS_CALL_FAILS, &[DevicePermission, DriverStuck], summary)
}

fn nvml_fails<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let Some(line) = context.log.first(container_lost_gpu::NVML_UNKNOWN) else {
        let summary = "the system keeps this program from the GPU";
        return from_message(context.log, device_permission::NVML_BLOCKED, &[DevicePermission, DriverTooOld], summary);
    };
    let worked = context.driver_alive().filter(|alive| alive.first < line.last);
    let lost = worked.is_some() || context.has(setting::RELOADED);
    let causes: Causes = if lost { &[ContainerLostGpu] } else { &[ContainerLostGpu, DevicePermission, ContainerNoGpu] };
    let summary = "the driver is there, but this container may not, or may no longer, open the GPU";
    Some(Candidate::new(causes, summary).show([line]).show(worked))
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

/// A line that shows the kernel module missing. Under ROCm, NVIDIA's tools are bound to fail.
fn no_module<'a>(context: &Context<'a>) -> Option<&'a Match> {
    if has_rocm(context) { None } else { context.log.any(&[MODULE_UNBUILT, MODULE_ABSENT]) }
}

/// A line that shows the driver's library missing, or `nvidia-smi` where it would come with that.
fn no_library<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let smi_is_due = !has_rocm(context) && !context.has(nvidia_messages::JETSON) && !context.on_windows();
    let no_smi = if smi_is_due && !context.any_gpu() { context.log.first(nvidia_messages::NO_SMI) } else { None };
    context.log.any(&[container_no_gpu::SEES_NO_DRIVER, NO_DRIVER]).or(missing_driver_library(context)).or(no_smi)
}

fn no_device<'a>(context: &Context<'a>) -> Option<&'a Match> {
    context.log.any(&[devices_hidden::NO_DEVICE, container_no_gpu::NODE_ABSENT, gpu_hardware_fault::SMI_NO_DEVICES])
}

fn hidden<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let variable = hiding(context)?;
    if no_module(context).or(no_library(context)).is_some() {
        return None;
    }
    let of_program = context.log.any(&[programs::PROGRAM_NO_GPU, fork_after_init::NOT_INITIALISED]);
    let symptom = no_device(context).or(context.any_no_gpu_line()).or(of_program)?;
    let summary = format!("`CUDA_VISIBLE_DEVICES={}` hides every GPU", quote(variable.value(0)));
    let in_job = context.has(setting::SCHEDULER);
    let causes: Causes = if in_job { &[GpuNotAllocated, DevicesHidden] } else { &[DevicesHidden] };
    Some(Candidate::new(causes, summary).show([symptom, variable]).blames(visibility::VARIABLE))
}

/// No driver, or a driver that offers no GPU. Where the program runs decides what that means.
fn absent<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let symptom = no_module(context).or(no_library(context)).or(no_device(context))?;
    let mut found = by_place(context).unwrap_or_else(|| by_symptom(context));
    found.shown.insert(0, symptom);
    Some(found)
}

/// Why the driver or the GPU is absent, where the text shows what kind of place the program runs in.
fn by_place<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let (no_module, no_library) = (no_module(context).is_some(), no_library(context).is_some());
    let alive = context.driver_alive().is_some();
    let in_container = log.any(&[container_no_gpu::SEES_NO_DRIVER, setting::CONTAINER]);
    let found = |causes: Causes, summary: &str, line| Some(Candidate::new(causes, summary).show(line));
    if !no_library && has_rocm(context) {
        let container: Causes =
            if log.has(setting::CONTAINER) && !log.has(amd::KFD_GIVEN) { &[ContainerNoGpu] } else { &[] };
        let first = if log.has(setting::WSL) { LibraryShadowed } else { DevicePermission };
        let first = if context.on_windows() { IntegratedGpuFirst } else { first };
        let causes = [container, &[first, ArchUnsupported, DevicesHidden]].concat();
        Some(Candidate::new(&causes, "ROCm finds no GPU that it can use"))
    } else if log.has(MODULE_UNBUILT) && !context.has_any(&[secure_boot::TURNED_ON, setting::HOSTED]) {
        found(&[DriverNotLoaded], "the running kernel has no NVIDIA module that it can load", log.first(MODULE_ABSENT))
    } else if log.has(setting::HOSTED) && !alive && shows_own_pc(context) {
        let summary =
            "the program finds no GPU, and the text names both a hosted notebook and a machine of the user's own";
        found(&[GpuNotAllocated, DriverNotLoaded, DevicesHidden], summary, log.first(setting::HOSTED))
    } else if log.has(setting::HOSTED) && !alive {
        found(&[GpuNotAllocated], "this hosted notebook runs on a machine without a GPU", log.first(setting::HOSTED))
    } else if log.has(setting::HOSTED_LINK) && !alive && !shows_own_pc(context) && !shows_place(context) {
        let summary = "the program finds no GPU, and the text links to a hosted notebook but does not say where it ran";
        found(&[GpuNotAllocated, DriverNotLoaded, DevicesHidden, NoGpu], summary, log.first(setting::HOSTED_LINK))
    } else if shows_no_card(context) && !alive {
        let summary = "the program needs an NVIDIA GPU, and the text shows none";
        found(&[NoGpu, DriverNotLoaded], summary, log.first(nvidia_messages::NO_NVIDIA_CARD))
    } else if log.has(container_toolkit_missing::HOOK_FAILS) {
        let summary = "the container runtime finds no NVIDIA driver on its host";
        let has_driver = alive || context.driver().is_some();
        let causes: Causes = match has_driver || log.has(container_toolkit_missing::CONFINED_DOCKER) {
            true => &[ContainerToolkitMissing, DriverNotLoaded],
            false => &[DriverNotLoaded, ContainerToolkitMissing, NoGpu],
        };
        found(causes, summary, None)
    } else if no_module && log.has(secure_boot::TURNED_ON) {
        let summary = "NVIDIA's kernel module is not loaded, and Secure Boot is on";
        found(&[SecureBoot, DriverNotLoaded], summary, log.first(secure_boot::TURNED_ON))
    } else if in_container.is_some() && (no_library || log.has(container_no_gpu::NODE_ABSENT)) {
        let causes: Causes = match (log.has(nvidia_messages::GPU_FLAG), log.has(setting::SCHEDULER) || no_module) {
            (true, _) => &[ContainerNoGpu, ContainerToolkitMissing, LibraryNotOnPath],
            (false, true) => &[ContainerNoGpu, GpuNotAllocated, DriverNotLoaded],
            (false, false) if log.has(container_no_gpu::SEES_NO_DRIVER) => &[ContainerNoGpu],
            (false, false) => &[ContainerNoGpu, GpuNotAllocated, NoGpu],
        };
        found(causes, "the container has not been given NVIDIA's driver", in_container)
    } else if log.has(setting::SCHEDULER) && !log.has(nvidia_messages::SMI_GPU) {
        let summary = "the job sees no GPU, as when it asked the scheduler for none";
        found(&[GpuNotAllocated, DevicesHidden], summary, log.first(setting::SCHEDULER))
    } else {
        None
    }
}

/// Why the driver or the GPU is absent, from what is missing alone.
fn by_symptom<'a>(context: &Context<'a>) -> Candidate<'a> {
    let (log, alive, no_library) = (context.log, context.driver_alive(), no_library(context).is_some());
    let in_container = log.has(setting::CONTAINER) && !log.has(setting::WSL);
    let shows_none = "CUDA starts, and shows this program no GPU";
    let (causes, summary, supporting): (Causes, &str, _) = if no_module(context).is_some() {
        let no_secure_boot = context.has_any(&[secure_boot::TURNED_OFF, setting::WSL]) || context.on_windows();
        let causes: Causes = match (no_secure_boot, log.has(nvidia_messages::NVIDIA_CARD)) {
            (true, true) => &[DriverNotLoaded],
            (true, false) => &[DriverNotLoaded, NoGpu],
            (false, true) => &[DriverNotLoaded, SecureBoot],
            (false, false) => &[DriverNotLoaded, SecureBoot, GpuNotAllocated, NoGpu],
        };
        (causes, "NVIDIA's kernel driver is not running", None)
    } else if no_library && alive.is_some() {
        let causes = &[LibraryNotOnPath, ContainerNoGpu, LibraryMissing];
        (causes, "the driver runs, but the program does not find its library", alive)
    } else if no_library {
        let causes: Causes = match log.has(nvidia_messages::NVIDIA_CARD) {
            true => &[DriverNotLoaded, ContainerNoGpu, GpuNotAllocated],
            false => &[DriverNotLoaded, NoGpu, ContainerNoGpu, GpuVendorMismatch, GpuNotAllocated],
        };
        (causes, "the program finds no NVIDIA driver", None)
    } else if log.has(gpu_hardware_fault::SMI_NO_DEVICES) {
        (&[GpuHardwareFault, GpuNotAllocated, DriverTooOld], "the driver runs, and finds no GPU that it can use", None)
    } else if log.has(container_no_gpu::NODE_ABSENT) {
        (&[ContainerNoGpu, DriverStuck, GpuNotAllocated], "the driver's device files are not there", None)
    } else if log.has(setting::WSL) && (alive.is_some() || context.any_gpu()) {
        (&[LinuxDriverInWsl, DevicesHidden], "the driver of Windows works, and this program is shown no GPU", alive)
    } else if alive.is_some() {
        (&[DevicesHidden, DriverStuck, GpuNotAllocated], "the driver works, but shows this program no GPU", alive)
    } else if in_container && log.has(nvidia_messages::GPU_FLAG) {
        let causes = &[ContainerLostGpu, DevicesHidden, ContainerNoGpu, DriverNotLoaded];
        (
            causes,
            "the text asks for a GPU for the container, and CUDA shows it none",
            log.first(nvidia_messages::GPU_FLAG),
        )
    } else if let Some(had_one) = log.any(&[programs::STOPS_USING_GPU, programs::OFFLOADED]).filter(|_| in_container) {
        (&[ContainerLostGpu, DriverStuck, DevicesHidden], shows_none, Some(had_one))
    } else if let Some(wsl) = log.first(setting::WSL) {
        (&[LinuxDriverInWsl, DevicesHidden, ContainerNoGpu, DriverNotLoaded, NoGpu], shows_none, Some(wsl))
    } else {
        let causes = &[DevicesHidden, GpuNotAllocated, ContainerNoGpu, DriverNotLoaded, NoGpu];
        (causes, shows_none, log.first(nvidia_messages::VISIBLE))
    };
    Candidate::new(causes, summary).show(supporting)
}
