//! Where XLA, the compiler inside TensorFlow and JAX, looks for `ptxas` and libdevice.
//! Source: `CandidateCudaRoots` and `FindCudaExecutable` in XLA.

use crate::facts::{Hook, HookKind, XLA_FLAG};
use crate::model::{CompilerSearch, Site};
use crate::package_id::PackageId;
use crate::packages::shared::hooked;

/// Which of XLA's later additions to the search a release has.
pub struct Additions {
    pub wheels: bool,
    pub conda: bool,
}

/// The search of an XLA whose library is in `folder`. `own` is the toolkit that the framework tells it of.
pub fn search(site: &Site, name: PackageId, folder: &str, own: Vec<String>, additions: Additions) -> CompilerSearch {
    let flags = site.variables.get("XLA_FLAGS").map_or("", String::as_str);
    let by_hook = hooked::acting(site, HookKind::Xla, name).map_or(Vec::new(), Hook::present);
    let mut roots: Vec<String> = data_dir(flags).map(str::to_owned).into_iter().chain(by_hook).chain(own).collect();
    roots.push("/usr/local/cuda".into());
    let mut beside = Vec::new();
    if additions.wheels {
        beside.extend(["../nvidia/cuda_nvcc", "../../nvidia/cuda_nvcc", "cuda"]);
    }
    if additions.conda {
        roots.push("/opt/cuda".into());
        beside.extend(["../../../..", "../../../../.."]);
    }
    roots.extend(beside.iter().map(|relative| format!("{folder}/{relative}")));
    CompilerSearch { roots }
}

/// The toolkit that a value of `XLA_FLAGS` names.
pub fn data_dir(flags: &str) -> Option<&str> {
    let (_, value) = flags.rsplit_once(XLA_FLAG)?;
    match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split(quote).next(),
        _ => value.split_whitespace().next(),
    }
}
