//! The other environments that a user may be taking this one for.

use std::path::Path;

use gpuwhy_core::analysis::check::judge;
use gpuwhy_core::facts::{Build, Facts, Neighbour, Python, Tie};
use gpuwhy_core::model::Options;
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::report::Verdict;
use gpuwhy_core::text::file_name;
use itertools::Itertools;

use super::collector::Collector;
use super::disk;
use super::error::Error;
use super::metadata::{self, normalise};
use super::os::{is_trusted, places};
use super::program::Target;
use super::python::{self, Choice, identity};

/// Whether it is worth starting an interpreter: its own folders have one of these frameworks.
fn may_have(program: &str, wanted: &[PackageId]) -> bool {
    let sites = places::sites(&identity(program).0);
    sites.iter().any(|site| wanted.iter().any(|name| disk::exists(&format!("{site}/{}", name.module()))))
}

/// What every environment may have, and no program imports.
const TOOLS: [&str; 6] = ["pip", "setuptools", "wheel", "uv", "gpuwhy", "pkg-resources"];

/// The name and the metadata folder of every package in an interpreter's own folders.
fn packages(python: &Python) -> Vec<(String, String)> {
    let folders = python.path.iter().filter(|entry| entry.ends_with("-packages")).flat_map(|site| disk::children(site));
    let metadata = folders.filter(|folder| folder.ends_with(".dist-info") || folder.ends_with(".egg-info"));
    let name = |folder: &str| Some(normalise(file_name(folder).rsplit_once('.')?.0.split('-').next()?));
    metadata.filter_map(|folder| Some((name(&folder)?, folder))).collect()
}

/// The packages that a program which runs here may import, apart from the frameworks and what came with them.
fn users_packages(facts: &Facts, python: &Python) -> Vec<String> {
    // The system's Python and conda's `base` come with packages, and without a framework they are not the program's.
    let is_environment = disk::exists(&format!("{}/pyvenv.cfg", python.prefix))
        || (python.conda && !disk::exists(&format!("{}/condabin", python.prefix)));
    if facts.frameworks.is_empty() && !is_environment {
        return Vec::new();
    }
    let installed = packages(python);
    let is_framework = |package: &str| {
        facts
            .frameworks
            .iter()
            .any(|own| !PACKAGES.is_frontend(own.name) && PACKAGES.get(own.name).is_distribution(package))
    };
    let mut brought: Vec<&(String, String)> = installed.iter().filter(|(name, _)| is_framework(name)).collect();
    let mut next = 0;
    while let Some((_, folder)) = brought.get(next) {
        for name in metadata::requirements(folder).map(|line| line.name()) {
            let found = installed.iter().find(|package| package.0 == name && !brought.contains(package));
            brought.extend(found);
        }
        next += 1;
    }
    let own = installed.iter().filter(|package| !brought.contains(package)).map(|(name, _)| name.clone());
    own.filter(|name| !TOOLS.contains(&name.as_str()) && !name.starts_with("nvidia-")).collect()
}

/// Whether a program could move to `other`. One in a project can only move to another of that project's environments.
fn can_move(here: &Python, needed: &[String], other: &Python) -> bool {
    let folder = |python: &Python| python.project.as_ref().map(|project| project.folder.clone());
    let there = packages(other);
    (here.project.is_none() || folder(here) == folder(other))
        && needed.iter().all(|name| there.iter().any(|(has, _)| has == name))
}

/// The environments in which a framework would use the GPU. They are looked for only where the driver has a GPU
/// and nothing here could use it.
fn working(collector: &Collector, facts: &Facts, own: &Python, tied: &[Neighbour]) -> Vec<Neighbour> {
    let answer = facts.driver.libcuda.found().and_then(|library| library.reply.answer());
    let engines: Vec<_> = facts.frameworks.iter().filter(|install| !PACKAGES.is_frontend(install.name)).collect();
    if answer.is_none_or(|answer| answer.gpus.is_empty())
        || engines.iter().any(|install| !matches!(install.build, Build::Cpu))
        || facts.add_ons.iter().any(|install| install.host().is_none() && matches!(install.build, Build::Cuda { .. }))
    {
        return Vec::new();
    }
    let mut wanted = engines.iter().map(|install| install.name).collect_vec();
    if wanted.is_empty() {
        wanted = PACKAGES.ids().collect();
    }
    let tied = tied.iter().map(|tied| Choice::new(tied.python.clone(), "another environment"));
    let choices: Vec<Choice> = tied
        .chain(python::discover().into_iter().map(|found| found.choice))
        .unique_by(|choice| identity(&choice.program))
        .filter(|choice| is_trusted(&choice.program) && may_have(&choice.program, &wanted))
        .filter(|choice| identity(&choice.program) != identity(&own.executable))
        .collect();
    let needed = if choices.is_empty() { Vec::new() } else { users_packages(facts, own) };
    let neighbour = |(choice, facts): (&Choice, Facts)| {
        if !can_move(own, &needed, facts.python.value()?) {
            return None;
        }
        let report = judge(&facts, &Options::default());
        let good =
            report.frameworks.iter().filter(|judged| judged.verdict == Verdict::Gpu && wanted.contains(&judged.name));
        let frameworks: Vec<_> = good
            .filter_map(|judged| Some((judged.name, PACKAGES.release_title(facts.framework(judged.name)?))))
            .collect();
        (!frameworks.is_empty()).then(|| Neighbour { python: choice.program.clone(), tie: Tie::Works { frameworks } })
    };
    choices.iter().zip(collector.each(&choices.iter().collect_vec())).filter_map(neighbour).collect()
}

/// `pip` and the kernel are held against the Python only if it is the one that the shell would run.
fn find(collector: &Collector, facts: &Facts, is_the_shells: bool) -> Vec<Neighbour> {
    let Some(here) = facts.python.value() else { return Vec::new() };
    let own = &here.executable;
    let mut tied = Vec::new();
    if is_the_shells {
        let pip =
            disk::on_path("pip").chain(disk::on_path("pip3")).next().and_then(|script| places::of_script(&script));
        let others = [(pip, Tie::Pip), (python::default_kernel(own), Tie::Kernel)].into_iter();
        tied.extend(others.filter_map(|(python, tie)| Some(Neighbour { python: python?, tie })));
        tied.retain(|other| identity(&other.python) != identity(own));
    }
    [working(collector, facts, here, &tied), tied].concat()
}

impl Collector {
    pub(super) fn with_neighbours(&self, python: Option<&Path>, target: Option<&Target>) -> Result<Facts, Error> {
        let own = target.and_then(|target| target.python.clone()).filter(|_| python.is_none());
        let choice = if own.is_some() { own } else { python::find(python)? };
        let choice = choice.map(|choice| Choice { folder: target.and_then(|target| target.folder.clone()), ..choice });
        let mut facts = match target {
            Some(target) => self.gather_for(choice.as_ref(), target).map_err(Error::of_target(&target.named.name))?,
            None => self.gather(choice.as_ref()),
        };
        facts.neighbours = find(self, &facts, choice.is_some_and(|choice| choice.is_the_shells));
        Ok(facts)
    }
}
