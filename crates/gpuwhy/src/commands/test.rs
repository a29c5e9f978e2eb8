//! `test`: the driver alone, and then each framework.

use gpuwhy_core::facts::FrameworkName;
use gpuwhy_core::judge::{Options, judge, unanswered};
use gpuwhy_core::trial::{self, Task};

use crate::cli::Format;
use crate::collect::nvidia::driver;
use crate::collect::python;
use crate::present::{self, Progress};
use crate::{Error, cli};

pub fn test(args: cli::Test, format: Format) -> Result<u8, Error> {
    let facts = super::live_facts(&args.live)?;
    let check = judge(&facts, &Options { only: args.framework, ..Options::default() });
    let mut progress = Progress::default();
    let library = facts.driver.libcuda.found();
    let gpus = library.and_then(|library| Some((library, library.reply.answer()?.gpus.len())));
    let (mut kernels, mut late) = (Vec::new(), Vec::new());
    for (library, index) in gpus.into_iter().flat_map(|(library, count)| (0..count).map(move |index| (library, index)))
    {
        progress.show("the driver", &format!("running a kernel on GPU:{index}"));
        match driver::kernel(&library.path, index, args.time_limit) {
            Ok(attempt) => kernels.push(attempt),
            Err(attempt) => late.push(attempt),
        }
    }
    // Keras is tested through its backend.
    let engines = check.frameworks.iter().filter(|one| one.name != FrameworkName::Keras);
    let mut runs = Vec::new();
    for (predicted, python) in engines.filter_map(|one| Some((one, &facts.python.value()?.executable))) {
        let title = predicted.name.framework().title();
        runs.push((
            predicted,
            python::trial(python, Task::Compute(predicted.name), args.time_limit, |doing| progress.show(title, doing)),
        ));
    }
    progress.end();
    let mut trial = trial::judge(&check, kernels, &runs);
    unanswered::mark_in_trial(&mut trial, &facts, &check, late);
    super::show(format, &trial, present::trial)?;
    Ok(trial.exit_code())
}
