use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Action, Area, CauseId, Fix, Step, command};
use crate::vendors::nvidia::codes;

pub const CAUSE: Cause = Cause {
    id: CauseId::FabricManagerMissing,
    title: "Fabric Manager is not running",
    meaning: "On machines whose GPUs are joined by NVSwitch (HGX and DGX boards), CUDA gives error 802 until the Fabric \
        Manager service has set the switches up. `nvidia-smi` works without it.",
    advice: "Install the `nvidia-fabricmanager` package of exactly the driver's version, and start it.",
    area: Area::Driver,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NOT_READY [
        "system not yet initialized", "CUDA_ERROR_SYSTEM_NOT_READY", "cudaErrorSystemNotReady",
        "fabric manager NVIDIA GPU driver interface version…don't match",
    ].means("CUDA is waiting for NVIDIA's Fabric Manager, which this machine needs").codes(&[codes::NOT_READY]);
}

fn check(case: &Case) -> Vec<Fault> {
    let summary = "CUDA is waiting for NVIDIA's Fabric Manager, which this machine's NVSwitch needs";
    let Some(fault) = case.machine_fault(MachineFault::Fabric, summary) else { return Vec::new() };
    let switches = case.facts.host.switches;
    vec![fault.evidence((switches > 0).then(|| format!("the driver has found {switches} NVSwitch chips")))]
}

fn remedy(case: &Case) -> Option<Fix> {
    let version = case.machine.version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
    let place = if case.facts.host.container || case.log.is_some() { "On the host, install" } else { "Install" };
    let install = format!("{place} the nvidia-fabricmanager package of exactly the driver's version{version}");
    let start = command(["systemctl", "enable", "--now", "nvidia-fabricmanager"]).as_root_on_host();
    Some(Fix::new([Step::new(&install, None, Action::System), Step::system("Start it", start)]))
}
