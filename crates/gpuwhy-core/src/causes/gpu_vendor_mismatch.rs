use crate::facts::PciVendor;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix};
use crate::vendors::amd;

pub const CAUSE: Cause = Cause {
    id: CauseId::GpuVendorMismatch,
    title: "The GPU is not NVIDIA's, and the build is not for it",
    meaning: "CUDA runs only on NVIDIA's GPUs. This machine has AMD's, Apple's or Intel's graphics and no NVIDIA card, \
        so a CUDA or CPU-only build will not use it, and no NVIDIA software will help.",
    advice: "Use the framework's build for that GPU: ROCm for a card on AMD's list, MPS or Metal on a Mac, XPU for \
        Intel. Graphics built into an AMD processor are mostly not on that list.",
    area: Area::Gpu,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    OTHER_PROVIDERS ["{ROCM|MIGraphX}ExecutionProvider is not in available provider names~Available providers:~CUDA"]
        .means("the program asks for AMD's GPUs, and this build is for NVIDIA's");
}

fn check(case: &Case) -> Vec<Fault> {
    let summary = "this machine's GPU is AMD's, which only a ROCm build can use";
    let Some(fault) = case.machine_fault(MachineFault::OtherVendor, summary) else { return Vec::new() };
    let cards = case.facts.host.cards_of(PciVendor::Amd).map(|card| format!("the PCI bus has an {}", card.describe()));
    vec![fault.evidence(cards)]
}

fn remedy(case: &Case) -> Option<Fix> {
    case.has(MachineFault::OtherVendor).then(|| amd::rocm_build(case))
}
