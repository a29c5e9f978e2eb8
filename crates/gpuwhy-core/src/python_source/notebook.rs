//! A Jupyter notebook's code, as if its cells ran from top to bottom.

use ruff_python_parser::Mode;
use serde::Deserialize;

use super::reader::Reader;
use super::{Statement, SyntaxError, parse};

/// The cell magics whose cell is still Python, run in the kernel itself.
const PYTHON_MAGICS: [&str; 4] = ["time", "timeit", "capture", "prun"];

#[derive(Deserialize)]
#[serde(untagged)]
enum Source {
    Lines(Vec<String>),
    Whole(String),
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Option<Source>,
}

#[derive(Default, Deserialize)]
struct Kernel {
    name: Option<String>,
    language: Option<String>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    kernelspec: Option<Kernel>,
}

#[derive(Deserialize)]
pub struct Notebook {
    cells: Vec<Cell>,
    #[serde(default)]
    metadata: Metadata,
}

/// The Python in a cell. A line that is left out stays as an empty one, so that the others keep their numbers.
fn code(cell: &Cell) -> String {
    let text = match &cell.source {
        Some(Source::Lines(lines)) => lines.concat(),
        Some(Source::Whole(text)) => text.clone(),
        None => String::new(),
    };
    let Some(magic) = text.trim_start().strip_prefix("%%") else { return text };
    if !PYTHON_MAGICS.contains(&magic.split_whitespace().next().unwrap_or_default()) {
        return String::new();
    }
    text.replacen("%%", "#", 1)
}

impl Notebook {
    pub fn read(bytes: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)
    }

    pub fn kernel(&self) -> Option<&str> {
        self.metadata.kernelspec.as_ref()?.name.as_deref()
    }

    /// Its language, unless that is Python.
    pub fn other_language(&self) -> Option<&str> {
        let language = self.metadata.kernelspec.as_ref()?.language.as_deref()?;
        (!language.to_lowercase().starts_with("python")).then_some(language)
    }

    /// The statements of each cell of code, with its number among all the cells.
    pub fn cells(&self) -> Vec<(usize, Result<Vec<Statement>, SyntaxError>)> {
        let mut reader = Reader::new(true);
        let numbered = (1..).zip(&self.cells).filter(|(_, cell)| cell.cell_type == "code");
        numbered.map(|(number, cell)| (number, parse(&code(cell), Mode::Ipython, &mut reader))).collect()
    }
}
