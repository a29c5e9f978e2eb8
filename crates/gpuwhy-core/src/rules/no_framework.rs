use super::Cause;
use crate::fix::{Action, Step, command};
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "no-framework",
    title: "This Python has none of the frameworks",
    meaning: "gpuwhy asked the interpreter where `import` would find each framework, and it found \
        none. Most often the framework is in another environment, which is not active in this shell.",
    remedy: "Activate that environment, or name it with `--python`. If you have none yet, install a framework.",
    area: Area::Python,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    let Some((python, source)) = case.facts.python.with_source().filter(|_| case.install.is_none()) else {
        return Vec::new();
    };
    let install = command(["gpuwhy", "fix", "--python", &python.executable, "--install", "torch"]);
    let fault = Fault::new(Effect::Unknown, "there is no framework to check in this Python")
        .evidence([format!("the Python is {} ({source})", python.executable)])
        .fix([Step::manual(
            "Activate the environment that has your framework, or name it: `gpuwhy --python PATH_OR_CONDA_NAME`",
        )])
        .otherwise([Step::new("Install one here, such as PyTorch", Some(install), Action::Manual)]);
    vec![fault]
}
