use super::Cause;
use crate::advice::ask_framework;
use crate::facts::{Build, FrameworkName};
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "build-not-judged",
    title: "gpuwhy cannot judge this build",
    meaning: "gpuwhy models NVIDIA's CUDA and nothing else. A build for AMD's ROCm, Apple's Metal, Intel's GPUs or a TPU \
        gets no verdict, and neither does one whose files do not say what it is.",
    remedy: "Ask the framework itself, with the command in the finding.",
    area: Area::Build,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install else { return Vec::new() };
    let summary = match &install.build {
        Build::Other { platform } => {
            format!("this {} is built for {platform}, which gpuwhy does not judge", install.title())
        }
        Build::Unknown { why } => format!("gpuwhy cannot judge this {}: {why}", install.title()),
        Build::Frontend { backend, chosen_by }
            if backend != "numpy" && FrameworkName::from_module(backend).is_none_or(|name| name == install.name) =>
        {
            format!("Keras is set to run on `{backend}` ({chosen_by}), which gpuwhy does not know")
        }
        _ => return Vec::new(),
    };
    vec![
        Fault::new(Effect::Unknown, summary)
            .evidence([format!("it is in {}", install.location)])
            .fix(ask_framework(case)),
    ]
}
