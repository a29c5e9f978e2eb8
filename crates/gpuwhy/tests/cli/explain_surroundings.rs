//! Messages whose cause or fix depends on what else the text shows.

use crate::explain_messages::{commands, explained, gist};
use crate::explain_vendors::advice;

#[test]
fn jax_without_a_gpu_is_not_hidden_by_another_frameworks() {
    let jax = "WARNING:absl:No GPU/TPU found, falling back to CPU.";
    for other in ["[PhysicalDevice(name='/physical_device:GPU:0', device_type='GPU')]", "Using device: cuda"] {
        for lines in [[jax, other], [other, jax]] {
            assert_eq!(gist(&lines), "unknown ~cpu-only-build?", "{lines:?}");
            assert_eq!(commands(&lines), "");
        }
    }
}

#[test]
fn lightning_needs_no_gpu_for_a_model_that_jax_computes() {
    let unused = "GPU available: True (cuda), used: False";
    assert_eq!(gist(&[unused]), "cpu gpu-not-requested");
    assert_eq!(gist(&["Jax module moved to cuda:0.", unused]), "gpu");
}

#[test]
fn a_library_that_takes_the_cpu_has_mostly_seen_no_gpu() {
    let line = "Device set to use cpu";
    assert_eq!(gist(&[line]), "cpu cpu-only-build?");
    assert_eq!(gist(&["CUDA available: True", line]), "cpu gpu-not-requested?");
    assert!(advice(&["MacBook Pro with an Apple M2", line]).contains("the device `mps`"));
}

#[test]
fn a_pytorch_that_asks_nvml_is_no_build_for_the_cpu() {
    let warning = "/env/site-packages/torch/cuda/__init__.py:734: UserWarning: Can't initialize NVML";
    assert_eq!(gist(&[warning]), "unknown ~driver-library-mismatch?");
    assert_eq!(gist(&["docker run --gpus all app", warning, "CUDA available: False"]), "cpu container-lost-gpu?");
    assert_eq!(gist(&["Radeon RX 6800", warning]), "unknown");
}

#[test]
fn another_packages_fault_leaves_pytorch_alone() {
    for lines in [
        ["", "error: failed to initialise CUDA device: the candle crate has not been built with cuda support"],
        [
            "File \"/ComfyUI/execution.py\", line 152",
            "CuPy failed to load libnvrtc.so.12: OSError: libnvrtc.so.12: cannot open shared object file",
        ],
        ["ComfyUI", "WARNING -> Tensorflow GPU not available, falling back to CPU"],
        ["ComfyUI on a Radeon RX 6800", "xFormers wasn't build with CUDA support"],
        ["", "ImportError: Cannot find projector cuda lib."],
    ] {
        let steps = advice(&lines);
        assert!(!steps.is_empty() && !steps.contains("install torch"), "{steps}");
    }
}

#[test]
fn a_warning_of_an_old_gpu_is_no_failure_of_a_program_on_another() {
    let warning = "/v/site-packages/torch/cuda/__init__.py:283: UserWarning:\n\
        Found GPU1 NVIDIA GeForce GT 710 which is of cuda capability 3.5.";
    assert_eq!(gist(&[warning, "Using device: cuda:0"]), "gpu ~arch-unsupported");
    for after in
        ["Using device: cuda:1", "Using device: cuda", "Using device: cuda:0\nSegmentation fault (core dumped)"]
    {
        assert_eq!(gist(&[warning, after]), "fails arch-unsupported", "{after}");
    }
}

#[test]
fn lightnings_module_for_slurm_is_no_sign_of_a_cluster() {
    let frame = "  File \"/v/site-packages/lightning/fabric/plugins/environments/slurm.py\", line 3, in detect";
    assert!(commands(&[frame, "Failed to initialize NVML: Driver/library version mismatch"]).contains("reboot"));
}

