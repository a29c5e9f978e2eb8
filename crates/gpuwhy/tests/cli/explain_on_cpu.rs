//! Texts that show only that the work is on the CPU, or that it has left the GPU.

use crate::explain_messages::{commands, explained, gist};

const ON_GPU: &str = "Using device: cuda";

#[test]
fn work_that_leaves_the_gpu_is_not_called_healthy() {
    for line in [
        "WARNING: the encoder did not start; falling back to CPU",
        "CUDA is not available, running on CPU.",
        "No GPU detected. This can be very slow.",
        "WARNING: GPU requested, but is not available!",
        "CUDA available: False",
    ] {
        assert_eq!(gist(&[ON_GPU, line]), "unknown ~cause-unseen", "{line}");
    }
    assert_eq!(gist(&[ON_GPU, "Using device: cpu"]), "unknown ~gpu-not-requested?");
    assert_eq!(gist(&[ON_GPU, "Warning: GPU memory exceeded. Falling back to CPU..."]), "unknown ~out-of-memory?");
}

#[test]
fn a_model_that_is_put_on_the_cpu_after_a_gpu_is_found_is_not_called_healthy() {
    for line in [
        "ℹ Using CPU",
        "Model device: cpu",
        "Running inference on CPU...",
        "Model loaded on cpu",
        ">>> next(model.parameters()).device\ndevice(type='cpu')",
        "[V:onnxruntime] All nodes placed on [CPUExecutionProvider]. Number of nodes: 12",
    ] {
        assert_eq!(gist(&[ON_GPU, line]), "unknown ~gpu-not-requested?", "{line}");
    }
    assert_eq!(gist(&[ON_GPU, "Using CPU offloading for the optimizer"]), "gpu");
}

#[test]
fn a_gpu_that_is_only_found_does_not_outweigh_the_users_word() {
    for words in
        ["my model does not use the GPU", "GPU usage stays at 0%", "it won't run on the GPU", "as slow as on CPU"]
    {
        let found = explained(&[words, "torch.cuda.is_available(): True"]);
        assert_eq!(gist(&[words, "torch.cuda.is_available(): True"]), "unknown ~gpu-not-requested?", "{words}");
        assert!(found.findings[0].fix.steps[0].description.contains("gpuwhy run"), "{words}");
    }
    let other_engine = ["llama-cpp-python only uses the CPU", "torch.cuda.is_available(): True"];
    assert_eq!(gist(&other_engine), "unknown ~cpu-only-build?");
    assert!(commands(&other_engine).contains("GGML_CUDA"));
}

#[test]
fn layers_on_the_gpu_outweigh_a_complaint_but_not_a_later_loss() {
    let layers = "load_tensors: offloaded 33/33 layers to GPU\nload_tensors: CUDA0 model buffer size = 4000 MiB";
    assert_eq!(gist(&["it does not use the GPU", layers]), "gpu");
    assert_eq!(gist(&["Ollama in Docker stops using the GPU after a day", layers]), "unknown ~container-lost-gpu?");
}

#[test]
fn each_package_answers_for_itself() {
    for (question, no, yes, expected, who) in [
        ("cv2.cuda.getCudaEnabledDeviceCount()", "0", "1", "cpu cpu-only-build?", "OpenCV"),
        ("dlib.DLIB_USE_CUDA", "False", "True", "cpu cpu-only-build", "dlib"),
        ("paddle.device.is_compiled_with_cuda()", "False", "True", "cpu cpu-only-build", "Paddle"),
        ("faiss.get_num_gpus()", "0", "2", "cpu cpu-only-build?", "Faiss"),
        ("ctranslate2.get_cuda_device_count()", "0", "1", "cpu driver-too-old?", "CTranslate2"),
        ("llama_cpp.llama_supports_gpu_offload()", "False", "True", "cpu cpu-only-build?", "llama"),
        ("numba.cuda.is_available()", "False", "True", "cpu compiler-missing?", "Numba"),
        ("spacy.prefer_gpu()", "False", "True", "cpu library-missing?", "CuPy"),
    ] {
        let (torch, typed) = (">>> torch.cuda.is_available()\nTrue", format!(">>> {question}"));
        for lines in [[torch, &typed, no], [&typed, no, torch], [&format!("{question} returns {no}"), "", ""]] {
            assert_eq!(gist(&lines), expected, "{lines:?}");
            assert!(explained(&lines).headline.contains(who), "{}", explained(&lines).headline);
        }
        assert_eq!(gist(&[&typed, yes]), "unknown", "{question}");
    }
}

