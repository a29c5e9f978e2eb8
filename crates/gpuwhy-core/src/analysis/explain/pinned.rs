//! Why an installer has no wheel of the release of a framework that it is asked for.

use std::cmp::Ordering;
use std::str::FromStr;

use itertools::Itertools;
use pep440_rs::{Operator, VersionSpecifier, VersionSpecifiers};

use super::candidate::{Candidate, with_fix};
use super::context::Context;
use super::no_wheel::{cuda_on_mac, for_intel_mac, or_stale_mirror};
use super::old_release;
use crate::advice::installer::requirement;
use crate::logs::{Match, setting};
use crate::packages::installers::{INDEX_FOR_CUDA, JAX_FOR_CPU, JAX_WITH_CUDA, NOT_OFFERED, ONLY_TORCH_INDEX};
use crate::packages::pythons::{self, USUAL};
use crate::packages::torch::add_ons::torch_of;
use crate::report::CauseId::*;
use crate::report::{Fix, Step};
use crate::text::code_list;
use crate::vendors::nvidia::builds::catalogue;
use crate::version::Version;

struct Request<'a> {
    name: &'a str,
    /// The latest release that it allows, or else the earliest.
    release: Version,
    /// Such as `cu118`.
    label: Option<&'a str>,
    /// The Python 3 to advise for that release.
    python: u32,
    /// The releases that pip lists, in order.
    offered: Vec<Version>,
    line: &'a Match,
}

/// The last release that a bound allows. Only its first two numbers are sure.
fn latest(bound: &VersionSpecifier) -> Option<Version> {
    let numbers = Version::parse(&bound.version().to_string())?;
    match (bound.operator(), numbers.triple()) {
        (Operator::LessThan, (major @ 1.., 0, 0)) => Some(Version::of(&[major - 1, 99])),
        (Operator::LessThan, (major, minor @ 1.., 0)) => Some(Version::of(&[major, minor - 1])),
        (Operator::GreaterThan | Operator::GreaterThanEqual | Operator::NotEqual | Operator::NotEqualStar, _) => None,
        _ => Some(numbers),
    }
}

impl<'a> Request<'a> {
    fn of(line: &'a Match) -> Option<Self> {
        let (name, bounds) = (line.value(0), VersionSpecifiers::from_str(line.value(1)).ok()?);
        // Before 0.3, PyTorch and torchvision have only placeholders there.
        let offered = line.value(2).split(',').filter(|word| !word.contains("rc") && !word.contains("dev"));
        let offered = offered.filter_map(|word| Version::parse(word.trim()));
        let offered = offered.filter(|release| release.pair() >= (0, 3)).sorted().collect_vec();
        // A lower bound allows today's releases too, so it is at fault only where pip lists earlier ones.
        let earliest = || Version::parse(&bounds.first()?.version().to_string()).filter(|_| !offered.is_empty());
        let release = bounds.iter().filter_map(latest).min().or_else(earliest)?;
        let label = line.value(1).split_once('+').map(|(_, label)| label);
        Some(Self { name, python: pythons::for_release(name, &release)?, release, label, offered, line })
    }

    fn shown(&self) -> String {
        format!("`{}{}`", self.name, self.line.value(1))
    }

    fn offered_labels(&self) -> impl Iterator<Item = Option<&str>> {
        self.line.value(2).split(',').map(|release| Some(release.trim().split_once('+')?.1))
    }

    fn earlier(&self) -> Option<&Version> {
        self.offered.iter().rfind(|offered| **offered < self.release)
    }

    fn later(&self) -> Option<&Version> {
        self.offered.iter().find(|offered| **offered > self.release)
    }

    fn installer(&self) -> &str {
        self.line.value(3)
    }

    fn new_environment(&self) -> Step {
        let python = self.python;
        let make = match self.installer() {
            "Poetry" => format!("Allow Python 3.{python} in `pyproject.toml`, and run `poetry env use 3.{python}`"),
            _ => old_release::new_environment(python),
        };
        Step::manual(&format!(
            "{make}. Install that release there{}",
            old_release::with_limits(self.name, &self.release)
        ))
    }

    /// For a step that changes where pip looks.
    fn needs_python_too(&self) -> Option<Step> {
        let text = format!("That release also needs Python 3.{} or earlier", self.python);
        (self.python < USUAL).then(|| Step::manual(&text))
    }

    fn take_other(&self, context: &Context, other: Option<&Version>) -> Step {
        let example = other.map_or(String::new(), |other| format!(", such as `{}=={other}`", self.name));
        let windows = old_release::loss_on_windows(context, self.name, &self.release);
        Step::manual(&format!("If the program can do with another release, ask for that{example}{windows}"))
    }
}

