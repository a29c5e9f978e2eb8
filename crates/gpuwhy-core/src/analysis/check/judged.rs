//! Running the rules.

use itertools::Itertools;

use crate::advice::unanswered;
use crate::analysis::findings::add_remedy;
use crate::facts::{Build, Facts, Install};
use crate::model::{Case, Effect, Fault, Options};
use crate::package_id::PackageId;
use crate::registry::{self, CAUSES, PACKAGES};
use crate::report::{Area, CauseId, Severity};
use crate::text::{as_clause, code_list, unique};

/// A case with the rules' results.
pub struct Judged<'a> {
    pub case: Case<'a>,
    pub faults: Vec<Fault>,
    pub effect: Effect,
    pub counts: bool,
}

impl Judged<'_> {
    pub fn name(&self) -> Option<PackageId> {
        self.case.install.map(|install| install.name)
    }

    pub fn backend(&self) -> Option<PackageId> {
        self.case.install.and_then(backend_of)
    }

    /// Whether it is only lying around: a CPU-only build, or a Keras without its backend.
    pub fn is_spare(&self) -> bool {
        let cpu_only = self.case.install.is_some_and(|install| matches!(install.build, Build::Cpu));
        cpu_only || self.faults.iter().any(|fault| fault.cause == CauseId::BackendMissing)
    }
}

fn backend_of(install: &Install) -> Option<PackageId> {
    match &install.build {
        Build::Frontend { backend, .. } => PACKAGES.find(backend).filter(|name| *name != install.name),
        _ => None,
    }
}

/// The frameworks that were asked about, and their backends.
fn chosen<'a>(facts: &'a Facts, only: &[PackageId]) -> Vec<&'a Install> {
    let backends = only.iter().filter_map(|name| backend_of(facts.framework(*name)?));
    let wanted: Vec<PackageId> = only.iter().copied().chain(backends).collect();
    facts.frameworks.iter().filter(|install| only.is_empty() || wanted.contains(&install.name)).collect()
}

fn run_rules(case: Case) -> Judged {
    let mut faults: Vec<Fault> = CAUSES.iter().flat_map(|cause| (cause.check)(&case)).collect();
    faults.extend(unclaimed(&case, &faults));
    let effect = faults.iter().map(|fault| fault.effect).min().unwrap_or(Effect::None);
    for fault in faults.iter_mut().filter(|fault| fault.note_if_healthy && effect == Effect::None) {
        fault.severity = Severity::Note;
    }
    let errors = faults.iter().filter(|fault| fault.is_error()).filter_map(|fault| registry::cause(fault.cause));
    let consequences: Vec<CauseId> = errors.flat_map(|cause| cause.folds).copied().collect();
    faults.retain(|fault| !consequences.contains(&fault.cause));
    if case.needs_nvidia() && case.machine.has_no_nvidia_gpu() {
        fold_into_no_gpu(&mut faults);
    }
    for fault in &mut faults {
        add_remedy(fault, &case);
        if let Some(fix) = unanswered::in_place_of(&case, &fault.fix) {
            fault.fix = fix;
        }
    }
    Judged { case, faults, effect, counts: true }
}

/// The machine's fault, if its cause's rule has passed it over. A machine that offers no GPU must never seem healthy.
fn unclaimed(case: &Case, faults: &[Fault]) -> Option<Fault> {
    let own = case.machine.fault?;
    if faults.iter().any(|fault| fault.cause == own.cause() && fault.area == Some(own.area())) {
        return None;
    }
    case.machine_fault(own, format!("the driver offers no GPU: {}", as_clause(registry::cause(own.cause())?.title)))
}

/// The status line that a fault belongs to.
pub fn area_of(fault: &Fault) -> Option<Area> {
    fault.area.or(registry::cause(fault.cause).map(|cause| cause.area))
}

/// Without a GPU, advice to install CUDA is only in the way. What crashes the import still matters.
fn fold_into_no_gpu(faults: &mut Vec<Fault>) {
    let is_moot = |fault: &mut Fault| {
        !matches!(area_of(fault), Some(Area::Gpu | Area::Python)) && fault.effect != Effect::FailsAtImport
    };
    let ids = unique(faults.extract_if(.., is_moot).filter(Fault::is_error).map(|fault| fault.cause.as_str()));
    if !ids.is_empty()
        && let Some(root) = faults.iter_mut().find(|fault| fault.area == Some(Area::Gpu))
    {
        root.evidence.push(format!("with an NVIDIA GPU, {} would still be in the way", code_list(ids)));
    }
}

/// A frontend such as Keras fares no better than its backend.
fn follow_backends(judged: &mut [Judged]) {
    for index in 0..judged.len() {
        let Some(backend) = judged[index].backend() else { continue };
        if let Some(effect) = judged.iter().find(|other| other.name() == Some(backend)).map(|other| other.effect) {
            judged[index].effect = judged[index].effect.min(effect);
        }
    }
}

/// A spare package does not count where another one gets the GPU.
fn excuse_spare_packages(judged: &mut [Judged]) {
    if !judged.iter().any(|package| package.name().is_some() && package.effect == Effect::None) {
        return;
    }
    let spare: Vec<_> = judged.iter().filter(|package| package.is_spare()).map(Judged::name).collect();
    let is_excused = |package: &&mut Judged| spare.contains(&package.name()) || spare.contains(&package.backend());
    for package in judged.iter_mut().filter(is_excused) {
        // A CPU package that overwrote the GPU one was not meant, so it stays an error.
        if package.faults.iter().any(|fault| fault.cause == CauseId::PackagesConflict && fault.is_error()) {
            continue;
        }
        package.counts = false;
        for fault in &mut package.faults {
            fault.severity = fault.severity.max(Severity::Warning);
        }
    }
}

/// One for each package that is asked about, or one for the machine if there is none.
pub fn judge_all<'a>(facts: &'a Facts, options: &'a Options) -> Vec<Judged<'a>> {
    let installs = chosen(facts, &options.only).into_iter().map(Some).pad_using(1, |_| None);
    let mut judged: Vec<Judged> = installs.map(|install| run_rules(registry::case(facts, install, options))).collect();
    follow_backends(&mut judged);
    if options.only.is_empty() {
        excuse_spare_packages(&mut judged);
    }
    judged
}
