//! Which Python the user means.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use gpuwhy_core::text::{file_name, parent};

use crate::Error;
use crate::collect::disk::{self, variable};

pub struct Choice {
    pub program: String,
    /// Why this one, in words.
    pub source: &'static str,
}

/// `None` if nothing was named and there is no Python.
pub fn find(named: Option<&Path>) -> Result<Option<Choice>, Error> {
    match named {
        Some(name) => Ok(Some(Choice { program: resolve(&disk::text_of(name))?, source: "named by --python" })),
        None => Ok(usual()),
    }
}

fn in_environment(folder: &str) -> Option<String> {
    let candidates = ["bin/python", "bin/python3", "python", "python3", ".venv/bin/python"]
        .map(|file| format!("{}/{file}", folder.trim_end_matches('/')));
    // A link that leads nowhere is kept, so that the report says what is wrong with it.
    let is_link = |path: &&String| disk::path_of(path).is_symlink() && !disk::exists(path);
    candidates
        .iter()
        .find(|path| disk::is_program(path))
        .or(candidates.iter().find(is_link))
        .map(|path| disk::absolute(path))
}

fn usual() -> Option<Choice> {
    let choice = |program: Option<String>, source| program.map(|program| Choice { program, source });
    let active = |name| variable(name).filter(|folder| !folder.is_empty()).and_then(|folder| in_environment(&folder));
    // conda activates `base` in every shell, so it says less about the user's intent than a project's `.venv` does.
    let conda = active("CONDA_PREFIX").filter(|_| variable("CONDA_DEFAULT_ENV").is_none_or(|name| name != "base"));
    choice(active("VIRTUAL_ENV"), "the active environment")
        .or_else(|| choice(conda, "the active conda environment"))
        .or_else(|| choice(project_environment(), "this project's .venv, which is not activated"))
        .or_else(|| choice(disk::on_path("python").chain(disk::on_path("python3")).next(), "the first on PATH"))
        .or_else(|| choice(disk::on_path("python2").next(), "the first on PATH"))
}

/// The `.venv` of this folder, or of the project that it is in. Another user's is not run unasked.
fn project_environment() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let is_project = |folder: &Path| folder.join("pyproject.toml").exists() || folder.join(".git").exists();
    let folders = [here.as_path()].into_iter().chain(here.ancestors().find(|folder| is_project(folder)));
    folders.map(|folder| folder.join(".venv")).find_map(|venv| {
        let owner = venv.metadata().ok()?.uid();
        (owner == 0 || owner == rustix::process::geteuid().as_raw()).then(|| in_environment(&disk::text_of(venv)))?
    })
}

fn resolve(name: &str) -> Result<String, Error> {
    let expanded = name.strip_prefix("~/").zip(variable("HOME")).map(|(rest, home)| format!("{home}/{rest}"));
    let path = expanded.as_deref().unwrap_or(name);
    let bare = || {
        (!name.contains('/') && !name.is_empty())
            .then(|| conda_environment(name).or_else(|| disk::on_path(name).next()))?
    };
    let found = match std::fs::metadata(disk::path_of(path)) {
        Ok(found) if found.is_dir() => {
            in_environment(path).or_else(bare).ok_or("that folder has no bin/python that this user can reach".into())
        }
        Ok(_) if disk::is_program(path) => Ok(disk::absolute(path)),
        Ok(_) => bare().ok_or("that file is not a program".into()),
        Err(error) if name.contains('/') => Err(error.to_string()),
        Err(_) => bare().ok_or("there is no such file, folder, conda environment or program on PATH".into()),
    };
    found.map_err(|why: String| Error(format!("cannot use `--python {name}`: {why}")))
}

fn conda_environment(name: &str) -> Option<String> {
    let home = variable("HOME").unwrap_or_default();
    let mut roots: Vec<String> =
        variable("CONDA_EXE").iter().map(|program| parent(parent(program)).to_owned()).collect();
    roots.extend(["CONDA_ROOT", "MAMBA_ROOT_PREFIX"].into_iter().filter_map(variable));
    roots.extend(
        variable("CONDA_PREFIX")
            .map(|prefix| prefix.rsplit_once("/envs/").map_or(prefix.clone(), |(root, _)| root.to_owned())),
    );
    roots.extend(disk::on_path("conda").map(|program| parent(parent(&disk::real(&program))).to_owned()));
    let usual = [".conda", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba"];
    roots.extend(usual.map(|folder| format!("{home}/{folder}")).into_iter().chain(["/opt/conda".into()]));
    if name == "base" {
        return roots.iter().find_map(|root| in_environment(root));
    }
    let lists = ["CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"].into_iter().filter_map(variable).collect::<Vec<_>>();
    let listed = lists.iter().flat_map(|list| list.split(':')).map(|folder| format!("{folder}/{name}"));
    let registry = disk::read(&format!("{home}/.conda/environments.txt")).unwrap_or_default();
    let registered = registry.lines().map(str::trim).filter(|prefix| file_name(prefix) == name).map(str::to_owned);
    listed
        .chain(roots.iter().map(|root| format!("{root}/envs/{name}")))
        .chain(registered)
        .find_map(|prefix| in_environment(&prefix))
}
