//! PyTorch. It links its CUDA libraries, so one that is missing stops the import. `torch/__init__.py` first loads
//! `libtorch_global_deps.so`, and preloads libraries from `sys.path` by a list that is read from the file itself.

pub mod add_ons;
mod other_gpus;
mod windows;

use std::collections::HashMap;

use itertools::{Itertools, iproduct};

use crate::advice::installer::requirement;
use crate::advice::pip;
use crate::facts::{
    Behaviour, Build, Companion, Fact, Facts, Install, LoadStep, Maker, Need, Open, Os, Rocm, Role, stem,
};
use crate::logs::{Message, Shown, messages};
use crate::model::{
    About, Builds, ControlVariables, Effect, Inspection, Machine, Package, Reactions, Site, WheelRequest,
};
use crate::package_id::PackageId;
use crate::packages::shared::rocm;
use crate::packages::shared::source::{assigned, keyed, literals, required_cudnn};
use crate::report::Step;
use crate::vendors::nvidia::libraries::{driver_name, name_on};
use crate::vendors::{apple, intel};
use crate::version::{BuildCuda, Version};

pub const ID: PackageId = PackageId("torch");

const ADD_ONS: &[&str] = &["torchvision", "torchaudio"];

const ABOUT: About = About {
    id: ID,
    title: "PyTorch",
    aliases: &["pytorch"],
    modules: ADD_ONS,
    related: &["torch", "torchvision", "torchaudio"],
    variants: &["torch"],
    add_ons: ADD_ONS,
    own_libraries: &["torch", "c10", "shm"],
    mapped_files: &["torch_python."],
    variables: &[("PYTORCH_NVML_BASED_CUDA_CHECK", "makes `torch.cuda.is_available()` ask NVML instead of CUDA")],
    how_to_choose_gpu: Some(
        "Move PyTorch's model and data with `.to(\"cuda\")`, or give Lightning `accelerator=\"gpu\"`",
    ),
    builds: Builds {
        shares_cudnn: true,
        has_own_index: true,
        conda: Some(("pytorch", "cuda*")),
        conda_files: Some("pytorch"),
        ..Builds::BLANK
    },
    controls: ControlVariables { tells_placement: true, ..ControlVariables::BLANK },
    starts: &["cuda.is_available", "cuda.init", "cuda.current_device", "cuda.set_device", "cuda.get_device_name"],
    one_liner: "import torch; print(torch.cuda.is_available())",
    has_trial: true,
    newest_known: Some((2, 16)),
    messages: MESSAGES,
    ..About::BLANK
};

