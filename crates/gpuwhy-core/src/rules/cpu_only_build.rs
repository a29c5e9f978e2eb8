use super::Cause;
use crate::advice::{builds, installer, search_path};
use crate::facts::{Build, FrameworkName};
use crate::fix::{Action, Step, command};
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;
use crate::text::parent;

pub const CAUSE: Cause = Cause {
    id: "cpu-only-build",
    title: "The installed package has no GPU code",
    meaning: "Each framework has builds without GPU support: `tensorflow-cpu`, a `torch` labelled `+cpu`, a `jax` without \
        its CUDA plugin, and conda's default builds. What counts is the copy that `import` reaches, which is not \
        always the one that `pip list` shows. No driver or toolkit gives such a build a GPU.",
    remedy: "Replace it with the GPU build, in the same environment.",
    area: Area::Build,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install.filter(|install| matches!(install.build, Build::Cpu)) else { return Vec::new() };
    let Some(good) = install.hidden.iter().find(|copy| copy.cuda) else {
        let why = match install.name {
            FrameworkName::Jax => "no CUDA plugin is installed".into(),
            _ => format!("the files in {} were built without CUDA", install.location),
        };
        let insists = install.name == FrameworkName::Jax && case.reactions.fallback != Effect::FallsBack;
        let effect = if insists { case.reactions.fallback } else { Effect::FallsBack };
        return vec![
            Fault::new(effect, format!("this {} has no GPU support", install.title()))
                .evidence([why])
                .with(builds::replace(case, install.name)),
        ];
    };
    let step = match installer::own_package(case) {
        _ if let Some(step) = search_path::off_python_path(case, parent(&install.location)) => step,
        Some(package) => installer::uninstall(case, "Remove the copy that comes first", vec![package.name.clone()]),
        None => Step::new(
            "Rename the copy that comes first",
            Some(command(["mv", "-n", &install.location, &format!("{}.cpu", install.location)])),
            Action::Manual,
        ),
    };
    let fault = Fault::new(
        Effect::FallsBack,
        format!("`import {}` reaches a CPU-only copy, which hides the GPU build", install.name.module()),
    )
    .evidence([
        format!("the CPU-only copy is {}", install.location),
        format!("the GPU build, later on sys.path, is {}", good.location),
    ]);
    vec![fault.fix([step])]
}
