//! Holding the candidates against each other, and against the text's good news.

use itertools::Itertools;

use super::candidate::{Candidate, from_symptoms};
use super::context::Context;
use super::{
    build, circumstances, compiler, ggml, install, listed, loading, machine, memory, on_cpu, other_gpu, platform,
    program, silent, speed, unfamiliar, verdict, versions,
};
use crate::logs::setting;
use crate::packages::tensorflow;
use crate::pattern::pattern;
use crate::registry::{self, PACKAGES};
use crate::report::CauseId::*;
use crate::report::{Severity, Step};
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
    let all = areas.iter().flat_map(|area| area(context)).chain(compiler::candidates(context));
    let all = without_duplicates(from_symptoms(context.log, false).chain(all)).into_iter();
    let mut found = all.filter_map(|candidate| against_good_news(context, candidate)).collect_vec();
    found.extend(unstated(context, &found));
    found.iter_mut().for_each(|candidate| against_coping(context, candidate));
    mark_attempts(context, &mut found);
    found.iter_mut().for_each(|candidate| against_exception(context, candidate));
    found.extend(listed::add_on_for_other_torch(context));
    if !found.iter().any(Candidate::is_error) {
        found.extend(speed::candidates(context).into_iter().chain(ggml::partly_offloaded(context)));
        found.extend(on_cpu::after_gpu(context).or_else(|| on_cpu::beside_gpu(context)));
    }
    let mut found = fold(merge(found.into_iter().map(|candidate| other_gpu::reinterpret(context, candidate))));
    found.sort_by_key(|candidate| (candidate.severity, candidate.is_of_attempt, candidate.id()));
    found
}

/// A fault that no message states: a toolkit that does not fit TensorFlow, or else whatever silently keeps the GPU away.
fn unstated<'a>(context: &Context<'a>, found: &[Candidate]) -> Option<Candidate<'a>> {
    let explained = found.iter().any(Candidate::is_error);
    if !found.iter().any(|other| other.id() == PlatformUnsupported)
        && let Some((toolkit, symptom)) = versions::toolkit_differs(context).zip(context.no_gpu_line(tensorflow::ID))
    {
        let is_root = !explained || found.iter().any(|other| other.causes[1..].contains(&toolkit.id()));
        // Beside another error, the toolkit is the fault that comes next.
        return Some(if is_root { toolkit.show([symptom]) } else { toolkit.warning() });
    }
    if explained {
        return None;
    }
    let stands = |found: &Candidate| !install::was_overcome(context, found);
    let is_accounted_for = |next: &Candidate| found.iter().any(|known| known.accounts_for(next.id()));
    let vague = || from_symptoms(context.log, true).filter(|next| stands(next) && !is_accounted_for(next));
    silent::trainer_without_gpu(context)
        .or_else(|| install::candidate(context).filter(stands))
        .or_else(|| vague().find(|found| !found.is_family()))
        .or_else(|| on_cpu::chosen_by_library(context))
        .or_else(|| listed::add_on_for_cpu(context))
        .or_else(|| silent::candidates(context))
        .or_else(|| vague().filter(|found| !found.shown[0].beside_harmless).min_by_key(|found| found.severity))
        .or_else(|| on_cpu::beside_gpu(context).filter(|_| !context.any_gpu() && !context.has(setting::CRASH)))
        .or_else(|| unfamiliar::candidate(context, !found.is_empty()))
        .or_else(|| on_cpu::without_gpu(context).filter(|_| found.is_empty()))
        .or_else(|| circumstances::on_integrated(context).or_else(|| circumstances::speech_ends(context)))
        .or_else(|| on_cpu::complaint(context))
        .or_else(|| other_gpu::asks_mac_for_cuda(context).filter(|_| found.is_empty()))
        .or_else(|| if found.is_empty() { circumstances::candidate(context) } else { None })
}

/// Leaves out what a symptom that comes before it accounts for.
fn without_duplicates<'a>(found: impl Iterator<Item = Candidate<'a>>) -> Vec<Candidate<'a>> {
    let line = |candidate: &Candidate| candidate.shown.first().map(|line| line.first);
    let accounts_for = |known: &Candidate, other: &Candidate| {
        let same_words = line(known).zip(line(other)).is_some_and(|(own, others)| own.abs_diff(others) < 60);
        known.accounts_for(other.id()) || same_words && (other.symptom.is_none() || other.id() == known.id())
    };
    let mut all: Vec<Candidate> = Vec::new();
    for next in found {
        if !all.iter().any(|known| known.symptom.is_some() && accounts_for(known, &next)) {
            all.push(next);
        }
    }
    all
}

/// A lack of memory, of a number type or of one operation is no error where the program says that it has another way.
fn against_coping(context: &Context, found: &mut Candidate) {
    let Some(line) = found.shown.first().filter(|line| found.is_error() && !line.raised) else { return };
    let text = line.excerpt.around();
    let turns = pattern!(
        r"(?i)\b(?:falling back|defaulting to|will (?:default to|fall back|retry))\b|[,.;] retrying (?:with|in|at|one|\w+ one)\b"
    );
    // Users say what they are using, too.
    let replaces = pattern!(r"[,;] (?:using (?:CPU|cpu|float|fp|bf)|disabling\b)");
    let names_cpu = pattern!(r"(?i)\bcpu\b").is_match(text);
    let copes = match found.id() {
        OpNoGpuKernel => turns.is_match(text) || replaces.is_match(text),
        DtypeUnsupported => !names_cpu && (turns.is_match(text) || replaces.is_match(text)),
        OutOfMemory => !names_cpu && turns.is_match(text),
        _ => false,
    };
    if copes && !context.has_any(&[setting::CRASH, setting::TRACEBACK]) {
        (found.severity, found.crashes, found.is_worked_around) = (Severity::Warning, false, true);
        found.reasons.push("the program says that it goes on in another way".into());
    }
}

