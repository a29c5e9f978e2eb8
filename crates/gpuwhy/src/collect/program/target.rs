//! A script, a notebook or a package that the user has named.

use std::io::Read;
use std::path::Path;

use gpuwhy_core::facts::{self, TargetKind};
use gpuwhy_core::python_source::{self, Notebook, Statement};
use gpuwhy_core::text::parent;

use crate::collect::disk;
use crate::collect::error::TargetError;
use crate::collect::os::places;
use crate::collect::python::{self, Choice};

pub const LARGEST_SCRIPT: u64 = 16 << 20;
/// Most of a notebook is its pictures.
const LARGEST_NOTEBOOK: u64 = 256 << 20;

/// A script, or a cell of a notebook.
pub struct Part {
    /// What comes before a line's number, as in `train.py:`.
    pub label: String,
    pub statements: Vec<Statement>,
}

pub struct Target {
    pub named: facts::Target,
    pub parts: Vec<Part>,
    /// What it has first on `sys.path`, in place of the current folder.
    pub folder: Option<String>,
    /// The Python that it names itself.
    pub python: Option<Choice>,
    pub unseen: Vec<String>,
}

fn read(path: &str, limit: u64) -> Result<Vec<u8>, TargetError> {
    let mut bytes = Vec::new();
    disk::open_named(&disk::path_of(path))?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(TargetError::TooLarge(limit >> 20)) } else { Ok(bytes) }
}

pub fn has_python_shebang(path: &str) -> bool {
    let start = disk::bytes(path, 512).unwrap_or_default();
    start.starts_with(b"#!")
        && start.split(|byte| *byte == b'\n').take(2).any(|line| memchr::memmem::find(line, b"python").is_some())
}

impl Target {
    fn new(name: &str, kind: TargetKind, file: Option<&str>) -> Self {
        let folder = file.map(|file| parent(&disk::real(&disk::absolute(file))).to_owned());
        Self {
            named: facts::Target { name: name.into(), kind },
            parts: Vec::new(),
            folder,
            python: None,
            unseen: Vec::new(),
        }
    }

    fn script(name: &str, file: &str) -> Result<Self, TargetError> {
        let statements = python_source::read(&read(file, LARGEST_SCRIPT)?, true)?;
        Ok(Self {
            parts: vec![Part { label: format!("{file}:"), statements }],
            ..Self::new(name, TargetKind::Script, Some(file))
        })
    }

    /// A script that is started by its own name, and so runs on the Python of its first line.
    pub fn command(name: &str, file: &str) -> Result<Self, TargetError> {
        let python = places::of_script(file).map(|program| Choice::new(program, "the one that the script names"));
        Ok(Self { python, ..Self::script(name, file)? })
    }

    fn notebook(name: &str) -> Result<Self, TargetError> {
        let notebook = Notebook::read(&read(name, LARGEST_NOTEBOOK)?)?;
        if let Some(language) = notebook.other_language() {
            return Err(TargetError::Language(language.to_owned()));
        }
        let mut target = Self::new(name, TargetKind::Notebook, Some(name));
        target.python = notebook.kernel().and_then(python::of_kernel);
        for (number, cell) in notebook.cells() {
            match cell {
                Ok(statements) => {
                    target.parts.push(Part { label: format!("{name}, cell {number}, line "), statements })
                }
                // The other cells run all the same.
                Err(error) => target.unseen.push(format!("cell {number} is left out, because its {error}")),
            }
        }
        Ok(target)
    }

    /// A Python file, or else what may be a package of the environment. `None` for any other file.
    pub fn named(argument: &Path) -> Result<Option<Self>, TargetError> {
        let name = &disk::text_of(argument);
        let ending = argument.extension().map(|ending| ending.to_string_lossy().to_lowercase());
        let main = format!("{}/__main__.py", name.trim_end_matches('/'));
        let target = match ending.as_deref() {
            _ if name.contains('/') && disk::exists(&main) => Self::script(name, &main),
            Some("py" | "pyw") => Self::script(name, name),
            Some("ipynb") => Self::notebook(name),
            _ if argument.is_file() && has_python_shebang(name) => Self::command(name, name),
            _ if argument.is_file() => return Ok(None),
            _ if name.contains('/') => Err(read(name, 0).err().unwrap_or(TargetError::NoProgram)),
            _ => Ok(Self::new(name, TargetKind::Package, None)),
        };
        target.map(Some)
    }
}
