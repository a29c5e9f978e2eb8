use crate::advice::ask::ask_framework;
use crate::advice::installer;
use crate::facts::{Arch, Behaviour, Build, Code, Distribution, Fact, Gpu, Install, Need};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::vendors::nvidia::architectures::{Support, support};
use crate::vendors::nvidia::builds::catalogue::LAST_CUDNN_FOR_OLD_GPUS;
use crate::vendors::nvidia::builds::wheel_names;
use crate::vendors::nvidia::visibility::only_gpus;
use crate::vendors::nvidia::{builds, codes};
use crate::version::Capability;

pub const CAUSE: Cause = Cause {
    id: CauseId::ArchUnsupported,
    title: "The build has no code for this GPU",
    meaning: "GPU code is compiled for each generation of card. Machine code runs on its own generation only; PTX can be \
        compiled by the driver for later ones. gpuwhy reads which are in the framework and in its cuDNN. A framework \
        often lists a GPU that it has no code for, and fails later with \"no kernel image is available\".",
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
        "requires compute capability~but is of", "rocBLAS error: Cannot read…TensileLibrary",
        "rocBLAS error: Could not initialize Tensile", "Bfloat16 is only supported on GPUs with compute capability",
        "only supports Ampere GPUs or newer", "Feature~requires .target sm_", "no kernel image is available",
        "CUDA_ERROR_NO_BINARY_FOR_GPU", "cudaErrorNoKernelImageForDevice", "invalid device function",
        "hipErrorNoBinaryForGpu", "CUDNN_STATUS_ARCH_MISMATCH", "CUBLAS_STATUS_ARCH_MISMATCH",
        "Ignoring visible gpu device…{minimum required Cuda capability|supported AMDGPU versions}",
        "Ignoring gpu device…minimum required Cuda capability", "is not compatible with devices with SM <",
        "is of insufficient compute capability",
    ].codes(&[codes::NO_BINARY_FOR_GPU]);
    WARNING [
        "is not compatible with the current PyTorch installation", "no longer supports this GPU because it is too old",
        "which is of {compute capability (CC)|cuda capability}", "does not include kernels for this GPU",
        "which requires CUDA_VERSION >=",
    ];
    BAD_PTX [
        "HIPBLAS_STATUS_INTERNAL_ERROR", "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed",
        "device kernel image is invalid", "CUDA_ERROR_INVALID_IMAGE",
    ];
    /// Ollama leaves the card out, and goes on.
    CARD_TOO_OLD ["CUDA GPU is too old"];
    BAD_HANDLE ["CUDA_ERROR_INVALID_HANDLE"];
    UNKNOWN_ARCHITECTURE ["Unknown CUDA arch (", "invalid value for --gpu-architecture"];
}

fn check(case: &Case) -> Vec<Fault> {
    let Some(install) = case.cuda_install() else { return Vec::new() };
    let mut faults = Vec::new();
    for (index, gpu) in case.machine.gpus.iter().enumerate() {
        let Some(fault) = gpu.capability.and_then(|capability| for_gpu(case, install, gpu, capability)) else {
            continue;
        };
        // A program gets the first GPU that is listed, so the others only matter if it asks for them.
        let floor = case.reactions.floor.map(|(floor, _)| floor);
        let listed = |gpu: &Gpu| gpu.capability >= floor;
        let default = case.machine.gpus.iter().position(listed).unwrap_or(0);
        let spoils_all = install.has(Behaviour::RejectsOldGpusForCudnn) && cudnn_drops(install, gpu);
        let is_served =
            |gpu: &&Gpu| gpu.capability.is_some_and(|capability| for_gpu(case, install, gpu, capability).is_none());
        let served =
            only_gpus("Show it only the GPUs that it has code for", case.machine.gpus.iter().filter(is_served));
        let fault = match served {
            Some(step) => {
                let new_build =
                    fault.fix.steps.iter().all(|step| step.command.is_some()).then(|| fault.fix.steps.clone());
                Fault { fix: Fix { replaces: new_build.is_some() && fault.fix.replaces, ..Fix::new([step]) }, ..fault }
                    .otherwise(new_build.unwrap_or_default())
            }
            None => fault,
        };
        if index == default || spoils_all {
            faults.push(fault);
        } else {
            let others = Fault::new(CAUSE.id, Effect::None, fault.summary)
                .evidence(fault.evidence)
                .evidence(["work on the default GPU is not affected"]);
            faults.push(Fault { fix: fault.fix, ..others });
        }
    }
    if let (Fact::Unknown { why }, None) =
        (&install.code, install.loading.failures.iter().find(|failure| failure.need != Need::Nothing))
    {
        faults.push(
            Fault::new(
                CAUSE.id,
                Effect::WorkUnknown,
                format!("gpuwhy cannot read which GPUs {} has code for", case.title()),
            )
            .evidence([why])
            .fix(ask_framework(case)),
        );
    } else if case.machine.assumed && case.machine.gpus.is_empty() {
        let fault = Fault::new(
            CAUSE.id,
            Effect::WorkUnknown,
            "the GPU is not known, so the build's code cannot be checked against it",
        );
        faults.push(fault.fix([Step::manual("Name it as well, with `--assume-gpu`")]));
    }
    faults
}

