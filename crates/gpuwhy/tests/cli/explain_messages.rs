//! What one line means beside another. The transcripts are made up, around the frameworks' own messages.

use gpuwhy_core::analysis::explain::{Explanation, explain, read_log};
use gpuwhy_core::facts::Shell;
use gpuwhy_core::report::CauseId;

pub fn explained(lines: &[&str]) -> Explanation {
    explain(&read_log(lines.join("\n").as_bytes()), None)
}

/// The verdict, and each finding. `?` marks an open cause, `~` a warning, and brackets a note.
pub fn gist(lines: &[&str]) -> String {
    let explanation = explained(lines);
    let finding = |one: &gpuwhy_core::report::Finding| {
        let open = if one.alternatives.is_empty() { "" } else { "?" };
        match format!("{:?}", one.severity).as_str() {
            "Error" => format!(" {}{open}", one.id),
            "Warning" => format!(" ~{}{open}", one.id),
            _ => format!(" [{}]", one.id),
        }
    };
    format!("{:?}", explanation.verdict).to_lowercase() + &explanation.findings.iter().map(finding).collect::<String>()
}

pub fn commands(lines: &[&str]) -> String {
    let fix = &explained(lines).findings[0].fix;
    fix.steps.iter().chain(&fix.otherwise).filter_map(|step| step.line(Shell::Posix)).collect::<Vec<_>>().join("\n")
}

const TORCH_FALSE: &str = ">>> torch.cuda.is_available()\nFalse";
const TF_DEVICE: &str =
    "I gpu_device.cc:2021] Created device /job:localhost/replica:0/task:0/device:GPU:0 with 9000 MB memory:";
const NO_CUDART: &str = "W dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; dlerror: \
    libcudart.so.11.0: cannot open shared object file\nI cudart_stub.cc:29] Ignore above cudart dlerror if you do not";

fn smi(driver: &str, cuda: &str, card: &str, load: &str) -> String {
    format!(
        "| NVIDIA-SMI {driver}    Driver Version: {driver}    CUDA Version: {cuda}     |\n\
         |   0  {card}        Off |   00000000:01:00.0 Off |                  N/A |\n\
         | 30%   35C    P8    20W /  350W |   {load}      Default |"
    )
}

#[test]
fn versions_alone_are_judged_by_the_rules_of_check() {
    let machine = |driver, cuda| smi(driver, cuda, "NVIDIA GeForce RTX 3090", "1MiB / 24576MiB |   0%");
    let (old, new) = (machine("535.104.05", "12.2"), machine("580.65.06", "13.0"));
    assert_eq!(gist(&["torch   2.11.0", TORCH_FALSE, &old]), "cpu driver-too-old");
    assert!(commands(&["torch   2.11.0", TORCH_FALSE, &old]).contains("/whl/cu12"));
    // A newer minor version runs, so the driver is not even a candidate.
    let open = explained(&["torch==2.8.0+cu128", TORCH_FALSE, &old]);
    assert_eq!(open.findings[0].id.as_str(), "devices-hidden");
    assert!(!open.findings[0].alternatives.contains(&CauseId::DriverTooOld));
    assert_eq!(gist(&["Name: torch", "Version: 2.5.1+cpu", &new]), "cpu cpu-only-build");
    assert_eq!(gist(&["pytorch   2.1.0   py3.10_cpu_0   pytorch", TORCH_FALSE]), "cpu cpu-only-build");
    // Which wheel it is, is a guess: without a symptom that makes no error.
    assert_eq!(gist(&["torch   2.11.0", &old]), "unknown ~driver-too-old");
}

#[test]
fn an_old_tensorflow_that_says_nothing_of_cuda_is_a_cpu_build() {
    let text = [
        "I tensorflow/core/common_runtime/direct_session.cc:300] Device mapping:",
        "InvalidArgumentError: Operation was explicitly assigned to /device:GPU:0 but available devices are \
         [ /job:localhost/replica:0/task:0/cpu:0 ]",
        "Cuda compilation tools, release 9.0, V9.0.176",
        "tensorflow-gpu (1.3.0)",
    ];
    assert_eq!(gist(&text), "fails cpu-only-build ~library-version-mismatch");
    let findings = explained(&text).findings;
    assert!(findings[0].evidence.iter().any(|line| line.contains("would only hide")));
    assert!(findings[1].summary.contains("needs CUDA 8.0"));
}

