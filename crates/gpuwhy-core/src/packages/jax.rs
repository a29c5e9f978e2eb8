//! JAX. Its CUDA support is a plugin, or in old and conda builds a part of `jaxlib`. Recent plugins preload the
//! wheels' libraries by path and check them before they register; older ones open each library when it is first used.

mod rocm;

use crate::facts::{
    Behaviour, Build, Companion, Distribution, Fact, Facts, Install, LibraryFile, Need, Open, Os, Role, Variables, stem,
};
use crate::logs::{Message, Shown, messages};
use crate::model::{
    About, Builds, ControlVariables, Effect, Fault, Inspection, Machine, Package, Reactions, Site, WheelRequest,
};
use crate::package_id::PackageId;
use crate::packages::shared::source::{assigned, literals, required_cudnn};
use crate::packages::shared::xla;
use crate::report::{CauseId, Step};
use crate::text::{file_name, parent};
use crate::vendors::apple;
use crate::vendors::nvidia::libraries::{LIBCUDA, soname};
use crate::version::{BuildCuda, Capability, Version};

pub const ID: PackageId = PackageId("jax");

const PREALLOCATE: &str = "XLA_PYTHON_CLIENT_PREALLOCATE";
pub const OLD_FRACTION: &str = "XLA_PYTHON_CLIENT_MEM_FRACTION";
const NEW_FRACTION: &str = "XLA_CLIENT_MEM_FRACTION";

const ABOUT: About = About {
    id: ID,
    title: "JAX",
    modules: &[
        "jaxlib",
        "jax_plugins",
        "jax_cuda11_plugin",
        "jax_cuda12_plugin",
        "jax_cuda13_plugin",
        "jax_cuda14_plugin",
    ],
    related: &["jax*", "libtpu"],
    variants: &["jax"],
    own_libraries: &["jax"],
    mapped_files: &["/jaxlib/"],
    native_module: Some("jaxlib"),
    starts: &["devices", "local_devices", "device_count", "default_backend"],
    read_at_import: &["JAX_PLATFORMS", "JAX_PLATFORM_NAME"],
    variables: &[
        ("CUDA_ROOT", "the toolkit that JAX compiles with"),
        (PREALLOCATE, "JAX's memory use"),
        (OLD_FRACTION, "the same"),
        (NEW_FRACTION, "the same"),
        ("JAX_PLATFORMS", "the backends that JAX starts"),
        ("JAX_PLATFORM_NAME", "JAX's default backend"),
        ("JAX_SKIP_CUDA_CONSTRAINTS_CHECK", "turns off JAX's check of its libraries"),
    ],
    how_to_choose_gpu: Some(
        "JAX takes the GPU by itself once it computes. Use `jax.numpy` in place of `numpy`, and remove any \
             `jax.config.update` or `jax.default_device` that names the CPU",
    ),
    builds: Builds {
        shares_cudnn: true,
        // Earlier releases keep their CUDA builds on JAX's own index.
        oldest_installable: (0, 4, 27),
        conda: Some(("jaxlib", "cuda*")),
        ..Builds::BLANK
    },
    controls: ControlVariables {
        grow: Some((PREALLOCATE, "false")),
        cpu: Some(("JAX_PLATFORMS", "cpu")),
        // The CPU stays, because JAX needs it for callbacks. The hook fails a JAX that has nothing else.
        strict: Some(("JAX_PLATFORMS", "cuda,cpu")),
        tells_placement: true,
        ..ControlVariables::BLANK
    },
    one_liner: "import jax; print(jax.devices())",
    has_trial: true,
    newest_known: Some((0, 12)),
    messages: MESSAGES,
    ..About::BLANK
};

