//! Opening a user's text, whatever it is packed or encoded in, and streaming it to the reader of logs.

mod notebook;

use std::io::{self, Cursor, IsTerminal, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use gpuwhy_core::analysis::explain::log_reader;
use gpuwhy_core::logs::{Log, Reader};

use super::disk;
use crate::collect::error::Error;

/// How much is looked at to tell what a stream holds.
const HEAD: u64 = 4096;

/// How other kinds of files start, and what to do with them.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"\x89PNG", "a picture; copy the text itself out of the terminal"),
    (b"\xff\xd8\xff", "a picture; copy the text itself out of the terminal"),
    (b"%PDF-", "a PDF; copy the text out of it"),
    (b"PK\x03\x04", "a zip archive; unpack it first"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through `zstdcat`"),
    (b"\xfd7zXZ", "compressed with xz; pipe it through `xzcat`"),
    (b"BZh91AY", "compressed with bzip2; pipe it through `bzcat`"),
];

/// `None` and "-" are standard input.
pub fn read(file: Option<&Path>) -> Result<Log, Error> {
    let file = file.filter(|file| *file != Path::new("-"));
    let name = file.map_or("standard input".into(), |file| file.display().to_string());
    let source: io::Result<Box<dyn Read>> = match file {
        Some(file) => disk::open_named(file).map(|file| Box::new(file) as _),
        None => {
            if io::stdin().is_terminal() {
                let keys = if cfg!(windows) { "Ctrl-Z, and Enter again" } else { "Ctrl-D" };
                eprintln!("Paste the text, then press Enter and {keys}.");
            }
            Ok(Box::new(io::stdin().lock()))
        }
    };
    source.and_then(log_of).map_err(|source| Error::Read { name, source })
}

/// The first bytes, and a stream that still has them.
fn peek(mut source: Box<dyn Read>) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut head = Vec::new();
    match source.by_ref().take(HEAD).read_to_end(&mut head) {
        Err(error) if head.is_empty() => Err(error),
        Err(error) => Ok((head.clone(), Box::new(Cursor::new(head).chain(Failing(Some(error)))))),
        // A terminal would wait for a second Ctrl-D.
        Ok(length) if (length as u64) < HEAD => Ok((head.clone(), Box::new(Cursor::new(head)))),
        Ok(_) => Ok((head.clone(), Box::new(Cursor::new(head).chain(source)))),
    }
}

/// An error that is kept until what came before it has been read.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn log_of(source: Box<dyn Read>) -> io::Result<Log> {
    let (mut head, mut source) = peek(source)?;
    if head.starts_with(b"\x1f\x8b") {
        (head, source) = peek(Box::new(MultiGzDecoder::new(source)))?;
    }
    if let Some(encoding) = Encoding::for_bom(&head).map(|(encoding, _)| encoding).or_else(|| bare_utf16(&head)) {
        let mut decoder = DecodeReaderBytesBuilder::new();
        let wide = (encoding != encoding_rs::UTF_8).then_some(encoding);
        (head, source) = peek(Box::new(decoder.encoding(wide).utf8_passthru(true).strip_bom(true).build(source)))?;
    }
    if let Some(what) = not_text(&head) {
        return Err(io::Error::other(format!("it is {what}")));
    }
    let mut reader = log_reader();
    let is_notebook = notebook::starts(&head);
    let result = if is_notebook { notebook::read(source, &mut reader) } else { copy(source, &mut reader) };
    let mut log = reader.finish();
    log.unnumbered = is_notebook;
    log.cut_short = result.err().map(|error| error.to_string());
    Ok(log)
}

fn copy(mut source: impl Read, reader: &mut Reader) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match source.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(length) => reader.feed(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// UTF-16 without its mark: in mostly English text, every other byte is zero.
fn bare_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let pairs = head.as_chunks::<2>().0;
    let mostly =
        |low: usize| pairs.iter().filter(|pair| pair[low] != 0 && pair[1 - low] == 0).count() * 4 > pairs.len() * 3;
    mostly(0).then_some(UTF_16LE).or(mostly(1).then_some(UTF_16BE))
}

fn not_text(head: &[u8]) -> Option<&'static str> {
    let odd = head.iter().filter(|byte| matches!(byte, 1..=6 | 0x10..=0x19 | 0x1c..=0x1f)).count();
    // A crash can leave a run of zeros in a log, but not at its very start.
    let binary = head.iter().take(16).any(|byte| *byte == 0) || odd > 8 && odd * 50 > head.len();
    let known = FOREIGN.iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, what)| *what);
    known.or(binary.then_some("a binary file; `explain` reads a log, a traceback, a terminal's text or a notebook"))
}
