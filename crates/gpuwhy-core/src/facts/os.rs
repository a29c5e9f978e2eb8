//! What differs between Linux and Windows in names and layouts.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Os {
    #[default]
    Linux,
    Windows,
}

impl Os {
    /// Where a conda environment has its libraries.
    pub fn conda_folder(self) -> &'static str {
        match self {
            Self::Linux => "lib",
            Self::Windows => "Library/bin",
        }
    }

    /// What stands between the folders of `PATH` and `PYTHONPATH`.
    pub fn separator(self) -> &'static str {
        match self {
            Self::Linux => ":",
            Self::Windows => ";",
        }
    }

    /// The ending of a compiled Python module, and how the tag of a Python's version starts.
    pub fn extension(self) -> (&'static str, &'static str) {
        match self {
            Self::Linux => ("so", "cpython-"),
            Self::Windows => ("pyd", "cp"),
        }
    }
}
