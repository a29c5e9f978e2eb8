//! What a fault does to a program.

use crate::report::Verdict;

/// What a fault does to a framework, in the order in which a program would meet it. The first one met decides:
/// a TensorFlow that falls back for a missing library never finds out that its driver is too old.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    FailsAtImport,
    FallsBack,
    /// Asking for the devices raises.
    FailsAtStart,
    /// Nobody can tell whether a GPU is listed.
    Unknown,
    FailsOnWork,
    /// A GPU is listed, and nobody can tell whether it works.
    WorkUnknown,
    None,
}

impl Effect {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::FailsAtImport | Self::FailsAtStart | Self::FailsOnWork => Verdict::Fails,
            Self::FallsBack => Verdict::Cpu,
            Self::Unknown | Self::WorkUnknown => Verdict::Unknown,
            Self::None => Verdict::Gpu,
        }
    }

    pub fn lists_gpu(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self > Self::Unknown)
    }

    pub fn keeps_off_gpu(self) -> bool {
        self.verdict() < Verdict::Unknown
    }
}
