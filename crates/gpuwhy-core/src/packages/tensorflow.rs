//! TensorFlow. Up to 1.13 it links the CUDA libraries. Later, `libtensorflow_framework` opens each by name when
//! devices are first listed, so only that file's search path counts.

mod rocm;

use crate::advice::pip;
use crate::facts::{
    Behaviour, Build, Companion, Distribution, Fact, Facts, Install, Need, Open, Os, Role, stem, suffix,
};
use crate::logs::{Message, Shown, messages};
use crate::model::{
    About, Builds, ControlVariables, Effect, Fault, Inspection, Machine, Package, Reactions, Site, WheelRequest,
};
use crate::package_id::PackageId;
use crate::packages::shared::source::{cudnn_header_version, defined, keyed, literals};
use crate::packages::shared::{llvm, xla};
use crate::pattern::pattern;
use crate::report::{CauseId, Step};
use crate::vendors::apple;
use crate::vendors::nvidia::libraries::{driver_name, name_on, soname};
use crate::version::{BuildCuda, Capability, Version};

pub const ID: PackageId = PackageId("tensorflow");

pub const ALLOW_GROWTH: &str = "TF_FORCE_GPU_ALLOW_GROWTH";

const ABOUT: About = About {
    id: ID,
    title: "TensorFlow",
    aliases: &["tf"],
    modules: &["tensorflow_core"],
    related: &["tensorflow*", "tf-nightly*", "intel-*", "protobuf"],
    variants: &["tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tf-nightly"],
    own_libraries: &["tensorflow", "_pywrap"],
    mapped_files: &["_pywrap_tensorflow_internal"],
    variables: &[
        ("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION", "lets an old TensorFlow import with a new protobuf"),
        (ALLOW_GROWTH, "TensorFlow's memory use"),
        ("TF_MIN_GPU_MULTIPROCESSOR_COUNT", "the smallest GPU that TensorFlow takes"),
        ("XLA_FLAGS", "where XLA looks for `ptxas` and libdevice"),
    ],
    how_to_choose_gpu: Some(
        "TensorFlow takes the GPU by itself once it computes. Remove any `tf.device(\"/CPU:0\")`, \
             `tf.config.set_visible_devices([], \"GPU\")` or `device_count={\"GPU\": 0}` from the program",
    ),
    builds: Builds {
        shares_cudnn: true,
        one_cuda_per_release: true,
        conda: Some(("tensorflow", "cuda*")),
        conda_files: Some("tensorflow-base"),
        conda_has_windows: false,
        ..Builds::BLANK
    },
    controls: ControlVariables { grow: Some((ALLOW_GROWTH, "true")), tells_placement: true, ..ControlVariables::BLANK },
    starts: &["config.list_physical_devices", "config.experimental.list_physical_devices", "test.is_gpu_available"],
    one_liner: "from tensorflow.python.client import device_lib; print(device_lib.list_local_devices())",
    has_trial: true,
    newest_known: Some((2, 22)),
    messages: MESSAGES,
    ..About::BLANK
};

