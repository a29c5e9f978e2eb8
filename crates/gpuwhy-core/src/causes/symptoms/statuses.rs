//! The statuses of CUDA and its libraries that no cause has among its own messages, each by its text, its names and its
//! number. Sources: `cudaGetErrorString` of CUDA 12.9, `ncclGetErrorString`, and the libraries' headers.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::report::CauseId::*;

const AT_THE_CALL: Advice =
    Set("Run it again so that the traceback ends at the call that fails", "CUDA_LAUNCH_BLOCKING", "1");

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[BadIndexInKernel, TensorsOnCpu, GpuHardwareFault], "a kernel has read or written memory that is not its own",
        &["an illegal memory access was encountered", "unspecified launch failure", "{CUDA|HIP} error: misaligned address",
          "operation not supported on global/shared address space", "CUDA_ERROR_{ILLEGAL_ADDRESS|MISALIGNED_ADDRESS|INVALID_ADDRESS_SPACE|LAUNCH_FAILED}",
          "{cuda|hip}Error{IllegalAddress|MisalignedAddress|InvalidAddressSpace|LaunchFailure}"])
        .codes(&[700, 716, 717, 719]).vague()
        .fix(&[Set("Run it again so that the traceback ends at the call, and check that call's sizes, devices and indices, as labels against the number of classes", "CUDA_LAUNCH_BLOCKING", "1")])
        .or(&[Say("If the call is in a compiled extension, build that again for this framework. If it is in code that you have \
                   not written, take that package's newest release, or the last one that worked. If the place changes from run to run, \
                   undo any overclocking, and look for `Xid` in the kernel's log")]),
    row(&[ArchUnsupported, GpuHardwareFault], "the GPU has met an instruction that it cannot run",
        &["an illegal instruction was encountered", "invalid program counter", "CUDA_ERROR_{ILLEGAL_INSTRUCTION|INVALID_PC}",
          "cudaError{IllegalInstruction|InvalidPc}"])
        .codes(&[715, 718]).vague().failed_call()
        .fix(&[Say("Install the newest build for this GPU of the package that the traceback ends in, or turn its own kernels off: \
                    choose the attention `sdpa`, and do without `torch.compile`")])
        .or(&[Say("If the place changes from run to run, undo any overclocking, and look for `Xid` in the kernel's log")]),
    row(&[ArchUnsupported, DriverTooOld], "a kernel or a variable is missing from the code that was loaded for this GPU",
        &["invalid device symbol", "CUDA {|driver }error: named symbol not found", "cudaError{InvalidSymbol|SymbolNotFound}",
          "CUDA_ERROR_NOT_FOUND"])
        .codes(&[13, 500]).family().when_crashed(),
    row(&[GpuHardwareFault, BadIndexInKernel], "the link between two GPUs has reported an error",
        &["uncorrectable NVLink error", "Invalid access of peer GPU memory over nvlink", "CUDA_ERROR_{NVLINK_UNCORRECTABLE|CONTAINED}",
          "cudaError{NvlinkUncorrectable|Contained}"])
        .codes(&[220, 226]),
    row(&[LibraryMissing], "the driver's compiler, `libnvidia-ptxjitcompiler`, is not found",
        &["PTX JIT compiler library not found", "CUDA_ERROR_JIT_COMPILER_NOT_FOUND", "cudaErrorJitCompilerNotFound"])
        .codes(&[221])
        .fix(&[Say("It is part of NVIDIA's driver. Give a container the driver with `--gpus all` or `--nv`, in place of single files \
                    that are mounted or copied. Elsewhere, install the driver again; for WSL, in Windows")]),
    row(&[ArchUnsupported], "the build has no ready code for this GPU, and the driver is not allowed to compile any",
        &["PTX JIT compilation was disabled", "CUDA_ERROR_JIT_COMPILATION_DISABLED", "cudaErrorJitCompilationDisabled"])
        .codes(&[223]).fix(&[Unset("Let it compile", "CUDA_DISABLE_PTX_JIT")]),
    row(&[GpuCallFailed], "this virtual GPU has no licence",
        &["doesn't have valid Grid license", "CUDA_ERROR_DEVICE_NOT_LICENSED", "cudaErrorDeviceNotLicensed"])
        .codes(&[102])
        .fix(&[Say("Have the machine's administrator or provider renew its vGPU licence, whose state `nvidia-smi -q` shows")]),
    row(&[GpuCallFailed], "the program makes a call that is not allowed while a CUDA graph is recorded",
        &["operation not permitted when stream is capturing", "due to a previous error during capture", "capturing stream has unjoined work",
          "dependency created on uncaptured work", "depend on a capturing blocking stream", "event last recorded in a capturing stream",
          "merge of separate capture sequences", "capture was not ended in the same stream",
          "terminate a thread-local capture sequence", "CUDA_ERROR_{STREAM_CAPTURE_|CAPTURED_EVENT}", "{cuda|hip}Error{StreamCapture|CapturedEvent}"])
        .codes(&[900, 901, 902, 903, 904, 905, 906, 907, 908]).vague().failed_call()
        .fix(&[Say("Turn CUDA graphs off: `--enforce-eager` for vLLM, `--disable-cuda-graph` for SGLang, `GGML_CUDA_DISABLE_GRAPHS=1` \
                    for llama.cpp, and the default `mode` for `torch.compile`")])
        .or(&[Say("In your own code, move `.item()`, `.cpu()`, printing and the first run of each kernel out of the recorded part, and \
                   let no other thread use the GPU meanwhile")]),
    row(&[GpuCallFailed], "a kernel is started with a size that the GPU does not take",
        &["invalid configuration argument", "{cuda|hip}ErrorInvalidConfiguration"])
        .codes(&[9]).vague().failed_call()
        .fix(&[Say("Use a smaller batch, image or number of frames, or work in chunks: many kernels take at most 65,535 in one \
                    dimension. See that no input is empty. If the traceback ends in xFormers, turn that off")])
        .or(&[AT_THE_CALL, Say("In your own kernel, use at most 1,024 threads in a block")]),
    row(&[GpuCallFailed], "a kernel is started with more threads or blocks than this GPU has room for",
        &["too many resources requested for launch", "too many blocks in cooperative launch",
          "CUDA_ERROR_{LAUNCH_OUT_OF_RESOURCES|COOPERATIVE_LAUNCH_TOO_LARGE}", "{cuda|hip}Error{LaunchOutOfResources|CooperativeLaunchTooLarge}"])
        .codes(&[701, 720]).vague()
        .fix(&[Say("Install the newest build for this GPU of the package that starts the kernel. If you compile it, do so for this \
                    GPU and without `-G`, or halve its threads per block, as from 1,024 to 512")]),
    row(&[ArchUnsupported, DriverTooOld], "TensorFlow starts a kernel whose code has not loaded on this GPU",
        &["params, nullptr) failed with CUDA_ERROR_INVALID_HANDLE"])
        .by("tensorflow").vague(),
    row(&[GpuCallFailed], "the program uses a context, a stream or an event that is gone, or is another thread's or GPU's",
        &["invalid resource handle", "invalid device context", "context is destroyed",
          "CUDA_ERROR_{INVALID_HANDLE|INVALID_CONTEXT|CONTEXT_IS_DESTROYED}", "cudaError{InvalidResourceHandle|DeviceUninitialized|ContextIsDestroyed}"])
        .codes(&[201, 400, 709]).vague().failed_call()
        .fix(&[Say("Load the model and run it in one thread, on one GPU. With PyCUDA beside a framework or TensorRT, import \
                    `pycuda.autoprimaryctx` in place of `pycuda.autoinit`. Do not reset or close the device and then use it")])
        .or(&[Set("With several GPUs, show the program only one", "CUDA_VISIBLE_DEVICES", "0")]),
    row(&[GpuCallFailed], "the program maps memory that is mapped already, as when it pins it twice",
        &["requested memory range is already mapped", "CUDA error: resource already mapped",
          "CUDA_ERROR_{HOST_MEMORY_ALREADY_REGISTERED|ALREADY_MAPPED}", "cudaError{HostMemoryAlreadyRegistered|AlreadyMapped}"])
        .codes(&[208, 712]).vague().failed_call()
        .fix(&[Say("Turn pinned memory off: `pin_memory=False` for a data loader, or the application's option for it")]),
    row(&[GpuCallFailed], "the program calls CUDA while its process is ending, so any fault of its work lies before this",
        &["driver shutting down", "CUDA_ERROR_DEINITIALIZED", "{Error|failed}: cudaErrorCudartUnloading"])
        .codes(&[4]).family().when_crashed()
        .fix(&[Say("If the results are whole, nothing is lost. To be rid of it, join the threads that use the GPU and free its \
                    objects before the program ends")]),
    row(&[DriverStuck, ForkAfterInit, DriverLibraryMismatch], "CUDA has not started in this process, and does not say why",
        &["cudaErrorStartupFailure", "startup failure in cuda runtime"])
        .codes(&[3, 127]).for_cuda().family().failed_call(),
    row(&[DriverTooOld], "the package is built for a newer CUDA than the driver runs",
        &["was built for CUDA major version {v}, but the NVIDIA driver only supports", "requires CUDA driver {v} or higher, but the current driver"])
        .goes_on().when_crashed().accounts_for(&[ForkAfterInit]),
    row(&[DriverTooOld, DriverNotLoaded], "the driver lacks a call that the program makes",
        &["CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER"])
        .codes(&[36]).vague(),
    row(&[GpuExclusiveMode], "the GPU admits only one thread, and another has it",
        &["CUDA_ERROR_CONTEXT_ALREADY_IN_USE"])
        .codes(&[216]).vague().failed_call(),
    row(&[GpuCallFailed], "CUDA cannot share the program's graphics, as when another GPU draws them",
        &["invalid OpenGL or DirectX context", "CUDA_ERROR_INVALID_GRAPHICS_CONTEXT", "cudaErrorInvalidGraphicsContext"])
        .codes(&[219]).vague().failed_call()
        .fix(&[Say("Have NVIDIA's GPU draw the program: choose it in Windows's graphics settings, or on Linux set \
                    `__NV_PRIME_RENDER_OFFLOAD=1` and `__GLX_VENDOR_LIBRARY_NAME=nvidia`")])
        .or(&[Say("In WSL, or without a screen on that GPU, run the program without its window")]),
    row(&[DevicePermission, ContainerLostGpu], "CUDA is not permitted an operation",
        &["CUDA {|driver }error: operation not permitted$", "CUDA_ERROR_NOT_PERMITTED", "cudaErrorNotPermitted"])
        .codes(&[800]).family().failed_call(),
    row(&[GpuCallFailed, ArchUnsupported, OutOfMemory], "CUDA refuses a call's arguments, and does not say which",
        &["{CUDA error:|CUDA driver error:|Triton Error [CUDA]:} invalid argument", "CUDA_ERROR_INVALID_VALUE", "cudaErrorInvalidValue"])
        .codes(&[1]).family().failed_call()
        .fix(&[Say("Use a smaller batch or input, and turn off pinned memory and add-on kernels such as xFormers, whose sizes an older \
                    GPU may not take")])
        .or(&[AT_THE_CALL]),
    row(&[OutOfMemory, MemoryHeldByOthers], "one of CUDA's libraries cannot get memory on the GPU",
        &["{CUSOLVER|CUSPARSE}_STATUS_ALLOC_FAILED", "CURAND_STATUS_ALLOCATION_FAILED",
          "CUFFT_ALLOC_FAILED", "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"])
        .vague(),
    row(&[DriverTooOld], "the driver is too old for this cuDNN",
        &["CUDNN_STATUS_NOT_SUPPORTED_INCOMPATIBLE_CUDA_DRIVER"])
        .vague().failed_call(),
    row(&[GpuCallFailed], "cuFFT does not take a transform of this size",
        &["CUFFT_INVALID_SIZE"])
        .vague().fix(&[Say("Transform in float32, since float16 takes only powers of two. See that the input is not empty, or split a very large batch")]),
    row(&[DriverTooOld, OutOfMemory, DevicesHidden, NoGpu], "one of CUDA's libraries does not start, and does not say why",
        &["CURAND_STATUS_INITIALIZATION_FAILED", "CUFFT_SETUP_FAILED"])
        .for_cuda().family(),
    row(&[ArchUnsupported, OutOfMemory, LibraryShadowed, BadIndexInKernel], "one of CUDA's libraries fails, and does not say why",
        &["{cuBLAS|cuDNN|cuSOLVER|cuSPARSE|cuFFT|cuRAND} {error|failure} {v}", "cuBLAS API failed with status {v}"])
        .family(),
    row(&[DriverLibraryMismatch, ContainerLostGpu, DriverNotLoaded], "NVML, the driver's library for monitoring, does not start",
        &["Failed to initialize NVML: {Not Found|Function Not Found|N/A}", "nvmlInit_v2_() INTERNAL ASSERT FAILED", "NVMLError_Unknown:"])
        .for_cuda().family(),
    row(&[DriverTooOld, LibraryShadowed], "the driver's NVML lacks a function that the program asks it for",
        &["NVMLError_FunctionNotFound"])
        .for_cuda().family().when_crashed(),
    row(&[GpuCallFailed], "NCCL is called in a way that it does not allow",
        &["ncclInvalid{Usage|Argument}", "NCCL error{|:| 4:| 5:} invalid {usage|argument}", "NCCL error {4|5}$"])
        .family()
        .fix(&[Say("Give each process a GPU of its own, with `torch.cuda.set_device(local_rank)` before the first collective call, and \
                    start no more processes than there are GPUs")])
        .or(&[Set("Have NCCL say what it objects to, and explain that output", "NCCL_DEBUG", "WARN")]),
];
