use gpuwhy_core::report::{
    Action, Area, CauseId, Finding, Mended, Report, Safety, Severity, Status, Step, Verdict, command,
};
use gpuwhy_core::text::{code_list, file_name, printable};

use super::page::{BOLD, CYAN, GREEN, Page, RED, YELLOW, paint};

const FIX: &str = "gpuwhy fix";

pub fn headline(page: &mut Page, verdict: Verdict, text: &str) {
    let style = match verdict {
        Verdict::Gpu => GREEN,
        Verdict::Unknown => YELLOW,
        Verdict::Cpu | Verdict::Fails => RED,
    };
    page.prose("", &paint(style, text));
}

pub fn check(page: &mut Page, report: &Report) {
    let assumed = match &report.machine {
        Some(file) => format!(" (on the machine of {file})"),
        None if report.assumed => " (on the assumed machine)".into(),
        None => String::new(),
    };
    headline(page, report.verdict, &format!("{}{assumed}", report.headline));
    page.line("");
    for check in &report.checks {
        let status = match check.status {
            Status::Ok => paint(GREEN, "ok  "),
            Status::Warn => paint(YELLOW, "warn"),
            Status::Unknown => paint(YELLOW, "?   "),
            Status::Fail => paint(RED, "FAIL"),
        };
        let area = match check.area {
            Area::Gpu => "GPU",
            Area::Driver => "driver",
            Area::Python => "python",
            Area::Build => "build",
            Area::Libraries => "libraries",
            Area::Compiler => "compiler",
            Area::Settings => "settings",
            Area::Packages => "packages",
            Area::Server => "server",
            Area::Model => "model",
        };
        page.prose(&format!("  {status}  {area:<9}  "), &check.detail);
    }
    // The plan has the steps for what `fix` has left, whether or not that is an error.
    let (planned, others): (Vec<Finding>, Vec<Finding>) = report
        .findings
        .iter()
        .cloned()
        .partition(|finding| finding.severity == Severity::Error || finding.id == CauseId::FixOutdated);
    planned.iter().for_each(|finding| evidence(page, finding));
    let fix = fix_command(page, report, None);
    if is_for_fix(&report.plan.steps) {
        offer_fix(page, report);
        list_for(page, "or: ", &report.plan.steps, &fix);
    } else {
        list_for(page, "fix:", &report.plan.steps, &fix);
    }
    list_for(page, "or: ", &report.plan.otherwise, &fix);
    findings_for(page, &others, &fix);
    if let Some(first) = planned.first() {
        let by_hand = report.plan.safety != Safety::Advice && !is_for_fix(&report.plan.steps);
        let next = if by_hand { "Run gpuwhy again afterwards. " } else { "" };
        page.paragraph("", &format!("{next}For more: gpuwhy causes {}", first.id));
    }
}

/// Whether `gpuwhy fix` would take any of these steps now. It waits for an edit to the project.
fn is_for_fix(steps: &[Step]) -> bool {
    let takes = |step: &Step| step.action.safety() == Safety::Environment && step.action != Action::Command;
    steps.iter().any(takes) && steps.iter().all(|step| step.action != Action::Project)
}

fn what_fix_does(steps: &[Step]) -> &'static str {
    if steps.iter().all(|step| step.action.safety() == Safety::Environment) {
        "takes the steps below, and can undo them"
    } else {
        "takes those of the steps below that stay inside the environment, and can undo them; the others are yours"
    }
}

fn offer_fix(page: &mut Page, report: &Report) {
    let same = if report.assumed || report.machine.is_some() { ", with the same options for the machine" } else { "" };
    let text = format!("Run `gpuwhy fix`{same}. It {}:", what_fix_does(&report.plan.steps));
    page.paragraph(&format!("  {} ", paint(BOLD, "fix:")), &text);
    let line = fix_command(page, report, report.python.as_deref());
    page.line(&format!("         {}", paint(CYAN, &line)));
}

