//! What installers refuse. The lines are shortened from real runs of uv 0.6 and later, pip, conda and micromamba.

use crate::explain_messages::{explained, gist};
use crate::explain_vendors::advice;

const UNSOLVED: &str = "error: No solution found when resolving dependencies";
const TORCH_OFFERS: &str = "hint: Wheels are available for `torch` (v2.8.0) on the following platforms: \
    `manylinux_2_28_aarch64`, `manylinux_2_28_x86_64`, `macosx_11_0_arm64`, `win_amd64`";

fn not_for(requirement: &str, tag: &str) -> String {
    format!(
        "  cause: Because {requirement} has no wheels with a matching platform tag (e.g., `{tag}`) and you require it"
    )
}

fn none_found(requirement: &str) -> String {
    format!(
        "ERROR: Could not find a version that satisfies the requirement {requirement} (from versions: none)\n\
         ERROR: No matching distribution found for {requirement}"
    )
}

#[track_caller]
fn assert_answer(lines: &[&str], cause: &str, step: &str) {
    assert_eq!(gist(lines), format!("fails {cause}"), "{lines:?}");
    assert!(advice(lines).contains(step), "{}", advice(lines));
}

#[test]
fn the_system_that_uv_names_decides_why_pytorch_is_refused() {
    for (tag, cause, step) in [
        ("manylinux_2_17_x86_64", "os-too-old", "newer Linux"),
        ("macosx_10_15_arm64", "os-too-old", "Upgrade macOS"),
        ("macosx_13_0_x86_64", "platform-unsupported", "torch==2.2.2"),
        ("musllinux_1_2_x86_64", "platform-unsupported", "Debian"),
        ("win32", "python-32-bit", "64-bit"),
    ] {
        assert_answer(&[UNSOLVED, &not_for("torch==2.8.0", tag), TORCH_OFFERS], cause, step);
        let of_project = format!(
            "hint: You're on it (`{tag}`), but `torch` (v2.8.0) only has wheels for the following platforms: \
             `manylinux_2_28_x86_64`, `macosx_11_0_arm64`"
        );
        assert_answer(&[&of_project], cause, step);
    }
}

#[test]
fn a_package_for_nvidia_gets_what_takes_its_place_on_that_system() {
    for (requirement, tag, step) in [
        ("triton>=2.2.0", "win_amd64", "triton-windows"),
        ("jax-cuda12-plugin[with-cuda]==0.6.2", "win_amd64", "WSL2"),
        ("onnxruntime-gpu>=1.17.0", "macosx_13_0_arm64", "install `onnxruntime`"),
        ("nvidia-cublas-cu12==12.4.5.8", "macosx_13_0_arm64", "sys_platform == 'linux'"),
        ("torch==2.5.1+cu121", "macosx_13_0_arm64", "mps"),
    ] {
        assert_answer(&[UNSOLVED, &not_for(requirement, tag)], "platform-unsupported", step);
    }
}

#[test]
fn a_package_that_has_nothing_to_do_with_the_gpu_gets_no_finding() {
    assert_eq!(gist(&[UNSOLVED, &not_for("pywin32==306", "macosx_13_0_arm64")]), "unknown");
    assert_eq!(gist(&[&none_found("pywin32==306")]), "unknown");
}

#[test]
fn the_python_to_take_is_one_that_the_release_has_a_wheel_for() {
    let lines = [
        "  ╰─▶ Because faiss-gpu==1.7.2 has no wheels with a matching Python ABI",
        "      tag (e.g., `cp312`) and you require faiss-gpu==1.7.2",
        "hint: You require CPython 3.12 (`cp312`), but we only found wheels for `faiss-gpu` (v1.7.2) with the following \
         Python ABI tags: `cp36m`, `cp37m`, `cp38`, `cp39`, `cp310`",
    ];
    assert_answer(&lines, "python-version-mismatch", "--python 3.10 .venv310");
    assert_eq!(explained(&lines).headline, "The install failed");
}

#[test]
fn neither_a_range_nor_a_release_on_offer_is_an_installed_package() {
    assert_eq!(gist(&["cupy-cuda12x<=12.2.0", "cupy-cuda12x>=12.3.0"]), "unknown");
    let offer = ["Because only the following versions of faiss-cpu are available:", "    faiss-cpu==1.7.2"];
    assert_eq!([gist(&offer), gist(&offer[1..])], ["unknown", "cpu cpu-only-build"]);
}

