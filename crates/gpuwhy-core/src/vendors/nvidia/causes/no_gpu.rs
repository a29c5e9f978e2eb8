use crate::facts::{Fact, PciVendor};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Severity};
use crate::vendors::nvidia::assume::assume_gpu;
use crate::vendors::nvidia::{containers, tools};

pub const CAUSE: Cause = Cause {
    id: CauseId::NoGpu,
    title: "The machine has no NVIDIA GPU",
    meaning: "The driver offers no GPU and the PCI bus shows none. Nothing that you install will change that.",
    advice: "On a login node, in a Docker build or in CI, `--assume-gpu` checks the environment for the machine that it \
        will run on. In a virtual machine or a hosted notebook, choose a type that has a GPU.",
    area: Area::Gpu,
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    let host = &case.facts.host;
    let summary = if host.wsl { "WSL has no NVIDIA GPU" } else { "this machine has no NVIDIA GPU" };
    let Some(mut fault) = case.machine_fault(MachineFault::NoGpu, summary) else { return Vec::new() };
    fault = match &host.cards {
        _ if host.wsl && !host.has_node("/dev/dxg") => fault
            .evidence(["this is WSL, and Windows has given it no GPU: there is no /dev/dxg"])
            .evidence([
                "that takes Windows 10 21H2 or later, `wsl --update`, and no `gpuSupport=false` in `.wslconfig`",
            ])
            .alternatives(&[CauseId::DriverNotLoaded]),
        _ if host.wsl => fault
            .evidence(["this is WSL, and Windows has not given it NVIDIA's driver"])
            .alternatives(&[CauseId::DriverNotLoaded]),
        Fact::Unknown { why } => fault
            .evidence([format!("there is no NVIDIA driver, and the PCI bus cannot be read: {why}")])
            .alternatives(&[CauseId::DriverNotLoaded]),
        _ => fault.evidence(["the PCI bus has no NVIDIA card"]).evidence(
            host.cards_of(PciVendor::Intel).map(|card| format!("it has an {}, which CUDA cannot use", card.describe())),
        ),
    };
    if case.install.is_none() {
        // With nothing to run there is no work to keep off a GPU.
        fault.severity = Severity::Warning;
    }
    let look = if host.wsl {
        tools::windows_smi("See whether Windows has an NVIDIA GPU and its driver")
    } else {
        tools::list_cards(case)
    };
    let look = (!fault.alternatives.is_empty()).then_some(look);
    // A sandbox can hide the host's bus and its driver too.
    let hidden = host.runtime().filter(|_| !host.wsl && host.cards.value().is_none());
    fault.alternatives.extend(hidden.map(|_| CauseId::ContainerNoGpu));
    let elsewhere = assume_gpu(case, "To check this environment for a machine that has one, name its GPU");
    vec![fault.fix(look.into_iter().chain([elsewhere])).otherwise(hidden.map(containers::give_gpu))]
}
