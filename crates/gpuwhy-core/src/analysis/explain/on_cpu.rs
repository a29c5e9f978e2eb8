//! A program, or its user, says that the work is on the CPU, and no message says why.

use super::candidate::Candidate;
use super::context::Context;
use super::{ggml, silent, speaker, speed, unfamiliar};
use crate::causes::gpu_not_requested::LIBRARY_CHOSE_CPU;
use crate::logs::{Match, Message, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, programs, torch};
use crate::pattern::pattern;
use crate::registry::PACKAGES;
use crate::report::CauseId::{self, *};
use crate::report::Step;
use crate::text::unique;

const LEAVES_GPU: &str = "after a line that shows a GPU, another says that some or all of the work does without it";

/// Whether a line is the program's own word on its work. Other rules weigh a framework's, and weights that only wait on
/// the CPU are no work.
fn is_own(context: &Context, line: &Match) -> bool {
    let is_near = |other: &Match| other.first.abs_diff(line.first) < 200;
    let of_framework = PACKAGES.engines().filter_map(|name| context.no_gpu_line(name)).any(is_near);
    let is_other = pattern!(r"\.cc:\d|(?i)(?:load|current|offload)[ _]device").is_match(line.excerpt.raw());
    !line.beside_harmless && !of_framework && !is_other
}

fn said<'a>(context: &Context<'a>, messages: &[&Message]) -> Vec<&'a Match> {
    messages.iter().flat_map(|message| context.log.all(message)).filter(|line| is_own(context, line)).collect()
}

/// The last line that names the CPU for all of the work. "Using CPU" can go on to name a part.
pub fn chooses_cpu<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let names_no_part = pattern!(r"(?i)cpu(?: device| is detected|[.,;!]|\W*$)");
    let all = said(context, &[programs::CHOOSES_CPU]).into_iter();
    all.filter(|line| names_no_part.is_match(line.excerpt.raw())).max_by_key(|line| line.last)
}

/// The lines that name the CPU as a model's place, and go on to name no part of it, as "Using CPU offloading" does.
fn places_on_cpu<'a>(context: &Context<'a>) -> Vec<&'a Match> {
    let names_no_part = pattern!(r"(?i)cpu(?::0)?\W*$|CPUExecutionProvider");
    let mut lines = said(context, &[programs::WORKS_ON_CPU, programs::CPU_DEVICE]);
    lines.retain(|line| names_no_part.is_match(line.excerpt.raw()));
    lines
}

/// A line that does without the GPU, after the last that shows one.
pub fn leaves_gpu<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let last_on_gpu = context.last_on_gpu()?;
    let messages = [programs::GOES_TO_CPU, programs::CHOOSES_CPU, programs::PROGRAM_NO_GPU, programs::SAYS_NO_CUDA];
    let known = said(context, &messages).into_iter().chain(places_on_cpu(context)).find(|line| line.last > last_on_gpu);
    let is_later = |line: &Match| line.last > last_on_gpu && is_own(context, line);
    let in_any_words = || {
        let line = context.find(programs::PUTS_ON_CPU, is_later)?;
        (!shows_work(context) && disputed(context).is_none()).then_some(line)
    };
    known.or_else(|| unfamiliar::without_gpu(context, is_later)).or_else(in_any_words)
}

/// Whether a line that `leaves_gpu` gives only names the CPU, in words that need not concern the work.
pub fn only_names_cpu(context: &Context, line: &Match) -> bool {
    context.find(programs::PUTS_ON_CPU, |own| std::ptr::eq(own, line)).is_some()
}

fn for_lack_of_memory(line: &Match) -> Option<Candidate<'_>> {
    let summary = "the program takes some or all of its work to the CPU, and speaks of memory";
    let found = Candidate::new(&[OutOfMemory, MemoryHeldByOthers], summary).show([line]).warning();
    pattern!(r"(?i)memory|\boom\b|vram").is_match(line.excerpt.raw()).then_some(found)
}

pub fn after_gpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = leaves_gpu(context)?;
    if only_names_cpu(context, line) {
        let summary =
            "after a line that shows a GPU, another names the CPU, and gpuwhy does not see whether work is there";
        return Some(Candidate::new(&[CauseUnseen], summary).show([line]).fix([measure_the_work()]).warning());
    }
    if let Some(found) = for_lack_of_memory(line) {
        return Some(found);
    }
    if chooses_cpu(context).into_iter().chain(places_on_cpu(context)).any(|chosen| chosen.line == line.line) {
        return Some(
            Candidate::new(&[GpuNotRequested, CpuOnlyBuild, WrongEnvironment], LEAVES_GPU).show([line]).warning(),
        );
    }
    let step = Step::manual(
        "Turn on the program's own log for the reason. To see how much work reaches the GPU, start it as `gpuwhy run -- python ...`",
    );
    Some(Candidate::new(&[CauseUnseen], LEAVES_GPU).show([line]).fix([step]).warning())
}

/// JAX says this only once something has asked it for a device, so it may be doing the work beside a framework with a GPU.
pub fn jax_left_out<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let line = context.log.first(jax::NO_GPU).filter(|line| !line.beside_harmless)?;
    let shows_gpu = context.any_gpu()
        || context.is_bystander(jax::ID) && context.gpu_count() > Some(0) && !context.has(torch::NO_GPU);
    (shows_gpu && !context.has_gpu(jax::ID)).then_some(line)
}

pub fn beside_gpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let summary = "JAX has started without a GPU, and the text does not show whether it does the work";
    let found = Candidate::new(&[CpuOnlyBuild, LibraryMissing, LibraryVersionMismatch], summary).of(jax::ID);
    // Its CUDA libraries could replace those of the framework that has the GPU.
    let step = Step::manual("Change nothing, unless the program computes with JAX. Then run `gpuwhy fix jax`");
    Some(Candidate { next_step: Some(step), ..found.show([jax_left_out(context)?]).warning() })
}

