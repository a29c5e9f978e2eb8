//! Releases to move to when the installed one does not fit the GPU or the driver.
//! Source: each wheel's own version file, metadata and GPU code.

use std::ops::RangeInclusive;

use crate::facts::FrameworkName::{self, Tensorflow, Torch};

pub struct Release {
    pub framework: FrameworkName,
    pub version: &'static str,
    pub cuda: [u32; 2],
    /// As in `sm_86`.
    pub gpus: RangeInclusive<u32>,
    /// Minor versions of Python 3.
    pub pythons: RangeInclusive<u32>,
}

/// Newest first.
pub const RELEASES: &[Release] = &[
    Release { framework: Torch, version: "2.16.0", cuda: [13, 2], gpus: 75..=129, pythons: 11..=15 },
    Release { framework: Torch, version: "2.9.1", cuda: [12, 8], gpus: 70..=129, pythons: 10..=14 },
    Release { framework: Torch, version: "2.7.1", cuda: [12, 6], gpus: 50..=90, pythons: 9..=13 },
    Release { framework: Torch, version: "2.4.1", cuda: [12, 1], gpus: 50..=90, pythons: 8..=12 },
    Release { framework: Torch, version: "2.0.1", cuda: [11, 7], gpus: 37..=89, pythons: 8..=11 },
    Release { framework: Torch, version: "1.13.1", cuda: [11, 7], gpus: 37..=89, pythons: 7..=10 },
    Release { framework: Tensorflow, version: "2.20.0", cuda: [12, 5], gpus: 60..=109, pythons: 9..=13 },
    Release { framework: Tensorflow, version: "2.15.1", cuda: [12, 2], gpus: 50..=90, pythons: 9..=11 },
    Release { framework: Tensorflow, version: "2.14.1", cuda: [11, 8], gpus: 35..=90, pythons: 9..=11 },
];

/// The last cuDNN with code for GPUs below capability 7.5. Source: PyTorch's `torch/backends/cudnn`.
pub const LAST_CUDNN_FOR_OLD_GPUS: &str = "9.10.2.21";

/// The cuDNN of TensorFlow's own wheels that do not record its minor version.
/// Source: the tested build configurations in TensorFlow's install guide.
pub fn tensorflow_cudnn(release: (u32, u32), cuda: (u32, u32)) -> Option<[u32; 2]> {
    match (release, cuda) {
        ((1, 13..=15) | (2, 0), (10, 0)) => Some([7, 4]),
        ((2, 1..=3), (10, 1)) => Some([7, 6]),
        ((2, 5..=11), (11, 2)) => Some([8, 1]),
        ((2, 12..=14), (11, 8)) => Some([8, 6]),
        ((2, 15), (12, 2)) => Some([8, 9]),
        _ => None,
    }
}
