//! Importing the frameworks that a fix has affected, since the check that follows a plan shares the plan's mistakes.

use gpuwhy_core::facts::Facts;
use gpuwhy_core::fix::{Action, Step};
use gpuwhy_core::judge::{Options, judge};
use gpuwhy_core::trial::Task;
use gpuwhy_core::trial::verify::{self, Answer};

use super::fixer::Fixer;
use crate::apply::interrupt;
use crate::collect::python;
use crate::commands::unfinished::undo_command;
use crate::present::Progress;

/// Corrects the report by the answers. `None` if it was interrupted.
pub fn verify(fixer: &mut Fixer, before: &Facts) -> Option<Vec<Answer>> {
    if fixer.args.no_verify {
        return Some(Vec::new());
    }
    let Some(python) = fixer.facts.python.value() else { return Some(Vec::new()) };
    let every = Options { only: Vec::new(), install: Vec::new(), ..fixer.options.clone() };
    let changes_packages = |step: &Step| matches!(step.action, Action::Install { .. } | Action::Uninstall { .. });
    let changed_packages = fixer.applied.iter().any(changes_packages);
    let (before, after) = (judge(before, &every), judge(&fixer.facts, &every));
    let mut questions = verify::questions(&fixer.facts, &before, &after, changed_packages);
    if !changed_packages {
        questions.retain(|question| fixer.report.frameworks.iter().any(|judged| judged.name == question.name));
    }
    let (program, limit) = (python.executable.clone(), fixer.args.time_limit);
    let answers: Vec<Answer> = interrupt::unless_interrupted(move || {
        let mut progress = Progress::default();
        let mut answers = Vec::new();
        for question in &questions {
            let title = question.name.framework().title();
            progress.show(title, "starting Python");
            let run = python::trial(&program, Task::Verify(question), limit, |doing| progress.show(title, doing));
            answers.push(verify::answer(question, &run));
        }
        progress.end();
        answers
    })?;
    let undo = Step::new("Take the fix back", Some(undo_command(&python.prefix)), Action::Manual);
    verify::correct(&mut fixer.report, &answers, undo);
    Some(answers)
}
