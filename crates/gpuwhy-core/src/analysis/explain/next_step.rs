//! What to do about a candidate: its fix, or first the one step that tells its causes apart.

use itertools::Itertools;

use super::advice::{self, Adviser, arm, lead_with, misfits, notebook, place, tried, unshown};
use super::gpu_vendor::OtherGpu;
use super::{install, on_cpu, speaker};
use crate::advice::pip;
use crate::logs::{Match, setting};
use crate::model::Cause;
use crate::packages::{programs, torch};
use crate::registry;
use crate::report::CauseId::{self, *};
use crate::report::{Fix, Step, command};
use crate::text::as_clause;
use crate::vendors::nvidia::causes::container_toolkit_missing::plain_engine;
use crate::vendors::nvidia::messages::JETSON;
use crate::vendors::nvidia::{builds, tools};
use crate::vendors::{apple, other};

fn for_likeliest(adviser: &Adviser, cause: &Cause) -> Fix {
    let (case, own) = (adviser.case, &adviser.candidate.fix);
    let fix = advice::fix(adviser).unwrap_or_else(|| {
        if own.steps.is_empty() { cause.fix_for(case) } else { case.vendor.remedy(cause, case).unwrap_or(own.clone()) }
    });
    let fix = unshown::for_server(adviser, place::adapt(adviser, cause.id, fix));
    misfits::warn(adviser, unshown::for_windows(adviser, unshown::for_jetson(adviser, arm::adapt(adviser, fix))))
}

fn load_driver(adviser: &Adviser) -> Step {
    let host = &adviser.case.facts.host;
    Step::manual(if host.wsl {
        "Install NVIDIA's driver in Windows, and never one inside WSL; then run `wsl --update` and `wsl --shutdown` there"
    } else if host.container {
        "On the host, run `sudo modprobe nvidia_uvm` and restart the container, or install NVIDIA's driver there if that fails"
    } else {
        "Run `sudo modprobe nvidia_uvm` and start the program again, or install NVIDIA's driver if that fails"
    })
}

/// The one step that mends a cause which is not the likeliest, if one does.
fn for_alternative(adviser: &Adviser, id: CauseId) -> Option<Step> {
    let step = match id {
        _ if let Some(own) = place::for_driver(adviser, id) => own,
        NoGpu => advice::do_without_gpu(adviser),
        GpuVendorMismatch if adviser.context.other().is_none() && adviser.on_windows() => Step::manual(
            "Take the program's build or option for that maker's GPUs, which on Windows is mostly DirectML or Vulkan, or use the CPU",
        ),
        GpuVendorMismatch if adviser.context.other().is_none() => Step::manual(&format!(
            "Install the package's build for that maker's GPUs, or use the CPU. {}",
            unshown::other_builds()
        )),
        LibraryNotOnPath if !adviser.candidate.libraries.is_empty() => {
            let variable = if adviser.on_windows() { "PATH" } else { "LD_LIBRARY_PATH" };
            Step::manual(&format!("Put the folders that have these files on `{variable}` before the program starts"))
        }
        TensorsOnCpu if !adviser.is_on_ggml() => {
            Step::manual("Move every part of the model to the GPU, and turn offloading off; or use float32")
        }
        GpuNotRequested if adviser.module() == "ollama" => {
            Step::manual("Take `num_gpu` out of the request, the client's settings and the Modelfile")
        }
        GpuNotRequested if adviser.context.other().is_none() => {
            Step::manual("Ask for the GPU in the program: `device=\"cuda\"`, `CUDAExecutionProvider`, or `-ngl 999`")
        }
        PackageShadowed => Step::manual("Start Python from a folder that has no source or file of that package's name"),
        ArchUnsupported if adviser.context.other() == Some(OtherGpu::Amd) => Step::manual(
            "Install a build that has the target which `gpuwhy devices` shows, or set `HSA_OVERRIDE_GFX_VERSION=10.3.0` for an \
             RX 6000, and `11.0.0` for an RX 7000",
        ),
        DriverNotLoaded if adviser.context.other().is_none() && !adviser.on_windows() => load_driver(adviser),
        MemoryHeldByOthers => Step::manual("Stop the other programs on the GPU, which `gpuwhy devices` lists"),
        OutOfMemory => Step::manual("Use a smaller batch, input, context or model, or a GPU with more memory"),
        CompilerMismatch if adviser.context.other().is_none() => {
            Step::manual("Use a CUDA toolkit that knows the GPU, and is no newer than the CUDA that `nvidia-smi` shows")
        }
        ContainerToolkitMissing if !adviser.on_windows() && adviser.context.other().is_none() => plain_engine(),
        LibraryVersionMismatch if adviser.candidate.id() == GpuNotAllocated && adviser.has(setting::HOSTED) => {
            advice::keep_runtimes_own()
        }
        LibraryVersionMismatch if adviser.module() == "tensorflow" && adviser.candidate.id() == MemoryPreallocated => {
            Step::in_environment(
                "Have gpuwhy get the cuDNN that this TensorFlow is built for",
                adviser.gpuwhy(Some("fix")),
            )
        }
        LibraryVersionMismatch if adviser.module() == "jax" && adviser.candidate.id() == MemoryPreallocated => {
            pip::install("Install JAX with the cuDNN that it is built for", &["--upgrade", "jax[cuda12]"])
        }
        ContainerLostGpu => Step::manual(
            "Restart the container. So that it does not come back, give the GPU through CDI (`--device nvidia.com/gpu=all`)",
        ),
        ContainerNoGpu | GpuNotAllocated | DevicePermission | DevicesHidden | DriverStuck | DriverTooOld
        | MemoryPreallocated => {
            let fix = registry::cause(id)?.fix_for(adviser.case);
            place::adapt(adviser, id, Fix::new(fix.steps)).steps.into_iter().next()?
        }
        _ => return None,
    };
    (step.description != other::FOLLOW_GUIDE).then_some(step)
}

