//! Which Python the user means.

use std::path::Path;

use gpuwhy_core::facts::{Lock, Project};
use log::debug;

use super::conda;
use super::interpreter::{Choice, expand_home, first_on_path, identity, in_environment, of_application};
use super::project::{self, Nearest};
use crate::collect::disk::{self, variable};
use crate::collect::error::{Error, PythonError};
use crate::collect::os::{is_trusted, places};

/// `None` if nothing was named and there is no Python.
pub fn find(named: Option<&Path>) -> Result<Option<Choice>, Error> {
    let Some(name) = named.map(disk::text_of) else { return Ok(usual()) };
    let program = resolve(&name).map_err(|source| Error::Python { name, source })?;
    Ok(Some(Choice::new(program, "named by --python")))
}

fn usual() -> Option<Choice> {
    debug!("looking for an interpreter on PATH, which is {}", variable("PATH").unwrap_or_default());
    let first = first_on_path();
    let choice = |program: Option<String>, source| {
        program.map(|program| Choice {
            is_the_shells: first.as_ref().is_some_and(|first| identity(first) == identity(&program)),
            ..Choice::new(program, source)
        })
    };
    let active = |name| variable(name).filter(|folder| !folder.is_empty()).and_then(|folder| in_environment(&folder));
    // conda activates `base` in every shell, so it says less about the user's intent than a project's `.venv` does.
    let in_base = variable("CONDA_DEFAULT_ENV").as_deref() == Some("base");
    let conda = if in_base { None } else { active("CONDA_PREFIX") };
    let activated = choice(active("VIRTUAL_ENV"), "the active environment")
        .or_else(|| choice(conda, "the active conda environment"));
    if activated.is_some() {
        return activated;
    }
    let project = project::nearest();
    let managed = |project: &Nearest| {
        let source = match project.lock {
            Lock::Uv => "this project's .venv, which is not activated",
            Lock::Poetry => "this Poetry project's environment",
            Lock::Pixi => "this pixi project's environment",
        };
        choice(project.interpreter().filter(|program| is_trusted(program)), source)
    };
    project
        .as_ref()
        .and_then(managed)
        .or_else(|| choice(project_environment(), "this project's .venv, which is not activated"))
        .or_else(|| choice(of_application().into_iter().find(|program| is_trusted(program)), "this application's own"))
        .or_else(|| unmade(project.as_ref()?, first.as_deref()))
        .or_else(|| choice(first.clone(), "the first on PATH"))
        .or_else(|| choice(disk::on_path("python2").next(), "the first on PATH"))
        .or_else(|| choice(places::registered_pythons().into_iter().next(), "the one that `py` starts"))
}

/// Stands for an environment that has not been made, so that the system's Python is not taken for the project's.
fn unmade(project: &Nearest, on_path: Option<&str>) -> Option<Choice> {
    // Images activate an environment by putting it on `PATH`.
    let is_activated =
        on_path.is_some_and(|program| disk::exists(&format!("{}/pyvenv.cfg", places::prefix_of(program))));
    if is_activated || !project.needs_environment() || project.interpreter().is_some() {
        return None;
    }
    let program = format!("{}/.venv/{}", project.folder, places::INTERPRETERS[0]);
    let unmade_project = Some(Project { lock: project.lock, folder: Some(project.folder.clone()), manifest: None });
    Some(Choice { unmade_project, ..Choice::new(program, "this project's environment") })
}

/// The `.venv` of this folder, or of the project that it is in.
fn project_environment() -> Option<String> {
    let folders = disk::current_folder().into_iter().chain(disk::project_folder());
    folders.filter_map(|folder| in_environment(&format!("{folder}/.venv"))).find(|program| is_trusted(program))
}

/// The interpreter of a conda environment with this name, or a program on `PATH`.
fn by_name(name: &str) -> Option<String> {
    if name.is_empty() || name.contains('/') {
        return None;
    }
    conda::named(name).or_else(|| disk::on_path(name).next())
}

fn resolve(name: &str) -> Result<String, PythonError> {
    let path = &expand_home(name);
    let with_ending = format!("{path}{}", std::env::consts::EXE_SUFFIX);
    match std::fs::metadata(disk::path_of(path)) {
        Ok(found) if found.is_dir() => {
            in_environment(path).or_else(|| by_name(name)).ok_or(PythonError::NotInFolder(places::INTERPRETERS[0]))
        }
        Ok(_) if disk::is_program(path) => Ok(disk::absolute(path)),
        Ok(_) => by_name(name).ok_or(PythonError::NotAProgram),
        Err(_) if disk::is_program(&with_ending) => Ok(disk::absolute(&with_ending)),
        Err(error) if name.contains('/') => Err(PythonError::Io(error)),
        Err(_) => by_name(name).ok_or(PythonError::NotFound),
    }
}
