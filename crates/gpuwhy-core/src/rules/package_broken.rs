use super::Cause;
use crate::advice::{ask_framework, builds, installer};
use crate::facts::{Build, FrameworkName};
use crate::judge::libraries::Kind;
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;
use crate::text::{file_name, unique};

pub const CAUSE: Cause = Cause {
    id: "package-broken",
    title: "Some of the framework's own files are missing or damaged",
    meaning: "The files on disk are not those that the package recorded. The usual reasons are an install that was \
        interrupted or ran out of disk, and uninstalling a package that shared them: removing `tensorflow-cpu` \
        leaves `tensorflow` an empty module.",
    remedy: "Reinstall the package. Where gpuwhy cannot prove that importing the framework reaches a missing file, the \
        verdict is `unknown`.",
    area: Area::Build,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install else { return Vec::new() };
    let (files, libraries) = (&install.files, case.library_faults(Kind::Own));
    let empty = matches!(install.build, Build::Empty);
    let by_files =
        files.damaged.iter().map(|file| if file.imported { Effect::FailsAtImport } else { Effect::WorkUnknown });
    let effects =
        by_files.chain(libraries.iter().map(|fault| fault.effect)).chain(empty.then_some(Effect::FailsAtImport));
    let Some(effect) = effects.min() else { return Vec::new() };
    let summary = match empty {
        true => format!("{}'s files are gone, so it imports as an empty module", case.title()),
        false => format!("some of {}'s own files are missing or damaged", case.title()),
    };
    let listed = files.damaged.iter().filter(|file| !libraries.iter().any(|fault| fault.name == file_name(&file.path)));
    let fault = Fault::new(effect, summary)
        .evidence(libraries.iter().flat_map(|fault| fault.evidence.clone()))
        .evidence(listed.take(3).map(|file| format!("{} {}", file.path, file.why)))
        .evidence((files.damaged_count > 3).then(|| format!("{} files in all", files.damaged_count)));
    if empty && !matches!(install.name, FrameworkName::Jax | FrameworkName::Keras) {
        return vec![fault.with(builds::replace(case, install.name))];
    }
    let owners =
        unique(files.damaged.iter().filter_map(|file| case.facts.package(&file.owner)).map(|package| &package.name));
    let mut steps: Vec<_> = owners
        .into_iter()
        .filter_map(|name| case.facts.package(name))
        .map(|package| installer::reinstall(case, package))
        .collect();
    if steps.is_empty() {
        steps.extend(installer::own_package(case).map(|package| installer::reinstall(case, package)));
    }
    vec![fault.fix(steps).otherwise(ask_framework(case).filter(|_| effect == Effect::WorkUnknown))]
}
