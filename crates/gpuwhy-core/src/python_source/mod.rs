//! What Python source does that bears on the GPU, read without running it.

mod notebook;
mod reader;

use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Mod};
use ruff_python_parser::{Mode, ParseOptions};
use ruff_text_size::Ranged;

pub use self::notebook::Notebook;
use self::reader::Reader;

const DEEPEST: usize = 1000;

/// Whether a statement runs when its module does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum When {
    Always,
    /// It is inside `try`, `if`, a loop or `match`.
    Maybe,
    /// It is inside a function.
    Later,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    Removed,
    /// It is known only when the program runs.
    Computed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Act {
    /// `level` counts the dots of a relative import. `names` follow `from ... import`, and may be modules too.
    Import { module: String, level: u32, names: Vec<String> },
    /// A call of something that was imported, by its full name, as in `torch.cuda.is_available`.
    Call(String),
    /// `unless_set` is for `setdefault`.
    SetVariable { name: String, value: Value, unless_set: bool },
    /// An addition to `sys.path`. `None` if the folder is computed.
    AddPath(Option<String>),
    /// A notebook's `%pip install`, or the like.
    Install,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub line: usize,
    pub when: When,
    pub act: Act,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line} is not valid Python 3: {why}")]
pub struct SyntaxError {
    pub line: usize,
    pub why: String,
}

/// Finds where a tree is too deep to be walked by recursion.
#[derive(Default)]
struct Nesting {
    depth: usize,
    too_deep_at: Option<usize>,
}

impl<'a> SourceOrderVisitor<'a> for Nesting {
    fn enter_node(&mut self, node: AnyNodeRef<'a>) -> TraversalSignal {
        self.depth += 1;
        if self.depth <= DEEPEST {
            return TraversalSignal::Traverse;
        }
        self.too_deep_at.get_or_insert(node.start().to_usize());
        TraversalSignal::Skip
    }

    fn leave_node(&mut self, _: AnyNodeRef<'a>) {
        self.depth -= 1;
    }
}

fn parse(source: &str, mode: Mode, reader: &mut Reader) -> Result<Vec<Statement>, SyntaxError> {
    // A lone carriage return ends a line too.
    let ends_line = |at: &usize| source.as_bytes()[*at] == b'\n' || source.as_bytes().get(at + 1) != Some(&b'\n');
    let line_ends: Vec<usize> = memchr::memchr2_iter(b'\n', b'\r', source.as_bytes()).filter(ends_line).collect();
    let line_at = |offset: usize| line_ends.partition_point(|end| *end < offset) + 1;
    let parsed = ruff_python_parser::parse_unchecked(source, ParseOptions::from(mode));
    let Mod::Module(module) = parsed.syntax() else { return Ok(Vec::new()) };
    let mut nesting = Nesting::default();
    nesting.visit_body(&module.body);
    if let Some(offset) = nesting.too_deep_at {
        // Freeing the tree takes as deep a recursion as reading it.
        std::mem::forget(parsed);
        return Err(SyntaxError {
            line: line_at(offset),
            why: format!("it is nested more than {DEEPEST} levels deep"),
        });
    }
    if let Some(error) = parsed.errors().first() {
        return Err(SyntaxError { line: line_at(error.location.start().to_usize()), why: error.error.to_string() });
    }
    let acts = reader.read(&module.body).into_iter();
    Ok(acts.map(|(offset, when, act)| Statement { line: line_at(offset), when, act }).collect())
}

/// The statements of a file, in their order. `is_main` says whether it is the one that Python was started with.
pub fn read(bytes: &[u8], is_main: bool) -> Result<Vec<Statement>, SyntaxError> {
    parse(&encoding_rs::UTF_8.decode(bytes).0, Mode::Module, &mut Reader::new(is_main))
}

#[cfg(test)]
mod tests {
    use super::When::{Always, Later, Maybe};
    use super::*;

    fn imports(source: &str, is_main: bool) -> Vec<(String, When)> {
        let module = |statement: Statement| match statement.act {
            Act::Import { module, .. } => Some((module, statement.when)),
            _ => None,
        };
        read(source.as_bytes(), is_main).unwrap().into_iter().filter_map(module).collect()
    }

