use super::Cause;
use crate::advice::{installer, search_path};
use crate::facts::{FrameworkName, Package};
use crate::fix::Step;
use crate::judge::libraries::Kind;
use crate::judge::{Case, Fault};
use crate::report::Area;
use crate::text::{is_inside, parent};

pub const CAUSE: Cause = Cause {
    id: "python-version-mismatch",
    title: "The framework was built for another version of Python",
    meaning: "A framework's compiled code works with one version of Python. This one reaches a copy that was installed \
        for another, most often through `PYTHONPATH`, which a start-up file or a cluster's module has set.",
    remedy: "Take that folder off the path, or run the Python that it belongs to.",
    area: Area::Build,
    folds: &["package-broken"],
    rule,
};

/// A wheel's tag can be wrong, so it only explains a failure that the loader model has found.
fn rule(case: &Case) -> Vec<Fault> {
    let (Some(install), Some(python)) = (case.install, case.python()) else { return Vec::new() };
    let Some(effect) = case.library_faults(Kind::Own).iter().map(|fault| fault.effect).min() else { return Vec::new() };
    let site = parent(&install.location);
    let is_part = |package: &&Package| {
        install.name.framework().is_package(&package.name)
            || install.name == FrameworkName::Jax && package.name == "jaxlib"
    };
    let mut parts = case.facts.packages.iter().filter(|package| package.site() == site).filter(is_part);
    let foreign = parts.find_map(|package| {
        Some((package, package.python.as_ref().filter(|built| built.pair() != python.version.pair())?.short()))
    });
    let Some((package, built)) = foreign else { return Vec::new() };
    let step = search_path::off_python_path(case, site).unwrap_or_else(|| match is_inside(site, &python.prefix) {
        true => installer::reinstall(case, package),
        false => Step::manual("Take that folder off `sys.path`"),
    });
    let summary =
        format!("this {} was built for Python {built}, and this is Python {}", case.title(), python.version.short());
    let fault = Fault::new(effect, summary)
        .evidence([format!("`import {}` reaches {}", install.name.module(), install.location)])
        .fix([step])
        .otherwise([Step::manual(&format!("Run your program with Python {built}"))]);
    vec![fault]
}
