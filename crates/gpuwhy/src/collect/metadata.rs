//! A Python distribution's metadata: its name, the requirements in `METADATA` and the lines of `RECORD`.
//!
//! Requirements are split and not validated. Installed wheels have lines that PEP 508 forbids, such as `>=1.8.*`, and
//! snapshots keep versions as the wheel spells them.

use std::io::{BufRead, BufReader, Read};

use gpuwhy_core::facts::Requirement;

use super::disk;

const LARGEST_HEADERS: u64 = 16 << 20;

pub fn normalise(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

/// The name, and what follows it.
fn split_name(requirement: &str) -> (&str, &str) {
    let requirement = requirement.trim();
    let end = requirement.find(|c: char| !c.is_alphanumeric() && !"-_.".contains(c));
    requirement.split_at(end.unwrap_or(requirement.len()))
}

/// The package that a requirement names, such as `jax` for `jax[cuda12]==0.4.30`.
pub fn name_in(requirement: &str) -> String {
    normalise(split_name(requirement).0)
}

/// The value of a `Requires-Dist` header.
pub struct RequiresDist(String);

impl RequiresDist {
    pub fn name(&self) -> String {
        name_in(&self.0)
    }

    fn is_for_extra(&self) -> bool {
        let Some((_, marker)) = self.0.split_once(';') else { return false };
        let marker = marker.replace(' ', "");
        marker.contains("extra==") || marker.contains("==extra")
    }

    /// The extra that it is for, in the usual spelling of that.
    pub fn extra(&self) -> Option<String> {
        let marker = self.0.split_once(';')?.1.replace(' ', "");
        Some(marker.split_once("extra==")?.1.split(['"', '\'']).nth(1)?.to_owned())
    }

    /// A URL in place of the versions is left out, since it may hold a password.
    pub fn parse(&self) -> Requirement {
        let (requirement, marker) = self.0.split_once(';').unwrap_or((&self.0, ""));
        let (name, rest) = split_name(requirement);
        let versions = rest.rsplit(']').next().unwrap_or(rest).replace(['(', ')', ' '], "");
        let versions = if versions.starts_with(['<', '>', '=', '~', '!']) { versions } else { String::new() };
        Requirement { name: normalise(name), versions, conditional: !marker.trim().is_empty() }
    }
}

/// The requirements in a `.dist-info` folder, with those of its extras. The long description is not read.
pub fn all_requirements(folder: &str) -> impl Iterator<Item = RequiresDist> + use<> {
    let file = disk::open(&format!("{folder}/METADATA")).into_iter();
    let lines = file.flat_map(|file| BufReader::new(file.take(LARGEST_HEADERS)).split(b'\n')).map_while(Result::ok);
    let headers = lines.take_while(|line| !matches!(&line[..], b"" | b"\r"));
    headers.filter_map(|line| Some(RequiresDist(String::from_utf8_lossy(line.strip_prefix(b"Requires-Dist:")?).into())))
}

/// The requirements that hold when no extra is asked for.
pub fn requirements(folder: &str) -> impl Iterator<Item = RequiresDist> + use<> {
    all_requirements(folder).filter(|requirement| !requirement.is_for_extra())
}

/// The path and the size in a line of a `RECORD`, which is `path,hash,size`. Only the path can hold a comma.
pub fn record_line(line: &str) -> Option<(&str, Option<u64>)> {
    let mut commas = memchr::memrchr_iter(b',', line.as_bytes());
    let (size, path) = (&line[commas.next()? + 1..], &line[..commas.next()?]);
    Some((path.trim_matches('"'), size.parse().ok()))
}

#[cfg(test)]
mod tests {
    use super::RequiresDist;

    #[test]
    fn requirements_in_old_new_and_forbidden_spellings() {
        for (line, name, versions) in [
            (" torch (==2.5.1)", "torch", "==2.5.1"),
            (" nvidia_cudnn_cu12 <10.0,>=9.1 ; extra == 'x'", "nvidia-cudnn-cu12", "<10.0,>=9.1"),
            (" cuda-toolkit[cudart,cufft]==13.2.2", "cuda-toolkit", "==13.2.2"),
            (" torch (>=1.8.*)", "torch", ">=1.8.*"),
            (" torch @ https://me:pw@example.org/torch.whl", "torch", ""),
        ] {
            let found = RequiresDist(line.into()).parse();
            assert_eq!((&*found.name, &*found.versions), (name, versions));
        }
    }
}