#[test]
fn an_add_on_that_pins_another_pytorch_is_given_the_release_for_the_wanted_one() {
    let of_uv =
        |pin: &str| format!("Because {pin} depends on torch==2.5.1 and you require torch==2.8.0, we can conclude");
    assert_answer(&[UNSOLVED, &of_uv("torchvision==0.20.1")], "companion-mismatch", "`torchvision==0.23");
    assert_answer(&[UNSOLVED, &of_uv("xformers==0.0.28.post3")], "companion-mismatch", "version of `xformers` out");
    // Without a version, an installer would take a torchaudio that does not load with this PyTorch.
    let of_pip =
        ["The user requested torch==2.8.0", "torchaudio 2.5.1 depends on torch==2.5.1", "ERROR: ResolutionImpossible"];
    assert_answer(&of_pip, "companion-mismatch", "`torchaudio==2.8");
    assert_eq!(
        gist(&[UNSOLVED, "Because a==1 depends on torch==2.5.1 and torch==2.5.1 depends on sympy==1.13.1"]),
        "unknown"
    );
}

#[test]
fn a_range_of_pytorch_conflicts_only_with_a_release_outside_it() {
    let beside =
        |range: &str| gist(&[UNSOLVED, &format!("Because a==1 depends on torch{range} and you require torch==2.5.1")]);
    assert_eq!([">=2.6", "<2.5", ">=2.1,<2.5"].map(beside), ["fails companion-mismatch"; 3]);
    assert_eq!([">=1.10", "<2.6", ">=2.1,<2.6"].map(beside), ["unknown"; 3]);
}

#[test]
fn a_cupy_that_is_named_after_a_minor_cuda_gets_its_real_name() {
    assert_answer(&[&none_found("cupy-cuda121")], "no-framework", "cupy-cuda12x[ctk]");
}

#[test]
fn two_frameworks_that_pin_one_library_differently_conflict() {
    let cause = "Because torch==2.8.0 depends on nvidia-cuda-nvrtc-cu12{platform_machine == 'x86_64' and sys_platform == \
                 'linux'}==12.8.93 and tensorflow[and-cuda]==2.17.0 depends on nvidia-cuda-nvrtc-cu12==12.3.107";
    assert_answer(&[UNSOLVED, cause], "packages-conflict", "environment of its own");
}

#[test]
fn pip_names_no_system_so_the_cause_stays_open_unless_the_text_does() {
    let refused = none_found("nvidia-nccl-cu12==2.21.5");
    assert_answer(&[&refused], "platform-unsupported?", "platform.platform()");
    assert_answer(&["On my MacBook:", &refused], "platform-unsupported", "On a Mac");
    assert_answer(&["On Windows 11:", &none_found("triton")], "platform-unsupported", "triton-windows");
    assert_answer(&["On Windows 11:", &none_found("faiss-gpu")], "platform-unsupported", "faiss-cpu");
}

#[test]
fn a_framework_with_no_release_at_all_is_not_surely_the_pythons_fault() {
    let refused = none_found("torch");
    assert_answer(&[&refused], "python-version-mismatch?", "Python 3.12");
    assert_answer(&["$ pip install --no-index -f wheels torch", &refused], "cause-unseen", "pip download");
    let other = "Downloading markupsafe-3.0.4-cp311-cp311-musllinux_1_2_x86_64.whl (22 kB)";
    for sign in [other, "FROM python:3.12-alpine"] {
        assert_answer(&[sign, &refused], "platform-unsupported", "python:3.12-slim");
    }
    let index = "Looking in indexes: https://example.org/whl/cu121";
    assert_answer(&["On my MacBook:", index, &refused], "platform-unsupported", "`mps`");
    assert_answer(&[index, &refused], "python-version-mismatch?", "Python 3.12");
    assert_answer(&["FROM node:20-alpine AS web", &refused], "python-version-mismatch?", "Python 3.12");
}

