//! Deciding what a text leaves open with a check of the machine that we are on.

use crate::registry;
use crate::report::CauseId::*;
use crate::report::{Area, Finding, Report, Severity, Status};

/// Whether a fault of this machine would give the lines that a finding rests on: 0 if it is one of the finding's causes,
/// and 1 if it is only in the same area.
fn accounts_for(found: &Finding, open: &Finding) -> Option<u8> {
    let area = |id| registry::cause(id).map(|cause| if cause.area == Area::Gpu { Area::Driver } else { cause.area });
    let ids = || [&open.id].into_iter().chain(&open.alternatives);
    let same_framework = found.frameworks.is_empty()
        || found.id == BackendMissing
        || open.frameworks.is_empty()
        || found.frameworks.iter().any(|name| open.frameworks.contains(name));
    if !same_framework || found.severity == Severity::Note {
        return None;
    }
    let same_area = ids().any(|&id| area(id) == area(found.id) && area(id) != Some(Area::Settings));
    let related = same_area && found.is_error() && !open.alternatives.is_empty();
    if ids().any(|id| *id == found.id) { Some(0) } else { related.then_some(1) }
}

/// Whether the check found a working GPU of NVIDIA's.
pub fn has_nvidia(check: &Report) -> bool {
    let is_ok = |area| check.checks.iter().any(|row| row.area == area && row.status == Status::Ok);
    is_ok(Area::Gpu) && is_ok(Area::Driver)
}

/// `quoted` has the lines of the text that each finding rests on.
pub fn compare(findings: &mut Vec<Finding>, quoted: impl Iterator<Item = Vec<String>>, check: &Report) {
    let mut used = Vec::new();
    for (open, quoted) in findings.iter_mut().zip(quoted).filter(|(finding, _)| finding.is_error()) {
        let ranked = check.findings.iter().filter_map(|found| Some((accounts_for(found, open)?, found)));
        if let Some((_, found)) = ranked.min_by_key(|(rank, _)| *rank) {
            let checked = found.evidence.iter().map(|line| format!("on this machine, {line}"));
            let evidence = quoted.into_iter().chain(checked).collect();
            *open = Finding { severity: open.severity, evidence, ..found.clone() };
            used.push(found);
        } else if !open.alternatives.is_empty() {
            let none = "a check of this machine finds none of these causes: it is one that only a running program \
                        shows, or the text is from another machine, environment or time";
            open.evidence.push(none.into());
        }
    }
    let others = check.findings.iter().filter(|found| found.is_error() && !used.contains(found));
    findings.extend(others.map(|found| Finding {
        severity: Severity::Warning,
        summary: format!("on this machine, though the text does not show it: {}", found.summary),
        ..found.clone()
    }));
    findings.sort_by_key(|finding| finding.severity);
}
