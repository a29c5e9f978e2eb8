//! Everything that touches the machine. It only reads, and what cannot be read becomes an unknown fact.

mod child;
mod compiler;
mod copies;
mod cudnn;
pub mod disk;
pub mod driver;
pub mod fatbin;
mod framework;
pub mod host;
pub mod loader;
mod packages;
mod python;
mod record;

use std::path::Path;
use std::thread::{ScopedJoinHandle, scope};
use std::time::Duration;

use gpuwhy_core::data::variables::VARIABLES;
use gpuwhy_core::facts::{Driver, Fact, Facts, FrameworkName, Variables};
use gpuwhy_core::frameworks::Site;
pub use host::identity;

use self::copies::Copies;
use self::loader::{Process, System};
use crate::Error;

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn own_variables() -> Variables {
    VARIABLES.iter().filter_map(|(name, _)| Some(((*name).to_owned(), disk::variable(name)?))).collect()
}

/// The machine alone.
pub fn machine(timeout: Duration) -> Facts {
    gather(None, timeout)
}

/// The machine, and the Python that was named or that the user would run.
pub fn everything(python: Option<&Path>, timeout: Duration) -> Result<Facts, Error> {
    Ok(gather(python::find(python)?, timeout))
}

fn gather(choice: Option<python::Choice>, timeout: Duration) -> Facts {
    scope(|outer| {
        let nvml = outer.spawn(|| driver::nvml(timeout));
        // What the loader does is the same for every program of this system, so it is asked while Python starts.
        let own_system = outer.spawn(|| System::of(&disk::own_program(), timeout));
        let nvcc = outer.spawn(|| compiler::nvcc(timeout));
        let (python, variables, process) = match choice.as_ref().map(|choice| (choice, python::probe(choice, timeout)))
        {
            Some((choice, Ok(found))) => (Fact::known(found.python, choice.source), found.variables, found.process),
            Some((_, Err(why))) => (Fact::Unknown { why }, own_variables(), Process::own()),
            None => (Fact::Absent, own_variables(), Process::own()),
        };
        let system = join(own_system).for_program(&process.program, timeout);
        let packages = python.value().map(packages::installed).unwrap_or_default();
        let home = disk::variable("HOME");
        let site = python.value().map(|python| Site {
            files: &disk::Disk,
            python,
            packages: &packages,
            variables: &variables,
            home: home.as_deref(),
        });
        let copies = Copies::new(python.value(), &packages, &variables, &system);
        let context =
            framework::Context { system: &system, process: &process, copies: &copies, variables: &variables, timeout };

        let (libcuda, frameworks) = scope(|inner| {
            let (context, site) = (&context, site.as_ref());
            let threads = FrameworkName::ALL.map(|name| inner.spawn(move || framework::collect(context, site?, name)));
            (context.libcuda(), threads.into_iter().filter_map(join).collect::<Vec<_>>())
        });
        let frameworks = frameworks.into_iter().map(|found| found.with_driver(&context, &libcuda)).collect();
        let driver = Driver { libcuda, nvml: join(nvml) };
        // Starting the driver can load its module and create its device files, so the host is read last.
        Facts {
            host: host::collect(""),
            driver,
            copies: copies.into_files(),
            variables,
            python,
            packages,
            frameworks,
            nvcc: join(nvcc),
        }
    })
}