#[test]
fn prose_and_code_show_no_fault() {
    let page = [
        "By default it takes all the memory, which can cause a CUDA_OUT_OF_MEMORY warning.",
        "os.environ[\"CUDA_VISIBLE_DEVICES\"] = \"-1\"",
        "if not torch.cuda.is_available():",
        "    raise RuntimeError(\"No CUDA GPUs are available\")",
        "print(\"CUDA out of memory\")",
        "Reinstall if torch.cuda.is_available() returns False.",
    ];
    assert_eq!(gist(&page), "unknown");
}

#[test]
fn a_traceback_quotes_messages_that_were_never_raised() {
    let text = [
        "AssertionError          Traceback (most recent call last)",
        "    205     \"Cannot re-initialize CUDA in forked subprocess. To use CUDA with \"",
        "--> 208     raise AssertionError(\"Torch not compiled with CUDA enabled\")",
        "AssertionError: Torch not compiled with CUDA enabled",
    ];
    assert_eq!(gist(&text), "fails cpu-only-build");
}

#[test]
fn a_bystanders_complaints_are_harmless() {
    assert_eq!(gist(&[NO_CUDART]), "cpu library-missing?");
    assert_eq!(gist(&[NO_CUDART, "Using device: cuda", "import torch"]), "gpu [cudart-ignore]");
    let no_drivers = "I cudart_stub.cc:31] Could not find cuda drivers on your machine, GPU will not be used.";
    assert_eq!(gist(&["import tensorflow", no_drivers]), "cpu library-missing?");
    assert_eq!(gist(&[no_drivers, TF_DEVICE]), "gpu [no-cuda-drivers]");
}

#[test]
fn noise_is_not_always_harmless() {
    let ptx =
        "W gpu_device.cc:2431] CUDA kernels will be jit-compiled from PTX, which could take 30 minutes or longer.";
    assert_eq!(gist(&[ptx, TF_DEVICE]), "gpu [ptx-jit]");
    assert_eq!(
        gist(&[ptx, TF_DEVICE, "InternalError: 'cuLaunchKernel' failed with 'CUDA_ERROR_INVALID_HANDLE'"]),
        "fails arch-unsupported"
    );

    let aborting =
        "(DEBUG INFO) Executor start aborting (this does not indicate an error and you can ignore this message):";
    assert_eq!(gist(&[aborting, TF_DEVICE]), "gpu [executor-aborting]");
    assert_eq!(gist(&[aborting, "INTERNAL: libdevice not found at ./libdevice.10.bc"]), "fails compiler-missing");

    let small = "Ignoring visible gpu device (device: 1) with core count: 4. The minimum required count is 8.";
    assert_eq!(gist(&[small, TF_DEVICE]), "gpu [small-gpu-ignored]");
    assert_eq!(gist(&[small, "Num GPUs Available:  0"]), "cpu devices-hidden");

    let tensorrt = "[ONNXRuntimeError] : 1 : FAIL : Failed to load library libonnxruntime_providers_tensorrt.so with \
        error: libcublas.so.12: cannot open shared object file\n\
        Falling back to ['CUDAExecutionProvider', 'CPUExecutionProvider'] and retrying.";
    assert_eq!(gist(&[tensorrt]), "unknown [ort-tensorrt-fallback]");
    assert_eq!(gist(&[tensorrt, "Failed to create CUDAExecutionProvider."]), "cpu library-missing?");

    let retry = "Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB. The caller indicates that this is not a failure";
    assert_eq!(gist(&[TF_DEVICE, retry]), "gpu [allocator-retry]");
}

#[test]
fn jax_blames_a_missing_jaxlib_for_any_fault() {
    let blame = "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed. Falling back to cpu.";
    let plugin = "Jax plugin configuration error: Exception when calling jax_plugins.xla_cuda12.initialize()";
    assert_eq!(gist(&[blame]), "cpu cpu-only-build?");
    assert_eq!(gist(&[plugin, "RuntimeError: Unable to load cuDNN. Is it installed?", blame]), "cpu library-missing?");
    assert_eq!(
        gist(&[plugin, "RuntimeError: operation cuInit(0) failed: CUDA error 803", blame]),
        "cpu driver-library-mismatch"
    );
    assert_eq!(gist(&["$ CUDA_VISIBLE_DEVICES=-1 python run.py", plugin, blame]), "cpu devices-hidden");
}

