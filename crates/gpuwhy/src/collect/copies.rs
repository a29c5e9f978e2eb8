//! Every copy of a CUDA library in the places where people keep them. It tells "missing" from "not on the path".

use std::collections::{HashMap, HashSet};

use gpuwhy_core::data::libraries::{LIBCUDA, is_cuda, stem, suffix};
use gpuwhy_core::facts::{LibraryFile, Package, Python, Variables};
use gpuwhy_core::text::{file_name, parent};
use gpuwhy_core::version::Version;

use super::loader::{Elf, System};
use super::{cudnn, disk, record};

pub struct Copies<'a> {
    pub files: Vec<LibraryFile>,
    /// For each file of NVIDIA's wheels, the packages that claim it and the size that each recorded.
    claims: HashMap<String, Vec<(&'a Package, Option<u64>)>>,
}

/// The folders that may be CUDA toolkits.
pub fn toolkits(python: Option<&Python>, variables: &Variables) -> Vec<String> {
    let mut roots: Vec<String> = python.map(|python| python.prefix.clone()).into_iter().collect();
    roots.extend(
        ["CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"].iter().filter_map(|name| variables.get(*name).cloned()),
    );
    roots.extend(disk::on_path("nvcc").map(|nvcc| parent(parent(&disk::real(&nvcc))).to_owned()));
    for folder in ["/usr/local", "/opt"] {
        roots.extend(
            disk::list(folder).iter().filter(|name| name.starts_with("cud")).map(|name| format!("{folder}/{name}")),
        );
    }
    roots.push("/usr/lib/cuda".into());
    roots.retain(|root| !root.is_empty());
    roots
}

fn folders(python: Option<&Python>, variables: &Variables) -> Vec<String> {
    let mut folders = Vec::new();
    for entry in python.iter().flat_map(|python| &python.path) {
        folders
            .extend(disk::list(&format!("{entry}/nvidia")).iter().map(|wheel| format!("{entry}/nvidia/{wheel}/lib")));
        folders.extend(["torch/lib", "cusparselt/lib"].map(|folder| format!("{entry}/{folder}")));
    }
    folders.extend(variables.get("LD_LIBRARY_PATH").iter().flat_map(|list| list.split([':', ';'])).map(str::to_owned));
    let targets = format!("targets/{}-linux/lib", std::env::consts::ARCH.replace("aarch64", "sbsa"));
    for root in toolkits(python, variables).iter().filter(|root| *root != "/usr") {
        folders.extend(["lib64", "lib", &targets, "extras/CUPTI/lib64"].map(|folder| format!("{root}/{folder}")));
    }
    // Where drivers are put without the loader being told.
    let debian = format!("/usr/lib/{}-linux-gnu/nvidia/current", std::env::consts::ARCH);
    folders.extend(
        ["/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/usr/lib64-nvidia", "/run/opengl-driver/lib", &debian]
            .map(str::to_owned),
    );
    folders.push("/usr/local/lib".into());
    folders
}

impl<'a> Copies<'a> {
    pub fn new(python: Option<&Python>, packages: &'a [Package], variables: &Variables, system: &System) -> Self {
        let mut copies = Self { files: Vec::new(), claims: HashMap::new() };
        for package in packages.iter().filter(|package| package.name.starts_with("nvidia-")) {
            for entry in record::entries(package).into_iter().filter(|entry| !entry.path.ends_with(".py")) {
                copies
                    .claims
                    .entry(format!("{}/{}", package.site(), entry.path))
                    .or_default()
                    .push((package, entry.size));
            }
        }
        let folders = folders(python, variables).into_iter().map(|folder| disk::tidy_folder(&folder));
        let listed = folders.flat_map(|folder| {
            disk::list(&folder).into_iter().filter(|name| is_cuda(name)).map(move |name| format!("{folder}/{name}"))
        });
        let cached = system.cache.entries().filter(|(name, _)| is_cuda(name)).map(|(_, path)| path.to_owned());
        let mut seen = HashSet::new();
        for path in listed.chain(cached).filter(|path| !path.ends_with(".so") && seen.insert(path.clone())) {
            let mut file = copies.describe(file_name(&path), &path, Elf::open(&path).ok().as_ref());
            // `libcudnn.so.8.9.7` is a copy of `libcudnn.so.8`. It is listed only if the link with that name is absent.
            if let Some(soname) = file.soname.clone().filter(|soname| file.name.starts_with(&format!("{soname}."))) {
                if disk::exists(&format!("{}/{soname}", parent(&path))) {
                    continue;
                }
                file.name = soname;
            }
            copies.files.push(file);
        }
        copies
    }

    /// The package whose file is at `path`.
    pub fn owner(&self, path: &str) -> Option<&'a Package> {
        let claims = self.claims.get(path)?;
        let size = std::fs::metadata(disk::path_of(path)).ok().map(|found| found.len());
        claims.iter().find(|(_, recorded)| *recorded == size).or(claims.first()).map(|(package, _)| *package)
    }

    /// The version of that package, if the file is still the one that it installed.
    pub fn recorded_version(&self, path: &str) -> Option<Version> {
        let size = std::fs::metadata(disk::path_of(path)).ok()?.len();
        Version::parse(&self.claims.get(path)?.iter().find(|(_, recorded)| *recorded == Some(size))?.0.version)
    }

    pub fn describe(&self, name: &str, path: &str, elf: Option<&Elf>) -> LibraryFile {
        let real = disk::real(path);
        let recorded = if self.claims.contains_key(path) { path } else { &real };
        let owner = self.owner(recorded).map(|package| &package.name);
        let claimants = self.claims.get(recorded).into_iter().flatten().map(|(package, _)| &package.name);
        let own = elf.filter(|_| stem(name).starts_with("cudnn")).and_then(|elf| cudnn::version(elf, name, &real));
        let named = suffix(file_name(&real))
            .filter(|version| version.part(2).is_some() || (name == LIBCUDA && version.major() > 100));
        LibraryFile {
            name: name.to_owned(),
            path: path.to_owned(),
            soname: elf.and_then(|elf| elf.soname.clone()),
            version: own.or(named).or_else(|| self.recorded_version(recorded)),
            package: owner.cloned(),
            overwritten: claimants.filter(|other| Some(*other) != owner).cloned().collect(),
            usable: elf.is_some_and(Elf::is_library) && !real.contains("/stubs/"),
            real,
        }
    }
}
