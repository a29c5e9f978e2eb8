//! The packages of an environment that reach a GPU, as their files show them before anything is loaded.

use gpuwhy_core::facts::{Build, Distribution, Install};
use gpuwhy_core::model::{Inspection, Site};
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::packages::add_ons::files::{Contents, GpuLibraries, is_within};
use gpuwhy_core::packages::add_ons::{self, Reading};
use gpuwhy_core::packages::inspect::inspect;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::is_inside;
use itertools::Itertools;

use super::inventory::Inventory;
use super::program::finder::Finder;
use super::threads;

pub struct AddOn<'a> {
    pub reading: Reading,
    pub contents: &'a Contents,
}

pub struct Installed<'a> {
    pub site: &'a Site<'a>,
    pub inventory: &'a Inventory,
    pub finder: &'a Finder,
    pub libraries: GpuLibraries<'a>,
    pub frameworks: Vec<Inspection>,
    pub add_ons: Vec<AddOn<'a>>,
}

/// Whether a distribution only brings libraries for others to load.
fn is_provider(contents: &Contents, inventory: &Inventory) -> bool {
    let others = inventory.all().filter(|other| !std::ptr::eq(*other, contents));
    let mut needed = others.flat_map(|other| &other.binaries).flat_map(|binary| &binary.needed);
    let is_nvidias = contents.name().is_some_and(|name| name.starts_with("nvidia-"));
    let has_module = contents.binaries.iter().any(|binary| binary.is_module);
    !has_module && (is_nvidias || needed.any(|name| contents.library(name).is_some_and(|library| library.has_gpu_code)))
}

impl<'a> Installed<'a> {
    pub fn read(site: &'a Site<'a>, inventory: &'a Inventory, finder: &'a Finder) -> Self {
        let present = PACKAGES.ids().filter(|id| site.python.modules.contains_key(id.module())).collect_vec();
        let inspections = threads::map(&present, present.len(), |id| inspect(site, PACKAGES.get(*id)));
        let mut frameworks = inspections.into_iter().flatten().collect_vec();
        let libraries = GpuLibraries::among(inventory.all());
        let framework = |id| frameworks.iter().map(|inspection| &inspection.install).find(|install| install.name == id);
        let read = |contents: &'a Contents| {
            let mut reading = add_ons::read(site, contents, &libraries, framework)?;
            reading
                .install
                .native
                .get_or_insert_default()
                .extras
                .retain(|extra| inventory.lacks_extra(contents, extra));
            let is_add_on = reading.row.is_some() || !is_provider(contents, inventory);
            (is_add_on && framework(reading.install.name).is_none()).then_some(AddOn { reading, contents })
        };
        let all = inventory.all().filter_map(read);
        let add_ons = all.unique_by(|add_on| add_on.reading.install.name.module());
        // Those that have a row come first, in its order, which has hosts before what is built on them.
        let rank = |add_on: &AddOn| add_on.reading.row.map_or(usize::MAX, |row| std::ptr::from_ref(row).addr());
        let add_ons = add_ons.sorted_by_key(rank).collect_vec();
        for companion in frameworks.iter_mut().flat_map(|inspection| &mut inspection.install.companions) {
            companion.is_judged_apart = add_ons.iter().any(|own| own.reading.install.name.module() == companion.name);
        }
        Self { site, inventory, finder, libraries, frameworks, add_ons }
    }

    pub fn framework(&self, id: PackageId) -> Option<&Inspection> {
        self.frameworks.iter().find(|inspection| inspection.install.name == id)
    }

    pub fn add_on(&self, id: PackageId) -> Option<&AddOn<'a>> {
        self.add_ons.iter().find(|add_on| add_on.reading.install.name == id)
    }

    /// The frameworks, and then the add-ons.
    pub fn installs(&self) -> impl Iterator<Item = &Install> {
        let frameworks = self.frameworks.iter().map(|inspection| &inspection.install);
        frameworks.chain(self.add_ons.iter().map(|add_on| &add_on.reading.install))
    }

    pub fn has(&self, id: PackageId) -> bool {
        self.installs().any(|install| install.name == id)
    }

    /// The installed package that this one imports before its own code runs.
    pub fn backend(&self, id: PackageId) -> Option<PackageId> {
        let install = self.installs().find(|install| install.name == id)?;
        let backend = match &install.build {
            Build::Frontend { backend, .. } if install.native.is_none() => PACKAGES.find(backend),
            _ => install.host(),
        };
        backend.filter(|backend| *backend != id && self.has(*backend))
    }

    /// The file of an add-on that is a compiled module alone, and so has no code that could import its host.
    pub fn bare_module(&self, id: PackageId) -> Option<&str> {
        let AddOn { reading, contents } = self.add_on(id)?;
        Some(reading.install.location.as_str()).filter(|path| contents.libraries.iter().any(|own| own == path))
    }

    /// The package whose way to the GPU an import of this module takes. `file` is what that import reaches.
    pub fn package_of(&self, module: &str, file: Option<&str>) -> Option<PackageId> {
        let framework = PACKAGES.ids().find(|id| is_within(module, id.module()) && self.has(*id));
        let has_it = |add_on: &&AddOn| {
            let gpu_part = add_on.reading.row.and_then(|row| row.about.gpu_part);
            add_on.contents.has_module(module)
                && file.is_none_or(|file| is_inside(file, &add_on.contents.site))
                && gpu_part.is_none_or(|(part, _)| is_within(module, part))
        };
        framework.or_else(|| Some(self.add_ons.iter().find(has_it)?.reading.install.name))
    }

    /// The package that a distribution installs.
    pub fn package_in(&self, distribution: &str) -> Option<PackageId> {
        let framework = PACKAGES.ids().find(|id| PACKAGES.get(*id).is_distribution(distribution) && self.has(*id));
        let is_it = |add_on: &&AddOn| {
            let about = PACKAGES.get(add_on.reading.install.name).about();
            match about.gpu_part {
                Some((_, own)) => own == distribution,
                None => add_on.contents.name() == Some(distribution) || about.variants.contains(&distribution),
            }
        };
        framework.or_else(|| Some(self.add_ons.iter().find(is_it)?.reading.install.name))
    }

    /// Whether an add-on is judged where no program is named. One that mostly serves the CPU needs a sign of more.
    pub fn is_judged_unasked(&self, add_on: &AddOn) -> bool {
        let gpu_part = add_on.reading.row.and_then(|row| row.about.gpu_part);
        gpu_part.is_none_or(|(_, distribution)| self.site.package(distribution).is_some())
    }

    /// The distributions of these add-ons.
    pub fn distributions(&self, add_ons: &[Install]) -> Vec<Distribution> {
        let own = add_ons.iter().filter_map(|install| self.add_on(install.name)?.contents.distribution.clone());
        let mut all: Vec<Distribution> = own.collect();
        let names: Vec<String> = all.iter().map(|distribution| distribution.name.clone()).collect();
        // Which of its requirements are add-ons is known only now.
        for Distribution { needs, requires, .. } in &mut all {
            for name in needs.iter().filter(|name| names.contains(name)) {
                requires.entry(name.clone()).or_default();
            }
        }
        all
    }
}
