//! Libraries that are not CUDA's: the system's, a program's own, and those of a framework itself.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::causes::harmless;
use crate::logs::setting;
use crate::packages::{programs, tensorflow, torch};
use crate::report::CauseId::*;
use crate::vendors::amd;
use crate::vendors::nvidia::messages::JETSON;

const NEWER_UNSLOTH: &[Advice] = &[Install(
    "Install the newest, with a bitsandbytes that finds PyTorch's own",
    "--upgrade --no-deps unsloth unsloth_zoo bitsandbytes",
)];
const LINK_CUDA: &[Advice] = &[Say("Give `sudo ldconfig` the folders that have `libcuda.so` and `libcudart.so`")];

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[LibraryShadowed, PackageBroken], "PyTorch's libraries are mixed with those of another copy of it",
        &["lib{torch|torch_python|torch_cpu|torch_cuda|caffe2|c10|c10_cuda|shm|ATen}.so{|.1}: undefined symbol: {_Z|Py|TH}"])
        .by("torch").accounts_for(&[CompanionMismatch])
        .fix(&[Unset("Keep a separate libtorch from being found first; `ldconfig -p | grep libc10` shows one that the system has", "LD_LIBRARY_PATH")])
        .or(&[Say("Remove every PyTorch that `pip list` and `conda list` show, and any `site-packages/torch` that is left. Then \
                   install one, with `gpuwhy fix --install torch`")]),
    row(&[LibraryMissing], "a package is linked with libnuma, which small images leave out",
        &["libnuma.so.1: cannot open shared object"])
        .fix(&[Run("Install it", "sudo apt install libnuma1")]),
    row(&[LibraryMissing], "a package is linked with GCC's OpenMP, which small images leave out",
        &["libgomp.so.1: cannot open shared object"])
        .fix(&[Run("Install it", "sudo apt install libgomp1")]),
    row(&[LibraryMissing], "a package is linked with InfiniBand's library",
        &["ImportError: libibverbs.so.1: cannot open shared object"])
        .fix(&[Run("Install it, which needs no such hardware", "sudo apt install libibverbs1")]),
    row(&[LibraryMissing], "a package is linked with OpenCL's loader",
        &["libOpenCL.so.1: cannot open shared object"])
        .vague().fix(&[Run("Install it", "sudo apt install ocl-icd-libopencl1")]),
    row(&[LibraryNotOnPath], "a package is linked with Python's own library, which the loader does not find",
        &["libpython3.~: cannot open shared object"])
        .fix(&[Say("In a conda environment, run `export LD_LIBRARY_PATH=$CONDA_PREFIX/lib:$LD_LIBRARY_PATH` before Python starts")])
        .or(&[Say("Elsewhere, use the Python that the file is named for, and install its library, as in `sudo apt install libpython3.12`")]),
    row(&[LibraryNotOnPath], "on NixOS, the wheels of an installer do not find the system's libraries",
        &["lib{stdc++|z}.so.{v}: cannot open shared object"])
        .when(|log| log.has(setting::NIX))
        .fix(&[Say("Start it from a shell with `LD_LIBRARY_PATH = \"${pkgs.stdenv.cc.cc.lib}/lib:${pkgs.zlib}/lib:/run/opengl-driver/lib\"`")]),
    row(&[LibraryNotOnPath, LibraryMissing], "Unsloth cannot load CUDA's libraries",
        &["CUDA is not linked properly"])
        .for_cuda().vague().when_crashed().fix(NEWER_UNSLOTH).or(LINK_CUDA),
    row(&[LibraryNotOnPath, LibraryMissing], "Unsloth cannot load CUDA's libraries for bitsandbytes or Triton, and goes on",
        &["Unsloth: CUDA is not linked properly"])
        .for_cuda().vague().warning().when(|log| !log.has(setting::CRASH)).fix(NEWER_UNSLOTH).or(LINK_CUDA),
    row(&[LibraryMissing], "PyTorch reads the GPU's load and memory with a package that is not installed",
        &["{nvidia-ml-py|pynvml} does not seem to be installed or it can't be imported"])
        .fix(&[Install("Install it", "nvidia-ml-py")]),
    row(&[WrongEnvironment, LibraryMissing], "this Python has no TensorRT, which JetPack installs only for the system's Python",
        &["No module named tensorrt$"])
        .when(|log| log.has(JETSON) && log.has(setting::CRASH)).accounts_for(&[WrongEnvironment])
        .settled_by(Say("See whether `/usr/bin/python3 -c 'import tensorrt'` works"))
        .fix(&[Say("Make the environment with `/usr/bin/python3 -m venv --system-site-packages`")])
        .or(&[Run("Install JetPack's libraries", "sudo apt install nvidia-jetpack")]),
    row(&[LibraryNotOnPath], "the program does not find its own libraries",
        &["loading shared libraries: lib{ggml|llama|mllama|mtmd|whisper}~: cannot open"])
        .fix(&[Say("Keep the whole release in one folder, and name that: `export LD_LIBRARY_PATH=FOLDER:$LD_LIBRARY_PATH`. \
                    After `cmake --install`, run `sudo ldconfig`")]),
    row(&[LibraryMissing], "ggml's backend for CUDA does not load, mostly for lack of CUDA's libraries",
        &["{load_backend|ggml_backend_load_best}: failed to load…ggml-cuda.{dll|so}"])
        .by("llama.cpp").goes_on().vague().for_cuda()
        .fix(&[Say("On Windows, unpack the release's `cudart` archive beside the program. On Linux, install the CUDA libraries \
                    that `ldd libggml-cuda.so` does not find")]),
    row(&[PackageBroken, LibraryNotOnPath], "ONNX Runtime does not find the libraries of its own providers",
        &["{libonnxruntime_providers_shared|libonnxruntime_providers_cuda}.so: cannot open shared object"])
        .by("onnxruntime").vague()
        .fix(&[Say("Install the newest package for the GPU (`onnxruntime-gpu`, or NuGet's `Microsoft.ML.OnnxRuntime.Gpu`), and keep \
                    all of its `libonnxruntime_providers_*` files beside `libonnxruntime`")]),
    row(&[LibraryMissing, CompanionMismatch], "SGLang's kernels do not load",
        &["Could not load any common_ops library"])
        .by("sglang").vague()
        .fix(&[Run("Install the system's library that they are linked with", "sudo apt install libnuma1")])
        .or(&[Install("Install SGLang again, with the kernels and the PyTorch that it is for", "--upgrade --force-reinstall sglang")]),
    row(&[LibraryMissing, CompanionMismatch], "torchcodec finds no FFmpeg, or is for another PyTorch",
        &["Could not load libtorchcodec"])
        .by("torchcodec").vague()
        .when(|log| !harmless::is_shown(log, "pyannote-without-decoder") || log.has(programs::NO_AUDIO_DECODER))
        .fix(&[Run("Install FFmpeg's libraries; on Windows, put the `bin` of a \"shared\" build on `PATH`", "sudo apt install ffmpeg")])
        .or(&[Say("Install the torchcodec for your PyTorch: 0.5 for 2.7, 0.7 for 2.8, 0.9 for 2.9, and 0.10 for 2.10")]),
    row(&[ImportOrder], "a library has been loaded too late for its thread-local storage",
        &["cannot allocate memory in static TLS block"])
        .fix(&[Say("Import the package that fails before all others, or set `LD_PRELOAD` to the file that the message names")]),
    row(&[ImportOrder, LibraryShadowed], "a DLL that PyTorch needs lacks a function, as when another package has loaded an older copy first",
        &["[WinError 127]…torch/lib/shm.dll"])
        .by("torch").fix(&[Say("Put `import torch` above the other imports, above all Paddle's")]),
    row(&[PackagesConflict], "two packages have each brought Intel's OpenMP",
        &["OMP: Error #15: Initializing lib"])
        .fix(&[Say("In a new environment, install NumPy and the framework both with pip or both with conda")])
        .or(&[Set("Let both load, which Intel does not vouch for", "KMP_DUPLICATE_LIB_OK", "TRUE")]),
    row(&[LibraryMissing], "CuPy does not find one of CUDA's DLLs",
        &["DynamicLibNotFoundError: Failure finding known {nvrtc|cudart|cublas|curand|cufft|cusparse|cusolver|nvJitLink} DLL"])
        .by("cupy").for_cuda().when(|log| log.all(programs::FRAME).iter().any(|frame| frame.value(0).starts_with("cupy")))
        .fix(super::builds::CUPY),
    row(&[PackageShadowed, PackageBroken], "a package is imported from a folder of source that has not been built",
        &["cannot import name core from cupy.core", "from cupy.core import core…ImportError: cannot import name core",
          "bitsandbytes/bitsandbytes/libbitsandbytes_cpu.so: cannot open", "Failed to load PyTorch C extensions",
          "Do not import tensorflow from its source directory", "Shared library with base name llama not found"])
        .when(|log| !log.has(amd::ROCM)).accounts_for(&[CompanionMismatch, LibraryMissing])
        .fix(&[Say("Start Python from another folder than that source, and install the package's wheel in its place")])
        .or(&[Say("To work on that source, build it as its guide says, and `pip install -e .` there")]),
    row(&[LibraryMissing, LibraryShadowed, PackageBroken], "Windows cannot load one of PyTorch's libraries",
        &["from torch._C import *…ImportError: DLL load failed"])
        .by("torch").vague()
        .fix(&[super::tools::VISUAL_CPP_RUNTIME])
        .or(&[Say("Install PyTorch again in a new environment, with no other CUDA, MKL or `libiomp5md.dll` on `PATH`")]),
    row(&[LibraryMissing, LibraryShadowed], "a part of cuDNN 8 does not load, mostly for lack of zlib",
        &["Could not load library cudnn_cnn_infer64_8.dll. Error code {126|193}"])
        .fix(&[Say("Put a 64-bit `zlibwapi.dll` into the folder of cuDNN's DLLs, and that folder on `PATH`")])
        .or(&[Run("Install a cuDNN that needs none, for CUDA 11", "conda install -y -c conda-forge cudatoolkit=11.2 cudnn=8.1")]),
    row(&[LibraryShadowed, LibraryVersionMismatch], "the parts of cuDNN that are found are of different versions",
        &["Could not load library cudnn~.dll. Error code 127", "Could not load symbol cudnn~. Error code 127"])
        .fix(&[Say("See where the copies are with `where cudnn*.dll`, and keep one whole cuDNN on `PATH` and beside the program. \
                    If the program has PyTorch, import that first")]),
    row(&[PackageBroken, LibraryNotOnPath], "TensorRT does not find its builder's resources",
        &["Unable to load library: {lib|}nvinfer_builder_resource"])
        .by("tensorrt").fix(&[Install("Install another release, with all of its libraries", "--upgrade tensorrt")])
        .or(&[Say("Put the folder of TensorRT's libraries on the search path")]),
    row(&[PackageBroken, LibraryShadowed], "ggml's libraries are of different builds",
        &["undefined symbol: {ggml_|llama_|whisper_}"])
        .fix(&[Say("Delete its `build` folder and any installed `libggml` or `libllama`, and build or install it again. For CUDA, have \
                    `nvcc` on `PATH`")]),
    row(&[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch], "Windows does not find a DLL that TensorFlow needs, and does not say which",
        &["ImportError: DLL load failed:"])
        .by("tensorflow").family().when(|log| log.has(tensorflow::AT_WORK) && !log.has(torch::SPEAKS))
        .fix(&[super::tools::VISUAL_CPP_RUNTIME,
               Run("Have gpuwhy get the CUDA and cuDNN that this release is built for", "gpuwhy fix tensorflow")]),
];
