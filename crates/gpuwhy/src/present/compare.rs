use gpuwhy_core::analysis::compare::{Comparison, Group, has_usual};
use gpuwhy_core::text::file_name;
use itertools::Itertools;

use super::check::{findings, headline};
use super::page::{BOLD, Page, paint};

/// Beyond this many odd groups, each gets one line.
const IN_FULL: usize = 8;
const NAMED_OF_THE_USUAL: usize = 3;

fn causes(group: &Group) -> String {
    if group.causes.is_empty() { String::new() } else { format!(" [{}]", group.causes.iter().join(", ")) }
}

fn title(page: &mut Page, group: &Group, most: usize) {
    let more = group.files.len().saturating_sub(most);
    let names = group.files[..group.files.len() - more].join(", ");
    page.paragraph("", &paint(BOLD, &if more > 0 { format!("{names} and {more} more") } else { names }));
    page.prose("  ", &format!("{}{}", group.headline, causes(group)));
}

fn differences(page: &mut Page, group: &Group, usual: &str) {
    for difference in &group.differences {
        let [here, there] = [&difference.here, &difference.usual].map(|value| value.as_deref().unwrap_or("none"));
        page.prose("  - ", &format!("{}: {here} ({usual}: {there})", difference.what));
    }
}

/// A file's name without its folder, unless that is all that tells it from another file.
fn short_name<'a>(file: &'a str, others: &[Group]) -> &'a str {
    let shared = others.iter().flat_map(|group| &group.files).any(|other| file_name(other) == file_name(file));
    if shared { file } else { file_name(file) }
}

pub fn compare(page: &mut Page, comparison: &Comparison) {
    headline(page, comparison.verdict, &comparison.headline);
    let Some((usual, odd)) = comparison.groups.split_first() else { return };
    let label = if has_usual(&comparison.groups) { "usually" } else { short_name(&usual.files[0], odd) };
    title(page, usual, NAMED_OF_THE_USUAL);
    findings(page, &usual.findings);
    for (index, group) in odd.iter().enumerate() {
        if index >= IN_FULL {
            page.prose("", &format!("{}: {}{}", group.files.join(", "), group.headline, causes(group)));
            continue;
        }
        title(page, group, usize::MAX);
        differences(page, group, label);
        let mut own = group.findings.clone();
        own.retain(|finding| {
            !usual.findings.iter().any(|known| (known.id, &known.summary) == (finding.id, &finding.summary))
        });
        findings(page, &own);
        if index + 1 == IN_FULL {
            page.line("");
        }
    }
    if !comparison.skipped.is_empty() {
        page.line("");
    }
    for skipped in &comparison.skipped {
        page.prose("skipped ", &format!("{}: {}", skipped.file, skipped.why));
    }
}
