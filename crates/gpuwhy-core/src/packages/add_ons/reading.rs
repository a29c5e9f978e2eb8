//! From a distribution's files to an add-on: whether it is one, what it loads, and what it is built for.

use std::cmp::Reverse;

use itertools::Itertools;

use super::files::{Binary, Contents, GpuLibraries, Reach};
use super::row::{Group, Reading, Row};
use super::table::{self, ROWS};
use crate::facts::{Build, Fact, Install, Native, Need, Owner, Rocm, stem, suffix};
use crate::model::Site;
use crate::package_id::PackageId;
use crate::packages::{macos, tensorflow, torch};
use crate::pattern::pattern;
use crate::text::{file_name, parent};
use crate::vendors::amd::libraries::release_of;
use crate::vendors::nvidia::libraries::{cuda_of_names, name_on};
use crate::version::{BuildCuda, Version};

/// Cython makes hundreds of modules that all link to the same few libraries.
const MOST_GROUPS: usize = 32;

/// A file that Python loads, with all that it leads to.
struct Root<'a> {
    binary: &'a Binary,
    reach: Reach,
    links: Option<PackageId>,
    leads_to_hip: bool,
}

fn root<'a>(contents: &'a Contents, binary: &'a Binary, libraries: &GpuLibraries<'a>) -> Root<'a> {
    let chain = libraries.chain(contents, binary);
    let links_tensorflow = |binary: &&Binary| binary.needed.iter().any(|name| stem(name) == "tensorflow_framework");
    let has_own_torch = contents.libraries.iter().any(|path| stem(file_name(path)) == "torch_cpu");
    let links = if chain.iter().any(|binary| binary.links_torch()) && !has_own_torch {
        Some(torch::ID)
    } else {
        chain.iter().any(links_tensorflow).then_some(tensorflow::ID)
    };
    let reach = chain.iter().map(|binary| binary.reach()).max().unwrap_or(Reach::Nothing);
    Root { binary, reach, links, leads_to_hip: chain.iter().any(|binary| binary.links_hip()) }
}

fn requires(contents: &Contents, name: PackageId) -> bool {
    contents.distribution.as_ref().is_some_and(|distribution| distribution.needs.iter().any(|own| own == name.module()))
}

/// The files of a package that bear on the GPU, without those that are plainly for another machine.
/// `on_rocm` says that the environment's PyTorch is built for that.
fn gpu_roots<'a>(site: &Site, contents: &'a Contents, libraries: &GpuLibraries<'a>, on_rocm: bool) -> Vec<Root<'a>> {
    let mut roots = contents.roots().map(|binary| root(contents, binary, libraries)).collect_vec();
    let is_for_amd = on_rocm || (site.has_amd_gpu && roots.iter().all(|root| root.reach < Reach::Cuda));
    if is_for_amd && roots.iter().any(|root| root.leads_to_hip) {
        return roots
            .into_iter()
            .filter(|root| root.leads_to_hip)
            .map(|root| Root { reach: Reach::Cuda, ..root })
            .collect();
    }
    // What a damaged file linked to is not known. In a package that is built on PyTorch, it is likely to matter.
    for root in roots.iter_mut().filter(|root| root.binary.is_damaged && root.binary.is_module) {
        root.reach = if requires(contents, torch::ID) { Reach::Torch } else { Reach::Nothing };
    }
    roots.retain(|root| root.reach > Reach::Nothing);
    if roots.iter().any(|root| !root.binary.is_for_other_vendor()) {
        roots.retain(|root| !root.binary.is_for_other_vendor());
    }
    // A plugin for a framework that is neither installed nor required is never loaded.
    let is_plugin =
        |root: &Root| root.links.is_some_and(|id| site.folder(id.module()).is_none() && !requires(contents, id));
    if !roots.iter().all(is_plugin) {
        roots.retain(|root| !is_plugin(root));
    }
    roots
}

/// The file that `import` would take for a compiled module, which is not there where the wheel is for another Python.
/// Some wheels for any Python have a file with the tag of one, and load it by its path.
fn for_this_python(site: &Site, contents: &Contents, binary: &Binary) -> String {
    let (name, (_, tag)) = (file_name(&binary.path), site.os.extension());
    let Some((module, _)) = name.split_once('.').filter(|(_, rest)| rest.starts_with(tag)) else {
        return binary.path.clone();
    };
    let own = site.extension(&format!("{}/{module}", parent(&binary.path)));
    let is_for_any = contents.distribution.as_ref().is_some_and(|distribution| distribution.python.is_none());
    if is_for_any && !site.files.exists(&own) { binary.path.clone() } else { own }
}

