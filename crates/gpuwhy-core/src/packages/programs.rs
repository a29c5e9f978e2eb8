//! What programs print in their own words, whichever package they use or do without.

use crate::logs::{Message, messages};

messages! {
    /// A program that has an engine of its own.
    OTHER_ENGINE [
        "^ggml{_|.|-}", "libggml", "llama_model_load", "llama.cpp", "load_tensors:", "source=~.go:{v}", "whisper_init",
        "stable-diffusion.cpp", "candle_core", "[LightGBM] [", "-packages/{ctranslate2|lightgbm|mlx|mxnet|paddle|xgboost}/",
    ];
    /// A program's own words. They are PyTorch's only in a text that shows PyTorch.
    SAYS_CUDA [
        "CUDA {|is} available{|?|:|?:|=} {True|Yes}$", "Using device{|:} {cuda|mps}$", "Device: cuda:{v}",
        "Using cuda device",
    ];
    /// The counterpart of `SAYS_CUDA`.
    SAYS_NO_CUDA ["CUDA {|is} available{|?|:|?:|=} {False|No}$", "GPU available: False"];
    GGML_HAS_GPU [
        "using device {CUDA|ROCm|Vulkan|SYCL|MTL}{v} (", "using device Metal (", "^{CUDA|ROCm|Vulkan|SYCL}{v} {|model} buffer size",
        "ggml_{cuda_init|init_cublas}: found {1|2|3|4|5|6|7|8} {CUDA|ROCm} devices", "_gpu: using {CUDA|Metal|Vulkan}",
    ];
    /// The layers of a model that ggml put on the GPU, and all of them.
    OFFLOADED ["offloaded {v}/{v} layers to GPU"];
    /// A program's own words.
    PROGRAM_NO_GPU [
        "GPU {is NOT|not} available", "^No {GPU|GPUs|CUDA GPU|CUDA device|CUDA devices} {found|detected|available}",
        "{CUDA|GPU} {is not|not|isn't} available{,|.|;} {using|falling|running|switching|default}",
        "{GPU|GPUs} available{|?|:|?:} {[]|0$}", "Available GPUs: {[]|0$}", "Failed to infer device type",
        "Invalid CUDA device~requested", "CUDA unavailable, invalid device", "No GPU or XPU found",
        "GPU device not found",
    ];
    /// A user's own words. They back what versions show, and are no fault by themselves.
    COMPLAINT [
        "{not|n't|cannot} {use|using|utilize|utilizing|detect|detecting|see|find|recognize} {|the|my|any} GPU",
        "GPU {is not|isn't|not} {|being} {used|detected|recognized|found}", "{only|just} {uses|used|using} {|the} CPU",
    ];
    /// The program went on, on the CPU.
    FELL_BACK ["Falling back to {cpu|[CPUExecutionProvider]}", "Applied providers: [CPUExecutionProvider]"];
    /// Any other error of CUDA's. A text with one is not called healthy.
    OTHER_GPU_ERROR [
        "RuntimeError: {CUDA|HIP|cuDNN|NCCL} error", "illegal memory access", "CUDA_ERROR_{ILLEGAL|LAUNCH}",
        "unspecified launch failure", "AcceleratorError:",
    ];
}
