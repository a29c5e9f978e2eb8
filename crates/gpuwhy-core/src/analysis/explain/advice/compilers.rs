//! The compilers that a program calls as it is installed or as it runs.

use super::add_ons;
use super::adviser::{Adviser, install, lead_with, run, torch_from};
use super::place::{self, Place};
use crate::analysis::explain::speaker;
use crate::causes::symptoms::MSVC;
use crate::logs::setting;
use crate::packages::{jax, programs, tensorflow, torch};
use crate::pattern::pattern;
use crate::report::CauseId::CompilerMismatch;
use crate::report::{Fix, Step};
use crate::vendors::nvidia::architectures::first_cuda;
use crate::vendors::nvidia::builds::catalogue::torch_index;
use crate::vendors::nvidia::causes::{compiler_mismatch, compiler_missing};
use crate::vendors::nvidia::nvcc_users::{NEWER_DEEPSPEED, VLLM_SAMPLER, toolkit_without_root};
use crate::version::{Capability, Version};

const ONLY_OWN_ARCHITECTURE: &str = "name only your GPU's in `TORCH_CUDA_ARCH_LIST` or `CMAKE_CUDA_ARCHITECTURES`, or in the `-gencode` options of the Makefile";
/// Stands for the CUDA of a PyTorch that the text does not describe.
const UNKNOWN_CUDA: &str = "X.Y";

pub fn build_tools(adviser: &Adviser) -> Option<Fix> {
    if adviser.candidate.symptom.is_some_and(|symptom| symptom.by.is_none()) {
        if adviser.on_windows() {
            let headers = "For an application's embedded Python, copy the folders `include` and `libs` of a full Python of the same \
                           version beside its `python.exe`";
            let compiler =
                "Install a Triton that brings its own compiler, and unset `CC`, since MinGW's gcc does not do";
            return Some(Fix::manual(headers).otherwise([install(compiler, "--upgrade triton-windows")]));
        }
        let python = adviser.context.log.first(setting::PYTHON).and_then(|line| line.version(0));
        let python = python.map_or("3".into(), |python| python.short());
        let description = format!("Install Python's headers, which on Fedora are `python{python}-devel`");
        let compiler = if adviser.line_has(&["Python.h"]) { "" } else { " gcc libc6-dev" };
        let link = adviser.line_has(&["-lcuda"]).then(|| {
            Step::manual(
                "If the headers are there, as with conda, the linker lacks `libcuda.so`: put a folder that has it on \
                 `LIBRARY_PATH`, such as `/usr/local/cuda/lib64/stubs`, or link that name to `libcuda.so.1`",
            )
        });
        return Some(
            Fix::new([run(&description, &format!("sudo apt install python{python}-dev{compiler}"))]).otherwise(link),
        );
    } else if adviser.candidate.symptom.is_some() {
        return Some(add_ons::triton(adviser));
    }
    let compiler = run("Install a C compiler, in the image if this is a container", "sudo apt install gcc libc6-dev");
    let on_windows =
        install("On Windows with an NVIDIA card, install a Triton that brings one", "--upgrade triton-windows");
    Some(match (adviser.on_windows(), adviser.has(setting::LINUX)) {
        (true, _) => Fix::new(adviser.steps(MSVC)).otherwise([on_windows]),
        (false, true) => Fix::new([compiler]),
        (false, false) => Fix::new([compiler]).otherwise([on_windows]),
    })
}

fn shows_torch(adviser: &Adviser) -> bool {
    adviser.context.mentions(torch::ID)
        || adviser.speaker.is_some_and(|own| own == torch::ID || speaker::is_on_torch(own))
}

