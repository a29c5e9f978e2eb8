//! Getting the CUDA libraries that a package wants, and having it find them.

use super::adviser::{Adviser, install, remove, run};
use crate::causes::library_version_mismatch::CUDNN_OLDER;
use crate::facts::Os;
use crate::logs::setting;
use crate::packages::{onnxruntime, programs, tensorflow};
use crate::pattern::pattern;
use crate::report::CauseId::*;
use crate::report::{Fix, Step};
use crate::text::unique;
use crate::vendors::nvidia::builds::catalogue::releases;
use crate::vendors::nvidia::builds::{self, wheel_names};
use crate::vendors::nvidia::libraries::{folder_in_wheels, wheel};
use crate::vendors::nvidia::library_names::LibraryName;
use crate::version::Version;

pub fn fix(adviser: &Adviser) -> Option<Fix> {
    // What a container without the GPU lacks is the driver's library, which no package brings.
    if adviser.line_has(&["libcuda.so", "libnvidia-"]) || adviser.candidate.causes.contains(&ContainerNoGpu) {
        return driver_library(adviser);
    } else if let Some(fix) = cudnn(adviser) {
        return Some(fix);
    }
    match adviser.module() {
        "tensorflow" => Some(for_tensorflow(adviser)),
        "onnxruntime" => for_onnxruntime(adviser),
        "jax" => Some(Fix::new([
            install("Install JAX with NVIDIA's wheels", "--upgrade jax[cuda12]"),
            without_search_path(adviser),
        ])),
        "torch" => Some(for_torch(adviser)),
        "cupy" if wanted_cuda(adviser).is_some_and(|cuda| cuda.major() == 13) => Some(
            Fix::new([install("With driver 580 or later, add NVIDIA's libraries to this build", "cupy-cuda13x[ctk]")])
                .otherwise(builds::replace(adviser.case, adviser.speaker?).steps),
        ),
        "cupy" if wanted_cuda(adviser).is_none_or(|cuda| cuda.major() > 11) || adviser.own_python().is_some() => {
            Some(builds::replace(adviser.case, adviser.speaker?))
        }
        "cupy" => Some(
            Fix::new([run(
                "Install CuPy with its CUDA from conda, after uninstalling pip's",
                "conda install -y -c conda-forge cupy",
            )])
            .otherwise(from_wheels(adviser).unwrap_or_default().steps),
        ),
        "paddle" if adviser.candidate.libraries.is_empty() => Some(super::builds::paddle(adviser)),
        "ollama" => Some(builds::replace(adviser.case, adviser.speaker?)),
        "tensorrt" => Some(for_tensorrt(adviser)),
        "ctranslate2" if adviser.line_has(&["cudnn"]) => {
            let newer = install("Install a CTranslate2 that needs no cuDNN", "--upgrade ctranslate2>=4.6.3");
            Some(Fix::new([newer]).otherwise(from_wheels(adviser).unwrap_or_default().steps))
        }
        _ if adviser.candidate.id() == LibraryShadowed => Some(for_torch(adviser)),
        _ => from_wheels(adviser),
    }
}

fn driver_library(adviser: &Adviser) -> Option<Fix> {
    Some(Fix::manual(match adviser.candidate.id() {
        LibraryBroken => {
            "In a container, start it with `--gpus all`, from an image without that file: `docker commit` leaves an empty \
             one. Elsewhere, install NVIDIA's driver again"
        }
        LibraryNotOnPath => {
            "Put the folder that `find / -name libcuda.so.1` shows on `LD_LIBRARY_PATH`: `/usr/lib/wsl/lib` in WSL, \
             `/usr/local/nvidia/lib64` in Kubernetes, `/run/opengl-driver/lib` on NixOS"
        }
        _ => return None,
    }))
}

fn without_search_path(adviser: &Adviser) -> Step {
    if adviser.on_windows() {
        return Step::manual("Take the folders of other CUDA toolkits and cuDNNs off `PATH`");
    }
    Step::unset_variable("Keep the system's CUDA from being found before those", "LD_LIBRARY_PATH")
}

/// The CUDA that the missing libraries' names belong to.
fn wanted_cuda(adviser: &Adviser) -> Option<Version> {
    let named = adviser.candidate.libraries.iter().filter_map(|file| LibraryName::named(file));
    let fewest = named.map(|library| library.releases()).filter(|all| !all.is_empty()).min_by_key(Vec::len);
    let stated = adviser.context.log.first(onnxruntime::NEEDS_CUDA).and_then(|line| line.version(0));
    fewest.and_then(|all| Version::parse(all.iter().find(|cuda| *cuda == "12").or(all.last())?)).or(stated)
}

