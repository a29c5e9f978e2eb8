//! Running the rules.

use itertools::Itertools;

use super::weigh;
use crate::advice::unanswered;
use crate::analysis::findings::{add_remedy, own_line, setting_of};
use crate::causes::{cause_ignored, no_framework};
use crate::facts::{Build, Facts, Import, Install};
use crate::model::{Case, Effect, Fault, Options};
use crate::package_id::PackageId;
use crate::registry::{self, CAUSES, PACKAGES};
use crate::report::{Area, CauseId, Severity};
use crate::text::{as_clause, code_list, unique};

/// What a package's verdict means for the report's.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Counts,
    /// It does not count, and the headline says what may go wrong with it.
    Possible,
    /// It does not count.
    Aside,
}

/// A case with the rules' results.
pub struct Judged<'a> {
    pub case: Case<'a>,
    pub faults: Vec<Fault>,
    pub effect: Effect,
    pub standing: Standing,
}

impl<'a> Judged<'a> {
    pub fn name(&self) -> Option<PackageId> {
        self.case.install.map(|install| install.name)
    }

    pub fn backend(&self) -> Option<PackageId> {
        self.case.install.and_then(backend_of)
    }

    /// Takes the effect anew from the faults.
    pub fn settle(&mut self) {
        self.effect = self.faults.iter().map(|fault| fault.effect).min().unwrap_or(Effect::None);
    }

    /// Takes on the effect of a package that it computes with. If it raises where it finds no GPU, it does so also on
    /// one that would go on without.
    fn follow(&mut self, effect: Effect) {
        let is_frontend = self.case.install.is_some_and(|install| matches!(install.build, Build::Frontend { .. }));
        let raises = is_frontend && self.case.reactions.no_device == Effect::FailsAtStart;
        let fails = effect == Effect::FallsBack && (self.effect == Effect::FailsAtStart || raises);
        self.effect = self.effect.min(if fails { Effect::FailsAtStart } else { effect });
    }

    pub fn counts(&self) -> bool {
        self.standing == Standing::Counts
    }

    pub fn is_add_on(&self) -> bool {
        self.case.install.is_some_and(|install| install.native.is_some())
    }

    pub fn has(&self, cause: CauseId) -> bool {
        self.faults.iter().any(|fault| fault.cause == cause)
    }

    /// How the program that is judged comes to import it.
    pub fn import(&self) -> Option<&'a Import> {
        self.case.facts.program.as_ref().filter(|_| self.case.options.only.is_empty())?.import(self.name()?)
    }

    pub fn is_certain(&self) -> bool {
        self.import().is_none_or(|import| import.is_certain)
    }

    /// Whether any package would have this fault here.
    pub fn is_of_machine(&self, fault: &Fault) -> bool {
        let is_drivers =
            self.case.machine.fault.is_some_and(|own| own.cause() == fault.cause && fault.area == Some(own.area()));
        is_drivers || matches!(area_of(fault), Some(Area::Gpu | Area::Python)) || OF_ANY_PACKAGE.contains(&fault.cause)
    }
}

const OF_ANY_PACKAGE: [CauseId; 4] =
    [CauseId::MemoryHeldByOthers, CauseId::SettingIgnored, CauseId::RestartNeeded, CauseId::GpuExclusiveMode];

fn backend_of(install: &Install) -> Option<PackageId> {
    match &install.build {
        Build::Frontend { backend, .. } if install.native.is_none() => {
            PACKAGES.find(backend).filter(|name| *name != install.name)
        }
        _ => install.host(),
    }
}

/// The packages that were asked about, or that the program imports, with their backends and what they need.
fn chosen<'a>(facts: &'a Facts, only: &[PackageId]) -> Vec<&'a Install> {
    let mut wanted = only.to_vec();
    match &facts.program {
        // A framework is asked about together with its own add-ons.
        _ if !only.is_empty() => {
            let own = only.iter().flat_map(|name| PACKAGES.get(*name).about().add_ons);
            wanted.extend(own.map(|add_on| PackageId(add_on)));
        }
        Some(program) => wanted.extend(program.imports.iter().map(|import| import.package)),
        None => return facts.installs().collect(),
    }
    let backends = wanted.iter().filter_map(|name| backend_of(facts.framework(*name)?)).collect_vec();
    let needed = wanted.iter().flat_map(|name| PACKAGES.get(*name).about().needs).copied().collect_vec();
    let all = [wanted, backends, needed].concat();
    facts.installs().filter(|install| all.contains(&install.name)).collect()
}

