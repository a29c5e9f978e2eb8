use crate::advice::quotes::{KEPT_QUOTES, unquoted};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::packages::{jax, keras, tensorflow};
use crate::report::{Area, CauseId, Fix, Step};
use crate::vendors::nvidia::visibility;

pub const CAUSE: Cause = Cause {
    id: CauseId::SettingIgnored,
    title: "A setting has a value that the framework does not read as it was meant",
    meaning: "`TF_FORCE_GPU_ALLOW_GROWTH` takes only `true` or `false`. `XLA_PYTHON_CLIENT_PREALLOCATE` is off only for \
        `false`, `False` and `0`. Every name in `JAX_PLATFORMS` has to start. JAX's memory fraction has an old and a \
        new name, of which only one may be set. Quotes that were typed after cmd's `set X=` stay in the value.",
    advice: "Write the value that it accepts.",
    area: Area::Settings,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    TWO_FRACTIONS ["XLA_CLIENT_MEM_FRACTION is specified together with"]
        .means("JAX leaves CUDA out, because both names of its memory fraction are set");
    JAX_WANTS_OTHER ["RuntimeError: Unable to initialize backend {tpu|rocm}…set JAX_PLATFORMS="]
        .means("`JAX_PLATFORMS` insists on a kind of device that is not there")
        .blames("JAX_PLATFORMS")
        .crashes();
    GROWTH_MISREAD ["TF_FORCE_GPU_ALLOW_GROWTH environment variable is set but could not be parsed"];
}

fn check(case: &Case) -> Vec<Fault> {
    let mut faults = case.setting_faults(CAUSE.id);
    // The library causes deal with the one, and `devices-hidden` with the other where the driver minds.
    let is_ours = |name: &str| name != "PATH" && !(name == visibility::VARIABLE && case.machine.all_hidden());
    let variables = case.facts.variables.iter().filter(|(name, _)| is_ours(name));
    for (name, value, meant) in variables.filter_map(|(name, value)| Some((name, value, unquoted(value)?))) {
        if let Some(fault) = faults.iter_mut().find(|fault| fault.culprits.contains(name)) {
            fault.evidence.push(KEPT_QUOTES.into());
            continue;
        }
        let is_backend = name == "KERAS_BACKEND"
            && case.install.is_some_and(|install| install.name == keras::ID && install.since(3, 0));
        let fault = Fault::new(
            CAUSE.id,
            if is_backend { Effect::FailsAtImport } else { Effect::None },
            format!("`{name}={value}` is not read as `{meant}`"),
        );
        faults.push(fault.blames(name).evidence([KEPT_QUOTES]).fix([Step::set_variable(
            "Set it without the quotes",
            name,
            meant,
        )]));
    }
    faults.extend(
        case.facts
            .running
            .iter()
            .flat_map(|running| &running.late)
            .map(|(name, value)| too_late(name, value.as_deref())),
    );
    faults
}

/// For a variable that a running program has changed.
pub fn too_late(name: &str, value: Option<&str>) -> Fault {
    let (why, when) = if name.starts_with("LD_") {
        (
            "the loader reads it only when Python starts",
            "before Python starts; for a notebook, in the kernel's settings",
        )
    } else {
        ("CUDA had already started", "before anything asks for a GPU, and restart")
    };
    let step = match value {
        Some(value) => Step::set_variable(&format!("Set it {when}"), name, value),
        None => Step::unset_variable(&format!("Remove it {when}"), name),
    };
    Fault::new(CAUSE.id, Effect::None, format!("`{name}` was changed too late to have any effect: {why}")).fix([step])
}

fn remedy(case: &Case) -> Option<Fix> {
    let step = if case.shows(JAX_WANTS_OTHER) {
        Step::unset_variable("Remove the setting", "JAX_PLATFORMS")
    } else if case.shows(TWO_FRACTIONS) {
        Step::unset_variable("Remove the setting", jax::OLD_FRACTION)
    } else if case.shows(GROWTH_MISREAD) {
        tensorflow::set_growth(true)
    } else {
        return None;
    };
    Some(Fix::new([step]))
}
