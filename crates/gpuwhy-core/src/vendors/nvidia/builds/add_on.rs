//! The build of an add-on that fits its host, the driver and the GPU. Where that is not known, the step says what to look
//! for, and `fix` changes nothing.

use crate::advice::installer::{self, command_line};
use crate::facts::{Distribution, Install, stem, suffix};
use crate::model::{Case, CudaBuild, Fit};
use crate::report::{Action, Fix, Step};
use crate::text::and_list;
use crate::vendors::nvidia::builds::executable::newest_cuda;
use crate::vendors::nvidia::builds::{conda_forge, dependents, wheel_names};
use crate::vendors::nvidia::libraries::{SEPARATE_WHEELS, is_wheel_of, wheel};

/// Add-ons that are no longer developed, each with its last release and the release of its host that this is for.
const ENDED: &[(&str, &str, (u32, u32))] = &[("torchtext", "0.18.0", (2, 3))];

/// The name by which an installer knows it.
fn distribution_of(install: &Install) -> &str {
    install.files.owners.first().map_or(install.name.module(), |owner| &owner.name)
}

/// A command that the user may type, and that `fix` does not run.
pub fn by_hand(case: &Case, description: &str, arguments: &[&str]) -> Step {
    let arguments: Vec<String> = arguments.iter().map(ToString::to_string).collect();
    if case.facts.lock.is_some() {
        return Step::manual(&format!("{description}. An installer's words for that are `{}`", arguments.join(" ")));
    }
    let line = command_line::invocation(case, &installer::wheel_installer(case), "install", &arguments);
    Step::new(description, Some(line), Action::Manual)
}

fn compile(case: &Case, description: &str, flags: &[&str]) -> Step {
    let has_row = case.install.is_some_and(|install| !case.about(install.name).variants.is_empty());
    let Some(own) = installer::own_package(case).filter(|own| has_row || !own.is_direct) else {
        return Step::manual(&format!("{description}. Use the source that it came from, with `{}`", flags.join(" ")));
    };
    let from_source = ["--force-reinstall", "--no-deps", "--no-cache-dir", "--no-binary", &own.name];
    by_hand(case, description, &[&from_source[..], flags, &[&own.name]].concat())
}

/// The steps for an add-on that was built for another release or CUDA of its host.
pub fn fit_host(case: &Case, install: &Install, host: &Install) -> Fix {
    let (name, host_title) = (distribution_of(install), case.packages.release_title(host));
    let Some((version, release)) = host.version.as_ref().zip(host.release()) else { return Fix::default() };
    if let Some((_, last, (major, minor))) =
        ENDED.iter().find(|(own, _, for_host)| *own == name && *for_host < release.pair())
    {
        let older = format!(
            "Its last release is for {} {major}.{minor}. Make a new environment with `{}=={major}.{minor}.0` and `{name}=={last}`",
            case.packages.title(host.name),
            host.name.module()
        );
        return Fix::manual(&older)
            .otherwise([Step::manual(&format!("To keep {host_title}, remove `{name}` and do without it"))]);
    }
    let description = format!("Install the {} for this {}", case.title(), case.packages.title(host.name));
    if installer::own_package(case).is_some_and(Distribution::is_from_conda) {
        let package = case.about(host.name).builds.conda.map_or(host.name.module(), |(package, _)| package);
        return Fix::new([installer::conda_install(
            case,
            &description,
            vec![format!("{package}={release}"), name.into()],
        )]);
    }
    let kept = format!("{}=={version}", host.name.module());
    match (case.about(install.name).builds.fit, &install.version) {
        (Fit::FollowsHost, _) => {
            let requirements = vec![kept, case.package(host.name).add_on_requirement(name, &release)];
            let remove = installer::uninstall(case, "Remove it", vec![name.into()]);
            let add = installer::install_from(case, &description, requirements, installer::index_of(version));
            Fix { replaces: true, ..Fix::new([remove, add]) }
        }
        (Fit::Newer, Some(own)) => {
            let step = installer::install(case, "Install a newer release", vec![kept, format!("{name}>{own}")]);
            Fix { replaces: true, ..Fix::new([step]) }
        }
        _ => {
            let cuda = host.cuda().map_or("the CPU".into(), |cuda| format!("CUDA {}", cuda.short()));
            let python = case.python().map(|python| format!("Python {}", python.version.short()));
            let wanted = and_list([host_title.clone(), cuda].into_iter().chain(python));
            let get = Step::manual(&format!("Install a build of `{name}` for {wanted}, if its makers have one"));
            let how =
                format!("If not, compile it against {host_title}, which takes a CUDA toolkit of the same version");
            Fix::new([get, compile(case, &how, &["--no-build-isolation"])])
        }
    }
}

fn swap(case: &Case, install: &Install, build: &CudaBuild) -> Fix {
    let owners = install.files.owners.iter().map(|owner| owner.name.clone()).collect();
    let remove = installer::uninstall(case, "Remove the packages that would share its files", owners);
    let description = format!("Install {} for CUDA {}", case.title(), build.cuda);
    Fix {
        replaces: true,
        ..Fix::new([remove, installer::install(case, &description, vec![build.distribution.into()])])
    }
}

