//! From what a program does to the GPU packages that it reaches.

use std::cell::RefCell;
use std::collections::HashMap;

use gpuwhy_core::facts::{Import, Program, TargetKind};
use gpuwhy_core::model::About;
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::add_ons::files::Contents;
use gpuwhy_core::packages::add_ons::implied::implied_by;
use gpuwhy_core::python_source::{Act, When};
use gpuwhy_core::registry::{self, PACKAGES};
use gpuwhy_core::text::{parent, unique};
use itertools::Itertools;

use super::finder::Origin;
use super::target::Target;
use super::variables::started_by;
use super::walk::{Event, Walker, What};
use crate::collect::error::TargetError;
use crate::collect::installed::Installed;
use crate::collect::inventory::{self, Inventory};
use crate::collect::metadata;

/// The calls with which a program can load libraries that the loader would not find.
const OWN_LOADERS: [&str; 6] =
    ["ctypes.CDLL", "ctypes.WinDLL", "ctypes.cdll.", "os.add_dll_directory", "os.exec", "cuda.pathfinder.load_"];
const MOST_UNSEEN: usize = 6;

/// One thing that the program has a package do.
#[derive(Clone, Copy, PartialEq)]
pub enum Doing {
    Import,
    Preload,
    Start,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Move {
    pub package: PackageId,
    pub doing: Doing,
    pub is_certain: bool,
}

/// The GPU packages that a distribution requires, each with whether it names that one itself.
fn required_packages(installed: &Installed, contents: &Contents) -> Vec<(PackageId, bool)> {
    let own =
        contents.distribution.iter().flat_map(|own| metadata::requirements(&own.metadata)).map(|line| line.name());
    let own = own.collect_vec();
    let all = installed.inventory.required_by(contents).into_iter();
    all.filter_map(|name| Some((installed.package_in(&name)?, own.contains(&name)))).collect()
}

/// The installed frameworks that a distribution names among its extras.
fn optional_frameworks(installed: &Installed, contents: &Contents) -> Vec<PackageId> {
    let all = contents.distribution.iter().flat_map(|own| metadata::all_requirements(&own.metadata));
    unique(all.filter_map(|line| installed.package_in(&line.name())).filter(|id| installed.framework(*id).is_some()))
}

/// The modules that a name stands for: a framework's alias, a module, or a distribution.
fn modules_named<'a>(installed: &'a Installed, name: &'a str) -> Vec<&'a str> {
    let lower = name.to_lowercase();
    let is_it = |about: &&About| {
        about.id.module() == lower
            || about.aliases.contains(&lower.as_str())
            || about.variants.contains(&lower.as_str())
    };
    if let Some(about) = registry::abouts().find(is_it).filter(|about| installed.has(about.id)) {
        return vec![about.gpu_part.map_or(about.id.module(), |(module, _)| module)];
    }
    let found = installed.finder.top_level(name.split('.').next().unwrap_or(name), &[]);
    // A bare folder of the user's is no package.
    if found.is_some_and(|found| found.file.is_some() || found.origin != Origin::Own) {
        return vec![name];
    }
    installed.inventory.named(name).map_or(Vec::new(), |contents| contents.modules.iter().map(String::as_str).collect())
}

/// What the target does, in order.
pub fn follow(target: &Target, installed: &Installed) -> Result<Vec<Event>, TargetError> {
    // An installed package is read only if it can lead to a GPU package other than itself.
    let leads_on: RefCell<HashMap<*const Contents, bool>> = RefCell::default();
    let enters = |module: &str| {
        let Some(contents) = installed.inventory.with_module(module) else { return false };
        let decide = || {
            !required_packages(installed, contents).is_empty() || !optional_frameworks(installed, contents).is_empty()
        };
        *leads_on.borrow_mut().entry(contents).or_insert_with(decide)
    };
    let walker = Walker::new(installed.finder, &enters, target.folder.as_deref());
    let mut events = if target.named.kind == TargetKind::Package {
        let modules = modules_named(installed, &target.named.name);
        if modules.is_empty() {
            return Err(TargetError::NotFound(installed.site.python.executable.clone()));
        }
        walker.import_all(&modules)
    } else {
        walker.run(&target.parts)
    };
    let is_fatal = |event: &Event| event.when == When::Always && matches!(event.what, What::Invalid(..));
    match events.iter().position(is_fatal).map(|index| events.swap_remove(index).what) {
        Some(What::Invalid(file, source)) => Err(TargetError::Module { file, source }),
        _ => Ok(events),
    }
}

/// The compiled modules of the program's own, which no distribution lists.
pub fn own_modules(events: &[Event], inventory: &Inventory) -> Vec<Contents> {
    let compiled = events.iter().filter_map(|event| match &event.what {
        What::Module { name, file: Some(file), origin: Origin::Own } if !file.ends_with(".py") => Some((name, file)),
        _ => None,
    });
    let unlisted = compiled.unique().filter(|(_, file)| inventory.with_file(file).is_none());
    let contents = |(name, file): (&String, &String)| {
        let site = name.split('.').fold(file.as_str(), |path, _| parent(path));
        inventory::of_files(site, name, std::slice::from_ref(file))
    };
    unlisted.map(contents).collect()
}

struct Reader<'a, 'p> {
    installed: &'a Installed<'a>,
    program: &'p mut Program,
    moves: Vec<Move>,
    /// Whether it has run an installer, after which a package that is missing now may be there.
    installs_packages: bool,
    /// The distributions whose requirements have been taken, and how surely.
    taken: Vec<(&'a Contents, When)>,
}

impl Reader<'_, '_> {
    fn add_move(&mut self, package: PackageId, doing: Doing, is_certain: bool) {
        let next = Move { package, doing, is_certain };
        if !self.moves.contains(&next) {
            self.moves.push(next);
        }
    }

