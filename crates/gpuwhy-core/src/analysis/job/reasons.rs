//! Why a job failed, or did not use the GPU.

use crate::analysis::check::judge::judge;
use crate::analysis::explain::explanation::explain;
use crate::analysis::findings::seen_finding;
use crate::analysis::job::verdict::{is_of_the_library, trouble, work_elsewhere};
use crate::causes::{cause_unseen, gpu_idle, gpu_not_requested, setting_ignored};
use crate::facts::{Contact, Record};
use crate::model::{Examined, Fault, Job, JobFacts, Options, VariableChange};
use crate::registry::{CAUSES, PACKAGES};
use crate::report::{CauseId, Finding, Fix, Report, Severity, Step, Use, Verdict};
use crate::text::{code_list, printable, quote};

pub fn all(verdict: Use, record: &Record, evidence: &JobFacts) -> Vec<Finding> {
    let job = Job { record, facts: evidence, packages: PACKAGES, used_gpu: verdict == Use::Used };
    let off_gpu = verdict != Use::Used && !evidence.cpu_asked;
    let elsewhere = work_elsewhere(record, evidence).is_some();
    let had_gpu = record.saw_context() || evidence.observed.contact == Contact::Context;
    let examined = evidence.examined.iter().filter(|_| off_gpu);
    let checks: Vec<Report> = examined.filter_map(|examined| check(examined, had_gpu, elsewhere)).collect();
    let failed = !evidence.succeeded() && !evidence.stopped;
    let mut found = if failed { of_failure(evidence, &checks) } else { Vec::new() };
    if found.is_empty() && off_gpu {
        found = of_fallback(evidence, &checks);
        // What keeps this process from a GPU need not keep the one that does the work.
        for one in found.iter_mut().filter(|_| elsewhere) {
            one.severity = Severity::Warning;
        }
    }
    found.iter_mut().for_each(|one| blame_script(one, &evidence.settings));
    let in_the_way = found.iter().any(Finding::is_error);
    match verdict {
        Use::Unused if evidence.cpu_asked => {
            found.push(seen_finding(Fault::note(CauseId::GpuNotRequested, "`--cpu` kept the job off the GPU")));
        }
        Use::Unused if !in_the_way && !failed && evidence.command.is_some() => {
            let doubts = doubts(evidence, &checks);
            let fault = if doubts.is_empty() {
                gpu_not_requested::never_asked(&job)
            } else {
                cause_unseen::fault(&job, doubts)
            };
            found.push(seen_finding(fault));
            found.extend(checks.iter().flat_map(doubts_about_library));
        }
        Use::Idle if !in_the_way => found.push(seen_finding(gpu_idle::never_worked(&job))),
        _ => {}
    }
    found.extend(
        evidence
            .settings
            .iter()
            .filter(|setting| setting.late && (in_the_way || setting.name != "LD_LIBRARY_PATH"))
            .map(too_late),
    );
    for warning in CAUSES.iter().flat_map(|cause| (cause.check_job)(&job)).map(seen_finding) {
        // The samples settle what the log left open.
        match found.iter_mut().find(|one| one.id == warning.id || one.alternatives.contains(&warning.id)) {
            Some(same) => {
                let evidence = [std::mem::take(&mut same.evidence), warning.evidence].concat();
                *same = Finding { severity: same.severity, frameworks: same.frameworks.clone(), evidence, ..warning };
            }
            None => found.push(warning),
        }
    }
    found.sort_by_key(|one| one.severity);
    found
}

/// What `explain` makes of the output of a job that failed. Harmless lines are worth a word only beside a fault.
fn of_failure(evidence: &JobFacts, checks: &[Report]) -> Vec<Finding> {
    let Some(log) = &evidence.log else { return Vec::new() };
    let check = checks.iter().find(|check| check.findings.iter().any(Finding::is_error)).or(checks.first());
    let found = explain(log, check).findings;
    if found.iter().any(Finding::is_error) { found } else { Vec::new() }
}

