//! Steps that name one CUDA, held against the driver and the card that a text shows.
//!
//! The planner chooses a build that fits. A step from the tables of symptoms is the same for every machine.

use super::adviser::Adviser;
use super::tried::words;
use crate::pattern::pattern;
use crate::report::CauseId::DriverTooOld;
use crate::report::{Action, Fix, Step};
use crate::vendors::nvidia::drivers;

/// The CUDA that a step installs a build for, with its minor version where the build's name has that.
fn cuda_of(step: &Step) -> Option<(u32, Option<u32>)> {
    let label = pattern!(r"(?:cuda|cudatoolkit=|\bcu)(1[123])\.?(\d)?");
    let mut arguments = words(step).into_iter().skip_while(|word| *word != "install");
    let found = arguments.find_map(|word| label.captures(word))?;
    Some((found[1].parse().ok()?, found.get(2).and_then(|minor| minor.as_str().parse().ok())))
}

fn for_driver(adviser: &Adviser, steps: &[Step]) -> Option<String> {
    let driver = adviser.context.driver_cuda()?.major();
    let wanted = steps.iter().filter_map(cuda_of).map(|(major, _)| major).max().filter(|wanted| *wanted > driver)?;
    let upgrades = adviser.candidate.id() == DriverTooOld || steps.iter().any(|step| step.action == Action::System);
    let first = drivers::first_of((wanted, 0))?.0.major();
    (!upgrades).then(|| {
        format!(
            "The next steps take driver {first} or later, and the text shows an older one. Have that upgraded first, or take the \
             package's build for CUDA {driver} in their place"
        )
    })
}

fn for_card(adviser: &Adviser, steps: &[Step]) -> Option<String> {
    let ((_, gpu), _) = adviser.context.gpu()?;
    let is_too_old =
        |(major, minor): (u32, Option<u32>)| major < 12 || major == 12 && minor.is_some_and(|minor| minor < 8);
    (gpu.major >= 10 && steps.iter().filter_map(cuda_of).any(is_too_old)).then(|| {
        "The next steps give a build for a CUDA before 12.8, which mostly has no code for this GPU. Take the package's build \
         for 12.8 or later in their place, or compile it on this machine"
            .into()
    })
}

/// Puts a warning before the steps that would not suit the machine.
pub fn warn(adviser: &Adviser, mut fix: Fix) -> Fix {
    for steps in [&mut fix.steps, &mut fix.otherwise] {
        if let Some(warning) = for_driver(adviser, steps).or_else(|| for_card(adviser, steps)) {
            let first = steps.iter().position(|step| step.command.is_some()).unwrap_or(0);
            steps.insert(first, Step::manual(&warning));
        }
    }
    fix
}
