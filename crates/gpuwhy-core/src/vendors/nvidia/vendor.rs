//! NVIDIA as a vendor. The causes' own remedies are those for its GPUs.

use crate::facts::Os;
use crate::logs::Message;
use crate::model::{Case, Cause, Vendor};
use crate::package_id::PackageId;
use crate::report::{Area, Fix};
use crate::vendors::nvidia::builds::{catalogue, stack};
use crate::vendors::nvidia::{libraries, messages};

pub struct Nvidia;

impl Vendor for Nvidia {
    fn name(&self) -> &'static str {
        "NVIDIA"
    }

    fn messages(&self) -> &'static [&'static Message] {
        messages::MESSAGES
    }

    /// A Jetson's driver comes with its system, so no step for a card's driver suits it.
    fn remedy(&self, cause: &Cause, case: &Case) -> Option<Fix> {
        (cause.area == Area::Driver && case.shows(messages::JETSON)).then(|| Fix::new([cause.advice_step()]))
    }

    fn load_order(&self, library: &str) -> usize {
        libraries::load_order(library)
    }

    fn installs_with_others(&self, case: &Case, pinning: PackageId) -> bool {
        !matches!(stack::sharing(case, pinning), stack::Sharing::Together(agreement) if !agreement.resolves)
    }

    fn has_builds_named(&self, os: Os, distribution: &str) -> bool {
        catalogue::releases(os).iter().any(|release| release.package == distribution)
    }
}
