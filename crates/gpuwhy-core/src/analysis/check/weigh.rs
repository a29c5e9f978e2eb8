//! Which packages count toward the verdict. The faults of the others are at most warnings.

use super::judged::{Judged, Standing};
use crate::facts::{Behaviour, Build, Code, Distribution, Facts, Lack, TargetKind};
use crate::model::{Effect, Fault, Options};
use crate::package_id::PackageId;
use crate::packages::add_ons::table::CPU_BY_DESIGN;
use crate::report::{CauseId, Severity};

/// The causes that loading a library by hand does away with.
const OFF_THE_PATH: [CauseId; 2] = [CauseId::LibraryNotOnPath, CauseId::LibraryShadowed];

fn soften(package: &mut Judged, standing: Standing, remark: Option<String>) {
    package.standing = standing;
    for fault in package.faults.iter_mut().filter(|fault| fault.is_error()) {
        (fault.severity, fault.is_excused) = (Severity::Warning, true);
        fault.evidence.extend(remark.clone());
    }
}

/// Turns errors that may not happen into warnings that leave the verdict open.
fn doubt(package: &mut Judged, is_doubtful: impl Fn(&Fault) -> bool, why: &str) {
    for fault in package.faults.iter_mut().filter(|fault| fault.is_error() && is_doubtful(fault)) {
        (fault.severity, fault.effect) = (Severity::Warning, Effect::Unknown);
        fault.evidence.push(why.to_owned());
    }
    package.settle();
}

/// What is not known of a package itself. This comes before the packages that are built on it follow it.
pub fn admit_doubts(package: &mut Judged) {
    let Some(install) = package.case.install else { return };
    if install.native.as_ref().is_some_and(|native| native.is_guess) {
        let of_machine = package.case.machine.fault.map(|fault| fault.cause());
        let why = "it may load only one of several files, or none, and gpuwhy cannot tell which";
        doubt(package, |fault| Some(fault.cause) != of_machine, why);
    }
    if let Some(why) = package.import().and_then(|import| import.doubt.as_ref()) {
        doubt(package, |fault| OFF_THE_PATH.contains(&fault.cause), why);
    }
}

/// Whether the user has named it, or the program's own code does.
pub fn is_named(package: &Judged) -> bool {
    let (Some(name), facts) = (package.name(), package.case.facts) else { return false };
    let has_target = facts.program.as_ref().is_some_and(|program| program.target.is_some());
    package.case.options.only.contains(&name)
        || (has_target && package.import().is_some_and(|own| own.through.is_none()))
}

/// Whether it is a CPU build that another package has asked for as such.
fn is_cpu_by_design(package: &Judged, facts: &Facts) -> bool {
    let Some(install) = package.case.install.filter(|install| matches!(install.build, Build::Cpu)) else {
        return false;
    };
    let Some(owner) = install.files.owners.first().filter(|_| !install.files.shared) else { return false };
    facts.dependents.iter().any(|dependent| {
        let says_so = owner.name.ends_with("-cpu") || CPU_BY_DESIGN.contains(&(&dependent.name, install.name));
        says_so && dependent.requires.iter().any(|required| required.name == owner.name)
    })
}

fn is_installed_by(package: &Judged, distribution: &str) -> bool {
    package.case.install.is_some_and(|install| package.case.installs(distribution, install))
}

/// Whether it is in a lock file, and no other package there is known to have brought it.
fn is_asked_for_by_lock(package: &Judged, facts: &Facts) -> bool {
    let mut required = facts.dependents.iter().flat_map(|dependent| &dependent.requires);
    facts.lock.is_some() && !required.any(|required| is_installed_by(package, &required.name))
}

/// Whether a package other than a tool computes with this one.
fn is_needed(name: PackageId, judged: &[Judged]) -> bool {
    let needs_it = |other: &Judged| other.name().is_some_and(|own| other.case.about(own).needs.contains(&name));
    judged.iter().any(|other| other.is_certain() && needs_it(other))
}

/// Whether its one error is that some of its operations are in a package that is not there.
fn lacks_only_part(package: &Judged) -> bool {
    let mut lacks = package.case.install.into_iter().flat_map(|install| install.lacking());
    lacks.any(|lack| matches!(lack, Lack::Module { .. }))
        && package.faults.iter().filter(|own| own.is_error()).count() == 1
}

/// Whether it has code only for the newest GPUs, and came with a package that has another add-on with code for this one.
fn is_for_other_gpus(package: &Judged, judged: &[Judged], facts: &Facts) -> bool {
    let is_required =
        |package: &Judged, by: &Distribution| by.requires.keys().any(|name| is_installed_by(package, name));
    let serves = |other: &&Judged| {
        other.effect == Effect::None && !other.has(CauseId::ArchUnsupported) && add_on_code(other).is_some()
    };
    let has_stand_in = |by: &Distribution| judged.iter().filter(serves).any(|other| is_required(other, by));
    let errors = package.faults.iter().filter(|fault| fault.is_error()).map(|fault| fault.cause);
    add_on_code(package).is_some_and(Code::is_for_newest_gpus)
        && errors.eq([CauseId::ArchUnsupported])
        && facts.distributions.iter().any(|by| is_required(package, by) && has_stand_in(by))
}

