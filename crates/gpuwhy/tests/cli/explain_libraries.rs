//! What libraries print without a GPU, and what their builds print. The lines are from real runs on the simulated driver.

use crate::explain_messages::{commands, explained, gist};
use crate::explain_vendors::advice;

const MISMATCH: &str = "UserWarning: CUDA initialization: Unexpected error from cudaGetDeviceCount(). \
    Error 803: system has unsupported display driver / cuda driver combination";
const NO_BF16: &str = "ValueError: Your setup doesn't support bf16/gpu.";

#[test]
fn a_warning_of_the_driver_and_then_an_error_for_want_of_the_gpu_is_a_failure() {
    assert_eq!(gist(&[MISMATCH]), "cpu driver-library-mismatch");
    for error in [NO_BF16, "MisconfigurationException: No supported gpu backend found!"] {
        assert_eq!(gist(&[MISMATCH, error]), "fails driver-library-mismatch", "{error}");
    }
    assert_eq!(gist(&[MISMATCH, "ImportError: cannot import name 'Wrapper'"]), "cpu driver-library-mismatch");
}

#[test]
fn an_exception_of_cpp_ends_the_program_too() {
    let heading = "terminate called after throwing an instance of 'c10::Error'";
    let error = "  what():  The NVIDIA driver on your system is too old (found version 11040).";
    assert_eq!(gist(&[heading, error]), "fails driver-too-old");
}

#[test]
fn the_trainer_names_ampere_only_where_it_has_a_gpu() {
    assert_eq!(gist(&[NO_BF16]), "fails cpu-only-build?");
    assert_eq!(gist(&["In Colab:", NO_BF16]), "fails gpu-not-allocated?");
    assert_eq!(gist(&[NO_BF16, "You need Ampere+ GPU with cuda>=11.0."]), "fails dtype-unsupported?");
    assert_eq!(gist(&["On my MacBook:", NO_BF16]), "fails dtype-unsupported?");
}

#[test]
fn ultralytics_shows_the_setting_that_hides_the_gpu() {
    let with = |value: &str| {
        let setting = format!("os.environ['CUDA_VISIBLE_DEVICES']: {value}");
        gist(&["ValueError: Invalid CUDA 'device=0' requested.", "torch.cuda.is_available(): False", &setting])
    };
    assert_eq!(
        [with(""), with("3"), with("None")],
        ["fails devices-hidden", "fails devices-hidden?", "fails cpu-only-build?"]
    );
}

#[test]
fn a_pytorch_that_has_nccl_is_no_build_for_the_cpu() {
    let found = explained(&["RuntimeError: nccl2 requires at least one CUDA device"]);
    let causes = format!("{} {:?}", found.findings[0].id, found.findings[0].alternatives);
    assert!(causes.starts_with("driver-too-old") && !causes.to_lowercase().contains("cpu"), "{causes}");
}

#[test]
fn their_present_wordings_are_known() {
    let without_flash = "ImportError: FlashAttention2 has been toggled on, but it cannot be used due to the following \
        error: the package for FlashAttention2 doesn't seem to be installed.";
    assert_eq!(gist(&[without_flash]), "fails library-missing");
    assert_eq!(gist(&["INFO:sentence_transformers.base.model:No device provided, using cpu"]), "cpu cpu-only-build?");
}

#[test]
fn an_error_of_cuda_that_is_only_logged_twice_ends_nothing() {
    let logged = "Warp CUDA error 999: unknown error";
    assert_eq!(gist(&[logged, "CUDA error: unknown error"]), "cpu driver-stuck");
    assert_eq!(
        gist(&[logged, "RuntimeError: \"cuda\" device requested but CUDA is not supported"]),
        "fails driver-stuck"
    );
}

#[test]
fn a_missing_or_old_driver_is_known_in_the_words_of_other_bindings() {
    let no_call = "Warp CUDA error 36 (in function get_current_context)";
    let no_driver = "Warp CUDA warning: Could not find or load the NVIDIA CUDA driver.";
    assert!(gist(&[no_driver, no_call]).ends_with(" driver-not-loaded?"));
    assert_eq!(gist(&[no_call]), "fails driver-too-old?");
    assert_eq!(gist(&["NVML ERROR: RM has detected an NVML/RM version mismatch."]), "cpu driver-library-mismatch");
    let too_new = "UserWarning: cuda-bindings was built for CUDA major version 13, but the NVIDIA driver only supports up to CUDA 11.";
    assert_eq!(gist(&[too_new, "CUDAError: CUDA_ERROR_NOT_INITIALIZED"]), "fails driver-too-old");
    assert_eq!(gist(&[too_new]), "unknown");
    assert_eq!(gist(&[too_new, "KeyError: 3"]), "unknown ~driver-too-old");
}

