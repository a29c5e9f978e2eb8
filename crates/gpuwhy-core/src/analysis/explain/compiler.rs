//! Faults of the compilers that a framework calls while it runs.

use crate::analysis::explain::candidate::{Candidate, from_message};
use crate::analysis::explain::context::Context;
use crate::report::CauseId::*;
use crate::vendors::nvidia::causes::{compiler_mismatch, compiler_missing};

pub fn candidates<'a>(context: &Context<'a>) -> Option<Candidate<'a>> {
    let log = context.log;
    let wrong = from_message(
        log,
        compiler_mismatch::WRONG_COMPILER,
        &[CompilerMismatch],
        "the CUDA compiler that is found has the wrong version for this framework or GPU",
    );

    let nvcc = || {
        from_message(
            log,
            compiler_missing::NO_NVCC,
            &[CompilerMissing],
            "an extension has to be compiled, and the CUDA compiler is not found",
        )
    };
    let xla = || {
        from_message(
            log,
            compiler_missing::NO_COMPILER,
            &[CompilerMissing],
            "XLA, which compiles the GPU's code, cannot find ptxas or libdevice",
        )
    };
    let found = wrong.or_else(nvcc).or_else(xla)?;
    // Where the driver stands in for ptxas, the program goes on.
    let goes_on = context.has(compiler_missing::DRIVER_COMPILES)
        && !log.all(compiler_missing::NO_COMPILER).iter().any(|line| line.raised || line.says(&["libdevice"]))
        && !found.shown[0].raised;
    Some(if goes_on {
        found.warning().because(["the driver compiles in its place, so the GPU is still used"])
    } else {
        found.crash()
    })
}
