//! The last step of `gpuwhy fix`: each framework's own word on what the fix has made of it.

use itertools::Itertools;
use serde::Serialize;

use super::events::{ChildOutput, Event};
use crate::analysis::findings::seen_finding;
use crate::facts::{Facts, FoundBy, Install, Role};
use crate::model::Fault;
use crate::package_id::PackageId;
use crate::registry::PACKAGES;
use crate::report::{CauseId, Finding, Report, Severity, Step, Verdict};
use crate::text::{and_list, printable};

/// How CUDA and cuBLAS say that the GPU would not start work: it is full, it is in another process's hands, or it does
/// not support the call, as a virtual GPU may not. The libraries have been loaded by then, and no package cures it.
const GPU_DECLINED: [&str; 10] = [
    "out of memory",
    "cudaerrormemoryallocation",
    "cuda_error_out_of_memory",
    "busy or unavailable",
    "cuda_error_device_unavailable",
    "operation not supported",
    "cudaerrornotsupported",
    "cuda_error_not_supported",
    "cublas failure 1:",
    "cublas failure 3:",
];

/// What to ask one framework.
#[derive(Clone)]
pub struct Question {
    pub name: PackageId,
    /// What to import, in order: what the program imports before it, itself, and its own add-ons.
    pub imports: Vec<String>,
    /// The libraries that an add-on opens when work begins, and that the fix has provided.
    pub libraries: Vec<String>,
    /// The variables that the program sets. `None` is for one that it removes.
    pub variables: Vec<(String, Option<String>)>,
    /// Whether it is expected to get a GPU of this machine. If not, it is only imported.
    pub expects_gpu: bool,
    /// Whether the plan was for another machine than this one.
    pub is_elsewhere: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Gpu,
    /// It imports, and more could not be learned here.
    Imports,
    /// Its import needs a driver, which only the machine that the plan was for has.
    NeedsDriver,
    Cpu,
    Fails,
    TimedOut,
}

#[derive(Clone, Debug, Serialize)]
pub struct Answer {
    pub name: PackageId,
    pub outcome: Outcome,
    pub summary: String,
    /// The framework's own words.
    pub detail: Option<String>,
}

fn imports_with(facts: &Facts, install: &Install, after: &Report) -> Vec<String> {
    let works = |name: &str| {
        after.frameworks.iter().any(|other| other.name.module() == name && other.verdict != Verdict::Fails)
    };
    let program = facts.program.iter().flat_map(|program| &program.imports);
    let before = program.take_while(|import| import.package != install.name).filter(|import| import.is_certain);
    let before = before
        .map(|import| import.package)
        .chain(install.host())
        .map(|id| -> &str { id.module() })
        .filter(|name| works(name));
    let add_ons = install.companions.iter().filter(|other| other.role == Role::AddOn && other.version.is_some());
    let add_ons = add_ons.filter(|other| !other.is_judged_apart || works(&other.name)).map(|other| other.name.as_str());
    before.chain([install.name.module()]).chain(add_ons).unique().map(str::to_owned).collect()
}

/// The frameworks that a fix may have affected: those that it was for, and all if it changed packages, which they
/// share. `before` and `after` judge every framework. One that was failing and still is has nothing to add.
pub fn questions(facts: &Facts, before: &Report, after: &Report, changed_packages: bool) -> Vec<Question> {
    let is_elsewhere = after.assumed || after.machine.is_some();
    let mut questions = Vec::new();
    for framework in &after.frameworks {
        let name = framework.name;
        let earlier = before.frameworks.iter().find(|other| other.name == name).map(|other| other.verdict);
        let had_finding = before.findings.iter().any(|finding| finding.frameworks.contains(&name));
        let Some(install) = facts.framework(name) else { continue };
        // An environment can have dozens of add-ons, and importing one runs code that the user may never have run.
        let was_mended = earlier.is_some_and(|earlier| had_finding || earlier != framework.verdict);
        let is_affected = was_mended || (install.native.is_none() && (changed_packages || earlier.is_none()));
        if !is_affected || (framework.verdict == Verdict::Fails && earlier == Some(Verdict::Fails)) {
            continue;
        }
        let by_hook = install.loading.libraries.iter().filter(|library| library.found_by == FoundBy::Path);
        let libraries = by_hook.filter(|_| install.native.is_some()).map(|library| library.file.name.clone());
        let settings = facts.program.iter().flat_map(|program| &program.settings).filter(|setting| !setting.late);
        // A program can have a way of its own to the libraries, which the question would lack.
        let is_as_alone = facts.program.is_none() || was_mended;
        let gets_gpu = framework.verdict == Verdict::Gpu || earlier == Some(Verdict::Gpu);
        questions.push(Question {
            name,
            imports: imports_with(facts, install, after),
            libraries: libraries.collect(),
            variables: settings.map(|setting| (setting.name.clone(), setting.value.clone())).collect(),
            expects_gpu: !is_elsewhere && is_as_alone && gets_gpu,
            is_elsewhere,
        });
    }
    questions
}