/// The toolkit that an extension is to be compiled with.
fn toolkit(adviser: &Adviser, cuda: Option<&Version>) -> Vec<Step> {
    let name_it = |folder: &str| {
        adviser.set("Name its folder, which has `bin` in it, and repeat what failed", "CUDA_HOME", folder)
    };
    let place = place::of(adviser.context).filter(|_| !adviser.case.facts.host.container);
    if place == Some(Place::Jetson) {
        let get = run(
            "Install the toolkit of its JetPack, and keep to a PyTorch for that",
            "sudo apt install nvidia-jetpack",
        );
        return vec![get, name_it("/usr/local/cuda")];
    }
    let shows_torch = shows_torch(adviser);
    let (version, which) = match cuda {
        Some(cuda) => (cuda.short(), ""),
        None if adviser.has(programs::OTHER_ENGINE) || adviser.has(compiler_missing::CMAKE) && !shows_torch => {
            ("12.8".into(), ", or the one that the program asks for")
        }
        None if !shows_torch && !adviser.line_has(&["CUDA_HOME"]) => {
            ("12.8".into(), ", or for an extension of PyTorch the version that `torch.version.cuda` gives")
        }
        None => (
            UNKNOWN_CUDA.into(),
            ", which is the version that `python -c \"import torch; print(torch.version.cuda)\"` prints",
        ),
    };
    if place == Some(Place::Cluster) {
        return vec![
            Step::manual(&format!(
                "Load the cluster's module for CUDA {version}{which}; `module avail cuda` lists them. If it has none, install \
                 `cuda-toolkit` in that version from conda-forge"
            )),
            Step::manual(
                "Name its folder, and repeat what failed: `export CUDA_HOME=$(dirname $(dirname $(which nvcc)))`",
            ),
        ];
    }
    let folder = match adviser.on_windows() {
        true => format!("C:\\Program Files\\NVIDIA GPU Computing Toolkit\\CUDA\\v{version}"),
        // The installer links this name to the toolkit.
        false if version == UNKNOWN_CUDA => "/usr/local/cuda".into(),
        false => format!("/usr/local/cuda-{version}"),
    };
    let image = if adviser.case.facts.host.container {
        ". In a container, start from a `devel` image of `nvidia/cuda`"
    } else {
        ""
    };
    let get = format!(
        "Install the CUDA toolkit {version}{which}, without its driver, from https://developer.nvidia.com/cuda-toolkit-archive{image}"
    );
    // PyTorch's extensions go by `CUDA_HOME`, which CMake and most Makefiles do not read.
    let on_path = (!shows_torch)
        .then(|| Step::manual("For CMake or make, also put that `bin` first on `PATH`, and delete the `build` folder"));
    let has_conda_build = shows_torch && !adviser.on_windows() && cuda.is_none_or(|cuda| cuda.major() >= 12);
    let without_root = has_conda_build.then(|| toolkit_without_root(&version));
    [Step::manual(&get), name_it(&folder)].into_iter().chain(on_path).chain(without_root).collect()
}

fn for_xla(adviser: &Adviser) -> Fix {
    let built = adviser.context.described(adviser.speaker.unwrap_or(jax::ID)).and_then(|own| own.cuda);
    let of_toolkit = Step::manual(
        "Set `XLA_FLAGS=--xla_gpu_cuda_data_dir=` to the folder of the CUDA toolkit that this build uses, which has `nvvm` in it",
    );
    // Only releases for CUDA 11 or earlier print this path.
    let is_old = adviser.line_has(&["tensorflow/stream_executor/"]);
    if adviser.on_windows() && adviser.candidate.id() == CompilerMismatch {
        return Fix::manual(
            "Install a CUDA toolkit that knows the GPU, and put its `bin`, which has `ptxas.exe`, first on `PATH`: 11.1 or later for \
             an RTX 30, and 11.8 for an RTX 40",
        );
    } else if adviser.on_windows() || built.as_ref().is_some_and(|cuda| cuda.major() < 11) {
        return Fix::new([of_toolkit]);
    }
    let is_old = is_old || adviser.case.machine.cuda.as_ref().is_some_and(|driver| driver.major() < 12);
    if adviser.line_has(&["nvlink fatal"]) {
        return Fix::manual(
            "The `nvlink` on `PATH` is older than the `ptxas`. Take the old CUDA toolkit off `PATH`, or install the one that the \
             message names as the input's version (118 is 11.8), and put its `bin` first",
        );
    }
    let cuda = built.map_or(if is_old { 11 } else { 12 }, |cuda| cuda.major().clamp(11, 12));
    let wheel =
        install("Install NVIDIA's newest compiler for this CUDA", &format!("--upgrade nvidia-cuda-nvcc-cu{cuda}"));
    let point = Step::manual(
        "Set `XLA_FLAGS=--xla_gpu_cuda_data_dir=` to the wheel's folder, `site-packages/nvidia/cuda_nvcc`, and put its `bin` \
         first on `PATH`",
    );
    let newer = (adviser.module() != "tensorflow")
        .then(|| install("For a GPU that is newer than this JAX", "--upgrade jax[cuda12]"));
    Fix::new([wheel, point]).otherwise([of_toolkit].into_iter().chain(newer))
}

