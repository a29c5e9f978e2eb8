//! The advice holds for the hardware and the system that a text shows, and names those that it takes for granted.

use crate::explain::piped;
use crate::explain_messages::{commands, gist};
use crate::explain_vendors::advice;

const NOT_COMPILED: &str = "AssertionError: Torch not compiled with CUDA enabled";

/// The report on one line.
fn said(lines: &[&str]) -> String {
    piped(&[], lines.join("\n")).out.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_build_for_nvidias_cards_is_a_condition_where_no_card_is_shown() {
    let open = said(&[NOT_COMPILED]);
    assert!(open.contains("only for an NVIDIA card") && open.contains("`xpu`"), "{open}");
    assert!(!said(&["GeForce RTX 3060", NOT_COMPILED]).contains("only for an NVIDIA card"));
}

#[test]
fn a_jetson_keeps_its_own_wheels() {
    for fault in [
        "RuntimeError: operator torchvision::nms does not exist",
        "onnxruntime: Failed to create CUDAExecutionProvider",
        "XGBoost version not compiled with GPU support",
    ] {
        assert!(commands(&[fault]).contains("pip install"), "{fault}");
        let on_jetson = ["Jetson Orin", fault];
        assert!(!commands(&on_jetson).contains("pip") && said(&on_jetson).contains("JetPack"), "{fault}");
    }
}

#[test]
fn a_search_for_a_makers_package_does_not_show_its_gpu() {
    let search = "XPU platform is not available because: No module named 'intel_extension_for_pytorch'";
    assert_eq!(gist(&[search, "NVMLError_LibraryNotFound: NVML Shared Library Not Found"]), "cpu driver-not-loaded?");
}

#[test]
fn an_add_on_for_cuda_does_not_cost_another_build_of_pytorch() {
    let frame = r#"  File "/env/lib/python3.12/site-packages/torchcodec/_core/ops.py", line 9, in load"#;
    let typed = commands(&[frame, "OSError: libnvrtc.so.13: cannot open shared object file"]);
    assert!(typed.contains("--no-deps torchcodec") && !typed.contains("uninstall"), "{typed}");
}

#[test]
fn each_makers_libraries_get_that_makers_advice() {
    for (file, expected) in
        [("libhipblas.so.2", "/opt/rocm/lib"), ("libsycl.so.8", "setvars.sh"), ("libnuma.so.1", "libnuma1")]
    {
        let report = said(&[&format!("ImportError: {file}: cannot open shared object file")]);
        assert!(report.contains(expected) && !report.contains("NVIDIA"), "{report}");
    }
}

#[test]
fn rocm_in_wsl_has_no_groups_to_join() {
    let lines = ["torch 2.8.0+rocm6.4", "RuntimeError: No HIP GPUs are available"];
    assert_eq!(gist(&lines), "fails device-permission?");
    assert_eq!(gist(&["In WSL2", lines[0], lines[1]]), "fails library-shadowed?");
}

#[test]
fn a_container_that_lost_its_gpu_is_not_followed_by_a_reload_of_systemd() {
    let lost = "source=gpu.go:400 cuda driver library failed to get device context 800";
    assert_eq!(gist(&[lost]), "cpu container-lost-gpu");
    assert!(!said(&[lost]).contains("systemctl"));
}

#[test]
fn the_journal_names_ollama() {
    let line = "ggml_backend_cuda_buffer_type_alloc_buffer: allocating 900.00 MiB on device 0: cudaMalloc failed: out of memory";
    assert!(said(&[&format!("May 02 10:00:00 host ollama[77]: {line}")]).starts_with("Ollama"));
    assert!(!said(&[line]).contains("Ollama"));
}

#[test]
fn code_for_the_same_generation_runs() {
    let warning = |newest: &str| {
        format!(
            "Found GPU0 NVIDIA GB10 which is of cuda capability 12.1. Minimum and Maximum cuda capability supported by this \
             version of PyTorch is (8.0) - ({newest})"
        )
    };
    assert!(!gist(&[&warning("12.0")]).contains("arch-unsupported"));
    assert_eq!(gist(&[&warning("9.0")]), "fails arch-unsupported");
}

#[test]
fn a_hint_at_memory_is_no_lack_of_it() {
    let hint = "If you encounter CUDA out of memory, use smaller tiles.";
    assert_eq!(gist(&["Error \"slow_conv2d_cpu\" not implemented for 'Half'", hint]), "cpu cpu-only-build?");
}

#[test]
fn what_warns_of_a_pytorch_for_the_cpu_is_not_replaced_too() {
    let warning = "xFormers can't load C++/CUDA extensions. xFormers was built for:";
    assert_eq!(gist(&[warning, "PyTorch 2.6.0+cu124 with CUDA 1204 (you have 2.6.0+cpu)"]), "cpu cpu-only-build");
}

#[test]
fn an_old_python_gets_a_pytorch_that_has_wheels_for_it() {
    let frame = |folder: &str| format!(r#"  File "C:\{folder}\lib\site-packages\torch\x.py", line 1"#);
    for (folder, build) in [
        ("Python36", "torch==1.10.1+cu113"),
        ("Python37", "torch==1.13.1+cu117"),
        ("Python38", "/cu121"),
        ("Python312", "/cu126"),
    ] {
        assert!(commands(&[&frame(folder), NOT_COMPILED]).contains(build), "{folder}");
    }
    assert!(said(&["RTX 5090", &frame("Python37"), NOT_COMPILED]).contains("new environment with Python 3.12"));
    assert!(commands(&["RTX 3090", "torch==1.8.0+cpu", NOT_COMPILED]).contains("torchvision==0.9.1+cu111"));
    assert!(!commands(&["Jetson Nano", "torch==1.8.0+cpu", NOT_COMPILED]).contains("pip"));
}

#[test]
fn a_card_that_no_build_serves_keeps_its_packages() {
    let ignored = "gpu_device.cc:813] Ignoring gpu device (device: 0, name: GRID K520) with Cuda compute capability 3.0. \
                   The minimum required Cuda capability is 3.5.";
    assert_eq!(commands(&[ignored]), "");
    assert!(said(&[ignored]).contains("newer card"));
}

#[test]
fn a_step_that_names_a_cuda_is_held_against_the_machine() {
    let (old_driver, new_card) = ("RTX 3090, Driver Version: 470.82.01", "GPU: NVIDIA GeForce RTX 5090");
    let no_platform = "OpenMMException: There is no registered Platform called CUDA";
    assert!(advice(&[old_driver, no_platform]).contains("take driver 525 or later"));
    assert!(!advice(&["RTX 3090, Driver Version: 550.54.14", no_platform]).contains("take driver"));
    let no_graphbolt = "FileNotFoundError: Cannot find DGL C++ graphbolt library";
    assert!(advice(&[new_card, no_graphbolt]).contains("no code for this GPU"));
    assert!(!advice(&["RTX 3090", no_graphbolt]).contains("no code for this GPU"));
    let fbgemm = r#"OSError: [WinError 126] Error loading "C:\env\torch\lib\fbgemm.dll""#;
    for (machine, index) in [(new_card, "/cu128"), (old_driver, "/cu118"), ("", "/cu126")] {
        assert!(advice(&[machine, fbgemm]).contains(index), "{machine}");
    }
    assert!(!advice(&[new_card, "Failed to create CUDAExecutionProvider"]).contains("1.18.1"));
}
