use crate::advice::search_path;
use crate::model::{Case, Cause, Fault, MachineFault};
use crate::report::{Area, CauseId, Step, command};
use crate::vendors::nvidia::{driver_facts, surroundings};

pub const CAUSE: Cause = Cause {
    id: CauseId::LinuxDriverInWsl,
    title: "A driver for Linux is installed inside WSL, and hides the one from Windows",
    meaning: "WSL2 uses the driver of Windows, whose libraries it mounts in `/usr/lib/wsl/lib`. A driver for Linux \
        cannot reach the GPU there, and CUDA then says that there is none (error 100). The packages `cuda`, \
        `cuda-drivers` and `nvidia-cuda-toolkit` all bring one along.",
    advice: "Remove the Linux driver's packages. For a toolkit, install only `cuda-toolkit-X-Y`.",
    area: Area::Driver,
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

fn check(case: &Case) -> Option<Fault> {
    let summary = "a driver for Linux is installed inside WSL, and is found before the one from Windows";
    let fault = case.machine_fault(MachineFault::LinuxDriverInWsl, summary)?;
    let library = case.machine.libcuda.found()?;
    let is_debian = case.facts.host.distro.iter().any(|id| id == "debian");
    let owner = command(if is_debian { ["dpkg", "-S", &library.file] } else { ["rpm", "-qf", &library.file] });
    let remove = Step::inspect("To be rid of it for good, find the package that it is from, and remove that", owner);
    let mounted = surroundings::mounted_from_windows(case.facts).map(|path| format!("the one from Windows is {path}"));
    let fault = fault.evidence([driver_facts::found_through(library)]).evidence(mounted);
    Some(fault.fix([search_path::prepend(case, vec![surroundings::WSL_LIBRARIES])]).otherwise([remove]))
}
