//! The causes that some lines allow, the likeliest first.

use crate::causes::symptoms::{self, Symptom};
use crate::logs::{Log, Match, Message};
use crate::model::Cause;
use crate::package_id::PackageId;
use crate::registry::CAUSES;
use crate::report::{CauseId, Fix, Severity, Step};

pub type Causes = &'static [CauseId];

#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub causes: Vec<CauseId>,
    pub summary: String,
    /// The lines that show it, the symptom first.
    pub shown: Vec<&'a Match>,
    pub reasons: Vec<String>,
    /// The variables that it blames.
    pub culprits: Vec<&'static str>,
    pub severity: Severity,
    /// Whether its symptom ends a program, even where the text shows no exception.
    pub crashes: bool,
    /// Whether it is a warning only because a GPU is found after it.
    pub was_error: bool,
    /// Whether it is a warning only because the program tries another way, whose end the text need not show.
    pub is_worked_around: bool,
    /// Whether it comes with something that the user has tried against an earlier error.
    pub is_of_attempt: bool,
    /// `None` for the framework that is doing the work.
    pub of: Option<PackageId>,
    /// The package or program that is at fault, where that is known and may be no framework.
    pub by: Option<PackageId>,
    pub symptom: Option<&'static Symptom>,
    /// The files that it does not find.
    pub libraries: Vec<&'a str>,
    /// Empty for its cause's remedy.
    pub fix: Fix,
    /// The step that tells its causes apart, if the usual one would not.
    pub next_step: Option<Step>,
}

impl<'a> Candidate<'a> {
    pub fn new(causes: &[CauseId], summary: impl Into<String>) -> Self {
        Self {
            causes: causes.to_vec(),
            summary: summary.into(),
            shown: Vec::new(),
            reasons: Vec::new(),
            culprits: Vec::new(),
            severity: Severity::Error,
            crashes: false,
            was_error: false,
            is_worked_around: false,
            is_of_attempt: false,
            of: None,
            by: None,
            symptom: None,
            libraries: Vec::new(),
            fix: Fix::default(),
            next_step: None,
        }
    }

    pub fn id(&self) -> CauseId {
        self.causes[0]
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    pub fn show(mut self, matches: impl IntoIterator<Item = &'a Match>) -> Self {
        self.shown.extend(matches);
        self
    }

    /// Shows the first match of each of these messages.
    pub fn show_first(self, log: &'a Log, messages: &[&Message]) -> Self {
        self.show(messages.iter().filter_map(|message| log.first(message)))
    }

    pub fn because(mut self, reasons: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.reasons.extend(reasons.into_iter().map(Into::into));
        self
    }

    pub fn because_if(self, condition: bool, reason: &str) -> Self {
        self.because(condition.then_some(reason))
    }

    pub fn blames(mut self, variable: &'static str) -> Self {
        self.culprits.push(variable);
        self
    }

    /// Whether its symptom is a match of this message.
    pub fn rests_on(&self, log: &Log, message: &Message) -> bool {
        self.shown.first().is_some_and(|symptom| log.all(message).iter().any(|line| std::ptr::eq(line, *symptom)))
    }

    /// Whether its symptom explains what other rules would take for this cause.
    pub fn accounts_for(&self, cause: CauseId) -> bool {
        self.symptom.is_some_and(|symptom| symptom.accounts_for.contains(&cause))
    }

    pub fn is_family(&self) -> bool {
        self.symptom.is_some_and(|symptom| symptom.is_family)
    }

    pub fn crash(self) -> Self {
        Self { crashes: true, ..self }
    }

    pub fn warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn warning_if(self, condition: bool) -> Self {
        if condition { self.warning() } else { self }
    }

    pub fn of(self, framework: PackageId) -> Self {
        Self { of: Some(framework), ..self }
    }

    pub fn fix(self, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { fix: Fix::new(steps), ..self }
    }
}

pub fn with_fix<'a>(found: Candidate<'a>, fix: Fix) -> Candidate<'a> {
    Candidate { fix, ..found }
}

/// A candidate that rests on one message.
pub fn from_message<'a>(log: &'a Log, message: &Message, causes: &[CauseId], summary: &str) -> Option<Candidate<'a>> {
    Some(Candidate::new(causes, summary).show([log.first(message)?]))
}

/// A candidate for each message in the log that needs no weighing, among the causes that are `wanted`.
pub fn stated<'a>(log: &'a Log, wanted: impl Fn(&Cause) -> bool) -> Vec<Candidate<'a>> {
    let candidate = |cause: &Cause, message: &Message| {
        let found = from_message(log, message, &[&[cause.id], message.alternatives].concat(), message.summary?)?;
        Some(Candidate { crashes: message.crashes, culprits: Vec::from_iter(message.blames), ..found })
    };
    let causes = CAUSES.iter().filter(|cause| wanted(cause));
    causes.flat_map(|cause| cause.messages.iter().filter_map(|message| candidate(cause, message))).collect()
}

/// A candidate for each symptom in the log: those that are vague, or else the others.
pub fn from_symptoms(log: &Log, is_vague: bool) -> impl Iterator<Item = Candidate<'_>> {
    symptoms::all().filter(move |symptom| symptom.is_vague == is_vague).filter_map(|symptom| {
        let line = log.first(&symptom.message).filter(|_| (symptom.holds)(log))?;
        let found = Candidate::new(symptom.causes, symptom.summary).show([line]).warning_if(symptom.is_warning);
        Some(Candidate { crashes: symptom.message.crashes, by: symptom.by, symptom: Some(symptom), ..found })
    })
}
