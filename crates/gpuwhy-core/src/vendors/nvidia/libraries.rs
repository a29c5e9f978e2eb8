//! NVIDIA's libraries. Source: the files of NVIDIA's wheels and of conda-forge's `cudatoolkit`.

use crate::facts::{Os, dll_parts, stem, suffix};
use crate::version::Version;

pub const LIBCUDA: &str = "libcuda.so.1";
pub const NVCUDA: &str = "nvcuda.dll";
/// cuDNN needs it on Windows from 8.3.0 to 8.9.3, and does not bring it.
pub const ZLIB: &str = "zlibwapi.dll";

/// The stem of the file's name, the wheel without its `nvidia-` and `-cu12`, and how its symbols start.
const LIBRARIES: &[(&str, &str, &str)] = &[
    ("cudart", "cuda-runtime", "cuda"),
    ("cublasLt", "cublas", "cublasLt"),
    ("cublas", "cublas", "cublas"),
    ("cudnn", "cudnn", "cudnn"),
    ("cufft", "cufft", "cufft"),
    ("curand", "curand", "curand"),
    ("cusolver", "cusolver", "cusolver"),
    ("cusparseLt", "cusparselt", "cusparseLt"),
    ("cusparse", "cusparse", "cusparse"),
    ("cupti", "cuda-cupti", "cupti"),
    ("cufile", "cufile", "cuFile"),
    ("nccl", "nccl", "nccl"),
    ("nvJitLink", "nvjitlink", "nvJitLink"),
    ("nvrtc", "cuda-nvrtc", "nvrtc"),
    ("nvshmem", "nvshmem", "nvshmem"),
    ("nvToolsExt", "nvtx", "nvtx"),
    ("nvjpeg", "nvjpeg", "nvjpeg"),
];

/// One spelling for a DLL, whose name Windows reads in any case: NVIDIA's own, or else lower case.
pub fn dll_name(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    match LIBRARIES.iter().find(|(own, ..)| own.eq_ignore_ascii_case(stem(&lower))) {
        Some((own, ..)) if lower.ends_with(".dll") => format!("{own}{}", &lower[own.len()..]),
        _ => lower,
    }
}

/// The wheel that ships a library, without its `nvidia-` and `-cu12`. `None` if it is not one of CUDA's.
pub fn wheel(name: &str) -> Option<&'static str> {
    let is_dll = dll_parts(name).is_some_and(|(_, number)| !number.is_empty());
    if !(is_dll || name.starts_with("lib") && name.contains(".so")) {
        return None;
    }
    let family = stem(name).split(['_', '-']).next()?;
    if family.starts_with("npp") {
        return Some("npp");
    }
    LIBRARIES.iter().find(|(stem, ..)| *stem == family).map(|(_, wheel, _)| *wheel)
}

/// The wheels that keep a folder of their own and a `-cu13` suffix, which the others lose with CUDA 13.
pub const SEPARATE_WHEELS: [&str; 4] = ["cudnn", "nccl", "nvshmem", "cusparselt"];

/// The folder under `nvidia` of the wheel that ships a library.
pub fn wheel_folder(name: &str, cuda_major: u32) -> String {
    let wheel = wheel(name).unwrap_or_default();
    let is_shared = cuda_major >= 13 && !SEPARATE_WHEELS.contains(&wheel);
    if is_shared { format!("cu{cuda_major}") } else { wheel.replace('-', "_") }
}

/// A rank by which each library comes after those that it links to or opens.
pub fn load_order(name: &str) -> usize {
    const FIRST: &str = "nvJitLink cudart nvrtc-builtins nvrtc cublasLt cublas cusparse cudnn_graph cudnn_ops \
        cudnn_ops_infer cudnn_ops_train cudnn_cnn_infer cudnn_adv_infer";
    FIRST.split(' ').position(|first| first == stem(name)).unwrap_or(usize::MAX)
}