messages! {
    SPEAKS [
        "-packages/tensorflow{/|_core/}", "tensorflow.python.", "tf.{config|test|Session}", "import tensorflow",
        "^{I|W|E|F} tensorflow/", "tensorflow/{core|stream_executor}/", "external/local_xla/", "root error(s) found", "PhysicalDevice(name=", "gpu_device.cc",
        "/job:localhost", "Failed to get convolution algorithm", "No OpKernel was registered to support Op",
    ].shows(ID, Shown::Present);
    /// TensorFlow is doing more than being imported.
    AT_WORK [
        "-packages/tensorflow{/|_core/}", "tensorflow.python.framework.errors", "tf.{config|test|Session}",
        "import tensorflow", "/job:localhost", "Using TensorFlow backend", "-packages/keras/", "Num GPUs Available",
    ];
    BUILT_WITH_CUDA ["CUDA: {v} CUDnn:", "(cuda_version, {v}"];
    VERSION ["^tf {v}$", "^tensorflow{-|==| v| }{v}", "^{tensorflow|TF} version{|:| (use command below):} {w}"];
    HAS_GPU [
        "{Created|Creating} TensorFlow device (/{gpu|job|device:GPU}", "Created device /{job|device:GPU}",
        "Adding visible gpu devices: {v}", "PhysicalDevice(name=/physical_device:GPU:",
        "LogicalDevice(name=/device:GPU:", "Num GPUs{| Available}: {1|2|3|4|5|6|7|8}$",
        "physical_device_desc: device: {v}, name", "Default GPU Device: /device:GPU", "Found GPU at: /device:GPU",
        "Metal device set to…{pluggable_device_factory|tensorflow/}",
    ].shows(ID, Shown::HasGpu);
    /// The MB that TensorFlow took.
    DEVICE_MEMORY ["device:GPU:~with {v} MB memory"];
    CUDA_BUILD [
        "cuda_{driver|diagnostics|gpu_executor|executor|dnn|blas|platform}.cc", "dso_loader.cc", "cudart_stub.cc",
        "gpu_device.cc", "Cannot dlopen some GPU libraries",
    ];
    INFO ["^I tensorflow/"];
    LIBRARY_OPENED ["Successfully opened {dynamic|CUDA} library {w}"];
    ONLY_CPU [
        "available devices are [ /job:localhost/replica:0/task:0/{device:CPU|cpu}:0{|, /job:localhost/replica:0/task:0/device:XLA_CPU:0} ]",
        "available devices: /job:localhost/replica:0/task:0/cpu:0$",
        "no devices matching that specification are registered", "only supports {the |}NHWC {tensor format on the|on device type} CPU",
    ].shows(ID, Shown::NoGpu);
    ONLY_XLA_GPU [
        "device:XLA_CPU:0, /job:localhost/replica:0/task:0/device:XLA_GPU:0 ]",
        "device:CPU:0, /job:localhost/replica:0/task:0/device:XLA_GPU:0, /job:localhost/replica:0/task:0/device:XLA_CPU:0 ]",
    ].shows(ID, Shown::NoGpu);
    NO_GPU [
        "TensorFlow GPU {is |}not available",
        "list_physical_devices(GPU){|)}{:|->|=>|#|returns|returned|gives|is} {[]|an empty list|empty$}",
        "Num GPUs{| Available}{|:} 0$", "Device mapping: no known devices", "SystemError: GPU device not found",
        "[PhysicalDevice(name=/physical_device:CPU:0, device_type=CPU)]", "No GPU devices available on machine",
        "list_local_devices()]…[/{device:CPU|cpu}:0]", "Not enough GPU hardware devices available", "this machine only has: [/cpu:0{]|, /xla_cpu:0]}",
        "[name: /{device:CPU|cpu}:0 device_type: CPU memory_limit: {v} locality { } incarnation: {v}{| xla_global_id: -1}]",
    ].shows(ID, Shown::NoGpu);
    /// The GPU's number, and the devices that there are follow it.
    ASSIGNED_TO_GPU ["explicitly assigned to~GPU:{v} but available devices are", "Could not satisfy device specification…GPU:{v}…Supported device types [CPU]"];
    SKIPS_GPU ["Cannot dlopen some GPU libraries", "Skipping registering GPU devices"].shows(ID, Shown::NoGpu);
    /// What it adds to its complaints at import.
    IGNORE_WITHOUT_GPU ["Ignore above cudart dlerror if you do not have a GPU"];
    NO_RUNTIME ["Could not find cuda drivers on your machine"];
}

pub struct TensorFlow;

/// Packages that give TensorFlow another maker's GPU.
const PLUGINS: &[(&str, &str)] = &[
    ("tensorflow-metal", "Apple's Metal"),
    ("tensorflow-directml-plugin", "DirectML"),
    ("intel-extension-for-tensorflow", "Intel GPUs"),
];

const CONFIGS: &[&str] = &[
    "include/external/local_config_cuda/cuda/cuda/cuda_config.h",
    "include/third_party/gpus/cuda/cuda_config.h",
    "../external/local_config_cuda/cuda/cuda/cuda_config.h",
];

