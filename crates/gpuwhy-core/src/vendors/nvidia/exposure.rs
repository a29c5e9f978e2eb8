//! Ways to make the loader find the right copy of one of NVIDIA's libraries.

use crate::advice::search_path::LIBRARY_PATH;
use crate::advice::{hooks, search_path};
use crate::facts::{FoundBy, Os, stem};
use crate::model::{Case, LibraryFault};
use crate::report::{Action, Fix, Step, command};
use crate::text::{file_name, is_inside, parent, unique};
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::dlls;
use crate::vendors::nvidia::libraries::{is_cuda, wheel};
use crate::vendors::nvidia::library_faults::best;

/// For a folder where the driver's library has only its long name.
pub fn link_driver(folder: &str) -> Step {
    Step::system(
        "Make the link, and put the folder into the loader's cache",
        command(["ldconfig", folder]).as_root_here(),
    )
}

/// A hook that loads these copies, with those that they need from the same folders. `by_variable` is the other way.
fn lasting(case: &Case, copies: &[&str], whole: bool, by_variable: Vec<Step>) -> Fix {
    let goes_with = |copy: &str, other: &str| {
        let (own, name) = (file_name(copy), file_name(other));
        let part = whole && wheel(own) == wheel(name) && !name.contains("alt.") && name.split('.').count() <= 4;
        let needed = matches!((stem(own), stem(name)), ("cusparse", "nvJitLink") | ("nvrtc", "nvrtc-builtins"));
        parent(copy) == parent(other) && (part || needed)
    };
    let others = case.facts.copies.iter().filter(|other| other.usable).map(|other| other.path.as_str());
    let paths = copies.iter().copied().chain(others.filter(|other| copies.iter().any(|copy| goes_with(copy, other))));
    let possible = case.install.filter(|_| copies.iter().all(|copy| is_cuda(file_name(copy))));
    match possible.and_then(|install| {
        hooks::preload(case, hooks::installed_target(case, install), paths.map(str::to_owned).collect())
    }) {
        Some(hook) => Fix { otherwise: by_variable, ..Fix::new([hook]) },
        None => Fix::new(by_variable),
    }
}

/// Makes libraries that are off the path findable: by links or a hook inside the environment, or else by a variable.
pub fn expose(case: &Case, faults: &[&LibraryFault]) -> Fix {
    if case.os() == Os::Windows {
        return dlls::expose(case, faults);
    }
    let copies: Vec<&str> = faults.iter().filter_map(|fault| fault.better).collect();
    if let Some(folder) = link_folder(case, faults, &copies) {
        // A library looks for its own parts beside the name by which it was opened, so they are linked with it.
        let siblings = copies.iter().flat_map(|copy| {
            let related =
                move |other: &&str| parent(other) == parent(copy) && wheel(file_name(other)) == wheel(file_name(copy));
            [*copy].into_iter().chain(case.facts.copies.iter().map(|other| other.path.as_str()).filter(related))
        });
        let taken = |path: &&str| {
            case.facts.copies.iter().any(|other| parent(&other.path) == folder && other.name == file_name(path))
        };
        let targets = unique(siblings.filter(|path| !taken(path))).into_iter().map(str::to_owned).collect();
        return Fix::new([Step::link(targets, folder)]);
    }
    // A file that has only its long name needs the short one, which is what programs ask for.
    let unnamed = faults.iter().filter_map(|fault| fault.better.filter(|path| file_name(path) != fault.name));
    let mut steps: Vec<Step> = unique(unnamed.map(parent))
        .into_iter()
        .map(|folder| {
            Step::new(
                "Make the missing links",
                Some(command(["ldconfig", "-n", folder]).as_root_here()),
                Action::System,
            )
        })
        .collect();
    steps.push(search_path::prepend(case, copies.iter().map(|copy| parent(copy)).collect()));
    // What a framework opens only once these have loaded is off the path too.
    let release = case
        .install
        .and_then(|install| catalogue::find(case.os(), install.name, &install.release()?, install.cuda()?.major()));
    let seen = |name: &str| {
        faults.iter().any(|fault| fault.name == name)
            || case.install.is_some_and(|install| install.loading.libraries.iter().any(|one| one.file.name == name))
    };
    let later = release.iter().flat_map(|release| &release.sonames).filter(|name| !seen(name));
    let later = later.filter_map(|name| best(case.facts.copies.iter().filter(|copy| copy.name == *name)));
    lasting(case, &copies.iter().copied().chain(later.map(|copy| &*copy.path)).collect::<Vec<_>>(), false, steps)
}

