//! What the libraries on top of PyTorch print when it has no GPU. The lines are from real runs on the simulated driver.

use crate::explain_messages::{explained, gist};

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