pub fn candidate<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    // pip names the requirement twice, and lists the releases only the first time.
    let requests = context.log.all(NOT_OFFERED).iter().filter_map(Request::of);
    let request = requests.min_by_key(|request| request.offered.is_empty())?;
    let rules = [
        nightly,
        early_jax,
        early_onnxruntime,
        not_on_index,
        index_left_out,
        tensorflow_gpu,
        no_such_release,
        too_early,
        too_late,
    ];
    let found = rules.iter().find_map(|rule| rule(context, &request))?;
    Some(Candidate { shown: [&[request.line], &found.shown[..]].concat(), ..found })
}

fn nightly<'a>(_: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let is_nightly = request.line.value(1).contains(".dev") && requirement::is_labelled(request.name);
    let step = format!(
        "Ask for the finished release, `{}=={}`, from the index without `nightly`",
        request.name, request.release
    );
    let newest =
        Step::manual("If that has not come out yet, leave the version out, and add `--pre` and the nightly index");
    let found = Candidate::new(&[CauseUnseen], "a nightly build is only on the nightly index, and only for some weeks");
    is_nightly.then(|| with_fix(found, Fix::manual(&step).otherwise([newest])))
}

fn early_jax<'a>(_: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let is_early = request.label.is_some() || request.release.triple() < (0, 4, 13);
    if request.name != "jaxlib" || !is_early || request.offered_labels().any(|label| label.is_some()) {
        return None;
    }
    let (page, system) = match request.label {
        Some(_) => (JAX_WITH_CUDA, "Its builds for CUDA are only for Linux and WSL2. "),
        None => (JAX_FOR_CPU, ""),
    };
    let step = format!(
        "Add `-f {page}` to the command. {system}Take a Python of that release's time, such as 3.10 for JAX 0.3 and 0.4"
    );
    let summary = format!("the default index keeps no such early build as {}", request.shown());
    Some(Candidate::new(&[CauseUnseen], summary).fix([Step::manual(&step)]))
}

fn early_onnxruntime<'a>(_: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let step = "Ask for `onnxruntime-gpu==1.11.0` with Python 3.9, or for a later release that suits your CUDA";
    let found = Candidate::new(&[CauseUnseen], "the default index keeps no `onnxruntime-gpu` before 1.11");
    (request.name == "onnxruntime-gpu" && request.release.pair() < (1, 11)).then(|| found.fix([Step::manual(step)]))
}

/// The label of PyTorch's index, if pip has asked no other.
fn only_index(context: &Context, request: &Request) -> Option<String> {
    if request.offered.is_empty() {
        return Some(context.find(ONLY_TORCH_INDEX, |line| line.first < request.line.last)?.value(0).into());
    }
    request.offered_labels().all_equal_value().ok()?.map(str::to_owned)
}

fn not_on_index<'a>(context: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let torch = torch_of(request.name, &request.release)?;
    let label = request.label.map(str::to_owned).or_else(|| only_index(context, request))?;
    let labels = catalogue::torch_labels_in_place_of(&label, torch)?;
    let summary = format!("PyTorch {}.{} has no build with the label `{label}`", torch.0, torch.1);
    // The nearest CUDA is the likeliest to suit the card and the driver.
    let number = |label: &str| label.trim_start_matches("cu").parse::<u32>().unwrap_or(0);
    let distance = |own: u32, other: u32| (own / 10 != other / 10, own.abs_diff(other));
    let nearest = labels.iter().min_by_key(|other| distance(number(&label), number(other)))?;
    let step = Step::manual(&format!(
        "Write `{nearest}` in place of `{label}`, and take it from `{}`. Among that release's labels are {}",
        requirement::index(nearest),
        code_list(&labels)
    ));
    let fix = Fix::new([step].into_iter().chain(request.needs_python_too()));
    let other = request.take_other(context, request.later().or(request.earlier()));
    Some(with_fix(Candidate::new(&[CauseUnseen], summary), fix.otherwise([other])))
}

fn index_left_out<'a>(context: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let label = request.label.filter(|_| requirement::is_labelled(request.name))?;
    if context.on_mac() {
        return Some(cuda_on_mac(request.name));
    }
    let index = requirement::index_of(request.line.value(1))?;
    // Poetry has found a release that it has locked.
    if request.offered_labels().contains(&Some(label)) || request.installer() == "Poetry" {
        return None;
    } else if let Some(index) = context.find(INDEX_FOR_CUDA, |line| format!("cu{}", line.value(0)) == label) {
        let summary = format!("the index for `{label}` has no build for this Python or this system");
        let found = Candidate::new(&[PythonVersionMismatch, PlatformUnsupported], summary);
        return Some(found.show([index]).fix([request.new_environment()]));
    }
    let step = Step::manual(&match request.installer() {
        "uv" => format!(
            "Add `--torch-backend={label}` to `uv pip install`. In a project's file, add a `[[tool.uv.index]]` with \
             `name = \"{label}\"`, `url = \"{index}\"` and `explicit = true`, and under `[tool.uv.sources]` put \
             `{} = {{ index = \"{label}\" }}`",
            request.name
        ),
        _ => format!("Add `--extra-index-url {index}` to the command"),
    });
    let cause = if label == "cpu" { CauseUnseen } else { CpuOnlyBuild };
    let found = Candidate::new(&[cause], format!("builds with the label `+{label}` are only on PyTorch's own index"));
    Some(found.fix([step].into_iter().chain(request.needs_python_too())))
}

