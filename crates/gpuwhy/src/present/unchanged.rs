//! Why `fix` has changed nothing, and what would. Each text reads on from "Nothing was changed:".

use gpuwhy_core::facts::{Target, TargetKind};
use gpuwhy_core::model::Wanted;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::report::{Action, CauseId, Report, Safety, Severity, Verdict};
use gpuwhy_core::text::{and_list, code_list};

/// Why a plan was not applied.
pub enum NotApplied {
    NoTerminal,
    Declined,
    /// A framework is outside the environment, as this sentence says.
    Outside(String),
    /// These requirements would bring nothing new.
    AlreadyThere(Vec<String>),
    NoEffect,
}

impl NotApplied {
    pub fn reason(&self) -> String {
        match self {
            Self::NoTerminal => "there is no terminal to ask at. `--yes` applies the plan".into(),
            Self::Declined => {
                "the answer was not `y`. `gpuwhy fix --dry-run` prints the commands, to run some yourself".into()
            }
            Self::Outside(why) => why.clone(),
            Self::AlreadyThere(requirements) => format!(
                "the plan is refused, because for {} the installer would only install what is already there. If its \
                 settings name another index or constraints, run `gpuwhy fix` without them; if a package is damaged, \
                 uninstall it first",
                code_list(requirements)
            ),
            Self::NoEffect => {
                "the plan's steps left every file as it was, so they cannot mend this. Please report it, \
                               with the file from `gpuwhy snapshot -o FILE`"
                    .into()
            }
        }
    }
}

/// The reason for a plan with no step that `fix` may take. `wanted` is what `--install` names.
pub fn why_no_step(report: &Report, wanted: &[Wanted]) -> String {
    let steps = &report.plan.steps;
    let has_step = |safety| steps.iter().any(|step| step.action.safety() == safety);
    let has_finding = |severity| report.findings.iter().any(|finding| finding.severity == severity);
    if steps.iter().any(|step| step.action == Action::Project) {
        return "a lock file manages this environment, and its next sync would undo a change. Make the edit to the \
                project that is shown above, then run `gpuwhy fix` again"
            .into();
    }
    if report.frameworks.is_empty()
        && wanted.is_empty()
        && report.findings.iter().any(|finding| [CauseId::NoFramework, CauseId::WrongEnvironment].contains(&finding.id))
    {
        return "this Python has no framework to fix. `gpuwhy fix --install torch` adds one, and `--python` names \
                another environment"
            .into();
    }
    let is_compiled =
        |target: &Target| matches!(target.kind, TargetKind::Program | TargetKind::Library | TargetKind::Server);
    if !steps.is_empty() && report.target.as_ref().is_some_and(is_compiled) {
        return "gpuwhy changes only Python environments. Take the steps above".into();
    }
    if has_step(Safety::System) {
        return "the fault is in the machine, and gpuwhy changes only the environment. Take the steps above, or pass \
                them to an administrator, then run `gpuwhy fix` again"
            .into();
    }
    if has_step(Safety::Shell) {
        return "the fault is in your shell's settings, which no other program can change. Type the commands above"
            .into();
    }
    if let Some(step) = steps.first() {
        let command = if step.command.is_some() { ", as shown above" } else { "" };
        return format!("there is no step that gpuwhy can take for you. {}{command}", step.description);
    }
    if has_finding(Severity::Error) {
        return "gpuwhy knows no change to the environment that mends this. `gpuwhy causes` has a page on each error"
            .into();
    }
    if report.verdict == Verdict::Unknown {
        return "gpuwhy found no fault, and cannot tell whether the GPU will be used. `gpuwhy test` tries it".into();
    }
    let mut why = String::from("nothing here keeps work off the GPU");
    if !wanted.is_empty() {
        why += &format!(", and it already has {}", and_list(wanted.iter().map(|added| PACKAGES.title(added.name))));
    }
    if has_finding(Severity::Warning) {
        return why + ". `fix` mends only errors; the steps for a warning are shown with it";
    }
    why + ". If a program still does not use it, `gpuwhy run -- COMMAND` shows why"
}