fn under_condition((id, step): (CauseId, Step)) -> Step {
    if step.description.starts_with("If ") {
        return step;
    }
    Step { description: format!("If it is `{id}`, {}", as_clause(&step.description)), ..step }
}

/// The steps for the further causes, each under its condition, but for those that are `given` already.
fn for_others(adviser: &Adviser, given: &[Step]) -> Vec<Step> {
    let others = &adviser.candidate.causes[1..];
    let with_step = |id: &CauseId| Some((*id, for_alternative(adviser, *id)?));
    let likelier = others.iter().filter(|id| **id != NoGpu).filter_map(with_step);
    let likelier = likelier.filter(|(_, step)| !given.contains(step)).unique_by(|(_, step)| step.description.clone());
    let last = others.iter().filter(|id| **id == NoGpu).filter_map(with_step).map(under_condition);
    likelier.take(4).map(under_condition).chain(for_cpu_build(adviser)).chain(last).collect()
}

/// The build for another maker's GPU, where a build for the CPU is not the likeliest cause.
fn of_other_vendor(adviser: &Adviser) -> Vec<Step> {
    let is_judged = adviser.speaker == Some(torch::ID) && !adviser.on_windows();
    if !is_judged || !adviser.candidate.causes[1..].contains(&CpuOnlyBuild) {
        return Vec::new();
    }
    vec![Step::in_environment(
        "If it is `cpu-only-build`, have gpuwhy install the build for this GPU",
        adviser.gpuwhy(Some("fix")),
    )]
}

/// A program that stays on the CPU without a word most often has a build without GPU code.
fn for_cpu_build(adviser: &Adviser) -> Vec<Step> {
    let candidate = adviser.candidate;
    let (words, mut fix) = match adviser.speaker {
        _ if adviser.context.any_gpu() || adviser.has(JETSON) => return Vec::new(),
        _ if adviser.context.other().is_some() => return of_other_vendor(adviser),
        Some(own) if speaker::is_engine(own) && candidate.causes[1..].contains(&CpuOnlyBuild) => {
            ("If it is `cpu-only-build`", arm::adapt(adviser, builds::replace(adviser.case, own)))
        }
        Some(own) if own.module() == "bitsandbytes" && candidate.id() == CpuOnlyBuild => {
            ("If `torch.cuda.is_available()` is false", adviser.replace_torch())
        }
        _ => return Vec::new(),
    };
    advice::replace_in_place(&mut fix);
    advice::in_new_environment(adviser, &mut fix);
    lead_with(&mut fix.steps, words);
    fix.steps
}

