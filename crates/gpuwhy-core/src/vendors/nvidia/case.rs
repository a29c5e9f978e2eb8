//! A case on a machine with NVIDIA's driver.

use crate::facts::{Facts, Install};
use crate::model::{Case, Options, Packages};
use crate::package_id::PackageId;
use crate::vendors::nvidia::{diagnosis, library_faults, vendor};

pub fn new_case<'a>(
    packages: Packages,
    facts: &'a Facts,
    install: Option<&'a Install>,
    options: &'a Options,
) -> Case<'a> {
    let libcuda = install.and_then(|install| install.libcuda.as_ref()).unwrap_or(&facts.driver.libcuda);
    let machine = diagnosis::machine(facts, libcuda, &options.assumption);
    let reactions = install.map(|install| packages.get(install.name).reactions(install, facts, &machine));
    let reactions = reactions.unwrap_or_default();
    let libraries =
        install.map_or(Vec::new(), |install| library_faults::classify(packages, facts, install, &reactions));
    Case { facts, options, install, log: None, packages, vendor: &vendor::Nvidia, machine, reactions, libraries }
}

/// The same machine, for another package.
pub fn case_for<'a>(case: &Case<'a>, id: PackageId) -> Case<'a> {
    Case { log: case.log, ..new_case(case.packages, case.facts, case.facts.framework(id), case.options) }
}
