//! Where the loader looks for a name, and in what order.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use gpuwhy_core::facts::{BadFile, FoundBy, Problem, Searched};
use gpuwhy_core::text::{file_name, is_inside, parent, unique};
use log::debug;

use super::elf::Elf;
use super::system::{Process, System};
use crate::collect::disk;
use crate::collect::loader::file::{Rejection, log_candidate};

/// An object in the process.
pub struct Object {
    pub elf: Rc<Elf>,
    /// As the loader has it: `$ORIGIN` is this path's folder, with no link followed.
    pub path: String,
    /// The names by which it was asked for.
    pub names: Vec<String>,
    pub found_by: FoundBy,
    /// The object that links to it. One that was opened with `dlopen` has none.
    pub parent: Option<usize>,
    pub dependencies: Vec<usize>,
    /// The folders of its RPATH or RUNPATH that exist.
    pub folders: Vec<String>,
}

impl Object {
    pub fn answers_to(&self, name: &str) -> bool {
        self.path == name || self.elf.soname.as_deref() == Some(name) || self.names.iter().any(|known| known == name)
    }
}

/// One list that the loader goes through.
struct Place<'a> {
    rule: FoundBy,
    /// Folders, or for the cache the file itself, each with the item of `LD_LIBRARY_PATH` that it comes from.
    items: Vec<(&'a str, Option<&'a str>)>,
}

pub struct Hit {
    pub elf: Rc<Elf>,
    pub path: String,
    pub found_by: FoundBy,
}

pub struct Search<'a> {
    system: &'a System,
    process: &'a Process,
    library_path: Vec<(String, &'a str)>,
    /// For each folder, those of its subfolders for processor features that exist, and then itself.
    variants: RefCell<HashMap<String, Vec<String>>>,
    opened: RefCell<HashMap<(u64, u64), Rc<Elf>>>,
}

impl<'a> Search<'a> {
    pub fn new(system: &'a System, process: &'a Process) -> Self {
        let (variants, opened) = Default::default();
        let mut search = Self { system, process, library_path: Vec::new(), variants, opened };
        let entries = process.library_path.iter().flat_map(|list| list.split([':', ';']));
        search.library_path = entries.map(|entry| (search.expand(entry, &process.program), entry)).collect();
        search
    }