fn tensorflow_gpu<'a>(_: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let step = "Ask for that release of `tensorflow` in its place, and from 2.14 on for `tensorflow[and-cuda]`. On Windows, it \
                has the GPU only inside WSL2";
    let found = Candidate::new(&[CauseUnseen], "the package `tensorflow-gpu` has ended");
    let has_ended = request.name == "tensorflow-gpu" && request.release.pair() > (2, 10);
    has_ended.then(|| found.fix([Step::manual(step)].into_iter().chain(request.needs_python_too())))
}

fn no_such_release<'a>(_: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    // uv has other words for a release that lacks a wheel for this Python or this system.
    if request.installer() == "uv" {
        let step = format!("Ask for one that `python -m pip index versions {}` lists", request.name);
        let found = Candidate::new(&[CauseUnseen], format!("the index has no such release as {}", request.shown()));
        return Some(found.fix([Step::manual(&step)]));
    }
    let (earlier, later) = (request.earlier()?, request.later()?);
    let summary =
        format!("pip has earlier and later releases for this Python, and none that meets {}", request.shown());
    let step = match request.label {
        Some(_) => {
            Step::manual("Ask for one of those that pip lists with a label for your GPU, and copy that label too")
        }
        None => Step::manual(&format!("Ask for one next to it, `{0}=={earlier}` or `{0}=={later}`", request.name)),
    };
    Some(Candidate::new(&[CauseUnseen], summary).fix([step]))
}

/// pip lists only later releases, or none.
fn too_early<'a>(context: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let (shown, later) = (request.shown(), request.later());
    let is_for_mac = context.on_mac() && context.has(INDEX_FOR_CUDA);
    if request.earlier().is_some() || later.is_none() && (request.python == USUAL || is_for_mac) {
        return None;
    }
    let for_arm = |release| pythons::against_first_for_arm(request.name, release).filter(|_| !context.on_windows());
    let found = match later {
        Some(first) if pythons::can_be_first(request.name, first) && for_arm(first) != Some(Ordering::Equal) => {
            Candidate::new(&[PythonVersionMismatch], format!("{shown} is from before this Python"))
        }
        _ => {
            let summary = format!("{shown} has no wheel for this Python or this system");
            Candidate::new(&[PythonVersionMismatch, PlatformUnsupported], summary)
        }
    };
    let is_only_on_own_index = torch_of(request.name, &request.release).is_some_and(|torch| torch < (1, 8));
    let page = format!("On Windows, add `-f {}`", requirement::index("torch_stable.html"));
    let has_other_name = context.on_mac() && request.name == "tensorflow" && request.release.pair() < (2, 13);
    let name =
        "On Apple silicon, releases from 2.5 to 2.12 have the name `tensorflow-macos`, and there are no earlier ones";
    let lacks_arm = for_arm(&request.release) == Some(Ordering::Less) && !has_other_name;
    let arm = "On Arm, no Python has a wheel of that release: take a machine with x86-64";
    let notes = [(is_only_on_own_index, page.as_str()), (has_other_name, name), (lacks_arm, arm)];
    let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| Step::manual(note));
    let steps = [request.new_environment()].into_iter().chain(notes);
    Some(with_fix(found, Fix::new(steps).otherwise([request.take_other(context, later)])))
}

/// pip lists only earlier releases. The last of them can tell why.
fn too_late<'a>(context: &Context<'a>, request: &Request) -> Option<Candidate<'a>> {
    let last = request.earlier()?;
    let (torch, other) = (torch_of(request.name, last), request.take_other(context, Some(last)));
    let is_on_default_index = request.offered_labels().all(|label| label.is_none());
    let is_last_for_intel = torch == Some((2, 2)) || request.name == "tensorflow" && last.pair() == (2, 16);
    let may_be_unix = is_on_default_index && !context.on_windows();
    if may_be_unix && is_last_for_intel && !context.has(setting::LINUX) {
        let found = for_intel_mac(request.name);
        return Some(if context.on_mac() { found } else { or_stale_mirror(found) });
    } else if may_be_unix && torch == Some((2, 6)) && !context.on_mac() {
        let summary = format!("pip's releases of `{}` end where they start to need glibc 2.28", request.name);
        let container = Step::manual(
            "Upgrade pip. If `ldd --version` shows less than 2.28, run the program in a container with a newer Linux, as with \
             Apptainer on a cluster",
        );
        let found = with_fix(Candidate::new(&[OsTooOld], summary), Fix::new([container]).otherwise([other]));
        return Some(or_stale_mirror(found));
    }
    let summary = format!("for this Python and this system, the releases of `{}` end with {last}", request.name);
    let found = Candidate::new(&[PythonVersionMismatch, PlatformUnsupported], summary);
    Some(or_stale_mirror(with_fix(found, Fix::new([request.new_environment()]).otherwise([other]))))
}
