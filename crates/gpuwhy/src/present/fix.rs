use gpuwhy_core::analysis::trial::verify::{Answer, Outcome};
use gpuwhy_core::report::{CauseId, Finding, Report, Safety, Severity};
use gpuwhy_core::text::{and_list, printable};

use super::check::{fix_command, list_for};
use super::page::{BOLD, GREEN, Page, YELLOW, paint};
use super::unchanged::NotApplied;
use crate::apply::Undone;

/// The plan as a script. What gpuwhy would never run is a comment there too, so that piping it to a shell is safe.
pub fn script(page: &mut Page, report: &Report) {
    let comment = report.shell.unwrap_or_default().comment();
    page.line(&format!("{comment} {}", report.headline));
    for step in &report.plan.steps {
        page.line(&format!("{comment} {}", step.description));
        let runs = matches!(step.action.safety(), Safety::Environment | Safety::Project | Safety::Shell);
        if let Some(command) = step.line(page.shell) {
            page.line(&if runs { command } else { format!("{comment}   {command}") });
        }
    }
    if report.plan.steps.is_empty() {
        page.line(&format!("{comment} There is nothing to change"));
        if report.findings.iter().any(|finding| finding.id == CauseId::NoFramework) {
            page.line(&format!("{comment} To add a framework, name it, as in `gpuwhy fix --install torch`"));
        }
    }
}

pub fn proposal(page: &mut Page, report: &Report) {
    page.prose("", &paint(BOLD, &report.headline));
    let is_mended = |finding: &&Finding| {
        finding.severity == Severity::Error || finding.fix.steps.iter().any(|step| report.plan.steps.contains(step))
    };
    for finding in report.findings.iter().filter(is_mended) {
        page.prose("  - ", &format!("{} [{}]", finding.summary, finding.id));
    }
    let (ours, yours): (Vec<_>, Vec<_>) =
        report.plan.steps.iter().cloned().partition(|step| step.action.safety() == Safety::Environment);
    let fix = fix_command(page, report, None);
    list_for(page, "plan:", &ours, &fix);
    list_for(page, "then, for you to do:", &yours, &fix);
    page.line("");
}

/// `stop` is why a further plan was not applied.
pub fn applied(page: &mut Page, folder: &str, stop: Option<&NotApplied>) {
    page.line("");
    let lead = match stop {
        Some(stop) => format!("The last plan was not applied: {}. What came before it stays.", stop.reason()),
        None => "Applied.".into(),
    };
    let undo = format!(
        "`gpuwhy fix --undo` takes it back, from the files in {folder}; delete that folder to free their space."
    );
    page.prose("", &printable(&format!("{lead} {undo}")));
    page.line("");
}

/// What the frameworks said when they were imported. An answer that contradicts the check is among its findings.
pub fn answers(page: &mut Page, answers: &[Answer]) {
    let others = answers.iter().filter(|answer| !matches!(answer.outcome, Outcome::Cpu | Outcome::Fails));
    for (index, answer) in others.enumerate() {
        if index == 0 {
            page.line("");
        }
        let status = if answer.outcome == Outcome::Gpu { paint(GREEN, "ok  ") } else { paint(YELLOW, "?   ") };
        page.prose(&format!("  {status}  import     "), &answer.summary);
        answer.detail.iter().for_each(|detail| page.prose("                   - ", detail));
    }
}

pub fn failure(page: &mut Page, error: &str, undone: &Undone, other_index: bool) {
    page.prose("gpuwhy: ", &printable(error));
    if undone.lost.is_empty() {
        let is_alone = undone.left.is_empty() && undone.spared.is_empty() && undone.set_aside.is_none();
        let text = if is_alone { "The environment is as it was." } else { "The fix's own changes are taken back." };
        page.prose("", text);
    }
    exceptions(page, undone);
    if other_index {
        page.prose("", "If PyTorch's own index cannot be reached from here, `--default-index` does without it.");
    }
}

/// The first of these files, and how many more there are.
fn first_of(files: &[String]) -> Option<String> {
    let (first, rest) = files.split_first()?;
    Some(if rest.is_empty() { first.clone() } else { format!("{first} and {} more", rest.len()) })
}

/// Each way in which the environment is not as it was before the fix.
fn exceptions(page: &mut Page, undone: &Undone) {
    let mut say = |text: String| page.prose("", &printable(&text));
    if let Some(files) = first_of(&undone.lost) {
        say(format!("Could not be restored, since no copy was kept: {files}"));
    }
    if let Some(files) = first_of(&undone.left) {
        say(format!("Changed meanwhile by something else, and left alone: {files}"));
    }
    if !undone.spared.is_empty() {
        say(format!("Left in place, as installed or needed since the fix: {}", and_list(&undone.spared)));
    }
    if let Some(folder) = &undone.set_aside {
        say(format!("Files that may hold work of yours were not deleted, but moved to {folder}"));
    }
}

pub fn undone(page: &mut Page, undone: Option<&Undone>, dry_run: bool) {
    let has_news = |undone: &&Undone| undone.removed + undone.restored + undone.lost.len() + undone.spared.len() > 0;
    let Some(undone) = undone.filter(has_news) else {
        return page.line("There is nothing to undo.");
    };
    let verb = if dry_run { "Undoing the last fix would mean" } else { "The last fix is undone" };
    let Undone { removed, restored, .. } = undone;
    page.prose("", &format!("{verb}: {removed} of its files removed, {restored} earlier ones restored."));
    exceptions(page, undone);
}
