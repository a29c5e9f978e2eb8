//! Bringing a package to fit the framework that it is built on.

use super::adviser::{Adviser, install, remove, run};
use crate::advice::installer::requirement;
use crate::analysis::explain::speaker;
use crate::logs::setting;
use crate::packages::installers::JAX_WITH_CUDA;
use crate::packages::{programs, torch};
use crate::pattern::pattern;
use crate::report::CauseId::OsTooOld;
use crate::report::{Fix, Step};
use crate::vendors::nvidia::causes::arch_unsupported;
use crate::vendors::nvidia::library_names::LibraryName;
use crate::vendors::nvidia::messages::ON_ARM;
use crate::version::Version;

pub fn fix(adviser: &Adviser) -> Option<Fix> {
    if adviser.candidate.id() == OsTooOld && adviser.context.on_mac() {
        return None;
    }
    let is_on_torch = adviser.speaker.is_some_and(|own| speaker::is_on_torch(own) || speaker::stands_alone(own));
    if adviser.candidate.id() == OsTooOld && !is_on_torch {
        return Some(Fix::manual(
            "Run it in a container with a newer Linux, take the package from conda-forge, which builds for older ones, or install \
             an older release of it. An extension can be compiled on this machine",
        ));
    }
    Some(match adviser.module() {
        "torchcodec" if !adviser.candidate.libraries.is_empty() => Fix::new([install(
            "Install its build for the CPU, which works beside any PyTorch; add the version that you have, as in `torchcodec==0.9`",
            &format!("--force-reinstall --no-deps torchcodec --index-url {}", requirement::index("cpu")),
        )]),
        "torchvision" if adviser.line_has(&["image Python extension"]) => Fix::manual(
            "Leave it as it is, unless the program reads images with `torchvision.io` or fails in torchvision",
        )
        .otherwise(from_torchs_index(adviser).steps),
        // The old releases of MMDetection have compiled parts of their own.
        "mmcv" if adviser.line_has(&["mmdet/ops"]) => Fix::manual(
            "In MMDetection's folder, delete `build` and its `.so` files, and run `python setup.py develop` again",
        ),
        "xformers" if let Some(own) = adviser.torch_release().and_then(early_xformers) => {
            Fix::new([install("Install the one for this PyTorch", &format!("--no-deps xformers=={own}"))])
                .otherwise([remove("Do without it, and leave out `--xformers`", "xformers")])
        }
        "torchvision" | "torchaudio" | "torchcodec" | "xformers" => from_torchs_index(adviser),
        "torchtext" => torchtext(adviser),
        "vllm" => with_its_own_torch(adviser, "vllm"),
        "sglang" => with_its_own_torch(adviser, "sglang"),
        "bitsandbytes" => Fix::new([install("Install a newer release", "--upgrade --no-deps bitsandbytes")]),
        "flash_attn" => flash_attention(adviser),
        "triton" => triton(adviser),
        "paddle" => super::builds::paddle(adviser),
        "jax" => jax(adviser),
        "torch_scatter" | "torch_sparse" | "torch_cluster" | "torch_spline_conv" | "pyg_lib" | "mmcv" => {
            from_makers(adviser)
        }
        module if module.starts_with("tensorflow") => Fix::manual(
            "Install the release of that package which is for your TensorFlow, mostly the one with the same number, as in \
             `tensorflow-text==2.19.*` for TensorFlow 2.19. Compile your own operations again",
        ),
        _ => compile_again(adviser),
    })
}

/// The xFormers for a PyTorch from before its index had any. Source: the requirements of xFormers's wheels.
fn early_xformers(torch: Version) -> Option<&'static str> {
    match torch.triple() {
        (1, 13, _) => Some("0.0.16"),
        (2, 0, 0) => Some("0.0.19"),
        (2, 0, _) => Some("0.0.22"),
        _ => None,
    }
}

/// PyTorch's version with its build's label, as its own index has it.
fn labelled_torch(adviser: &Adviser) -> Option<String> {
    let described = adviser.context.described(torch::ID)?;
    let (release, own) = (described.release()?, described.version.0);
    if own.contains("dev") || own.contains("a0") || release.part(2).is_none() {
        return None;
    } else if own.contains('+') {
        return requirement::index_of(own).map(|_| own.to_owned());
    }
    let (major, minor) = described.cuda?.pair();
    // The text names another CUDA than that of the release's usual wheel.
    if adviser.torch_cuda().is_some_and(|cuda| cuda.pair() != (major, minor)) {
        return None;
    }
    Some(format!("{release}+cu{major}{minor}"))
}

