//! The result of `gpuwhy devices`: CUDA's list of GPUs joined with NVML's.

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::check::judge;
use crate::facts::{Facts, Gpu, Holder, NvmlGpu, PciVendor};
use crate::model::{Assumption, Options};
use crate::report::{CauseId, Finding, SCHEMA};
use crate::text::printable;
use crate::vendors::nvidia::{diagnosis, visibility};
use crate::version::{DriverCuda, DriverVersion};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Devices {
    pub schema: u32,
    pub driver: Option<DriverVersion>,
    pub driver_cuda: Option<DriverCuda>,
    pub devices: Vec<Device>,
    /// What is wrong with the machine, as in `check`.
    pub findings: Vec<Finding>,
    /// Whether the driver's answer did not come, so that an empty list says nothing.
    #[serde(skip)]
    pub unanswered: bool,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Device {
    pub name: String,
    /// The number that a program uses, as in `cuda:0`. `null` if CUDA does not offer it.
    pub cuda_index: Option<usize>,
    pub smi_index: Option<u32>,
    pub visible: bool,
    pub hidden_because: Option<String>,
    pub uuid: Option<String>,
    pub bus: Option<String>,
    pub capability: Option<String>,
    /// Bytes.
    pub memory_total: Option<u64>,
    pub memory_used: Option<u64>,
    /// What CUDA gives a program as the GPU's size. Under MIG it is a slice's, and NVML may tell none.
    #[serde(skip)]
    pub memory_offered: Option<u64>,
    /// `null` where the driver does not say.
    pub processes: Option<Vec<Holder>>,
}

fn same(a: &Gpu, b: &Gpu) -> bool {
    // NVML writes the PCI domain with eight digits, and CUDA with four.
    let slot = |gpu: &Gpu| Some(gpu.bus.as_ref()?.trim_start_matches('0').to_lowercase());
    (a.uuid.is_some() && a.uuid == b.uuid) || (a.bus.is_some() && slot(a) == slot(b))
}

/// A GPU as a device that CUDA does not offer.
fn device(gpu: &Gpu, listed: Option<&NvmlGpu>, hidden_because: &str) -> Device {
    let holders = listed.and_then(|listed| listed.holders.clone());
    let safe = |holder: Holder| Holder { program: holder.program.as_deref().map(printable), ..holder };
    Device {
        name: printable(&gpu.name),
        smi_index: listed.map(|listed| listed.index),
        hidden_because: Some(hidden_because.into()),
        uuid: gpu.uuid.as_deref().map(printable),
        bus: gpu.bus.as_deref().map(printable),
        capability: gpu.capability.map(|capability| capability.to_string()),
        memory_total: gpu.memory,
        memory_used: listed.and_then(|listed| listed.memory_used),
        processes: holders.map(|holders| holders.into_iter().map(safe).collect()),
        ..Device::default()
    }
}

pub fn devices(facts: &Facts) -> Devices {
    let machine = diagnosis::machine(facts, &facts.driver.libcuda, &Assumption::default());
    let offered = machine.answer().map_or(&[][..], |answer| &answer.gpus);
    let listed = facts.driver.listed();
    let why = match facts.variable(visibility::VARIABLE) {
        Some(value) if machine.fault.is_none() || machine.all_hidden() => {
            printable(&format!("{}={value} leaves it out", visibility::VARIABLE))
        }
        _ => if machine.fault.is_some() { "CUDA does not start" } else { "CUDA does not offer it" }.to_owned(),
    };
    let offered_as = |cuda_index: Option<usize>, device: Device| {
        let Some(index) = cuda_index else { return device };
        let memory_offered = offered.get(index).and_then(|gpu| gpu.memory);
        Device { cuda_index, visible: true, hidden_because: None, memory_offered, ..device }
    };
    let index_of = |gpu: &Gpu| offered.iter().position(|other| same(gpu, other));
    let of_nvml = |nvml: &NvmlGpu| offered_as(index_of(&nvml.gpu), device(&nvml.gpu, Some(nvml), &why));
    let mut devices: Vec<Device> = listed.iter().map(of_nvml).collect();
    for (index, gpu) in machine.gpus.iter().enumerate() {
        if !listed.iter().any(|nvml| same(&nvml.gpu, gpu) || (nvml.gpu.uuid.is_none() && nvml.gpu.bus.is_none())) {
            devices.push(offered_as((!offered.is_empty()).then_some(index), device(gpu, None, &why)));
        }
    }
    let unclaimed =
        devices.is_empty().then_some(PciVendor::Nvidia).into_iter().chain([PciVendor::Amd, PciVendor::Intel]);
    for card in unclaimed.flat_map(|vendor| facts.host.cards_of(vendor)) {
        let why = if card.vendor == PciVendor::Nvidia { &why } else { "CUDA runs only on NVIDIA's GPUs" };
        let gpu = Gpu { name: card.describe(), bus: Some(card.address.clone()), ..Gpu::default() };
        devices.push(device(&gpu, None, why));
    }
    let mut findings = judge(&Facts { frameworks: Vec::new(), ..facts.clone() }, &Options::default()).findings;
    findings.retain(|finding| ![CauseId::NoFramework, CauseId::PythonUnusable].contains(&finding.id));
    let (driver, driver_cuda) = (machine.version, machine.cuda);
    Devices { schema: SCHEMA, driver, driver_cuda, devices, findings, unanswered: machine.unanswered }
}
