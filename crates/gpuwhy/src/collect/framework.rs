//! One framework: its own account of itself, completed by the loader model and the other collectors.

use gpuwhy_core::facts::{
    Build, Distribution, Fact, Failure, Install, Libcuda, Library, Loading, Need, Open, Os, Problem, Variables, stem,
};
use gpuwhy_core::model::{Inspection, Site};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::inspect::inspect;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{file_name, parent};
use gpuwhy_core::vendors::nvidia::libraries::{ZLIB, driver_name, is_driver};

use super::load_plan::Simulation;
use super::loader::{Image, Process, System};
use super::nvidia::copies::Copies;
use super::nvidia::{compiler, cudnn, driver, fatbin};
use super::os::OS;
use super::waiting::Waiting;
use super::{record, threads};

pub struct Context<'a> {
    pub system: &'a System,
    pub process: &'a Process,
    pub copies: &'a Copies<'a>,
    pub audits: &'a record::Audits,
    pub variables: &'a Variables,
    pub waiting: &'a Waiting,
    pub cuda: &'a driver::Answers,
}

impl Context<'_> {
    fn simulate(&self) -> Simulation<'_> {
        Simulation::new(self.system, self.process, self.copies)
    }

    /// The driver's library as the interpreter itself would find it, and its answer.
    pub fn libcuda(&self) -> Libcuda {
        let mut simulation = self.simulate();
        simulation.open(&Open::new(driver_name(OS), Need::Nothing).native());
        self.ask(&simulation.finish()).unwrap_or_default()
    }

    /// `None` if the plan never came to the driver.
    fn ask(&self, loading: &Loading) -> Option<Libcuda> {
        let unloadable = |failure: &Failure| Libcuda::Unloadable { failure: Box::new(failure.clone()) };
        let own = loading.failures.iter().find(|failure| is_driver(&failure.name));
        Some(match (driver_library(loading), own) {
            // If one of its dependencies is at fault, the helper's attempt to load it says which.
            (Some(library), _) => Libcuda::Found(Box::new(self.cuda.of(library, self.variables, self.waiting))),
            (None, Some(Failure { problem: Problem::NotFound { skipped, .. }, .. })) if skipped.is_empty() => {
                Libcuda::NotFound
            }
            (None, failure) => unloadable(failure?),
        })
    }
}

fn driver_library(loading: &Loading) -> Option<&Library> {
    loading.libraries.iter().find(|library| is_driver(&library.file.name))
}

/// An install whose `libcuda` has yet to be compared with the interpreter's.
pub struct Found(Install);

impl Found {
    pub fn with_driver(self, context: &Context, shared: &Libcuda) -> Install {
        let mut install = self.0;
        let own = driver_library(&install.loading).map(|library| &library.file.real);
        if own != shared.found().map(|library| &library.file) {
            install.libcuda = context.ask(&install.loading);
        }
        install
    }
}

pub fn collect(context: &Context, site: &Site, name: PackageId) -> Option<Found> {
    let Inspection { mut install, plan, cudnn_start, code_files, compiler, parts } = inspect(site, PACKAGES.get(name))?;
    if matches!(install.build, Build::Impostor) {
        return Some(Found(install));
    }
    if cfg!(target_os = "macos") && !matches!(install.build, Build::Frontend { .. }) {
        // There is no CUDA there, and no model of its loader.
        install.build = Build::Other { platform: "macOS".into() };
        return Some(Found(install));
    }
    let beside = |package: &&Distribution| {
        package.site() == parent(&install.location) && PACKAGES.get(name).is_distribution(&package.name)
    };
    let rivals: Vec<_> = site.packages.iter().filter(beside).collect();
    let parts: Vec<_> = parts.iter().filter_map(|part| site.package(part)).collect();
    let is_cuda = matches!(install.build, Build::Cuda { .. });
    let ((files, code), loading) = std::thread::scope(|scope| {
        let on_disk = scope.spawn(|| {
            let files = if is_cuda { &code_files[..] } else { &[] };
            let code = files.iter().map(|file| fatbin::code(file)).find(|code| !code.is_absent());
            (record::check(context.audits, name.module(), &rivals, &parts), code.unwrap_or_default())
        });
        let mut simulation = context.simulate();
        // The libraries of another maker's build are not ours to judge.
        if !matches!(install.build, Build::Other { .. }) {
            plan.iter().for_each(|step| simulation.step(step));
        }
        open_cudnn_parts(&mut simulation, cudnn_start);
        (threads::join(on_disk), simulation.finish())
    });
    if files.shared
        && let Some(winner) = files.owners.first()
    {
        install.version = Some(winner.version.clone());
    }
    (install.files, install.code, install.loading) = (files, code, loading);
    if is_cuda {
        describe_cudnn(&mut install);
        install.compiler = compiler
            .map(|search| compiler::search(&search, site.python, context.variables, context.copies, context.waiting));
    }
    Some(Found(install))
}

/// The loads that hide inside `libcudnn`.
fn open_cudnn_parts(simulation: &mut Simulation, first: Need) {
    let Some(file) =
        simulation.loading().library("cudnn").filter(|library| library.loads).map(|library| library.file.clone())
    else {
        return;
    };
    let parts = Image::open(&file.path).map(|image| cudnn::parts(&image)).unwrap_or_default();
    for (index, part) in parts.iter().enumerate() {
        // cuDNN 9 asks for the part of its own exact version before it asks for any of its major version.
        let exact = file.version.as_ref().filter(|version| version.major() >= 9 && OS == Os::Linux).map(|version| {
            let (major, minor, patch) = version.triple();
            [format!("lib{}.so.{major}.{minor}.{patch}", stem(part)), format!("lib{}.so.{major}.{minor}", stem(part))]
        });
        let name =
            exact.into_iter().flatten().find(|name| simulation.can_find(name, &file.name)).unwrap_or(part.clone());
        simulation.open(&Open::new(name, if index == 0 { first } else { Need::Work }).by(&file.name));
    }
    if OS == Os::Windows && file.version.is_some_and(|version| ((8, 3, 0)..(8, 9, 4)).contains(&version.triple())) {
        simulation.open(&Open::new(ZLIB, Need::Work).by(&file.name));
    }
}

fn describe_cudnn(install: &mut Install) {
    let loading = &mut install.loading;
    // The part that loads answers for the version, and it need not be the one beside `libcudnn`.
    let answered =
        ["cudnn_graph", "cudnn_ops_infer"].iter().find_map(|part| loading.library(part)?.file.version.clone());
    let main = loading.libraries.iter_mut().find(|library| stem(file_name(&library.file.name)) == "cudnn");
    let Some(main) = main else { return };
    main.file.version = answered.or(main.file.version.take());
    install.cudnn_header = cudnn::header(&main.file.path);
    let holder = ["cudnn_ops", "cudnn_ops_infer", "cudnn"].iter().find_map(|part| loading.library(part));
    install.cudnn_code = holder.map_or(Fact::Absent, |library| fatbin::code(&library.file.path));
}