fn from_torchs_index(adviser: &Adviser) -> Fix {
    let name = adviser.module();
    let without = (name == "xformers").then(|| remove("Do without it, since PyTorch has its own attention", name));
    let known = labelled_torch(adviser).zip(adviser.torch_release());
    if let Some((version, release)) = known.filter(|_| !adviser.has(arch_unsupported::WARNING)) {
        let wanted = adviser.case.package(torch::ID).add_on_requirement(name, &release);
        let index = requirement::index_of(&version).unwrap_or_default();
        let both = format!("torch=={release} {wanted} --index-url {index}");
        let description = format!("Install the one for PyTorch {version}");
        let compile = (name == "xformers").then(|| {
            install(
                "If that index has none for your system, compile it",
                "--no-deps --no-build-isolation --no-binary xformers xformers",
            )
        });
        return Fix::new([remove("Remove it", name), install(&description, &both)])
            .otherwise(compile.into_iter().chain(without));
    }
    if name != "xformers"
        && adviser.context.other().is_none()
        && let Some(fix) = adviser.early_torch()
    {
        return fix;
    }
    let mut names = vec!["torch", "torchvision", "torchaudio"];
    names.extend(Some(name).filter(|name| !names.contains(name)));
    let names = names.join(" ");
    let index = format!("--index-url {}", adviser.torch_index((12, 8)));
    let (index, cards) = match adviser.context.other() {
        Some(_) => (String::new(), ", from the index that PyTorch came from"),
        None if adviser.case.machine.capability().is_some() => (index, ""),
        None => (index, "; for a GTX 10 card or a V100, write `cu126`"),
    };
    let description = format!("Install the newest of all in one command, so that they match{cards}");
    let steps = [
        remove("With the Python that runs your program, remove them all", &names),
        install(&description, &format!("{names} {index}")),
    ];
    if adviser.has(arch_unsupported::WARNING) {
        return Fix::new(steps).otherwise(without);
    }
    // The program may need the PyTorch that it has, and the text does not show which that is.
    let keep = Step::in_environment(
        "Where the program runs, have gpuwhy install the one for your PyTorch, which stays as it is",
        adviser.gpuwhy(Some("fix")),
    );
    Fix::new([keep]).otherwise(steps.into_iter().chain(without))
}

fn torchtext(adviser: &Adviser) -> Fix {
    // The default index has no PyTorch with CUDA for Windows.
    let index =
        if adviser.on_windows() { format!("--index-url {}", requirement::index("cu121")) } else { String::new() };
    let steps = [
        Step::manual(
            "Its last release is for PyTorch 2.3, which has no code for an RTX 50. Make a new environment with Python 3.8 to 3.12",
        ),
        install("Install that PyTorch", &format!("torch==2.3.0 torchvision==0.18.0 torchaudio==2.3.0 {index}")),
        install("Install torchtext", "torchtext==0.18.0"),
    ];
    let without =
        remove("To keep your PyTorch, do without it, as with the packages `tokenizers` and `datasets`", "torchtext");
    Fix::new(steps).otherwise([without])
}

/// Each release of these is for one PyTorch, and pins it.
fn with_its_own_torch(adviser: &Adviser, name: &str) -> Fix {
    let pin = adviser.context.version_of(name).filter(|(version, _)| !version.contains(['+', 'd']));
    let pin = pin.map(|(version, _)| format!("=={version}")).unwrap_or_default();
    let mut wanted = adviser.candidate.libraries.iter().filter_map(|file| LibraryName::named(file)?.releases().pop());
    let driver = match wanted.next().as_deref() {
        Some("13") => ". That is for CUDA 13, which takes driver 580 or later",
        _ => "",
    };
    // The default index has no PyTorch with CUDA 13 for every processor, so one that is there stays.
    if driver.is_empty()
        && !adviser.candidate.libraries.is_empty()
        && adviser.torch_cuda().is_some_and(|cuda| cuda.major() > 12)
    {
        return Fix::manual(&format!(
            "Install the wheel of `{name}` for CUDA 13, which has `cu130` in its name, from its makers' releases, or use their image"
        ));
    }
    let again = [
        remove("Remove it, and the PyTorch that it was not built for", &format!("{name} torch torchvision torchaudio")),
        install(
            &format!("Install it again, which brings the PyTorch that it was built for{driver}"),
            &format!("{name}{pin}"),
        ),
    ];
    let compile = install(
        "In the folder of its source, delete `build` and compile it against this PyTorch",
        "--no-build-isolation -e .",
    );
    let is_from_source = adviser.line_has(&[".so: undefined"]) && !adviser.line_has(&["-packages"]);
    if is_from_source { Fix::new([compile]).otherwise(again) } else { Fix::new(again) }
}

