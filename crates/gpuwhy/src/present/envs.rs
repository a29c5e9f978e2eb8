use gpuwhy_core::envs::{Env, Envs};
use gpuwhy_core::report::Verdict;

use super::page::{GREEN, Page, RED, YELLOW, paint};

fn row(page: &Page, env: &Env) -> Vec<String> {
    let verdict = match env.verdict {
        Verdict::Unknown if env.frameworks.is_empty() => "-".into(),
        Verdict::Unknown => paint(YELLOW, "unknown"),
        Verdict::Gpu => paint(GREEN, "gpu"),
        Verdict::Cpu => paint(RED, "cpu"),
        Verdict::Fails => paint(RED, "fails"),
    };
    let frameworks =
        env.frameworks.iter().map(|one| format!("{} {}", one.name.module(), one.version.as_deref().unwrap_or("?")));
    vec![
        verdict,
        page.shorten(&env.python),
        env.version.as_ref().map_or("-".into(), |version| version.short()),
        env.kinds.join(", "),
        frameworks.collect::<Vec<_>>().join(", "),
        env.cause.filter(|cause| *cause != "no-framework").unwrap_or_default().to_owned(),
    ]
}

pub fn envs(page: &mut Page, list: &Envs) {
    if list.environments.is_empty() {
        return page.line("No Python environment was found");
    }
    let rows: Vec<_> = list.environments.iter().map(|env| row(page, env)).collect();
    page.table(&["verdict", "Python", "", "known to", "frameworks", "cause"], &rows, |_, _| {});
    page.line("");
    page.line("For the whole story of one: gpuwhy --python PYTHON");
}
