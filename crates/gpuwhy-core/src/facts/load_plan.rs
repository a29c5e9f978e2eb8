//! A load plan: which object opens which library, as data. A framework writes one and a loader model carries it out.

use serde::{Deserialize, Serialize};

/// What is lost when a library does not load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Need {
    /// `import` raises.
    Import,
    /// The framework leaves the GPU out of its list.
    Listing,
    /// Asking for the list of devices raises or aborts.
    Start,
    /// The GPU is listed, and ordinary work on it fails.
    Work,
    /// Only some operations fail.
    Feature,
    /// Nothing: the framework ignores the failure, or the rules about the driver deal with it.
    Nothing,
}

/// One `dlopen`, with `RTLD_NOW` as every framework uses, or one `LoadLibrary`.
#[derive(Clone, Debug)]
pub struct Open {
    /// A path, or a name to search for.
    pub target: String,
    /// The calling object, by path or name. `None` is the interpreter. If the caller did not load, nothing happens.
    pub caller: Option<String>,
    pub global: bool,
    /// Whether compiled code makes the call. On Windows that searches `PATH`, and Python's own calls from 3.8 on do not.
    pub native: bool,
    /// Whether to go on as if the driver's library were there, so that the rest is checked on a machine without one.
    pub assumes_driver: bool,
    pub need: Need,
}

impl Open {
    pub fn new(target: impl Into<String>, need: Need) -> Self {
        Self { target: target.into(), caller: None, global: false, native: false, assumes_driver: false, need }
    }

    pub fn by(self, caller: &str) -> Self {
        Self { caller: Some(caller.to_owned()), ..self.native() }
    }

    pub fn native(self) -> Self {
        Self { native: true, ..self }
    }

    pub fn global(self) -> Self {
        Self { global: true, ..self }
    }
}

#[derive(Clone, Debug)]
pub enum LoadStep {
    Open(Open),
    /// `os.add_dll_directory`.
    AddFolder(String),
    /// Puts folders first on `PATH`, on Windows.
    PrependPath(Vec<String>),
    /// Opens a library that the framework will not call, so that only a failure matters.
    Unused(Open),
    /// If `first` loads, open `then` until one fails. If it does not, open `rescue` and try `first` again.
    Retry {
        first: Open,
        then: Vec<Open>,
        rescue: Vec<Open>,
    },
}

impl LoadStep {
    /// Whether `import` raises if it fails.
    pub fn is_for_import(&self) -> bool {
        match self {
            Self::Open(open) | Self::Unused(open) | Self::Retry { first: open, .. } => open.need == Need::Import,
            Self::AddFolder(_) | Self::PrependPath(_) => false,
        }
    }
}

impl From<Open> for LoadStep {
    fn from(open: Open) -> Self {
        Self::Open(open)
    }
}
