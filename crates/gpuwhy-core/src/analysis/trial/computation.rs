//! The result of `gpuwhy test`: what really happened when work was put on each GPU.

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::explain::explanation::explain;
use crate::analysis::explain::read::vocabulary::read_output;
use crate::analysis::findings::seen_finding;
use crate::analysis::trial::events::{Attempt, ChildOutput, Event};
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
                let at = timings.iter().position(|timing| timing.size == size).unwrap_or(timings.len());
                timings.extend((at == timings.len()).then_some(Timing { size, cpu_seconds: None, gpu_seconds: None }));
                *(if gpu { &mut timings[at].gpu_seconds } else { &mut timings[at].cpu_seconds }) = Some(seconds);
            }
        }
    }
    let verdict = match gpus {
        _ if attempts.iter().any(|attempt| attempt.right == Some(false)) => Verdict::Fails,
        Some(0) if done || run.timed_out => Verdict::Cpu,
        Some(_) if done => Verdict::Gpu,
        _ if run.timed_out => Verdict::Unknown,
        _ => Verdict::Fails,
    };
    let compared =
        timings.iter().rev().filter_map(|timing| Some((timing.size, timing.gpu_seconds? < timing.cpu_seconds?)));
    let gpu_wins_from = compared.take_while(|(_, wins)| *wins).last().map(|(size, _)| size);
    FrameworkTrial {
        name: predicted.name,
        version: predicted.version.clone(),
        verdict,
        predicted: predicted.verdict,
        gpus,
        attempts,
        timings,
        gpu_wins_from,
    }
}

fn wrong(who: &str, attempts: &[Attempt]) -> Option<Finding> {
    let attempt = attempts.iter().find(|attempt| attempt.right == Some(false))?;
    let summary = format!(
        "{who} got a wrong {} on {}",
        if attempt.what == "kernel" { "result" } else { &attempt.what },
        attempt.device
    );
    Some(seen_finding(Fault::seen(CauseId::WrongResult, Severity::Error, summary).evidence([&attempt.detail])))
}

fn errors(findings: Vec<Finding>) -> Vec<Finding> {
    findings.into_iter().filter(Finding::is_error).collect()
}

fn explained(text: &str, check: &Report) -> Vec<Finding> {
    errors(explain(&read_output(text.as_bytes()), Some(check)).findings)
}

fn why(trial: &FrameworkTrial, run: &ChildOutput, check: &Report, driver_works: bool) -> Vec<Finding> {
    let title = PACKAGES.title(trial.name);
    let foreseen =
        || errors(check.findings.iter().filter(|one| one.frameworks.contains(&trial.name)).cloned().collect());
    let doing = run
        .events
        .iter()
        .rev()
        .find_map(|event| if let Event::Doing(what) = event { Some(what.as_str()) } else { None });
    let unexplained = || {
        let last = run
            .errors
            .lines()
            .rfind(|line| line.contains("Error"))
            .or(run.errors.lines().rfind(|line| !line.trim().is_empty()));
        let last = last.filter(|_| trial.verdict == Verdict::Fails).map(|line| line.chars().take(300).collect());
        let blame = driver_works.then(|| "our own kernel ran, so the driver and the GPU are in order".to_owned());
        let summary = match trial.verdict {
            Verdict::Cpu => format!("{title} lists no GPU"),
            _ => format!("{title} {} while {}", run.end, doing.unwrap_or("starting")),
        };
        let severity = if trial.verdict == Verdict::Unknown { Severity::Warning } else { Severity::Error };
        vec![seen_finding(Fault::seen(CauseId::TestFailed, severity, summary).evidence(last.into_iter().chain(blame)))]
    };
    let mut found = match trial.verdict {
        Verdict::Gpu => Vec::new(),
        Verdict::Unknown => unexplained(),
        Verdict::Cpu | Verdict::Fails => {
            let logged = explained(&run.errors, check);
            let (first, second) =
                if trial.verdict == trial.predicted { (foreseen(), logged) } else { (logged, foreseen()) };
            let all = [Vec::from_iter(wrong(title, &trial.attempts)), first, second];
            all.into_iter().find(|found| !found.is_empty()).unwrap_or_else(unexplained)
        }
    };
    if trial.verdict != trial.predicted && ![trial.verdict, trial.predicted].contains(&Verdict::Unknown) {
        let word = |verdict: Verdict| format!("{verdict:?}").to_lowercase();
        let summary = format!(
            "`gpuwhy check` says `{}` for {title}, and the real thing gives `{}`",
            word(trial.predicted),
            word(trial.verdict)
        );
        found.push(seen_finding(Fault::warning(CauseId::CheckContradicted, summary)));
    }
    found.into_iter().map(|one| Finding { frameworks: vec![trial.name], ..one }).collect()
}

