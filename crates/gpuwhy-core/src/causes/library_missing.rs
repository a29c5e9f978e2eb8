use crate::advice::installer;
use crate::causes::library_common;
use crate::facts::Install;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, LibraryFaultKind, MachineFault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::text::{code_list, unique};
use crate::vendors::nvidia::builds::{add_on, wheel_names, wheels};
use crate::vendors::nvidia::driver_install::install_driver;
use crate::vendors::nvidia::libraries::{driver_name, is_cuda};
use crate::vendors::nvidia::{containers, dlls};

pub const CAUSE: Cause = Cause {
    id: CauseId::LibraryMissing,
    title: "A library that the build needs is not installed",
    meaning: "gpuwhy followed the framework's own search, then looked in the environment and in the usual places of CUDA \
        toolkits, and found the library nowhere. A plain `pip install tensorflow` brings none of NVIDIA's libraries.",
    advice: "Install the framework with its CUDA extra, which needs no toolkit on the system. If you keep CUDA in an \
        unusual place, set `CUDA_HOME` and gpuwhy will look there.",
    area: Area::Libraries,
    check,
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    NOT_FOUND [
        "{w} -> not found", "{w}: No such file or directory", "{w} is missing", "cannot {find|load} {w}",
        "Failed to {load|open}{| library} {w}", "Could not load {w}. The GPU version", "Unable to load {library|DLL|shared library} {w}",
        "{w}: cannot open shared", "Could not {load dynamic|dlopen|load} library {w}",
        // glibc's words in German, French, Spanish, Italian and Dutch.
        "{w}: {Kann die Shared-Object-Datei|Ne peut ouvrir le fichier d'objet|no se puede abrir el fichero del objeto}",
        "{w}: {impossibile aprire il file oggetto|kan gedeeld objectbestand}",
        "Couldn't open CUDA library {w}", "Could not {locate|find} {w}", "dlerror: {w} not found",
        "{w} which is missing", "Library {w} is not found or cannot be loaded", "{w} => not found",
        "CuPy failed to load {w}", "Failure finding {w}", "Unable to load any of { {w}",
        "{w} not found in the system path", "Library not loaded: @rpath/{w}", "{w}.[0-9]{|.[0-9]} not found in the system path",
        "Could not find {the DLL(s)|module} {w}", "cannot proceed because {w} was not found",
    ].keeps(|name| [".so", ".dll", ".dylib"].iter().any(|ending| name.contains(ending)));
    /// The file is there, and something that it needs is not.
    DEPENDENCY_NOT_FOUND [
        "[WinError {126|127}]…Error loading {w}", "{w} or one of its dependencies",
        "LoadLibrary failed with error {126|127}~~~when trying to load {w}",
    ];
    TF_CANNOT_LOAD ["Could not {load dynamic|dlopen} library {w}", "Couldn't open CUDA library {w}"];
    ORT_CANNOT_LOAD ["providers_cuda.so with error: {w}"];
    TENSORRT_CANNOT_LOAD ["providers_tensorrt.so with error: {w}", "library libnvinfer~; dlerror: {w}"];
    DLL_LOAD_FAILS [
        "cupy…DLL load failed", "DLL load failed…Failed to import CuPy",
        "DLL load failed…Failed to load the native TensorFlow runtime",
        "DLL load failed while importing {_pywrap_tensorflow|onnxruntime_pybind11_state|_C:}",
        "pywrap_tensorflow_internal…DLL load failed", "Cannot load onnxruntime.capi. Error: DLL load failed",
    ];
    /// JAX's name for the library.
    JAX_CANNOT_LOAD ["Unable to load {w}", "The {w} library was not found"];
}

fn check(case: &Case) -> Vec<Fault> {
    driver(case).into_iter().chain(framework(case)).collect()
}

fn driver(case: &Case) -> Option<Fault> {
    let summary = format!("the driver's library, `{}`, is not installed", driver_name(case.os()));
    let fault = case.machine_fault(MachineFault::LibraryMissing, summary)?;
    let module =
        case.facts.host.module.value().map(|version| format!("the kernel module is loaded, version {version}"));
    let from_host = case.facts.host.runtime().map(|runtime| vec![containers::give_library(runtime)]);
    Some(fault.evidence(module).fix(from_host.unwrap_or_else(|| install_driver(case, " with its compute libraries"))))
}

fn framework(case: &Case) -> Option<Fault> {
    let (install, faults) = (case.install?, case.library_faults(LibraryFaultKind::Missing));
    let names: Vec<&str> = faults.iter().map(|fault| fault.name).collect();
    let (release, verb) = (case.packages.release_title(install), if names.len() == 1 { "is" } else { "are" });
    let summary = format!("{release} needs {}, which {verb} not installed", code_list(&names));
    Some(library_common::fault_of(CAUSE.id, case, &faults, summary)?.with_fix(install_libraries(case, install, &names)))
}

fn install_libraries(case: &Case, install: &Install, names: &[&str]) -> Fix {
    let (cuda, system): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| is_cuda(name));
    if !system.is_empty()
        && !cuda.is_empty()
        && let Some(step) = add_on::with_extra(case, install)
    {
        return Fix::new([step]);
    }
    // An installer does nothing for a wheel that it has on record, even if its files are gone.
    let wheel = |name: &str| wheel_names::installed(case, name);
    let (recorded, absent): (Vec<&str>, Vec<&str>) = cuda.iter().partition(|name| wheel(name).is_some());
    let mut steps = unique(recorded.iter().filter_map(|name| Some(installer::reinstall(case, wheel(name)?))));
    let (mut replaces, mut otherwise) = (false, Vec::new());
    if !absent.is_empty() {
        let fix = wheels::libraries(case, install, &absent);
        replaces = fix.replaces;
        otherwise = if steps.is_empty() && !replaces { fix.otherwise } else { Vec::new() };
        steps.extend(fix.steps);
    } else if !recorded.is_empty() {
        steps.extend(wheels::after_reinstall(case, install, &recorded));
    }
    if !system.is_empty() {
        let usual = format!("Install your distribution's package that has {}", code_list(&system));
        let packaged = Step::manual(case.about(install.name).builds.other_libraries.unwrap_or(&usual));
        steps.extend(dlls::obtain(case, &system).unwrap_or(vec![packaged]));
    }
    Fix { replaces, otherwise, ..Fix::new(steps) }
}
