use crate::advice::{search_path, system};
use crate::facts::{DriverLibrary, FoundBy, NvmlError, Runtime};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::vendors::nvidia::driver_facts::{cuda_starts, found_through, nvml_error, versions_differ};
use crate::vendors::nvidia::{codes, compat, containers, surroundings};

pub const CAUSE: Cause = Cause {
    id: CauseId::DriverLibraryMismatch,
    title: "The kernel module and the driver's libraries are different versions",
    meaning: "The driver has two halves, which have to be the same version. An upgrade replaces the libraries at once, but \
        the old module stays in the kernel until the next start. `nvidia-smi` then says \"Driver/library version \
        mismatch\", and CUDA gives error 803 or 804.",
    advice: "Restart. If that does not help, two drivers are installed (a package and a `.run` file, or one inside a \
        container), and one has to go.",
    area: Area::Driver,
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

const SUMMARY: &str = "the driver's kernel module and its libraries are different versions";

messages! {
    VERSIONS_DIFFER [
        "Driver/library version mismatch", "does not match DSO version", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
        "cudaErrorSystemDriverMismatch", "unsupported display driver / cuda driver combination", "NVRM: API mismatch",
        "NVMLError_LibRmVersionMismatch", "NVML/RM version mismatch", "{nvml vram init failure|nvmlInit_v2 err}: 18$",
    ].means(SUMMARY).codes(&[codes::DRIVER_MISMATCH]);
}

fn check(case: &Case) -> Option<Fault> {
    let library = case.machine.libcuda.found()?;
    let of_copy = if library.compat { unfit_compat(case, library) } else { in_image(case, library) };
    of_copy.or_else(|| on_host(case, library))
}

fn on_host(case: &Case, library: &DriverLibrary) -> Option<Fault> {
    let warning =
        (cuda_starts(case) && (nvml_sees_mismatch(case) || versions_differ(case.facts, library))).then(|| {
            let summary = "CUDA starts, but parts of the driver are different versions";
            Fault::warning(CAUSE.id, summary).evidence(&case.machine.evidence)
        });
    let version = library.version.as_ref().map(|version| format!("version {version}, ")).unwrap_or_default();
    let fault = case.machine_fault(MachineFault::Mismatch, SUMMARY).or(warning)?;
    let fault = fault
        .evidence(case.facts.host.module.value().map(|version| format!("the kernel module is version {version}")))
        .evidence([format!("the library is {version}{}, found through {}", library.file, library.found_by.describe())])
        .evidence(search_path::blame_module(case, &library.found_by));
    Some(fault.fix(search_path::remove(case, &library.path, &library.found_by)))
}

/// `cuda-compat` serves only drivers that are older than itself, and not every one of those. No restart changes that.
fn unfit_compat(case: &Case, library: &DriverLibrary) -> Option<Fault> {
    if nvml_sees_mismatch(case) {
        return None;
    }
    let summary = "the `libcuda` of `cuda-compat` is loaded in place of the driver's own, and does not fit this driver";
    let driver = case.machine.version.as_ref().map(|version| format!("the driver is {version}"));
    let fault = case.machine_fault(MachineFault::Mismatch, summary)?.evidence([found_through(library)]);
    let fault = fault.evidence(driver).evidence(search_path::blame_module(case, &library.found_by));
    Some(fault.fix([compat::stop_using(case, library)]).otherwise(containers::preload_hosts(&case.facts.host)))
}

fn nvml_sees_mismatch(case: &Case) -> bool {
    nvml_error(case.facts) == Some(&NvmlError::VersionMismatch)
}

fn in_image(case: &Case, library: &DriverLibrary) -> Option<Fault> {
    if !surroundings::is_from_image(case.facts, library) {
        return None;
    }
    let own = library.version.as_ref()?;
    let summary = format!("the image has a driver library of its own, version {own}, which clashes with the host's");
    let fault = if case.machine.assumed {
        on_assumed_host(case, library, summary)?
    } else {
        case.machine_fault(MachineFault::Mismatch, summary)?
    };
    let for_now = containers::preload_hosts(&case.facts.host);
    // A container that is a whole system, or shares the host's folders, has no mount to tell the host's files by.
    let upgraded = (!case.machine.assumed)
        .then(|| system::reboot(case, "If it is the host's own library after an upgrade, restart"));
    let driver = case.machine.version.as_ref().map(|version| format!("the host's driver is {version}"));
    let fault = fault.evidence([found_through(library)]).evidence(driver);
    Some(fault.fix([containers::remove_from_image(containers::DRIVER_PACKAGES)]).otherwise(for_now.or(upgraded)))
}

/// What the image's own library would do on a host that the user has named.
fn on_assumed_host(case: &Case, library: &DriverLibrary, summary: String) -> Option<Fault> {
    let (own, container) = (library.version.as_ref()?, case.facts.host.inside.as_ref()?);
    // `--nv` puts the host's library on `LD_LIBRARY_PATH`, which comes before the image's own folders.
    let yields =
        container.runtime == Runtime::Apptainer && matches!(library.found_by, FoundBy::Cache | FoundBy::System);
    if yields || !container.mounted.is_empty() || case.facts.host.has_gpu_node() || !case.needs_nvidia() {
        return None;
    }
    let Some(host) = &case.machine.version else {
        let summary =
            format!("the image has a driver library of its own, which hides any host's that is older than {own}");
        let fault = Fault::new(CAUSE.id, Effect::Unknown, summary);
        return Some(fault.evidence(["`--assume-driver` with the host's version settles it"]));
    };
    // The runtime runs `ldconfig`, which takes the higher of the two versions.
    let host_wins = host.0 >= own.0 || (host.major() == own.major() && host.part(1).is_none());
    (!host_wins).then(|| Fault::new(CAUSE.id, case.reactions.no_device, summary))
}

fn remedy(case: &Case) -> Option<Fix> {
    let restart = system::reboot(case, "Restart the machine, so that the kernel loads the new module");
    let two_drivers = "If it is the same after a restart, two drivers are installed: remove the older one. \
        In a container, remove the image's driver or its `cuda-compat`, or take `/usr/local/cuda/compat` off `LD_LIBRARY_PATH`";
    Some(Fix::new([restart]).otherwise([Step::manual(two_drivers)]))
}
