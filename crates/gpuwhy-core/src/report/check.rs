//! The result of `check`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::facts::{Shell, Target};
use crate::package_id::PackageId;
use crate::report::finding::Finding;
use crate::report::fix::Fix;

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Report {
    pub schema: u32,
    /// The worst verdict of the frameworks that count.
    pub verdict: Verdict,
    pub headline: String,
    /// The script, notebook, package, program or lock file that was judged, if one was named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
    /// The interpreter that was examined.
    pub python: Option<String>,
    /// Whether the GPU or the driver was assumed, not found.
    pub assumed: bool,
    /// The file of `--machine`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    /// The frameworks, and then every other package that reaches a GPU.
    pub frameworks: Vec<FrameworkReport>,
    /// Root cause first.
    pub findings: Vec<Finding>,
    /// The fixes of all the errors as one plan. `gpuwhy fix` takes the steps that stay inside the environment.
    pub plan: Fix,
    /// One line for each area that was examined.
    pub checks: Vec<Check>,
    /// For a lock file, each machine that its project supports. The fields above are then those of the one that fares
    /// worst, with the findings of all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub machines: Vec<MachineReport>,
    /// On Windows, the shell that the commands are written for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell: Option<Shell>,
    /// The frameworks of `--framework`.
    #[serde(skip)]
    pub only: Vec<PackageId>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct MachineReport {
    pub name: String,
    pub verdict: Verdict,
    pub headline: String,
    pub findings: Vec<Finding>,
    pub plan: Fix,
}

/// What happens to real work, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It crashes at import or on GPU work.
    Fails,
    /// It falls back to the CPU.
    Cpu,
    Unknown,
    Gpu,
}

impl Verdict {
    pub fn is_unknown(self) -> bool {
        self == Self::Unknown
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FrameworkReport {
    pub name: PackageId,
    pub version: Option<String>,
    /// Whether its usual one-liner would list a GPU. `null` if unknown.
    pub lists_gpu: Option<bool>,
    pub verdict: Verdict,
    /// Whether its verdict counts toward the report's.
    pub counts: bool,
    /// The copy that `import` reaches.
    pub location: String,
    /// The package that it runs on, as for Keras or torchvision.
    pub backend: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Check {
    pub area: Area,
    /// `null` for the machine and the interpreter.
    pub framework: Option<PackageId>,
    pub status: Status,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Area {
    Gpu,
    Driver,
    Python,
    Build,
    Libraries,
    Compiler,
    Settings,
    /// The add-ons that have no fault of their own, together.
    Packages,
    /// How Ollama's server runs.
    Server,
    /// One that it has loaded.
    Model,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Fail,
    Unknown,
    Warn,
    Ok,
}

impl Report {
    pub fn exit_code(&self) -> u8 {
        exit_code(self.verdict, &self.findings)
    }
}

/// 0 for no fault, 1 if a finding is an error, 3 if there is none but the verdict is unknown.
pub fn exit_code<'a>(verdict: Verdict, findings: impl IntoIterator<Item = &'a Finding>) -> u8 {
    if findings.into_iter().any(Finding::is_error) {
        1
    } else if verdict == Verdict::Unknown {
        3
    } else {
        0
    }
}
