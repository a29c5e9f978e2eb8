//! What a text says about the machine and the frameworks, gathered from wherever it says it.

use crate::analysis::explain::candidate::Candidate;
use crate::analysis::explain::gpu_vendor;
use crate::analysis::explain::gpu_vendor::OtherGpu;
use crate::analysis::explain::read::vocabulary::messages_showing;
use crate::causes::library_missing;
use crate::facts::Placed;
use crate::logs::{Log, Match, Message, Seen, Shown, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, onnxruntime, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::text::unique;
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::causes::driver_too_old;
use crate::vendors::nvidia::products::capability_of;
use crate::vendors::nvidia::{drivers, messages as nvidia_messages};
use crate::version::{BuildCuda, Capability, DriverCuda, DriverVersion, Version};

pub struct Context<'a> {
    pub log: &'a Log,
    pub placement: Vec<Placed>,
    /// The GPU that the machine has in place of NVIDIA's.
    pub other_gpu: Option<Seen<'a, OtherGpu>>,
}

/// A framework as the text describes it.
pub struct Described<'a> {
    pub name: PackageId,
    /// The package that the version belongs to.
    pub package: &'a str,
    pub version: Seen<'a, &'a str>,
    /// The line that shows it to be a build without GPU code.
    pub cpu_only: Option<&'a Match>,
    pub cuda: Option<BuildCuda>,
    /// Whether `cuda` is only that of the release's usual wheel.
    pub guessed: bool,
}

impl Described<'_> {
    pub fn release(&self) -> Option<Version> {
        Version::parse(self.version.0)
    }

    pub fn title(&self) -> String {
        format!("{} {}", PACKAGES.title(self.name), self.version.0)
    }
}

impl<'a> Context<'a> {
    pub fn new(log: &'a Log, nvidia_here: bool) -> Self {
        Self { log, placement: log.placement(), other_gpu: gpu_vendor::find(log, nvidia_here) }
    }

    pub fn other(&self) -> Option<OtherGpu> {
        self.other_gpu.map(|(gpu, _)| gpu)
    }

    pub fn on_mac(&self) -> bool {
        self.other() == Some(OtherGpu::Apple)
    }

    pub fn has(&self, message: &Message) -> bool {
        self.log.has(message)
    }

