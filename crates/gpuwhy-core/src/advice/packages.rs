//! Commands for the environment's own installer, and the choice of what to install.

use crate::data::libraries::{is_wheel_of, wheel};
use crate::data::releases::{LAST_CUDNN_FOR_OLD_GPUS, RELEASES, Release};
use crate::facts::{FrameworkName, Install, Package};
use crate::fix::{Action, Step, command};
use crate::judge::Case;
use crate::text::unique;
use crate::version::{BuildCuda, Capability, Version};

/// The start of a `pip` command for this environment. One without pip was made by uv.
fn pip(case: &Case, verb: &str) -> Vec<String> {
    let python = case.python().map_or("python", |python| &python.executable);
    let words: &[&str] = match case.python().is_none_or(|python| python.modules.contains_key("pip")) {
        true if verb == "uninstall" => &[python, "-m", "pip", verb, "-y"],
        true => &[python, "-m", "pip", verb],
        false => &["uv", "pip", verb, "--python", python],
    };
    words.iter().map(|word| (*word).to_owned()).collect()
}

pub fn install(case: &Case, description: &str, requirements: Vec<String>) -> Step {
    let line = command(pip(case, "install").iter().chain(&requirements));
    Step::new(description, Some(line), Action::Install { requirements, reinstall: false })
}

pub fn uninstall(case: &Case, description: &str, packages: Vec<String>) -> Step {
    let line = command(pip(case, "uninstall").iter().chain(&packages));
    Step::new(description, Some(line), Action::Uninstall { packages })
}

fn conda(case: &Case, description: &str, requirements: Vec<String>, reinstall: bool) -> Step {
    let prefix = case.python().map_or("", |python| &python.prefix);
    let words = ["conda", "install", "-p", prefix, "-c", "conda-forge"]
        .into_iter()
        .chain(reinstall.then_some("--force-reinstall"));
    let line = command(words.chain(requirements.iter().map(String::as_str)));
    Step::new(description, Some(line), Action::Install { requirements, reinstall })
}

fn by_conda(package: &Package) -> bool {
    package.installer.as_deref() == Some("conda")
}

/// conda-forge's name for a package.
fn conda_name(package: &str) -> &str {
    match package {
        "torch" => "pytorch",
        "tensorflow" => "tensorflow-base",
        other => other,
    }
}

/// Puts a package's files back, and touches no other package.
pub fn reinstall(case: &Case, package: &Package) -> Step {
    let description = format!("Reinstall {}", package.name);
    if by_conda(package) {
        return conda(case, &description, vec![conda_name(&package.name).into()], true);
    }
    let description = match package.version.split_once('+') {
        Some((_, label)) => format!("{description}, adding the `--index-url` that its {label} build came from"),
        None => description,
    };
    let words = pip(case, "install").into_iter().chain(["--force-reinstall".into(), "--no-deps".into(), package.pin()]);
    Step::new(
        &description,
        Some(command(words)),
        Action::Install { requirements: vec![package.pin()], reinstall: true },
    )
}

/// The package that installed the framework.
pub fn own_package<'a>(case: &Case<'a>) -> Option<&'a Package> {
    let install = case.install?;
    let site = crate::text::parent(&install.location);
    case.facts
        .packages
        .iter()
        .find(|package| install.name.framework().is_package(&package.name) && package.site() == site)
}

/// The installed wheel that ships a library, for the framework's CUDA.
pub fn wheel_package<'a>(case: &Case<'a>, library: &str) -> Option<&'a Package> {
    let major = case.install?.cuda()?.major();
    let for_this_cuda = |name: &str| {
        name.rsplit_once("-cu1").map_or(major >= 13, |(_, digit)| format!("1{digit}") == major.to_string())
    };
    case.facts.packages.iter().find(|package| is_wheel_of(&package.name, library) && for_this_cuda(&package.name))
}

