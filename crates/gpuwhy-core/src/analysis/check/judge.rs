//! The report of `check`.

use super::executable;
use super::headline::headline;
use super::judged::{Judged, judge_all};
use super::{combine, rows};
use crate::advice::adapt::adapt;
use crate::advice::unanswered;
use crate::analysis::findings::finding;
use crate::causes::no_framework;
use crate::facts::{Build, Facts, Target};
use crate::model::{Case, Fault, Options};
use crate::package_id::PackageId;
use crate::registry::{self};
use crate::report::{FrameworkReport, Report, SCHEMA, Verdict};
use crate::text::{printable, unique};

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

fn framework_report(package: &Judged) -> Option<FrameworkReport> {
    let install = package.case.install?;
    Some(FrameworkReport {
        name: install.name,
        version: install.version.as_deref().map(printable),
        lists_gpu: package.effect.lists_gpu().filter(|_| !package.case.about(install.name).one_liner.is_empty()),
        verdict: package.effect.verdict(),
        counts: package.counts(),
        location: printable(&install.location),
        backend: match &install.build {
            Build::Frontend { backend, .. } => Some(printable(backend)),
            _ => install.host().map(|host| host.module().into()),
        },
    })
}

pub fn judge(facts: &Facts, options: &Options) -> Report {
    let judged = match &facts.executable {
        Some(program) => vec![executable::judge(facts, program, options)],
        None => judge_all(facts, options),
    };
    let faults = merge_faults(&judged);
    let mut plan = combine::plan(&judged);
    let errors: Vec<&Fault> = faults.iter().map(|merged| &merged.fault).filter(|fault| fault.is_error()).collect();
    adapt(&mut plan, &errors, facts);
    let frameworks: Vec<FrameworkReport> = judged.iter().filter_map(framework_report).collect();
    let verdicts = frameworks.iter().filter(|framework| framework.counts).map(|framework| framework.verdict);
    let verdicts = verdicts.chain(no_framework::missing(facts, &options.only).map(|_| Verdict::Fails));
    let verdicts = verdicts.chain(no_framework::not_found(facts, &options.only).iter().map(|_| Verdict::Unknown));
    let target = facts.target().filter(|_| options.only.is_empty());
    let lock = facts.lock.as_ref();
    let verdicts = verdicts.chain(lock.filter(|lock| !lock.obstacles.is_empty()).map(|_| Verdict::Fails));
    Report {
        schema: SCHEMA,
        verdict: verdicts.min().unwrap_or(Verdict::Unknown),
        headline: printable(&headline(facts, &judged, &options.only)),
        target: target.map(|target| Target { name: printable(&target.name), ..target }),
        python: facts.python.value().filter(|_| lock.is_none()).map(|python| printable(&python.executable)),
        assumed: options.assumption.any(),
        machine: options.machine.as_deref().map(printable),
        frameworks,
        findings: faults.into_iter().map(|merged| finding(merged.fault, merged.case, merged.packages)).collect(),
        plan,
        checks: rows::rows(facts, &judged, &options.assumption),
        machines: Vec::new(),
        shell: lock.map_or(facts.host.windows.as_ref().map(|windows| windows.shell), |lock| lock.shell),
        only: options.only.clone(),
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