pub fn run_rules(case: Case) -> Judged {
    let mut faults = case.vendor.faults(&case);
    let rules = CAUSES.iter().filter(|cause| case.vendor.takes_rule(cause.id));
    faults.extend(rules.flat_map(|cause| (cause.check)(&case)));
    faults.extend(unclaimed(&case, &faults));
    for fault in faults.iter_mut().filter(|fault| case.options.ignored.contains(&fault.cause)) {
        *fault = cause_ignored::in_place_of(fault);
    }
    let effect = faults.iter().map(|fault| fault.effect).min().unwrap_or(Effect::None);
    for fault in faults.iter_mut().filter(|fault| fault.note_if_healthy && effect == Effect::None) {
        fault.severity = Severity::Note;
    }
    let errors = faults.iter().filter(|fault| fault.is_error()).filter_map(|fault| registry::cause(fault.cause));
    let consequences: Vec<CauseId> = errors.flat_map(|cause| cause.folds).copied().collect();
    faults.retain(|fault| !consequences.contains(&fault.cause));
    if case.needs_driver() && case.machine.has_no_gpu() {
        fold_into_no_gpu(&mut faults, &case);
    }
    prefer_card(&mut faults);
    for fault in &mut faults {
        add_remedy(fault, &case);
        if let Some(fix) = unanswered::in_place_of(&case, &fault.fix) {
            fault.fix = fix;
        }
        let settings = case.facts.program.as_ref().map_or(&[][..], |program| &program.settings);
        if let Some((evidence, fix)) = setting_of(&fault.culprits, settings).map(own_line) {
            fault.evidence.push(evidence);
            fault.fix = fix;
        }
    }
    Judged { case, faults, effect, standing: Standing::Counts }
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

/// Without a GPU, advice to install its libraries is only in the way. What crashes the import still matters.
fn fold_into_no_gpu(faults: &mut Vec<Fault>, case: &Case) {
    let is_moot = |fault: &mut Fault| {
        !matches!(area_of(fault), Some(Area::Gpu | Area::Python)) && fault.effect != Effect::FailsAtImport
    };
    let ids = unique(faults.extract_if(.., is_moot).filter(Fault::is_error).map(|fault| fault.cause.as_str()));
    let maker = case.machine.maker.name();
    if !ids.is_empty()
        && !faults.iter().any(|fault| fault.cause == CauseId::GpuVendorMismatch && fault.fix.replaces)
        && let Some(root) = faults.iter_mut().find(|fault| fault.area == Some(Area::Gpu))
    {
        root.evidence.push(format!("with an {maker} GPU, {} would still be in the way", code_list(ids)));
    }
}

/// A build that does not work on the processor's graphics is replaced by one for the card, and not mended for those.
fn prefer_card(faults: &mut [Fault]) {
    let is_for_card = |fault: &&Fault| fault.cause == CauseId::IntegratedGpuFirst && fault.fix.replaces;
    let Some(fix) = faults.iter().find(is_for_card).map(|fault| fault.fix.clone()) else { return };
    for fault in faults
        .iter_mut()
        .filter(|fault| fault.is_error() && matches!(area_of(fault), Some(Area::Build | Area::Libraries)))
    {
        fault.fix = fix.clone();
    }
}

/// A frontend such as Keras, and an add-on, fares no better than its backend, and does not repeat its faults.
fn follow_backends(judged: &mut [Judged]) {
    for index in 0..judged.len() {
        let Some(backend) = judged[index].backend() else { continue };
        let Some(backend) = judged.iter().find(|other| other.name() == Some(backend)) else { continue };
        let effect = backend.effect;
        let errors = backend.faults.iter().filter(|fault| fault.is_error()).map(|fault| fault.cause).collect_vec();
        let package = &mut judged[index];
        if package.is_add_on() {
            package.faults.retain(|fault| effect != Effect::FailsAtImport && !errors.contains(&fault.cause));
        }
        package.follow(effect);
    }
}

/// A server for the GPU fares no better than the packages that it computes with.
fn follow_needed(judged: &mut [Judged]) {
    for index in 0..judged.len() {
        let case = &judged[index].case;
        let Some(install) = case.install.filter(|install| !matches!(install.build, Build::Cpu)) else { continue };
        let is_needed =
            |other: &&Judged| other.name().is_some_and(|name| case.about(install.name).needs.contains(&name));
        for effect in judged.iter().filter(is_needed).map(|other| other.effect).collect_vec() {
            judged[index].follow(effect);
        }
    }
}

/// One for each package that is asked about. One for the machine is added if there is none, or if one is missing.
pub fn judge_all<'a>(facts: &'a Facts, options: &'a Options) -> Vec<Judged<'a>> {
    let mut installs = chosen(facts, &options.only).into_iter().map(Some).collect_vec();
    if installs.is_empty()
        || no_framework::missing(facts, &options.only).next().is_some()
        || !no_framework::not_found(facts, &options.only).is_empty()
    {
        installs.push(None);
    }
    let mut judged =
        installs.into_iter().map(|install| run_rules(registry::case(facts, install, options))).collect_vec();
    judged.iter_mut().for_each(weigh::admit_doubts);
    follow_backends(&mut judged);
    follow_needed(&mut judged);
    weigh::weigh(&mut judged, facts, options);
    judged
}