/// The steps to a GPU build of an add-on that this driver and this GPU run.
pub fn replace(case: &Case, install: &Install) -> Fix {
    let (builds, name, cuda) = (&case.about(install.name).builds, distribution_of(install), newest_cuda(case));
    if let Some(fix) = conda_forge::replace(case, install.name) {
        return fix;
    }
    let fits = |build: &&CudaBuild| {
        let is_installed = build.distribution == name && !install.files.shared;
        let has_code = case.machine.capability().is_none_or(|gpu| gpu >= build.oldest_gpu);
        !is_installed && has_code && cuda.is_none_or(|cuda| build.cuda <= cuda)
    };
    if let Some(build) = builds.cuda_builds.iter().find(fits).filter(|_| !install.files.owners.is_empty()) {
        return swap(case, install, build);
    }
    let toolkit = cuda.map_or("the CUDA toolkit".into(), |cuda| format!("a toolkit of CUDA {cuda}"));
    if !builds.compile_with.is_empty() {
        return Fix::new([compile(case, &format!("Compile it with CUDA, which takes {toolkit}"), builds.compile_with)]);
    }
    let other_cuda = cuda.filter(|cuda| install.cuda().is_some_and(|own| own.major() > *cuda));
    if let (Some((base, _)), Some(cuda)) = (name.rsplit_once("-cu13").filter(|(_, rest)| rest.is_empty()), other_cuda) {
        return Fix::manual(&format!(
            "Install `{base}-cu{cuda}` in a new environment, since the two builds share their files"
        ));
    }
    let name = builds.makers_index.map_or(format!("`{name}`"), |name| format!("`{name}` from its makers' own index"));
    let cuda = cuda.map_or("CUDA".into(), |cuda| format!("CUDA {cuda}"));
    let code = case.machine.capability().map(|gpu| format!(", with code for compute capability {gpu}"));
    Fix::manual(&format!("Install a build of {name} for {cuda}{}", code.unwrap_or_default()))
}

/// What is done in place of installing NVIDIA's wheel for one of these libraries, where that wheel would write over one
/// that other packages use.
pub fn avoid_conflict(case: &Case, install: &Install, sonames: &[&str]) -> Option<Fix> {
    let cuda = install.cuda()?.major();
    let rival = |soname: &&str| {
        let own = wheel(soname).filter(|wheel| SEPARATE_WHEELS.contains(wheel))?;
        let differs = |other: &&Distribution| {
            let other_major = stem(soname).starts_with("cudnn")
                && suffix(soname).is_some_and(|wanted| !other.version.starts_with(&format!("{}.", wanted.major())));
            other.name != wheel_names::name(own, cuda) || other_major
        };
        case.facts.distributions.iter().filter(|other| is_wheel_of(&other.name, soname)).find(differs)
    };
    let (rival, name) = (sonames.iter().find_map(rival)?, distribution_of(install));
    let mut required = case.facts.dependents.iter().flat_map(|dependent| &dependent.requires);
    if let Some(release) = case.about(install.name).builds.without_cudnn
        && !required.any(|required| required.name == name && dependents::outside(release, Some(&required.versions)))
    {
        let step =
            installer::install(case, "Install a release that needs no cuDNN", vec![format!("{name}>={release}")]);
        return Some(Fix { replaces: true, ..Fix::new([step]) });
    }
    let advice = format!(
        "Give {} an environment of its own, and run `gpuwhy fix` there. Here, what it needs would write over `{}`",
        case.title(),
        rival.name
    );
    Some(Fix::manual(&advice))
}

/// The step that installs an add-on's own extra for the GPU, if it has one for its CUDA.
pub fn with_extra(case: &Case, install: &Install) -> Option<Step> {
    let (extras, owner) = (&install.native.as_ref()?.extras, install.files.owners.first()?);
    let major = install.cuda().map(|cuda| cuda.major().to_string()).unwrap_or_default();
    let names = [format!("cuda{major}"), format!("cu{major}"), "cuda".into(), "gpu".into()];
    let extra = names.iter().find(|name| extras.contains(name))?;
    let requirement = format!("{}[{extra}]=={}", owner.name, owner.version);
    Some(installer::install(case, "Install it with what it needs for the GPU", vec![requirement]))
}

/// The add-ons that would be left without the GPU if their host went to an older CUDA, and that gpuwhy cannot take along.
pub fn tied_to<'a>(case: &Case<'a>, host: &Install) -> impl Iterator<Item = &'a Install> {
    let only = &case.options.only;
    case.facts.add_ons.iter().filter(move |add_on| {
        let about = case.about(add_on.name);
        let stays = !about.variants.is_empty() && matches!(about.builds.fit, Fit::Unknown | Fit::HostFollows);
        let same_cuda = add_on.cuda().zip(host.cuda()).is_some_and(|(own, hosts)| own.major() == hosts.major());
        add_on.host() == Some(host.name) && stays && same_cuda && (only.is_empty() || only.contains(&add_on.name))
    })
}
