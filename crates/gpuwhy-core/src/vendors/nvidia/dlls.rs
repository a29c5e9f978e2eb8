//! Getting DLLs found, and getting those that are not CUDA's, on Windows. Nothing here changes the registry.

use crate::advice::{hooks, installer};
use crate::facts::{FoundBy, Os, stem};
use crate::model::{Case, LibraryFault};
use crate::report::{Fix, Step};
use crate::text::{and_list, file_name, is_inside, parent, unique};
use crate::vendors::nvidia::libraries::{ZLIB, is_cuda, is_visual_cpp};

fn same_folder(a: &str, b: &str) -> bool {
    a.trim_end_matches('/').eq_ignore_ascii_case(b.trim_end_matches('/'))
}

fn path<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a str> {
    case.facts.variable("PATH").unwrap_or_default().split(';')
}

fn is_on_path(case: &Case, folder: &str) -> bool {
    path(case).any(|entry| same_folder(entry, folder))
}

/// The folders of the copies that would do.
fn folders<'a>(faults: &[&LibraryFault<'a>]) -> Vec<&'a str> {
    unique(faults.iter().filter_map(|fault| fault.better).map(parent))
}

/// Whether `PATH` is among the places that each of these was looked for in.
fn searches_path(faults: &[&LibraryFault]) -> bool {
    let by_path = |fault: &&LibraryFault| match fault.culprit {
        Some((_, found_by)) => found_by == Some(&FoundBy::ProgramPath),
        None => fault.searched.iter().any(|place| place.rule == FoundBy::ProgramPath),
    };
    faults.iter().all(by_path)
}

/// Whether the folders are on the saved `PATH` already, and this process is from before that.
fn is_stale(case: &Case, faults: &[&LibraryFault]) -> bool {
    let saved = case.facts.host.windows.iter().flat_map(|windows| &windows.saved_path);
    let is_saved = |folder: &str| saved.clone().any(|entry| same_folder(entry, folder));
    searches_path(faults) && folders(faults).iter().all(|folder| is_saved(folder) && !is_on_path(case, folder))
}

/// Makes the folders of the right copies the first that are searched.
pub fn expose(case: &Case, faults: &[&LibraryFault]) -> Fix {
    let mut all: Vec<String> = folders(faults).into_iter().map(str::to_owned).collect();
    let by_path = searches_path(faults).then(|| Step::prepend_path(all.clone()));
    if is_stale(case, faults) {
        let advice = "Open a new terminal. For one inside an IDE, close all of the IDE's windows and start it again";
        return Fix::manual(advice).otherwise(by_path);
    }
    // These places come before any that a variable or a hook can add.
    let in_front = faults.iter().filter_map(|fault| match fault.culprit? {
        (path, Some(FoundBy::Beside { .. } | FoundBy::WindowsFolders | FoundBy::CurrentFolder)) => Some(path),
        _ => None,
    });
    let in_front: Vec<&str> = in_front.collect();
    if !in_front.is_empty() {
        return Fix::manual(&format!("Move {} away, or replace it with the newer copy", and_list(in_front)));
    }
    // A DLL of NVIDIA's wheels needs those of the others, which it looks for only once it has loaded.
    let wheels = case.facts.copies.iter().filter(|copy| copy.usable && copy.package.is_some());
    if wheels.clone().any(|copy| all.iter().any(|folder| parent(&copy.path) == folder)) {
        all = unique(all.into_iter().chain(wheels.map(|copy| parent(&copy.path).to_owned())));
    }
    let target = case.install.map(|install| hooks::installed_target(case, install));
    if let Some(hook) = target.and_then(|target| hooks::dll_folders(case, target, all.clone())) {
        return Fix::new([hook]).otherwise(by_path.map(|_| Step::prepend_path(all)));
    }
    let in_program = format!("Above the framework's import, call `os.add_dll_directory` for {}", and_list(all));
    Fix::new([by_path.unwrap_or_else(|| Step::manual(&in_program))])
}

/// The steps that bring libraries which are not CUDA's. `None` on Linux.
pub fn obtain(case: &Case, names: &[&str]) -> Option<Vec<Step>> {
    let step = |&name: &&str| {
        if name == ZLIB && case.python().is_some_and(|python| python.conda) {
            return installer::conda_install(
                case,
                "Install the zlib that this cuDNN needs",
                vec!["libzlib-wapi".into()],
            );
        }
        let advice = if name == ZLIB {
            "Use cuDNN 8.9.4 or a later 8.x, which needs no zlib, or put a 64-bit `zlibwapi.dll` beside cuDNN's DLLs"
        } else if is_visual_cpp(name) {
            "Install Microsoft's Visual C++ Redistributable, from https://aka.ms/vs/17/release/vc_redist.x64.exe"
        } else {
            &format!("Get `{name}` from its maker, or use another release of {}, which may bring it", case.title())
        };
        Step::manual(advice)
    };
    (case.os() == Os::Windows).then(|| unique(names.iter().map(step)))
}

/// What a Windows user needs to know beside a library's fault. Nothing on Linux.
pub fn remarks(case: &Case, faults: &[&LibraryFault]) -> Vec<String> {
    if case.os() != Os::Windows || faults.is_empty() {
        return Vec::new();
    }
    let wanted = folders(faults);
    let has = |folder: &str| wanted.iter().any(|own| same_folder(own, folder));
    let runtimes = case.facts.copies.iter().filter(|copy| stem(&copy.name) == "cudart").map(|copy| parent(&copy.path));
    let others = unique(runtimes.filter(|folder| !has(folder) && is_on_path(case, folder)));
    let needs_toolkit = faults.iter().any(|fault| stem(fault.name) == "cudart");
    let quoted = path(case).find(|entry| entry.contains('"') && has(entry.trim_matches('"')));
    let under = |root: Option<&str>| root.is_some_and(|root| wanted.iter().any(|folder| is_inside(folder, root)));
    let conda = case.python().filter(|python| python.conda).map(|python| format!("{}/Library", python.prefix));
    let found = !wanted.is_empty() && faults.iter().all(|fault| fault.culprit.is_none());
    let stale = found && is_stale(case, faults);
    let from_store = found && case.python().is_some_and(|python| python.store);
    let inactive = found && !stale && searches_path(faults) && under(conda.as_deref());
    let by_cuda_path = found && !stale && under(case.facts.variable("CUDA_PATH"));
    let of_toolkit = faults.iter().any(|fault| is_cuda(fault.name) || is_visual_cpp(file_name(fault.name)));
    let side_by_side = "toolkits can be installed side by side, and all be on it";
    let remarks = [
        stale.then(|| "that folder was added to Windows's `PATH` after this terminal or IDE started".into()),
        (needs_toolkit && !others.is_empty())
            .then(|| format!("`PATH` has another CUDA, {}; {side_by_side}", and_list(others))),
        quoted
            .map(|entry| format!("`PATH` has {entry} with its quotes, and the loader takes them for part of the name")),
        from_store.then(|| "a Python from the Microsoft Store never looks for DLLs on `PATH`".into()),
        inactive.then(|| "this conda environment is not activated, so its folder of DLLs is not on `PATH`".into()),
        by_cuda_path.then(|| "`CUDA_PATH` names that toolkit, but the loader does not read that variable".into()),
        of_toolkit.then(|| {
            "running a wheel takes only the DLLs: `cudnn.lib`, the headers and Visual Studio are not needed".into()
        }),
    ];
    remarks.into_iter().flatten().collect()
}