/// What the installed files say about the build.
struct Sources {
    os: Os,
    build_info: String,
    config: String,
    /// What the main library links to. `None` if it cannot be read.
    linked: Option<Vec<String>>,
}

/// A version as it is written for Linux, or as the end of a DLL's name: "11.2" or "64_112".
fn written_version(text: &str) -> Option<Version> {
    if text.starts_with("64_") { suffix(&format!("cuda{text}.dll")) } else { Version::parse(text) }
}

impl Sources {
    fn linked_suffix(&self, library: &str) -> Option<Version> {
        self.linked.iter().flatten().find(|name| stem(name) == library).and_then(|name| suffix(name))
    }

    fn cuda(&self) -> Option<Version> {
        let mut written = defined(&self.config, "TF_CUDA_VERSION").or_else(|| keyed(&self.build_info, "cuda_version"));
        if self.os == Os::Windows {
            written = written.or_else(|| keyed(&self.build_info, "cuda_version_number"));
        }
        written.and_then(written_version).or_else(|| self.linked_suffix("cudart"))
    }

    fn cudnn_major(&self) -> Option<Version> {
        let written = defined(&self.config, "TF_CUDNN_VERSION")
            .or_else(|| keyed(&self.build_info, "cudnn_version"))
            .or_else(|| keyed(&self.build_info, "cudnn_version_number"));
        written.and_then(written_version).or_else(|| self.linked_suffix("cudnn"))
    }

    fn soname(&self, library: &str, cuda: &Version) -> Option<String> {
        if library == "cudnn" {
            return Some(name_on(self.os, &format!("libcudnn.so.{}", self.cudnn_major()?.major())));
        }
        let own = format!("TF_{}_VERSION", library.trim_end_matches("Lt").to_uppercase());
        let shared = if library == "cudart" { "TF_CUDA_VERSION" } else { "TF_CUDA_LIB_VERSION" };
        Some(match defined(&self.config, &own).or_else(|| defined(&self.config, shared)) {
            Some(suffix) if suffix.starts_with("64_") => format!("{library}{suffix}.dll"),
            Some(suffix) => name_on(self.os, &format!("lib{library}.so.{suffix}")),
            None => name_on(self.os, &soname(library, cuda.pair())),
        })
    }
}

fn build(site: &Site, root: &str, install: &Install, sources: &Sources) -> Build {
    let links_cuda = sources.linked_suffix("cudart").is_some();
    let is_cuda = keyed(&sources.build_info, "is_cuda_build").map_or(links_cuda, |value| value == "True");
    if keyed(&sources.build_info, "is_rocm_build") == Some("True") {
        rocm::build(site, root)
    } else if let Some((_, platform)) = PLUGINS.iter().find(|(package, _)| site.package(package).is_some()) {
        Build::Other { platform: (*platform).into() }
    } else if is_cuda && sources.cuda().is_none() {
        Build::Unknown { why: "its files do not say which CUDA it was built with".into() }
    } else if is_cuda {
        Build::Cuda { cuda: sources.cuda().map(BuildCuda), cudnn: oldest_cudnn(site, root, install, sources) }
    } else if sources.build_info.is_empty() && (sources.linked.is_none() || install.since(1, 4)) {
        Build::Unknown { why: "`python/platform/build_info.py` cannot be read".into() }
    } else {
        Build::Cpu
    }
}

/// `main` is the compiled module.
fn load_plan(site: &Site, root: &str, main: &str, install: &Install, sources: &Sources) -> Vec<Open> {
    // The object that is imported first brings in the framework library, and passes its RPATH on to it.
    let guards = ["python/platform/_pywrap_cpu_feature_guard.so", "python/platform/_cpu_feature_guard.so"];
    let mut plan = Vec::from_iter(site.existing(root, &guards).map(|guard| Open::new(guard, Need::Import)));
    if site.os == Os::Windows {
        // TensorFlow first makes sure of the Visual C++ runtime.
        let is_runtime = |text: &&str| text.starts_with("msvcp") && text.ends_with(".dll");
        let lists = literals(&sources.build_info).into_iter().filter(is_runtime);
        plan.extend(lists.flat_map(|list| list.split(',')).map(|name| Open::new(name, Need::Import)));
    }
    if install.version.is_some() || sources.linked.is_some() {
        plan.push(Open::new(main, Need::Import));
    }
    let framework = sources.linked.iter().flatten().find(|name| name.starts_with("libtensorflow_framework"));
    let caller = framework.map_or(main, String::as_str);
    plan.extend(rocm::opens(site, root, install, caller));
    if let (Some(cuda), None) = (install.cuda(), sources.linked_suffix("cudart")) {
        plan.push(Open::new(driver_name(site.os), Need::Nothing).by(caller));
        let names = required(install).filter_map(|library| sources.soname(library, cuda));
        plan.extend(names.map(|name| Open::new(name, Need::Listing).by(caller)));
    }
    plan
}

