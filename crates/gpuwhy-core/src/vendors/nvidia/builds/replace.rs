//! Putting a build from the catalogue in place of whatever is installed, together with what that does to the others.

use crate::advice::merge::merged;
use crate::advice::{installer, system};
use crate::facts::{Distribution, Install, Os};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Fix, Step, command};
use crate::text::{and_list, unique};
use crate::vendors::nvidia::architectures::Support;
use crate::vendors::nvidia::builds::catalogue::{Release, releases};
use crate::vendors::nvidia::builds::choice::{fits_driver, fits_python, runs};
use crate::vendors::nvidia::builds::dependents::{shares_cudnn, takes_shared_wheels};
use crate::vendors::nvidia::builds::stack::{Agreement, Sharing};
use crate::vendors::nvidia::builds::{any_release, choice, conda_forge, dependents, stack, wheel_names, wheels};
use crate::vendors::nvidia::case::case_for;
use crate::vendors::nvidia::driver_install::install_driver;
use crate::vendors::nvidia::drivers;
use crate::vendors::nvidia::libraries::SEPARATE_WHEELS;
use crate::version::Version;

const MAKE_ROOM: &str = "Remove the packages that would share its files";

/// NVIDIA's wheels for any other CUDA, of those that share their files with the ones for this.
fn rival_wheels(case: &Case, cuda: u32) -> Vec<String> {
    // A lock file drops by itself what nothing needs any more.
    let others = (11..=13).filter(|other| *other != cuda && !case.facts.is_locked());
    let names = others.flat_map(|other| SEPARATE_WHEELS.map(|wheel| wheel_names::name(wheel, other)));
    names.filter(|name| case.facts.distribution(name).is_some()).collect()
}

/// Removing a rival takes the files of these with it, so they have to be put back.
fn overwritten_wheels<'a>(case: &Case<'a>, cuda: u32) -> Vec<&'a Distribution> {
    let rivals = rival_wheels(case, cuda);
    let has_rival = |wheel: &&str| (11..=13).any(|other| rivals.contains(&wheel_names::name(wheel, other)));
    SEPARATE_WHEELS
        .into_iter()
        .filter(has_rival)
        .filter_map(|wheel| case.facts.distribution(&wheel_names::name(wheel, cuda)))
        .collect()
}

/// Removes `packages` and the wheels for any other CUDA, and restores what those had written over.
fn clear_for(case: &Case, cuda: u32, packages: Vec<String>) -> Vec<Step> {
    let packages = unique(packages.into_iter().chain(rival_wheels(case, cuda)));
    let remove = (!packages.is_empty()).then(|| installer::uninstall(case, MAKE_ROOM, packages));
    let restore = overwritten_wheels(case, cuda).into_iter().map(|package| installer::reinstall(case, package));
    remove.into_iter().chain(restore).collect()
}

/// `reason` follows the name of the build.
fn steps(case: &Case, release: &Release, reason: &str) -> Vec<Step> {
    let (install, version) = (case.facts.framework(release.framework), choice::version_of(case, release));
    let package = case.package(release.framework);
    let old = install.map(|install| package.in_the_way(install, case.facts, release.cuda.major())).unwrap_or_default();
    let brings_wheels = takes_shared_wheels(case, release.framework) && release.cuda.pair() >= (11, 1);
    let mut steps = if brings_wheels {
        clear_for(case, release.cuda.major(), old)
    } else {
        Vec::from_iter((!old.is_empty()).then(|| installer::uninstall(case, MAKE_ROOM, old)))
    };
    let description = format!(
        "Install {} {version}, built with CUDA {}{reason}{}",
        case.packages.title(release.framework),
        release.cuda.short(),
        dependents::warning(case, release, &version)
    );
    let add_ons = install
        .into_iter()
        .flat_map(Install::add_ons)
        .map(|add_on| package.add_on_requirement(&add_on, &version))
        .collect();
    steps.extend(wheels::whole(case, &description, release, &version, add_ons));
    steps
}

/// The steps for the other frameworks, whose builds have to change with this one's.
fn move_others(case: &Case, others: &[&Release]) -> Vec<Step> {
    let steps_for = |release: &&Release| {
        let other = case_for(case, release.framework);
        let reason = if other.cuda_install().is_some() { ", since the frameworks here share one cuDNN" } else { "" };
        steps(&other, release, reason)
    };
    others.iter().flat_map(steps_for).collect()
}

fn keep_apart(case: &Case, name: PackageId, others: &[PackageId]) -> Fix {
    let (title, folder) = (case.packages.title(name), format!("{}-env", name.module()));
    let python = case.python().map_or("python", |python| &python.executable);
    let wanted =
        choice::asked_for(case, name).map_or(name.module().into(), |asked| format!("{}=={asked}", name.module()));
    let advice = format!(
        "{title} cannot use the GPU in one environment with {}: they need different versions of NVIDIA's libraries, whose \
         files overwrite each other, and gpuwhy knows no other builds that this machine and the installed packages \
         allow. Give it an environment of its own, with `{}` and then `{}`",
        and_list(others.iter().map(|other| case.packages.title(*other))),
        command([python, "-m", "venv", &folder]),
        command(["gpuwhy", "fix", "--python", &folder, "--install", &wanted]),
    );
    Fix { replaces: true, ..Fix::new([Step::manual(&advice)]) }
}