messages! {
    SPEAKS [
        "^PyTorch version", "ComfyUI", "^vllm", "kohya", "ultralytics", "^diffusers", "Loading checkpoint shards",
        "-packages/torch/", "torch.cuda", "torch.Tensor", "torch._C", "c10::", "/aten/src/", "import torch",
        "Torch not compiled", "Found no NVIDIA driver on your system", "GPU available: {True|False}~used", "accelerator device:", "torch.OutOfMemoryError",
        "RuntimeError: {CUDA error: CUBLAS_STATUS|CUDA error: no kernel image|cuDNN error: CUDNN_STATUS|HIP error:}", "torch.AcceleratorError",
        "TORCH_USE_{CUDA|HIP}_DSA", "kernel errors might be asynchronously reported",
        "The NVIDIA driver on your system is too old", "No CUDA GPUs are available", "before calling NumCudaDevices",
        "CUDA unknown error - this may be due", "Cannot re-initialize CUDA in forked subprocess", "DefaultCPUAllocator:",
        "Attempting to unscale FP16 gradients", "Watchdog caught collective operation timeout",
    ].shows(ID, Shown::Present);
    /// Words that suggest PyTorch, but that other programs print too, as in a model's tags.
    HINT ["^PyTorch", "stable{-|_| }diffusion", "safetensors", "^Unsloth", "Setting ds_accelerator to"].names_software();
    BUILT_WITH_CUDA ["CUDA used to build PyTorch: {v}", "torch.version.cuda {:|=} {v}"];
    VERSION ["^{PyTorch|torch}{| version}{|:|-|==} {w}", "torch.__version__ {:|=} {w}"];
    /// xFormers names the PyTorch that it was built for, and then this one.
    INSTALLED ["(you have {w}) Python", "with CUDA ~ (you have {w})"];
    ARCHITECTURES [];
    /// Only a build with GPU code asks NVML.
    NO_NVML ["UserWarning: Can't initialize NVML"];
    /// The trainer of Transformers says this without any GPU too, and adds the second part only where it has one.
    TRAINER_LACKS_BF16 ["Your setup doesn't support bf16/gpu"];
    TRAINER_NEEDS_AMPERE ["Your setup doesn't support bf16/gpu…Ampere"];
    /// Lightning says this once every process of a job has joined.
    RANKS_HAVE_MET ["All distributed processes registered"];
    HAS_GPU [
        "^CUDA:0 ({NVIDIA|Tesla|GeForce}", "^CUDA:{v} (~~, {v}MiB)", "Set vram state to: {NORMAL|HIGH|LOW|NO}_VRAM", "Set vram state to: SHARED", "TORCH CUDA version installed and working", "VAE load device: {cuda|mps}",
        "LOCAL_RANK: 0 - CUDA_VISIBLE_DEVICES: [0",
        "torch.cuda.is_available(){:|=|==|->|=>|returns|is} True", "GPU available: True~used: True",
        "accelerator device{|:} {cuda|mps}", "Device set to use {cuda|mps}", "device=cuda:{v})", "device(type=cuda",
    ].shows(ID, Shown::HasGpu);
    NO_GPU [
        "cuda.is_available(){:|=|==|->|=>|#|returns|returned|is|gives} False", "cuda.is_available(){is still|still returns|always returns} False",
        "+rocm…ROCm available: False", "torch.cuda.is_available{:|=} False", "torch.cuda.device_count(){:|=|==|->|=>|returns|is} 0$",
        "Torch is not able to {use|access} GPU", "FP16 is not supported on CPU; using FP32",
        "{addmm_impl_cpu_|LayerNormKernelImpl|slow_conv2d_cpu} not implemented for Half",
        "CUDA is not available. Disabling", "No supported gpu backend found",
        "{CUDA|GPU}Accelerator can not run on your system", "but your machine only has: []",
        "ProcessGroupNCCL is only supported with GPUs, no GPUs found", "nccl2 requires at least one CUDA device", "No CUDA runtime is found, using CUDA_HOME",
        "You have asked for native AMP on CPU", "but no accelerator is found",
        "Your device does not support the current version of Torch/CUDA", "{Neither CUDA nor MPS are|CUDA not} available - defaulting to CPU",
        "mixed precision requires a GPU", "can only be used on CUDA devices", "No supported Nvidia GPU found",
        "0 active drivers ([]). There should only be one", "Flash Attention 2 is not available on CPU",
        "Python-{v} torch-{v}+cu{v} CPU", "Python-{v} torch-{v} CPU", "^Install {pip|git|other}…CUDA None$",
        "{_cpu|_cpu_|_weights_cubic} not implemented for Half", "GPU is required to {quantize|run AWQ}",
    ].shows(ID, Shown::NoGpu);
}

pub struct Torch;

/// The pairs of a wheel's folder and a file pattern in a piece of source, as (folder, "libcudnn.so").
fn patterns(source: &str) -> Vec<(&str, &str)> {
    let literals = literals(source);
    let pairs = literals.windows(2).filter(|pair| pair[1].starts_with("lib"));
    pairs.filter_map(|pair| Some((pair[0], pair[1].split_once(".*")?.0))).collect()
}

/// The file that PyTorch's pattern finds.
fn preload(site: &Site, init: &str, cuda: &BuildCuda, (wheel, name): (&str, &str)) -> Option<String> {
    let mut folders = vec![format!("nvidia/{wheel}"), wheel.to_owned()];
    if init.contains("cu{maj_cuda_version}") {
        folders.insert(1, format!("nvidia/cu{}", cuda.major()));
    }
    let is_numbered = |rest: &str| rest.starts_with('.') && rest.ends_with(|c: char| c.is_ascii_digit());
    iproduct!(&site.python.path, &folders).find_map(|(entry, folder)| {
        let folder = format!("{entry}/{folder}/lib");
        let file =
            site.files.list(&folder).into_iter().find(|file| file.strip_prefix(name).is_some_and(is_numbered))?;
        Some(format!("{folder}/{file}"))
    })
}

