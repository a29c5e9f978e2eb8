use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault};
use crate::report::{Area, CauseId, Step};
use crate::vendors::nvidia::architectures::{Support, support};

pub const CAUSE: Cause = Cause {
    id: CauseId::PtxCompiled,
    title: "The driver has to compile the framework's code for this GPU",
    meaning: "The build is older than the card, and has no machine code for it. It does have PTX, which the driver \
        compiles at first use. That can take half an hour, and happens at every start if the driver's cache is too \
        small for the result.",
    advice: "Move to a newer release, or enlarge the cache with `CUDA_CACHE_MAXSIZE`.",
    area: Area::Build,
    check: |case| Vec::from_iter(check(case)),
    messages: MESSAGES,
    ..Cause::BLANK
};

messages! {
    FROM_PTX ["will be jit-compiled from PTX"];
}

fn check(case: &Case) -> Option<Fault> {
    let (install, gpu) = (case.cuda_install()?, case.machine.capability()?);
    if support(install.code.value()?, gpu, install.cuda()) != Support::Compiled {
        return None;
    }
    let title = case.packages.release_title(install);
    let why = format!("it has no machine code for compute capability {gpu}, and the driver will compile its PTX");
    let fault = Fault::warning(CAUSE.id, format!("{title} is older than this GPU, so its first start will be slow"));
    if let Some(native) = &install.native {
        // An add-on's code is a small part of a framework's, and takes seconds to compile.
        return (!native.is_guess && !native.is_code_optional)
            .then(|| Fault::note(CAUSE.id, fault.summary).evidence([why]));
    }
    let enlarge = Step::set_variable("Let the driver keep what it compiles", "CUDA_CACHE_MAXSIZE", "4294967296");
    Some(fault.evidence([why]).fix([enlarge]))
}