/// The major CUDA of the PyTorch or the toolkit that is there.
fn installed_cuda(adviser: &Adviser) -> Option<u32> {
    adviser.torch_cuda().or(adviser.context.toolkit().map(|(cuda, _)| cuda)).map(|cuda| cuda.major())
}

/// For a cuDNN of another version than the build's.
fn cudnn(adviser: &Adviser) -> Option<Fix> {
    let jaxlib = adviser.context.version_of("jaxlib").and_then(|(version, _)| Version::parse(version));
    let is_old_jax =
        adviser.module() == "jax" && jaxlib.is_some_and(|jaxlib| ((0, 4, 8)..(0, 4, 29)).contains(&jaxlib.triple()));
    let of_old_jax = (is_old_jax && adviser.line_has(&["cudnn"])).then(|| Version::of(&[8, 9]));
    let built = adviser.context.log.first(CUDNN_OLDER).and_then(|line| line.version(1)).or(of_old_jax)?;
    let built = if built.part(1).is_none() { Version::from_cudnn(built.major()) } else { built };
    let (major, minor) = built.pair();
    if major < 8 || adviser.on_windows() {
        let get = format!("Install cuDNN {major}.{minor} or a later {major}.x in place of the other");
        return Some(Fix::new([run(
            &format!("{get}; with conda"),
            &format!("conda install -y -c conda-forge cudnn>={major}.{minor},<{}", major + 1),
        )]));
    }
    let cuda = if (major, minor) < (8, 9) || installed_cuda(adviser) == Some(11) { 11 } else { 12 };
    let wheel = format!("--upgrade nvidia-cudnn-cu{cuda}>={major}.{minor},<{}", major + 1);
    let description = "Install the cuDNN that it was built with";
    let first = "If the other is still loaded, put this one's folder, `site-packages/nvidia/cudnn/lib`, first on `LD_LIBRARY_PATH`";
    Some(Fix::new([install(description, &wheel), Step::manual(first)]))
}

fn for_tensorflow(adviser: &Adviser) -> Fix {
    let described = adviser.context.described(tensorflow::ID);
    let release = described.as_ref().and_then(|own| own.release());
    let built = described.and_then(|own| Some(own.cuda?.0));
    // Several releases of CUDA share a library's name, and then the build decides.
    let mut named = adviser.candidate.libraries.iter().filter_map(|file| LibraryName::named(file));
    let fitting = built.clone().filter(|cuda| named.all(|library| library.belongs_to(cuda.pair()) != Some(false)));
    let cuda = fitting.or(wanted_cuda(adviser)).or(built);
    let asks_for_cudnn_8 = adviser.candidate.libraries.iter().any(|file| file.ends_with("64_8.dll"));
    if let Some(cuda) = cuda.filter(|cuda| cuda.major() < 12).or(asks_for_cudnn_8.then(|| Version::of(&[11]))) {
        let (toolkit, cudnn) = match cuda.pair() {
            (11, 8) => ("11.8".into(), "8.9"),
            (11, _) => ("11.2".into(), "8.1"),
            (..9, _) => (cuda.short(), "6"),
            _ => (cuda.short(), "7.6"),
        };
        let conda = format!("conda install -y -c conda-forge cudatoolkit={toolkit} cudnn={cudnn}");
        let get = run(&format!("Install CUDA {toolkit} and cuDNN {cudnn} into its own conda environment"), &conda);
        let find = (!adviser.on_windows())
            .then(|| Step::manual("Have it find them: `export LD_LIBRARY_PATH=$CONDA_PREFIX/lib:$LD_LIBRARY_PATH`"));
        let without_conda = Step::in_environment("Without conda, have gpuwhy get them", adviser.gpuwhy(Some("fix")));
        return Fix::new([get].into_iter().chain(find)).otherwise([without_conda]);
    }
    let package = adviser.case.package(tensorflow::ID);
    let pinned = release
        .filter(|release| release.part(2).is_some())
        .and_then(|release| package.with_libraries(&release.to_string(), 12));
    let get = install(
        "Install it with NVIDIA's wheels",
        &pinned.map_or("tensorflow[and-cuda]>=2.15".into(), |request| request.to_string()),
    );
    let link = "Have gpuwhy link those that it does not find into its folder. By hand, put each `site-packages/nvidia/*/lib` on `LD_LIBRARY_PATH`";
    let has_wheels = adviser.candidate.id() == LibraryNotOnPath;
    Fix::new((!has_wheels).then_some(get).into_iter().chain([Step::in_environment(link, adviser.gpuwhy(Some("fix")))]))
}

