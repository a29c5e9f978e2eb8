//! What the user of an application does about a fault whose usual advice is for whoever writes the code.

use super::adviser::{Adviser, install, remove, run};
use crate::advice::system;
use crate::analysis::explain::gpu_vendor::OtherGpu;
use crate::causes::memory_preallocated::CUDNN_NOT_STARTED;
use crate::causes::tensors_on_cpu::MIXED_DEVICES;
use crate::facts::Runtime;
use crate::logs::setting;
use crate::packages::{jax, programs};
use crate::report::CauseId::*;
use crate::report::{Fix, Step};
use crate::vendors::amd;
use crate::vendors::nvidia::causes::driver_library_mismatch::VERSIONS_DIFFER;
use crate::vendors::nvidia::causes::{container_toolkit_missing, no_gpu};
use crate::vendors::nvidia::surroundings::WSL_LIBRARIES;
use crate::vendors::nvidia::{builds, containers};

pub fn do_without_gpu(adviser: &Adviser) -> Step {
    Step::manual(match adviser.module() {
        "cudf" | "cupy" | "numba" | "vllm" | "tensorrt" => {
            "Use a machine with an NVIDIA GPU, or have the program do without this package"
        }
        _ if adviser.has(container_toolkit_missing::HOOK_FAILS) => {
            "Start the container without `--gpus` or the GPU's reservation in its Compose file, from its image for the CPU"
        }
        "torch" => {
            "Choose the CPU in the program: `device=\"cpu\"`, no `.cuda()`, and `map_location=\"cpu\"` for `torch.load`"
        }
        "onnxruntime" => {
            "Make the session with `providers=[\"CPUExecutionProvider\"]`, or install `onnxruntime` in place of `onnxruntime-gpu`"
        }
        _ => "Choose the CPU in the program: `device=\"cpu\"`, `CPUExecutionProvider` or `JAX_PLATFORMS=cpu`",
    })
}

fn is_of_cuda_alone(adviser: &Adviser) -> bool {
    let mut lines = adviser.context.log.all(VERSIONS_DIFFER).iter();
    adviser.has(VERSIONS_DIFFER)
        && lines.all(|line| line.says(&["driver combination", "DRIVER_MISMATCH", "DriverMismatch"]))
}

/// `None` unless the text shows how the container is started.
fn let_container_in(adviser: &Adviser) -> Option<Fix> {
    let shows = |name| adviser.context.saying(setting::CONTAINER, &[name]).is_some();
    let label = Step::manual(
        "If `getenforce` on the host says `Enforcing`, start the container with `--security-opt label=disable`, which takes \
         SELinux's confinement off it",
    );
    if shows("podman") {
        return Some(Fix::new([label]).otherwise(containers::give_group(Runtime::Podman)?));
    }
    let group = containers::give_group(Runtime::Docker).filter(|_| shows("docker"))?;
    Some(Fix::new(group).otherwise([label]))
}

pub fn keep_runtimes_own() -> Step {
    Step::manual(
        "Start a new runtime, and keep its own TensorFlow and JAX: take those out of what the notebook installs, and take the \
         version off `onnxruntime-gpu`",
    )
}

