//! Holding the candidates against each other, and against the text's good news.

use crate::analysis::explain::candidate::Candidate;
use crate::analysis::explain::context::Context;
use crate::analysis::explain::{
    build, compiler, loading, machine, memory, other_gpu, platform, program, silent, speed, versions,
};
use crate::packages::tensorflow;
use crate::registry;
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::vendors::nvidia::causes::driver_stuck;

pub fn faults<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let areas = [
        versions::candidates,
        other_gpu::candidates,
        machine::candidates,
        platform::candidates,
        build::candidates,
        loading::candidates,
        memory::candidates,
        program::candidates,
    ];
    let mut found: Vec<Candidate> = areas
        .iter()
        .flat_map(|area| area(context))
        .chain(compiler::candidates(context))
        .filter_map(|one| against_good_news(context, one))
        .collect();
    let explained = found.iter().any(Candidate::is_error);
    let toolkit =
        versions::toolkit_differs(context).filter(|_| !found.iter().any(|one| one.id() == PlatformUnsupported));
    match toolkit.zip(context.no_gpu_line(tensorflow::ID)) {
        Some((toolkit, symptom)) if !explained || found.iter().any(|one| one.causes[1..].contains(&toolkit.id())) => {
            found.push(toolkit.show([symptom]))
        }
        // It is the fault that comes next.
        Some((toolkit, _)) => found.push(toolkit.warning()),
        None if !explained => found.extend(silent::candidates(context)),
        None => {}
    }
    if !found.iter().any(Candidate::is_error) {
        found.extend(speed::candidates(context));
    }
    let found = found.into_iter().map(|one| other_gpu::reinterpret(context, one)).collect();
    let mut found = fold(merge(found));
    found.sort_by_key(|one| (one.severity, one.id()));
    found
}

/// A complaint that ended nothing is no error if its framework only stands by, or gets its GPU afterwards.
fn against_good_news<'a>(context: &Context<'a>, one: Candidate<'a>) -> Option<Candidate<'a>> {
    const FOUND_LATER: &str = "later in the text the GPU is found all the same";
    let Some(symptom) = one.shown.first().filter(|line| !one.crashes && !line.raised) else { return Some(one) };
    let from_tensorflow =
        context.log.all(driver_stuck::INIT_FAILS).iter().any(|line| line.says(&["failed call to cuInit"]));
    let name = one.of.or((from_tensorflow && context.mentions(tensorflow::ID)).then_some(tensorflow::ID));
    match name.or(context.framework_of(&one)) {
        Some(name) if context.is_bystander(name) && (one.of.is_some() || context.any_gpu()) => {
            let reason = format!("{} is only imported here, and does not do the work", PACKAGES.title(name));
            (context.no_gpu_line(name).is_some() && name == tensorflow::ID).then(|| one.warning().because([reason]))
        }
        Some(name)
            if context.recovers(name, symptom)
                && context.no_gpu_line(name).is_none_or(|line| context.recovers(name, line)) =>
        {
            let later = context.gpu_line(name);
            Some(one.warning().show(later).because([FOUND_LATER]))
        }
        None if let Some(later) = context.later_gpu_line(symptom) => {
            Some(one.warning().show([later]).because([FOUND_LATER]))
        }
        _ => Some(one),
    }
}

/// One candidate for each cause. The first gives the words, and the surest the alternatives.
fn merge(found: Vec<Candidate>) -> Vec<Candidate> {
    let mut merged: Vec<Candidate> = Vec::new();
    for one in found {
        match merged.iter_mut().find(|other| other.id() == one.id()) {
            Some(same) if one.severity < same.severity => *same = one,
            Some(same) if one.severity == same.severity => {
                same.causes.retain(|id| one.causes.contains(id));
                same.crashes |= one.crashes;
                same.shown.extend(one.shown);
                same.culprits.extend(one.culprits);
                same.reasons.extend(one.reasons);
            }
            Some(_) => {}
            None => merged.push(one),
        }
    }
    merged
}

/// Drops what another error accounts for: its consequences, and vaguer candidates that include it.
fn fold(mut found: Vec<Candidate>) -> Vec<Candidate> {
    let accounts_for = |root: &Candidate, other: &Candidate| {
        let consequence = registry::cause(root.id()).is_some_and(|cause| cause.folds.contains(&other.id()));
        let vaguer = other.causes.len() > root.causes.len() && other.causes.contains(&root.id());
        let same_framework = root.of.is_none() || other.of.is_none() || root.of == other.of;
        root.is_error() && same_framework && (consequence || vaguer)
    };
    while let Some((root, other)) = (0..found.len())
        .flat_map(|root| (0..found.len()).map(move |other| (root, other)))
        .find(|(root, other)| root != other && accounts_for(&found[*root], &found[*other]))
    {
        let consequence = found[other].clone();
        found[root].crashes |= consequence.crashes && consequence.is_error();
        found[root].shown.extend(consequence.shown.first());
        found.remove(other);
    }
    found
}
