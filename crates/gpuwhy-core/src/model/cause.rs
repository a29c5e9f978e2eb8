//! What there is to know of one cause. Each has a file of its own.

use serde::Serialize;

use crate::logs::Message;
use crate::model::case::Case;
use crate::model::fault::Fault;
use crate::model::job::Job;
use crate::report::{Area, CauseId, Fix, Step};

#[derive(Serialize)]
pub struct Cause {
    pub id: CauseId,
    pub title: &'static str,
    pub meaning: &'static str,
    /// What to do, in words that suit any machine.
    #[serde(rename = "remedy")]
    pub advice: &'static str,
    #[serde(skip)]
    pub area: Area,
    /// Causes that are only its consequences, and are left out where it is an error.
    #[serde(skip)]
    pub folds: &'static [CauseId],
    /// Finds it in the facts of a machine and an environment.
    #[serde(skip)]
    pub check: fn(&Case) -> Vec<Fault>,
    /// Finds it in a job that has a GPU.
    #[serde(skip)]
    pub check_job: fn(&Job) -> Vec<Fault>,
    /// What programs print because of it.
    #[serde(skip)]
    pub messages: &'static [&'static Message],
    /// What every command advises for a fault that has no exact fix. `None` leaves it at `advice`.
    #[serde(skip)]
    pub remedy: fn(&Case) -> Option<Fix>,
}

impl Cause {
    /// For the fields that a cause has no use for.
    pub const BLANK: Self = Self {
        id: CauseId::CauseUnseen,
        title: "",
        meaning: "",
        advice: "",
        area: Area::Settings,
        folds: &[],
        check: |_| Vec::new(),
        check_job: |_| Vec::new(),
        messages: &[],
        remedy: |_| None,
    };

    pub fn advice_step(&self) -> Step {
        Step::manual(self.advice.trim_end_matches('.'))
    }

    /// The vendor's remedy, or else its own, or else its advice.
    pub fn fix_for(&self, case: &Case) -> Fix {
        let remedy = case.vendor.remedy(self, case).or_else(|| (self.remedy)(case));
        remedy.filter(|fix| !fix.steps.is_empty()).unwrap_or_else(|| Fix::new([self.advice_step()]))
    }
}
