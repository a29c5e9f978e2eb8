//! Why an installer refuses a framework, or a package of GPU code.

use itertools::Itertools;

use super::advice::arm;
use super::advice::unshown::ON_JETSON;
use super::candidate::{Candidate, with_fix};
use super::context::Context;
use super::no_wheel::*;
use super::{conflicts, old_release, pinned};
use crate::advice::installer::requirement;
use crate::causes::symptoms;
use crate::logs::{Match, Message, setting};
use crate::packages::installers::{self, *};
use crate::packages::pythons::{self, USUAL};
use crate::pattern::pattern;
use crate::registry;
use crate::report::CauseId::*;
use crate::report::{Fix, Step};
use crate::vendors::nvidia::messages::JETSON;

/// The starts of the names of packages that are only for NVIDIA's GPUs.
const FOR_NVIDIA: [&str; 8] =
    ["nvidia-", "triton", "jax-cuda", "cupy-cuda", "onnxruntime-gpu", "faiss-gpu", "paddlepaddle-gpu", "xformers"];

/// Those of them that have no wheel for Windows.
const ONLY_FOR_LINUX: [&str; 6] = ["triton", "faiss-gpu", "jax-cuda", "nvidia-nccl", "nvidia-cufile", "nvidia-nvshmem"];

pub fn candidate<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let of_place = [index_unreached, no_index, on_musl, no_such_index, rocm_elsewhere];
    let of_package = [
        for_other_system,
        for_other_python,
        ended_for_windows,
        on_arm,
        no_release,
        pinned::candidate,
        no_framework,
        conflicts::candidate,
    ];
    let found = of_place.iter().chain(&of_package).find_map(|rule| rule(context));
    found.or_else(|| other_release(context)).or_else(|| not_on_torchs_index(context)).map(Candidate::crash)
}

/// Whether a finding is one of this file's, which have their own steps.
pub fn is_refusal(context: &Context, found: &Candidate) -> bool {
    installers::MESSAGES.iter().any(|message| found.rests_on(context.log, message))
}

/// The same, or a row of the tables for installers.
pub fn is_of_installer(context: &Context, found: &Candidate) -> bool {
    let mut rows = symptoms::installers::ROWS.iter().chain(symptoms::downloads::ROWS);
    is_refusal(context, found) || rows.any(|row| found.rests_on(context.log, &row.message))
}

/// Whether the package that was refused is installed further on, and the text then tells of the GPU.
pub fn was_overcome(context: &Context, found: &Candidate) -> bool {
    let Some(refusal) = found.shown.first().filter(|_| is_of_installer(context, found)) else { return false };
    let words = refusal.excerpt.around().split(|c: char| !c.is_alphanumeric() && c != '-').collect_vec();
    let installed = context.find(setting::LISTED_PACKAGE, |line| {
        let is_new = pattern!(r"^\s*(?:Successfully installed|\+) ").is_match(line.excerpt.raw());
        is_new && line.last > refusal.last && words.contains(&line.value(0))
    });
    let told = context.last_on_gpu().max(context.any_no_gpu_line().map(|line| line.last));
    // A shell's refusal is not of a release, so any release ends it.
    installed.is_some_and(|line| Some(line.last) < told || refusal.says(&["no matches found"]))
}

fn is_for_nvidia(name: &str) -> bool {
    let runs_anywhere = name.starts_with("nvidia-ml-py") || name.starts_with("tritonclient");
    FOR_NVIDIA.iter().any(|start| name.starts_with(start)) && !runs_anywhere
}

/// The first match whose package has a bearing on the GPU.
fn refused<'a>(context: &Context<'a>, message: &Message) -> Option<&'a Match> {
    let matters = |name: &str| is_for_nvidia(name) || registry::matters(name) && !["numpy", "protobuf"].contains(&name);
    context.find(message, |line| matters(line.value(0)))
}

fn index_unreached<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let (refused, unreached) = (refused(context, NO_RELEASE)?, context.log.first(INDEX_UNREACHED)?);
    let summary = format!("pip has not reached an index, and has found no `{}`", refused.value(0));
    let fix = Fix::manual(
        "Mend what the warning names: the network, the proxy or its certificate. `python -m pip config list` shows the \
         indexes that pip asks",
    )
    .otherwise([Step::manual(
        "If that index is not the package's, use a 64-bit Python 3.12, for which most have wheels",
    )]);
    Some(with_fix(Candidate::new(&[CauseUnseen], summary).show([refused, unreached]), fix))
}