/// ONNX Runtime's errors have a thousand characters of C++ types before the cause, so the middle is what goes.
fn shortened(text: &str) -> String {
    let letters: Vec<char> = printable(&text.split_whitespace().join(" ")).chars().collect();
    if letters.len() <= 400 {
        return String::from_iter(letters);
    }
    format!("{} ... {}", String::from_iter(&letters[..100]), String::from_iter(&letters[letters.len() - 300..]))
}

/// The line in which the framework says what is wrong.
fn complaint(text: &str) -> Option<String> {
    let last_with = |word: &&str| text.lines().rfind(|line| !line.starts_with("gpuwhy-trial") && line.contains(word));
    ["Error: ", "Warning: ", "Could not", "Cannot", "rror"].iter().find_map(last_with).map(shortened)
}

fn says_gpu_declined(line: &str) -> bool {
    let line = line.to_lowercase();
    line.contains("cuda") && GPU_DECLINED.iter().any(|words| line.contains(words))
}

pub fn answer(question: &Question, run: &ChildOutput) -> Answer {
    let (doing, mut imported, mut gpus, mut raised, mut done) = (run.last_activity(), false, None, None, false);
    for event in &run.events {
        match event {
            Event::Imported(_) => imported = true,
            Event::Gpus(count) => gpus = Some(*count),
            Event::Raised(error) => raised = Some(error.as_str()),
            Event::Done(_) => done = true,
            Event::Doing(_) | Event::Attempt(_) | Event::Time { .. } => {}
        }
    }
    let declined = run.errors.lines().rfind(|line| says_gpu_declined(line));
    let lacks_driver = raised.is_some_and(|error| error.contains("libcuda.so") || error.contains("nvcuda.dll"));
    let has_ended = done || raised.is_some();
    let (outcome, words, detail) = if done && gpus.is_some_and(|count| count > 0) {
        (Outcome::Gpu, "imports and gets the GPU".into(), None)
    } else if done && (question.is_elsewhere || gpus.is_none()) {
        let reason = if question.is_elsewhere { ", since the plan was not for this machine's" } else { "" };
        let loads = (!question.libraries.is_empty()).then(|| format!(", and loads {}", and_list(&question.libraries)));
        (Outcome::Imports, format!("imports{}. It was not asked for the GPU{reason}", loads.unwrap_or_default()), None)
    } else if run.timed_out && !has_ended {
        (Outcome::TimedOut, format!("{} while {doing}", run.end), None)
    } else if lacks_driver && question.is_elsewhere {
        let words = "cannot be imported without a driver, so it was not verified here";
        (Outcome::NeedsDriver, words.into(), raised.map(shortened))
    } else if imported && has_ended && declined.is_some() {
        let words = "imports and reaches the GPU, which would not start work just now; `gpuwhy test` goes further";
        (Outcome::Imports, words.into(), declined.map(shortened))
    } else if done {
        (Outcome::Cpu, "gets no GPU".into(), complaint(&run.errors))
    } else if let Some(error) = raised {
        (Outcome::Fails, format!("fails while {doing}"), complaint(error).or(Some(shortened(error))))
    } else {
        (Outcome::Fails, format!("{} while {doing}", run.end), complaint(&run.errors))
    };
    let summary = printable(&format!("{} {words}", PACKAGES.title(question.name)));
    Answer { name: question.name, outcome, summary, detail }
}

/// Where a framework's answer differs from the report, the framework is right. `undo` is the step to offer then.
pub fn correct(report: &mut Report, answers: &[Answer], undo: Step) {
    let mut contradictions = Vec::new();
    for answer in answers {
        let verdict = match answer.outcome {
            Outcome::Fails => Verdict::Fails,
            Outcome::Cpu => Verdict::Cpu,
            _ => continue,
        };
        report.verdict = report.verdict.min(verdict);
        for framework in report.frameworks.iter_mut().filter(|framework| framework.name == answer.name) {
            (framework.verdict, framework.lists_gpu) = (verdict, Some(false));
        }
        let fault = Fault::seen(CauseId::CheckContradicted, Severity::Error, &answer.summary).evidence(&answer.detail);
        contradictions.push(Finding { frameworks: vec![answer.name], ..seen_finding(fault.fix([undo.clone()])) });
    }
    if !contradictions.is_empty() {
        let summaries = and_list(contradictions.iter().map(|finding| &finding.summary));
        report.headline = format!("The fix did not work: {summaries}");
        report.plan.steps.push(undo);
        report.findings.splice(0..0, contradictions);
    } else if report.verdict == Verdict::Gpu && answers.iter().any(|answer| answer.outcome == Outcome::TimedOut) {
        report.verdict = Verdict::Unknown;
        report.headline += " by its files, but the import gave no answer in time, so the fix is not verified";
    }
}

/// What a child process is to do with a framework.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    Compute(PackageId),
    Verify(&'a Question),
}
