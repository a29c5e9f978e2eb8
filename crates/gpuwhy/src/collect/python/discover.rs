//! Every Python environment in the places where tools keep them. None is run here.

use gpuwhy_core::facts::Variables;

use super::interpreter::{Choice, identity, in_environment, of_application};
use super::{conda, editors, jupyter, manager};
use crate::collect::disk::{self, variable};
use crate::collect::os::{is_trusted, places};

pub struct Found {
    pub choice: Choice,
    /// What knows of it, such as "conda" or "kernel python3".
    pub kinds: Vec<String>,
}

#[derive(Default)]
struct List(Vec<((String, String), Found)>);

impl List {
    fn add(&mut self, kind: &str, program: String, variables: Variables) {
        let id = identity(&program);
        match self.0.iter_mut().find(|(other, found)| *other == id && found.choice.variables == variables) {
            Some((_, found)) if found.kinds.iter().any(|known| known == kind) => {}
            Some((_, found)) => found.kinds.push(kind.to_owned()),
            None if is_trusted(&program) => {
                let choice = Choice { variables, ..Choice::new(program, "listed by `gpuwhy envs`") };
                self.0.push((id, Found { choice, kinds: vec![kind.to_owned()] }));
            }
            None => {}
        }
    }

    fn programs(&mut self, kind: &str, programs: impl IntoIterator<Item = String>) {
        programs.into_iter().for_each(|program| self.add(kind, program, Variables::new()));
    }

    fn folders(&mut self, kind: &str, folders: impl IntoIterator<Item = String>) {
        let folders = folders.into_iter().filter(|folder| !folder.is_empty());
        self.programs(kind, folders.filter_map(|folder| in_environment(&folder)));
    }
}

pub fn discover() -> Vec<Found> {
    let mut list = List::default();
    let (home, here) = (disk::home().unwrap_or_default(), disk::current_folder().unwrap_or_default());
    let project = disk::project_folder().unwrap_or(here.clone());
    let data = places::data();
    list.folders("active", ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable));

    let collections = [".virtualenvs", ".venvs", "venvs", "envs"].map(|folder| format!("{home}/{folder}"));
    let parents = [here, project.clone(), home.clone(), format!("{data}/virtualenvs")].into_iter().chain(collections);
    for folder in parents.chain(variable("WORKON_HOME")).flat_map(|parent| disk::children(&parent)) {
        if let Some(config) = disk::read(&format!("{folder}/pyvenv.cfg")) {
            list.folders(if config.lines().any(|line| line.starts_with("uv =")) { "uv" } else { "venv" }, [folder]);
        }
    }
    let is_new = |program: &String| list.0.iter().all(|(known, _)| *known != identity(program));
    let of_application: Vec<String> = of_application().into_iter().filter(is_new).collect();
    list.programs("application", of_application);
    list.folders("uv", variable("UV_PROJECT_ENVIRONMENT"));
    list.folders("pixi", disk::children(&format!("{project}/.pixi/envs")));
    list.folders("conda", conda::prefixes());
    list.folders("Poetry", disk::children(&manager::poetry_folder()));
    list.folders("pyenv", disk::children(&format!("{}/versions", places::pyenv())));
    list.folders("uv", disk::children(&variable("UV_PYTHON_INSTALL_DIR").unwrap_or(format!("{data}/uv/python"))));
    list.programs("py launcher", places::registered_pythons());
    // pyenv's shims only lead to the versions above.
    let on_path = disk::on_path("python").chain(disk::on_path("python3"));
    list.programs("PATH", on_path.filter(|program| !program.contains("/shims/")));
    for kernel in jupyter::kernels() {
        list.add(&format!("kernel {}", kernel.name), kernel.program, kernel.variables);
    }
    list.programs("VS Code", editors::vs_code(&project));
    list.programs("PyCharm", editors::pycharm(&project));
    list.0.into_iter().map(|(_, found)| found).collect()
}
