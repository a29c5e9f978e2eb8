//! Doing without `cuda-compat`, NVIDIA's package of a newer `libcuda` for an older driver.

use crate::advice::search_path;
use crate::facts::{DriverLibrary, Runtime};
use crate::model::Case;
use crate::report::{Action, Step, command};
use crate::text::{is_inside, parent};
use crate::vendors::nvidia::containers;

/// Lets the loader find the driver's own library in place of this one.
pub fn stop_using(case: &Case, library: &DriverLibrary) -> Step {
    let folder = parent(&library.file);
    if let Some(step) = search_path::remove(case, &library.path, &library.found_by) {
        step
    } else if case.python().is_some_and(|python| is_inside(folder, &python.prefix)) {
        Step::manual(&format!("Remove the `cuda-compat` package, which is in {folder}, from this environment"))
    } else if let Some(runtime) = case.facts.host.runtime() {
        // Where the runtime has mounted it into the system's folder, that folder is not the one to remove.
        remove_from_image(runtime, if folder.contains("compat") { folder } else { "/usr/local/cuda/compat" })
    } else {
        let description = format!("Remove the `cuda-compat` package, which is in {folder}, and run `ldconfig` as root");
        Step::new(&description, None, Action::System)
    }
}

pub fn remove_from_image(runtime: Runtime, folder: &str) -> Step {
    let removal = command(["rm", "-rf", folder]);
    let line = match runtime {
        Runtime::Apptainer => format!("`{removal}` under `%post`"),
        _ => format!("`RUN {removal}`"),
    };
    containers::remove_from_image(&format!("the `cuda-compat` package ({line})"))
}
