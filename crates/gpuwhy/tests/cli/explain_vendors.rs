//! Texts from machines without an NVIDIA GPU. The transcripts are made up, around the frameworks' own messages.

use gpuwhy_core::facts::Shell;
use regex_lite::Regex;

use crate::explain_messages::{commands, explained, gist};

const NOT_COMPILED: &str = "AssertionError: Torch not compiled with CUDA enabled";

const MACHINES: [&str; 10] = [
    "File \"/Users/u/train.py\", line 3, in <module>",
    "MacBook Air, Apple M2",
    "Python 3.12.1 (main) [Clang 15.0.0] on darwin",
    "GPU: AMD Radeon RX 7900 XTX",
    "Windows 11 with a 7800 XT",
    "torch==2.5.1+rocm6.2",
    "GPU: Intel(R) Arc(TM) A770 Graphics",
    "Windows 11, Arc B580",
    "VGA compatible controller: Intel Corporation UHD Graphics 620",
    "My laptop has no NVIDIA card.",
];

const FAULTS: [&str; 24] = [
    NOT_COMPILED,
    ">>> torch.cuda.is_available()\nFalse",
    "torch==2.5.1+cpu\n>>> torch.cuda.is_available()\nFalse",
    "RuntimeError: Found no NVIDIA driver on your system.",
    "RuntimeError: No CUDA GPUs are available",
    "RuntimeError: CUDA driver version is insufficient for CUDA runtime version",
    "import tensorflow\nNum GPUs Available:  0",
    "tensorflow==2.16.1\nis_cuda_build: False",
    "import tensorflow\nW dso_loader.cc:64] Could not load dynamic library 'cudart64_110.dll'",
    "import jax\n[CpuDevice(id=0)]",
    "WARNING: jax 0.4.30 does not provide the extra 'cuda'",
    "RuntimeError: Unknown backend: 'gpu' requested",
    "UserWarning: Specified provider 'CUDAExecutionProvider' is not in available provider names.",
    "Applied providers: ['CPUExecutionProvider']",
    "ValueError: This CTranslate2 package was not compiled with CUDA support",
    "The installed version of bitsandbytes was compiled without GPU support.",
    "ImportError: libcudart.so.12: cannot open shared object file",
    "OSError: CUDA_HOME environment variable is not set.",
    "nvidia-smi: command not found",
    "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.",
    "docker: could not select device driver \"\" with capabilities: [[gpu]].",
    "No GPU found, using the CPU",
    "CUDA available: False",
    "cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorInsufficientDriver",
];

pub fn advice(lines: &[&str]) -> String {
    let findings = explained(lines).findings;
    let steps = findings.iter().flat_map(|finding| finding.fix.steps.iter().chain(&finding.fix.otherwise));
    steps.map(|step| format!("{} {}\n", step.description, step.line(Shell::Posix).unwrap_or_default())).collect()
}

#[test]
fn no_fault_gets_nvidias_advice_on_another_vendors_machine() {
    let nvidia = Regex::new(r"(?i:nvidia|cudnn|nvcc|cu1\d\d|cuda1\d|and-cuda|--gpus)|CUDA\b|install \S+-gpu").unwrap();
    for machine in MACHINES {
        for fault in FAULTS {
            // A Mac's name beside a library of Linux or Windows is not where the program ran.
            if fault.contains("cudart") && MACHINES[..2].contains(&machine) {
                continue;
            }
            let advice = advice(&[machine, fault]);
            assert!(!nvidia.is_match(&advice), "{machine}\n{fault}\n{advice}");
        }
    }
}

