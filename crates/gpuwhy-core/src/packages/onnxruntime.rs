//! ONNX Runtime. A session opens the CUDA provider by its path. That library links CUDA's and has no search path of
//! its own, so it finds NVIDIA's wheels only if something has loaded them first.

use crate::advice::pip;
use crate::facts::{Build, Fact, Facts, Install, LoadStep, Need, Open, Os, stem, suffix};
use crate::logs::{Message, Shown, messages};
use crate::model::{About, Builds, Effect, Inspection, Machine, Package, Reactions, Site, WheelRequest};
use crate::package_id::PackageId;
use crate::packages::shared::rocm;
use crate::packages::shared::source::assigned;
use crate::report::Step;
use crate::text::parent;
use crate::vendors::nvidia::libraries::{driver_name, folder_in_wheels, name_on, soname};
use crate::vendors::{amd, apple, intel};
use crate::version::{BuildCuda, Version};

pub const ID: PackageId = PackageId("onnxruntime");

const ABOUT: About = About {
    id: ID,
    title: "ONNX Runtime",
    related: &["onnxruntime*"],
    variants: &["onnxruntime", "onnxruntime-gpu"],
    own_libraries: &["onnxruntime"],
    mapped_files: &["onnxruntime_pybind11_state"],
    how_to_choose_gpu: Some("Give each ONNX Runtime session `providers=[\"CUDAExecutionProvider\"]`"),
    builds: Builds { shares_cudnn: true, conda: Some(("onnxruntime", "*cuda*")), ..Builds::BLANK },
    one_liner: "import onnxruntime as o, onnxruntime.datasets as d; \
        print(o.InferenceSession(d.get_example(\"sigmoid.onnx\"), providers=[\"CUDAExecutionProvider\"]).get_providers())",
    has_trial: true,
    starts: &["InferenceSession"],
    preloads_with: Some("preload_dlls"),
    newest_known: Some((1, 32)),
    own_way_to_wheels: Some(
        "a program that first calls `onnxruntime.preload_dlls()`, or imports a PyTorch of the same CUDA, can get them",
    ),
    messages: MESSAGES,
    ..About::BLANK
};

messages! {
    SPEAKS ["onnxruntime", "ExecutionProvider"].shows(ID, Shown::Present);
    HAS_GPU [
        "Applied providers: [{CUDA|Tensorrt}", "Memcpy nodes are added to the graph",
        "Some nodes were not assigned to the preferred", "Force fallback to CPU execution for node",
    ].shows(ID, Shown::HasGpu);
    /// Only a build with that provider lists it, whether or not its libraries load.
    BUILT_WITH_CUDA [
        "{get_available_providers()|Available providers}{|)|:} [{|TensorrtExecutionProvider, }CUDAExecutionProvider",
    ];
    NEEDS_CUDA ["Require cuDNN~and CUDA {v}"];
    PROVIDER_FAILS ["Failed to create CUDAExecutionProvider", "CUDA_PATH is set but CUDA wasn't able to be loaded"]
        .shows(ID, Shown::NoGpu);
}

pub struct OnnxRuntime;

/// The first of these that it has stands for it.
const AMDS_PROVIDERS: [&str; 2] = ["rocm", "migraphx"];
/// Providers for other vendors' hardware, each with its platform.
const OTHER_PROVIDERS: &[(&str, &str)] = &[("openvino", "Intel's OpenVINO"), ("cann", "Huawei's CANN")];

fn provider(site: &Site, folder: &str, name: &str) -> String {
    format!("{folder}/capi/{}", name_on(site.os, &format!("libonnxruntime_providers_{name}.so")))
}

/// `main` is the compiled module, and `linked` what the CUDA provider links to.
fn build(site: &Site, folder: &str, main: &str, linked: &[String]) -> Build {
    let has_provider = |name| site.files.exists(&provider(site, folder, name));
    let linked_major = |library| Some(suffix(linked.iter().find(|name| stem(name) == library)?)?.major());
    // A CPU package that is installed over the GPU one leaves the provider behind, and replaces what would open it.
    let cpu_package = site.package_in(folder, |name| name == "onnxruntime").filter(|package| !package.is_from_conda());
    let overwritten = cpu_package.is_some_and(|package| site.files.is_as_recorded(package, main));
    let info = site.read(folder, "capi/build_and_package_info.py").unwrap_or_default();
    let cuda = assigned(&info, "cuda_version").and_then(Version::parse);
    let cuda = cuda.or(linked_major("cudart").map(|major| Version::of(&[major])));
    if cuda.is_some() && !overwritten {
        let cudnn = Fact::known(Version::of(&[linked_major("cudnn").unwrap_or(9)]), "the name that it asks for");
        Build::Cuda { cuda: cuda.map(BuildCuda), cudnn }
    } else if let Some(name) = AMDS_PROVIDERS.iter().find(|name| has_provider(name) && !overwritten) {
        rocm::build(site, &provider(site, folder, name))
    } else if let Some((_, platform)) = OTHER_PROVIDERS.iter().find(|(name, _)| has_provider(*name)) {
        Build::Other { platform: (*platform).into() }
    } else if site.files.exists(&format!("{folder}/capi/DirectML.dll")) {
        Build::Other { platform: "DirectML".into() }
    } else if has_provider("cuda") && !overwritten {
        Build::Unknown { why: "its CUDA provider does not say which CUDA it was built with".into() }
    } else {
        Build::Cpu
    }
}

impl Package for OnnxRuntime {
    fn about(&self) -> &About {
        &ABOUT
    }

