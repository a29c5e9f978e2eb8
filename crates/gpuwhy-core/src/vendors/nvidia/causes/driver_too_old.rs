use crate::advice::search_path;
use crate::facts::Runtime;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, LibraryFaultKind, MachineFault};
use crate::report::{Area, CauseId, Fix, Safety, Step};
use crate::vendors::nvidia::architectures::{Support, support};
use crate::vendors::nvidia::driver_facts::{found_through, is_compat};
use crate::vendors::nvidia::driver_install::install_driver;
use crate::vendors::nvidia::{architectures, builds, codes, compat, drivers, products};

pub const CAUSE: Cause = Cause {
    id: CauseId::DriverTooOld,
    title: "The driver is older than the build's CUDA",
    meaning: "A driver runs programs built with its own CUDA or an older one. From CUDA 11 on only the major version \
        counts, so a CUDA 12.9 wheel works on a driver for which `nvidia-smi` says 12.2. The exception is code that \
        the driver has to compile from PTX, which may not be newer than the driver. NVIDIA's `cuda-compat` package \
        lifts the limit on data-centre cards only; other cards answer it with error 804.",
    advice: "Upgrade the driver, or install a build for an older CUDA.",
    area: Area::Driver,
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    /// The driver's CUDA, in its own notation, where it is given.
    TOO_OLD [
        "Found CUDA driver version~but JAX", "please update your driver to a newer version",
        "driver on your system is too old{ (found version {v}|}", "unsatisfied condition: cuda>=",
        "requires NVIDIA Driver Release…but version", "was built for NVIDIA Driver Release…{UNAVAILABLE|not available}",
        "API call is not supported in the installed CUDA driver", "cudaErrorCallRequiresNewerDriver",
        "undefined symbol: {cuDeviceGetUuid|cuDevicePrimaryCtx|cuGetProcAddress|cuTensorMapEncode}",
    ].means("the driver is older than the CUDA that the program was built with");
    COMPAT_REFUSED [
        "forward compatibility was attempted on non supported HW", "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
        "cudaErrorCompatNotSupportedOnDevice",
    ].codes(&[codes::COMPAT_REFUSED]);
    INSUFFICIENT [
        "driver version is insufficient for CUDA runtime", "cudaErrorInsufficientDriver",
        "CUDA_ERROR_INSUFFICIENT_DRIVER",
    ].codes(&[codes::INSUFFICIENT_DRIVER]);
    PTX_TOO_NEW [
        "PTX was compiled with an unsupported toolchain", "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        "cudaErrorUnsupportedPtxVersion",
    ].codes(&[codes::UNSUPPORTED_PTX]);
}

fn check(case: &Case) -> Option<Fault> {
    let fault = too_new_library(case).or_else(|| too_new_build(case)).or_else(|| missing_function(case));
    if fault.is_none() && case.machine.assumed && case.needs_nvidia() {
        return compat_in_image(case).or_else(|| too_new_gpu(case));
    }
    fault
}

fn too_new_library(case: &Case) -> Option<Fault> {
    let summary = "a CUDA library that is newer than the driver is loaded, and this GPU does not allow that";
    let library = case.machine.libcuda.found()?;
    let fault = case.machine_fault(MachineFault::TooOld, summary)?.evidence([found_through(library)]);
    let (fault, needed, removal) = if is_compat(case.facts, library) {
        (fault.evidence([ONLY_DATA_CENTRE]), library.version.as_ref(), Some(compat::stop_using(case, library)))
    } else {
        let removal = search_path::remove(case, &library.path, &library.found_by);
        (fault.alternatives(&[CauseId::DriverLibraryMismatch]), None, removal)
    };
    let which = needed.map_or(" in a newer version".into(), |version| format!(" {} or later", version.major()));
    let module = search_path::blame_module(case, &library.found_by);
    Some(fault.evidence(module).fix(install_driver(case, &which)).otherwise(removal))
}

fn missing_function(case: &Case) -> Option<Fault> {
    let fault = *case.library_faults(LibraryFaultKind::OldDriver).first().filter(|_| !case.machine.assumed)?;
    let summary = format!("{} needs a function that this driver does not have", case.title());
    let upgrade = install_driver(case, " in its newest version");
    Some(Fault::new(CAUSE.id, fault.effect, summary).evidence(&fault.evidence).fix(upgrade))
}

const ONLY_DATA_CENTRE: &str = "`cuda-compat` lends a newer CUDA to an older driver on data-centre cards only";

