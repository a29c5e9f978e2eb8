//! What people write around the output that they paste.

use crate::explain_messages::{commands, explained, gist};
use crate::explain_vendors::advice;

const ON_GPU: &str = "Using device: cuda";
const NO_KERNEL: &str = "RuntimeError: CUDA error: no kernel image is available for execution on the device";

#[test]
fn a_complaint_counts_in_whatever_words() {
    for words in [
        "My script does not recognise CUDA on this laptop",
        "I have an RTX 3060 and it never gets used",
        "The app detects no GPU",
        "I cannot get the converter to use my GPU on Windows",
        "It doesn’t pick up my graphics card.",
        "The card is not utilised",
        "GPU acceleration isn't working",
        "It only works on the CPU",
        "It fails to use my RTX 4070 12GB.",
    ] {
        assert_eq!(gist(&[words]), "unknown ~cpu-only-build?", "{words}");
        assert_eq!(gist(&[words, ON_GPU]), "unknown ~gpu-not-requested?", "{words}");
    }
}

#[test]
fn advice_and_a_part_of_the_gpu_are_no_complaint() {
    for words in [
        "If it does not pick up my GPU, I will write again",
        "Do not use CUDA in the loader's workers",
        "This model does not use CUDA graphs",
        "The tokenizer runs on the CPU",
        "use_gpu=False",
        "Found 0 GPU processes",
        "multi_gpu_available: false",
    ] {
        assert_eq!(gist(&[words, ON_GPU]), "gpu", "{words}");
    }
}

#[test]
fn a_hint_at_the_cpu_counts_where_no_gpu_is_shown() {
    for words in ["It runs on the CPU and takes hours", "use_gpu=False", "\"cuda_available\": false", "Found 0 GPUs"] {
        assert_eq!(gist(&[words]), "unknown ~cpu-only-build?", "{words}");
    }
    assert!(explained(&["It runs on the CPU and takes hours"]).findings[0].summary.contains("suggests"));
}

#[test]
fn a_low_load_is_a_warning() {
    assert_eq!(gist(&["The CPU is at 100%, and GPU usage is around 10%"]), "unknown ~input-starved?");
    assert_eq!(gist(&["The graphics card is hardly used"]), "unknown ~cpu-only-build?");
    assert_eq!(gist(&["GPU usage is low, and the CPU is busy", ON_GPU]), "gpu ~input-starved?");
}

#[test]
fn slowness_counts_only_for_a_program_that_may_use_a_gpu_and_shows_none() {
    assert_eq!(gist(&["The upscaler is extremely slow on my RTX 4090"]), "unknown ~cause-unseen");
    assert_eq!(gist(&["The upscaler is extremely slow on my RTX 4090", ON_GPU]), "gpu");
    assert_eq!(gist(&["The database is extremely slow"]), "unknown");
}

#[test]
fn a_container_that_was_given_the_gpu_is_not_given_it_again() {
    assert_eq!(gist(&["Ollama in Docker runs on the CPU"]), "unknown ~container-no-gpu?");
    assert_eq!(gist(&["Ollama in Docker, with --gpus all, runs on the CPU"]), "unknown ~container-lost-gpu?");
}

#[test]
fn a_card_is_known_by_its_number_alone() {
    assert!(commands(&["It fails on my 1080, sadly", NO_KERNEL]).contains("/whl/cu128"));
    assert!(commands(&["It fails on a 1080 TI", NO_KERNEL]).contains("/whl/cu126"));
    assert!(commands(&["It fails on four 2080ti cards", NO_KERNEL]).contains("TORCH_CUDA_ARCH_LIST=7.5"));
    let trailer = "Compile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.";
    assert!(commands(&["It fails on my 4090.", NO_KERNEL, trailer]).contains("TORCH_CUDA_ARCH_LIST=8.9"));
    assert!(commands(&["It held the 4090 MiB that were free", NO_KERNEL, trailer]).contains("/whl/cu128"));
}

