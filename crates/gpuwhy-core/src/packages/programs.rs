//! What programs print in their own words, whichever package they use or do without.

use crate::logs::{Message, Shown, messages};
use crate::package_id::PackageId;

/// Stands for any program that is built on ggml's libraries.
pub const GGML: PackageId = PackageId("llama.cpp");

const fn mark(module: &'static str, wordings: &'static [&'static str]) -> Message {
    Message::new(module, wordings).shows(PackageId(module), Shown::Present)
}

/// What shows a package or a program that is none of the frameworks. One that is built on another comes before it.
#[rustfmt::skip]
pub const MARKS: &[Message] = &[
    mark("ollama", &["^ollama", "source=~.go:{v}", "llama runner process has terminated"]),
    mark("llama_cpp", &["llama_cpp", "llama-cpp-python", "n_gpu_layers=", "Using fallback chat format", "Model metadata: {"]),
    mark("llama.cpp", &["^ggml{_|.|-}", "libggml", "llama_model_load", "llama.cpp", "load_tensors:", "^llama-{cli|server|bench}",
                        "whisper_{init|backend|model_load}", "koboldcpp", "WASM_SIMD =", "stable-diffusion.cpp"]),
    mark("ctranslate2", &["ctranslate2", "faster{_|-| }whisper", "whisperx", "model.bin: {v}%", "CUDA failed with error", "is not found or cannot be loaded"]),
    mark("vllm", &["^vllm", "^EngineCore", "gpu memory utilization", "Failed to infer device type",
                   "Device string must not be empty"]),
    mark("sglang", &["^sglang", "sgl_kernel"]),
    mark("xgboost", &["xgboost"]),
    mark("lightgbm", &["lightgbm"]),
    mark("paddle", &["^paddle", "^ppocr"]),
    mark("cudf", &["cudf$", "^cuml$", "^RAPIDS"]),
    mark("numba", &["numba.cuda", "numba/cuda"]),
    mark("mmcv", &["^mmcv", "^mmdet", "MMEngine", "_impl: implementation for device"]),
];

/// The frameworks' names, as a sentence has them. Each one's key is its module. PyTorch's is its `HINT`.
pub const NAMES: &[Message] = &[
    Message::new("tensorflow", &["^TensorFlow$"]).names_software(),
    Message::new("jax", &["^JAX$"]).names_software(),
    Message::new("cupy", &["^CuPy$"]).names_software(),
    Message::new("onnxruntime", &["^ONNX Runtime$"]).names_software(),
];

messages! {
    /// A program that has an engine of its own.
    OTHER_ENGINE [
        "^ggml{_|.|-}", "libggml", "llama_model_load", "llama.cpp", "load_tensors:", "source=~.go:{v}", "whisper_init",
        "stable-diffusion.cpp", "candle_core", "llvmpipe (LLVM", "vk{EnumeratePhysicalDevices|CreateInstance}", "[LightGBM] [", "-packages/{ctranslate2|lightgbm|mlx|mxnet|paddle|xgboost}/",
    ];
    OLLAMA ["^ollama", "source=~.go:{v}"];
    /// The journal has its lines.
    OLLAMA_SERVICE ["ollama[{v}]", "ollama.service", "/usr/local/lib/ollama", "/usr/share/ollama"];
    TEXT_GENERATION_INFERENCE ["text_generation_{launcher|server|router}", "Unable to warmup model"];
    ACCELERATE ["-packages/accelerate/", "^accelerate launch"];
    MMCV_1 ["mmcv{-|_}full", "return_loss=False", "mmcv/runner/", "DefaultFormatBundle"];
    /// They compute with JAX, and only prepare their data with TensorFlow.
    ALPHAFOLD ["Running colabfold", "colabfold_batch", "run_alphafold.py"];
    /// pyannote has needed the torchcodec that it could not import.
    NO_AUDIO_DECODER ["name AudioDecoder is not defined", "torchcodec is not available. Cannot"];
    /// FlashInfer has raised an error for lack of an architecture. vLLM can also log that lack, and go on.
    FLASHINFER_HAS_NO_TARGET ["Error: FlashInfer requires {GPUs with |}sm75", "Error: SM 12.x requires CUDA"];
    COMFYUI ["ComfyUI"];
    WEB_UI ["stable-diffusion-webui", "sd-webui", "COMMANDLINE_ARGS", "modules/launch_utils.py", "webui-user."];
    /// The folder of a Python that an application has brought.
    OWN_PYTHON ["{python_embeded|python_embedded|/system/python/|installer_files/env}", "ComfyUI_windows_portable", "sd.webui/webui"];
    /// A project whose packages uv keeps as its lock file has them.
    UV_PROJECT ["^uv {add|sync|run} "];
    /// A framework that is used from another language than Python.
    NOT_PYTHON ["Ort::Exception", "Microsoft.ML.OnnxRuntime", "ai.onnxruntime.", "onnxruntime-node", "ort::execution_providers", "tfjs-node", "org.tensorflow.", "lgb.Booster: cannot", "Error in xgb."];
    /// A package that a traceback passes through, or that a warning comes from.
    FRAME [];
    /// A program's own words. They are PyTorch's only in a text that shows PyTorch.
    SAYS_CUDA [
        "CUDA {|is} available{|?|:|?:|=} {True|Yes}$", "Using device{|:} {cuda|mps}$", "Device: cuda:{v}",
        "Using cuda device", "No device provided, using {cuda|mps}", "Use pytorch device{|_name}: {cuda|mps}", "XGBoost is running on: cuda", "Please NOTE: device: {v}, {GPU Compute|CUDA} Capability",
        "[gpu_worker.py:{v}] Available KV cache memory: {v}",
    ];
    /// The counterpart of `SAYS_CUDA`.
    SAYS_NO_CUDA ["CUDA {|is} available{|?|:|?:|=} {False|No}$", "GPU available: False"];
    GGML_HAS_GPU [
        "using device {CUDA|ROCm|Vulkan|SYCL|MTL}{v} (", "using device Metal (", "^{CUDA|ROCm|Vulkan|SYCL}{v} {|model} buffer size",
        "found {1|2|3|4|5|6|7|8} {CUDA|ROCm} devices", "{_gpu|whisper_backend_init}: using {CUDA|Metal|Vulkan}",
        "msg=model weights {device|buffer}={CUDA|ROCm|Vulkan|Metal}", "assigned to device {CUDA|ROCm|Vulkan|SYCL}{v}",
        "msg=inference compute…library={cuda|rocm|metal|vulkan}$",
    ];
    /// What only a build of ggml with a backend for GPUs prints.
    GGML_BACKEND ["ggml_{cuda|vulkan|metal|sycl|opencl}", "ggml_init_cublas", "loaded {CUDA|ROCm|Vulkan} backend", "^BLAS = 1", "^{CUDA|ROCm|Metal}.0.", "^Metal {|model} buffer"];
    /// No buffer of a GPU's follows that of the CPU.
    ON_CPU_BUFFER ["CPU{|_Mapped} {|model }buffer size = {v} MiB ...."];
    /// The layers of a model that ggml put on the GPU, and all of them.
    OFFLOADED ["offloaded {v}/{v} layers to GPU"];
    /// All of a model's layers, and those that Ollama has found room for on a GPU.
    PLANNED_LAYERS ["offload {library=|to }{cuda|rocm|metal|vulkan} layers.requested=~layers.model={v} layers.offload={v}"];
    /// A program's own words.
    PROGRAM_NO_GPU [
        "GPU {is NOT|not} available", "^No {GPU|GPUs|CUDA GPU|CUDA device|CUDA devices|NVIDIA GPU|usable GPU} {|is|was} {found|detected|available}",
        "{CUDA|GPU} {is not|not|isn't} available{,|.|;|!} {using|falling|running|switching|default|fallback|will}",
        "{GPU|GPUs} available{|?|:|?:} {[]|0$}", "Available GPUs: {[]|0$}", "Failed to infer device type", "Device string must not be empty",
        "Invalid CUDA device~requested", "CUDA unavailable, invalid device", "No GPU or XPU found", "argument --gpu: invalid choice:~(choose from )",
        "GPU device not found", "{Error:|Exception:} CUDA {is not|not} available", "vLLM is running on UnspecifiedPlatform",
        "no compatible GPUs were discovered", "msg=inference compute id=cpu", "library=cpu variant=", "^100% CPU {v}",
        "your CUDA device is not set properly", "Unsloth{: No NVIDIA GPU found| currently only works on| cannot find any torch accelerator}",
        "No accelerator (CUDA, XPU, HPU", "No GPU found. A GPU is needed", "{Error:|Exception:} {No|Could not find a} GPU$",
        "{gpus|physical_devices}[0]…IndexError: list index out of range", "Registered devices: [CPU]",
        "{cuda|GPU} {|device }{is not|not|isn't} {avaliable|availible|avaiable|availabe}", "Error: cuda device is not available",
        "No {|hardware |GPU }acceleration~~{running|using|falling|defaulting}~CPU", "{Defaulting|Reverting} to CPU", "{available|found|detected}{,|.|;} switching to CPU",
        "running in CPU{|-only} mode", "{Could not|Couldn't|Cannot|Unable to|Failed to} {find|detect} {a|any|} {|CUDA|NVIDIA|compatible|supported} GPU{|s}$",
        "^no {GPU|CUDA device} has been {detected|found}", "{CUDA|GPU} not found{,|.|;|!} {using|falling|running|switching}", "Falling back to CPU mode", "No GPU {|is }being used",
        "on CPU because {CUDA|GPU|no GPU}", "failure during GPU discovery", "total vram=0 B", "invalid device: CUDA0",
        "failed to finish discovery before timeout", "CUDA device requested but not found", "No execution providers registered successfully", "Setting accelerator to CPU", "with arguments:…--skip-torch-cuda-test",
    ].not_before(&["type", "memory", "name", "model", "vendor", "temperature", "arch"]);
    /// A user's own words. They back what versions show, and are no fault by themselves.
    COMPLAINT [
        "{not|n't|cannot|unable to} {use|using|utilize|utilizing|detect|detecting|see|find|recognize|recognise} {|the|my|any} GPU",
        "GPU {is not|isn't|not} {|being} {used|detected|recognized|found}", "{only|just} {uses|used|using} {|the} CPU",
        "{uses|using|runs on|running on} only {|on} {|the} CPU", "seems to {use|be using|run on} {|the} CPU",
        "{not|n't} {detect|detecting|see|recognize} {the|my} {RTX|GTX|GeForce|graphics card}",
        "^GPU {|is }{unused|not picked up|not utilized|never used|sits idle}", "^no GPU {use$|usage|acceleration}",
        "{always|still|only|everything} runs on {|the} CPU", "^runs on {|the} CPU {after|since|instead|though|despite}",
        "{entirely|completely|wholly} on {|the} CPU", "CPU {|is }at {v}%{|,} {and|while|but} {|the }GPU~at 0%", "^GPU does nothing",
        "{uses|using|on} {|the} CPU {instead of|rather than|and not|, not} {|the|my} GPU",
        "{not|n't} {run|running|train|training} on {|the|my} GPU", "^GPU {usage|utilization|utilisation|load} {is|stays|remains|is always|is stuck} {|at} {0%|zero}",
        "{shows|with|and|but|at} 0% GPU", "as slow as {|on} {|the} CPU",
    ];
    /// The same, of a program that had one.
    STOPS_USING_GPU ["{stops|stopped|no longer} {using|uses|accessing|seeing|sees|detecting|detects} {|the|my} {|NVIDIA} GPU", "^{loses|lost} {|access to} {the|its} GPU"];
    /// A user's words that beside a GPU may be of a part of the work.
    WORRY [];
    /// A user's words for a GPU that has little to do.
    LOW_LOAD [];
    /// The same with a figure, which is above what a desktop takes.
    SOME_LOAD [];
    /// A user's word that the program is slow.
    SLOW [];
    /// A user's word that the program ends without a message, or no longer starts.
    ENDS [];
    /// A user's word that the results on the GPU are wrong.
    WRONG_RESULTS [];
    /// A user's word that the processor's graphics do the work.
    ON_INTEGRATED [];
    /// A user's word that a package, or another program, does get the GPU. Its value is that one's name in lower case.
    WORKS_ELSEWHERE [];
    /// A program names the device for all its work.
    CHOOSES_CPU [
        "^{Using|Selected|Running on|Training on|Inference} device{|:} cpu$", "Using cpu device", "device resolved to: cpu$",
        "{ - |INFO:|INFO]}Using CPU$", "training {will be run |}on {|one |the }CPU.", "Only CPU is detected",
    ];
    /// It takes work to the CPU, which can be a part of it.
    GOES_TO_CPU [
        "{falls back|falling back|fell back|fallback|switching|reverting|roll back} to {|the} CPU$",
        "{retrying|continuing|attempting} {on|with} {|the} CPU$", "{using|on} {|the} CPU instead", "^running on{| the|:} CPU$",
        "^run in CPU mode", "^use cpu instead", "^moving {it|the model} to {|the} CPU$",
    ];
    /// Healthy programs say this of a tensor, too.
    CPU_DEVICE ["^Device: cpu$"];
    /// A setting or a status that may be of all the work. Beside a GPU it means nothing.
    MAY_BE_ON_CPU [
        "[device(type=cpu)]", "^{backend|accelerator}: cpu$", "^{use_cuda|use_gpu|gpu_enabled|cuda_enabled}{:|=} False$", "^CUDA: False$",
        "^using {GPU|CUDA}{:|?} False$",
    ];
    /// A request for layers on the GPU.
    ASKS_FOR_LAYERS ["{-ngl|gpu-layers|gpulayers|gpu_layers}{|=|:} {v}", "{-ngl|gpu-layers|gpulayers|gpu_layers}{|=|:} -1$"];
    /// Where one of these ends its line, it says where the model or its work is.
    WORKS_ON_CPU [
        "^Using {|the} CPU$", "^{inference|training|loaded|executing|computing|transcribing|model is} on {|the} CPU$",
        "All nodes {have been placed|placed} on [CPUExecutionProvider]",
    ];
    /// Any other line that puts something on the CPU. Its value is its text without digits.
    PUTS_ON_CPU [];
    /// A program's advice, which it gives before or after any error.
    WHAT_IF [
        "If you {encounter|get|see|run into} CUDA out of memory",
        "{may|might|can|could} {cause|lead to|result in}~CUDA out of memory", "^to {avoid|prevent|catch}~CUDA out of memory",
    ];
    /// ColabFold's guess, which it prints before any error.
    GUESSES_MEMORY ["Not Enough GPU memory?"];
    /// The program went on, on the CPU.
    FELL_BACK ["Falling back to {cpu|[CPUExecutionProvider]}", "Applied providers: [CPUExecutionProvider]"];
    ORT_ACCELERATED ["ONNXruntime has CUDAExecutionProvider available"];
    /// A package that can do without Triton has not found it.
    WITHOUT_TRITON ["A matching Triton is not available", "Error caught was: No module named triton", "triton not found"];
    /// Any other error of CUDA's. A text with one is not called healthy.
    OTHER_GPU_ERROR [
        "RuntimeError: {CUDA|HIP|cuDNN|NCCL} error", "illegal memory access", "CUDA_ERROR_{ILLEGAL|LAUNCH}",
        "unspecified launch failure", "AcceleratorError:",
    ];
}
