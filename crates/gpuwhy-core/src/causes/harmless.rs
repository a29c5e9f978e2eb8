//! Messages that frighten and do no harm, each with the circumstances in which it does.

use crate::causes::{memory_preallocated, out_of_memory};
use crate::logs::{Log, Message, setting};
use crate::packages::{onnxruntime, programs};
use crate::vendors::amd;
use crate::vendors::nvidia::causes::{arch_unsupported, compiler_missing, driver_too_old};

pub struct Harmless {
    /// The message's key is its id, which users see as they do a cause's.
    pub message: Message,
    /// Why it is harmless.
    pub title: &'static str,
    /// When it is not. Empty if it always is.
    pub matters: &'static str,
    /// It is not called harmless in a text that has one of these.
    pub unless: &'static [&'static Message],
}

const fn row(id: &'static str, wordings: &'static [&'static str]) -> Harmless {
    Harmless {
        message: Message { is_harmless: true, ..Message::new(id, wordings) },
        title: "",
        matters: "",
        unless: &[],
    }
}

impl Harmless {
    const fn because(self, title: &'static str) -> Self {
        Self { title, ..self }
    }

    const fn matters(self, matters: &'static str) -> Self {
        Self { matters, ..self }
    }

    const fn unless(self, unless: &'static [&'static Message]) -> Self {
        Self { unless, ..self }
    }
}

pub fn is_shown(log: &Log, id: &str) -> bool {
    HARMLESS.iter().any(|harmless| harmless.message.key == id && log.has(&harmless.message))
}

const CPU_FEATURES: &str = "this is about the processor's instructions, and is printed on GPU runs too";