fn add_on_code<'a>(package: &Judged<'a>) -> Option<&'a Code> {
    package.case.install?.code.value().filter(|_| package.is_add_on())
}

/// What only lies around: a CPU-only build, a package without its backend, or one that computes on the CPU by default.
fn is_spare(package: &Judged) -> bool {
    let Some(install) = package.case.install else { return false };
    let lacks_backend = package.import().is_none() && package.has(CauseId::BackendMissing);
    let lacks_opencl = install.has(Behaviour::UsesOpenCl) && install.lacking().contains(&Lack::OpenCl);
    // A CPU package that overwrote the GPU one was not meant, so it stays an error.
    let overwrote = package.faults.iter().any(|fault| fault.cause == CauseId::PackagesConflict && fault.is_error());
    (matches!(install.build, Build::Cpu) || lacks_backend || lacks_opencl) && !overwrote
}

/// A spare package does not count where another one gets the GPU. Only a framework makes up for a framework.
fn excuse_spare_packages(judged: &mut [Judged]) {
    let working = || {
        judged.iter().filter(|package| package.name().is_some() && package.counts() && package.effect == Effect::None)
    };
    let (any_works, framework_works) = (working().next().is_some(), working().any(|package| !package.is_add_on()));
    let is_made_up_for =
        |package: &&Judged| is_spare(package) && if package.is_add_on() { any_works } else { framework_works };
    let spare: Vec<_> = judged.iter().filter(is_made_up_for).map(Judged::name).collect();
    for package in judged {
        // What is built on a CPU build and crashes for it is not excused.
        let follows = spare.contains(&package.backend()) && !package.has(CauseId::CompanionMismatch);
        if spare.contains(&package.name()) || follows {
            soften(package, Standing::Aside, None);
        }
    }
}

/// Where the program's imports are all uncertain, those are all that it has to reach a GPU with.
fn weigh_possible(judged: &mut [Judged]) {
    let is_possible = |package: &Judged| package.counts() && !package.is_certain();
    let any_certain = judged.iter().any(|package| package.name().is_some() && package.counts() && package.is_certain());
    let any_works = judged.iter().any(|package| is_possible(package) && !package.effect.keeps_off_gpu());
    if !any_certain && !any_works {
        return;
    }
    for package in judged.iter_mut().filter(|package| is_possible(package)) {
        let place = package.import().and_then(|import| import.describe(package.case.title()));
        if any_certain {
            soften(package, Standing::Possible, place);
        } else {
            doubt(package, |_| true, &place.unwrap_or_default());
        }
    }
}

pub fn weigh(judged: &mut [Judged], facts: &Facts, options: &Options) {
    for index in 0..judged.len() {
        let package = &judged[index];
        let Some(name) = package.name().filter(|_| !is_named(package)) else { continue };
        let is_used = package.import().is_some_and(|import| import.is_used) || is_needed(name, judged);
        let has_company = judged.iter().any(|other| other.name().is_some_and(|own| !other.case.about(own).is_tool));
        let is_idle_tool = package.case.about(name).is_tool && !is_used && !package.has(CauseId::ImportOrder);
        let is_unsure_add_on = package.is_add_on()
            && package.import().is_none()
            && package.effect.verdict().is_unknown()
            && !is_asked_for_by_lock(package, facts);
        let lacks_only_part = lacks_only_part(package);
        let is_for_other_gpus = is_for_other_gpus(package, judged, facts);
        let package = &mut judged[index];
        if is_cpu_by_design(package, facts) {
            package.faults.clear();
            package.standing = Standing::Aside;
        } else if is_idle_tool && has_company {
            // The packages that count report what is wrong with the machine.
            let of_machine = package.case.machine.fault.map(|fault| fault.cause());
            package.faults.retain(|fault| Some(fault.cause) != of_machine);
            soften(
                package,
                Standing::Aside,
                Some(format!("only a program that computes with {} is affected", package.case.title())),
            );
        } else if lacks_only_part {
            soften(package, Standing::Aside, Some("only a program that uses those is affected".into()));
        } else if is_for_other_gpus {
            let why = "the package that requires it has another with code for this GPU, so only a program that uses this one is affected";
            soften(package, Standing::Possible, Some(why.into()));
        } else if is_unsure_add_on && judged.iter().any(|other| other.counts() && !other.effect.verdict().is_unknown())
        {
            judged[index].standing = Standing::Possible;
        }
    }
    weigh_possible(judged);
    let kind = facts.program.as_ref().map(|program| program.target.as_ref().map(|target| target.kind));
    if options.only.is_empty() && matches!(kind, None | Some(Some(TargetKind::Script | TargetKind::Notebook))) {
        excuse_spare_packages(judged);
    }
}
