use gpuwhy_core::analysis::explain::Explanation;
use gpuwhy_core::facts::Placed;
use gpuwhy_core::report::{Finding, Severity, Verdict};
use gpuwhy_core::text::and_list;
use itertools::Itertools;

use super::check::{evidence, headline, list, remedy};
use super::page::{CYAN, Page, paint};

pub fn explain(page: &mut Page, explanation: &Explanation) {
    headline(page, explanation.verdict, &explanation.headline);
    placement(page, &explanation.placement, 4);
    faults_and_notes(page, &explanation.findings);
    if explanation.other_vendor {
        return;
    }
    let root = explanation.findings.first().filter(|finding| finding.severity != Severity::Note);
    let next = match (root, explanation.verdict) {
        (Some(root), _) => format!("For more: gpuwhy causes {}", root.id),
        (None, Verdict::Gpu) if explanation.placement.iter().any(Placed::on_gpu) => return,
        (None, Verdict::Gpu) => {
            "Finding a GPU is not using it. To prove that, start the program as `gpuwhy run -- python ...`.".into()
        }
        (None, _) => {
            let check = ["gpuwhy"].into_iter().chain(explanation.target).join(" ");
            format!(
                "To check the machine itself, run `{check}` there. Or give more of the output, from its first line."
            )
        }
    };
    page.paragraph("", &next);
}

pub fn faults_and_notes(page: &mut Page, all: &[Finding]) {
    let (faults, notes) = all.split_at(all.partition_point(|finding| finding.severity != Severity::Note));
    for fault in faults {
        evidence(page, fault);
        if fault.alternatives.is_empty() {
            remedy(page, fault);
        } else {
            list(page, "next:", &fault.fix.steps);
            list(page, "then:", &fault.fix.otherwise);
        }
    }
    if !notes.is_empty() {
        page.heading("Harmless:");
    }
    for note in notes {
        page.prose("  ", &format!("{}: {}", paint(CYAN, &format!("note[{}]", note.id)), note.summary));
        note.evidence.iter().for_each(|line| page.prose("    - ", line));
    }
}

/// One line for each device: how many operations ran there, and the commonest.
pub fn placement(page: &mut Page, rows: &[Placed], most: usize) {
    for (index, device) in rows.iter().map(|row| &row.device).unique().enumerate() {
        if index == 0 {
            page.line("");
        }
        let there: Vec<&Placed> = rows.iter().filter(|row| row.device == *device).collect();
        let total: u64 = there.iter().map(|row| row.count).sum();
        let named = there.iter().take(most).map(|row| format!("{} {}", row.count, row.op));
        let list = and_list(named.chain((there.len() > most).then(|| "others".into())));
        page.prose("  ", &format!("{total} operation{} on {device}: {list}", if total == 1 { "" } else { "s" }));
    }
}