fn global_deps(site: &Site, folder: &str, cuda: Option<&BuildCuda>) -> LoadStep {
    let first = Open::new(format!("{folder}/lib/libtorch_global_deps.so"), Need::Import).global();
    let init = site.read(folder, "__init__.py").unwrap_or_default();
    let (Some(cuda), Some(start)) = (cuda, init.find("def _preload_cuda")) else { return first.into() };
    let loader = init[start..].split("\nif (USE_RTLD_GLOBAL").next().unwrap_or_default();
    let (on_success, on_failure) = loader.split_once("except OSError").unwrap_or((loader, ""));
    let mut all = patterns(on_failure);
    // Until 2.9 each branch has its own list. Later releases share one, defined above both.
    let early = patterns(on_success);
    if all.is_empty() {
        all.clone_from(&early);
    }
    if all.is_empty() {
        all = vec![("cublas", "libcublas.so"), ("cudnn", "libcudnn.so")];
    }
    let each = early.iter().chain(&all).unique();
    let found: HashMap<_, _> =
        each.filter_map(|pattern| Some((pattern, preload(site, &init, cuda, *pattern)?))).collect();
    let opens = |patterns: &[(&str, &str)], need| {
        patterns.iter().filter_map(|pattern| found.get(pattern)).map(|path| Open::new(path, need)).collect()
    };
    LoadStep::Retry { first, then: opens(&early, Need::Nothing), rescue: opens(&all, Need::Import) }
}

fn oldest_cudnn(site: &Site, folder: &str) -> Fact<Version> {
    let macros = site.read(folder, "include/caffe2/core/macros.h").unwrap_or_default();
    if let Some(version) = keyed(&macros, "\"CUDNN_VERSION").and_then(Version::parse) {
        return Fact::known(version, "its build settings");
    }
    let pinned = site.package_in(folder, |name| name == "torch").and_then(required_cudnn);
    pinned.map_or(Fact::Absent, |version| Fact::known(version, "the cuDNN that its package requires"))
}

/// `source` is that of `version.py`.
fn build(site: &Site, folder: &str, source: &str) -> Build {
    if assigned(source, "__version__").is_none() {
        Build::Unknown { why: "its `version.py` cannot be read".into() }
    } else if let Some(hip) = assigned(source, "hip") {
        let version = Version::parse(assigned(source, "rocm").unwrap_or(hip));
        rocm::with(site, Rocm { version, ..Rocm::default() })
    } else if let Some(cuda) = assigned(source, "cuda").and_then(Version::parse) {
        Build::Cuda { cuda: Some(BuildCuda(cuda)), cudnn: oldest_cudnn(site, folder) }
    } else if site.os == Os::Linux && other_gpus::level_zero(site, folder).is_some() {
        Build::Xpu
    } else if assigned(source, "xpu").is_some() || site.package("intel-extension-for-pytorch").is_some() {
        Build::Other { platform: "Intel GPUs".into() }
    } else {
        Build::Cpu
    }
}

/// The CUDA of a label such as `0.20.1+cu124`.
fn labelled_cuda(version: &str) -> Option<BuildCuda> {
    let number: u32 = version.split_once("+cu")?.1.parse().ok()?;
    Some(BuildCuda(Version::of(&[number / 10, number % 10])))
}

fn add_on(site: &Site, name: &str) -> Option<Companion> {
    let folder = site.folder(name)?;
    let package = site.package_in(folder, |package| package == name)?;
    let source = site.read(folder, "version.py").unwrap_or_default();
    let version = assigned(&source, "__version__").unwrap_or(&package.version);
    Some(Companion {
        cuda: labelled_cuda(version),
        cpu_only: version.ends_with("+cpu"),
        ..Companion::new(name, Some(version.to_owned()), Role::AddOn, package.requires.get("torch").cloned())
    })
}

impl Package for Torch {
    fn about(&self) -> &About {
        &ABOUT
    }

