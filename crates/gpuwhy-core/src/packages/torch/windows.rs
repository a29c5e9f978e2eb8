//! How PyTorch loads its DLLs on Windows. Source: `_load_dll_libraries` in `torch/__init__.py`.

use crate::facts::{LoadStep, Need, Open};
use crate::model::Site;
use crate::packages::shared::pathfinder;
use crate::vendors::nvidia::libraries::{name_on, soname};
use crate::version::BuildCuda;

const LIBRARIES: [&str; 9] =
    ["cudart", "nvJitLink", "nvrtc", "cublasLt", "cublas", "cufft", "curand", "cusparse", "cusolver"];

/// What comes before `torch._C` is imported.
pub fn plan(site: &Site, folder: &str, cuda: Option<&BuildCuda>) -> Vec<LoadStep> {
    let (init, own) = (site.read(folder, "__init__.py").unwrap_or_default(), format!("{folder}/lib"));
    let mut dlls = site.files.list(&own);
    dlls.retain(|name| name.ends_with(".dll"));
    let mut plan = Vec::new();
    let has_pathfinder = init.contains("load_nvidia_dynamic_lib") && site.folder("cuda").is_some();
    if has_pathfinder && let Some(cuda) = cuda {
        let names = LIBRARIES.map(|library| soname(library, cuda.pair())).into_iter().chain(["libcudnn.so.9".into()]);
        plan.extend(names.map(|name| pathfinder::open(site, &name_on(site.os, &name), cuda.major(), Need::Nothing)));
    }
    let prefix = &site.python.prefix;
    plan.extend([own.clone(), format!("{prefix}/Library/bin"), format!("{prefix}/bin")].map(LoadStep::AddFolder));
    let has_runtime = dlls.iter().any(|name| name.starts_with("cudart64"));
    if !has_runtime && let Some(cuda) = cuda {
        let toolkit = format!("C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v{}/bin", cuda.short());
        plan.push(LoadStep::AddFolder(toolkit));
    }
    let path = |name: &String| format!("{own}/{name}");
    if init.contains("\"*.dll\"") || init.contains("'*.dll'") {
        // Each DLL of its own is opened, and again with `PATH` if something that it needs is not found.
        let open = |name| Open::new(path(name), Need::Import);
        let retry = |name| LoadStep::Retry { first: open(name), then: Vec::new(), rescue: vec![open(name).native()] };
        plan.extend(dlls.iter().map(retry));
    } else {
        let cudnn = dlls.iter().filter(|name| name.starts_with("cudnn"));
        plan.extend(cudnn.map(|name| Open::new(path(name), Need::Nothing).into()));
    }
    plan
}
