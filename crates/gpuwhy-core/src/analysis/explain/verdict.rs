//! The verdict on the run that a text shows, and its headline.

use super::candidate::Candidate;
use super::context::Context;
use super::{ggml, install, on_cpu, speaker, speed, unfamiliar};
use crate::causes::harmless::HARMLESS;
use crate::causes::symptoms;
use crate::logs::logged_errors::names_gpu;
use crate::logs::{Match, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, programs, tensorflow};
use crate::pattern::pattern;
use crate::registry;
use crate::report::CauseId::*;
use crate::report::{Area, Severity, Verdict};
use crate::text::printable;

/// An exception or a crash. Where no cause accounts for it, no good news makes the run a healthy one.
pub fn failure<'a>(context: &Context<'a>, found: &[Candidate]) -> Option<&'a Match> {
    let log = context.log;
    // A harmless message can go on to quote the exception that was handled.
    let is_quoted = |crash: &Match| {
        let before_it = crash.value(0).parse().unwrap_or(crash.first)..crash.first;
        HARMLESS.iter().flat_map(|harmless| log.all(&harmless.message)).any(|note| before_it.contains(&note.first))
    };
    let only_wraps = |crash: &Match| {
        pattern!(r"subprocess-exited|errored out|^Exception in thread|^│ exit code|metadata-generation-failed|failed-wheel-build").is_match(crash.excerpt.raw().trim())
    };
    let crash = context.find(setting::CRASH, |crash| !is_quoted(crash) && !only_wraps(crash));
    let crash = crash.or_else(|| context.find(setting::CRASH, |crash| !is_quoted(crash)));
    let unfinished = log.first(setting::TRACEBACK).filter(|line| Some(line.last) > log.last_seen(setting::INTERRUPTED));
    let logged = context.find(setting::LOGGED_GPU_ERROR, |error| !found.iter().any(|known| accounts_for(known, error)));
    log.first(programs::OTHER_GPU_ERROR).or(crash).or(unfinished).or(logged)
}

/// A failed call on the GPU that a program has printed, and not as an error.
fn failed_call<'a>(context: &Context<'a>) -> Option<&'a Match> {
    let mut calls = symptoms::all().filter(|symptom| symptom.is_failed_call);
    calls.find_map(|call| context.find(&call.message, |line| !line.beside_harmless))
}

/// Whether a finding shows a logged error to do no harm. That a GPU is found afterwards does not.
fn accounts_for(found: &Candidate, logged: &Match) -> bool {
    let Some(shown) = found.shown.first() else { return false };
    if found.id() == Harmless("ort-tensorrt-fallback") {
        // ONNX Runtime logs why TensorRT did not start some lines before it goes on to CUDA.
        return logged.last < shown.last && pattern!("(?i)tensorrt").is_match(logged.excerpt.raw());
    }
    found.severity == Severity::Warning && !found.was_error && stands_on(found, logged)
}

/// Whether a finding's symptom is part of this line.
fn stands_on(found: &Candidate, line: &Match) -> bool {
    let line = line.first..line.first + line.excerpt.raw().len() as u64;
    found.shown.first().is_some_and(|symptom| line.contains(&symptom.first))
}

/// Whether an exception that names the GPU comes after a line, and after the last place where the program `went_on`.
fn misses_gpu_after(context: &Context, line: &Match, went_on: Option<u64>) -> bool {
    let wants_gpu = |text: &str| names_gpu(text) || text.contains("infer device type");
    let is_exception = |text| pattern!(r"\b[A-Z]\w*(?:Error|Exception): ").is_match(text) && wants_gpu(text);
    let mut later = context.log.all(setting::CRASH).iter().filter(|crash| crash.first > line.first);
    later.any(|crash| Some(crash.last) > went_on && is_exception(crash.excerpt.raw()))
}

/// Whether the errors ended the program, and did not only send it to the CPU.
fn ended_by(context: &Context, errors: &[&Candidate], only: Option<PackageId>) -> bool {
    let went_on = context.log.last_seen(programs::FELL_BACK);
    let is_fatal = |line: &Match| line.raised && Some(line.last) > went_on;
    let is_last = |error: &Candidate| went_on.is_none() || error.shown.first().map(|line| line.last) > went_on;
    // A warning of work that is going to fail does not hold for a program that then stays on the CPU.
    let on_cpu_from = on_cpu::chooses_cpu(context).filter(|_| failure(context, &[]).is_none());
    let is_avoided = |error: &Candidate| {
        let is_warned_of = |line: &&Match| pattern!(r"Warning\b").is_match(line.excerpt.around());
        let warning = error.shown.first().filter(|line| error.id() == ArchUnsupported && is_warned_of(line));
        warning.zip(on_cpu_from).is_some_and(|(warning, on_cpu)| warning.last < on_cpu.last)
    };
    // A program that asks for a GPU by name stops, where another would fall back.
    let insists = |name, message| only.is_none_or(|only| only == name) && context.find(message, is_fatal).is_some();
    // PyTorch only warns of the driver's fault, and what is built on it then raises an error in words of its own.
    let leads_to_end = |error: &Candidate| {
        let is_of_machine = hits_every_program(error) || error.id() == DriverTooOld;
        let is_meant = only.is_none_or(|only| context.main() == Some(only));
        is_of_machine && is_meant && error.shown.first().is_some_and(|line| misses_gpu_after(context, line, went_on))
    };
    errors
        .iter()
        .any(|error| error.shown.iter().copied().any(is_fatal) || error.crashes && is_last(error) && !is_avoided(error))
        || errors.iter().copied().any(leads_to_end)
        || insists(tensorflow::ID, tensorflow::ASSIGNED_TO_GPU)
        || insists(jax::ID, jax::PLUGIN_FAILS)
}

