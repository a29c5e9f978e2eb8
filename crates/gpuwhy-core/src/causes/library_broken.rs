use crate::advice::{installer, search_path};
use crate::causes::library_common;
use crate::facts::{Libcuda, Problem, Reply};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, LibraryFault, LibraryFaultKind, MachineFault};
use crate::report::{Area, CauseId, Command, Step};
use crate::text::{code_list, is_inside, unique};
use crate::vendors::nvidia::builds::wheel_names;
use crate::vendors::nvidia::driver_install::install_driver;
use crate::vendors::nvidia::{containers, libraries};

pub const CAUSE: Cause = Cause {
    id: CauseId::LibraryBroken,
    title: "A library is there, but cannot be loaded",
    meaning: "The file is cut short, is not a library at all, is for another processor, is a link that leads nowhere, or \
        may not be read. The loader passes over some of these and stops at others, and a file that is cut short \
        kills the process.",
    advice: "Reinstall the package that owns it.",
    area: Area::Libraries,
    check,
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    /// The file.
    DAMAGED [
        "Could not load library {w}. Error code 193",
        "{w}: {file too short|invalid ELF header|wrong ELF class|ELF load command|cannot read file data|cannot enable executable stack}",
        "[WinError 193]…Error loading {w}",
    ];
}

fn check(case: &Case) -> Vec<Fault> {
    driver(case).into_iter().chain(framework(case)).collect()
}

fn driver(case: &Case) -> Option<Fault> {
    let summary = format!("the driver's library, `{}`, cannot be loaded", libraries::driver_name(case.os()));
    let fault = case.machine_fault(MachineFault::LibraryUnloadable, summary)?;
    let (why, found) = match case.machine.libcuda {
        Libcuda::Unloadable { failure } => match &failure.problem {
            Problem::Refused { file, found_by, .. } => {
                (format!("{} {}", file.path, file.why), Some((&file.path, found_by)))
            }
            Problem::NotFound { skipped, .. } if let Some(file) = skipped.first() => {
                (format!("{} {}", file.path, file.why), None)
            }
            _ => (format!("it needs {}, which does not load", failure.name), None),
        },
        Libcuda::Found(library) if let Reply::Unloadable { why } = &library.reply => {
            (why.clone(), Some((&library.path, &library.found_by)))
        }
        _ => return None,
    };
    let leftovers = "the driver's files, which a build under NVIDIA's runtime leaves behind empty";
    let steps = match found.and_then(|(path, rule)| search_path::remove(case, path, rule)) {
        Some(step) => vec![step],
        None if case.facts.host.container => vec![containers::remove_from_image(leftovers)],
        None => install_driver(case, " again"),
    };
    Some(fault.evidence([why]).fix(steps))
}

fn framework(case: &Case) -> Option<Fault> {
    let faults = case.library_faults(LibraryFaultKind::Broken);
    let summary = format!("{} cannot be loaded", code_list(faults.iter().map(|fault| fault.name)));
    let steps = unique(faults.iter().filter_map(|fault| repair(case, fault)));
    Some(library_common::fault_of(CAUSE.id, case, &faults, summary)?.fix(steps))
}

fn repair(case: &Case, fault: &LibraryFault) -> Option<Step> {
    let (path, found_by) = fault.culprit?;
    let copy = case.facts.copies.iter().find(|copy| copy.path == path);
    let recorded = copy.and_then(|copy| case.facts.distribution(copy.package.as_ref()?));
    let wheel = wheel_names::installed(case, fault.name).filter(|package| is_inside(path, package.site()));
    if let Some(owner) = recorded.or(wheel) {
        return Some(installer::reinstall(case, owner));
    }
    let off_path = fault.better.and(found_by).and_then(|rule| search_path::remove(case, path, rule));
    let look = Step::inspect("Look at the file, and reinstall whatever put it there", Command::ShowFile(path.into()));
    Some(off_path.unwrap_or(look))
}
