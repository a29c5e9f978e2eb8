//! TensorFlow's placement log, summed up. Every line counts, so this also runs on text that is only sifted.

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::facts::Placed;

const MOST_ROWS: usize = 10_000;

/// A graph's node is reported twice, on standard output and in the log, and a text can hold either or both.
#[derive(Clone, Copy)]
enum Form {
    Eager,
    Printed,
    Logged,
}

/// The counts of each form, by the operation and the device with a space between them.
#[derive(Debug, Default)]
pub struct Tally(FxHashMap<Vec<u8>, [u64; 3]>);

/// Which bytes are letters, digits or among `marks`. Looking one up takes no branch, and a log has millions of names.
const fn letters_and(marks: &[u8]) -> [bool; 256] {
    let (mut table, mut at) = ([false; 256], 0);
    while at < table.len() {
        table[at] = (at as u8).is_ascii_alphanumeric();
        at += 1;
    }
    let mut rest = marks;
    while let [mark, others @ ..] = rest {
        (table[*mark as usize], rest) = (true, others);
    }
    table
}

static NAME: [bool; 256] = letters_and(b"_");
static DEVICE: [bool; 256] = letters_and(b"_/:");
static NODE: [bool; 256] = letters_and(b"_/.-");

/// Splits off the name that `text` ends with.
fn last_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let start = text.iter().rposition(|byte| !NAME[usize::from(*byte)]).map_or(0, |at| at + 1);
    (start < text.len()).then(|| text.split_at(start))
}

/// From what follows "/job:".
fn device(after: &[u8]) -> Option<&[u8]> {
    let end = after.iter().position(|byte| !DEVICE[usize::from(*byte)]).unwrap_or(after.len());
    let name = after[..end].rsplit(|byte| *byte == b'/').next()?;
    let name = name.strip_prefix(b"device:").unwrap_or(name);
    let kind = name.split(|byte| *byte == b':').next()?;
    (kind.len() < name.len() && kind.last().is_some_and(|last| b"Uu".contains(last))).then_some(name)
}

/// From what comes before "/job:".
fn operation(before: &[u8]) -> Option<(&[u8], Form)> {
    let before = before.trim_ascii_end();
    if let Some(rest) = before.strip_suffix(b"device") {
        let (rest, op) = last_name(rest.trim_ascii_end().strip_suffix(b"in")?.trim_ascii_end())?;
        return rest.trim_ascii_end().ends_with(b"op").then_some((op, Form::Eager));
    }
    let bare = before.strip_suffix(b":").unwrap_or(before);
    let (rest, op) = match bare.strip_suffix(b")") {
        Some(inside) => last_name(inside)
            .and_then(|(rest, op)| Some((rest.strip_suffix(b"(")?.trim_ascii_end().strip_suffix(b":")?, op)))?,
        // Before TensorFlow 1.0 only the node's name is given.
        None => last_name(bare).filter(|_| bare.len() < before.len())?,
    };
    let node = rest.iter().rposition(|byte| !NODE[usize::from(*byte)]);
    let logged = node.is_some_and(|at| {
        rest[..at].trim_ascii_end().ends_with(b"]")
            && memmem::rfind(&rest[at.saturating_sub(24)..at], b"placer.cc").is_some()
    });
    let starts_line = node.is_none_or(|at| matches!(rest[at], b'\n' | b'\r'));
    (logged || starts_line || bare.ends_with(b")")).then_some((op, if logged { Form::Logged } else { Form::Printed }))
}

impl Tally {
    pub fn count(&mut self, text: &[u8]) {
        let mut key = Vec::new();
        for at in memmem::find_iter(text, b"/job:") {
            let Some((op, form)) = operation(&text[at.saturating_sub(300)..at]) else { continue };
            let Some(device) = device(&text[at + 5..text.len().min(at + 100)]) else { continue };
            key.clear();
            key.extend_from_slice(op);
            key.push(b' ');
            key.extend(device.iter().map(u8::to_ascii_uppercase));
            if let Some(counts) = self.0.get_mut(&key) {
                counts[form as usize] += 1;
            } else if self.0.len() < MOST_ROWS {
                self.0.entry(key.clone()).or_default()[form as usize] = 1;
            }
        }
    }

    /// The most frequent first.
    pub fn totals(&self) -> Vec<Placed> {
        let row = |(key, [eager, printed, logged]): (&Vec<u8>, &[u64; 3])| {
            let (op, device) = str::from_utf8(key).ok()?.split_once(' ')?;
            Some(Placed { op: op.into(), device: device.into(), count: eager + printed.max(logged) })
        };
        let mut rows: Vec<Placed> = self.0.iter().filter_map(row).collect();
        rows.sort_by(|a, b| (b.count, &a.op, &a.device).cmp(&(a.count, &b.op, &b.device)));
        rows
    }
}
