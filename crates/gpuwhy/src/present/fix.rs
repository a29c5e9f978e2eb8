use gpuwhy_core::fix::Safety;
use gpuwhy_core::report::{Report, Severity};
use gpuwhy_core::text::printable;

use super::page::{BOLD, Page, paint};
use crate::repair::Undone;

/// The plan as a script. What gpuwhy would never run is a comment there too, so that piping it to a shell is safe.
pub fn script(page: &mut Page, report: &Report) {
    let comment = report.shell.unwrap_or_default().comment();
    page.line(&format!("{comment} {}", report.headline));
    for step in &report.plan.steps {
        page.line(&format!("{comment} {}", step.description));
        let runs = matches!(step.action.safety(), Safety::Environment | Safety::Project | Safety::Shell);
        if let Some(command) = page.shell.command(step) {
            page.line(&if runs { command } else { format!("{comment}   {command}") });
        }
    }
    if report.plan.steps.is_empty() {
        page.line(&format!("{comment} There is nothing to change"));
        if report.findings.iter().any(|finding| finding.id == "no-framework") {
            page.line(&format!("{comment} To add a framework, name it, as in `gpuwhy fix --install torch`"));
        }
    }
}

pub fn proposal(page: &mut Page, report: &Report) {
    page.prose("", &paint(BOLD, &report.headline));
    for finding in report.findings.iter().filter(|finding| finding.severity == Severity::Error) {
        page.prose("  - ", &format!("{} [{}]", finding.summary, finding.id));
    }
    let (ours, yours): (Vec<_>, Vec<_>) =
        report.plan.steps.iter().cloned().partition(|step| step.action.safety() == Safety::Environment);
    super::check::steps(page, "plan:", &ours);
    super::check::steps(page, "then, for you to do:", &yours);
    page.line("");
}

pub fn applied(page: &mut Page, folder: &str) {
    page.line("");
    let folder = printable(folder);
    page.prose("", &format!("Applied. `gpuwhy fix --undo` takes it back, from the files in {folder}; delete that folder to free their space."));
    page.line("");
}

pub fn failure(page: &mut Page, error: &str, undone: &Undone, other_index: bool) {
    page.prose("gpuwhy: ", &printable(error));
    if undone.lost.is_empty() {
        page.prose("", "The environment is as it was.");
    }
    lost(page, undone);
    if other_index {
        page.prose("", "If PyTorch's own index cannot be reached from here, `--default-index` does without it.");
    }
}

fn lost(page: &mut Page, undone: &Undone) {
    if let Some(first) = undone.lost.first() {
        let (count, first) = (undone.lost.len(), printable(first));
        page.prose(
            "",
            &format!("{count} changed files could not be restored, since no copy was kept. The first is {first}"),
        );
    }
}

pub fn undone(page: &mut Page, undone: Option<&Undone>, dry_run: bool) {
    let Some(undone) = undone.filter(|undone| undone.removed + undone.restored + undone.lost.len() > 0) else {
        return page.line("There is nothing to undo.");
    };
    let verb = if dry_run { "Undoing the last fix would mean" } else { "The last fix is undone" };
    page.prose(
        "",
        &format!("{verb}: {} of its files removed, {} earlier ones restored.", undone.removed, undone.restored),
    );
    lost(page, undone);
    if let Some(folder) = &undone.set_aside {
        let folder = printable(folder);
        page.prose(
            "",
            &format!("That fix had been cut off, so what has appeared since may be yours. It is now in {folder}"),
        );
    }
}
