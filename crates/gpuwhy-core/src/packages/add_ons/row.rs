//! What gpuwhy knows of an add-on, and what it has read of an installed one.

use super::files::Reach;
use crate::facts::{Build, Facts, Install, Need};
use crate::model::{About, Effect, Inspection, Machine, Package, Reactions, Site};
use crate::package_id::PackageId;

pub struct Row {
    pub about: About,
    /// The package that it imports first.
    pub host: Option<PackageId>,
    /// How the paths of the files that it loads start, from its folder, and what is lost without each. Of several files
    /// that start alike it takes any one. If it has none of these, its files are taken as those of an unknown package.
    pub loads: &'static [(&'static str, Need)],
    /// Its library's name without `lib` and ending, where conda keeps that outside the package.
    pub conda_library: Option<&'static str>,
    /// The stems of CUDA's libraries that it opens by name when work begins.
    pub opens: &'static [(&'static str, Need)],
    /// What it does where the driver offers it no GPU.
    pub without_gpu: Effect,
    /// Its rule for what the fields above cannot say. `false` leaves the package unjudged.
    pub before_loading: fn(&Site, Option<&Install>, &mut Reading) -> bool,
    /// The same, for what depends on the result of loading it.
    pub after_loading: fn(&Site, &mut Install),
}

impl Row {
    /// For the fields that a row has no use for.
    pub const BLANK: Self = Self {
        about: About::BLANK,
        host: None,
        loads: &[],
        conda_library: None,
        opens: &[],
        without_gpu: Effect::FallsBack,
        before_loading: |_, _, _| true,
        after_loading: |_, _| {},
    };
}

impl Package for Row {
    fn about(&self) -> &About {
        &self.about
    }

    fn inspect(&self, _: &Site, folder: &str) -> Inspection {
        Install::new(self.about.id, folder, None, Build::Unknown { why: "its files were not read".into() }).into()
    }

    fn reactions(&self, _: &Install, _: &Facts, _: &Machine) -> Reactions {
        Reactions { no_device: self.without_gpu, old_driver: self.without_gpu, ..Reactions::default() }
    }
}

/// Files of which a package loads one. Most groups have a single file.
#[derive(Clone, Debug)]
pub struct Group {
    pub files: Vec<String>,
    /// What is lost if none loads. `None` where no rule says, so that its Python code has to.
    pub need: Option<Need>,
    /// The package's main files are those that lead furthest.
    pub reach: Reach,
    /// Whether it is of a kind that is there to be loaded by Python, unlike a plugin of some other program.
    pub is_for_python: bool,
}

impl Group {
    pub fn by_rule(files: Vec<String>, need: Need) -> Self {
        Self { files, need: Some(need), reach: Reach::GpuCode, is_for_python: true }
    }
}

/// An add-on as its files show it, before they are loaded.
#[derive(Clone)]
pub struct Reading {
    pub install: Install,
    pub row: Option<&'static Row>,
    /// Whether `install.build` is final. If not, it follows from what loads.
    pub is_build_known: bool,
    pub groups: Vec<Group>,
    /// The names or paths that it opens when work begins, besides those of its row.
    pub opens: Vec<(String, Need)>,
}

impl Reading {
    pub fn set_build(&mut self, build: Build) {
        (self.install.build, self.is_build_known) = (build, true);
    }
}