/// The libraries that must all open before a GPU is listed. Source: `TryDlopenCUDALibraries`.
fn required(install: &Install) -> impl Iterator<Item = &'static str> {
    let release = install.release().map_or((u32::MAX, 0), |release| release.pair());
    let (cublas_lt, curand) = (release >= (2, 4), release < (2, 14));
    let all = ["cudart", "cublas", "cublasLt", "cufft", "curand", "cusolver", "cusparse", "cudnn"].into_iter();
    all.filter(move |&library| (cublas_lt || library != "cublasLt") && (curand || library != "curand"))
}

fn oldest_cudnn(site: &Site, root: &str, install: &Install, sources: &Sources) -> Fact<Version> {
    let header = site.read(root, "include/third_party/gpus/cudnn/include/cudnn_version.h");
    if let Some(version) = header.as_deref().and_then(cudnn_header_version) {
        return Fact::known(version, "the cuDNN header that it was compiled with");
    }
    let listed = install.release().zip(sources.cuda()).and_then(|(tf, cuda)| tested_cudnn(tf.pair(), cuda.pair()));
    match (listed, sources.cudnn_major()) {
        (Some(listed), Some(major)) if listed[0] == major.major() => {
            Fact::known(Version::of(&listed), "TensorFlow's table of tested builds")
        }
        (_, Some(major)) => Fact::known(major, "its build information"),
        _ => Fact::Absent,
    }
}

/// Releases before 2.9 have message classes that protobuf 4 refuses to load.
fn protobuf(site: &Site, install: &Install) -> Option<Companion> {
    let pure = site.variables.get("PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION").is_some_and(|value| value == "python");
    let version = Some(site.package("protobuf")?.version.clone());
    (!install.since(2, 9) && !pure).then(|| Companion::new("protobuf", version, Role::Core, Some("<3.21".into())))
}

/// TensorFlow's import sets an attribute on `numpy.issubdtype`, which takes none from NumPy 2.6 on.
fn numpy(site: &Site, root: &str, install: &Install) -> Option<Companion> {
    if !install.since(2, 18) {
        return site.numpy(Some("<2"));
    }
    let source = site.read(root, "python/ops/numpy_ops/np_dtypes.py").unwrap_or_default();
    site.numpy(pattern!(r"v1=\[\]\)\(\s*np\.issubdtype\s*\)").is_match(&source).then_some("<2.6"))
}

/// The cuDNN of TensorFlow's own wheels that do not record its minor version.
/// Source: the tested build configurations in TensorFlow's install guide.
fn tested_cudnn(release: (u32, u32), cuda: (u32, u32)) -> Option<[u32; 2]> {
    match (release, cuda) {
        ((1, 13..=15) | (2, 0), (10, 0)) => Some([7, 4]),
        ((2, 1..=3), (10, 1)) => Some([7, 6]),
        ((2, 5..=11), (11, 2)) => Some([8, 1]),
        ((2, 12..=14), (11, 8)) => Some([8, 6]),
        ((2, 15), (12, 2)) => Some([8, 9]),
        _ => None,
    }
}

fn misread_growth(facts: &Facts) -> Option<Fault> {
    let value = facts.variable(ALLOW_GROWTH).filter(|value| !["true", "false"].contains(value))?;
    let means_off = ["0", "false", "no", "off"].contains(&value.to_lowercase().trim_matches(['"', ' ']));
    let summary = format!("TensorFlow ignores `{ALLOW_GROWTH}={value}`: it takes only `true` or `false`");
    Some(Fault::warning(CauseId::SettingIgnored, summary).blames(ALLOW_GROWTH).fix([set_growth(!means_off)]))
}

