use itertools::Itertools;

use crate::advice::ask::ask_framework;
use crate::advice::installer;
use crate::facts::{Arch, Behaviour, Build, Code, Distribution, Fact, Gpu, Install, Need};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::vendors::nvidia::architectures::{Support, needs_old_cudnn, support};
use crate::vendors::nvidia::builds::{catalogue, wheel_names};
use crate::vendors::nvidia::{builds, codes, visibility};
use crate::version::Capability;

pub const CAUSE: Cause = Cause {
    id: CauseId::ArchUnsupported,
    title: "The build has no code for this GPU",
    meaning: "GPU code is compiled for each generation of card. Machine code runs on its own generation only; PTX can be \
        compiled by the driver for later ones. gpuwhy reads which are in the framework and in its cuDNN. A framework \
        often lists a GPU that it has no code for, and fails later with \"no kernel image is available\". AMD's code \
        runs only on the exact target that it is for, such as gfx1100, and fails with \"invalid device function\".",
    advice: "A card that is too new needs a newer build. One that is too old needs an older build or, below capability \
        7.5, cuDNN 9.10 or older.",
    area: Area::Build,
    folds: &[CauseId::PtxCompiled],
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NO_KERNEL_IMAGE [
        "requires compute capability~but is of", "Cannot read…TensileLibrary",
        "Could not initialize Tensile", "Illegal seek for GPU arch", "Unsloth: Your GPU is too old",
        "Feature~requires .target sm_", "no kernel image is available", "kernel image {|is }not available",
        "CUDA_ERROR_NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice", "invalid device function", "amdhsa--gfx~ - [Not Found]",
        "hipError{NoBinaryForGpu|InvalidDeviceFunction}", "CUDNN_STATUS_{|NOT_SUPPORTED_}ARCH_MISMATCH", "CUBLAS_STATUS_ARCH_MISMATCH",
        "cuBLAS {error|failure} 8$",
        "Ignoring visible gpu device…{minimum required Cuda capability|supported AMDGPU versions}",
        "Ignoring gpu device…minimum required Cuda capability", "is not compatible with devices with SM <",
        "is of insufficient compute capability", "compute capability {2.0|2.1|3.0}…{cuBLAS|CUDA} error",
    ].codes(&[codes::NO_BINARY_FOR_GPU, codes::INVALID_DEVICE_FUNCTION]);
    WARNING [
        "is not compatible with the current PyTorch installation", "no longer supports this GPU because it is too old",
        "which is of {compute capability (CC)|cuda capability}", "does not include kernels for this GPU",
        "GPU with PyTorch, please check the instructions at",
        "which requires CUDA_VERSION >=",
    ];
    /// The number of the GPU that such a warning is about.
    WARNED_OF ["Found GPU{v}…which is of {compute|cuda} capability"];
    BAD_PTX [
        "HIPBLAS_STATUS_INTERNAL_ERROR", "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed",
        "device kernel image is invalid", "CUDA_ERROR_INVALID_{IMAGE|SOURCE}", "cudaErrorInvalid{Ptx|KernelImage|Source}",
    ].codes(&codes::BAD_CODE);
    BAD_HANDLE ["CUDA_ERROR_INVALID_HANDLE"];
    UNKNOWN_ARCHITECTURE ["Unknown CUDA arch (", "invalid value for --gpu-architecture"];
}

