//! Faults of CUDA's libraries.

use crate::analysis::explain::candidate::{Candidate, Causes, from_message};
use crate::analysis::explain::context::Context;
use crate::causes::{library_broken, library_missing, library_not_on_path, library_shadowed, library_version_mismatch};
use crate::logs::{Log, Match, setting};
use crate::package_id::PackageId;
use crate::packages::{jax, onnxruntime, tensorflow, torch};
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::text::{code_list, file_name, parent, unique};
use crate::vendors::nvidia::causes::{devices_hidden, driver_stuck, driver_too_old};
use crate::vendors::nvidia::library_names::LibraryName;
use crate::vendors::nvidia::{libraries, messages as nvidia_messages};
use crate::version::Version;

pub fn candidates<'a>(context: &Context<'a>) -> Vec<Candidate<'a>> {
    let rules = [damaged, too_old, lacks_symbol, own_file, not_found];
    let mut found: Vec<_> = rules.iter().filter_map(|rule| rule(context)).collect();
    if found.is_empty() {
        found.extend(unnamed(context));
    }
    found
}

pub fn missing_driver_library(log: &Log) -> Option<&Match> {
    let driver = ["libcuda.so.1", "nvcuda.dll", "libnvidia-ml.so.1", "libnvidia-ml.so", "libcuda.dylib"];
    log.all(library_missing::NOT_FOUND).iter().find(|line| driver.contains(&file_name(line.value(0))))
}

/// The framework that a line about a library comes from, where the line itself says so.
fn speaker(log: &Log, line: &Match) -> Option<PackageId> {
    let names = |message| log.all(message).iter().any(|other| other.value(0) == line.value(0));
    let provider =
        names(library_missing::ORT_CANNOT_LOAD) || line.says(&["which is missing"]) && log.has(onnxruntime::SPEAKS);
    // JAX had TensorFlow's loader in it until 0.4.
    let tensorflow = names(library_missing::TF_CANNOT_LOAD)
        && !log.all(jax::SPEAKS).iter().any(|line| line.says(&["org_tensorflow"]));
    provider.then_some(onnxruntime::ID).or(tensorflow.then_some(tensorflow::ID))
}

fn not_found<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let lines = || log.all(library_missing::NOT_FOUND).iter();
    let for_tensorrt = |line: &Match| {
        let names = |message| log.all(message).iter().any(|other| other.value(0) == line.value(0));
        names(library_missing::TENSORRT_CANNOT_LOAD) && !names(library_missing::ORT_CANNOT_LOAD)
    };
    let named = lines().filter_map(|line| Some((LibraryName::named(line.value(0))?, line)));
    let optional = |(library, line): &(LibraryName, &Match)| {
        let plugin =
            library.family == "cupti" || library.file.starts_with("libnccl-") || library.file.contains("_rdma");
        // "Could not load" is also said of a file that was found.
        let found = [library_shadowed::SYMBOL_MISSING, library_broken::DAMAGED]
            .iter()
            .flat_map(|message| log.all(message))
            .any(|other| file_name(other.value(0)) == library.file);
        found || (plugin || for_tensorrt(line)) && !line.raised
    };
    let mut missing: Vec<(LibraryName, &Match)> = named.filter(|one| !optional(one)).collect();
    if let Some(link) =
        lines().find(|line| file_name(line.value(0)) == "libcuda.so").filter(|_| missing_driver_library(log).is_none())
    {
        let step = library_not_on_path::give_short_name(context.has(setting::WSL));
        let summary = "a library asks for the driver as `libcuda.so`, and the loader finds nothing of that name";
        return Some(Candidate::new(&[LibraryNotOnPath], summary).show([link]).crash().fix([step]));
    }
    // What ends the program comes before what a bystander missed at import.
    if missing.iter().any(|(_, line)| speaker(context.log, line) != Some(tensorflow::ID))
        && context.is_bystander(tensorflow::ID)
    {
        missing.retain(|(_, line)| speaker(context.log, line) != Some(tensorflow::ID));
    }
    let (library, line) = missing.first()?;
    let files = unique(missing.iter().map(|(library, _)| library.file));
    let (causes, reason, supporting) = why_not_found(context, &missing);
    let of = speaker(context.log, line).or(context.main());
    let who = of.map_or("the program", |name| PACKAGES.title(name));
    let shown = code_list(files.iter().take(3))
        + &(if files.len() > 3 { format!(", and {} more", files.len() - 3) } else { String::new() });
    let releases =
        missing.iter().map(|(library, _)| library.releases()).filter(|list| !list.is_empty()).min_by_key(Vec::len);
    let wanted = match (&releases, &library.suffix) {
        (Some(releases), _) => format!("CUDA {}", releases.join(" or ")),
        (None, Some(suffix)) if library.family == "cudnn" => format!("cuDNN {suffix}"),
        _ => format!("`{}`", library.file),
    };
    let folder = supporting.map(|listed| parent(listed.value(0))).filter(|folder| folder.starts_with('/'));
    let step = match folder {
        Some(folder) if causes == [LibraryNotOnPath] => library_not_on_path::put_on_path(folder),
        _ => library_missing::obtain(library.file, &wanted, who),
    };
    let found = Candidate::new(causes, format!("{who} does not find {shown}"))
        .show(missing.iter().map(|(_, line)| *line).take(2))
        .show_first(log, &[tensorflow::SKIPS_GPU, onnxruntime::PROVIDER_FAILS])
        .show(supporting)
        .because(releases.map(|_| format!("the name belongs to {wanted}, and no other version will do")))
        .because(reason)
        .fix([step]);
    // TensorFlow and ONNX Runtime go on without the GPU; cuDNN and the loader end the program.
    let goes_on = speaker(context.log, line).is_some() || line.says(&["=> not found"]);
    Some(Candidate { of, crashes: !goes_on, ..found })
}