messages! {
    /// It takes each task's GPU by the task's number.
    DISTRIBUTED ["distributed.initialize(…--gpus-per-task", "--gpus-per-task…distributed.initialize("];
    SPEAKS [
        "-packages/jax/", "jaxlib", "{Xla|Jax}RuntimeError", "^jax[cuda", "Execution of replica {v} failed", "jax._src", "import jax", "xla_bridge", "external/{xla|org_tensorflow}/",
        "jax.devices(", "colabfold_batch", "Running colabfold", "run_alphafold.py",
    ].shows(ID, Shown::Present);
    AT_WORK [
        "-packages/jax/", "XlaRuntimeError", "JaxRuntimeError", "import jax", "jax.devices(", "KERAS_BACKEND=jax",
    ];
    HAS_GPU ["{Cuda|Gpu|StreamExecutorGpu|Rocm}Device(id={v}", "[{cuda|gpu}(id={v}", "device info: {NVIDIA|AMD}", "mps_client.cc…Metal device set to"].shows(ID, Shown::HasGpu);
    /// scvi-tools has Lightning run the loop of a model that JAX computes, and Lightning then says that it uses no GPU.
    MODEL_ON_GPU ["Jax module moved to {cuda|gpu}:{v}"].shows(ID, Shown::HasGpu);
    NO_GPU [
        "No GPU/TPU found, falling back to CPU", "[CpuDevice(id=0)]", "jax.default_backend(){:|=|->|returns|is} cpu$", "Unknown backend{|:} {gpu|cuda}",
        "no platforms that are instances of gpu", "DLPack tensor is on GPU, but no GPU backend was provided",
    ].shows(ID, Shown::NoGpu);
    /// Only a build for CUDA has that platform.
    KNOWS_CUDA ["Available platform names are:~CUDA"];
    PLUGIN_FAILS [
        "Jax plugin configuration error", "Unable to initialize backend cuda:", "CUDA backend failed to initialize",
    ].shows(ID, Shown::NoGpu);
    COUNT_FAILS ["versions.cuda_device_count()"];
}

pub struct Jax;

/// Where the CUDA support is.
struct Backend<'a> {
    /// The library with XLA in it.
    library: String,
    /// The folder of the small compiled modules.
    modules: Option<String>,
    /// The plugin's `__init__.py`, or nothing.
    source: String,
    cuda: (u32, u32),
    package: Option<&'a Distribution>,
}

impl Backend<'_> {
    fn is_plugin(&self) -> bool {
        !self.source.is_empty()
    }
}

fn version_in(site: &Site, folder: &str) -> Option<String> {
    let source = site.read(folder, "version.py")?;
    ["_release_version", "__version__", "_version"].iter().find_map(|name| assigned(&source, name)).map(str::to_owned)
}

pub(super) fn plugins(site: &Site) -> Vec<String> {
    let entries = |folder| site.files.list(folder).into_iter().map(move |name| format!("{folder}/{name}"));
    let all = site.folders("jax_plugins").iter().map(String::as_str).flat_map(entries);
    all.filter(|plugin| site.files.exists(&format!("{plugin}/__init__.py"))).collect()
}

fn plugin_major(plugin: &str) -> Option<u32> {
    file_name(plugin).strip_prefix("xla_cuda")?.parse().ok()
}

fn backend<'a>(site: &'a Site, plugins: &[String]) -> Option<Backend<'a>> {
    if let Some((plugin, major)) = plugins.iter().find_map(|plugin| Some((plugin, plugin_major(plugin)?))) {
        return Some(Backend {
            library: format!("{plugin}/xla_cuda_plugin.so"),
            modules: site.folder(&format!("jax_cuda{major}_plugin")).map(str::to_owned),
            source: site.read(plugin, "__init__.py").unwrap_or_default(),
            cuda: (major, 8),
            package: site.package(&format!("jax-cuda{major}-plugin")),
        });
    }
    let jaxlib = site.folder("jaxlib")?;
    site.existing(jaxlib, &["cuda/_linalg.so", "cuda/_cublas.so", "cuda/_blas.so"])?;
    let package = site.package("jaxlib");
    let labelled = package.and_then(|package| package.version.split_once("+cuda")?.1.get(..2)?.parse().ok());
    Some(Backend {
        library: site.extension(&format!("{jaxlib}/xla_extension")),
        modules: Some(format!("{jaxlib}/cuda")),
        source: String::new(),
        cuda: (labelled.unwrap_or(0), 8),
        package,
    })
}

fn oldest_cudnn(package: Option<&Distribution>) -> Fact<Version> {
    let label = package.and_then(|package| package.version.split_once(".cudnn")?.1.parse::<u32>().ok());
    if let Some(number) = label {
        return Fact::known(Version::of(&[number / 10, number % 10]), "the label of its jaxlib");
    }
    let bound = package.and_then(required_cudnn);
    bound.map_or(Fact::Absent, |version| Fact::known(version, "the cuDNN that its plugin requires"))
}