/// Whether a file is a CUDA library or the driver's.
pub fn is_cuda(name: &str) -> bool {
    wheel(name).is_some() || name.starts_with("libcuda.so") || name == NVCUDA
}

/// Whether a file is one of NVIDIA's libraries for computing, also under the name that a wheel has given its copy.
pub fn is_of_nvidia(name: &str) -> bool {
    const FURTHER: [&str; 8] =
        ["cudart.", "nvjpeg.", "nvinfer", "nvonnxparser", "cutensor", "custatevec", "nvcomp", "nvvm"];
    let is_further = FURTHER.iter().any(|start| stem(name).starts_with(start));
    (is_cuda(name) && stem(name) != "nvToolsExt") || is_further
}

/// The oldest CUDA that these names of libraries belong to.
pub fn cuda_of_names<'a>(names: impl Iterator<Item = &'a str>) -> Option<Version> {
    let cuda = |name: &str| {
        let (family, version) = (stem(name).split('.').next()?, suffix(name)?);
        match version.major() {
            ..11 if family == "cudart" => Some(version),
            major @ 11.. if ["cudart", "cublas", "cublasLt", "nvrtc", "nvJitLink"].contains(&family) => {
                Some(Version::of(&[major]))
            }
            _ => None,
        }
    };
    names.filter_map(cuda).min()
}

pub fn is_driver(name: &str) -> bool {
    name == LIBCUDA || name == NVCUDA
}

/// Whether a DLL is part of Microsoft's Visual C++ Redistributable.
pub fn is_visual_cpp(name: &str) -> bool {
    ["msvcp140", "vcruntime140", "vcomp140", "concrt140"].iter().any(|part| name.starts_with(part))
}

/// Whether a Python package is the wheel of a library, for any CUDA version.
pub fn is_wheel_of(package: &str, name: &str) -> bool {
    let rest = wheel(name).and_then(|wheel| package.strip_prefix("nvidia-")?.strip_prefix(wheel));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("-cu1"))
}

/// Whether a symbol's name says that it comes from this library.
pub fn provides(name: &str, symbol: &str) -> bool {
    let symbol = symbol.trim_start_matches('_');
    match LIBRARIES.iter().find(|(.., prefix)| symbol.starts_with(prefix)) {
        Some((owner, ..)) => stem(name).split('_').next() == Some(owner),
        None => name == LIBCUDA && symbol.starts_with("cu"),
    }
}

/// The name of a library in a CUDA release.
pub fn soname(stem: &str, (major, minor): (u32, u32)) -> String {
    let suffix = match (stem, major) {
        (_, ..10) => format!("{major}.{minor}"),
        (_, 10) if minor == 0 => "10.0".into(),
        ("cudart" | "cupti", 10) | ("cupti", 11) => format!("{major}.{minor}"),
        ("cudart", 11) => "11.0".into(),
        ("nvrtc", 11) => format!("11.{}", minor.min(2)),
        ("curand", _) | (_, 10) => "10".into(),
        ("cusolver", 11) if minor == 0 => "10".into(),
        ("cusolver", 11) => "11".into(),
        ("cufft" | "cusolver", _) => (major - 1).to_string(),
        ("cusparse", 13) => "12".into(),
        _ => major.to_string(),
    };
    format!("lib{stem}.so.{suffix}")
}

/// The parts that `libcudnn` opens when it is first used. The first one answers `cudnnGetVersion`.
pub fn cudnn_parts(major: u32) -> Vec<String> {
    let parts: &[&str] = match major {
        ..8 => &[],
        8 => &["ops_infer", "cnn_infer", "ops_train", "cnn_train"],
        _ => &["graph", "ops", "cnn"],
    };
    parts.iter().map(|part| format!("libcudnn_{part}.so.{major}")).collect()
}

pub fn driver_name(os: Os) -> &'static str {
    if os == Os::Windows { NVCUDA } else { LIBCUDA }
}

