//! Errors that no wording matches. The messages are made up.

use crate::explain_messages::{commands, explained, gist};

const IN_TORCH: &str =
    "Traceback (most recent call last):\n  File \"/v/lib/python3.12/site-packages/torch/x.py\", line 3, in f";

const KNOWN_BY_THEIR_WORDS: [(&str, &str); 21] = [
    ("RuntimeError: the scene exceeds the free VRAM", "out-of-memory?"),
    ("MemoryPoolError: out of memory for a block of 12 bytes", "out-of-memory?"),
    ("RuntimeError: this worker was forked, so CUDA is of no use", "fork-after-init"),
    ("RuntimeError: your NVIDIA driver is outdated", "driver-too-old?"),
    ("RuntimeError: libsplat was installed without any GPU code", "cpu-only-build"),
    ("RuntimeError: this nvcc is too old for the kernels", "compiler-mismatch?"),
    ("OSError: we could not locate nvcc", "compiler-missing"),
    ("ValueError: bf16 is unsupported by this device", "dtype-unsupported?"),
    ("ValueError: the fused path needs Hopper or later", "arch-unsupported"),
    ("ValueError: the mask is on cpu, and the input on cuda:0", "tensors-on-cpu"),
    ("AssertionError: all inputs should be on the GPU", "tensors-on-cpu"),
    ("ValueError: 4 GPUs were asked for, and this host only has 2", "device-index-invalid?"),
    ("RuntimeError: the kernels need CUDA 12.4 or later", "library-version-mismatch?"),
    ("NotImplementedError: there is no kernel of the median for the GPU", "op-no-gpu-kernel"),
    ("ImportError: /v/splat.so: undefined symbol: _Py_Dealloc2", "python-version-mismatch"),
    ("ImportError: /v/splat.so: undefined symbol: grid_open", "library-shadowed?"),
    ("ImportError: libcuquantum.so.3: cannot open shared object file", "library-missing?"),
    ("OSError: [WinError 126] Das angegebene Modul wurde nicht gefunden", "library-missing?"),
    ("ImportError: cannot import name 'pack' from 'sgl_kernel'", "companion-mismatch?"),
    ("ImportError: this model needs xformers>=0.0.30", "companion-mismatch"),
    ("RuntimeError: the renderer requires an NVIDIA GPU.", "cpu-only-build?"),
];

#[test]
fn an_unknown_error_is_read_by_its_words_and_the_report_says_so() {
    for (error, cause) in KNOWN_BY_THEIR_WORDS {
        assert_eq!(gist(&[IN_TORCH, error]), format!("fails {cause}"), "{error}");
        assert!(
            explained(&[IN_TORCH, error]).findings[0].evidence.iter().any(|line| line.contains("by its words")),
            "{error}"
        );
    }
}

#[test]
fn an_error_of_another_matter_stays_unknown() {
    for error in [
        "ValueError: invalid argument 'tpu': expected 'cpu' or 'cuda'",
        "ValueError: a generator is not supported while capturing a CUDA graph",
        "ImportError: cannot import name 'Trainer' from 'transformers'",
        "AssertionError: cuda_graph_sizes should not be empty",
        "RuntimeError: please use our fork of the CUDA rasterizer",
        "RuntimeError: this is a fork of the CUDA worker",
    ] {
        assert_eq!(gist(&[IN_TORCH, error]), "unknown", "{error}");
    }
}

#[test]
fn what_any_program_could_print_counts_only_in_a_package_for_gpus() {
    let error = "ImportError: libsndfile.so.1: cannot open shared object file";
    assert_eq!(gist(&[IN_TORCH, error]), "fails library-missing?");
    assert_eq!(gist(&[error]), "unknown");
}

