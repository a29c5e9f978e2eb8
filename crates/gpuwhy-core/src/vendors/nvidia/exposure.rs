//! Ways to make the loader find the right copy of one of NVIDIA's libraries.

use itertools::Itertools;

use crate::advice::search_path::LIBRARY_PATH;
use crate::advice::{hooks, search_path};
use crate::facts::{FoundBy, Os, stem};
use crate::model::{Case, LibraryFault};
use crate::report::{Fix, Step, command};
use crate::text::{file_name, is_inside, parent, unique};
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::libraries::{is_cuda, wheel};
use crate::vendors::nvidia::{dlls, library_faults};

/// The step for a folder where the driver's library has only its long name.
pub fn link_driver(folder: &str) -> Step {
    let link = command(["ldconfig", folder]).as_root_here();
    Step::system("Make the link, and put the folder into the loader's cache", link)
}

/// A hook that loads these copies, with those that they need from the same folders. `by_variable` is the other way.
fn by_hook(case: &Case, copies: &[&str], whole: bool, by_variable: Vec<Step>) -> Fix {
    let goes_with = |copy: &str, other: &str| {
        let (own, name) = (file_name(copy), file_name(other));
        let part = whole && wheel(own) == wheel(name) && !name.contains("alt.") && name.split('.').count() <= 4;
        let needed = matches!((stem(own), stem(name)), ("cusparse", "nvJitLink") | ("nvrtc", "nvrtc-builtins"));
        parent(copy) == parent(other) && (part || needed)
    };
    let others = case.facts.copies.iter().filter(|other| other.usable).map(|other| other.path.as_str());
    let paths = copies.iter().copied().chain(others.filter(|other| copies.iter().any(|copy| goes_with(copy, other))));
    let target = case.install.map(|install| hooks::installed_target(case, install));
    match target.and_then(|target| hooks::preload(case, target, paths.map(Into::into).collect())) {
        Some(hook) if copies.iter().all(|copy| is_cuda(file_name(copy))) => Fix::new([hook]).otherwise(by_variable),
        _ => Fix::new(by_variable),
    }
}

/// Makes libraries that are off the path findable: by links or a hook inside the environment, or else by a variable.
pub fn expose(case: &Case, faults: &[&LibraryFault]) -> Fix {
    if case.os() == Os::Windows {
        return dlls::expose(case, faults);
    }
    let copies: Vec<&str> = faults.iter().filter_map(|fault| fault.better).collect();
    if let Some(folder) = link_folder(case, faults, &copies) {
        return Fix::new([link_into(case, folder, &copies)]);
    }
    // A file that has only its long name needs the short one, which is what programs ask for.
    let unnamed = faults.iter().filter_map(|fault| fault.better.filter(|path| file_name(path) != fault.name));
    let link = |folder| Step::system("Make the missing links", command(["ldconfig", "-n", folder]).as_root_here());
    let mut steps: Vec<Step> = unique(unnamed.map(parent)).into_iter().map(link).collect();
    steps.push(search_path::prepend(case, copies.iter().map(|copy| parent(copy)).collect()));
    by_hook(case, &[copies, opened_later(case, faults).unwrap_or_default()].concat(), false, steps)
}

/// The copies of what a framework opens only once the faulty libraries have loaded. They are off the path too.
fn opened_later<'a>(case: &Case<'a>, faults: &[&LibraryFault]) -> Option<Vec<&'a str>> {
    let install = case.install?;
    let release = catalogue::find(case.os(), install.name, &install.release()?, install.cuda()?.major())?;
    let is_loaded = |name: &str| install.loading.libraries.iter().any(|library| library.file.name == name);
    let is_new = |name: &&String| !is_loaded(name) && faults.iter().all(|fault| fault.name != *name);
    let best = |name: &String| library_faults::best(case.facts.copies.iter().filter(|copy| copy.name == *name));
    Some(release.sonames.iter().filter(is_new).filter_map(best).map(|copy| &*copy.path).collect())
}

/// A library looks for its own parts beside the name by which it was opened, so they are linked with it.
fn link_into(case: &Case, folder: &str, copies: &[&str]) -> Step {
    let all = case.facts.copies.iter();
    let paths = all.clone().map(|copy| copy.path.as_str());
    let goes_with = |a: &str, b: &str| parent(a) == parent(b) && wheel(file_name(a)) == wheel(file_name(b));
    let with_parts = |copy| [copy].into_iter().chain(paths.clone().filter(move |path| goes_with(path, copy)));
    let is_taken = |path: &str| all.clone().any(|other| parent(&other.path) == folder && other.name == file_name(path));
    let targets = copies.iter().copied().flat_map(with_parts).filter(|path| !is_taken(path));
    Step::link(unique(targets.map(str::to_owned)), folder)
}

/// A searched folder of NVIDIA's wheels, if the copies are in such folders too: their RUNPATHs need the same depth.
fn link_folder<'a>(case: &Case, faults: &[&LibraryFault<'a>], copies: &[&str]) -> Option<&'a str> {
    let prefix = &case.python().filter(|python| !python.system_managed)?.prefix;
    let root = |folder: &str| parent(parent(folder)).to_owned();
    let suits = |folder: &&String| {
        let is_searched =
            |fault: &&LibraryFault| fault.searched.iter().flat_map(|place| &place.folders).contains(folder);
        let beside = copies.iter().all(|copy| root(parent(copy)) == root(folder) && parent(copy) != *folder);
        let mut held = case.facts.copies.iter().filter(|copy| parent(&copy.path) == *folder);
        let occupied = held.any(|copy| faults.iter().any(|fault| fault.name == copy.name));
        let is_wheels = is_inside(folder, prefix) && file_name(&root(folder)) == "nvidia";
        is_wheels && faults.iter().all(is_searched) && beside && !occupied
    };
    let searched = faults.first()?.searched;
    let own = searched.iter().filter(|place| matches!(place.rule, FoundBy::Rpath { .. } | FoundBy::Runpath { .. }));
    let folders = own.flat_map(|place| &place.folders).filter(suits).map(String::as_str);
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
                let preloads = [better].into_iter().chain(search_path::entries(case, "LD_PRELOAD")).collect();
                steps.push(search_path::set("Load the right copy first", "LD_PRELOAD", preloads));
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
    let copies = faults.iter().filter_map(|fault| fault.better).collect();
    by_hook(case, &if faults.iter().any(early) { Vec::new() } else { copies }, true, steps)
}
