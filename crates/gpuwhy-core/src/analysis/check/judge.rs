//! The report of `check`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::judged::{Judged, judge_all};
use super::{combine, rows};
use crate::advice::adapt::adapt;
use crate::advice::unanswered;
use crate::analysis::findings::finding;
use crate::facts::{Build, Facts};
use crate::model::{Case, Effect, Fault, Options};
use crate::package_id::PackageId;
use crate::registry::{self, PACKAGES};
use crate::report::{FrameworkReport, Report, SCHEMA, Verdict};
use crate::text::{and_list, printable, unique};

/// A fault, with the first case that has it and all the packages that it affects.
struct Merged<'a> {
    fault: Fault,
    case: &'a Case<'a>,
    packages: Vec<PackageId>,
}

/// Each fault once, root cause first.
fn merge_faults<'a>(judged: &'a [Judged]) -> Vec<Merged<'a>> {
    let mut merged: Vec<Merged> = Vec::new();
    for package in judged {
        let frontends = judged.iter().filter(|other| other.backend().is_some() && other.backend() == package.name());
        let packages: Vec<PackageId> = package.name().into_iter().chain(frontends.filter_map(Judged::name)).collect();
        for fault in &package.faults {
            let key = (fault.cause, &fault.summary);
            let Some(same) = merged.iter_mut().find(|known| (known.fault.cause, &known.fault.summary) == key) else {
                let fault = Fault { evidence: unique(fault.evidence.clone()), ..fault.clone() };
                merged.push(Merged { fault, case: &package.case, packages: packages.clone() });
                continue;
            };
            same.fault.severity = same.fault.severity.min(fault.severity);
            same.fault.evidence = unique(same.fault.evidence.drain(..).chain(fault.evidence.clone()));
            same.packages = unique(same.packages.drain(..).chain(packages.clone()));
        }
    }
    merged.sort_by_key(|known| (known.fault.severity, known.fault.cause));
    merged
}

/// What will happen to the packages that have these titles.
fn prediction(effect: Effect, titles: &[String]) -> String {
    let who = and_list(titles);
    let (gets, looks) = if titles.len() == 1 { ("it gets", "it looks") } else { ("they get", "they look") };
    match effect {
        Effect::FailsAtImport => format!("{who} will crash before {gets} to the GPU"),
        Effect::FallsBack => format!("{who} will run on the CPU"),
        Effect::FailsAtStart => format!("{who} will fail when {looks} for the GPU"),
        Effect::Unknown => format!("gpuwhy cannot tell whether {who} will use the GPU"),
        Effect::FailsOnWork => format!("{who} will list the GPU, but work on it will fail"),
        Effect::WorkUnknown => format!("{who} will list the GPU, but gpuwhy cannot tell whether work will run on it"),
        Effect::None => format!("{who} will use the GPU"),
    }
}

fn headline(facts: &Facts, judged: &[Judged], only: &[PackageId]) -> String {
    // A frontend that fares as its backend does is named only if it was asked about.
    let echoes = |package: &Judged| {
        judged.iter().any(|other| package.backend() == other.name() && other.effect == package.effect)
    };
    let asked = |package: &Judged| package.name().is_some_and(|name| only.contains(&name));
    let mut titles: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for package in judged.iter().filter(|package| package.counts && (asked(package) || !echoes(package))) {
        let Some(install) = package.case.install else { continue };
        titles.entry((package.effect.verdict(), package.effect)).or_default().push(PACKAGES.release_title(install));
    }
    if !titles.is_empty() {
        return titles.iter().map(|((_, effect), titles)| prediction(*effect, titles)).join("; ");
    }
    match facts.python.value() {
        None if facts.python_32_bit.is_some() => "This Python is 32-bit, and cannot use the GPU".into(),
        None if facts.slow_python.is_some() => {
            "The Python did not answer in time, so gpuwhy cannot tell whether it will use the GPU".into()
        }
        None => "There is no working Python to check".into(),
        Some(_) if only.is_empty() => "This Python has no TensorFlow, Keras, PyTorch, JAX, ONNX Runtime or CuPy".into(),
        Some(_) => format!("This Python does not have {}", and_list(only.iter().map(|name| PACKAGES.title(*name)))),
    }
}

fn framework_report(package: &Judged) -> Option<FrameworkReport> {
    let install = package.case.install?;
    Some(FrameworkReport {
        name: install.name,
        version: install.version.as_deref().map(printable),
        lists_gpu: package.effect.lists_gpu(),
        verdict: package.effect.verdict(),
        counts: package.counts,
        location: printable(&install.location),
        backend: if let Build::Frontend { backend, .. } = &install.build { Some(printable(backend)) } else { None },
    })
}

pub fn judge(facts: &Facts, options: &Options) -> Report {
    let judged = judge_all(facts, options);
    let faults = merge_faults(&judged);
    let mut plan = combine::plan(&judged);
    let errors: Vec<&Fault> = faults.iter().map(|merged| &merged.fault).filter(|fault| fault.is_error()).collect();
    adapt(&mut plan, &errors, &facts.host);
    let frameworks: Vec<FrameworkReport> = judged.iter().filter_map(framework_report).collect();
    let verdicts = frameworks.iter().filter(|framework| framework.counts).map(|framework| framework.verdict);
    Report {
        schema: SCHEMA,
        verdict: verdicts.min().unwrap_or(Verdict::Unknown),
        headline: printable(&headline(facts, &judged, &options.only)),
        python: facts.python.value().map(|python| printable(&python.executable)),
        assumed: options.assumption.any(),
        machine: options.machine.as_deref().map(printable),
        frameworks,
        findings: faults.into_iter().map(|merged| finding(merged.fault, merged.case, merged.packages)).collect(),
        plan,
        checks: rows::rows(facts, &judged, &options.assumption),
        shell: facts.host.windows.as_ref().map(|windows| windows.shell),
    }
}

/// For `fix`, whose empty plan would otherwise say that there is nothing to change.
pub fn mark_unanswered(report: &mut Report, facts: &Facts, options: &Options) {
    if report.plan.steps.is_empty()
        && report.verdict != Verdict::Gpu
        && let Some(plan) = unanswered::ask_again(&registry::case(facts, None, options))
    {
        report.plan = plan;
    }
}
