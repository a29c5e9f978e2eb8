use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Step, command};

pub const CAUSE: Cause = Cause {
    id: CauseId::Python32Bit,
    title: "The Python is a 32-bit program",
    meaning: "The frameworks' GPU builds and NVIDIA's libraries are 64-bit only, and a 32-bit program cannot load them. \
        pip then says that it finds no matching distribution.",
    advice: "Install the 64-bit Python, which can sit beside this one, and make the environment anew with it.",
    area: Area::Python,
    folds: &[CauseId::PythonUnusable],
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    let Some(program) = &case.facts.python_32_bit else { return Vec::new() };
    let summary = "this Python is 32-bit, and no framework has a GPU build for it";
    let fault = Fault::new(CAUSE.id, Effect::FallsBack, summary);
    let look = Step::inspect("See whether a 64-bit Python is here", command(["gpuwhy", "envs"]));
    let install = Step::manual("If not, install one, and make the environment anew with it");
    vec![fault.evidence([format!("{program} is a program for 32-bit Windows")]).fix([look, install])]
}
