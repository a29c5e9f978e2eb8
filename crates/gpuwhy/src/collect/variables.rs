//! The variables that a verdict depends on.

use gpuwhy_core::data::variables::names;
use gpuwhy_core::facts::Variables;

use super::disk;
use super::os::OS;

/// As gpuwhy itself has them.
pub fn own() -> Variables {
    names(OS).filter_map(|name| Some((name.to_owned(), disk::variable(name)?))).collect()
}