/// With the lines that show steps which have been taken already, and are left out.
pub fn fix<'a>(adviser: &Adviser<'a>) -> (Fix, Vec<&'a Match>) {
    let candidate = adviser.candidate;
    let Some(cause) = registry::cause(candidate.id()) else { return Default::default() };
    let mut fix = for_likeliest(adviser, cause);
    advice::for_python(adviser.case.python_in_text(), &mut fix);
    advice::replace_in_place(&mut fix);
    let taken = tried::leave_out(adviser.context.log, &mut fix);
    advice::in_new_environment(adviser, &mut fix);
    if let Some(step) = &candidate.next_step {
        fix = Fix::new([step.clone()]);
    } else if fix.steps.is_empty() {
        fix = Fix::new([tell_apart(adviser, cause)]);
    } else if candidate.causes.len() > 1 {
        let others = for_others(adviser, &fix.steps);
        // A framework's GPU build is installed with its libraries.
        let brings_libraries = cause.id == CpuOnlyBuild && candidate.causes.contains(&LibraryVersionMismatch);
        lead_with(
            &mut fix.steps,
            &format!("If it is `{}`{}", cause.id, if brings_libraries { " or a library" } else { "" }),
        );
        lead_with(&mut fix.otherwise, "Failing that");
        fix = Fix::new([tell_apart(adviser, cause)]).otherwise([fix.steps, fix.otherwise, others].concat());
    }
    fix.otherwise.extend(advice::last_resort(adviser));
    unshown::name_conditions(adviser, &mut fix);
    unshown::spare_the_driver(adviser, &mut fix);
    unshown::spare_what_works(adviser, &mut fix);
    place::keep_to_own_gpus(adviser, &mut fix);
    place::without_root(adviser, &mut fix);
    notebook::adapt(adviser, &mut fix);
    adviser.for_application(&mut fix);
    (fix, taken)
}

fn tell_apart(adviser: &Adviser, likeliest: &Cause) -> Step {
    let (case, causes) = (adviser.case, &adviser.candidate.causes);
    if let Some(own) = adviser.candidate.symptom.and_then(|symptom| symptom.settled_by) {
        return adviser.step(own);
    }
    if causes.iter().all(|id| matches!(id, NoFramework | WrongEnvironment)) {
        let line = command(["python", "-c", "import sys; print(sys.executable)"]);
        return Step::inspect("See which Python this is; run the same lines inside the program, and compare", line);
    }
    if install::is_refusal(adviser.context, adviser.candidate) {
        let line = command(["python", "-c", "import platform, sys; print(platform.platform(), sys.version)"]);
        return Step::inspect("See which system and which Python this is", line);
    }
    let check = match adviser.speaker {
        Some(programs::GGML) => "Settle it where the program runs, with the path of your own program",
        _ => "Settle it where the program runs, in the same environment, job or container",
    };
    let check = Step::inspect(check, adviser.gpuwhy(None));
    if let Some(gpu) = adviser.context.other() {
        let is_judged = gpu != OtherGpu::Unusable && !adviser.on_windows();
        let is_ollama = adviser.module() == "ollama";
        let models = is_ollama.then(|| Step::inspect("See where it has put the model", command(["ollama", "ps"])));
        return case
            .vendor
            .tell_apart(causes, case)
            .or(is_judged.then_some(check))
            .or(models)
            .unwrap_or_else(pip::list);
    }
    match likeliest.id {
        MemoryHeldByOthers | MemoryPreallocated | OutOfMemory | GpuExclusiveMode => {
            tools::smi("While it happens, see who holds the GPU's memory")
        }
        GpuIdle | InputStarved | WorkloadTooSmall => Step::inspect(
            "While it runs, watch how the GPU's load comes and goes; or start it with `gpuwhy run`",
            command(["gpuwhy", "watch"]),
        ),
        GpuNotRequested if adviser.speaker.is_none_or(speaker::is_engine) && adviser.context.any_gpu() => {
            on_cpu::measure_the_work()
        }
        CpuOnlyBuild if adviser.module() == "cv2" => Step::inspect(
            "See how it was built. Only a build with CUDA has the line `NVIDIA CUDA: YES`",
            command(["python", "-c", "import cv2; print(cv2.getBuildInformation())"]),
        ),
        ForkAfterInit => Step::inspect("See whether CUDA starts in a process of its own", adviser.gpuwhy(None)),
        GpuLinkFailed => adviser.set("Run it again, with NCCL saying what fails", "NCCL_DEBUG", "INFO"),
        PythonEmulated => apple::python_platform(),
        _ => check,
    }
}
