//! What is known of an add-on beyond what is known of any package.

use serde::{Deserialize, Serialize};

use crate::package_id::PackageId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Native {
    /// The package that it imports first, and whose libraries it then finds loaded.
    pub host: Option<PackageId>,
    /// Whether it is compiled against that one.
    pub links_host: bool,
    /// Whether it may load only one of several files, or none, and nothing tells which.
    pub is_guess: bool,
    /// Whether it works without its GPU code, as far as can be told. That code is then for some further operations.
    pub is_code_optional: bool,
    /// Those of its extras whose names say that they are for the GPU, and that are not installed.
    pub extras: Vec<String>,
    /// The names by which it is imported.
    pub modules: Vec<String>,
    pub lacks: Vec<Lack>,
}

/// Something that an add-on needs, and that is not a library which the loader looks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Lack {
    /// `named` is the value of `CC`.
    CCompiler {
        named: Option<String>,
    },
    PythonHeaders {
        path: String,
    },
    /// The name `libcuda.so`, by which a linker asks for the driver's library in this folder.
    DriverLink {
        folder: String,
    },
    /// The driver's library, which is in this folder, is neither in the loader's cache nor on `LD_LIBRARY_PATH`.
    DriverInCache {
        folder: String,
    },
    /// NVIDIA's compiler library.
    Nvvm,
    /// The toolkit's compiler, which it would run from this path.
    Nvcc {
        path: String,
        #[serde(default)]
        purpose: NvccFor,
    },
    /// NVIDIA's entry among OpenCL's drivers.
    OpenCl,
    /// A Python package, without which some of its operations are missing.
    Module {
        name: String,
    },
    /// Its own library for its host's CUDA. `present` are those that it has.
    FileForCuda {
        wanted: String,
        present: Vec<String>,
    },
    /// The file that a variable has chosen is not there, or is for another CUDA than its host's.
    Override {
        variable: String,
        file: String,
        exists: bool,
    },
}

/// What a package runs `nvcc` for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NvccFor {
    #[default]
    Kernels,
    /// Those of some models and GPUs.
    SomeKernels,
    /// To learn its version, as the package is imported where there is a GPU.
    Import,
    /// vLLM's use of FlashInfer. `samples` says whether it is set to sample with that.
    FlashInfer { samples: bool },
}
