use crate::advice::{search_path, system};
use crate::facts::{DriverLibrary, FoundBy, NvmlError, Runtime};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::vendors::nvidia::driver_facts::versions_differ;
use crate::vendors::nvidia::surroundings::is_the_images;
use crate::vendors::nvidia::{codes, compat, containers};

pub const CAUSE: Cause = Cause {
    id: CauseId::DriverLibraryMismatch,
    title: "The kernel module and the driver's libraries are different versions",
    meaning: "The driver has two halves, which have to be the same version. An upgrade replaces the libraries at once, but \
        the old module stays in the kernel until the next start. `nvidia-smi` then says \"Driver/library version \
        mismatch\", and CUDA gives error 803 or 804.",
    advice: "Restart. If that does not help, two drivers are installed (a package and a `.run` file, or one inside a \
        container), and one has to go.",
    area: Area::Driver,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    VERSIONS_DIFFER [
        "Driver/library version mismatch", "does not match DSO version", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
        "cudaErrorSystemDriverMismatch", "unsupported display driver / cuda driver combination", "NVRM: API mismatch",
        "NVMLError_LibRmVersionMismatch",
    ].means("the driver's kernel module and its libraries are different versions").codes(&[codes::DRIVER_MISMATCH]);
}

fn check(case: &Case) -> Vec<Fault> {
    let Some(library) = case.machine.libcuda.found() else { return Vec::new() };
    if library.compat
        && let Some(fault) = unfit_compat(case, library)
    {
        return vec![fault];
    }
    if !library.compat
        && is_the_images(case.facts, library)
        && let Some(fault) = in_image(case, library)
    {
        return vec![fault];
    }
    let works = case.machine.works() && case.needs_nvidia();
    let fault = match case
        .machine_fault(MachineFault::Mismatch, "the driver's kernel module and its libraries are different versions")
    {
        Some(fault) => fault,
        None if works && (nvml_objects(case) || versions_differ(case.facts, library)) => {
            Fault::new(CAUSE.id, Effect::None, "CUDA starts, but parts of the driver are different versions")
                .evidence(&case.machine.evidence)
        }
        None => return Vec::new(),
    };
    let version = library.version.as_ref().map(|version| format!("version {version}, ")).unwrap_or_default();
    let fault = fault
        .evidence(case.facts.host.module.value().map(|version| format!("the kernel module is version {version}")))
        .evidence([format!("the library is {version}{}, found through {}", library.file, library.found_by.describe())])
        .evidence(search_path::blame_module(case, &library.found_by));
    vec![fault.fix(search_path::remove(case, &library.path, &library.found_by))]
}

/// `cuda-compat` serves only drivers that are older than itself, and not every one of those. No restart changes that.
fn unfit_compat(case: &Case, library: &DriverLibrary) -> Option<Fault> {
    if nvml_objects(case) {
        return None;
    }
    let summary = "the `libcuda` of `cuda-compat` is loaded in place of the driver's own, and does not fit this driver";
    let fault = case
        .machine_fault(MachineFault::Mismatch, summary)?
        .evidence([format!("{} is found through {}", library.file, library.found_by.describe())])
        .evidence(case.machine.version.as_ref().map(|version| format!("the driver is {version}")))
        .evidence(search_path::blame_module(case, &library.found_by));
    Some(fault.fix([compat::stop_using(case, library)]).otherwise(containers::preload_hosts(&case.facts.host)))
}

fn nvml_objects(case: &Case) -> bool {
    case.facts.driver.nvml.value().is_some_and(|nvml| nvml.error == Some(NvmlError::VersionMismatch))
}

fn in_image(case: &Case, library: &DriverLibrary) -> Option<Fault> {
    let (own, container) = (library.version.as_ref()?, case.facts.host.inside.as_ref()?);
    let summary = format!("the image has a driver library of its own, version {own}, which clashes with the host's");
    let nothing_mounted = container.mounted.is_empty() && !case.facts.host.has_gpu_node();
    let fault = match &case.machine.version {
        _ if !case.machine.assumed => case.machine_fault(MachineFault::Mismatch, summary)?,
        _ if !nothing_mounted || !case.needs_nvidia() => return None,
        // `--nv` puts the host's library on `LD_LIBRARY_PATH`, which comes before the image's own folders.
        _ if container.runtime == Runtime::Apptainer
            && matches!(library.found_by, FoundBy::Cache | FoundBy::System) =>
        {
            return None;
        }
        // The runtime runs `ldconfig`, which takes the higher of the two versions.
        Some(host) if host.0 >= own.0 || host.major() == own.major() && host.part(1).is_none() => return None,
        Some(_) => Fault::new(CAUSE.id, case.reactions.no_device, summary),
        None => Fault::new(
            CAUSE.id,
            Effect::Unknown,
            format!("the image has a driver library of its own, which hides any host's that is older than {own}"),
        )
        .evidence(["`--assume-driver` with the host's version settles it"]),
    };
    let for_now = containers::preload_hosts(&case.facts.host);
    // A container that is a whole system, or shares the host's folders, has no mount to tell the host's files by.
    let upgraded = (!case.machine.assumed)
        .then(|| system::reboot(case, "If it is the host's own library after an upgrade, restart"));
    let fault = fault
        .evidence([format!("{} is found through {}", library.file, library.found_by.describe())])
        .evidence(case.machine.version.as_ref().map(|version| format!("the host's driver is {version}")));
    Some(fault.fix([containers::remove_from_image(containers::DRIVER_PACKAGES)]).otherwise(for_now.or(upgraded)))
}

fn remedy(case: &Case) -> Option<Fix> {
    let restart = system::reboot(case, "Restart the machine, so that the kernel loads the new module");
    let two_drivers = "If it is the same after a restart, two drivers are installed: remove the older one, and any inside a container";
    Some(Fix::new([restart]).otherwise([Step::manual(two_drivers)]))
}