#[test]
fn a_failure_of_jaxs_plugin_without_a_status_leads_with_no_restart() {
    let frame = "    for d in range(cuda_versions.cuda_device_count())";
    let error = "SystemError: nanobind::detail::nb_func_error_except(): exception could not be translated!";
    assert!(gist(&[frame, error]).ends_with(" devices-hidden?"));
}

#[test]
fn a_linker_on_windows_is_given_the_toolkits_import_libraries() {
    let error = "LINK : fatal error LNK1181: cannot open input file 'cublas.lib'";
    assert_eq!(gist(&[error]), "fails build-tools-missing?");
}

#[test]
fn the_cuda_that_is_advised_knows_the_gpu() {
    assert!(commands(&["NVIDIA GB10", "PyTorch 2.9.1+cpu"]).contains("/whl/cu130"));
    let nvrtc = "RuntimeError: nvrtc: error: invalid value for --gpu-architecture (-arch)";
    assert!(commands(&["RTX 4090, torch==1.10.0+cu113", nvrtc]).contains("/whl/cu118"));
    let cufft = "RuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR";
    assert!(commands(&["RTX 4090, torch==1.13.1+cu117", cufft]).contains("/whl/cu118"));
    let missing = "W tensorflow/stream_executor/dso_loader.cc:55] Could not load dynamic library 'libcudart.so.10.1'";
    assert_eq!(gist(&["NVIDIA A40", missing]), "cpu arch-unsupported?");
    assert_eq!(gist(&["GTX 1080", missing]), "cpu library-missing?");
}

#[test]
fn a_container_that_is_denied_the_gpu_gets_its_runtimes_options() {
    let denied = "Failed to initialize NVML: Insufficient Permissions";
    let first = |command| explained(&[command, denied]).findings[0].fix.steps[0].description.clone();
    assert!(first("$ podman run --device nvidia.com/gpu=all ubuntu nvidia-smi").contains("label=disable"));
    assert!(first("$ docker run --gpus all ubuntu nvidia-smi").contains("--group-add"));
}

#[test]
fn a_host_is_not_restarted_first_for_what_may_be_the_images_library() {
    let of_cuda =
        ["docker run --gpus all app", "Error 803: system has unsupported display driver / cuda driver combination"];
    let first = |lines: &[&str]| explained(lines).findings[0].fix.steps[0].description.clone();
    assert!(first(&of_cuda).contains("cuda-compat"));
    assert!(
        first(&[&of_cuda.join("\n"), "Failed to initialize NVML: Driver/library version mismatch"]).contains("restart")
    );
}

#[test]
fn a_jetson_gets_its_own_builds() {
    let hint = "RuntimeError: CUDA is not available. On Google Colab, the free tier would work.";
    assert_eq!(gist(&["Jetson Orin", hint]), "fails cpu-only-build?");
    assert!(
        advice(&["JAX on a Jetson AGX Orin", "no kernel image is available for execution on the device"])
            .contains("JetPack")
    );
}

#[test]
fn a_hosted_notebook_keeps_its_own_tensorflow() {
    let lines =
        ["In Colab:", "UnknownError: Failed to get convolution algorithm. This is probably because cuDNN failed"];
    assert_eq!(gist(&lines), "fails library-version-mismatch?");
    assert!(advice(&lines).contains("keep its own TensorFlow"));
}

#[test]
fn a_provider_for_openvino_gets_no_cuda() {
    let line = "EP Error ProviderLibrary::Get [ONNXRuntimeError] : 1 : FAIL : LoadLibrary failed with error 126 \"\" when trying \
                to load \"D:\\env\\onnxruntime\\capi\\onnxruntime_providers_openvino.dll\"";
    let steps = advice(&[line]);
    assert!(steps.contains("add_openvino_libs_to_path") && !steps.contains("onnxruntime-gpu"), "{steps}");
}

#[test]
fn the_build_for_directml_is_advised_only_on_windows() {
    let warning = "UserWarning: Specified provider 'DmlExecutionProvider' is not in available provider names.";
    assert_eq!(gist(&["Windows 11", warning]), "cpu cpu-only-build");
    assert!(commands(&["Windows 11", warning]).ends_with("install onnxruntime-directml"));
    assert!(!advice(&["Ubuntu 24.04", warning]).contains("onnxruntime-directml"));
}

