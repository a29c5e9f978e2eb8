//! Follows imports from file to file, and lists what happens in the order in which it would.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::add_ons::files::Contents;
use gpuwhy_core::python_source::{self, Act, Statement, SyntaxError, When};
use gpuwhy_core::text::{is_inside, parent, relative};

use super::finder::{Finder, Found, Origin};
use super::target::{LARGEST_SCRIPT, Part};
use crate::collect::disk;

const MOST_OWN_FILES: usize = 3000;
/// Of each installed package. Its requirements stand in for the rest.
const MOST_INSTALLED_FILES: usize = 40;
/// Python's own limit on recursion allows no more.
const DEEPEST: usize = 200;

#[derive(Debug)]
pub enum What {
    /// An import that has ended.
    Module {
        name: String,
        file: Option<String>,
        origin: Origin,
    },
    /// A top-level module that is not there.
    Missing(String),
    /// A call, or a variable that is set.
    Act(Act),
    /// A file of the program's own that cannot be followed.
    Invalid(String, SyntaxError),
    Unread(String),
}

#[derive(Debug)]
pub struct Event {
    pub what: What,
    pub when: When,
    /// The line of the program's own code that leads to it.
    pub place: Option<String>,
    /// The installed package that this line imports, where it happens inside one.
    pub through: Option<String>,
}

impl Event {
    pub fn file(&self) -> Option<&str> {
        if let What::Module { file, .. } = &self.what { file.as_deref() } else { None }
    }
}

/// Where a statement is.
#[derive(Clone)]
struct Scope {
    /// What its relative imports start from.
    package: String,
    /// What comes before a line's number. Only the program's own code has one.
    label: Option<Rc<str>>,
    when: When,
    place: Option<String>,
    through: Option<String>,
    depth: usize,
}

const TOP: Scope =
    Scope { package: String::new(), label: None, when: When::Always, place: None, through: None, depth: 0 };

pub struct Walker<'a> {
    finder: &'a Finder,
    /// Whether the source of an installed module is worth reading.
    enters: &'a dyn Fn(&str) -> bool,
    added: Vec<String>,
    /// Where a folder that the program computes is most likely to be.
    likely: Vec<String>,
    /// How surely each file has been imported.
    visited: HashMap<String, When>,
    /// How many files have been read of each installed package, and under `None` of the program's own.
    counts: HashMap<Option<String>, usize>,
    /// The statements inside functions, which run once the modules have.
    later: VecDeque<(Statement, Scope)>,
    events: Vec<Event>,
}

/// A path as the user would type it.
fn shown(path: &str) -> String {
    disk::current_folder().filter(|here| is_inside(path, here)).map_or(path.to_owned(), |here| relative(path, &here))
}

impl<'a> Walker<'a> {
    /// `folder` is the script's.
    pub fn new(finder: &'a Finder, enters: &'a dyn Fn(&str) -> bool, folder: Option<&str>) -> Self {
        let above = std::iter::successors(folder, |folder| Some(parent(folder))).skip(1).take(2).map(str::to_owned);
        let likely = above.chain(folder.map(|folder| format!("{folder}/src"))).chain(disk::current_folder()).collect();
        let (visited, counts, later, events) = Default::default();
        Self {
            finder,
            enters,
            added: Vec::from_iter(folder.map(str::to_owned)),
            likely,
            visited,
            counts,
            later,
            events,
        }
    }

    fn emit(&mut self, what: What, scope: &Scope) {
        self.events.push(Event { what, when: scope.when, place: scope.place.clone(), through: scope.through.clone() });
    }

    fn statements(&mut self, statements: Vec<Statement>, outer: &Scope) {
        for statement in statements {
            let place = outer.label.as_ref().map(|label| format!("{label}{}", statement.line)).or(outer.place.clone());
            let scope = Scope { when: outer.when.max(statement.when), place, ..outer.clone() };
            if statement.when != When::Later {
                self.act(statement.act, &scope);
            } else if outer.label.is_some() {
                self.later.push_back((statement, scope));
            }
        }
    }

    fn act(&mut self, act: Act, scope: &Scope) {
        match act {
            Act::Import { module, level, names } => self.import(&module, level, &names, scope),
            // What an installed package does to its process is its own affair.
            _ if scope.label.is_none() => {}
            Act::AddPath(Some(folder)) => self.added.push(disk::tidy_folder(&folder)),
            Act::AddPath(None) => self.added.append(&mut self.likely),
            other => self.emit(What::Act(other), scope),
        }
    }