pub const HARMLESS: &[Harmless] = &[
    row(
        "factory-already-registered",
        &[
            "Unable to register {cuDNN|cuFFT|cuBLAS} factory: Attempting to register",
            "Attempting to register factory for plugin",
            "computation placer already registered",
        ],
    )
    .because("TensorFlow registers some of its parts twice when it is imported, with or without a GPU"),
    row("numa-negative", &["NUMA node read from SysFS had negative value"])
        .because("the machine does not say which processor the GPU is nearest to, so TensorFlow takes the first"),
    row("numa-no-file", &["could not open file to read NUMA node"]).because(
        "this kernel, usually WSL's, does not say which processor the GPU is nearest to, and TensorFlow goes on",
    ),
    row("numa-unidentified", &["Could not identify NUMA node of"])
        .because("TensorFlow cannot tell which processor the GPU is nearest to, and takes the first"),
    row("metal-zero-memory", &["with 0 MB memory) -> physical PluggableDevice (device: 0, name: METAL"])
        .because("Apple's plugin reports 0 MB on machines that work"),
    row("plugin-optimizer", &["Plugin optimizer for device_type GPU is enabled"])
        .because("this says that the GPU plugin is active"),
    row("tf-trt", &["TF-TRT Warning:"])
        .because("TensorRT is an optional extra, and the GPU works without it")
        .matters("you convert models with TF-TRT"),
    row("libnvinfer", &["Could not load dynamic library {libnvinfer|nvinfer}"])
        .because("this library belongs to TensorRT, an optional extra")
        .matters("you want TensorRT"),
    row("cupti-missing", &["Could not {load dynamic|dlopen} library {libcupti|cupti}"])
        .because("TensorFlow needs this library only for its profiler")
        .matters("you profile GPU work"),
    row("onednn", &["oneDNN custom operations are on"]).because("this is about the code that runs on the processor"),
    row("cpu-features", &["This TensorFlow binary is optimized"]).because(CPU_FEATURES),
    row("cpu-features-old", &["Your CPU supports instructions that this TensorFlow binary was not compiled"])
        .because(CPU_FEATURES),
    row("cpu-features-older", &["The TensorFlow library wasn't compiled to use"]).because(CPU_FEATURES),
    row("absl-preinit", &["All log messages before absl::InitializeLog()"])
        .because("this is about where log lines are written"),
    row("visible-devices-zero", &["Adding visible gpu devices: 0"])
        .because("this is good news: 0 is the GPU's number, not a count"),
    row("xla-no-guarantee", &["this does not guarantee that XLA will be used"])
        .because("XLA says this whenever it starts")
        .matters("only \"platform Host\" is named, and never \"platform CUDA\", as in a run on the CPU"),
    row("executor-aborting", &["Executor start aborting (this does not indicate an error"])
        .because("this is TensorFlow's own debugging, and is printed in runs that go well")
        .matters("the rest of the line names a real fault")
        .unless(&[compiler_missing::NO_COMPILER, out_of_memory::TENSOR_OOM, memory_preallocated::CUDNN_NOT_STARTED]),
    row("cudart-ignore", &["Ignore above cudart dlerror"])
        .because("TensorFlow looks for CUDA's runtime when it is imported, even by a program that does no work with it")
        .matters("TensorFlow is to use the GPU"),
    row("no-cuda-drivers", &["Could not find cuda drivers on your machine"])
        .because("TensorFlow missed CUDA's runtime when it was imported; that says nothing about the driver")
        .matters("TensorFlow is to use the GPU, and lists none"),
    row("small-gpu-ignored", &["The minimum required count is"])
        .because("TensorFlow leaves out a small GPU, and uses the larger one")
        .matters("you want that GPU: then set `TF_MIN_GPU_MULTIPROCESSOR_COUNT=1`"),
    row("rnn-generic-kernel", &["will not use cuDNN kernel"])
        .because("the layer still runs on the GPU, with more general code")
        .matters(
            "training is slow: `recurrent_dropout`, or an activation other than the default, can cost many times \
             the speed",
        ),
    row("ptx-jit", &["will be jit-compiled from PTX"])
        .because("the driver compiles TensorFlow's code for this GPU, which slows the first start")
        .matters("`CUDA_ERROR_INVALID_PTX` or `CUDA_ERROR_INVALID_HANDLE` follows")
        .unless(&[
            arch_unsupported::BAD_PTX,
            arch_unsupported::BAD_HANDLE,
            driver_too_old::PTX_TOO_NEW,
            arch_unsupported::NO_KERNEL_IMAGE,
        ]),
    row("jax-tpu-backend", &["Unable to initialize backend tpu"])
        .because("JAX tries every kind of device, and there is no TPU")
        .matters("you want a TPU"),
    row("jax-rocm-backend", &["Unable to initialize backend rocm"])
        .because("JAX tries every kind of device, and this one is AMD's")
        .matters("your GPU is AMD's")
        .unless(&[amd::GPU, amd::ROCM]),
    row("jax-plugin-backend", &["Unable to initialize backend plugin"]).because("JAX tries an optional kind of device"),
    row("jax-side-import", &["CUDA-enabled jaxlib is not installed"])
        .because("some package imports JAX, but JAX is not what does the work")
        .matters("JAX is to use the GPU"),
    row("ptxas-newer-than-driver", &["XLA is disabling parallel compilation"])
        .because("XLA compiles more slowly, and the GPU is used all the same")
        .matters("compiling takes too long: then upgrade the driver"),
    row("allocator-retry", &["The caller indicates that this is not a failure"])
        .because("TensorFlow had no room for one way of computing a step, and took another")
        .unless(&[out_of_memory::TENSOR_OOM]),
    row("ort-node-assignment", &["Some nodes were not assigned to the preferred execution providers"])
        .because("ONNX Runtime keeps small operations on shapes on the CPU, on purpose")
        .matters("inference is slow, and a verbose log shows heavy nodes on the CPU"),
    row("ort-memcpy", &["Memcpy nodes are added to the graph"])
        .because("ONNX Runtime copies some values between the CPU and the GPU, which shows that it uses the GPU")
        .matters("there are many such copies, or you need CUDA graphs"),
    row("ort-tensorrt-fallback", &["Falling back to [CUDAExecutionProvider, CPUExecutionProvider] and retrying"])
        .because("only TensorRT did not start, and CUDA is tried next")
        .matters("you want TensorRT")
        .unless(&[onnxruntime::PROVIDER_FAILS, programs::FELL_BACK]),
    row("torch-error-trailer", &["{CUDA|HIP} kernel errors might be asynchronously reported"])
        .because("PyTorch adds this advice to every GPU error; the error itself is the line above it"),
    row("torch-fragmentation-hint", &["to avoid fragmentation"])
        .because("PyTorch adds this advice whenever it runs out of memory")
        .matters("far more memory is reserved than allocated"),
    row("lightning-other-accelerators", &["TPU available: False"])
        .because("Lightning lists the other kinds of accelerator, which are not GPUs"),
    row("dataloader-few-workers", &["does not have many workers"])
        .because("Lightning says this without measuring anything")
        .matters("`nvidia-smi` shows the GPU waiting most of the time"),
    row("torch-no-flash-attention", &["Torch was not compiled with {flash|memory efficient} attention"])
        .because("PyTorch takes another kernel for attention, which runs on the GPU too")
        .matters("you need the last bit of speed or memory"),
    row("cudnn-plan-failed", &["Plan failed with a cudnnException", "Applied workaround for CuDNN issue"])
        .because("cuDNN passes over one way to compute this, and takes the next"),
    row("model-not-yet-on-gpu", &["Flash Attention 2{|.0} with a model not initialized on GPU"])
        .because("Transformers says this while the model is still being loaded")
        .matters("the program never moves the model to the GPU"),
    row("xformers-no-triton", &["A matching Triton is not available"])
        .because("xFormers leaves out a few optimisations, and its attention works without Triton"),
    row("no-xformers", &["No module xformers. Proceeding without it"])
        .because("xFormers is optional, and PyTorch has its own attention"),
    row(
        "lightgbm-cuda-settings",
        &["Using sparse features with CUDA is currently not supported", "CUDA currently requires double precision"],
    )
    .because("LightGBM changes a setting to suit its CUDA code, and goes on")
    .unless(&[setting::CRASH]),
    row("xgboost-data-on-cpu", &["Falling back to prediction using DMatrix due to mismatched devices"])
        .because("XGBoost copies the data to the GPU before it predicts there")
        .matters("predicting is slow: then give it a CuPy array"),
    row("ort-device-discovery", &["GPU device discovery failed", "Init provider bridge failed"]).because(
        "ONNX Runtime says this as it is imported, with or without a GPU, and its CUDA provider does not depend on it",
    ),
    row("ort-shapes-on-cpu", &["Force fallback to CPU execution for node"])
        .because("ONNX Runtime keeps small operations on shapes on the CPU, which is faster"),
    row("arch-list-unset", &["TORCH_CUDA_ARCH_LIST is not set"])
        .because("the extension is compiled for the GPUs of this machine")
        .matters("it is to run on other GPUs"),
    row(
        "torch-speed-hints",
        &[
            "TensorFloat32 tensor cores for float32",
            "Not enough SMs to use max_autotune",
            "that has Tensor Cores. To properly utilize them",
        ],
    )
    .because("this is a hint at more speed, from a program that has its GPU"),
    row("expandable-segments", &["expandable_segments not supported on this platform"])
        .because("PyTorch ignores that setting here, and uses its usual allocator"),
    row("pinned-memory", &["warning: failed to {register|allocate}~of pinned memory"])
        .because("ggml uses ordinary memory for its copies to the GPU, which is a little slower"),
    row("nccl-no-plugin", &["NET/Plugin~{No plugin found|Could not find|Failed to find|Plugin load}"])
        .because("NCCL looks for optional plugins, and uses its own code"),
    row(
        "process-group-left",
        &["destroy_process_group() was not called before program exit", "process group has NOT been destroyed"],
    )
    .because("this is about tidying up at the end; if the job failed, the reason is above it"),
    row(
        "vllm-fallbacks",
        &[
            "Custom allreduce is disabled because",
            "FlashInfer is not available. Falling back",
            "Casting torch.bfloat16 to torch.float16",
        ],
    )
    .because("vLLM takes another way on the GPU, and goes on"),
    row(
        "deepspeed-optional-ops",
        &[
            "async_io requires the dev libaio",
            "sparse_attn requires a torch version",
            "Please specify the CUTLASS repo directory",
        ],
    )
    .because("DeepSpeed lists optional operations that it could not compile")
    .matters("your configuration uses that operation"),
    row("hipblaslt-fallback", &["unsupported architecture! Overriding blas backend"])
        .because("PyTorch takes rocBLAS in place of hipBLASLt"),
    row("amdgpu-files", &["amdgpu.ids: No such file", "amdgpu version file missing"])
        .because("this file only gives a name or a version, and ROCm works without it"),
    row("newer-cuda-kernels", &["You need pytorch with cu130 or higher to use optimized CUDA operations"])
        .because("ComfyUI uses the GPU, and only its kernels for fp8 and fp4 models are slower"),
    row("tiled-vae-retry", &["retrying with tiled VAE {decoding|encoding}"])
        .because("ComfyUI does that step in tiles on the GPU, and goes on"),
    row("ptx-feature", &["is not a recognized feature for this target (ignoring feature)"])
        .because("XLA's compiler leaves out an option that it does not know, and the code works"),
    row("xla-autotuning", &["Delay kernel timed out: measured time", "Trying algorithm…for conv"])
        .because("XLA times several ways to compute a step on the GPU, once for each shape, and takes the fastest")
        .matters("it goes on through the whole run: then give the inputs fewer different shapes"),
    row(
        "ggml-embeddings-on-cpu",
        &["token_embd.weight~~cannot be used with preferred buffer type…{using|will use} CPU instead"],
    )
    .because("ggml keeps the table of embeddings in ordinary memory, also when every layer is on the GPU")
    .matters("the line counts many other tensors with it"),
    row("second-context", &["creating context when one is currently active"])
        .because("TensorFlow sets up one more GPU, or one that is in use already, and goes on"),
    row("flash-attn-extras", &["import flash_attn {rotary|rms_norm} fail"])
        .because("the model does those steps with PyTorch's own code, on the same device")
        .matters("you need the last bit of speed: then compile that folder of FlashAttention's `csrc`"),
    row("vllm-other-attention", &["Cannot use FA version {v} is not supported due to"])
        .because("vLLM logs this as it looks for FlashAttention on an older GPU, and then takes another attention")
        .matters("a traceback follows it"),
    row("vllm-own-sampler", &["FlashInfer top-p/top-k sampling {unavailable|not supported}…falling back"])
        .because("vLLM samples with its own code, on the same GPU"),
    row(
        "unsloth-without-xformers",
        &["xformers is installed but cannot load with torch~, so PyTorch attention is used"],
    )
    .because("Unsloth takes PyTorch's own attention, on the same GPU"),
    row("pyannote-without-decoder", &["torchcodec is not installed correctly so built-in audio decoding will fail"])
        .because("pyannote goes on without its own reader of files, and WhisperX gives it audio that is read already")
        .matters("you give pyannote a file's path: then install FFmpeg's shared libraries"),
    row("primary-context", &["Attempting to run cuBLAS, but there was no current CUDA context"])
        .because("PyTorch sets the context up itself, and goes on"),
    row("wsl-libcuda-link", &["libcuda.so.1 is not a symbolic link"])
        .because("WSL has copies of the driver's library in place of links, and they load all the same"),
    row("same-generation", &["cuda capability 12.1.…supported by this version of PyTorch is~- (12.0)"])
        .because("code for compute capability 12.0 runs on 12.1")
        .unless(&[arch_unsupported::NO_KERNEL_IMAGE]),
    row("miopen-no-database", &["Missing system database file"])
        .because("MIOpen compiles its kernels as it meets them, which slows only the first run"),
    row("rocm-attention-off", &["Enable it with TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL"])
        .because("PyTorch takes another kernel for attention, which runs on the GPU too")
        .matters("you need more speed or memory: then set that variable"),
    row("whisper-slower-timing", &["Failed to launch Triton kernels, likely due to missing CUDA toolkit"])
        .because("Whisper finds the words' times in a slower way, and the model stays on the GPU"),
    row("neural-engine", &["error: anec."])
        .because("the Neural Engine turns this operation down, and Apple's GPU runs it")
        .unless(&[setting::TRACEBACK]),
    row("mac-optimizer", &["runs slowly on M1/M2 Macs"])
        .because("Keras says this of its newer optimizers on any Mac, and uses the GPU")
        .matters("training is slow: then take the one in `tf.keras.optimizers.legacy`"),
    row("ollama-installer-probe", &["Unable to detect NVIDIA/AMD GPU. Install lspci or lshw"])
        .because("Ollama's installer has no tool to list the hardware with, and the server looks for GPUs by itself")
        .matters("the GPU has no driver yet, since the installer then adds none"),
    // No wording shows it: `explain` compares the versions.
    row("smi-vs-nvcc-version", &[])
        .because(
            "these CUDA versions need not agree: `nvidia-smi` gives the newest that the driver runs, `nvcc` is a \
             compiler that an installed framework does not use, and the framework names the one that it was built \
             with",
        )
        .matters("the driver's major version is below the framework's (before CUDA 11, its minor version too)"),
];

pub fn find(id: &str) -> Option<&'static Harmless> {
    HARMLESS.iter().find(|harmless| harmless.message.key == id)
}
