//! Changes to the variables that the loader and Python search by.

use crate::facts::{FoundBy, stem};
use crate::model::Case;
use crate::report::Step;
use crate::text::{file_name, unique};

pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub fn entries<'a>(case: &Case<'a>, variable: &str) -> Vec<&'a str> {
    let separators: &[char] = if variable == LIBRARY_PATH { &[':', ';'] } else { &[':', ' '] };
    let value = case.facts.variable(variable).filter(|value| !value.is_empty());
    value.map_or(Vec::new(), |value| value.split(separators).collect())
}

pub fn set(description: &str, variable: &str, entries: Vec<&str>) -> Step {
    let description = format!("{description} (in this shell; put the line in its start-up file to keep it)");
    match unique(entries).join(":").as_str() {
        "" => Step::unset_variable(&description, variable),
        value => Step::set_variable(&description, variable, value),
    }
}

pub fn prepend(case: &Case, folders: Vec<&str>) -> Step {
    set("Put the folder on the search path", LIBRARY_PATH, [folders, entries(case, LIBRARY_PATH)].concat())
}

/// `None` unless `PYTHONPATH` has this folder.
pub fn off_python_path(case: &Case, folder: &str) -> Option<Step> {
    let (description, name, separator) = ("Take it off Python's path", "PYTHONPATH", case.os().separator());
    let entries = case.facts.variable(name)?.split(separator);
    let (named, rest): (Vec<&str>, Vec<&str>) = entries.partition(|entry| entry.trim_end_matches('/') == folder);
    match (named.as_slice(), rest.as_slice()) {
        ([], _) => None,
        (_, []) => Some(Step::unset_variable(description, name)),
        _ => Some(Step::set_variable(description, name, &rest.join(separator))),
    }
}

pub fn module<'a>(case: &Case<'a>, found_by: &FoundBy) -> Option<&'a str> {
    let FoundBy::LibraryPath { entry: Some(entry) } = found_by else { return None };
    case.facts.module_of(entry)
}

/// The evidence that an environment module is behind the rule that found a file.
pub fn blame_module(case: &Case, found_by: &FoundBy) -> Option<String> {
    module(case, found_by).map(|name| format!("the module `{name}` put that folder on LD_LIBRARY_PATH"))
}

/// Takes away whatever makes the loader find `path`, if that is a variable.
pub fn remove(case: &Case, path: &str, found_by: &FoundBy) -> Option<Step> {
    if let Some(name) = module(case, found_by) {
        return Some(Step::unload_module(name));
    }
    let keep = |description, variable, is_kept: &dyn Fn(&str) -> bool| {
        Some(set(description, variable, entries(case, variable).into_iter().filter(|item| is_kept(item)).collect()))
    };
    let library = stem(file_name(path));
    match found_by {
        FoundBy::LibraryPath { entry: Some(entry) } => {
            keep("Take that folder off the search path", LIBRARY_PATH, &|item| item != entry)
        }
        FoundBy::Preload => keep("Stop preloading it", "LD_PRELOAD", &|item| stem(file_name(item)) != library),
        _ => None,
    }
}