#[test]
fn what_the_text_says_of_another_install_is_no_reason_for_this_one() {
    let refused = none_found("torch");
    let skipped = "Skipping link: none of the wheel's tags are compatible: x-1-cp312-cp312-musllinux_1_2_x86_64.whl";
    for lines in [
        &["$ pip install --no-index ./mine.whl", &refused][..],
        &["$ pip install --no-index -r local.txt", "Successfully installed mine-1.0", &refused],
        &[&refused, "Would pip install --no-index torch help?"],
        &[skipped, &refused],
        &["We used to be on python:3.9-alpine.", &refused],
        &["FROM python:3.12-alpine AS docs", "FROM python:3.15-slim", &refused],
        &[&none_found("torchvision")],
    ] {
        assert_answer(lines, "python-version-mismatch?", "Python 3.12");
    }
}

fn offers(requirement: &str, releases: &str) -> String {
    none_found(requirement).replace("none", releases)
}

#[test]
fn a_release_from_before_the_python_gets_the_python_of_its_time() {
    for (requirement, releases, step) in [
        ("torch==1.13.1", "2.2.0, 2.2.1", "--python 3.10"),
        ("torch==2.4.1", "2.6.0, 2.7.0", "--python 3.12"),
        ("torchvision==0.15.2", "0.1.6, 0.2.0, 0.17.0", "--python 3.11"),
        ("torchaudio~=0.9.0", "2.2.0", "--python 3.9"),
        ("tensorflow<2.11", "2.16.0rc0, 2.16.1", "--python 3.10"),
        ("tensorflow<2.11,>=2.4", "2.16.0rc0, 2.16.1", "`tensorflow==2.16.1`. On Windows"),
        ("tensorflow==2.10.*", "2.20.0", "numpy<2"),
        ("tensorflow<2", "2.8.0", "python=3.7"),
        ("tensorflow-gpu==1.15", "2.8.0, 2.12.0", "protobuf<3.21"),
        ("onnxruntime-gpu==1.18.0", "1.20.0", "numpy<2"),
        ("tensorflow==2.9.0", "2.12.0", "protobuf<3.21"),
        ("faiss-gpu==1.7.2", "1.15.1", "--python 3.9"),
        ("cupy-cuda12x==12.2.0", "12.3.0, 13.0.0", "--python 3.11"),
    ] {
        assert_answer(&[&offers(requirement, releases)], "python-version-mismatch", step);
    }
    // No Python's wheels for a PC start there, and those for Apple silicon do.
    assert_answer(&[&offers("tensorflow==2.10.0", "2.13.0, 2.14.0")], "python-version-mismatch?", "--python 3.10");
    // Those for Arm start there.
    assert_answer(&[&offers("onnxruntime-gpu==1.23.2", "1.29.0, 1.30.0")], "python-version-mismatch?", "x86-64");
    assert!(!advice(&["On Windows 11:", &offers("onnxruntime-gpu==1.18.0", "1.20.0")]).contains("Arm"));
    assert_answer(&["No matching distribution found for torch==1.7.1"], "python-version-mismatch?", "--python 3.8");
}

#[test]
fn the_last_release_that_pip_lists_tells_why_there_is_no_later_one() {
    assert_answer(&[&offers("torch>=2.5", "1.13.1, 2.4.1")], "python-version-mismatch?", "--python 3.12");
    assert_answer(&[&offers("torch==2.4.1", "2.0.0, 2.2.2")], "platform-unsupported?", "Rosetta");
    assert_answer(&["On my MacBook:", &offers("torch==2.4.1", "2.0.0, 2.2.2")], "platform-unsupported", "Rosetta");
    for step in ["ldd --version", "mirror"] {
        assert_answer(&[&offers("torch==2.8.0", "2.0.0, 2.6.0")], "os-too-old?", step);
    }
    // As behind a mirror that has not been renewed.
    for (system, last) in [("On Ubuntu 22.04:", "2.2.2"), ("On Windows 11:", "2.6.0")] {
        assert_answer(&[system, &offers("torch==2.8.0", last)], "python-version-mismatch?", last);
    }
    assert_answer(&[&offers("tensorflow==2.15.7", "2.15.1, 2.16.0rc0, 2.16.1")], "cause-unseen", "==2.16.1");
    assert_answer(&[&offers("tensorflow-gpu==2.15.0", "2.12.0")], "cause-unseen", "tensorflow[and-cuda]");
}

