//! What the user has done since a fix, which taking the fix back must not harm.

use std::collections::BTreeSet;
use std::io;

use gpuwhy_core::registry::PACKAGES;

use super::files::{checksum, have_same_bytes};
use super::installed::{self, Package, files_of};
use super::record::Details;
use super::tree::{self, Changes, Entry, Tree, alike, folders_of, is_bytecode, source_of};

pub struct Since<'a> {
    pub prefix: &'a str,
    /// The folder with the files that the fix removed.
    pub kept: &'a str,
    pub now: &'a Tree,
}

fn has_name(packages: &[Package], name: &str) -> bool {
    packages.iter().any(|package| package.release.name == name)
}

fn is_framework(package: &Package) -> bool {
    PACKAGES.ids().any(|name| PACKAGES.get(name).is_distribution(&package.release.name))
}

impl Since<'_> {
    fn full(&self, path: &str) -> String {
        format!("{}/{path}", self.prefix)
    }

    fn has_earlier_bytes(&self, path: &str) -> bool {
        have_same_bytes(&self.full(path), &format!("{}/{path}", self.kept))
    }

    fn installed_since(&self, package: &Package, changes: &Changes, details: &Details) -> bool {
        let record = package.record();
        match (changes.get(&record), &details.packages) {
            // The fix removed this release, and the user has put it back.
            (Some((before, None)), _) => self.now.get(&record).is_some_and(|now| !alike(Some(now), before.as_ref())),
            (Some(_), _) => false,
            (None, _) if changes.contains_key(&package.metadata) => false,
            (None, Some(earlier)) => !earlier.contains(&package.metadata),
            (None, None) => {
                let mut touched = changes.keys().filter_map(|path| Package::at(path));
                touched.any(|other| other.release.name == package.release.name)
            }
        }
    }

    /// `packages`, and those of `added` that they need, directly or not.
    fn with_dependencies(&self, mut packages: Vec<Package>, mut added: Vec<Package>) -> Vec<Package> {
        let mut next = 0;
        while let Some(package) = packages.get(next) {
            let names = package.requires(self.prefix);
            packages.extend(added.extract_if(.., |other| names.contains(&other.release.name)));
            next += 1;
        }
        packages
    }

    /// Takes out of `changes` the packages that the user has installed since, and those that only the fix brought and
    /// that they need. Gives the ones that the fix had touched, or an error if the rest cannot be undone around them.
    pub fn spare_packages(&self, changes: &mut Changes, details: &Details) -> io::Result<Vec<String>> {
        let (later, others): (Vec<_>, Vec<_>) = installed::packages(self.now)
            .into_iter()
            .partition(|package| self.installed_since(package, changes, details));
        if later.is_empty() {
            return Ok(Vec::new());
        }
        let earlier = installed::packages(&tree::scan(self.kept)?);
        let touched: Vec<Package> =
            changes.keys().filter_map(|path| Package::at(path.strip_suffix("/RECORD").unwrap_or(path))).collect();
        let refusal = |package: &Package| {
            let release = &package.release;
            io::Error::other(format!("{} {} has been installed since the fix", release.name, release.version))
        };
        // The fix's other packages were chosen for its framework, and another release of that may rely on them.
        if let Some(framework) = later.iter().find(|new| is_framework(new) && has_name(&touched, &new.release.name)) {
            return Err(refusal(framework));
        }
        let is_added = |package: &Package| {
            matches!(changes.get(&package.metadata), Some((None, _))) && !has_name(&earlier, &package.release.name)
        };
        let staying = self.with_dependencies(later, others.into_iter().filter(is_added).collect());
        let (replaced, returning): (Vec<_>, Vec<_>) =
            earlier.iter().partition(|package| has_name(&staying, &package.release.name));
        let returning = files_of(returning, self.kept);
        let mut spared: BTreeSet<String> =
            files_of(replaced, self.kept).into_keys().filter(|path| !returning.contains_key(path)).collect();
        for package in &staying {
            let files = package.files(self.prefix);
            let clashes = |path: &String| {
                returning.contains_key(path)
                    && changes.contains_key(path)
                    && self.now.contains_key(path)
                    && !is_bytecode(path)
                    && !self.has_earlier_bytes(path)
            };
            if files.keys().any(clashes) {
                return Err(refusal(package));
            }
            spared.extend(files.into_keys().filter(|path| self.now.contains_key(path)));
        }
        remove_with_folders(changes, &spared);
        let mentioned = staying.iter().filter(|package| has_name(&touched, &package.release.name));
        Ok(mentioned.map(|package| format!("{} {}", package.release.name, package.release.version)).collect())
    }

    /// The files of `changes` that have been edited since. One that may have been goes into `details.doubtful`.
    pub fn edited(&self, changes: &Changes, details: &mut Details) -> Vec<String> {
        let mut edited = Vec::new();
        for (path, (before, after)) in changes.iter().filter(|(path, _)| !is_bytecode(path)) {
            let Some(now) = self.now.get(path) else { continue };
            if alike(Some(now), after.as_ref()) || alike(Some(now), before.as_ref()) {
                continue;
            }
            let Entry::File(size, ..) = now else {
                edited.push(path.clone());
                continue;
            };
            let has_same_size = matches!(after, Some(Entry::File(written, ..)) if written == size);
            let sum = details.checksums.get(path).copied();
            let has_same_sum = sum.is_some() && sum == checksum(&self.full(path), *size);
            if (has_same_size && (*size == 0 || has_same_sum)) || self.has_earlier_bytes(path) {
                continue;
            }
            if has_same_size && sum.is_none() {
                details.doubtful.insert(path.clone());
            } else {
                edited.push(path.clone());
            }
        }
        edited
    }
}

/// Takes these files out of `changes`, with their bytecode and with the folders that are there only for them.
fn remove_with_folders(changes: &mut Changes, files: &BTreeSet<String>) {
    changes.retain(|path, _| !files.contains(path) && !source_of(path).is_some_and(|source| files.contains(&source)));
    let is_folder = |(before, after): &(Option<Entry>, Option<Entry>)| {
        before.iter().chain(after).all(|entry| *entry == Entry::Folder)
    };
    let needed = folders_of(changes.iter().filter(|(_, change)| !is_folder(change)).map(|(path, _)| path));
    let theirs = folders_of(files);
    changes.retain(|path, _| needed.contains(path) || !theirs.contains(path.trim_end_matches("/__pycache__")));
}
