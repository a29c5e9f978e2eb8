//! What the files of a uv, Poetry or pixi project say about the packages that bear on the GPU.

use serde::{Deserialize, Serialize};

use crate::version::Version;

/// A `pyproject.toml` or `pixi.toml`, with its lock file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    /// The file's name.
    pub file: String,
    /// The direct dependencies.
    pub dependencies: Vec<Dependency>,
    /// The packages that are told where to come from.
    pub sources: Vec<Source>,
    /// The indexes that have a name.
    pub indexes: Vec<Index>,
    /// The packages in the lock file, direct or not.
    pub locked: Vec<String>,
    /// Where a new dependency of this environment belongs.
    pub group: Group,
    /// Whether it has an inline table where a source would go, so that none can be appended to the file.
    pub inline: bool,
    /// pixi's `[system-requirements] cuda`.
    pub cuda: Option<Version>,
    /// pixi's platforms.
    pub platforms: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub group: Group,
    /// For pixi, the one platform that it is listed for.
    pub platform: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "kebab-case")]
pub enum Group {
    #[default]
    Main,
    /// A dependency group, or a feature of pixi's.
    Named(String),
    Extra(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub package: String,
    /// The build, such as `cu126`, if the source is one of PyTorch's indexes. Other addresses may hold a password.
    pub label: Option<String>,
    /// Whether it depends on the platform or on an extra.
    pub conditional: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    /// As in `Source`.
    pub label: Option<String>,
    /// Whether it serves only the packages that name it.
    pub explicit: bool,
}

impl Manifest {
    pub fn declarations<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Dependency> {
        self.dependencies.iter().filter(move |dependency| dependency.name == name)
    }

    pub fn source(&self, name: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.package == name)
    }
}

impl Lock {
    pub fn title(self) -> &'static str {
        match self {
            Self::Uv => "uv",
            Self::Poetry => "Poetry",
            Self::Pixi => "pixi",
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Poetry => "poetry",
            _ => self.title(),
        }
    }
}

/// The project whose lock file decides what the environment holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Project {
    pub lock: Lock,
    /// `None` where the environment is kept apart from it.
    pub folder: Option<String>,
    /// `None` where it was not found, or is not valid TOML.
    #[serde(default)]
    pub manifest: Option<Manifest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lock {
    Uv,
    Poetry,
    Pixi,
}
