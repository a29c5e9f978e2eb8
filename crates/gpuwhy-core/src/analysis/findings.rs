//! How every command turns a fault into a finding.

use crate::advice::adapt::adapt;
use crate::facts::{Facts, VariableChange};
use crate::model::{Case, Fault, Options};
use crate::package_id::PackageId;
use crate::registry;
use crate::report::{Finding, Fix, Mended, Severity};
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
    adapt(&mut fix, &[&fault], case.facts);
    let mended = match frameworks.first() {
        _ if fault.is_error() || fault.always_mended => Mended::Always,
        Some(package) if fault.is_excused => Mended::IfNamed(*package),
        _ => Mended::Never,
    };
    Finding {
        id: fault.cause,
        severity: fault.severity,
        alternatives: fault.alternatives,
        frameworks,
        summary: printable(&fault.summary),
        evidence: unique(fault.evidence.iter().map(|line| printable(line))),
        fix,
        culprits: fault.culprits,
        mended,
    }
}

/// For a fault that was seen while a program ran, and that no fact of the machine bears on.
pub fn seen_finding(fault: Fault) -> Finding {
    finding(fault, &registry::case(&Facts::default(), None, &Options::default()), Vec::new())
}

/// The program's own line that has set one of these variables.
pub fn setting_of<'a>(culprits: &[String], settings: &'a [VariableChange]) -> Option<&'a VariableChange> {
    settings.iter().rfind(|setting| !setting.late && culprits.contains(&setting.name))
}

/// The evidence and the fix for a variable that the program sets, and that is therefore not mended in the shell.
pub fn own_line(setting: &VariableChange) -> (String, Fix) {
    let evidence = printable(&format!("the program sets it itself, at {}", setting.place));
    (evidence, Fix::manual(&format!("Remove or correct that line of {}", setting.place)))
}

pub fn blame_program(finding: &mut Finding, settings: &[VariableChange]) {
    if let Some((evidence, fix)) = setting_of(&finding.culprits, settings).map(own_line) {
        finding.evidence.push(evidence);
        finding.fix = fix;
    }
}