fn checks_libraries(install: &Install, variables: &Variables) -> bool {
    let is_skipped = variables.get("JAX_SKIP_CUDA_CONSTRAINTS_CHECK").is_some_and(|value| !value.is_empty());
    install.has(Behaviour::ChecksLibraries) && !is_skipped
}

/// Whether it calls the CUDA runtime before it lists a device. Earlier releases get that far on the driver alone.
fn starts_runtime(install: &Install) -> bool {
    install.since(0, 8)
}

/// The wheels' libraries that the plugin's `__init__.py` loads by path.
fn preloads(site: &Site, backend: &Backend) -> Vec<Open> {
    let mut plan = Vec::new();
    for line in backend.source.lines().filter(|line| line.trim_start().starts_with("_load(")) {
        let literals = literals(line);
        let [wheel, names @ ..] = literals.as_slice() else { continue };
        let mut folders = site.folders("nvidia").iter().map(|nvidia| format!("{nvidia}/{wheel}"));
        let Some(folder) = folders.find(|folder| site.files.exists(folder)) else { continue };
        let paths = names.iter().map(|name| format!("{folder}/lib/{name}"));
        plan.extend(paths.filter(|path| site.files.exists(path)).map(|path| Open::new(path, Need::Nothing)));
    }
    plan
}

fn cuda_plan(site: &Site, backend: &Backend, install: &Install, cudnn: Option<&Version>) -> Vec<Open> {
    let mut plan = preloads(site, backend);
    let preloaded_cudnn = literals(&backend.source).into_iter().find(|name| name.starts_with("libcudnn.so."));
    let cudnn = cudnn.map(|version| format!("libcudnn.so.{}", version.major())).or(preloaded_cudnn.map(str::to_owned));
    let name = |library: &str| if library == "cudnn" { cudnn.clone() } else { Some(soname(library, backend.cuda)) };
    let opens = |caller: &str, libraries: &[&str], need| -> Vec<Open> {
        let names = libraries.iter().filter_map(|library| name(library));
        names.map(|name| Open::new(name, need).by(caller)).collect()
    };
    let module = |stem: &str| backend.modules.as_ref().map(|folder| site.extension(&format!("{folder}/{stem}")));
    if checks_libraries(install, site.variables)
        && let Some(versions) = module("_versions")
    {
        plan.push(Open::new(&versions, Need::Listing));
        plan.extend(opens(&versions, &["cudart", "cudnn", "cufft", "cupti", "cublas", "cusparse"], Need::Listing));
        plan.push(Open::new(LIBCUDA, Need::Nothing).by(&versions));
    }
    plan.push(Open::new(&backend.library, Need::Listing));
    plan.push(Open::new(LIBCUDA, Need::Nothing).by(&backend.library));
    plan.extend(opens(&backend.library, &["cudart"], if starts_runtime(install) { Need::Start } else { Need::Work }));
    plan.extend(opens(&backend.library, &["cudnn", "cublas"], Need::Work));
    plan.extend(opens(&backend.library, &["cufft"], Need::Feature));
    if let Some(solver) = module("_solver") {
        plan.push(Open::new(&solver, Need::Nothing));
        plan.extend(opens(&solver, &["cusolver"], Need::Feature));
    }
    plan
}

/// The toolkit that `jax/_src/lib` hands to XLA, and the copies of libdevice that old releases bundle.
fn own_toolkits(site: &Site, backend: &Backend) -> Vec<String> {
    let in_wheels = |nvidia| ["cu13", "cuda_nvcc"].map(|name| format!("{nvidia}/{name}"));
    let wheels = site.folders("nvidia").iter().flat_map(in_wheels);
    let given = site.variables.get("CUDA_ROOT").cloned();
    given.into_iter().chain(wheels).chain(backend.modules.clone()).collect()
}

fn other_platform(site: &Site, plugins: &[String]) -> Option<&'static str> {
    let has = |word: &str| plugins.iter().any(|plugin| file_name(plugin).contains(word));
    let labelled = site.package("jaxlib").is_some_and(|package| package.version.contains("rocm"));
    let platforms = [
        (has("rocm") || labelled, "AMD's ROCm"),
        (has("metal"), "Apple's Metal"),
        (has("intel") || has("oneapi"), "Intel GPUs"),
        (site.package("libtpu").is_some(), "Google's TPUs"),
    ];
    platforms.into_iter().find_map(|(found, platform)| found.then_some(platform))
}

