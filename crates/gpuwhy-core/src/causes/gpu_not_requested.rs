use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, Job, Packages};
use crate::package_id::PackageId;
use crate::report::{Area, CauseId, Fix, Severity, Step};
use crate::text::and_list;

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuNotRequested,
    title: "Neither the program nor its settings choose the GPU",
    meaning: "The GPU may be in perfect order, but `JAX_PLATFORMS`, `JAX_PLATFORM_NAME`, `KERAS_TORCH_DEVICE` or Keras's \
        backend chooses the CPU. Or the program never asks for the GPU, which PyTorch and ONNX Runtime wait for.",
    advice: "Remove the setting, and look for it in your shell's start-up files. In the program, choose the \
        device or the provider.",
    area: Area::Settings,
    check: |case| case.setting_faults(CAUSE.id),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NOT_REQUESTED [
        "Hardware accelerator e.g. GPU is available in the environment, but no",
        "GPU available: True{|(cuda)|(mps)}, used: False", "GPU available but not used",
        "but no device argument is passed to the Pipeline",
        "You have a CUDA device, so you should probably run with --cuda",
        "you are required to explicitly set the providers parameter", "export JAX_PLATFORM{S|_NAME}=cpu$",
        "JAX_PLATFORM{S|_NAME}=cpu python",
    ];
    /// A library that takes a GPU by itself where it sees one, unless it is told otherwise.
    LIBRARY_CHOSE_CPU [
        "Device set to use cpu", "Use pytorch device{|_name}: cpu", "Using torch device: CPU", "accelerator device{|:} cpu",
        "Using CPU. Note: This module is much faster with a GPU", "Using device_type cpu", "on device cpu with dtype torch.",
        "No device provided, using cpu",
    ];
    ORT_ASKED_FOR_CUDA ["{Using provider|when using|providers=}{ |}[CUDAExecutionProvider"];
    ORT_ON_CPU ["Applied providers: [CPUExecutionProvider]", "get_providers()~[CPUExecutionProvider]"];
}

fn remedy(case: &Case) -> Option<Fix> {
    if case.shows(NOT_REQUESTED) {
        return Some(Fix::manual(
            "Choose the GPU in the program: `accelerator=\"gpu\"` for Lightning, `device=\"cuda\"` for a pipeline, \
             `providers=[\"CUDAExecutionProvider\"]` for ONNX Runtime, and no `JAX_PLATFORMS=cpu`",
        ));
    }
    Some(Fix::new(choose_gpu(case.packages, &[case.install?.name])))
}

/// How a program with these packages comes to run on the GPU.
pub fn choose_gpu(packages: Packages, imported: &[PackageId]) -> Vec<Step> {
    imported.iter().filter_map(|id| packages.get(*id).about().how_to_choose_gpu).map(Step::manual).collect()
}

/// The fault of a job that was seen from inside, and that nothing kept from the GPU.
pub fn never_asked(job: &Job) -> Fault {
    let fault = Fault::seen(CAUSE.id, Severity::Error, "the program never asked for the GPU");
    let imported = job.facts.imported();
    if imported.is_empty() {
        let step = Step::manual("Check that this is the program that does the work");
        return fault.evidence(["it imported none of the frameworks"]).fix([step]);
    }
    let titles = and_list(imported.iter().map(|id| job.packages.title(*id)));
    fault.evidence([format!("nothing here keeps {titles} from the GPU")]).fix(choose_gpu(job.packages, &imported))
}
