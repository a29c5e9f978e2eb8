use crate::causes::library_common;
use crate::facts::Os;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Fault, LibraryFaultKind};
use crate::report::{Area, CauseId, Fix, Step};
use crate::text::code_list;
use crate::vendors::nvidia::exposure;

pub const CAUSE: Cause = Cause {
    id: CauseId::LibraryShadowed,
    title: "An unsuitable copy of a library is found before the right one",
    meaning: "The loader takes the first file with the right name, whatever its version. `LD_LIBRARY_PATH` is searched \
        before the folders of TensorFlow's wheels and before those that NVIDIA's libraries name for each other, so \
        an old toolkit there wins. The result is an undefined symbol, or a cuDNN that is turned down at first use.",
    advice: "Take the stale folder off the search path, or put the right one before it. `gpuwhy libs` shows every copy.",
    area: Area::Libraries,
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    TORCH_CUDNN_DIFFERS [
        "cuDNN version {incompatibility|mismatch}: PyTorch was compiled against",
        "CUDNN_STATUS_{SUBLIBRARY_|}VERSION_MISMATCH",
    ];
    /// The file that lacks it, or that wants it.
    SYMBOL_MISSING ["{w}: undefined symbol:", "{w}: symbol…not defined in file", "{w}: version lib~not found"];
}

fn check(case: &Case) -> Vec<Fault> {
    let faults = case.library_faults(LibraryFaultKind::Shadowed);
    let names = code_list(faults.iter().map(|fault| fault.name));
    let summary = format!("{} finds the wrong copy of {names} before the right one", case.title());
    let fault = library_common::fault_of(CAUSE.id, case, &faults, summary);
    Vec::from_iter(fault.map(|fault| fault.with_fix(exposure::unshadow(case, &faults))))
}

fn remedy(case: &Case) -> Option<Fix> {
    let description = "Run without the search path, or take CUDA's and cuDNN's folders off it";
    (case.os() == Os::Linux).then(|| Fix::new([Step::unset_variable(description, "LD_LIBRARY_PATH")]))
}
