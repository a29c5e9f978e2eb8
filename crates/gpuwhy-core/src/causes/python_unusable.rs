use crate::advice::installer::make_environment;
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
    let fault = |summary: &str, why: &str| Fault::new(CAUSE.id, Effect::Unknown, summary).evidence([why]);
    let name_python = Step::manual("Name a working Python: `gpuwhy --python PATH_OR_CONDA_NAME`");
    let why = match &case.facts.python {
        Fact::Known { .. } => return Vec::new(),
        Fact::Absent if case.facts.executable.is_some() => return Vec::new(),
        Fact::Absent => {
            let why = "no environment is active, there is no `.venv` here, and `PATH` has no `python`";
            return vec![fault("no Python was found", why).fix([name_python])];
        }
        Fact::Unknown { why } => why,
    };
    if let Some(slow) = &case.facts.slow_python {
        let wait = wait_longer(Some(&slow.program), slow.seconds);
        let verbose = command([&slow.program, "-v", "-c", "pass"]);
        let trace = Step::inspect("If it still hangs, see what it is loading when it stops", verbose);
        return vec![fault("the interpreter did not answer in time", why).fix([wait, trace])];
    }
    if let Some(step) = make_environment(case) {
        let other = Step::manual("If you run it with another Python, name that: `gpuwhy --python PATH_OR_CONDA_NAME`");
        return vec![fault("this project's environment has not been made", why).fix([step]).otherwise([other])];
    }
    vec![fault("the interpreter did not answer as a Python does", why).fix([name_python])]
}
