use crate::advice::{installer, search_path};
use crate::facts::Distribution;
use crate::model::{Case, Cause, Fault, LibraryFaultKind};
use crate::report::{Area, CauseId, Step};
use crate::text::{is_inside, parent};

pub const CAUSE: Cause = Cause {
    id: CauseId::PythonVersionMismatch,
    title: "The framework was built for another version of Python",
    meaning: "A framework's compiled code works with one version of Python. This one reaches a copy that was installed \
        for another, most often through `PYTHONPATH`, which a start-up file or a cluster's module has set.",
    advice: "Take that folder off the path, or run the Python that it belongs to.",
    area: Area::Build,
    folds: &[CauseId::PackageBroken],
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

/// A wheel's tag can be wrong, so it only explains a failure that the loader model has found.
fn check(case: &Case) -> Option<Fault> {
    let (install, python) = (case.install?, case.python()?);
    let effect = case.library_faults(LibraryFaultKind::Own).iter().map(|fault| fault.effect).min()?;
    let site = parent(&install.location);
    let is_part = |package: &&Distribution| {
        package.site() == site
            && (case.package(install.name).is_part(&package.name) || case.installs(&package.name, install))
    };
    let parts = case.facts.distributions.iter().filter(is_part);
    let mut tagged = parts.filter_map(|package| Some((package, package.python.as_ref()?)));
    let (package, built) = tagged.find(|(_, built)| built.pair() != python.version.pair())?;
    let step = match search_path::off_python_path(case, site) {
        Some(step) => step,
        None if is_inside(site, &python.prefix) => installer::reinstall(case, package),
        None => Step::manual("Take that folder off `sys.path`"),
    };
    let (built, running) = (built.short(), python.version.short());
    let summary = format!("this {} was built for Python {built}, and this is Python {running}", case.title());
    let reached = format!("`import {}` reaches {}", install.name.module(), install.location);
    let other_python = Step::manual(&format!("Run your program with Python {built}"));
    Some(Fault::new(CAUSE.id, effect, summary).evidence([reached]).fix([step]).otherwise([other_python]))
}