/// Whether a line comes before a refusal, in the same run of pip.
fn is_one_run(context: &Context, start: &Match, refused: &Match) -> bool {
    let is_between = |line: &Match| {
        line.line != start.line && [line.first, line.last].iter().any(|seen| (start.last..refused.last).contains(seen))
    };
    start.first < refused.last
        && [OTHER_RUN, setting::TYPED_INSTALL].iter().all(|sign| context.find(sign, is_between).is_none())
}

fn no_index<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let refused = refused(context, NO_RELEASE)?;
    let name = refused.value(0);
    let asks_for_it = |option: &Match| [name, " -r"].iter().any(|part| option.excerpt.around().contains(part));
    let option = context.find(NO_INDEX, |option| asks_for_it(option) && is_one_run(context, option, refused))?;
    let summary = format!("pip was told to ask no index, and finds no `{name}` for this Python elsewhere");
    let fix = Fix::manual("Leave out `--no-index`, if this machine reaches an index").otherwise([Step::manual(&format!(
        "On a machine that does, with the same system and Python, run `python -m pip download -d wheels {name}`. Copy that \
         folder, and add `--find-links wheels`"
    ))]);
    Some(with_fix(Candidate::new(&[CauseUnseen], summary).show([refused, option]), fix))
}

/// `--index-url` replaces the default index, also for the other packages of the command.
fn not_on_torchs_index<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let refused = context.find(NONE_OF_ANY, |line| !requirement::is_labelled(line.value(0)))?;
    let index = context.find(ONLY_TORCH_INDEX, |line| is_one_run(context, line, refused))?;
    let summary = format!("pip asks only PyTorch's index, and finds no fitting `{}` there", refused.value(0));
    let step = Step::manual(
        "Install `torch`, `torchvision` and `torchaudio` from that index first, and then the other packages in a second \
         command, without `--index-url`. Take that option out of a file of requirements too",
    );
    Some(Candidate::new(&[CauseUnseen], summary).show([refused, index]).fix([step]))
}

/// People put the CUDA that `nvidia-smi` shows into the index's address, and PyTorch is built for only some.
fn no_such_index<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let refused = context.find(NO_RELEASE, |line| requirement::is_labelled(line.value(0)))?;
    let index =
        context.log.all(INDEX_FOR_CUDA).iter().filter(|line| line.first < refused.last).max_by_key(|line| line.last)?;
    let label = match index.value(0) {
        "112" | "114" | "119" => "cu118",
        "120" | "122" | "123" | "125" | "127" => "cu126",
        _ => return None,
    };
    let step = format!(
        "Take `--index-url {}`. Its number need not be the CUDA that `nvidia-smi` shows, since PyTorch brings its own toolkit",
        requirement::index(label)
    );
    let found = Candidate::new(&[CauseUnseen], format!("PyTorch has no builds with the label `cu{}`", index.value(0)));
    Some(found.show([refused, index]).fix([Step::manual(&step)]))
}

fn rocm_elsewhere<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let refused = context.find(NO_RELEASE, |line| requirement::is_labelled(line.value(0)))?;
    let index = context
        .find(ONLY_TORCH_INDEX, |line| line.value(0).starts_with("rocm") && is_one_run(context, line, refused))?;
    let step = Step::manual("Run `gpuwhy fix --install torch`, which takes the build for this system and this GPU");
    let found = Candidate::new(&[PlatformUnsupported], "PyTorch's index for ROCm has builds only for Linux");
    (context.on_windows() || context.on_mac()).then(|| found.show([refused, index]).fix([step]))
}

/// A pin on Triton or on one of NVIDIA's libraries, as in a list of packages from another machine.
fn other_release<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let is_brought = |name: &str| name == "triton" || name.starts_with("nvidia-");
    let refused = context.find(NOT_OFFERED, |line| is_brought(line.value(0)) && line.value(2).contains(", "))?;
    // There the pin is TensorFlow's own, and the usual reason is Windows.
    if refused.excerpt.around().contains("and-cuda") {
        return None;
    }
    let name = refused.value(0);
    let summary = format!("for this Python and this system, pip has only other releases of `{name}`");
    let fix = Fix::manual(&format!(
        "Leave the version of `{name}` out, or take it out of the requirements if the framework brings it. If the framework \
         itself asks for that version, use a Python of its time"
    ));
    Some(with_fix(Candidate::new(&[CauseUnseen], summary).show([refused]), fix))
}

