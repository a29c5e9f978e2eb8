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
    check,
    ..Cause::BLANK
};

/// A wheel's tag can be wrong, so it only explains a failure that the loader model has found.
fn check(case: &Case) -> Vec<Fault> {
    let (Some(install), Some(python)) = (case.install, case.python()) else { return Vec::new() };
    let Some(effect) = case.library_faults(LibraryFaultKind::Own).iter().map(|fault| fault.effect).min() else {
        return Vec::new();
    };
    let site = parent(&install.location);
    let is_part = |package: &&Distribution| case.package(install.name).is_part(&package.name);
    let mut parts = case.facts.distributions.iter().filter(|package| package.site() == site).filter(is_part);
    let foreign = parts.find_map(|package| {
        Some((package, package.python.as_ref().filter(|built| built.pair() != python.version.pair())?.short()))
    });
    let Some((package, built)) = foreign else { return Vec::new() };
    let step = search_path::off_python_path(case, site).unwrap_or_else(|| {
        if is_inside(site, &python.prefix) {
            installer::reinstall(case, package)
        } else {
            Step::manual("Take that folder off `sys.path`")
        }
    });
    let summary =
        format!("this {} was built for Python {built}, and this is Python {}", case.title(), python.version.short());
    let fault = Fault::new(CAUSE.id, effect, summary)
        .evidence([format!("`import {}` reaches {}", install.name.module(), install.location)])
        .fix([step])
        .otherwise([Step::manual(&format!("Run your program with Python {built}"))]);
    vec![fault]
}
