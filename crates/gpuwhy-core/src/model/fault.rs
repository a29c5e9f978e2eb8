//! A finding in the making.

use crate::model::effect::Effect;
use crate::report::{Area, CauseId, Fix, Severity, Step};

#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: CauseId,
    /// Other causes that the evidence cannot rule out.
    pub alternatives: Vec<CauseId>,
    pub effect: Effect,
    pub severity: Severity,
    /// Where it differs from its cause's.
    pub area: Option<Area>,
    pub summary: String,
    pub evidence: Vec<String>,
    /// The variables or the files that it blames.
    pub culprits: Vec<String>,
    /// Without steps, the fault gets its cause's remedy, unless it is a note.
    pub fix: Fix,
    /// Whether it is only a note where the package gets the GPU all the same.
    pub note_if_healthy: bool,
    /// Whether the plan takes its fix although it is no error.
    pub always_mended: bool,
    /// Whether it would be an error if its package counted toward the verdict.
    pub is_excused: bool,
}

impl Fault {
    /// An error if the effect keeps work off the GPU, and a warning otherwise.
    pub fn new(cause: CauseId, effect: Effect, summary: impl Into<String>) -> Self {
        Self {
            cause,
            alternatives: Vec::new(),
            effect,
            severity: if effect.keeps_off_gpu() { Severity::Error } else { Severity::Warning },
            area: None,
            summary: summary.into(),
            evidence: Vec::new(),
            culprits: Vec::new(),
            fix: Fix::default(),
            note_if_healthy: false,
            always_mended: false,
            is_excused: false,
        }
    }

    /// One that was seen happening, so that there is no effect to predict.
    pub fn seen(cause: CauseId, severity: Severity, summary: impl Into<String>) -> Self {
        Self { severity, ..Self::new(cause, Effect::None, summary) }
    }

    pub fn warning(cause: CauseId, summary: impl Into<String>) -> Self {
        Self::seen(cause, Severity::Warning, summary)
    }

    pub fn note(cause: CauseId, summary: impl Into<String>) -> Self {
        Self::seen(cause, Severity::Note, summary)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn blames(mut self, culprit: &str) -> Self {
        self.culprits.push(culprit.to_owned());
        self
    }

    pub fn evidence<T: Into<String>>(mut self, lines: impl IntoIterator<Item = T>) -> Self {
        self.evidence.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn alternatives(self, causes: &[CauseId]) -> Self {
        Self { alternatives: causes.to_vec(), ..self }
    }

    pub fn fix(self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.with_fix(Fix::new(steps))
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        Self { fix, ..self }
    }

    pub fn otherwise(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.fix.otherwise.extend(steps);
        self
    }
}
