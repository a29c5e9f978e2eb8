//! Sorting snapshots into groups.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::traits::{self, Trait};
use crate::analysis::check::judge;
use crate::facts::Facts;
use crate::model::Options;
use crate::report::{CauseId, Finding, SCHEMA, Severity, Verdict, exit_code};
use crate::text::{printable, unique};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    pub schema: u32,
    /// The worst of the snapshots'.
    pub verdict: Verdict,
    pub headline: String,
    /// The usual one first: the largest, or of equally large ones the healthiest.
    pub groups: Vec<Group>,
    /// Each file that is not in the usual group.
    pub odd: Vec<Odd>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Group {
    pub files: Vec<String>,
    pub verdict: Verdict,
    pub headline: String,
    /// The ids of its errors and warnings, root cause first.
    pub causes: Vec<CauseId>,
    /// From the usual group.
    pub differences: Vec<Difference>,
    /// The errors and warnings of its first file.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Difference {
    pub what: String,
    /// `null` where a snapshot does not have the thing at all.
    pub usual: Option<String>,
    pub here: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Odd {
    pub file: String,
    pub verdict: Verdict,
    pub causes: Vec<CauseId>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Skipped {
    pub file: String,
    pub why: String,
}

/// What is kept of one snapshot.
pub struct Summary {
    group: Group,
    traits: Vec<Trait>,
}

impl Summary {
    pub fn of(file: &str, facts: &Facts) -> Self {
        let mut report = judge(facts, &Options::default());
        report.findings.retain(|finding| finding.severity != Severity::Note);
        let group = Group {
            files: vec![printable(file)],
            verdict: report.verdict,
            headline: report.headline,
            causes: unique(report.findings.iter().map(|finding| finding.id)),
            differences: Vec::new(),
            findings: report.findings,
        };
        Self { group, traits: traits::of(facts) }
    }

    /// Equal for snapshots that differ in nothing that matters.
    fn key(&self) -> String {
        let weighty = self.traits.iter().filter(|known| known.weighty);
        let pairs: String = weighty.map(|known| format!("{}\0{}\0", known.what, known.value)).collect();
        format!("{:?}{:?}{pairs}", self.group.verdict, self.group.causes)
    }
}

/// Keeps one summary for each group, so that its size hardly grows with the number of snapshots.
#[derive(Default)]
pub struct Sorter {
    groups: HashMap<String, Summary>,
    skipped: Vec<Skipped>,
}

impl Sorter {
    pub fn add(&mut self, mut summary: Summary) {
        let key = summary.key();
        let Some(known) = self.groups.get_mut(&key) else { return drop(self.groups.insert(key, summary)) };
        // The first by name stands for its group, in whatever order they come.
        if summary.group.files[0] < known.group.files[0] {
            std::mem::swap(known, &mut summary);
        }
        known.group.files.append(&mut summary.group.files);
    }

    pub fn skip(&mut self, file: &str, why: &str) {
        self.skipped.push(Skipped { file: printable(file), why: printable(why) });
    }

    /// The error has the files, none of which could be read.
    pub fn finish(mut self) -> Result<Comparison, Vec<Skipped>> {
        self.skipped.sort_by(|a, b| a.file.cmp(&b.file));
        let mut all: Vec<Summary> = self.groups.into_values().collect();
        all.iter_mut().for_each(|summary| summary.group.files.sort());
        let rank = |group: &Group| (group.files.len(), group.verdict, std::cmp::Reverse(group.causes.len()));
        all.sort_by(|a, b| rank(&b.group).cmp(&rank(&a.group)).then_with(|| a.group.files.cmp(&b.group.files)));
        let Some((usual, others)) = all.split_first_mut() else { return Err(self.skipped) };
        others.sort_by_key(|other| (other.group.verdict, other.group.causes.is_empty()));
        for Summary { group, traits } in others {
            group.differences = traits::differences(&usual.traits, traits, usual.group.causes != group.causes);
        }
        let groups: Vec<Group> = all.into_iter().map(|summary| summary.group).collect();
        let odd = groups[1..].iter().flat_map(|Group { files, verdict, causes, .. }| {
            files.iter().map(|file| Odd { file: file.clone(), verdict: *verdict, causes: causes.clone() })
        });
        Ok(Comparison {
            schema: SCHEMA,
            verdict: groups.iter().map(|group| group.verdict).min().unwrap_or(Verdict::Unknown),
            headline: headline(&groups),
            odd: odd.collect(),
            groups,
            skipped: self.skipped,
        })
    }
}

/// Whether the first group is larger than every other.
pub fn has_usual(groups: &[Group]) -> bool {
    groups.split_first().is_some_and(|(first, rest)| rest.iter().all(|other| other.files.len() < first.files.len()))
}

fn headline(groups: &[Group]) -> String {
    let count: usize = groups.iter().map(|group| group.files.len()).sum();
    match (groups, count - groups[0].files.len()) {
        ([only], _) if count == 1 => format!("There is only {} to compare", only.files[0]),
        ([_], _) => format!("The {count} snapshots differ in nothing that matters"),
        ([good, bad], _) if count == 2 && good.verdict == Verdict::Gpu && bad.verdict < Verdict::Unknown => {
            format!("{} gets the GPU, and {} does not", good.files[0], bad.files[0])
        }
        ([first, second], _) if count == 2 => format!("{} and {} differ", first.files[0], second.files[0]),
        ([_, odd], 1) => format!("{} differs from the other {}", odd.files[0], count - 1),
        ([first, ..], _) if !has_usual(groups) => {
            format!("The {count} snapshots are of {} kinds, each held against {}", groups.len(), first.files[0])
        }
        (_, odd) => format!("{odd} of the {count} snapshots differ from the usual kind"),
    }
}

impl Comparison {
    /// As for `check`, over all the snapshots.
    pub fn exit_code(&self) -> u8 {
        exit_code(self.verdict, self.groups.iter().flat_map(|group| &group.findings))
    }
}