fn is_named_as_module(binary: &Binary) -> bool {
    binary.path.ends_with(".so") && !file_name(&binary.path).starts_with("lib")
}

/// Files whose paths differ only in their numbers or in a label such as `_cu12` are builds of one thing, as for several CUDAs or GPUs.
fn groups_of_unknown(site: &Site, contents: &Contents, roots: &[Root]) -> Vec<Group> {
    let family =
        |root: &&Root| pattern!(r"_cu\d+|\d").replace_all(&root.binary.path[contents.site.len()..], "").into_owned();
    let families = roots.iter().into_group_map_by(family).into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
    let groups = families.map(|(_, roots)| Group {
        files: roots.iter().rev().map(|root| for_this_python(site, contents, root.binary)).unique().collect(),
        need: None,
        reach: roots.iter().map(|root| root.reach).max().unwrap_or(Reach::Nothing),
        is_for_python: roots
            .iter()
            .any(|root| root.binary.is_module || root.links.is_some() || is_named_as_module(root.binary)),
    });
    groups.sorted_by_key(|group| Reverse(group.reach)).take(MOST_GROUPS).collect()
}

fn groups_of_row(site: &Site, contents: &Contents, row: &Row, folder: &str) -> Vec<Group> {
    let mut groups = Vec::new();
    for (start, need) in row.loads {
        let start = format!("{folder}/{start}");
        let files = contents.libraries.iter().rev().filter(|path| path.starts_with(&start)).cloned().collect_vec();
        groups.extend((!files.is_empty()).then(|| Group::by_rule(files, *need)));
    }
    if groups.is_empty()
        && let Some(library) = row.conda_library
    {
        let name = name_on(site.os, &format!("lib{library}.so"));
        let path = site.existing(&format!("{}/{}", site.python.prefix, site.os.conda_folder()), &[&name]);
        groups.extend(path.map(|path| Group::by_rule(vec![path], Need::Import)));
    }
    groups
}

/// The name by which a report calls it: that of the module which holds its GPU code.
fn module_of<'a>(contents: &'a Contents, roots: &[Root]) -> Option<&'a String> {
    let is_named_so =
        |module: &&String| contents.name().is_some_and(|name| name.replace('-', "_") == module.to_lowercase());
    let holds_root = |module: &&String| {
        let folder = format!("{}/{}/", contents.site, module.replace('.', "/"));
        roots.iter().any(|root| root.binary.path.starts_with(&folder))
    };
    let modules = contents.modules.iter();
    modules.clone().find(is_named_so).or(modules.clone().find(holds_root)).or(contents.modules.first())
}

