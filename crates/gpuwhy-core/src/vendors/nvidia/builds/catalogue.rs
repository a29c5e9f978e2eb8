//! What each release needs. `lab/catalogue` writes `catalogue.jsonl` from the real wheels for Linux on x86-64.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::{Deserialize, Deserializer};

use crate::advice::installer::requirement;
use crate::facts::{Arch, Code, Os, Reach};
use crate::package_id::PackageId;
use crate::vendors::nvidia::libraries;
use crate::version::{BuildCuda, Capability, Version};

#[derive(Clone, Debug, Deserialize)]
pub struct Release {
    pub framework: PackageId,
    pub package: String,
    pub version: Version,
    pub cuda: BuildCuda,
    /// The oldest that it accepts.
    pub cudnn: Option<Version>,
    #[serde(deserialize_with = "code")]
    pub code: Code,
    pub sonames: Vec<String>,
    /// The folders of NVIDIA's wheels that the loader searches for it.
    pub searches: Vec<String>,
    /// The versions of NVIDIA's wheels that it asks for, by name. They are not known for PyTorch's own index.
    pub wheels: BTreeMap<String, String>,
    pub pythons: String,
    pub platforms: String,
    pub glibc: Version,
    /// Where it is not on the default package index.
    #[serde(skip)]
    pub index: Option<String>,
}

fn architectures<'a>(words: impl Iterator<Item = &'a str>) -> Vec<Arch> {
    let arch = |word: &str| {
        let reach = [('a', Reach::Exact), ('f', Reach::Family)].into_iter().find(|(mark, _)| word.ends_with(*mark));
        let capability = Capability::sm(word.trim_end_matches(['a', 'f']).parse().ok()?);
        Some(Arch { capability, reach: reach.map_or(Reach::Plain, |(_, reach)| reach) })
    };
    words.filter_map(arch).collect()
}

pub(crate) fn code<'de, D: Deserializer<'de>>(input: D) -> Result<Code, D::Error> {
    #[derive(Deserialize)]
    struct Lists {
        machine: String,
        ptx: String,
    }
    let Lists { machine, ptx } = Lists::deserialize(input)?;
    Ok(Code { machine: architectures(machine.split(' ')), ptx: architectures(ptx.split(' ')) })
}

/// The builds of PyTorch 2 on its own index: the minor releases, their CUDA, and their machine code.
///
/// Sources: up to 2.14, the release compatibility and CUDA support matrices in PyTorch's `RELEASE.md`; after that,
/// `PYTORCH_RELEASES_CODE_CC` in `torch/cuda/__init__.py`. The matrices give no architectures before 2.9, so those
/// rows claim only what the same release's default wheel has, Blackwell for CUDA 12.8, and the Hopper
/// that PyTorch's `build_cuda.sh` adds for CUDA 11.8.
const TORCH_INDEX: &[(RangeInclusive<u32>, [u32; 2], &str)] = &[
    (0..=7, [11, 8], "50 60 70 75 80 86 90"),
    (6..=16, [12, 6], "50 60 70 75 80 86 90"),
    (7..=11, [12, 8], "75 80 86 90 100 120"),
    (9..=16, [13, 0], "75 80 86 90 100 120"),
];

/// Earlier CUDAs on that index, with the releases that have them.
/// Sources: from 1.12 on, the release compatibility matrix; before that, PyTorch's page of previous versions.
const PAST_TORCH_INDEX: &[(RangeInclusive<(u32, u32)>, &str)] = &[
    ((1, 8)..=(1, 10), "cu111"),
    ((1, 10)..=(1, 12), "cu113"),
    ((1, 12)..=(1, 13), "cu116"),
    ((1, 13)..=(2, 0), "cu117"),
    ((2, 1)..=(2, 5), "cu121"),
    ((2, 4)..=(2, 6), "cu124"),
];

/// Labels of a PyTorch release's builds, if it is known to have none with this one.
pub fn torch_labels_in_place_of(label: &str, release: (u32, u32)) -> Option<Vec<String>> {
    let current = TORCH_INDEX
        .iter()
        .map(|(minors, [major, minor], _)| ((2, *minors.start())..=(2, *minors.end()), format!("cu{major}{minor}")));
    let past = PAST_TORCH_INDEX.iter().map(|(releases, label)| (releases.clone(), (*label).to_owned()));
    let (own, others): (Vec<_>, Vec<_>) = current.chain(past).partition(|(releases, _)| releases.contains(&release));
    let lacks = others.iter().any(|(_, other)| other == label);
    (lacks && !own.is_empty()).then(|| own.into_iter().map(|(_, label)| label).sorted().collect())
}

/// The last cuDNN with code for GPUs below capability 7.5.
pub const LAST_CUDNN_FOR_OLD_GPUS: &str = "9.10.2.21";

pub fn is_new_cudnn(version: &Version) -> bool {
    version.pair() >= (9, 11)
}

/// Source: the wheels of cuDNN 9.28 for CUDA 13 and of 9.29 for CUDA 12.
pub fn code_of_new_cudnn() -> Code {
    Code { machine: architectures("75 80 90a 100f 120f".split(' ')), ptx: architectures("120f".split(' ')) }
}

pub fn torch_index((major, minor): (u32, u32)) -> String {
    requirement::index(&format!("cu{major}{minor}"))
}

