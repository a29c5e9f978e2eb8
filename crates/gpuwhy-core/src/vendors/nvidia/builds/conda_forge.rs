//! conda-forge's CUDA builds.

use itertools::Itertools;

use crate::advice::installer;
use crate::facts::{Distribution, Install, Lock, Os};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::Fix;
use crate::vendors::nvidia::architectures;
use crate::vendors::nvidia::builds::choice;
use crate::version::Version;

/// Whether a package is conda's, or would come from conda.
fn is_condas(case: &Case, name: PackageId) -> bool {
    if case.facts.framework(name).is_some() {
        return installer::own_package(case).is_some_and(Distribution::is_from_conda);
    }
    case.python().is_some_and(|python| {
        let is_pixi = python.project.as_ref().is_some_and(|project| project.lock == Lock::Pixi);
        is_pixi || (python.conda && !python.modules.contains_key("pip"))
    })
}

/// Installs conda-forge's build. `None` where the build is not conda's to install.
pub fn replace(case: &Case, name: PackageId) -> Option<Fix> {
    let (about, install) = (case.about(name), case.facts.framework(name));
    let (package, builds) = about.builds.conda?;
    if !is_condas(case, name) || (case.os() == Os::Windows && !about.builds.conda_has_windows) {
        return None;
    }
    // A text can name a release from another channel, which conda-forge never had.
    // conda keeps an add-on's libraries in a package with versions of its own, and fits that to the add-on.
    let is_kept = |install: &&Install| install.cuda().is_none() && install.native.is_none() && case.log.is_none();
    let own = install.filter(is_kept).and_then(|install| {
        // conda's package can be a companion with a version of its own, as `jaxlib` is.
        let companion = install.companions.iter().find(|companion| companion.name == package);
        companion.map_or(install.release(), |companion| Version::parse(companion.version.as_ref()?))
    });
    let version = match choice::asked_for(case, name) {
        Some(asked) if asked.part(2).is_none() => format!("{asked}.*"),
        Some(asked) => asked.to_string(),
        None => own.map_or("*".into(), |version| version.to_string()),
    };
    let mut requirements = vec![format!("{package}={version}={builds}")];
    let (gpu, driver) = (case.machine.capability(), case.machine.cuda.as_ref().map(|cuda| cuda.major()));
    let by_gpu = gpu.filter(|&gpu| architectures::needs_old_cudnn(gpu)).map(|gpu| if gpu.major < 5 { 11 } else { 12 });
    let newest = by_gpu.into_iter().chain(driver).min().map(|major| format!("<{}", major.saturating_add(1)));
    let oldest = gpu.is_some_and(|gpu| gpu.major >= 10).then(|| ">=12.8".to_owned());
    let range = oldest.into_iter().chain(newest).join(",");
    requirements.extend((!range.is_empty()).then(|| format!("cuda-version{range}")));
    requirements.extend((by_gpu.is_some() && about.builds.shares_cudnn).then(|| "cudnn<9.11".to_owned()));
    let description = if case.log.is_some() {
        "Remove `cpuonly` if it is there, and install conda-forge's CUDA build"
    } else {
        "Install conda-forge's CUDA build for this GPU and driver"
    };
    Some(Fix { replaces: true, ..Fix::new([installer::conda_install(case, description, requirements)]) })
}
