use super::Cause;
use crate::advice::packages;
use crate::fix::Step;
use crate::judge::{Case, Effect, Fault};
use crate::report::Area;
use crate::text::code_list;

pub const CAUSE: Cause = Cause {
    id: "no-framework",
    title: "This Python has none of the frameworks",
    meaning: "gpuwhy asked the interpreter where `import` would find TensorFlow, Keras, PyTorch and JAX, and it found \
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
    let unjudged: Vec<_> = case
        .facts
        .packages
        .iter()
        .map(|package| &package.name)
        .filter(|name| name.starts_with("onnxruntime") || name.starts_with("cupy"))
        .collect();
    let fault = Fault::new(Effect::Unknown, "there is no framework to check in this Python")
        .evidence([format!("the Python is {} ({source})", python.executable)])
        .evidence(
            (!unjudged.is_empty()).then(|| format!("it has {}, which gpuwhy does not judge", code_list(&unjudged))),
        )
        .fix([Step::manual(
            "Activate the environment that has your framework, or name it: `gpuwhy --python PATH_OR_CONDA_NAME`",
        )])
        .otherwise([packages::install(case, "Install one here, such as PyTorch", vec!["torch".into()])]);
    vec![fault]
}
