//! An answer that did not come is no evidence. No package is chosen without it, and no failure is put down to it.

use crate::advice::installer;
use crate::facts::Fact;
use crate::model::Case;
use crate::report::{Action, Fix, Step, command};

/// A `--timeout` that is worth trying after one of `seconds` has run out.
fn longer(seconds: f64) -> String {
    (seconds * 5.0).clamp(60.0, 86_400.0).ceil().to_string()
}

/// The check again, with more time than the `seconds` that were not enough.
pub fn wait_longer(python: Option<&str>, seconds: f64) -> Step {
    let limit = longer(seconds);
    let python = python.into_iter().flat_map(|python| ["--python", python]);
    Step::inspect("Give it longer", command(["gpuwhy"].into_iter().chain(python).chain(["--timeout", &limit])))
}

/// What stands in for a plan, if the interpreter or the driver has not answered.
pub fn ask_again(case: &Case) -> Option<Fix> {
    if let Some(step) = installer::make_environment(case) {
        return Some(Fix::new([step]));
    }
    let facts = case.facts;
    let retry = |seconds: Option<f64>| match seconds {
        Some(seconds) => format!("Run the command again with `--timeout {}`", longer(seconds)),
        None => "Run the command again once it does".to_owned(),
    };
    let description = if matches!(facts.python, Fact::Unknown { .. }) && facts.python_32_bit.is_none() {
        let seconds = facts.slow_python.as_ref().map(|slow| slow.seconds);
        format!("No change is planned, because the Python has not answered. {}", retry(seconds))
    } else if case.machine.unanswered {
        format!(
            "No change is planned, because the driver has not answered and the right packages depend on the GPU. {}, \
             or name the GPU with `--assume-gpu` and `--assume-driver`",
            retry(case.machine.libcuda.found().and_then(|library| library.hung_for()))
        )
    } else {
        return None;
    };
    Some(Fix::manual(&description))
}

/// `ask_again`, unless this fix is the same whatever the answer would have been, as a link or a variable is.
pub fn in_place_of(case: &Case, fix: &Fix) -> Option<Fix> {
    let chooses = |step: &Step| matches!(step.action, Action::Install { reinstall: false, .. } | Action::Project);
    if fix.replaces || fix.steps.iter().chain(&fix.otherwise).any(chooses) { ask_again(case) } else { None }
}
