//! ONNX Runtime. A session opens the CUDA provider by its path. That library links CUDA's and has no search path of
//! its own, so it finds NVIDIA's wheels only if something has loaded them first.

use crate::advice::pip;
use crate::facts::{Build, Fact, Facts, Install, Need, Open, Os, stem, suffix};
use crate::logs::{Message, Shown, messages};
use crate::model::{About, Builds, Effect, Inspection, Machine, Package, Reactions, Site, WheelRequest};
use crate::package_id::PackageId;
use crate::packages::shared::source::assigned;
use crate::report::Step;
use crate::vendors::nvidia::libraries;
use crate::vendors::nvidia::libraries::soname;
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
        "Some nodes were not assigned to the preferred",
    ].shows(ID, Shown::HasGpu);
    PROVIDER_FAILS ["Failed to create CUDAExecutionProvider", "CUDA_PATH is set but CUDA wasn't able to be loaded"]
        .shows(ID, Shown::NoGpu);
}

pub struct OnnxRuntime;

const OTHERS: &[(&str, &str)] = &[
    ("rocm", "AMD's ROCm"),
    ("migraphx", "AMD's MIGraphX"),
    ("openvino", "Intel's OpenVINO"),
    ("cann", "Huawei's CANN"),
];

impl Package for OnnxRuntime {
    fn about(&self) -> &'static About {
        &ABOUT
    }

    fn is_distribution(&self, package: &str) -> bool {
        package.strip_prefix("onnxruntime").is_some_and(|flavour| {
            ["", "-gpu", "-training", "-rocm", "-migraphx", "-openvino", "-cann", "-directml"].contains(&flavour)
        })
    }

    fn inspect(&self, site: &Site, folder: &str) -> Inspection {
        let provider = |name: &str| {
            format!("{folder}/capi/{}", libraries::name_on(site.os, &format!("libonnxruntime_providers_{name}.so")))
        };
        let source = site.read(folder, "__init__.py").unwrap_or_default();
        let version = assigned(&source, "__version__").map(str::to_owned);
        let main = site.extension(&format!("{folder}/capi/onnxruntime_pybind11_state"));
        let linked = site.files.needed(&provider("cuda")).unwrap_or_default();
        let linked_major =
            |library| suffix(linked.iter().find(|name| stem(name) == library)?).map(|found| found.major());
        // A CPU package that is installed over the GPU one leaves the provider behind, and replaces what would open it.
        let cpu_package = site.package_in(folder, |name| name == "onnxruntime");
        let overwritten =
            cpu_package.is_some_and(|package| !package.is_from_conda() && site.files.is_as_recorded(package, &main));
        let info = site.read(folder, "capi/build_and_package_info.py").unwrap_or_default();
        let cuda = assigned(&info, "cuda_version").and_then(Version::parse);
        let cuda = cuda.or(linked_major("cudart").map(|major| Version::of(&[major])));
        let other = OTHERS.iter().find(|(name, _)| site.files.exists(&provider(name)));
        let other = other.or(site.files.exists(&format!("{folder}/capi/DirectML.dll")).then_some(&("", "DirectML")));
        let build = match (cuda.filter(|_| !overwritten), other) {
            _ if version.is_none() => Build::Unknown { why: "its version cannot be read".into() },
            (Some(cuda), _) => {
                let cudnn =
                    Fact::known(Version::of(&[linked_major("cudnn").unwrap_or(9)]), "the name that it asks for");
                Build::Cuda { cuda: Some(BuildCuda(cuda)), cudnn }
            }
            (None, Some((_, platform))) => Build::Other { platform: (*platform).into() },
            (None, None) if site.files.exists(&provider("cuda")) && !overwritten => {
                Build::Unknown { why: "its CUDA provider does not say which CUDA it was built with".into() }
            }
            (None, None) => Build::Cpu,
        };
        let mut install = Install::new(ID, folder, version, build);
        let mut plan = Vec::new();
        if install.version.is_some() {
            install.companions.extend(site.numpy(install.since(1, 19)));
            plan.push(Open::new(&main, Need::Import));
        }
        if let Some(cuda) = install.cuda() {
            let caller = provider("cuda");
            plan.push(Open::new(provider("shared"), Need::Listing).global().native());
            plan.push(Open::new(&caller, Need::Listing).native());
            plan.push(Open::new(libraries::driver_name(site.os), Need::Nothing).by(&caller));
            // Recent releases open these two when an operation first needs them.
            let late = [("libcudnn.so.9".to_owned(), Need::Work), (soname("cufft", (cuda.major(), 8)), Need::Feature)];
            let late = late.into_iter().filter(|(name, _)| !linked.iter().any(|other| stem(other) == stem(name)));
            plan.extend(late.map(|(name, need)| Open::new(libraries::name_on(site.os, &name), need).native()));
        }
        Inspection {
            plan: plan.into_iter().map(Into::into).collect(),
            code_files: vec![provider("cuda")],
            ..install.into()
        }
    }

    fn reactions(&self, install: &Install, _: &Facts, _: &Machine) -> Reactions {
        // These call CUDA while the provider is being loaded, and crash in reporting that it failed.
        let effect =
            if install.since(1, 18) && !install.since(1, 23) { Effect::FailsAtStart } else { Effect::FallsBack };
        Reactions { no_device: effect, old_driver: effect, no_context: Effect::FallsBack, ..Reactions::default() }
    }

    fn with_libraries(&self, release: &str, _: u32) -> Option<WheelRequest> {
        (Version::parse(release)?.pair() >= (1, 21))
            .then(|| WheelRequest::exactly("onnxruntime-gpu[cuda,cudnn]", release))
    }

    fn pins(&self, release: &Version) -> Vec<&'static str> {
        Vec::from_iter((release.pair() < (1, 19)).then_some("numpy<2"))
    }

    fn steps_for_vendor(&self, vendor: &str, os: Os) -> Option<Vec<Step>> {
        match (vendor, os) {
            (apple::NAME, _) => Some(vec![Step::manual(
                "With the plain `onnxruntime` package, ask for `CoreMLExecutionProvider` or `CPUExecutionProvider`",
            )]),
            (amd::NAME | intel::NAME, Os::Windows) => Some(vec![
                pip::uninstall("Remove what is there", ABOUT.variants),
                pip::install("Install the build for DirectML", &["onnxruntime-directml"]),
                Step::manual("Ask for `DmlExecutionProvider` in the program"),
            ]),
            _ => None,
        }
    }
}