static RELEASES: LazyLock<Vec<Release>> = LazyLock::new(|| {
    let parse = |row| serde_json::from_str(row).expect("the file is a constant");
    let mut releases: Vec<Release> = include_str!("catalogue.jsonl").lines().map(parse).collect();
    let is_torch_2 = |release: &&Release| release.package == "torch" && release.version.major() == 2;
    for default in Vec::from_iter(releases.iter().filter(is_torch_2).cloned()) {
        let rows = TORCH_INDEX.iter().filter(|(minors, ..)| minors.contains(&default.version.pair().1));
        let others = rows.filter(|(_, cuda, _)| default.cuda.pair() != (cuda[0], cuda[1]));
        releases.extend(others.map(|(_, cuda, machine)| Release {
            cuda: BuildCuda(Version::of(cuda)),
            // Each brings a cuDNN that has code for its own GPUs.
            cudnn: None,
            code: Code { machine: architectures(machine.split(' ')), ptx: Vec::new() },
            sonames: Vec::new(),
            wheels: BTreeMap::new(),
            index: Some(torch_index((cuda[0], cuda[1]))),
            ..default.clone()
        }));
    }
    releases
});

/// Whether a release has a CUDA build for a system at all.
/// Sources: TensorFlow's tested build configurations for Windows, and JAX's table of supported platforms.
pub fn is_built_for(os: Os, framework: PackageId, version: &Version) -> bool {
    match (os, framework.module()) {
        (Os::Windows, "tensorflow") => version.pair() <= (2, 10),
        (Os::Windows, "jax") => false,
        _ => true,
    }
}

/// The same releases, which are taken to have the same CUDA and GPU code. The default index has only CPU builds of PyTorch.
static WINDOWS_RELEASES: LazyLock<Vec<Release>> = LazyLock::new(|| {
    let built = RELEASES.iter().filter(|row| is_built_for(Os::Windows, row.framework, &row.version));
    let convert = |release: &Release| Release {
        sonames: release.sonames.iter().map(|soname| libraries::name_on(Os::Windows, soname)).collect(),
        searches: Vec::new(),
        index: (release.package == "torch").then(|| torch_index(release.cuda.pair())),
        ..release.clone()
    };
    built.filter(|row| row.platforms.contains("win-amd64") || row.package == "torch").map(convert).collect()
});

pub fn releases(os: Os) -> &'static [Release] {
    if os == Os::Windows { &WINDOWS_RELEASES } else { &RELEASES }
}

/// The rows of a version's minor release.
fn rows(os: Os, framework: PackageId, version: &Version) -> impl Iterator<Item = &'static Release> {
    releases(os).iter().filter(move |row| row.framework == framework && row.version.pair() == version.pair())
}

/// The row for a release and a major CUDA version: its own, or else the last of its minor release.
pub fn find(os: Os, framework: PackageId, version: &Version, cuda_major: u32) -> Option<&'static Release> {
    let rows = rows(os, framework, version).filter(|row| row.cuda.major() == cuda_major);
    rows.max_by_key(|row| (row.index.is_none(), row.version == *version, &row.version))
}

/// The row for a distribution on the default index: its own, or else the last of its minor release.
pub fn of_distribution(os: Os, name: &str, version: &Version) -> Option<&'static Release> {
    let rows = releases(os).iter().filter(|row| row.package == name && row.index.is_none());
    rows.filter(|row| row.version.pair() == version.pair()).max_by_key(|row| (row.version == *version, &row.version))
}

/// The row of a release's minor version that is built with exactly this CUDA.
pub fn build(framework: PackageId, version: &Version, cuda: &BuildCuda) -> Option<&'static Release> {
    rows(Os::Linux, framework, version).filter(|row| row.cuda.pair() == cuda.pair()).last()
}

/// The CUDA of a release's GPU wheel on the default index, where it has only one.
/// Sources, before the catalogue's first rows: TensorFlow's tested build configurations, and PyTorch's page of
/// previous versions.
pub fn usual_cuda(framework: PackageId, version: &Version) -> Option<BuildCuda> {
    let early: &[u32] = match (framework.module(), version.pair()) {
        ("tensorflow", (1, ..=4)) | ("torch", (0, 3)) => &[8, 0],
        ("tensorflow", (1, ..=12)) | ("torch", (0, 4) | (1, ..=1)) => &[9, 0],
        ("tensorflow", (1, _)) | ("torch", (1, 2)) => &[10, 0],
        ("torch", (1, ..=4)) => &[10, 1],
        ("torch", (1, ..=12)) => &[10, 2],
        ("jax" | "cupy", _) => return None,
        _ => return rows(Os::Linux, framework, version).find(|row| row.index.is_none()).map(|row| row.cuda.clone()),
    };
    Some(BuildCuda(Version::of(early)))
}

/// Architectures as PyTorch prints them: `sm_86` for machine code, and `compute_90` for PTX.
pub fn arch_list(list: &str) -> Code {
    let words = || list.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let with = |prefix| architectures(words().filter_map(|word| word.strip_prefix(prefix)));
    Code { machine: with("sm_"), ptx: with("compute_") }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::packages::pythons;

    #[test]
    fn the_python_that_is_advised_for_a_release_has_its_wheel() {
        let advised =
            releases(Os::Linux).iter().filter_map(|row| Some((row, pythons::for_release(&row.package, &row.version)?)));
        let advised = advised.collect_vec();
        assert!(advised.len() > 60);
        for (row, minor) in advised {
            assert!(row.pythons.split(' ').contains(&&*format!("3.{minor}")), "{} {}", row.package, row.version);
        }
    }
}
