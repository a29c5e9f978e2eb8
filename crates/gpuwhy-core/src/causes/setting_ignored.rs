use crate::advice::quotes::{KEPT_QUOTES, unquoted};
use crate::facts::VariableChange;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::packages::{jax, keras, tensorflow};
use crate::report::{Area, CauseId, Fix, Step};
use crate::text::quote;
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
    // The library causes deal with `PATH`, and `devices-hidden` with a list of GPUs that hides them all.
    // Ollama takes quotes off by itself.
    let is_ours = |name: &str| {
        name != "PATH" && !name.starts_with("OLLAMA_") && !(name == visibility::VARIABLE && case.machine.all_hidden())
    };
    for (name, value) in case.facts.variables.iter().filter(|(name, _)| is_ours(name)) {
        let Some(meant) = unquoted(value) else { continue };
        match faults.iter_mut().find(|fault| fault.culprits.contains(name)) {
            Some(fault) => fault.evidence.push(KEPT_QUOTES.into()),
            None => faults.push(quoted(case, name, value, meant)),
        }
    }
    let late = case.facts.running.iter().flat_map(|running| &running.late);
    faults.extend(late.map(|(name, value)| too_late(name, value.as_deref())));
    let settings = case.facts.program.iter().flat_map(|program| &program.settings);
    // Many programs set the search path for their children, or in a hope that does no harm.
    let matters = |setting: &&VariableChange| !setting.name.starts_with("LD_") || !case.libraries.is_empty();
    faults.extend(settings.filter(|setting| setting.late).filter(matters).map(set_too_late));
    faults
}

fn quoted(case: &Case, name: &str, value: &str, meant: &str) -> Fault {
    let is_keras_3 = case.install.is_some_and(|install| install.name == keras::ID && install.since(3, 0));
    let effect = if is_keras_3 && name == "KERAS_BACKEND" { Effect::FailsAtImport } else { Effect::None };
    let fault = Fault::new(CAUSE.id, effect, format!("`{name}={value}` is not read as `{meant}`"));
    fault.blames(name).evidence([KEPT_QUOTES]).fix([Step::set_variable("Set it without the quotes", name, meant)])
}

/// The fault of a variable that a running program has changed.
pub fn too_late(name: &str, value: Option<&str>) -> Fault {
    let (why, when) = if name.starts_with("LD_") {
        let when = "before Python starts; for a notebook, in the kernel's settings";
        ("the loader reads it only when Python starts", when)
    } else if !name.starts_with("CUDA_") {
        ("it is read as its package is imported", "before that import")
    } else {
        ("CUDA had already started", "before anything asks for a GPU, and restart")
    };
    let step = match value {
        Some(value) => Step::set_variable(&format!("Set it {when}"), name, value),
        None => Step::unset_variable(&format!("Remove it {when}"), name),
    };
    Fault::warning(CAUSE.id, format!("`{name}` was changed too late to have any effect: {why}")).fix([step])
}

/// The same, with the program's line.
pub fn set_too_late(setting: &VariableChange) -> Fault {
    let value = setting.value.as_deref();
    let place = format!("the program sets it at {}, to {}", setting.place, value.map_or("nothing".into(), quote));
    too_late(&setting.name, value).evidence([place])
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
