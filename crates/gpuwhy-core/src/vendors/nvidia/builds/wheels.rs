//! Getting NVIDIA's libraries into an environment, with what it then takes for the framework to find them.

use crate::advice::{hooks, installer};
use crate::facts::{Build, Distribution, Install, Os, stem};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Fix, HookTarget, Step};
use crate::text::{file_name, parent, unique};
use crate::vendors::nvidia::architectures::Support;
use crate::vendors::nvidia::builds::catalogue::{LAST_CUDNN_FOR_OLD_GPUS, Release};
use crate::vendors::nvidia::builds::dependents::shares_cudnn;
use crate::vendors::nvidia::builds::{any_release, catalogue, choice, replace, wheel_names};
use crate::vendors::nvidia::libraries;
use crate::vendors::nvidia::libraries::{wheel, wheel_folder};
use crate::version::{BuildCuda, Capability, Version};

/// What a build asks for.
struct Wants<'a> {
    framework: PackageId,
    version: &'a Version,
    cuda: &'a BuildCuda,
    cudnn: Option<&'a Version>,
    sonames: Vec<&'a str>,
    release: Option<&'a Release>,
}

impl Wants<'_> {
    /// NVIDIA's CUDA 11 wheels have the names that builds for 11.1 and later ask for.
    fn has_wheels(&self) -> bool {
        self.cuda.major() >= 12 || (self.cuda.major() == 11 && self.cuda.part(1) != Some(0))
    }

    fn target(&self, case: &Case) -> Option<HookTarget> {
        target_after_plan(case, self.release, self.version)
    }

    /// The requirement that brings the framework's libraries with it, if it has one.
    fn extra(&self, case: &Case) -> Option<String> {
        // That of a package which shares no cuDNN pins a whole toolkit, and would replace the others' libraries.
        let wanted = case.options.install.iter().map(|wanted| wanted.name);
        let installed = case.facts.frameworks.iter().filter(|other| other.cuda().is_some()).map(|other| other.name);
        if !shares_cudnn(case, self.framework) && installed.chain(wanted).any(|other| shares_cudnn(case, other)) {
            return None;
        }
        case.package(self.framework)
            .with_libraries(&self.version.to_string(), self.cuda.major())
            .map(|request| request.to_string())
    }

    /// Keeps an open-ended requirement from taking a cuDNN without code for this GPU.
    fn cudnn_pin(&self, case: &Case) -> Option<String> {
        let asked = self.release.and_then(|release| release.wheels.get(&wheel_names::name("cudnn", self.cuda.major())));
        let pinned = asked.is_some_and(|versions| versions.contains("=="));
        let open = !pinned
            && !case.about(self.framework).builds.has_own_index
            && self.cudnn?.major() == 9
            && self.cuda.major() == 12;
        (open && case.machine.capability()? < Capability::sm(75))
            .then(|| format!("nvidia-cudnn-cu12=={LAST_CUDNN_FOR_OLD_GPUS}"))
    }

    fn loose_wheels(&self, case: &Case) -> Vec<String> {
        let requirement = |wheel: &str| match self.cudnn.filter(|_| wheel == "cudnn") {
            Some(cudnn) => {
                format!(
                    "{}>={},<{}",
                    wheel_names::name(wheel, self.cuda.major()),
                    cudnn.short(),
                    cudnn.major().saturating_add(1)
                )
            }
            None => wheel_names::name(wheel, self.cuda.major()),
        };
        let headers = case.about(self.framework).builds.header_wheels.iter().copied();
        unique(self.sonames.iter().filter_map(|soname| wheel(soname)).chain(headers))
            .into_iter()
            .map(requirement)
            .collect()
    }

    /// For a CUDA that has no wheels, or a framework that conda installed.
    fn toolkit(&self, case: &Case) -> Step {
        let cudnn = self.cudnn.map(|cudnn| format!(" and cuDNN {}", cudnn.short())).unwrap_or_default();
        let wanted = format!("CUDA {}{cudnn}", self.cuda.short());
        if !case.python().is_some_and(|python| python.conda) || self.cuda.pair() < (9, 2) {
            return Step::manual(&format!(
                "Install exactly {wanted} from NVIDIA's archive (the toolkit alone, not its driver). It can sit beside \
                 a newer CUDA, which will not do in its place"
            ));
        }
        let package = if self.cuda.major() >= 12 { "cuda-libraries" } else { "cudatoolkit" };
        let cudnn = self.cudnn.map(|cudnn| format!("cudnn>={},<{}", cudnn.short(), cudnn.major().saturating_add(1)));
        let requirements = [format!("{package}={}", self.cuda.short())].into_iter().chain(cudnn).collect();
        installer::conda_install(case, &format!("Install {wanted} into this environment"), requirements)
    }

    /// The toolkit, and on Windows the hook that has conda's found in an environment that is not activated.
    fn without_wheels(&self, case: &Case) -> Vec<Step> {
        let toolkit = self.toolkit(case);
        let prefix = case.python().filter(|_| case.os() == Os::Windows).map(|python| &python.prefix);
        let then = prefix.and_then(|prefix| match toolkit.command {
            Some(_) => {
                hooks::dll_folders(case, self.target(case)?, vec![format!("{prefix}/{}", case.os().conda_folder())])
            }
            None => {
                Some(Step::manual("Copy the DLLs of cuDNN's `bin` into the toolkit's `bin`, and open a new terminal"))
            }
        });
        [toolkit].into_iter().chain(then).collect()
    }

    /// The fault that installing the wheels would run into next: that the framework does not look in them.
    fn exposure(&self, case: &Case) -> Option<Step> {
        let site = case.python()?.site()?;
        let folder = |soname: &str| {
            format!("{site}/nvidia/{}", libraries::folder_in_wheels(case.os(), soname, self.cuda.major()))
        };
        if case.package(self.framework).finds_wheels(self.version) {
            return None;
        }
        let searches = self.release.map_or(&[][..], |release| &release.searches);
        let all =
            self.release.map_or(self.sonames.clone(), |release| release.sonames.iter().map(String::as_str).collect());
        let loose = self.extra(case).is_none();
        let present = |soname: &&str| !loose || self.sonames.contains(soname);
        let searched = |soname: &&str| searches.iter().any(|name| *name == wheel_folder(soname, self.cuda.major()));
        let unreached: Vec<&str> = all.into_iter().filter(present).filter(|soname| !searched(soname)).collect();
        if case.os() == Os::Windows {
            return hooks::dll_folders(case, self.target(case)?, unique(unreached.into_iter().map(folder)));
        } else if !searches.iter().any(|name| name == "cuda_runtime") {
            let paths = unreached.iter().map(|soname| format!("{}/{soname}", folder(soname)));
            return hooks::preload(case, self.target(case)?, paths.collect());
        }
        let into = folder("libcudart.so");
        let linked = |soname: &&str| {
            case.facts.copies.iter().any(|copy| parent(&copy.path) == into && file_name(&copy.path) == *soname)
        };
        let folders = unreached.into_iter().filter(|soname| !linked(soname)).map(|soname| folder(soname) + "/");
        Some(unique(folders)).filter(|folders| !folders.is_empty()).map(|folders| Step::link(folders, &into))
    }
}