/// The `gpuwhy fix` that has this report's plan. What is named counts toward the verdict, so it is named again.
pub fn fix_command(page: &Page, report: &Report, python: Option<&str>) -> String {
    let python = python.into_iter().flat_map(|python| ["--python", python]);
    let only = report.only.iter().flat_map(|framework| ["--framework", framework.module()]);
    let target = report.target.iter().map(|target| target.name.as_str());
    let words = ["gpuwhy", "fix"].into_iter().chain(python).chain(only).chain(target);
    command(words).text(report.shell.unwrap_or(page.shell))
}

pub fn findings(page: &mut Page, findings: &[Finding]) {
    findings_for(page, findings, FIX);
}

fn findings_for(page: &mut Page, findings: &[Finding], fix: &str) {
    for finding in findings {
        evidence(page, finding);
        remedy_for(page, finding, fix);
    }
}

pub fn evidence(page: &mut Page, finding: &Finding) {
    let (style, word) = match finding.severity {
        Severity::Error => (RED, "error"),
        Severity::Warning => (YELLOW, "warning"),
        Severity::Note => (CYAN, "note"),
    };
    page.paragraph("", &format!("{}: {}", paint(style, &format!("{word}[{}]", finding.id)), finding.summary));
    for line in &finding.evidence {
        page.prose("  - ", line);
    }
    if !finding.alternatives.is_empty() {
        page.prose(
            "  - ",
            &format!("the evidence does not rule out {}", code_list(finding.alternatives.iter().map(|id| id.as_str()))),
        );
    }
}

pub fn remedy(page: &mut Page, finding: &Finding) {
    remedy_for(page, finding, FIX);
}

/// A finding's steps, led by the `gpuwhy fix` that would take them. `fix` is that command for the report's errors.
fn remedy_for(page: &mut Page, finding: &Finding, fix: &str) {
    let steps = &finding.fix.steps;
    let fix = match finding.mended {
        Mended::IfNamed(package) => format!("{FIX} {}", package.module()),
        Mended::Always | Mended::Never => fix.into(),
    };
    if finding.mended != Mended::Never && is_for_fix(steps) {
        let text = format!("Run `{fix}` in that environment, or name it with `--python`. It {}.", what_fix_does(steps));
        page.paragraph(&format!("  {} ", paint(BOLD, "fix:")), &text);
        list_for(page, "or: ", steps, &fix);
    } else {
        list_for(page, "fix:", steps, &fix);
    }
    list_for(page, "or: ", &finding.fix.otherwise, &fix);
}

pub fn list(page: &mut Page, label: &str, steps: &[Step]) {
    list_for(page, label, steps, FIX);
}

/// `fix` is the command that takes these steps.
pub fn list_for(page: &mut Page, label: &str, steps: &[Step], fix: &str) {
    let indent = format!("  {} ", " ".repeat(label.len()));
    for (index, step) in steps.iter().enumerate() {
        if index == 0 {
            page.line("");
        }
        let lead = if index == 0 { format!("  {} ", paint(BOLD, label)) } else { indent.clone() };
        // The command that writes a hook holds all of its source.
        if let Action::Write { path, .. } = &step.action {
            let file = printable(file_name(path));
            let text = format!("{}, through {file} (`{fix} --dry-run` prints the command).", step.description);
            page.prose(&lead, &text);
            continue;
        }
        let line = step.line(page.shell);
        let mark = match line {
            Some(_) => ":",
            None if step.description.ends_with("?\"") => "",
            None => ".",
        };
        page.prose(&lead, &format!("{}{mark}", step.description));
        if let Some(command) = line {
            page.line(&format!("         {}", paint(CYAN, &command)));
        }
    }
    if steps.iter().any(|step| matches!(step.action, Action::Link { .. } | Action::Write { .. })) {
        let text = format!(
            "Links and hooks are not in `pip freeze` or a lock file. Wherever the environment is built again, run \
             `{fix} --yes` after the install, with `--assume-gpu` where there is no GPU."
        );
        page.prose(&indent, &text);
    }
}
