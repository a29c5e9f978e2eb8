//! What a change of build does to the packages that require the framework.

use std::str::FromStr;

use pep440_rs::VersionSpecifiers;

use crate::facts::{Dependent, Install, Os, Requirement};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::text::{and_list, unique};
use crate::vendors::nvidia::builds::catalogue::Release;
use crate::version::Version;

/// Whether a version is outside a requirement. Labels such as `+cu124` and `.dev1` are left out of it.
pub fn outside(version: &str, wanted: Option<&str>) -> bool {
    let version = Version::parse(version).and_then(|version| pep440_rs::Version::from_str(&version.to_string()).ok());
    let plain = wanted.filter(|wanted| !wanted.contains("dev")).and_then(|wanted| wanted.split('+').next());
    let wanted = plain.and_then(|wanted| VersionSpecifiers::from_str(wanted).ok());
    version.zip(wanted).is_some_and(|(version, wanted)| !wanted.contains(&version))
}

/// The requirements that hold today, of the packages that stay. One that is not met is not ours to break.
fn requirements<'a>(case: &Case<'a>, name: PackageId) -> Vec<(&'a Dependent, &'a Requirement)> {
    let holds = |required: &Requirement| match case.facts.distribution(&required.name) {
        Some(package) => !outside(&package.version, Some(&required.versions)),
        None => !required.conditional && case.facts.framework(name).is_none(),
    };
    // The framework's parts and add-ons are replaced along with it.
    let follows = |other: &str| case.package(name).is_part(other) || case.about(name).add_ons.contains(&other);
    let staying = case.facts.dependents.iter().filter(|dependent| !follows(&dependent.name));
    let all = staying.flat_map(|dependent| dependent.requires.iter().map(move |required| (dependent, required)));
    all.filter(|(_, required)| holds(required)).collect()
}

/// The CUDA in a name such as `cupy-cuda13x`, `jax-cuda12-plugin` or `nvidia-cudnn-cu12`.
fn cuda_in(package: &str) -> Option<u32> {
    let (_, rest) = package.split_once("-cuda1").or(package.split_once("-cu1"))?;
    Some(10 + rest.chars().next()?.to_digit(10)?)
}

/// The one version of the framework that a package asks for, where it asks for one.
pub fn pinned(case: &Case, name: PackageId) -> Option<Version> {
    let all = requirements(case, name).into_iter().map(|(_, required)| required);
    let mut own = all.filter(|required| case.package(name).is_part(&required.name) && !required.versions.contains('*'));
    own.find_map(|required| Version::parse(required.versions.strip_prefix("==")?))
}

/// The requirements that `version` of this release would no longer meet.
pub fn broken<'a>(case: &Case<'a>, release: &Release, version: &Version) -> Vec<(&'a Dependent, &'a Requirement)> {
    let (name, cuda) = (release.framework, release.cuda.major());
    let is_broken = |(dependent, required): &(&Dependent, &Requirement)| {
        let other_cuda = cuda_in(&required.name).is_some_and(|theirs| theirs != cuda);
        if case.package(name).is_part(&required.name) {
            return other_cuda || outside(&version.to_string(), Some(&required.versions));
        }
        // Another framework's own needs are seen to where the stack is chosen.
        let is_framework = case.packages.ids().any(|other| case.package(other).is_part(&dependent.name));
        other_cuda && !is_framework && shares_cudnn(case, name) && required.name.starts_with("nvidia-cudnn")
    };
    requirements(case, name).into_iter().filter(is_broken).collect()
}

/// What to add to the step that installs this build. It is empty, or starts with a full stop.
pub fn warning(case: &Case, release: &Release, version: &Version) -> String {
    let title = |dependent: &Dependent| format!("{} {}", dependent.name, dependent.version);
    let broken = broken(case, release, version);
    let mut warning = String::new();
    let describe = |(dependent, required): &(&Dependent, &Requirement)| {
        format!("{} (it requires `{}{}`)", title(dependent), required.name, required.versions)
    };
    if !broken.is_empty() {
        warning += &format!(". THIS BREAKS {}", and_list(broken.iter().map(describe)));
    }
    // A package that pins the framework is compiled against it, and so mostly against its CUDA too.
    let (name, new) = (release.framework, release.cuda.major());
    let pinning = requirements(case, name).into_iter().filter(|(dependent, required)| {
        let is_named = broken.iter().any(|(other, _)| other.name == dependent.name);
        let is_pin = required.versions.starts_with("==") || required.versions.starts_with("~=");
        required.name == release.package && is_pin && !is_named
    });
    let titles = unique(pinning.map(|(dependent, _)| title(dependent)));
    let old = case.facts.framework(name).and_then(Install::cuda).map_or(new, |cuda| cuda.major());
    if old != new && case.about(name).builds.has_own_index && !titles.is_empty() {
        let titles = and_list(titles);
        warning += &format!(". {titles} may be built for CUDA {old}, and would then need a build for CUDA {new} too");
    }
    warning
}

/// Whether a package takes cuDNN and NCCL from the wheels whose files all packages share.
pub fn shares_cudnn(case: &Case, name: PackageId) -> bool {
    case.about(name).builds.shares_cudnn
}

/// Whether it takes them from there on this system. A build from a package's own index has them inside it on Windows.
pub fn takes_shared_wheels(case: &Case, name: PackageId) -> bool {
    shares_cudnn(case, name) && !(case.os() == Os::Windows && case.about(name).builds.has_own_index)
}
