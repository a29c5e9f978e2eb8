//! A package's view of its environment.

use crate::facts::{Companion, Distribution, MachO, Os, Python, Role, Variables};
use crate::text::{file_name, parent};

/// Read access to the machine, lent by the collector.
pub trait Files: Sync {
    /// The start of a text file.
    fn read(&self, path: &str) -> Option<String>;
    fn exists(&self, path: &str) -> bool;
    /// The sorted names in a folder.
    fn list(&self, folder: &str) -> Vec<String>;
    /// The libraries that a shared object links to.
    fn needed(&self, path: &str) -> Option<Vec<String>>;
    /// Whether a shared object offers a symbol to others.
    fn exports(&self, path: &str, symbol: &str) -> bool;
    fn mach_o(&self, path: &str) -> Option<MachO>;
    /// What follows `start` in the first of a Mach-O file's string constants that has it.
    fn constant_after(&self, path: &str, start: &str) -> Option<String>;
    /// Whether there is a program at this path, or of this name on `PATH`.
    fn has_program(&self, name: &str) -> bool;
    /// Whether a file has the size that the package recorded for it.
    fn is_as_recorded(&self, package: &Distribution, path: &str) -> bool;
}

pub struct Site<'a> {
    pub os: Os,
    pub is_mac: bool,
    /// Whether ROCm's device file is there.
    pub has_amd_gpu: bool,
    pub files: &'a dyn Files,
    pub python: &'a Python,
    pub packages: &'a [Distribution],
    pub variables: &'a Variables,
    pub home: Option<&'a str>,
}

impl Site<'_> {
    /// The folder of an importable package.
    pub fn folder(&self, module: &str) -> Option<&str> {
        self.python.modules.get(module)?.folders.first().map(String::as_str)
    }

    /// Every folder of a namespace package.
    pub fn folders(&self, module: &str) -> &[String] {
        self.python.modules.get(module).map_or(&[], |module| &module.folders)
    }

    /// Whether a folder of this name is on `sys.path`, for a module that the interpreter was not asked about.
    pub fn has_on_path(&self, module: &str) -> bool {
        self.python.path.iter().any(|entry| self.files.exists(&format!("{entry}/{module}")))
    }

    /// The first package of this name on `sys.path`.
    pub fn package(&self, name: &str) -> Option<&Distribution> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// A package that is installed beside `folder`.
    pub fn package_in(&self, folder: &str, wanted: impl Fn(&str) -> bool) -> Option<&Distribution> {
        self.packages.iter().find(|package| package.site() == parent(folder) && wanted(&package.name))
    }

    pub fn read(&self, folder: &str, file: &str) -> Option<String> {
        self.files.read(&format!("{folder}/{file}"))
    }

    pub fn existing(&self, folder: &str, files: &[&str]) -> Option<String> {
        files.iter().map(|file| format!("{folder}/{file}")).find(|path| self.files.exists(path))
    }

    /// The compiled module at `stem`, whatever its tag. If there is none, where it should be.
    pub fn extension(&self, stem: &str) -> String {
        let (major, minor) = self.python.version.pair();
        let (ending, tag) = self.os.extension();
        let tag = format!("{tag}{major}{minor}");
        let fits = |name: &String| {
            let rest = name.strip_prefix(file_name(stem)).and_then(|rest| rest.strip_prefix('.'));
            let middle = rest.and_then(|rest| rest.strip_suffix(ending));
            middle.is_some_and(|middle| {
                ["", "abi3."].contains(&middle) || middle.starts_with(&tag) && middle.ends_with('.')
            })
        };
        match self.files.list(parent(stem)).into_iter().find(fits) {
            Some(name) => format!("{}/{name}", parent(stem)),
            None => format!("{stem}.{ending}"),
        }
    }

    /// NumPy, with the versions that a framework imports with. One that was compiled before NumPy 2 needs version 1.
    pub fn numpy(&self, wanted: Option<&str>) -> Option<Companion> {
        let version = match self.folder("numpy") {
            Some(folder) => Some(self.package_in(folder, |name| name == "numpy")?.version.clone()),
            None => None,
        };
        Some(Companion::new("numpy", version, Role::Core, wanted.map(str::to_owned)))
    }
}