#[test]
fn a_fall_to_the_cpu_is_found_in_the_middle_of_a_long_log() {
    let steps = "step 1, loss 0.5\n".repeat(80_000);
    assert_eq!(gist(&[ON_GPU, &steps, "the decoder failed; retrying on CPU", &steps]), "unknown ~cause-unseen");
}

#[test]
fn a_line_that_comes_again_in_a_long_log_counts_at_its_last_place() {
    let steps = "step 1, loss 0.5\n".repeat(80_000);
    for fall in ["the decoder failed; falling back to CPU", "renderer: couldn't detect a working GPU"] {
        let (often, healthy) = (format!("{fall}\nstep 1\n").repeat(9), format!("{ON_GPU}\n").repeat(9));
        let before = [fall, ON_GPU, &steps, &often, &healthy, &steps];
        assert!(gist(&before).starts_with("gpu"), "{fall}");
        assert_eq!(gist(&[&before[..], &[fall, &steps]].concat()), "unknown ~cause-unseen", "{fall}");
    }
}

#[test]
fn so_does_one_that_never_comes_in_the_same_form() {
    let name =
        |number: usize| String::from_iter([1, 20, 400, 8000].map(|by| char::from(b'g' + (number / by % 20) as u8)));
    let falls: String = (0..30_000).map(|number| format!("job {}: falling back to CPU\n", name(number))).collect();
    let steps = "step 1, loss 0.5\n".repeat(80_000);
    let text = [&steps, &falls, ON_GPU, &steps, "the last job: falling back to CPU", &steps];
    assert_eq!(gist(&text), "unknown ~cause-unseen");
}

#[test]
fn a_loss_of_the_gpu_in_unknown_words_is_found_wherever_it_stands() {
    let steps = "step 1, loss 0.5\n".repeat(80_000);
    let remarks: String = (1..100).map(|n| format!("the GPU does not cache {}\n", "x".repeat(n))).collect();
    for loss in ["renderer: couldn't detect a working GPU", "\x1b[33mno usable `cuda` backend was detected\x1b[0m"] {
        for around in ["", &steps, &remarks, &format!("{steps}{remarks}{steps}")] {
            assert_eq!(gist(&[ON_GPU, around, loss, around]), "unknown ~cause-unseen", "{loss}");
        }
    }
    assert_eq!(gist(&[ON_GPU, &steps, &remarks, &steps]), "gpu");
}

#[test]
fn a_gpu_that_comes_later_or_weights_that_wait_on_the_cpu_leave_a_run_healthy() {
    assert_eq!(gist(&["Using device: cpu", ON_GPU]), "gpu");
    let embeddings = "load_tensors: tensor 'token_embd.weight' (q6_K) (and 0 others) cannot be used with preferred buffer type \
                      CUDA_Host, using CPU instead";
    assert_eq!(gist(&["load_tensors: layer  32 assigned to device CUDA0", embeddings]), "gpu [ggml-embeddings-on-cpu]");
    assert_eq!(gist(&[ON_GPU, "VAE load device: cuda:0, offload device: cpu", "Offloading the model to CPU"]), "gpu");
}

#[test]
fn a_program_that_chooses_the_cpu_gets_the_likely_causes() {
    for line in ["Using device: cpu", "Using cpu device", "Launching training on CPU."] {
        assert_eq!(gist(&[line]), "cpu cpu-only-build?", "{line}");
        assert!(commands(&[line]).starts_with("gpuwhy"), "{line}");
    }
    assert_eq!(gist(&["INFO: Using CPU dequantization for one layer"]), "unknown ~cpu-only-build?");
    assert_eq!(gist(&["the model is too large for the vram, falling back to CPU only"]), "unknown ~out-of-memory?");
    assert_eq!(gist(&["CLIP load device: cpu, offload device: cpu"]), "unknown");
}