    fn inspect(&self, site: &Site, folder: &str) -> Inspection {
        let source = site.read(folder, "version.py").unwrap_or_default();
        let package = site.package_in(folder, |name| self.is_distribution(name));
        let version = package.map(|package| package.version.as_str()).or(assigned(&source, "__version__"));
        let mut install = Install::new(ID, folder, version.map(str::to_owned), build(site, folder, &source));
        install.companions.extend(ADD_ONS.iter().filter_map(|name| add_on(site, name)));
        if site.read(folder, "backends/cudnn/__init__.py").is_some_and(|source| source.contains("91100")) {
            install.behaviours.insert(Behaviour::RejectsOldGpusForCudnn);
        }

        let mut plan = Vec::new();
        if install.rocm().is_some() {
            plan.extend(other_gpus::rocm_preloads(site, folder).into_iter().map(LoadStep::from));
        }
        if install.version.is_some() {
            match site.os {
                Os::Linux => plan.push(global_deps(site, folder, install.cuda())),
                Os::Windows => plan.extend(windows::plan(site, folder, install.cuda())),
            }
            plan.push(Open::new(site.extension(&format!("{folder}/_C")), Need::Import).into());
        }
        if install.cuda().is_some() {
            // The runtime opens the driver. Old releases have it compiled into `libc10_cuda`.
            let c10 = name_on(site.os, "libc10_cuda.so");
            let linked = site.files.needed(&format!("{folder}/lib/{c10}")).unwrap_or_default();
            let runtime = linked.iter().find(|name| stem(name) == "cudart").unwrap_or(&c10);
            plan.push(Open::new(driver_name(site.os), Need::Nothing).by(runtime).into());
        }
        let path = |file| format!("{folder}/lib/{}", name_on(site.os, file));
        let code_files = match install.build {
            Build::Rocm(_) => vec![path("libtorch_hip.so")],
            _ => vec![path("libtorch_cuda_cu.so"), path("libtorch_cuda.so")],
        };
        if matches!(install.build, Build::Xpu) {
            plan.extend(other_gpus::level_zero(site, folder).into_iter().flatten().map(LoadStep::from));
        }
        Inspection { plan, code_files, ..install.into() }
    }

    fn reactions(&self, _: &Install, facts: &Facts, machine: &Machine) -> Reactions {
        // With this variable `is_available` counts NVML's devices, and CUDA first fails when it is used.
        let asks_nvml = facts.variable("PYTORCH_NVML_BASED_CUDA_CHECK") == Some("1");
        let counted = facts.driver.nvml.value().is_some_and(|nvml| !nvml.gpus.is_empty());
        let effect = if asks_nvml && counted && machine.maker == Maker::Nvidia && !machine.all_hidden() {
            Effect::FailsOnWork
        } else {
            Effect::FallsBack
        };
        Reactions { no_device: effect, old_driver: effect, ..Reactions::default() }
    }

    fn one_liner(&self, install: &Install) -> String {
        let backend = match install.build {
            Build::Xpu => "xpu",
            Build::Metal(_) => "backends.mps",
            _ => "cuda",
        };
        ABOUT.one_liner.replace("cuda", backend)
    }

    fn finds_wheels(&self, _: &Version) -> bool {
        true
    }

    fn with_libraries(&self, release: &str, _: u32) -> Option<WheelRequest> {
        Some(WheelRequest::exactly("torch", release))
    }

    fn add_on_requirement(&self, add_on: &str, release: &Version) -> String {
        add_ons::requirement(add_on, release)
    }

    /// Source: PyTorch's guide for Intel's GPUs.
    fn steps_for_vendor(&self, vendor: &str, _: Os) -> Option<Vec<Step>> {
        let (all, index) = ([ABOUT.variants, ADD_ONS].concat(), requirement::index("xpu"));
        let from_index = [&all[..], &["--index-url", &index]].concat();
        match vendor {
            apple::NAME => Some(vec![Step::manual(
                "Ask for Apple's GPU instead: the device `mps` in place of `cuda`. In an application, take its newest release or its branch for Macs, or put its calls of `torch.cuda` behind `torch.cuda.is_available()`",
            )]),
            intel::NAME => Some(vec![
                pip::uninstall(pip::REMOVE_FIRST, &all),
                pip::install("Install the build for Intel's Arc and Data Center GPUs", &from_index),
                Step::manual("Ask for the device `xpu` in the program"),
            ]),
            _ => None,
        }
    }
}
