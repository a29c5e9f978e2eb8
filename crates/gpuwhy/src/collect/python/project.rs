//! The uv, Poetry or pixi project that the current folder is in, and its environment. The tools are not run.

use gpuwhy_core::facts::Lock;
use gpuwhy_core::text::file_name;

use super::interpreter::in_environment;
use super::manifest::{at, toml};
use super::poetry;
use crate::collect::disk::{self, variable};

pub struct Nearest {
    pub lock: Lock,
    pub folder: String,
}

/// The tool that manages the project in this very folder. A lock file says more than a table of settings does.
fn tool_of(folder: &str) -> Option<Lock> {
    let has = |file: &str| disk::exists(&format!("{folder}/{file}"));
    let marks = [
        (".pixi/envs", Lock::Pixi),
        ("uv.lock", Lock::Uv),
        ("poetry.lock", Lock::Poetry),
        ("pixi.toml", Lock::Pixi),
        ("poetry.toml", Lock::Poetry),
    ];
    // `pixi global` keeps its programs in the home folder's `.pixi/envs`.
    if !has("pyproject.toml") {
        return has("pixi.toml").then_some(Lock::Pixi);
    }
    if let Some((_, lock)) = marks.into_iter().find(|(file, _)| has(file)) {
        return Some(lock);
    }
    let root = toml(&format!("{folder}/pyproject.toml"))?;
    if at(&root, "tool.pixi.workspace").or(at(&root, "tool.pixi.project")).is_some() {
        return Some(Lock::Pixi);
    }
    let backend = at(&root, "build-system.build-backend").and_then(|backend| backend.as_str());
    (at(&root, "tool.poetry").is_some() || backend.is_some_and(|name| name.starts_with("poetry")))
        .then_some(Lock::Poetry)
}

/// The search ends at a `.venv` or a repository that belongs to no such project.
pub fn nearest() -> Option<Nearest> {
    for folder in std::env::current_dir().ok()?.ancestors().map(disk::text_of) {
        if let Some(lock) = tool_of(&folder) {
            return Some(Nearest { lock, folder });
        } else if [".venv", ".git"].iter().any(|mark| disk::exists(&format!("{folder}/{mark}"))) {
            return None;
        }
    }
    None
}

/// The folder of a pixi workspace's environments. With `detached-environments` it is a link.
pub fn pixi_environments(folder: &str) -> String {
    format!("{folder}/.pixi/envs")
}

impl Nearest {
    /// Where uv puts the environment.
    pub fn uv_environment(&self) -> String {
        let name = variable("UV_PROJECT_ENVIRONMENT").filter(|name| !name.is_empty()).unwrap_or(".venv".into());
        disk::text_of(disk::path_of(&self.folder).join(disk::path_of(&name)))
    }

    /// `None` if the environment has not been made.
    pub fn interpreter(&self) -> Option<String> {
        match self.lock {
            Lock::Uv => in_environment(&self.uv_environment()),
            Lock::Poetry => poetry::interpreter(&self.folder, &poetry::Settings::of(&self.folder)),
            Lock::Pixi => {
                let mut made = disk::children(&pixi_environments(&self.folder));
                made.sort_by_key(|prefix| file_name(prefix) != "default");
                made.iter().find_map(|prefix| in_environment(prefix))
            }
        }
    }

    /// Whether its programs need an environment of its own, as they do unless Poetry is told to make none.
    pub fn needs_environment(&self) -> bool {
        self.lock != Lock::Poetry || poetry::Settings::of(&self.folder).makes_environments()
    }
}
