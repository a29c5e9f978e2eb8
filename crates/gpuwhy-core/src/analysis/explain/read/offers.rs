//! A requirement that an installer cannot meet, with the releases that it could have had.

use crate::logs::{Line, Log};
use crate::packages::installers::{NOT_OFFERED, ONLY_TORCH_INDEX};
use crate::pattern::pattern;
use crate::registry::matters;

pub const CUES: [&str; 6] = [
    " --index-url",
    "Looking in indexes",
    "satisfies the requirement",
    "No matching distribution found for",
    "there is no version of",
    "Unable to find installation candidates",
];

pub fn read(lines: &[&Line], log: &mut Log) {
    // The patterns are too slow for every line.
    for line in lines.iter().filter(|line| CUES.iter().any(|cue| line.text.contains(cue))) {
        if let Some(label) = only_torchs_index(&line.text) {
            log.note(ONLY_TORCH_INDEX, &[label], line);
        } else if let Some([name, bounds, offered, installer]) = refusal(&line.text) {
            let name = name.to_ascii_lowercase().replace('_', "-");
            // Poetry names only the release.
            let bounds = if installer == "Poetry" { format!("=={bounds}") } else { bounds.to_owned() };
            if matters(&name) {
                log.note(NOT_OFFERED, &[&name, &bounds, offered, installer], line);
            }
        }
    }
}

fn only_torchs_index(text: &str) -> Option<&str> {
    let index = pattern!(
        r"(?:Looking in indexes: | --index-url[ =])[^\s,]*/whl/(?:nightly/)?((?:cu|rocm|xpu|cpu)[\d.]*)/?(?:\s|$)"
    );
    let has_other = [" --extra-index-url", " -f ", " --find-links"].iter().any(|option| text.contains(option));
    Some(index.captures(text).filter(|_| !has_other)?.get(1)?.as_str())
}

fn refusal(text: &str) -> Option<[&str; 4]> {
    let of_pip = pattern!(concat!(
        r"(?:satisfies the requirement|No matching distribution found for) ([\w-]+)(?:\[[\w,-]*\])?([=<>~!][^\s;]*)",
        r"(?:.*\(from versions: ([^()]*)\))?"
    ));
    let of_uv = pattern!(r"there is no version of ([\w-]+)(?:\[[\w,-]*\])?(?:\{[^}]*\})?(==[\w.+]*\w)");
    let of_poetry = pattern!(r"Unable to find installation candidates for ([\w-]+) \(([\w.+]+)\)");
    [(of_pip, "pip"), (of_uv, "uv"), (of_poetry, "Poetry")].into_iter().find_map(|(wording, installer)| {
        let found = wording.captures(text)?;
        let part = |index| found.get(index).map_or("", |part| part.as_str());
        Some([part(1), part(2), part(3), installer])
    })
}
