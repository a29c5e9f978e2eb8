//! Steps for a server or a DGX Spark whose processor is an Arm. Source: the wheels for `aarch64` on the default index.

use super::adviser::{Adviser, install, remove};
use super::unshown::{OF_TORCH, has_install, installs};
use crate::advice::pip::REMOVE_FIRST;
use crate::packages::pythons::ONNXRUNTIME_GPU_FOR_ARM;
use crate::report::CauseId::*;
use crate::report::{Fix, Step};

const ONNXRUNTIME_NEEDS: &str = "Python 3.11 or later, glibc 2.34 and a driver from 580";

fn onnxruntime_wheel() -> String {
    let (major, minor) = ONNXRUNTIME_GPU_FOR_ARM;
    format!("onnxruntime-gpu[cuda,cudnn]>={major}.{minor}")
}

fn tensorflow() -> Fix {
    Fix::manual("TensorFlow's wheels for Arm have no GPU code. Run the program in NVIDIA's TensorFlow container 25.02")
        .otherwise([Step::manual(
            "Run a Keras 3 program on JAX or PyTorch, with `KERAS_BACKEND`, or compile TensorFlow for CUDA",
        )])
}

fn onnxruntime(adviser: &Adviser) -> Fix {
    let wheel = onnxruntime_wheel();
    let compile = Step::manual("For an older driver or system, compile ONNX Runtime with `--use_cuda --build_wheel`");
    if adviser.context.driver_cuda().is_some_and(|cuda| cuda.major() < 13) {
        let upgrade = format!("Upgrade the driver, and install `{wheel}`, which on Arm needs {ONNXRUNTIME_NEEDS}");
        return Fix::manual(&upgrade).otherwise([compile]);
    }
    let check = format!("See that pip has the GPU build for Arm, which needs {ONNXRUNTIME_NEEDS}");
    Fix::new([
        install(&check, &format!("--dry-run --no-deps {wheel}")),
        remove(REMOVE_FIRST, "onnxruntime onnxruntime-gpu"),
        install("Install it", &wheel),
        Step::manual("Call `onnxruntime.preload_dlls()` before the program makes a session"),
    ])
    .otherwise([compile])
}

/// What stands in for a package, or a release of it, that has no wheel for Arm.
pub fn in_place_of(name: &str) -> Step {
    Step::manual(&match name {
        "onnxruntime-gpu" => {
            let wheel = onnxruntime_wheel();
            format!("Ask for `{wheel}`, which needs {ONNXRUNTIME_NEEDS}. No earlier release has a wheel for Arm")
        }
        "triton" => {
            "Take `triton` out of the requirements, and let PyTorch bring it. No release before 3.5 has a wheel for Arm"
                .into()
        }
        _ if name.starts_with("faiss") => {
            "No wheel of Faiss for Arm has GPU code. Use `faiss-cpu`, or compile it with `-DFAISS_ENABLE_GPU=ON`".into()
        }
        _ => format!(
            "Leave the version of `{name}` out, since a later release may have a wheel for Arm, or compile it on this machine"
        ),
    })
}

/// Keeps it from the builds that only x86-64 has.
pub fn adapt(adviser: &Adviser, mut fix: Fix) -> Fix {
    if !adviser.context.on_arm_server() {
        return fix;
    }
    let is_of_build = matches!(adviser.candidate.id(), CpuOnlyBuild | ArchUnsupported);
    match adviser.module() {
        "tensorflow" if is_of_build || installs(&fix, &["[and-cuda]"]) => tensorflow(),
        "onnxruntime" if installs(&fix, &["onnxruntime-gpu"]) => onnxruntime(adviser),
        "faiss" if installs(&fix, &["faiss-gpu"]) => Fix::new([in_place_of("faiss")]),
        "paddle" if installs(&fix, &["paddlepaddle-gpu"]) => Fix::manual(
            "Keep the Paddle that you have until its makers' index shows a wheel for `aarch64`, or compile it for the GPU",
        ),
        _ if installs(&fix, &OF_TORCH) => {
            let steps = if has_install(&fix.steps, &OF_TORCH) { &mut fix.steps } else { &mut fix.otherwise };
            steps.push(Step::manual(
                "If that index has no wheel for Arm, install `--upgrade \"torch>=2.11\" torchvision torchaudio` without it, which \
                 needs a driver from 580",
            ));
            fix
        }
        _ => fix,
    }
}
