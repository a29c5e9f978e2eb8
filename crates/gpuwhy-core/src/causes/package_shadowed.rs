use crate::facts::Build;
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
    let Some(install) = case.install.filter(|install| matches!(install.build, Build::Impostor)) else {
        return Vec::new();
    };
    let (path, module) = (&install.location, install.name.module());
    let rename = Command::Rename { from: path.clone(), to: format!("{}/my_{}", parent(path), file_name(path)) };
    let fault = Fault::new(
        CAUSE.id,
        Effect::FailsAtImport,
        format!("`import {module}` reaches {path}, which is not {}", case.title()),
    )
    .evidence(install.hidden.iter().map(|copy| format!("it comes before {} on sys.path", copy.location)))
    .fix([Step::new("Rename it, or run from another folder", Some(rename), Action::Manual)]);
    vec![fault]
}