/// NVIDIA's name for a wheel. From CUDA 13 on, most lose their suffix.
pub fn wheel_name(wheel: &str, cuda_major: u32) -> String {
    let suffixed = cuda_major < 13 || ["cudnn", "nccl", "nvshmem", "cusparselt"].contains(&wheel);
    if suffixed { format!("nvidia-{wheel}-cu{cuda_major}") } else { format!("nvidia-{wheel}") }
}

/// A pin that keeps a fresh install from taking a cuDNN without code for this GPU.
fn cudnn_pin(case: &Case, name: FrameworkName, release: Option<&Version>) -> Option<String> {
    let open_ended = match name {
        FrameworkName::Tensorflow => release.is_none_or(|release| release.pair() >= (2, 19)),
        FrameworkName::Jax => release.is_none_or(|release| release.triple() >= (0, 4, 29)),
        _ => false,
    };
    let old = case.machine.capability()? < Capability::sm(75);
    (open_ended && old).then(|| format!("nvidia-cudnn-cu12=={LAST_CUDNN_FOR_OLD_GPUS}"))
}

/// The newest release in the table that has code for this GPU and runs on this Python, and on this driver if asked.
fn fitting(case: &Case, name: FrameworkName, keep_driver: bool) -> Option<&'static Release> {
    RELEASES.iter().filter(|release| release.framework == name).find(|release| {
        let gpu = case
            .machine
            .capability()
            .is_none_or(|gpu| release.gpus.contains(&gpu.major.saturating_mul(10).saturating_add(gpu.minor)));
        let driver =
            case.machine.cuda.as_ref().is_none_or(|driver| driver.runs(&BuildCuda(Version::of(&release.cuda))));
        let python = case
            .python()
            .is_none_or(|python| python.version.major() == 3 && release.pythons.contains(&python.version.pair().1));
        gpu && python && (driver || !keep_driver)
    })
}

/// Moves to a release that fits this GPU, driver and Python.
pub fn fitting_release(case: &Case, install: &Install) -> Option<Step> {
    let release = fitting(case, install.name, true)
        .or_else(|| fitting(case, install.name, false).filter(|_| fits_driver(case, install)))?;
    if install.cuda().is_some()
        && install.release() == Version::parse(release.version)
        && own_package(case).is_some_and(|p| !p.version.contains('+'))
    {
        return None;
    }
    let framework = install.name.framework();
    let mut requirements = vec![framework.with_libraries(Some(release.version), Some(release.cuda[0]))?];
    requirements.extend(cudnn_pin(case, install.name, Version::parse(release.version).as_ref()));
    requirements.extend(add_ons(install));
    let description = format!(
        "Install {} {}, which is built with CUDA {} and has code for this GPU",
        framework.title(),
        release.version,
        Version::of(&release.cuda)
    );
    Some(self::install(case, &description, requirements))
}

fn fits_driver(case: &Case, install: &Install) -> bool {
    case.machine.cuda.as_ref().zip(install.cuda()).is_none_or(|(driver, build)| driver.runs(build))
}

fn add_ons(install: &Install) -> impl Iterator<Item = String> {
    install
        .companions
        .iter()
        .filter(|companion| companion.role == crate::facts::Role::AddOn)
        .map(|companion| companion.name.clone())
}

/// The first PyTorch whose default wheel is built with CUDA 13.
const TORCH_ON_CUDA_13: (u32, u32) = (2, 11);

