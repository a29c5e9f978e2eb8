//! An interpreter to ask, and how to tell one from another.

use gpuwhy_core::facts::{Project, Variables};
use log::debug;

use crate::collect::disk;
use crate::collect::os::places;

#[derive(Clone, Default)]
pub struct Choice {
    pub program: String,
    /// Why this one, in words.
    pub source: &'static str,
    /// Whether it is what `python` means in the user's shell.
    pub is_the_shells: bool,
    /// What it is started with, beyond our own variables.
    pub variables: Variables,
    /// Those of our own that it is started without.
    pub without: Vec<&'static str>,
    /// For a running process, the libraries that it has.
    pub loaded: Option<Vec<String>>,
    /// For the calling process, its `sys.path`.
    pub path: Option<Vec<String>>,
    /// For a script, what it has first on `sys.path` in place of the current folder.
    pub folder: Option<String>,
    /// The project that it would belong to, if that has no environment yet.
    pub unmade_project: Option<Project>,
}

impl Choice {
    pub fn new(program: String, source: &'static str) -> Self {
        Self { program, source, ..Self::default() }
    }
}

/// What makes two paths one Python: the environment's folder, and the program that the links lead to.
pub fn identity(program: &str) -> (String, String) {
    let (beside, real) = (places::prefix_of(program), disk::real(program));
    if disk::exists(&format!("{beside}/pyvenv.cfg")) {
        return (disk::real(beside), String::new());
    }
    (places::prefix_of(&real).to_owned(), real)
}

pub fn in_environment(folder: &str) -> Option<String> {
    let root = folder.trim_end_matches('/');
    let candidates: Vec<String> = places::INTERPRETERS.iter().map(|file| format!("{root}/{file}")).collect();
    debug!("looking for an interpreter in {folder}");
    // A link that leads nowhere is kept, so that the report says what is wrong with it.
    let is_link = |path: &&String| disk::path_of(path).is_symlink() && !disk::exists(path);
    let program = candidates.iter().find(|path| disk::is_program(path));
    program.or(candidates.iter().find(is_link)).map(|path| disk::absolute(path))
}

pub(super) fn first_on_path() -> Option<String> {
    disk::on_path("python").chain(disk::on_path("python3")).next()
}

pub(super) fn expand_home(path: &str) -> String {
    path.strip_prefix("~/").zip(disk::home()).map_or(path.to_owned(), |(rest, home)| format!("{home}/{rest}"))
}

/// The Pythons that an application brings or makes in its folder, which is the current one: that of a web UI, of
/// ComfyUI's portable build (also from the folder `ComfyUI` inside that), of Forge, and of text-generation-webui.
pub(super) fn of_application() -> Vec<String> {
    const FOLDERS: [&str; 7] = [
        "venv",
        "python_embeded",
        "python_embedded",
        "../python_embeded",
        "system/python",
        "../system/python",
        "installer_files/env",
    ];
    let Some(here) = disk::current_folder() else { return Vec::new() };
    FOLDERS.iter().filter_map(|folder| in_environment(&disk::tidy_folder(&format!("{here}/{folder}")))).collect()
}
