//! What to type, for the package, the GPU and the system that a text shows.
//!
//! Builds are chosen by the planner of `fix`, on the facts of `log_facts`. The files here say which package to ask it
//! about, and add what only a text calls for. Where they have nothing, the cause's own remedy stands.

mod add_ons;
mod adviser;
pub mod arm;
mod builds;
mod code;
mod compilers;
mod in_place;
mod libraries;
mod memory;
pub mod misfits;
pub mod notebook;
mod other_gpus;
mod other_release;
pub mod place;
mod program;
mod python;
mod systems;
pub mod tried;
mod unseen;
pub mod unshown;

pub use adviser::{Adviser, lead_with};
pub use in_place::replace_in_place;
pub use other_release::in_new_environment;
pub use program::{do_without_gpu, keep_runtimes_own};
pub use python::for_python;
pub use unseen::last_resort;

use crate::report::CauseId::*;
use crate::report::{Fix, Step};
use crate::vendors::nvidia::causes::opencl_not_registered;

/// The fix for a candidate's likeliest cause.
pub fn fix(adviser: &Adviser) -> Option<Fix> {
    let (candidate, is_nvidia) = (adviser.candidate, adviser.context.other().is_none());
    if super::install::is_refusal(adviser.context, candidate) {
        return Some(candidate.fix.clone());
    } else if let Some(fix) =
        program::for_application(adviser).or_else(|| systems::fix(adviser)).or_else(|| unseen::fix(adviser))
    {
        return Some(fix);
    } else if let Some(symptom) = candidate.symptom.filter(|symptom| !symptom.steps.is_empty()) {
        let own = Fix::new(adviser.steps(symptom.steps)).otherwise(adviser.steps(symptom.otherwise));
        if is_nvidia || !unshown::installs(&own, &unshown::FOR_LINUX) {
            return Some(own);
        }
    }
    match candidate.id() {
        OutOfMemory | MemoryHeldByOthers | PartlyOffloaded => memory::fix(adviser),
        CompanionMismatch | OsTooOld => add_ons::fix(adviser),
        BuildToolsMissing => compilers::build_tools(adviser),
        ImportOrder => {
            Some(Fix::manual("Put `import triton` at the top of the program, above the import of TensorFlow or Keras"))
        }
        OpenclNotRegistered => {
            let others = "For Intel's graphics install `intel-opencl-icd`, and for AMD's `rocm-opencl-runtime`";
            Some(opencl_not_registered::CAUSE.fix_for(adviser.case).otherwise([Step::manual(others)]))
        }
        _ if !is_nvidia => other_gpus::fix(adviser),
        _ if !candidate.fix.steps.is_empty() => Some(candidate.fix.clone()),
        CpuOnlyBuild | PackagesConflict | PackageBroken => builds::for_gpu(adviser),
        DriverTooOld => builds::for_driver(adviser),
        ArchUnsupported => code::fix(adviser),
        CompilerMissing | CompilerMismatch => compilers::cuda(adviser),
        LibraryMissing | LibraryNotOnPath | LibraryVersionMismatch | LibraryShadowed | LibraryBroken => {
            libraries::fix(adviser)
        }
        _ => None,
    }
}
