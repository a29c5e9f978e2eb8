use super::Cause;
use crate::frameworks::SettingKind;
use crate::judge::{Case, Fault};
use crate::report::Area;

pub const CAUSE: Cause = Cause {
    id: "setting-ignored",
    title: "A setting has a value that the framework does not read as it was meant",
    meaning: "`TF_FORCE_GPU_ALLOW_GROWTH` takes only `true` or `false`. `XLA_PYTHON_CLIENT_PREALLOCATE` is off only for \
        `false`, `False` and `0`. Every name in `JAX_PLATFORMS` has to start. JAX's memory fraction has an old and a \
        new name, of which only one may be set.",
    remedy: "Write the value that it accepts.",
    area: Area::Settings,
    folds: &[],
    rule,
};

fn rule(case: &Case) -> Vec<Fault> {
    case.settings().into_iter().filter(|setting| setting.kind == SettingKind::Misread).map(Fault::from).collect()
}
