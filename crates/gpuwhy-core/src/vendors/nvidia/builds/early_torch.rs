//! PyTorch 1 for CUDA 11, for a text whose program or Python is from before the catalogue.
//!
//! Such a program seldom runs on today's PyTorch, and its Python has no wheel of that.

use crate::advice::installer::requirement;
use crate::advice::pip;
use crate::facts::Install;
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Fix, Step};
use crate::version::{Capability, Version};

/// The releases of torch, torchvision and torchaudio that go together, and the label of their builds for CUDA 11.
/// Source: PyTorch's page of previous versions.
const RELEASES: [[&str; 4]; 7] = [
    ["1.7.1", "0.8.2", "0.7.2", "cu110"],
    ["1.8.1", "0.9.1", "0.8.1", "cu111"],
    ["1.9.1", "0.10.1", "0.9.1", "cu111"],
    ["1.10.1", "0.11.2", "0.10.1", "cu113"],
    ["1.11.0", "0.12.0", "0.11.0", "cu113"],
    ["1.12.1", "0.13.1", "0.12.1", "cu113"],
    ["1.13.1", "0.14.1", "0.13.1", "cu117"],
];

/// The release that is installed, or else the last for the Python.
fn release(case: &Case, name: PackageId) -> Option<(u32, u32)> {
    let installed = case.facts.framework(name).and_then(Install::release).map(|own| own.pair());
    installed.or(match case.python_in_text() {
        Some((3, 6)) => Some((1, 10)),
        Some((3, 7)) => Some((1, 13)),
        _ => None,
    })
}

/// `None` where the text shows nothing so old, or a machine that these builds do not serve.
pub fn replace(case: &Case, name: PackageId) -> Option<Fix> {
    // CUDA 11.0 cannot compile for an RTX 30.
    let oldest = if case.machine.capability().is_some_and(|gpu| gpu > Capability::sm(80)) { (1, 8) } else { (1, 7) };
    let wanted = release(case, name)?.max(oldest);
    let is_enough = |row: &&[&str; 4]| Version::parse(row[0]).is_some_and(|own| own.pair() >= wanted);
    let [torch, vision, audio, label] = RELEASES.iter().find(is_enough)?;
    let has_code = case.machine.capability().is_none_or(|gpu| (Capability::sm(37)..Capability::sm(90)).contains(&gpu));
    let has_driver = case.machine.cuda.as_ref().is_none_or(|cuda| cuda.major() >= 11);
    let is_pc = case.facts.host.processor.is_empty();
    if !is_pc || !has_code || !has_driver || case.python_in_text().is_some_and(|python| python < (3, 6)) {
        return None;
    }
    let is_there = case.facts.framework(name).is_some_and(|own| own.version == Some(format!("{torch}+{label}")));
    let again = if is_there { "--force-reinstall --no-deps " } else { "" };
    let arguments = format!(
        "{again}torch=={torch}+{label} torchvision=={vision}+{label} torchaudio=={audio} -f {}",
        requirement::index("torch_stable.html")
    );
    let description = "With the Python that runs your program, install the build for CUDA 11 of a PyTorch of its time";
    let install = pip::install(description, &Vec::from_iter(arguments.split(' ')));
    let newer = "An H100 or an RTX 50 needs today's PyTorch: in a new environment with Python 3.12, run `gpuwhy fix --install torch`";
    Some(Fix { replaces: true, ..Fix::new([install]).otherwise([Step::manual(newer)]) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vendors::nvidia::builds::catalogue::torch_labels_in_place_of;

    #[test]
    fn no_build_that_is_advised_is_one_that_the_index_is_said_to_lack() {
        for [torch, _, _, label] in RELEASES {
            assert_eq!(torch_labels_in_place_of(label, Version::parse(torch).unwrap().pair()), None, "{torch}");
        }
    }
}