/// How this release starts CUDA, as its sources tell.
fn behaviours(site: &Site, backend: &Backend, install: &Install) -> Vec<Behaviour> {
    let bridges = ["_src/xla_bridge.py", "_src/lib/xla_bridge.py"];
    let bridge = bridges.iter().find_map(|file| site.read(&install.location, file)).unwrap_or_default();
    let client = site.folder("jaxlib").and_then(|folder| site.read(folder, "xla_client.py")).unwrap_or_default();
    let checker = if backend.is_plugin() { &backend.source } else { &bridge };
    let behaviours = [
        (Behaviour::NeedsDeviceNode, bridge.contains("not hardware_utils.has_visible_nvidia_gpu")),
        (Behaviour::ChecksLibraries, checker.contains("_check_cuda_versions")),
        (Behaviour::FailsQuietly, !backend.is_plugin()),
        (Behaviour::RejectsTwoFractions, client.contains(NEW_FRACTION)),
        (Behaviour::AssemblesInProcess, install.since(0, 12)),
    ];
    behaviours.into_iter().filter_map(|(behaviour, found)| found.then_some(behaviour)).collect()
}

/// The two distributions that make up a CUDA plugin.
fn plugin_parts(cuda_major: u32) -> [String; 2] {
    ["plugin", "pjrt"].map(|part| format!("jax-cuda{cuda_major}-{part}"))
}

/// Completes the inspection of a JAX that has CUDA support. `jaxlib` is that package's version.
fn add_cuda(site: &Site, backend: Backend, jaxlib: Option<&str>, inspection: &mut Inspection) {
    let Inspection { install, plan, cudnn_start, code_files, compiler, parts } = inspection;
    install.behaviours.extend(behaviours(site, &backend, install));
    let (major, cudnn) = (backend.cuda.0, oldest_cudnn(backend.package));
    plan.extend(cuda_plan(site, &backend, install, cudnn.value()).into_iter().map(Into::into));
    install.build = Build::Cuda { cuda: Some(BuildCuda(Version::of(&[major]))), cudnn };
    if backend.is_plugin() {
        for part in plugin_parts(major) {
            let found = site.package(&part).map(|package| package.version.clone());
            let wanted = jaxlib.map(|version| format!("=={version}"));
            if found.is_some() || backend.modules.is_none() {
                install.companions.push(Companion::new(&part, found, Role::Plugin, wanted));
            }
            parts.push(part);
        }
    }
    *cudnn_start = if checks_libraries(install, site.variables) { Need::Start } else { Need::Work };
    let additions = xla::Additions { wheels: true, conda: install.since(0, 5) };
    *compiler = Some(xla::search(site, ID, parent(&backend.library), own_toolkits(site, &backend), additions));
    code_files.push(backend.library);
}

fn platform(install: &Install) -> &'static str {
    match &install.build {
        Build::Rocm(_) => "rocm",
        Build::Metal(metal) if metal.plugin.as_deref() == Some("jax-mps") => "mps",
        Build::Metal(_) => "METAL",
        _ => "cuda",
    }
}

fn platforms(variables: &Variables) -> Vec<&str> {
    let listed = variables.get("JAX_PLATFORMS").filter(|value| !value.is_empty());
    listed.map_or(Vec::new(), |value| value.split(',').collect())
}

/// The fault of a variable that is best removed.
fn unwanted(cause: CauseId, name: &str, effect: Effect, summary: &str) -> Fault {
    Fault::new(cause, effect, summary).blames(name).fix([Step::unset_variable("Remove the setting", name)])
}

/// `own` is the name of the build's backend.
fn wrong_platforms(variables: &Variables, own: &str) -> Option<Fault> {
    let (name, platforms) = ("JAX_PLATFORMS", platforms(variables));
    let setting = format!("`{name}={}`", platforms.join(","));
    let raises = |summary: &str| Some(unwanted(CauseId::SettingIgnored, name, Effect::FailsAtStart, summary));
    if let Some(odd) = platforms.iter().find(|platform| !["cpu", own, "gpu"].contains(platform)) {
        return raises(&format!("{setting} makes JAX raise unless it can start `{odd}`, which this build lacks"));
    }
    if platforms.contains(&"gpu") {
        let all = if own == "cuda" { "AMD's ROCm as well as CUDA" } else { "the GPUs of every maker" };
        return raises(&format!("`JAX_PLATFORMS=gpu` asks for {all}, so JAX raises; `{own}` asks for one"));
    }
    let summary = format!("{setting} tells JAX to use the CPU");
    (platforms.first() == Some(&"cpu")).then(|| unwanted(CauseId::GpuNotRequested, name, Effect::FallsBack, &summary))
}