#[test]
fn a_logged_error_is_not_a_fault_of_a_run_that_has_its_gpu() {
    let logged = "2025-03-16 11:02:04.879 | ERROR | app:load:3 - the fused path needs Hopper or later";
    assert_eq!(gist(&[logged]), "unknown arch-unsupported");
    assert_eq!(explained(&[logged]).exit_code(), 1);
    assert_eq!(explained(&[logged]).headline, "The program has logged an error");
    assert_eq!(gist(&[logged, "Using device: cuda"]), "gpu");
}

#[test]
fn a_name_that_starts_with_an_underscore_is_read_in_a_path_of_windows() {
    let frame = r#"  File "C:\Python312\lib\site-packages\keras\_tf_keras\__init__.py", line 1, in <module>"#;
    let text = [frame, "ModuleNotFoundError: No module named 'tensorflow'"];
    assert_eq!(gist(&text), "fails backend-missing?");
    assert!(commands(&text).contains("--install tensorflow"));
}

#[test]
fn a_line_that_ends_nothing_is_a_warning_unless_the_program_copes() {
    assert_eq!(gist(&["splat: this GPU is unsupported: the kernels need Ampere"]), "unknown ~arch-unsupported");
    assert_eq!(gist(&["splat: this GPU is unsupported: the kernels need Ampere; plain ones run instead"]), "unknown");
    assert_eq!(gist(&["Note: the CPU is being used"]), "unknown ~cpu-only-build?");
    assert_eq!(gist(&["Note: the CPU is being used", "Using device: cuda"]), "gpu");
}

#[test]
fn the_errors_of_comfyuis_report_are_errors() {
    let report =
        ["- **Exception Type:** RuntimeError", "- **Exception Message:** the mask is on cpu, and the input on mps"];
    assert_eq!(gist(&report), "fails tensors-on-cpu");
}

#[test]
fn a_harmless_message_is_not_read_by_its_words_when_it_comes_again() {
    let line =
        "Could not load dynamic library 'libnvinfer.so.7'; dlerror: libnvinfer.so.7: cannot open shared object file";
    assert_eq!(gist(&[line, line, line]), gist(&[line]));
}

#[test]
fn a_program_that_offers_or_finds_no_gpu_says_so_in_many_ways() {
    assert_eq!(gist(&["error: invalid value 'cuda' for '--backend <B>'"]), "fails cpu-only-build");
    assert_eq!(gist(&["error: --device: invalid choice: 'gpu' (choose from 'cpu', 'cuda')"]), "unknown");
    assert_eq!(gist(&["error: invalid value 'gpu' for '--device <D>'", "  [possible values: cpu, cuda]"]), "unknown");
    assert_eq!(gist(&["error: invalid value 'cuda' for '--colour <C>'"]), "unknown");
    assert_eq!(gist(&["RuntimeError: a CUDA capable device cannot be found"]), "fails cpu-only-build?");
    assert_eq!(gist(&["warning: GPU support will not be enabled"]), "unknown ~cpu-only-build?");
}

#[test]
fn a_word_of_another_kind_does_not_decide_an_error() {
    for (error, expected) in [
        ("Training in fp16 requires a GPU, so remove that call", "fails cpu-only-build?"),
        ("This part is larger than the available GPU memory", "fails out-of-memory?"),
        ("The model does not fit in GPU memory", "fails out-of-memory?"),
        ("This plan needs 4 GPUs, but 2 are visible", "fails device-index-invalid?"),
        ("No CUDA/mps/npu device found", "fails cpu-only-build?"),
        ("There are no visible CUDA devices on this machine", "fails cpu-only-build?"),
        ("This wrapper is only available training on gpu, npu or mlu", "fails cpu-only-build?"),
        ("The kernel requires all tensors to be on CUDA devices", "fails tensors-on-cpu"),
        ("sm_103 requires Triton 3.6, but Triton is not installed", "fails library-missing?"),
        ("The number of adapters is greater than the number of GPU adapter slots", "unknown"),
        ("Give a batch size, the largest that doesn't result in the GPU running out of memory", "unknown"),
    ] {
        assert_eq!(gist(&[&format!("RuntimeError: {error}")]), expected, "{error}");
    }
}