fn flash_attention(adviser: &Adviser) -> Fix {
    let removal = remove("Remove it", "flash-attn");
    let without =
        Step::manual("Leave it out, and use PyTorch's own attention: `attn_implementation=\"sdpa\"` in Transformers");
    if adviser.on_windows() {
        let get = format!("Install a wheel of it whose name has {}, and your Python", wanted_build(adviser));
        return Fix::new([removal, Step::manual(&get)]).otherwise([without]);
    }
    // Its wheels from 2.8 on have the C++ strings that PyTorch has had since 2.7.
    let has_new_strings = adviser.line_has(&["_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx11"]);
    let is_old_torch =
        adviser.torch_release().map_or(has_new_strings, |release| ((2, 2)..(2, 7)).contains(&release.pair()));
    let flags = "--no-build-isolation --no-cache-dir";
    let mut compile = install(
        "Compile it against this PyTorch, which takes its CUDA's toolkit and an hour",
        &format!("{flags} flash-attn"),
    );
    compile.command = compile.command.map(|line| line.with_variable("FLASH_ATTENTION_FORCE_BUILD", "TRUE"));
    let first = if is_old_torch {
        install(
            "Install the last release with wheels for PyTorch 2.2 to 2.6",
            &format!("{flags} flash-attn==2.7.4.post1"),
        )
    } else {
        install(
            "Install it again, so that it fetches the wheel for the PyTorch that is there now",
            &format!("{flags} flash-attn"),
        )
    };
    // The wheel that it would fetch again is the one that needs a newer system.
    if adviser.candidate.id() == OsTooOld && !is_old_torch {
        return Fix::new([removal, compile]).otherwise([without]);
    }
    Fix::new([removal, first]).otherwise([compile])
}

/// Source: the requirements of PyTorch's wheels. Triton 3.0 goes with PyTorch 2.4, and each has gone up by one since.
pub fn triton(adviser: &Adviser) -> Fix {
    let minor = adviser.torch_release().filter(|release| release.major() == 2).map(|release| release.pair().1);
    let pin = minor.filter(|minor| (4..=10).contains(minor)).map(|minor| format!("==3.{}.*", minor - 4));
    if adviser.on_windows() {
        let table = if pin.is_none() { ": 3.2 for PyTorch 2.6, 3.3 for 2.7, 3.4 for 2.8, and so on" } else { "" };
        let description = format!("Install its port for Windows, in the release for your PyTorch{table}");
        return Fix::new([install(&description, &format!("--upgrade triton-windows{}", pin.unwrap_or_default()))]);
    }
    let restore = [
        remove("Remove the one that is there", "triton"),
        install("Ask for the installed PyTorch again, which brings the Triton that it is for", "torch"),
    ];
    if adviser.line_has(&["triton.ops"]) {
        // Arm has no wheel of that release.
        let older =
            (!adviser.has(ON_ARM)).then(|| install("Install the last Triton that has that part", "triton==3.1.0"));
        return Fix::new([install(
            "Upgrade the package that asks for it, which is mostly bitsandbytes",
            "--upgrade --no-deps bitsandbytes",
        )])
        .otherwise(older);
    }
    let upgrade = Step::manual("Upgrade the package that the traceback ends in, or PyTorch with its Triton");
    let on_windows = (!adviser.has(setting::LINUX))
        .then(|| Step::manual("On Windows, PyTorch brings none: install `triton-windows`"));
    Fix::new(restore).otherwise([upgrade].into_iter().chain(on_windows))
}

fn jax(adviser: &Adviser) -> Fix {
    let line = adviser.candidate.shown.first().map_or("", |line| line.excerpt.raw());
    if let Some(found) = pattern!(r"incompatible with jax version (\d[\d.]*\d)").captures(line) {
        let is_before_plugins = Version::parse(&found[1]).is_some_and(|own| own.triple() < (0, 4, 26));
        let wanted = match (adviser.on_windows() || adviser.context.other().is_some(), is_before_plugins) {
            (true, _) => format!("jax[cpu]=={}", &found[1]),
            (false, true) => format!("jax[cuda]=={} -f {JAX_WITH_CUDA}", &found[1]),
            (false, false) => format!("jax[cuda12]=={}", &found[1]),
        };
        return Fix::new([install("Install the jaxlib that this JAX is for", &wanted)]);
    } else if adviser.on_windows() {
        return Fix::new([install("Install both in one command; for a GPU, JAX needs WSL2", "--upgrade jax jaxlib")]);
    } else if adviser.context.other().is_some() {
        return Fix::manual("Install `jax`, `jaxlib` and the plugin for your GPU in the same version");
    }
    let parts = "jax jaxlib jax-cuda12-plugin jax-cuda12-pjrt jax-cuda13-plugin jax-cuda13-pjrt";
    let pin = "Install them in one command; if the program needs a certain release, add it, as in `jax[cuda12]==0.6.2`";
    Fix::new([remove("Remove all of JAX's parts", parts), install(pin, "jax[cuda12]")])
}

