//! Where conda, mamba and micromamba keep their environments.

use gpuwhy_core::text::{file_name, parent};

use super::interpreter::in_environment;
use crate::collect::disk::{self, variable};
use crate::collect::os::{OS, places};

fn roots() -> Vec<String> {
    let home = disk::home().unwrap_or_default();
    let mut roots: Vec<String> =
        variable("CONDA_EXE").iter().map(|program| parent(parent(program)).to_owned()).collect();
    roots.extend(["CONDA_ROOT", "MAMBA_ROOT_PREFIX"].into_iter().filter_map(variable));
    let root_of = |prefix: String| prefix.rsplit_once("/envs/").map_or(&*prefix, |(root, _)| root).to_owned();
    roots.extend(variable("CONDA_PREFIX").map(root_of));
    roots.extend(disk::on_path("conda").map(|program| parent(parent(&disk::real(&program))).to_owned()));
    let usual = [".conda", "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/share/mamba"];
    roots.extend(usual.map(|folder| format!("{home}/{folder}")).into_iter().chain(places::conda_roots()));
    roots
}

/// The folders that may be environments, in the order in which a name is looked up.
pub fn prefixes() -> Vec<String> {
    let lists = ["CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"].into_iter().filter_map(variable).collect::<Vec<_>>();
    let roots = roots();
    let folders = lists.iter().flat_map(|list| list.split(OS.separator())).map(str::to_owned);
    let folders = folders.chain(roots.iter().map(|root| format!("{root}/envs")));
    let registry = disk::home().and_then(|home| disk::read(&format!("{home}/.conda/environments.txt")));
    let registered =
        registry.iter().flat_map(|text| text.lines()).map(|line| disk::text_of(disk::path_of(line.trim())));
    let bases = roots.iter().filter(|root| disk::is_folder(&format!("{root}/conda-meta"))).cloned();
    let named = folders.flat_map(|folder| disk::children(&folder));
    named.chain(registered).chain(bases).filter(|prefix| !prefix.is_empty()).collect()
}

pub fn named(name: &str) -> Option<String> {
    let folders = if name == "base" { roots() } else { prefixes() };
    let has_name = |prefix: &&String| name == "base" || file_name(prefix) == name;
    folders.iter().filter(has_name).find_map(|prefix| in_environment(prefix))
}