#[test]
fn the_one_framework_that_is_named_gets_the_advice() {
    assert!(commands(&["JAX does not use my GPU"]).contains("jax[cuda12]"));
    let steps = commands(&["TensorFlow does not use my GPU"]);
    assert!(steps.contains("tensorflow[and-cuda]") && !steps.contains("torch"), "{steps}");
}

#[test]
fn a_program_that_is_said_to_work_is_not_at_fault() {
    assert!(commands(&["vLLM stops on my RTX 5090", NO_KERNEL]).contains("--upgrade vllm"));
    assert!(!advice(&["vLLM works fine on my RTX 5090. My script gives:", NO_KERNEL]).contains("--upgrade vllm"));
    let missing = "W tensorflow/stream_executor/dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'";
    assert_eq!(gist(&["PyTorch works fine here.", missing]), "cpu library-missing?");
}

#[test]
fn a_framework_that_is_said_to_get_the_gpu_is_not_first_taken_for_a_cpu_build() {
    assert_eq!(
        gist(&["Other TensorFlow models run on my GPU, and this one only uses the CPU"]),
        "unknown ~gpu-not-requested?"
    );
}

#[test]
fn a_python_that_is_too_old_for_the_wheels_is_read_from_a_sentence() {
    assert!(advice(&["With Python 3.8.20, JAX does not use my GPU"]).contains("Python 3.12"));
}

#[test]
fn layers_that_were_asked_for_are_not_asked_for_again() {
    let none = "llm_load_tensors: offloaded 0/33 layers to GPU";
    assert_eq!(gist(&[none]), "cpu gpu-not-requested?");
    assert_eq!(gist(&["I start it with -ngl 0", none]), "cpu gpu-not-requested?");
    assert_eq!(gist(&["I start it with -ngl 99", none]), "cpu cpu-only-build?");
}

#[test]
fn a_comment_does_not_show_a_gpu() {
    assert_eq!(gist(&["torch.cuda.is_available() # True"]), "unknown");
}

#[test]
fn a_title_or_a_question_can_be_the_whole_complaint() {
    for words in [
        "# RTX 3060 not detected",
        "[Bug]: GPU not being used",
        "The GPU option does not work here.",
        "Training appears to only use the CPU.",
        "How do I get it to use my GPU?",
    ] {
        assert_eq!(gist(&[words]), "unknown ~cpu-only-build?", "{words}");
    }
    for words in
        ["12:00:01 RTX 3060 not listed in the table of speeds", "# how to use the gpu?", "How to use the GPU profiler"]
    {
        assert_eq!(gist(&[words]), "unknown", "{words}");
    }
    assert_eq!(gist(&["# Intel Arc B580 not detected"]), "unknown ~gpu-vendor-mismatch?");
}

#[test]
fn what_a_user_only_describes_gives_a_warning_with_a_step() {
    for (words, cause, step) in [
        ("The program closes as soon as faster-whisper begins.", "library-missing?", "cuDNN 9"),
        ("Since the update, ComfyUI no longer starts.", "cause-unseen", "go back to the one that worked"),
        ("My GTX 1650 gives wrong results with CUDA.", "dtype-unsupported?", "float32"),
        ("It always uses the Intel graphics instead of my NVIDIA card.", "integrated-gpu-first?", "High performance"),
        (
            "The Colab notebook only uses the CPU, though the runtime has a GPU.",
            "library-version-mismatch?",
            "keep its own",
        ),
    ] {
        assert_eq!(gist(&[words]), format!("unknown ~{cause}"), "{words}");
        assert!(advice(&[words]).contains(step), "{words}");
    }
    assert!(!gist(&["TensorFlow uses the Intel graphics instead of my NVIDIA card."]).contains("integrated"));
    assert_eq!(gist(&["My text editor starts, and then it closes."]), "unknown");
}

