//! Requests that pip, uv, Poetry or conda refuses. `explain::install` has those whose steps depend on the package and the system.

use super::row::Advice::*;
use super::row::{Symptom, row};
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
    row(&[PythonVersionMismatch], "the index has no wheel of this release for this Python or this system",
        &["{No matching distribution found for|version that satisfies the requirement} {torch|tensorflow|onnxruntime|jaxlib|paddlepaddle|faiss-gpu|xformers|cupy}"])
        .vague()
        .fix(&[Say("Make the environment with a 64-bit Python 3.12, for which most releases have wheels (`uv venv --python 3.12`), \
                    or leave the version out, so that the installer takes one that has a wheel for your Python")]),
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
