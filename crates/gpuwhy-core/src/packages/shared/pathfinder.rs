//! `cuda.pathfinder`, through which CuPy 14 and recent PyTorch for Windows open NVIDIA's libraries.

use crate::facts::{LoadStep, Need, Open};
use crate::model::Site;
use crate::vendors::nvidia::libraries;

/// The wheels, the active conda environment, the loader's own search, and then the toolkit that a variable names.
/// Source: `load_nvidia_dynamic_lib`.
pub fn open(site: &Site, name: &str, major: u32, need: Need) -> LoadStep {
    let first_in = |folders: Vec<String>| {
        folders.iter().map(|folder| format!("{folder}/{name}")).find(|path| site.files.exists(path))
    };
    let wheels = site
        .folders("nvidia")
        .iter()
        .map(|nvidia| format!("{nvidia}/{}", libraries::folder_in_wheels(site.os, name, major)));
    let conda = site.variables.get("CONDA_PREFIX").map(|prefix| format!("{prefix}/{}", site.os.conda_folder()));
    if let Some(path) = first_in(wheels.chain(conda).collect()) {
        return Open::new(path, need).global().into();
    }
    let toolkit = site.variables.get("CUDA_PATH").or(site.variables.get("CUDA_HOME"));
    let folders =
        toolkit.iter().flat_map(|root| libraries::toolkit_folders(site.os).map(|folder| format!("{root}/{folder}")));
    let rescue = first_in(folders.collect()).map(|path| Open::new(path, need).global()).into_iter().collect();
    LoadStep::Retry { first: Open::new(name, need).global().native(), then: Vec::new(), rescue }
}