/// "PyTorch 2.5.1 and CUDA 12.4", as far as the text shows them.
fn wanted_build(adviser: &Adviser) -> String {
    let release = adviser.torch_release().map_or("your PyTorch".into(), |release| format!("PyTorch {release}"));
    let is_guess = adviser.context.described(torch::ID).is_some_and(|torch| torch.guessed);
    let cuda =
        adviser.torch_cuda().filter(|_| !is_guess).map_or("its CUDA".into(), |cuda| format!("CUDA {}", cuda.short()));
    if adviser.context.other().is_some() { release } else { format!("{release} and {cuda}") }
}

/// Their makers have a page of wheels for each PyTorch and CUDA.
pub fn from_makers(adviser: &Adviser) -> Fix {
    if adviser.module() == "mmcv" {
        let is_first = adviser.torch_release().is_some_and(|release| release.pair() < (1, 10))
            || adviser.line_has(&["is not compiled with GPU"])
            || adviser.has(programs::MMCV_1);
        let (description, wanted) = if is_first {
            (
                "Have that fetch the build of MMCV 1 for your PyTorch; add your project's version, if it asks for one",
                "mmcv-full",
            )
        } else {
            (
                "Have that fetch the build for your PyTorch; a project of MMCV 1, as with MMDetection 2, takes `mmcv-full`",
                "mmcv==2.1.0",
            )
        };
        return Fix::new([
            remove("Remove it", "mmcv mmcv-full mmcv-lite"),
            install("Install its makers' installer", "--upgrade openmim"),
            run(description, &format!("mim install --no-cache-dir {wanted}")),
        ])
        .otherwise([
            install(
                "It has none for a PyTorch after 2.4. To compile it, install the setuptools that it needs",
                "setuptools<80 wheel ninja",
            ),
            install(
                "Compile it, with the toolkit of PyTorch's CUDA in `CUDA_HOME`",
                &format!("--no-build-isolation --no-cache-dir --no-binary :all: --no-deps {wanted}"),
            ),
        ]);
    }
    let names = "torch_scatter torch_sparse torch_cluster torch_spline_conv";
    let (version, note) = match labelled_torch(adviser) {
        Some(version) => (version, ""),
        None => match adviser.torch_release().zip(adviser.torch_cuda()) {
            Some((release, cuda)) => (
                format!("{release}+cu{}", cuda.short().replace('.', "")),
                "; if `torch.version.cuda` gives another CUDA, put that into the address",
            ),
            None => (
                "2.8.0+cu128".into(),
                "; put what `torch.__version__` gives in place of 2.8.0+cu128, or `+cpu` for a build without CUDA",
            ),
        },
    };
    let page = format!("--no-cache-dir {names} -f https://data.pyg.org/whl/torch-{version}.html");
    let description = format!("Install those for your PyTorch{note}");
    Fix::new([remove("Remove PyG's compiled packages", &format!("{names} pyg_lib")), install(&description, &page)])
}

pub fn compile_again(adviser: &Adviser) -> Fix {
    let flags = "--force-reinstall --no-deps --no-cache-dir --no-build-isolation";
    let how = format!("Compile it again against {}, with that toolkit in `CUDA_HOME`", wanted_build(adviser));
    let how = if adviser.context.other().is_some() { "Compile it again against your PyTorch".into() } else { how };
    let in_source = install(
        &format!("{how}. Do so in the folder of its source, after deleting `build` and its compiled files"),
        &format!("{flags} ."),
    );
    let Some(package) = adviser.speaker.filter(|package| !speaker::is_engine(*package)) else {
        let as_wheel = "If it came as a wheel, take one for that PyTorch, or go back to the PyTorch that the application installs \
                        itself, by running its installer again. PyG has its wheels at https://data.pyg.org/whl";
        return Fix::new([in_source]).otherwise([Step::manual(as_wheel)]);
    };
    let name = package.module().trim_start_matches('_').replace('_', "-");
    let wheel = Step::manual(&format!(
        "Install a wheel of `{name}` that is built for {} and for your card, or remove it if it is optional",
        wanted_build(adviser)
    ));
    match name.as_str() {
        "mamba-ssm" | "causal-conv1d" => {
            let again = |description| install(description, &format!("{flags} {name}"));
            let force = if name == "mamba-ssm" { "MAMBA_FORCE_BUILD" } else { "CAUSAL_CONV1D_FORCE_BUILD" };
            let compile = [adviser.set("Have it compiled, in place of a wheel", force, "TRUE"), again("Install it")];
            Fix::new([again("Install it again for this PyTorch")]).otherwise(compile)
        }
        _ if adviser.on_windows() => Fix::new([wheel]).otherwise([in_source]),
        _ => Fix::new([in_source]).otherwise([wheel]),
    }
}
