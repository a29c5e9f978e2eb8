//! Where things are kept.

use std::cmp::Reverse;

use gpuwhy_core::facts::{Python, Variables};
use gpuwhy_core::text::{file_name, is_inside, parent};
use gpuwhy_core::version::Version;
use winreg::RegKey;
use winreg::enums::{HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE};

use super::files::windows_folder;
use super::registry::saved_path;
use crate::collect::disk::{self, variable};

/// Drivers from before 2019 have it only in a folder of their own.
pub const NVML: &[&str] = &["nvml.dll", r"C:\Program Files\NVIDIA Corporation\NVSMI\nvml.dll"];
/// Where an environment's folder, or a project's, has its interpreter.
pub const INTERPRETERS: &[&str] = &["python.exe", "Scripts/python.exe", ".venv/Scripts/python.exe"];
/// What an installer may change in an environment that is not conda's.
pub const INSTALLED: &[&str] = &["bin", "etc", "include", "lib", "library", "scripts", "share"];

fn folder(name: &str) -> String {
    variable(name).unwrap_or_default()
}

pub fn data() -> String {
    folder("APPDATA")
}

pub fn settings() -> String {
    data()
}

pub fn poetry_cache() -> String {
    folder("LOCALAPPDATA") + "/pypoetry/Cache"
}

pub fn pyenv() -> String {
    variable("PYENV_ROOT").unwrap_or(disk::home().unwrap_or_default() + "/.pyenv/pyenv-win")
}

/// Beside those in the user's home.
pub fn conda_roots() -> Vec<String> {
    let names = ["anaconda3", "miniconda3", "miniforge3"];
    let parents = [folder("LOCALAPPDATA"), folder("ProgramData"), folder("SystemDrive")];
    parents.iter().flat_map(|parent| names.map(|name| format!("{parent}/{name}"))).chain([data() + "/mamba"]).collect()
}

pub fn shared_jupyter() -> Vec<String> {
    vec![folder("ProgramData") + "/jupyter"]
}

