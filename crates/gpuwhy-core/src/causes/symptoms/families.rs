//! Whole families of errors, for a text that nothing more particular explains. Each leaves its causes open.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::logs::{Log, setting};
use crate::packages::{jax, onnxruntime, programs, tensorflow, torch};
use crate::report::CauseId::*;
use crate::vendors::nvidia::messages::{CUDA_RAN, NVIDIA_CARD, SOME_CUDA};
use crate::vendors::{amd, apple, intel};

const NEWEST_TORCH: Advice = Install("Install the newest PyTorch", "--upgrade torch torchvision torchaudio");

const OWN_CODE_UNLOADED: &str =
    "{kernels|CUDA extension|CUDA ops} {could not be loaded|cannot be loaded|failed to load}";
const OWN_CODE_NOT_IMPORTED: &str = "{Failed|Unable} to {import|load}~CUDA {extension|kernels|ops}";

fn is_of_a_gpu(log: &Log) -> bool {
    log.any(&[
        NVIDIA_CARD,
        CUDA_RAN,
        amd::GPU,
        programs::GGML_HAS_GPU,
        torch::HAS_GPU,
        jax::HAS_GPU,
        tensorflow::DEVICE_MEMORY,
    ])
    .is_some()
}

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[MemoryHeldByOthers, GpuExclusiveMode, ArchUnsupported], "XLA can start on none of the GPUs",
        &["no supported devices found for platform {CUDA|ROCM}"])
        .family().failed_call(),
    row(&[OsTooOld], "this operation needs a newer macOS on Apple's GPU",
        &["MPS~~{starting from|only on|supported on|supported for|requires} macOS {v}", "{only supported|supported only} on MPS~macOS {v}"])
        .family().fix(&[Say("Upgrade macOS to the version that the message names, or run that part on the CPU")]),
    row(&[OpNoGpuKernel, DtypeUnsupported], "Apple's GPU refuses an operation as PyTorch gives it",
        &["(mpsFileLoc):……error:", "MPS{NDArray|Graph|Library|Kernel}~.mm:{v}: failed assertion", "MPS{:| backend| device|} {does not|doesn't} support",
          "Unsupported data type for MPS"])
        .by("torch").family().fix(&[NEWEST_TORCH])
        .or(&[Say("Upgrade macOS, use float32 or a smaller input, or run that part on the CPU")]),
    row(&[OpNoGpuKernel], "ggml's backend for this GPU lacks one of the model's operations",
        &["ggml_~~error: unsupported op", "ggml_~~op not supported", "ggml_abort…ggml_metal_{op_encode|encode_node}"])
        .family().fix(&[Say("Install the program's newest release, or keep that part of the model on the CPU")]),
    row(&[OpNoGpuKernel], "DirectML lacks this operation",
        &["is not currently supported on the DML backend", "Cannot access storage of OpaqueTensorImpl", "from the PrivateUse1 backend"])
        .family().goes_on().fix(&[Say("Run that operation on the CPU, as a warning says it does by itself. For speed, use PyTorch's own \
                                         build for your GPU in a new environment, which `gpuwhy fix --install torch` chooses")]),
    row(&[DriverNotLoaded], "amdgpu lacks the firmware for this GPU",
        &["Direct firmware load for amdgpu/~~failed"])
        .family().goes_on()
        .fix(&[Run("Install the newest firmware; a card that is newer than your distribution needs AMD's `amdgpu-dkms`", "sudo apt install linux-firmware"),
               Run("Restart", "sudo reboot")]),
    row(&[DevicePermission, DriverStuck, ArchUnsupported], "ROCm's runtime does not start",
        &["{Call returned|hsa_init~} HSA_STATUS_ERROR", "hsa api call failure"])
        .family().goes_on(),
    row(&[ArchUnsupported, LibraryVersionMismatch, OverrideWrong], "ROCm fails on this GPU, as when a build is older than the GPU or the driver",
        &["{HIP|ROCm|rocBLAS} error:", "{HIPBLAS|rocblas}_STATUS_{INTERNAL|NOT|EXECUTION|INVALID|ARCH}", "miopenStatus{Unknown|Internal}Error", "MIOpen Error:"])
        .family(),
    row(&[DriverTooOld, OutOfMemory], "Intel's runtime has failed",
        &["UR_RESULT_ERROR_", "PI_ERROR_", "RuntimeError: could not create {an engine|a primitive}", "Native API failed", "The program was built for {v} devices"])
        .family().fix(&[Say("Install Intel's newest graphics driver; on Linux that is `libze-intel-gpu1` and `intel-opencl-icd`, in a container too")])
        .or(&[Say("If the processor has graphics too, show it only the card: set `ONEAPI_DEVICE_SELECTOR=level_zero:N`, with the card's \
                   number from `sycl-ls`, or turn those graphics off")]),
    row(&[DtypeUnsupported, ArchUnsupported, CompanionMismatch], "Triton cannot compile a kernel for this GPU",
        &["CompilationError: at {v}:{v}:", "PassManager::run failed", "in make_{llir|ttgir}…IndexError: map::at"])
        .by("triton").family()
        .fix(&[Say("Turn off `torch.compile` or the program's option for Triton's kernels. Or use a type that the GPU has: fp8 \
                    takes an RTX 40, and bfloat16 an RTX 30")]),
    row(&[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch], "ONNX Runtime's provider does not load, mostly for lack of its CUDA or cuDNN",
        &["Attempt to use DefaultLogger but none has been registered", "ProviderLibrary::Get…LoadLibrary failed with error 126"])
        .by("onnxruntime").for_cuda().vague().when(|log| !log.has(onnxruntime::HAS_GPU)),
    row(&[DriverStuck, GpuHardwareFault, DriverNotLoaded], "CUDA has failed, and does not say why",
        &["CUDA error: unknown error", "CUDA error at…:{v} - unknown error"])
        .for_cuda().family(),
    row(&[ArchUnsupported, CompilerMismatch], "CUDA's compiler refuses an option, mostly the architecture of a GPU that it does not know",
        &["NVRTC_ERROR_INVALID_OPTION"])
        .family(),
    row(&[CompilerMismatch, ArchUnsupported], "CUDA's compiler fails, mostly because it is older than the GPU",
        &["ptxas returned an error during compilation of ptx to sass", "nvrtc compilation failed"])
        .for_cuda().family(),
    row(&[LibraryMissing, LibraryVersionMismatch], "CuPy cannot compile a kernel, mostly for lack of the headers of its CUDA",
        &["NVRTCError: NVRTC_ERROR_{COMPILATION|BUILTIN}", "[jitify] File not found", "cupy.cuda.compiler.{Compile|Jitify}Exception", "nvrtc.compileProgram(…NVRTCError"])
        .by("cupy").family(),
    row(&[LibraryVersionMismatch, ArchUnsupported, OutOfMemory], "cuDNN finds no way to run an operation on this GPU",
        &["Autotuner could not find any supported configs", "Failed to determine best cudnn convolution algorithm", "No algorithm worked",
          "No valid engine configs for", "No execution plans support the graph", "CUDNN_FE failure", "CUDNN_STATUS_{SUBLIBRARY|BAD_PARAM|NOT_SUPPORTED}"])
        .family(),
    row(&[ArchUnsupported], "the framework compiles for an older generation than this GPU's",
        &["Program with .target sm_~cannot be compiled to future architecture"])
        .family(),
    row(&[ArchUnsupported], "the code needs a newer GPU than this one",
        &["sm_{v} does not support", "{requires|needs|supported on}~~{compute|CUDA} capability", "requires .target sm_"])
        .family().when_crashed(),
    row(&[ArchUnsupported], "the program needs a newer GPU than this one",
        &["need{|s} at least compute capability", "require{|s} a GPU with compute capability"])
        .family(),
    row(&[ArchUnsupported, OutOfMemory, LibraryShadowed, BadIndexInKernel], "one of CUDA's libraries fails, and does not say why",
        &["{CUBLAS|CUSOLVER|CUSPARSE|CUDNN|CURAND}_STATUS_{INTERNAL|EXECUTION|ARCH|INVALID|NOT|MAPPING|LAUNCH|INSUFFICIENT}", "CUFFT_{INTERNAL_ERROR|EXEC_FAILED}",
          "cublas runtime error :", "Failed to call ThenRnn", "cuDNN launch failure"])
        .family().failed_call(),
    row(&[LibraryMissing, PackageBroken], "a DLL that PyTorch needs is not found",
        &["torch/__init__.py……[WinError 126]", "[WinError 126]…fbgemm.dll"])
        .by("torch").family(),
    row(&[CompanionMismatch, LibraryMissing], "a compiled extension does not load, mostly because it is for another PyTorch or CUDA",
        &["DLL load failed while importing ~{_ext|_cuda|_kernels|_C}:"])
        .family(),
    row(&[BuildToolsMissing], "Microsoft's C++ compiler is not installed, or not on `PATH`",
        &["Error checking compiler version for cl"])
        .family().when_crashed().fix(super::tools::MSVC),
    row(&[BuildToolsMissing], "PyTorch does not find Visual Studio's compiler as it builds an extension",
        &["Error checking compiler version for cl: [WinError 2]"])
        .warning().family().when(|log| !log.has(setting::CRASH)).fix(super::tools::MSVC),
    row(&[CompanionMismatch], "a package with compiled code for PyTorch fails as it is imported, mostly because it is for another PyTorch",
        &["-packages/{torchvision|torchaudio|torch_sparse|torch_scatter|flash_attn}/__init__.py, line {v}, in <module>"])
        .family().when(|log| log.all(setting::CRASH).iter().any(|line| line.excerpt.raw().contains("RuntimeError"))),
    row(&[CpuOnlyBuild, PackageShadowed], "a package lacks its compiled part: it was not built, or its source is imported in its place",
        &["cannot import name {_C|csrc|_ext} from", "No module named ~._{C|ext}$", "No module named ~_{cuda|C|kernels}$", "No module named exllamav{2|3}_ext",
          "No module named MultiScaleDeformableAttention", "No module named {|~.}gpu_", "_cuda{|_64|_256} is not defined"])
        .family(),
    row(&[LibraryMissing, PackageBroken, PackageShadowed], "CuPy cannot import its own compiled modules",
        &["CuPy is not correctly installed", "Failed to import CuPy"])
        .by("cupy").family(),
    row(&[PlatformUnsupported], "the program asks for PyTorch's build for CUDA, which macOS does not have",
        &["torch{|vision|audio}=={v}+cu{v}…{has no wheels|doesn't have a source distribution or wheel}"])
        .family().when(|log| log.has(apple::MAC))
        .fix(&[Say("Install it without its extra or its index for CUDA. The plain `torch` has Apple's GPU, as the device `mps`")]),
    row(&[OutOfMemory, MemoryHeldByOthers], "the program has run out of memory",
        &["{ran|run|running} out of {|GPU |CUDA |video }memory", "{not enough|insufficient} {GPU|CUDA|video|device} memory", "{not enough|insufficient} VRAM"])
        .family().when(|log| is_of_a_gpu(log) && !log.has(programs::GUESSES_MEMORY)),
    row(&[LibraryMissing], "CuPy finds no CUDA toolkit, which it needs unless NVIDIA's wheels are installed with it",
        &["CUDA path could not be detected. Set CUDA_PATH"])
        .by("cupy").for_cuda().family().warning(),
    row(&[OutOfMemory, MemoryHeldByOthers], "the program has run out of the GPU's memory",
        &["^OutOfMemoryError Traceback (most recent call last)", "{ComfyUI|KSampler}…Allocation on device$"])
        .by("torch").family(),
    row(&[DriverNotLoaded, NoGpu, DriverTooOld, DevicesHidden, ContainerNoGpu], "CUDA does not start, and the text lacks the message that says why",
        &["torch/cuda/__init__.py, line {v}, in _lazy_init", "in cupy_backends.cuda.api.runtime.getDeviceCount"])
        .for_cuda().family().when(|log| !log.has(setting::CRASH)),
    row(&[ArchUnsupported, DriverTooOld, OutOfMemory], "the program has crashed on a machine with AMD's GPU, as when its ROCm has no code for the card",
        &["0xC0000005$", "exit code -1073741819$"])
        .family().when(|log| log.has(amd::GPU) && log.any(&[torch::HAS_GPU, programs::GGML_HAS_GPU]).is_some() && !log.has(NVIDIA_CARD)),
    row(&[DeviceIndexInvalid, DevicesHidden], "Lightning is asked for GPUs that this process does not see",
        &["MisconfigurationException: You requested gpu{|s}: ["])
        .by("torch").family()
        .fix(&[Say("Ask for no more `devices` than `torch.cuda.device_count()` gives. In Slurm, ask for the node's GPUs with \
                    `--gres=gpu:N` and `--ntasks-per-node=N`, since `--gpus-per-task` shows each task only its own")]),
    row(&[OutOfMemory], "the model's process was killed, perhaps for lack of the machine's own memory; the text does not say by what",
        &["process has terminated: signal: killed"])
        .by("ollama").family()
        .fix(&[Say("If `sudo dmesg` shows `Out of memory` or `oom-kill`, take a smaller or more quantized model or a shorter context, \
                    or give the machine or its container more memory")]),
    row(&[CauseUnseen], "the model's process has ended, and gpuwhy does not see why in this text",
        &["llama runner process has terminated: {exit status|signal:}", "model runner has unexpectedly stopped", "llama runner process no longer running",
          "model failed to load, this may be due to resource limitations"])
        .by("ollama").family()
        .fix(&[Say("Install the newest Ollama, since an older one crashes on newer models, and try a smaller model or context")])
        .or(&[Say("Give the server's log to `gpuwhy explain`: `journalctl -u ollama` on Linux, `docker logs NAME` for a container, \
                   `server.log` in `%LOCALAPPDATA%\\Ollama` on Windows, and in `~/.ollama/logs` on a Mac")]),
    row(&[CauseUnseen], "vLLM's engine has not started, and gpuwhy does not see why in this text",
        &["Engine core initialization failed. See root cause above", "Engine process failed to start. See stack trace"])
        .by("vllm").family().when(|log| log.all(setting::CRASH).len() < 2)
        .fix(&[Say("Give `gpuwhy explain` the whole output, with the engine's own first traceback: `vllm serve ... 2>&1 | gpuwhy explain`")]),
    row(&[LibraryMissing, LibraryVersionMismatch], "Windows has ended the program for lack of a DLL, or of a function in one",
        &["0xC000013{5|9}$", "{exit|status} code -10737415{15|11}$"])
        .family()
        .fix(&[Say("Start it from a terminal or with a double click, where Windows or the program names the file. Put the `bin` of the \
                    CUDA or the ROCm that it is built for first on `PATH`"),
               super::tools::VISUAL_CPP_RUNTIME]),
    row(&[LibraryMissing, OutOfMemory], "the program was aborted, as it is where cuDNN misses one of its DLLs",
        &["0xC0000409$", "exit code -1073740791$"])
        .family().when(|log| log.any(&[SOME_CUDA, tensorflow::HAS_GPU]).is_some())
        .fix(&[Say("Start it from a terminal, which shows the library's last words where an editor does not. Put the folder with all \
                    of cuDNN's DLLs on `PATH`; cuDNN 8 may need `zlibwapi.dll` beside them")]),
    row(&[LibraryMissing, LibraryNotOnPath], "the program is linked with a library that the loader does not find",
        &["error while loading shared libraries: lib"])
        .family()
        .fix(&[Say("Install the package that has that very file, as `apt-file search` or `dnf provides` names it, or a build of the \
                    program for your system")]),
    row(&[CompanionMismatch, CpuOnlyBuild], "a package cannot load its own GPU code, mostly because that is for another PyTorch or was not built",
        &[OWN_CODE_UNLOADED, OWN_CODE_NOT_IMPORTED])
        .family().when_crashed(),
    row(&[CpuOnlyBuild, CompanionMismatch], "a package does not get its own GPU code, and may go on without it",
        &["CUDA {kernels are|extension is} not found", OWN_CODE_UNLOADED, OWN_CODE_NOT_IMPORTED])
        .family().warning(),
    row(&[OpNoGpuKernel], "the program has no GPU code for one operation or option",
        &["{not implemented|unimplemented|not supported} {for|on} {|the }{GPU|CUDA}$", "{doesn't|does not} support GPU$", "only {implemented|supported} {for|on} {|the }CPU$"])
        .family().when_crashed()
        .fix(&[Say("Install the package's newest release, or leave that option out, or run that step on the CPU")]),
    row(&[PlatformUnsupported, ArchUnsupported], "this GPU or its driver does not have a feature that the program uses",
        &["cudaErrorNotSupported", "CUDA_ERROR_NOT_SUPPORTED", "CUDA {|driver |runtime }error: operation not supported", "UVA is not available"])
        .codes(&[801]).family().when_crashed()
        .fix(&[Say("Turn off its special allocator: unset `PYTORCH_CUDA_ALLOC_CONF`, or add `--disable-cuda-malloc` for ComfyUI. WSL, a \
                    virtual GPU and cards before Volta lack such features, so otherwise use native Linux or a newer card")]),
    row(&[CompilerMissing], "CUDA's compiler is not on `PATH`, which matters only for what has to be compiled",
        &["nvcc: command not found", "Command nvcc not found", "command not found: nvcc", "nvcc is not recognized as"])
        .family().warning().when(|log| log.any(&[programs::COMPLAINT, setting::CRASH]).is_none() && !is_of_a_gpu(log))
        .fix(&[Say("The frameworks' wheels run without it. To compile, install the CUDA toolkit without its driver, and put its `bin` \
                    on `PATH`; on Linux that is `/usr/local/cuda/bin`")]),
    row(&[CompanionMismatch], "a compiled extension does not load, mostly because it is for another PyTorch or CUDA",
        &["Could not find module…-packages/{torchaudio|torchvision|torch_s|torch_cluster|xformers}…(or one of its dependencies)"])
        .family().when_crashed(),
    row(&[LibraryMissing, LibraryNotOnPath], "a package's DLL needs another that Windows does not find",
        &["FileNotFoundError: Could not find module…-packages/…(or one of its dependencies)"])
        .family().when(|log| log.has(setting::CRASH) && log.any(&[amd::GPU, intel::XPU_ASKED]).is_none())
        .fix(&[Say("Install the CUDA toolkit that the package's build is for, put its `bin` on `PATH`, and install Microsoft's Visual C++ runtime")]),
];
