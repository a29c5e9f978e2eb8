//! Getting NVIDIA's libraries into an environment, with what it then takes for the framework to find them.

use itertools::Itertools;

use crate::advice::{hooks, installer};
use crate::facts::{Build, Distribution, Install, Os, stem};
use crate::model::Case;
use crate::package_id::PackageId;
use crate::report::{Fix, HookTarget, Step};
use crate::text::{file_name, parent, unique};
use crate::vendors::nvidia::architectures::Support;
use crate::vendors::nvidia::builds::catalogue::{LAST_CUDNN_FOR_OLD_GPUS, Release};
use crate::vendors::nvidia::builds::{add_on, any_release, catalogue, choice, dependents, replace, wheel_names};
use crate::vendors::nvidia::{architectures, libraries};
use crate::version::{BuildCuda, Version};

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

    /// What a hook is for: the release as the plan installs it, or with no row of the catalogue, what is there now.
    fn target(&self, case: &Case) -> Option<HookTarget> {
        let Some(release) = self.release else { return Some(hooks::installed_target(case, case.install?)) };
        let stays = |install: &&Install| {
            let same_cuda = install.cuda().is_some_and(|cuda| cuda.major() == release.cuda.major());
            same_cuda && install.release().as_ref() == Some(self.version) && !install.files.shared
        };
        if let Some(install) = case.facts.framework(release.framework).filter(stays) {
            return Some(hooks::installed_target(case, install));
        }
        // PyTorch's own index adds a label, as in `2.4.1+cu118`.
        let label = if release.index.is_some() { "+*" } else { "" };
        Some(hooks::planned_target(case, release.framework, &release.package, format!("{}{label}", self.version)))
    }

    /// The requirement that brings the framework's libraries with it, if it has one.
    fn extra(&self, case: &Case) -> Option<String> {
        // The extra of a package which shares no cuDNN pins a whole toolkit, which replaces the others' libraries.
        let wanted = case.options.install.iter().map(|wanted| wanted.name);
        let installed = case.facts.frameworks.iter().filter(|other| other.cuda().is_some()).map(|other| other.name);
        let shares_cudnn = |name| dependents::shares_cudnn(case, name);
        if !shares_cudnn(self.framework) && installed.chain(wanted).any(shares_cudnn) {
            return None;
        }
        Some(case.package(self.framework).with_libraries(&self.version.to_string(), self.cuda.major())?.to_string())
    }

    /// Keeps an open-ended requirement from taking a cuDNN without code for this GPU.
    fn cudnn_pin(&self, case: &Case) -> Option<String> {
        let asked = self.release.and_then(|release| release.wheels.get(&wheel_names::name("cudnn", self.cuda.major())));
        let is_open = asked.is_none_or(|versions| !versions.contains("=="));
        let may_rise = is_open && !case.about(self.framework).builds.has_own_index && self.cudnn?.major() == 9;
        let is_old = self.cuda.major() == 12 && architectures::needs_old_cudnn(case.machine.capability()?);
        (may_rise && is_old).then(|| format!("nvidia-cudnn-cu12=={LAST_CUDNN_FOR_OLD_GPUS}"))
    }

    /// The versions of cuDNN that the build accepts, as in `>=9.1,<10`.
    fn cudnn_range(&self) -> Option<String> {
        self.cudnn.map(|cudnn| format!(">={},<{}", cudnn.short(), cudnn.major().saturating_add(1)))
    }

    /// The wheels of these libraries and of the headers, for a build that has no extra to bring them.
    fn loose_wheels(&self, case: &Case, sonames: &[&str]) -> Vec<String> {
        let requirement = |wheel: &str| {
            let range = if wheel == "cudnn" { self.cudnn_range() } else { None };
            wheel_names::name(wheel, self.cuda.major()) + &range.unwrap_or_default()
        };
        let headers = case.about(self.framework).builds.header_wheels.iter().copied();
        sonames.iter().filter_map(|soname| libraries::wheel(soname)).chain(headers).unique().map(requirement).collect()
    }

    /// Installs the toolkit, for a CUDA that has no wheels, or a framework that conda installed.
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
        let cudnn = self.cudnn_range().map(|range| format!("cudnn{range}"));
        let requirements = [format!("{package}={}", self.cuda.short())].into_iter().chain(cudnn).collect();
        installer::conda_install(case, &format!("Install {wanted} into this environment"), requirements)
    }

    /// The toolkit, and on Windows the hook that has conda's found in an environment that is not activated.
    fn without_wheels(&self, case: &Case) -> Vec<Step> {
        let toolkit = self.toolkit(case);
        let (Os::Windows, Some(python)) = (case.os(), case.python()) else { return vec![toolkit] };
        if toolkit.command.is_none() {
            let copy = "Copy the DLLs of cuDNN's `bin` into the toolkit's `bin`, and open a new terminal";
            return vec![toolkit, Step::manual(copy)];
        }
        let folder = format!("{}/{}", python.prefix, case.os().conda_folder());
        let hook = self.target(case).and_then(|target| hooks::dll_folders(case, target, vec![folder]));
        [toolkit].into_iter().chain(hook).collect()
    }

    /// The step that has the framework find the wheels, if it does not look in them by itself.
    fn exposure(&self, case: &Case) -> Option<Step> {
        let (site, major) = (case.python()?.site()?, self.cuda.major());
        let folder = |soname: &str| format!("{site}/nvidia/{}", libraries::folder_in_wheels(case.os(), soname, major));
        if case.package(self.framework).finds_wheels(self.version) {
            return None;
        }
        let searches = self.release.map_or(&[][..], |release| &release.searches);
        let all =
            self.release.map_or(self.sonames.clone(), |release| release.sonames.iter().map(String::as_str).collect());
        let loose = self.extra(case).is_none();
        let present = |soname: &&str| !loose || self.sonames.contains(soname);
        let searched = |soname: &&str| searches.contains(&libraries::wheel_folder(soname, major));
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
        let folders = unique(unreached.into_iter().filter(|soname| !linked(soname)).map(|soname| folder(soname) + "/"));
        (!folders.is_empty()).then(|| Step::link(folders, &into))
    }
}

