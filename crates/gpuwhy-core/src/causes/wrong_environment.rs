use crate::facts::{Build, Neighbour, Tie};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Action, Area, CauseId, Severity, Step, command};
use crate::text::and_list;

pub const CAUSE: Cause = Cause {
    id: CauseId::WrongEnvironment,
    title: "This is not the Python that was set up",
    meaning: "A machine has many Pythons, each with its own packages. `pip` installs into the one that it came with, and \
        a notebook runs the one that its kernel names; neither has to be the `python` of your shell. Installing then \
        succeeds and changes nothing that you can see.",
    advice: "Use the environment that works; `gpuwhy envs` lists them all. Install with `python -m pip`, and give the \
        notebook a kernel of the same Python.",
    area: Area::Python,
    check,
    ..Cause::BLANK
};

fn check(case: &Case) -> Vec<Fault> {
    case.facts.neighbours.iter().filter_map(|neighbour| about(case, neighbour)).take(5).collect()
}

fn about(case: &Case, neighbour: &Neighbour) -> Option<Fault> {
    let (here, there) = (&case.python()?.executable, &neighbour.python);
    let (summary, step) = match &neighbour.tie {
        Tie::Pip => (
            "`pip` installs into another Python than this one".to_owned(),
            Step::manual(&format!("Install with `{}` instead", command([here, "-m", "pip"]))),
        ),
        Tie::Kernel => {
            let register = command([here, "-m", "ipykernel", "install", "--user"]);
            let step =
                Step::new("Make this Python the default kernel (it needs `ipykernel`)", Some(register), Action::Manual);
            ("Jupyter's default kernel is another Python than this one".to_owned(), step)
        }
        Tie::Works { frameworks } => {
            let lacks = |name| case.install.is_none_or(|own| own.name == name && matches!(own.build, Build::Cpu));
            let titles = and_list(frameworks.iter().filter(|(name, _)| lacks(*name)).map(|(_, title)| title));
            let step = Step::new("Run your program with that Python", Some(command([there])), Action::Manual);
            (Some(titles).filter(|titles| !titles.is_empty())? + " gets the GPU in another environment", step)
        }
    };
    let fault = Fault::new(CAUSE.id, Effect::None, summary)
        .evidence([format!("this one is {here}"), format!("that one is {there}")]);
    // It is the cause, and not only a risk, where the user's own tools lead to the environment that works.
    let led_there =
        case.facts.neighbours.iter().any(|other| other.python == *there && matches!(other.tie, Tie::Pip | Tie::Kernel));
    let severity =
        if led_there && matches!(neighbour.tie, Tie::Works { .. }) { Severity::Error } else { Severity::Warning };
    Some(Fault { severity, note_if_healthy: neighbour.tie == Tie::Pip, ..fault.fix([step]) })
}
