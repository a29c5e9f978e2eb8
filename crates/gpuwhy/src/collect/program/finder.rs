//! Which file an `import` reaches, found as Python's path finder does.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use gpuwhy_core::facts::Python;

use crate::collect::disk;
use crate::collect::inventory::Inventory;
use crate::collect::os::OS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// The program's own code.
    Own,
    Installed,
    /// It comes with Python.
    Standard,
}

#[derive(Clone, Debug)]
pub struct Found {
    /// `None` for a folder without `__init__.py`.
    pub file: Option<String>,
    /// Where its submodules are.
    pub folders: Vec<String>,
    pub origin: Origin,
}

pub struct Finder {
    /// `sys.path`, and then the folders of what is installed with `pip install -e`.
    roots: Vec<(String, Origin)>,
    standard: Vec<String>,
    listings: Mutex<HashMap<String, Arc<Vec<String>>>>,
}

impl Finder {
    /// `standard` are the modules that come with Python and that no file need show.
    pub fn new(python: &Python, standard: Vec<String>, inventory: &Inventory) -> Self {
        let origin = |entry: &str| {
            if entry.ends_with("-packages") || entry.ends_with(".egg") {
                Origin::Installed
            } else if entry.ends_with("/lib-dynload")
                || entry.ends_with("/DLLs")
                || disk::exists(&format!("{entry}/os.py"))
            {
                Origin::Standard
            } else {
                Origin::Own
            }
        };
        let mut roots: Vec<_> = python.path.iter().map(|entry| (entry.clone(), origin(entry))).collect();
        for contents in inventory.all() {
            if roots.iter().all(|(root, _)| *root != contents.site) {
                roots.push((contents.site.clone(), Origin::Own));
            }
        }
        Self { roots, standard, listings: Mutex::default() }
    }

    fn list(&self, folder: &str) -> Arc<Vec<String>> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(listings.entry(folder.to_owned()).or_insert_with(|| Arc::new(disk::list(folder))))
    }

    /// A package comes first, then a compiled module, then source. Bare folders count only if none of those is found.
    fn among<'a>(&self, folders: impl Iterator<Item = (&'a String, Origin)>, name: &str) -> Option<Found> {
        let (ending, _) = OS.extension();
        let mut bare: Option<Found> = None;
        for (folder, origin) in folders {
            let (names, path) = (self.list(folder), format!("{folder}/{name}"));
            let has = |wanted: &str| names.binary_search_by(|entry| entry.as_str().cmp(wanted)).is_ok();
            let is_compiled = |entry: &&String| {
                entry
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.starts_with('.') && rest.rsplit('.').next() == Some(ending))
            };
            let init = format!("{path}/__init__.py");
            if has(name) && disk::exists(&init) {
                return Some(Found { file: Some(init), folders: vec![path], origin });
            } else if let Some(file) = names.iter().find(is_compiled) {
                return Some(Found { file: Some(format!("{folder}/{file}")), folders: Vec::new(), origin });
            } else if has(&format!("{name}.py")) {
                return Some(Found { file: Some(format!("{path}.py")), folders: Vec::new(), origin });
            } else if has(name) && disk::is_folder(&path) {
                bare.get_or_insert(Found { file: None, folders: Vec::new(), origin }).folders.push(path);
            }
        }
        bare
    }

    /// `added` are the folders that the program has put on `sys.path`.
    pub fn top_level(&self, name: &str, added: &[String]) -> Option<Found> {
        let roots = self.roots.iter().map(|(root, origin)| (root, *origin));
        let found = self.among(roots.chain(added.iter().map(|folder| (folder, Origin::Own))), name);
        let is_standard = self.standard.iter().any(|standard| standard == name);
        match found {
            Some(found) if found.file.is_some() || !is_standard => Some(found),
            _ => is_standard.then_some(Found { file: None, folders: Vec::new(), origin: Origin::Standard }),
        }
    }

    pub fn inside(&self, package: &Found, name: &str) -> Option<Found> {
        self.among(package.folders.iter().map(|folder| (folder, package.origin)), name)
    }
}
