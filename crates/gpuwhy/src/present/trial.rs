use std::io::{IsTerminal, Write};

use gpuwhy_core::analysis::trial::{Attempt, FrameworkTrial, Trial};
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{duration, printable};
use itertools::Itertools;

use super::check::headline;
use super::explain::faults_and_notes;
use super::page::{CYAN, GREEN, Page, RED, paint};

const BAR_WIDTH: f64 = 40.0;

/// On standard error: one line that is rewritten on a terminal, and a line for each framework elsewhere.
#[derive(Default)]
pub struct Progress {
    who: String,
}

impl Progress {
    pub fn show(&mut self, who: &str, doing: &str) {
        let mut out = std::io::stderr();
        if out.is_terminal() {
            let _ = write!(out, "\r\x1b[KTesting {who}: {}", printable(doing));
        } else if self.who != who {
            let _ = writeln!(out, "Testing {who}");
        }
        self.who = who.into();
    }

    pub fn end(self) {
        if std::io::stderr().is_terminal() && !self.who.is_empty() {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}

pub fn trial(page: &mut Page, trial: &Trial) {
    headline(page, trial.verdict, &trial.headline);
    if !trial.driver.is_empty() {
        page.heading("The driver alone");
        trial.driver.iter().for_each(|attempt| attempt_row(page, attempt));
    }
    for framework in trial.frameworks.iter().filter(|framework| !framework.attempts.is_empty()) {
        let version = framework.version.as_deref().unwrap_or_default();
        page.heading(format!("{} {version}", PACKAGES.title(framework.name)).trim_end());
        framework.attempts.iter().for_each(|attempt| attempt_row(page, attempt));
        timings(page, framework);
    }
    faults_and_notes(page, &trial.findings);
}

fn attempt_row(page: &mut Page, attempt: &Attempt) {
    let what = match (&*attempt.what, &*attempt.device) {
        ("kernel", _) => "a small kernel of our own",
        ("product", _) => "the product of a 2x3 and a 3x2 matrix",
        (_, "CPU") => "a convolution, to compare with",
        _ => "the same convolution, through cuDNN",
    };
    let status = if attempt.right == Some(true) { paint(GREEN, "ok  ") } else { paint(RED, "FAIL") };
    let detail = if attempt.detail.is_empty() { String::new() } else { format!(": {}", printable(&attempt.detail)) };
    page.prose(&format!("  {status}  {:<6} ", printable(&attempt.device)), &format!("{what}{detail}"));
}

fn timings(page: &mut Page, framework: &FrameworkTrial) {
    let times = framework.timings.iter().flat_map(|timing| [timing.cpu_seconds, timing.gpu_seconds]).flatten();
    let Some((least, most)) = times.map(|seconds| seconds.max(1e-9)).minmax().into_option() else { return };
    page.paragraph("  ", "Multiplying two square matrices (shorter is faster; the scale is logarithmic):");
    for timing in &framework.timings {
        let rows = [("CPU", CYAN, '░', timing.cpu_seconds), ("GPU", GREEN, '█', timing.gpu_seconds)];
        let mut size = timing.size.to_string();
        for (device, style, mark, seconds) in rows {
            let Some(seconds) = seconds else { continue };
            let length = 1.0 + (BAR_WIDTH - 1.0) * (seconds / least).ln().max(0.0) / (most / least).ln().max(1.0);
            let bar = paint(style, &mark.to_string().repeat(length as usize));
            page.line(&format!("  {size:>6}  {device} {:>8}  {bar}", duration(seconds)));
            size.clear();
        }
    }
    match framework.gpu_wins_from {
        Some(size) => page.prose("  ", &format!("The GPU is faster from size {size} on.")),
        None if framework.timings.iter().any(|timing| timing.gpu_seconds.is_some()) => {
            page.prose("  ", "The CPU is still faster at the largest size that both ran.")
        }
        None => {}
    }
}
