//! The step that asks a package itself.

use crate::model::Case;
use crate::report::{Step, command};

/// The slow, certain answer.
pub fn ask_framework(case: &Case) -> Option<Step> {
    let one_liner = Some(case.about(case.install?.name).one_liner).filter(|code| !code.is_empty())?;
    let line = command([&case.python()?.executable, "-c", one_liner]);
    Some(Step::inspect(&format!("Ask {} itself", case.title()), line))
}