/// A build from the default index has no label to ask for, so the user's own index of PyTorch could answer in its place.
fn index_for(case: &Case, release: &Release) -> Option<String> {
    let is_contested = case.about(release.framework).builds.has_own_index && case.facts.installers.torch_index;
    let own = (is_contested && !case.options.default_index).then(|| catalogue::torch_index(release.cuda.pair()));
    release.index.clone().or(own)
}

/// Installs a release of the catalogue in `version`, which may be another patch of it, and all that it needs.
pub fn whole(case: &Case, description: &str, release: &Release, version: &Version, add_ons: Vec<String>) -> Vec<Step> {
    let framework = case.package(release.framework);
    let wants = Wants {
        framework: release.framework,
        version,
        cuda: &release.cuda,
        cudnn: release.cudnn.as_ref(),
        sonames: release.sonames.iter().map(String::as_str).collect(),
        release: Some(release),
    };
    let mut requirements = vec![wants.extra(case).unwrap_or(format!("{}=={version}", release.package))];
    let loose = wants.extra(case).is_none() && wants.has_wheels();
    requirements.extend(if loose { wants.loose_wheels(case) } else { Vec::new() });
    let compiles = loose && framework.needs_compiler_wheel(version);
    requirements.extend(compiles.then(|| wheel_names::name("cuda-nvcc", release.cuda.major())));
    requirements.extend(wants.cudnn_pin(case).into_iter().chain(add_ons));
    requirements.extend(framework.pins(version).into_iter().map(str::to_owned));
    let install = installer::install_from(case, description, requirements, index_for(case, release));
    let mut libraries =
        if wants.has_wheels() { Vec::from_iter(wants.exposure(case)) } else { wants.without_wheels(case) };
    libraries.extend((loose && case.log.is_some()).then(any_release::finish_there));
    [install]
        .into_iter()
        .chain(libraries)
        .chain(compiles.then(|| hooks::wheel_toolkit(case, wants.target(case)?)).flatten())
        .collect()
}

