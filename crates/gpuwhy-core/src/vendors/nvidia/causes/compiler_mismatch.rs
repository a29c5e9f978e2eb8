use crate::advice::installer;
use crate::facts::Os;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Action, Area, CauseId, Command, Step};
use crate::text::parent;
use crate::vendors::nvidia::architectures::first_cuda;
use crate::vendors::nvidia::builds::wheel_names;

pub const CAUSE: Cause = Cause {
    id: CauseId::CompilerMismatch,
    title: "CUDA's compiler does not suit the GPU, the framework or the C++ compiler",
    meaning: "XLA has `ptxas` turn its code into machine code, and a `ptxas` knows only the GPUs of its own time. An old \
        toolkit on `PATH` can come before the wheel's. Depending on the release, XLA then fails, or leaves the work \
        to the driver. An extension needs an `nvcc` of its framework's major version, which accepts the C++ compiler.",
    advice: "Take the old toolkit off `PATH`, or upgrade NVIDIA's nvcc wheel.",
    area: Area::Compiler,
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    /// The toolkit's CUDA, and PyTorch's.
    TOOLKIT_AND_TORCH [
        "The detected CUDA version ({v}) mismatches the version that was used to compile PyTorch ({v})",
        // PyTorch 2.14 leaves the blanks of its message unfilled, and gives their values after it.
        "The detected CUDA version (%s) mismatches…same CUDA versions., {v}, {v})",
        "Installed CUDA version {v} does not match the version torch was compiled with {v}",
    ];
    WRONG_COMPILER [
        "is known to miscompile XLA code", "ptxas does not support {CC|sm_}",



        "Unsupported .version~current version is",
        "is not defined for option gpu-name", "ptxas too old", "PTX version {v} does not support target", "ptxas~has a bug that we think can affect XLA",
        "nvlink fatal : Input file…newer than toolkit", "only supported on CUDA~and above",
    ];
}

fn check(case: &Case) -> Option<Fault> {
    // Only a package that compiles with XLA has a reaction to a missing `ptxas`.
    case.reactions.no_ptxas?;
    let (install, gpu) = (case.cuda_install()?, case.machine.capability()?);
    let tools = &install.compiler.as_ref()?.ptxas;
    let (first, needed @ (major, minor)) = (tools.first()?, first_cuda(gpu));
    let version = first.version.as_ref().filter(|version| version.pair() < needed)?;
    let newer = tools.iter().find(|tool| tool.version.as_ref().is_some_and(|version| version.pair() >= needed));
    let step = if let Some(newer) = newer {
        let prepend = Command::PrependPath(Os::Linux, vec![parent(&newer.path).into()]);
        Step::new("Put the newer one first", Some(prepend), Action::Manual)
    } else {
        let wheel = wheel_names::name("cuda-nvcc", install.cuda()?.major().max(major));
        installer::install(case, "Install a newer one", vec![format!("{wheel}>={major}.{minor}")])
    };
    let summary = format!("the `ptxas` that {} finds is too old for this GPU", case.title());
    let evidence = format!("{} is version {version}, and compute capability {gpu} needs {major}.{minor}", first.path);
    Some(Fault::new(CAUSE.id, Effect::WorkUnknown, summary).evidence([evidence]).fix([step]))
}
