//! What a library's file name says about the CUDA that it belongs to.

use crate::facts::{stem, suffix};
use crate::text::{file_name, unique};
use crate::vendors::nvidia::libraries;
use crate::version::Version;

/// One of CUDA's libraries, under its name on Linux or on Windows.
pub struct LibraryName<'a> {
    pub file: &'a str,
    /// "cudnn" for each of cuDNN's parts.
    pub family: String,
    /// As Linux would number it.
    pub suffix: Option<Version>,
}

impl<'a> LibraryName<'a> {
    pub fn named(path: &'a str) -> Option<Self> {
        let file = file_name(path);
        if file == libraries::ZLIB {
            return Some(Self { file, family: "zlib".into(), suffix: None });
        }
        let (stem, suffix) = (stem(file.trim_end_matches(".dylib")).split('.').next()?, suffix(file));
        let known =
            (file.starts_with("lib") || suffix.is_some()) && libraries::wheel(&format!("lib{stem}.so")).is_some();
        known.then(|| Self { file, family: stem.split(['_', '-']).next().unwrap_or(stem).into(), suffix })
    }

    /// Whether this is its name in a CUDA release. `None` if the name does not follow CUDA's.
    pub fn belongs_to(&self, cuda: (u32, u32)) -> Option<bool> {
        if ["cudnn", "nccl", "nvshmem", "cusparseLt", "nvToolsExt"].contains(&&*self.family) {
            return None;
        }
        let (own, theirs) = (self.suffix.as_ref()?, suffix(&libraries::soname(&self.family, cuda))?);
        Some(if cuda.0 >= 11 { own.major() == theirs.major() } else { *own == theirs })
    }

    /// The CUDA releases that have a library of this name, as "10.1" or "12".
    pub fn releases(&self) -> Vec<String> {
        let exact = [(7, 5), (8, 0), (9, 0), (9, 1), (9, 2), (10, 0), (10, 1), (10, 2)].into_iter();
        let all = exact.chain([(11, 0), (11, 8), (12, 0), (13, 0)]).filter(|cuda| self.belongs_to(*cuda) == Some(true));
        unique(all.map(|(major, minor)| if major < 11 { format!("{major}.{minor}") } else { major.to_string() }))
    }
}