#[test]
fn pytorchs_figures_say_who_has_the_memory() {
    let oom = |free: &str, own: &str| {
        format!(
            "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of \
             23.64 GiB of which {free} is free. Process 7 has 23.00 GiB memory in use. Of the allocated memory {own} \
             is allocated by PyTorch, and 120.00 MiB is reserved by PyTorch but unallocated."
        )
    };
    assert_eq!(gist(&[&oom("600.00 MiB", "22.10 GiB")]), "fails out-of-memory");
    assert_eq!(gist(&[&oom("600.00 MiB", "1.20 GiB")]), "fails memory-held-by-others");
    assert_eq!(gist(&[TF_DEVICE, &oom("600.00 MiB", "1.20 GiB")]), "fails memory-preallocated");
}

#[test]
fn workers_that_each_reserve_the_gpu() {
    let text = [
        "Cuda compilation tools, release 10.0, V10.0.130",
        "nvidia-smi shows CUDA 11.0",
        "Num GPUs Available:  1",
        "search = GridSearchCV(model, grid, n_jobs=-1)",
        "E tensorflow/stream_executor/cuda/cuda_blas.cc:238] failed to create cublas handle: CUBLAS_STATUS_ALLOC_FAILED",
    ];
    assert_eq!(gist(&text), "fails memory-preallocated [smi-vs-nvcc-version]");
    assert_eq!(commands(&text), "export TF_FORCE_GPU_ALLOW_GROWTH=true");
}

#[test]
fn a_gpu_that_is_held_and_not_used() {
    let python = "|    0   N/A  N/A      4242      C   python3                       3MiB |";
    let table = |load| smi("550.54.14", "12.4", "Tesla T4", load);
    assert_eq!(gist(&[&table("9MiB / 15360MiB |   0%"), python]), "unknown ~gpu-idle?");
    assert_eq!(gist(&[&table("9MiB / 15360MiB |   0%")]), "unknown");
    assert_eq!(gist(&[&table("9000MiB / 15360MiB |  97%"), python]), "gpu");
    assert_eq!(gist(&["Epoch: [0][9/50] Time 0.2 (8.0) Data 0.1 (7.7) Loss 6.9"]), "gpu ~input-starved");
    assert_eq!(gist(&["on the CPU: 1.2 s", "on the GPU: 3.5 s"]), "gpu ~workload-too-small?");
    assert_eq!(gist(&["on the CPU: 1.2 s", "on the GPU: 35 ms"]), "unknown");
}

#[test]
fn where_it_ran_decides_what_no_driver_means() {
    let none = "RuntimeError: Found no NVIDIA driver on your system.";
    assert_eq!(gist(&[none]), "fails driver-not-loaded?");
    assert_eq!(gist(&["$ docker run app", none]), "fails container-no-gpu?");
    assert_eq!(gist(&["File \"/content/run.py\", line 3", none]), "fails gpu-not-allocated");
    assert_eq!(gist(&["The card is a Radeon RX 6800.", none]), "fails gpu-vendor-mismatch");
    assert_eq!(gist(&["My laptop has no NVIDIA card.", none]), "fails no-gpu?");
}

#[test]
fn a_missing_library_is_held_against_what_is_installed() {
    let missing = "ImportError: libcublas.so.11: cannot open shared object file: No such file or directory";
    assert_eq!(gist(&[missing, "Cuda compilation tools, release 12.1, V12.1.66"]), "fails library-version-mismatch");
    assert_eq!(gist(&[missing, "Cuda compilation tools, release 11.8, V11.8.89"]), "fails library-not-on-path?");
    assert_eq!(commands(&[missing, "/opt/cuda/lib64/libcublas.so.11"]), "export LD_LIBRARY_PATH=/opt/cuda/lib64");
    assert_eq!(commands(&[missing, "/opt/$(reboot)/libcublas.so.11"]), "export LD_LIBRARY_PATH='/opt/$(reboot)'");
    assert_eq!(gist(&["libcudart.so.12: cannot open shared object file"]), "fails library-missing?");
    assert_eq!(gist(&["libnccl-net.so: cannot open shared object file"]), "unknown");
    let found =
        "Could not load library libcudnn_cnn_train.so.8. Error: /opt/libcudnn_cnn_train.so.8: undefined symbol: _Z1f";
    assert_eq!(gist(&[found]), "fails library-shadowed?");
    assert_eq!(gist(&["ImportError: libGL.so.1: cannot open shared object file"]), "unknown");
}

