use crate::facts::{Behaviour, Clash, Import, Install, Program};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Severity, Step};

pub const CAUSE: Cause = Cause {
    id: CauseId::ImportOrder,
    title: "Two packages work alone, and fail when imported in this order",
    meaning: "A process has one copy of each library, and the package that is imported first chooses it. TensorFlow also \
        offers its own LLVM to whatever is loaded later, and recent releases of Triton abort on that. PyTorch imports \
        Triton when a program compiles a model or makes an optimizer.",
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
    let after = earlier.find(shares).filter(|_| install.has(Behaviour::TakesSharedLlvm))?.package;
    let why = format!("each has its own LLVM, and {}'s then takes the place of the other", case.packages.title(after));
    Some(Clash { after, why, works_before: true })
}

fn check(case: &Case) -> Option<Fault> {
    let (program, install) = (case.facts.program.as_ref()?, case.install?);
    let import = program.import(install.name)?;
    let clash = import.clash.clone().or_else(|| two_llvms(case, program, install))?;
    let (first, title) = (program.import(clash.after)?, case.title());
    let other = case.packages.title(first.package);
    let places = [(first, other), (import, title)].map(|(import, title)| import.describe(title));
    let summary = format!("{title} crashes when it is imported after {other}");
    let fault = Fault::new(CAUSE.id, Effect::FailsAtImport, summary).evidence(places.into_iter().flatten());
    let advice = match (&first.place, clash.works_before) {
        (Some(place), true) => format!("Put `import {}` before {place}", install.name.module()),
        (None, true) => format!("Put `import {}` before the import of {other}", install.name.module()),
        (_, false) => format!("The other order fails too. Use {other} and {title} in separate processes"),
    };
    let fault = fault.evidence([clash.why]).fix([Step::manual(&advice)]);
    Some(if first.is_certain {
        fault
    } else {
        Fault { severity: Severity::Warning, effect: Effect::WorkUnknown, ..fault }
    })
}
