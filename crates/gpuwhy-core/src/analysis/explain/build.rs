//! Faults of the installed packages: the wrong build, or parts that do not fit.

use super::candidate::{Candidate, Causes, from_message};
use super::context::{Context, is_from_conda};
use super::gpu_vendor::OtherGpu;
use super::{listed, speaker};
use crate::causes::harmless;
use crate::causes::{companion_mismatch, cpu_only_build, library_missing, package_broken, packages_conflict};
use crate::logs::{Match, Shown, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, onnxruntime, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::text::{code_list, file_name, unique};
use crate::vendors::amd;
use crate::vendors::nvidia::causes::{arch_unsupported, driver_stuck, ptx_compiled};
use crate::vendors::nvidia::messages::ON_ARM;
use crate::version::BuildCuda;

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let rules = [
        conflict,
        companion,
        torch_on_cpu,
        tensorflow_on_cpu,
        jax_on_cpu,
        ort_on_cpu,
        architecture,
        listed::cudnn_too_new_for_jax,
    ];
    rules.iter().filter_map(|rule| rule(context)).collect()
}

fn conflict<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let said = "several packages have installed the same module over each other";
    let causes = &[PackageBroken, PackagesConflict, PackageShadowed];
    let empty = "the framework imports without its contents";
    from_message(context.log, packages_conflict::SEVERAL_PACKAGES, &[PackagesConflict], said)
        .or_else(|| PACKAGES.engines().find_map(|name| several_listed(context, name)))
        .or_else(|| from_message(context.log, package_broken::EMPTY_MODULE, causes, empty))
}

/// The text lists several packages that install this framework.
fn several_listed<'a>(context: &Context<'a>, name: PackageId) -> Option<Candidate<'a>> {
    let mut listed = context.packages_of(name);
    // `tensorflow` and `tensorflow-gpu` are the same build from 2.1 on, and in conda the second is only a marker.
    let same_build = |line: &Match| line.version(1).is_some_and(|release| release.pair() >= (2, 1));
    let is_twin = |line: &Match| line.value(0) == "tensorflow" && (same_build(line) || is_from_conda(line));
    let cpu = listed.iter().any(|line| line.value(0).ends_with("-cpu"));
    listed.retain(|line| (cpu || !is_twin(line)) && !line.value(0).ends_with("-intel"));
    // JAX comes in parts.
    if name == jax::ID || listed.len() < 2 || context.has_any(&[tensorflow::SKIPS_GPU, onnxruntime::PROVIDER_FAILS]) {
        return None;
    }
    let overwritten = context.log.any(&[package_broken::EMPTY_MODULE, cpu_only_build::OF_TENSORFLOW]);
    let complaint = if context.has_gpu(name) { None } else { context.log.first(programs::COMPLAINT) };
    let symptom = context.no_gpu_line(name).or(overwritten).or(complaint);
    if symptom.is_none() && context.has_gpu(name) {
        return None;
    }
    let names = code_list(listed.iter().map(|line| line.value(0)));
    let summary = format!("{names} install the same files, and the last has overwritten the rest");
    Some(Candidate::new(&[PackagesConflict], summary).show(symptom).show(listed).of(name).warning_if(symptom.is_none()))
}

