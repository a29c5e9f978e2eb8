//! What `gpuwhy fix` has left in an environment.

use serde::{Deserialize, Serialize};

use crate::package_id::PackageId;
use crate::text::{file_name, parent};

pub const XLA_FLAG: &str = "--xla_gpu_cuda_data_dir=";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hook {
    /// Its `.pth` file.
    pub path: String,
    /// Those of its files that exist.
    pub files: Vec<String>,
    pub kind: HookKind,
    pub state: HookState,
    /// The framework at whose import it acts. `None` if it acts when Python starts, or cannot tell.
    pub framework: Option<PackageId>,
    /// The version that it was made for.
    pub release: Option<String>,
    /// Its libraries, its folders of DLLs or its toolkit. For Keras, the backend and the one whose place that takes.
    pub values: Vec<String>,
    /// The paths among them that no longer exist.
    pub gone: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookKind {
    Libraries,
    DllFolders,
    Xla,
    KerasBackend,
}

/// What a hook does at an import. All but the last two are its own answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HookState {
    Acts,
    /// The user has a setting of their own.
    Yields,
    OtherRelease,
    Uninstalled,
    /// Keras's own backend has been installed, or the hook's has been removed.
    OtherBackends,
    /// Python has not loaded it.
    Broken,
    /// It is a `.pth` file with no module, as gpuwhy used to write them, and acts whatever is installed.
    OneLine,
}

impl Hook {
    pub fn present(&self) -> Vec<String> {
        self.values.iter().filter(|value| !self.gone.contains(value)).cloned().collect()
    }
}

/// The module beside a hook's `.pth` file: `_gpuwhy_xla.py` for `gpuwhy-xla.pth`.
pub fn hook_module(pth: &str) -> String {
    format!("{}/_{}.py", parent(pth), file_name(pth).trim_end_matches(".pth").replace('-', "_"))
}

/// A link from the folder of one of NVIDIA's wheels to the library of the same name in another's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub path: String,
    /// As the link spells it.
    pub target: String,
    pub state: LinkState,
    /// That library in this environment, if it is there.
    pub here: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LinkState {
    Sound,
    Dangling,
    /// It leads to a file, by a path that stays behind when the environment is moved or copied.
    Absolute,
}
