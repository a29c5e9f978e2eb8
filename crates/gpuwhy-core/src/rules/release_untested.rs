use super::Cause;
use crate::advice::ask_framework;
use crate::judge::{Case, Fault};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "release-untested",
    title: "The release is newer than any that gpuwhy was compared with",
    meaning: "gpuwhy reads library names, search paths and GPU code from the installed files, and assumes that the \
        framework loads them as the newest known release does. That has held for years, but it is an assumption.",
    remedy: "If the verdict surprises you, ask the framework itself, and upgrade gpuwhy.",
    area: Area::Build,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let newer = case.cuda_install().and_then(|install| {
        let (major, minor) = install.name.framework().newest_known()?;
        let summary =
            format!("{} is newer than {major}.{minor}, whose way of loading CUDA is assumed", install.title());
        (install.release()?.pair() > (major, minor)).then(|| Fault::note(summary).fix(ask_framework(case)))
    });
    Vec::from_iter(newer)
}
