//! Faults of the installed packages: the wrong build, or parts that do not fit.

use crate::analysis::explain::candidate::{Candidate, Causes, from_message};
use crate::analysis::explain::context::{Context, cuda_in};
use crate::analysis::explain::gpu_vendor::OtherGpu;
use crate::causes::{companion_mismatch, cpu_only_build, library_missing, package_broken, packages_conflict};
use crate::facts::Placed;
use crate::logs::{Match, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, onnxruntime, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::text::{code_list, file_name, unique};
use crate::vendors::amd;
use crate::vendors::nvidia::causes::{arch_unsupported, driver_stuck, ptx_compiled};

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let rules = [conflict, companion, torch_on_cpu, tensorflow_on_cpu, jax_on_cpu, ort_on_cpu, architecture];
    rules.iter().filter_map(|rule| rule(context)).collect()
}

fn conflict<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let several = |name: PackageId| {
        let mut listed = context.packages_of(name);
        // From 2.1 on the two are the same build, conda's `tensorflow-gpu` is only a marker, and JAX comes in parts.
        let twins = |line: &&Match| {
            line.value(0) == "tensorflow"
                && (line.version(1).is_some_and(|one| one.pair() >= (2, 1)) || !["", "pypi_0"].contains(&line.value(2)))
        };
        let cpu = listed.iter().any(|line| line.value(0).ends_with("-cpu"));
        listed.retain(|line| (cpu || !twins(line)) && !line.value(0).ends_with("-intel") && name != jax::ID);
        let complaint = log.first(programs::COMPLAINT).filter(|_| !context.has_gpu(name));
        let symptom = context
            .no_gpu_line(name)
            .or(log.any(&[package_broken::EMPTY_MODULE, cpu_only_build::OF_TENSORFLOW]))
            .or(complaint)?;
        let summary = format!(
            "{} install the same files, and the last has overwritten the rest",
            code_list(listed.iter().map(|line| line.value(0)))
        );
        (listed.len() > 1 && !context.has(tensorflow::SKIPS_GPU) && !context.has(onnxruntime::PROVIDER_FAILS))
            .then(|| Candidate::new(&[PackagesConflict], summary).show([symptom]).show(listed).of(name))
    };
    let said = from_message(
        log,
        packages_conflict::SEVERAL_PACKAGES,
        &[PackagesConflict],
        "several packages have installed the same module over each other",
    );
    let broken = || {
        from_message(
            log,
            package_broken::EMPTY_MODULE,
            &[PackageBroken, PackagesConflict, PackageShadowed],
            "the framework imports without its contents",
        )
    };
    said.or_else(|| PACKAGES.engines().find_map(several)).or_else(broken)
}

fn companion<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let summary = "an add-on was built for another version or build of the framework than the one that is installed";
    let own_library = |line: &&Match| {
        let name = file_name(line.value(0));
        ["libtorch_cuda", "libc10_cuda", "libtorch_hip"].iter().any(|own| name.starts_with(own))
    };
    // "Not compiled with CUDA support" is an add-on's message, and also the end of a package's own.
    let own_build =
        |line: &Match| log.all(cpu_only_build::OF_OTHER_PACKAGE).iter().any(|other| other.line == line.line);
    let companion = log.all(companion_mismatch::ADD_ON_FAILS).iter().find(|line| !own_build(line));
    let warns = log.first(companion_mismatch::ADD_ON_WARNS);
    let plugin = log
        .first(companion_mismatch::JAX_PARTS_DIFFER)
        .filter(|_| log.all(jax::PLUGIN_FAILS).iter().any(|line| line.says(&["plugin configuration"])));
    let line = companion.or(plugin).or(log.all(library_missing::NOT_FOUND).iter().find(own_library)).or(warns)?;
    let versions = ["torch", "torchvision", "torchaudio", "jaxlib"].map(|module| context.version_of(module));
    let labels = unique(versions.iter().flatten().filter_map(|(version, _)| Some(cuda_in(version.split_once('+')?.1))));
    let found = Candidate::new(&[CompanionMismatch], summary)
        .show([line])
        .show(versions.iter().flatten().map(|(_, line)| *line));
    let found = found.because((labels.len() > 1).then_some("the labels after `+` have to be the same"));
    Some(if warns.is_some_and(|warning| !line.raised || line.first.abs_diff(warning.first) < 300) {
        found.warning()
    } else {
        found
    })
}