#[test]
fn a_build_is_looked_for_on_the_index_that_has_it() {
    assert_answer(&[&offers("torch==2.1.0+cu121", "2.0.0, 2.1.0")], "cpu-only-build", "/whl/cu121");
    assert_answer(&[&offers("torch==2.0.1+cu118", "2.2.0")], "cpu-only-build", "Python 3.11 or earlier");
    assert_answer(&[&offers("torch==2.3.1+cpu", "2.3.0, 2.3.1")], "cause-unseen", "/whl/cpu");
    assert_answer(&[&offers("torch==2.6.0", "2.1.0+cu121, 2.5.1+cu121")], "cause-unseen", "/whl/cu124");
    assert_answer(&[&offers("torch==2.0.1+cu118", "2.2.0+cu118")], "python-version-mismatch", "--python 3.11");
    assert_answer(&[&offers("torch==2.0.1", "2.2.0, 2.2.0+cu121")], "python-version-mismatch", "--python 3.11");
    assert_answer(&[&offers("jaxlib==0.3.25+cuda11.cudnn805", "0.4.13")], "cause-unseen", "jax_cuda_releases");
    let of_uv = "  cause: Because there is no version of torch==2.1.0+cu121 and you require torch==2.1.0+cu121";
    assert_answer(&[UNSOLVED, of_uv], "cpu-only-build", "--torch-backend=cu121");
    let index = "Looking in indexes: https://example.org/whl/cu121";
    assert_answer(&[index, &none_found("transformers")], "cause-unseen", "second");
    let typed = |more| format!("$ pip install torch transformers --index-url https://example.org/whl/cu121{more}");
    assert_answer(&[&typed(""), &none_found("transformers")], "cause-unseen", "second");
    assert_eq!(
        gist(&[&typed(" --extra-index-url https://example.org/simple"), &none_found("transformers")]),
        "unknown"
    );
    assert!(!advice(&[index, "Successfully installed torch-2.5.1", &none_found("transformrs")]).contains("second"));
    let labelled = offers("jaxlib==0.4.20+cuda12.cudnn91", "0.4.19, 0.4.20+cuda12.cudnn89, 0.4.21");
    assert_answer(&[&labelled], "cause-unseen", "copy that label");
    assert_answer(
        &["On my MacBook:", &offers("tensorflow==2.10.0", "2.16.1")],
        "python-version-mismatch",
        "tensorflow-macos",
    );
    assert_answer(&[index, &offers("torch==2.5.1+cu121", "2.0.0, 2.5.1")], "python-version-mismatch?", "Python 3.12");
}

#[test]
fn an_index_that_has_nothing_for_anyone_here_is_no_fault_of_the_python() {
    let (index, refused) =
        (|label| format!("Looking in indexes: https://example.org/whl/{label}"), none_found("torch"));
    assert_answer(&[&index("cu122"), &refused], "cause-unseen", "/whl/cu126");
    assert_answer(&[&index("cu114"), &refused], "cause-unseen", "/whl/cu118");
    assert_answer(&["On Windows 11:", &index("rocm6.2"), &refused], "platform-unsupported", "--install torch");
    assert_answer(&[&index("rocm6.2"), &refused], "python-version-mismatch?", "Python 3.12");
    let nightly = offers("torch==2.7.0.dev20250310+cu128", "2.9.0.dev20250801+cu128");
    assert_answer(&[&nightly], "cause-unseen", "`torch==2.7.0`");
}

