use crate::advice::system;
use crate::advice::unanswered::wait_longer;
use crate::facts::{Behaviour, CudaAnswer, Fact, Os, Reply};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix, Step, command};
use crate::vendors::nvidia::{codes, compat, driver_facts, tools};

pub const CAUSE: Cause = Cause {
    id: CauseId::DriverStuck,
    title: "The driver is installed, but CUDA does not start",
    meaning: "CUDA needs a second kernel module, `nvidia_uvm`, and its device files. The module often wedges after a \
        suspend (error 999), and the files can be absent on a machine that starts without a desktop. `nvidia-smi` \
        works in both cases. This is also the finding for a driver that crashes, or does not answer within \
        `--timeout`.",
    advice: "Stop the programs that use the GPU and reload `nvidia_uvm`. If that fails, restart.",
    area: Area::Driver,
    check: |case| Vec::from_iter(without_nodes(case).or_else(|| from_reply(case)).or_else(|| silent_nvml(case))),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    UNKNOWN_ERROR [
        "cuInit~CUDA_ERROR_UNKNOWN", "CUDA unknown error - this may be due",
        "cuda runtime error ({30|999}) : unknown error", "cudaGetDeviceCount returned {30|999}$", "cudaErrorUnknown",
        "{CUDA failed with error|failed to initialize CUDA:|GPU detection failed:} unknown error", "cudaSuccess (30 vs. 0)",
    ].codes(&[codes::UNKNOWN]);
    INIT_FAILS [
        "CUDA_ERROR_UNKNOWN", "Call to cuInit results in", "CUDA driver initialization failed", "failed call to cuInit",
        "Unexpected error from cudaGetDeviceCount", "cuInit(0) failed",
    ];
}

fn make_nodes() -> Step {
    Step::system("Create the device files", command(["nvidia-modprobe", "-u", "-c=0"]).as_root_on_host())
}

fn without_nodes(case: &Case) -> Option<Fault> {
    if !case.install?.has(Behaviour::NeedsDeviceNode) || case.machine.has_node || case.machine.fault.is_some() {
        return None;
    }
    let summary = format!("{} skips CUDA, because the driver's device files are absent", case.title());
    let fault = Fault::new(CAUSE.id, case.reactions.no_device, summary);
    Some(fault.evidence(["there is no /dev/nvidia0, /dev/nvidiactl or /dev/dxg"]).fix([make_nodes()]))
}

fn from_reply(case: &Case) -> Option<Fault> {
    let library = case.machine.libcuda.found()?;
    match library.silence().unwrap_or(&library.reply) {
        Reply::Hung { seconds } => hung(case, *seconds),
        Reply::NotAsked { why } => {
            let fault = case.machine_fault(MachineFault::Silent, "the driver could not be asked")?;
            Some(fault.evidence([why]).fix([tools::smi("Ask it another way")]))
        }
        Reply::Crashed { how } => {
            let fault = case.machine_fault(MachineFault::Crashed, "the driver's library crashes when CUDA starts")?;
            let evidence = format!("a process that called {} {how}", library.file);
            let restart = system::reboot(case, "Restart; if it still crashes, reinstall the driver");
            Some(fault.evidence([evidence]).alternatives(&[CauseId::LibraryBroken]).fix([restart]))
        }
        Reply::Answered(answer) => refused(case, answer),
        Reply::Unloadable { .. } => None,
    }
}

fn hung(case: &Case, seconds: f64) -> Option<Fault> {
    let fault =
        case.machine_fault(MachineFault::Silent, format!("the driver did not answer within {seconds} seconds"))?;
    let python = case.python().map(|python| python.executable.as_str());
    let doubt =
        "a wedged driver hangs every program that uses it, but a healthy one with many idle GPUs can be this slow";
    let restart = system::reboot(case, "If it still hangs, restart");
    Some(fault.evidence([doubt]).fix([wait_longer(python, seconds), restart]))
}

fn refused(case: &Case, answer: &CudaAnswer) -> Option<Fault> {
    let fault = case.machine_fault(MachineFault::Stuck, "the driver is there, but CUDA does not start")?;
    let (host, reload) = (&case.facts.host, tools::reload_uvm(case));
    let library = case.machine.libcuda.found()?;
    // The driver's own library has not been tried, and NVML finds nothing wrong.
    if library.compat && !case.facts.driver.listed().is_empty() {
        let evidence = format!("{} is from `cuda-compat`, and is loaded in place of the driver's own", library.file);
        return Some(fault.evidence([evidence]).fix([compat::stop_using(case, library)]).otherwise([reload]));
    }
    let fault = if !host.has_windows_driver() && !host.has_node("/dev/nvidia-uvm") {
        fault.evidence(["/dev/nvidia-uvm does not exist"]).fix([make_nodes()])
    } else if answer.init == codes::UNKNOWN {
        return Some(fault.evidence(["this is common after a suspend"]));
    } else {
        let log = tools::kernel_log(case, "See what the kernel says");
        fault.alternatives(&[CauseId::GpuHardwareFault, CauseId::DevicePermission]).fix([log, reload])
    };
    Some(fault.otherwise([system::reboot(case, "Restart")]))
}

/// CUDA's own answer decides the verdict, and what only NVML knows went unseen.
fn silent_nvml(case: &Case) -> Option<Fault> {
    let Fact::Unknown { why } = &case.facts.driver.nvml else { return None };
    let fault = Fault::warning(CAUSE.id, "CUDA starts, but NVML, the library behind nvidia-smi, gave no answer")
        .evidence([why, "so exclusive mode, MIG and the memory that other programs hold were not checked"]);
    driver_facts::cuda_starts(case).then(|| fault.fix([tools::smi("Ask it another way")]))
}

fn remedy(case: &Case) -> Option<Fix> {
    let in_container = "If the program is in a container, do so on the host, and then restart the container";
    let in_container = (case.log.is_some() && case.os() == Os::Linux).then(|| Step::manual(in_container));
    Some(
        Fix::new([tools::reload_uvm(case)].into_iter().chain(in_container))
            .otherwise([system::reboot(case, "Restart")]),
    )
}