impl Package for Jax {
    fn about(&self) -> &About {
        &ABOUT
    }

    fn inspect(&self, site: &Site, folder: &str) -> Inspection {
        let Some(version) = version_in(site, folder) else {
            let why = "its `version.py` cannot be read".into();
            return Install::new(ID, folder, None, Build::Unknown { why }).into();
        };
        let mut install = Install::new(ID, folder, Some(version.clone()), Build::Cpu);
        let jaxlib = site.folder("jaxlib").and_then(|folder| version_in(site, folder));
        let own = site.read(folder, "version.py").unwrap_or_default();
        let wanted = assigned(&own, "_minimum_jaxlib_version").map(|oldest| format!(">={oldest},<={version}"));
        install.companions.push(Companion::new("jaxlib", jaxlib.clone(), Role::Core, wanted));
        let numpy_two = jaxlib.as_deref().and_then(Version::parse).is_none_or(|jaxlib| jaxlib.triple() >= (0, 4, 26));
        install.companions.extend(site.numpy((!numpy_two).then_some("<2")));

        let mut inspection = Inspection { parts: vec!["jaxlib".into()], ..install.into() };
        if let Some(folder) = site.folder("jaxlib") {
            let modules = ["_jax", "xla_extension"].map(|stem| site.extension(&format!("{folder}/{stem}")));
            let main = modules.into_iter().find(|path| site.files.exists(path));
            inspection.plan.extend(main.map(|path| Open::new(path, Need::Import).into()));
        }
        let plugins = plugins(site);
        let two_plugins = "plugins for two CUDA versions are installed, and which one starts differs from run to run";
        let build = &mut inspection.install.build;
        match backend(site, &plugins) {
            Some(backend) if backend.cuda.0 < 11 => {
                *build = Build::Unknown { why: "its jaxlib does not say which CUDA it was built with".into() };
            }
            Some(_) if plugins.iter().filter_map(|plugin| plugin_major(plugin)).count() > 1 => {
                *build = Build::Unknown { why: two_plugins.into() };
            }
            Some(_) if plugins.iter().any(|plugin| rocm::label(plugin).is_some()) => {
                *build = Build::Unknown { why: "it has plugins for the GPUs of two makers".into() };
            }
            Some(backend) => add_cuda(site, backend, jaxlib.as_deref(), &mut inspection),
            None if let [plugin] = plugins.as_slice()
                && rocm::label(plugin).is_some() =>
            {
                rocm::add(site, plugin, jaxlib.as_deref(), &mut inspection);
            }
            None => {
                *build =
                    other_platform(site, &plugins).map_or(Build::Cpu, |name| Build::Other { platform: name.into() })
            }
        }
        inspection
    }

    fn reactions(&self, install: &Install, facts: &Facts, machine: &Machine) -> Reactions {
        let platforms = platforms(&facts.variables);
        let skips = install.has(Behaviour::NeedsDeviceNode) && !machine.has_node;
        // A platform that is asked for by name may not fail, though it may be skipped for the next one.
        let names_gpu = platforms.contains(&platform(install)) || platforms.contains(&"gpu");
        let insists = names_gpu && !(skips && platforms.contains(&"cpu") && install.rocm().is_none());
        let fallback = if insists { Effect::FailsAtStart } else { Effect::FallsBack };
        let start = if install.has(Behaviour::FailsQuietly) { fallback } else { Effect::FailsAtStart };
        let no_device = if skips || checks_libraries(install, &facts.variables) { fallback } else { start };
        Reactions {
            fallback,
            no_device,
            no_context: start,
            takes_next: true,
            old_driver: if starts_runtime(install) { start } else { Effect::FailsOnWork },
            floor: Some((Capability::sm(35), start)),
            no_libdevice: Some(Effect::FailsOnWork),
            no_ptxas: (!install.has(Behaviour::AssemblesInProcess)).then_some(Effect::FailsOnWork),
        }
    }

