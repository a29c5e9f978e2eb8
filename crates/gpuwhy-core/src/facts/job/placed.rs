//! Where a package has run its operations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Placed {
    pub op: String,
    /// Such as `GPU:0` or `CPU:0`.
    pub device: String,
    pub count: u64,
}

impl Placed {
    pub fn on_gpu(&self) -> bool {
        self.device.starts_with("GPU") || self.device.starts_with("XLA_GPU")
    }
}
