//! The interpreter and its packages.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::version::Version;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Python {
    pub executable: String,
    pub version: Version,
    pub prefix: String,
    pub conda: bool,
    pub glibc: Option<Version>,
    /// `sys.path`, as `python -c` has it, with absolute entries.
    pub path: Vec<String>,
    /// What `import NAME` would reach, for the names in `frameworks::MODULES`.
    pub modules: BTreeMap<String, Module>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// `None` for a folder without `__init__.py`.
    pub file: Option<String>,
    /// Empty for a single file.
    pub folders: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Package {
    /// In lower case, with hyphens.
    pub name: String,
    pub version: String,
    /// The `.dist-info` folder.
    pub metadata: String,
    pub installer: Option<String>,
    /// Its requirements on other packages that bear on the GPU: the name, and the versions allowed.
    pub requires: BTreeMap<String, String>,
}

impl Package {
    /// The folder of `sys.path` that holds it.
    pub fn site(&self) -> &str {
        crate::text::parent(&self.metadata)
    }

    pub fn pin(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }
}
