//! The result of `gpuwhy envs`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::check::judge;
use crate::facts::Facts;
use crate::model::Options;
use crate::report::{CauseId, FrameworkReport, Verdict};
use crate::text::printable;
use crate::version::Version;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Envs {
    pub schema: u32,
    pub environments: Vec<Env>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Env {
    pub python: String,
    pub version: Option<Version>,
    /// What knows of it, such as "conda", "VS Code" or "kernel python3".
    pub kinds: Vec<String>,
    pub verdict: Verdict,
    pub frameworks: Vec<FrameworkReport>,
    /// The root cause, where the verdict is not `gpu`.
    pub cause: Option<CauseId>,
}

pub fn env(python: &str, kinds: &[String], facts: &Facts, options: &Options) -> Env {
    let report = judge(facts, options);
    let own =
        |id: &CauseId| !report.frameworks.is_empty() || matches!(id, CauseId::NoFramework | CauseId::PythonUnusable);
    let cause = report.findings.iter().map(|finding| finding.id).find(own);
    Env {
        python: printable(python),
        version: facts.python.value().map(|python| python.version.clone()),
        kinds: kinds.iter().map(|kind| printable(kind)).collect(),
        verdict: report.verdict,
        cause: if report.verdict == Verdict::Gpu { None } else { cause },
        frameworks: report.frameworks,
    }
}
