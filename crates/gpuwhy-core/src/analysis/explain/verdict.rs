//! The verdict on the run that a text shows, and its headline.

use crate::analysis::explain::candidate::Candidate;
use crate::analysis::explain::context::Context;
use crate::analysis::explain::{ggml, speed};
use crate::causes::harmless::HARMLESS;
use crate::facts::Placed;
use crate::logs::{Match, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, programs, tensorflow};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::report::Verdict;
use crate::text::printable;

/// An exception or a crash. Where no cause accounts for it, no good news makes the run a healthy one.
fn failure<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let log = context.log;
    // A harmless message can go on to quote the exception that was handled.
    let is_quoted = |crash: &Match| {
        let mut harmless = HARMLESS.iter().flat_map(|harmless| log.all(&harmless.message));
        let before_it = crash.value(0).parse().unwrap_or(crash.first)..crash.first;
        harmless.any(|note| before_it.contains(&note.first))
    };
    let crash = log.all(setting::CRASH).iter().find(|crash| !is_quoted(crash));
    let unfinished = log.first(setting::TRACEBACK).filter(|line| Some(line.last) > log.last_seen(setting::INTERRUPTED));
    log.first(programs::OTHER_GPU_ERROR).or(crash).or(unfinished)
}

/// Of one framework, or of the whole text.
pub fn verdict(context: &Context, found: &[Candidate], only: Option<PackageId>) -> Verdict {
    let concerns = |one: &&Candidate| only.is_none() || context.framework_of(one) == only;
    let errors: Vec<&Candidate> = found.iter().filter(concerns).filter(|one| one.is_error()).collect();
    let went_on = context.log.last_seen(programs::FELL_BACK);
    // A program that asks for a GPU by name stops, where another would fall back.
    let insisted = [(tensorflow::ASSIGNED_TO_GPU, tensorflow::ID), (jax::PLUGIN_FAILS, jax::ID)];
    let insisted = insisted.into_iter().filter(|(_, name)| only.is_none_or(|only| only == *name));
    let lines = || {
        errors
            .iter()
            .flat_map(|one| &one.shown)
            .copied()
            .chain(insisted.clone().flat_map(|(message, _)| context.log.all(message)))
    };
    let raised = lines().any(|line| line.raised && Some(line.last) > went_on);
    let crashed = errors
        .iter()
        .any(|one| one.crashes && (went_on.is_none() || one.shown.first().map(|line| line.last) > went_on));
    let idle = found.iter().any(|one| one.id() == GpuIdle);
    let slow = found.iter().any(|one| [InputStarved, WorkloadTooSmall].contains(&one.id()))
        || speed::busy_with_python(context);
    match only {
        _ if !errors.is_empty() && (raised || crashed) => Verdict::Fails,
        _ if !errors.is_empty() => Verdict::Cpu,
        _ if idle || failure(context).is_some() => Verdict::Unknown,
        Some(name) if context.has_gpu(name) => Verdict::Gpu,
        Some(name) if context.no_gpu_line(name).is_some() => Verdict::Cpu,
        None if context.any_gpu() || slow => Verdict::Gpu,
        _ => Verdict::Unknown,
    }
}

pub fn headline(context: &Context, verdict: Verdict, found: &[Candidate]) -> String {
    let root = found.first().filter(|one| one.is_error());
    let with_gpu = || context.main().into_iter().chain(PACKAGES.engines()).find(|name| context.has_gpu(*name));
    let name = root.map_or_else(with_gpu, |root| context.framework_of(root));
    let who = name.map_or("The program".into(), |name| {
        context.described(name).map_or(PACKAGES.title(name).into(), |one| one.title())
    });
    printable(&match verdict {
        Verdict::Fails => format!("{who} failed"),
        Verdict::Cpu if name.is_none() && !context.has(programs::OTHER_ENGINE) => {
            "Programs get no GPU on that machine".into()
        }
        Verdict::Cpu => format!("{who} did not get the GPU"),
        Verdict::Gpu if context.placement.iter().any(Placed::on_gpu) => format!("{who} ran work on the GPU"),
        Verdict::Gpu if let Some(((on_gpu, all), _)) = ggml::layers(context) => {
            format!("The program put {on_gpu} of the model's {all} layers on the GPU")
        }
        Verdict::Gpu => format!("{who} found the GPU"),
        Verdict::Unknown => match failure(context) {
            Some(line) => format!("gpuwhy does not know the cause of this error: {}", line.excerpt),
            None if found.is_empty() => {
                "gpuwhy recognises no fault in this text, and no sign that a GPU was used".into()
            }
            None => "This text shows no error, and does not show that a GPU was used".into(),
        },
    })
}
