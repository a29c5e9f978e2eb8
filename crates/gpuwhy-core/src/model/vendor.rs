//! What the rest of gpuwhy asks of a maker of GPUs.

use crate::facts::Os;
use crate::logs::Message;
use crate::model::case::Case;
use crate::model::cause::Cause;
use crate::package_id::PackageId;
use crate::report::{CauseId, Fix, Step};

pub trait Vendor: Sync {
    /// Such as "AMD". Packages name the vendor by it.
    fn name(&self) -> &'static str;

    /// What shows its hardware or its software in a text.
    fn messages(&self) -> &'static [&'static Message];

    /// What takes the place of a cause's own remedy on its GPUs.
    fn remedy(&self, _cause: &Cause, _case: &Case) -> Option<Fix> {
        None
    }

    /// The one step that tells these causes apart on its GPUs.
    fn tell_apart(&self, _causes: &[CauseId], _case: &Case) -> Option<Step> {
        None
    }

    /// A rank by which each of its libraries comes after those that it needs.
    fn load_order(&self, _library: &str) -> usize {
        0
    }

    /// Whether one command can install a package that pins the vendor's libraries together with the others.
    fn installs_with_others(&self, _case: &Case, _pinning: PackageId) -> bool {
        true
    }

    /// Whether a distribution has builds for its GPUs under this very name.
    fn has_builds_named(&self, _os: Os, _distribution: &str) -> bool {
        false
    }
}
