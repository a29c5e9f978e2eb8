//! The add-ons of which gpuwhy knows more than their files show. Source: their wheels.

use super::files::Contents;
use super::row::Row;
use super::{bitsandbytes, special, triton, vllm};
use crate::facts::Need::{Feature, Import, Work};
use crate::model::{About, Builds, CudaBuild, Effect, Fit};
use crate::package_id::PackageId;
use crate::packages::{onnxruntime, torch};
use crate::vendors::nvidia::nvcc_users::VLLM_SAMPLER;
use crate::version::Capability;

const CTRANSLATE2: PackageId = PackageId("ctranslate2");

const fn about(module: &'static str, title: &'static str, variants: &'static [&'static str]) -> About {
    About { id: PackageId(module), title, variants, related: variants, ..About::BLANK }
}

const fn fitted(fit: Fit) -> Builds {
    Builds { fit, ..Builds::BLANK }
}

const fn build(distribution: &'static str, cuda: u32, oldest_gpu: u32) -> CudaBuild {
    CudaBuild { distribution, cuda, oldest_gpu: Capability::sm(oldest_gpu) }
}

/// A host comes before what is built on it.
pub static ROWS: [Row; 22] = [
    Row {
        about: About {
            one_liner: "import vllm.platforms as p; print(p.current_platform.get_device_capability())",
            variables: &[(VLLM_SAMPLER, "whether vLLM samples with FlashInfer")],
            needs: &[triton::ID],
            builds: fitted(Fit::HostFollows),
            ..about("vllm", "vLLM", &["vllm"])
        },
        host: Some(torch::ID),
        loads: &[("_C.", Import), ("_C_stable_libtorch.", Import), ("_moe_C", Feature)],
        without_gpu: Effect::FailsAtStart,
        before_loading: vllm::read,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import sglang.srt.utils as u; print(u.get_device())",
            variables: &[(special::SGLANG_ON_CPU, "has SGLang compute on the CPU")],
            needs: &[special::SGLANG_KERNELS, triton::ID],
            ..about("sglang", "SGLang", &["sglang"])
        },
        host: Some(torch::ID),
        without_gpu: Effect::FailsAtStart,
        before_loading: special::sglang,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import deepspeed; print(deepspeed.get_accelerator().device_name())",
            variables: &[
                (special::DEEPSPEED_DEVICE, "the kind of device that DeepSpeed takes"),
                (special::DEEPSPEED_UNCHECKED, "keeps DeepSpeed from running `nvcc` as it is imported"),
            ],
            read_at_import: &[special::DEEPSPEED_DEVICE, special::DEEPSPEED_UNCHECKED],
            ..about("deepspeed", "DeepSpeed", &["deepspeed"])
        },
        host: Some(torch::ID),
        before_loading: special::deepspeed,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "from gsplat.cuda._backend import _C; print(_C)",
            ..about("gsplat", "gsplat", &["gsplat"])
        },
        host: Some(torch::ID),
        without_gpu: Effect::FailsOnWork,
        before_loading: special::gsplat,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import flashinfer.sampling as s; print(s.get_sampling_module())",
            is_tool: true,
            ..about("flashinfer", "FlashInfer", &["flashinfer-python"])
        },
        host: Some(torch::ID),
        without_gpu: Effect::FailsOnWork,
        before_loading: special::flashinfer,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import ctranslate2; print(ctranslate2.get_cuda_device_count())",
            how_to_choose_gpu: Some("Give CTranslate2 `device=\"cuda\"`"),
            builds: Builds { without_cudnn: Some("4.6.3"), ..Builds::BLANK },
            ..about("ctranslate2", "CTranslate2", &["ctranslate2"])
        },
        loads: &[("ctranslate2.dll", Import), ("_ext.", Import)],
        opens: &[("cublas", Work)],
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import faster_whisper, ctranslate2; print(ctranslate2.get_cuda_device_count())",
            how_to_choose_gpu: Some("Give `WhisperModel` `device=\"cuda\"`"),
            ..about("faster_whisper", "faster-whisper", &["faster-whisper"])
        },
        host: Some(CTRANSLATE2),
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import bitsandbytes.cextension as c; print(c.lib.compiled_with_cuda)",
            variables: &[(bitsandbytes::OVERRIDE, "the library that bitsandbytes loads")],
            read_at_import: &[bitsandbytes::OVERRIDE],
            builds: fitted(Fit::Newer),
            ..about("bitsandbytes", "bitsandbytes", &["bitsandbytes"])
        },
        host: Some(torch::ID),
        before_loading: bitsandbytes::choose_file,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import xformers.ops; print(xformers.ops.memory_efficient_attention)",
            builds: fitted(Fit::FollowsHost),
            ..about("xformers", "xFormers", &["xformers"])
        },
        host: Some(torch::ID),
        // It only warns, and then has none of its own operations.
        loads: &[("_C.", Work)],
        before_loading: special::xformers,
        ..Row::BLANK
    },
    Row {
        about: About { one_liner: "import flash_attn", ..about("flash_attn", "FlashAttention", &["flash-attn"]) },
        host: Some(torch::ID),
        without_gpu: Effect::FailsOnWork,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import torchvision; print(torchvision.extension._has_ops())",
            builds: fitted(Fit::FollowsHost),
            ..about("torchvision", "torchvision", &["torchvision"])
        },
        host: Some(torch::ID),
        loads: &[("_C", Import), ("image", Feature)],
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import torchaudio",
            builds: fitted(Fit::FollowsHost),
            ..about("torchaudio", "torchaudio", &["torchaudio"])
        },
        host: Some(torch::ID),
        loads: &[("lib/libtorchaudio.", Import), ("lib/_torchaudio.", Import)],
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import torchcodec",
            is_optional: true,
            builds: Builds {
                other_libraries: Some("Install FFmpeg with its shared libraries"),
                ..fitted(Fit::FollowsHost)
            },
            ..about("torchcodec", "torchcodec", &["torchcodec"])
        },
        host: Some(torch::ID),
        // There is a file for each FFmpeg.
        loads: &[("libtorchcodec_image.", Import), ("libtorchcodec_core", Import), ("libtorchcodec_decoder", Import)],
        before_loading: special::torchcodec,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import llama_cpp; print(llama_cpp.llama_supports_gpu_offload())",
            variables: &[(special::LLAMA_FOLDER, "the folder of llama-cpp-python's libraries")],
            read_at_import: &[special::LLAMA_FOLDER],
            how_to_choose_gpu: Some("Give `Llama` `n_gpu_layers=-1`"),
            builds: Builds {
                compile_with: &["-Ccmake.args=-DGGML_CUDA=on"],
                conda: Some(("llama.cpp", "cuda*")),
                ..Builds::BLANK
            },
            ..about("llama_cpp", "llama-cpp-python", &["llama-cpp-python"])
        },
        loads: &[
            ("lib/libllama.so", Import),
            ("lib/llama.dll", Import),
            ("libllama.so", Import),
            ("llama.dll", Import),
        ],
        conda_library: Some("llama"),
        before_loading: special::llama_cpp,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import xgboost; print(xgboost.build_info()[\"USE_CUDA\"])",
            how_to_choose_gpu: Some("Give XGBoost `device=\"cuda\"`"),
            builds: Builds {
                cuda_builds: &[build("xgboost", 13, 75), build("xgboost-cu12", 12, 75)],
                conda: Some(("libxgboost", "cuda*")),
                ..Builds::BLANK
            },
            ..about("xgboost", "XGBoost", &["xgboost", "xgboost-cpu", "xgboost-cu12", "xgboost-cu13"])
        },
        loads: &[("lib/libxgboost.", Import), ("lib/xgboost.", Import)],
        conda_library: Some("xgboost"),
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import lightgbm as l, numpy as n; l.train({\"device\": \"gpu\"}, l.Dataset(n.eye(99), n.arange(99)))",
            variables: &[
                (special::OPENCL_FOLDER, "the folder in which OpenCL's drivers are registered"),
                (special::OPENCL_FILES, "further drivers of OpenCL"),
            ],
            how_to_choose_gpu: Some("Give LightGBM `device=\"gpu\"`, or `\"cuda\"` if it is built with CUDA"),
            builds: Builds {
                compile_with: &["-Ccmake.define.USE_CUDA=ON"],
                conda: Some(("liblightgbm", "cuda*")),
                ..Builds::BLANK
            },
            ..about("lightgbm", "LightGBM", &["lightgbm"])
        },
        loads: &[("lib/lib_lightgbm.", Import)],
        conda_library: Some("_lightgbm"),
        before_loading: special::lightgbm,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import faiss; print(faiss.get_num_gpus())",
            how_to_choose_gpu: Some("Move the index with `faiss.index_cpu_to_all_gpus`"),
            builds: Builds {
                cuda_builds: &[build("faiss-gpu", 12, 70)],
                conda: Some(("libfaiss", "*cuda*")),
                ..Builds::BLANK
            },
            ..about(
                "faiss",
                "Faiss",
                &["faiss", "faiss-cpu", "faiss-gpu", "faiss-gpu-cu11", "faiss-gpu-cu12", "faiss-gpu-cuvs"],
            )
        },
        // There is a file for each kind of processor.
        loads: &[("_swigfaiss", Import)],
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import cudf; print(cudf.Series([1]))",
            ..about("cudf", "cuDF", &["cudf", "cudf-cu11", "cudf-cu12", "cudf-cu13"])
        },
        conda_library: Some("cudf"),
        without_gpu: Effect::FailsAtStart,
        before_loading: special::cudf,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "from numba import cuda; print(cuda.is_available())",
            is_tool: true,
            gpu_part: Some(("numba.cuda", "numba-cuda")),
            ..about("numba", "Numba", &["numba"])
        },
        without_gpu: Effect::FailsAtStart,
        before_loading: special::numba,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import paddle; print(paddle.device.cuda.device_count())",
            builds: Builds { makers_index: Some("paddlepaddle-gpu"), ..Builds::BLANK },
            ..about("paddle", "Paddle", &["paddlepaddle", "paddlepaddle-gpu"])
        },
        loads: &[("base/libpaddle.", Import), ("fluid/libpaddle.", Import)],
        before_loading: special::paddle,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import tensorrt_bindings as t; print(t.Builder(t.Logger()))",
            builds: Builds {
                other_libraries: Some("Install the package `tensorrt` in the same version, which brings its libraries"),
                ..Builds::BLANK
            },
            ..about("tensorrt_bindings", "TensorRT", &["tensorrt-cu12-bindings", "tensorrt-cu13-bindings"])
        },
        loads: &[("tensorrt.", Import)],
        without_gpu: Effect::FailsAtStart,
        ..Row::BLANK
    },
    Row {
        about: About {
            one_liner: "import triton; print(triton.runtime.driver.active.get_current_target())",
            variables: triton::VARIABLES,
            is_tool: true,
            ..about("triton", "Triton", &["triton", "pytorch-triton"])
        },
        without_gpu: Effect::FailsAtStart,
        before_loading: triton::read,
        after_loading: triton::find_driver,
        ..Row::BLANK
    },
];

/// Distributions that require a package, and always ask it for the CPU.
pub const CPU_BY_DESIGN: &[(&str, PackageId)] =
    &[("faster-whisper", onnxruntime::ID), ("chromadb", onnxruntime::ID), ("magika", onnxruntime::ID)];

/// Whether a distribution has GPU code that its users do not miss.
pub fn is_ignored(contents: &Contents) -> bool {
    // It has a file for each old PyTorch, and loads none for a new one.
    contents.name() == Some("torch-c-dlpack-ext")
}

/// Common distributions with many files and never any GPU code, each with its module. Their files are not read.
pub const WITHOUT_GPU_CODE: &[(&str, &str)] = &[
    ("cuda-bindings", "cuda.bindings"),
    ("grpcio", "grpc"),
    ("h5py", "h5py"),
    ("matplotlib", "matplotlib"),
    ("networkx", "networkx"),
    ("numpy", "numpy"),
    ("pandas", "pandas"),
    ("pillow", "PIL"),
    ("pip", "pip"),
    ("pygments", "pygments"),
    ("scikit-image", "skimage"),
    ("scikit-learn", "sklearn"),
    ("scipy", "scipy"),
    ("statsmodels", "statsmodels"),
    ("sympy", "sympy"),
];
