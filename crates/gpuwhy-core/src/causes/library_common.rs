//! What the causes about a package's libraries have in common.

use crate::advice::search_path;
use crate::model::{Case, Effect, Fault, LibraryFault};
use crate::report::CauseId;
use crate::text::unique;
use crate::vendors::nvidia::dlls;
use crate::vendors::nvidia::library_faults::describe_search;

/// One fault for several libraries with the same cause.
pub fn fault_of(cause: CauseId, case: &Case, faults: &[&LibraryFault], summary: impl Into<String>) -> Option<Fault> {
    let effect = faults.iter().map(|fault| fault.effect).min()?;
    let modules = faults.iter().filter_map(|fault| search_path::blame_module(case, fault.culprit?.1?));
    let fault = Fault::new(cause, effect, summary)
        .evidence(faults.iter().flat_map(|fault| &fault.evidence))
        .evidence(faults.iter().find_map(|fault| describe_search(fault.searched)))
        .evidence(unique(modules))
        .evidence((effect == Effect::None).then_some("only the operations that use it will fail"))
        .evidence(dlls::remarks(case, faults));
    Some(fault)
}