/// The causes, the reason for their order, and the line that gives that reason.
fn why_not_found<'a>(
    context: &Context<'a>,
    missing: &[(LibraryName, &'a Match)],
) -> (Causes, Option<String>, Option<&'a Match>) {
    let log = context.log;
    let files = |message| log.all(message).iter().filter_map(|line| Some((LibraryName::named(line.value(0))?, line)));
    let same_file = |library: &LibraryName| {
        missing.iter().any(|(one, _)| library.file == one.file || library.file.starts_with(&format!("{}.", one.file)))
    };
    if let Some((_, line)) = files(setting::LIBRARY_LISTED).find(|(library, _)| same_file(library)) {
        return (&[LibraryNotOnPath], Some("the file is on the disk".into()), Some(line));
    }
    let toolkit = context.toolkit().or_else(|| {
        let torch = context.described(torch::ID).filter(|one| !one.guessed)?;
        Some((torch.cuda?.0, torch.version.1))
    });
    let fits = |cuda: &Version| missing.iter().filter_map(|(library, _)| library.belongs_to(cuda.pair())).min();
    let other_version = |library: &LibraryName| {
        let major = |library: &LibraryName| library.suffix.as_ref().map(Version::major);
        missing
            .iter()
            .any(|(one, _)| one.family == library.family && major(library).is_some() && major(one) != major(library))
    };
    if let Some((cuda, line)) = toolkit.as_ref().filter(|(cuda, _)| fits(cuda) == Some(false)) {
        return (&[LibraryVersionMismatch], Some(format!("what is installed is CUDA {}", cuda.short())), Some(line));
    } else if let Some((library, line)) = files(setting::LIBRARY_LISTED).find(|(library, _)| other_version(library)) {
        return (&[LibraryVersionMismatch], Some(format!("what is installed is `{}`", library.file)), Some(line));
    }
    let wheel = log.all(setting::LISTED_PACKAGE).iter().find(|line| {
        missing.iter().any(|(library, _)| {
            let numbered = library.family != "cudnn"
                && library.belongs_to((if line.value(0).ends_with("-cu11") { 11 } else { 12 }, 8)) != Some(false);
            let same =
                numbered || library.suffix.as_ref().map(Version::major) == line.version(1).map(|one| one.major());
            libraries::is_wheel_of(line.value(0), library.file) && same
        })
    });
    let versions = log.all(nvidia_messages::SOME_CUDA).iter().filter_map(|line| Some((line.version(0)?, line)));
    let reported =
        versions.filter(|(cuda, _)| (7..20).contains(&cuda.major())).find(|(cuda, _)| fits(cuda) == Some(false));
    let only = |families: &[&str]| missing.iter().all(|(library, _)| families.contains(&&*library.family));
    let others_open = files(tensorflow::LIBRARY_OPENED).next().map(|(_, line)| line);
    match toolkit.filter(|(cuda, _)| fits(cuda) == Some(true)) {
        _ if wheel.is_some() => {
            (&[LibraryNotOnPath, LibraryBroken], Some("the package that holds it is installed".into()), wheel)
        }
        _ if only(&["zlib"]) => {
            (&[LibraryMissing], Some("cuDNN 8 needs zlib on Windows, and does not bring it".into()), None)
        }
        Some((cuda, line)) => (
            &[LibraryNotOnPath, LibraryMissing],
            Some(format!("CUDA {} is installed, and has such a file", cuda.short())),
            Some(line),
        ),
        None if let Some((cuda, line)) = reported => (
            &[LibraryVersionMismatch, LibraryMissing, LibraryNotOnPath],
            Some(format!("the text speaks of CUDA {}", cuda.short())),
            Some(line),
        ),
        None if only(&["cudnn"]) => (
            &[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch],
            Some("cuDNN is not part of the CUDA toolkit".into()),
            None,
        ),
        None if others_open.is_some() => (
            &[LibraryVersionMismatch, LibraryMissing, LibraryNotOnPath],
            Some("other CUDA libraries do load".into()),
            others_open,
        ),
        None => (&[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch], None, None),
    }
}

/// A library did not load, and the message does not give its file.
fn unnamed<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let wheels = log.all(setting::LISTED_PACKAGE).iter().find(|line| line.value(0).starts_with("nvidia-cu"));
    let causes: Causes = if wheels.is_some() {
        &[LibraryNotOnPath, LibraryShadowed]
    } else {
        &[LibraryMissing, LibraryNotOnPath, LibraryVersionMismatch, LibraryShadowed]
    };
    if let Some(line) = log.all(library_missing::JAX_CANNOT_LOAD).iter().find(|line| {
        ["cudnn", "cublas", "cufft", "cusolver", "cusparse", "cupti"].contains(&&*line.value(0).to_lowercase())
    }) {
        // JAX finds its wheels by itself, unless another copy of something that they need comes first.
        let causes: Causes = if wheels.is_some() {
            &[LibraryShadowed, LibraryNotOnPath]
        } else {
            &[LibraryShadowed, LibraryMissing, LibraryNotOnPath]
        };
        let causes: Causes = if wheels.is_none() && line.value(0) != "cuSPARSE" {
            &[LibraryMissing, LibraryNotOnPath, LibraryShadowed]
        } else {
            causes
        };
        return Some(
            Candidate::new(causes, format!("JAX cannot load {}", line.value(0))).show([line]).show(wheels).of(jax::ID),
        );
    }
    let some = |message, name: PackageId| {
        let summary = format!("{} cannot load one of CUDA's libraries, and does not say which", PACKAGES.title(name));
        Some(from_message(log, message, causes, &summary)?.show(wheels).of(name))
    };
    let provider =
        log.all(library_missing::DEPENDENCY_NOT_FOUND).iter().find(|line| line.value(0).contains("providers_cuda"));
    let provider = provider.map(|line| {
        Candidate::new(causes, "ONNX Runtime's CUDA provider needs a library that is not found")
            .show([line])
            .of(onnxruntime::ID)
    });
    let no_driver = missing_driver_library(log).is_some();
    provider
        .or_else(|| some(tensorflow::SKIPS_GPU, tensorflow::ID).filter(|_| !no_driver))
        .or_else(|| {
            some(onnxruntime::PROVIDER_FAILS, onnxruntime::ID).filter(|_| {
                !no_driver
                    && log
                        .any(&[devices_hidden::NO_DEVICE, driver_too_old::INSUFFICIENT, driver_stuck::UNKNOWN_ERROR])
                        .is_none()
            })
        })
        .or_else(|| {
            from_message(
                log,
                library_not_on_path::SUBLIBRARY_FAILS,
                &[LibraryNotOnPath, LibraryMissing, LibraryShadowed],
                "a part of cuDNN or cuBLAS does not load",
            )
            .map(Candidate::crash)
        })
        .or_else(|| {
            from_message(
                log,
                library_missing::DLL_LOAD_FAILS,
                &[LibraryMissing, LibraryVersionMismatch, LibraryNotOnPath],
                "Windows does not find a DLL that the framework needs, and does not say which",
            )
            .map(Candidate::crash)
        })
}

