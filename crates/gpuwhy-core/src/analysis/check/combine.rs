//! One plan from the fixes of all the errors.

use crate::advice::merge::merged;
use crate::advice::{installer, unanswered};
use crate::analysis::check::judged::Judged;
use crate::model::{Case, Fault};
use crate::package_id::PackageId;
use crate::packages::{keras, tensorflow};
use crate::report::{Action, CauseId, Fix, Safety, Step};
use crate::vendors::nvidia::builds;
use crate::vendors::nvidia::builds::choice;
use crate::vendors::nvidia::case::case_for;

fn is_inside(steps: &[Step]) -> bool {
    let safety = Fix::new(steps.to_vec()).safety;
    safety == Safety::Environment || safety == Safety::Project
}

/// The way that stays inside the environment, if one of the two does, and then the other way.
fn ways(fix: &Fix) -> (&[Step], &[Step]) {
    let swap = !is_inside(&fix.steps) && is_inside(&fix.otherwise);
    if swap { (&fix.otherwise, &fix.steps) } else { (&fix.steps, &fix.otherwise) }
}

fn install(case: &Case, name: PackageId) -> Vec<Fix> {
    let present = case.facts.framework(name);
    if present.is_some_and(|present| present.release().is_none_or(|own| choice::is_as_asked(case, name, &own))) {
        return Vec::new();
    } else if name != keras::ID {
        return vec![builds::replace(&case_for(case, name), name)];
    }
    let backend = keras::usable_backend(case.facts);
    let requirement = match choice::asked_for(case, name) {
        Some(asked) if asked.part(2).is_none() => format!("keras=={asked}.*"),
        Some(asked) => format!("keras=={asked}"),
        None => "keras".into(),
    };
    let keras = installer::install(case, "Install Keras", vec![requirement]);
    let hook = keras::backend_hook(case, backend).filter(|_| backend != tensorflow::ID);
    [install(case, backend), vec![Fix::new([keras].into_iter().chain(hook))]].concat()
}

/// Whether a fix takes away the installed build of this framework, also on another's account.
fn removes(case: &Case, fix: &Fix, name: PackageId) -> bool {
    let is_build = |package: &String| case.package(name).is_part(package);
    let removes_it =
        |step: &Step| matches!(&step.action, Action::Uninstall { packages, .. } if packages.iter().any(is_build));
    ways(fix).0.iter().any(removes_it)
}

/// The faults that the plan is for.
fn to_mend<'a>(one: &'a Judged, installing: bool) -> Vec<&'a Fault> {
    let faults = one.faults.iter().filter(|fault| match fault.cause {
        CauseId::WrongEnvironment if installing => false,
        _ => fault.is_error() || fault.always_mended,
    });
    faults.collect()
}

pub fn plan(judged: &[Judged]) -> Fix {
    let Some(first) = judged.first() else { return Fix::default() };
    let mut fixes: Vec<Fix> =
        first.case.options.install.iter().flat_map(|wanted| install(&first.case, wanted.name)).collect();
    let installing = !fixes.is_empty();
    if installing && let Some(plan) = unanswered::ask_again(&first.case) {
        return plan;
    }
    let all: Vec<Fix> = judged.iter().flat_map(|one| to_mend(one, installing)).map(|fault| fault.fix.clone()).collect();
    let all = [fixes.clone(), all].concat();
    for one in judged {
        let errors = to_mend(one, installing);
        // The other steps would be for a build that may have to go.
        if let Some(plan) = unanswered::ask_again(&one.case)
            && errors.iter().any(|fault| fault.fix == plan)
        {
            return plan;
        }
        // A new build comes with all that it needs, so nothing is done for the one that goes.
        let goes = one.name().is_some_and(|name| all.iter().any(|fix| removes(&one.case, fix, name)));
        let replaced = goes || errors.iter().any(|fault| fault.fix.replaces);
        let only_tidies = |fix: &Fix| fix.steps.iter().all(|step| matches!(step.action, Action::Delete { .. }));
        let stands = |fault: &&&Fault| {
            !replaced || fault.fix.replaces || !is_inside(ways(&fault.fix).0) || only_tidies(&fault.fix)
        };
        fixes.extend(errors.iter().filter(stands).map(|fault| fault.fix.clone()));
    }
    let steps = merged(&first.case, fixes.iter().flat_map(|fix| ways(fix).0).cloned().collect());
    // Another way is offered only where it is one to the whole plan.
    let whole = fixes.iter().find(|fix| merged(&first.case, ways(fix).0.to_vec()) == steps);
    Fix { otherwise: whole.map_or(Vec::new(), |fix| ways(fix).1.to_vec()), ..Fix::new(steps) }
}
