//! What a package's own files say.

use crate::facts::{Install, LoadStep, Need};

/// What a framework's own files say, and what is left for the collector to find out.
pub struct Inspection {
    pub install: Install,
    pub plan: Vec<LoadStep>,
    /// What is lost if the part of cuDNN that knows its version does not load.
    pub cudnn_start: Need,
    /// The first of these that has GPU code stands for the framework.
    pub code_files: Vec<String>,
    pub compiler: Option<CompilerSearch>,
    /// Further packages whose files have to be whole.
    pub parts: Vec<String>,
}

impl From<Install> for Inspection {
    fn from(install: Install) -> Self {
        Self {
            install,
            plan: Vec::new(),
            cudnn_start: Need::Work,
            code_files: Vec::new(),
            compiler: None,
            parts: Vec::new(),
        }
    }
}

pub struct CompilerSearch {
    /// Folders that would hold `bin/ptxas` and `nvvm/libdevice`, in order. `PATH` is searched for `ptxas` too.
    pub roots: Vec<String>,
}
