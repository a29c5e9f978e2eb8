//! Whether two frameworks can have the versions of NVIDIA's wheels that each asks for.

use std::collections::BTreeMap;

use crate::model::Case;
use crate::package_id::PackageId;
use crate::vendors::nvidia::builds::catalogue::Release;
use crate::vendors::nvidia::builds::dependents::outside;
use crate::version::Version;

/// How two builds' requirements of NVIDIA's wheels conflict. The worst comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clash {
    None,
    /// One needs a newer library than the other pins. An installer refuses the two together. Taken one after the
    /// other they work, since NVIDIA's libraries stay compatible within a major version.
    Newer,
    /// Whichever is installed last can leave the other with a library that is too old.
    Hard,
}

/// What a build asks of NVIDIA's wheels.
pub struct Pins<'a> {
    versions: Vec<(&'a str, &'a str)>,
    /// It pins every one of them, to versions that are not known.
    unknown: bool,
}

fn of_nvidia(requires: &BTreeMap<String, String>) -> impl Iterator<Item = (&str, &str)> {
    let pairs = requires.iter().map(|(name, versions)| (name.as_str(), versions.as_str()));
    pairs.filter(|(name, _)| name.starts_with("nvidia-") || *name == "cuda-toolkit")
}

fn exact(versions: &str) -> Option<Version> {
    Version::parse(versions.strip_prefix("==").filter(|version| !version.contains('*'))?)
}

fn mentioned(versions: &str) -> impl Iterator<Item = &str> {
    versions.split(',').map(|clause| clause.trim_start_matches(['<', '>', '=', '~', '!']).trim_end_matches(".*"))
}

fn clash(ours: &str, theirs: &str) -> Clash {
    let suits_both = |version: &str| !outside(version, Some(ours)) && !outside(version, Some(theirs));
    if ours == theirs || mentioned(ours).chain(mentioned(theirs)).any(suits_both) {
        return Clash::None;
    }
    let is_below = |pin: &str, range: &str| {
        let Some((pin, lowest)) = exact(pin).zip(mentioned(range).filter_map(Version::parse).min()) else {
            return false;
        };
        exact(range).is_none() && pin < lowest && pin.major() == lowest.major()
    };
    if is_below(ours, theirs) || is_below(theirs, ours) { Clash::Newer } else { Clash::Hard }
}

impl<'a> Pins<'a> {
    pub fn of_release(release: &'a Release) -> Self {
        Self { versions: of_nvidia(&release.wheels).collect(), unknown: release.index.is_some() }
    }

    pub fn of_installed(case: &Case<'a>, name: PackageId) -> Self {
        let own = case.facts.distributions.iter().filter(|package| case.package(name).is_part(&package.name));
        Self { versions: own.flat_map(|package| of_nvidia(&package.requires)).collect(), unknown: false }
    }

    fn has_exact(&self) -> bool {
        self.versions.iter().any(|(_, versions)| exact(versions).is_some())
    }

    pub fn clash(&self, other: &Self) -> Clash {
        if (self.unknown && other.has_exact()) || (other.unknown && self.has_exact()) {
            return Clash::Hard;
        }
        let with_other = |(name, ours): &(&str, &str)| {
            other.versions.iter().find(|(theirs, _)| theirs == name).map(|(_, theirs)| clash(ours, theirs))
        };
        self.versions.iter().filter_map(with_other).max().unwrap_or(Clash::None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_higher_minimum_is_a_mild_clash() {
        assert_eq!(clash("==2.27.5", "<3.0,>=2.18.1"), Clash::None);
        assert_eq!(clash("~=9.0", "<10.0,>=9.10.2.21"), Clash::None);
        assert_eq!(clash("==2.27.5", "<3.0,>=2.30.7"), Clash::Newer);
        assert_eq!(clash("==12.5.82", "==12.8.93"), Clash::Hard);
        assert_eq!(clash("==9.1.0.70", "<9.0,>=8.9"), Clash::Hard);
    }
}
