//! The result of `gpuwhy test`: what really happened when work was put on each GPU.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::events::{Attempt, ChildOutput, Event};
use crate::analysis::explain::{explain, read_output};
use crate::analysis::findings::seen_finding;
use crate::facts::Facts;
use crate::model::Fault;
use crate::package_id::PackageId;
use crate::registry::PACKAGES;
use crate::report::{CauseId, Finding, FrameworkReport, Report, SCHEMA, Severity, Step, Verdict, exit_code};
use crate::text::{and_list, printable, unique};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Trial {
    pub schema: u32,
    pub verdict: Verdict,
    pub headline: String,
    /// Our own kernel on each GPU, through the driver alone.
    pub driver: Vec<Attempt>,
    pub frameworks: Vec<FrameworkTrial>,
    /// Root cause first.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FrameworkTrial {
    pub name: PackageId,
    pub version: Option<String>,
    pub verdict: Verdict,
    /// The verdict of `check`.
    pub predicted: Verdict,
    /// `null` if it did not get as far as listing them.
    pub gpus: Option<u32>,
    pub attempts: Vec<Attempt>,
    pub timings: Vec<Timing>,
    /// The size from which the first GPU was faster at every size.
    pub gpu_wins_from: Option<u32>,
}

/// The product of two square matrices.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Timing {
    pub size: u32,
    pub cpu_seconds: Option<f64>,
    pub gpu_seconds: Option<f64>,
}

impl Trial {
    pub fn exit_code(&self) -> u8 {
        exit_code(self.verdict, &self.findings)
    }
}

fn framework(predicted: &FrameworkReport, run: &ChildOutput) -> FrameworkTrial {
    let (mut gpus, mut attempts, mut timings, mut done) = (None, Vec::new(), Vec::<Timing>::new(), false);
    for event in &run.events {
        match event {
            Event::Doing(_) | Event::Imported(_) | Event::Raised(_) => {}
            Event::Gpus(count) => gpus = Some(*count),
            Event::Attempt(attempt) => attempts.push(Attempt { detail: printable(&attempt.detail), ..attempt.clone() }),
            Event::Done(_) => done = true,
            &Event::Time { size, gpu, seconds } => {
                if !timings.iter().any(|timing| timing.size == size) {
                    timings.push(Timing { size, cpu_seconds: None, gpu_seconds: None });
                }
                for timing in timings.iter_mut().filter(|timing| timing.size == size) {
                    *(if gpu { &mut timing.gpu_seconds } else { &mut timing.cpu_seconds }) = Some(seconds);
                }
            }
        }
    }
    let ending = match (gpus, done, run.timed_out) {
        (Some(0), true, _) | (Some(0), _, true) => Verdict::Cpu,
        (Some(_), true, _) => Verdict::Gpu,
        (_, _, true) => Verdict::Unknown,
        (_, _, false) => Verdict::Fails,
    };
    let verdict = if attempts.iter().any(|attempt| attempt.right == Some(false)) { Verdict::Fails } else { ending };
    let wins = timings.iter().rev().filter_map(|timing| Some((timing.size, timing.gpu_seconds? < timing.cpu_seconds?)));
    let gpu_wins_from = wins.take_while(|(_, wins)| *wins).last().map(|(size, _)| size);
    let (name, version) = (predicted.name, predicted.version.clone());
    FrameworkTrial { name, version, verdict, predicted: predicted.verdict, gpus, attempts, timings, gpu_wins_from }
}

fn wrong(who: &str, attempts: &[Attempt], check: &Report) -> Option<Finding> {
    let attempt = attempts.iter().find(|attempt| attempt.right == Some(false))?;
    let what = if attempt.what == "kernel" { "result" } else { &attempt.what };
    let summary = format!("{who} got a wrong {what} on {}", attempt.device);
    let mut fault = Fault::seen(CauseId::WrongResult, Severity::Error, summary).evidence([&attempt.detail]);
    // Code for another target is a likelier reason than a faulty card.
    if let Some(forced) = check.findings.iter().find(|finding| finding.id == CauseId::OverrideWrong) {
        let step = Step::manual("Remove that setting, and run `gpuwhy` for a build that needs none");
        fault = fault.evidence([&forced.summary]).fix([step]);
    }
    Some(seen_finding(fault))
}

