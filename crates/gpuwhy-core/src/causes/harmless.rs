//! Messages that frighten and do no harm, each with the circumstances in which it does.

use crate::causes::{memory_preallocated, out_of_memory};
use crate::logs::Message;
use crate::packages::{onnxruntime, programs};
use crate::vendors::amd;
use crate::vendors::nvidia::causes::{arch_unsupported, compiler_missing, driver_too_old};

pub struct Harmless {
    /// Its key is its id, which is public as a cause's is.
    pub message: Message,
    /// Why it is harmless.
    pub title: &'static str,
    /// When it is not. Empty if it always is.
    pub matters: &'static str,

    /// It is not called harmless in a text that has one of these.
    pub unless: &'static [&'static Message],
}

const fn always(id: &'static str, templates: &'static [&'static str], title: &'static str) -> Harmless {
    Harmless { message: Message::new(id, templates), title, matters: "", unless: &[] }
}

impl Harmless {
    const fn matters(self, matters: &'static str) -> Self {
        Self { matters, ..self }
    }

    const fn unless(self, unless: &'static [&'static Message]) -> Self {
        Self { unless, ..self }
    }
}

const CPU_FEATURES: &str = "this is about the processor's instructions, and is printed on GPU runs too";

pub const HARMLESS: &[Harmless] = &[
    always(
        "factory-already-registered",
        &["Attempting to register factory for plugin", "computation placer already registered"],
        "TensorFlow registers some of its parts twice when it is imported, with or without a GPU",
    ),
    always(
        "numa-negative",
        &["NUMA node read from SysFS had negative value"],
        "the machine does not say which processor the GPU is nearest to, so TensorFlow takes the first",
    ),
    always(
        "numa-no-file",
        &["could not open file to read NUMA node"],
        "this kernel, usually WSL's, does not say which processor the GPU is nearest to, and TensorFlow goes on",
    ),
    always(
        "numa-unidentified",
        &["Could not identify NUMA node of"],
        "TensorFlow cannot tell which processor the GPU is nearest to, and takes the first",
    ),
    always(
        "metal-zero-memory",
        &["with 0 MB memory) -> physical PluggableDevice (device: 0, name: METAL"],
        "Apple's plugin reports 0 MB on machines that work",
    ),
    always(
        "plugin-optimizer",
        &["Plugin optimizer for device_type GPU is enabled"],
        "this says that the GPU plugin is active",
    ),
    always("tf-trt", &["TF-TRT Warning:"], "TensorRT is an optional extra, and the GPU works without it")
        .matters("you convert models with TF-TRT"),
    always(
        "libnvinfer",
        &["Could not load dynamic library {libnvinfer|nvinfer}"],
        "this library belongs to TensorRT, an optional extra",
    )
    .matters("you want TensorRT"),
    always(
        "cupti-missing",
        &["Could not {load dynamic|dlopen} library {libcupti|cupti}"],
        "TensorFlow needs this library only for its profiler",
    )
    .matters("you profile GPU work"),
    always("onednn", &["oneDNN custom operations are on"], "this is about the code that runs on the processor"),
    always("cpu-features", &["This TensorFlow binary is optimized"], CPU_FEATURES),
    always(
        "cpu-features-old",
        &["Your CPU supports instructions that this TensorFlow binary was not compiled"],
        CPU_FEATURES,
    ),
    always("cpu-features-older", &["The TensorFlow library wasn't compiled to use"], CPU_FEATURES),
    always(
        "absl-preinit",
        &["All log messages before absl::InitializeLog()"],
        "this is about where log lines are written",
    ),
    always(
        "visible-devices-zero",
        &["Adding visible gpu devices: 0"],
        "this is good news: 0 is the GPU's number, not a count",
    ),
    always("xla-no-guarantee", &["this does not guarantee that XLA will be used"], "XLA says this whenever it starts")
        .matters("only \"platform Host\" is named, and never \"platform CUDA\", as in a run on the CPU"),
    always(
        "executor-aborting",
        &["Executor start aborting (this does not indicate an error"],
        "this is TensorFlow's own debugging, and is printed in runs that go well",
    )
    .matters("the rest of the line names a real fault")
    .unless(&[compiler_missing::NO_COMPILER, out_of_memory::TENSOR_OOM, memory_preallocated::CUDNN_NOT_STARTED]),
    always(
        "cudart-ignore",
        &["Ignore above cudart dlerror"],
        "TensorFlow looks for CUDA's runtime when it is imported, even by a program that does no work with it",
    )
    .matters("TensorFlow is to use the GPU"),
    always(
        "no-cuda-drivers",
        &["Could not find cuda drivers on your machine"],
        "TensorFlow missed CUDA's runtime when it was imported; that says nothing about the driver",
    )
    .matters("TensorFlow is to use the GPU, and lists none"),
    always(
        "small-gpu-ignored",
        &["The minimum required count is"],
        "TensorFlow leaves out a small GPU, and uses the larger one",
    )
    .matters("you want that GPU: then set `TF_MIN_GPU_MULTIPROCESSOR_COUNT=1`"),
    always(
        "rnn-generic-kernel",
        &["will not use cuDNN kernel"],
        "the layer still runs on the GPU, with more general code",
    )
    .matters(
        "training is slow: `recurrent_dropout`, or an activation other than the default, can cost many times the speed",
    ),
    always(
        "ptx-jit",
        &["will be jit-compiled from PTX"],
        "the driver compiles TensorFlow's code for this GPU, which slows the first start",
    )
    .matters("`CUDA_ERROR_INVALID_PTX` or `CUDA_ERROR_INVALID_HANDLE` follows")
    .unless(&[
        arch_unsupported::BAD_PTX,
        arch_unsupported::BAD_HANDLE,
        driver_too_old::PTX_TOO_NEW,
        arch_unsupported::NO_KERNEL_IMAGE,
    ]),
    always(
        "jax-tpu-backend",
        &["Unable to initialize backend tpu"],
        "JAX tries every kind of device, and there is no TPU",
    )
    .matters("you want a TPU"),
    always(
        "jax-rocm-backend",
        &["Unable to initialize backend rocm"],
        "JAX tries every kind of device, and this one is AMD's",
    )
    .matters("your GPU is AMD's")
    .unless(&[amd::GPU, amd::ROCM]),
    always("jax-plugin-backend", &["Unable to initialize backend plugin"], "JAX tries an optional kind of device"),
    always(
        "jax-side-import",
        &["CUDA-enabled jaxlib is not installed"],
        "some package imports JAX, but JAX is not what does the work",
    )
    .matters("JAX is to use the GPU"),
    always(
        "ptxas-newer-than-driver",
        &["XLA is disabling parallel compilation"],
        "XLA compiles more slowly, and the GPU is used all the same",
    )
    .matters("compiling takes too long: then upgrade the driver"),
    always(
        "allocator-retry",
        &["The caller indicates that this is not a failure"],
        "TensorFlow had no room for one way of computing a step, and took another",
    )
    .unless(&[out_of_memory::TENSOR_OOM]),
    always(
        "ort-node-assignment",
        &["Some nodes were not assigned to the preferred execution providers"],
        "ONNX Runtime keeps small operations on shapes on the CPU, on purpose",
    )
    .matters("inference is slow, and a verbose log shows heavy nodes on the CPU"),
    always(
        "ort-memcpy",
        &["Memcpy nodes are added to the graph"],
        "ONNX Runtime copies some values between the CPU and the GPU, which shows that it uses the GPU",
    )
    .matters("there are many such copies, or you need CUDA graphs"),
    always(
        "ort-tensorrt-fallback",
        &["Falling back to [CUDAExecutionProvider, CPUExecutionProvider] and retrying"],
        "only TensorRT did not start, and CUDA is tried next",
    )
    .matters("you want TensorRT")
    .unless(&[onnxruntime::PROVIDER_FAILS, programs::FELL_BACK]),
    always(
        "torch-error-trailer",
        &["{CUDA|HIP} kernel errors might be asynchronously reported"],
        "PyTorch adds this advice to every GPU error; the error itself is the line above it",
    ),
    always(
        "torch-fragmentation-hint",
        &["to avoid fragmentation"],
        "PyTorch adds this advice whenever it runs out of memory",
    )
    .matters("far more memory is reserved than allocated"),
    always(
        "lightning-other-accelerators",
        &["TPU available: False"],
        "Lightning lists the other kinds of accelerator, which are not GPUs",
    ),
    always("dataloader-few-workers", &["does not have many workers"], "Lightning says this without measuring anything")
        .matters("`nvidia-smi` shows the GPU waiting most of the time"),
    // This one is found by comparing versions.
    always(
        "smi-vs-nvcc-version",
        &[],
        "these CUDA versions need not agree: `nvidia-smi` gives the newest that the driver runs, `nvcc` is a compiler \
         that an installed framework does not use, and the framework names the one that it was built with",
    )
    .matters("the driver's major version is below the framework's (before CUDA 11, its minor version too)"),
];

pub fn find(id: &str) -> Option<&'static Harmless> {
    HARMLESS.iter().find(|harmless| harmless.message.key == id)
}