#[test]
fn a_complaint_gets_the_causes_of_its_program_and_place() {
    assert_eq!(gist(&["my renderer does not use the GPU"]), "unknown ~cpu-only-build?");
    assert_eq!(gist(&["Ollama in Docker stops using the GPU after a day"]), "unknown ~container-lost-gpu?");
    assert!(commands(&["Ollama on an Intel Arc A770: no GPU acceleration"]).contains("OLLAMA_VULKAN"));
}

#[test]
fn a_gpu_that_one_framework_has_rules_out_a_missing_driver_for_another() {
    let found = explained(&[
        "torch.cuda.is_available(): True",
        "WARNING:absl:No GPU/TPU found, falling back to CPU.",
        ">>> jax.devices()",
        "[CpuDevice(id=0)]",
    ]);
    let others: Vec<String> = found.findings[0].alternatives.iter().map(ToString::to_string).collect();
    assert!(others.contains(&"library-missing".into()) && !others.contains(&"driver-not-loaded".into()), "{others:?}");
}

#[test]
fn no_device_in_wsl_leads_to_the_driver_of_windows() {
    let lines =
        ["WSL2", "numba.cuda.cudadrv.driver.CudaAPIError: [100] Call to cuInit results in CUDA_ERROR_NO_DEVICE"];
    assert_eq!(gist(&lines), "fails linux-driver-in-wsl?");
    assert!(commands(&lines).contains("NUMBA_CUDA_DRIVER=/usr/lib/wsl/lib/libcuda.so.1"));
}

#[test]
fn a_system_container_is_not_told_to_install_a_kernel_driver() {
    let found = explained(&["in a Debian LXC", "bash: nvidia-smi: command not found"]);
    assert!(found.findings[0].fix.otherwise[0].description.contains("--no-kernel-modules"));
}

#[test]
fn tensorflows_complaint_at_import_needs_no_mending_without_a_card() {
    let missing = "W tensorflow/stream_executor/platform/default/dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; \
                   dlerror: libcudart.so.11.0: cannot open shared object file: No such file or directory";
    let ignore = "I tensorflow/stream_executor/cuda/cudart_stub.cc:29] Ignore above cudart dlerror if you do not have a GPU set up on your machine.";
    let spares = |lines: &[&str]| {
        explained(lines).findings[0].fix.otherwise.iter().any(|step| step.description.contains("no NVIDIA card"))
    };
    assert!(spares(&[missing, ignore]) && !spares(&["NVIDIA GeForce RTX 3060", missing, ignore]));
}

#[test]
fn a_crash_whose_reason_is_in_another_log_names_that_log() {
    let found = explained(&["Error: llama runner process has terminated: exit status 2"]);
    assert_eq!(found.findings[0].id.to_string(), "cause-unseen");
    assert!(found.findings[0].fix.otherwise[0].description.contains("journalctl -u ollama"));
}

#[test]
fn a_known_error_before_a_gpu_is_not_called_unknown() {
    let found = explained(&["ERROR: no CUDA-capable device is detected", ON_GPU]);
    assert!(found.headline.starts_with("The program found a GPU, but only after this error"), "{}", found.headline);
}

#[test]
fn an_unknown_exception_is_not_hidden_by_the_one_that_points_to_it() {
    let pointer = "RuntimeError: Engine core initialization failed. See root cause above.";
    assert_eq!(gist(&[pointer]), "fails cause-unseen");
    assert!(explained(&["KeyError: 'rope_type'", pointer]).headline.contains("rope_type"));
}

#[test]
fn a_program_that_shows_no_framework_is_not_taken_for_pytorchs_without_a_word() {
    let found = explained(&["Using device: cpu"]);
    assert!(found.findings[0].fix.otherwise[0].description.contains("only if the program is built on PyTorch"));
}

#[test]
fn capitals_do_not_hide_a_loss_of_the_gpu() {
    assert_eq!(gist(&[ON_GPU, "Renderer Does not Have Any GPU"]), "unknown ~cause-unseen");
}

