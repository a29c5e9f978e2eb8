//! The steps that install and remove distributions.

use crate::advice::installer::command_line::{invocation, options};
use crate::advice::installer::project;
use crate::advice::installer::requirement::{exact, index_of};
use crate::facts::Distribution;
use crate::model::Case;
use crate::report::{Action, Installer, Step};
use crate::text::unique;

/// uv, where it made the environment what it is and is at hand, or where there is no pip.
pub fn wheel_installer(case: &Case) -> Installer {
    let Some(python) = case.python() else { return Installer::Pip };
    let by_uv = case.facts.distributions.iter().any(|package| package.installer.as_deref() == Some("uv"));
    let prefers_uv = !python.modules.contains_key("pip") || (by_uv && case.facts.installers.uv);
    if prefers_uv { Installer::Uv } else { Installer::Pip }
}

/// The step for an action of an installer.
pub fn step(case: &Case, description: &str, mut action: Action) -> Step {
    if let Action::Install { requirements, index, .. } = &mut action {
        *requirements = unique(requirements.iter().map(|item| exact(item, index.as_deref())));
    }
    let line = match &action {
        Action::Install { requirements, reinstall, installer, index } => {
            let arguments = [options(installer, *reinstall, index.as_deref()), requirements.clone()].concat();
            Some(invocation(case, installer, "install", &arguments))
        }
        Action::Uninstall { packages, installer } => Some(invocation(case, installer, "uninstall", packages)),
        _ => None,
    };
    project::step(case, description, &action).unwrap_or_else(|| Step::new(description, line, action))
}

pub fn install(case: &Case, description: &str, requirements: Vec<String>) -> Step {
    install_from(case, description, requirements, None)
}

pub fn install_from(case: &Case, description: &str, requirements: Vec<String>, index: Option<String>) -> Step {
    step(case, description, Action::Install { requirements, reinstall: false, installer: wheel_installer(case), index })
}

pub fn uninstall(case: &Case, description: &str, packages: Vec<String>) -> Step {
    step(case, description, Action::Uninstall { packages, installer: wheel_installer(case) })
}

fn conda(case: &Case) -> Installer {
    // The solver offers CUDA builds only where it finds a driver, so it is told of an assumed one.
    let cuda = case.machine.cuda.as_ref().map_or("13.0".into(), |cuda| cuda.short());
    let program = case.facts.installers.conda.clone().unwrap_or("conda".into());
    Installer::Conda { program, cuda: (case.is_assumed() || case.options.machine.is_some()).then_some(cuda) }
}

pub fn conda_install(case: &Case, description: &str, requirements: Vec<String>) -> Step {
    step(case, description, Action::Install { requirements, reinstall: false, installer: conda(case), index: None })
}

/// Puts a package's files back, and touches no other package.
pub fn reinstall(case: &Case, package: &Distribution) -> Step {
    let (requirement, installer, index) = if package.is_from_conda() {
        let renamed = case.packages.find(&package.name).and_then(|id| case.about(id).builds.conda_files);
        (renamed.unwrap_or(&package.name).to_owned(), conda(case), None)
    } else {
        (package.pin(), wheel_installer(case), index_of(&package.version))
    };
    let action = Action::Install { requirements: vec![requirement], reinstall: true, installer, index };
    step(case, &format!("Reinstall {}", package.name), action)
}

/// The package that installed the framework.
pub fn own_package<'a>(case: &Case<'a>) -> Option<&'a Distribution> {
    let install = case.install?;
    let mut beside = case.facts.distributions.iter().filter(|package| install.is_in(package));
    beside.find(|package| case.installs(&package.name, install))
}
