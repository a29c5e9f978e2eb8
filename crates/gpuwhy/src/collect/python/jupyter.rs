//! Jupyter's kernels, from their `kernel.json`.

use gpuwhy_core::facts::Variables;
use gpuwhy_core::text::file_name;
use regex_lite::{Captures, Regex};
use serde::Deserialize;

use super::interpreter::{Choice, identity, in_environment};
use crate::collect::disk::{self, variable};
use crate::collect::os::{OS, is_trusted, places};

pub struct Kernel {
    pub name: String,
    pub program: String,
    pub variables: Variables,
}

#[derive(Deserialize)]
struct Spec {
    argv: Vec<String>,
    #[serde(default)]
    env: Variables,
}

/// `server` is the Python that runs Jupyter, which stands in for a bare `python`.
fn kernel(folder: &str, server: Option<&str>) -> Option<Kernel> {
    let spec: Spec = serde_json::from_str(&disk::read(&format!("{folder}/kernel.json"))?).ok()?;
    let first = disk::text_of(disk::path_of(spec.argv.first()?));
    if !file_name(&first).starts_with("python") {
        return None;
    }
    let program = if first.contains('/') { first } else { server?.to_owned() };
    let expand = |value: &str| {
        let reference = Regex::new(r"\$\{?(\w+)\}?").expect("the pattern is a constant");
        reference.replace_all(value, |found: &Captures| variable(&found[1]).unwrap_or(found[0].to_owned())).into_owned()
    };
    let variables =
        spec.env.iter().filter(|(name, _)| !name.contains('=')).map(|(name, value)| (name.clone(), expand(value)));
    Some(Kernel { name: file_name(folder).to_owned(), program, variables: variables.collect() })
}

/// The kernels that the `jupyter` on `PATH` would offer. Of two with one name, the first counts.
pub fn kernels() -> Vec<Kernel> {
    let server = disk::on_path("jupyter").next().and_then(|script| places::of_script(&script));
    let prefix = server.as_deref().map(places::prefix_of).filter(|root| in_environment(root).is_some());
    let user = variable("JUPYTER_DATA_DIR").unwrap_or(places::data() + "/jupyter");
    let mut folders: Vec<String> =
        variable("JUPYTER_PATH").iter().flat_map(|list| list.split(OS.separator())).map(str::to_owned).collect();
    // A Jupyter that runs in a virtual environment puts that environment's kernels before the user's.
    let isolated = prefix.filter(|root| disk::exists(&format!("{root}/pyvenv.cfg")) || root.contains("/envs/"));
    folders.extend(isolated.map(|root| format!("{root}/share/jupyter")).into_iter().chain([user]));
    folders.extend(prefix.map(|root| format!("{root}/share/jupyter")).into_iter().chain(places::shared_jupyter()));
    let mut found: Vec<Kernel> = Vec::new();
    for folder in folders.iter().flat_map(|folder| disk::children(&format!("{folder}/kernels"))) {
        if found.iter().all(|earlier| earlier.name != file_name(&folder)) {
            found.extend(kernel(&folder, server.as_deref()));
        }
    }
    found
}

/// The interpreter of the default kernel, unless the user has a kernel of `python` to choose instead.
pub fn default_kernel(python: &str) -> Option<String> {
    let kernels = kernels();
    let has_own = kernels.iter().any(|kernel| identity(&kernel.program) == identity(python));
    kernels.into_iter().find(|kernel| kernel.name == "python3" && !has_own).map(|kernel| kernel.program)
}

/// The interpreter of a notebook's kernel. `None` for the default kernel, whose name every environment has.
pub fn of_kernel(name: &str) -> Option<Choice> {
    let kernel =
        kernels().into_iter().find(|kernel| kernel.name == name && name != "python3" && is_trusted(&kernel.program))?;
    Some(Choice { variables: kernel.variables, ..Choice::new(kernel.program, "the notebook's kernel") })
}