#[test]
fn each_vendor_gets_the_way_to_its_own_gpu() {
    for (machine, way) in [(MACHINES[0], "`mps`"), (MACHINES[3], "/whl/rocm"), (MACHINES[6], "/whl/xpu")] {
        assert_eq!(gist(&[machine, NOT_COMPILED]), "fails gpu-vendor-mismatch", "{machine}");
        assert!(advice(&[machine, NOT_COMPILED]).contains(way), "{machine}");
    }
    assert_eq!(gist(&["AMD Ryzen 7 with Radeon Graphics", NOT_COMPILED]), "fails gpu-vendor-mismatch?");
    assert_eq!(gist(&["Mac - M3", "Inference error: Torch not compiled with CUDA enabled"]), "cpu gpu-vendor-mismatch");
    assert_eq!(gist(&[MACHINES[8], NOT_COMPILED]), "fails no-gpu?");
    assert!(commands(&[MACHINES[1], FAULTS[6]]).ends_with("'tensorflow<2.20' tensorflow-metal"));
    assert!(commands(&[MACHINES[4], FAULTS[12]]).ends_with("install onnxruntime-directml"));
    assert_eq!(gist(&[MACHINES[0], FAULTS[14]]), "fails platform-unsupported");
    assert!(advice(&[MACHINES[1], FAULTS[20]]).contains("A container on a Mac has no GPU"));
}

#[test]
fn the_other_vendors_own_faults() {
    let old_mac = "RuntimeError: The MPS backend is supported on MacOS 13.0+.\nCUDA used to build PyTorch: None";
    for (text, expected, step) in [
        (old_mac, "fails os-too-old", "Upgrade macOS"),
        ("AssertionError: Torch not compiled with XPU enabled", "fails cpu-only-build", "/whl/xpu"),
        ("RuntimeError: HIP error: invalid device function", "fails arch-unsupported", "/whl/rocm"),
        ("RuntimeError: No HIP GPUs are available\nnvidia-smi: not found", "fails device-permission?", "-aG render"),
        ("torch.OutOfMemoryError: HIP out of memory.", "fails out-of-memory?", "rocm-smi"),
        (
            "$ docker run app\nUnable to open /dev/kfd read-write: No such file",
            "cpu container-no-gpu?",
            "--device /dev/kfd",
        ),
    ] {
        assert_eq!(gist(&[text]), expected, "{text}");
        assert!(advice(&[text]).contains(step), "{text}\n{}", advice(&[text]));
    }
}

#[test]
fn another_vendors_name_beside_nvidias_gpu_changes_nothing() {
    for machine in [
        "AMD Ryzen 7 5800H with Radeon Graphics, GeForce RTX 3060",
        "Intel UHD Graphics 630 and an NVIDIA T1000",
        "From my MacBook I ssh into the machine",
        "It works on macOS, and not on Ubuntu",
        "File \"C:/Users/u/train.py\", line 3",
        "File \"/Workspace/Users/u/train.py\", line 3",
    ] {
        assert_eq!(gist(&[machine, NOT_COMPILED]), "fails cpu-only-build", "{machine}");
        assert!(commands(&[machine, NOT_COMPILED]).contains("/whl/cu"), "{machine}");
    }
}

#[test]
fn cudas_words_beside_only_amds_card_get_no_build_for_cuda() {
    let error = "torch.AcceleratorError: CUDA error: invalid device function";
    assert!(!advice(&["Radeon RX 6700 XT", error]).contains("/whl/cu"));
    for machine in ["AMD Radeon 780M", "An RX 6700 XT and an RTX 5070"] {
        assert!(advice(&[machine, error]).contains("/whl/cu"), "{machine}");
    }
    let of_xla = "INTERNAL: RET_CHECK failure (external/xla/xla/service/gpu/gpu_compiler.cc:12) x != nullptr";
    assert_eq!(
        ["Radeon RX 7900 XTX", "RTX 4090"].map(|card| advice(&[card, of_xla]).contains("jax[cuda")),
        [false, true]
    );
}

#[test]
fn faiss_is_not_removed_on_windows_for_a_wheel_that_only_linux_has() {
    let steps = advice(&["On Windows 11:", "AttributeError: module 'faiss' has no attribute 'StandardGpuResources'"]);
    assert!(steps.contains("WSL2") && !steps.contains("uninstall"), "{steps}");
}