    /// Adds a package, after its backend and the tools that it computes with.
    fn add(&mut self, new: Import) {
        if self.installed.bare_module(new.package).is_some() {
            self.add_move(new.package, Doing::Import, new.is_certain);
        }
        let through = new.through.clone().or(Some(new.package.module().into()));
        let backend = self.installed.backend(new.package);
        let needs = PACKAGES.get(new.package).about().needs.iter().copied();
        for package in backend.into_iter().chain(needs).filter(|_| self.installed.has(new.package)) {
            if self.installed.has(package) {
                self.add(Import { package, through: through.clone(), is_used: new.is_certain, ..new.clone() });
            }
        }
        self.add_move(new.package, Doing::Import, new.is_certain);
        let imports = &mut self.program.imports;
        let Some(known) = imports.iter_mut().find(|known| known.package == new.package) else {
            return imports.push(new);
        };
        let is_used = known.is_used || new.is_used;
        // The surest import speaks for it, and of those the program's own.
        if (new.is_certain, new.through.is_none()) > (known.is_certain, known.through.is_none()) {
            *known = new;
        }
        known.is_used = is_used;
    }

    fn import_at(&self, package: PackageId, event: &Event) -> Import {
        let (place, through) = (event.place.clone(), event.through.clone());
        Import { place, through, is_certain: event.when == When::Always, ..Import::certain(package) }
    }

    fn add_implied(&mut self, name: &str, is_call: bool, event: &Event) {
        let through = event.through.clone().or(name.split('.').next().map(str::to_owned));
        for implied in implied_by(name, is_call).filter(|implied| self.installed.has(implied.package)) {
            let import = self.import_at(implied.package, event);
            self.add(Import { through: through.clone(), is_used: implied.is_used && import.is_certain, ..import });
        }
    }