#[test]
fn an_answer_in_a_comment_counts_only_if_it_is_no() {
    assert_eq!(gist(&["print(torch.cuda.is_available())  # False"]), "cpu cpu-only-build?");
    assert_eq!(gist(&["print(torch.cuda.is_available())  # prints True"]), "unknown");
    assert!(gist(&["print(torch.cuda.is_available())  # True", "False"]).starts_with("cpu"));
}

#[test]
fn numbas_answer_is_not_taken_for_pytorchs() {
    let lines = [">>> from numba import cuda", ">>> cuda.is_available()", "False"];
    assert_eq!(explained(&lines).headline, "Numba did not get the GPU");
    assert_eq!(gist(&["numba.cuda.is_available() returns True"]), "unknown");
}

#[test]
fn a_programs_advice_is_no_complaint() {
    assert_eq!(gist(&[ON_GPU, "If your model does not use the GPU, see the guide"]), "gpu");
    assert_eq!(gist(&[ON_GPU, "it does not use the GPU, even if the driver is new"]), "unknown ~gpu-not-requested?");
}

#[test]
fn work_that_goes_to_the_cpu_in_any_words_is_not_called_healthy() {
    for line in [
        "The encoder did not start there, trying w/ cpu",
        "This build lacks the backend, so training runs on the CPU",
        "The export has failed, so the model stays with the CPU",
        "mps is refused, setting device as 'cpu'.",
        "The computation will proceed on CPU.",
        "Use CPU for inference",
        "Build type: CPU-only",
        "GPU acceleration has been turned off for this run",
    ] {
        assert_eq!(gist(&[ON_GPU, line]), "unknown ~cause-unseen", "{line}");
        assert_eq!(gist(&[line, ON_GPU]), "gpu", "{line}");
    }
}

#[test]
#[cfg(unix)]
fn such_a_line_is_found_in_the_middle_of_a_long_log() {
    let steps = "step 100 loss 0.25\n".repeat(60_000);
    assert_eq!(gist(&[ON_GPU, &steps, "The solver will proceed on the CPU.", &steps]), "unknown ~cause-unseen");
    assert_eq!(gist(&[ON_GPU, &steps, "Offloading the solver to the CPU.", &steps]), "gpu");
}

#[test]
fn what_healthy_runs_keep_on_the_cpu_leaves_them_healthy() {
    for line in [
        "Offloading the optimizer's state to CPU",
        "Loading the checkpoint on CPU",
        "Building the model on the CPU first",
        "The tokenizer runs on the CPU",
        "Using 8 workers on CPU cores 0-7",
        "If memory is short, run it on the CPU",
        "That is ten times faster than on CPU",
        "It works on the CPU too",
        "  --no-cuda    train on the CPU",
        "Resizing to cpu=4",
        "Moving the results to CPU",
        "Starting with CPU: 4, GPU: 1",
        "Failed to detect GPU memory: no answer",
    ] {
        assert_eq!(gist(&[ON_GPU, line]), "gpu", "{line}");
    }
}

#[test]
fn a_lack_that_the_program_copes_with_is_no_failure() {
    let retried = "CUDA out of memory in the assigner; retrying one image at a time";
    assert_eq!(gist(&[ON_GPU, retried]), "unknown ~out-of-memory?");
    for words in ["CUDA out of memory, using a 3090", "CUDA out of memory, retrying does not help"] {
        assert_eq!(gist(&[ON_GPU, words]), "fails out-of-memory?", "{words}");
    }
    assert!(gist(&[ON_GPU, retried, "torch.OutOfMemoryError: CUDA out of memory."]).starts_with("fails out-of-memory"));
    assert!(gist(&["MPS does not support this filter, using CPU"]).starts_with("unknown ~op-no-gpu-kernel"));
    assert!(gist(&["RuntimeError: MPS does not support this filter, using CPU"]).starts_with("fails"));
}

#[test]
fn a_line_that_only_names_the_cpu_is_not_said_to_show_work_or_a_lack_of_memory() {
    let named = [ON_GPU, "Staging the model on CPU, which has more memory"];
    assert_eq!(gist(&named), "unknown ~cause-unseen");
    assert_eq!(explained(&named).headline, "This text shows a GPU, and then names the CPU");
    assert_eq!(explained(&[ON_GPU, "falling back to CPU"]).headline, "This text shows a GPU, and then work without it");
}