/// A searched folder of NVIDIA's wheels, if the copies are in such folders too: their RUNPATHs need the same depth.
fn link_folder<'a>(case: &Case, faults: &[&LibraryFault<'a>], copies: &[&str]) -> Option<&'a str> {
    let prefix = &case.python().filter(|python| !python.system_managed)?.prefix;
    let root = |folder: &str| parent(parent(folder)).to_owned();
    let suits = |folder: &&str| {
        let searched_by_all =
            faults.iter().all(|fault| fault.searched.iter().any(|place| place.folders.iter().any(|f| f == folder)));
        let beside = copies.iter().all(|copy| root(parent(copy)) == root(folder) && parent(copy) != *folder);
        let occupied = case
            .facts
            .copies
            .iter()
            .any(|copy| parent(&copy.path) == *folder && faults.iter().any(|fault| fault.name == copy.name));
        is_inside(folder, prefix) && file_name(&root(folder)) == "nvidia" && searched_by_all && beside && !occupied
    };
    let own = faults
        .first()?
        .searched
        .iter()
        .filter(|place| matches!(place.rule, FoundBy::Rpath { .. } | FoundBy::Runpath { .. }));
    let folders = own.flat_map(|place| &place.folders).map(String::as_str).filter(suits);
    folders.min_by_key(|folder| file_name(parent(folder)) != "cuda_runtime")
}

/// Makes the good copies win over those that are found first.
pub fn unshadow(case: &Case, faults: &[&LibraryFault]) -> Fix {
    if case.os() == Os::Windows {
        return dlls::expose(case, faults);
    }
    let libraries = case.install.map_or(&[][..], |install| &install.loading.libraries);
    let (mut front, mut dropped, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for fault in faults {
        let (Some((path, Some(found_by))), Some(better)) = (fault.culprit, fault.better) else { continue };
        let real = case.facts.copies.iter().find(|copy| copy.path == better).map(|copy| &copy.real);
        let follows = libraries.iter().any(|library| library.file.path == path && library.next.as_ref() == real);
        let at_fault = |name: &str| faults.iter().any(|fault| wheel(fault.name) == wheel(name));
        let needed = libraries.iter().any(|library| library.found_by == *found_by && !at_fault(&library.file.name));
        match found_by {
            FoundBy::LibraryPath { entry: Some(entry) } if !needed && (follows || !is_cuda(fault.name)) => {
                match search_path::module(case, found_by).map(Step::unload_module) {
                    Some(step) if steps.contains(&step) => {}
                    Some(step) => steps.push(step),
                    None => dropped.push(entry.as_str()),
                }
            }
            FoundBy::Preload => steps.extend(search_path::remove(case, path, found_by)),
            FoundBy::Path | FoundBy::Startup | FoundBy::Rpath { .. } => {
                steps.push(search_path::set(
                    "Load the right copy first",
                    "LD_PRELOAD",
                    [better].into_iter().chain(search_path::entries(case, "LD_PRELOAD")).collect(),
                ));
            }
            _ => front.push(parent(better)),
        }
    }
    if !front.is_empty() || !dropped.is_empty() {
        let description =
            if front.is_empty() { "Take that folder off the search path" } else { "Put the right copy's folder first" };
        let kept = search_path::entries(case, LIBRARY_PATH).into_iter().filter(|entry| !dropped.contains(entry));
        steps.push(search_path::set(description, LIBRARY_PATH, front.into_iter().chain(kept).collect()));
    }
    // No hook runs before what the process starts with.
    let early = |fault: &&LibraryFault| matches!(fault.culprit, Some((_, Some(FoundBy::Preload | FoundBy::Startup))));
    let copies = faults.iter().filter(|_| !faults.iter().any(early)).filter_map(|fault| fault.better);
    lasting(case, &copies.collect::<Vec<_>>(), true, steps)
}