fn for_onnxruntime(adviser: &Adviser) -> Option<Fix> {
    let has_old_driver = adviser.case.machine.cuda.as_ref().is_some_and(|cuda| cuda.major() < 12);
    let beside = adviser.torch_cuda().map(|cuda| cuda.major());
    let cuda = if has_old_driver { 11 } else { beside.unwrap_or(12).max(11) };
    let own = releases(Os::Linux).iter().filter(|release| release.framework == onnxruntime::ID);
    let newest = own.filter(|release| release.cuda.major() == cuda).map(|release| &release.version).max()?;
    let removal = remove("With the Python that runs your program, remove what is there", "onnxruntime onnxruntime-gpu");
    let for_11 = |description| install(description, "onnxruntime-gpu==1.18.1 numpy<2");
    if cuda == 11 {
        let load =
            Step::manual("Have `import torch` come first, or put CUDA 11's and cuDNN 8's folders on the search path");
        return Some(Fix::new([removal, for_11("Install the last release for CUDA 11"), load]));
    }
    if adviser.torch_release().is_some_and(|release| release.pair() < (2, 4)) {
        return Some(Fix::manual(
            "This PyTorch brings cuDNN 8, and ONNX Runtime needs 9 from 1.19 on. Upgrade PyTorch to 2.4 or later, from its index for \
             CUDA 12, and have `import torch` come first",
        ));
    }
    let oldest = if cuda == 12 { "1.21" } else { "1.27" };
    let wheel = format!("onnxruntime-gpu[cuda,cudnn]>={oldest},<1.{}", newest.pair().1 + 1);
    let load = Step::manual(
        "Call `onnxruntime.preload_dlls()` before the first session, or run `gpuwhy fix onnxruntime`, which does that for every program",
    );
    let fix = Fix::new([
        removal,
        install(&format!("Install the build for CUDA {cuda}, with NVIDIA's libraries"), &wheel),
        load,
    ]);
    let is_too_new_for_11 = adviser.case.machine.capability().is_some_and(|gpu| gpu.major >= 10);
    let with_11 = (installed_cuda(adviser) != Some(12) && cuda == 12 && !is_too_new_for_11)
        .then(|| for_11("To stay with a toolkit of CUDA 11 and cuDNN 8, install its last release"));
    let with_old_python = adviser.case.python_in_text().is_some_and(|python| python < (3, 10)).then(|| {
        Step::manual(
            "To keep this Python, install CUDA 11 and cuDNN 8 for a release up to 1.18 (`conda install -c conda-forge cudatoolkit=11.8 \
             cudnn=8`), or CUDA 12 and cuDNN 9 for 1.19, and put their folders on the search path",
        )
    });
    Some(fix.otherwise(with_old_python.or(with_11)))
}

/// PyTorch's wheels bring all of CUDA, so what is wrong is the install, or a library that is found before its own.
fn for_torch(adviser: &Adviser) -> Fix {
    let runtime = || run("Install Microsoft's Visual C++ runtime", "winget install Microsoft.VCRedist.2015+.x64");
    // The default index has only the CPU build for Windows.
    let newest = format!("--upgrade torch torchvision torchaudio --index-url {}", adviser.torch_index((12, 6)));
    let upgrade = |description| install(description, &newest);
    if adviser.line_has(&["fbgemm.dll"]) {
        let newer =
            upgrade("Install PyTorch 2.4.1 or later: 2.4.0 needs `libomp140.x86_64.dll`, which only Visual Studio has");
        return Fix::new([newer]).otherwise([runtime()]);
    } else if adviser.line_has(&["shm.dll"]) {
        let newer = upgrade("Install PyTorch 2.4.1 or later: 2.3 needs MKL's DLLs, and does not always find them");
        return Fix::new([newer]).otherwise([install("Give 2.3 those DLLs", "--force-reinstall mkl==2021.4.0")]);
    } else if adviser.line_has(&["c10.dll", "asmjit.dll", "torch_python.dll"]) {
        return Fix::new([runtime()]).otherwise(adviser.replace_torch().steps);
    }
    let rivals =
        ["nccl", "cudnn"].into_iter().find(|wheel| adviser.line_has(&[wheel])).filter(|_| !adviser.on_windows());
    let rivals = rivals.map(|wheel| {
        let names = format!("nvidia-{wheel}-cu11 nvidia-{wheel}-cu12 nvidia-{wheel}-cu13");
        remove("Remove NVIDIA's wheels of that library, which write over each other", &names)
    });
    let again: Vec<Step> = rivals.into_iter().chain(adviser.replace_torch().steps).collect();
    match adviser.candidate.id() {
        LibraryShadowed if !adviser.on_windows() => {
            let unset =
                Step::unset_variable("Keep the system's CUDA from being found before PyTorch's own", "LD_LIBRARY_PATH");
            let first = adviser.line_has(&["cudnn"]).then(|| {
                Step::manual(
                    "If the file is in one of the system's folders, put PyTorch's own before it: \
                     `export LD_LIBRARY_PATH=$(python -c 'import nvidia.cudnn as c; print(c.__path__[0])')/lib`",
                )
            });
            Fix::new([unset].into_iter().chain(first)).otherwise(again)
        }
        _ => Fix::new(again),
    }
}

