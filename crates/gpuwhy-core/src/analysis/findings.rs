//! How every command turns a fault into a finding.

use crate::advice::adapt::adapt;
use crate::facts::Facts;
use crate::model::{Case, Fault, Options};
use crate::package_id::PackageId;
use crate::registry;
use crate::report::{Finding, Severity};
use crate::text::{printable, unique};

/// Gives a fault that has no exact fix its cause's remedy.
pub fn add_remedy(fault: &mut Fault, case: &Case) {
    if fault.fix.steps.is_empty()
        && fault.severity != Severity::Note
        && let Some(cause) = registry::cause(fault.cause)
    {
        fault.fix = cause.fix_for(case).otherwise(std::mem::take(&mut fault.fix.otherwise));
    }
}

/// The finding has text that is safe to print, and steps for the case's host.
pub fn finding(mut fault: Fault, case: &Case, frameworks: Vec<PackageId>) -> Finding {
    add_remedy(&mut fault, case);
    let mut fix = fault.fix.clone();
    adapt(&mut fix, &[&fault], &case.facts.host);
    Finding {
        id: fault.cause,
        severity: fault.severity,
        alternatives: fault.alternatives,
        frameworks,
        summary: printable(&fault.summary),
        evidence: unique(fault.evidence.iter().map(|line| printable(line))),
        fix,
        culprits: fault.culprits,
    }
}

/// For a fault that was seen while a program ran, and that no fact of the machine bears on.
pub fn seen_finding(fault: Fault) -> Finding {
    finding(fault, &registry::case(&Facts::default(), None, &Options::default()), Vec::new())
}