pub fn chosen_by_library<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = context.log.first(LIBRARY_CHOSE_CPU).filter(|_| !context.has(torch::NO_GPU))?;
    let found = |causes: &[CauseId]| Candidate {
        by: Some(torch::ID),
        ..Candidate::new(causes, "the library has chosen the CPU").show([line])
    };
    if !context.any_gpu() && !context.on_mac() {
        return Some(found(&or_not_requested(context)));
    }
    let step =
        Step::manual("Ask for the GPU: `device=\"cuda\"`, `.to(\"cuda\")`, `gpu=True`, or in `accelerate config`");
    Some(found(&[GpuNotRequested, CpuOnlyBuild]).fix([step]))
}

/// The usual causes, and second among them that the program does not ask for a GPU.
fn or_not_requested(context: &Context) -> Vec<CauseId> {
    let mut causes = silent::likely(context);
    causes.insert(1, GpuNotRequested);
    unique(causes)
}

/// What only may be the whole of the work gives a warning.
pub fn without_gpu<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    if context.any_gpu() || context.has(setting::CRASH) {
        return None;
    }
    let sure = chooses_cpu(context);
    let others =
        said(context, &[programs::CHOOSES_CPU, programs::GOES_TO_CPU, programs::CPU_DEVICE, programs::MAY_BE_ON_CPU]);
    let line = sure.into_iter().chain(others).chain(places_on_cpu(context)).next()?;
    if let Some(found) = for_lack_of_memory(line).filter(|_| sure.is_none()) {
        return Some(found);
    }
    let found =
        Candidate::new(&or_not_requested(context), "the program says that work is on the CPU, and does not say why");
    Some(found.show([line]).warning_if(sure.is_none()))
}

pub fn measure_the_work() -> Step {
    Step::manual("To see how much of the work reaches the GPU, start the program as `gpuwhy run -- python ...`")
}

pub fn shows_work(context: &Context) -> bool {
    context.placed_on_gpu()
        || context.has(jax::MODEL_ON_GPU)
        || ggml::layers(context).is_some_and(|((on_gpu, _), _)| on_gpu > 0)
        || speed::busy_with_python(context)
        || speed::measured(context).is_some()
}

/// The user says that a GPU which the text shows is not used, and nothing shows work on it.
pub fn disputed<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let is_advice = pattern!(r"\bIf your?\b");
    let is_users = |line: &Match| is_own(context, line) && !is_advice.is_match(line.excerpt.raw());
    let never_used = || context.find(programs::COMPLAINT, is_users).filter(|_| !shows_work(context));
    context.find(programs::STOPS_USING_GPU, is_users).or_else(never_used).filter(|_| context.any_gpu())
}

/// Whether the user says that this framework gets the GPU, or that other programs do.
fn works_in_other_programs(context: &Context, framework: PackageId) -> bool {
    let is_said = speaker::is_praised(context, framework.module()) || speaker::is_praised(context, "other");
    is_said && speaker::is_engine(framework) && context.other().is_none()
}

/// Why this program may leave the GPU unused. One that another package has found says nothing of its own engine.
fn likely_for(context: &Context, by: Option<PackageId>) -> Vec<CauseId> {
    let has_found_gpu = match by {
        Some(by) if speaker::is_on_ggml(by) => context.has(programs::GGML_HAS_GPU),
        Some(by) if speaker::is_engine(by) => context.has_gpu(by),
        Some(by) if speaker::stands_alone(by) => false,
        _ => context.any_gpu(),
    };
    match by {
        Some(by) if by.module() == "ctranslate2" && context.any_gpu() => vec![GpuNotRequested, LibraryMissing],
        Some(by) if !has_found_gpu && works_in_other_programs(context, by) => {
            vec![GpuNotRequested, WrongEnvironment, CpuOnlyBuild, DevicesHidden]
        }
        _ if !has_found_gpu => silent::likely(context),
        Some(by) if speaker::is_on_ggml(by) => vec![GpuNotRequested, OutOfMemory],
        _ => vec![GpuNotRequested, WrongEnvironment, InputStarved],
    }
}

/// Words that suggest work on the CPU, in a text that shows none on a GPU.
fn hint<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let line = context.log.any(&[programs::WORRY, programs::LOW_LOAD]);
    line.filter(|_| !context.has(programs::SOME_LOAD) && !shows_work(context))
}

/// Only the user says that the GPU is not used.
pub fn complaint<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let line = match context.any_gpu() {
        true => disputed(context).filter(|_| leaves_gpu(context).is_none())?,
        false => context.log.any(&[programs::STOPS_USING_GPU, programs::COMPLAINT]).or_else(|| hint(context))?,
    };
    if context.has(setting::CRASH) {
        return None;
    }
    let by = speaker::of_text(context);
    let who = by.filter(|by| *by != programs::GGML).map_or("the program", speaker::title);
    let says = if context.has_any(&[programs::STOPS_USING_GPU, programs::COMPLAINT]) { "says" } else { "suggests" };
    let summary = format!("the text {says} that {who} does not use the GPU, and does not show why");
    let lost = if context.has(setting::CONTAINER) { ContainerLostGpu } else { DriverStuck };
    let lost = context.has(programs::STOPS_USING_GPU).then_some(lost);
    let causes = unique(lost.into_iter().chain(likely_for(context, by)).chain([GpuNotRequested]));
    Some(Candidate { by, ..Candidate::new(&causes, summary).show([line]).warning() })
}
