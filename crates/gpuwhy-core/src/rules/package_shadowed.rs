use super::Cause;
use crate::facts::Build;
use crate::fix::{Action, Step, command};
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;
use crate::text::{file_name, parent};

pub const CAUSE: Cause = Cause {
    id: "package-shadowed",
    title: "A file of yours has the framework's name",
    meaning: "Python looks in the current folder and in `PYTHONPATH` before it looks among the installed packages. A \
        `torch.py`, or a folder named `keras` with an `__init__.py`, is then imported in place of the framework.",
    remedy: "Rename it.",
    area: Area::Build,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install.filter(|install| matches!(install.build, Build::Impostor)) else {
        return Vec::new();
    };
    let (path, module) = (&install.location, install.name.module());
    let rename = command(["mv", "-n", path, &format!("{}/my_{}", parent(path), file_name(path))]);
    let fault =
        Fault::new(Effect::FailsAtImport, format!("`import {module}` reaches {path}, which is not {}", case.title()))
            .evidence(install.hidden.iter().map(|copy| format!("it comes before {} on sys.path", copy.location)))
            .fix([Step::new("Rename it, or run from another folder", Some(rename), Action::Manual)]);
    vec![fault]
}
