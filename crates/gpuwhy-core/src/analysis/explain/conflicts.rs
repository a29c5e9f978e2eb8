//! Requirements that rule each other out, so that an installer takes none of them.

use super::candidate::{Candidate, with_fix};
use super::context::Context;
use crate::logs::Match;
use crate::packages::installers::*;
use crate::packages::torch;
use crate::pattern::pattern;
use crate::registry::PACKAGES;
use crate::report::CauseId::*;
use crate::report::{Fix, Step};
use crate::version::Version;

/// Its newest release names no PyTorch, so an installer takes that beside any.
const TORCHAUDIO: &str = "Up to PyTorch 2.10, `torchaudio` needs the same version as `torch`";

pub fn candidate<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    two_torches(context).or_else(|| two_libraries(context))
}

fn release_for(add_on: &str, torch: Option<Version>) -> Step {
    let is_own = PACKAGES.get(torch::ID).about().add_ons.contains(&add_on);
    let requirement = torch.filter(|_| is_own).map(|torch| PACKAGES.get(torch::ID).add_on_requirement(add_on, &torch));
    Step::manual(&match requirement.filter(|requirement| requirement.contains("==")) {
        Some(requirement) => format!("Ask for `{requirement}`, which is for that PyTorch"),
        None if add_on == "torchaudio" => format!("{TORCHAUDIO}. With a later PyTorch, leave its version out"),
        None => {
            format!("Leave the version of `{add_on}` out, so that the installer takes the release for your PyTorch")
        }
    })
}

/// A request for one release of PyTorch, and another request that rules it out.
fn torches_in_conflict<'a>(context: &Context<'a>) -> Option<[&'a Match; 2]> {
    let bound = |line: &Match| Some(Version::parse(line.values.last()?)?.triple());
    context.log.all(ASKS_FOR_TORCH).iter().find_map(|exact| {
        let release = bound(exact);
        let other = context.find(ASKS_FOR_TORCH, |line| bound(line) != release);
        let other = other.or(context.find(ASKS_FOR_TORCH_FROM, |line| bound(line) > release));
        Some([exact, other.or(context.find(ASKS_FOR_TORCH_BELOW, |line| bound(line) <= release))?])
    })
}

fn two_torches<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let asked = torches_in_conflict(context).filter(|_| context.has(UNSOLVED))?;
    let pin = pattern!(r"([\w-]+)(?:==| \(?)\d\S* depends on torch(?:==| \()(\d[\w.]*\w)");
    let pinned = asked.iter().find_map(|line| pin.captures(line.excerpt.around()));
    let (summary, fix) = match pinned.map(|found| found.extract::<2>().1) {
        Some([name, its_torch]) => {
            let wanted = context.find(ASKS_FOR_TORCH, |line| line.value(0) != its_torch);
            let keep = Step::manual(&format!("Keep that release, and ask for `torch=={its_torch}`"));
            (
                format!("this release of `{name}` is for PyTorch {its_torch}, and another PyTorch is asked for too"),
                Fix::new([release_for(name, wanted.and_then(|line| line.version(0)))]).otherwise([keep]),
            )
        }
        None => (
            "the requirements ask for different releases of PyTorch".into(),
            Fix::manual(&format!(
                "Leave out the version of PyTorch, or those of the packages that depend on it. {TORCHAUDIO}"
            )),
        ),
    };
    Some(with_fix(Candidate::new(&[CompanionMismatch], summary).show(asked), fix))
}

fn two_libraries<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let bound = |line: &Match| Version::parse(line.values.last()?);
    let [one, other] =
        context.log.all(ASKS_FOR_LIBRARY).iter().filter(|_| context.has(UNSOLVED)).find_map(|exact| {
            let is_same = |line: &Match| line.value(0) == exact.value(0);
            let other = context.find(ASKS_FOR_LIBRARY, |line| is_same(line) && bound(line) != bound(exact));
            Some([
                exact,
                other.or(context.find(ASKS_FOR_LIBRARY_FROM, |line| is_same(line) && bound(line) > bound(exact)))?,
            ])
        })?;
    let summary = format!("`nvidia-{}` is asked for as both {} and {}", one.value(0), bound(one)?, bound(other)?);
    let fix = Fix::manual(
        "Take any `nvidia-…` out of your own requirements, since each framework brings its own. Leave out the version of one of \
         the frameworks, or give each an environment of its own",
    );
    Some(with_fix(Candidate::new(&[PackagesConflict], summary).show([one, other]), fix))
}