/// Has `own` mend an installed build's libraries, after what it takes for the others to live with those. Where it is
/// better for this build to give way, it is replaced instead.
pub fn beside_others(case: &Case, install: &Install, own: impl FnOnce() -> Fix) -> Fix {
    let first = match stack::sharing(case, install.name) {
        Sharing::Apart(others) => return keep_apart(case, install.name, &others),
        Sharing::Together(Agreement { own: Some(_), .. }) => return replace(case, install.name),
        Sharing::Together(Agreement { stack, others, .. }) => {
            [clear_for(case, stack.cuda, Vec::new()), move_others(case, &others)].concat()
        }
        Sharing::Alone => match install.cuda().filter(|_| shares_cudnn(case, install.name)) {
            Some(cuda) => clear_for(case, cuda.major(), Vec::new()),
            None => Vec::new(),
        },
    };
    let own = own();
    Fix { otherwise: own.otherwise, replaces: own.replaces, ..Fix::new(merged(case, [first, own.steps].concat())) }
}

fn none_fits(case: &Case, name: PackageId, for_gpu: &[&Release]) -> Step {
    let title = case.packages.title(name);
    if let Some(asked) = choice::asked_for(case, name) {
        let why = match for_gpu.first() {
            Some(release) => format!("needs Python {}", release.pythons.replace(' ', " or ")),
            None => "has no build that gpuwhy knows for this GPU".into(),
        };
        return Step::manual(&format!(
            "{title} {asked} {why}. With `--install {}` gpuwhy chooses the release",
            name.module()
        ));
    }
    let best = for_gpu.iter().find(|one| fits_driver(case, one)).or(for_gpu.first());
    Step::manual(&match (best, case.machine.capability()) {
        (Some(release), _) => format!(
            "No release of {title} that gpuwhy knows runs on both this GPU and this Python. {title} {} has code for \
             the GPU, and needs Python {}{}",
            release.version,
            release.pythons.replace(' ', " or "),
            if case.os() == Os::Linux { format!(" and glibc {}", release.glibc) } else { String::new() }
        ),
        (None, _)
            if case.os() == Os::Windows && case.about(name).builds.has_own_index && case.options.default_index =>
        {
            format!("For Windows, only {title}'s own index has its CUDA builds; do without `--default-index`")
        }
        (None, gpu) => format!(
            "No release of {title} that gpuwhy knows supports this GPU{}. What is left is a build from source, a nightly \
             build or NVIDIA's container for a new card, and the CPU for an old one",
            gpu.map(|gpu| format!(" (compute capability {gpu})")).unwrap_or_default()
        ),
    })
}

/// All the steps to a build of `name` that works on this machine, from whatever is installed now, or from nothing.
pub fn replace(case: &Case, name: PackageId) -> Fix {
    let install = case.facts.framework(name);
    let is_listed = |os| releases(os).iter().any(|release| release.framework == name);
    if !is_listed(Os::Linux) {
        return Fix::default();
    }
    if !is_listed(case.os()) {
        return Fix { replaces: true, ..Fix::new(system::move_to_wsl(name)) };
    }
    let for_gpu = choice::candidates(case, name);
    if !for_gpu.is_empty()
        && let Some(fix) = conda_forge::replace(case, name)
    {
        return fix;
    }
    if !["", "x86_64"].contains(&case.facts.host.processor.as_str()) {
        let advice =
            "Install the CUDA build that the framework's guide names for this processor; gpuwhy's list is for x86-64";
        return Fix::new([Step::manual(advice)]);
    }
    if let Some(fix) = any_release::replace(case, name, &for_gpu) {
        return fix;
    }
    let mut usable: Vec<&Release> = for_gpu.iter().copied().filter(|one| fits_python(case, one)).collect();
    let mut others = Vec::new();
    match stack::sharing(case, name) {
        Sharing::Apart(others) => return keep_apart(case, name, &others),
        Sharing::Together(Agreement { own: Some(own), others: moved, .. }) => {
            (usable, others) = (vec![own], move_others(case, &moved));
        }
        Sharing::Together(Agreement { stack, others: moved, .. }) if usable.iter().any(|one| stack.suits(one)) => {
            usable.retain(|one| stack.suits(one));
            others = move_others(case, &moved);
        }
        // One that shares no file can still share other distributions, and can use the others' libraries.
        Sharing::Alone if !shares_cudnn(case, name) => {
            let cuda = stack::planned_cuda(case);
            let broken = |one: &Release| dependents::broken(case, one, &choice::version_of(case, one)).len();
            usable.sort_by_cached_key(|one| (broken(one), cuda.is_some_and(|cuda| cuda != one.cuda.major())));
        }
        _ => {}
    }
    let fitting = || usable.iter().copied().filter(|one| fits_driver(case, one));
    let Some(release) = fitting().next().or(usable.first().copied()) else {
        return Fix { replaces: true, ..Fix::new([none_fits(case, name, &for_gpu)]) };
    };
    let installed = install.is_some_and(|install| {
        let same_build = install.cuda() == Some(&release.cuda) && install.code.value() == Some(&release.code);
        let is_release = |own: Version| own.pair() == release.version.pair() && choice::is_as_asked(case, name, &own);
        same_build && !install.files.shared && install.release().is_some_and(is_release)
    });
    let with_others = |release| merged(case, [steps(case, release, ""), others.clone()].concat());
    let mut all = if installed { Vec::new() } else { with_others(release) };
    if !fits_driver(case, release) {
        let needed = match runs(case, release) {
            Support::Native => drivers::oldest_for(&release.cuda),
            _ => drivers::first_of(release.cuda.pair()),
        };
        all.extend(install_driver(case, &needed.map(|needed| format!(" {needed} or later")).unwrap_or_default()));
    } else if installed {
        all.push(none_fits(case, name, &[]));
    }
    let second = fitting().find(|one| one.index.is_none()).filter(|_| release.index.is_some());
    Fix { otherwise: second.map_or(Vec::new(), with_others), replaces: !installed, ..Fix::new(all) }
}
