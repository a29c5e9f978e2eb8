//! Faults of where the program runs: another Python, an emulated one, or a system without a GPU build.

use crate::analysis::explain::candidate::{Candidate, from_message};
use crate::analysis::explain::context::Context;
use crate::causes::{backend_missing, cpu_only_build, no_framework, platform_unsupported, python_emulated};
use crate::logs::{Match, setting};
use crate::packages::{jax, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::vendors::apple;

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    [wrong_python, emulated, windows].iter().filter_map(|rule| rule(context)).collect()
}

/// The folder of the environment that an interpreter, or a `lib/pythonX.Y`, is in.
fn environment(path: &str) -> String {
    let path = path.replace('\\', "/").to_lowercase();
    let end = ["/bin/python", "/scripts/python", "/lib/python", "/python.exe", "/lib"]
        .iter()
        .find_map(|part| path.rfind(part));
    path[..end.unwrap_or(path.len())].to_owned()
}

fn two_pythons<'a>(context: &Context<'a>) -> Option<[&'a Match; 2]> {
    let all = context.log.all(setting::EXECUTABLE);
    let first = all.first()?;
    Some([first, all.iter().find(|other| environment(other.value(0)) != environment(first.value(0)))?])
}

fn wrong_python<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let absent = log
        .first(no_framework::NO_MODULE)
        .filter(|line| log.first(no_framework::NO_SUBMODULE).is_none_or(|part| part.first != line.first));
    let differs =
        || PACKAGES.engines().filter(|name| context.has_gpu(*name)).find_map(|name| context.no_gpu_line(name));
    if let Some((symptom, pythons)) = absent.or_else(differs).zip(two_pythons(context)) {
        let summary = "the program runs in another Python than the one that was set up";
        return Some(Candidate::new(&[WrongEnvironment], summary).show([symptom]).show(pythons));
    }
    let Some(absent) = absent else {
        let summary = "the Python that runs the program has no framework";
        return from_message(log, no_framework::NONE_AT_ALL, &[NoFramework, WrongEnvironment], summary);
    };
    let name = PACKAGES.ids().find(|name| absent.says(&[name.module()]))?;
    let listed = context.version_of(name.module()).map(|(_, line)| line).or(context.packages_of(name).first().copied());
    let found = match listed {
        Some(_) => Candidate::new(
            &[WrongEnvironment],
            format!("{} is installed, but not for the Python that runs the program", PACKAGES.title(name)),
        ),
        None => Candidate::new(
            if context.has(backend_missing::KERAS_BACKEND) {
                &[NoFramework, BackendMissing, WrongEnvironment]
            } else {
                &[NoFramework, WrongEnvironment]
            },
            format!("the Python that runs the program has no {}", PACKAGES.title(name)),
        ),
    };
    Some(found.show([absent]).show(listed).of(name).crash())
}

fn emulated<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let summary = "this Python is one for Intel's processors, and runs under Rosetta on Apple silicon";
    let no_gpu = || context.any_no_gpu_line();
    let intel = log.first(python_emulated::INTEL_PYTHON).filter(|_| context.has(apple::SILICON));
    if let Some(line) = log.first(python_emulated::EMULATED).filter(|_| !context.on_windows()) {
        return Some(Candidate::new(&[PythonEmulated], summary).show([line]).show(intel).crash());
    }
    let symptom = log.any(&[python_emulated::MPS_UNAVAILABLE, python_emulated::MPS_NOT_BUILT]);
    match intel {
        Some(intel) => Some(
            Candidate::new(&[PythonEmulated], summary)
                .show([symptom.or_else(no_gpu)?, intel])
                .show_first(log, &[apple::SILICON]),
        ),
        None if context.on_mac() || symptom.is_some_and(|line| line.raised) => {
            let causes = &[PythonEmulated, CpuOnlyBuild, PlatformUnsupported];
            Some(
                Candidate::new(
                    causes,
                    "PyTorch cannot use Apple's GPU, which takes a Python for arm64 and a recent macOS",
                )
                .show([symptom?])
                .of(torch::ID),
            )
        }
        None => None,
    }
}

fn windows<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let system = log
        .first(platform_unsupported::TF_WINDOWS_BUILD)
        .or(log.first(setting::WINDOWS))
        .filter(|_| !context.has(setting::WSL));
    let system = system.filter(|_| context.on_windows() || context.has(platform_unsupported::TF_WINDOWS_BUILD))?;
    let no_wheel = log.all(platform_unsupported::NO_WHEEL_HERE).iter().find(|line| line.says(&["jax"]));
    let (name, symptom, version) = match log
        .any(&[cpu_only_build::NO_CUDA_EXTRA, cpu_only_build::OF_JAX])
        .or(no_wheel)
        .or(context.no_gpu_line(jax::ID))
    {
        Some(symptom) => (jax::ID, symptom, None),
        None => {
            let said =
                log.all(platform_unsupported::TF_WINDOWS_BUILD).iter().find(|line| line.says(&["native Windows"]));
            let described = context.described(tensorflow::ID);
            let complaint =
                log.first(programs::COMPLAINT).filter(|_| described.is_some() && !context.has_gpu(tensorflow::ID));
            let symptom = said
                .or(log.any(&[cpu_only_build::OF_TENSORFLOW, platform_unsupported::NO_WHEEL_HERE]))
                .or(context.no_gpu_line(tensorflow::ID))
                .or(complaint)?;
            let late = described.as_ref().and_then(|one| one.release()).map(|release| release.pair() > (2, 10));
            if !late.unwrap_or(!context.has(tensorflow::CUDA_BUILD)) {
                return None;
            } else if late.is_none() && !context.has(platform_unsupported::TF_WINDOWS_BUILD) {
                let causes = &[PlatformUnsupported, CpuOnlyBuild, LibraryMissing];
                let summary = "TensorFlow has no GPU, and from release 2.11 it cannot have one on native Windows";
                return Some(Candidate::new(causes, summary).show([symptom, system]).of(tensorflow::ID));
            }
            (tensorflow::ID, symptom, described.map(|one| one.version.1))
        }
    };
    let who = if name == jax::ID { "JAX" } else { "TensorFlow after 2.10" };
    let found = Candidate::new(&[PlatformUnsupported], format!("{who} has no GPU build for native Windows"));
    Some(found.show([symptom, system]).show(version).because(["installing CUDA or cuDNN cannot help"]).of(name))
}
