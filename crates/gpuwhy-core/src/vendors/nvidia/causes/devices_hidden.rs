use itertools::Itertools;

use crate::advice::quotes::{KEPT_QUOTES, unquoted};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault, MachineFault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::text::quote;
use crate::vendors::nvidia::{codes, visibility};

pub const CAUSE: Cause = Cause {
    id: CauseId::DevicesHidden,
    title: "A setting hides the GPUs",
    meaning: "`CUDA_VISIBLE_DEVICES` lists the GPUs that a program may see. Unset means all. Empty or `-1` means none, and \
        the list ends at the first item that names no GPU. TensorFlow also skips small GPUs, by \
        `TF_MIN_GPU_MULTIPROCESSOR_COUNT`.",
    advice: "Unset or correct the variable, and look for it in your shell's start-up files and your scripts. In a \
        scheduler's job it is set for you: ask for a GPU instead of changing it.",
    area: Area::Gpu,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NO_DEVICE [
        "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected", "No {CUDA|HIP} GPUs are available",
        "cudaErrorNoDevice", "No visible GPU devices", "no ROCm-capable device is detected", "hipErrorNoDevice",
        "your system does not have a CUDA capable device",
    ].codes(&[codes::NO_DEVICE]);
    SMALL_GPU_IGNORED ["The minimum required count is"];
}

fn check(case: &Case) -> Vec<Fault> {
    let mut faults = case.setting_faults(CAUSE.id);
    let name = visibility::VARIABLE;
    let Some(value) = case.facts.variable(name) else { return faults };
    let (setting, count) = (
        format!("`{name}={}`", if unquoted(value).is_some() { value.to_owned() } else { quote(value) }),
        case.machine.gpus.len(),
    );
    let numbers = if count == 1 {
        "the only GPU is number 0".into()
    } else {
        format!("the GPUs are numbered 0 to {}", count.saturating_sub(1))
    };
    if let Some(fault) = case.machine_fault(MachineFault::Hidden, format!("{setting} hides every GPU")) {
        let answered = case.machine.libcuda.found().is_some_and(|library| library.silence().is_none());
        let found = (!case.machine.assumed && answered).then(|| format!("without it, CUDA works, and {numbers}"));
        let fault = fault.evidence(found).blames(name);
        faults.push(match unquoted(value).filter(|meant| meant.starts_with(|c: char| c.is_ascii_alphanumeric())) {
            Some(meant) => {
                fault.evidence([KEPT_QUOTES]).fix([Step::set_variable("Set it without the quotes", name, meant)])
            }
            None => fault,
        });
    } else if case.machine.fault.is_none()
        && !case.machine.assumed
        && case.needs_nvidia()
        && !visibility::items(value).any(visibility::is_slice)
        && let Some(item) = visibility::items(value).nth(count).filter(|item| !item.is_empty() && *item != "-1")
    {
        let kept = visibility::items(value).take(count).join(",");
        let fault =
            Fault::new(CAUSE.id, Effect::None, format!("CUDA reads {setting} only up to `{item}`, which names no GPU"));
        faults.push(fault.blames(name).fix([Step::set_variable(
            "List only GPUs that `gpuwhy devices` shows",
            name,
            &kept,
        )]));
    }
    faults
}

fn remedy(case: &Case) -> Option<Fix> {
    let unset = Step::unset_variable("Remove the setting, unless a scheduler made it", visibility::VARIABLE);
    let in_program = case.log.map(|_| Step::manual("Remove it from your scripts and from `os.environ` too"));
    case.knows_shell().then(|| Fix::new([unset].into_iter().chain(in_program)))
}

pub fn allow_small_gpus() -> Step {
    Step::set_variable("Let it take any GPU", "TF_MIN_GPU_MULTIPROCESSOR_COUNT", "1")
}