fn on_musl<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let (refused, musl) = (refused(context, NO_RELEASE)?, context.log.first(ON_MUSL)?);
    let is_only_system = musl.first < refused.last && !context.has(ON_GLIBC);
    is_only_system.then(|| for_musl(refused.value(0)).show([refused, musl]))
}

fn for_other_system<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let (refused, system) = (refused(context, NOT_FOR_SYSTEM)?, context.log.first(SYSTEM)?);
    let (name, tag) = (refused.value(0), system.value(0));
    let is_mac = tag.starts_with("macosx");
    let other_python = || Step::manual("Install a 64-bit Python for x86-64, and make the environment anew with it");
    let found = if tag.starts_with("musllinux") {
        for_musl(name)
    } else if tag == "win32" {
        Candidate::new(&[Python32Bit], format!("`{name}` has no wheel for a 32-bit Python")).fix([other_python()])
    } else if tag == "win_arm64" {
        unsupported(name, "Windows on Arm", other_python())
    } else if tag == "win_amd64" && (is_for_nvidia(name) || name.starts_with("tensorflow-")) {
        unsupported(name, "Windows", on_windows(name))
    } else if is_mac && is_for_nvidia(name) {
        unsupported(name, "macOS", on_mac(name))
    } else if is_mac && refused.says(&["+cu", "+rocm"]) {
        cuda_on_mac(name)
    } else if is_mac && tag.ends_with("x86_64") {
        for_intel_mac(name)
    } else if let Some(offer) = context.log.first(OFFERS_MACOS).filter(|_| is_mac) {
        for_old_system(name, &format!("macOS {}", offer.value(0)), "Upgrade macOS")
    } else if let Some(offer) = context.log.first(OFFERS_GLIBC).filter(|_| tag.ends_with("x86_64")) {
        let container = "Run the program in a container with a newer Linux, as with Apptainer on a cluster";
        for_old_system(name, &format!("glibc 2.{}", offer.value(0)), container)
    } else {
        let jetson = if tag.ends_with("aarch64") {
            ". A Jetson takes the wheels for its JetPack, from the Jetson AI Lab's index"
        } else {
            ""
        };
        let step = format!(
            "Leave its version out, since another release may have one, or take it from another index. Leave it out if it is only for another system{jetson}"
        );
        unsupported(name, &format!("this system, `{tag}`"), Step::manual(&step))
    };
    Some(found.show([refused, system]))
}

fn for_other_python<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    // Without a pin, uv says this of the early releases, and then why it cannot take the later ones.
    let refused = refused(context, NOT_FOR_PYTHON).filter(|_| !context.has(NOT_FOR_SYSTEM))?;
    let (name, own) = (refused.value(0), context.log.first(PYTHON).map(|line| line.value(0)));
    let is_offered = |minor: &u32| {
        own != Some(&minor.to_string()) && context.saying(OFFERS_PYTHON, &[&format!("cp3{minor}")]).is_some()
    };
    let release = context.find(OFFERS_RELEASE, |line| line.value(0) == name).and_then(|line| line.version(1));
    let limits = release.as_ref().map_or(String::new(), |release| old_release::with_limits(name, release));
    let known = || pythons::for_release(name, release.as_ref()?);
    let step = match [12, 13, 14, 11, 10, 9, 8].into_iter().find(is_offered).or_else(known) {
        Some(minor @ ..8) => {
            format!("{}. Install that release with its pip{limits}", old_release::new_environment(minor))
        }
        Some(minor) => format!(
            "{}. In a project, allow that Python in `requires-python`, and run `uv python pin 3.{minor}`. Install that release \
             there{limits}",
            old_release::new_environment(minor)
        ),
        None => "Make a new environment with a Python of that release's time".into(),
    };
    let python = own.map_or("this Python".into(), |minor| format!("Python 3.{minor}"));
    let found = Candidate::new(&[PythonVersionMismatch], format!("this release of `{name}` has no wheel for {python}"));
    let windows = release.map_or("", |release| old_release::loss_on_windows(context, name, &release));
    let newer = Step::manual(&format!(
        "Leave the version of `{name}` out, if the program can do with another release{windows}"
    ));
    Some(with_fix(found.show([refused]), Fix::manual(&step).otherwise([newer])))
}

