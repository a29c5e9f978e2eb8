use gpuwhy_core::analysis::envs::{Env, Envs};
use gpuwhy_core::report::{CauseId, Verdict};
use itertools::Itertools;

use super::page::{GREEN, Page, RED, YELLOW, pad, paint};

const HEAD: [&str; 6] = ["verdict", "Python", "", "known to", "frameworks", "cause"];

fn row(page: &Page, env: &Env) -> Vec<String> {
    let verdict = match env.verdict {
        Verdict::Unknown if env.frameworks.is_empty() => "-".into(),
        Verdict::Unknown => paint(YELLOW, "unknown"),
        Verdict::Gpu => paint(GREEN, "gpu"),
        Verdict::Cpu => paint(RED, "cpu"),
        Verdict::Fails => paint(RED, "fails"),
    };
    let mut frameworks = env
        .frameworks
        .iter()
        .map(|found| format!("{} {}", found.name.module(), found.version.as_deref().unwrap_or("?")));
    vec![
        verdict,
        page.shorten(&env.python),
        env.version.as_ref().map_or("-".into(), |version| version.short()),
        env.kinds.join(", "),
        frameworks.join(", "),
        env.cause.filter(|cause| *cause != CauseId::NoFramework).map_or("", CauseId::as_str).to_owned(),
    ]
}

/// A row as a few lines, for a terminal that the table is too wide for.
fn stacked(page: &mut Page, row: &[String]) {
    let [verdict, python, version, kinds, frameworks, cause] = row else { return };
    let lead = |word: &str| format!("  {}  ", pad(word, HEAD[0].len()));
    page.line(&format!("{}{python}", lead(verdict)));
    page.prose(&lead(""), format!("Python {version} ({kinds}), {frameworks}").trim_end_matches(", "));
    if !cause.is_empty() {
        page.prose(&lead(""), &format!("cause: {cause}"));
    }
}

pub fn envs(page: &mut Page, list: &Envs) {
    if list.environments.is_empty() {
        return page.line("No Python environment was found");
    }
    let rows: Vec<_> = list.environments.iter().map(|env| row(page, env)).collect();
    if page.has_room(&HEAD, &rows) {
        page.table(&HEAD, &rows, |_, _| {});
    } else {
        rows.iter().for_each(|row| stacked(page, row));
    }
    page.line("");
    page.line("For the whole story of one: gpuwhy --python PYTHON");
}
