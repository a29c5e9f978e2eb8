//! Code and number types that a GPU or its backend does not have.

use super::row::Advice::*;
use super::row::{Advice, Symptom, row};
use crate::packages::programs;
use crate::report::CauseId::*;
use crate::vendors::nvidia::messages::NVIDIA_CARD;

const FLOAT16: &[Advice] = &[Say(
    "Use float16 in its place: `torch.float16` for the model and `autocast`, `--dtype half` for vLLM, `fp16=True, bf16=False, tf32=False` \
     for a trainer, `--force-fp16` for ComfyUI. Change DeepSpeed's \
     configuration too. If that gives NaN, use float32",
)];

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[DtypeUnsupported], "this GPU has no bfloat16, which takes compute capability 8.0",
        &["Current CUDA Device does not support bfloat16", "Bfloat16 is only supported on GPUs with compute capability",
          "bf16 is only supported on A100+ GPUs", "Feature~bf16~requires .target sm_",
          "does not support bfloat16 compilation natively", "bf16 mixed precision requires PyTorch", "at::cuda::blas::gemm<at::BFloat16>",
          "CUBLAS_STATUS_NOT_SUPPORTED when calling cublasGemm…CUDA_R_16BF", "cutlassF: no kernel found to launch"])
        .accounts_for(&[ArchUnsupported]).fix(FLOAT16),
    row(&[DtypeUnsupported, CpuOnlyBuild, DevicesHidden], "the trainer is to use bfloat16, and finds no GPU that has it",
        &["Your setup doesn't support bf16"])
        .by("torch").vague().fix(FLOAT16),
    row(&[DtypeUnsupported], "weights that are trained with mixed precision have to be float32",
        &["Attempting to unscale FP16 gradients"])
        .fix(&[Say("Load the model without `torch_dtype=torch.float16`, or make the trained weights float32 (`p.data = p.data.float()`)")]),
    row(&[DtypeUnsupported], "FlashAttention takes only float16 and bfloat16",
        &["FlashAttention only support fp16 and bf16"])
        .fix(&[Say("Load the model with `torch_dtype=torch.bfloat16`, or run it under `torch.autocast`")]),
    row(&[DtypeUnsupported], "this PyTorch cannot mix float16 with float32 on Apple's GPU",
        &["{f16> and tensor<~f32>|f32> and tensor<~f16>} are not broadcast compatible", "unsupported autocast device_type mps"])
        .by("torch").fix(&[Install("Install the newest", "--upgrade torch torchvision torchaudio")])
        .or(&[Say("Load the model as `torch.float32` (`--no-half`)")]),
    row(&[DtypeUnsupported], "this backend has no bfloat16",
        &["BFloat16 is not supported on MPS", "MPS BFloat16 is only supported on", "Trying to convert BFloat16 to the MPS backend"])
        .accounts_for(&[OpNoGpuKernel])
        .fix(&[Install("On macOS 14 or later, install a PyTorch that has it", "--upgrade torch>=2.3 torchvision torchaudio")])
        .or(&[Say("Load the model as `torch.float16` or `torch.float32`")]),
    row(&[DtypeUnsupported], "this GPU has no 8-bit floats",
        &["Trying to convert Float8_e{4|5}~to the MPS backend", "type fp8e~ not supported in this architecture",
          "fp8e4nv data type is not supported on CUDA arch", "_scaled_mm is only supported on CUDA devices with compute capability",
          "{Undefined|Unsupported} type Float8_e{4|5}", "Conversion from/to f8e4m3nv is only supported",
          "not implemented for Float8_e", "FP8 models require a GPU", "FP8 quantized models is only supported on GPUs with compute capability"])
        .accounts_for(&[OpNoGpuKernel, ArchUnsupported])
        .fix(&[Say("Take the fp16, bf16 or GGUF version of the model and of its text encoder in place of the fp8 one, and \
                    leave the weights' and the cache's type at its default")]),
    row(&[DtypeUnsupported], "Apple's GPU has no float64",
        &["MPS framework doesn't support float64"])
        .fix(&[Say("Make the data float32 before it goes to the GPU, with `x.float()` or `array.astype(\"float32\")`. In an \
                    application, change its precision setting from float64, or update the part that the traceback ends in")]),
    row(&[DtypeUnsupported], "this GPU or its backend has no float64",
        &["invalid_kernel(uses-fp64-math", "Required aspect fp64 is not supported", "FP64 data type is unsupported on current platform",
          "Double type is not supported on this platform", "does not support Double (Float64) operations"])
        .fix(&[Say("Write `float32` for `float64` and `.float()` for `.double()` where the traceback ends, or update that part of the application")])
        .or(&[Say("On Linux, have Intel's driver emulate it: `export OverrideDefaultFP64Settings=1 IGC_EnableDPEmulation=1`")]),
    row(&[DtypeUnsupported], "this device has no fast code for the `compute_type` that the program asks for",
        &["compute type, but the target device or backend do not support"])
        .by("ctranslate2")
        .fix(&[Say("Give it `compute_type=\"auto\"` (`--compute_type auto`), which takes the fastest type that the device has; \
                    `float32` runs on any")])
        .or(&[Run("If the card is an RTX, the program is running on the CPU; see why", "gpuwhy ctranslate2")]),
    row(&[DtypeUnsupported], "this CTranslate2 has no int8 code for this GPU, as on an RTX 50",
        &["cuBLAS failed with status CUBLAS_STATUS_NOT_SUPPORTED"])
        .by("ctranslate2")
        .fix(&[Say("Give it `compute_type=\"float16\"` (`--compute_type float16`)")])
        .or(&[Install("Install a release that knows the GPU", "--upgrade ctranslate2>=4.6.3")]),
    row(&[DtypeUnsupported], "the model has given NaN, which mostly comes of float16, as on GTX 16 cards",
        &["A tensor with {all |}NaNs was produced in", "NaN detected in latents"])
        .fix(&[Say("Add `--no-half --no-half-vae` to `COMMANDLINE_ARGS`, or try `--upcast-sampling` first, which is faster. A trainer \
                    takes `--no_half_vae`, or no mixed precision")]),
    row(&[DtypeUnsupported], "the text speaks of black images and of a GTX 16 card, on which float16 often gives those",
        &["^black {image|picture|output|square}"])
        .warning().vague().when(|log| log.all(NVIDIA_CARD).iter().any(|card| card.says(&["GTX 16"])))
        .fix(&[Say("Compute in float32: `--no-half --no-half-vae` for a web UI, `--force-fp32` for ComfyUI, `torch_dtype=torch.float32` for Diffusers")]),
    row(&[DtypeUnsupported], "the image has values that are not numbers, which float16 can cause, as on GTX 16 cards",
        &["invalid value encountered in cast~~{* 255|255. *|np.clip(i, 0, 255)}"])
        .warning().fix(&[Say("Compute in float32, or in bfloat16 from an RTX 30 on: `torch_dtype=torch.float32` for Diffusers, and \
                              `--fp32-vae` or else `--force-fp32` for ComfyUI")]),
    row(&[CpuOnlyBuild], "this build has no XLA compiler for the GPU",
        &["could not find registered compiler for platform CUDA"])
        .warning().vague()
        .fix(&[Say("Install the makers' own wheels: `tensorflow[and-cuda]` or `jax[cuda12]`")])
        .or(&[Say("TensorFlow uses the GPU without XLA too: pass `jit_compile=False`, and unset `TF_XLA_FLAGS`")]),
    row(&[ArchUnsupported], "the GPU is too old for Triton, which `torch.compile` uses",
        &["too old to be supported by the triton GPU compiler", "GPUTooOldForTriton", "Triton only supports devices of CUDA Capability",
          "Cannot select: intrinsic %llvm.nvvm.shfl.sync"])
        .by("triton")
        .fix(&[Set("Run without compiling, which still uses the GPU", "TORCHDYNAMO_DISABLE", "1")])
        .or(&[Say("A program with Triton kernels of its own, such as vLLM or Unsloth, needs a newer card. llama.cpp and Ollama run on this one")]),
    row(&[ArchUnsupported], "FlashAttention has no code for GPUs before Ampere (compute capability 8.0)",
        &["only supports Ampere GPUs or newer", "FlashAttention backward for head dim~requires A100"])
        .by("flash_attn")
        .fix(&[Say("Have the program use PyTorch's own attention: `attn_implementation=\"sdpa\"` in Transformers, or turn its \
                    option for flash attention off"),
               Remove("Where it takes FlashAttention whenever that is installed, remove it", "flash-attn")]),
    row(&[ArchUnsupported], "the attention that PyTorch or FlashAttention has chosen has no code for this GPU",
        &["Expected is_sm{80|8x|90}~to be true"])
        .by("torch")
        .fix(&[Say("Call `torch.backends.cuda.enable_flash_sdp(False)` first, or load the model with `attn_implementation=\"eager\"`, and \
                    turn the program's option for flash attention off")])
        .or(&[Say("If the traceback ends in `flash_attn`, start the program's script that does without it, or uninstall `flash-attn`")]),
    row(&[ArchUnsupported], "the attention's kernels, mostly those of xFormers, are built for another generation of GPU",
        &["FATAL: this function is for sm{v}~but was built for sm"])
        .by("xformers")
        .fix(&[Remove("Do without it, since PyTorch has its own attention", "xformers")])
        .or(&[Run("If it is PyTorch's own attention, get a build for this card", "gpuwhy fix torch")]),
    row(&[ArchUnsupported], "this xFormers has no attention for a GPU as new as this one",
        &["but your GPU has capability~(too new)", "hopper/flash_fwd_launch_template.h"])
        .by("xformers")
        .fix(&[Remove("Do without it, since PyTorch's own attention is as fast; leave out `--xformers` too", "xformers")])
        .or(&[Say("A program that cannot do without it, as vLLM, needs its newest release or image")]),
    row(&[TensorsOnCpu, CpuOnlyBuild], "xFormers is given tensors that are on the CPU",
        &["device=cpu (supported: {cuda"])
        .by("torch").fix(&[Say("Move the model to the GPU, or do without xFormers on the CPU")]),
    row(&[GpuVendorMismatch], "xFormers has code only for CUDA's devices",
        &["device={privateuseone|mps|xpu} (supported: {cuda"])
        .by("xformers")
        .fix(&[Remove("Do without it, since PyTorch has its own attention; leave out `--xformers` too", "xformers")]),
    row(&[ArchUnsupported, DtypeUnsupported], "xFormers has no attention for this GPU and this number type",
        &["No operator found for memory_efficient_attention"])
        .by("xformers").vague()
        .fix(&[Remove("Do without it, since PyTorch has its own attention; leave out `--xformers` too", "xformers")]),
    row(&[ArchUnsupported], "this Paddle has no code for this GPU",
        &["Mismatched GPU Architecture: The installed PaddlePaddle", "is not compatible with Paddle installation with arch",
          "Install the correct wheel package built for your GPU"])
        .by("paddle").accounts_for(&[OutOfMemory]),
    row(&[ArchUnsupported], "RAPIDS needs compute capability 7.0 from release 24.02 on",
        &["or newer architecture is required. Detected GPU", "UnsupportedCUDAError: A GPU with NVIDIA", "RMM_ALLOC: __global__ function call is not configured"])
        .by("cudf")
        .fix(&[Say("Use a T4, a V100 or a newer GPU. For a P100 or a GTX 10 card, the last release is 23.12"),
               Run("To install that", "conda create -n rapids -c rapidsai -c conda-forge -c nvidia rapids=23.12 cuda-version=12.0")]),
    row(&[ArchUnsupported], "the model's quantization needs a newer GPU",
        &["is not supported for the current GPU. Minimum capability"])
        .by("vllm").fix(&[Say("Take a GPTQ or an unquantized version of the model, with `--dtype half`")]),
    row(&[DriverNotLoaded, DevicesHidden, ContainerNoGpu, CompilerMismatch], "FlashInfer sees no GPU, or its toolkit does not know the one that is there",
        &["Detected TARGET_CUDA_ARCHS=[]"])
        .when(|log| !log.all(NVIDIA_CARD).iter().any(|card| card.says(&["RTX 50"])))
        .for_cuda().accounts_for(&[ArchUnsupported]),
    row(&[ArchUnsupported], "FlashInfer has no code for a GPU before Turing",
        &["Detected TARGET_CUDA_ARCHS=[("])
        .accounts_for(&[ArchUnsupported])
        .fix(&[Say("Choose another attention backend, such as `--attention-backend triton`, with a PyTorch that has code for the card")]),
    row(&[ArchUnsupported], "FlashInfer finds no GPU that it has code for",
        &["FlashInfer requires {GPUs with |}sm75"])
        .fix(&[Install("For an RTX 50, install a newer one, and use a CUDA toolkit of 12.9 or later", "--upgrade flashinfer-python")])
        .or(&[Say("For a card before Turing, choose another attention backend, such as `--attention-backend triton`")]),
    row(&[ArchUnsupported], "SageAttention has no code for this GPU",
        &["Unsupported CUDA architecture: sm"])
        .by("sageattention").fix(&[Say("Turn it off (leave out `--use-sage-attention`, or choose `sdpa`), or compile it on this machine")])
        .or(&[Remove("Where the program takes it whenever it is installed, remove it", "sageattention")]),
    row(&[CompanionMismatch, ArchUnsupported], "SageAttention's module for this GPU is for another PyTorch, or was not built",
        &["SM{v} kernel is not available"])
        .by("sageattention").fix(&[Say("Install its wheel for your PyTorch and CUDA, or compile it again on this machine")])
        .or(&[Say("Turn it off: leave out `--use-sage-attention`, or choose `sdpa`")]),
    row(&[ArchUnsupported], "this TensorRT has no code for this GPU",
        &["Target GPU SM {v} is not supported by this TensorRT release", "Unsupported SM: 0x", "SM version not supported in this NVRTC version"])
        .by("tensorrt")
        .fix(&[Install("For a new card, install the newest, and build the engine again", "--upgrade tensorrt")])
        .or(&[Install("For a V100, install the last release that has it; for a GTX 10 card, write `8.6.1`", "tensorrt==10.4.0")]),
    row(&[ArchUnsupported], "this build of ggml has no flash attention for this GPU",
        &["CUDA kernel flash_attn_~has no device code compatible with"])
        .by("llama.cpp").accounts_for(&[ArchUnsupported, BadIndexInKernel])
        .fix(&[Say("Turn flash attention off: `--flash-attn off`, `OLLAMA_FLASH_ATTENTION=0`, or leave out `--flashattention`")])
        .or(&[Say("Install the program's newest release, or compile it on this machine")]),
    row(&[DtypeUnsupported], "Triton cannot convert bfloat16, as on a GPU before Ampere",
        &["Unsupported conversion from {bf16 to f16|f16 to bf16}"])
        .by("triton").fix(&[Say("Compute in float32 or float16, or turn the program's Triton kernels off")]),
    row(&[DtypeUnsupported, GpuNotRequested], "CTranslate2 runs on the CPU, or on a GPU without fast float16",
        &["do not support efficient float16 computation. The model weights have been automatically converted"])
        .by("ctranslate2").warning().vague()
        .fix(&[Say("On a GTX 10 card or an older one this does no harm, and `compute_type=\"int8\"` is faster")]),
    row(&[ArchUnsupported], "this build of ggml has no code for this GPU",
        &["ggml was not compiled with support for this arch", "has no device code compatible with {CUDA|HIP} arch",
          "compiled without support for the current GPU architecture"])
        .accounts_for(&[MemoryPreallocated]),
    row(&[ArchUnsupported], "Ollama has no code for this GPU, and leaves it out",
        &["amdgpu is not supported", "amdgpu too old", "unsupported Radeon iGPU detected skipping", "CUDA GPU is too old",
          "filtering device which didn't fully initialize"])
        .by("ollama").goes_on().when(|log| !log.has(programs::GGML_HAS_GPU) || log.has(programs::PROGRAM_NO_GPU)),
    row(&[ArchUnsupported, OverrideWrong], "the GPU faults on the code that ROCm gives it, as with code for another target",
        &["Memory access fault by GPU node", "HSA_STATUS_ERROR_{INVALID_ISA|MEMORY_APERTURE_VIOLATION}", "HW Exception by GPU node"])
        .vague(),
    row(&[ArchUnsupported], "hipBLASLt has no code for this GPU",
        &["RuntimeError: Attempting to use hipBLASLt on a{n|} unsupported architecture"])
        .fix(&[Set("Have PyTorch use rocBLAS", "TORCH_BLAS_PREFER_HIPBLASLT", "0")]),
    row(&[ArchUnsupported], "a Triton kernel needs more shared memory than this GPU has",
        &["out of resource: shared memory, Required"])
        .by("triton")
        .fix(&[Say("Lower the kernel's `num_stages` or block sizes, or have the program use PyTorch's own attention \
                    (`attn_implementation=\"sdpa\"` or `\"eager\"`)")]),
    row(&[OpNoGpuKernel], "XLA cannot compile one of the model's operations",
        &["No registered~OpKernel for XLA_GPU_JIT", "Detected unsupported operations when trying to compile graph"])
        .fix(&[Say("Turn XLA off with `model.compile(..., jit_compile=False)`. The model then still runs on the GPU")]),
    row(&[OpNoGpuKernel], "PyTorch has no code for this operation on Apple's GPU",
        &["is not {currently|current} implemented for the MPS device", "is not supported on MPS", "not implemented for MPS",
          "with arguments from the {Sparse|}MPS backend"])
        .by("torch")
        .fix(&[Install("Install the newest PyTorch, since each has more of them", "--upgrade torch torchvision torchaudio"),
               Set("Have those that are still missing run on the CPU; set this before Python starts", "PYTORCH_ENABLE_MPS_FALLBACK", "1")])
        .or(&[Say("Choose the device `cpu` in the program")]),
    row(&[OpNoGpuKernel, OsTooOld], "before macOS 15.1, Apple's GPU cannot run a convolution this large",
        &["Output channels > 65536 not supported at the MPS device"])
        .by("torch")
        .fix(&[Say("Upgrade macOS to 15.1 or later"), Install("Install PyTorch 2.6 or later", "--upgrade torch torchvision torchaudio")])
        .or(&[Say("Run that model on the CPU")]),
    row(&[DriverTooOld], "the driver is older than the CUDA that compiled this code",
        &["cuLink{AddData|Complete} results in…Unsupported .version", "Call to cuLinkAddData results in CUDA_ERROR_UNSUPPORTED_PTX"])
        .by("numba").for_cuda().accounts_for(&[CompilerMismatch, DriverStuck]),
    row(&[DriverTooOld], "the driver is older than the CUDA of the PyTorch that the application has installed",
        &["Please update your GPU driver"])
        .by("torch").for_cuda().goes_on(),
    row(&[ArchUnsupported], "this Faiss has no code for this GPU",
        &["Faiss assertion…{CUDA error 209|cublas failed (13)}", "Faiss assertion err == CUBLAS_STATUS_SUCCESS failed in void faiss::gpu::runMatrixMult"])
        .by("faiss").accounts_for(&[ArchUnsupported])
        .fix(&[Remove("Remove the wheel", "faiss-gpu faiss-gpu-cu12"),
               Run("Install a build that has more GPUs", "conda install -y -c conda-forge faiss-gpu")]),
    row(&[ArchUnsupported], "this bitsandbytes has no 8-bit code for this GPU",
        &["cublasLt ran into an error", "igemmlt not available", "named symbol not found at line {v} in file…ops.cu"])
        .by("bitsandbytes").fix(&[Install("Install the newest", "--upgrade --no-deps bitsandbytes")])
        .or(&[Say("Load the model in 4 bits. On a Jetson or an old card, compile it there: `cmake -DCOMPUTE_BACKEND=cuda -S . && make && pip install .`")]),
    row(&[ArchUnsupported], "this vLLM runs the model's attention only on Hopper GPUs",
        &["Sinks are only supported in FlashAttention 3"])
        .by("vllm").fix(&[Install("Install the newest", "--upgrade vllm")]),
    row(&[ArchUnsupported], "tiny-cuda-nn was compiled for a newer GPU than this one",
        &["Could not find compatible tinycudann extension for compute capability"])
        .fix(&[Say("Compile it again, with this GPU's capability in `TCNN_CUDA_ARCHITECTURES`, as `86` for 8.6")]),
    row(&[ArchUnsupported], "this GPU does not have the allocator that ComfyUI chooses",
        &["cudaMallocAsync…CUDA error: operation not supported"])
        .fix(&[Say("Start it with `--disable-cuda-malloc`")]),
    row(&[OpNoGpuKernel], "the model asks for XLA, which this TensorFlow does not have for its GPU, as on a Mac",
        &["could not find registered platform with id"])
        .by("tensorflow")
        .fix(&[Say("Give `model.compile` `jit_compile=False`, and in TensorFlow 2.11 to 2.15 an optimizer from `tf.keras.optimizers.legacy`")])
        .or(&[Say("If the model is not yours to change, run that one on the CPU")]),
    row(&[DtypeUnsupported], "gradients in bfloat16 are given to the scaler, which is only for float16",
        &["_check_and_unscale_cuda not implemented for BFloat16"])
        .by("torch")
        .fix(&[Say("From an RTX 30 on, train with `bf16=True, fp16=False` and no `GradScaler`. On an older card such as a T4, train \
                    with `fp16=True`, and keep the trained weights in float32")]),
    row(&[DtypeUnsupported], "this PyTorch has no bfloat16 code for one operation",
        &["not implemented for BFloat16"])
        .by("torch").vague()
        .fix(&[Say("Upgrade PyTorch to 2.1 or later, from the index that it came from, or load the model as `torch.float16`")]),
    row(&[DtypeUnsupported], "the GPU multiplies only matrices of floats",
        &["{addmm|bmm|baddbmm|addmv}{_impl|}_cuda not implemented for {Long|Int}"])
        .by("torch").fix(&[Say("Convert them with `.float()` first")]),
    row(&[DtypeUnsupported], "one operation is given both half and full precision",
        &["expected scalar type {Half|BFloat16} but found Float", "expected scalar type Float but found {Half|BFloat16}",
          "must have the same dtype, but got {Half and Float|Float and Half|BFloat16 and|Float and BFloat16}",
          "Input type (torch.cuda.{Half|Float|BFloat16}Tensor) and weight type (torch.cuda.~should be the same",
          "Input type ({c10::Half|float}) and bias type ({float|c10::Half}) should be the same"])
        .by("torch").vague()
        .fix(&[Say("Give the input the model's type with `x.to(model.dtype)`, or run under `torch.autocast(\"cuda\")`. In a web UI, add `--no-half`")]),
    row(&[ArchUnsupported, LibraryVersionMismatch], "PyTorch or an extension fails in the way of a build that has no code for this GPU",
        &["FATAL~is for sm{v}~but was built for sm", "cublas runtime error : the GPU program failed to execute",
          "THCGeneral.cpp line={v} error=11", "cuda runtime error (11) : invalid argument at…THCGeneral", "CUFFT_INVALID_DEVICE"])
        .by("torch").vague(),
    row(&[ArchUnsupported], "vLLM has chosen FlashAttention, which has no code for GPUs before Ampere",
        &["is_fa_version_supported…AssertionError", "FA2 is only supported on devices with compute capability"])
        .by("vllm").when_crashed().fix(&[Say("Start it with `VLLM_ATTENTION_BACKEND=TRITON_ATTN`, or before 0.10 with `VLLM_USE_V1=0`, and with `--dtype half`")]),
    row(&[OpNoGpuKernel], "TensorFlow has this operation only for the CPU",
        &["is currently only implemented for CPU devices"])
        .by("tensorflow").fix(&[Say("Put it under `with tf.device(\"/CPU:0\"):`")]),
    row(&[OpNoGpuKernel], "TensorFlow has NCCL only on Linux, with a GPU",
        &["No OpKernel was registered to support Op NcclAllReduce"])
        .by("tensorflow").fix(&[Say("Give `MirroredStrategy` `cross_device_ops=tf.distribute.HierarchicalCopyAllReduce()`")]),
    row(&[OpNoGpuKernel], "LightGBM's code for OpenCL takes at most 255 bins",
        &["bin size {v} cannot run on GPU"])
        .by("lightgbm").fix(&[Say("Set `max_bin=255`, and give features with more categories than that as numbers")]),
    row(&[ArchUnsupported], "the program was compiled for another generation of GPU",
        &["Runtime compute cap {v} is not compatible with compile time compute cap"])
        .fix(&[Say("Take the image whose tag is for the first number (`turing` for 75, `86`, `89`, `hopper` for 90), or build it with that \
                    number in `CUDA_COMPUTE_CAP`")]),
    row(&[OpNoGpuKernel], "CatBoost has this option or this call only for the CPU",
        &["is unimplemented for task type GPU", "gpu evaluation impossible", "except learn on CPU task type", "is not supported on GPU…catboost"])
        .by("catboost").fix(&[Say("Upgrade it, leave the option out, or make that call with `task_type=\"CPU\"`")]),
    row(&[ArchUnsupported], "no current build has code for a GPU as old as this one",
        &["sm_3{|0|5|7} does not support"])
        .fix(&[Say("Use a newer card, or the CPU")]),
];