fn for_tensorrt(adviser: &Adviser) -> Fix {
    let line = adviser.candidate.shown.first().map_or("", |line| line.excerpt.raw());
    let major = pattern!(r"(?:\.so\.|nvinfer_)(\d+)").captures(line).map(|found| format!("=={}.*", &found[1]));
    let get =
        install("Install the package that brings its libraries", &format!("tensorrt{}", major.unwrap_or_default()));
    Fix::new([
        get,
        Step::manual(
            "For another program than Python's own TensorRT, put `site-packages/tensorrt_libs` on the search path",
        ),
    ])
}

/// A folder of their own keeps these wheels from writing over those that another package needs.
fn from_wheels(adviser: &Adviser) -> Option<Fix> {
    let mut files = adviser.candidate.libraries.clone();
    let cuda =
        wanted_cuda(adviser).or(installed_cuda(adviser).map(|cuda| Version::of(&[cuda]))).unwrap_or(Version::of(&[12]));
    let major = cuda.major();
    let cudnn = files.iter().filter_map(|file| LibraryName::named(file)).find(|library| library.family == "cudnn");
    if let Some(old) = cudnn.and_then(|cudnn| cudnn.suffix).filter(|version| version.major() < 8 && major > 10) {
        return Some(Fix::manual(&format!(
            "Install cuDNN {old} for the program's CUDA, from https://developer.nvidia.com/rdp/cudnn-archive or with conda, and put \
             its folder on the search path. Or install a newer release of the program"
        )));
    } else if major < 11 {
        let line = format!("conda install -y -c conda-forge cudatoolkit={} cudnn=7", cuda.short());
        let newer = Step::manual(
            "Install the package's build for the CUDA that you have, which on a Jetson is that of its JetPack",
        );
        return Some(
            Fix::new([run(&format!("Install CUDA {} into its own conda environment", cuda.short()), &line)])
                .otherwise([newer]),
        );
    } else if adviser.speaker == Some(programs::GGML) && adviser.on_windows() {
        return Some(Fix::manual("Unpack the release's `cudart` archive, which has CUDA's DLLs, beside the program"));
    }
    // The loader names only the first that it misses.
    if ["llama.cpp", "llama_cpp"].contains(&adviser.module()) && !adviser.on_windows() {
        files.extend(["libcudart.so.12", "libcublas.so.12"]);
    } else if adviser.module() == "cupy" && !adviser.on_windows() {
        files.extend([
            "libnvrtc.so.11.2",
            "libcublas.so.11",
            "libcurand.so.10",
            "libcufft.so.10",
            "libcusparse.so.11",
            "libcusolver.so.11",
        ]);
    }
    // Its releases for CUDA 11 ask for cuDNN 8 next.
    if adviser.module() == "ctranslate2" && major == 11 && !adviser.line_has(&["cudnn"]) {
        files.push(if adviser.on_windows() { "cudnn_ops_infer64_8.dll" } else { "libcudnn_ops_infer.so.8" });
    }
    let requirement = |file: &&str| {
        let (own, library) = (wheel(file)?, LibraryName::named(file)?);
        let name = wheel_names::name(own, major);
        Some(match library.suffix {
            Some(suffix) if own == "cudnn" => format!("{name}=={}.*", suffix.major()),
            None if own == "cudnn" => format!("{name}==8.*"),
            _ => name,
        })
    };
    let wheels = unique(files.iter().filter_map(requirement));
    let target = format!("cuda{major}");
    let folders = unique(
        files.iter().map(|file| format!("{target}/nvidia/{}", folder_in_wheels(adviser.case.os(), file, major))),
    );
    let mut search = match adviser.on_windows() {
        true => format!(
            "Copy the DLLs in `{}` beside the program, or put that folder on `PATH`",
            folders.join("` and `").replace('/', "\\")
        ),
        false => format!(
            "Have it find them before it starts: `export LD_LIBRARY_PATH=$PWD/{}:$LD_LIBRARY_PATH`",
            folders.join(":$PWD/")
        ),
    };
    if let Some(file) = files.iter().find(|file| file.ends_with(".so")) {
        search += &format!(". It asks for `{file}` without a number, so link that name to the file there");
    }
    let get = install(
        "Put NVIDIA's libraries into a folder of their own",
        &format!("--target {target} {}", wheels.join(" ")),
    );
    let image = adviser
        .has(setting::CONTAINER)
        .then(|| Step::manual(&format!("Start the image from `nvidia/cuda` with CUDA {major} and `cudnn-runtime`")));
    (!wheels.is_empty()).then(|| Fix::new([get, Step::manual(&search)]).otherwise(image))
}