fn companion<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let on_windows = context.find(companion_mismatch::DLL_FAILS, |line| {
        let by = speaker::of(context, &Candidate::new(&[CompanionMismatch], "").show([line]));
        let is_of_torch = ["_C", "_ext"].contains(&line.value(0)) && by.is_some_and(speaker::is_on_torch);
        is_of_torch || speaker::extension(line.value(0)).is_some()
    });
    let add_on = log.first(companion_mismatch::ADD_ON_FAILS).or(on_windows);
    let misconfigured = context.saying(jax::PLUGIN_FAILS, &["plugin configuration"]);
    let plugin = misconfigured.and(log.first(companion_mismatch::JAX_PARTS_DIFFER));
    let own_library = context.find(library_missing::NOT_FOUND, |line| {
        ["libtorch_cuda", "libc10_cuda", "libtorch_hip"].iter().any(|own| file_name(line.value(0)).starts_with(own))
    });
    let warns = log.first(companion_mismatch::ADD_ON_WARNS);
    // What warns of a PyTorch for the CPU is in order again once that is replaced.
    let line = add_on.or(plugin).or(own_library).or(warns.filter(|_| !log.has(cpu_only_build::OF_TORCH)))?;
    let versions = ["torch", "torchvision", "torchaudio", "jaxlib"].map(|module| context.version_of(module));
    let labels = unique(
        versions.iter().flatten().filter_map(|(version, _)| Some(BuildCuda::in_label(version.split_once('+')?.1))),
    );
    let by = speaker::of(context, &Candidate::new(&[CompanionMismatch], "").show([line]));
    let by =
        if line.says(&["image Python extension", "custom C++ ops"]) { speaker::extension("torchvision") } else { by };
    let by = if line.says(&["jax", "PJRT", "register_custom"]) { Some(jax::ID) } else { by };
    let summary = match by.filter(|by| !speaker::is_engine(*by)) {
        Some(by) => format!(
            "{} was built for another release or build of the framework than the installed one",
            speaker::title(by)
        ),
        None => "an add-on was built for another release or build of the framework than the installed one".into(),
    };
    let found = Candidate { by, ..Candidate::new(&[CompanionMismatch], summary) }
        .show([line])
        .show(versions.iter().flatten().map(|(_, line)| *line))
        .because_if(labels.len() > 1, "the labels after `+` have to be the same");
    Some(found.warning_if(warns.is_some_and(|warning| !line.raised || line.first.abs_diff(warning.first) < 300)))
}

fn cpu_build<'a>(causes: Causes, name: PackageId, line: &'a Match) -> Candidate<'a> {
    Candidate::new(causes, format!("this {} has no GPU support", PACKAGES.title(name))).show([line]).of(name)
}

fn torch_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let summary = "one of the packages is a build without GPU support";
    let other = from_message(context.log, cpu_only_build::OF_OTHER_PACKAGE, &[CpuOnlyBuild], summary);
    let Some(line) = context.log.first(cpu_only_build::OF_TORCH) else { return other };
    // A report of the build says "no CUDA" of Apple's, AMD's and Intel's builds too.
    let is_failure = line.raised || line.says(&["Torch not compiled"]);
    let only_reported = !is_failure || line.says(&["used to build", "torch.version.cuda"]);
    let other_build = context.on_mac() || context.has(amd::ROCM) || context.other() == Some(OtherGpu::Intel);
    // A program's "Using device: cuda" can be what it was told, and is no word of PyTorch's against its own failure.
    let good_news = if is_failure { context.showing(torch::ID, Shown::HasGpu) } else { context.gpu_line(torch::ID) };
    if only_reported && other_build || !line.raised && good_news.is_some() {
        return other;
    }
    let cuda_build = context.described(torch::ID).filter(|torch| !torch.guessed && line.raised);
    let Some(good) = good_news.or(cuda_build.map(|torch| torch.version.1)) else {
        return Some(cpu_build(&[CpuOnlyBuild], torch::ID, line));
    };
    let summary = "the program imports a PyTorch without GPU support, though a CUDA build is installed somewhere";
    Some(Candidate::new(&[WrongEnvironment, CpuOnlyBuild], summary).show([line, good]).of(torch::ID))
}

fn tensorflow_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    if context.has_gpu(tensorflow::ID) {
        return None;
    }
    let said = context.log.first(cpu_only_build::OF_TENSORFLOW);
    let said = said.map(|line| cpu_build(&[CpuOnlyBuild], tensorflow::ID, line));
    said.or_else(|| tensorflow_on_arm(context)).or_else(|| old_tensorflow_on_cpu(context))
}