#[test]
fn an_add_on_that_is_behind_its_pytorch_gets_its_own_steps() {
    let frame = "  File \"/v/site-packages/xformers/triton/vararg_kernel.py\", line 182, in unroll_varargs";
    let error = "TypeError: JITCallable._set_src() takes 1 positional argument but 2 were given";
    assert_eq!(gist(&[frame, error]), "fails companion-mismatch");
    assert_eq!(gist(&[error]), "unknown");
    let of_torchtext =
        "OSError: /v/site-packages/torchtext/lib/libtorchtext.so: undefined symbol: _ZN5torch6detail10class_baseC2";
    let typed = commands(&[of_torchtext]);
    assert!(
        typed.contains("torch==2.3.0") && typed.contains("torchtext==0.18.0") && !typed.contains("/whl/"),
        "{typed}"
    );
    assert!(commands(&["Windows 11", of_torchtext]).contains("/whl/cu121"));
}

/// What pip prints around the error of a package's setup.
fn in_pip(error: &str) -> String {
    format!(
        "  error: subprocess-exited-with-error\n  │ exit code: 1\n      {error}\n      [end of output]\nerror: metadata-generation-failed"
    )
}

#[test]
fn a_build_fails_with_its_own_error_and_not_with_pips() {
    let unknown = explained(&[&in_pip("KeyError: 'release'")]);
    assert!(unknown.headline.ends_with("KeyError: 'release'"), "{}", unknown.headline);
    for (error, expected, typed) in [
        ("NameError: name 'bare_metal_version' is not defined", "compiler-missing", "CUDA_HOME"),
        ("ModuleNotFoundError: No module named 'pkg_resources'", "build-tools-missing", "setuptools<82"),
        ("Exception: Please install cudf via the rapidsai conda channel.", "cpu-only-build", "cudf-cu12"),
        ("ERROR: Failed to build 'tensorflow-gpu' when getting requirements", "cpu-only-build", "[and-cuda]"),
    ] {
        assert_eq!(gist(&[&in_pip(error)]), format!("fails {expected}"), "{error}");
        assert!(commands(&[&in_pip(error)]).contains(typed), "{error}");
    }
    let old_standard = "ATen.h:9:2: error: #error C++20 or later compatible compiler is required to use ATen.";
    assert_eq!(gist(&[&in_pip(old_standard)]), "fails companion-mismatch");
}

#[test]
fn an_add_on_of_tensorflows_gets_no_steps_for_pytorch() {
    for error in [
        "ImportError: /v/site-packages/tensorflow_text/core/pybinds/tflite_registrar.so: undefined symbol: _ZN4absl12lts_2023",
        "OSError: /v/site-packages/tensorflow_io/python/ops/libtensorflow_io.so: undefined symbol: _ZN3tsl5mutex6unlockEv",
        "OSError: /v/site-packages/tensorflow_other/ops.so: undefined symbol: _ZN3tsl5mutex6unlockEv",
    ] {
        assert_eq!(gist(&[error]), "fails companion-mismatch", "{error}");
        assert!(advice(&[error]).contains("for your TensorFlow") && !advice(&[error]).contains("PyTorch"), "{error}");
    }
    let old_protobuf = "ImportError: cannot import name 'runtime_version' from 'google.protobuf'";
    assert_eq!(gist(&[old_protobuf]), "fails companion-mismatch");
}

#[test]
fn a_pytorch_that_cannot_make_any_tensor_for_mps_lacks_more_than_one_operation() {
    let refused =
        |operation| format!("NotImplementedError: Could not run '{operation}' with arguments from the 'MPS' backend.");
    assert_eq!(gist(&[&refused("aten::empty.memory_format")]), "fails platform-unsupported");
    assert_eq!(gist(&[&refused("aten::cumsum.out")]), "fails op-no-gpu-kernel");
}