/// The index to name. A build from the default index has no label, so the user's index of PyTorch could answer for it.
fn index_for(case: &Case, release: &Release) -> Option<String> {
    let is_contested = case.about(release.framework).builds.has_own_index && case.facts.installers.torch_index;
    let own = (is_contested && !case.options.default_index).then(|| catalogue::torch_index(release.cuda.pair()));
    release.index.clone().or(own)
}

/// Installs a release of the catalogue in `version`, which may be another patch of it, and all that it needs.
pub fn whole(case: &Case, description: &str, release: &Release, version: &Version, add_ons: Vec<String>) -> Vec<Step> {
    let framework = case.package(release.framework);
    let (cuda, cudnn) = (&release.cuda, release.cudnn.as_ref());
    let sonames = release.sonames.iter().map(String::as_str).collect();
    let wants = Wants { framework: release.framework, version, cuda, cudnn, sonames, release: Some(release) };
    let mut requirements = vec![wants.extra(case).unwrap_or(format!("{}=={version}", release.package))];
    let mut then = if wants.has_wheels() {
        Vec::from_iter(wants.exposure(case).or_else(|| any_release::finish_there(case, release)))
    } else {
        wants.without_wheels(case)
    };
    if wants.extra(case).is_none() && wants.has_wheels() {
        requirements.extend(wants.loose_wheels(case, &wants.sonames));

        if framework.needs_compiler_wheel(version) {
            requirements.push(wheel_names::name("cuda-nvcc", cuda.major()));
            then.extend(wants.target(case).and_then(|target| hooks::wheel_toolkit(case, target)));
        }
    }
    requirements.extend(wants.cudnn_pin(case).into_iter().chain(add_ons));
    requirements.extend(framework.pins(version).into_iter().map(str::to_owned));
    [vec![installer::install_from(case, description, requirements, index_for(case, release))], then].concat()
}

/// Installs the CUDA libraries that the installed build needs. `sonames` are those that are missing or wrong.
pub fn libraries(case: &Case, install: &Install, sonames: &[&str]) -> Fix {
    let (Build::Cuda { cuda: Some(cuda), cudnn }, Some(version)) = (&install.build, &install.release()) else {
        return Fix::default();
    };
    let release = catalogue::find(case.os(), install.name, version, cuda.major());
    let (cudnn, sonames) = (cudnn.value(), sonames.to_vec());
    let wants = Wants { framework: install.name, version, cuda, cudnn, sonames, release };
    // Only a toolkit has the names without a version.
    let needs_toolkit = !wants.has_wheels() || wants.sonames.iter().any(|soname| soname.ends_with(".so"));
    if installer::own_package(case).is_some_and(Distribution::is_from_conda) || needs_toolkit {
        return Fix::new(wants.without_wheels(case));
    } else if install.native.is_some() {
        return add_on::avoid_conflict(case, install, &wants.sonames)
            .unwrap_or_else(|| from_wheels(case, install, wants));
    } else if release.is_some_and(|release| release.cuda == *cuda && choice::runs(case, release) == Support::None) {
        return replace::replace(case, install.name);
    }
    replace::beside_others(case, install, || from_wheels(case, install, wants))
}

fn from_wheels(case: &Case, install: &Install, mut wants: Wants) -> Fix {
    // Libraries that are opened by one that did not load have not been missed yet.
    let found = |soname: &str| case.facts.copies.iter().any(|copy| copy.usable && copy.name == soname);
    let later = wants.release.into_iter().flat_map(|release| &release.sonames).filter(|soname| !found(soname));
    wants.sonames = unique(wants.sonames.iter().copied().chain(later.map(String::as_str)));
    let (extra, has_own_index) = (wants.extra(case), case.about(install.name).builds.has_own_index);
    let mut requirements = extra.clone().map_or_else(|| wants.loose_wheels(case, &wants.sonames), |extra| vec![extra]);
    if extra.is_some() && !has_own_index {
        // An extra may allow the very cuDNN that is too old.
        let cudnn = wants.sonames.iter().filter(|soname| stem(soname) == "cudnn");
        let outdated = cudnn.filter(|soname| wheel_names::installed(case, soname).is_some());
        requirements.extend(outdated.flat_map(|soname| wants.loose_wheels(case, &[soname])));
    }
    requirements.extend(wants.cudnn_pin(case));
    // An add-on's label is not that of an index.
    let own = installer::own_package(case).filter(|_| install.native.is_none());
    let index = own.and_then(|package| installer::index_of(&package.version));
    let step =
        installer::install_from(case, "Install the CUDA libraries that this release asks for", requirements, index);
    let fix = Fix::new([step].into_iter().chain(wants.exposure(case)));
    // On Windows, the toolkit is the way that the frameworks' own guides describe.
    if case.os() == Os::Windows && !has_own_index { fix.otherwise(wants.without_wheels(case)) } else { fix }
}

/// The step that makes wheels findable once their files are back.
pub fn after_reinstall(case: &Case, install: &Install, sonames: &[&str]) -> Option<Step> {
    let (version, cuda) = (&install.release()?, install.cuda()?);
    let release = catalogue::find(case.os(), install.name, version, cuda.major());
    Wants { framework: install.name, version, cuda, cudnn: None, sonames: sonames.to_vec(), release }.exposure(case)
}
