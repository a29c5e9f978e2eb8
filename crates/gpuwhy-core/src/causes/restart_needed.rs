use crate::facts::{FoundBy, Install, stem};
use crate::model::{Case, Cause, Effect, Fault};
use crate::packages::tensorflow;
use crate::report::{Area, CauseId, Step};
use crate::text::code_list;

pub const CAUSE: Cause = Cause {
    id: CauseId::RestartNeeded,
    title: "The running process is from before a change to its environment",
    meaning: "A process keeps the libraries that it has loaded, and TensorFlow looks for CUDA's only once. A notebook's \
        kernel therefore goes on as before when packages are installed or mended under it. Only `check --pid` and \
        `gpuwhy.check()` find this. Ollama looks for GPUs only as it starts, and misses a driver that comes later.",
    advice: "Restart the process, or the notebook's kernel.",
    area: Area::Libraries,
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

fn check(case: &Case) -> Option<Fault> {
    let (running, missed) = (case.facts.running.as_ref()?, missed(case.install?));
    // With a second framework in the process, the libraries may be that one's, and TensorFlow may not have looked yet.
    let alone = case.facts.frameworks.iter().filter(|other| other.cuda().is_some()).count() == 1;
    let fault = if running.failed_earlier && case.cuda_install().is_some() {
        let summary = "CUDA has already failed to start in this process, and would start in a new one";
        Fault::new(CAUSE.id, case.reactions.no_device, summary)
            .evidence(["a `CUDA_VISIBLE_DEVICES` that hid the GPUs at the time does that"])
            .alternatives(&[CauseId::SettingIgnored])
    } else if alone && !missed.is_empty() {
        let summary = format!("process {} looked for {} before it could be found", running.pid, code_list(missed));
        Fault::new(CAUSE.id, Effect::FallsBack, summary)
    } else {
        let changed = format!("{} has changed since it started", running.outdated.first()?);
        let summary = format!("process {} is from before a change to its environment", running.pid);
        Fault::new(CAUSE.id, Effect::Unknown, summary).evidence([changed])
    };
    Some(fault.fix([Step::manual("Restart it; in a notebook, restart the kernel")]))
}

/// The libraries that TensorFlow went without when it looked, and that it would find now.
fn missed(install: &Install) -> Vec<&str> {
    let required = ["cublas", "cufft", "cusolver", "cusparse", "cudnn"];
    let opened = install.loading.libraries.iter().filter(|library| {
        let by_framework =
            library.found_by == FoundBy::Process || library.wanted_by.contains("libtensorflow_framework");
        library.loads && by_framework && required.contains(&stem(&library.file.name))
    });
    let (had, lacked): (Vec<_>, Vec<_>) = opened.partition(|library| library.found_by == FoundBy::Process);
    let has_looked = install.name == tensorflow::ID && had.len() > lacked.len();
    if has_looked { lacked.iter().map(|library| library.file.name.as_str()).collect() } else { Vec::new() }
}
