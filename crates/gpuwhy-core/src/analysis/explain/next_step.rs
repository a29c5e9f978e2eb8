//! What to do about a candidate: its cause's remedy, or first the one step that tells its causes apart.

use super::candidate::Candidate;
use crate::advice::pip;
use crate::facts::Os;
use crate::model::{Case, Cause, Vendor};
use crate::registry;
use crate::report::CauseId::*;
use crate::report::{Area, Fix, Step, command};
use crate::text::{as_clause, file_name};
use crate::vendors::nvidia::library_names::LibraryName;
use crate::vendors::nvidia::tools;
use crate::vendors::nvidia::vendor::Nvidia;
use crate::vendors::{amd, apple};

pub fn fix(case: &Case, candidate: &Candidate) -> Fix {
    let Some(cause) = registry::cause(candidate.id()) else { return Fix::default() };
    if let Some(step) = &candidate.next_step {
        return Fix::new([step.clone()]);
    }
    let own = if candidate.fix.steps.is_empty() {
        cause.fix_for(case)
    } else {
        case.vendor.remedy(cause, case).unwrap_or_else(|| candidate.fix.clone())
    };
    if candidate.causes.len() == 1 {
        return own;
    }
    let mut then = own.steps;
    if let Some(first) = then.first_mut() {
        first.description = format!("If it is `{}`, {}", cause.id, as_clause(&first.description));
    }
    Fix::new([tell_apart(case, cause, candidate)]).otherwise(then)
}

fn tell_apart(case: &Case, likeliest: &Cause, candidate: &Candidate) -> Step {
    if candidate.causes.iter().all(|id| matches!(id, NoFramework | WrongEnvironment)) {
        let line = command(["python", "-c", "import sys; print(sys.executable)"]);
        return Step::inspect("See which Python this is; run the same lines inside the program, and compare", line);
    }
    if case.vendor.name() != Nvidia.name() {
        return case.vendor.tell_apart(&candidate.causes, case).unwrap_or_else(pip::list);
    }
    let gpuwhy = |description| Step::inspect(description, command(["gpuwhy"]));
    match likeliest.id {
        MemoryHeldByOthers | MemoryPreallocated | OutOfMemory | GpuExclusiveMode => {
            tools::smi("While it happens, see who holds the GPU's memory")
        }
        GpuIdle | InputStarved | WorkloadTooSmall => Step::inspect(
            "While it runs, watch how the GPU's load comes and goes; or start it with `gpuwhy run`",
            command(["gpuwhy", "watch"]),
        ),
        ForkAfterInit => gpuwhy("See whether CUDA starts in a process of its own"),
        PythonEmulated => apple::python_platform(),
        _ if case.shows(amd::ROCM) => amd::rocminfo(),
        _ if case.os() == Os::Windows => tell_apart_on_windows(likeliest, candidate),
        _ => gpuwhy("Settle it where the program runs, in the same environment, job or container"),
    }
}

fn tell_apart_on_windows(likeliest: &Cause, candidate: &Candidate) -> Step {
    let named = candidate.shown.first().map(|line| file_name(line.value(0)));
    if let Some(library) = named.filter(|name| name.ends_with(".dll")).and_then(LibraryName::named) {
        let search = command(["where.exe", &format!("{}*.dll", library.family)]);
        return Step::inspect("See which versions are on `PATH`", search);
    }
    let search = command(["where.exe", "cudart64*", "cublas64*", "cudnn64*"]);
    match likeliest.area {
        Area::Libraries => Step::inspect("See which of CUDA's libraries are on `PATH`", search),
        Area::Driver | Area::Gpu => tools::smi("See whether the driver runs, and which GPUs it has"),
        _ => pip::list(),
    }
}
