use crate::facts::{Build, Install};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Action, Area, CauseId, Command, Step};
use crate::text::{file_name, parent};

pub const CAUSE: Cause = Cause {
    id: CauseId::PackageShadowed,
    title: "A file of yours has the framework's name",
    meaning: "Python looks in the current folder and in `PYTHONPATH` before it looks among the installed packages. A \
        `torch.py`, or a folder named `keras` with an `__init__.py`, is then imported in place of the framework.",
    advice: "Rename it.",
    area: Area::Build,
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    let Some(install @ Install { build: Build::Impostor, location: path, .. }) = case.install else {
        return Vec::new();
    };
    let summary = format!("`import {}` reaches {path}, which is not {}", install.name.module(), case.title());
    let hidden = install.hidden.iter().map(|copy| format!("it comes before {} on sys.path", copy.location));
    let rename = Command::Rename { from: path.clone(), to: format!("{}/my_{}", parent(path), file_name(path)) };
    let step = Step::new("Rename it, or run from another folder", Some(rename), Action::Manual);
    vec![Fault::new(CAUSE.id, Effect::FailsAtImport, summary).evidence(hidden).fix([step])]
}
