//! Putting files and folders back as a record says that they were.

use std::collections::BTreeSet;
use std::io;

use fs_err as fs;
use gpuwhy_core::text::parent;
use serde::Serialize;

use super::files::with_folder;
use super::record::Details;
use super::tree::{self, Changes, Entry, is_bytecode, source_of};
use crate::collect::disk::{self, path_of};
use crate::collect::os::{self, symlink};

#[derive(Default, Serialize)]
pub struct Undone {
    pub removed: usize,
    pub restored: usize,
    /// Files that were changed, and of which there is no copy.
    pub lost: Vec<String>,
    /// Where the files are that may hold the user's work.
    pub set_aside: Option<String>,
    /// Packages that the fix touched, and that stay because the user has installed them, or what needs them, since.
    pub spared: Vec<String>,
    /// Files that somebody else changed while the fix was unfinished.
    pub left: Vec<String>,
}

pub struct Restore<'a> {
    pub prefix: &'a str,
    pub kept: &'a str,
    /// Where doubtful files go.
    pub aside: &'a str,
    pub changes: &'a Changes,
    pub details: &'a Details,
    pub count_only: bool,
}

impl Restore<'_> {
    /// It can be run again after it was cut off.
    pub fn run(&self) -> io::Result<Undone> {
        let mut undone = Undone::default();
        if self.count_only {
            self.remove(&mut undone)?;
            return self.put_back(&mut undone).map(|()| undone);
        }
        let modes = self.modes_to_restore();
        self.remove_later_bytecode()?;
        self.remove(&mut undone)?;
        self.put_back(&mut undone)?;
        // A folder that gets back a mode without write access has to be filled first.
        for (folder, mode) in modes.iter().rev().filter(|(folder, _)| tree::entry(folder) == Some(Entry::Folder)) {
            os::set_mode(folder, *mode)?;
        }
        Ok(undone)
    }

    fn full(&self, path: &str) -> String {
        format!("{}/{path}", self.prefix)
    }

    /// A mode that the user has given a folder since the fix stays.
    fn modes_to_restore(&self) -> Vec<(String, u32)> {
        let mut modes = Vec::new();
        for (path, (before, after)) in &self.details.modes {
            let now = os::mode_of(&self.full(path));
            if now.is_none() || after.is_none() || now == *after {
                modes.push((self.full(path), *before));
            }
        }
        modes
    }

    /// Python has compiled the fix's modules whenever they were imported.
    fn remove_later_bytecode(&self) -> io::Result<()> {
        let is_new = |path: &str| matches!(self.changes.get(path), Some((None, _)));
        let modules = self.changes.keys().filter(|path| path.ends_with(".py") && is_new(path));
        for folder in modules.map(|path| parent(path)).collect::<BTreeSet<_>>() {
            let cache = format!("{folder}/__pycache__");
            let mut compiled: Vec<String> =
                disk::list(&self.full(&cache)).iter().map(|name| format!("{cache}/{name}")).collect();
            compiled.retain(|path| {
                !self.changes.contains_key(path) && source_of(path).is_some_and(|source| is_new(&source))
            });
            for path in &compiled {
                fs::remove_file(path_of(&self.full(path)))?;
            }
            if !compiled.is_empty() {
                let _ = fs::remove_dir(path_of(&self.full(&cache)));
            }
        }
        Ok(())
    }

    fn remove(&self, undone: &mut Undone) -> io::Result<()> {
        for (path, (before, _)) in self.changes.iter().rev() {
            let full = self.full(path);
            let Some(now) = tree::entry(&full) else { continue };
            let stays = match (before, &now) {
                (Some(Entry::File(..)), Entry::File(..)) => !disk::exists(&format!("{}/{path}", self.kept)),
                _ => before.as_ref() == Some(&now),
            };
            if stays {
                continue;
            }
            undone.removed += usize::from(now != Entry::Folder && before.is_none());
            if self.count_only {
                continue;
            }
            if now == Entry::Folder {
                // A folder in which the user has put something stays.
                let _ = fs::remove_dir(path_of(&format!("{full}/__pycache__")));
                let _ = fs::remove_dir(path_of(&full));
            } else if self.details.doubtful.contains(path) && !is_bytecode(path) {
                fs::rename(path_of(&full), with_folder(&format!("{}/{path}", self.aside))?)?;
                undone.set_aside = Some(self.aside.to_owned());
            } else {
                fs::remove_file(path_of(&full))?;
            }
        }
        Ok(())
    }

    fn put_back(&self, undone: &mut Undone) -> io::Result<()> {
        for (path, (before, _)) in self.changes {
            let Some(before) = before else { continue };
            let (full, kept) = (self.full(path), format!("{}/{path}", self.kept));
            match before {
                Entry::File(size, ..) if !disk::exists(&kept) => {
                    let is_whole = matches!(tree::entry(&full), Some(Entry::File(now, ..)) if now == *size);
                    undone.lost.extend((!is_whole && !is_bytecode(path)).then_some(full));
                    continue;
                }
                _ if self.count_only => {}
                Entry::Folder => fs::create_dir_all(path_of(&full))?,
                Entry::Link(_) if tree::entry(&full).as_ref() == Some(before) => {}
                Entry::Link(target) => symlink(path_of(target), with_folder(&full)?)?,
                Entry::File(..) => fs::rename(path_of(&kept), with_folder(&full)?)?,
            }
            undone.restored += usize::from(*before != Entry::Folder);
        }
        Ok(())
    }
}
