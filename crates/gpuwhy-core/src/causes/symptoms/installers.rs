//! Requests that pip, uv, Poetry or conda refuses. `explain::install` has those whose steps depend on the package and the system.

use super::row::Advice::*;
use super::row::{Symptom, row};
use crate::logs::setting;
use crate::report::CauseId::*;

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[PlatformUnsupported], "NVIDIA's wheels for TensorFlow are only for Linux",
        &["{No matching distribution found for|satisfies the requirement} nvidia-nccl-cu1~; extra == and-cuda",
          "tensorflow-intel……{No matching distribution found for|satisfies the requirement} nvidia-"])
        .fix(&[Say("On Windows, run `wsl --install`, and install `tensorflow[and-cuda]` inside WSL2. On a Mac, install \
                    `tensorflow-metal` in place of that extra")]),
    row(&[PythonVersionMismatch], "the project allows Pythons that a package of the framework does not, so Poetry locks nothing",
        &["{torch|torchvision|triton|tensorflow|tensorflow-io-gcs-filesystem|jax|jaxlib|onnxruntime|onnxruntime-gpu} requires Python~so it will not be",
          "For {torch|torchvision|triton|tensorflow|tensorflow-io-gcs-filesystem|jax|jaxlib|onnxruntime|onnxruntime-gpu}, a possible solution would be to set the python"])
        .vague()
        .fix(&[Say("In `pyproject.toml`, narrow `python` or `requires-python` to what that package requires, which Poetry's lines \
                    give. Choose such a Python with `poetry env use`, and run the command again")]),
    row(&[PythonVersionMismatch, PythonEmulated], "Apple's plugin has wheels only for some Pythons, and only for arm64",
        &["{No matching distribution found for|version that satisfies the requirement} tensorflow-{metal|macos}"])
        .vague().fix(&[Say("Make the environment with a Python 3.11 for arm64 (`uv venv --python 3.11`), and install `tensorflow<2.20` and `tensorflow-metal` there")]),
    row(&[NoFramework], "CuPy has one package for all of CUDA 12, and one for all of CUDA 13",
        &["No matching distribution found for cupy-cuda{12|13}{0|1|2|3|4|5|6|7|8|9}$"])
        .by("cupy").for_cuda().vague().fix(&[Install("Install it by that name; for CUDA 13, write `13x`", "cupy-cuda12x[ctk]")]),
    row(&[NoFramework], "pip's name for PyTorch is `torch`",
        &["You tried to install pytorch"])
        .vague().fix(&[Say("Write `torch` in place of `pytorch`, in the command or the requirements")])
        .or(&[Run("Have gpuwhy choose the build for this GPU", "gpuwhy fix --install torch")]),
    row(&[NoFramework], "zsh takes the square brackets for a pattern of file names, and does not run that command",
        &["no matches found: {tensorflow|jax|onnxruntime-gpu|cupy-cuda12x|cupy-cuda13x}["])
        .vague().fix(&[Say("Run the command again with quotes around the package and its brackets, as in `'jax[cuda12]'`")]),
    row(&[LibraryMissing], "this TensorFlow is from before the extra `and-cuda`, so pip brings no CUDA with it",
        &["tensorflow {v} does not provide the extra and-cuda"])
        .by("tensorflow").for_cuda().vague().warning()
        .fix(&[Say("On Linux or in WSL2, with Python 3.12, install `'tensorflow[and-cuda]>=2.15.1'`. Native Windows and a Mac have no such build")]),
    row(&[LibraryMissing], "TensorFlow 2.15.0 asks for a TensorRT that the default index does not have",
        &["{No matching distribution found for|satisfies the requirement} tensorrt-{libs|bindings}==8.6.1; extra == and-cuda"])
        .by("tensorflow").for_cuda().vague().fix(&[Install("Install the patch that does without it", "tensorflow[and-cuda]==2.15.1")]),
    row(&[PythonVersionMismatch, PlatformUnsupported], "DirectML's plugin has ended, with TensorFlow 2.10 and Python 3.10",
        &["{No matching distribution found for|satisfies the requirement} tensorflow-directml-plugin"])
        .vague().fix(&[Say("On Windows or in WSL2, make the environment with a 64-bit Python 3.10, and install it there with `\"numpy<2\"`")]),
    row(&[CpuOnlyBuild], "Paddle 3 for the GPU is only on its makers' index",
        &["{No matching distribution found for|satisfies the requirement} paddlepaddle-gpu{==|>=}3"])
        .by("paddle").vague(),
    row(&[PythonVersionMismatch, PlatformUnsupported], "the index has no wheel of this release for this Python or this system",
        &["{No matching distribution found for|version that satisfies the requirement} {torch|tensorflow|onnxruntime|jaxlib|paddlepaddle|faiss-gpu|xformers|cupy}"])
        .vague()
        .fix(&[Say("Make the environment with a 64-bit Python of that release's time: 3.12 for one from 2024 on (`uv venv --python 3.12`). \
                    Or leave the version out, so that the installer takes one that has a wheel for your Python")]),
    row(&[PlatformUnsupported], "the wheel is for Linux, and this is Windows",
        &["linux~x86_64.whl is not a supported wheel on this platform"])
        .vague().when(|log| log.has(setting::WINDOWS) && !log.has(setting::WSL))
        .fix(&[Say("Take the wheel whose name ends in `win_amd64.whl`. If there is none, run `wsl --install`, and work inside WSL2")]),
    row(&[PythonVersionMismatch], "the wheel is for another Python or another system",
        &["is not a supported wheel on this platform"])
        .vague()
        .fix(&[Run("See which Python this is, and take the wheel whose name has it, as `cp312` for 3.12", "python --version")]),
    row(&[LibraryMissing], "pip is asked for a package by the name that it has in conda",
        &["No matching distribution found for {cudatoolkit|cudnn|pytorch-cuda}$"])
        .vague()
        .fix(&[Say("Take it out of the requirements. On Linux, `torch`, `tensorflow[and-cuda]` and `jax[cuda12]` bring their own CUDA")])
        .or(&[Say("For an older release that brings none, install it with `conda install -c conda-forge`")]),
    row(&[LibraryMissing], "`pytorch-cuda` is only in PyTorch's own channel, which has nothing for a Mac and ends with PyTorch 2.5",
        &["not available from current channels:~~~- pytorch-cuda", "pytorch-cuda ~ does not exist (perhaps"])
        .for_cuda().vague()
        .fix(&[Say("Make the environment with only Python and pip, and install PyTorch there with `gpuwhy fix --install torch`")])
        .or(&[Say("For PyTorch 2.5 or earlier, add `-c pytorch -c nvidia`, and ask for a CUDA that it has: 11.8, 12.1 or 12.4")]),
    row(&[LibraryMissing], "conda's package `cudatoolkit` ends with CUDA 11.8",
        &["not available from current channels:~~~- cudatoolkit={|=}{12|13}", "cudatoolkit {=|==|}{12|13}~does not exist (perhaps"])
        .for_cuda().vague()
        .fix(&[Say("Ask conda-forge for `cuda-toolkit` in its place, with the same number. To choose a package's build, `cuda-version` is enough")]),
    row(&[DriverTooOld], "the package is built for a newer CUDA than conda finds the driver to run",
        &["__cuda >={v}~which conflicts with any installable"])
        .for_cuda().vague()
        .fix(&[Say("Ask for a release that is built for the CUDA which `nvidia-smi` shows, as with `cuda-version=11.8`, and leave the \
                    package's version out")])
        .or(&[Say("Have the driver upgraded. If `CONDA_OVERRIDE_CUDA` is set, conda takes that for the driver's CUDA")]),
];
