//! What a missing `nvcc` does to the packages that run it after they are installed. Source: their Python code.

use crate::facts::{Gpu, Install, Lack, NvccFor};
use crate::model::{Case, Effect, Fault};
use crate::report::CauseId::CompilerMissing;
use crate::report::{Fix, Step};
use crate::version::Capability;

pub const VLLM_SAMPLER: &str = "VLLM_USE_FLASHINFER_SAMPLER";
pub const NEWER_DEEPSPEED: &str = "Upgrade to `deepspeed>=0.19.5`, which needs `nvcc` only for its compiled operations, such as its \
    own optimizers. If the program does not use DeepSpeed, uninstall it";

/// `cuda` is the toolkit's version, or what stands for it.
pub fn toolkit_without_root(cuda: &str) -> Step {
    Step::manual(&format!(
        "Without root, run `conda create -p ~/cuda -c conda-forge cuda-nvcc cuda-libraries-dev cuda-version={cuda}` and \
         `ln -s lib ~/cuda/lib64`, and point `CUDA_HOME` at `~/cuda`"
    ))
}

/// The toolkit of the host's CUDA.
fn toolkit(case: &Case) -> Option<Fix> {
    let cuda = case.host()?.cuda()?.short();
    let install = format!(
        "Install the CUDA toolkit {cuda}, without its driver, or load a cluster's module for it. Point `CUDA_HOME` at its folder"
    );
    Some(Fix::manual(&install).otherwise([toolkit_without_root(&cuda)]))
}

pub fn check(case: &Case) -> Option<Fault> {
    let (path, purpose) = case.install?.lacking().iter().find_map(|lack| match lack {
        Lack::Nvcc { path, purpose } => Some((path, *purpose)),
        _ => None,
    })?;
    let fault = match purpose {
        NvccFor::Kernels => {
            let summary = format!("{} compiles its kernels as it runs, and cannot find `nvcc`", case.title());
            Fault::new(CompilerMissing, Effect::FailsOnWork, summary).with_fix(toolkit(case)?)
        }
        NvccFor::SomeKernels => {
            let summary =
                format!("{} compiles its kernels for most GPUs and models, and cannot find `nvcc`", case.title());
            Fault::new(CompilerMissing, Effect::WorkUnknown, summary).with_fix(toolkit(case)?)
        }
        NvccFor::Import => for_import(case)?,
        NvccFor::FlashInfer { samples } => for_flashinfer(case, samples)?,
    };
    Some(fault.evidence([format!("there is no {path}")]))
}

/// DeepSpeed looks for `nvcc` only if PyTorch has a GPU.
fn for_import(case: &Case) -> Option<Fault> {
    let (driver, built) = (case.machine.cuda.as_ref()?, case.host()?.cuda()?);
    if case.machine.fault.is_some() || driver.major() < built.major() {
        return None;
    }
    let summary = format!("this {} runs `nvcc` as it is imported, and cannot find it", case.title());
    let fix = toolkit(case)?.otherwise([Step::manual(NEWER_DEEPSPEED)]);
    Some(Fault::new(CompilerMissing, Effect::FailsAtImport, summary).with_fix(fix))
}

/// vLLM tries its sampler as it starts. Its attention depends on the model and on its options.
fn for_flashinfer(case: &Case, wants_sampler: bool) -> Option<Fault> {
    let (install, gpu, toolkit) = (case.install?, case.machine.gpus.first()?, toolkit(case)?);
    let samples = wants_sampler && can_sample_on(install, gpu);
    let fault = |effect, work: &str| {
        let summary =
            format!("{} {work} with FlashInfer, which cannot find `nvcc` to compile its kernels", case.title());
        Fault::new(CompilerMissing, effect, summary)
    };
    if !attends_with_flashinfer(install, gpu) {
        let own_sampler = Step::set_variable("Have vLLM use its own sampler", VLLM_SAMPLER, "0");
        let fix = Fix::new([own_sampler]).otherwise([toolkit.steps, toolkit.otherwise].concat());
        return samples.then(|| fault(Effect::FailsOnWork, "samples").with_fix(fix));
    }
    let other = format!("Start vLLM with `--attention-backend TRITON_ATTN` and `{VLLM_SAMPLER}=0`");
    let found = if samples {
        fault(Effect::FailsOnWork, "samples, and on this GPU computes attention,")
    } else {
        fault(Effect::WorkUnknown, "computes attention on this GPU")
            .evidence(["it fails unless the model or `--attention-backend` has it take another"])
    };
    Some(found.with_fix(toolkit.otherwise([Step::manual(&other)])))
}

fn flashinfer_serves(install: &Install, gpu: &Gpu) -> bool {
    let oldest = Capability::sm(if install.since(0, 24) { 80 } else { 75 });
    gpu.capability.is_some_and(|own| oldest <= own && own <= Capability::sm(121))
}

/// Whether vLLM keeps to FlashInfer's sampler on this GPU.
fn can_sample_on(install: &Install, gpu: &Gpu) -> bool {
    let is_too_small = install.since(0, 31) && gpu.multiprocessors.is_some_and(|count| count <= 16);
    flashinfer_serves(install, gpu) && !is_too_small
}

/// Whether FlashInfer is vLLM's first choice for attention: on the data centre's Blackwell, and where FlashAttention has no code.
fn attends_with_flashinfer(install: &Install, gpu: &Gpu) -> bool {
    flashinfer_serves(install, gpu) && gpu.capability.is_some_and(|own| own.major == 10 || own.major < 8)
}
