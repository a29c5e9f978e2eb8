//! A running Python: its interpreter, the variables that it started with and the libraries that it has.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use gpuwhy_core::facts::{Build, Facts, Install, Running};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{file_name, is_inside, parent};
use gpuwhy_core::vendors::nvidia::libraries::is_cuda;

use super::collector::Collector;
use super::disk;
use super::error::{Error, ProcessError};
use super::os::{Living, places, processes};
use super::python::{Choice, in_environment};

pub struct Adopted {
    pub choice: Choice,
    pid: u32,
    deleted: Vec<String>,
    started: Option<SystemTime>,
}

/// A process that has started us, and so shares our variables and folder, with the variables that it started with.
pub fn beside(pid: u32, python: Option<String>) -> Result<(Adopted, Vec<(OsString, OsString)>), Error> {
    let Living { program, variables, libraries, deleted, started, .. } =
        processes::living(pid).map_err(|source| Error::Process { pid, source })?;
    let choice = Choice { loaded: Some(libraries), ..Choice::new(python.unwrap_or(program), "this process's") };
    Ok((Adopted { choice, pid, deleted, started }, variables))
}

/// Makes the process's variables and folder our own, so that everything is then found as it would find it.
fn adopt(pid: u32) -> Result<Adopted, ProcessError> {
    // Its interpreter is about to be run with its variables, which must not happen with another user's rights.
    let living = processes::living(pid)?;
    if !file_name(&living.program).starts_with("python") {
        return Err(ProcessError::NotPython(living.program));
    }
    let _ = std::env::set_current_dir(disk::path_of(&living.folder));
    take_variables(&living.variables);
    let choice = Choice::new(interpreter(&living), "that of the running process");
    let Living { libraries, deleted, started, .. } = living;
    Ok(Adopted { choice: Choice { loaded: Some(libraries), ..choice }, pid, deleted, started })
}

/// Makes these our variables, in place of all that we have. No other thread may be running.
pub fn take_variables(variables: &[(OsString, OsString)]) {
    let is_name = |name: &OsString| !name.is_empty() && !name.as_encoded_bytes().contains(&b'=');
    // SAFETY: no other thread is running.
    unsafe {
        std::env::vars_os().map(|(name, _)| name).filter(is_name).for_each(|name| std::env::remove_var(name));
        variables.iter().filter(|(name, _)| is_name(name)).for_each(|(name, value)| std::env::set_var(name, value));
    }
}

/// A process's interpreter, by its path in the virtual environment: the system tells only where that link leads.
pub fn interpreter(living: &Living) -> String {
    let (folder, called) = (disk::path_of(&living.folder), disk::path_of(&living.called));
    let candidates: Vec<PathBuf> = if living.called.contains('/') {
        vec![folder.join(called)]
    } else {
        let path = living.variables.iter().find(|(name, _)| name == "PATH").map(|(_, value)| value);
        path.into_iter().flat_map(std::env::split_paths).map(|entry| folder.join(entry).join(&called)).collect()
    };
    let called = candidates.iter().map(|path| disk::absolute(&disk::text_of(path))).find(|path| disk::is_program(path));
    let by_packages = living.libraries.iter().filter_map(|path| in_environment(places::prefix_of_package(path)?));
    let runs_it = |path: &String| places::base_program(path) == living.program;
    called.into_iter().chain(by_packages).find(runs_it).unwrap_or_else(|| living.program.clone())
}

impl Adopted {
    /// Keeps the frameworks that it has imported, if it has any and none is asked for, and notes what has changed under it.
    /// `modules` are the top-level modules that it has, where it has told them.
    pub fn complete(&self, facts: &mut Facts, asked: &[PackageId], modules: &[&str]) {
        let deleted = self.deleted.iter().map(String::as_str);
        let files: Vec<&str> = self.choice.loaded.iter().flatten().map(String::as_str).chain(deleted.clone()).collect();
        let has = |name: PackageId, location: &str| {
            let native = PACKAGES.get(name).about().native_module;
            let folder = native.map_or(location.to_owned(), |module| format!("{}/{module}", parent(location)));
            let folder = disk::real(&folder);
            files
                .iter()
                .any(|file| *file == folder || is_inside(file, &folder) || is_inside(file, &format!("{folder}_core")))
        };
        let is_imported = |install: &&Install| has(install.name, &install.location) || install.is_among(modules);
        let hosts = facts.add_ons.iter().filter(is_imported).filter_map(Install::host);
        let imported = facts.installs().filter(is_imported).map(|install| install.name).chain(hosts);
        let imported: Vec<&str> = imported.map(PackageId::module).collect();
        let is_kept = |install: &Install| {
            let runs_on = match &install.build {
                Build::Frontend { backend, .. } if install.native.is_none() => backend,
                _ => install.name.module(),
            };
            imported.is_empty() || !asked.is_empty() || imported.contains(&runs_on)
        };
        facts.frameworks.retain(is_kept);
        facts.add_ons.retain(is_kept);
        let site = facts.python.value().and_then(|python| python.site());
        let is_hook = |path: &String| file_name(path).starts_with("gpuwhy-") && path.ends_with(".pth");
        let hooks = site.iter().flat_map(|site| disk::children(site)).filter(is_hook);
        let modified = |path: &str| fs::metadata(disk::path_of(path)).ok()?.modified().ok();
        let is_newer = |path: &String| self.started.zip(modified(path)).is_some_and(|(start, time)| time > start);
        let matters = |path: &&str| path.contains("-packages/") || is_cuda(file_name(path));
        let outdated = deleted.filter(matters).map(str::to_owned).chain(hooks.filter(is_newer)).take(20).collect();
        facts.running = Some(Running { pid: self.pid, outdated, from_outside: true, ..Running::default() });
    }
}

impl Collector {
    /// A running Python. This process takes on its variables and its folder, so no other thread may be running.
    pub fn running(&self, pid: u32) -> Result<Facts, Error> {
        let process = adopt(pid).map_err(|source| Error::Process { pid, source })?;
        let mut facts = self.gather(Some(&process.choice));
        process.complete(&mut facts, &[], &[]);
        Ok(facts)
    }
}
