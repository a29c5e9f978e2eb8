//! What servers, trainers and the like print. Source: their code, and runs of it on the simulator.

use crate::explain_messages::gist;
use crate::explain_vendors::advice;

const NO_NVCC: &str = "RuntimeError: Could not find nvcc and default cuda_home='/usr/local/cuda' doesn't exist";

fn frame(file: &str, function: &str) -> String {
    format!("  File \"/env/lib/python3.12/site-packages/{file}\", line 7, in {function}")
}

#[test]
fn only_vllms_sampler_is_turned_off_for_a_missing_nvcc() {
    let sampling = frame("flashinfer/sampling.py", "get_sampling_module");
    for (caller, is_turned_off) in [
        (vec![frame("vllm/v1/sample/ops/topk_topp_sampler.py", "flashinfer_sample"), sampling.clone()], true),
        (
            vec![frame("vllm/v1/attention/backends/flashinfer.py", "build"), frame("flashinfer/prefill.py", "plan")],
            false,
        ),
        (vec![frame("sglang/srt/layers/sampler.py", "forward"), sampling], false),
    ] {
        let lines = [&caller[0], &caller[1], NO_NVCC];
        assert_eq!(gist(&lines), "fails compiler-missing");
        assert_eq!(advice(&lines).contains("VLLM_USE_FLASHINFER_SAMPLER=0"), is_turned_off, "{}", caller[0]);
        assert!(advice(&lines).contains("CUDA_HOME"));
    }
}

#[test]
fn the_toolkit_is_that_of_pytorch_and_is_not_guessed() {
    let error =
        "deepspeed.ops.op_builder.builder.MissingCUDAException: CUDA_HOME does not exist, unable to compile CUDA op(s)";
    let building = frame("deepspeed/ops/op_builder/builder.py", "installed_cuda_version");
    let open = advice(&[&building, error]);
    assert!(open.contains("torch.version.cuda") && !open.contains("12.8") && !open.contains("0.19.5"), "{open}");
    assert!(advice(&["torch==2.14.1+cu130", &building, error]).contains("cuda-version=13.0"));
    assert!(
        advice(&[&frame("deepspeed/git_version_info.py", "<module>"), &building, error]).contains("deepspeed>=0.19.5")
    );
}

#[test]
fn flashinfer_on_a_new_card_is_sent_to_a_toolkit_that_it_accepts() {
    let (warning, error) = (
        "Failed to get device capability: SM 12.x requires CUDA >= 12.9.",
        "RuntimeError: FlashInfer requires GPUs with sm75 or higher",
    );
    assert_eq!(gist(&[warning, error]), "fails compiler-mismatch");
    assert!(advice(&[warning, error]).contains("12.9") && advice(&[error]).contains("12.9"));
    assert!(!gist(&[warning]).starts_with("fails"));
    assert!(!gist(&[warning, "KeyError: 'speaker'"]).contains("compiler-mismatch"));
}

#[test]
fn a_warning_of_unsloths_ends_nothing() {
    let warning = "UserWarning: Unsloth: CUDA is not linked properly.";
    assert_eq!(gist(&[warning]), "unknown ~library-not-on-path?");
    assert_eq!(
        gist(&[warning, "NameError: name 'cdequantize_blockwise_fp32' is not defined"]),
        "fails library-not-on-path?"
    );
}

#[test]
fn a_lost_device_is_not_surely_a_reset() {
    for error in ["what():  vk::Queue::submit: ErrorDeviceLost", "887A0005 The GPU device instance has been suspended."]
    {
        assert_eq!(gist(&[error]), "fails gpu-hardware-fault?");
        assert!(advice(&[error]).starts_with("Look for a timeout"));
    }
    assert_eq!(
        gist(&["RuntimeError: CUDA error: the launch timed out and was terminated"]),
        "fails gpu-hardware-fault"
    );
}

#[test]
fn a_complaint_after_a_gpu_line_leaves_no_good_verdict() {
    for line in ["no supported devices found for platform CUDA", "[GPU] Context was not initialized for 0 device"] {
        assert!(!gist(&["Using device: cuda:0", line]).starts_with("gpu"), "{line}");
    }
}

#[test]
fn an_error_that_pyannote_only_quotes_counts_once_its_decoder_is_needed() {
    let warning = [
        "torchcodec is not installed correctly so built-in audio decoding will fail. Solutions are:",
        "Could not load libtorchcodec. Likely causes:",
        "FFmpeg version 7: libavutil.so.59: cannot open shared object file: No such file or directory",
    ];
    assert_eq!(gist(&warning), "unknown [pyannote-without-decoder]");
    assert!(gist(&[&warning[..], &["KeyError: 'speaker'"]].concat()).starts_with("unknown"));
    let needed = [&warning[..], &["NameError: name 'AudioDecoder' is not defined"]].concat();
    assert!(gist(&needed).starts_with("fails library-missing?"));
}

#[test]
fn ultralytics_says_where_it_runs_and_not_why() {
    let first_line = |device| format!("Ultralytics 8.4.190 Python-3.12.1 torch-2.8.0+cu128 {device}");
    assert_eq!(gist(&[&first_line("CUDA:1 (Quadro RTX 6000, 24576MiB)")]), "gpu");
    assert!(advice(&[&first_line("CPU (AMD EPYC)")]).contains("`gpu-not-requested`"));
    let refusal = |answer| {
        gist(&[
            "ValueError: Invalid CUDA 'device=1' requested. Use 'device=cpu' or pass valid CUDA device(s) if available, i.e. \
             'device=0' or 'device=0,1,2,3' for Multi-GPU.",
            "",
            &format!("torch.cuda.is_available(): {answer}"),
        ])
    };
    assert_eq!(refusal("True"), "fails device-index-invalid");
    assert!(!refusal("False").contains("device-index-invalid"));
}

#[test]
fn a_message_is_not_taken_for_the_general_one_that_it_resembles() {
    for (text, answer, step) in [
        (
            "Warp CUDA error: Failed to get driver entry point 'cuDeviceGetUuid' (CUDA error 1)\n\
             Warp CUDA error 36: API call is not supported in the installed CUDA driver",
            "unknown ~companion-mismatch",
            "--upgrade warp-lang",
        ),
        (
            "RuntimeError: Deterministic behavior was enabled, but this operation is not deterministic because it uses CuBLAS \
             and you have CUDA >= 10.2.",
            "fails gpu-call-failed",
            "CUBLAS_WORKSPACE_CONFIG=:4096:8",
        ),
        (
            "InternalError: 'cuLaunchKernel(function, gridX, gridY, gridZ, blockX, blockY, blockZ, 0, \
             reinterpret_cast<CUstream>(stream), params, nullptr)' failed with 'CUDA_ERROR_INVALID_HANDLE'",
            "fails arch-unsupported?",
            "gpuwhy tensorflow",
        ),
        (
            "InvalidArgumentError: No OpKernel was registered to support Op 'CudnnRNN'\nRegistered devices: [CPU]",
            "fails cpu-only-build?",
            "tensorflow[and-cuda]",
        ),
        (
            "Cannot solve the request because of: llama.cpp * cuda* cannot be\n  installed because there are no viable options:\n\
             └─ llama.cpp 6800 | 7700 would require\n   └─ __cuda *, for which no candidates were found.",
            "fails setting-ignored",
            "pixi workspace system-requirements add cuda",
        ),
    ] {
        assert_eq!(gist(&[text]), answer, "{text}");
        assert!(advice(&[text]).contains(step), "{}", advice(&[text]));
    }
}
