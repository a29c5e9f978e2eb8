use gpuwhy_core::fix::{Safety, Step};
use gpuwhy_core::report::{Area, Finding, Report, Severity, Status, Verdict};
use gpuwhy_core::text::code_list;

use super::page::{BOLD, CYAN, GREEN, Page, RED, YELLOW, paint};

pub fn check(page: &mut Page, report: &Report) {
    let style = match report.verdict {
        Verdict::Gpu => GREEN,
        Verdict::Unknown => YELLOW,
        Verdict::Cpu | Verdict::Fails => RED,
    };
    let assumed = if report.assumed { " (on the assumed machine)" } else { "" };
    page.prose("", &paint(style, &format!("{}{assumed}", report.headline)));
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
        };
        page.prose(&format!("  {status}  {area:<9}  "), &check.detail);
    }
    findings(page, &report.findings);
    if let Some(first) = report.findings.first().filter(|first| first.severity == Severity::Error) {
        page.line("");
        let again = if first.fix.safety == Safety::Advice { "" } else { "Run gpuwhy again afterwards. " };
        page.prose("", &format!("{again}For more: gpuwhy causes {}", first.id));
    }
}

pub fn findings(page: &mut Page, findings: &[Finding]) {
    for finding in findings {
        let (style, word) = match finding.severity {
            Severity::Error => (RED, "error"),
            Severity::Warning => (YELLOW, "warning"),
            Severity::Note => (CYAN, "note"),
        };
        page.line("");
        page.prose("", &format!("{}: {}", paint(style, &format!("{word}[{}]", finding.id)), finding.summary));
        for line in &finding.evidence {
            page.prose("  - ", line);
        }
        if !finding.alternatives.is_empty() {
            page.prose("  - ", &format!("the evidence does not rule out {}", code_list(&finding.alternatives)));
        }
        steps(page, "fix:", &finding.fix.steps);
        steps(page, "or: ", &finding.fix.otherwise);
    }
}

fn steps(page: &mut Page, label: &str, steps: &[Step]) {
    for (index, step) in steps.iter().enumerate() {
        if index == 0 {
            page.line("");
        }
        let lead = format!("  {} ", if index == 0 { paint(BOLD, label) } else { "    ".into() });
        page.prose(&lead, &format!("{}{}", step.description, if step.command.is_some() { ":" } else { "." }));
        if let Some(command) = &step.command {
            page.line(&format!("         {}", paint(CYAN, command)));
        }
    }
}