#[test]
fn opencvs_exception_ends_the_program() {
    let error = "cv2.error: OpenCV(5.1.0) cuda_stubs.hpp:16: error: (-216:No CUDA support) The library is compiled without CUDA support";
    assert_eq!(gist(&[error]), "fails cpu-only-build");
}

#[test]
fn vllm_without_a_gpu_is_not_blamed_on_a_device_number() {
    let rank = |devices: u8| {
        gist(&[&format!("AssertionError: DP adjusted local rank {devices} is out of bounds for {devices} devices.")])
    };
    assert_eq!([rank(0), rank(2)], ["fails devices-hidden?", "fails device-index-invalid"]);
    let lookup = [
        "  File \"/v/site-packages/vllm/platforms/cuda.py\", line 835, in get_device_capability",
        "  File \"/v/site-packages/vllm/third_party/pynvml.py\", line 3109, in nvmlDeviceGetHandleByIndex",
        "vllm.third_party.pynvml.NVMLError_InvalidArgument: Invalid Argument",
    ];
    assert_eq!(gist(&lookup), "fails devices-hidden?");
    assert_eq!(gist(&[MISMATCH, "RuntimeError: Failed to infer device type"]), "fails driver-library-mismatch");
}

#[test]
fn a_server_is_not_given_another_pytorch() {
    let through = |package: &str| {
        let frame = format!("  File \"/v/site-packages/{package}/__init__.py\", line 3, in <module>");
        let torch = "  File \"/v/site-packages/torch/__init__.py\", line 424, in _load_global_deps";
        advice(&[&frame, torch, "OSError: libcudart.so.13: cannot open shared object file: No such file or directory"])
    };
    assert!(through("timm").contains("/whl/cu"));
    assert!(!through("vllm").contains("/whl/cu") && through("vllm").contains("install `vllm` there"));
}

#[test]
fn a_further_gpu_that_the_host_lacks_does_not_show_a_missing_driver() {
    let without = |node: &str| gist(&[&format!("Error: stat /dev/{node}: no such file or directory")]);
    assert_eq!(["nvidia0", "nvidiactl", "nvidia-uvm"].map(without), ["fails driver-not-loaded"; 3]);
    assert_eq!(without("nvidia3"), "unknown");
}

#[test]
fn podman_and_apptainer_are_not_told_to_restart_docker() {
    for (line, cause) in [
        (
            r#"FATAL:   container creation failed: exec: "nvidia-container-cli": executable file not found in $PATH"#,
            "container-toolkit-missing",
        ),
        (r#"Error: default OCI runtime "nvidia" not found: invalid argument"#, "container-toolkit-missing"),
        (
            r#"Error: failed to stat CDI host device "/dev/nvidia-modeset": no such file or directory"#,
            "driver-not-loaded",
        ),
        ("Error: stat /dev/kfd: no such file or directory", "driver-not-loaded"),
        ("Error: stat /dev/dri: no such file or directory", "driver-not-loaded"),
    ] {
        assert_eq!(gist(&[line]), format!("fails {cause}"), "{line}");
        assert!(!advice(&[line]).contains("restart docker"), "{line}");
    }
}

#[test]
fn cupy_for_another_cuda_is_not_installed_over_a_wheel_that_the_text_does_not_list() {
    let lines = ["CuPy Version : 13.4.0", "CUDARuntimeError: cudaErrorInsufficientDriver", "Driver Version: 470.10"];
    assert!(commands(&lines).contains("cupy-cuda11x=="), "{}", commands(&lines));
    assert!(commands(&lines).lines().any(|line| line.contains("uninstall") && line.contains("cupy-cuda12x")));
}

#[test]
fn a_warning_at_import_does_not_hide_the_error_that_follows() {
    let warning =
        "UserWarning: CUDA path could not be detected. Set CUDA_PATH environment variable if CuPy fails to load.";
    let error = "cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorNotSupported: operation not supported";
    assert_eq!(gist(&[warning, error]), "fails platform-unsupported?");
    let frame = r#"  File "C:\env\Lib\site-packages\cupy\cuda\compiler.py", line 3, in compile"#;
    let missing = r#"DynamicLibNotFoundError: Failure finding "known nvrtc DLL": No such file"#;
    assert!(commands(&[warning, frame, missing]).contains("cupy-cuda12x[ctk]"));
}
