use crate::advice::ask::ask_framework;
use crate::advice::installer;
use crate::facts::Build;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, LibraryFaultKind};
use crate::report::{Area, CauseId};
use crate::text::{file_name, unique};
use crate::vendors::nvidia::builds;

pub const CAUSE: Cause = Cause {
    id: CauseId::PackageBroken,
    title: "Some of the framework's own files are missing or damaged",
    meaning: "The files on disk are not those that the package recorded. The usual reasons are an install that was \
        interrupted or ran out of disk, and uninstalling a package that shared them: removing `tensorflow-cpu` \
        leaves `tensorflow` an empty module.",
    advice: "Reinstall the package. Where gpuwhy cannot prove that importing the framework reaches a missing file, the \
        verdict is `unknown`.",
    area: Area::Build,
    check,
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    EMPTY_MODULE [
        "module {cupy|torch|tensorflow} has no attribute {array|asarray|nn|zeros|device}$",
        "module cupy has no attribute random$", "module jax has no attribute {devices|numpy|jit}$",
        "module {onnxruntime|tensorflow|torch|cupy} has no attribute {InferenceSession|get_available_providers|SessionOptions|get_device|__version__|cuda|constant|Tensor|ndarray|set_default_logger_severity|config|test}$",
        "cannot import name~from {onnxruntime|tensorflow|torch} (unknown location)",
        "No module named {torch._C|tensorflow.python|onnxruntime.capi}$", "Failed to load PyTorch C extensions",
    ];
}

fn check(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install else { return Vec::new() };
    let (files, libraries) = (&install.files, case.library_faults(LibraryFaultKind::Own));
    let empty = matches!(install.build, Build::Empty);
    let by_files =
        files.damaged.iter().map(|file| if file.imported { Effect::FailsAtImport } else { Effect::WorkUnknown });
    let effects =
        by_files.chain(libraries.iter().map(|fault| fault.effect)).chain(empty.then_some(Effect::FailsAtImport));
    let Some(effect) = effects.min() else { return Vec::new() };
    let summary = if empty {
        format!("{}'s files are gone, so it imports as an empty module", case.title())
    } else {
        format!("some of {}'s own files are missing or damaged", case.title())
    };
    let listed = files.damaged.iter().filter(|file| !libraries.iter().any(|fault| fault.name == file_name(&file.path)));
    let fault = Fault::new(CAUSE.id, effect, summary)
        .evidence(libraries.iter().flat_map(|fault| fault.evidence.clone()))
        .evidence(listed.take(3).map(|file| format!("{} {}", file.path, file.why)))
        .evidence((files.damaged_count > 3).then(|| format!("{} files in all", files.damaged_count)));
    // The distribution that is gone may have been the one with the GPU code.
    let about = case.about(install.name);
    if empty && about.native_module.is_none() && !about.is_frontend {
        return vec![fault.with_fix(builds::replace(case, install.name))];
    }
    let owners = unique(
        files.damaged.iter().filter_map(|file| case.facts.distribution(&file.owner)).map(|package| &package.name),
    );
    let mut steps: Vec<_> = owners
        .into_iter()
        .filter_map(|name| case.facts.distribution(name))
        .map(|package| installer::reinstall(case, package))
        .collect();
    if steps.is_empty() {
        steps.extend(installer::own_package(case).map(|package| installer::reinstall(case, package)));
    }
    vec![fault.fix(steps).otherwise(ask_framework(case).filter(|_| effect == Effect::WorkUnknown))]
}
