//! `test`: the driver alone, and then each framework.

use gpuwhy_core::facts::FrameworkName;
use gpuwhy_core::judge::{Options, judge, unanswered};
use gpuwhy_core::trial::{self, Task};

use super::error::Error;
use super::facts;
use super::output::show;
use crate::cli::{Format, TestArgs};
use crate::collect::nvidia::driver;
use crate::collect::python;
use crate::present::{self, Progress};

pub fn test(args: TestArgs, format: Format) -> Result<u8, Error> {
    let facts = facts::live(&args.live)?;
    let check = judge(&facts, &Options { only: args.framework, ..Options::default() });
    let mut progress = Progress::default();
    let (mut kernels, mut late) = (Vec::new(), Vec::new());
    if let Some(library) = facts.driver.libcuda.found() {
        for index in 0..library.reply.answer().map_or(0, |answer| answer.gpus.len()) {
            progress.show("the driver", &format!("running a kernel on GPU:{index}"));
            match driver::kernel(&library.path, index, args.time_limit) {
                Ok(attempt) => kernels.push(attempt),
                Err(attempt) => late.push(attempt),
            }
        }
    }
    let mut runs = Vec::new();
    if let Some(python) = facts.python.value() {
        // Keras is tested through its backend.
        for predicted in check.frameworks.iter().filter(|framework| framework.name != FrameworkName::Keras) {
            let (title, task) = (predicted.name.framework().title(), Task::Compute(predicted.name));
            let run = python::trial(&python.executable, task, args.time_limit, |doing| progress.show(title, doing));
            runs.push((predicted, run));
        }
    }
    progress.end();
    let mut trial = trial::judge(&check, kernels, &runs);
    unanswered::mark_in_trial(&mut trial, &facts, &check, late);
    show(format, &trial, present::trial)?;
    Ok(trial.exit_code())
}
