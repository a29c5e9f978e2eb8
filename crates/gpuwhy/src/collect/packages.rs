//! The installed packages that bear on the GPU, from their metadata folders.

use std::collections::BTreeMap;

use gpuwhy_core::facts::{Dependent, Distribution};
use gpuwhy_core::registry::matters;
use gpuwhy_core::version::Version;
use log::debug;

use super::disk;
use super::metadata::{self, normalise};

/// Each site with each name in it, in the order of `sites`.
fn entries(sites: &[String]) -> impl Iterator<Item = (&String, String)> {
    sites.iter().flat_map(|site| disk::list(site).into_iter().map(move |entry| (site, entry)))
}

/// Those among the names in a site that bear on the GPU.
pub fn installed(site: &str, entries: &[String]) -> Vec<Distribution> {
    let packages = entries.iter().filter_map(|entry| named(site, entry)).filter(|package| matters(&package.name));
    packages.map(with_details).inspect(|package| debug!("{site} has {} {}", package.name, package.version)).collect()
}

/// What the name of a metadata folder says.
pub fn named(site: &str, entry: &str) -> Option<Distribution> {
    let stem = entry.strip_suffix(".dist-info").or(entry.strip_suffix(".egg-info"))?;
    let (name, rest) = stem.split_once('-')?;
    let (version, metadata) = (rest.split('-').next()?.to_owned(), format!("{site}/{entry}"));
    Some(Distribution { name: normalise(name), version, metadata, ..Distribution::default() })
}

/// Adds what the files in that folder say.
pub fn with_details(mut package: Distribution) -> Distribution {
    let metadata = &package.metadata;
    // NVIDIA's wheels require nothing that a rule asks about, and suit any Python.
    if !package.name.starts_with("nvidia-") {
        package.requires = required_versions(metadata);
        package.python = disk::read(&format!("{metadata}/WHEEL")).and_then(|text| built_for(&text));
    }
    package.installer = disk::read(&format!("{metadata}/INSTALLER")).map(|text| text.trim().to_owned());
    package
}

/// From the middle part of tags such as `cp312-cp312-win_amd64`. `abi3` and `none` there suit many versions.
fn built_for(wheel: &str) -> Option<Version> {
    let version = |tag: &str| {
        let digits = tag.split('-').nth(1)?.strip_prefix("cp")?.trim_end_matches(char::is_alphabetic);
        let (major, minor) = digits.split_at_checked(1)?;
        Some(Version::of(&[major.parse().ok()?, minor.parse().ok()?]))
    };
    let mut versions = wheel.lines().filter_map(|line| line.strip_prefix("Tag:")).map(version);
    versions.next()?.filter(|first| versions.all(|other| other.as_ref() == Some(first)))
}

/// The first versions that a package gives for each of those that bear on the GPU.
fn required_versions(folder: &str) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for requirement in metadata::all_requirements(folder).map(|line| line.parse()) {
        if matters(&requirement.name) && !requirement.versions.is_empty() {
            found.entry(requirement.name).or_insert(requirement.versions);
        }
    }
    found
}

/// Every package that requires a framework, an add-on or one of NVIDIA's libraries.
pub fn dependents(sites: &[String]) -> Vec<Dependent> {
    entries(sites).filter_map(|(site, entry)| dependent(site, &entry)).collect()
}

fn dependent(site: &str, entry: &str) -> Option<Dependent> {
    let (name, version) = entry.strip_suffix(".dist-info")?.split_once('-')?;
    let name = Some(normalise(name)).filter(|name| !name.starts_with("nvidia-") && name != "cuda-toolkit")?;
    let requires: Vec<_> = metadata::requirements(&format!("{site}/{entry}"))
        .map(|line| line.parse())
        .filter(|requirement| matters(&requirement.name) && !["numpy", "protobuf"].contains(&&*requirement.name))
        .collect();
    (!requires.is_empty()).then(|| Dependent { name, version: version.to_owned(), requires })
}

#[cfg(test)]
mod tests {
    use super::{built_for, dependents};

    #[test]
    fn a_wheel_has_a_python_only_if_all_its_tags_name_it() {
        let of = |tags: &str| built_for(&format!("Wheel-Version: 1.0\nTag: {tags}\r\n")).map(|version| version.short());
        assert_eq!(of("cp312-cp312-linux_x86_64\nTag: cp312-cp312-manylinux2014_x86_64").as_deref(), Some("3.12"));
        assert_eq!(of("cp27-cp27mu-manylinux1_x86_64").as_deref(), Some("2.7"));
        for tags in ["py3-none-any", "cp310-abi3-win_amd64", "cp39-cp39-any\nTag: cp310-cp310-any", "cp-cpé-", ""] {
            assert_eq!(of(tags), None, "{tags}");
        }
    }

    #[test]
    fn a_dependent_has_what_it_always_requires_of_the_frameworks() {
        let site = tempfile::tempdir().unwrap();
        let headers = "Name: x\r\nRequires-Dist: torch==2.14.0\r\nRequires-Dist: requests\r\nRequires-Dist: cupy_cuda13x\r\n\
            Requires-Dist: jax; extra == 'jax'\r\n\r\nRequires-Dist: keras";
        for (folder, text) in [("Some_Server-1.2.dist-info", headers), ("plain-1.dist-info", "Requires-Dist: numpy")] {
            std::fs::create_dir(site.path().join(folder)).unwrap();
            std::fs::write(site.path().join(folder).join("METADATA"), text).unwrap();
        }
        let [found] = &dependents(&[crate::collect::disk::text_of(site.path())])[..] else { panic!("not one") };
        let requires: Vec<String> =
            found.requires.iter().map(|needed| format!("{}{}", needed.name, needed.versions)).collect();
        assert_eq!((&*found.name, &*found.version), ("some-server", "1.2"));
        assert_eq!(requires, ["torch==2.14.0", "cupy-cuda13x"]);
    }
}
