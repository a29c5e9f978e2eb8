//! How a package takes the faults of a machine.

use crate::model::effect::Effect;
use crate::version::Capability;

/// What a framework does when the machine lets it down.
#[derive(Clone, Copy, Debug)]
pub struct Reactions {
    /// The driver offers no GPU, or one of the libraries that it checks does not load.
    pub fallback: Effect,
    pub no_device: Effect,
    pub old_driver: Effect,
    /// The GPU is listed, and refuses it a context.
    pub no_context: Effect,
    /// Whether it then goes on with the other GPUs.
    pub takes_next: bool,
    /// The lowest capability that it lists, and what it does below that.
    pub floor: Option<(Capability, Effect)>,
    pub no_libdevice: Option<Effect>,
    pub no_ptxas: Option<Effect>,
}

impl Default for Reactions {
    fn default() -> Self {
        Self {
            fallback: Effect::FallsBack,
            no_device: Effect::FallsBack,
            old_driver: Effect::FallsBack,
            no_context: Effect::FailsOnWork,
            takes_next: false,
            floor: None,
            no_libdevice: None,
            no_ptxas: None,
        }
    }
}