/// The errors that `explain` finds in what a child printed. The child's code is ours, so none is a mistake in its calls.
fn explained(text: &str, check: &Report) -> Vec<Finding> {
    let is_in_calls = |finding: &Finding| matches!(finding.id, CauseId::BadIndexInKernel | CauseId::GpuCallFailed);
    let found = explain(&read_output(text.as_bytes()), Some(check)).findings;
    found.into_iter().filter(|finding| finding.is_error() && !is_in_calls(finding)).collect()
}

/// The finding for a framework that did not compute on the GPU, where no cause is known.
fn unexplained(trial: &FrameworkTrial, run: &ChildOutput, driver_works: bool) -> Finding {
    let title = PACKAGES.title(trial.name);
    let summary = match trial.verdict {
        Verdict::Cpu => format!("{title} lists no GPU"),
        _ => format!("{title} {} while {}", run.end, run.last_activity()),
    };
    let severity = if trial.verdict == Verdict::Unknown { Severity::Warning } else { Severity::Error };
    let errors = if trial.verdict == Verdict::Fails { &run.errors } else { "" };
    let last =
        errors.lines().rfind(|line| line.contains("Error")).or(errors.lines().rfind(|line| !line.trim().is_empty()));
    let fault = Fault::seen(CauseId::TestFailed, severity, summary)
        .evidence(last.map(|line| String::from_iter(line.chars().take(300))))
        .evidence(driver_works.then_some("our own kernel ran, so the driver and the GPU are in order"));
    seen_finding(fault)
}

fn why(trial: &FrameworkTrial, run: &ChildOutput, check: &Report, driver_works: bool) -> Vec<Finding> {
    let title = PACKAGES.title(trial.name);
    let mut found = Vec::new();
    if matches!(trial.verdict, Verdict::Cpu | Verdict::Fails) {
        let own =
            check.findings.iter().filter(|finding| finding.is_error() && finding.frameworks.contains(&trial.name));
        let (foreseen, logged) = (own.cloned().collect(), explained(&run.errors, check));
        let (first, second) = if trial.verdict == trial.predicted { (foreseen, logged) } else { (logged, foreseen) };
        let all = [Vec::from_iter(wrong(title, &trial.attempts, check)), first, second];
        found = all.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
    }
    if found.is_empty() && trial.verdict != Verdict::Gpu {
        found.push(unexplained(trial, run, driver_works));
    }
    if trial.verdict != trial.predicted && ![trial.verdict, trial.predicted].contains(&Verdict::Unknown) {
        let [said, real] = [trial.predicted, trial.verdict].map(|verdict| format!("{verdict:?}").to_lowercase());
        let summary = format!("`gpuwhy check` says `{said}` for {title}, and the real thing gives `{real}`");
        found.push(seen_finding(Fault::warning(CauseId::CheckContradicted, summary)));
    }
    found.into_iter().map(|finding| Finding { frameworks: vec![trial.name], ..finding }).collect()
}

fn driver_faults(driver: &[Attempt], check: &Report) -> Vec<Finding> {
    let who = "a kernel that uses no framework";
    let Some(failed) = driver.iter().find(|attempt| attempt.right.is_none()) else {
        return Vec::from_iter(wrong(who, driver, check));
    };
    let summary = format!("{who} does not run on {}, so the fault is the driver's or the GPU's", failed.device);
    let unknown = Fault::seen(CauseId::TestFailed, Severity::Error, summary).evidence([&failed.detail]);
    let mut known = explained(&failed.detail, check);
    // No package's build has a part in this kernel, and it uses no feature that a platform may lack.
    known.retain(|finding| !matches!(finding.id, CauseId::ArchUnsupported | CauseId::PlatformUnsupported));
    if known.is_empty() { vec![seen_finding(unknown)] } else { known }
}

