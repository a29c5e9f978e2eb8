//! What a step that writes a hook carries, so that two such steps can be joined.

use std::collections::BTreeMap;

use crate::facts::HookKind;
use crate::package_id::PackageId;

/// The release that a hook is made for.
#[derive(Clone, Debug, PartialEq)]
pub struct HookTarget {
    pub framework: PackageId,
    /// The version of each package that can hold the framework. It is empty for one that is not installed, and a `*`
    /// at its end stands for any rest.
    pub packages: BTreeMap<String, String>,
    /// Whether the plan has yet to install it.
    pub planned: bool,
}

/// All that a hook's files are made from.
#[derive(Clone, Debug, PartialEq)]
pub struct HookRecipe {
    pub kind: HookKind,
    pub release: HookTarget,
    /// As in `Hook::values`.
    pub values: Vec<String>,
}