pub fn for_application(adviser: &Adviser) -> Option<Fix> {
    let candidate = adviser.candidate;
    let has_own_steps = candidate.symptom.is_some_and(|symptom| !symptom.steps.is_empty());
    let is_in_application = adviser.context.has_any(&[programs::COMFYUI, programs::WEB_UI]);
    Some(match candidate.id() {
        TensorsOnCpu if is_in_application && !has_own_steps && (adviser.has(MIXED_DEVICES) || candidate.symptom.is_some()) => {
            Fix::manual(
                "Update the application, and the custom node or extension that the traceback passes through; or bypass that. Start \
                 it without `--gpu-only`, `--lowvram` and `--medvram`, and turn the node's offloading off",
            )
            .otherwise([Step::manual("In the line that the traceback ends in, move the one tensor to the other's device: `x.to(y.device)`")])
        }
        ArchUnsupported if adviser.module() == "flash_attn" && adviser.shows_program("vllm") => Fix::new([adviser.set(
            "Have vLLM use another attention, and start it with `--dtype half`; from 0.11 on, write `TRITON_ATTN`",
            "VLLM_ATTENTION_BACKEND",
            "XFORMERS",
        )]),
        // vLLM has no other attention for the cards on which it takes xFormers.
        ArchUnsupported | DtypeUnsupported if adviser.module() == "xformers" && adviser.shows_program("vllm") => {
            Fix::manual("Start vLLM with `--dtype half`, since a card before Ampere has no bfloat16")
                .otherwise([Step::manual("Install the same release of vLLM in a new environment, so that it brings its own xFormers")])
        }
        DeviceIndexInvalid if adviser.speaker == Some(jax::ID) => Fix::manual(
            "Where each task sees one GPU, give `jax.distributed.initialize` `local_device_ids=[0]`, or ask the scheduler for all \
             of them together, with `--gres=gpu:N`. Elsewhere, use numbers below `jax.device_count()`",
        ),
        WrongEnvironment | NoFramework if adviser.has(setting::PYTHON_AS_ROOT) => Fix::manual(
            "Run it without `sudo`, which leaves the environment and takes the system's Python",
        ),
        CpuOnlyBuild | LibraryMissing if adviser.module() == "ollama" && adviser.has(setting::NIX) => Fix::manual(
            "Take Nix's package for your GPU, `ollama-cuda` or `ollama-rocm`, as with `services.ollama.package = pkgs.ollama-cuda`",
        ),
        NoGpu if !has_own_steps && adviser.context.other().is_none() => Fix::new([do_without_gpu(adviser)]).otherwise(no_gpu::CAUSE.fix_for(adviser.case).steps),
        LinuxDriverInWsl => {
            let first = match adviser.module() {
                "numba" => adviser.set("Name the driver of Windows", "NUMBA_CUDA_DRIVER", &format!("{WSL_LIBRARIES}/libcuda.so.1")),
                _ => Step::manual(&format!(
                    "Have it find the driver of Windows first: `export LD_LIBRARY_PATH={WSL_LIBRARIES}:$LD_LIBRARY_PATH`"
                )),
            };
            Fix::new([first]).otherwise([Step::manual(
                "Remove the packages that `dpkg -S libcuda.so.1` names, and for a toolkit install only `cuda-toolkit-X-Y`",
            )])
        }
        ContainerNoGpu if adviser.has(setting::IMAGE_BUILD) && !has_own_steps => Fix::manual(
            "An image's build has no GPU. Move that step to the container's start, and give the container the GPU. In the build, \
             skip the check (`--skip-torch-cuda-test`), and name the cards to compile for in `TORCH_CUDA_ARCH_LIST`",
        ),
        ForkAfterInit if adviser.has(setting::FORKING_SERVER) && !has_own_steps => Fix::manual(
            "Load the model in each worker, and not in the process that forks them: start gunicorn without `--preload` or \
             `preload_app`, Celery with `--pool=solo` or `--pool=threads`, and uWSGI with `--lazy-apps`",
        ),
        ContainerNoGpu if adviser.has(setting::SYSTEM_CONTAINER) => Fix::manual(
            "Pass all of the host's `/dev/nvidia*` through to the container. Inside, install exactly the host's version of the \
             driver, with the option `--no-kernel-modules` of NVIDIA's installer. In LXD or Incus, add a `gpu` device and set \
             `nvidia.runtime=true` instead",
        ),
        DevicePermission if !has_own_steps && adviser.context.other().is_none() => let_container_in(adviser)?,
        ArchUnsupported if adviser.module() == "bitsandbytes" && adviser.context.saying(amd::GPU, &["ZLUDA"]).is_some() => Fix::manual(
            "Do without bitsandbytes under ZLUDA: choose an optimizer with no `8bit` in its name, and weights that are not quantized",
        ),
        LibraryVersionMismatch if adviser.has(setting::HOSTED) && adviser.module() == "tensorflow" && adviser.has(CUDNN_NOT_STARTED) => {
            Fix::manual("Start a new runtime, and keep its own TensorFlow: take `tensorflow` and `tensorflow-gpu` out of what the notebook installs")
                .otherwise([Step::in_environment("Have gpuwhy get the cuDNN for this one", adviser.gpuwhy(Some("fix")))])
        }
        // No message names a library where the program may as well not have asked for the GPU.
        LibraryVersionMismatch if adviser.has(setting::HOSTED) && candidate.causes.contains(&GpuNotRequested) => Fix::new([keep_runtimes_own()]),
        CompanionMismatch if adviser.module() == "xformers" && adviser.context.other().is_some() && !adviser.shows_program("vllm") => {
            Fix::new([remove("Do without xFormers, whose usual wheels are for NVIDIA's GPUs. PyTorch has its own attention", "xformers")])
        }
        // CUDA's own status is also given for an image's library, where a restart of the host ends its jobs for nothing.
        DriverLibraryMismatch if adviser.has(setting::CONTAINER) && is_of_cuda_alone(adviser) => Fix::manual(
            "If `nvidia-smi` works on the host, keep the image's `cuda-compat` from being loaded: remove that package, or start the \
             program with `LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/lib/x86_64-linux-gnu:/usr/lib64`, and the folders that it had, \
             without `compat`, after those",
        )
        .otherwise([system::reboot(adviser.case, "Restart the machine only if `nvidia-smi` fails there too")]),
        BackendMissing => Fix::new([adviser.set(
            "Before Keras is first imported, name the framework that you have; for JAX, write `jax`",
            "KERAS_BACKEND",
            "torch",
        )])
        .otherwise([run("If you have none, install the one that it asks for", &format!("gpuwhy fix --install {}", adviser.module()))]),
        NoFramework if adviser.context.other().is_none() && adviser.module() == "cupy" => {
            Fix::new([install("Install it with the Python that runs the program", "cupy-cuda12x[ctk]")])
                .otherwise([Step::manual("If another environment has it, activate that one")])
        }
        NoFramework if adviser.context.other().is_none() && is_in_application && ["torch", "onnxruntime"].contains(&adviser.module()) => {
            let steps = builds::replace(adviser.case, adviser.speaker?);
            Fix::manual("Start it with its own launcher, which uses its own environment").otherwise(steps.steps)
        }
        PythonEmulated if !has_own_steps && adviser.context.other() == Some(OtherGpu::Apple) && adviser.module() == "tensorflow" => Fix::new([
            Step::manual("From a terminal that does not run under Rosetta, make a new environment with a Python 3.11 for arm64, as from Miniforge"),
            install("Install TensorFlow there, with Apple's plugin", "tensorflow<2.20 tensorflow-metal"),
        ]),
        _ => return None,
    })
}
