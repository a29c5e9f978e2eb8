//! `cuda.pathfinder`, through which CuPy 14 and recent PyTorch for Windows open NVIDIA's libraries.

use crate::facts::{LoadStep, Need, Open};
use crate::model::Site;
use crate::vendors::nvidia::libraries;

/// The wheels, the active conda environment, the loader's own search, and then the toolkit that a variable names.
/// Source: `load_nvidia_dynamic_lib`.
pub fn open(site: &Site, name: &str, major: u32, need: Need) -> LoadStep {
    let exists = |path: &String| site.files.exists(path);
    let in_wheels = libraries::folder_in_wheels(site.os, name, major);
    let wheels = site.folders("nvidia").iter().map(|nvidia| format!("{nvidia}/{in_wheels}/{name}"));
    let conda = site.variables.get("CONDA_PREFIX").map(|prefix| format!("{prefix}/{}/{name}", site.os.conda_folder()));
    if let Some(path) = wheels.chain(conda).find(exists) {
        return Open::new(path, need).global().into();
    }
    let toolkit = site.variables.get("CUDA_PATH").or(site.variables.get("CUDA_HOME"));
    let in_toolkit = |root| libraries::toolkit_folders(site.os).map(|folder| format!("{root}/{folder}/{name}"));
    let found = toolkit.iter().flat_map(in_toolkit).find(exists);
    let rescue = Vec::from_iter(found.map(|path| Open::new(path, need).global()));
    LoadStep::Retry { first: Open::new(name, need).global().native(), then: Vec::new(), rescue }
}
