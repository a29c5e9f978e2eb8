//! The result of `gpuwhy devices`: CUDA's list of GPUs joined with NVML's.

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::check::judge::judge;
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

fn device(gpu: &Gpu, listed: Option<&NvmlGpu>, cuda_index: Option<usize>, hidden_because: Option<String>) -> Device {
    let holders = listed.and_then(|listed| listed.holders.clone());
    let safe = |holder: Holder| Holder { program: holder.program.as_deref().map(printable), ..holder };
    Device {
        name: printable(&gpu.name),
        cuda_index,
        smi_index: listed.map(|listed| listed.index),
        visible: cuda_index.is_some(),
        hidden_because: hidden_because.filter(|_| cuda_index.is_none()),
        uuid: gpu.uuid.as_deref().map(printable),
        bus: gpu.bus.as_deref().map(printable),
        capability: gpu.capability.map(|capability| capability.to_string()),
        memory_total: gpu.memory,
        memory_offered: None,
        memory_used: listed.and_then(|listed| listed.memory_used),
        processes: holders.map(|holders| holders.into_iter().map(safe).collect()),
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
        _ if machine.fault.is_some() => "CUDA does not start".to_owned(),
        _ => "CUDA does not offer it".to_owned(),
    };
    let index_of = |gpu: &Gpu| offered.iter().position(|other| same(gpu, other));
    let mut devices: Vec<Device> =
        listed.iter().map(|one| device(&one.gpu, Some(one), index_of(&one.gpu), Some(why.clone()))).collect();
    for (index, gpu) in machine.gpus.iter().enumerate() {
        if !listed.iter().any(|one| same(&one.gpu, gpu) || (one.gpu.uuid.is_none() && one.gpu.bus.is_none())) {
            devices.push(device(gpu, None, (!offered.is_empty()).then_some(index), Some(why.clone())));
        }
    }
    for device in &mut devices {
        device.memory_offered = device.cuda_index.and_then(|index| offered.get(index)?.memory);
    }
    let unclaimed = if devices.is_empty() {
        &[PciVendor::Nvidia, PciVendor::Amd, PciVendor::Intel][..]
    } else {
        &[PciVendor::Amd, PciVendor::Intel]
    };
    for card in unclaimed.iter().flat_map(|vendor| facts.host.cards_of(*vendor)) {
        let why = if card.vendor == PciVendor::Nvidia { why.clone() } else { "CUDA runs only on NVIDIA's GPUs".into() };
        devices.push(device(
            &Gpu { name: card.describe(), bus: Some(card.address.clone()), ..Gpu::default() },
            None,
            None,
            Some(why),
        ));
    }
    let mut findings = judge(&Facts { frameworks: Vec::new(), ..facts.clone() }, &Options::default()).findings;
    findings.retain(|finding| ![CauseId::NoFramework, CauseId::PythonUnusable].contains(&finding.id));
    Devices {
        schema: SCHEMA,
        driver: machine.version,
        driver_cuda: machine.cuda,
        devices,
        findings,
        unanswered: machine.unanswered,
    }
}
