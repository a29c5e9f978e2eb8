//! Which Python has wheels of a framework's older releases.
//!
//! Source: the wheels on the default index that are there for both Linux and Windows on x86-64.

use crate::version::Version;

/// The Python 3 that every later release has wheels for.
pub const USUAL: u32 = 12;

/// From which release on there are wheels for a Python 3.
type Firsts = &'static [((u32, u32), u32)];

const TORCH: Firsts = &[((0, 4), 7), ((1, 4), 8), ((1, 8), 9), ((1, 11), 10), ((2, 0), 11), ((2, 2), 12)];
const TENSORFLOW: Firsts =
    &[((0, 12), 6), ((1, 13), 7), ((2, 2), 8), ((2, 5), 9), ((2, 8), 10), ((2, 12), 11), ((2, 16), 12)];
const ONNXRUNTIME: Firsts = &[((0, 2), 7), ((1, 2), 8), ((1, 7), 9), ((1, 12), 10), ((1, 15), 11), ((1, 17), 12)];
/// The index keeps only the later releases.
const JAXLIB: Firsts = &[((0, 4), 11), ((0, 5), 12)];

/// The PyTorch that a release of it, or of one of its own add-ons, belongs to.
pub fn torch_of(package: &str, release: &Version) -> Option<(u32, u32)> {
    Some(match (package, release.pair()) {
        ("torch", own) | ("torchaudio", own @ (2.., _)) => own,
        ("torchaudio", (0, minor)) => (1, minor),
        ("torchvision" | "torchtext", (0, minor @ 15..)) => (2, minor - 15),
        ("torchvision" | "torchtext", (0, minor @ 1..)) => (1, minor - 1),
        _ => return None,
    })
}

fn table(package: &str, release: &Version) -> Option<(Firsts, (u32, u32))> {
    Some(match package {
        "tensorflow" | "tensorflow-gpu" | "tensorflow-cpu" => (TENSORFLOW, release.pair()),
        "onnxruntime" | "onnxruntime-gpu" => (ONNXRUNTIME, release.pair()),
        "jaxlib" => (JAXLIB, release.pair()),
        _ => (TORCH, torch_of(package, release)?),
    })
}

/// The newest Python 3 for a release, up to the usual one. `None` for a package that is not known.
pub fn for_release(package: &str, release: &Version) -> Option<u32> {
    let (firsts, release) = table(package, release)?;
    firsts.iter().rfind(|(first, _)| *first <= release).or(firsts.first()).map(|(_, python)| *python)
}

/// What an old release needs and does not ask for, since the later NumPy and protobuf that break it came after it.
pub fn unstated_limits(package: &str, release: &Version) -> Vec<&'static str> {
    let is_before_numpy_2 = for_release(package, release).is_some_and(|python| (9..USUAL).contains(&python))
        || torch_of(package, release) == Some((2, 2))
        || package.starts_with("onnxruntime") && (17..=18).contains(&release.pair().1);
    let is_before_protobuf_4 = package.starts_with("tensorflow") && release.triple() <= (2, 9, 0);
    is_before_numpy_2.then_some("numpy<2").into_iter().chain(is_before_protobuf_4.then_some("protobuf<3.21")).collect()
}

/// Whether a Python's wheels for a PC can start with this release.
pub fn can_be_first(package: &str, release: &Version) -> bool {
    let starts = |(firsts, release): (Firsts, _)| firsts.iter().any(|(first, _)| *first == release);
    table(package, release).is_some_and(starts) || for_release(package, release) == Some(USUAL)
}
