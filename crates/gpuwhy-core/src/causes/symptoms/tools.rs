//! Compilers and headers that an install or a run needs.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::logs::{Log, setting};
use crate::packages::programs;
use crate::pattern::pattern;
use crate::report::CauseId::*;
use crate::vendors::amd;

pub const MSVC: &[Advice] = &[GET_MSVC];
const GET_MSVC: Advice = Say(
    "Install Visual Studio 2022's Build Tools with \"Desktop development with C++\", and run the program from its \"x64 \
     Native Tools Command Prompt\"",
);

pub const NUMBA: &[Advice] = &[
    Install("Install its part for CUDA, with NVIDIA's libraries", "numba-cuda[cu12]"),
    Say("To use a toolkit in their place, set `CUDA_HOME` to its one folder, which has `nvvm` in it"),
];

pub const VISUAL_CPP_RUNTIME: Advice =
    Run("Install Microsoft's Visual C++ runtime", "winget install Microsoft.VCRedist.2015+.x64");

fn fails_on_path_with_colon(log: &Log) -> bool {
    log.all(setting::CRASH).iter().any(|line| pattern!(r"'[^\s']*:/[^\s']*bin/nvcc'").is_match(line.excerpt.raw()))
}

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[BuildToolsMissing], "Python's headers are not installed",
        &["Python.h: No such file or directory"]),
    row(&[BuildToolsMissing], "this Visual Studio is too old for the C that Triton writes",
        &["__triton_launcher.c(~error C2059"])
        .fix(MSVC),
    row(&[BuildToolsMissing], "Triton cannot compile its small C module, mostly for lack of Python's headers",
        &["Command [~{gcc|cc|tcc.exe|cl.exe}…{cuda_utils|main|driver|hip_utils}.c,", "Command […tcc.exe", "Failed to compile. cc_cmd", "Failed to find Python libs"])
        .vague(),
    row(&[BuildToolsMissing, LibraryNotOnPath], "the linker does not find the driver under its short name, `libcuda.so`",
        &["cannot find -lcuda$", "libcuda.so cannot found"])
        .for_cuda().accounts_for(&[LibraryNotOnPath])
        .fix(&[Run("Give it that name, in the folder that `ldconfig -p | grep libcuda.so.1` shows",
                   "sudo ln -s libcuda.so.1 /usr/lib/x86_64-linux-gnu/libcuda.so"),
               Run("Have the loader list it, which in a hosted notebook takes `ldconfig /usr/lib64-nvidia`", "sudo ldconfig")])
        .or(&[Say("Without root, make that link in a folder of your own, and put the folder on `LIBRARY_PATH` and in `TRITON_LIBCUDA_PATH`")]),
    row(&[BuildToolsMissing], "Microsoft's C++ compiler is not installed, or not on `PATH`",
        &["Cannot find compiler cl.exe in PATH", "Command [where, cl] returned non-zero", "Microsoft Visual C++ 14.0 {or greater |}is required",
          "Compiler: cl is not found", "Failed to find MSVC", "MSVC is required to load C++ extensions"])
        .fix(MSVC),
    row(&[BuildToolsMissing], "the C compiler does not take the C99 that Triton gives it, as GCC before 5 does not",
        &["loop initial declarations are only allowed in C99"])
        .when(|log| log.all(programs::FRAME).iter().any(|frame| frame.value(0) == "triton")).accounts_for(&[BuildToolsMissing])
        .fix(&[Say("Name a newer one in `CC`: load its module on a cluster, or get it with `conda install -c conda-forge gcc`")]),
    row(&[BuildToolsMissing], "ROCm compiles its kernels with the C++ headers of the newest GCC that it finds, and those are missing",
        &["fatal error: {limits|cmath|utility|type_traits|cstdint|cstddef|algorithm} file not found"])
        .when(|log| log.has(amd::ROCM))
        .fix(&[Run("Install them, with the highest number in `/usr/lib/gcc/x86_64-linux-gnu`", "sudo apt install libstdc++-12-dev")]),
    row(&[LibraryMissing], "this build is linked with Open MPI, which the loader does not find",
        &["libmpi{|_cxx}.so.{v}: cannot open shared object file"])
        .fix(&[Run("Install it", "sudo apt install libopenmpi-dev")]),
    row(&[LibraryMissing], "this build is linked with OpenBLAS, which the loader does not find",
        &["libopenblas.so.0: cannot open shared object file"])
        .fix(&[Run("Install it", "sudo apt install libopenblas-dev")]),
    row(&[BuildToolsMissing], "compiling an extension takes Ninja",
        &["Ninja is required to load C++ extensions", "No such file or directory: ninja$"])
        .fix(&[Install("Install it, and activate the environment so that it is on `PATH`", "ninja")]),
    row(&[CompilerMissing], "`CUDA_HOME` holds a list of folders, and has to name one",
        &[":/bin/nvcc", "No such file or directory: :/~~/bin/nvcc", "nvcc not found at :/"])
        .for_cuda().when(fails_on_path_with_colon)
        .fix(&[Set("Name only the toolkit's folder, without a colon, and install the package again", "CUDA_HOME", "/usr/local/cuda")]),
    row(&[CompilerMismatch], "the C++ compiler is newer than this CUDA toolkit accepts",
        &["unsupported GNU version! gcc versions later than", "is greater than the maximum required version by CUDA",
          "stdlib.h({v}): error: identifier _Float32 is undefined", "/11/bits/std_function.h:~error: parameter packs not expanded"]),
    row(&[CompilerMismatch], "the system's glibc is newer than this CUDA toolkit accepts",
        &["exception specification is incompatible with that of previous function {cospi|sinpi|rsqrt}"])
        .for_cuda()
        .fix(&[Say("Compile with conda-forge's `cuda-toolkit` in your CUDA's version, in its activated environment. It brings a compiler \
                    with the headers of an older glibc")])
        .or(&[Say("Compile in a `devel` image of `nvidia/cuda`. Another gcc alone does not help")]),
    row(&[BuildToolsMissing], "CUDA's compiler needs the system's C++ compiler, and cannot run it",
        &["{gcc: No such file or directory|cannot execute cc1plus}…Failed to preprocess host compiler properties"])
        .fix(&[Run("Install it, in the version of your `gcc`", "sudo apt install g++")]),
    row(&[CompilerMismatch], "the source uses a part of CUDA that CUDA 12 has removed",
        &["error: texture is not a template", "error: identifier {cudaBindTexture|cudaBindTextureToArray|cudaUnbindTexture} is undefined"])
        .for_cuda()
        .fix(&[Say("Take the program's newest source, or compile it with the CUDA toolkit 11.8, which has no code for an RTX 50")]),
    row(&[CompilerMismatch], "the source uses a part of CUDA that CUDA 13 has removed",
        &["cudaDeviceProp has no member {|named }{clockRate|memoryClockRate|computeMode|deviceOverlap|kernelExecTimeoutEnabled}"])
        .for_cuda()
        .fix(&[Say("Take the program's newest source, or compile it with the CUDA toolkit 12.9")]),
    row(&[ArchUnsupported], "the source is compiled for an older GPU than it is written for",
        &["ptxas~~tmpxft_…requires .target sm_", "error: identifier {__hfma2|__hadd2|__hmul2|__dp4a} is undefined",
          "no instance of overloaded function atomicAdd matches…argument types are: (double, double)"])
        .for_cuda()
        .fix(&[Run("See your GPU's capability", "nvidia-smi --query-gpu=compute_cap --format=csv"),
               Say("Compile only for that. For 8.6 it is `TORCH_CUDA_ARCH_LIST=8.6`, `-DCMAKE_CUDA_ARCHITECTURES=86` or `nvcc -arch=sm_86`")])
        .or(&[Say("If the error stays, the GPU is too old for that code: turn off the option that needs it, or take an older release")]),
    row(&[CompilerMismatch], "Visual Studio is newer than this CUDA toolkit accepts",
        &["unsupported Microsoft Visual Studio version", "Unexpected compiler version, expected CUDA"])
        .fix(&[Say("Install CUDA 12.4 or later with a PyTorch for it, or add an older MSVC toolset in Visual Studio's \
                    installer and choose it with `vcvars64.bat -vcvars_ver=14.29`")]),
    row(&[CompilerMissing], "Visual Studio has not got CUDA's build rules",
        &["No CUDA toolset found"])
        .for_cuda()
        .fix(&[Say("Copy the files in the CUDA toolkit's `extras\\visual_studio_integration\\MSBuildExtensions` into Visual \
                    Studio's `MSBuild\\Microsoft\\VC\\v170\\BuildCustomizations`")]),
    row(&[CompilerMissing], "Numba finds no CUDA compiler",
        &["libNVVM cannot be found", "Missing libdevice file", "libnvvm.so: cannot open shared object", "Could not find module nvvm", "No supported GPU compute capabilities found",
          "NvvmError…IR version~incompatible with current version"])
        .by("numba").for_cuda().fix(NUMBA),
    row(&[CompilerMismatch], "the CUDA toolkit has another version than PyTorch's, against which it is to compile",
        &["The detected CUDA version~mismatches the version that was used to compile",
          "Installed CUDA version~does not match the version torch was compiled with",
          "Cuda extensions are being compiled with a version of Cuda that does not match"])
        .for_cuda(),
    row(&[CompilerMismatch], "the CUDA toolkit does not know this GPU's architecture",
        &["Unsupported gpu architecture compute_", "Unsupported gpu architecture sm_", "is not defined for option gpu-architecture"])
        .for_cuda(),
    row(&[BuildToolsMissing], "PyTorch sees no GPU while it compiles, and so knows no architecture to compile for",
        &["_get_cuda_arch_flags…IndexError: list index out of range"])
        .for_cuda()
        .fix(&[Set("Name those of the cards that are to run it; in a Dockerfile use `ENV`", "TORCH_CUDA_ARCH_LIST", "7.5;8.0;8.6;8.9;9.0+PTX")]),
    row(&[OverrideWrong], "`TORCH_CUDA_ARCH_LIST` is not written as PyTorch reads it",
        &["Unknown CUDA arch ({{v},|sm_|compute_|70)|75)|80)|86)|89)|90)|100)|120)}"])
        .accounts_for(&[ArchUnsupported])
        .fix(&[Say("Write each capability with its point, and part them with `;`, as in `TORCH_CUDA_ARCH_LIST=\"8.0;8.6\"`")]),
    row(&[BuildToolsMissing], "the package's setup imports `pkg_resources`, which setuptools no longer has",
        &["No module named pkg_resources [end of output]"])
        .fix(&[Install("Install a setuptools that has it", "setuptools<82 wheel"),
               Say("Add `--no-build-isolation` to that `pip install`")]),
    row(&[CompanionMismatch], "the extension is compiled as an older C++ than this PyTorch's headers take",
        &["C++{17|20} or later compatible compiler is required to use {ATen|PyTorch}", "You need C++{14|17|20} to compile PyTorch"])
        .fix(&[Say("In its source, put the standard that the message names into each `-std=c++…` of `setup.py`. Then install it from \
                    that folder, with `--no-build-isolation`")])
        .or(&[Say("Take the extension's newest release, or give it an environment with the PyTorch that its guide names")]),
    row(&[BuildToolsMissing], "pip builds the package in an environment of its own, which has no PyTorch",
        &["Getting requirements to build {wheel|editable}……No module named torch$", "pip-build-env-…No module named torch$",
          "No module named torch…{when getting|Getting} requirements to build"])
        .accounts_for(&[NoFramework, WrongEnvironment])
        .fix(&[Say("With PyTorch, `setuptools`, `wheel` and `ninja` installed, add `--no-build-isolation` to that `pip install`")]),
    row(&[CompilerMissing], "the package compiles its GPU code, and finds no CUDA toolkit",
        &["No CUDA toolkit found. gsplat will be disabled"])
        .by("gsplat").for_cuda().goes_on(),
    row(&[CompilerMismatch], "the CUDA toolkit that is found is too old for the code that it is to compile",
        &["FlashAttention is only supported on CUDA {v} and above", "CUtensorMap: undeclared identifier", "unknown type name CUtensorMap"])
        .for_cuda(),
    row(&[BuildToolsMissing, CompilerMissing], "an extension is compiled with Microsoft's compiler and CUDA's, and Windows does not find one of them",
        &["running build_ext…error: [WinError 2]", "error: [WinError 2]…Failed building wheel"])
        .family().fix(&[GET_MSVC, Say("Install the CUDA toolkit in your framework's version, and set `CUDA_HOME` to its folder")]),
    row(&[CpuOnlyBuild, DevicesHidden], "tiny-cuda-nn asks PyTorch which GPU to compile for, and that sees none",
        &["Unknown compute capability. Specify the target compute capabilities"])
        .by("torch").for_cuda(),
    row(&[CompilerMissing], "the package `cupy` is source, which needs a CUDA toolkit",
        &["Your CUDA environment is invalid", "Failed building wheel for cupy$"])
        .by("cupy").for_cuda().accounts_for(&[NoFramework]).fix(&[Install("Install the wheel in its place", "cupy-cuda12x[ctk]")]),
    row(&[CompilerMissing], "TensorFlow cannot compile a kernel, mostly for lack of CUDA's `libdevice`",
        &["JIT compilation failed. [Op:"])
        .by("tensorflow").vague().for_cuda(),
    row(&[CompilerMismatch, BuildToolsMissing], "DeepSpeed could not compile its optimizer",
        &["DeepSpeedCPUAdam object has no attribute ds_opt_adam"])
        .vague().for_cuda(),
    row(&[SettingIgnored], "llama.cpp's option for CUDA has another name now",
        &["LLAMA_CUBLAS is deprecated"])
        .fix(&[Say("Write `-DGGML_CUDA=on` in its place")]),
    row(&[BuildToolsMissing], "`torch.compile` finds no C++ compiler",
        &["No working C++ compiler found", "Compiler: g++ is not found"])
        .fix(&[Run("Install one, in the image if this is a container", "sudo apt install g++")]),
    row(&[BuildToolsMissing, CompilerMissing], "the compiler does not find CUDA's headers",
        &["{error:|include file:} {cuda|cuda_runtime|cuda_runtime_api|cuda_fp16|cuda_fp8|cublas_v2|cublasLt|cusparse|cusolverDn|curand|curand_kernel|nvrtc}.h: No such file",
          "{error:|include file:} {nv/target|thrust/complex.h|cub/cub.cuh}: No such file"])
        .for_cuda()
        .fix(&[Say("Install the whole CUDA toolkit in your framework's version, and set `CUDA_HOME` to it. In a container, start from a \
                    `devel` image. With conda, install `cuda-toolkit`, and set `CPATH=$CONDA_PREFIX/targets/x86_64-linux/include`")]),
    row(&[BuildToolsMissing], "the compiler does not find the headers of cuDNN or NCCL, which the toolkit does not have",
        &["{error:|include file:} {cudnn|nccl}.h: No such file"])
        .for_cuda()
        .fix(&[Say("Put `site-packages/nvidia/cudnn/include` and `site-packages/nvidia/nccl/include` on `CPATH`, or install \
                    `libcudnn9-dev-cuda-12` and `libnccl-dev` from NVIDIA's repository")]),
    row(&[BuildToolsMissing, LibraryNotOnPath], "the linker does not find the import library of one of CUDA's libraries",
        &["LNK{1181|1104}: cannot open {|input }file {cuda|cudart|cudart_static|curand|cublas|cublasLt|cufft|cusparse|cusolver|nvrtc}.lib"])
        .for_cuda()
        .fix(&[Say("Install NVIDIA's whole CUDA toolkit, and put its folder `lib\\x64` on `LIB`. conda's toolkit has those files in \
                    the environment's `Library\\lib`")]),
    row(&[BuildToolsMissing, LibraryNotOnPath], "the linker does not find one of CUDA's libraries under its short name",
        &["cannot find -l{cudart|curand|cublas|cufft|cusparse|cufile|nvrtc}"])
        .for_cuda()
        .fix(&[Say("Install the whole CUDA toolkit (`cuda-toolkit` in conda, or a `devel` image), and put the folder that has the \
                    library with a plain `.so` on `LIBRARY_PATH`: `/usr/local/cuda/lib64`, or `$CONDA_PREFIX/lib`")]),
    row(&[CompilerMissing], "CMake does not find CUDA's compiler",
        &["Failed to detect a default CUDA architecture", "CMAKE_CUDA_ARCHITECTURES must be non-empty"])
        .for_cuda().fix(&[Set("With a CUDA toolkit installed, name it, and delete the `build` folder", "CUDACXX", "/usr/local/cuda/bin/nvcc")]),
    row(&[CompilerMismatch, ArchUnsupported], "this Triton writes code for a CUDA that does not know this GPU",
        &["PTX .version {v} does not support .target sm_"])
        .by("triton")
        .fix(&[Say("Install a PyTorch for CUDA 12.8 or later, or the newest release of the program that brings it, with the Triton that \
                    comes with that")]),
    row(&[CompilerMissing, CompilerMismatch, BuildToolsMissing], "an extension does not compile; the compiler's first `error:` says why",
        &["Error building extension", "Error compiling objects for extension", "{Could not|Failed to} build~llama-cpp-python"])
        .family()
        .fix(&[Say("Install a C++ compiler, and the whole CUDA toolkit in your framework's version, and set `CUDA_HOME` to that. Delete \
                    `build` and `~/.cache/torch_extensions`, and try again")]),
    row(&[CompilerMissing], "XLA does not find CUDA's assembler, `ptxas`",
        &["Couldn't invoke ptxas --version"])
        .for_cuda().vague()
        .fix(&[Install("Install it; for CUDA 11, write `cu11`", "nvidia-cuda-nvcc-cu12"),
               Say("Put `site-packages/nvidia/cuda_nvcc/bin` on `PATH`. Or start a container from a `devel` image")]),
];