fn ended_for_windows<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let (refused, name) = (context.log.first(GCS_ENDS_EARLY)?, "tensorflow-io-gcs-filesystem");
    let found = unsupported(name, "Windows", on_windows(name)).show([refused]);
    let summary = format!("pip's releases of `{name}` end with the last that has a wheel for Windows");
    Some(if context.on_windows() { found } else { or_stale_mirror(Candidate { summary, ..found }) })
}

fn on_arm<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    // NVIDIA's own libraries, JAX's plugin and CuPy have long had wheels for Arm.
    let lacks_wheels =
        |line: &Match| pattern!(r"^(?:onnxruntime-gpu|triton|faiss-gpu.*|xformers)$").is_match(line.value(0));
    let refused = context.find(NOT_OFFERED, lacks_wheels).or(context.find(NO_RELEASE, lacks_wheels))?;
    let name = refused.value(0);
    let step = if context.has(JETSON) {
        Step::manual(ON_JETSON)
    } else if context.on_arm_server() {
        arm::in_place_of(name)
    } else {
        return None;
    };
    let mut found = unsupported(name, "this Arm machine and this Python", step).show([refused]);
    // These have wheels for Arm, so where pip lists none, the Python may be at fault.
    let has_wheels = ["onnxruntime-gpu", "triton"].contains(&name) && context.on_arm_server();
    if has_wheels && context.find(NO_RELEASE, |line| line.value(0) == name).is_some() {
        found.causes.push(PythonVersionMismatch);
        found.fix.otherwise.push(Step::manual(&old_release::new_environment(USUAL)));
    }
    Some(found)
}

/// pip does not say which system it looks for.
fn no_release<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    // Their wheels are for few Pythons, or their name is of no package.
    let is_missed_otherwise = |name: &str| pattern!(r"^(?:paddle|cupy-cuda\d{3})").is_match(name);
    let refused =
        context.find(NO_RELEASE, |line| is_for_nvidia(line.value(0)) && !is_missed_otherwise(line.value(0)))?;
    let name = refused.value(0);
    let lacks_windows = ONLY_FOR_LINUX.iter().any(|start| name.starts_with(start));
    let found = if context.on_mac() {
        unsupported(name, "macOS", on_mac(name))
    } else if context.on_windows() && lacks_windows {
        unsupported(name, "Windows", on_windows(name))
    } else if context.on_windows() || context.has_any(&[setting::LINUX, setting::WSL]) {
        return None;
    } else {
        let summary = format!("the installer finds no release of `{name}` for this system or this Python");
        let by_system = lacks_windows.then(|| on_windows(name)).into_iter().chain([on_mac(name)]);
        let python = Step::manual("Make a new environment with a 64-bit Python 3.12 for x86-64, and upgrade its pip");
        let found = Candidate::new(&[PlatformUnsupported, PythonVersionMismatch], summary);
        with_fix(found, Fix::new(by_system).otherwise([python]))
    };
    Some(found.show([refused]))
}

/// Where pip lists no release at all, the system may be at fault as well as the Python.
fn no_framework<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    // `symptoms::installers` knows more of Apple's and CuPy's packages, and `pinned` of a build's label.
    let is_framework =
        |name: &str| pattern!(r"^(?:torch(?:vision|audio|text)?|tensorflow|jaxlib|onnxruntime)$").is_match(name);
    let refused = context.find(NO_RELEASE, |line| is_framework(line.value(0)) && !line.says(&["+cu", "+rocm"]))?;
    if let Some(index) = context.log.first(INDEX_FOR_CUDA).filter(|_| context.on_mac()) {
        return Some(cuda_on_mac(refused.value(0)).show([refused, index]));
    }
    let summary = format!("the installer finds no release of `{}` for this Python or this system", refused.value(0));
    let python = format!(
        "{}. Most releases have wheels for that Python, if it is 64-bit. An older release needs one of its time, so leave the \
         version out if you can",
        old_release::new_environment(USUAL)
    );
    let system =
        "Take a system that has wheels. Alpine and 32-bit systems have none, and an index for CUDA has none for a Mac";
    let found = Candidate::new(&[PythonVersionMismatch, PlatformUnsupported], summary).show([refused]);
    Some(with_fix(found, Fix::manual(&python).otherwise([Step::manual(system)])))
}