fn cpu_build<'a>(causes: Causes, name: PackageId, line: &'a Match) -> Candidate<'a> {
    let found = Candidate::new(causes, format!("this {} has no GPU support", PACKAGES.title(name)));
    found.show([line]).of(name)
}

fn torch_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let other = from_message(
        log,
        cpu_only_build::OF_OTHER_PACKAGE,
        &[CpuOnlyBuild, LibraryMissing],
        "one of the packages is a build without GPU support",
    );
    let Some(line) = log.first(cpu_only_build::OF_TORCH) else { return other };
    // A report of the build says "no CUDA" of Apple's, AMD's and Intel's builds too.
    let only_reported = !line.raised || line.says(&["used to build", "torch.version.cuda"]);
    let other_build = context.on_mac() || context.has(amd::ROCM) || context.other() == Some(OtherGpu::Intel);
    if only_reported && other_build || !line.raised && context.has_gpu(torch::ID) {
        return other;
    }
    let elsewhere = context
        .gpu_line(torch::ID)
        .or(context.described(torch::ID).filter(|one| !one.guessed && line.raised).map(|one| one.version.1));
    Some(match elsewhere {
        Some(good) => {
            let summary =
                "the program imports a PyTorch without GPU support, though a CUDA build is installed somewhere";
            Candidate::new(&[WrongEnvironment, CpuOnlyBuild], summary).show([line, good]).of(torch::ID)
        }
        None => cpu_build(&[CpuOnlyBuild], torch::ID, line),
    })
}

/// Up to 1.13, a GPU build links the driver, and cannot make a session without a word about CUDA.
fn tensorflow_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    if let Some(line) = log.first(cpu_only_build::OF_TENSORFLOW).filter(|_| !context.has_gpu(tensorflow::ID)) {
        return Some(cpu_build(&[CpuOnlyBuild], tensorflow::ID, line));
    }
    let symptom = context
        .no_gpu_line(tensorflow::ID)
        .filter(|_| !context.has(tensorflow::CUDA_BUILD) && !context.has_gpu(tensorflow::ID))?;
    let described = context.described(tensorflow::ID);
    let old = described.as_ref().and_then(|one| one.release()).is_some_and(|release| release.pair() < (1, 14));
    let plain =
        described.as_ref().is_some_and(|one| one.package == "tensorflow" && context.package("tensorflow").is_some());
    if !(old && (context.has(tensorflow::INFO) || plain)) {
        return None;
    }
    let described = described?;
    let listed = context.package("tensorflow-gpu");
    let on_cpu: u64 = context.placement.iter().filter(|row| !Placed::on_gpu(row)).map(|row| row.count).sum();
    let found = Candidate::new(&[CpuOnlyBuild], "the TensorFlow that is imported has no GPU support")
        .show([symptom])
        .show(listed)
        .because((!plain).then_some("a GPU build of that age does not import without CUDA, and always logs its search for a GPU; this one ran, and logged nothing about CUDA"))
        .because(listed.and(log.first(setting::SITE_PACKAGES)).map(|site| {
            format!("`pip list` shows `tensorflow-gpu`, but that pip may belong to another Python, or a CPU package has overwritten it; the program imports from {}", site.value(0))
        }))
        .because((on_cpu > 0 || context.has(tensorflow::ASSIGNED_TO_GPU)).then_some("`allow_soft_placement=True` would only hide the error, and everything would still run on the CPU"));
    Some(found.of(tensorflow::ID).fix(cpu_only_build::old_tensorflow(&described.release()?)))
}