/// Installs the CUDA libraries that the installed build needs. `sonames` are those that are missing or wrong.
pub fn libraries(case: &Case, install: &Install, sonames: &[&str]) -> Fix {
    let (Build::Cuda { cuda: Some(cuda), cudnn }, Some(version)) = (&install.build, &install.release()) else {
        return Fix::default();
    };
    let package = installer::own_package(case);
    let release = catalogue::find(case.os(), install.name, version, cuda.major());
    let wants =
        Wants { framework: install.name, version, cuda, cudnn: cudnn.value(), sonames: sonames.to_vec(), release };
    if package.is_some_and(Distribution::is_from_conda) || !wants.has_wheels() {
        return Fix::new(wants.without_wheels(case));
    } else if release.is_some_and(|release| release.cuda == *cuda && choice::runs(case, release) == Support::None) {
        return replace::replace(case, install.name);
    }
    replace::beside_others(case, install, || from_wheels(case, install, wants))
}

fn from_wheels(case: &Case, install: &Install, mut wants: Wants) -> Fix {
    let (package, release) = (installer::own_package(case), wants.release);
    // Libraries that are opened by one that did not load have not been missed yet.
    let found = |soname: &&str| case.facts.copies.iter().any(|copy| copy.usable && copy.name == *soname);
    let later = release.iter().flat_map(|release| &release.sonames).map(String::as_str).filter(|soname| !found(soname));
    wants.sonames = unique(wants.sonames.iter().copied().chain(later));
    let label = package.and_then(|package| installer::index_of(&package.version));
    let mut requirements = wants.extra(case).map_or(wants.loose_wheels(case), |extra| vec![extra]);
    // An extra may allow the very cuDNN that is too old.
    let outdated = |soname: &&str| stem(soname) == "cudnn" && wheel_names::installed(case, soname).is_some();
    if wants.extra(case).is_some() && !case.about(install.name).builds.has_own_index {
        wants.sonames.iter().copied().filter(outdated).for_each(|soname| {
            requirements.extend(Wants { sonames: vec![soname], ..wants }.loose_wheels(case));
        });
    }
    requirements.extend(wants.cudnn_pin(case));
    let step =
        installer::install_from(case, "Install the CUDA libraries that this release asks for", requirements, label);
    // On Windows, the toolkit is the way that the frameworks' own guides describe.
    let otherwise = if case.os() == Os::Windows && !case.about(install.name).builds.has_own_index {
        wants.without_wheels(case)
    } else {
        Vec::new()
    };
    Fix { otherwise, ..Fix::new([step].into_iter().chain(wants.exposure(case))) }
}

/// The step that makes wheels findable once their files are back.
pub fn after_reinstall(case: &Case, install: &Install, sonames: &[&str]) -> Option<Step> {
    let (version, cuda) = (&install.release()?, install.cuda()?);
    let release = catalogue::find(case.os(), install.name, version, cuda.major());
    Wants { framework: install.name, version, cuda, cudnn: None, sonames: sonames.to_vec(), release }.exposure(case)
}

/// What is there once a plan has asked for `version` of a row of the catalogue. With no row, what is there now.
fn target_after_plan(case: &Case, release: Option<&Release>, version: &Version) -> Option<HookTarget> {
    let Some(release) = release else { return Some(hooks::installed_target(case, case.install?)) };
    let stays = case.facts.framework(release.framework).filter(|install| {
        let same_cuda = install.cuda().is_some_and(|cuda| cuda.major() == release.cuda.major());
        same_cuda && install.release().as_ref() == Some(version) && !install.files.shared
    });
    if let Some(install) = stays {
        return Some(hooks::installed_target(case, install));
    }
    // PyTorch's own index adds a label, as in `2.4.1+cu118`.
    let label = if release.index.is_some() { "+*" } else { "" };
    Some(hooks::planned_target(case, release.framework, &release.package, format!("{version}{label}")))
}
