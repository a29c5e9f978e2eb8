use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, MachineFault};
use crate::report::{Area, CauseId, Command, Operator, Step, Word, command};
use crate::vendors::nvidia::{containers, tools};

pub const CAUSE: Cause = Cause {
    id: CauseId::DevicePermission,
    title: "This user may not open the GPU's device files",
    meaning: "Programs reach the driver through `/dev/nvidiactl`, `/dev/nvidia0` and `/dev/nvidia-uvm`, and need to read \
        and write them. Some systems give them to a group such as `video`; a container or a security policy can deny \
        them too.",
    advice: "Join the group that owns them and log in again, or have the udev rule or the policy changed.",
    area: Area::Driver,
    check,
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    DENIED [
        "Unable to open /dev/kfd read-write: {Operation not permitted|Permission denied}",
        "NVML: Insufficient Permissions", "nvml error: insufficient permissions", "NVMLError_NoPermission",
        "/dev/{nvidia|kfd|dri/}~Permission denied", "Permission denied~/dev/{nvidia|kfd}",
        "not member of {video|render} group", "NvRmMemInitNvmap failed with Permission denied", "avc: denied…nvidia",
    ].means("this user may not open the GPU's device files");
    NVML_BLOCKED ["GPU access blocked by the operating system"];
    OS_CALL_FAILS ["OS call failed or operation not supported on this OS", "CUDA_ERROR_OPERATING_SYSTEM"];
}

fn check(case: &Case) -> Vec<Fault> {
    let denied: Vec<_> = case.facts.host.nodes.iter().filter(|node| !node.accessible).collect();
    // A scheduler denies the GPUs of other jobs on purpose, so only the control files are worth a warning.
    let control = denied.iter().any(|node| !node.path.ends_with(|c: char| c.is_ascii_digit()));
    let summary = "this user may not open the GPU's device files";
    let fault = match case.machine_fault(MachineFault::Permission, summary) {
        Some(fault) => fault,
        None if control && case.machine.fault.is_none() && !case.machine.assumed && case.needs_nvidia() => {
            Fault::new(CAUSE.id, Effect::None, format!("{summary}, though CUDA starts"))
        }
        None => return Vec::new(),
    };
    let fault = fault.evidence(
        denied.iter().take(3).map(|node| format!("{} has mode {:o} and group {}", node.path, node.mode, node.group)),
    );
    vec![match denied.first() {
        Some(node) if node.mode & 0o060 == 0o060 && node.mode & 0o006 != 0o006 && node.group != "root" => {
            let join =
                Command::Run(vec![Word::text("usermod"), Word::text("-aG"), Word::text(&node.group), Word::UserName])
                    .as_root_on_host();
            let in_container = case.facts.host.runtime().and_then(containers::give_group);
            fault.fix(in_container.unwrap_or(vec![Step::system("Join their group, then log out and in again", join)]))
        }
        Some(node) if node.mode & 0o006 != 0o006 => {
            let open = command(["chmod", "a+rw"].into_iter().chain(denied.iter().map(|node| node.path.as_str())))
                .as_root_on_host();
            fault.fix([Step::system(
                "Open them to all users, as the driver does by default (until the next restart)",
                open,
            )])
        }
        _ if case.facts.host.has_windows_driver() => {
            fault.alternatives(&[CauseId::DriverStuck]).fix([tools::windows_smi(
                "See what the driver says in Windows; a card in TCC mode cannot be used from WSL",
            )])
        }
        _ => fault.alternatives(&[CauseId::DriverStuck]).fix([Step::inspect(
            "See whether the files are denied, as a container, a sandbox or SELinux can do",
            try_device_files(),
        )]),
    }]
}

fn try_device_files() -> Command {
    let list = Command::Run(vec![Word::text("ls"), Word::text("-lZ"), Word::Glob("/dev/nvidia".into(), "*")]);
    Command::Joined(Operator::Then, vec![list, command(["head", "-c0", "/dev/nvidiactl", "/dev/nvidia-uvm"])])
}
