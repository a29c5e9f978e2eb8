//! What every command reports of a fault.

use schemars::JsonSchema;
use serde::Serialize;

use crate::package_id::PackageId;
use crate::report::cause_id::CauseId;
use crate::report::fix::Fix;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It keeps work off the GPU, or crashes it.
    Error,
    /// Slowness or a risk.
    Warning,
    Note,
}

/// When `gpuwhy fix` takes a finding's steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mended {
    Always,
    /// This package does not count toward the verdict until it is the target.
    IfNamed(PackageId),
    Never,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Finding {
    /// The cause. `gpuwhy causes ID` has its page.
    pub id: CauseId,
    pub severity: Severity,
    /// Other causes that the evidence cannot rule out.
    pub alternatives: Vec<CauseId>,
    /// The frameworks that it affects.
    pub frameworks: Vec<PackageId>,
    pub summary: String,
    pub evidence: Vec<String>,
    pub fix: Fix,
    /// The variables or the files that it blames.
    #[serde(skip)]
    pub culprits: Vec<String>,
    #[serde(skip)]
    pub mended: Mended,
}

impl Finding {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