/// The fault of an image on an assumed machine. NVIDIA's runtime puts the image's `cuda-compat` first wherever the
/// host's driver is of an older branch. Apptainer does not.
fn compat_in_image(case: &Case) -> Option<Fault> {
    let container = case.facts.host.inside.as_ref().filter(|container| container.runtime != Runtime::Apptainer)?;
    let compat = container.compat.as_ref()?;
    let (driver, gpu) = (case.machine.version.as_ref()?, &case.machine.gpus.first()?.name);
    if driver.major() >= compat.major() || !products::is_geforce(gpu) {
        return None;
    }
    let summary =
        format!("the image's `cuda-compat` {compat} is used on driver {driver}, and {gpu} does not allow that");
    let fault = Fault::new(CAUSE.id, case.reactions.no_device, summary)
        .evidence([ONLY_DATA_CENTRE, "CUDA then gives error 804"])
        .fix([compat::remove_from_image(container.runtime, "/usr/local/cuda/compat")]);
    Some(fault.otherwise(install_driver(case, &format!(" {} or later", compat.major()))))
}

fn too_new_build(case: &Case) -> Option<Fault> {
    let install = case.cuda_install()?;
    let (build, driver, gpu) = (install.cuda()?, case.machine.cuda.as_ref()?, case.machine.capability());
    let code = install.code.value().zip(gpu);
    let from_ptx = code.is_some_and(|(code, gpu)| support(code, gpu, Some(build)) == Support::Compiled);
    let (effect, needed, why) = if !driver.runs(build) {
        (case.reactions.old_driver, drivers::oldest_for(build), None)
    } else if from_ptx && driver.pair() < build.pair() {
        let why = "it has only PTX for this GPU, and a driver cannot compile PTX that is newer than itself";
        (Effect::FailsOnWork, drivers::first_of(build.pair()), Some(why))
    } else {
        return None;
    };
    let name = case.machine.version.as_ref().map_or("the driver".into(), |version| format!("driver {version}"));
    let (title, cuda) = (case.packages.release_title(install), build.short());
    let summary = format!("{title} is built with CUDA {cuda}, and {name} runs only up to CUDA {driver}");
    let needs = needed.as_ref().map(|needed| format!("it needs driver {needed} or later"));
    let fault = Fault::new(CAUSE.id, effect, summary).evidence(why).evidence(needs);
    let older = builds::replace(case, install.name);
    if let Some(last) = gpu.and_then(architectures::last_driver)
        && needed.as_ref().is_some_and(|needed| needed.major() > last)
    {
        return Some(fault.evidence([format!("NVIDIA's last driver for this GPU is {last}")]).with_fix(older));
    }
    let which = needed.map_or(" in its newest version".into(), |needed| format!(" {needed} or later"));
    let upgrade = Fix::new(install_driver(case, &which));
    if let Some(add_on) = builds::add_on::tied_to(case, install).next() {
        let other = case.packages.title(add_on.name);
        let both = format!(
            "Install a build of {other} for CUDA {}, with the {} that it requires",
            driver.major(),
            case.title()
        );
        let tied = format!("{other} is built with that CUDA too, so another {} alone would not help", case.title());
        return Some(fault.evidence([tied]).with_fix(upgrade.otherwise([Step::manual(&both)])));
    }
    let avoids_it = matches!(older.safety, Safety::Environment | Safety::Project)
        && older.steps.iter().all(|step| step.command.is_some());
    if install.native.is_some() && !avoids_it {
        return Some(fault.with_fix(upgrade.otherwise(older.steps)));
    }
    Some(fault.with_fix(if avoids_it { Fix { otherwise: older.steps, replaces: true, ..upgrade } } else { upgrade }))
}

/// A real driver that lists a GPU supports it, but an assumed pair can be one that does not exist.
fn too_new_gpu(case: &Case) -> Option<Fault> {
    let first = architectures::first_cuda(case.machine.capability()?);
    let needed = drivers::first_of(first)?;
    let summary = format!("the assumed driver is older than this GPU, whose generation came with driver {needed}");
    (case.machine.cuda.as_ref()?.pair() < first)
        .then(|| Fault::warning(CAUSE.id, summary).fix(install_driver(case, &format!(" {needed} or later"))))
}

fn remedy(case: &Case) -> Option<Fix> {
    if let Some(fault) = too_new_build(case) {
        return Some(fault.fix);
    }
    let older = Step::manual("Install a build for an older CUDA");
    Some(Fix::new(install_driver(case, " in its newest version")).otherwise([older]))
}
