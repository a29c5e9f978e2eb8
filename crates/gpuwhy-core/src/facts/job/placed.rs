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

    pub fn is_heavy_on_gpu(&self) -> bool {
        self.is_heavy() && self.on_gpu()
    }

    pub fn is_heavy_on_cpu(&self) -> bool {
        self.is_heavy() && !self.on_gpu()
    }

    /// Whether a GPU speeds the operation up. Reading and arranging data belong on the CPU.
    fn is_heavy(&self) -> bool {
        let op = self.op.to_lowercase();
        let heavy =
            ["matmul", "conv", "einsum", "softmax", "norm", "attention", "lstm", "gru", "rnn", "linear", "svd", "fft"];
        let is_lookalike = op.contains("convert") || op.contains("normal");
        op.ends_with("mm") || heavy.iter().any(|name| op.contains(name)) && !is_lookalike
    }
}
