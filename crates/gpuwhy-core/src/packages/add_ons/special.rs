//! The short rules of single add-ons. Source: the Python code in their wheels.

use super::row::{Group, Reading};
use crate::facts::{Behaviour, Build, Fact, Install, Lack, Need, NvccFor, Os, stem};
use crate::model::Site;
use crate::package_id::PackageId;
use crate::packages::shared::source::assigned;
use crate::text::{file_name, parent};
use crate::vendors::nvidia::libraries::{driver_name, name_on};
use crate::version::{BuildCuda, Version};

pub const SGLANG_KERNELS: PackageId = PackageId("sgl_kernel");
pub const SGLANG_ON_CPU: &str = "SGLANG_USE_CPU_ENGINE";
pub const DEEPSPEED_DEVICE: &str = "DS_ACCELERATOR";
pub const DEEPSPEED_UNCHECKED: &str = "DS_IGNORE_CUDA_DETECTION";
pub const LLAMA_FOLDER: &str = "LLAMA_CPP_LIB_PATH";
pub const OPENCL_FOLDER: &str = "OCL_ICD_VENDORS";
pub const OPENCL_FILES: &str = "OCL_ICD_FILENAMES";

const ANY_CUDA: Build = Build::Cuda { cuda: None, cudnn: Fact::Absent };

fn cuda_build(cuda: Version, cudnn: Fact<Version>) -> Build {
    Build::Cuda { cuda: Some(BuildCuda(cuda)), cudnn }
}

/// A variable that names a toolkit comes before `PATH`. NVIDIA's wheel with `nvcc` is not searched.
pub fn missing_nvcc(site: &Site, purpose: NvccFor) -> Option<Lack> {
    let named = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(|name| site.variables.get(name))
        .find(|root| !root.is_empty());
    let path = format!("{}/bin/nvcc", named.map_or("/usr/local/cuda", String::as_str));
    let is_there = site.files.exists(&path) || named.is_none() && site.files.has_program("nvcc");
    (!is_there && site.os == Os::Linux).then_some(Lack::Nvcc { path, purpose })
}

/// Whether FlashInfer is installed without a wheel that has its kernels compiled.
pub fn flashinfer_compiles(site: &Site) -> bool {
    let has_kernels = site.has_on_path("flashinfer_jit_cache") || site.has_on_path("flashinfer/data/aot");
    site.has_on_path("flashinfer") && !has_kernels
}

/// Without its kernels it is only a client, which needs no PyTorch.
pub fn sglang(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    if site.variables.get(SGLANG_ON_CPU).is_some_and(|value| value == "1") {
        reading.set_build(Build::Unknown { why: format!("`{SGLANG_ON_CPU}` has it take its engine for the CPU") });
    } else if site.files.exists(&format!("{}/kernels/jit", reading.install.location)) {
        reading.install.lacks(missing_nvcc(site, NvccFor::Kernels));
    } else if reading.install.since(0, 5) && flashinfer_compiles(site) {
        reading.install.lacks(missing_nvcc(site, NvccFor::SomeKernels));
    }
    site.has_on_path(SGLANG_KERNELS.module())
}

/// From 0.14.1 to 0.19.4, importing it asks each of its operations whether it could be compiled.
pub fn deepspeed(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let Some(release) = reading.install.release().map(|release| release.triple()) else { return true };
    let is_off =
        release >= (0, 18, 9) && site.variables.get(DEEPSPEED_UNCHECKED).is_some_and(|value| !value.is_empty());
    if site.variables.get(DEEPSPEED_DEVICE).is_some_and(|device| device != "cuda") {
        reading.set_build(Build::Unknown { why: format!("`{DEEPSPEED_DEVICE}` has it take another device") });
    } else if ((0, 14, 1)..(0, 19, 5)).contains(&release) && !is_off {
        reading.install.lacks(missing_nvcc(site, NvccFor::Import));
    }
    true
}

/// For a package that compiles at its first use what it has not brought. Only on Linux is `nvcc` looked for.
fn compiled_or_compiles(site: &Site, reading: &mut Reading, is_compiled: bool) -> bool {
    if !is_compiled {
        reading.install.lacks(missing_nvcc(site, NvccFor::Kernels));
    }
    is_compiled || site.os == Os::Linux
}

pub fn flashinfer(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let is_compiled = !reading.groups.is_empty() || !flashinfer_compiles(site);
    compiled_or_compiles(site, reading, is_compiled)
}

/// Its wheel on the default index has only sources.
pub fn gsplat(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let is_compiled = !reading.groups.is_empty();
    compiled_or_compiles(site, reading, is_compiled)
}

/// Releases without a library of their own have their attention from `mslk`.
pub fn xformers(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let folder = &reading.install.location;
    let wants_mslk = site.read(folder, "ops/__init__.py").is_some_and(|source| source.contains("mslk"));
    let has_mslk = site.has_on_path("mslk");
    reading.install.lacks((wants_mslk && !has_mslk).then(|| Lack::Module { name: "mslk".into() }));
    true
}