/// This system's name for a library that Linux calls `soname`.
pub fn name_on(os: Os, soname: &str) -> String {
    if os == Os::Linux {
        return soname.to_owned();
    }
    match (stem(soname), suffix(soname)) {
        ("cuda", _) if soname == LIBCUDA => NVCUDA.into(),
        (stem, None) => format!("{stem}.dll"),
        ("nvJitLink", Some(version)) => format!("nvJitLink_{}0_0.dll", version.major()),
        ("nvrtc", Some(version)) => format!("nvrtc64_{}{}_0.dll", version.major(), version.pair().1),
        (stem, Some(version)) => format!("{stem}64_{}.dll", version.to_string().replace('.', "")),
    }
}

/// Where NVIDIA's wheel has a library, from the folder `nvidia`.
pub fn folder_in_wheels(os: Os, name: &str, cuda_major: u32) -> String {
    let folder = wheel_folder(name, cuda_major);
    let shared = wheel(name).is_some() && folder == format!("cu{cuda_major}");
    match os {
        Os::Linux => format!("{folder}/lib"),
        Os::Windows if shared => format!("{folder}/bin/x86_64"),
        Os::Windows => format!("{folder}/bin"),
    }
}

/// Where a CUDA toolkit has its libraries.
pub fn toolkit_folders(os: Os) -> [&'static str; 2] {
    match os {
        Os::Linux => ["lib64", "lib"],
        Os::Windows => ["bin/x64", "bin"],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::version::Version;

    #[test]
    fn names() {
        assert_eq!(stem("libcudart-d0da41ae.so.11.0"), "cudart");
        assert_eq!(wheel("libnvrtc-builtins.so.12.9"), Some("cuda-nvrtc"));
        assert_eq!(wheel("libcurl.so.4"), None);
        assert_eq!(dll_name("CUBLASLT64_12.DLL"), "cublasLt64_12.dll");
        assert_eq!((stem("cudnn_ops_infer64_8.dll"), stem("nvJitLink_120_0.dll")), ("cudnn_ops_infer", "nvJitLink"));
        assert_eq!(suffix("cudart64_101.dll"), Version::parse("10.1"));
        assert_eq!((wheel("cudart32_110.dll"), wheel("cublas.cp312-win_amd64.pyd")), (None, None));
        assert!(is_wheel_of("nvidia-cusparse-cu12", "libcusparse.so.12"));
        assert!(!is_wheel_of("nvidia-cusparselt-cu12", "libcusparse.so.12"));
        assert!(provides("libnvJitLink.so.12", "__nvJitLinkCreate_12_9"));
        assert!(!provides("libcublas.so.12", "cublasLtMatmul"));
        assert_eq!(soname("cusolver", (12, 5)), "libcusolver.so.11");
        assert_eq!(soname("cublas", (10, 1)), "libcublas.so.10");
        assert_eq!(soname("cublas", (10, 0)), "libcublas.so.10.0");
    }

    #[test]
    fn dlls_have_the_names_that_tensorflow_and_nvidias_wheels_use() {
        let names =
            |cuda| ["cudart", "cublas", "cusolver", "nvrtc"].map(|stem| name_on(Os::Windows, &soname(stem, cuda)));
        assert_eq!(names((10, 0)), ["cudart64_100.dll", "cublas64_100.dll", "cusolver64_100.dll", "nvrtc64_100_0.dll"]);
        assert_eq!(names((10, 1))[..3], ["cudart64_101.dll", "cublas64_10.dll", "cusolver64_10.dll"]);
        assert_eq!(names((11, 8)), ["cudart64_110.dll", "cublas64_11.dll", "cusolver64_11.dll", "nvrtc64_112_0.dll"]);
        assert_eq!(names((12, 9)), ["cudart64_12.dll", "cublas64_12.dll", "cusolver64_11.dll", "nvrtc64_120_0.dll"]);
        assert_eq!(name_on(Os::Windows, "libnvJitLink.so.12"), "nvJitLink_120_0.dll");
        assert_eq!(name_on(Os::Windows, "libcudnn_ops.so.9"), "cudnn_ops64_9.dll");
    }
}
