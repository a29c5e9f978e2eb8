use super::Cause;
use crate::advice::{search_path, system};
use crate::facts::NvmlError;
use crate::fix::Step;
use crate::judge::machine::versions_differ;
use crate::judge::{Case, Effect, Fault, Trouble};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "driver-library-mismatch",
    title: "The kernel module and the driver's libraries are different versions",
    meaning: "The driver has two halves, which have to be the same version. An upgrade replaces the libraries at once, but \
        the old module stays in the kernel until the next start. `nvidia-smi` then says \"Driver/library version \
        mismatch\", and CUDA gives error 803 or 804.",
    remedy: "Restart. If that does not help, two drivers are installed (a package and a `.run` file, or one inside a \
        container), and one has to go.",
    area: Area::Driver,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(library) = case.machine.libcuda.found() else { return Vec::new() };
    let nvml_objects =
        case.facts.driver.nvml.value().is_some_and(|nvml| nvml.error == Some(NvmlError::VersionMismatch));
    let works = case.machine.trouble.is_none() && !case.machine.assumed && case.needs_nvidia();
    let fault =
        match case.trouble(Trouble::Mismatch, "the driver's kernel module and its libraries are different versions") {
            Some(fault) => fault,
            None if works && (nvml_objects || versions_differ(case.facts, library)) => {
                Fault::new(Effect::None, "CUDA starts, but parts of the driver are different versions")
                    .evidence(case.machine.testimony(case.facts))
            }
            None => return Vec::new(),
        };
    let version = library.version.as_ref().map(|version| format!("version {version}, ")).unwrap_or_default();
    let fault = fault
        .evidence(case.facts.host.module.value().map(|version| format!("the kernel module is version {version}")))
        .evidence([format!("the library is {version}{}, found through {}", library.file, library.found_by.describe())]);
    vec![match search_path::remove(case, &library.path, &library.found_by) {
        Some(step) => fault.fix([step]),
        None => fault.fix([system::reboot("Restart the machine, so that the kernel loads the new module")]).otherwise([Step::manual(
            "If it is the same after a restart, two drivers are installed: remove the older one, and any inside a container",
        )]),
    }]
}