/// The errors of `check`, and those that the job's own output adds to them.
fn of_fallback(evidence: &JobFacts, checks: &[Report]) -> Vec<Finding> {
    let mut found: Vec<Finding> = Vec::new();
    for one in checks.iter().flat_map(|check| &check.findings).filter(|one| one.is_error()) {
        if !found.iter().any(|known| (known.id, &known.summary) == (one.id, &one.summary)) {
            found.push(one.clone());
        }
    }
    let logged = evidence.log.iter().flat_map(|log| explain(log, None).findings).filter(Finding::is_error);
    // The check has seen more than the log shows of the same framework.
    let is_checked = |one: &Finding| {
        let covers = |known: &Finding| one.frameworks.iter().all(|name| known.frameworks.contains(name));
        found.iter().any(|known| known.frameworks.is_empty() || covers(known))
    };
    let added: Vec<Finding> = logged.filter(|one| !is_checked(one)).collect();
    found.extend(added);
    found
}

/// What `check` says of the frameworks that one Python imported, or else of the machine.
fn check(examined: &Examined, had_gpu: bool, elsewhere: bool) -> Option<Report> {
    let mut facts = examined.facts.clone();
    let machine_only = examined.imported.is_empty();
    if machine_only {
        // This machine says nothing of a server, or of a job that has got a GPU from it.
        if elsewhere || had_gpu {
            return None;
        }
        facts.frameworks.clear();
    }
    let mut report = judge(&facts, &Options { only: examined.imported.clone(), ..Options::default() });
    // A job need not be a Python program at all.
    report
        .findings
        .retain(|one| ![CauseId::NoFramework, CauseId::PythonUnusable, CauseId::WrongEnvironment].contains(&one.id));
    if had_gpu {
        report.findings.retain(|one| ![CauseId::GpuExclusiveMode, CauseId::MemoryHeldByOthers].contains(&one.id));
    }
    let has_own_way = machine_only && trouble(examined).is_some_and(is_of_the_library);
    for one in &mut report.findings {
        if [CauseId::NoGpu, CauseId::GpuVendorMismatch].contains(&one.id) {
            one.severity = Severity::Error;
        } else if has_own_way && one.is_error() {
            one.severity = Severity::Warning;
            one.evidence.push(OWN_WAY.into());
        }
    }
    Some(report)
}

const OWN_WAY: &str = "a program can have a way of its own to the driver's library, so this may not be the job's cause";

fn doubts_about_library(check: &Report) -> impl Iterator<Item = Finding> {
    check.findings.iter().filter(|one| one.evidence.iter().any(|line| line == OWN_WAY)).cloned()
}

/// A variable that the program sets is not mended in the shell.
fn blame_script(finding: &mut Finding, settings: &[VariableChange]) {
    let named = |setting: &&VariableChange| !setting.late && finding.culprits.contains(&setting.name);
    if let Some(setting) = settings.iter().rfind(named) {
        finding.evidence.push(printable(&format!("the program sets it itself, at {}", setting.place)));
        finding.fix = Fix::new([Step::manual(&format!("Remove or correct that line of {}", setting.place))]);
    }
}

fn too_late(setting: &VariableChange) -> Finding {
    let value = setting.value.as_deref();
    let place = format!("the program sets it at {}, to {}", setting.place, value.map_or("nothing".into(), quote));
    seen_finding(setting_ignored::too_late(&setting.name, value).evidence([place]))
}

/// What keeps us from saying that the program could have had the GPU and did not ask for it.
fn doubts(evidence: &JobFacts, checks: &[Report]) -> Vec<String> {
    let mut doubts = evidence.unseen.clone();
    if let Some(program) = &evidence.observed.unhooked_worker {
        doubts.push(format!("most of its work was done by `{program}`, which gpuwhy did not see from inside"));
    } else if !evidence.hooked && doubts.is_empty() {
        doubts.push("gpuwhy sees inside Python programs alone, and saw none".into());
    }
    if !evidence.saw_framework() && !evidence.other_imports.is_empty() {
        let others = code_list(&evidence.other_imports);
        doubts.push(format!("it imported no framework that gpuwhy knows, and it did import {others}"));
    }
    let judged = checks.iter().filter(|check| !check.frameworks.is_empty());
    doubts.extend(judged.filter(|check| check.verdict != Verdict::Gpu).map(|check| check.headline.clone()));
    if evidence.examined.iter().any(|one| !one.imported.is_empty() && one.facts.python.value().is_none()) {
        doubts.push("its Python did not answer when gpuwhy came to check it".into());
    }
    doubts
}
