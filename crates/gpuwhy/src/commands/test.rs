//! `test`: the driver alone, and then each framework.

use gpuwhy_core::analysis::check::judge;
use gpuwhy_core::analysis::trial;
use gpuwhy_core::analysis::trial::verify::Task;
use gpuwhy_core::model::Options;
use gpuwhy_core::registry::PACKAGES;

use super::error::Error;
use super::facts;
use super::output::show;
use crate::cli::{Format, TestArgs};
use crate::collect::nvidia::driver;
use crate::collect::python;
use crate::present::{self, Progress};

pub fn test(args: TestArgs, format: Format) -> Result<u8, Error> {
    let facts = facts::live(&args.live, None)?;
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
        for predicted in check.frameworks.iter().filter(|framework| PACKAGES.get(framework.name).about().has_trial) {
            let (title, task) = (PACKAGES.title(predicted.name), Task::Compute(predicted.name));
            let run = python::trial(&python.executable, task, args.time_limit, |doing| progress.show(title, doing));
            runs.push((predicted, run));
        }
    }
    progress.end();
    let mut trial = trial::judge(&check, kernels, &runs);
    trial::mark_unfinished(&mut trial, &facts, &check, late);
    show(format, &trial, present::trial)?;
    Ok(trial.exit_code())
}
