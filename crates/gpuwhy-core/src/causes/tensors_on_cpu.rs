use crate::facts::Placed;
use crate::logs::{Message, Shown, messages};
use crate::model::{Case, Cause, Fault, Job};
use crate::packages::torch;
use crate::report::{Area, CauseId, Fix};
use crate::text::and_list;

pub const CAUSE: Cause = Cause {
    id: CauseId::TensorsOnCpu,
    title: "Part of the model or the data is on the wrong device",
    meaning: "An operation needs all of its tensors on one device. `model.to(device)` moves a model, but \
        `tensor.to(device)` gives a copy, which has to be assigned.",
    advice: "Move both: `model.to(device)` and `x = x.to(device)`. Give `device=` to tensors that are made inside \
        the model. If it fails inside a library, upgrade that, or have it load on the CPU and move the model afterwards.",
    area: Area::Settings,
    messages: MESSAGES,
    check_job,
    remedy,
    ..Cause::BLANK
};

messages! {
    MIXED_DEVICES [
        "Input type (CPU~) and weight type (CUDA", "Input type (CUDA~) and weight type (CPU",
        "Tensor for~is on CPU, but expected", "found at least two devices", "should be on the same device",
        "Tensor on device~is not on the expected device", "Expected tensor to have {CPU|CUDA} Backend, but got",
        "Pointer argument~cannot be accessed from Triton (cpu tensor?)",
        "Expected all tensors to be on the same device",
        "Input type (torch.{cuda.|Float|Half|Double}~) and weight type (torch.{Float|Half|Double}~should be the same",
        "Input type (torch.{Float|Half|Double}~) and weight type ({torch.cuda|CUDA|MPS}",
        "tensors are located on different GPUs", "arguments are located on different GPUs",
        "type ({CUDA|MPS}~) and weight type (torch.{Float|Half}",
        "Expected object of {backend|device type} {CUDA|CPU} but got {backend|device type}",
        "but found type torch.cuda.", "invalid combination of arguments - got (torch.cuda.…torch.{Float|Long|Double|Byte}",
        "Expected object of type torch.cuda.~but found type torch.{Float|Long|Double|Byte}",
        "indices should be either on cpu or on the same device",
        "Placeholder storage has not been allocated on MPS device", "is on CPU, but expected {|it|them} to be on GPU",
        "are not at the same device", "must have its parameters and buffers on device",
        "Input, output and indices must be on the current device", "expected device {cuda|cpu}~but got device",
        "Expected a cuda device, but got: cpu", "tensor has to be on CPU", "expected {CUDA (got CPU|CPU (got CUDA})",
        "must be a CUDA tensor", "Expected a cuda device type for generator but found cpu",
    ].means("one operation was given tensors on different devices").crashes().shows(torch::ID, Shown::HasGpu);
    NEEDS_CPU_COPY ["can't convert {cuda|mps}~tensor to numpy"]
        .means("a tensor on the GPU was handed to NumPy, which works only on the CPU")
        .crashes();
}

fn check_job(job: &Job) -> Vec<Fault> {
    let stayed: Vec<&Placed> = job.facts.placement.iter().filter(|row| row.is_heavy_on_cpu()).collect();
    if !job.used_gpu || stayed.is_empty() {
        return Vec::new();
    }
    let named = and_list(stayed.iter().take(5).map(|row| format!("{} ({} times)", row.op, row.count)));
    let fault = Fault::warning(CAUSE.id, "operations that a GPU speeds up ran on the CPU");
    vec![fault.evidence([named]).alternatives(&[CauseId::OpNoGpuKernel])]
}

fn remedy(case: &Case) -> Option<Fix> {
    let needs_copy = case.shows(NEEDS_CPU_COPY) && !case.shows(MIXED_DEVICES);
    needs_copy.then(|| Fix::manual("Copy it first, with `tensor.cpu().numpy()`"))
}