fn describe(code: &Code) -> String {
    let list = |archs: &[Arch]| archs.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let ptx = if code.ptx.is_empty() { "no PTX".into() } else { format!("PTX for {}", list(&code.ptx)) };
    if code.machine.is_empty() { ptx } else { format!("machine code for {}, and {ptx}", list(&code.machine)) }
}

fn cudnn_drops(install: &Install, gpu: &Gpu) -> bool {
    let version = install.loading.library("cudnn").and_then(|library| library.file.version.as_ref());
    version.is_some_and(|version| version.pair() >= (9, 11))
        && gpu.capability.is_some_and(|gpu| gpu < Capability::sm(75))
}

fn for_gpu(case: &Case, install: &Install, gpu: &Gpu, capability: Capability) -> Option<Fault> {
    let card = format!("{} (compute capability {capability})", gpu.name);
    let code = install.code.value();
    let runs = code.map(|code| support(code, capability, install.cuda()));
    let no_jit = case.facts.variable("CUDA_DISABLE_PTX_JIT") == Some("1");
    let too_old = case.reactions.floor.filter(|(floor, _)| capability < *floor);
    let (effect, why) = match (too_old, runs) {
        (Some((floor, effect)), _) => (effect, Some(format!("it takes no GPU below {floor}"))),
        (_, Some(Support::None)) => (Effect::FailsOnWork, None),
        (_, Some(Support::Compiled)) if no_jit => {
            (Effect::FailsOnWork, Some("`CUDA_DISABLE_PTX_JIT=1` forbids compiling its PTX".into()))
        }
        (_, Some(Support::Compiled)) => {
            match install.release().and_then(|release| case.package(install.name).ptx_trouble(&release, capability)) {
                Some((effect, why)) => (effect, Some(format!("the driver has to compile its PTX: {why}"))),
                None => return cudnn(case, install, &card, capability),
            }
        }
        _ => return cudnn(case, install, &card, capability),
    };
    let fault = Fault::new(
        CAUSE.id,
        effect,
        format!("{} has no machine code for {card}", case.packages.release_title(install)),
    );
    Some(
        fault
            .evidence(code.map(|code| format!("it has {}", describe(code))))
            .evidence(why)
            .with_fix(builds::replace(case, install.name)),
    )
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
    let fix = match file.package {
        _ if !too_old || !accepts || major > 12 || capability.major < 5 => builds::replace(case, install.name),
        None if installer::own_package(case).is_some_and(Distribution::is_from_conda) => {
            Fix::new([installer::conda_install(case, pin, vec!["cudnn>=9,<9.11".into()])])
        }
        _ => {
            let requirement = format!("{}=={LAST_CUDNN_FOR_OLD_GPUS}", wheel_names::name("cudnn", major));
            Fix::new([installer::install(case, pin, vec![requirement])])
        }
    };
    let fault = Fault::new(CAUSE.id, Effect::FailsOnWork, format!("cuDNN{version} has no code for {card}")).evidence([
        format!("{} has {}", file.path, describe(code)),
        "convolutions and recurrent layers will fail".into(),
    ]);
    Some(fault.with_fix(fix))
}

fn remedy(case: &Case) -> Option<Fix> {
    let Some(install) = case.install else {
        let advice = "Build the program for this GPU with an older CUDA, or use a newer GPU";
        return case.shows(CARD_TOO_OLD).then(|| Fix::manual(advice));
    };
    case.machine.capability()?;
    Some(builds::replace(case, install.name)).filter(|fix| fix.replaces)
}