#[test]
fn a_gpu_that_is_only_found_does_not_outweigh_the_word_of_a_crash() {
    let found = "PyTorch version: 2.7.0+cu126\nIs CUDA available: True";
    assert_eq!(gist(&[found]), "gpu");
    assert_eq!(gist(&["The server crashes on my GPU.", found]), "unknown ~cause-unseen");
    assert_eq!(gist(&["It says that a kernel image is not available for my card.", found]), "fails arch-unsupported");
}

#[test]
fn a_complaint_is_not_laid_on_a_framework_that_shows_its_gpu() {
    let jax = "WARNING:absl:No GPU/TPU found, falling back to CPU.";
    let lines = ["GPU not found here", ">>> torch.cuda.device_count()\n1", jax];
    assert!(advice(&lines).contains("gpuwhy fix jax") && commands(&lines).is_empty());
    let shapes = "[W:onnxruntime:, fallback_cpu_capability.cc:135] Force fallback to CPU execution for node: Slice_3";
    assert!(!gist(&["I cannot use the GPU.", shapes]).contains("cpu-only-build"));
}

#[test]
fn tensorflow_is_not_sent_to_pytorchs_toolkit() {
    let old =
        "F tensorflow/compiler/xla/nvptx_compiler.cc:419] ptxas returned an error during compilation of ptx to sass";
    for system in ["Platform: Windows 11", "Ubuntu 22.04"] {
        let steps = advice(&[system, old]);
        assert!(!steps.contains("torch") && (steps.contains("ptxas.exe") || steps.contains("nvcc")), "{steps}");
    }
}

#[test]
fn an_ordinary_end_is_no_failure() {
    for words in ["Process exits with code 0", "At the end it closes the file.", "The program exits normally."] {
        assert_eq!(gist(&[ON_GPU, words]), "gpu", "{words}");
    }
    assert_eq!(gist(&[ON_GPU, "Then the app just closes."]), "unknown ~cause-unseen");
}

#[test]
fn of_two_frameworks_the_one_without_the_gpu_is_meant() {
    for (words, meant) in [
        ("PyTorch detects my GPU fine, but TensorFlow does not use the GPU.", "tensorflow"),
        ("TensorFlow does not detect my GPU\n\nPyTorch sees the GPU.", "tensorflow"),
        ("TensorFlow doesn't detect the GPU, while PyTorch does.", "tensorflow"),
        ("The GPU works with PyTorch but not with JAX", "jax"),
        ("PyTorch sees the GPU, but JAX doesn't.", "jax"),
        ("The GPU is detected by TensorFlow but PyTorch does not see the GPU", "torch"),
        ("Ollama uses my GPU, but PyTorch doesn't see the GPU", "torch"),
    ] {
        assert_eq!(gist(&[words]), "unknown ~cpu-only-build?", "{words}");
        assert!(commands(&[words]).contains(&format!("gpuwhy {meant}")), "{words}");
    }
}

#[test]
fn a_framework_that_is_said_to_find_the_gpu_is_not_first_taken_for_a_cpu_build() {
    for words in [
        "TensorFlow finds the GPU but training runs on the CPU",
        "PyTorch recognizes my RTX 3060 but the GPU is not used",
    ] {
        assert_eq!(gist(&[words]), "unknown ~gpu-not-requested?", "{words}");
    }
    for words in
        ["How do I make TensorFlow use the GPU?", "My PyTorch uses CUDA 12.1.", "Expected: PyTorch sees the GPU."]
    {
        assert_eq!(gist(&[words, "It only uses the CPU."]), "unknown ~cpu-only-build?", "{words}");
    }
}

#[test]
fn the_error_of_an_attempt_comes_after_the_one_that_it_was_to_mend() {
    let first = "RuntimeError: CUDA error: no kernel image is available for execution on the device";
    let second = "AssertionError: Torch not compiled with CUDA enabled";
    assert!(gist(&[first, "I tried another wheel, and then I get", second]).starts_with("fails arch-unsupported"));
    assert_eq!(gist(&["I tried to train, and I get", second]), gist(&[second]));
    assert_eq!(gist(&["I tried to train, and I get", first, second]), gist(&[first, second]));
}