fn is_frameworks(path: &str) -> bool {
    let own = [
        "libtorch",
        "libc10",
        "torch_",
        "c10",
        "libtensorflow",
        "_pywrap_tensorflow",
        "libonnxruntime",
        "onnxruntime_",
        "libshm",
    ];
    own.iter().any(|start| file_name(path).starts_with(start))
}

/// One of the framework's own files does not load.
fn own_file<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let gone = |line: &&Match| {
        ["libtorch_global_deps", "libtorch_cpu", "libtensorflow_framework"]
            .iter()
            .any(|own| line.value(0).contains(own))
    };
    if let Some(line) = log.all(library_missing::NOT_FOUND).iter().find(gone) {
        let summary = format!("the framework's own file `{}` is not found", file_name(line.value(0)));
        return Some(Candidate::new(&[PackageBroken, CompanionMismatch], summary).show([line]).crash());
    }
    let line =
        log.all(library_missing::DEPENDENCY_NOT_FOUND).iter().find(|line| line.value(0).contains("torch/lib"))?;
    let causes: Causes = if line.says(&["WinError 127"]) {
        &[LibraryShadowed, LibraryVersionMismatch]
    } else {
        &[LibraryMissing, PackageBroken]
    };
    let summary =
        format!("`{}` is there, but a DLL that it needs is missing or of another version", file_name(line.value(0)));
    Some(Candidate::new(causes, summary).show([line]).of(torch::ID).crash())
}