#[test]
fn packages_around_a_framework_get_their_own_reasons() {
    for (text, cause, step) in [
        (offers("triton==2.0.0", "2.2.0, 2.3.0"), "cause-unseen", "Leave the version of `triton` out"),
        (offers("nvidia-cudnn-cu11==8.6.0.163", "0.0.1.dev5, 8.9.4.19"), "cause-unseen", "Leave the version"),
        (offers("tensorrt-libs==8.6.1; extra == \"and-cuda\"", "9.0.0.post11.dev1"), "library-missing", "==2.15.1"),
        (offers("tensorflow-io-gcs-filesystem==0.37.1", "0.30.0, 0.31.0"), "platform-unsupported?", "==0.31.0"),
        (none_found("tensorflow-directml-plugin"), "python-version-mismatch?", "Python 3.10"),
        (offers("paddlepaddle-gpu==3.0.0", "2.6.1, 2.6.2"), "cpu-only-build", "cu126"),
        ("zsh: no matches found: tensorflow[and-cuda]".into(), "no-framework", "quotes"),
    ] {
        assert_answer(&[&text], cause, step);
    }
    let ended = offers("tensorflow-io-gcs-filesystem==0.37.1", "0.30.0, 0.31.0");
    assert_answer(&["On Windows 11:", &ended], "platform-unsupported", "Python 3.11 or earlier");
    let paddle = offers("paddlepaddle-gpu==3.0.0", "2.6.1, 2.6.2");
    assert_answer(&["Driver Version: 535.183.01 CUDA Version: 12.2", &paddle], "cpu-only-build", "cu118");
    assert_eq!(gist(&["zsh: no matches found: jax[cuda12]", "Successfully installed jax-0.6.2"]), "unknown");
    let of_extra = offers("nvidia-cudnn-cu12==8.9.4.25; extra == \"and-cuda\"", "8.9.5.29, 8.9.7.29");
    assert_answer(&["Collecting tensorflow-intel==2.15.0", &of_extra], "platform-unsupported", "wsl --install");
    let wheel = "ERROR: flash_attn-2.7.4-cp311-cp311-linux_x86_64.whl is not a supported wheel on this platform.";
    assert_answer(&["On Windows 11:", wheel], "platform-unsupported", "win_amd64");
    assert_answer(&[wheel], "python-version-mismatch", "cp312");
    let no_extra = "WARNING: tensorflow 2.13.1 does not provide the extra 'and-cuda'";
    assert_eq!(gist(&[no_extra]), "unknown ~library-missing");
}

#[test]
fn a_lower_bound_is_no_pin_on_an_old_release() {
    let index = "Looking in indexes: https://example.org/whl/cu121";
    assert_answer(&[index, &none_found("torch>=1.8.0")], "python-version-mismatch?", "Python 3.12");
    for requirement in ["torch>=1.8.0", "tensorflow>=2.4", "jaxlib>=0.3.2"] {
        assert_answer(&[&none_found(requirement)], "python-version-mismatch?", "Python 3.12");
    }
}

#[test]
fn poetrys_refusals_get_poetrys_steps() {
    let none = |package: &str| format!("    | Unable to find installation candidates for {package}");
    assert_answer(&[&none("torch (1.12.1)")], "python-version-mismatch?", "poetry env use 3.10");
    assert_answer(&["On Windows 11:", &none("triton (2.1.0)")], "platform-unsupported", "triton-windows");
    let range = "  - jax requires Python >=3.10, so it will not be installable for Python >=3.9,<3.10";
    assert_answer(&[range], "python-version-mismatch", "pyproject.toml");
}

#[test]
fn a_refusal_is_not_the_fault_once_the_package_is_installed_and_runs() {
    let refused = offers("torch==1.13.1", "2.2.0, 2.5.1");
    let then = |installed, answer| [refused.as_str(), installed, ">>> torch.cuda.is_available()", answer];
    assert_eq!(gist(&then("Successfully installed torch-2.5.1", "True")), "gpu");
    assert_eq!(gist(&then("Successfully installed torch-2.5.1", "False")), "cpu cpu-only-build?");
    assert!(!advice(&then("Successfully installed torch-2.5.1", "False")).contains("1.13.1"));
    assert_eq!(gist(&then("Successfully installed tqdm-4.66.0", "True")), "fails python-version-mismatch");
}

#[test]
fn a_lower_bound_on_a_library_is_not_taken_for_the_next_version_in_the_line() {
    let line = "  cause: Because jax-cuda12-plugin[with-cuda]==0.4.30 depends on nvidia-cudnn-cu12>=9.0 and torch==2.1.0 \
        depends on nvidia-cudnn-cu12{platform_machine == 'x86_64' and sys_platform == 'linux'}==8.9.2.26, we can conclude";
    let report = explained(&[UNSOLVED, line]);
    assert!(report.findings[0].summary.ends_with("8.9.2.26 and 9.0"), "{}", report.findings[0].summary);
}

