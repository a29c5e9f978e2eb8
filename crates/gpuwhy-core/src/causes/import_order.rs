use crate::facts::{Behaviour, Clash, Import, Install, Program};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::package_id::PackageId;
use crate::report::{Area, CauseId, Severity, Step};

pub const CAUSE: Cause = Cause {
    id: CauseId::ImportOrder,
    title: "Two packages work alone, and fail when imported in this order",
    meaning: "A process has one copy of each library, and the package that is imported first chooses it. TensorFlow also \
        offers its own LLVM to whatever is loaded later, and recent releases of Triton abort on that. PyTorch imports \
        Triton when a program compiles a model or makes an optimizer. A compiled module that is built on PyTorch finds \
        PyTorch's libraries only once that has been imported.",
    advice: "Import the package that fails before the other one.",
    area: Area::Libraries,
    folds: &[CauseId::LibraryShadowed, CauseId::LibraryVersionMismatch],
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    TWO_LLVMS ["LLVM ERROR: inconsistency in registered CommandLine options"]
        .means("two packages have each brought their own LLVM, as TensorFlow and Triton do")
        .crashes();
}

fn two_llvms(case: &Case, program: &Program, install: &Install) -> Option<Clash> {
    let mut earlier = program.imports.iter().take_while(|import| import.package != install.name);
    let shares =
        |import: &&Import| case.facts.framework(import.package).is_some_and(|other| other.has(Behaviour::SharesLlvm));
    let other = earlier.find(shares).filter(|_| install.has(Behaviour::TakesSharedLlvm))?.package;
    let why = format!("each has its own LLVM, and {}'s then takes the place of the other", case.packages.title(other));
    Some(Clash::After { other, why, works_before: true })
}

/// The step that has the program import `package` before it comes to `later`.
fn import_first(case: &Case, package: PackageId, later: &Import) -> Step {
    let place = later.place.clone().unwrap_or(format!("the import of {}", case.packages.title(later.package)));
    Step::manual(&format!("Put `import {}` before {place}", package.module()))
}

fn check(case: &Case) -> Option<Fault> {
    let (program, install, title) = (case.facts.program.as_ref()?, case.install?, case.title());
    let import = program.import(install.name)?;
    let crash = |order: &str, other: PackageId| {
        let summary = format!("{title} crashes when it is imported {order} {}", case.packages.title(other));
        Fault::new(CAUSE.id, Effect::FailsAtImport, summary)
    };
    match import.clash.clone().or_else(|| two_llvms(case, program, install))? {
        Clash::Before { host } => {
            let fault = crash("before", host).evidence(import.describe(title));
            Some(
                fault
                    .evidence(["it needs that package's libraries, and cannot find them"])
                    .fix([import_first(case, host, import)]),
            )
        }
        Clash::After { other, why, works_before } => {
            let (first, other_title) = (program.import(other)?, case.packages.title(other));
            let apart = Step::manual(&format!(
                "The other order fails too. Use {other_title} and {title} in separate processes"
            ));
            let mut fault =
                crash("after", other).evidence(first.describe(other_title)).evidence(import.describe(title));
            if !first.is_certain {
                (fault.severity, fault.effect) = (Severity::Warning, Effect::Unknown);
            }
            Some(fault.evidence([why]).fix([if works_before {
                import_first(case, install.name, first)
            } else {
                apart
            }]))
        }
    }
}