/// For a toolkit that refuses an architecture. `wanted` is the framework's CUDA.
fn for_architecture(adviser: &Adviser, wanted: Option<&Version>) -> Option<Fix> {
    let line =
        adviser.candidate.shown.first().filter(|_| adviser.line_has(&["gpu architecture", "gpu-architecture"]))?;
    let named = pattern!(r"(?i)(?:architecture|value)\W+(?:compute|sm)\\?_(\d{2,3})").captures(line.excerpt.around());
    let number = named.and_then(|found| found[1].parse().ok());
    let last = match number {
        None => "12 or 11",
        Some(..30) => "8",
        Some(..35) => "10.2",
        Some(..50) => "11.8",
        Some(..75) => "12.9",
        Some(number) => {
            let (major, minor) = first_cuda(Capability::sm(number)).max((11, 8));
            let least = Version::of(&[major, minor]);
            let renamed = (number == 101).then(|| Step::manual("With CUDA 13, write 110 for 101, or 11.0 for 10.1"));
            let others =
                Step::manual(&format!("If that is not your GPU's, keep the toolkit, and {ONLY_OWN_ARCHITECTURE}"));
            let wanted = wanted.filter(|own| **own >= least);
            let mut steps = toolkit(adviser, Some(wanted.unwrap_or(&least)));
            if wanted.is_none() && adviser.context.mentions(torch::ID) {
                let same = format!(
                    "If `torch.version.cuda` gives a later CUDA than {major}.{minor}, take that toolkit. If an earlier one, PyTorch has to be \
                     replaced too, which `gpuwhy fix torch` does for this GPU"
                );
                steps.push(Step::manual(&same));
            }
            return Some(Fix::new(steps).otherwise(renamed.into_iter().chain([others])));
        }
    };
    let fix = Fix::manual(&format!("This toolkit does not know that architecture, so {ONLY_OWN_ARCHITECTURE}"));
    Some(fix.otherwise([Step::manual(&format!("If it is your GPU's, compile with the toolkit of CUDA {last}"))]))
}

fn older_gcc(adviser: &Adviser) -> Option<Fix> {
    let line = adviser.candidate.shown.first()?;
    if !line.says(&["unsupported GNU", "maximum required version", "_Float32", "parameter packs"]) {
        return None;
    }
    // 12 is the one that the current releases of Debian and Ubuntu all have.
    let is_last = |major: &u32| {
        line.says(&[&format!("later than {major}")]) || adviser.line_has(&[&format!(", <{}.0", major + 1)])
    };
    let allowed = (4..=15).rev().find(is_last).map(|major| major.min(12));
    let major = allowed.unwrap_or(if line.says(&["parameter packs"]) { 10 } else { 11 });
    let name_it = format!(
        "Name it with `export CC=gcc-{major} CXX=g++-{major} CUDAHOSTCXX=g++-{major} NVCC_APPEND_FLAGS=\"-ccbin g++-{major}\"`, delete any \
         `build` folder, and compile again"
    );
    let of_conda = format!(
        "In conda, or where the system has no such package, run `conda install -c conda-forge gxx={major}`, and write `gcc` and `g++` \
         without their number"
    );
    let steps = [run("Install one that it accepts", &format!("sudo apt install g++-{major}")), Step::manual(&name_it)];
    Some(Fix::new(steps).otherwise([Step::manual(&of_conda)]))
}