    /// What a package requires stands in for the imports of its own that were not seen.
    fn add_requirements(&mut self, name: &str, event: &Event) {
        let Some(contents) = self.installed.inventory.with_module(name) else { return };
        if self.taken.iter().any(|(known, when)| std::ptr::eq(*known, contents) && *when <= event.when) {
            return;
        }
        self.taken.push((contents, event.when));
        for (package, is_direct) in required_packages(self.installed, contents) {
            let import = self.import_at(package, event);
            let through = name.split('.').next().map(str::to_owned);
            let about = PACKAGES.get(package).about();
            // A tool comes along with much that never imports it.
            if !about.is_tool {
                let is_certain = import.is_certain && is_direct && !about.is_optional;
                self.add(Import { through, is_certain, ..import });
            }
        }
    }

    fn read(&mut self, event: &Event) {
        let is_own_code = event.through.is_none();
        match &event.what {
            What::Module { name, file, origin } => {
                self.add_implied(name, false, event);
                if let Some(package) = self.installed.package_of(name, file.as_deref()) {
                    self.add(self.import_at(package, event));
                }
                if is_own_code && *origin == Origin::Installed {
                    self.add_requirements(name, event);
                }
            }
            What::Missing(name) if is_own_code && event.when == When::Always => {
                match registry::abouts().find(|about| about.id.module() == name) {
                    Some(about) if !self.installs_packages => self.add(self.import_at(about.id, event)),
                    _ if self.program.not_found.iter().any(|(known, _)| known == name) => {}
                    _ => self.program.not_found.push((name.clone(), event.place.clone().unwrap_or_default())),
                }
            }
            What::Act(Act::Install) => self.installs_packages = true,
            What::Act(Act::Call(function)) => {
                self.add_implied(function, true, event);
                let Some(package) = self.installed.package_of(function, None) else { return };
                let about = PACKAGES.get(package).about();
                if about.gpu_part.is_some() {
                    self.add(self.import_at(package, event));
                } else if about.preloads_with.is_some_and(|name| function.rsplit('.').next() == Some(name)) {
                    self.add_move(package, Doing::Preload, event.when == When::Always);
                } else if started_by(function) == Some(package) && event.when == When::Always {
                    self.add_move(package, Doing::Start, true);
                }
            }
            _ => {}
        }
    }
}

fn left_out(event: &Event) -> Option<String> {
    match &event.what {
        What::Invalid(file, error) => Some(format!("{file} is left out, because its {error}")),
        What::Unread(file) => Some(format!("{file} is left out, because it could not be read")),
        _ => None,
    }
}

/// Adds to `program` the packages that it reaches, and gives what it has each of them do, in order.
pub fn read<'a>(events: &[Event], installed: &'a Installed<'a>, program: &mut Program) -> Vec<Move> {
    let mut reader = Reader { installed, program, moves: Vec::new(), installs_packages: false, taken: Vec::new() };
    events.iter().for_each(|event| reader.read(event));
    if reader.moves.is_empty() {
        // A package that can work with a framework may import it only when it is asked to.
        for (contents, _) in reader.taken.clone() {
            for package in optional_frameworks(installed, contents) {
                reader.add(Import {
                    through: contents.modules.first().cloned(),
                    is_certain: false,
                    ..Import::certain(package)
                });
            }
        }
    }
    let Reader { program, moves, .. } = reader;
    let loads_by_itself = |event: &&Event| match &event.what {
        What::Act(Act::Call(function)) => OWN_LOADERS.iter().any(|start| function.starts_with(start)),
        What::Act(Act::SetVariable { name, .. }) => name == "PATH" && cfg!(windows),
        _ => false,
    };
    let place = events.iter().find(loads_by_itself).and_then(|event| event.place.as_ref());
    let doubt = place.map(|place| format!("{place} may load the right library, in a way that gpuwhy cannot follow"));
    program.imports.iter_mut().for_each(|import| import.doubt.clone_from(&doubt));
    let more = events.iter().filter_map(left_out);
    program.unseen = unique(program.unseen.drain(..).chain(more));
    if program.unseen.len() > MOST_UNSEEN {
        let rest = program.unseen.split_off(MOST_UNSEEN - 1).len();
        program.unseen.push(format!("{rest} more places could not be followed"));
    }
    moves
}