    fn import(&mut self, module: &str, level: u32, names: &[String], scope: &Scope) {
        let outer = scope.package.split('.').filter(|part| level > 0 && !part.is_empty()).collect::<Vec<_>>();
        let Some(kept) = (outer.len() + 1).checked_sub(level.max(1) as usize).filter(|kept| level == 0 || *kept > 0)
        else {
            return;
        };
        let (mut name, mut found) = (String::new(), None);
        for part in
            outer[..kept.min(outer.len())].iter().copied().chain(module.split('.').filter(|part| !part.is_empty()))
        {
            let next = match &found {
                None => self.finder.top_level(part, &self.added),
                Some(package) => self.finder.inside(package, part),
            };
            let Some(next) = next else {
                return if found.is_none() {
                    self.emit(What::Missing(part.to_owned()), scope)
                };
            };
            name = if found.is_none() { part.to_owned() } else { format!("{name}.{part}") };
            self.enter(&name, &next, scope);
            found = Some(next);
        }
        let Some(package) = found else { return };
        for inner in names {
            if let Some(submodule) = self.finder.inside(&package, inner) {
                self.enter(&format!("{name}.{inner}"), &submodule, scope);
            }
        }
    }

    fn enter(&mut self, name: &str, found: &Found, scope: &Scope) {
        let is_own = found.origin == Origin::Own;
        let is_read = is_own || (found.origin == Origin::Installed && (self.enters)(name));
        if let Some(file) = found.file.as_ref().filter(|file| is_read && file.ends_with(".py"))
            && self.visited.get(file).is_none_or(|earlier| scope.when < *earlier)
        {
            self.visited.insert(file.clone(), scope.when);
            let package =
                if found.folders.is_empty() { name.rsplit_once('.').map_or("", |(outer, _)| outer) } else { name };
            let top = name.split('.').next().map(str::to_owned);
            let inner = Scope {
                package: package.to_owned(),
                label: is_own.then(|| format!("{}:", shown(file)).into()),
                through: if is_own { None } else { scope.through.clone().or(top.clone()) },
                depth: scope.depth + 1,
                ..scope.clone()
            };
            self.read(file, top.filter(|_| !is_own), &inner);
        }
        if found.origin != Origin::Standard {
            self.emit(What::Module { name: name.to_owned(), file: found.file.clone(), origin: found.origin }, scope);
        }
    }

    /// `installed` is the package that the file is of, unless it is the program's own.
    fn read(&mut self, file: &str, installed: Option<String>, scope: &Scope) {
        let (is_own, most) = if installed.is_none() { (true, MOST_OWN_FILES) } else { (false, MOST_INSTALLED_FILES) };
        let count = self.counts.entry(installed).or_default();
        *count += 1;
        let is_allowed = *count <= most && scope.depth <= DEEPEST;
        let bytes = if is_allowed { disk::bytes(file, LARGEST_SCRIPT).ok() } else { None };
        match bytes.map(|bytes| python_source::read(&bytes, false)) {
            Some(Ok(statements)) => self.statements(statements, scope),
            Some(Err(error)) if is_own => self.emit(What::Invalid(shown(file), error), scope),
            None if is_own => self.emit(What::Unread(shown(file)), scope),
            _ => {}
        }
    }

    fn finish(mut self) -> Vec<Event> {
        while let Some((statement, scope)) = self.later.pop_front() {
            self.act(statement.act, &scope);
        }
        self.events
    }

    /// What running a script, or the cells of a notebook, does.
    pub fn run(mut self, parts: &[Part]) -> Vec<Event> {
        for Part { label, statements } in parts {
            self.statements(statements.clone(), &Scope { label: Some(label.as_str().into()), ..TOP });
        }
        self.finish()
    }

    /// What importing these modules does.
    pub fn import_all(mut self, modules: &[&str]) -> Vec<Event> {
        modules.iter().for_each(|module| self.import(module, 0, &[], &TOP));
        self.finish()
    }
}

/// What importing an add-on does, without what happens inside other packages. Some have a single file as their interface.
pub fn of_package(finder: &Finder, contents: &Contents, id: PackageId) -> Vec<Event> {
    let is_file = |module: &&String| finder.top_level(module, &[]).is_some_and(|found| found.folders.is_empty());
    let mut modules = vec![id.module()];
    modules.extend(contents.modules.iter().filter(is_file).map(String::as_str));
    let events = Walker::new(finder, &|module| contents.has_module(module), None).import_all(&modules);
    events.into_iter().filter(|event| event.when != When::Later).collect()
}