#[test]
fn an_extension_that_does_not_load_fails_only_a_program_that_crashes() {
    let words = "failed to import the CUDA extension";
    assert_eq!(gist(&[&format!("WARNING {words}, falling back to eager")]), "unknown ~cpu-only-build?");
    assert_eq!(gist(&[&format!("RuntimeError: {words}")]), "fails companion-mismatch?");
}

#[test]
fn what_a_program_on_cuda_does_without_is_no_fault() {
    for line in ["ROCm available: False", "vkCreateInstance failed -9"] {
        assert_eq!(gist(&["CUDA available: True", line]), "gpu", "{line}");
    }
}

#[test]
fn a_word_of_intels_graphics_does_not_make_the_machine_intels() {
    let lines = ["It uses the Intel GPU instead of my NVIDIA card.", "torch.cuda.is_available() = False"];
    assert_eq!(gist(&lines), "cpu cpu-only-build?");
}

#[test]
fn the_code_that_pytorch_lists_outweighs_that_of_the_usual_wheels() {
    let listed = "RTX 2080, torch 2.4.0\n>>> torch.cuda.get_arch_list()\n['sm_80', 'sm_86']";
    let steps =
        commands(&[listed, "RuntimeError: CUDA error: no kernel image is available for execution on the device"]);
    assert!(steps.contains("/whl/cu") && !steps.contains("TORCH_CUDA_ARCH_LIST"), "{steps}");
}

#[test]
fn further_messages_get_their_causes() {
    for (text, expected) in [
        (
            "source=gpu.go:323 msg=\"Unable to load CUDA management library: nvml vram init failure: 18\"",
            "cpu driver-library-mismatch",
        ),
        (
            "[metal::Device] Unable to build metal library from source\nerror: invalid value 'metal3.1' in '-std=metal3.1'",
            "fails os-too-old",
        ),
        ("Invalid or unsupported data type ComplexFloat", "fails dtype-unsupported"),
        ("WSL2\n[cuda_driver.cpp:load_lib@36] libcuda.so lib not found.", "cpu library-not-on-path?"),
        ("services.app Additional property gpus is not allowed", "fails container-toolkit-missing"),
        ("Error loading shared library ld-linux-x86-64.so.2: No such file or directory", "fails platform-unsupported"),
        ("[info] Using Vulkan device: llvmpipe (LLVM 18.1.8, 256 bits)", "cpu driver-not-loaded?"),
        (
            "RuntimeError: Detected NVIDIA Tesla K80 GPU, which is not supported by this program",
            "fails arch-unsupported",
        ),
        ("RuntimeError: could not create the CUDA context", "fails driver-too-old?"),
        ("Quadro M2000M\nSegmentation fault (core dumped)", "unknown ~arch-unsupported?"),
        ("[TRT] [E] 6: CUDA initialization failure with error: 500.", "fails container-toolkit-missing?"),
        ("torch_directml\nRuntimeError: Cannot set version_counter for inference tensor", "fails op-no-gpu-kernel"),
        ("In Docker, TensorFlow finds no XPU for my Arc B580", "unknown ~driver-too-old?"),
        (
            "(from tensorflow-intel==2.15.1)\nERROR: Could not find a version that satisfies the requirement nvidia-cuda-nvcc-cu12",
            "fails platform-unsupported",
        ),
        (
            "ptxas fatal : Program with .target 'sm_90a' cannot be compiled to future architecture",
            "fails arch-unsupported",
        ),
        ("PyTorch version: 2.5.1+rocm6.1\nROCm available: False\n  Name: gfx1201", "cpu arch-unsupported?"),
        ("No CUDAExecutionProvider available", "cpu cpu-only-build?"),
        ("torch.cuda.device_count() returns 0", "cpu cpu-only-build?"),
    ] {
        assert_eq!(gist(&[text]), expected, "{text}");
    }
}
