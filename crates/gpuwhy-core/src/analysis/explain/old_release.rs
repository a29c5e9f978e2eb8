//! The words for installing a release that needs another Python, and packages of its time.

use itertools::Itertools;

use super::context::Context;
use crate::logs::setting;
use crate::packages::torch::add_ons::torch_of;
use crate::registry::{self, PACKAGES};
use crate::version::Version;

/// uv has no Python before 3.8 for most systems.
pub fn new_environment(python: u32) -> String {
    let command = match python {
        ..8 => format!("conda create -n py3{python} -c conda-forge python=3.{python} pip"),
        _ => format!("uv venv --seed --python 3.{python} .venv3{python}"),
    };
    format!("Make a new environment with Python 3.{python}, as with `{command}`, and activate it")
}

/// What a release needs and does not ask for, since the later NumPy or protobuf that breaks it came after it.
fn unstated_limits(name: &str, release: &Version) -> Vec<&'static str> {
    let is_early_torch = torch_of(name, release).is_some_and(|torch| torch <= (2, 2));
    if is_early_torch || name.starts_with("faiss") && release.triple() <= (1, 8, 0) {
        return vec!["numpy<2"];
    }
    let framework = registry::abouts().find(|about| about.variants.contains(&name));
    framework.map_or(Vec::new(), |about| PACKAGES.get(about.id).pins(release))
}

/// The end of a sentence about installing that release.
pub fn with_limits(name: &str, release: &Version) -> String {
    let limits = unstated_limits(name, release).iter().map(|limit| format!("\"{limit}\"")).join(" ");
    if limits.is_empty() { limits } else { format!(", with `{limits}` beside it") }
}

/// What follows the advice to take a later release than this one.
pub fn loss_on_windows(context: &Context, name: &str, release: &Version) -> &'static str {
    let may_be_windows = context.on_windows() || !context.has(setting::LINUX);
    let has_gpu_there = name.starts_with("tensorflow") && release.pair() <= (2, 10);
    if may_be_windows && has_gpu_there {
        ". On Windows, a TensorFlow after 2.10 has the GPU only inside WSL2"
    } else {
        ""
    }
}
