//! What servers and trainers of language models say of their GPUs and of the kernels that they compile.

use super::row::Advice::*;
use super::row::{Symptom, row};
use crate::packages::programs;
use crate::report::CauseId::*;
use crate::vendors::nvidia::nvcc_users::VLLM_SAMPLER;

#[rustfmt::skip]
pub const ROWS: &[Symptom] = &[
    row(&[CompilerMismatch], "FlashInfer compiles for this GPU only with CUDA 12.9 or later",
        &["SM 12.x requires CUDA >= 12.9"])
        .by("flashinfer").when(|log| log.has(programs::FLASHINFER_HAS_NO_TARGET)).accounts_for(&[ArchUnsupported, DriverNotLoaded])
        .fix(&[Say("Install the CUDA toolkit 12.9, or 13 for a PyTorch that is built with that, without its driver, and point \
                    `CUDA_HOME` at its folder")])
        .or(&[Set("Have vLLM sample without FlashInfer", VLLM_SAMPLER, "0")]),
    row(&[CompilerMismatch], "`nvcc` and the headers that it reads are of different releases of CUDA, as NVIDIA's wheels can be",
        &["CUDA compiler and CUDA toolkit headers are incompatible"])
        .for_cuda(),
    row(&[CompanionMismatch], "FlashInfer's wheel of compiled kernels is for another release of it",
        &["flashinfer-{cubin|jit-cache} version (~) does not match flashinfer version"])
        .by("flashinfer")
        .fix(&[Say("Install the package that the message starts with in the second version that it names, as FlashInfer's guide says")])
        .or(&[Remove("With a CUDA toolkit, have FlashInfer fetch and compile its kernels itself", "flashinfer-cubin flashinfer-jit-cache")]),
    row(&[BuildToolsMissing, CpuOnlyBuild, DriverNotLoaded], "Triton does not start, so the kernels for linear attention are not used",
        &["Triton is not supported on current platform, roll back to CPU"])
        .by("triton").warning()
        .fix(&[Say("Install a C compiler and Python's headers: `sudo apt install gcc libc6-dev python3-dev`, or on Windows the \
                    package `triton-windows`")]),
    row(&[OutOfMemory], "the GPU has too little memory for the state of as many sequences as vLLM is to serve at once",
        &["exceeds available Mamba cache blocks"])
        .by("vllm").fix(&[Say("Start it with `--max-num-seqs` and no more than the number of blocks in the message")]),
    row(&[DevicesHidden], "two variables choose different GPUs",
        &["Inconsistent GPU visibility env vars"])
        .by("vllm").fix(&[Say("Keep the one that names your GPUs, which in a job is the scheduler's, and unset the other")]),
    row(&[DeviceIndexInvalid], "this Unsloth trains on one GPU, and is started on several",
        &["Unsloth currently does not support multi GPU setups"])
        .fix(&[Set("Start one process, without `torchrun`, and show it one GPU", "CUDA_VISIBLE_DEVICES", "0")]),
    row(&[DeviceIndexInvalid], "Accelerate is told to use several GPUs, and is given one",
        &["You need to use at least 2 processes to use --multi_gpu", "Less than two GPU ids were configured"])
        .fix(&[Say("For one GPU, leave out `--multi_gpu`, and run `accelerate config` again. For several, give `--num_processes` \
                    their number, and list them all in any `--gpu_ids`")]),
];
