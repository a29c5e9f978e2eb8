//! What a text leaves open about the machine, and which steps would be wrong on another kind.

use super::adviser::{Adviser, run};
use super::place;
use super::tried::words;
use crate::advice::system;
use crate::facts::Shell;
use crate::logs::setting;
use crate::packages::{jax, programs, tensorflow};
use crate::report::CauseId::*;
use crate::report::{Action, Fix, Step};
use crate::text::as_clause;
use crate::vendors::amd::builds::TORCH_LABEL;
use crate::vendors::nvidia::messages::{CUDA_RAN, GPU_FLAG, JETSON, ON_ARM};

pub const ON_JETSON: &str = "The usual wheels have no code for a Jetson. Replace this package with its build for your \
    JetPack (`cat /etc/nv_tegra_release`), from the Jetson AI Lab's index (its `jp6/cu126` for JetPack 6), or as \
    https://docs.nvidia.com/deeplearning/frameworks/install-pytorch-jetson-platform describes. A container's image has to be \
    for that JetPack too";

/// Parts of the commands that install a wheel with GPU code for a PC or a server.
pub const OF_TORCH: [&str; 2] = ["/whl/cu", "+cu1"];
pub const FOR_LINUX: [&str; 2] = ["[and-cuda]", "jax[cuda"];
const OTHERS: [&str; 6] =
    ["onnxruntime-gpu", "bitsandbytes", "install vllm", "xgboost", "faiss-gpu", "paddlepaddle-gpu"];
/// The libraries that a Jetson has from its system.
const IN_JETPACK: [&str; 3] = ["tensorrt", "nvidia-cu", "cudatoolkit"];

pub fn installs(fix: &Fix, parts: &[&str]) -> bool {
    has_install(&fix.steps, parts) || has_install(&fix.otherwise, parts)
}

pub fn has_install(steps: &[Step], parts: &[&str]) -> bool {
    let mut lines = steps.iter().filter_map(|step| step.line(Shell::Posix));
    lines.any(|line| line.contains(" install ") && parts.iter().any(|part| line.contains(part)))
}

/// Adds a condition to the first of pip's commands that has `part`.
fn qualify(fix: &mut Fix, part: &str, condition: &str) {
    let has_part = |line: String| line.contains("pip ") && line.contains(part);
    if let Some(step) = fix.all_steps_mut().find(|step| step.line(Shell::Posix).is_some_and(has_part)) {
        step.description += &format!(" ({condition})");
    }
}

/// Keeps a Jetson from the wheels for PCs.
pub fn for_jetson(adviser: &Adviser, fix: Fix) -> Fix {
    if !adviser.has(JETSON) {
        fix
    } else if installs(&fix, &[&OF_TORCH[..], &FOR_LINUX, &OTHERS].concat()) {
        Fix::manual(ON_JETSON)
    } else if adviser.line_has(&["libcusparseLt.so", "libcudss.so"]) {
        Fix::manual(
            "JetPack does not have this library. Install its build for `aarch64-jetson`, from its page on https://developer.nvidia.com",
        )
    } else if installs(&fix, &IN_JETPACK) {
        Fix::new([run("Install the CUDA, cuDNN and TensorRT of its JetPack", "sudo apt install nvidia-jetpack")])
            .otherwise([Step::manual(
                "If those files have another number, the program is for another JetPack: take its build for yours",
            )])
    } else {
        fix
    }
}

/// Keeps Windows from the builds that only Linux has.
pub fn for_windows(adviser: &Adviser, fix: Fix) -> Fix {
    let is_native = adviser.on_windows() && !adviser.has(setting::CONTAINER);
    let leads_to_linux = has_install(&fix.steps, &FOR_LINUX);
    match adviser.speaker {
        Some(name @ (jax::ID | tensorflow::ID)) if is_native && leads_to_linux && !installs_wsl(&fix) => {
            Fix::new(system::move_to_wsl(name))
        }
        _ => fix,
    }
}

/// Keeps a server from another PyTorch under it. Its own GPU code is for one release and one CUDA.
pub fn for_server(adviser: &Adviser, fix: Fix) -> Fix {
    let frames = adviser.context.log.all(programs::FRAME);
    let server = ["vllm", "sglang"].into_iter().find(|name| frames.iter().any(|frame| frame.value(0) == *name));
    let Some(server) = server.filter(|_| has_install(&fix.steps, &OF_TORCH)) else { return fix };
    Fix::manual(&format!(
        "Make a new environment, and install `{server}` there and no PyTorch of your own, so that it brings the one that it is built for"
    ))
    .otherwise([Step::manual(&format!(
        "Have uv choose that PyTorch for your driver, in the new environment: `uv pip install {server} --torch-backend=auto`"
    ))])
}

fn installs_wsl(fix: &Fix) -> bool {
    fix.steps.iter().any(|step| words(step) == ["wsl", "--install"])
}

pub fn other_builds() -> String {
    format!(
        "PyTorch's build for AMD's GPUs on Linux has `{TORCH_LABEL}` in place of `cu…` at the end of its index, and that for \
         Intel's `xpu`; a Mac takes the plain one. The program then has to ask for the device `cuda`, `xpu` or `mps`, in that order"
    )
}

