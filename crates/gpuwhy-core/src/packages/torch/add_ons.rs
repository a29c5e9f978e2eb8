//! The torchvision and the torchaudio that go with a release of PyTorch.
//!
//! An installer cannot be left to choose: torchaudio 2.11.0 requires no PyTorch at all, and is built for one CUDA.
//! Source: the requirements and the version files in their wheels.

use crate::version::Version;

/// `None` for a PyTorch that is newer than the add-on's last release of its own. The newest one suits those.
fn fitting(add_on: &str, torch: &Version) -> Option<[u32; 3]> {
    let (major, minor, patch) = torch.triple();
    match (add_on, major, minor) {
        ("torchvision", 1, 8..=13) => Some([0, minor + 1, patch]),
        ("torchvision", 2, 0) => Some([0, 15, patch.saturating_add(1)]),
        ("torchvision", 2, ..=14) => Some([0, minor + 15, patch]),
        ("torchaudio", 1, 8..) => Some([0, minor, patch]),
        ("torchaudio", 2, 0) => Some([2, 0, patch.saturating_add(1)]),
        ("torchaudio", 2, ..=11) => Some([2, minor, patch]),
        _ => None,
    }
}

pub fn requirement(add_on: &str, torch: &Version) -> String {
    fitting(add_on, torch).map_or(add_on.to_owned(), |version| format!("{add_on}=={}", Version::of(&version)))
}
