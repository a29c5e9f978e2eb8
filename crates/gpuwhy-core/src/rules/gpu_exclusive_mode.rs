use super::Cause;
use crate::fix::Step;
use crate::judge::{Case, Fault, Trouble};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "gpu-exclusive-mode",
    title: "The GPU admits no further process",
    meaning: "CUDA says that the GPU is busy or unavailable (error 46). In the compute mode \"exclusive process\" a GPU \
        serves one program at a time, and in \"prohibited\" none.",
    remedy: "Use a free GPU, or have its owner set the compute mode to default.",
    area: Area::Driver,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let fault = case.trouble(Trouble::Taken, "the driver says that the GPU is busy or unavailable").map(|fault| {
        let modes = "nvidia-smi --query-gpu=index,compute_mode,memory.used --format=csv";
        fault
            .alternatives(&["driver-stuck"])
            .fix([Step::inspect("See whether a compute mode other than Default is set", modes)])
    });
    Vec::from_iter(fault)
}