/// Replaces whatever is installed by a GPU build, of the same release where that fits.
pub fn gpu_build(case: &Case, install: &Install) -> Vec<Step> {
    let framework = install.name.framework();
    if own_package(case).is_some_and(by_conda) {
        let package = if install.name == FrameworkName::Jax { "jaxlib" } else { conda_name(install.name.module()) };
        return vec![conda(case, "Install conda-forge's CUDA build", vec![format!("{package}=*=cuda*")], false)];
    }
    let mut steps = Vec::new();
    let mut old: Vec<String> = install.files.owners.iter().map(|owner| owner.name.clone()).collect();
    old.extend(add_ons(install));
    if install.name != FrameworkName::Jax && !old.is_empty() {
        steps.push(uninstall(
            case,
            "Remove what is there, all of it, because the builds share their files",
            unique(old),
        ));
    }
    let release = install.release();
    let cuda_13_fits = fitting(case, install.name, true).is_none_or(|release| release.cuda[0] >= 13);
    let keeps = install.name != FrameworkName::Torch
        || cuda_13_fits
        || release.as_ref().is_some_and(|release| release.pair() < TORCH_ON_CUDA_13);
    let number = release.as_ref().map(ToString::to_string);
    match framework.with_libraries(number.as_deref(), None).filter(|_| keeps) {
        Some(requirement) => {
            let requirements = [requirement]
                .into_iter()
                .chain(cudnn_pin(case, install.name, release.as_ref()))
                .chain(add_ons(install));
            steps.push(self::install(case, "Install the GPU build with its CUDA libraries", requirements.collect()));
        }
        None if install.name == FrameworkName::Tensorflow => {
            // Up to 2.0 the GPU build is a package of its own.
            let package = if install.since(2, 1) { "tensorflow" } else { "tensorflow-gpu" };
            let pin = number.map_or(package.into(), |number| format!("{package}=={number}"));
            steps.push(self::install(
                case,
                "Install the GPU build; gpuwhy will then name the CUDA that it needs",
                vec![pin],
            ));
        }
        None => steps.extend(fitting_release(case, install)),
    }
    steps
}

/// Installs the CUDA libraries that the framework needs. `names` are those that are missing or wrong.
pub fn libraries(case: &Case, install: &Install, names: &[&str]) -> Vec<Step> {
    let Some(cuda) = install.cuda() else { return Vec::new() };
    let cudnn = match &install.build {
        crate::facts::Build::Cuda { cudnn, .. } => cudnn.value(),
        _ => None,
    };
    let package = own_package(case);
    let version = package.map(|package| package.version.as_str());
    let requirement =
        install.name.framework().with_libraries(version, Some(cuda.major())).filter(|_| !package.is_some_and(by_conda));
    if let Some(requirement) = requirement {
        let requirements = [requirement].into_iter().chain(cudnn_pin(case, install.name, install.release().as_ref()));
        return vec![self::install(
            case,
            "Install the CUDA libraries that this release asks for",
            requirements.collect(),
        )];
    }
    let wanted = format!(
        "CUDA {}{}",
        cuda.short(),
        cudnn.map(|cudnn| format!(" and cuDNN {}", cudnn.short())).unwrap_or_default()
    );
    if case.python().is_some_and(|python| python.conda) && cuda.pair() >= (9, 2) {
        let toolkit = if cuda.major() >= 12 {
            format!("cuda-libraries={}", cuda.major())
        } else {
            format!("cudatoolkit={}", cuda.short())
        };
        let requirements =
            [toolkit].into_iter().chain(cudnn.map(|cudnn| format!("cudnn>={},<{}", cudnn.short(), cudnn.major() + 1)));
        return vec![conda(case, &format!("Install {wanted} into this environment"), requirements.collect(), false)];
    }
    // NVIDIA's CUDA 11 wheels have the names that builds for 11.1 and later ask for.
    if cuda.pair() >= (11, 1) {
        let requirements = unique(names.iter().filter_map(|name| wheel(name))).into_iter().map(|wheel| {
            let bound = cudnn.filter(|_| wheel == "cudnn").map(|cudnn| format!("<{}", cudnn.major() + 1));
            wheel_name(wheel, cuda.major()) + &bound.unwrap_or_default()
        });
        let description = "Install NVIDIA's wheels; gpuwhy will then say how to put them on the search path";
        return vec![self::install(case, description, requirements.collect())];
    }
    vec![Step::manual(&format!(
        "Install exactly {wanted} from NVIDIA's archive (the toolkit alone, not its driver). It can sit beside a newer CUDA, \
         which will not do in its place"
    ))]
}
