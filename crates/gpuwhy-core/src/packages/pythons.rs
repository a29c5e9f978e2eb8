//! Which Python has wheels of a framework's older releases.
//!
//! Source: the wheels on the default index that are there for both Linux and Windows on x86-64.

use std::cmp::Ordering;

use super::torch::add_ons::torch_of;
use crate::version::Version;

/// The Python 3 that every later release has wheels for.
pub const USUAL: u32 = 12;

/// From which release on there are wheels for a Python 3.
type Firsts = &'static [((u32, u32), u32)];

const TORCH: Firsts = &[((0, 4), 7), ((1, 4), 8), ((1, 8), 9), ((1, 11), 10), ((2, 0), 11), ((2, 2), 12)];
const TENSORFLOW: Firsts =
    &[((0, 12), 6), ((1, 13), 7), ((2, 2), 8), ((2, 5), 9), ((2, 8), 10), ((2, 12), 11), ((2, 16), 12)];
const ONNXRUNTIME: Firsts = &[((0, 2), 7), ((1, 2), 8), ((1, 7), 9), ((1, 12), 10), ((1, 15), 11), ((1, 17), 12)];
const CUPY: Firsts = &[((11, 0), 10), ((11, 3), 11), ((12, 3), 12)];
/// It has wheels only for Linux.
const FAISS_GPU: Firsts = &[((1, 5), 7), ((1, 7), 9), ((1, 8), 12)];
/// The index keeps only the later releases.
const JAXLIB: Firsts = &[((0, 4), 11), ((0, 5), 12)];

fn table(package: &str, release: &Version) -> Option<(Firsts, (u32, u32))> {
    Some(match package {
        "tensorflow" | "tensorflow-gpu" | "tensorflow-cpu" => (TENSORFLOW, release.pair()),
        "onnxruntime" | "onnxruntime-gpu" => (ONNXRUNTIME, release.pair()),
        "cupy-cuda11x" | "cupy-cuda12x" => (CUPY, release.pair()),
        "faiss-gpu" => (FAISS_GPU, release.pair()),
        "jaxlib" => (JAXLIB, release.pair()),
        _ => (TORCH, torch_of(package, release)?),
    })
}

/// The newest Python 3 for a release, up to the usual one. `None` for a package that is not known.
pub fn for_release(package: &str, release: &Version) -> Option<u32> {
    let (firsts, release) = table(package, release)?;
    firsts.iter().rfind(|(first, _)| *first <= release).or(firsts.first()).map(|(_, python)| *python)
}

/// Whether a Python's wheels for a PC can start with this release.
pub fn can_be_first(package: &str, release: &Version) -> bool {
    let starts = |(firsts, release): (Firsts, _)| firsts.iter().any(|(first, _)| *first == release);
    table(package, release).is_some_and(starts) || for_release(package, release) == Some(USUAL)
}

/// Its first release with a wheel for Linux on Arm.
pub const ONNXRUNTIME_GPU_FOR_ARM: (u32, u32) = (1, 29);

/// How a release stands to the first with a wheel for Linux on Arm. `None` for a package that is not known.
pub fn against_first_for_arm(package: &str, release: &Version) -> Option<Ordering> {
    let first = match package {
        "tensorflow" => (2, 10),
        "onnxruntime" => (1, 3),
        "onnxruntime-gpu" => ONNXRUNTIME_GPU_FOR_ARM,
        "cupy-cuda11x" | "cupy-cuda12x" => (12, 0),
        _ => return Some(torch_of(package, release)?.cmp(&(1, 8))),
    };
    Some(release.pair().cmp(&first))
}