    fn is_distribution(&self, package: &str) -> bool {
        let flavours = ["", "-gpu", "-training", "-rocm", "-migraphx", "-openvino", "-cann", "-directml"];
        package.strip_prefix("onnxruntime").is_some_and(|flavour| flavours.contains(&flavour))
    }

    fn inspect(&self, site: &Site, folder: &str) -> Inspection {
        let cuda_provider = provider(site, folder, "cuda");
        let source = site.read(folder, "__init__.py").unwrap_or_default();
        let Some(version) = assigned(&source, "__version__") else {
            let install = Install::new(ID, folder, None, Build::Unknown { why: "its version cannot be read".into() });
            return Inspection { code_files: vec![cuda_provider], ..install.into() };
        };
        let main = site.extension(&format!("{folder}/capi/onnxruntime_pybind11_state"));
        let linked = site.files.needed(&cuda_provider).unwrap_or_default();
        let mut install = Install::new(ID, folder, Some(version.into()), build(site, folder, &main, &linked));
        install.companions.extend(site.numpy((!install.since(1, 19)).then_some("<2")));
        let mut plan = vec![Open::new(&main, Need::Import)];
        if let Some(cuda) = install.cuda() {
            plan.push(Open::new(provider(site, folder, "shared"), Need::Listing).global().native());
            plan.push(Open::new(&cuda_provider, Need::Listing).native());
            plan.push(Open::new(driver_name(site.os), Need::Nothing).by(&cuda_provider));
            // Recent releases open these two when an operation first needs them.
            let late = [("libcudnn.so.9".to_owned(), Need::Work), (soname("cufft", (cuda.major(), 8)), Need::Feature)];
            let late = late.into_iter().filter(|(name, _)| !linked.iter().any(|other| stem(other) == stem(name)));
            plan.extend(late.map(|(name, need)| Open::new(name_on(site.os, &name), need).native()));
        }
        let mut code_files = vec![cuda_provider];
        let mut of_amd = AMDS_PROVIDERS.iter().map(|name| provider(site, folder, name));
        if let Some(path) = of_amd.find(|path| install.rocm().is_some() && site.files.exists(path)) {
            plan.push(Open::new(provider(site, folder, "shared"), Need::Listing).global().native());
            plan.push(Open::new(&path, Need::Listing).native());
            // MIGraphX compiles each model as it is loaded.
            code_files = Vec::from_iter(Some(path).filter(|path| path.ends_with("_rocm.so")));
        }
        Inspection { plan: plan.into_iter().map(Into::into).collect(), code_files, ..install.into() }
    }

    fn one_liner(&self, install: &Install) -> String {
        let is_migraphx = install.files.owners.first().is_some_and(|owner| owner.name.ends_with("-migraphx"));
        let own = match install.build {
            Build::Rocm(_) if is_migraphx => "MIGraphX",
            Build::Rocm(_) => "ROCM",
            Build::Other { ref platform } if platform == "macOS" => "CoreML",
            _ => "CUDA",
        };
        ABOUT.one_liner.replace("CUDA", own)
    }

    fn preloads(&self, site: &Site, install: &Install) -> Vec<LoadStep> {
        let Some(cuda) = install.cuda() else { return Vec::new() };
        let sonames =
            ["cublasLt", "cublas", "nvrtc", "curand", "cufft", "cudart"].map(|stem| soname(stem, (cuda.major(), 8)));
        let names = sonames.into_iter().chain(["libcudnn.so.9".into()]).map(|name| name_on(site.os, &name));
        let beside = parent(&install.location);
        let open = |name: String| {
            let wheel = format!("nvidia/{}/{name}", folder_in_wheels(site.os, &name, cuda.major()));
            // On Windows it also takes those that PyTorch brings.
            let path = site.existing(beside, &[&format!("torch/lib/{name}"), &wheel]);
            Open::new(path.unwrap_or(name), Need::Nothing).into()
        };
        names.map(open).collect()
    }

    fn reactions(&self, install: &Install, _: &Facts, _: &Machine) -> Reactions {
        // These releases call CUDA while the provider is being loaded, and crash in reporting that it failed.
        let crashes = install.since(1, 18) && !install.since(1, 23);
        let effect = if crashes { Effect::FailsAtStart } else { Effect::FallsBack };
        Reactions { no_device: effect, old_driver: effect, no_context: Effect::FallsBack, ..Reactions::default() }
    }

    fn with_libraries(&self, release: &str, _: u32) -> Option<WheelRequest> {
        let has_extras = Version::parse(release)?.pair() >= (1, 21);
        has_extras.then(|| WheelRequest::exactly("onnxruntime-gpu[cuda,cudnn]", release))
    }

    fn pins(&self, release: &Version) -> Vec<&'static str> {
        Vec::from_iter((release.pair() < (1, 19)).then_some("numpy<2"))
    }

    fn steps_for_vendor(&self, vendor: &str, os: Os) -> Option<Vec<Step>> {
        let core_ml =
            "With the plain `onnxruntime` package, ask for `CoreMLExecutionProvider` or `CPUExecutionProvider`";
        match (vendor, os) {
            (apple::NAME, _) => Some(vec![Step::manual(core_ml)]),
            (amd::NAME | intel::NAME, Os::Windows) => Some(vec![
                pip::uninstall("Remove what is there", ABOUT.variants),
                pip::install("Install the build for DirectML", &["onnxruntime-directml"]),
                Step::manual("Ask for `DmlExecutionProvider` in the program"),
            ]),
            _ => None,
        }
    }
}
