//! Which of the changes to an environment are a fix's own. A user may save and install things while it runs.

use std::collections::{BTreeSet, HashSet};
use std::io;

use serde::{Deserialize, Serialize};

use super::files::FOLDER;
use super::installed::{self, Listing, Package, Release};
use super::tree::{self, Changes, Entry, Tree, folders_of, is_bytecode, source_of};
use crate::collect::disk;

/// What steps are about to change. It is saved before they run, so that it is known after a kill.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claims {
    pub writes: Listing,
    pub removes: BTreeSet<String>,
    /// The releases that get installed. Whatever their records list counts as written.
    pub releases: BTreeSet<Release>,
    /// An installer is at work whose files are not known beforehand, as conda's are not. Any new file that no other
    /// package lists may then be its.
    pub unlisted: bool,
}

/// The changes to an environment, sorted by who made them.
#[derive(Default)]
pub struct Attributed {
    pub ours: Changes,
    /// Those of `ours` that are not known to be as a step wrote them.
    pub doubtful: BTreeSet<String>,
    /// The files that somebody else changed.
    pub theirs: Vec<String>,
}

/// pip moves what it removes into a folder such as `~orch`, which stays if pip is stopped.
fn is_in_pips_stash(path: &str) -> bool {
    path.contains("/~")
}

impl Claims {
    pub fn add(&mut self, more: &Self) {
        self.writes.extend(more.writes.clone());
        self.removes.extend(more.removes.iter().cloned());
        self.releases.extend(more.releases.iter().cloned());
        self.unlisted |= more.unlisted;
    }

    /// For a record that has none: what the fix kept and downloaded shows which packages it was changing.
    pub fn inferred(prefix: &str, folder: &str, now: &Tree) -> io::Result<Self> {
        let kept = tree::scan(&format!("{folder}/kept"))?;
        let downloads = format!("{prefix}/{FOLDER}/downloads");
        let downloaded = [disk::list(&format!("{downloads}/wheels")), disk::list(&format!("{downloads}/unpacked"))];
        let by_conda = installed::packages(now).into_iter().filter(Package::is_condas);
        let mut releases: BTreeSet<Release> = downloaded.iter().flatten().map(|name| Release::of_file(name)).collect();
        releases.extend(installed::packages(&kept).into_iter().chain(by_conda).map(|package| package.release));
        let removes = kept.into_iter().filter(|(_, entry)| *entry != Entry::Folder).map(|(path, _)| path).collect();
        Ok(Self { writes: Listing::new(), removes, releases, unlisted: true })
    }

    /// Whether a step writes or removes this file, or the module whose bytecode it is.
    pub fn covers(&self, path: &str) -> bool {
        let names = |path: &str| self.writes.contains_key(path) || self.removes.contains(path);
        names(path) || source_of(path).is_some_and(|source| names(&source))
    }

    /// A new inode alone counts only for a claimed file, since a copy of the environment has new ones throughout.
    fn has_changed(&self, path: &str, before: &Tree, now: &Tree) -> bool {
        let (old, new) = (before.get(path), now.get(path));
        old != new && (!tree::alike(old, new) || self.covers(path))
    }

    /// Whether a written file's size shows an edit. An installer that is stopped leaves a new file too short.
    fn has_other_size(&self, path: &str, old: Option<&Entry>, new: Option<&Entry>) -> bool {
        match (self.writes.get(path), new) {
            (Some(Some(claimed)), Some(Entry::File(size, ..))) => size > claimed || (size < claimed && old.is_some()),
            _ => false,
        }
    }

    /// The same claims with the files of the claimed releases that have been installed, and the other packages.
    fn with_records(&self, prefix: &str, before: &Tree, now: &Tree) -> (Self, Vec<Package>) {
        let (ours, others): (Vec<_>, Vec<_>) = installed::packages(now).into_iter().partition(|package| {
            let record = package.record();
            let is_claimed = self.releases.contains(&package.release) || self.writes.contains_key(&record);
            is_claimed && (!before.contains_key(&package.metadata) || self.has_changed(&record, before, now))
        });
        let mut claims = self.clone();
        claims.writes.extend(installed::files_of(&ours, prefix));
        (claims, others)
    }

    pub fn attribute(&self, prefix: &str, before: &Tree, now: &Tree) -> Attributed {
        let (claims, others) = self.with_records(prefix, before, now);
        let foreign = if self.unlisted { installed::files_of(&others, prefix) } else { Listing::new() };
        let stamp = |entry: &Entry| if let Entry::File(size, time, _) = entry { Some((*size, *time)) } else { None };
        let removed: HashSet<_> = claims.removes.iter().filter_map(|path| stamp(before.get(path)?)).collect();
        let paths: BTreeSet<&String> = before.keys().chain(now.keys()).collect();
        let (mut found, mut folders) = (Attributed::default(), Changes::new());
        for path in paths {
            let (old, new) = (before.get(path), now.get(path));
            if !claims.has_changed(path, before, now) {
                continue;
            }
            let change = (old.cloned(), new.cloned());
            if old.into_iter().chain(new).all(|entry| *entry == Entry::Folder) {
                folders.insert(path.clone(), change);
                continue;
            }
            let is_stashed = is_in_pips_stash(path)
                && old.is_none()
                && (is_bytecode(path) || new.and_then(stamp).is_some_and(|stamp| removed.contains(&stamp)));
            let is_removal = new.is_none() || is_bytecode(path);
            let is_claimed = claims.writes.contains_key(path) || is_stashed || (is_removal && claims.covers(path));
            let may_be_unlisted = self.unlisted
                && !foreign.contains_key(path)
                && (!matches!(old, Some(Entry::File(..))) || claims.removes.contains(path));
            if !is_claimed && !may_be_unlisted {
                found.theirs.extend((!is_bytecode(path)).then(|| path.clone()));
                continue;
            }
            if !is_claimed || (self.has_other_size(path, old, new) && claims.has_other_size(path, old, new)) {
                found.doubtful.insert(path.clone());
            }
            found.ours.insert(path.clone(), change);
        }
        let needed = folders_of(found.ours.keys().chain(claims.writes.keys()));
        let foreign_folders = folders_of(foreign.keys());
        let is_ours = |path: &str| {
            needed.contains(path)
                || is_in_pips_stash(path)
                || path.strip_suffix("/__pycache__").is_some_and(|folder| needed.contains(folder))
                || (self.unlisted && !before.contains_key(path) && !foreign_folders.contains(path))
        };
        folders.retain(|path, _| is_ours(path));
        found.ours.append(&mut folders);
        found
    }
}
