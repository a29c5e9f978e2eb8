//! A Jupyter notebook, streamed as the session that it records. Pictures and Markdown cells are passed over.

use std::fmt;
use std::io::{self, BufReader, Read};

use gpuwhy_core::logs::Reader;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// A cell's outputs are saved before its code. This much of them is held back, so that the code can come first.
const HELD: usize = 1 << 20;
/// The JSON parser holds a string whole, unless it passes over it.
const LONGEST_STRING: usize = 32 << 20;
/// It also remembers every bracket that is open, even in a value that it passes over.
const DEEPEST: usize = 100_000;

pub fn starts(head: &[u8]) -> bool {
    let has = |key: &str| memchr::memmem::find(head, key.as_bytes()).is_some();
    let opening: Vec<u8> = head.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(12).collect();
    let first_key =
        ["{\"cells\"", "{\"nbformat", "{\"metadata\""].iter().any(|key| opening.starts_with(key.as_bytes()));
    first_key && ["\"cell_type\"", "\"nbformat\"", "\"kernelspec\""].iter().any(|key| has(key))
}

pub fn read(source: impl Read, reader: &mut Reader) -> io::Result<()> {
    let allowance = Allowance::new(LONGEST_STRING);
    let mut cell = Cell { reader, allowance: &allowance, code: String::new(), output: String::new(), prose: false };
    let source = Rationed { source, allowance: &allowance, nesting: Nesting::default() };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(source));
    let result = Walk { cell: &mut cell, role: Role::Structure }.deserialize(&mut json);
    cell.flush();
    Ok(result?)
}

/// How many more bytes the parser may take before it hands something over.
type Allowance = std::cell::Cell<usize>;

#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn follow(&mut self, bytes: &[u8]) {
        for byte in bytes {
            if std::mem::take(&mut self.escaped) {
                continue;
            }
            if self.in_string {
                (self.in_string, self.escaped) = (*byte != b'"', *byte == b'\\');
                continue;
            }
            match byte {
                b'"' => self.in_string = true,
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
    }
}

struct Rationed<'a, R> {
    source: R,
    nesting: Nesting,
    allowance: &'a Allowance,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            return Err(io::Error::other(format!("one string is longer than {} MiB", LONGEST_STRING >> 20)));
        } else if self.nesting.depth > DEEPEST {
            return Err(io::Error::other(format!("its values are nested more than {DEEPEST} deep")));
        }
        let count = self.source.read(buffer)?;
        self.nesting.follow(&buffer[..count]);
        self.allowance.set(self.allowance.get().saturating_sub(count));
        Ok(count)
    }
}

struct Cell<'a> {
    reader: &'a mut Reader,
    allowance: &'a Allowance,
    code: String,
    output: String,
    prose: bool,
}

impl Cell<'_> {
    fn flush(&mut self) {
        let code = if self.prose { "" } else { &self.code };
        for (index, line) in code.lines().enumerate() {
            self.reader.feed(format!("{}{line}\n", if index == 0 { "In [ ]: " } else { "" }).as_bytes());
        }
        self.reader.feed(self.output.as_bytes());
        self.code.clear();
        self.output.clear();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Structure,
    Cells,
    Kind,
    Code,
    /// Pieces of text that bring their own line ends.
    Text,
    /// Pieces that are lines.
    Lines,
}

struct Walk<'a, 'b> {
    cell: &'a mut Cell<'b>,
    role: Role,
}

impl<'de> DeserializeSeed<'de> for Walk<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        self.cell.allowance.set(LONGEST_STRING);
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a part of a notebook")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        match self.role {
            Role::Kind => self.cell.prose = text != "code",
            Role::Code => self.cell.code += text,
            Role::Text => self.cell.output += text,
            Role::Lines => self.cell.output.extend([text, "\n"]),
            Role::Structure | Role::Cells => {}
        }
        if self.cell.output.len() + self.cell.code.len() > HELD {
            self.cell.flush();
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Walk { cell: self.cell, role: self.role })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            let role = match key.as_str() {
                "cells" => Role::Cells,
                "worksheets" | "outputs" | "data" => Role::Structure,
                "cell_type" => Role::Kind,
                "source" | "input" => Role::Code,
                "text" | "text/plain" => Role::Text,
                "traceback" | "evalue" => Role::Lines,
                _ => {
                    self.cell.allowance.set(usize::MAX);
                    entries.next_value::<IgnoredAny>()?;
                    self.cell.allowance.set(LONGEST_STRING);
                    continue;
                }
            };
            entries.next_value_seed(Walk { cell: self.cell, role })?;
            if role == Role::Text {
                self.cell.output.push('\n');
            }
        }
        if self.role == Role::Cells {
            self.cell.flush();
        }
        Ok(())
    }
}