/// An error that follows the user's word of an attempt comes after the error that the attempt was to mend.
fn mark_attempts(context: &Context, found: &mut [Candidate]) {
    let errors = found.iter().filter(|found| found.is_error());
    let Some(first_error) = errors.filter_map(|found| Some(found.shown.first()?.first)).min() else { return };
    let Some(attempt) = context.find(setting::ATTEMPT, |attempt| attempt.first > first_error) else { return };
    for later in found.iter_mut().filter(|found| found.shown.first().is_some_and(|line| line.first > attempt.first)) {
        later.is_of_attempt = true;
        later.reasons.push("this follows an earlier error, and the writer's word of something that they tried".into());
    }
}

/// A line from the background is no error in a run that an exception of another kind has ended.
fn against_exception(context: &Context, found: &mut Candidate) {
    let Some(exception) = verdict::failure(context, &[]) else { return };
    let is_background = !found.crashes && found.shown.iter().all(|line| !line.raised && line.line != exception.line);
    let text = exception.excerpt.raw();
    let is_pythons = pattern!(
        r"\b(?:Key|Index|Value|Type|Name|Attribute|FileNotFound|Syntax|ZeroDivision|Unicode\w+|Permission|ModuleNotFound)Error\b"
    );
    let may_follow = pattern!(concat!(
        r"(?i)cuda|gpu|device|driver|nvidia|provider|backend|torch|index out of range|half|float16|NoneType",
        r"|undefined symbol|\.so\b|\.dll\b|\bfailed\b"
    ));
    if is_background && found.is_error() && is_pythons.is_match(text) && !may_follow.is_match(text) {
        found.severity = Severity::Warning;
        found.reasons.push("the exception that ended the program shows no link to this".into());
    }
}

/// A complaint that ended nothing is no error if its framework only stands by, or gets its GPU afterwards.
fn against_good_news<'a>(context: &Context<'a>, found: Candidate<'a>) -> Option<Candidate<'a>> {
    const FOUND_LATER: &str = "later in the text the GPU is found all the same";
    let outlived =
        |found: Candidate<'a>| Candidate { was_error: found.is_error(), ..found.warning() }.because([FOUND_LATER]);
    let Some(symptom) = found.shown.first().filter(|line| !found.crashes && !line.raised) else { return Some(found) };
    let init_fails = context.saying(driver_stuck::INIT_FAILS, &["failed call to cuInit"]).is_some();
    let speaker = (init_fails && context.mentions(tensorflow::ID)).then_some(tensorflow::ID);
    let Some(name) = found.of.or(speaker).or(context.framework_of(&found)) else {
        let Some(later) = context.later_gpu_line(symptom) else { return Some(found) };
        return Some(outlived(found).show([later]));
    };
    let no_gpu = context.no_gpu_line(name);
    if context.is_bystander(name) && (found.of.is_some() || context.any_gpu()) {
        let reason = format!("{} is only imported here, and does not do the work", PACKAGES.title(name));
        // Its CUDA libraries could replace those of the framework that does the work.
        let step = Step::manual(
            "Change nothing, unless TensorFlow itself is to use the GPU. Then run `gpuwhy fix tensorflow`",
        );
        let found = Candidate { next_step: Some(step), ..found };
        return (no_gpu.is_some() && name == tensorflow::ID).then(|| found.warning().because([reason]));
    }
    let recovers = context.recovers(name, symptom) && no_gpu.is_none_or(|line| context.recovers(name, line));
    Some(if recovers { outlived(found).show(context.gpu_line(name)) } else { found })
}

/// One candidate for each cause. The first gives the words, and the surest the alternatives.
fn merge<'a>(found: impl Iterator<Item = Candidate<'a>>) -> Vec<Candidate<'a>> {
    let mut merged: Vec<Candidate> = Vec::new();
    for next in found {
        match merged.iter_mut().find(|other| other.id() == next.id()) {
            Some(same) if next.severity < same.severity => *same = next,
            Some(same) if next.severity == same.severity => {
                same.causes.retain(|id| next.causes.contains(id));
                same.crashes |= next.crashes;
                same.shown.extend(next.shown);
                same.culprits.extend(next.culprits);
                same.reasons.extend(next.reasons);
            }
            Some(_) => {}
            None => merged.push(next),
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
        root.is_error() && !root.is_of_attempt && same_framework && (consequence || vaguer)
    };
    let pairs = |count| (0..count).cartesian_product(0..count).filter(|(root, other)| root != other);
    while let Some((root, other)) = pairs(found.len()).find(|&(a, b)| accounts_for(&found[a], &found[b])) {
        let consequence = found[other].clone();
        found[root].crashes |= consequence.crashes && consequence.is_error();
        found[root].shown.extend(consequence.shown.first());
        found.remove(other);
    }
    found
}
