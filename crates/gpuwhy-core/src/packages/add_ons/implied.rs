//! What a program imports by way of other packages, which only running their code would show.

use super::files::is_within;
use super::triton;
use crate::package_id::PackageId;
use crate::packages::torch;

pub struct Implied {
    /// A module that the program imports, or something that it calls.
    name: &'static str,
    pub package: PackageId,
    /// Whether the program then computes with that package.
    pub is_used: bool,
}

const IMPLIED: &[Implied] = &[
    Implied { name: "transformers", package: torch::ID, is_used: true },
    Implied { name: "diffusers", package: torch::ID, is_used: true },
    Implied { name: "transformers.BitsAndBytesConfig", package: PackageId("bitsandbytes"), is_used: true },
    Implied { name: "torch.compile", package: triton::ID, is_used: true },
];

/// What calls alone bring in. Making an optimizer imports PyTorch's compiler.
const BY_CALLS: &[Implied] = &[Implied { name: "torch.optim", package: triton::ID, is_used: false }];

/// The packages that follow from importing or calling `name`, if they are installed.
pub fn implied_by(name: &str, is_call: bool) -> impl Iterator<Item = &'static Implied> {
    let by_calls = if is_call { BY_CALLS } else { &[] };
    IMPLIED.iter().chain(by_calls).filter(move |implied| is_within(name, implied.name))
}
