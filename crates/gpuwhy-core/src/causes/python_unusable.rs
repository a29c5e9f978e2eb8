use crate::advice::installer::project::make_environment;
use crate::advice::unanswered::wait_longer;
use crate::facts::Fact;
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Step, command};

pub const CAUSE: Cause = Cause {
    id: CauseId::PythonUnusable,
    title: "No Python was found, or it did not answer",
    meaning: "gpuwhy runs the interpreter once, briefly, to learn its `sys.path`. There was none to run, or it hung, \
        crashed or turned out not to be Python. A uv, Poetry or pixi project has none until its environment is made. \
        The machine is checked all the same.",
    advice: "Name another with `--python`. For a slow network file system, raise `--timeout`. A `sitecustomize` or `.pth` \
        file that hangs shows in `python -v -c pass`.",
    area: Area::Python,
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    if let (Some(slow), Fact::Unknown { why }) = (&case.facts.slow_python, &case.facts.python) {
        let trace = command([&slow.program, "-v", "-c", "pass"]);
        let fault =
            Fault::new(CAUSE.id, Effect::Unknown, "the interpreter did not answer in time").evidence([why]).fix([
                wait_longer(Some(&slow.program), slow.seconds),
                Step::inspect("If it still hangs, see what it is loading when it stops", trace),
            ]);
        return vec![fault];
    }
    if let (Some(step), Fact::Unknown { why }) = (make_environment(case), &case.facts.python) {
        let fault =
            Fault::new(CAUSE.id, Effect::Unknown, "this project's environment has not been made").evidence([why]);
        let other = Step::manual("If you run it with another Python, name that: `gpuwhy --python PATH_OR_CONDA_NAME`");
        return vec![fault.fix([step]).otherwise([other])];
    }
    let fault = match &case.facts.python {
        Fact::Known { .. } => return Vec::new(),
        Fact::Absent => Fault::new(CAUSE.id, Effect::Unknown, "no Python was found")
            .evidence(["no environment is active, there is no `.venv` here, and `PATH` has no `python`"]),
        Fact::Unknown { why } => {
            Fault::new(CAUSE.id, Effect::Unknown, "the interpreter did not answer as a Python does").evidence([why])
        }
    };
    vec![fault.fix([Step::manual("Name a working Python: `gpuwhy --python PATH_OR_CONDA_NAME`")])]
}
