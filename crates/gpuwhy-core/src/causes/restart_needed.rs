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
        `gpuwhy.check()` find this.",
    advice: "Restart the process, or the notebook's kernel.",
    area: Area::Libraries,
    check,
    ..Cause::BLANK
};

/// The libraries that TensorFlow went without when it looked, and that it would find now.
fn missed(install: &Install) -> Vec<&str> {
    let opened = install.loading.libraries.iter().filter(|library| {
        let by_framework =
            library.found_by == FoundBy::Process || library.wanted_by.contains("libtensorflow_framework");
        library.loads
            && by_framework
            && ["cublas", "cufft", "cusolver", "cusparse", "cudnn"].contains(&stem(&library.file.name))
    });
    let (had, lacked): (Vec<_>, Vec<_>) = opened.partition(|library| library.found_by == FoundBy::Process);
    let looked = install.name == tensorflow::ID && had.len() > lacked.len();
    lacked.iter().filter(|_| looked).map(|library| library.file.name.as_str()).collect()
}

fn check(case: &Case) -> Vec<Fault> {
    let Some((running, install)) = case.facts.running.as_ref().zip(case.install) else { return Vec::new() };
    // With a second framework in the process, the libraries may be that one's, and TensorFlow may not have looked yet.
    let alone = case.facts.frameworks.iter().filter(|other| other.cuda().is_some()).count() == 1;
    let fault = match (missed(install).as_slice(), running.outdated.first()) {
        _ if running.failed_earlier && case.cuda_install().is_some() => Fault::new(
            CAUSE.id,
            case.reactions.no_device,
            "CUDA has already failed to start in this process, and would start in a new one",
        )
        .evidence(["a `CUDA_VISIBLE_DEVICES` that hid the GPUs at the time does that"])
        .alternatives(&[CauseId::SettingIgnored]),
        (names @ [_, ..], _) if alone => Fault::new(
            CAUSE.id,
            Effect::FallsBack,
            format!("process {} looked for {} before it could be found", running.pid, code_list(names)),
        ),
        (_, Some(path)) => Fault::new(
            CAUSE.id,
            Effect::Unknown,
            format!("process {} is from before a change to its environment", running.pid),
        )
        .evidence([format!("{path} has changed since it started")]),
        _ => return Vec::new(),
    };
    vec![fault.fix([Step::manual("Restart it; in a notebook, restart the kernel")])]
}
