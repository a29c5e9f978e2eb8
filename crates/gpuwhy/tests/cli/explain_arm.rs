//! Texts from Linux on Arm, for which some packages have other wheels, or none with GPU code.

use crate::explain_messages::gist;
use crate::explain_vendors::advice;

const NO_PROVIDER: &str = "UserWarning: Specified provider 'CUDAExecutionProvider' is not in available provider names.";
const SIGNS: [&str; 3] = ["On a DGX Spark:", "We have a GH200.", "Linux-6.8.0-aarch64-with-glibc2.39"];

#[test]
fn tensorflow_is_sent_to_no_wheel_that_lacks_gpu_code() {
    for sign in SIGNS {
        let lines = [sign, "tensorflow==2.19.0", ">>> tf.config.list_physical_devices('GPU')", "[]"];
        assert_eq!(gist(&lines), "cpu cpu-only-build?", "{sign}");
        assert!(advice(&lines).contains("container") && !advice(&lines).contains("and-cuda"), "{}", advice(&lines));
    }
}

#[test]
fn onnx_runtime_is_removed_only_for_a_release_that_arm_has() {
    for sign in SIGNS {
        let steps = advice(&[sign, NO_PROVIDER]);
        assert!(steps.find("--dry-run").unwrap() < steps.find("uninstall").unwrap() && steps.contains(">=1.29"));
        assert!(!advice(&[sign, "Driver Version: 550.54.15 CUDA Version: 12.4", NO_PROVIDER]).contains("uninstall"));
    }
    for other in [
        "It works on a GH200, but not on my RTX 3090.",
        "Wheels exist for manylinux_2_28_aarch64 too.",
        "searched /usr/lib/aarch64-linux-gnu",
    ] {
        assert!(!advice(&[other, NO_PROVIDER]).contains("Arm"), "{other}");
    }
}

#[test]
fn a_refused_onnx_runtime_gets_the_wheel_for_that_machine() {
    // Where pip lists no release, a server's Python may be too old for those that Arm has.
    for (request, on_server) in [
        ("onnxruntime-gpu (from versions: none)", "fails platform-unsupported?"),
        ("onnxruntime-gpu==1.21 (from versions: 1.29.0, 1.30.0)", "fails platform-unsupported"),
    ] {
        let refused = format!("ERROR: Could not find a version that satisfies the requirement {request}");
        for (machine, answer, step) in
            [(SIGNS[0], on_server, ">=1.29"), ("Jetson Orin Nano", "fails platform-unsupported", "JetPack")]
        {
            assert_eq!(gist(&[machine, &refused]), answer);
            assert!(advice(&[machine, &refused]).contains(step));
        }
    }
}

#[test]
fn no_package_is_removed_for_one_that_arm_does_not_have() {
    for error in [
        "AttributeError: module 'faiss' has no attribute 'StandardGpuResources'",
        "Cannot use GPU because you have installed CPU version PaddlePaddle.",
    ] {
        assert_eq!(
            [SIGNS[1], "Jetson Orin Nano", "We have an H100."].map(|sign| advice(&[sign, error]).contains("uninstall")),
            [false, false, true]
        );
    }
    assert!(advice(&[SIGNS[1], "AssertionError: Torch not compiled with CUDA enabled"]).contains("torch>=2.11"));
}

#[test]
fn a_compiler_from_before_the_gpu_is_replaced_although_the_ready_code_runs() {
    let error = "RuntimeError: nvrtc: error: invalid value for --gpu-architecture (-arch)";
    for (machine, index) in
        [("DGX Spark, torch 2.7.0+cu128", "/whl/cu130"), ("RTX 4090, torch 2.0.1+cu117", "/whl/cu126")]
    {
        assert!(advice(&[machine, error]).contains(index), "{}", advice(&[machine, error]));
    }
    let steps = advice(&["ptxas fatal   : Value 'sm_121a' is not defined for option 'gpu-name'"]);
    assert!(steps.contains("TRITON_PTXAS_PATH") && steps.contains("XLA_FLAGS"));
}

#[test]
fn a_jetson_has_nvidias_libraries_from_its_system() {
    for (error, source) in [
        ("ImportError: libnvinfer.so.8: cannot open shared object file", "nvidia-jetpack"),
        ("ImportError: libcublas.so.12: cannot open shared object file", "nvidia-jetpack"),
        ("ImportError: libcusparseLt.so.0: cannot open shared object file", "aarch64-jetson"),
        ("ModuleNotFoundError: No module named 'tensorrt'", "--system-site-packages"),
    ] {
        let steps = advice(&["Jetson Orin Nano", error]);
        assert!(steps.contains(source) && !steps.contains("pip install"), "{steps}");
    }
}

#[test]
fn arm_is_not_sent_to_a_triton_that_it_has_no_wheel_of() {
    let offered = |sign| advice(&[sign, "ModuleNotFoundError: No module named 'triton.ops'"]).contains("triton==3.1.0");
    assert_eq!([offered(SIGNS[1]), offered("We have an H100.")], [false, true]);
}