fn toolkits_assembler(adviser: &Adviser, lead: &str) -> Step {
    let description = format!("{lead} use the assembler of a CUDA toolkit that knows the GPU");
    adviser.set(&description, "TRITON_PTXAS_PATH", "/usr/local/cuda/bin/ptxas")
}

pub fn cuda(adviser: &Adviser) -> Option<Fix> {
    let both = adviser.context.log.first(compiler_mismatch::TOOLKIT_AND_TORCH);
    let wanted = both.and_then(|line| line.version(1)).or_else(|| adviser.torch_cuda());
    if let Some(fix) = for_architecture(adviser, wanted.as_ref()).or_else(|| older_gcc(adviser)) {
        return Some(fix);
    } else if adviser.line_has(&["ptxas"]) && (adviser.module() == "triton" || adviser.speaker == Some(torch::ID)) {
        if adviser.on_windows() {
            let newer = "Install a Triton that brings its own assembler, with the PyTorch that it is for: 3.3 with 2.7 is the first for an RTX 50";
            return Some(
                Fix::new([install(newer, "--upgrade triton-windows")])
                    .otherwise([Step::manual("Run it without `torch.compile` or `--compile`")]),
            );
        }
        return Some(Fix::new([toolkits_assembler(adviser, "Have Triton")]).otherwise(adviser.replace_torch().steps));
    } else if adviser.speaker.is_none() && adviser.line_has(&["a' is not defined for option"]) {
        let mut for_xla = for_xla(adviser).steps;
        lead_with(&mut for_xla, "In JAX or TensorFlow");
        return Some(
            Fix::new([toolkits_assembler(adviser, "In a program on PyTorch, have Triton")]).otherwise(for_xla),
        );
    } else if adviser.candidate.symptom.is_none_or(|symptom| symptom.by == Some(tensorflow::ID))
        && !adviser.has(compiler_missing::NO_NVCC)
        && !adviser.line_has(&["FlashAttention"])
        || adviser.line_has(&["ptx"]) && matches!(adviser.speaker, Some(jax::ID | tensorflow::ID))
    {
        return Some(for_xla(adviser));
    }
    let found = both.and_then(|line| line.version(0)).map(|cuda| cuda.pair());
    let index = found.map(|cuda| {
        [(13, 0), (12, 8), (12, 6), (12, 4), (12, 1), (11, 8)].into_iter().find(|own| *own <= cuda && own.0 == cuda.0)
    });
    let for_11 = || {
        vec![Step::manual(
            "Install a PyTorch for your toolkit's CUDA 11, such as `torch==1.13.1+cu117`, from PyTorch's index",
        )]
    };
    let other_torch = match index.flatten() {
        Some(cuda) => torch_from("Install the one for your toolkit", &torch_index(cuda)),
        None if found.is_some_and(|cuda| cuda.0 == 11) => adviser.early_torch().map_or_else(for_11, |fix| fix.steps),
        None => Vec::new(),
    };
    let toolkit = toolkit(adviser, wanted.as_ref());
    if adviser.has(compiler_missing::IN_SAMPLER) && adviser.shows_program("vllm") && !adviser.shows_program("sglang") {
        let own_sampler = adviser.set("Have vLLM use its own sampler, which needs no `nvcc`", VLLM_SAMPLER, "0");
        return Some(Fix::new([own_sampler]).otherwise(toolkit));
    } else if adviser.has(compiler_missing::IN_DEEPSPEED_IMPORT) && adviser.has(compiler_missing::NO_NVCC) {
        return Some(Fix::new(toolkit).otherwise([Step::manual(NEWER_DEEPSPEED)]));
    }
    // A toolkit before 11 knows neither today's cards nor today's compilers.
    let is_too_old = wanted.is_some_and(|cuda| cuda.major() < 11) && !other_torch.is_empty();
    Some(if is_too_old { Fix::new(other_torch).otherwise(toolkit) } else { Fix::new(toolkit).otherwise(other_torch) })
}
