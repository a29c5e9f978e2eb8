use crate::advice::installer;
use crate::facts::Build;
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Fix};
use crate::text::code_list;
use crate::vendors::nvidia::builds;
use crate::vendors::nvidia::builds::wheel_names;

pub const CAUSE: Cause = Cause {
    id: CauseId::PackagesConflict,
    title: "Two packages have written to the same files",
    meaning: "`tensorflow`, `tensorflow-cpu` and `tensorflow-gpu` all install the same folder, as do `onnxruntime` \
        and `onnxruntime-gpu`, and NVIDIA's cuDNN wheels \
        for two CUDA versions. The one installed last wins, `pip list` shows both, and `pip check` sees nothing \
        wrong. Uninstalling only one deletes files that the other needs.",
    advice: "Uninstall all of them, then install one.",
    area: Area::Build,
    folds: &[CauseId::CpuOnlyBuild, CauseId::PackageBroken],
    check,
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    SEVERAL_PACKAGES [
        "multiple CuPy packages are installed", "You have both onnxruntime and onnxruntime-gpu",
        "Both onnxruntime and onnxruntime-gpu are installed",
    ];
    /// One command installs a CPU package and its GPU twin.
    BOTH_INSTALLED [];
}

fn check(case: &Case) -> Vec<Fault> {
    let Some(install) = case.install else { return Vec::new() };
    let mut faults = Vec::new();
    if let ([winner, losers @ ..], true) = (install.files.owners.as_slice(), install.files.shared) {
        let losers = code_list(losers.iter().map(|owner| format!("{} {}", owner.name, owner.version)));
        let summary = format!("`{} {}` has overwritten the files of {losers}", winner.name, winner.version);
        let fault = match install.build {
            Build::Cpu => Fault::new(CAUSE.id, Effect::FallsBack, summary)
                .evidence([format!("the files in {} have no GPU code", install.location)]),
            Build::Empty => Fault::new(CAUSE.id, Effect::FailsAtImport, summary),
            _ => Fault::new(CAUSE.id, Effect::None, summary)
                .evidence(["uninstalling or upgrading either one will break the other"]),
        };
        faults.push(fault);
    }
    for file in install.loading.libraries.iter().map(|library| &library.file) {
        let wanted =
            wheel_names::installed(case, &file.name).filter(|package| file.overwritten.contains(&package.name));
        if let (Some(wanted), Some(winner)) = (wanted, &file.package) {
            let fault = Fault::new(
                CAUSE.id,
                Effect::None,
                format!("`{winner}` has overwritten the libraries of `{}`", wanted.name),
            )
            .evidence([format!("{} loads a copy that was made for another CUDA version", case.title())]);
            let fault = Fault { always_mended: true, ..fault };
            // Putting one side's files back would only overwrite the other's.
            let fix = builds::beside_others(case, install, Fix::default);
            faults.push(if fix.steps.is_empty() {
                fault.fix([installer::reinstall(case, wanted)])
            } else {
                fault.with_fix(fix)
            });
        }
    }
    faults
}

fn remedy(case: &Case) -> Option<Fix> {
    let install = case.install.filter(|install| !matches!(install.build, Build::Other { .. }))?;
    Some(builds::replace(case, install.name))
}