#[test]
fn the_rarer_causes() {
    for (text, expected) in [
        ("ImportError: /env/libcudnn.so.9: file too short", "fails library-broken"),
        ("AttributeError: module 'onnxruntime' has no attribute 'InferenceSession'", "fails packages-conflict?"),
        ("ModuleNotFoundError: No module named 'torch'", "fails no-framework?"),
        ("ModuleNotFoundError: No module named 'torch.fx'", "unknown"),
        (
            "E gpu_bfc_allocator.cc:52] The TF_FORCE_GPU_ALLOW_GROWTH environment variable is set but could not be parsed",
            "unknown ~setting-ignored",
        ),
        ("CudaAPIError: [34] Call to cuInit results in UNKNOWN_CUDA_ERROR", "fails stub-libcuda"),
        ("modprobe: ERROR: could not insert 'nvidia': Operation not permitted", "cpu secure-boot?"),
        ("WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions.", "unknown ~companion-mismatch"),
    ] {
        assert_eq!(gist(&[text]), expected, "{text}");
    }
}

#[test]
fn wsl_and_mps_have_causes_of_their_own() {
    assert_eq!(gist(&["failed call to cuInit: CUDA_ERROR_MPS_CONNECTION_FAILED"]), "cpu mps-unavailable");
    let none = explained(&["Linux 5.15.167.4-microsoft-standard-WSL2", "failed call to cuInit: CUDA_ERROR_NO_DEVICE"]);
    assert_eq!(none.findings[0].id, CauseId::LinuxDriverInWsl);
}

#[test]
fn commands_for_a_log_from_windows_have_its_quotes() {
    let session = ["C:\\Users\\x\\env\\Scripts\\python.exe", "CUDA execution provider is not enabled in this build"];
    assert!(commands(&session).contains("\"onnxruntime-gpu[cuda,cudnn]"), "{}", commands(&session));
}

#[test]
fn a_gpu_that_jax_leaves_out_ends_nothing_unless_it_is_the_last() {
    let skipped = "E platform_util.cc:281] Failed to create stream executor for device CUDA:1: CUDA error: : \
        CUDA_ERROR_DEVICE_UNAVAILABLE";
    assert_eq!(gist(&[skipped]), "unknown ~gpu-exclusive-mode?");
    let none = "RuntimeError: INTERNAL: no supported devices found for platform CUDA";
    for end in [none, "RuntimeError: all CUDA-capable devices are busy or unavailable"] {
        assert_eq!(gist(&[skipped, end]), "fails gpu-exclusive-mode?");
    }
}

#[test]
fn a_warning_of_an_unsupported_card_is_no_failure_of_a_program_that_then_takes_the_cpu() {
    let warning = "UserWarning: NVIDIA GeForce RTX 5070 with CUDA capability sm_120 is not compatible with the current \
                   PyTorch installation.";
    let on_cpu = "Using device: cpu";
    assert_eq!(gist(&[warning, on_cpu]), "cpu arch-unsupported");
    for lines in [&[warning][..], &[on_cpu, warning], &[warning, on_cpu, "Segmentation fault (core dumped)"]] {
        assert_eq!(gist(lines), "fails arch-unsupported", "{lines:?}");
    }
}

#[test]
fn a_failed_call_that_is_only_printed_rules_out_a_healthy_run() {
    let after_gpu = |line| explained(&["CUDA available: True", line]);
    for line in [
        "cuMemcpyHtoD returned CUDA_ERROR_INVALID_VALUE",
        "kernel launch: invalid configuration argument",
        "the plan gave CUFFT_EXEC_FAILED",
    ] {
        assert_eq!(gist(&["CUDA available: True", line]), "unknown");
        assert!(after_gpu(line).headline.ends_with(line));
    }
    assert_eq!(gist(&["CUDA available: True", "driver shutting down"]), "gpu");
}

#[test]
fn the_packages_under_a_server_say_what_they_lack() {
    let without_toolkit = [
        "Traceback (most recent call last):",
        "  File \"/x/deep_gemm/cuda_helpers.py\", line 20, in find_cuda_home",
        "    assert cuda_home is not None",
        "AssertionError",
    ];
    assert_eq!(gist(&without_toolkit), "fails compiler-missing");
    let of_flashinfer = |found: &str| {
        gist(&[&format!(
            "RuntimeError: FlashInfer requires GPUs with sm75 or higher. Detected TARGET_CUDA_ARCHS={found}."
        )])
    };
    assert_eq!(["[]", "[(7, '0')]"].map(of_flashinfer), ["fails driver-not-loaded?", "fails arch-unsupported"]);
    assert_eq!(of_flashinfer("[] on my RTX 5090"), "fails arch-unsupported");
    let only_part = "ImportError: cannot import name 'flash_attn_func' from 'flash_attn' (unknown location)";
    assert_eq!(gist(&[only_part]), "fails library-missing");
}
