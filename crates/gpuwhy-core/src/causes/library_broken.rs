use crate::advice::{installer, search_path};
use crate::causes::library_common;
use crate::facts::{Libcuda, Problem, Reply};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, LibraryFaultKind, MachineFault};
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
    let faults = case.library_faults(LibraryFaultKind::Broken);
    let steps = faults.iter().filter_map(|fault| {
        let (path, found_by) = fault.culprit?;
        let recorded = case
            .facts
            .copies
            .iter()
            .find(|copy| copy.path == path)
            .and_then(|copy| case.facts.distribution(copy.package.as_ref()?));
        let owner =
            recorded.or(wheel_names::installed(case, fault.name).filter(|package| is_inside(path, package.site())));
        Some(
            match (
                owner,
                found_by.filter(|_| fault.better.is_some()).and_then(|rule| search_path::remove(case, path, rule)),
            ) {
                (Some(package), _) => installer::reinstall(case, package),
                (None, Some(step)) => step,
                (None, None) => Step::inspect(
                    "Look at the file, and reinstall whatever put it there",
                    Command::ShowFile(path.into()),
                ),
            },
        )
    });
    let summary = format!("{} cannot be loaded", code_list(faults.iter().map(|fault| fault.name)));
    driver(case)
        .into_iter()
        .chain(library_common::fault_of(CAUSE.id, case, &faults, summary).map(|fault| fault.fix(unique(steps))))
        .collect()
}

fn driver(case: &Case) -> Option<Fault> {
    let fault = case.machine_fault(
        MachineFault::LibraryUnloadable,
        format!("the driver's library, `{}`, cannot be loaded", libraries::driver_name(case.os())),
    )?;
    let (why, found) = match case.machine.libcuda {
        Libcuda::Unloadable { failure } => match &failure.problem {
            Problem::Refused { file, found_by, .. } => {
                (format!("{} {}", file.path, file.why), Some((&file.path, found_by)))
            }
            Problem::NotFound { skipped, .. } if !skipped.is_empty() => {
                (format!("{} {}", skipped[0].path, skipped[0].why), None)
            }
            _ => (format!("it needs {}, which does not load", failure.name), None),
        },
        Libcuda::Found(library) => match &library.reply {
            Reply::Unloadable { why } => (why.clone(), Some((&library.path, &library.found_by))),
            _ => return None,
        },
        Libcuda::NotFound => return None,
    };
    let off_path = found.and_then(|(path, rule)| search_path::remove(case, path, rule));
    let in_image = case.facts.host.container.then(|| {
        containers::remove_from_image("the driver's files, which a build under NVIDIA's runtime leaves behind empty")
    });
    Some(
        fault
            .evidence([why])
            .fix(off_path.or(in_image).map_or_else(|| install_driver(case, " again"), |step| vec![step])),
    )
}
