//! Builds without GPU code, systems that have none, and programs that were not told to use the GPU.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::logs::{Log, setting};
use crate::packages::programs;
use crate::report::CauseId::*;
use crate::vendors::apple;

pub const CUPY: &[Advice] = &[
    Remove("With the Python that runs your program, remove any CuPy", "cupy cupy-cuda11x cupy-cuda12x cupy-cuda13x"),
    Install("Install it with its CUDA libraries, and start Python or the notebook's kernel again", "cupy-cuda12x[ctk]"),
];

#[rustfmt::skip]
pub const OPENCV_FROM_SOURCE: &[Advice] = &[
    Say("Compile OpenCV with its `opencv_contrib` modules and `-DWITH_CUDA=ON -DWITH_CUDNN=ON -DOPENCV_DNN_CUDA=ON`, \
         and your card's compute capability in `-DCUDA_ARCH_BIN`"),
    Remove("Once that has succeeded, remove the wheels", "opencv-python opencv-contrib-python opencv-python-headless"),
    Say("Install the build with `cmake --install`, from its folder"),
];

fn is_native_windows(log: &Log) -> bool {
    log.has(setting::WINDOWS) && log.any(&[setting::WSL, setting::LINUX]).is_none()
}

const VLLM_IN_WSL: &[Advice] = &[Run("Set up WSL2, and install vLLM inside it", "wsl --install")];

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[PlatformUnsupported], "LightGBM has no build for `device=\"cuda\"` on Windows",
        &["Tree Learner was not enabled in this build…-DUSE_CUDA"])
        .by("lightgbm").for_cuda().when(|log| log.has(setting::WINDOWS) && !log.has(setting::WSL)).accounts_for(&[CpuOnlyBuild])
        .fix(&[Say("Give it `device=\"gpu\"`, which its makers' wheel has, and which reaches the card through OpenCL")])
        .or(&[Say("Run it inside WSL2, which `wsl --install` sets up, and compile it there with CUDA")]),
    row(&[CpuOnlyBuild], "this LightGBM has no code for `device=\"cuda\"`",
        &["CUDA Tree Learner was not enabled in this build"])
        .by("lightgbm").for_cuda(),
    row(&[CpuOnlyBuild], "this LightGBM has no code for `device=\"gpu\"`, which is OpenCL",
        &["GPU Tree Learner was not enabled in this build", "GPU mode might not be installed for LightGBM"])
        .by("lightgbm")
        .fix(&[Install("Install its makers' newest wheel, which has it on x86-64 Linux and Windows", "--upgrade --force-reinstall --no-deps lightgbm")])
        .or(&[Install("With Boost and OpenCL's headers installed, compile it",
                      "--force-reinstall --no-deps --no-binary lightgbm lightgbm -Ccmake.define.USE_GPU=ON")]),
    row(&[CpuOnlyBuild], "this XGBoost has no GPU support",
        &["XGBoost {version|is} not compiled with {GPU|CUDA} support", "USE_CUDA: False, USE_DLOPEN_NCCL"])
        .by("xgboost").goes_on().for_cuda(),
    row(&[DevicesHidden, DriverTooOld, DriverNotLoaded, ContainerNoGpu, DriverStuck, DriverLibraryMismatch], "XGBoost has GPU code, and CUDA shows it no GPU",
        &["No visible GPU is found, setting device to CPU", "Must have at least one device"])
        .by("xgboost").goes_on().vague().for_cuda(),
    row(&[CpuOnlyBuild, DevicesHidden, DriverTooOld], "XGBoost finds no GPU, and trains on the CPU",
        &["Device is changed from GPU to CPU"])
        .by("xgboost").goes_on().vague().for_cuda(),
    row(&[SettingIgnored], "XGBoost no longer has `gpu_hist` and `gpu_id`",
        &["Invalid Input: gpu_hist", "gpu_id has been removed since"])
        .by("xgboost").fix(&[Say("Write `tree_method=\"hist\", device=\"cuda\"` in their place")]),
    row(&[CpuOnlyBuild, PackagesConflict], "this Faiss has no GPU support",
        &["has no attribute {StandardGpuResources|GpuIndex|GpuMultipleClonerOptions|GpuClonerOptions|index_cpu_to_gpu}", "name GpuResourcesVector is not defined"])
        .by("faiss").for_cuda(),
    row(&[CpuOnlyBuild], "this Paddle has no GPU support",
        &["PaddlePaddle is not compiled with CUDA", "you have installed CPU version PaddlePaddle",
          "while you are using paddlepaddle cpu version", "The specified device (GPU) is not available! Switching to CPU",
          "Please compile with gpu to EnableGpu"])
        .by("paddle").goes_on().for_cuda(),
    row(&[CpuOnlyBuild], "this build of llama.cpp has no backend for a GPU",
        &["no usable GPU found, --gpu-layers option will be ignored", "compiled with{out| no} {GPU support, --|support for GPU offload}",
          "not compiled with GPU offload support"])
        .goes_on().vague().when(|log| !log.has(programs::GGML_HAS_GPU)),
    row(&[CpuOnlyBuild, GpuNotRequested], "ggml has put the whole model on the CPU, and names no backend for a GPU",
        &["^BLAS = 0", "layer 0 assigned to device CPU", "load_tensors: CPU{|_Mapped} {|model }buffer size",
          "whisper_backend_init_gpu: no GPU found", "^CUDA = 0 | COREML = 0", "whisper_init_with_params_no_state: backends = 1$"])
        .goes_on().vague()
        .when(|log| log.any(&[programs::GGML_HAS_GPU, programs::OFFLOADED, programs::OLLAMA, programs::GGML_BACKEND]).is_none()),
    row(&[LibraryMissing, CpuOnlyBuild, GpuNotRequested], "Ollama has found the GPU, and its runner has loaded no backend for it",
        &["msg=system CPU.0.…compiler="])
        .by("ollama").goes_on().vague().when(|log| log.any(&[programs::GGML_HAS_GPU, programs::PLANNED_LAYERS]).is_some() && !log.has(programs::GGML_BACKEND)),
    row(&[CpuOnlyBuild], "this MMCV was installed without its GPU code",
        &["RuntimeError: {nms|roi_align|RoIAlign|DeformConv} is not compiled with GPU support"])
        .by("mmcv").for_cuda(),
    row(&[CpuOnlyBuild], "this PyTorch has no GPU support",
        &["Python-{v} torch-{v}+cpu CPU", "::pytorch-{v}-cpu_", "::pytorch-{v}-py{v}_cpu", "+ pytorch {v} cpu_"])
        .by("torch").goes_on().vague(),
    row(&[CpuOnlyBuild], "this Ollama was packaged without its backends for GPUs",
        &["Dynamic LLM libraries runners=[cpu]", "Dynamic LLM libraries{| runners=}[cpu{|_avx|_avx2} cpu{_avx|_avx2|} cpu{_avx2|_avx|}]"])
        .by("ollama").goes_on(),
    row(&[CpuOnlyBuild], "an extension was installed without its GPU code, since no CUDA toolkit was found then",
        &["Failed to load custom C++ ops. Running on CPU mode Only", "NameError: name _C is not defined",
          "implementation for device cuda:{v} not found", "^Not compiled with {CUDA|GPU} support", "Could not find module _version_c{pu|uda}",
          "torch_{scatter|sparse|cluster|spline_conv}…NoneType object has no attribute origin",
          "is not compiled with GPU support", "Not implemented on the CPU"])
        .for_cuda().vague(),
    row(&[CpuOnlyBuild], "OpenCV's wheels have no CUDA",
        &["The library is compiled without CUDA support", "DNN module was not built with CUDA backend", "has no attribute DNN_BACKEND_CUDA",
          "module cv2.cuda has no attribute"])
        .by("cv2").goes_on().for_cuda()
        .fix(OPENCV_FROM_SOURCE),
    row(&[CpuOnlyBuild], "this DGL has no GPU support",
        &["Device API {cuda|gpu} is not enabled"])
        .by("dgl").for_cuda()
        .fix(&[Remove("Remove it", "dgl"),
               Install("Install the build for your PyTorch and its CUDA, here 2.4 and 12.4; before PyTorch 2.1, take `dgl-cu102`, `dgl-cu111` or `dgl-cu113` from https://data.dgl.ai/wheels/repo.html",
                       "dgl -f https://data.dgl.ai/wheels/torch-2.4/cu124/repo.html")])
        .or(&[Install("For Windows, which has only older releases", "dgl -f https://data.dgl.ai/wheels/cu121/repo.html")]),
    row(&[CpuOnlyBuild], "this GROMACS is built without GPU support",
        &["GROMACS binary has been built without GPU support", "GROMACS version:……GPU support: disabled"])
        .goes_on().accounts_for(&[CpuOnlyBuild])
        .fix(&[Say("Load a module of it for GPUs, or ask conda-forge for `gromacs=*=*cuda*`, or compile it with `-DGMX_GPU=CUDA`")]),
    row(&[CpuOnlyBuild], "this CatBoost has no GPU support",
        &["Environment for task type [GPU] not found"])
        .by("catboost").for_cuda().fix(&[Install("Install its makers' wheel, which has it", "--force-reinstall --no-deps catboost")]),
    row(&[LibraryMissing, CpuOnlyBuild, DriverNotLoaded], "spaCy reaches a GPU through CuPy, which it cannot import",
        &["GPU is not accessible. Was the library installed correctly", "Cannot use GPU, CuPy is not installed"])
        .by("cupy").vague().for_cuda().fix(CUPY),
    row(&[CpuOnlyBuild], "a package is a build without GPU support",
        &["{was|is} not {compiled|built} with {CUDA|GPU}$", "{compiled|built} without {CUDA|GPU} support",
          "CUDA support is not {enabled|compiled}", "GPU is not supported by your ~ build", "Please compile with CUDA", "Compile with USE_CUDA=1 to enable GPU"])
        .goes_on().vague().for_cuda(),
    row(&[PlatformUnsupported], "the program asks for Apple's GPU, and this PyTorch is not the one for macOS on Apple silicon",
        &["PyTorch is not linked with support for mps devices", "Could not run aten::empty{_strided|.memory_format} with arguments from the MPS backend"])
        .by("torch").accounts_for(&[OpNoGpuKernel]).when(|log| !log.has(apple::MAC) || log.any(&[setting::CONTAINER, setting::LINUX]).is_some())
        .fix(&[Say("A container or a virtual machine on a Mac has no GPU. Run the program on macOS itself, or choose the \
                    device `cpu` (or `cuda`, on a machine that has it) in its settings")]),
    row(&[CpuOnlyBuild], "this PyTorch is older than 1.12, the first with Apple's GPU",
        &["device type at start of device string: mps", "module torch.backends has no attribute mps"])
        .by("torch")
        .fix(&[Install("Upgrade it, in a Python for arm64 if this is a Mac", "--upgrade torch torchvision torchaudio")]),
    row(&[PlatformUnsupported], "PyTorch has NCCL only on Linux",
        &["Distributed package doesn't have NCCL built in"])
        .by("torch")
        .fix(&[Say("Give `init_process_group` or the launcher the backend `gloo` in place of `nccl`, or run one process. For \
                    NCCL, work inside WSL2")]),
    row(&[PlatformUnsupported], "PyTorch for Windows has no libuv",
        &["use_libuv was requested but PyTorch was {build|built} without libuv"])
        .by("torch").fix(&[Set("Do without it", "USE_LIBUV", "0")]),
    row(&[PlatformUnsupported], "vLLM has no build for native Windows",
        &["vLLM only supports Linux platform", "vllm…No module named resource$", "vllm…No module named uvloop"])
        .by("vllm").accounts_for(&[CompanionMismatch])
        .fix(VLLM_IN_WSL),
    row(&[GpuNotRequested], "spaCy trains on the CPU unless it is given a GPU",
        &["To switch to GPU 0, use the option: --gpu-id", "spacy train…Using CPU"])
        .by("spacy").goes_on().fix(&[Say("Add `--gpu-id 0` to the command")]),
    row(&[GpuNotRequested], "the web UI has been told to do without the GPU",
        &["{arguments:|COMMANDLINE_ARGS=}…--use-cpu all"])
        .goes_on().vague().fix(&[Say("Take `--use-cpu all` and `--skip-torch-cuda-test` out of `COMMANDLINE_ARGS`")]),
    row(&[GpuNotRequested], "the request or the model's parameters ask for no layers on the GPU",
        &["model layers={v} requested=0$", "layers.requested=0$"])
        .by("ollama").goes_on().fix(&[Say("Take `num_gpu` out of the Modelfile, the request's options and the client's settings")]),
    row(&[PlatformUnsupported], "vLLM has no build for native Windows",
        &["No module named vllm._C"])
        .by("vllm").when(is_native_windows)
        .accounts_for(&[CompanionMismatch]).fix(VLLM_IN_WSL),
    row(&[CpuOnlyBuild], "`tensorflow-gpu` is no longer a package",
        &["The tensorflow-gpu package has been removed", "tensorflow{-|_}gpu-2.12.0.tar.gz", "Failed to build tensorflow-gpu$"])
        .by("tensorflow").for_cuda().accounts_for(&[PythonVersionMismatch]),
    row(&[CpuOnlyBuild], "the package of that name is a placeholder, and the builds of RAPIDS have their CUDA in their names",
        &["Please install {cudf|cuml|cugraph} via the rapidsai conda channel"])
        .by("cudf").for_cuda()
        .fix(&[Install("On Linux or in WSL2, install it with `-cu12` after its name, as for cuDF", "cudf-cu12")]),
    row(&[PackagesConflict, PackageShadowed], "ONNX Runtime's files are gone, as when one of two of its packages has been removed",
        &["module onnxruntime has no attribute {InferenceSession|SessionOptions|get_available_providers}"])
        .by("onnxruntime").accounts_for(&[PackageBroken, CpuOnlyBuild]),
    row(&[CpuOnlyBuild, PackagesConflict, LibraryMissing], "ONNX Runtime is on the CPU, and the program needs it on the GPU",
        &["no data transfer registered for copying tensors from", "Onnxruntime not found or doesn't come with acceleration providers"])
        .by("onnxruntime").goes_on().vague(),
    row(&[CpuOnlyBuild], "the .NET program has ONNX Runtime's package for the CPU",
        &["EntryPointNotFoundException…OrtSessionOptionsAppendExecutionProvider_CUDA"])
        .for_cuda()
        .fix(&[Run("Remove it", "dotnet remove package Microsoft.ML.OnnxRuntime"), Run("Add that for the GPU", "dotnet add package Microsoft.ML.OnnxRuntime.Gpu")]),
    row(&[CpuOnlyBuild], "this ONNX Runtime has no provider for DirectML",
        &["--execution-provider{|s}: invalid choice: {dml|directml}", "DmlExecutionProvider is not in available provider"])
        .by("onnxruntime").goes_on().accounts_for(&[CpuOnlyBuild, GpuVendorMismatch])
        .when(is_native_windows)
        .fix(&[Remove("Remove its builds, which share their files", "onnxruntime onnxruntime-gpu onnxruntime-directml"),
               Install("Install the one for DirectML", "onnxruntime-directml")]),
    row(&[LibraryMissing, LibraryVersionMismatch], "node-llama-cpp's binary for CUDA does not load",
        &["The prebuilt binary for platform~with CUDA support is not compatible with the current system"])
        .goes_on().for_cuda()
        .fix(&[Say("Install the CUDA toolkit that its release is built for, and see with `npx --no node-llama-cpp inspect gpu` whether it is found")]),
    row(&[CpuOnlyBuild, LibraryMissing], "this OpenMM has no platform for CUDA",
        &["There is no registered Platform called CUDA"])
        .for_cuda().fix(&[Install("Install it with that platform", "--upgrade openmm[cuda12]")]),
    row(&[Python32Bit], "this Python is a 32-bit program, for which the frameworks have no wheels",
        &["/python3{v}-32/", "[MSC v.{v} 32 bit (Intel)]"])
        .vague().when_crashed(),
    row(&[PackageBroken, CompanionMismatch], "a part of the framework is missing: its install is damaged, or is of another release",
        &["No module named torch.{futures|_C|nn|utils|cuda|_utils|version|backends|_prims_common}$"])
        .by("torch").vague(),
    row(&[OsTooOld], "a package was built for a newer macOS than this one",
        &["(which was built for Mac OS X {v})", "built for macOS {v} which is newer than running OS"])
        .accounts_for(&[CompanionMismatch]).fix(&[Say("Upgrade macOS to the version that the message names, or install an older release of that package")]),
    row(&[OverrideWrong], "`OLLAMA_LLM_LIBRARY` leaves out every backend for the GPU",
        &["skipping available library at user's request", "OLLAMA_LLM_LIBRARY:{cuda|cpu|cpu_avx|cpu_avx2} OLLAMA"])
        .by("ollama").goes_on().when(|log| !log.has(programs::GGML_HAS_GPU))
        .fix(&[Unset("Remove the setting", "OLLAMA_LLM_LIBRARY")]),
];
