use crate::advice::ask::ask_framework;
use crate::facts::Build;
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId};

pub const CAUSE: Cause = Cause {
    id: CauseId::BuildNotJudged,
    title: "gpuwhy cannot judge this build",
    meaning: "gpuwhy models NVIDIA's CUDA and nothing else. A build for AMD's ROCm, Apple's Metal, Intel's GPUs or a TPU \
        gets no verdict, and neither does one whose files do not say what it is.",
    advice: "Ask the framework itself, with the command in the finding.",
    area: Area::Build,
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install else { return Vec::new() };
    let summary = match &install.build {
        _ if case.packages.find(install.name.module()).is_none() => {
            format!("this release of gpuwhy does not know `{}`", case.packages.release_title(install))
        }
        Build::Other { platform } => {
            format!(
                "this {} is built for {platform}, which gpuwhy does not judge",
                case.packages.release_title(install)
            )
        }
        Build::Unknown { why } => format!("gpuwhy cannot judge this {}: {why}", case.packages.release_title(install)),
        Build::Frontend { backend, chosen_by }
            if backend != "numpy" && case.packages.find(backend).is_none_or(|name| name == install.name) =>
        {
            format!("Keras is set to run on `{backend}` ({chosen_by}), which gpuwhy does not know")
        }
        _ => return Vec::new(),
    };
    vec![
        Fault::new(CAUSE.id, Effect::Unknown, summary)
            .evidence([format!("it is in {}", install.location)])
            .fix(ask_framework(case)),
    ]
}