pub fn set_growth(on: bool) -> Step {
    Step::set_variable("Write the value that it accepts", ALLOW_GROWTH, &on.to_string())
}

/// The fault of GPUs that TensorFlow takes for too small.
fn skipped_gpus(facts: &Facts, machine: &Machine) -> Option<Fault> {
    let name = "TF_MIN_GPU_MULTIPROCESSOR_COUNT";
    let counts: Vec<u32> = machine.gpus.iter().filter_map(|gpu| gpu.multiprocessors).collect();
    let (smallest, largest) = (*counts.iter().min()?, *counts.iter().max()?);
    let least = facts.variable(name).and_then(|value| value.trim().parse().ok()).unwrap_or(largest.min(8));
    let (which, effect) = match counts.iter().filter(|&&count| count < least).count() {
        0 => return None,
        skipped if skipped == counts.len() => ("every GPU here".into(), Effect::FallsBack),
        skipped => (format!("{skipped} of the {} GPUs", counts.len()), Effect::None),
    };
    let summary = format!("TensorFlow skips {which}, for having fewer than {least} multiprocessors (`{name}`)");
    let step = Step::set_variable("Lower the limit", name, &smallest.to_string());
    Some(Fault::new(CauseId::DevicesHidden, effect, summary).blames(name).fix([step]))
}

impl Package for TensorFlow {
    fn about(&self) -> &About {
        &ABOUT
    }

    fn is_distribution(&self, package: &str) -> bool {
        let bases = ["tensorflow", "tf-nightly", "intel-tensorflow"];
        let flavours = ["", "-cpu", "-gpu", "-macos", "-rocm", "-aarch64", "-cpu-aws", "-avx512", "-intel"];
        bases.iter().find_map(|base| package.strip_prefix(base)).is_some_and(|flavour| flavours.contains(&flavour))
    }

    fn inspect(&self, site: &Site, folder: &str) -> Inspection {
        // In 1.15 to 2.1, `tensorflow` is a shell around `tensorflow_core`.
        let core = format!("{folder}_core");
        let shell = !site.files.exists(&format!("{folder}/python")) && site.files.exists(&format!("{core}/python"));
        let root = if shell { &core } else { folder };
        let main = site.extension(&format!("{root}/python/_pywrap_tensorflow_internal"));
        let sources = Sources {
            os: site.os,
            build_info: site.read(root, "python/platform/build_info.py").unwrap_or_default(),
            config: CONFIGS.iter().find_map(|file| site.read(root, file)).unwrap_or_default(),
            linked: site.files.needed(&main),
        };
        let package = site.package_in(folder, |name| self.is_distribution(name));
        let mut install = Install::new(ID, folder, package.map(|package| package.version.clone()), Build::Cpu);
        install.build = build(site, root, &install, &sources);
        if install.version.is_some() {
            install.companions.extend(numpy(site, root, &install).into_iter().chain(protobuf(site, &install)));
        }
        if site.files.exists(&format!("{root}/python/pywrap_dlopen_global_flags.py"))
            && llvm::is_exported_by(site, &format!("{root}/libtensorflow_framework.so.2"))
        {
            install.behaviours.insert(Behaviour::SharesLlvm);
        }
        if install.rocm().is_some() {
            install.behaviours.insert(Behaviour::NeedsFirstGpu);
        }
        let toolkit = defined(&sources.config, "TF_CUDA_TOOLKIT_PATH").map(str::to_owned);
        let own = ["./cuda_sdk_lib".to_owned()].into_iter().chain(toolkit).collect();
        // conda-forge patches its builds to look in the environment, which TensorFlow itself does from 2.19.
        let patched = package.is_some_and(Distribution::is_from_conda) && install.since(2, 15);
        let additions = xla::Additions { wheels: install.since(2, 14), conda: patched || install.since(2, 19) };
        Inspection {
            plan: load_plan(site, root, &main, &install, &sources).into_iter().map(Into::into).collect(),
            cudnn_start: if install.since(2, 21) { Need::Start } else { Need::Work },
            code_files: vec![format!("{root}/libtensorflow_cc.so.2"), main],
            // No release for Windows depends on XLA.
            compiler: (site.os == Os::Linux).then(|| xla::search(site, install.name, root, own, additions)),
            ..install.into()
        }
    }