/// Releases that decode images import without FFmpeg, and so without the files that link to it.
pub fn torchcodec(_: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let is_for_images = |group: &Group| group.files.iter().any(|file| stem(file_name(file)) == "torchcodec_image");
    if reading.groups.iter().any(is_for_images) {
        reading.groups.retain(is_for_images);
    }
    true
}

/// ggml's backends are libraries beside llama.cpp's own. One that does not load is passed over in silence.
pub fn llama_cpp(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let library = |folder: &str, name: &str| format!("{folder}/{}", name_on(site.os, &format!("lib{name}.so")));
    if let Some(folder) = site.variables.get(LLAMA_FOLDER) {
        reading.groups = vec![Group::by_rule(vec![library(folder, "llama")], Need::Import)];
    }
    let Some(main) = reading.groups.first().and_then(|group| group.files.first()) else { return true };
    let backend = |name| Some(library(parent(main), name)).filter(|path| site.files.exists(path));
    let others = [("ggml-hip", "AMD's ROCm"), ("ggml-vulkan", "Vulkan"), ("ggml-sycl", "Intel GPUs")];
    if let Some(path) = backend("ggml-cuda") {
        reading.groups.push(Group::by_rule(vec![path], Need::Listing));
    } else if let Some((_, platform)) = others.into_iter().find(|(name, _)| backend(name).is_some()) {
        reading.set_build(Build::Other { platform: platform.into() });
    }
    true
}

/// Whether OpenCL's loader would find NVIDIA's driver.
fn has_opencl_driver(site: &Site) -> bool {
    let names_nvidia = |text: &str| text.contains("nvidia");
    let folder = site.variables.get(OPENCL_FOLDER).map_or("/etc/OpenCL/vendors", String::as_str);
    let entries = site.files.list(folder).into_iter().filter(|name| name.ends_with(".icd"));
    let mut texts =
        entries.filter_map(|name| site.read(folder, &name)).chain(site.variables.get(OPENCL_FILES).cloned());
    texts.any(|text| names_nvidia(&text))
}

/// Its wheel has no CUDA, and reaches a GPU through OpenCL. Only on Linux do its files show that.
pub fn lightgbm(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    const OPENCL_LEARNER: &str = "_ZN8LightGBM14GPUTreeLearner12GPUHistogramEib";
    let Some(library) = reading.groups.first().and_then(|group| group.files.first()) else { return false };
    if site.files.exports(library, OPENCL_LEARNER) {
        reading.set_build(ANY_CUDA);
        reading.install.behaviours.insert(Behaviour::UsesOpenCl);
        reading.install.lacks((!has_opencl_driver(site)).then_some(Lack::OpenCl));
    }
    site.os == Os::Linux
}

/// Recent releases are Python alone, and have their compiled code in `pylibcudf`.
pub fn cudf(_: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    if let Some(native) = reading.install.native.as_mut().filter(|_| reading.groups.is_empty()) {
        native.host = Some(PackageId("pylibcudf"));
    }
    true
}

/// Numba compiles its kernels with NVVM. The distribution `numba-cuda` also finds that in NVIDIA's wheels.
pub fn numba(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    reading.set_build(ANY_CUDA);
    reading.groups.clear();
    reading.opens.push((driver_name(site.os).into(), Need::Nothing));
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(|name| site.variables.get(name).cloned());
    let mut roots: Vec<String> = toolkits.chain([site.python.prefix.clone(), "/usr/local/cuda".into()]).collect();
    if site.package("numba-cuda").is_some() {
        let wheels = |nvidia| ["cuda_nvcc", "cu13"].map(|wheel| format!("{nvidia}/{wheel}"));
        roots.extend(site.folders("nvidia").iter().flat_map(wheels));
    }
    let inside = ["nvvm/lib64", "nvvm/bin", "nvvm/bin/x64", "lib", "Library/bin", "Library/nvvm/bin", "bin/x86_64"];
    let folders = roots.iter().flat_map(|root| inside.map(|folder| format!("{root}/{folder}")));
    let mut files = folders.chain(["/usr/lib/x86_64-linux-gnu".into()]).flat_map(|folder| site.files.list(&folder));
    let has_nvvm = files.any(|name| stem(&name) == "nvvm");
    reading.install.lacks((!has_nvvm).then_some(Lack::Nvvm));
    true
}

/// Releases that take no libraries from NVIDIA's wheels open them by the names that have no version.
pub fn paddle(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let source = site.read(&reading.install.location, "version/__init__.py").unwrap_or_default();
    let version = |name| assigned(&source, name).and_then(Version::parse);
    let Some(cuda) = version("cuda_version") else { return true };
    let cudnn = version("cudnn_version").map(|cudnn| Version::of(&[cudnn.major()]));
    reading.set_build(cuda_build(cuda, cudnn.map_or(Fact::Absent, |cudnn| Fact::known(cudnn, "its `version` module"))));
    if site.os == Os::Linux && assigned(&source, "with_pip_cuda_libraries") != Some("ON") {
        for name in ["libcudnn.so", "libcublas.so"] {
            let in_toolkit = site.existing("/usr/local/cuda/lib64", &[name]);
            reading.opens.push((in_toolkit.unwrap_or(name.into()), Need::Work));
        }
    }
    true
}
