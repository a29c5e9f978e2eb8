//! Steps for a machine that is not its user's own PC: a hosted notebook, a cluster's node, or a Jetson.
//!
//! Installing or reloading a driver there is impossible, ends other people's jobs, or breaks the system.

use super::adviser::Adviser;
use super::unshown::ON_JETSON;
use crate::analysis::explain::context::Context;
use crate::analysis::explain::machine;
use crate::logs::setting;
use crate::report::CauseId::{self, *};
use crate::report::{Action, Command, Fix, Step};
use crate::vendors::nvidia::messages::{JETSON, VISIBLE};

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Hosted,
    Cluster,
    Jetson,
}

/// Only whoever runs the machine can mend these.
const OF_THE_DRIVER: [CauseId; 7] =
    [DriverNotLoaded, DriverStuck, DriverLibraryMismatch, SecureBoot, FabricManagerMissing, GpuHardwareFault, GpuXid];

pub fn of(context: &Context) -> Option<Place> {
    let places = [
        (JETSON, Place::Jetson),
        (setting::HOSTED, Place::Hosted),
        (setting::SCHEDULER, Place::Cluster),
        (setting::HPC, Place::Cluster),
    ];
    let applies = |place: Place| place != Place::Hosted || !machine::shows_own_pc(context);
    let place = places.into_iter().find(|(message, place)| context.has(message) && applies(*place))?.1;
    // Windows and WSL show that the program ran at home after all.
    (!context.on_windows() && !context.has(setting::WSL)).then_some(place)
}

/// What takes the place of a change to the machine.
fn instead(place: Place, cause: CauseId) -> Step {
    Step::manual(match (place, cause) {
        (Place::Hosted, _) => {
            "Start a new runtime with a GPU (in Colab, \"Disconnect and delete runtime\"). Take any installation of NVIDIA's \
             driver, or of the package `cuda` that brings one, out of the notebook"
        }
        (Place::Cluster, DriverTooOld | ArchUnsupported) => {
            "Ask the cluster's administrators which nodes have a newer driver, or to upgrade this one's"
        }
        (Place::Cluster, _) => {
            "Run the job on another node, as with Slurm's `--exclude=NODE`, and send the node's name and these lines to the \
             cluster's administrators. Mending it takes root, and can end the node's other jobs"
        }
        (Place::Jetson, DriverTooOld) => ON_JETSON,
        (Place::Jetson, DriverStuck | GpuHardwareFault | GpuXid) => "Restart the Jetson",
        (Place::Jetson, _) => {
            "A Jetson's driver is part of its JetPack, and NVIDIA's driver for cards breaks it. Remove any such package, install \
             `nvidia-jetpack`, and restart"
        }
    })
}

fn as_administrator(cause: CauseId) -> Step {
    Step::manual(&format!(
        "If you run the cluster, drain the node (`scontrol update NodeName=NODE State=DRAIN Reason=gpu`) and let its jobs end. \
         Then mend it as `gpuwhy causes {cause}` says, and give it `State=RESUME`"
    ))
}

/// The whole advice for a cause of the driver's. `None` on an ordinary machine.
pub fn for_driver(adviser: &Adviser, cause: CauseId) -> Option<Step> {
    let place = of(adviser.context)?;
    // The steps for another vendor's driver also have what a user can do, such as giving a container its device.
    let is_nvidias = adviser.context.other().is_none();
    let applies = is_nvidias && OF_THE_DRIVER.contains(&cause) || place == Place::Jetson && cause == DriverTooOld;
    applies.then(|| instead(place, cause))
}

fn changes_machine(step: &Step) -> bool {
    step.action == Action::System && step.command.as_ref().is_none_or(Command::needs_host)
}

/// Takes the changes to the machine out of a fix, and leads with what the user can do.
pub fn adapt(adviser: &Adviser, cause: CauseId, mut fix: Fix) -> Fix {
    let Some(place) = of(adviser.context) else { return fix };
    // Some messages of a driver's fault have a cause that needs no root, such as a limit or an image's library.
    let has_own_steps = adviser.candidate.symptom.is_some_and(|symptom| !symptom.steps.is_empty())
        || cause == DriverLibraryMismatch && adviser.has(setting::CONTAINER);
    let is_users_own = has_own_steps && fix.steps.iter().all(|step| step.action != Action::System);
    if let Some(step) = for_driver(adviser, cause).filter(|_| !is_users_own) {
        return Fix::new([step]).otherwise((place == Place::Cluster).then(|| as_administrator(cause)));
    }
    // A Jetson's owner may change all but its driver. A group or a compute mode is the same on the next node.
    if place == Place::Jetson && cause != ArchUnsupported || matches!(cause, DevicePermission | GpuExclusiveMode) {
        return fix;
    }
    let leads_with_change = fix.steps.first().is_some_and(changes_machine);
    let mut replacement = Some(instead(place, cause));
    for steps in [&mut fix.steps, &mut fix.otherwise] {
        if let Some(first) = steps.iter().position(changes_machine) {
            steps.retain(|step| !changes_machine(step));
            steps.splice(first..first, replacement.take());
        }
    }
    if leads_with_change && cause == DriverTooOld && !fix.otherwise.is_empty() {
        std::mem::swap(&mut fix.steps, &mut fix.otherwise);
    }
    Fix::new(fix.steps).otherwise(fix.otherwise)
}

/// Where a scheduler or the user has chosen the GPUs, the machine's GPU 0 may be somebody else's.
pub fn keep_to_own_gpus(adviser: &Adviser, fix: &mut Fix) {
    let in_job = of(adviser.context) == Some(Place::Cluster);
    let lacks_first =
        |list: &str| list.starts_with(|c: char| c.is_ascii_digit()) && !list.split(',').any(|gpu| gpu == "0");
    let chose_others = adviser.context.find(VISIBLE, |line| lacks_first(line.value(0))).is_some();
    for step in fix.all_steps_mut() {
        let own = match &step.action {
            Action::SetVariable { name, value } if name.ends_with("_VISIBLE_DEVICES") && value == "0" => {
                if in_job {
                    "Ask the scheduler for one GPU, as with `--gres=gpu:1`".into()
                } else if chose_others && !adviser.candidate.culprits.contains(&name.as_str()) {
                    format!("Keep one of the numbers that `{name}` has now")
                } else {
                    continue;
                }
            }
            Action::UnsetVariable { name } if name.ends_with("_VISIBLE_DEVICES") && in_job => {
                format!("Take out your own line that sets `{name}`, and do not unset it in the job")
            }
            _ => continue,
        };
        *step = Step::manual(&format!("{}. {own}", step.description));
    }
}

/// A cluster's users cannot install the system's packages.
pub fn without_root(adviser: &Adviser, fix: &mut Fix) {
    let installs = |step: &Step| step.command.as_ref().is_some_and(|line| line.needs_root() && !line.needs_host());
    if of(adviser.context) == Some(Place::Cluster) && fix.all_steps_mut().any(|step| installs(step)) {
        fix.otherwise.push(Step::manual(
            "Without root, load the cluster's module that has it (`module avail`), or install it from conda-forge",
        ));
    }
}
