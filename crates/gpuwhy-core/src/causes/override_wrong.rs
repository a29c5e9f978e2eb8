use crate::facts::Lack;
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Step};

pub const CAUSE: Cause = Cause {
    id: CauseId::OverrideWrong,
    title: "A variable forces a library or a target that does not fit",
    meaning: "`BNB_CUDA_VERSION` makes bitsandbytes load its library for that CUDA, and not the one for PyTorch's. It is \
        often left over from an earlier install, and then names a file that is not there or that does not load. \
        `OLLAMA_LLM_LIBRARY` has to be the whole name of one of Ollama's folders, such as `cuda_v13`, and not `cuda`. \
        `HSA_OVERRIDE_GFX_VERSION` has ROCm take every AMD GPU for the target that it names, such as `10.3.0`. Any \
        other form of it hides them all, and the code of a target that is too different hangs them. \
        `TORCH_CUDA_ARCH_LIST` takes capabilities with their point, parted by `;`, such as `8.0;8.6`.",
    advice: "Remove the variable, here and in your shell's start-up files.",
    area: Area::Settings,
    folds: &[
        CauseId::CompanionMismatch,
        CauseId::LibraryMissing,
        CauseId::LibraryNotOnPath,
        CauseId::LibraryVersionMismatch,
    ],
    check: |case| Vec::from_iter(check(case)),
    ..Cause::BLANK
};

fn check(case: &Case) -> Option<Fault> {
    let (variable, file, exists) = case.install?.lacking().iter().find_map(|lack| match lack {
        Lack::Override { variable, file, exists } => Some((variable, file, *exists)),
        _ => None,
    })?;
    let (effect, why) = if exists {
        // With the libraries of that CUDA on the search path, it works.
        let fault = case.libraries.iter().min_by_key(|fault| fault.effect)?;
        (fault.effect, format!("it needs {}, which does not load", fault.name))
    } else {
        (Effect::FailsOnWork, format!("{} has no such file", case.title()))
    };
    let summary = format!("`{variable}={}` makes {} load `{file}`", case.facts.variable(variable)?, case.title());
    let step = Step::unset_variable("Remove the setting", variable);
    Some(Fault::new(CAUSE.id, effect, summary).blames(variable).evidence([why]).fix([step]))
}
