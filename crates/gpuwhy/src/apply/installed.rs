//! The packages in a folder, by the records that pip, uv and conda keep.

use std::collections::BTreeMap;

use gpuwhy_core::text::{encode, file_name, parent};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::tree::{Relative, Tree};
use crate::collect::disk::{self, path_of};
use crate::collect::metadata::{self, name_in, normalise, record_line};

/// Paths, each with its size where that is known.
pub type Listing = BTreeMap<String, Option<u64>>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Release {
    pub name: String,
    pub version: String,
}

impl Release {
    pub fn new(name: &str, version: &str) -> Self {
        Self { name: normalise(name), version: version.to_lowercase() }
    }

    /// From the name of a wheel or of a metadata folder, such as `numpy-2.1.0.dist-info`.
    pub fn of_file(path: &str) -> Self {
        let name = file_name(path).trim_end_matches(".dist-info").trim_end_matches(".egg-info");
        let mut parts = name.split('-');
        Self::new(parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }
}

#[derive(Clone)]
pub struct Package {
    pub release: Release,
    /// Its `.dist-info` or `.egg-info` folder, or its file in `conda-meta`, as a path of the tree.
    pub metadata: String,
}

fn text(path: &str) -> String {
    encode(&disk::bytes(path, 256 << 20).unwrap_or_default())
}

impl Package {
    /// `None` unless `path` is a package's metadata. pip renames what it is about to remove to start with `~`.
    pub fn at(path: &str) -> Option<Self> {
        if let Some(record) = path.strip_prefix("conda-meta/").and_then(|name| name.strip_suffix(".json")) {
            let mut parts = record.rsplitn(3, '-').skip(1);
            let (version, name) = (parts.next()?, parts.next()?);
            return Some(Self { release: Release::new(name, version), metadata: path.into() });
        }
        let is_metadata = path.ends_with(".dist-info") || path.ends_with(".egg-info");
        if !is_metadata || !parent(path).ends_with("-packages") || file_name(path).starts_with('~') {
            return None;
        }
        Some(Self { release: Release::of_file(path), metadata: path.into() })
    }

    pub fn is_condas(&self) -> bool {
        self.metadata.ends_with(".json")
    }

    /// The file that lists the others.
    pub fn record(&self) -> String {
        if self.is_condas() {
            return self.metadata.clone();
        }
        let name = if self.metadata.ends_with(".dist-info") { "RECORD" } else { "installed-files.txt" };
        format!("{}/{name}", self.metadata)
    }

    fn conda_list(&self, root: &str, key: &str) -> Vec<String> {
        let record: Value = serde_json::from_str(&text(&format!("{root}/{}", self.metadata))).unwrap_or_default();
        record[key].as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// Every file that it has installed under `root`, with its metadata.
    pub fn files(&self, root: &str) -> Listing {
        let metadata = format!("{root}/{}", self.metadata);
        let mut files = Listing::new();
        if self.is_condas() {
            files.extend(self.conda_list(root, "files").iter().map(|path| (format!("{root}/{path}"), None)));
            files.insert(metadata, None);
        } else {
            files.extend(disk::children(&metadata).into_iter().map(|path| (path, None)));
            for line in text(&format!("{root}/{}", self.record())).lines() {
                let (folder, path, size) = match record_line(line) {
                    Some((path, size)) => (parent(&metadata), path, size),
                    None => (metadata.as_str(), line, None),
                };
                files.insert(disk::text_of(path_of(folder).join(path_of(path))), size);
            }
        }
        let mut relative = Relative::to(root);
        files.into_iter().filter_map(|(path, size)| Some((relative.of(&path)?, size))).collect()
    }

    /// Whether each file whose size it has recorded is there, with that size.
    pub fn is_whole(&self, root: &str) -> bool {
        let has = |path: &str, size: u64| {
            path_of(&format!("{root}/{path}")).metadata().is_ok_and(|found| found.len() == size)
        };
        let files = self.files(root);
        files.iter().all(|(path, size)| path.ends_with(".pyc") || size.is_none_or(|size| has(path, size)))
    }

    /// The names of the packages that it needs, without those of its extras.
    pub fn requires(&self, root: &str) -> Vec<String> {
        if self.is_condas() {
            return self.conda_list(root, "depends").iter().map(|requirement| name_in(requirement)).collect();
        }
        metadata::requirements(&format!("{root}/{}", self.metadata)).map(|line| line.name()).collect()
    }
}

pub fn packages(tree: &Tree) -> Vec<Package> {
    tree.keys().filter_map(|path| Package::at(path)).collect()
}

/// The files of all these packages.
pub fn files_of<'a>(packages: impl IntoIterator<Item = &'a Package>, root: &str) -> Listing {
    packages.into_iter().flat_map(|package| package.files(root)).collect()
}