    fn acts(source: &str) -> Vec<Act> {
        let acts = read(source.as_bytes(), true).unwrap().into_iter().map(|statement| statement.act);
        acts.filter(|act| !matches!(act, Act::Import { .. })).collect()
    }

    #[test]
    fn an_import_is_as_certain_as_its_place() {
        let source = "'import text'\nimport a.b as c, d  # import comment\nwith x:\n  import e\ntry:\n  import f\n\
            except E:\n  import g\nfinally:\n  import h\nif x: import i\ndef f():\n  if x: import j\nclass C:\n  import k\n\
            import importlib as lib\nlib.import_module('l')\nx and __import__('m')\nfor x in y: import n\n";
        let expected = [
            ("a.b", Always),
            ("d", Always),
            ("e", Always),
            ("f", Maybe),
            ("g", Maybe),
            ("h", Always),
            ("i", Maybe),
            ("j", Later),
            ("k", Always),
            ("importlib", Always),
            ("l", Always),
            ("m", Maybe),
            ("n", Maybe),
        ];
        assert_eq!(imports(source, true), expected.map(|(name, when)| (name.to_owned(), when)));
    }

    #[test]
    fn blocks_that_never_or_always_run() {
        let source =
            "if typing.TYPE_CHECKING:\n  import a\nelse:\n  import b\nif '__main__' == __name__:\n  import c\n";
        assert_eq!(imports(source, true), [("b".into(), Always), ("c".into(), Always)]);
        assert_eq!(imports(source, false), [("b".into(), Always)]);
    }

    #[test]
    fn each_way_to_set_a_variable() {
        let set = |name: &str, value, unless_set| Act::SetVariable { name: name.into(), value, unless_set };
        let text = |text: &str| Value::Text(text.into());
        let source = "import os as o\nfrom os import environ\no.environ['A'] = '1'\nenviron['B'] = str(0)\n\
            environ.setdefault('C', 'x' 'y')\nenviron.update({'D': f'{x}'}, E='2')\ndel environ['F']\n\
            environ.pop('G', None)\no.putenv('H', '')\nenviron['I'] += ':x'\nother['J'] = '1'\n";
        let expected = [
            set("A", text("1"), false),
            set("B", text("0"), false),
            set("C", text("xy"), true),
            set("D", Value::Computed, false),
            set("E", text("2"), false),
            set("F", Value::Removed, false),
            set("G", Value::Removed, false),
            set("H", text(""), false),
            set("I", Value::Computed, false),
        ];
        assert_eq!(acts(source), expected);
    }

    #[test]
    fn calls_have_their_full_names() {
        let source = "import torch.cuda, sys\nfrom torch import optim as o\n@torch.compile\ndef f(): pass\n\
            x = [o.Adam(torch.cuda.is_available())]\nlocal.call()\nsys.path.insert(0, 'src')\nsys.path += [here]\n";
        let call = |name: &str| Act::Call(name.into());
        let calls = ["torch.compile", "torch.cuda.is_available", "torch.optim.Adam"].map(call);
        assert_eq!(acts(source), [&calls[..], &[Act::AddPath(Some("src".into())), Act::AddPath(None)]].concat());
    }

    #[test]
    fn nesting_without_end_is_an_error() {
        for piece in ["1+", "-", "[", "a.", "f(", "lambda:", "f'{"] {
            assert!(read(format!("x = {}1", piece.repeat(30_000)).as_bytes(), true).is_err(), "{piece}");
        }
        assert!(read(format!("x = {}1", "1+".repeat(900)).as_bytes(), true).is_ok());
    }

    #[test]
    fn lines_are_counted_with_any_ending() {
        for ending in ["\n", "\r\n", "\r"] {
            let source = ["\u{feff}x = 1", "", "import a", ""].join(ending);
            assert_eq!(read(source.as_bytes(), true).unwrap()[0].line, 3);
            assert_eq!(read(format!("{source}print 'x'").as_bytes(), true).unwrap_err().line, 4);
        }
    }
}
