//! What shows NVIDIA's hardware and software in a text. The messages of faults are with their causes.

use crate::logs::{Message, messages};

messages! {
    JETSON ["^Jetson", "-tegra$", "JetPack", "l4t-{pytorch|ml|base|tensorflow}", "^{AGX|NX} {Orin|Xavier}", "^Orin {Nano|NX}", "aarch64-linux-gnu/tegra"].names_hardware();
    /// Linux on Arm, or a GPU that comes only with such a processor.
    ON_ARM [
        "^{GH200|GB200|GB300|GB10|DGX Spark}$", "^Architecture{|:} aarch64", "-aarch64-with-glibc", "aarch64 GNU/Linux", "cpython-{v}-aarch64-linux-gnu",
        "{Downloading|Using cached}~~~manylinux~~aarch64.whl",
    ].names_hardware();
    GPU_FLAG ["--gpus {all|=|device|0|1}", "--runtime{|=}nvidia", "^--nv$", "nvidia.com/gpu", "nvidia-docker run -", "capabilities: [gpu", "^runtime: nvidia$"];
    NO_NVIDIA_CARD [
        "{don't|do not|doesn't|does not} have {any|a|an} {NVIDIA|GPU|dedicated|discrete}",
        "^{has|have|with} no {NVIDIA|GPU|graphics card}",
        "^{machine|server|computer|VM|laptop|PC} without {a|any} GPU",
        "^No GPU {in|on} {this|my} {machine|computer|laptop|PC|server|system|host|VM}", "Error inserting nvidia…No such device",
    ];
    NVIDIA_CARD [
        "{VGA compatible|3D} controller~NVIDIA", "^GeForce", "^{RTX|GTX} {v}", "^Quadro", "^Tesla {K|P|V|T|M}{v}",
        "^NVIDIA {A|B|H|L|T|GB|GH}{v}", "^{NVIDIA|RTX} TITAN", "^RTX {A|PRO }{v}", "^{A100|H100|H200|GH200|GB200|GB10|V100|L40S|A10G|DGX Spark}$", "^NVRM:", "NVIDIA GPU detected, but", "in use: nouveau",
        "^{a|an|my|the} {5060|5070|5080|5090}{$|Ti}", "^{switched|swapped|upgraded|replaced}~ {to|for|with} {|a|an} NVIDIA {one|card|GPU}$",
    ].names_hardware();
    /// Errors that take a running CUDA.
    CUDA_RAN [
        "CUDA out of memory", "{CUBLAS|CUDNN}_STATUS_", "CUDA capability sm_",
        "CUDA error: {no kernel image|device-side|out of memory|invalid device|an illegal}",
    ];
    DRIVER_VERSION [
        "KMD Version: {v}", "NVIDIA Driver: {v}", "Driver Version: {v}", "kernel reported version is: {v}",
        "Kernel Module {v}",
    ];
    /// It may be another maker's.
    SOME_DRIVER ["^{NVIDIA|driver|driver version}{|:} {v}", "NVIDIA-SMI {v}"];
    DRIVER_CUDA [
        "CUDA UMD Version: {v}", "Driver Version~CUDA Version: {v}", "CUDA Driver Version / Runtime Version {v}",
        "nvidia-smi~{shows|says|reports} CUDA {|version}{|:|=|==}{v}",
    ];
    TOOLKIT ["Cuda compilation tools, release {v}", "Runtime API Version: {v}"];
    /// A version that a report gives, which may be the driver's or the toolkit's.
    SOME_CUDA ["^CUDA {|version} is {v}", "^CUDA{| toolkit| version| runtime version|/cuDNN version}{|:|=} {v}"];
    /// A toolkit's folder that some path names.
    TOOLKIT_FOLDER ["/usr/local/cuda-{v}", "GPU Computing Toolkit/CUDA/v{v}"];
    SMI_WORKS ["NVIDIA-SMI {v} KMD Version", "NVIDIA-SMI {v}~Driver Version"];
    /// The name and the number.
    SMI_GPU [];
    /// Per cent busy, MiB in use, and MiB in all.
    SMI_LOAD [];
    /// The program, its MiB, and its id.
    SMI_PROCESS [];
    GPU_COUNT ["Detected {v} CUDA Capable device", "visible device count is {v}"];
    /// The GPU's own, and never one that a build needs.
    CAPABILITY [
        "compute capability{| detected}: {v}", "computeCapability: {v}", "CUDA Capability Major/Minor version number: {v}",
        "with CUDA capability sm_{v} is", "is of {CUDA capability|compute capability (CC)} {v}", "your current GPU is {v}",
        "your GPU has capability ({v}, {v})", "compute capability {v}, VMM", ") with Cuda compute capability {v}", "has compute capability {v}", "library=cuda~compute={v}",
    ];
    /// The value of `CUDA_VISIBLE_DEVICES`.
    VISIBLE [];
    CUDNN_WORKS ["Loaded cuDNN version {v}"];
    DRIVER_ANSWERS ["kernel version seems to match DSO", "Found device {v} with properties", "successful NUMA node read"];
    /// The value is one of `codes`.
    ERROR_CODE [
        "{cuInit|CUDA error}~UNKNOWN ERROR ({v})", "CudaAPIError: [{v}]",
        "{cudaGetDeviceCount|cuInit} {returned|failed with|failed:|err:|result:}{| error| code| error code} {v}",
        "CUDA {error|failure|error code|driver error}{|:|=} {v}", "cuda runtime error ({v})",
        "already set an error? Error {v}", "{cuda driver library|cudart|nvcuda} init failure: {v}",
        "cudaSetDevice err: {v}", "Failed to initialize CUDA context: {v}", "CUDA error({v})", "CUDARuntimeError: [{v}]",
        "{cudaError|cudaError_t|CUresult|cudaStatus|CUDA status}{|:|=} {v}", "Cuda {Runtime|Driver} ({v})", "CUDA {|runtime} error {v} at",
        // glog prints the two numbers of any failed comparison, so one side has to be CUDA's.
        "{cudaSuccess|CUDA_SUCCESS|cudaErrorCudartUnloading} ({v} vs. 0)", "{cudaSuccess|CUDA_SUCCESS} ==~(0 vs. {v})",
        "Check failed: {cudaGetDeviceCount|cudaSetDevice|cuInit}(~({v} vs. 0)",
        "CUDA initialization failure with error{|:} {v}", "{Failed|Unable} to init{|ialize} cuda{|:} {v}",
    ].holds_code();
    NO_SMI [
        "nvidia-smi: {command|} not found", "nvidia-smi {gives|says|returns}{|:} command not found", "command not found: nvidia-smi", "Command nvidia-smi not found",
        "nvidia-smi is not recognized", "nvidia-smi: executable file not found",
        "No such file or directory: nvidia-smi",
    ];
    SMI_SILENT ["driver version: Could not collect"];
}