    fn showing(&self, name: PackageId, what: Shown) -> Option<&'a Match> {
        messages_showing(name, what).find_map(|message| self.log.first(message))
    }

    pub fn mentions(&self, name: PackageId) -> bool {
        [Shown::Present, Shown::HasGpu, Shown::NoGpu].into_iter().any(|what| self.showing(name, what).is_some())
            || name == tensorflow::ID && self.has(tensorflow::VERSION)
            || name == torch::ID && self.suggests_torch()
    }

    fn suggests_torch(&self) -> bool {
        let asks_for_cuda = self.log.any(&[programs::SAYS_CUDA, programs::SAYS_NO_CUDA]).is_some();
        let hinted = self.has(torch::HINT) || asks_for_cuda && self.version_of("torch").is_some();
        hinted && !self.has(programs::OTHER_ENGINE)
    }

    /// Whether a program that is none of the frameworks, or does not say which it is, speaks in the text.
    fn has_other_program(&self) -> bool {
        self.log.any(&[programs::OTHER_ENGINE, programs::SAYS_CUDA, programs::SAYS_NO_CUDA]).is_some()
    }

    /// Whether it only speaks at import, in a program that works with another framework.
    pub fn is_bystander(&self, name: PackageId) -> bool {
        let at_work = match name {
            tensorflow::ID => self.log.any(&[tensorflow::AT_WORK, tensorflow::NO_GPU, tensorflow::VERSION]).is_some(),
            jax::ID => self.has(jax::AT_WORK),
            _ => return false,
        };
        let others =
            [torch::ID, onnxruntime::ID].into_iter().any(|other| self.mentions(other)) || self.has_other_program();
        let rival = if name == jax::ID { tensorflow::ID } else { jax::ID };
        !at_work && (others || self.gpu_line(rival).is_some())
    }

    /// The framework that is doing the work: the last to speak that is no bystander.
    pub fn main(&self) -> Option<PackageId> {
        let speakers = PACKAGES.engines().filter(|name| self.mentions(*name));
        let last_seen = |name| {
            let hint = self.log.last_seen(torch::HINT).filter(|_| name == torch::ID);
            messages_showing(name, Shown::Present).filter_map(|message| self.log.last_seen(message)).chain(hint).max()
        };
        let main = speakers.max_by_key(|name| (!self.is_bystander(*name), last_seen(*name)))?;
        (!self.is_bystander(main) || !self.has_other_program()).then_some(main)
    }

    /// The framework that a candidate is about. A line of ggml's or Ollama's is about none, whatever else is imported.
    pub fn framework_of(&self, candidate: &Candidate) -> Option<PackageId> {
        let marks = ["ggml", "llama_", "load_tensors", "whisper_init", ".go:"];
        let is_foreign = |line: &&Match| marks.iter().any(|mark| line.excerpt.raw().contains(mark));
        if self.has(programs::OTHER_ENGINE) && candidate.shown.first().is_some_and(is_foreign) {
            return None;
        }
        candidate.of.or(self.main())
    }

    /// A sign that counts for PyTorch where the text shows PyTorch.
    fn for_torch(&self, name: PackageId, message: &Message) -> Option<&'a Match> {
        if name == torch::ID && self.mentions(torch::ID) { self.log.first(message) } else { None }
    }

    pub fn title(&self) -> &'static str {
        self.main().map_or("the program", |name| PACKAGES.title(name))
    }

    pub fn gpu_line(&self, name: PackageId) -> Option<&'a Match> {
        self.showing(name, Shown::HasGpu).or(self.for_torch(name, programs::SAYS_CUDA))
    }

    pub fn no_gpu_line(&self, name: PackageId) -> Option<&'a Match> {
        self.showing(name, Shown::NoGpu)
            .or(self.for_torch(name, programs::SAYS_NO_CUDA))
            .or(self.log.first(programs::PROGRAM_NO_GPU).filter(|_| self.main() == Some(name)))
    }

    /// A line that shows any framework without a GPU.
    pub fn any_no_gpu_line(&self) -> Option<&'a Match> {
        PACKAGES.engines().find_map(|name| self.no_gpu_line(name)).or(self.log.first(programs::SAYS_NO_CUDA))
    }

    pub fn has_gpu(&self, name: PackageId) -> bool {
        self.gpu_line(name).is_some() || name == tensorflow::ID && self.placement.iter().any(Placed::on_gpu)
    }

    /// Whether the framework is seen with a GPU after this line.
    pub fn recovers(&self, name: PackageId, from: &Match) -> bool {
        let own_words = self.for_torch(name, programs::SAYS_CUDA).map(|_| programs::SAYS_CUDA);
        messages_showing(name, Shown::HasGpu)
            .chain(own_words)
            .any(|message| self.log.last_seen(message) > Some(from.last))
    }

    /// A line after this one in which a program that is none of the frameworks has a GPU.
    pub fn later_gpu_line(&self, from: &Match) -> Option<&'a Match> {
        self.log
            .all(programs::SAYS_CUDA)
            .iter()
            .chain(self.log.all(programs::GGML_HAS_GPU))
            .find(|line| line.last > from.last)
    }

    pub fn any_gpu(&self) -> bool {
        PACKAGES.engines().any(|name| self.has_gpu(name))
            || self.log.any(&[nvidia_messages::CUDNN_WORKS, programs::SAYS_CUDA, programs::GGML_HAS_GPU]).is_some()
    }

    /// A line that shows NVIDIA's driver running.
    pub fn driver_alive(&self) -> Option<&'a Match> {
        self.log.any(&[
            nvidia_messages::SMI_GPU,
            nvidia_messages::SMI_WORKS,
            nvidia_messages::DRIVER_ANSWERS,
            nvidia_messages::GPU_COUNT,
        ])
    }

    pub fn on_windows(&self) -> bool {
        let linux = self.has(setting::WSL)
            || self.log.all(library_missing::NOT_FOUND).iter().any(|one| one.value(0).contains(".so"));
        self.has(setting::WINDOWS) && !linux
    }

    pub fn gpu_count(&self) -> Option<usize> {
        let listed =
            self.log.all(nvidia_messages::SMI_GPU).iter().filter_map(|gpu| gpu.value(1).parse::<u16>().ok()).max();
        listed
            .map(|last| usize::from(last) + 1)
            .or_else(|| self.log.first(nvidia_messages::GPU_COUNT)?.value(0).parse().ok())
    }

    pub fn gpu(&self) -> Option<Seen<'a, (&'a str, Capability)>> {
        let name = self.log.first(nvidia_messages::SMI_GPU).map_or("the GPU", |gpu| gpu.value(0));
        let stated = self.log.all(nvidia_messages::CAPABILITY).iter().find_map(|line| {
            let (major, minor) = line.version(0)?.pair();
            ((2..20).contains(&major) && minor < 10).then_some(((name, Capability { major, minor }), line))
        });
        stated.or_else(|| Some(((name, capability_of(name)?), self.log.first(nvidia_messages::SMI_GPU)?)))
    }

    pub fn driver(&self) -> Option<Seen<'a, DriverVersion>> {
        let plausible = |line: &'a Match| {
            let version = line.version(0).filter(|version| (300..2000).contains(&version.major()))?;
            Some((DriverVersion(version), line))
        };
        self.log.all(nvidia_messages::DRIVER_VERSION).iter().find_map(plausible).or_else(|| {
            let (cuda, line) = self.stated_driver_cuda()?;
            Some((drivers::first_of(cuda.pair())?, line))
        })
    }

    fn stated_driver_cuda(&self) -> Option<Seen<'a, DriverCuda>> {
        let numbered = || {
            let found = |line: &'a Match| Some((DriverCuda::from_number(line.value(0).parse().ok()?), line));
            self.log.all(driver_too_old::TOO_OLD).iter().find_map(found)
        };
        self.cuda_version(nvidia_messages::DRIVER_CUDA)
            .map(|(version, line)| (DriverCuda(version), line))
            .or_else(numbered)
    }

    pub fn driver_cuda(&self) -> Option<Seen<'a, DriverCuda>> {
        self.stated_driver_cuda()
            .or_else(|| self.driver().and_then(|(driver, line)| Some((drivers::cuda_of(&driver)?, line))))
    }

    pub fn cuda_version(&self, message: &Message) -> Option<Seen<'a, Version>> {
        let plausible = |line: &'a Match| Some((line.version(0).filter(|cuda| (5..30).contains(&cuda.major()))?, line));
        self.log.all(message).iter().find_map(plausible)
    }

    /// The CUDA toolkit that is installed.
    pub fn toolkit(&self) -> Option<Seen<'a, Version>> {
        let conda = || self.package("cudatoolkit").and_then(|line| Some((line.version(1)?, line)));
        conda()
            .or_else(|| self.cuda_version(nvidia_messages::TOOLKIT))
            .or_else(|| self.cuda_version(nvidia_messages::TOOLKIT_FOLDER))
    }

    pub fn package(&self, name: &str) -> Option<&'a Match> {
        self.log.all(setting::LISTED_PACKAGE).iter().find(|line| line.value(0) == name)
    }

    /// The version that Python gives for a module, or else its package's.
    pub fn version_of(&self, module: &str) -> Option<Seen<'a, &'a str>> {
        let imported = self.log.all(setting::IMPORTED).iter().find(|line| line.value(0) == module);
        let printed = |message| {
            let dotted = |line: &&Match| line.version(0).is_some_and(|one| one.major() < 3 && one.part(1).is_some());
            self.log.all(message).iter().find(dotted).map(|line| (line.value(0), line))
        };
        imported
            .map(|line| (line.value(1), line))
            .or_else(|| match module {
                "torch" => printed(torch::VERSION),
                "tensorflow" => printed(tensorflow::VERSION),
                _ => None,
            })
            .or_else(|| self.package(module).map(|line| (line.value(1), line)))
    }

    /// The listed packages that install a framework.
    pub fn packages_of(&self, name: PackageId) -> Vec<&'a Match> {
        let names = self.log.all(setting::LISTED_PACKAGE).iter().map(|line| line.value(0));
        let own = unique(names.filter(|package| PACKAGES.get(name).is_distribution(package)));
        own.into_iter().filter_map(|package| self.package(package)).collect()
    }

    pub fn described(&self, name: PackageId) -> Option<Described<'a>> {
        let packages = self.packages_of(name);
        let listed = packages.iter().copied().max_by_key(|line| line.value(0).contains("gpu"));
        let version = self.version_of(name.module()).or(listed.map(|line| (line.value(1), line)))?;
        let package = listed.map_or(name.module(), |line| line.value(0));
        let label = version.0.split_once('+').map_or("", |(_, label)| label);
        let conda_build = listed.map_or("", |line| line.value(2));
        let cpu_only = match name {
            _ if label.starts_with("cpu") => Some(version.1),
            _ if label.starts_with("cu") => None,
            _ if conda_build.contains("cpu") || conda_build.starts_with("mkl_") || package.ends_with("-cpu") => listed,
            onnxruntime::ID if package == "onnxruntime" && !conda_build.contains("cuda") => listed,
            _ => None,
        };
        let stated = match name {
            torch::ID => self.cuda_version(torch::BUILT_WITH_CUDA),
            tensorflow::ID => self.cuda_version(tensorflow::BUILT_WITH_CUDA),
            _ => None,
        };
        let stated = stated.map(|(cuda, _)| cuda).or_else(|| cuda_in(label)).or_else(|| cuda_in(conda_build));
        let usual = || {
            let wheel =
                label.is_empty() && (conda_build.is_empty() || conda_build == "pypi_0") && self.other_gpu.is_none();
            let on_linux = name != torch::ID || !self.on_windows() && !self.has(nvidia_messages::JETSON);
            catalogue::usual_cuda(name, &Version::parse(version.0)?).filter(|_| wheel && on_linux && cpu_only.is_none())
        };
        let guessed = stated.is_none();
        Some(Described { name, package, version, cpu_only, cuda: stated.map(BuildCuda).or_else(usual), guessed })
    }
}

/// The CUDA in a label such as `cu118`, or in a conda build such as `py3.8_cuda11.3_cudnn8` or `cuda120py311`.
pub fn cuda_in(label: &str) -> Option<Version> {
    let rest = label.split_once("cuda").map(|(_, rest)| rest).or_else(|| label.strip_prefix("cu"))?;
    let version = Version::parse(rest)?;
    match (version.major(), version.part(1)) {
        (_, Some(minor)) => Some(Version::of(&[version.major(), minor])),
        (number @ 75.., None) => Some(Version::of(&[number / 10, number % 10])),
        _ => None,
    }
}