/// NVIDIA's container, conda and a cluster's modules have builds of their own, so this is not sure.
fn tensorflow_on_arm<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let symptom = context.no_gpu_line(tensorflow::ID).filter(|_| context.on_arm_server())?;
    if context.has_any(&[tensorflow::CUDA_BUILD, setting::CONTAINER]) {
        return None;
    }
    let summary = "TensorFlow sees no GPU, and its usual wheel for Arm has no GPU support";
    let found = Candidate::new(&[CpuOnlyBuild, DriverNotLoaded, DevicesHidden, NoGpu], summary);
    Some(found.show([symptom]).show_first(context.log, &[ON_ARM]).of(tensorflow::ID))
}

/// Up to 1.13, a GPU build links the driver, and cannot make a session without a word about CUDA.
fn old_tensorflow_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let (symptom, described) = (context.no_gpu_line(tensorflow::ID)?, context.described(tensorflow::ID)?);
    let release = described.release().filter(|release| release.pair() < (1, 14))?;
    let plain = described.package == "tensorflow" && context.package("tensorflow").is_some();
    if context.has(tensorflow::CUDA_BUILD) || !(plain || context.has(tensorflow::INFO)) {
        return None;
    }
    let listed = context.package("tensorflow-gpu");
    let on_cpu = context.placement.iter().any(|row| !row.on_gpu() && row.count > 0);
    let found = Candidate::new(&[CpuOnlyBuild], "the TensorFlow that is imported has no GPU support")
        .show([symptom])
        .show(listed)
        .because_if(!plain, "a GPU build of that age does not import without CUDA, and always logs its search for a GPU; this one ran, and logged nothing about CUDA")
        .because(listed.and(context.log.first(setting::SITE_PACKAGES)).map(|site| {
            format!("`pip list` shows `tensorflow-gpu`, but that pip may belong to another Python, or a CPU package has overwritten it; the program imports from {}", site.value(0))
        }))
        .because_if(on_cpu || context.has(tensorflow::ASSIGNED_TO_GPU), "`allow_soft_placement=True` would only hide the error, and everything would still run on the CPU");
    Some(found.of(tensorflow::ID).fix(cpu_only_build::old_tensorflow(&release)))
}

fn jax_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    // pip also warns of an extra that it only spells another way, and installs it.
    let got_extra = context.has(jax::PLUGIN_FAILS) || context.has_gpu(jax::ID);
    let no_extra = if got_extra { None } else { log.first(cpu_only_build::NO_CUDA_EXTRA) };
    if let Some(line) = log.first(cpu_only_build::OF_JAX).or(no_extra) {
        return Some(cpu_build(&[CpuOnlyBuild], jax::ID, line));
    }
    if !context.has_any(&[jax::COUNT_FAILS, library_missing::JAX_CANNOT_LOAD])
        && let Some(line) = log.first(cpu_only_build::JAX_NO_BACKEND)
    {
        return Some(cpu_build(&[CpuOnlyBuild, DevicesHidden], jax::ID, line));
    }
    let line = log.first(cpu_only_build::JAX_NO_PLUGIN)?;
    // JAX says the same when its plugin is there and fails, or is hidden from the GPU.
    let plugin = context.find(setting::LISTED_PACKAGE, |line| {
        line.value(0).starts_with("jax-cuda") || line.value(0) == "jaxlib" && line.value(1).contains("cuda")
    });
    // A jaxlib for the CPU says this of CUDA too, and gives no reason.
    let has_no_reason = |line: &Match| line.excerpt.around().trim_end().ends_with(':');
    let fails = context.find(jax::PLUGIN_FAILS, |line| !has_no_reason(line)).is_some()
        || context.has_any(&[driver_stuck::INIT_FAILS, library_missing::JAX_CANNOT_LOAD]);
    let is_listed = context.package("jaxlib").is_some();
    let causes: Causes = if is_listed { &[CpuOnlyBuild] } else { &[CpuOnlyBuild, DevicesHidden] };
    (plugin.is_none() && !fails && !context.has_gpu(jax::ID)).then(|| cpu_build(causes, jax::ID, line))
}

