use crate::facts::{Build, Neighbour, Tie};
use crate::model::{Case, Cause, Fault};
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
    case.facts.neighbours.iter().filter_map(|neighbour| of_neighbour(case, neighbour)).take(5).collect()
}

fn of_neighbour(case: &Case, neighbour: &Neighbour) -> Option<Fault> {
    let (here, there) = (&case.python()?.executable, &neighbour.python);
    let fault = match &neighbour.tie {
        Tie::Pip => {
            let step = Step::manual(&format!("Install with `{}` instead", command([here, "-m", "pip"])));
            let fault = Fault::warning(CAUSE.id, "`pip` installs into another Python than this one");
            Fault { note_if_healthy: true, ..fault.fix([step]) }
        }
        Tie::Kernel => {
            let register = Some(command([here, "-m", "ipykernel", "install", "--user"]));
            let step =
                Step::new("Make this Python the default kernel (it needs `ipykernel`)", register, Action::Manual);
            Fault::warning(CAUSE.id, "Jupyter's default kernel is another Python than this one").fix([step])
        }
        Tie::Works { frameworks } => {
            let lacks = |name| case.install.is_none_or(|own| own.name == name && matches!(own.build, Build::Cpu));
            let titles = and_list(frameworks.iter().filter(|(name, _)| lacks(*name)).map(|(_, title)| title));
            if titles.is_empty() {
                return None;
            }
            // That Python is the cause, and not only a risk, where the user's own tools lead to it.
            let leads_there = |other: &Neighbour| other.python == *there && matches!(other.tie, Tie::Pip | Tie::Kernel);
            let severity =
                if case.facts.neighbours.iter().any(leads_there) { Severity::Error } else { Severity::Warning };
            let step = Step::new("Run your program with that Python", Some(command([there])), Action::Manual);
            Fault::seen(CAUSE.id, severity, format!("{titles} gets the GPU in another environment")).fix([step])
        }
    };
    Some(fault.evidence([format!("this one is {here}"), format!("that one is {there}")]))
}