    /// Fills in `$ORIGIN`, `$LIB` and `$PLATFORM`. An empty item is the current folder.
    pub fn expand(&self, item: &str, owner: &str) -> String {
        let mut parts = item.split('$');
        let mut out = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let tokens = [("ORIGIN", parent(owner)), ("LIB", &self.system.lib), ("PLATFORM", &self.system.platform)];
            let known = tokens.into_iter().find_map(|(token, value)| {
                let braced = part.strip_prefix('{').and_then(|rest| rest.strip_prefix(token)?.strip_prefix('}'));
                let continues_name = |c: char| c.is_alphanumeric() || c == '_';
                let bare = part.strip_prefix(token).filter(|rest| !rest.starts_with(continues_name));
                Some((value, braced.or(bare)?))
            });
            let (value, rest) = known.unwrap_or(("$", part));
            out += value;
            out += rest;
        }
        if out.is_empty() { ".".into() } else { out }
    }

    pub fn own_folders(&self, elf: &Elf, path: &str) -> Vec<String> {
        let list = elf.runpath.as_ref().or(elf.rpath.as_ref()).filter(|list| !list.is_empty());
        let mut seen = HashSet::new();
        let items = list.iter().flat_map(|list| list.split(':')).filter(|item| seen.insert(*item));
        items.map(|item| self.expand(item, path)).filter(|folder| disk::is_folder(folder)).collect()
    }

    fn variants(&self, folder: &str) -> Vec<String> {
        let mut known = self.variants.borrow_mut();
        let variants = known.entry(folder.to_owned()).or_insert_with(|| {
            let folder = folder.trim_end_matches('/');
            let mut tops: HashMap<&str, bool> = HashMap::new();
            let mut possible = |sub: &'a str| {
                let top = sub.split('/').nth(1).unwrap_or_default();
                *tops.entry(top).or_insert_with(|| disk::is_folder(&format!("{folder}/{top}")))
            };
            self.system.subfolders.iter().filter(|sub| possible(sub)).map(|sub| format!("{folder}{sub}")).collect()
        });
        variants.clone()
    }

    fn places<'b>(&'b self, objects: &'b [Object], asker: usize, name: &str) -> Vec<Place<'b>> {
        let plain = |folders: &'b [String]| folders.iter().map(|folder| (folder.as_str(), None)).collect();
        let own = &objects[asker];
        let mut places = Vec::new();
        // A RUNPATH turns off every RPATH. Otherwise those of the objects that led here count, and the program's.
        if own.elf.runpath.is_none() {
            let mut chain: Vec<usize> = std::iter::successors(Some(asker), |&index| objects[index].parent).collect();
            if !chain.contains(&0) {
                chain.push(0);
            }
            let owners = chain.into_iter().map(|index| &objects[index]).filter(|object| object.elf.rpath.is_some());
            for owner in owners {
                places.push(Place { rule: FoundBy::Rpath { of: owner.path.clone() }, items: plain(&owner.folders) });
            }
        }
        let items = self.library_path.iter().map(|(folder, entry)| (folder.as_str(), Some(*entry))).collect();
        places.push(Place { rule: FoundBy::LibraryPath { entry: self.process.library_path.clone() }, items });
        if own.elf.runpath.is_some() {
            places.push(Place { rule: FoundBy::Runpath { of: own.path.clone() }, items: plain(&own.folders) });
        }
        let defaults = !own.elf.has_flag(object::elf::DF_1_NODEFLIB);
        let is_default = |path: &str| self.system.folders.iter().any(|folder| is_inside(path, folder));
        let cached = self.system.cache.find(name).filter(|path| defaults || !is_default(path));
        places.push(Place { rule: FoundBy::Cache, items: cached.map(|path| (path, None)).into_iter().collect() });
        if defaults {
            places.push(Place { rule: FoundBy::System, items: plain(&self.system.folders) });
        }
        places
    }

    fn paths(&self, place: &Place, item: &str, name: &str) -> Vec<String> {
        match place.rule {
            FoundBy::Cache => vec![item.to_owned()],
            _ => self.variants(item).into_iter().map(|folder| format!("{folder}/{name}")).collect(),
        }
    }

    pub fn open(&self, path: &str) -> Result<Rc<Elf>, Rejection> {
        let elf = Elf::open(path)?;
        Ok(Rc::clone(self.opened.borrow_mut().entry(elf.identity).or_insert_with(|| Rc::new(elf))))
    }

    /// Closes the files that no object has any longer.
    pub fn close_unused(&self) {
        self.opened.borrow_mut().retain(|_, elf| Rc::strong_count(elf) > 1);
    }

    /// Every file of this name on the search path, whether or not the search would get that far.
    pub fn candidates(&self, objects: &[Object], asker: usize, name: &str) -> Vec<String> {
        let places = self.places(objects, asker, name);
        let paths =
            places.iter().flat_map(|place| place.items.iter().flat_map(|(item, _)| self.paths(place, item, name)));
        paths.filter(|path| disk::exists(path)).collect()
    }

    pub fn find(&self, objects: &[Object], asker: usize, name: &str) -> Result<Hit, Problem> {
        debug!("searching for {name}, which {} asks for", objects[asker].path);
        let by_path = name.contains('/');
        let full = self.expand(name, &objects[asker].path);
        let places = if by_path {
            vec![Place { rule: FoundBy::Path, items: vec![(&full, None)] }]
        } else {
            self.places(objects, asker, name)
        };
        let mut skipped = Vec::new();
        for place in &places {
            'list: for (item, entry) in &place.items {
                let paths = if by_path { vec![full.clone()] } else { self.paths(place, item, name) };
                for (index, path) in paths.iter().enumerate() {
                    let by_entry = |entry: &str| FoundBy::LibraryPath { entry: Some(entry.to_owned()) };
                    let found_by = || entry.map_or(tidied(&place.rule), by_entry);
                    let bad = |why| BadFile { path: disk::tidy(path), why };
                    let opened = self.open(path);
                    log_candidate(path, &place.rule, &opened);
                    match opened {
                        Ok(elf) => return Ok(Hit { elf, path: disk::absolute(path), found_by: found_by() }),
                        Err(Rejection::Absent) => {}
                        // A closed folder says nothing about a library, unless it is the folder of that library's wheel.
                        Err(Rejection::Skipped { why }) if !by_path && !is_present(path) => {
                            skipped.extend(is_own_folder(path, name).then(|| bad(why)))
                        }
                        Err(Rejection::Skipped { why }) => skipped.push(bad(why)),
                        Err(Rejection::Fatal { why, crashes }) => {
                            return Err(Problem::Refused { file: bad(why), found_by: found_by(), crashes });
                        }
                        Err(Rejection::Unopenable { why }) => {
                            skipped.push(bad(why));
                            // Only the last error in a folder is looked at.
                            if index + 1 == paths.len() {
                                break 'list;
                            }
                        }
                    }
                }
            }
        }
        let describe = |place: &Place| {
            let folders = place.items.iter().map(|(item, _)| *item).filter(|item| disk::is_folder(item));
            Searched { rule: tidied(&place.rule), folders: unique(folders.map(disk::tidy_folder)) }
        };
        let searched = if by_path { Vec::new() } else { places.iter().map(describe).collect() };
        Err(Problem::NotFound { searched, skipped })
    }
}

fn is_present(path: &str) -> bool {
    disk::path_of(path).symlink_metadata().is_ok()
}

fn is_own_folder(path: &str, name: &str) -> bool {
    let folder = file_name(parent(parent(path))).replace('_', "-");
    gpuwhy_core::vendors::nvidia::libraries::wheel(name)
        .is_some_and(|wheel| folder == wheel || folder.starts_with("cu1"))
}

fn tidied(rule: &FoundBy) -> FoundBy {
    match rule {
        FoundBy::Rpath { of } => FoundBy::Rpath { of: disk::tidy(of) },
        FoundBy::Runpath { of } => FoundBy::Runpath { of: disk::tidy(of) },
        other => other.clone(),
    }
}
