//! Where Poetry keeps a project's environment. Source: `EnvManager` in Poetry 2.5.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use gpuwhy_core::text::file_name;
use gpuwhy_core::version::Version;
use sha2::{Digest, Sha256};
use toml::Value;

use super::interpreter::{expand_home, first_on_path, in_environment};
use super::manifest::{at, toml};
use crate::collect::disk::{self, variable};
use crate::collect::os::places;

/// Poetry's settings, as they are in a project's folder.
pub struct Settings(Vec<Value>);

impl Settings {
    pub fn of(folder: &str) -> Self {
        let user = variable("POETRY_CONFIG_DIR").unwrap_or(places::settings() + "/pypoetry");
        Self([format!("{folder}/poetry.toml"), user + "/config.toml"].iter().filter_map(|path| toml(path)).collect())
    }

    fn get(&self, key: &str) -> Option<String> {
        let name = format!("POETRY_{}", key.to_uppercase().replace(['.', '-'], "_"));
        variable(&name).or_else(|| match self.0.iter().find_map(|file| at(file, key))? {
            Value::Boolean(flag) => Some(flag.to_string()),
            other => other.as_str().map(str::to_owned),
        })
    }

    fn is_off(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| !["true", "1"].contains(&value.to_lowercase().as_str()))
    }

    /// Images often turn this off, and Poetry then installs into the Python on `PATH`.
    pub fn makes_environments(&self) -> bool {
        !self.is_off("virtualenvs.create")
    }

    /// The folder of the environments that are not in their projects.
    pub fn folder(&self) -> String {
        let cache = self.get("cache-dir").unwrap_or_else(places::poetry_cache);
        let path = self.get("virtualenvs.path").unwrap_or("{cache-dir}/virtualenvs".into());
        disk::text_of(disk::path_of(&expand_home(&path.replace("{cache-dir}", &cache))))
    }
}

/// What stands for the project's folder in an environment's name, which is `NAME-HASH-py3.12`.
fn hash(folder: &str) -> String {
    let real = disk::real(folder);
    let path = if cfg!(windows) { real.to_lowercase().replace('/', "\\").into() } else { disk::path_of(&real) };
    URL_SAFE.encode(Sha256::digest(path.as_os_str().as_encoded_bytes()))[..8].to_owned()
}

/// The name without the Python's version, and that version, if this is an environment of the project in `folder`.
pub fn name_for<'a>(prefix: &'a str, folder: &str) -> Option<(&'a str, &'a str)> {
    file_name(prefix).rsplit_once("-py").filter(|(name, _)| name.ends_with(&format!("-{}", hash(folder))))
}

/// The name that Poetry starts the project's environments with. A project that was renamed leaves the old ones behind.
fn project_name(folder: &str) -> Option<String> {
    let root = toml(&format!("{folder}/pyproject.toml"))?;
    let name = at(&root, "project.name").or(at(&root, "tool.poetry.name"))?.as_str()?;
    Some(name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect())
}

/// The interpreter that `poetry run` starts.
pub fn interpreter(folder: &str, settings: &Settings) -> Option<String> {
    if !settings.is_off("virtualenvs.in-project")
        && let Some(program) = in_environment(&format!("{folder}/.venv"))
    {
        return Some(program);
    }
    let home = settings.folder();
    let (all, chosen) = (disk::children(&home), toml(&format!("{home}/envs.toml")));
    let project = project_name(folder).unwrap_or_default();
    let on_path = first_on_path().map(|program| disk::real(&program)).unwrap_or_default();
    // `poetry env use` records its choice. Without one, Poetry takes the version of the Python on `PATH`.
    let rank = |prefix: &String| {
        let (name, version) = name_for(prefix, folder)?;
        let letters: String = name[..name.len() - 9].chars().filter(|c| c.is_alphanumeric()).collect();
        let recorded = chosen.as_ref().and_then(|chosen| chosen.get(name)?.get("minor")?.as_str());
        let is_on_path = file_name(&on_path) == format!("python{version}");
        let is_current = project.starts_with(&letters);
        Some((is_current, letters.len(), recorded == Some(version), is_on_path, Version::parse(version)))
    };
    let usable = all.iter().filter_map(|prefix| Some((rank(prefix)?, in_environment(prefix)?)));
    usable.max().map(|(_, program)| program)
}