fn driver_faults(driver: &[Attempt], check: &Report) -> Vec<Finding> {
    let Some(failed) = driver.iter().find(|attempt| attempt.right.is_none()) else {
        return Vec::from_iter(wrong("a kernel that uses no framework", driver));
    };
    let summary = format!(
        "a kernel that uses no framework does not run on {}, so the fault is the driver's or the GPU's",
        failed.device
    );
    let known = explained(&failed.detail, check);
    if known.is_empty() {
        vec![seen_finding(Fault::seen(CauseId::TestFailed, Severity::Error, summary).evidence([&failed.detail]))]
    } else {
        known
    }
}

/// Each run comes with what `check` predicts for its framework.
pub fn judge(check: &Report, driver: Vec<Attempt>, runs: &[(&FrameworkReport, ChildOutput)]) -> Trial {
    let driver_works = !driver.is_empty() && driver.iter().all(|attempt| attempt.right == Some(true));
    let frameworks: Vec<FrameworkTrial> = runs.iter().map(|(predicted, run)| framework(predicted, run)).collect();
    let mut findings = driver_faults(&driver, check);
    let mut verdicts = Vec::from_iter((!findings.is_empty()).then_some(Verdict::Fails));
    for (trial, (predicted, run)) in frameworks.iter().zip(runs) {
        let least = if predicted.counts { Severity::Error } else { Severity::Warning };
        for one in why(trial, run, check, driver_works) {
            match findings.iter_mut().find(|known| (known.id, &known.summary) == (one.id, &one.summary)) {
                Some(same) => same.frameworks = unique(same.frameworks.drain(..).chain(one.frameworks)),
                None => findings.push(Finding { severity: one.severity.max(least), ..one }),
            }
        }
        verdicts.extend(predicted.counts.then_some(trial.verdict));
    }
    if runs.is_empty() {
        findings.extend(check.findings.iter().filter(|one| one.severity != Severity::Note).cloned());
    }
    findings.sort_by_key(|one| one.severity);
    let sentence = |(verdict, words): (Verdict, &str)| {
        let who = frameworks.iter().filter(|one| one.verdict == verdict).map(|one| PACKAGES.title(one.name));
        Some(and_list(who)).filter(|who| !who.is_empty()).map(|who| format!("{who} {words}"))
    };
    let outcomes = [
        (Verdict::Fails, "failed"),
        (Verdict::Cpu, "ran on the CPU only"),
        (Verdict::Unknown, "did not finish in time"),
        (Verdict::Gpu, "computed the right answers on the GPU"),
    ];
    let headline = match outcomes.into_iter().filter_map(sentence).collect::<Vec<_>>().join("; ") {
        none if none.is_empty() && driver_works => "The GPU computes, and there is no framework here to test".into(),
        none if none.is_empty() => "There is no framework here to test, and no kernel ran".into(),
        some => some,
    };
    Trial {
        schema: SCHEMA,
        verdict: verdicts.into_iter().min().unwrap_or(Verdict::Unknown),
        headline,
        driver,
        frameworks,
        findings,
    }
}

/// For `test`. The `late` kernels ran out of time, which proves neither a fault nor that there is none.
pub fn mark_unfinished(trial: &mut Trial, facts: &Facts, check: &Report, late: Vec<Attempt>) {
    if trial.frameworks.is_empty() && facts.slow_python.is_some() {
        trial.headline = check.headline.clone();
    }
    for attempt in late {
        let summary = format!("a kernel that uses no framework did not finish on {} in time", attempt.device);
        let step = Step::manual("Run the test again with a longer `--time-limit`");
        trial
            .findings
            .push(seen_finding(Fault::warning(CauseId::TestFailed, summary).evidence([&attempt.detail]).fix([step])));
        if trial.verdict == Verdict::Gpu {
            trial.verdict = Verdict::Unknown;
            trial.headline += ", but the driver's own test did not finish in time";
        }
        trial.driver.push(attempt);
    }
    trial.findings.sort_by_key(|one| one.severity);
}
