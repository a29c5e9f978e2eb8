//! What a text says about the machine and the frameworks, gathered from wherever it says it.

use itertools::Itertools;

use super::candidate::Candidate;
use super::gpu_vendor::{self, OtherGpu};
use super::read::vocabulary::messages_showing;
use super::{card, speaker};
use crate::causes::library_missing;
use crate::facts::Placed;
use crate::logs::{Log, Match, Message, Seen, Shown, setting};
use crate::package_id::PackageId;
use crate::packages::{cupy, installers, jax, onnxruntime, programs, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::text::unique;
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::causes::driver_too_old;
use crate::vendors::nvidia::{drivers, messages as nvidia_messages};
use crate::version::{BuildCuda, Capability, DriverCuda, DriverVersion, Version};

/// What shows a GPU and names no framework.
const GPU_OF_NO_FRAMEWORK: [&Message; 3] = [nvidia_messages::CUDNN_WORKS, programs::SAYS_CUDA, programs::GGML_HAS_GPU];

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

    /// Whether it is Linux on Arm, and neither a Jetson nor a container on a Mac.
    pub fn on_arm_server(&self) -> bool {
        self.has(nvidia_messages::ON_ARM) && !self.has(nvidia_messages::JETSON) && self.other().is_none()
    }

    pub fn has(&self, message: &Message) -> bool {
        self.log.has(message)
    }

    pub fn has_any(&self, messages: &[&Message]) -> bool {
        self.log.any(messages).is_some()
    }

    /// The first match of a message that passes a test.
    pub fn find(&self, message: &Message, test: impl Fn(&Match) -> bool) -> Option<&'a Match> {
        self.log.all(message).iter().find(|line| test(line))
    }

    /// The first match of a message that is not in a program's advice for the case that it should come.
    pub fn event(&self, message: &Message) -> Option<&'a Match> {
        self.find(message, |line| self.find(programs::WHAT_IF, |hint| hint.line == line.line).is_none())
    }

    /// The first match of a message that has one of these phrases.
    pub fn saying(&self, message: &Message, phrases: &[&str]) -> Option<&'a Match> {
        self.find(message, |line| line.says(phrases))
    }

    /// Whether the text has a placement log in which an operation ran on a GPU.
    pub fn placed_on_gpu(&self) -> bool {
        self.placement.iter().any(Placed::on_gpu)
    }

    /// Whether the text has a placement log, and no operation in it ran on a GPU.
    pub fn placed_only_on_cpu(&self) -> bool {
        !self.placement.is_empty() && !self.placed_on_gpu()
    }

    pub fn showing(&self, name: PackageId, what: Shown) -> Option<&'a Match> {
        messages_showing(name, what).find_map(|message| self.event(message))
    }

    pub fn mentions(&self, name: PackageId) -> bool {
        [Shown::Present, Shown::HasGpu, Shown::NoGpu].into_iter().any(|what| self.showing(name, what).is_some())
            || name == tensorflow::ID
                && self.find(tensorflow::VERSION, |line| line.version(0).is_none_or(|own| own.major() < 3)).is_some()
            || name == torch::ID && self.suggests_torch()
    }

    fn suggests_torch(&self) -> bool {
        let asks_for_cuda = self.has_any(&[programs::SAYS_CUDA, programs::SAYS_NO_CUDA]);
        let is_named = speaker::is_meant(self, torch::HINT, torch::ID.module());
        let hinted = is_named || asks_for_cuda && self.version_of("torch").is_some();
        hinted && !self.has(programs::OTHER_ENGINE)
    }

    /// Whether a program that is none of the frameworks, or does not say which it is, speaks in the text.
    fn has_other_program(&self) -> bool {
        let stands_alone = |mark: &Message| speaker::stands_alone(PackageId(mark.key)) && self.has(mark);
        self.has_any(&[programs::OTHER_ENGINE, programs::SAYS_CUDA, programs::SAYS_NO_CUDA])
            || programs::MARKS.iter().any(stands_alone)
    }

    /// Whether a framework only speaks at import, in a program that works with another.
    pub fn is_bystander(&self, name: PackageId) -> bool {
        let (at_work, rival) = match name {
            tensorflow::ID if self.has(programs::ALPHAFOLD) => return true,
            tensorflow::ID => (self.has_any(&[tensorflow::AT_WORK, tensorflow::NO_GPU, tensorflow::VERSION]), jax::ID),
            jax::ID => (self.has(jax::AT_WORK), tensorflow::ID),
            _ => return false,
        };
        let others = self.mentions(torch::ID) || self.mentions(onnxruntime::ID) || self.has_other_program();
        !at_work && (others || self.gpu_line(rival).is_some())
    }

    /// The framework that is doing the work: the last to speak that is no bystander.
    pub fn main(&self) -> Option<PackageId> {
        let speakers = PACKAGES.engines().filter(|name| self.mentions(*name));
        let last_seen = |name| {
            let hint = if name == torch::ID { self.log.last_seen(torch::HINT) } else { None };
            messages_showing(name, Shown::Present).filter_map(|message| self.log.last_seen(message)).chain(hint).max()
        };
        let Some(main) = speakers.max_by_key(|name| (!self.is_bystander(*name), last_seen(*name))) else {
            return self.only_named();
        };
        (!self.is_bystander(main) || !self.has_other_program()).then_some(main)
    }

    /// The one framework that a text names, where none speaks in it.
    fn only_named(&self) -> Option<PackageId> {
        let named = programs::NAMES.iter().filter(|name| speaker::is_meant(self, name, name.key));
        let name = named.exactly_one().ok()?;
        (!self.has_other_program() && speaker::named_add_on(self).is_none()).then_some(PackageId(name.key))
    }

    /// The frameworks, after the one that is doing the work.
    pub fn main_first(&self) -> impl Iterator<Item = PackageId> {
        self.main().into_iter().chain(PACKAGES.engines())
    }

    /// The framework that a candidate is about. A line of ggml's or Ollama's is about none, whatever else is imported.
    pub fn framework_of(&self, candidate: &Candidate) -> Option<PackageId> {
        let marks = ["ggml", "llama_", "load_tensors", "whisper_init", ".go:"];
        let is_foreign = |line: &&Match| marks.iter().any(|mark| line.excerpt.raw().contains(mark));
        if self.has(programs::OTHER_ENGINE) && candidate.shown.first().is_some_and(is_foreign) {
            return None;
        }
        match candidate.by {
            Some(package) if PACKAGES.engines().any(|engine| engine == package) => Some(package),
            Some(_) if !self.mentions(torch::ID) || self.has(programs::OTHER_ENGINE) => None,
            _ => candidate.of.or(self.main()),
        }
    }

    /// A message that names no framework, and counts for PyTorch where the text shows PyTorch.
    fn for_torch(&self, name: PackageId, message: &Message) -> Option<&'a Match> {
        if name == torch::ID && self.mentions(torch::ID) { self.log.first(message) } else { None }
    }

    pub fn gpu_line(&self, name: PackageId) -> Option<&'a Match> {
        self.showing(name, Shown::HasGpu).or(self.for_torch(name, programs::SAYS_CUDA))
    }

    pub fn no_gpu_line(&self, name: PackageId) -> Option<&'a Match> {
        let of_main = self.has(programs::PROGRAM_NO_GPU) && self.main() == Some(name);
        let is_of_tensorflow = |line: &&Match| self.find(tensorflow::NO_GPU, |own| own.line == line.line).is_some();
        let of_program = self.log.first(programs::PROGRAM_NO_GPU).filter(|line| of_main && !is_of_tensorflow(line));
        self.showing(name, Shown::NoGpu).or(self.for_torch(name, programs::SAYS_NO_CUDA)).or(of_program)
    }

    /// A line that shows any framework without a GPU.
    pub fn any_no_gpu_line(&self) -> Option<&'a Match> {
        PACKAGES.engines().find_map(|name| self.no_gpu_line(name)).or(self.log.first(programs::SAYS_NO_CUDA))
    }

    pub fn has_gpu(&self, name: PackageId) -> bool {
        self.gpu_line(name).is_some() || name == tensorflow::ID && self.placed_on_gpu()
    }

    /// Whether the framework is seen with a GPU after this line.
    pub fn recovers(&self, name: PackageId, from: &Match) -> bool {
        let is_later = |message| self.log.last_seen(message) > Some(from.last) && self.event(message).is_some();
        messages_showing(name, Shown::HasGpu).any(is_later)
            || self.for_torch(name, programs::SAYS_CUDA).is_some() && is_later(programs::SAYS_CUDA)
    }

    /// A line after this one in which a program that is none of the frameworks has a GPU.
    pub fn later_gpu_line(&self, from: &Match) -> Option<&'a Match> {
        let is_later = |line: &Match| line.last > from.last;
        // ggml names a GPU that the program has turned down too.
        let is_used = self.log.all(programs::OFFLOADED).iter().all(|line| line.value(0) != "0");
        self.find(programs::SAYS_CUDA, is_later).or(self.find(programs::GGML_HAS_GPU, is_later).filter(|_| is_used))
    }

    pub fn any_gpu(&self) -> bool {
        PACKAGES.engines().any(|name| self.has_gpu(name)) || self.has_any(&GPU_OF_NO_FRAMEWORK)
    }

    /// Where a GPU was last seen. A placement log does not say where its lines stand.
    pub fn last_on_gpu(&self) -> Option<u64> {
        let of_frameworks = PACKAGES.engines().flat_map(|name| messages_showing(name, Shown::HasGpu));
        let all = of_frameworks.chain(GPU_OF_NO_FRAMEWORK);
        all.filter_map(|message| self.log.last_seen(message)).max()
    }

    /// A line that shows NVIDIA's driver running.
    pub fn driver_alive(&self) -> Option<&'a Match> {
        use nvidia_messages::{DRIVER_ANSWERS, GPU_COUNT, SMI_GPU, SMI_WORKS};
        self.log.any(&[SMI_GPU, SMI_WORKS, DRIVER_ANSWERS, GPU_COUNT])
    }

    pub fn on_windows(&self) -> bool {
        let shared_object = self.find(library_missing::NOT_FOUND, |line| line.value(0).contains(".so"));
        let elsewhere = [setting::SAID_OTHER_SYSTEM, setting::LINUX, setting::CONTAINER, setting::HOSTED];
        let is_said = self.has(setting::SAID_WINDOWS) && !self.has_any(&elsewhere);
        (self.has(setting::WINDOWS) || is_said) && !self.has(setting::WSL) && shared_object.is_none()
    }

    pub fn gpu_count(&self) -> Option<usize> {
        let numbers = self.log.all(nvidia_messages::SMI_GPU).iter().filter_map(|gpu| gpu.value(1).parse::<u16>().ok());
        let listed = numbers.max().map(|last| usize::from(last) + 1);
        listed.or_else(|| self.log.first(nvidia_messages::GPU_COUNT)?.value(0).parse().ok())
    }

    pub fn gpu(&self) -> Option<Seen<'a, (&'a str, Capability)>> {
        card::nvidia(self.log)
    }

    pub fn driver(&self) -> Option<Seen<'a, DriverVersion>> {
        let plausible = |line: &'a Match| {
            let version = line.version(0).filter(|version| (300..2000).contains(&version.major()))?;
            Some((DriverVersion(version), line))
        };
        let in_words = self.log.all(nvidia_messages::SOME_DRIVER).iter().filter(|line| line.value(0).contains('.'));
        self.log.all(nvidia_messages::DRIVER_VERSION).iter().chain(in_words).find_map(plausible).or_else(|| {
            let (cuda, line) = self.stated_driver_cuda()?;
            Some((drivers::first_of(cuda.pair())?, line))
        })
    }

    fn stated_driver_cuda(&self) -> Option<Seen<'a, DriverCuda>> {
        if let Some((version, line)) = self.cuda_version(nvidia_messages::DRIVER_CUDA) {
            return Some((DriverCuda(version), line));
        }
        let numbered = |line: &'a Match| Some((DriverCuda::from_number(line.value(0).parse().ok()?), line));
        let of_cupy = self.log.all(cupy::DRIVER_CUDA).iter().filter(|line| line.number(0) >= Some(1000.0));
        self.log
            .all(driver_too_old::TOO_OLD)
            .iter()
            .chain(of_cupy.filter(|line| !line.value(0).contains('.')))
            .find_map(numbered)
    }

    pub fn driver_cuda(&self) -> Option<DriverCuda> {
        self.stated_driver_cuda().map(|(cuda, _)| cuda).or_else(|| drivers::cuda_of(&self.driver()?.0))
    }

    pub fn cuda_version(&self, message: &Message) -> Option<Seen<'a, Version>> {
        let plausible = |line: &'a Match| Some((line.version(0).filter(|cuda| (5..30).contains(&cuda.major()))?, line));
        self.log.all(message).iter().find_map(plausible)
    }

    /// The CUDA toolkit that is installed.
    pub fn toolkit(&self) -> Option<Seen<'a, Version>> {
        let conda = self.package("cudatoolkit").and_then(|line| Some((line.version(1)?, line)));
        conda.or(self.cuda_version(nvidia_messages::TOOLKIT)).or(self.cuda_version(nvidia_messages::TOOLKIT_FOLDER))
    }

    pub fn package(&self, name: &str) -> Option<&'a Match> {
        self.find(setting::LISTED_PACKAGE, |line| line.value(0) == name)
    }

    /// Whether an installer has failed to find this version, which is then not the installed one.
    fn was_refused(&self, package: &str, version: &str) -> bool {
        let is_it = |line: &Match| line.value(0) == package && line.value(1).trim_start_matches('=') == version;
        self.find(installers::NOT_OFFERED, is_it).is_some()
    }

    /// The version that Python gives for a module, or else its package's.
    pub fn version_of(&self, module: &str) -> Option<Seen<'a, &'a str>> {
        if let Some(line) = self.find(setting::IMPORTED, |line| line.value(0) == module) {
            return Some((line.value(1), line));
        }
        let is_release = |line: &Match| {
            line.version(0).is_some_and(|own| own.major() < 3 && own.part(1).is_some())
                && !self.was_refused(module, line.value(0))
        };
        let is_own = |line: &Match| {
            !["ninstall", "requires", "Requirement", "conda-bld", "trained with"]
                .iter()
                .any(|word| line.excerpt.raw().contains(word))
        };
        let printed = match module {
            "torch" => self.find(torch::INSTALLED, is_release).or_else(|| {
                let is_version = |line: &Match| is_release(line) && is_own(line) && !line.value(0).contains('/');
                // Of a build that worked and one that does not, the second is the one to mend.
                let for_cpu = self.find(torch::VERSION, |line| is_version(line) && line.value(0).ends_with("+cpu"));
                for_cpu.filter(|line| line.excerpt.raw().ends_with(" CPU")).or(self.find(torch::VERSION, is_version))
            }),
            "tensorflow" => self.find(tensorflow::VERSION, is_release),
            "cupy" => self.log.first(cupy::VERSION),
            _ => None,
        };
        printed.map(|line| (line.value(0), line)).or(self.package(module).map(|line| (line.value(1), line)))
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
        let listed_for_cpu = conda_build.contains("cpu")
            || conda_build.starts_with("mkl_")
            || package.ends_with("-cpu")
            || name == onnxruntime::ID && package == "onnxruntime" && !conda_build.contains("cuda");
        let cpu_listing = if listed_for_cpu && !label.starts_with("cu") { listed } else { None };
        let cpu_only = if label.starts_with("cpu") { Some(version.1) } else { cpu_listing };
        let stated = match name {
            torch::ID => self.cuda_version(torch::BUILT_WITH_CUDA),
            tensorflow::ID => self.cuda_version(tensorflow::BUILT_WITH_CUDA),
            _ => None,
        };
        let labelled = BuildCuda::in_label(label).or(BuildCuda::in_label(conda_build));
        let mut cuda = stated.map(|(cuda, _)| BuildCuda(cuda)).or(labelled);
        let guessed = cuda.is_none();
        let is_wheel = label.is_empty() && !listed.is_some_and(is_from_conda) && self.other_gpu.is_none();
        let on_linux = name != torch::ID || !self.on_windows() && !self.has(nvidia_messages::JETSON);
        if guessed && is_wheel && on_linux && !self.on_arm_server() && cpu_only.is_none() {
            cuda = Version::parse(version.0).and_then(|release| catalogue::usual_cuda(name, &release));
        }
        Some(Described { name, package, version, cpu_only, cuda, guessed })
    }
}

/// Whether a listed package has a build string of conda's own. What pip installed there has `pypi_0`.
pub fn is_from_conda(package: &Match) -> bool {
    !["", "pypi_0"].contains(&package.value(2))
}
