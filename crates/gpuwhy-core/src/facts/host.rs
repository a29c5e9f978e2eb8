//! What the kernel says, without calling the driver.

use serde::{Deserialize, Serialize};

use super::Fact;
use crate::version::DriverVersion;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Host {
    pub kernel: String,
    /// As `uname -m` names it.
    #[serde(default)]
    pub processor: String,
    /// `ID` and then `ID_LIKE` of `os-release`.
    pub distribution: Vec<String>,
    pub container: bool,
    pub wsl: bool,
    /// The display and 3D controllers on the PCI bus.
    pub cards: Fact<Vec<Card>>,
    /// The NVIDIA kernel module that is loaded.
    pub module: Fact<DriverVersion>,
    /// The module's file for the running kernel. Looked for only when it is not loaded.
    pub module_file: Fact<String>,
    pub nouveau: bool,
    pub secure_boot: Fact<bool>,
    pub nodes: Vec<Node>,
}

impl Host {
    pub fn cards_of(&self, vendor: Vendor) -> impl Iterator<Item = &Card> {
        self.cards.value().into_iter().flatten().filter(move |card| card.vendor == vendor)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Card {
    pub address: String,
    pub vendor: Vendor,
    /// Vendor and device, as `lspci -n` shows them.
    pub id: String,
    /// The kernel driver that holds the card.
    pub driver: Option<String>,
}

impl Card {
    pub fn describe(&self) -> String {
        let vendor = match self.vendor {
            Vendor::Nvidia => "NVIDIA",
            Vendor::Amd => "AMD",
            Vendor::Intel => "Intel",
            Vendor::Other => "other",
        };
        format!("{vendor} graphics card {} at {}", self.id, self.address)
    }
}

/// A device file such as `/dev/nvidiactl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub path: String,
    /// Whether this user may read and write it.
    pub accessible: bool,
    pub mode: u32,
    pub group: String,
}
