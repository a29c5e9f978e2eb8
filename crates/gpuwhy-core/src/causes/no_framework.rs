use crate::advice::installer::sync;
use crate::facts::{Group, Lock, Project};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::packages::torch;
use crate::report::{Action, Area, CauseId, Fix, Step, command};

pub const CAUSE: Cause = Cause {
    id: CauseId::NoFramework,
    title: "This Python has none of the frameworks",
    meaning: "gpuwhy asked the interpreter where `import` would find each framework, and it found \
        none. Most often the framework is in another environment, which is not active in this shell.",
    advice: "Activate that environment, or name it with `--python`. If you have none yet, install a framework.",
    area: Area::Python,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NO_MODULE ["No module named {tensorflow|torch|jax|keras|onnxruntime|cupy}$"];
    NO_SUBMODULE ["No module named {tensorflow|torch|jax|keras|onnxruntime|cupy}{.|_}"];
    NONE_AT_ALL [
        "None of PyTorch, TensorFlow >= 2.0, or Flax have been found",
        "At least one of TensorFlow 2.0 or PyTorch should be installed",
        "requires the {PyTorch|TensorFlow} library but it was not found", "Keras requires TensorFlow",
    ];
}

fn check(case: &Case) -> Vec<Fault> {
    let (Some((python, source)), None) = (case.facts.python.with_source(), case.install) else { return Vec::new() };
    let fault = Fault::new(CAUSE.id, Effect::Unknown, "there is no framework to check in this Python")
        .evidence([format!("the Python is {} ({source})", python.executable)]);
    if let Some(project) = python.project.as_ref().filter(|project| wants_framework(case, project)) {
        let step = sync(project.lock, project.folder.as_deref(), Some(&python.prefix));
        return vec![fault.evidence(["its project asks for one"]).fix([step])];
    }
    vec![fault]
}

/// Whether installing the project would bring one of the packages that were asked about.
fn wants_framework(case: &Case, project: &Project) -> bool {
    let Some(manifest) = &project.manifest else { return false };
    let only = &case.options.only;
    let asked = case.packages.ids().filter(|id| only.is_empty() || only.contains(id));
    let is_framework = |package: &str| {
        let package = if package.starts_with("pytorch") { "torch" } else { package };
        asked.clone().any(|id| case.package(id).is_distribution(package))
    };
    let mut listed = manifest.dependencies.iter().filter(|listed| is_framework(&listed.name)).peekable();
    if listed.peek().is_none() {
        // pixi's lock file also has the packages of its other environments.
        return project.lock != Lock::Pixi && manifest.locked.iter().any(|name| is_framework(name));
    }
    project.lock == Lock::Pixi || listed.any(|listed| listed.group == Group::Main)
}

fn remedy(case: &Case) -> Option<Fix> {
    let activate = "Activate the environment that has your framework, or name it: `gpuwhy --python PATH_OR_CONDA_NAME`";
    let python = case.python().into_iter().flat_map(|python| ["--python", &python.executable]);
    let (id, description) = match case.install {
        Some(install) => (install.name, format!("Install {} here", case.title())),
        None => (torch::ID, "Install one here, such as PyTorch".to_owned()),
    };
    let install = command(["gpuwhy", "fix"].into_iter().chain(python).chain(["--install", id.module()]));
    Some(Fix::manual(activate).otherwise([Step::new(&description, Some(install), Action::Manual)]))
}
