//! Gathers the facts of the machine and of one Python, with as much at a time as can be.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::scope;
use std::time::Duration;

use gpuwhy_core::facts::{Driver, Fact, Facts, Nvml, Tool};
use gpuwhy_core::model::Site;
use gpuwhy_core::registry::PACKAGES;
use itertools::Itertools;
use log::debug;

use super::loader::{Image, Process, System};
use super::nvidia::copies::Copies;
use super::nvidia::{compiler, driver};
use super::os::{OS, host, places};
use super::python::{self, Choice, Probed, Unanswered};
use super::site::Disk;
use super::threads::{self, join};
use super::waiting::Waiting;
use super::{cluster, disk, framework, packages, record, variables};

const LOADER: &str = "the system's loader to list its folders";

/// Keeps what is the same for every environment, so that the driver is started once for any number of them.
#[derive(Default)]
pub struct Collector {
    waiting: Waiting,
    nvml: OnceLock<Fact<Nvml>>,
    nvcc: OnceLock<Option<Tool>>,
    system: OnceLock<System>,
    cuda: driver::Answers,
}

impl Collector {
    /// Each answer is awaited for `timeout`. A line on standard error says what is slow.
    pub fn new(timeout: Duration) -> Self {
        Self { waiting: Waiting::new(timeout), ..Self::default() }
    }

    /// The same without that line, for when standard error belongs to a job.
    pub fn quiet(self) -> Self {
        Self { waiting: self.waiting.quiet(), ..self }
    }

    /// The machine alone.
    pub fn machine(&self) -> Facts {
        self.gather(None)
    }

    /// The facts for each of these, in their order.
    pub fn each(&self, choices: &[&Choice]) -> Vec<Facts> {
        // More threads than cores, because each spends much of its time waiting for an interpreter.
        let workers = std::thread::available_parallelism().map_or(4, |cores| (cores.get() * 2).min(16));
        threads::map(choices, workers, |choice| self.gather(Some(choice)))
    }

    /// The machine, and this Python.
    pub fn gather(&self, choice: Option<&Choice>) -> Facts {
        let waiting = &self.waiting;
        let (audits, answered) = (record::Audits::default(), AtomicBool::new(false));
        scope(|outer| {
            let nvml = outer.spawn(|| self.nvml.get_or_init(|| driver::nvml(waiting)));
            // What the loader does is the same for every program of this system, so it is asked while Python starts.
            let own_system = outer.spawn(|| {
                self.system.get_or_init(|| waiting.wait_for(LOADER, |limit| System::of(&disk::own_program(), limit)))
            });
            let nvcc = outer.spawn(|| self.nvcc.get_or_init(|| compiler::nvcc(waiting)));
            // The packages beside an interpreter are nearly always those that it imports.
            outer.spawn(|| {
                let sites = choice.map(|choice| places::sites(&python::identity(&choice.program).0));
                audits.begin(&packages::installed(&sites.unwrap_or_default()), || answered.load(Ordering::Relaxed));
            });
            let python_32_bit = choice.map(|choice| choice.program.clone()).filter(|program| Image::is_32_bit(program));
            let mut slow_python = None;
            let (python, variables, process) = match choice.map(|choice| (choice, python::probe(choice, waiting))) {
                Some((choice, Ok(Probed { python, variables, process }))) => {
                    (Fact::known(python, choice.source), variables, process)
                }
                Some((_, Err(Unanswered { why, slow }))) => {
                    slow_python = slow;
                    (Fact::Unknown { why }, variables::own(), Process::own())
                }
                None => (Fact::Absent, variables::own(), Process::own()),
            };
            answered.store(true, Ordering::Relaxed);
            let own_system = join(own_system);
            let other_system = waiting.wait_for(LOADER, |limit| own_system.unless_shared_by(&process.program, limit));
            let system = other_system.as_ref().unwrap_or(own_system);
            let packages = python.value().map(|python| packages::installed(&python.path)).unwrap_or_default();
            let home = disk::home();
            let site = python.value().map(|python| Site {
                os: OS,
                files: &Disk,
                python,
                packages: &packages,
                variables: &variables,
                home: home.as_deref(),
            });
            let copies = Copies::new(python.value(), &packages, &variables, system);
            let context = framework::Context {
                system,
                process: &process,
                copies: &copies,
                audits: &audits,
                variables: &variables,
                waiting,
                cuda: &self.cuda,
            };

            let (libcuda, dependents, frameworks) = scope(|inner| {
                let context = &context;
                let mut threads = Vec::new();
                for (site, name) in site.iter().cartesian_product(PACKAGES.ids()) {
                    if site.python.modules.contains_key(name.module()) {
                        threads.push(inner.spawn(move || framework::collect(context, site, name)));
                    }
                }
                let libcuda = context.libcuda();
                copies.files();
                let dependents = python.value().map(|python| packages::dependents(&python.path)).unwrap_or_default();
                (libcuda, dependents, threads.into_iter().filter_map(join).collect::<Vec<_>>())
            });
            let frameworks = frameworks.into_iter().map(|found| found.with_driver(&context, &libcuda)).collect();
            let driver = Driver { libcuda, nvml: join(nvml).clone() };
            // Starting the driver can load its module and create its device files, so the host is read last.
            let host = host::collect("");
            debug!("the host: {}", serde_json::to_string(&host).unwrap_or_default());
            Facts {
                host,
                driver,
                copies: copies.files().to_vec(),
                modules: cluster::modules(&variables),
                variables,
                python,
                distributions: packages,
                dependents,
                frameworks,
                nvcc: join(nvcc).clone(),
                installers: python::installers(),
                python_32_bit,
                slow_python,
                unmade_project: choice.and_then(|choice| choice.unmade_project.clone()),
                ..Facts::default()
            }
        })
    }
}
