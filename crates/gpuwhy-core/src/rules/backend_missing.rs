use super::Cause;
use crate::advice::{builds, hooks};
use crate::facts::{Build, FrameworkName};
use crate::fix::Step;
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "backend-missing",
    title: "Keras's backend is not installed",
    meaning: "Keras hands its work to TensorFlow, PyTorch or JAX. Keras 3 takes the name from `KERAS_BACKEND`, else from \
        `keras.json` in `KERAS_HOME` or `~/.keras`, else it asks for TensorFlow. `import keras` fails if that one is \
        not there.",
    remedy: "Set `KERAS_BACKEND` to a framework that is installed, or install the one that it asks for.",
    area: Area::Build,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install else { return Vec::new() };
    let Build::Frontend { backend, chosen_by } = &install.build else { return Vec::new() };
    let Some(wanted) = FrameworkName::from_module(backend).filter(|name| case.facts.framework(*name).is_none()) else {
        return Vec::new();
    };
    let fault =
        Fault::new(Effect::FailsAtImport, format!("Keras is set to run on `{backend}`, which is not installed"))
            .evidence([format!("that is {}{chosen_by}", if chosen_by.starts_with("the ") { "" } else { "set by " })]);
    let other = Some(case.usable_backend()).filter(|name| install.since(3, 0) && case.facts.framework(*name).is_some());
    let Some(other) = other else { return vec![fault.fix(builds::replace(case, wanted).steps)] };
    let hook = hooks::keras_backend(case, other).filter(|_| chosen_by != "KERAS_BACKEND");
    let variable = Step::set_variable("Use the framework that is here", "KERAS_BACKEND", other.module());
    vec![fault.fix([hook.unwrap_or(variable)])]
}