/// The verdict on one framework, or on the whole text.
pub fn verdict(context: &Context, found: &[Candidate], only: Option<PackageId>) -> Verdict {
    let concerns = |candidate: &Candidate| only.is_none() || context.framework_of(candidate) == only;
    let errors: Vec<&Candidate> = found.iter().filter(|found| found.is_error() && concerns(found)).collect();
    if !errors.is_empty() {
        if ended_by(context, &errors, only) {
            return Verdict::Fails;
        }
        let is_open = errors.iter().copied().all(unfamiliar::leaves_device_open);
        return if is_open { Verdict::Unknown } else { Verdict::Cpu };
    }
    let has = |cause| found.iter().any(|candidate| candidate.id() == cause);
    let does_without = on_cpu::leaves_gpu(context).or_else(|| on_cpu::disputed(context));
    let does_without = does_without.or_else(|| on_cpu::jax_left_out(context));
    let has_ended = context.has(programs::ENDS) && !on_cpu::shows_work(context);
    let is_open = has(GpuIdle) || found.iter().any(|found| found.is_worked_around);
    if is_open || has_ended || failure(context, found).is_some() || does_without.is_some() {
        return Verdict::Unknown;
    }
    let waits = (has(InputStarved) || has(WorkloadTooSmall)) && speed::measured(context).is_some();
    let slow = waits || speed::busy_with_python(context);
    // What was passed over, or has only been printed, may be the fault.
    let healthy =
        if context.log.passed_over || failed_call(context).is_some() { Verdict::Unknown } else { Verdict::Gpu };
    match only {
        Some(name) if context.has_gpu(name) => healthy,
        Some(name) if context.no_gpu_line(name).is_some() => Verdict::Cpu,
        None if context.any_gpu() || slow => healthy,
        _ => Verdict::Unknown,
    }
}

fn hits_every_program(root: &Candidate) -> bool {
    let area = registry::cause(root.id()).map(|cause| cause.area);
    matches!(area, Some(Area::Gpu | Area::Driver)) && !matches!(root.id(), DriverTooOld | MemoryHeldByOthers)
}

fn first_line(line: &Match) -> String {
    line.excerpt.lines().into_iter().next().map(|(_, text)| text).unwrap_or_default()
}

pub fn headline(context: &Context, verdict: Verdict, found: &[Candidate]) -> String {
    let root = found.first().filter(|root| root.is_error());
    let with_gpu = || context.main_first().find(|name| context.has_gpu(*name));
    let name = root.map_or_else(with_gpu, |root| speaker::of(context, root));
    let title = |name| {
        context
            .described(name)
            .filter(|_| speaker::is_engine(name))
            .map_or(speaker::title(name).into(), |described| described.title())
    };
    let who = name.map_or("The program".into(), title);
    let of_machine = name.is_none() && root.is_some_and(hits_every_program) && !context.has(programs::OTHER_ENGINE);
    printable(&match verdict {
        Verdict::Fails if root.is_some_and(|root| install::is_of_installer(context, root)) => {
            "The install failed".into()
        }
        Verdict::Fails => format!("{who} failed"),
        _ if root.is_some_and(unfamiliar::is_read_by_words) => format!("{who} has logged an error"),
        Verdict::Cpu if of_machine => "Programs get no GPU on that machine".into(),
        Verdict::Cpu => format!("{who} did not get the GPU"),
        Verdict::Gpu if context.placed_on_gpu() => format!("{who} ran work on the GPU"),
        Verdict::Gpu if let Some(((on_gpu, all), _)) = ggml::layers(context) => {
            format!("The program put {on_gpu} of the model's {all} layers on the GPU")
        }
        Verdict::Gpu => format!("{who} found the GPU"),
        Verdict::Unknown => match failure(context, found) {
            Some(line) => {
                let text = first_line(line);
                let is_known = |known: &Candidate| known.was_error && stands_on(known, line);
                if found.iter().any(is_known) {
                    return printable(&format!("The program found a GPU, but only after this error: {text}"));
                } else if found
                    .iter()
                    .any(|known| known.symptom.is_some_and(|own| own.is_warning) && stands_on(known, line))
                {
                    return printable(&format!("gpuwhy cannot tell whether this error ended the program: {text}"));
                }
                format!("gpuwhy does not know the cause of this error: {text}")
            }
            None if found.iter().any(|found| found.is_worked_around) => {
                "The program says that it tries another way, and gpuwhy does not see how that ends".into()
            }
            None if let Some(line) = on_cpu::leaves_gpu(context) => match on_cpu::only_names_cpu(context, line) {
                true => "This text shows a GPU, and then names the CPU".into(),
                false => "This text shows a GPU, and then work without it".into(),
            },
            None if on_cpu::disputed(context).is_some() => "This text shows a GPU, and says that it is not used".into(),
            None if context.has(programs::ENDS) && context.any_gpu() => {
                "This text shows a GPU, and says that the program fails".into()
            }
            None if on_cpu::jax_left_out(context).is_some() => "This text shows a GPU, and JAX without it".into(),
            None if let Some(line) = failed_call(context).filter(|_| context.any_gpu()) => {
                format!("This text shows a GPU, and what may be a failed call there: {}", first_line(line))
            }
            None if context.log.passed_over && context.any_gpu() => {
                "This text shows a GPU, but lines that may show a fault were passed over".into()
            }
            None if found.iter().any(|found| found.id() == PartlyOffloaded) => {
                "The model leaves the GPU short of memory".into()
            }
            None if found.is_empty() => {
                "gpuwhy recognises no fault in this text, and no sign that a GPU was used".into()
            }
            None => "This text shows no error, and does not show that a GPU was used".into(),
        },
    })
}
