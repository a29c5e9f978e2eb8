//! Facts from a text, so that the rules and the remedies of `check` can be asked. What it does not show is unknown.

use super::context::{Context, Described, is_from_conda};
use super::speaker;
use crate::causes::cpu_only_build;
use crate::facts::{
    Build, Companion, Distribution, Executable, Fact, Facts, Gpu, Host, Install, Launch, Native, Ollama, Owner, Role,
    Runtime, Shell, Windows,
};
use crate::logs::{Match, setting};
use crate::model::{Assumption, Options};
use crate::package_id::PackageId;
use crate::packages::{self, programs, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::{self, *};
use crate::text::unique;
use crate::vendors::nvidia::builds::catalogue;
use crate::vendors::nvidia::causes::arch_unsupported;
use crate::vendors::nvidia::{architectures, messages as nvidia_messages};
use crate::vendors::other;
use crate::version::Capability;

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

/// The card that a missing kernel is most often about: an old one for a new PyTorch, and for any other, one of the next
/// generation.
fn likeliest_card(context: &Context) -> Capability {
    let torch = context.described(torch::ID);
    let release = torch.as_ref().and_then(|torch| torch.release());
    let cuda = torch.and_then(|torch| torch.cuda).map(|cuda| cuda.pair());
    let python = context.log.first(setting::PYTHON).and_then(|line| line.version(0));
    Capability::sm(match cuda {
        _ if context.saying(arch_unsupported::WARNING, &["too old"]).is_some()
            && release.is_some_and(|own| own.major() < 2) =>
        {
            30
        }
        Some(cuda) if cuda >= (12, 8) => 61,
        Some((..11, _)) => 86,
        None if python.is_some_and(|python| python.pair() < (3, 8)) => 86,
        _ => 120,
    })
}

/// `cause` is the one that is to be mended.
pub fn options(context: &Context, cause: Option<CauseId>) -> Options {
    // With no GPU named, any will do: what matters is that the rules do not judge the machine that we are on.
    let (name, named) = context.gpu().map(|(gpu, _)| gpu).unzip();
    let has_own_code =
        context.has(programs::OTHER_ENGINE) || speaker::of_text(context).is_some_and(speaker::is_on_ggml);
    let is_of_torch = context.main().is_none_or(|main| main == torch::ID) && !has_own_code;
    let capability = named.or((cause == Some(ArchUnsupported) && is_of_torch).then(|| likeliest_card(context)));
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
    }
    // A text need not list all that is installed, and CuPy's wheels do not have the name of its module.
    let is_unlisted = context.packages_of(package).is_empty();
    if cause == PackagesConflict || is_unlisted && (is_of_the_build || package == packages::cupy::ID) {
        let owner = |name: &&str| Owner { name: (*name).into(), version: String::new() };
        let variants = PACKAGES.get(package).about().variants.iter().filter(|name| **name != described.package);
        found.files.owners.extend(variants.map(owner));
    }
    Some(found)
}

/// An add-on of which only the name is known.
fn add_on(package: PackageId) -> Install {
    let mut install = Install::new(package, "", None, Build::Cpu);
    install.native = Some(Native::default());
    let name = PACKAGES.get(package).about().variants.first().copied().unwrap_or(package.module());
    install.files.owners.push(Owner { name: name.into(), version: String::new() });
    install
}

/// Ollama as it is usually started on the system that the text shows.
fn ollama(context: &Context, cause: CauseId) -> Ollama {
    let is_service = context.has(programs::OLLAMA_SERVICE) || !context.has(setting::CONTAINER);
    // The advice for a container has its own restart, and reloading systemd would take the GPU from it again.
    // A hosted notebook and a job have no service of their own.
    let is_by_hand = context.has_any(&[setting::HOSTED, setting::SCHEDULER]) && !context.has(programs::OLLAMA_SERVICE);
    if context.on_windows() || context.on_mac() || other::is_container_cause(cause) || is_by_hand {
        Ollama::default()
    } else if is_service {
        Ollama { launch: Launch::Service { unit: "ollama.service".into(), is_users: false }, ..Ollama::default() }
    } else {
        Ollama {
            launch: Launch::Container { runtime: Runtime::Docker, id: "ollama".into(), has_gpu: true },
            ..Ollama::default()
        }
    }
}

/// The speaker's install comes first. PyTorch's follows, for what is built on it.
pub fn for_remedy(context: &Context, cause: CauseId, speaker: Option<PackageId>) -> Facts {
    let own =
        speaker.and_then(|own| if speaker::is_engine(own) { at_fault(context, cause, own) } else { Some(add_on(own)) });
    let unknown = || Install::new(torch::ID, "", None, Build::Unknown { why: String::new() });
    let torch = context.described(torch::ID).map_or_else(unknown, |torch| install(context, &torch));
    let torch = (speaker != Some(torch::ID)).then_some(torch);
    let mut facts = Facts { host: host(context), ..facts(context, own.into_iter().chain(torch).collect()) };
    // A text need not list what is installed.
    let owners = facts.frameworks.iter().filter(|own| own.native.is_some()).flat_map(|own| &own.files.owners);
    let of_torch =
        ["torch", "torchvision", "torchaudio"].map(String::from).into_iter().filter(|_| context.other().is_some());
    let unlisted: Vec<String> = owners.map(|owner| owner.name.clone()).chain(of_torch).collect();
    facts.distributions.extend(unlisted.into_iter().map(|name| Distribution { name, ..Distribution::default() }));
    if speaker == Some(programs::GGML) || speaker == Some(packages::ollama::ID) {
        let ollama = (speaker != Some(programs::GGML)).then(|| ollama(context, cause));
        facts.executable = Some(Executable { is_ggml: true, ollama, ..Executable::default() });
    }
    facts
}
