//! Changes to the variables that the loader and Python search by.

use crate::facts::{FoundBy, stem};
use crate::model::Case;
use crate::report::Step;
use crate::text::{file_name, unique};

pub const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

pub fn entries<'a>(case: &Case<'a>, variable: &str) -> Vec<&'a str> {
    let separators: &[char] = if variable == LIBRARY_PATH { &[':', ';'] } else { &[':', ' '] };
    case.facts
        .variable(variable)
        .filter(|value| !value.is_empty())
        .map_or(Vec::new(), |value| value.split(separators).collect())
}

pub fn set(description: &str, variable: &str, entries: Vec<&str>) -> Step {
    let description = format!("{description} (in this shell; put the line in its start-up file to keep it)");
    match unique(entries).join(":").as_str() {
        "" => Step::unset_variable(&description, variable),
        value => Step::set_variable(&description, variable, value),
    }
}

pub fn prepend(case: &Case, folders: Vec<&str>) -> Step {
    set(
        "Put the folder on the search path",
        LIBRARY_PATH,
        folders.into_iter().chain(entries(case, LIBRARY_PATH)).collect(),
    )
}

/// `None` unless `PYTHONPATH` has this folder.
pub fn off_python_path(case: &Case, folder: &str) -> Option<Step> {
    const WHAT: &str = "Take it off Python's path";
    let entries = case.facts.variable("PYTHONPATH")?.split(case.os().separator());
    let (named, rest): (Vec<&str>, Vec<&str>) = entries.partition(|entry| entry.trim_end_matches('/') == folder);
    (!named.is_empty()).then(|| match rest.is_empty() {
        true => Step::unset_variable(WHAT, "PYTHONPATH"),
        false => Step::set_variable(WHAT, "PYTHONPATH", &rest.join(case.os().separator())),
    })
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
    let without = |variable, unwanted: &dyn Fn(&str) -> bool| {
        entries(case, variable).into_iter().filter(|item| !unwanted(item)).collect()
    };
    match found_by {
        _ if let Some(name) = module(case, found_by) => Some(Step::unload_module(name)),
        FoundBy::LibraryPath { entry: Some(entry) } => Some(set(
            "Take that folder off the search path",
            LIBRARY_PATH,
            without(LIBRARY_PATH, &|item| item == entry),
        )),
        FoundBy::Preload => Some(set(
            "Stop preloading it",
            "LD_PRELOAD",
            without("LD_PRELOAD", &|item| stem(file_name(item)) == stem(file_name(path))),
        )),
        _ => None,
    }
}