/// `None` if it has no way to a GPU. `host_of` gives an installed framework, without its loading.
pub fn read<'a, 'b>(
    site: &Site,
    contents: &'a Contents,
    libraries: &GpuLibraries<'a>,
    host_of: impl Fn(PackageId) -> Option<&'b Install>,
) -> Option<Reading> {
    if site.is_mac {
        return macos::read_mlx(site, contents);
    }
    let on_rocm = host_of(torch::ID).is_some_and(|torch| torch.rocm().is_some());
    let row = ROWS.iter().find(|row| contents.modules.iter().any(|module| module == row.about.id.module()));
    // The rules of a row are for CUDA.
    let row = row.filter(|row| !(on_rocm && row.host == Some(torch::ID)));
    let leads_on = |binary: &Binary| {
        let to_amd = (on_rocm || site.has_amd_gpu) && binary.links_hip();
        binary.reach() > Reach::Nothing
            || to_amd
            || binary.is_damaged
            || binary.needed.iter().any(|name| libraries.has(name))
    };
    if row.is_none() && (!contents.binaries.iter().any(leads_on) || table::is_ignored(contents)) {
        return None;
    }
    let roots = gpu_roots(site, contents, libraries, on_rocm);
    let name = match row {
        Some(row) => row.about.id,
        None if roots.is_empty() => return None,
        None => PackageId::named(module_of(contents, &roots)?)?,
    };
    let folder = format!("{}/{}", contents.site, name.module().replace('.', "/"));
    let mut groups = row.map(|row| groups_of_row(site, contents, row, &folder)).unwrap_or_default();
    if groups.is_empty() {
        groups = groups_of_unknown(site, contents, &roots);
    }
    let links = roots.iter().find_map(|root| root.links);
    let required = (requires(contents, torch::ID) && site.folder("torch").is_some()).then_some(torch::ID);
    let host = row.and_then(|row| row.host).or(links).or(required.filter(|_| row.is_none()));

    let location = if site.files.exists(&folder) { folder } else { roots.first()?.binary.path.clone() };
    let version = contents.distribution.as_ref().map(|distribution| distribution.version.clone());
    let mut install = Install::new(name, &location, version.clone(), Build::Cpu);
    install
        .files
        .owners
        .extend(contents.name().zip(version).map(|(name, version)| Owner { name: name.into(), version }));
    let modules = contents.modules.clone();
    let extras = contents.distribution.iter().flat_map(|distribution| &distribution.extras);
    let extras =
        extras.filter(|extra| ["gpu", "cuda", "cu1"].iter().any(|word| extra.starts_with(word))).cloned().collect();
    install.native = Some(Native { host, links_host: links.is_some(), extras, modules, ..Native::default() });
    let mut reading = Reading { install, row, is_build_known: false, groups, opens: Vec::new() };

    let host = host.and_then(host_of);
    // What is built on a host for any other GPU is not judged.
    let is_ours = host.is_none_or(|host| !matches!(host.build, Build::Other { .. } | Build::Xpu));
    (is_ours && row.is_none_or(|row| (row.before_loading)(site, host, &mut reading))).then_some(reading)
}

/// The CUDA in a distribution's name or version, as in `cudf-cu12` and `2.1.2+pt25cu124`.
fn cuda_in_label(install: &Install) -> Option<Version> {
    let owner = install.files.owners.first()?;
    let label = [&owner.name, &owner.version].into_iter().find_map(|text| text.rsplit_once("cu1"))?.1;
    Some(Version::of(&[10 + label.chars().next()?.to_digit(10)?]))
}

/// The build of files that use CUDA. `compiled_with` is the CUDA that their GPU code shows.
pub fn cuda_build(files: &[Binary], compiled_with: Option<Version>, labelled: Option<Version>) -> Build {
    let needed = files.iter().flat_map(|binary| &binary.needed).map(String::as_str);
    let cuda = match (cuda_of_names(needed.clone()), compiled_with) {
        (Some(linked), Some(exact)) if linked.major() == exact.major() => Some(exact),
        (linked, exact) => linked.or(exact).or(labelled),
    };
    let cudnn = needed.filter(|name| stem(name) == "cudnn").find_map(suffix);
    let cudnn = cudnn.map_or(Fact::Absent, |own| Fact::known(Version::of(&[own.major()]), "the name that it asks for"));
    Build::Cuda { cuda: cuda.map(BuildCuda), cudnn }
}

/// The build of files that use HIP, before their targets are read.
pub fn rocm_build(files: &[Binary]) -> Build {
    let version = release_of(files.iter().flat_map(|binary| &binary.needed));
    Build::Rocm(Box::new(Rocm { version, ..Rocm::default() }))
}

/// Sets the build from the files that the package loads.
pub fn settle_build(reading: &Reading, install: &mut Install, files: &[Binary], compiled_with: Option<Version>) {
    if reading.is_build_known {
        return;
    }
    let host = install.native.as_ref().and_then(|native| native.host);
    install.build = if files.iter().any(|binary| binary.reach() >= Reach::Cuda) {
        cuda_build(files, compiled_with, cuda_in_label(install))
    } else if files.iter().any(Binary::links_hip) {
        rocm_build(files)
    } else if let Some(host) = host {
        Build::Frontend { backend: host.module().into(), chosen_by: "it is built on it".into() }
    } else if files.iter().any(Binary::is_for_other_vendor) {
        Build::Other { platform: "another maker's GPUs".into() }
    } else if files.is_empty() || files.iter().any(|binary| binary.is_damaged) {
        Build::Unknown { why: "its compiled code was not found".into() }
    } else {
        Build::Cpu
    };
}