fn check(case: &Case) -> Vec<Fault> {
    let Some(install) = case.cuda_install() else { return Vec::new() };
    if install.native.as_ref().is_some_and(|native| native.is_code_optional) {
        let fault = case.machine.gpus.first().and_then(|gpu| for_gpu(case, install, gpu));
        let note = |fault: Fault| Fault::note(CAUSE.id, fault.summary).evidence(fault.evidence);
        return Vec::from_iter(
            fault.map(|fault| note(fault).evidence(["only the operations that use this code are lost"])),
        );
    }
    // A program gets the first GPU that is listed, so the others only matter if it asks for them.
    let floor = case.reactions.floor.map(|(floor, _)| floor);
    let skips = |gpu: &Gpu| install.has(Behaviour::SkipsUnlistedGpus) && for_gpu(case, install, gpu).is_some();
    let default = case.machine.gpus.iter().position(|gpu| gpu.capability >= floor && !skips(gpu)).unwrap_or(0);
    let mut faults = Vec::new();
    for (index, gpu) in case.machine.gpus.iter().enumerate() {
        let Some(fault) = for_gpu(case, install, gpu) else { continue };
        let fault = Fault { fix: prefer_other_gpus(case, install, fault.fix), ..fault };
        if index == default || (install.has(Behaviour::RejectsOldGpusForCudnn) && cudnn_drops(install, gpu)) {
            faults.push(fault);
        } else {
            let warning = Fault::warning(CAUSE.id, fault.summary).evidence(fault.evidence).with_fix(fault.fix);
            faults.push(warning.evidence(["work on the default GPU is not affected"]));
        }
    }
    faults.extend(unchecked(case, install));
    faults
}

/// Where the build has code for other GPUs of the machine, using those comes before `new_build`.
fn prefer_other_gpus(case: &Case, install: &Install, new_build: Fix) -> Fix {
    let gpus = case.machine.gpus.iter().filter(|gpu| gpu.capability.is_some() && for_gpu(case, install, gpu).is_none());
    let Some(step) = visibility::only_gpus("Show it only the GPUs that it has code for", gpus) else {
        return new_build;
    };
    if new_build.steps.iter().any(|step| step.command.is_none()) {
        return Fix::new([step]);
    }
    Fix { replaces: new_build.replaces, ..Fix::new([step]).otherwise(new_build.steps) }
}

/// The fault for a build's code, or a GPU, that is not known.
fn unchecked(case: &Case, install: &Install) -> Option<Fault> {
    let loads = install.loading.failures.iter().all(|failure| failure.need == Need::Nothing);
    if loads && let Fact::Unknown { why } = &install.code {
        let summary = format!("gpuwhy cannot read which GPUs {} has code for", case.title());
        return Some(Fault::new(CAUSE.id, Effect::WorkUnknown, summary).evidence([why]).fix(ask_framework(case)));
    }
    let summary = "the GPU is not known, so the build's code cannot be checked against it";
    let name_it = Step::manual("Name it as well, with `--assume-gpu`");
    (case.machine.assumed && case.machine.gpus.is_empty())
        .then(|| Fault::new(CAUSE.id, Effect::WorkUnknown, summary).fix([name_it]))
}

fn describe(code: &Code) -> String {
    let list = |archs: &[Arch]| archs.iter().join(", ");
    let ptx = if code.ptx.is_empty() { "no PTX".into() } else { format!("PTX for {}", list(&code.ptx)) };
    if code.machine.is_empty() { ptx } else { format!("machine code for {}, and {ptx}", list(&code.machine)) }
}

fn cudnn_drops(install: &Install, gpu: &Gpu) -> bool {
    let version = install.loading.library("cudnn").and_then(|library| library.file.version.as_ref());
    version.is_some_and(|version| version.pair() >= (9, 11)) && gpu.capability.is_some_and(needs_old_cudnn)
}

