//! GPU generations, and the code that each runs.
//! Sources: NVIDIA's architecture support matrix; for Jetson, PyTorch's `torch/cuda`.

use crate::facts::{Arch, Code, Reach};
use crate::version::{BuildCuda, Capability};

/// The first CUDA release that can compile for a capability.
pub fn first_cuda(gpu: Capability) -> (u32, u32) {
    match (gpu.major, gpu.minor) {
        (..=5, _) => (6, 5),
        (6, _) => (8, 0),
        (7, ..5) => (9, 0),
        (7, _) => (10, 0),
        (8, 0) => (11, 0),
        (8, ..7) => (11, 1),
        (8, 7) => (11, 4),
        (8 | 9, _) => (11, 8),
        (10, ..3) | (12, 0) => (12, 8),
        (10 | 12, _) => (12, 9),
        _ => (13, 0),
    }
}

/// The last driver branch for a generation that NVIDIA has retired.
pub fn last_driver(gpu: Capability) -> Option<u32> {
    match (gpu.major, gpu.minor) {
        (..=2, _) => Some(390),
        (3, _) => Some(470),
        (..=6, _) | (7, ..5) => Some(580),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Native,
    /// The driver has to compile PTX first.
    Compiled,
    None,
}

/// How a library built with `cuda` runs on a GPU.
pub fn support(code: &Code, gpu: Capability, cuda: Option<&BuildCuda>) -> Support {
    let unified = cuda.is_some_and(|cuda| cuda.pair() >= (13, 2));
    // From CUDA 13.2 on, Xavier and Orin run the code for the cards of their generation.
    let jetson = |gpu: Capability| is_jetson(gpu) && !(unified && matches!((gpu.major, gpu.minor), (7, 2) | (8, 7)));
    let thor = |gpu: Capability| gpu == Capability::sm(101) || gpu == Capability::sm(110);
    let same = |arch: &Arch| arch.capability == gpu || (thor(arch.capability) && thor(gpu));
    let family = |arch: &Arch| arch.capability.major == gpu.major && arch.capability <= gpu;
    let native = |arch: &Arch| {
        same(arch) || (arch.reach != Reach::Exact && family(arch) && !jetson(gpu) && !jetson(arch.capability))
    };
    let compiles = |arch: &Arch| match arch.reach {
        Reach::Plain => arch.capability <= gpu,
        Reach::Family => family(arch),
        Reach::Exact => same(arch),
    };
    if code.machine.iter().any(native) {
        Support::Native
    } else if code.ptx.iter().any(compiles) {
        Support::Compiled
    } else {
        Support::None
    }
}

/// Whether a GPU is of a generation that cuDNN has dropped with 9.11.
pub fn needs_old_cudnn(gpu: Capability) -> bool {
    gpu < Capability::sm(75)
}

/// Whether a capability is that of a Jetson, and of no card.
pub fn is_jetson(gpu: Capability) -> bool {
    [53, 62, 72, 87, 101, 110].map(Capability::sm).contains(&gpu)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn which_code_runs_where() {
        let arch = |sm, reach| Arch { capability: Capability::sm(sm), reach };
        let code = Code {
            machine: vec![arch(80, Reach::Plain), arch(100, Reach::Exact)],
            ptx: vec![arch(120, Reach::Family)],
        };
        let on = |sm| support(&code, Capability::sm(sm), None);
        assert_eq!([on(80), on(89), on(100)], [Support::Native; 3]);
        assert_eq!(on(121), Support::Compiled);
        assert_eq!([on(75), on(87), on(90), on(103), on(130)], [Support::None; 5]);
    }
}