fn headline(frameworks: &[FrameworkTrial], driver_works: bool) -> String {
    if frameworks.is_empty() && driver_works {
        return "The GPU computes, and there is no framework here to test".into();
    } else if frameworks.is_empty() {
        return "There is no framework here to test, and no kernel ran".into();
    }
    let outcomes = [
        (Verdict::Fails, "failed"),
        (Verdict::Cpu, "ran on the CPU only"),
        (Verdict::Unknown, "did not finish in time"),
        (Verdict::Gpu, "computed the right answers on the GPU"),
    ];
    let sentence = |(verdict, words): (Verdict, &str)| {
        let alike = frameworks.iter().filter(|trial| trial.verdict == verdict);
        let who = and_list(alike.map(|trial| PACKAGES.title(trial.name)));
        (!who.is_empty()).then(|| format!("{who} {words}"))
    };
    outcomes.into_iter().filter_map(sentence).join("; ")
}

/// Each run comes with what `check` predicts for its framework.
pub fn judge(check: &Report, driver: Vec<Attempt>, runs: &[(&FrameworkReport, ChildOutput)]) -> Trial {
    let driver_works = !driver.is_empty() && driver.iter().all(|attempt| attempt.right == Some(true));
    let frameworks: Vec<FrameworkTrial> = runs.iter().map(|(predicted, run)| framework(predicted, run)).collect();
    let mut findings = driver_faults(&driver, check);
    let kernel_failed = !findings.is_empty();
    let mut verdicts = Vec::from_iter(kernel_failed.then_some(Verdict::Fails));
    for (trial, (predicted, run)) in frameworks.iter().zip(runs) {
        let least = if predicted.counts { Severity::Error } else { Severity::Warning };
        for found in why(trial, run, check, driver_works) {
            match findings.iter_mut().find(|known| (known.id, &known.summary) == (found.id, &found.summary)) {
                Some(same) => same.frameworks = unique(same.frameworks.drain(..).chain(found.frameworks)),
                None => findings.push(Finding { severity: found.severity.max(least), ..found }),
            }
        }
        verdicts.extend(predicted.counts.then_some(trial.verdict));
    }
    if runs.is_empty() {
        findings.extend(check.findings.iter().filter(|finding| finding.severity != Severity::Note).cloned());
    }
    findings.sort_by_key(|finding| finding.severity);
    let verdict = verdicts.into_iter().min().unwrap_or(Verdict::Unknown);
    let mut headline = headline(&frameworks, driver_works);
    if kernel_failed && frameworks.iter().any(|trial| trial.verdict == Verdict::Gpu) {
        headline += ", but the driver's own test failed";
    }
    Trial { schema: SCHEMA, verdict, headline, driver, frameworks, findings }
}

/// For `test`. The `late` kernels ran out of time, which proves neither a fault nor that there is none.
pub fn mark_unfinished(trial: &mut Trial, facts: &Facts, check: &Report, late: Vec<Attempt>) {
    if trial.frameworks.is_empty() && facts.slow_python.is_some() {
        trial.headline = check.headline.clone();
    }
    for attempt in late {
        let summary = format!("a kernel that uses no framework did not finish on {} in time", attempt.device);
        let step = Step::manual("Run the test again with a longer `--time-limit`");
        let fault = Fault::warning(CauseId::TestFailed, summary).evidence([&attempt.detail]).fix([step]);
        trial.findings.push(seen_finding(fault));
        if trial.verdict == Verdict::Gpu {
            trial.verdict = Verdict::Unknown;
            trial.headline += ", but the driver's own test did not finish in time";
        }
        trial.driver.push(attempt);
    }
    trial.findings.sort_by_key(|finding| finding.severity);
}