/// In a hosted notebook and in many images, `LD_LIBRARY_PATH` is how the driver is found.
pub fn spare_the_driver(adviser: &Adviser, fix: &mut Fix) {
    if !adviser.context.has_any(&[setting::HOSTED, setting::CONTAINER]) {
        return;
    }
    for step in fix.all_steps_mut() {
        if matches!(&step.action, Action::UnsetVariable { name } if name == "LD_LIBRARY_PATH") {
            *step = Step::manual(&format!(
                "{}: leave only the driver's folder in `LD_LIBRARY_PATH`, such as `/usr/lib64-nvidia` or `/usr/local/nvidia/lib64`",
                step.description
            ));
        }
    }
}

/// A warning is no reason to change the packages of a program that works.
pub fn spare_what_works(adviser: &Adviser, fix: &mut Fix) {
    let changes_packages =
        |step: &Step| step.line(Shell::Posix).is_some_and(|line| line.contains("pip ") && line.contains("install "));
    if !adviser.candidate.is_error() && fix.steps.first().is_some_and(changes_packages) {
        let first = &mut fix.steps[0].description;
        *first = format!("Only if the program fails, or misses what this gives it: {}", as_clause(first));
    }
}

/// Says what the steps take for granted.
pub fn name_conditions(adviser: &Adviser, fix: &mut Fix) {
    let context = adviser.context;
    let shows_card = context.gpu().is_some() || context.driver().is_some() || context.has(CUDA_RAN);
    let is_nvidias = shows_card || matches!(adviser.candidate.id(), ArchUnsupported | DriverTooOld);
    if installs(fix, &OF_TORCH) && adviser.speaker.is_none() && adviser.candidate.id() == CpuOnlyBuild {
        qualify(fix, " torchvision", "only if the program is built on PyTorch");
        fix.otherwise.push(Step::manual(
            "If it is built on something else, take its release, extra or image for the GPU, whose name mostly has `cuda` or `gpu` \
             in it: `onnxruntime-gpu` in place of `onnxruntime`, or `llama-cpp-python` compiled with `-DGGML_CUDA=on`",
        ));
    }
    if installs(fix, &OF_TORCH) && !is_nvidias && context.other().is_none() {
        qualify(fix, " torchvision", "only for an NVIDIA card in a PC or a server");
        let jetson = if adviser.on_windows() {
            ""
        } else {
            ". A Jetson takes the wheels for its JetPack, from the Jetson AI Lab's index"
        };
        fix.otherwise.push(Step::manual(&format!(
            "For other hardware, take the same steps with its own build, unless you have that one. {}{jetson}",
            other_builds()
        )));
    }
    if installs(fix, &["onnxruntime-gpu"]) && !shows_card && !adviser.on_windows() {
        qualify(fix, "uninstall", "on a Jetson, take the wheel and the libraries of its JetPack instead");
    }
    let only_at_import = context.has(tensorflow::IGNORE_WITHOUT_GPU) && adviser.speaker == Some(tensorflow::ID);
    if only_at_import && !shows_card && context.other().is_none() && !context.has(setting::CRASH) {
        fix.otherwise.push(Step::manual(
            "If the machine has no NVIDIA card, skip all this: TensorFlow runs on the CPU, and `TF_CPP_MIN_LOG_LEVEL=2` hides these lines",
        ));
    }
    let shows_linux =
        context.has_any(&[setting::LINUX, setting::WSL, setting::CONTAINER, ON_ARM]) || place::of(context).is_some();
    if installs(fix, &FOR_LINUX) && !shows_linux && context.any_no_gpu_line().is_some() {
        fix.otherwise.push(Step::manual(
            "On Windows, which has no such build, run `wsl --install` and take these steps inside WSL2",
        ));
    }
    let gets_gpu_build = installs(fix, &[OF_TORCH, FOR_LINUX].concat()) && !context.any_gpu();
    let may_be_container =
        context.has(setting::CONTAINER) || adviser.candidate.causes.contains(&DriverNotLoaded) && !adviser.on_windows();
    let may_be_container = may_be_container && !context.has_any(&[setting::HOSTED, setting::SCHEDULER]);
    if gets_gpu_build && may_be_container && !context.has(GPU_FLAG) && context.driver_alive().is_none() {
        fix.otherwise.push(Step::manual(
            "A container also needs `nvidia-container-toolkit` on its host, and `--gpus all` or the GPU's variant of its Compose file",
        ));
    }
    if gets_gpu_build && context.has(programs::ACCELERATE) && adviser.candidate.causes.len() > 1 {
        fix.otherwise
            .push(Step::manual("Run `accelerate config` again, and answer no to the question about the CPU only"));
    }
    if installs(fix, &["pip"]) && context.has(setting::NIX) {
        fix.otherwise.push(Step::manual(
            "pip cannot change Nix's packages. Build them with `nixpkgs.config.cudaSupport = true` instead",
        ));
    } else if installs(fix, &["pip"]) && context.has(programs::NOT_PYTHON) {
        fix.otherwise.push(Step::manual(
            "A program that is not in Python takes the newest GPU build from its own package manager or its makers' releases (R compiles it from the source), \
             and needs that build's CUDA and cuDNN on the system's search path",
        ));
    } else if installs(fix, &["pip"]) && context.has(programs::UV_PROJECT) {
        fix.otherwise.push(Step::manual(
            "In a project of uv's, write `uv remove` and `uv add` in place of pip's commands, since `uv run` would undo those",
        ));
    }
}
