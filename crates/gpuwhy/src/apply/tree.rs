//! What an environment's folders hold, in enough detail to tell later what has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;

use fs_err as fs;
use gpuwhy_core::text::{file_name, parent};
use serde::{Deserialize, Serialize};

use crate::collect::disk;
use crate::collect::os::{self, places};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Folder,
    Link(String),
    /// Its size, the second of its last change, and its inode.
    File(u64, i64, u64),
}

/// By path from the environment's folder.
pub type Tree = BTreeMap<String, Entry>;

/// What was at each path before, and after.
pub type Changes = BTreeMap<String, (Option<Entry>, Option<Entry>)>;

pub fn entry(path: &str) -> Option<Entry> {
    let found = disk::path_of(path).symlink_metadata().ok()?;
    let (changed, number) = os::stamp(&found);
    Some(match found.is_symlink().then(|| fs::read_link(disk::path_of(path)).ok()).flatten() {
        Some(target) => Entry::Link(disk::text_of(target)),
        None if found.is_dir() => Entry::Folder,
        None => Entry::File(found.len(), changed, number),
    })
}

/// Like `==`, but for an environment that may have been copied or put into an image since, which gives new inodes.
pub fn alike(a: Option<&Entry>, b: Option<&Entry>) -> bool {
    match (a, b) {
        (Some(Entry::File(size, time, _)), Some(Entry::File(other_size, other_time, _))) => {
            (size, time) == (other_size, other_time)
        }
        _ => a == b,
    }
}

pub fn scan(prefix: &str) -> io::Result<Tree> {
    // A virtual environment can share its folder with the user's project, and conda's base with other environments.
    let conda = disk::is_folder(&format!("{prefix}/conda-meta"));
    let is_condas = |name: &str| !name.starts_with('.') && !["envs", "pkgs"].contains(&name);
    let is_installers = |name: &str| places::INSTALLED.contains(&name.to_lowercase().as_str());
    let belongs = |name: &String| if conda { is_condas(name) } else { is_installers(name) };
    let mut queue: Vec<String> = disk::list(prefix).into_iter().filter(belongs).collect();
    let mut tree = Tree::new();
    while let Some(path) = queue.pop() {
        let full = format!("{prefix}/{path}");
        // conda appends to its history, which stays a true account of what happened.
        if path == "conda-meta/history" {
            continue;
        }
        let Some(found) = entry(&full) else { continue };
        if found == Entry::Folder {
            match fs::read_dir(disk::path_of(&full)) {
                Ok(children) => {
                    queue.extend(children.flatten().map(|child| format!("{path}/{}", disk::text_of(child.file_name()))))
                }
                // What this user cannot read, an installer of theirs cannot change.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                Err(error) => return Err(error),
            }
        }
        tree.insert(path, found);
    }
    Ok(tree)
}

/// The folders that hold these paths, at any depth.
pub fn folders_of<'a>(paths: impl IntoIterator<Item = &'a String>) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for path in paths {
        let mut rest = path.as_str();
        while let Some((folder, _)) = rest.rsplit_once('/').filter(|(folder, _)| !folders.contains(*folder)) {
            folders.insert(folder.to_owned());
            rest = folder;
        }
    }
    folders
}

pub fn is_bytecode(path: &str) -> bool {
    path.ends_with(".pyc") || path.ends_with("/__pycache__")
}

/// The module that a file of bytecode is made from: `a/b.py` for `a/__pycache__/b.cpython-312.pyc` and for `a/b.pyc`.
pub fn source_of(path: &str) -> Option<String> {
    let stem = path.strip_suffix(".pyc")?;
    match parent(stem).strip_suffix("/__pycache__") {
        Some(folder) => Some(format!("{folder}/{}.py", file_name(stem).split('.').next()?)),
        None => Some(format!("{stem}.py")),
    }
}

/// Turns full paths into those of a tree, which have no `..` and lead through no link.
pub struct Relative {
    prefix: String,
    real_folders: HashMap<String, String>,
}

impl Relative {
    pub fn to(prefix: &str) -> Self {
        Self { prefix: format!("{}/", disk::real(prefix).trim_end_matches('/')), real_folders: HashMap::new() }
    }

    /// `None` for a path outside the environment. The file and its folders need not exist.
    pub fn of(&mut self, path: &str) -> Option<String> {
        let folder = self.real_folder(parent(path));
        format!("{folder}/{}", file_name(path)).strip_prefix(&self.prefix).map(str::to_owned)
    }

    fn real_folder(&mut self, folder: &str) -> String {
        if let Some(known) = self.real_folders.get(folder) {
            return known.clone();
        }
        let real = if disk::exists(folder) || parent(folder).len() >= folder.len() {
            disk::real(folder)
        } else {
            format!("{}/{}", self.real_folder(parent(folder)), file_name(folder))
        };
        self.real_folders.insert(folder.to_owned(), real.clone());
        real
    }
}
