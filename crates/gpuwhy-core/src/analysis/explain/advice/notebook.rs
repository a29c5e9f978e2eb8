//! Steps for a notebook, whose running kernel gets nothing from a shell.

use super::adviser::Adviser;
use super::place::{self, Place};
use super::tried::pip_arguments;
use crate::logs::setting;
use crate::packages::ollama;
use crate::report::{Action, Fix, Step};

/// The loader reads its own variables before any cell runs.
fn is_read_at_start(name: &str) -> bool {
    name.starts_with("LD_")
}

pub fn adapt(adviser: &Adviser, fix: &mut Fix) {
    let in_notebook = adviser.has(setting::NOTEBOOK) || place::of(adviser.context) == Some(Place::Hosted);
    if !in_notebook || adviser.speaker == Some(ollama::ID) {
        return;
    }
    for step in fix.all_steps_mut() {
        let line = match &step.action {
            Action::SetVariable { name, .. } | Action::UnsetVariable { name } if is_read_at_start(name) => {
                step.description += ", in the shell that then starts Jupyter";
                continue;
            }
            Action::SetVariable { name, value } => format!("%env {name}={value}"),
            Action::UnsetVariable { name } => format!("import os; os.environ.pop(\"{name}\", None)"),
            _ => continue,
        };
        let description = &step.description;
        *step = Step::manual(&format!(
            "{description}. Put `{line}` above the notebook's first import, and restart its kernel"
        ));
    }
    for steps in [&mut fix.steps, &mut fix.otherwise] {
        let uses_pip = |step: &Step| ["install", "uninstall"].iter().any(|verb| pip_arguments(step, verb).is_some());
        if let Some(first) = steps.iter_mut().find(|step| uses_pip(step)) {
            first.description +=
                ". In a cell, write `%pip` for `python -m pip`, and restart the kernel when all is installed";
            return;
        }
    }
}
