use super::Cause;
use crate::advice::{installer, wheels};
use crate::data::gpus::first_cuda;
use crate::fix::Step;
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;
use crate::text::{parent, quote};

pub const CAUSE: Cause = Cause {
    id: "compiler-mismatch",
    title: "The ptxas that XLA finds is too old for the GPU",
    meaning: "XLA has `ptxas` turn its code into machine code, and a `ptxas` knows only the GPUs of its own time. An old \
        toolkit on `PATH` can come before the wheel's. Depending on the release, XLA then fails, or leaves the work \
        to the driver.",
    remedy: "Take the old toolkit off `PATH`, or upgrade NVIDIA's nvcc wheel.",
    area: Area::Compiler,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    Vec::from_iter(too_old(case))
}

fn too_old(case: &Case) -> Option<Fault> {
    let install = case.cuda_install().filter(|_| case.reactions.no_ptxas.is_some())?;
    let (tools, gpu) = (&install.compiler.as_ref()?.ptxas, case.machine.capability()?);
    let (major, minor) = first_cuda(gpu);
    let first = tools.first()?;
    let version = first.version.as_ref().filter(|version| version.pair() < (major, minor))?;
    let step =
        match tools.iter().find(|tool| tool.version.as_ref().is_some_and(|version| version.pair() >= (major, minor))) {
            Some(good) => Step::new(
                "Put the newer one first",
                Some(format!("export PATH={}:\"$PATH\"", quote(parent(&good.path)))),
                crate::fix::Action::Manual,
            ),
            None => {
                let wheel = wheels::name("cuda-nvcc", install.cuda()?.major().max(major));
                installer::install(case, "Install a newer one", vec![format!("{wheel}>={major}.{minor}")])
            }
        };
    let fault =
        Fault::new(Effect::WorkUnknown, format!("the `ptxas` that {} finds is too old for this GPU", case.title()))
            .evidence([format!(
                "{} is version {version}, and compute capability {gpu} needs {major}.{minor}",
                first.path
            )]);
    Some(fault.fix([step]))
}