/// Those that the `py` launcher offers, its own choice first. Source: PEP 514.
pub fn registered_pythons() -> Vec<String> {
    let children = |key: &RegKey| -> Vec<(String, RegKey)> {
        key.enum_keys().flatten().filter_map(|name| key.open_subkey(&name).ok().map(|child| (name, child))).collect()
    };
    let roots = [
        (HKEY_CURRENT_USER, r"Software\Python"),
        (HKEY_LOCAL_MACHINE, r"Software\Python"),
        (HKEY_LOCAL_MACHINE, r"Software\WOW6432Node\Python"),
    ];
    let mut found = Vec::new();
    for root in roots.iter().filter_map(|(root, key)| RegKey::predef(*root).open_subkey(key).ok()) {
        for (company, key) in children(&root) {
            for (tag, key) in children(&key) {
                let Ok(place) = key.open_subkey("InstallPath") else { continue };
                let usual = |_| place.get_value("").map(|folder: String| folder + r"\python.exe");
                let program = place.get_value::<String, _>("ExecutablePath").or_else(usual);
                let program = program.map(|path| disk::tidy(&disk::text_of(path)));
                let rank = (company != "PythonCore", Reverse(Version::parse(&tag)), tag.ends_with("-32"));
                found.extend(program.ok().filter(|program| disk::is_program(program)).map(|program| (rank, program)));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found.into_iter().map(|(_, program)| program).collect()
}

/// The environment that an interpreter is in.
pub fn prefix_of(program: &str) -> &str {
    let folder = parent(program);
    if file_name(folder).eq_ignore_ascii_case("Scripts") { parent(folder) } else { folder }
}

/// The environment that a package's file is in.
pub fn prefix_of_package(path: &str) -> Option<&str> {
    Some(&path[..path.to_ascii_lowercase().rfind("/lib/site-packages/")?])
}

pub fn sites(prefix: &str) -> Vec<String> {
    vec![format!("{prefix}/Lib/site-packages")]
}

/// The file that really runs when an interpreter is started. That of a virtual environment only starts another.
pub fn base_program(program: &str) -> String {
    let config = disk::read(&format!("{}/pyvenv.cfg", prefix_of(program))).unwrap_or_default();
    let home = config.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "home");
    let Some((_, home)) = home else { return disk::real(program) };
    disk::real(&format!("{}/{}", disk::text_of(home.trim()), file_name(program)))
}

/// The Python that runs a script such as `pip`: that of the environment whose `Scripts` it is in.
pub fn of_script(script: &str) -> Option<String> {
    let prefix = prefix_of(script);
    let mut programs = INTERPRETERS[..2].iter().map(|file| format!("{prefix}/{file}"));
    programs.find(|program| prefix != parent(script) && disk::is_program(program))
}

pub fn toolkits() -> Vec<String> {
    let named = std::env::vars_os().filter(|(name, _)| disk::text_of(name).to_uppercase().starts_with("CUDA_PATH_V"));
    let installed = disk::children(&(folder("ProgramFiles") + "/NVIDIA GPU Computing Toolkit/CUDA"));
    installed.into_iter().chain(named.map(|(_, root)| disk::text_of(root))).collect()
}

/// The folders under `folder` that are `bin` or inside one, as in cuDNN's `v9.4/bin/12.6` and `cuda/bin`.
fn bins(folder: &str, inside: bool, depth: u32) -> Vec<String> {
    let inside = inside || file_name(folder).eq_ignore_ascii_case("bin");
    let entries = std::fs::read_dir(disk::path_of(folder)).into_iter().flatten().flatten();
    let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
    let most = if depth > 0 { 12 } else { 0 };
    let deeper = below.take(most).flat_map(|entry| bins(&disk::text_of(entry.path()), inside, depth - 1));
    inside.then(|| folder.to_owned()).into_iter().chain(deeper).collect()
}

/// Where people leave cuDNN's archive once they have unpacked it.
fn unpacked(toolkits: &[String]) -> Vec<String> {
    let (home, drive, programs) = (disk::home().unwrap_or_default(), folder("SystemDrive"), folder("ProgramFiles"));
    let own = ["Downloads", "Desktop", "Documents", "OneDrive/Desktop"].map(|name| format!("{home}/{name}"));
    let shared = [
        format!("{drive}/"),
        format!("{drive}/tools"),
        format!("{programs}/NVIDIA"),
        format!("{programs}/NVIDIA GPU Computing Toolkit"),
        programs,
        home,
    ];
    let parents = own.iter().chain(&shared).chain(toolkits);
    let is_archive = |path: &String| {
        let name = file_name(path).to_lowercase();
        name.starts_with("cudnn") || name == "cuda" && !toolkits.iter().any(|root| parent(root) == path)
    };
    let archives = parents.flat_map(|parent| disk::children(parent)).filter(is_archive);
    archives.flat_map(|folder| bins(&folder, false, 4)).collect()
}

/// Where CUDA's libraries may be lying.
pub fn library_folders(python: Option<&Python>, variables: &Variables, toolkits: &[String]) -> Vec<String> {
    let mut folders = Vec::new();
    for entry in python.iter().flat_map(|python| &python.path) {
        let wheels = disk::children(&format!("{entry}/nvidia"));
        folders.extend(wheels.iter().flat_map(|wheel| [format!("{wheel}/bin"), format!("{wheel}/bin/x86_64")]));
        folders.push(format!("{entry}/torch/lib"));
    }
    let windows = windows_folder().to_lowercase();
    let path = variables.get("PATH").into_iter().flat_map(|list| list.split(';'));
    let path = path.map(|entry| entry.trim_matches('"').to_owned()).chain(saved_path());
    folders.extend(path.filter(|entry| !entry.is_empty() && !is_inside(&entry.to_lowercase(), &windows)));
    let in_toolkit = ["bin", "bin/x64", "Library/bin", "extras/CUPTI/lib64"];
    folders.extend(toolkits.iter().flat_map(|root| in_toolkit.map(|folder| format!("{root}/{folder}"))));
    folders.extend(unpacked(toolkits));
    folders
}