fn damaged<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let ours = |line: &&Match| {
        LibraryName::named(line.value(0)).is_some()
            || is_frameworks(line.value(0))
            || ["libcuda.so", "libnvidia", "torch/lib"].iter().any(|part| line.value(0).contains(part))
    };
    let line = context.log.all(library_broken::DAMAGED).iter().find(ours)?;
    let causes: Causes = if is_frameworks(line.value(0)) { &[PackageBroken, LibraryBroken] } else { &[LibraryBroken] };
    let found =
        Candidate::new(causes, format!("`{}` is found, but cannot be loaded", file_name(line.value(0)))).show([line]);
    Some(Candidate { of: speaker(context.log, line), ..found })
}

fn lacks_symbol<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let cuda_symbol = |line: &Match| {
        line.says(&["symbol: cu", "symbol: nccl", "symbol: nv", "symbol: __nv", "version libcu", "version libnv"])
    };
    let ours = |line: &&Match| LibraryName::named(line.value(0)).is_some() || cuda_symbol(line);
    let line = context
        .log
        .all(library_shadowed::SYMBOL_MISSING)
        .iter()
        .find(ours)
        .filter(|_| !context.has(driver_too_old::TOO_OLD))?;
    let summary = format!("`{}` is loaded together with a CUDA library of another version", file_name(line.value(0)));
    Some(Candidate::new(&[LibraryShadowed, LibraryVersionMismatch], summary).show([line]).crash())
}

fn too_old<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    if let Some(line) = log.first(library_version_mismatch::CUDNN_OLDER) {
        let version = |index| {
            line.version(index).map(|one| if one.part(1).is_none() { Version::from_cudnn(one.major()) } else { one })
        };
        let (loaded, built) = (version(0)?, version(1)?);
        let fitting = |line: &&Match| {
            line.value(0).contains("cudnn")
                && line.version(1).is_some_and(|one| one.major() == built.major() && one.pair() >= built.pair())
        };
        let good = log.all(setting::LISTED_PACKAGE).iter().find(fitting);
        let causes: Causes =
            if good.is_some() { &[LibraryShadowed] } else { &[LibraryVersionMismatch, LibraryShadowed] };
        let summary =
            format!("cuDNN {loaded} is loaded, and the build needs {} or a later {}.x", built.short(), built.major());
        return Some(Candidate::new(causes, summary).show([line]).show(good).crash());
    }
    let torch = from_message(
        log,
        library_shadowed::TORCH_CUDNN_DIFFERS,
        &[LibraryShadowed],
        "another cuDNN is found before the one that came with the framework",
    );
    torch.map(Candidate::crash).or_else(|| {
        let line = log.first(library_version_mismatch::JAX_FINDS_OLDER)?;
        let summary = format!("JAX finds an older {} than it was built with", line.value(0));
        Some(Candidate::new(&[LibraryVersionMismatch, LibraryShadowed], summary).show([line]).of(jax::ID))
    })
}