#[test]
fn a_step_whose_wheels_the_texts_python_lacks_starts_with_another_python() {
    let not_compiled = "AssertionError: Torch not compiled with CUDA enabled";
    let no_provider = "UserWarning: Specified provider 'CUDAExecutionProvider' is not in available provider names.";
    let for_cpu = "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not installed.";
    let old_driver = "NVIDIA-SMI 470.82.01 Driver Version: 470.82.01 CUDA Version: 11.4";
    // The last Python that has the wheels, and the next one.
    for (error, machine, has, lacks) in [
        (not_compiled, old_driver, 13, 14),
        (no_provider, old_driver, 12, 13),
        (no_provider, "", 14, 15),
        (for_cpu, "My card is an RTX 5090", 11, 10),
    ] {
        let starts_anew = |minor| {
            advice(&[&format!("Python version: 3.{minor}.1"), error, machine]).contains("environment with Python 3.12")
        };
        assert_eq!([has, lacks].map(starts_anew), [false, true], "{error} {machine}");
    }
}

#[test]
fn an_index_that_is_not_reached_is_no_fault_of_the_python() {
    let retry = "WARNING: Retrying (Retry(total=0, connect=None)) after connection broken by 'NewConnectionError'";
    assert_answer(&[retry, &none_found("torch")], "cause-unseen", "proxy");
}

#[test]
fn condas_names_are_told_from_those_of_pip_and_of_other_channels() {
    let absent = "PackagesNotFoundError: The following packages are not available from current channels:";
    assert_answer(&[absent, "  - cudatoolkit=12.1"], "library-missing", "`cuda-toolkit`");
    assert_answer(&[absent, "  - pytorch-cuda=12.1"], "library-missing", "-c pytorch");
    assert_answer(&[&none_found("cudnn==8.1")], "library-missing", "bring their own CUDA");
    assert_answer(
        &["└─ __cuda >=12 *, which conflicts with any installable versions"],
        "driver-too-old",
        "cuda-version",
    );
}

#[test]
fn a_download_that_fails_counts_only_while_a_wheel_for_the_gpu_is_fetched() {
    let fetching = "  Downloading nvidia_cublas_cu12-12.9.3.13-py3-none-manylinux_2_27_x86_64.whl (581.2 MB)";
    for (error, step) in [
        ("ERROR: Could not install packages due to an OSError: [Errno 28] No space left on device", "TMPDIR"),
        ("cause: Failed to extract archive: a.whl\ncause: No space left on device (os error 28)", "UV_CACHE_DIR"),
        ("Killed", "--no-cache-dir"),
        ("pip._vendor.urllib3.exceptions.ReadTimeoutError: HTTPConnectionPool: Read timed out.", "--timeout"),
        ("× Download failed after 6 attempts because not enough bytes were received", "--resume-retries"),
        ("cause: Try increasing UV_HTTP_TIMEOUT (current value: 30s).", "UV_HTTP_TIMEOUT"),
        ("error: Failed to download `a==1`\ncause: error reading a body from connection", "UV_HTTP_RETRIES"),
        ("ERROR: THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE.", "Do not take the hash out"),
    ] {
        assert_answer(&[fetching, error], "cause-unseen", step);
        assert_eq!(explained(&[fetching, error]).headline, "The install failed");
        assert_eq!(gist(&["  Downloading pandas-2.2.0.whl (12 MB)", error]), "unknown");
        assert_eq!(gist(&[fetching, "Successfully installed torch-2.8.0", error]), "unknown");
    }
    assert_eq!(gist(&["Downloading nvidia/canary-1b (2.4 GB)", "Killed"]), "unknown");
    let path = r"ERROR: Could not install packages due to an OSError: [Errno 2] 'C:\\x\\tensorflow\\include\\a.h'";
    let hint =
        "HINT: This error might have occurred since this system does not have Windows Long Path support enabled.";
    assert_answer(&[path, hint], "cause-unseen", "short path");
    assert_answer(&["Exception: You tried to install \"pytorch\"."], "no-framework", "Write `torch`");
}
