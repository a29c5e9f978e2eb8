//! Packages that do not fit each other, or lack a part.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::causes::harmless;
use crate::logs::setting;
use crate::packages::programs;
use crate::report::CauseId::{self, *};

const OF_LOADING: &[CauseId] =
    &[CpuOnlyBuild, LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch, LibraryShadowed];
pub const NEWER_BITSANDBYTES: &[Advice] = &[
    Remove("Remove it, and any port of it", "bitsandbytes bitsandbytes-windows"),
    Install(
        "Install the newest, which has a library for each CUDA from 11.8 and ROCm from 6.2",
        "--no-deps bitsandbytes",
    ),
    Say("With a PyTorch before 2.3, write `bitsandbytes==0.45.5`, which also has CUDA 11.7"),
];

const WITHOUT_FLASH_ATTENTION: Advice =
    Say("Load it with `attn_implementation=\"sdpa\"`, which is PyTorch's own and nearly as fast");
const INSTALL_FLASH_ATTENTION: Advice =
    Install("On Linux with an Ampere GPU or a newer one, install it", "--no-build-isolation flash-attn");

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[OverrideWrong], "`BNB_CUDA_VERSION` has bitsandbytes load its library for another CUDA than PyTorch's",
        &["BNB_CUDA_VERSION={v} environment variable detected"])
        .by("bitsandbytes").when_crashed().accounts_for(OF_LOADING)
        .fix(&[Unset("Remove the setting, here and in your shell's start-up files", "BNB_CUDA_VERSION")]),
    row(&[CompanionMismatch], "this bitsandbytes has no library for the CUDA or ROCm that PyTorch is built with",
        &["Configured {CUDA|ROCm} binary not found at", "Could not find the bitsandbytes {CUDA|ROCm} binary at",
          "Required library version not found: libbitsandbytes_cuda", "libbitsandbytes_cuda~: cannot open shared object"])
        .by("bitsandbytes").goes_on().accounts_for(OF_LOADING).fix(NEWER_BITSANDBYTES),
    row(&[CompanionMismatch, LibraryNotOnPath], "bitsandbytes cannot load its library for the GPU",
        &["CUDA Setup failed despite {GPU|CUDA} being available",
          "CUDA SETUP: CUDA detection failed", "Could not load bitsandbytes native library"])
        .by("bitsandbytes").for_cuda().accounts_for(OF_LOADING).fix(NEWER_BITSANDBYTES),
    row(&[CpuOnlyBuild, CompanionMismatch], "bitsandbytes has loaded its library for the CPU",
        &["installed version of bitsandbytes was compiled without GPU support",
          "CUDA is required but not available for bitsandbytes", "libbitsandbytes_cpu.so: undefined symbol",
          "^bin…/libbitsandbytes_cpu.so"])
        .by("bitsandbytes").goes_on().vague().for_cuda().fix(NEWER_BITSANDBYTES),
    row(&[CompanionMismatch], "Triton is newer than this PyTorch can work with",
        &["cannot import name {triton_key|AttrsDescriptor|get_cuda_stream|get_backend} from triton"])
        .by("triton"),
    row(&[CompanionMismatch], "a package uses a part of Triton that the installed release does not have",
        &["No module named triton.{ops|common|language|runtime|backends|tools|compiler}", "module triton~has no attribute",
          "cannot import name~from triton"])
        .by("triton").when(|log| !log.has(programs::WITHOUT_TRITON)),
    row(&[BuildToolsMissing], "the program compiles its GPU code with Triton, which is not installed",
        &["No module named triton$", "Cannot find a working triton installation", "TritonMissing",
          "No matching distribution found for triton"])
        .by("triton").vague().for_cuda().when(|log| !log.has(programs::WITHOUT_TRITON)),
    row(&[CompanionMismatch], "this xFormers has no GPU code that the installed PyTorch can load",
        &["xFormers wasn't {build|built} with CUDA support", "Need to compile C++ extensions to {get|use}",
          "memory_efficient_attention.cutlassF: unavailable"])
        .by("xformers"),
    row(&[CompanionMismatch], "this xFormers is for an older Triton than the installed one",
        &["JITCallable._set_src() takes 1 positional argument", "Cannot set attribute src directly. Use _unsafe_update_src()"])
        .by("xformers").when(|log| log.all(programs::FRAME).iter().any(|frame| frame.value(0) == "xformers")),
    row(&[CompanionMismatch], "this xFormers has its attention from `mslk`, which does not import",
        &["are unavailable because mslk could not be imported"])
        .by("xformers").warning()
        .fix(&[Say("If the program asks for xFormers' attention, install `mslk` from the index that your PyTorch came from, with `--no-deps`")]),
    row(&[CompanionMismatch], "this MMCV has no compiled operations for the installed PyTorch",
        &["No module named mmcv._ext", "MMCV=={v}~is used but incompatible"])
        .by("mmcv"),
    row(&[CompanionMismatch], "this vLLM has no compiled part that the installed PyTorch can load",
        &["_OpNamespace _{C|moe_C|C_cache_ops} object has no attribute", "ModuleNotFoundError: No module named vllm._C"])
        .by("vllm").vague(),
    row(&[CompanionMismatch], "PaddleOCR 3 and PaddleX need Paddle 3",
        &["AnalysisConfig object has no attribute set_optimization_level"])
        .by("paddle"),
    row(&[CompanionMismatch], "a package was compiled for NumPy 1, and NumPy 2 is installed",
        &["was compiled using NumPy 1.x cannot be run in", "_ARRAY_API not found", "numpy.core.multiarray failed to import",
          "RuntimeError: Numpy is not available"])
        .vague().fix(&[Install("Install the NumPy that it was compiled for", "numpy<2")])
        .or(&[Install("If NumPy 1 is installed already, the package is for NumPy 2", "--upgrade numpy"),
              Say("If another package needs NumPy 2, keep that, and upgrade the package that the traceback ends in")]),
    row(&[CompanionMismatch], "a package's protobuf files are for a newer protobuf than the installed one",
        &["cannot import name runtime_version from google.protobuf"])
        .fix(&[Run("See which versions the packages ask for", "python -m pip check"),
               Say("Install a `protobuf` in that range, which is 5.27 or later")]),
    row(&[CompanionMismatch], "an add-on of TensorFlow's was built for another release of it",
        &["/tensorflow_{text|io|addons|decision_forests|federated|compression}/…undefined symbol"])
        .by("tensorflow"),
    row(&[CompanionMismatch], "this TensorFlow does not import with NumPy 2.6 or later",
        &["builtin_function_or_method object has no attribute _tf_api_names"])
        .by("tensorflow").fix(&[Install("Install a NumPy of its own time", "numpy<2.6")]),
    row(&[CompanionMismatch], "TensorFlow is older than the installed protobuf allows",
        &["Descriptors cannot {not|} be created directly"])
        .fix(&[Install("Install a protobuf of its own time", "protobuf<3.21")]),
    row(&[CompanionMismatch], "Apple's plugin was built for another TensorFlow",
        &["libmetal_plugin.dylib…{Symbol not found|Library not loaded}", "platform is already registered with name: METAL",
          "Symbol not found…libmetal_plugin.dylib", "Metal Plugin Symbol Not Found"])
        .by("tensorflow").accounts_for(OF_LOADING)
        .fix(&[Remove("Remove what is there", "tensorflow tensorflow-macos tensorflow-metal"),
               Install("Install the plugin with a TensorFlow that it loads into, on Python 3.9 to 3.12",
                       "tensorflow>=2.18,<2.20 tensorflow-metal==1.2.0")]),
    row(&[CompanionMismatch], "Apple's plugin is older than this JAX can work with",
        &["UNIMPLEMENTED: default_memory_space is not supported", "unknown attribute code: {v}…bytecode version"])
        .by("jax")
        .fix(&[Install("Install the last JAX that it works with", "jax==0.5.0 jaxlib==0.5.0 jax-metal==0.1.1")]),
    row(&[LibraryVersionMismatch], "conda's MKL is newer than this PyTorch can load",
        &["undefined symbol: iJIT_"])
        .by("torch").fix(&[Run("Install the last MKL that has the symbol", "conda install -y mkl=2024.0")])
        .or(&[Say("If the shell has run oneAPI's `setvars`, install oneAPI 2024.0 in place of the later one")]),
    row(&[LibraryShadowed], "an older C++ library, mostly conda's, is loaded before the one that a package needs",
        &["version {GLIBCXX|CXXABI}_{v} not found"])
        .accounts_for(OF_LOADING)
        .fix(&[Run("In a conda environment, install a newer one", "conda install -y -c conda-forge libstdcxx-ng>=13"),
               Say("If the message names the system's copy, have conda's loaded first: `export LD_PRELOAD=$CONDA_PREFIX/lib/libstdc++.so.6`")])
        .or(&[Say("Elsewhere, upgrade the system's `libstdc++6`, or compile the package on this machine")]),
    row(&[OsTooOld], "a package was built for a newer Linux than this one",
        &["version GLIBC_{v} not found"])
        .accounts_for(OF_LOADING),
    row(&[LibraryVersionMismatch], "JAX does not find the CUDA that it was built for",
        &["cudaGetErrorString symbol not found"])
        .by("jax").for_cuda(),
    row(&[PackagesConflict], "`onnxruntime` and `onnxruntime-gpu` install the same files, and the last has overwritten the other",
        &["ONNX Runtime GPU package installed with…ONNX Runtime CPU package installed with"])
        .by("onnxruntime").goes_on().accounts_for(&[CpuOnlyBuild]).when(|log| !log.has(programs::ORT_ACCELERATED)),
    row(&[LibraryMissing, LibraryNotOnPath], "TensorRT's own libraries are not found",
        &["ImportError: lib{nvinfer|nvonnxparser}~: cannot open shared object", "No module named tensorrt_{libs|bindings}",
          "Could not find: nvinfer", "Please install TensorRT libraries as mentioned"])
        .by("tensorrt").vague().for_cuda().when(|log| !harmless::is_shown(log, "ort-tensorrt-fallback") || log.has(setting::TRACEBACK)),
    row(&[LibraryMissing], "the TensorRT engine needs a plugin that the program has not loaded",
        &["getPluginCreator could not find plugin", "corresponding IPluginCreator not found in Plugin"])
        .by("tensorrt")
        .fix(&[Say("Before the engine is read, call `trt.init_libnvinfer_plugins(None, \"\")`, and load the library of any plugin of its \
                    own with `ctypes.CDLL`")])
        .or(&[Say("Export the engine again with the program that is to run it")]),
    row(&[LibraryVersionMismatch], "the TensorRT engine was built with another TensorRT, or on another GPU",
        &["The engine plan file is {not compatible with this version|generated on an incompatible device}",
          "Serialization assertion…failed.~{Version tag|Magic tag} does not match"])
        .by("tensorrt")
        .fix(&[Say("Delete the `.engine` or `.plan` file, and build it again from the ONNX model on this machine, as with \
                    `trtexec --onnx=model.onnx --saveEngine=model.engine`")]),
    row(&[LibraryBroken], "a DLL of PyTorch's does not start, as when an older Visual C++ runtime has been loaded before it",
        &["[WinError 1114]…torch/lib"])
        .by("torch")
        .fix(&[Run("Install Microsoft's newest Visual C++ runtime", "winget install Microsoft.VCRedist.2015+.x64"),
               Say("Put `import torch` above the other imports, above all PyQt's, which brings an old copy")]),
    row(&[LibraryMissing], "cuDNN 8 needs zlib on Windows, and does not bring it",
        &["Could not locate zlibwapi.dll"])
        .fix(&[Say("Put a 64-bit `zlibwapi.dll` into the folder of cuDNN's DLLs; a CUDA toolkit's Nsight Systems has it as \
                    `zlib.dll`. Or install cuDNN 8.9.4 or later, which needs none")]),
    row(&[LibraryBroken], "a DLL does not start, as when the Visual C++ runtime is old, or an old copy has been loaded before it",
        &["DLL load failed while importing {_pywrap_tensorflow_internal|onnxruntime_pybind11_state}:~DLL) initialization routine failed",
          "DLL load failed while importing libtriton"])
        .accounts_for(OF_LOADING)
        .fix(&[Run("Install Microsoft's newest Visual C++ runtime", "winget install Microsoft.VCRedist.2015+.x64"),
               Say("Import it before the other packages, and remove any old `msvcp140.dll` beside `python.exe`")]),
    row(&[LibraryBroken], "a library asks for an executable stack, which glibc refuses from 2.41 on",
        &["cannot enable executable stack as shared object requires"])
        .accounts_for(OF_LOADING)
        .fix(&[Say("Install a newer release of the package that has the file, or run `patchelf --clear-execstack` on the file")]),
    row(&[LibraryShadowed, OutOfMemory, DtypeUnsupported, ArchUnsupported], "cuDNN has no way to compute this, and does not say why",
        &["{GET|FIND} was unable to find an engine to execute this computation"])
        .by("torch").vague(),
    row(&[LibraryMissing], "the model asks for FlashAttention 3, which is a package of its own for Hopper's GPUs",
        &["the package for FlashAttention3 doesn't seem to be installed"])
        .by("flash_attn").vague().fix(&[WITHOUT_FLASH_ATTENTION]),
    row(&[LibraryMissing], "the folder `flash_attn` lacks FlashAttention 2, as when only `flash-attn-4` is installed",
        &["cannot import name~from flash_attn (unknown location)"])
        .by("flash_attn").vague().fix(&[INSTALL_FLASH_ATTENTION]).or(&[WITHOUT_FLASH_ATTENTION]),
    row(&[LibraryMissing], "the model asks for FlashAttention, which is not installed",
        &["FlashAttention2 has been toggled on…flash_attn seems to be not installed", "the package for FlashAttention{v} doesn't seem to be installed",
          "No module named flash_attn$"])
        .by("flash_attn").vague()
        .fix(&[WITHOUT_FLASH_ATTENTION]).or(&[INSTALL_FLASH_ATTENTION]),
    row(&[LibraryMissing], "the program asks for SageAttention, which is not installed",
        &["the sageattention package must be installed first", "Error: No module named sageattention"])
        .by("sageattention").vague()
        .fix(&[Say("Leave out `--use-sage-attention`, or choose `sdpa` in the node")])
        .or(&[Install("Install it; on Windows add `triton-windows`", "sageattention")]),
    row(&[LibraryMissing, LibraryNotOnPath], "llama.cpp's DLL needs CUDA's, and does not find them",
        &["Failed to load shared library…llama.dll…or one of its dependencies", "llama_cpp/~{llama|ggml}~.dll (or one of its dependencies"])
        .by("llama_cpp")
        .fix(&[Say("Install the CUDA toolkit of the wheel's major version, have `CUDA_PATH` name it, and open a new terminal")]),
    row(&[LibraryMissing], "Paddle 2 needs cuDNN, and does not bring it",
        &["Cannot load cudnn shared library", "dynamic library ({cudnn|libcudnn|cublas|libcublas}~) that Paddle depends on"])
        .by("paddle").for_cuda().vague()
        .fix(&[Run("Unless it is installed, install it; write `cudnn=7` for a Paddle that is built with that", "conda install -y -c conda-forge cudnn=8"),
               Say("Put its folder on `PATH` on Windows. On Linux, put it on `LD_LIBRARY_PATH`; conda's is `$CONDA_PREFIX/lib`")])
        .or(&[Install("Install a Paddle that brings its own",
                      "--upgrade paddlepaddle-gpu -i https://www.paddlepaddle.org.cn/packages/stable/cu118/")]),
    row(&[LibraryMissing], "CuPy compiles its kernels as it runs, and does not find CUDA's headers",
        &["cannot open source file {vector_types|cuda_fp16|cuda_bf16|cuda_fp8|math_constants|cuda_runtime|cooperative_groups}.h", "Failed to auto-detect CUDA root directory"])
        .by("cupy").for_cuda().fix(&[Install("Install it with CUDA's wheels; for CUDA 13, write `cupy-cuda13x`", "--upgrade cupy-cuda12x[ctk]")]),
    row(&[CompanionMismatch], "a package of PyG's is for another CUDA than PyTorch",
        &["Detected that PyTorch and torch_{sparse|scatter|cluster|spline_conv} were compiled with different CUDA"])
        .by("torch_sparse"),
    row(&[CompanionMismatch], "this DGL has no library for the installed PyTorch",
        &["Cannot {find|load} {DGL C++ graphbolt|Graphbolt C++} library"])
        .by("dgl")
        .fix(&[Install("Install the last PyTorch that it has wheels for, and those", "torch==2.4.0 dgl -f https://data.dgl.ai/wheels/torch-2.4/cu121/repo.html")]),
    row(&[CompanionMismatch], "`torch-directml` is for another PyTorch",
        &["DLL load failed while importing torch_directml_native"])
        .accounts_for(OF_LOADING).fix(&[Install("Install it with the last PyTorch that it works with", "torch==2.4.1 torchvision==0.19.1 torch-directml")]),
    row(&[CompanionMismatch], "AutoGPTQ has no kernels for the installed PyTorch, and is very slow without them",
        &["CUDA extension not installed", "CUDA kernels for auto_gptq are not installed"])
        .goes_on().vague()
        .fix(&[Install("With the CUDA toolkit of PyTorch's version, compile them; its wheel is only for PyTorch 2.2 with CUDA 12",
                       "--force-reinstall --no-deps --no-cache-dir --no-build-isolation --no-binary auto-gptq auto-gptq")])
        .or(&[Install("If only Transformers loads the model, install its successor, which that prefers", "--no-build-isolation gptqmodel")]),
    row(&[CompanionMismatch], "Transformers finds no bitsandbytes that it can use, as when it was installed after Python started, or has no GPU",
        &["quantization requires the latest version of bitsandbytes", "quantization requires Accelerate"])
        .by("bitsandbytes").vague().for_cuda()
        .fix(&[Install("Install the newest, and start Python or the notebook's kernel again", "--upgrade bitsandbytes accelerate")])
        .or(&[Run("If `torch.cuda.is_available()` is false, the fault is PyTorch's; see what it is", "gpuwhy torch")]),
    row(&[PackagesConflict], "two of JAX's plugins for CUDA are installed",
        &["PJRT_Api already exists for device type cuda"])
        .by("jax").goes_on().vague()
        .fix(&[Remove("Remove both", "jax-cuda12-plugin jax-cuda12-pjrt jax-cuda13-plugin jax-cuda13-pjrt"), Install("Install one", "jax[cuda12]")]),
    row(&[ImportOrder], "the GPU builds of Paddle and PyTorch cannot be in one process",
        &["type _{gpu|Cuda}DeviceProperties is already registered"])
        .fix(&[Say("Run them in separate processes, or install the CPU build of the one that does not need the GPU")]),
    row(&[LibraryVersionMismatch], "Paddle is built with another cuDNN than the one that it finds",
        &["libcudnn v{v} with header v{v} unmatched", "Paddle is compiled with CUDNN {v}, but CUDNN version in your machine"])
        .by("paddle").goes_on().vague().fix(&[Say("Install the cuDNN that it is compiled with, and put its folder first on the search path")]),
    row(&[LibraryNotOnPath, LibraryMissing], "Numba does not find some of CUDA's libraries",
        &["Finding {cublas|cusparse|cufft|curand|nvvm|cudart}~ERROR: {can't locate|failed to open}"])
        .by("numba").goes_on().for_cuda().fix(super::tools::NUMBA),
    row(&[LibraryVersionMismatch, MemoryPreallocated], "XLA cannot start cuDNN or cuBLAS",
        &["RET_CHECK failure…xla/service/gpu/"])
        .family()
        .fix(&[Install("Install JAX with the libraries that it is built for", "--upgrade jax[cuda12]")])
        .or(&[Set("If TensorFlow is imported too, keep it from taking all of the GPU's memory", "TF_FORCE_GPU_ALLOW_GROWTH", "true")]),
    row(&[LibraryVersionMismatch], "this old build takes only the very cuDNN that it was compiled with, in the first two numbers",
        &["(compatibility version {v}) but source was compiled with"])
        .by("tensorflow").accounts_for(&[LibraryVersionMismatch])
        .fix(&[Say("Install the second version that the message gives (7004 is 7.0), as with `conda install cudnn=7.0`, or a newer TensorFlow")]),
    row(&[LibraryVersionMismatch, LibraryMissing, MemoryPreallocated], "JAX cannot start cuDNN",
        &["RET_CHECK failure…dnn != nullptr"])
        .by("jax").accounts_for(&[MemoryPreallocated]),
    row(&[LibraryVersionMismatch, LibraryShadowed], "Paddle crashes, as when its build is for another CUDA or cuDNN than it finds",
        &["paddle::…FatalError: Segmentation fault is detected"])
        .by("paddle").family(),
];