    fn settings(&self, install: &Install, facts: &Facts, machine: &Machine) -> Vec<Fault> {
        let mut found = Vec::from_iter(wrong_platforms(&facts.variables, platform(install)));
        let variable = |name| facts.variable(name).filter(|value| !value.is_empty());
        if variable("JAX_PLATFORM_NAME") == Some("cpu") {
            let summary = "`JAX_PLATFORM_NAME=cpu` tells JAX to use the CPU";
            found.push(unwanted(CauseId::GpuNotRequested, "JAX_PLATFORM_NAME", Effect::FallsBack, summary));
        }
        if install.has(Behaviour::RejectsTwoFractions) && variable(OLD_FRACTION).and(variable(NEW_FRACTION)).is_some() {
            let summary = format!("JAX does not start CUDA while both `{NEW_FRACTION}` and `{OLD_FRACTION}` are set");
            let effect = self.reactions(install, facts, machine).fallback;
            found.push(unwanted(CauseId::SettingIgnored, OLD_FRACTION, effect, &summary).blames(NEW_FRACTION));
        }
        let name = PREALLOCATE;
        let means_off = |value: &&str| ["false", "no", "off", "n"].contains(&value.trim().to_lowercase().as_str());
        if let Some(value) = variable(name).filter(means_off).filter(|value| !["false", "False"].contains(value)) {
            let summary = format!("JAX reads `{name}={value}` as true, and reserves most of the GPU's memory");
            let step = Step::set_variable("Write the value that it accepts", name, "false");
            found.push(Fault::warning(CauseId::SettingIgnored, summary).blames(name).fix([step]));
        }
        found
    }

    fn oldest_accepted(&self, install: &Install, variables: &Variables, library: &LibraryFile) -> Option<Version> {
        let checked = ["cudart", "cublas", "cusparse"].contains(&stem(&library.name)) && install.cuda()?.major() >= 12;
        (checked && checks_libraries(install, variables)).then(|| Version::of(&[12, 1]))
    }

    fn finds_wheels(&self, _: &Version) -> bool {
        true
    }

    fn with_libraries(&self, release: &str, cuda_major: u32) -> Option<WheelRequest> {
        let name = format!("jax[cuda{}]", cuda_major.max(12));
        let (major, minor, patch) = ABOUT.builds.oldest_installable;
        if Version::parse(release).is_some_and(|release| release.triple() >= (major, minor, patch)) {
            return Some(WheelRequest::exactly(name, release));
        }
        Some(WheelRequest { name, versions: format!(">={major}.{minor}.{patch}") })
    }

    fn is_part(&self, name: &str) -> bool {
        name == "jax" || name == "jaxlib" || name.starts_with("jax-cuda") || name.starts_with("jax-rocm")
    }

    /// `jax` and `jaxlib` stay, and only the plugin for another CUDA goes. A lock file drops that by itself.
    fn in_the_way(&self, install: &Install, facts: &Facts, cuda_major: u32) -> Vec<String> {
        if install.rocm().is_some() {
            let plugins = install.companions.iter().filter(|own| own.role == Role::Plugin && own.version.is_some());
            return plugins.map(|own| own.name.clone()).collect();
        }
        let Some(old) = install.cuda().map(|cuda| cuda.major()) else { return Vec::new() };
        if old == cuda_major || facts.is_locked() {
            return Vec::new();
        }
        plugin_parts(old).into_iter().filter(|name| facts.distribution(name).is_some()).collect()
    }

    fn steps_for_vendor(&self, vendor: &str, _: Os) -> Option<Vec<Step>> {
        let advice =
            "Use plain `jax`, on the CPU. Apple's GPU takes a plugin, and each fits only a few releases of JAX";
        (vendor == apple::NAME).then(|| vec![Step::manual(advice)])
    }

    fn memory_limit(&self, _: &str, share: f64) -> Vec<(&'static str, String)> {
        if share <= 0.0 {
            // With no share to give it, it at least takes no more than it needs.
            return vec![(PREALLOCATE, "false".into())];
        }
        // It refuses the two names together.
        vec![(OLD_FRACTION, share.to_string()), (NEW_FRACTION, String::new())]
    }
}
