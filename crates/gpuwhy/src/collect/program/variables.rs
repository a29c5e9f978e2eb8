//! The variables that a program sets, and whether each comes in time.

use gpuwhy_core::facts::{Program, VariableChange, Variables};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::add_ons::files::is_within;
use gpuwhy_core::python_source::{Act, Value, When};
use gpuwhy_core::registry::{self, READ_AT_START};

use super::walk::{Event, What};
use crate::collect::os::OS;

/// The package that a call starts CUDA for.
pub fn started_by(function: &str) -> Option<PackageId> {
    let (module, inner) = function.split_once('.')?;
    registry::abouts().find(|about| about.id.module() == module && about.starts.contains(&inner)).map(|about| about.id)
}

/// Whether an earlier event has certainly read a variable.
fn has_read(event: &Event, variable: &str) -> bool {
    let reads = |module: &str| {
        registry::abouts().any(|about| is_within(module, about.id.module()) && about.read_at_import.contains(&variable))
    };
    event.when == When::Always
        && match &event.what {
            What::Module { name, .. } => reads(name),
            What::Act(Act::Call(function)) => {
                ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"].contains(&variable) && started_by(function).is_some()
            }
            _ => false,
        }
}

/// Changes `variables` to those that the program's packages will read, and notes each change in `program`.
pub fn apply_settings(events: &[Event], variables: &mut Variables, program: &mut Program) {
    for (index, event) in events.iter().enumerate() {
        let (What::Act(Act::SetVariable { name, value, unless_set }), Some(place)) = (&event.what, &event.place) else {
            continue;
        };
        if registry::variable_names(OS).all(|known| known != name) || (*unless_set && variables.contains_key(name)) {
            continue;
        }
        let is_for_children = READ_AT_START.contains(&name.as_str());
        let late = is_for_children || events[..index].iter().any(|earlier| has_read(earlier, name));
        let value = match value {
            Value::Text(text) if event.when == When::Always => Some(text.clone()),
            Value::Removed if event.when == When::Always => None,
            _ if is_for_children => {
                program.unseen.push(format!("{place} sets `{name}`, which acts only on the programs that it starts"));
                continue;
            }
            _ => {
                // The shell's value then no longer holds, whatever takes its place. A list of folders is only added to.
                if event.when == When::Always && !late && name != "PATH" {
                    variables.remove(name);
                }
                program
                    .unseen
                    .push(format!("what {place} does to `{name}` shows only when it runs, as under `gpuwhy run`"));
                continue;
            }
        };
        match &value {
            _ if late => {}
            Some(text) => drop(variables.insert(name.clone(), text.clone())),
            None => drop(variables.remove(name)),
        }
        if name != "PYTHONPATH" {
            program.settings.push(VariableChange { name: name.clone(), value, place: place.clone(), late });
        }
    }
}