fn ort_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(cpu_only_build::OF_ONNXRUNTIME)?;
    let both = context.log.first(packages_conflict::BOTH_INSTALLED);
    let gpu_package = context.package("onnxruntime-gpu");
    let causes: Causes = match (both, gpu_package, context.package("onnxruntime")) {
        (Some(_), _, _) => &[PackagesConflict],
        (None, Some(_), _) => &[PackagesConflict, WrongEnvironment],
        (None, None, Some(_)) => &[CpuOnlyBuild],
        (None, None, None) => &[CpuOnlyBuild, PackagesConflict],
    };
    let found = cpu_build(causes, onnxruntime::ID, line).show(gpu_package).show(both);
    (!context.on_mac() || line.says(&["CUDA"])).then_some(found)
}

/// PyTorch warns of each GPU that it has no code for, and fails only when a kernel is to run there.
fn only_warned<'a>(context: &Context<'a>, found: Candidate<'a>) -> Candidate<'a> {
    let has_failed = context.has_any(&[setting::CRASH, setting::TRACEBACK, programs::ENDS]);
    let warned = context.log.all(arch_unsupported::WARNED_OF);
    let spares_first = !warned.is_empty() && warned.iter().all(|line| line.value(0) != "0");
    let takes_first = |line: &Match| line.excerpt.around().to_lowercase().contains("cuda:0");
    if spares_first && !has_failed && context.gpu_line(torch::ID).is_some_and(takes_first) {
        return found.warning().because(["the program takes GPU 0, and the warning is about another"]);
    }
    found.crash()
}

fn architecture<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    use arch_unsupported::{BAD_HANDLE, BAD_PTX, NO_KERNEL_IMAGE, UNKNOWN_ARCHITECTURE, WARNING};
    let log = context.log;
    let no_code = "the build has no code for this GPU's generation";
    let after_ptx = if log.has(ptx_compiled::FROM_PTX) { log.any(&[BAD_PTX, BAD_HANDLE]) } else { None };
    if let Some(line) = log.first(NO_KERNEL_IMAGE).or(after_ptx) {
        let found = Candidate::new(&[ArchUnsupported], no_code)
            .show([line])
            .show_first(log, &[WARNING, torch::ARCHITECTURES, ptx_compiled::FROM_PTX])
            .show(context.gpu().map(|(_, line)| line));
        return Some(if line.says(&["Ignoring"]) { found.of(tensorflow::ID) } else { found.crash() });
    }
    let no_target = "the compiler that the framework uses does not know this GPU, being too old or too new for it";
    let refused = "the driver cannot run the build's code on this GPU";
    // These compile as they run, with a compiler that can be newer than the driver.
    let compiles =
        context.find(BAD_PTX, |line| ["Triton", "cupy"].iter().any(|name| line.excerpt.around().contains(name)));
    // ggml compresses its code in a way that no driver before 550 reads.
    let is_compressed = speaker::of_text(context).is_some_and(speaker::is_on_ggml)
        && context.other().is_none()
        && context.saying(BAD_PTX, &["kernel image"]).is_some()
        && context.driver().is_none_or(|(driver, _)| driver.major() < 550);
    let causes = if compiles.is_some() || is_compressed {
        [DriverTooOld, ArchUnsupported]
    } else {
        [ArchUnsupported, DriverTooOld]
    };
    from_message(log, WARNING, &[ArchUnsupported], no_code)
        .filter(|_| !harmless::is_shown(log, "same-generation"))
        .map(|found| only_warned(context, found.of(torch::ID)))
        .or_else(|| from_message(log, UNKNOWN_ARCHITECTURE, &[ArchUnsupported, CompilerMismatch], no_target))
        .or_else(|| from_message(log, BAD_PTX, &causes, refused).map(Candidate::crash))
}