    fn reactions(&self, install: &Install, _: &Facts, _: &Machine) -> Reactions {
        let lowest = install.code.value().and_then(|code| code.machine.first()).map(|arch| arch.capability);
        let floor = lowest.map_or(Capability::sm(35), |lowest| lowest.min(Capability::sm(35)));
        // These two releases abort when XLA finds that it has no device.
        let aborts = install.since(1, 15) && !install.since(2, 1);
        // From 2.11 Keras's optimisers are compiled by XLA. Before 2.16 the driver stands in for `ptxas`.
        let no_ptxas = if install.since(2, 16) { Effect::FailsOnWork } else { Effect::None };
        Reactions {
            old_driver: Effect::FailsOnWork,
            floor: Some((floor, if aborts { Effect::FailsAtStart } else { Effect::FallsBack })),
            no_libdevice: install.since(2, 11).then_some(Effect::FailsOnWork),
            no_ptxas: install.since(2, 11).then_some(no_ptxas),
            ..Reactions::default()
        }
    }

    fn settings(&self, _: &Install, facts: &Facts, machine: &Machine) -> Vec<Fault> {
        misread_growth(facts).into_iter().chain(skipped_gpus(facts, machine)).collect()
    }

    fn with_libraries(&self, release: &str, _: u32) -> Option<WheelRequest> {
        let name = "tensorflow[and-cuda]";
        match Version::parse(release)?.pair() {
            // The extra of 2.14.0 and 2.15.0 asks for TensorRT wheels that only NVIDIA's own index has.
            (2, minor @ (14 | 15)) => Some(WheelRequest::exactly(name, format!("2.{minor}.1"))),
            pair => (pair > (2, 15)).then(|| WheelRequest::exactly(name, release)),
        }
    }

    fn pins(&self, release: &Version) -> Vec<&'static str> {
        // 2.18 and 2.19 limit NumPy themselves.
        let pins = [
            ((0, 0, 0)..(2, 18, 0), "numpy<2"),
            ((2, 20, 0)..(2, 23, 0), "numpy<2.6"),
            ((0, 0, 0)..(2, 9, 1), "protobuf<3.21"),
        ];
        pins.into_iter().filter(|(releases, _)| releases.contains(&release.triple())).map(|(_, pin)| pin).collect()
    }

    fn ptx_risk(&self, release: &Version, gpu: Capability) -> Option<(Effect, &'static str)> {
        let reported =
            "users of TensorFlow 2.16 to 2.21 report that this fails with CUDA_ERROR_INVALID_PTX on such cards";
        let untested =
            "this fails with CUDA_ERROR_INVALID_PTX in TensorFlow 2.16 to 2.21, and is untested in this release";
        let is_reported = matches!(release.pair(), (2, 16..=21));
        (gpu.major == 12).then_some(if is_reported {
            (Effect::FailsOnWork, reported)
        } else {
            (Effect::WorkUnknown, untested)
        })
    }

    /// Programs for TensorFlow 1 do not run on TensorFlow 2.
    fn has_same_api(&self, installed: Option<&Version>, release: &Version) -> bool {
        release.major() == installed.map_or(2, Version::major)
    }

    fn needs_compiler_wheel(&self, release: &Version) -> bool {
        release.pair() >= (2, 11)
    }

    fn finds_compiler_wheel(&self, install: &Install) -> bool {
        install.since(2, 14)
    }

    fn steps_for_vendor(&self, vendor: &str, _: Os) -> Option<Vec<Step>> {
        let description = "Install Apple's plugin, with a TensorFlow that it can load into";
        (vendor == apple::NAME).then(|| vec![pip::install(description, &["tensorflow<2.20", "tensorflow-metal"])])
    }
}