fn jax_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    // pip also warns of an extra that it only spells another way, and installs it.
    let no_extra = log
        .first(cpu_only_build::NO_CUDA_EXTRA)
        .filter(|_| !context.has(jax::PLUGIN_FAILS) && !context.has_gpu(jax::ID));
    if let Some(line) = log.first(cpu_only_build::OF_JAX).or(no_extra) {
        return Some(cpu_build(&[CpuOnlyBuild], jax::ID, line));
    }
    if let Some(line) = log
        .first(cpu_only_build::JAX_NO_BACKEND)
        .filter(|_| !context.has(jax::COUNT_FAILS) && !context.has(library_missing::JAX_CANNOT_LOAD))
    {
        return Some(cpu_build(&[CpuOnlyBuild, DevicesHidden], jax::ID, line));
    }
    // JAX says the same when its plugin is there and fails, or is hidden from the GPU.
    let plugin = log.all(setting::LISTED_PACKAGE).iter().any(|line| {
        line.value(0).starts_with("jax-cuda") || line.value(0) == "jaxlib" && line.value(1).contains("cuda")
    });
    let line = log.first(cpu_only_build::JAX_NO_PLUGIN).filter(|_| {
        !plugin && log.any(&[jax::PLUGIN_FAILS, driver_stuck::INIT_FAILS, library_missing::JAX_CANNOT_LOAD]).is_none()
    })?;
    let causes: Causes =
        if context.package("jaxlib").is_some() { &[CpuOnlyBuild] } else { &[CpuOnlyBuild, DevicesHidden] };
    Some(cpu_build(causes, jax::ID, line))
}

fn ort_on_cpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line =
        context.log.first(cpu_only_build::OF_ONNXRUNTIME).filter(|line| !context.on_mac() || line.says(&["CUDA"]))?;
    let causes: Causes = match (context.package("onnxruntime"), context.package("onnxruntime-gpu")) {
        _ if context.has(packages_conflict::BOTH_INSTALLED) => &[PackagesConflict],
        (_, Some(_)) => &[PackagesConflict, WrongEnvironment],
        (Some(_), None) => &[CpuOnlyBuild],
        (None, None) => &[CpuOnlyBuild, PackagesConflict],
    };
    Some(
        cpu_build(causes, onnxruntime::ID, line)
            .show(context.package("onnxruntime-gpu"))
            .show_first(context.log, &[packages_conflict::BOTH_INSTALLED]),
    )
}

fn architecture<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let summary = "the build has no code for this GPU's generation";
    let gpu = context.gpu().map(|(_, line)| line);
    let after_ptx = log
        .any(&[arch_unsupported::BAD_PTX, arch_unsupported::BAD_HANDLE])
        .filter(|_| context.has(ptx_compiled::FROM_PTX));
    if let Some(line) = log.first(arch_unsupported::NO_KERNEL_IMAGE).or(after_ptx) {
        let ignored = line.says(&["Ignoring"]);
        let found = Candidate::new(&[ArchUnsupported], summary)
            .show([line])
            .show_first(log, &[arch_unsupported::WARNING, torch::ARCHITECTURES, ptx_compiled::FROM_PTX])
            .show(gpu);
        return Some(if ignored { found.of(tensorflow::ID) } else { found.crash() });
    }
    let warned = from_message(log, arch_unsupported::WARNING, &[ArchUnsupported], summary)
        .map(|found| found.of(torch::ID).crash());
    let unknown = || {
        from_message(
            log,
            arch_unsupported::UNKNOWN_ARCHITECTURE,
            &[ArchUnsupported, CompilerMismatch],
            "the compiler that the framework uses is older than this GPU",
        )
    };
    let refused = || {
        from_message(
            log,
            arch_unsupported::BAD_PTX,
            &[ArchUnsupported, DriverTooOld],
            "the driver cannot run the build's code on this GPU",
        )
    };
    warned.or_else(unknown).or_else(|| refused().map(Candidate::crash))
}
