//! The variables that a verdict depends on.

use gpuwhy_core::facts::Variables;
use gpuwhy_core::registry::variable_names;

use super::disk;
use super::os::OS;

/// As gpuwhy itself has them.
pub fn own() -> Variables {
    variable_names(OS).filter_map(|name| Some((name.to_owned(), disk::variable(name)?))).collect()
}
