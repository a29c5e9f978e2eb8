//! Faults of the program itself, on an installation that works.

use crate::analysis::explain::candidate::{Candidate, from_message, stated};
use crate::analysis::explain::context::Context;
use crate::analysis::explain::machine;
use crate::causes::{gpu_not_requested, op_no_gpu_kernel, setting_ignored};
use crate::packages::{onnxruntime, tensorflow};
use crate::report::CauseId::*;
use crate::vendors::nvidia::causes::devices_hidden;

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let log = context.log;
    let mut found = stated(log, |cause| !machine::is_of_the_machine(cause));
    found.extend([no_kernel, beyond_the_last, not_requested].iter().filter_map(|rule| rule(context)));

    let small = from_message(
        log,
        devices_hidden::SMALL_GPU_IGNORED,
        &[DevicesHidden],
        "TensorFlow leaves this GPU out as too small",
    );

    found.extend(
        small
            .filter(|_| context.no_gpu_line(tensorflow::ID).is_some())
            .map(|one| one.fix([devices_hidden::allow_small_gpus()])),
    );
    let misread = from_message(
        log,
        setting_ignored::GROWTH_MISREAD,
        &[SettingIgnored],
        "`TF_FORCE_GPU_ALLOW_GROWTH` takes only `true` or `false`",
    );
    found.extend(misread.map(|one| one.warning().blames(tensorflow::ALLOW_GROWTH)));
    found
}

fn no_kernel<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    // TensorFlow says the same when it has no GPU at all.
    let has_device = context.no_gpu_line(tensorflow::ID).is_none();
    let found = from_message(
        context.log,
        op_no_gpu_kernel::NO_GPU_KERNEL,
        &[OpNoGpuKernel],
        "one operation has no code for this kind of GPU",
    )
    .filter(|_| has_device)?;
    Some(if context.has(op_no_gpu_kernel::RUNS_ON_CPU_INSTEAD) && !found.shown[0].raised {
        found.warning()
    } else {
        found.crash()
    })
}

fn beyond_the_last<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context
        .log
        .first(tensorflow::ASSIGNED_TO_GPU)
        .filter(|line| line.value(0) != "0" && context.no_gpu_line(tensorflow::ID).is_none())?;
    let summary = format!("the program asks for GPU {}, and TensorFlow has fewer", line.value(0));
    Some(Candidate::new(&[DeviceIndexInvalid], summary).show([line]).of(tensorflow::ID).crash())
}

fn not_requested<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;

    let found = from_message(
        log,
        gpu_not_requested::NOT_REQUESTED,
        &[GpuNotRequested],
        "there is a GPU, and the program's settings do not choose it",
    );
    let causes =
        &[GpuNotRequested, CpuOnlyBuild, PackagesConflict, LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch];
    let ort = || {
        from_message(log, gpu_not_requested::ORT_ON_CPU, causes, "ONNX Runtime's session has only the CPU provider")
            .filter(|_| !context.has_gpu(onnxruntime::ID))
    };
    found.or_else(|| Some(ort()?.of(onnxruntime::ID)))
}
