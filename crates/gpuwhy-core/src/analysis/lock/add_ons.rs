//! The other locked packages that reach a GPU, as they would be once installed.

use super::contents::{Locked, Origin};
use super::frameworks::CATALOGUE;
use super::libraries::Libraries;
use crate::facts::{Build, Companion, Fact, Install, LockFile, Native, Os, Role};
use crate::package_id::PackageId;
use crate::packages::add_ons::table::ROWS;
use crate::packages::add_ons::{Row, catalogue};
use crate::packages::torch;
use crate::pattern::pattern;
use crate::registry::PACKAGES;
use crate::vendors::nvidia::libraries::name_on;
use crate::version::BuildCuda;

/// These have no GPU code of their own.
const PURE_PYTHON: [&str; 1] = ["faster-whisper"];
/// LightGBM computes on the CPU unless it is asked, and then needs only the machine's OpenCL. SGLang depends on kernels
/// that the catalogue does not have, and the others on the machine's toolkit.
const LEFT_OUT: [&str; 5] = ["lightgbm", "sglang", "deepspeed", "flashinfer", "gsplat"];

fn new(id: PackageId, package: &Locked, host: Option<PackageId>, site: &str) -> Install {
    let unknown = Build::Unknown { why: package.why_unknown() };
    let mut install = Install::new(id, &format!("{site}/{}", id.module()), package.version.clone(), unknown);
    install.files.owners.push(package.owner());
    install.native = Some(Native { host, modules: vec![id.module().into()], ..Native::default() });
    install
}

fn follows(host: PackageId) -> Build {
    Build::Frontend { backend: host.module().into(), chosen_by: "it is built on it".into() }
}

/// Gives the one PyTorch that it requires.
fn from_catalogue(
    install: &mut Install,
    package: &Locked,
    host: Option<&Install>,
    libraries: &Libraries,
    lock: &mut LockFile,
) -> Option<String> {
    let version = package.release().filter(|_| package.origin == Origin::Index && package.label().is_none())?;
    let host_cuda = host.and_then(Install::cuda);
    let release = catalogue::find(&package.name, &version, host_cuda)?;
    let is_own_row = release.version == version;
    lock.stand_ins.extend((!is_own_row).then(|| (install.name, release.version.to_string())));
    (install.build, install.native) = (release.build, Some(release.native));
    if !release.code.machine.is_empty() {
        install.code = Fact::known(release.code, CATALOGUE);
    }
    // It finds only what its host has loaded, and what the system has.
    let has_hosts = host_cuda.zip(install.cuda()).is_some_and(|(hosts, own)| hosts.major() == own.major());
    for (name, need) in release.libraries.iter().filter(|_| !has_hosts) {
        libraries.open(install, &name_on(libraries.contents.os, name), *need, false);
    }
    let pin = release.torch?;
    Some(if is_own_row { pin } else { format!("{}.*", pin.rsplit_once('.')?.0) })
}

/// Gives the one PyTorch that it requires, too.
fn known(
    row: &Row,
    package: &Locked,
    host: Option<&Install>,
    libraries: &Libraries,
    lock: &mut LockFile,
) -> (Install, Option<String>) {
    let mut install = new(row.about.id, package, row.host, libraries.site);
    let is_part_of_torch = PACKAGES.get(torch::ID).about().add_ons.contains(&row.about.id.module());
    let is_cpu = package.name.ends_with("-cpu")
        || package.name == "paddlepaddle"
        || package.conda_build().is_some_and(|build| build.contains("cpu"));
    // The part of PyTorch's that comes from its index, from conda, or for Windows is as its label or its host says.
    let is_labelled =
        package.label().is_some() || package.conda_build().is_some() || libraries.contents.os == Os::Windows;
    let has_cuda_host = host.is_some_and(|host| host.cuda().is_some());
    let is_idle = row.about.id.module() == "bitsandbytes" && !has_cuda_host;
    match row.host {
        Some(own) if PURE_PYTHON.contains(&&*package.name) || is_part_of_torch && is_labelled || is_idle => {
            install.build = follows(own);
        }
        Some(own) if is_part_of_torch && package.version.is_none() => install.build = follows(own),
        _ if is_cpu => install.build = Build::Cpu,
        _ => {
            let pin = from_catalogue(&mut install, package, host, libraries, lock);
            return (install, pin);
        }
    }
    (install, None)
}

/// What PyTorch's rules are told of torchvision or torchaudio.
fn companion(install: &Install, package: &Locked, wanted: Option<String>, os: Os) -> Companion {
    let is_plain_for_windows = os == Os::Windows && package.origin == Origin::Index && package.label().is_none();
    Companion {
        cuda: package.label().and_then(BuildCuda::in_label),
        cpu_only: package.label() == Some("cpu") || is_plain_for_windows,
        ..Companion::new(install.name.module(), package.version.clone(), Role::AddOn, wanted)
    }
}

/// A package that gpuwhy has no row for, and whose name says that it is for a GPU.
fn by_name(package: &Locked, site: &str) -> Option<Install> {
    let name = package.name.as_str();
    let is_known = pattern!(r"^(?:nvidia-|jax-|cuda-)").is_match(name)
        || PACKAGES.has_distribution(name)
        || ROWS.iter().any(|row| row.about.variants.contains(&name));
    let is_for_gpu = pattern!(r"-(?:gpu|cuda\d*x?|cu1\d+)$").is_match(name) && package.conda_build().is_none();
    Some(new(PackageId::named(name).filter(|_| is_for_gpu && !is_known)?, package, None, site))
}

/// Each add-on, with the one PyTorch that it requires. PyTorch is told of its own.
pub fn installs(
    frameworks: &mut [Install],
    libraries: &Libraries,
    lock: &mut LockFile,
) -> Vec<(Install, Option<String>)> {
    let contents = libraries.contents;
    let mut found: Vec<(Install, Option<String>)> = Vec::new();
    for row in ROWS.iter().filter(|row| !row.about.is_tool && !LEFT_OUT.contains(&row.about.id.module())) {
        let Some(package) = row.about.variants.iter().find_map(|name| contents.get(name)) else { continue };
        let host = frameworks.iter_mut().find(|framework| Some(framework.name) == row.host);
        let (install, pin) = known(row, package, host.as_deref(), libraries, lock);
        if let Some(host) = host.filter(|host| PACKAGES.get(host.name).about().add_ons.contains(&install.name.module()))
        {
            host.companions.push(companion(&install, package, pin.clone(), contents.os));
        }
        found.push((install, pin));
    }
    found.extend(contents.packages.iter().filter_map(|package| Some((by_name(package, libraries.site)?, None))));
    found
}
