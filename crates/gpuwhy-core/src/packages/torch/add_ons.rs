//! The releases of PyTorch's own add-ons that go with a release of PyTorch.
//!
//! An installer cannot be left to choose: torchaudio 2.11.0 requires no PyTorch at all, and is built for one CUDA.
//! Source: the requirements and the version files in their wheels.

use crate::version::Version;

/// `None` for a PyTorch that is newer than the add-on's last release of its own. The newest one suits those. Releases of
/// xFormers before 0.0.35 pin their PyTorch, so an installer finds the right one.
fn fitting(add_on: &str, torch: &Version) -> Option<[u32; 3]> {
    let (major, minor, patch) = torch.triple();
    match (add_on, major, minor) {
        ("torchvision", 1, 8..=13) => Some([0, minor + 1, patch]),
        ("torchvision", 2, 0) => Some([0, 15, patch.saturating_add(1)]),
        ("torchvision", 2, ..=14) => Some([0, minor + 15, patch]),
        ("torchaudio", 1, 8..) => Some([0, minor, patch]),
        ("torchaudio", 2, 0) => Some([2, 0, patch.saturating_add(1)]),
        ("torchaudio", 2, ..=11) => Some([2, minor, patch]),
        ("torchcodec", 2, 5) => Some([0, 1, 1]),
        ("torchcodec", 2, 6) => Some([0, 2, 1]),
        ("torchcodec", 2, 7) => Some([0, 5, 0]),
        ("torchcodec", 2, 8) => Some([0, 7, 0]),
        ("torchcodec", 2, 9) => Some([0, 9, 1]),
        ("torchcodec", 2, 10) => Some([0, 10, 0]),
        ("xformers", 2, 10) => Some([0, 0, 35]),
        _ => None,
    }
}

pub fn requirement(add_on: &str, torch: &Version) -> String {
    fitting(add_on, torch).map_or(add_on.to_owned(), |version| format!("{add_on}=={}", Version::of(&version)))
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_add_ons_release_leads_back_to_its_pytorch() {
        let releases = (8..=13).map(|minor| (1, minor)).chain((0..=11).map(|minor| (2, minor)));
        for (add_on, (major, minor)) in itertools::iproduct!(["torchvision", "torchaudio"], releases) {
            let own = Version::of(&fitting(add_on, &Version::of(&[major, minor, 0])).unwrap());
            assert_eq!(torch_of(add_on, &own), Some((major, minor)), "{add_on} {own}");
        }
    }
}