fn for_gpu(case: &Case, install: &Install, gpu: &Gpu) -> Option<Fault> {
    let capability = gpu.capability?;
    let card = format!("{} (compute capability {capability})", gpu.name);
    let code = install.code.value();
    let runs = code.map(|code| support(code, capability, install.cuda()));
    let no_jit = case.facts.variable("CUDA_DISABLE_PTX_JIT") == Some("1");
    let too_old = case.reactions.floor.filter(|(floor, _)| capability < *floor);
    let ptx_risk = install.release().and_then(|release| case.package(install.name).ptx_risk(&release, capability));
    let is_listed = |code: &Code| code.machine.iter().chain(&code.ptx).any(|arch| arch.capability == capability);
    let (effect, why) = match (too_old, runs, ptx_risk) {
        _ if install.has(Behaviour::SkipsUnlistedGpus) && code.is_some_and(|code| !is_listed(code)) => {
            (Effect::FallsBack, Some("it leaves out a GPU whose own capability is not among those".into()))
        }
        (Some((floor, effect)), ..) => (effect, Some(format!("it takes no GPU below {floor}"))),
        (_, Some(Support::None), _) => (Effect::FailsOnWork, None),
        (_, Some(Support::Compiled), _) if no_jit => {
            (Effect::FailsOnWork, Some("`CUDA_DISABLE_PTX_JIT=1` forbids compiling its PTX".into()))
        }
        (_, Some(Support::Compiled), Some((effect, why))) => {
            (effect, Some(format!("the driver has to compile its PTX: {why}")))
        }
        _ => return cudnn(case, install, &card, capability),
    };
    let summary = format!("{} has no machine code for {card}", case.packages.release_title(install));
    let has = code.map(|code| format!("it has {}", describe(code)));
    let fix = for_tied_add_on(case, install, capability).unwrap_or_else(|| builds::replace(case, install.name));
    Some(Fault::new(CAUSE.id, effect, summary).evidence(has).evidence(why).with_fix(fix))
}

/// Only a build for an older CUDA has code for this GPU, and an add-on that was asked about would not follow its host there.
fn for_tied_add_on(case: &Case, host: &Install, gpu: Capability) -> Option<Fix> {
    let is_dropped = host.cuda()?.major() >= 13 && gpu < Capability::sm(75);
    let is_imported = |name| {
        case.facts.program.as_ref().and_then(|program| program.import(name)).is_some_and(|import| import.is_certain)
    };
    let is_asked_about = |add_on: &&Install| case.options.only.contains(&add_on.name) || is_imported(add_on.name);
    let add_on = builds::add_on::tied_to(case, host).find(is_asked_about).filter(|_| is_dropped)?;
    Some(Fix::manual(&format!(
        "{} is built with the same CUDA, so another {} alone would not help. In a new environment, install a release of it for CUDA \
         12 that has code for compute capability {gpu}. If it has none, it needs a newer card",
        case.packages.title(add_on.name),
        case.title()
    )))
}

fn cudnn(case: &Case, install: &Install, card: &str, capability: Capability) -> Option<Fault> {
    let code = install.cudnn_code.value().filter(|code| support(code, capability, install.cuda()) == Support::None)?;
    let file = &install.loading.library("cudnn")?.file;
    let version = file.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let major = install.cuda()?.major();
    let too_old = code.machine.first().is_some_and(|lowest| capability < lowest.capability);
    let accepts =
        matches!(&install.build, Build::Cuda { cudnn, .. } if cudnn.value().is_none_or(|own| own.pair() <= (9, 10)));
    let pin = "Install the last cuDNN that has code for this GPU";
    let fix = if !too_old || !accepts || major > 12 || capability.major < 5 {
        builds::replace(case, install.name)
    } else if file.package.is_none() && installer::own_package(case).is_some_and(Distribution::is_from_conda) {
        Fix::new([installer::conda_install(case, pin, vec!["cudnn>=9,<9.11".into()])])
    } else {
        let requirement = format!("{}=={}", wheel_names::name("cudnn", major), catalogue::LAST_CUDNN_FOR_OLD_GPUS);
        Fix::new([installer::install(case, pin, vec![requirement])])
    };
    let fault = Fault::new(CAUSE.id, Effect::FailsOnWork, format!("cuDNN{version} has no code for {card}"));
    let has = format!("{} has {}", file.path, describe(code));
    Some(fault.evidence([&has, "convolutions and recurrent layers will fail"]).with_fix(fix))
}

fn remedy(case: &Case) -> Option<Fix> {
    let install = case.install?;
    case.machine.capability()?;
    Some(builds::replace(case, install.name)).filter(|fix| fix.replaces)
}
