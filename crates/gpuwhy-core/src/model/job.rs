//! What a rule is given of a job that has run.

use crate::facts::{Facts, Observed, Placed, Record, Shell, Trace, VariableChange};
use crate::logs::Log;
use crate::model::package::Packages;
use crate::package_id::PackageId;
use crate::text::unique;

/// The machine, with one of the job's Pythons and its variables if any was seen.
pub struct Examined {
    pub facts: Facts,
    /// The packages that it imported.
    pub imported: Vec<PackageId>,
    /// Whether the program itself told its variables, and so also those that it changed.
    pub hooked: bool,
}

/// Everything that is known about a job besides the samples.
#[derive(Default)]
pub struct JobFacts {
    /// Its outline, and the whole of it.
    pub command: Option<Vec<String>>,
    pub typed: Option<Vec<String>>,
    pub ranks: Option<u32>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub seconds: f64,
    pub wsl: bool,
    /// On Windows, the shell to write commands for.
    pub shell: Option<Shell>,
    pub observed: Observed,
    /// Whether the hook ran in a Python of the job.
    pub hooked: bool,
    /// Some of the modules that those imported which are no framework, and could still reach a GPU.
    pub other_imports: Vec<String>,
    /// Why a Python of the job could not be seen from inside.
    pub unseen: Vec<String>,
    pub settings: Vec<VariableChange>,
    /// Empty unless the report has a use for it.
    pub examined: Vec<Examined>,
    /// Its error output, unless it succeeded on a GPU.
    pub log: Option<Log>,
    pub placement_asked: bool,
    pub placement: Vec<Placed>,
    /// How many calls that compute cuDNN's log holds, if it was asked for one and wrote it.
    pub cudnn_calls: Option<u64>,
    /// For how many seconds it was to be traced.
    pub trace_window: Option<f64>,
    pub trace: Option<Trace>,
    /// How many GPUs it was allowed, if not all.
    pub allowed: Option<usize>,
    pub cpu_asked: bool,
    /// Whether it is a notebook's cell, which has no command to run again.
    pub is_cell: bool,
    /// Whether gpuwhy ended it, for `--require-gpu`.
    pub stopped: bool,
    /// What could not be honoured or observed.
    pub notices: Vec<String>,
}

impl JobFacts {
    pub fn succeeded(&self) -> bool {
        self.exit_code.is_none_or(|code| code == 0) && self.signal.is_none()
    }

    /// Whether the trace or cuDNN's log shows work on a GPU.
    pub fn shows_work(&self) -> bool {
        self.trace.as_ref().is_some_and(|trace| trace.kernels > 0) || self.cudnn_calls > Some(0)
    }

    /// Whether running it again with `--trace` is possible, and would show more.
    pub fn could_be_traced(&self, record: &Record) -> bool {
        let (is_windows, has_command) = (self.shell.is_some(), self.command.is_some() && !self.is_cell);
        has_command && !is_windows && !record.is_of_amd() && self.trace_window.is_none()
    }

    pub fn imported(&self) -> Vec<PackageId> {
        unique(self.examined.iter().flat_map(|examined| examined.imported.iter().copied()))
    }

    pub fn saw_framework(&self) -> bool {
        self.examined.iter().any(|examined| !examined.imported.is_empty())
    }
}

pub struct Job<'a> {
    pub record: &'a Record,
    pub facts: &'a JobFacts,
    pub packages: Packages,
    /// Whether work is proved to have run on a GPU.
    pub used_gpu: bool,
}
