//! Facts from a text, so that the rules and the remedies of `check` can be asked. What it does not show is unknown.

use super::context::{Context, Described, is_from_conda};
use crate::causes::cpu_only_build;
use crate::facts::{Build, Companion, Distribution, Fact, Facts, Gpu, Host, Install, Owner, Role, Shell, Windows};
use crate::logs::{Match, setting};
use crate::model::{Assumption, Options};
use crate::package_id::PackageId;
use crate::packages::torch;
use crate::registry::PACKAGES;
use crate::report::CauseId::{self, *};
use crate::text::unique;
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::{architectures, messages as nvidia_messages};

pub fn install(context: &Context, described: &Described) -> Install {
    let release = described.release().zip(described.cuda.as_ref());
    let row = release.and_then(|(release, cuda)| catalogue::build(described.name, &release, cuda));
    let build = match (&described.cuda, described.cpu_only) {
        (Some(cuda), None) => Build::Cuda { cuda: Some(cuda.clone()), cudnn: Fact::Absent },
        _ => Build::Cpu,
    };
    let mut install = Install::new(described.name, "", Some(described.version.0.into()), build);
    let printed = if described.name == torch::ID { context.log.first(torch::ARCHITECTURES) } else { None };
    let code = printed.map(|line| catalogue::arch_list(line.value(0))).or(row.map(|row| row.code.clone()));
    install.code = code.map_or(Fact::Absent, |code| Fact::known(code, "the text"));
    let names = context.packages_of(described.name).into_iter().map(|line| line.value(0)).chain([described.package]);
    let owner = |name: &str| Owner { name: name.into(), version: described.version.0.into() };
    install.files.owners = unique(names).into_iter().map(owner).collect();
    let add_on = |name: &&str| Some(Companion::new(name, Some(context.version_of(name)?.0.into()), Role::AddOn, None));
    install.companions = PACKAGES.get(described.name).about().add_ons.iter().filter_map(add_on).collect();
    install
}

pub fn facts(context: &Context, installs: Vec<Install>) -> Facts {
    let package = |line: &Match| Distribution {
        name: line.value(0).into(),
        version: line.value(1).into(),
        installer: is_from_conda(line).then(|| "conda".into()),
        ..Distribution::default()
    };
    let distributions = context.log.all(setting::LISTED_PACKAGE).iter().map(package).collect();
    Facts { frameworks: installs, distributions, ..Facts::default() }
}

pub fn options(context: &Context) -> Options {
    // With no GPU named, any will do: what matters is that the rules do not judge the machine that we are on.
    let (name, capability) = context.gpu().map(|(gpu, _)| gpu).unzip();
    let gpu = Some(Gpu { name: name.unwrap_or_default().into(), capability, ..Gpu::default() });
    Options { assumption: Assumption { gpu, driver: context.driver().map(|(driver, _)| driver) }, ..Options::default() }
}

fn host(context: &Context) -> Host {
    let is_jetson = context.gpu().is_some_and(|((_, gpu), _)| architectures::is_jetson(gpu));
    let is_embedded = is_jetson || context.has(nvidia_messages::JETSON);
    Host {
        // The commands have only plain programs and arguments in double quotes, which PowerShell reads as cmd does.
        windows: context.on_windows().then(|| Windows { shell: Shell::Cmd, ..Windows::default() }),
        wsl: context.has(setting::WSL),
        container: context.has(setting::CONTAINER),
        processor: if is_embedded { "aarch64".into() } else { String::new() },
        ..Host::default()
    }
}

/// The package as a cause's remedy is to take it.
fn at_fault(context: &Context, cause: CauseId, package: PackageId) -> Option<Install> {
    let is_of_the_build = matches!(cause, CpuOnlyBuild | PackagesConflict);
    // The build that this message is about is another package's than the one that is doing the work.
    if context.has(cpu_only_build::OF_OTHER_PACKAGE) && (is_of_the_build || context.other().is_some()) {
        return None;
    }
    let Some(described) = context.described(package) else {
        return Some(Install::new(package, "", None, Build::Unknown { why: String::new() }));
    };
    let mut found = install(context, &described);
    if is_of_the_build {
        found.build = Build::Cpu;
        // A text need not list all that is installed.
        if cause == PackagesConflict || context.packages_of(package).is_empty() {
            let owner = |name: &&str| Owner { name: (*name).into(), version: String::new() };
            found.files.owners.extend(PACKAGES.get(package).about().variants.iter().map(owner));
        }
    }
    Some(found)
}

pub fn for_remedy(context: &Context, cause: CauseId, package: Option<PackageId>) -> Facts {
    let install = package.and_then(|package| at_fault(context, cause, package));
    Facts { host: host(context), ..facts(context, Vec::from_iter(install)) }
}
