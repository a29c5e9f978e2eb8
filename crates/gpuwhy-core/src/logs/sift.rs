//! Reading a stream in bounded memory, at about the speed of a search for a few words.
//!
//! The start and the end are read in full. In between, a passage is read only around a line that has a word of
//! `TROUBLE` and one of `SUBJECT`, and whose shape (the line without its numbers) has not come up again and again.

use std::hash::Hasher;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr2, memrchr2};
use rustc_hash::{FxHashMap, FxHasher};

use crate::logs::clean;
use crate::logs::log::Log;
use crate::logs::vocabulary::Vocabulary;
use crate::logs::words::any_of;

const BLOCK: usize = 512 << 10;
const TAIL: usize = 64 << 10;
/// The passage around a line. Tables and tracebacks follow the line that announces them.
const BEFORE: usize = 1 << 10;
const AFTER: usize = 4 << 10;
/// How far a line is followed to each side of a word.
const REACH: usize = 400;
/// How many lines of one shape are read.
const REPEATS: u8 = 4;
const MOST_SHAPES: usize = 100_000;
/// Beyond this many passages, only those around an exception are read.
const SPARE_PASSAGES: u64 = 300;
const BYTES_PER_PASSAGE: u64 = 8 << 20;

const TROUBLE: &str = "rror|RROR|xception|aile|FAIL|Warn|WARN|not |n't |nable|No CUDA|No GPU|ssert|nvalid|ismatch|alling|\
    of memory|OOM |Xid |NVRM|-SMI|-smi|ersion|apabilit|vailable|reated|reating|sing dev|Device(|VISIBLE|\
    release |raceback|dumped";
const SUBJECT: &str = "cuda|CUDA|Cuda|cuD|CUD|cudn|cuB|CUB|cubl|cuS|cuF|libcu|libnv|gpu|GPU|Gpu|nvidia|NVIDIA|NVML|\
    NVRM|ptx|PTX|evice|orch|ensor|jax|JAX|onnx|ONNX|HIP|hip|MPS|mps|.dll|DLL|kernel|llocat|thread: |NCCL|river|uPy|cupy|rovider|odule|Boot|\
    raceback|dumped";

static WORDS: LazyLock<[AhoCorasick; 2]> = LazyLock::new(|| [TROUBLE, SUBJECT].map(|list| any_of(list.split('|'))));
static EXCEPTION: LazyLock<Finder> = LazyLock::new(|| Finder::new("Error"));

/// Takes UTF-8, or any encoding that keeps ASCII as it is, in pieces of any size.
pub struct Reader {
    vocabulary: &'static LazyLock<Vocabulary>,
    log: Log,
    buffer: Vec<u8>,
    /// The bytes and the lines that came before the buffer.
    offset: u64,
    lines: u64,
    /// How much of the buffer is only there to look back at, and how much of it passages have covered.
    sifted: usize,
    covered: usize,
    shapes: FxHashMap<u64, u8>,
    passages: u64,
}

impl Reader {
    pub fn new(vocabulary: &'static LazyLock<Vocabulary>) -> Self {
        let (log, buffer, shapes) = Default::default();
        Self { vocabulary, log, buffer, offset: 0, lines: 0, sifted: 0, covered: 0, shapes, passages: 0 }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(TAIL) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() >= BLOCK + TAIL {
                self.advance();
            }
        }
    }

    pub fn finish(mut self) -> Log {
        self.read_in_full(self.sifted..self.buffer.len());
        self.log
    }

    fn advance(&mut self) {
        let end = self.line_start(self.buffer.len() - TAIL);
        if self.offset == 0 {
            self.read_in_full(0..end);
        } else {
            self.log.placement.count(&self.buffer[self.sifted..end]);
            self.sift(self.sifted..end);
        }
        let kept = self.line_start(end - BEFORE);
        self.lines += newlines(&self.buffer[..kept]);
        self.offset += kept as u64;
        self.buffer.drain(..kept);
        self.sifted = end - kept;
        self.covered = self.covered.saturating_sub(kept);
    }

    /// The start of the line, or `at` itself in a very long one.
    fn line_start(&self, at: usize) -> usize {
        let from = at.saturating_sub(REACH);
        memrchr2(b'\n', b'\r', &self.buffer[from..at]).map_or(if from == 0 { 0 } else { at }, |found| from + found + 1)
    }

    fn line_end(&self, at: usize) -> usize {
        let to = self.buffer.len().min(at + REACH);
        let at = at.min(to);
        memchr2(b'\n', b'\r', &self.buffer[at..to]).map_or(to, |found| at + found)
    }

    fn passage(&self, range: Range<usize>) -> clean::Passage {
        let number = self.lines + newlines(&self.buffer[..range.start]) + 1;
        clean::passage(&self.buffer[range.clone()], number, self.offset + range.start as u64)
    }

    fn read_in_full(&mut self, range: Range<usize>) {
        let passage = self.passage(range.clone());
        let texts: Vec<&str> = passage.lines.iter().map(|line| line.text.as_str()).collect();
        self.log.placement.count(texts.join("\n").as_bytes());
        self.vocabulary.read(&passage, &mut self.log);
        // A message can lie across either edge.
        for edge in [range.start, range.end] {
            if edge > 0 && edge < self.buffer.len() {
                self.read_around(edge..edge);
            }
        }
    }

    fn read_around(&mut self, line: Range<usize>) {
        let passage = self.line_start(line.start.saturating_sub(BEFORE))..self.line_end(line.end + AFTER);
        self.covered = passage.end;
        self.passages += 1;
        let passage = self.passage(passage);
        self.vocabulary.read(&passage, &mut self.log);
    }

    /// Whether enough lines of this shape have been read.
    fn is_repeated(&self, line: Range<usize>) -> bool {
        !self.shapes.is_empty() && self.shapes.get(&shape(&self.buffer[line])).is_some_and(|seen| *seen >= REPEATS)
    }

    /// The start of the line that holds `at`, as far as it is followed and no sooner than `earliest`.
    fn reach_back(&self, at: usize, earliest: usize) -> usize {
        let from = at.saturating_sub(REACH).max(earliest);
        memrchr2(b'\n', b'\r', &self.buffer[from..at]).map_or(from, |before| from + before + 1)
    }

    /// The line around the first word of trouble in `range`.
    fn next_trouble(&self, range: Range<usize>) -> Option<Range<usize>> {
        let rest = self.buffer.get(range.clone())?;
        // Lines that never repeat could otherwise have the whole log read in full.
        let spent = self.passages > SPARE_PASSAGES + self.offset / BYTES_PER_PASSAGE;
        let word = if spent {
            EXCEPTION.find(rest).map(|at| at..at + EXCEPTION.needle().len())?
        } else {
            WORDS[0].find(rest)?.range()
        };
        Some(self.reach_back(range.start + word.start, range.start)..self.line_end(range.start + word.end))
    }

    /// The end of the last of the repeated lines that follow `at`. They come in floods, and a hash is cheaper than a search.
    fn after_flood(&self, mut at: usize, end: usize) -> usize {
        while at < end {
            let next = self.line_end(at + 1);
            if !self.is_repeated(at + 1..next) {
                break;
            }
            at = next;
        }
        at
    }

    fn sift(&mut self, Range { start: mut at, end }: Range<usize>) {
        while let Some(line) = self.next_trouble(at..end) {
            if self.is_repeated(line.clone()) {
                at = self.after_flood(line.end, end);
                continue;
            }
            // The two searches leap over each other, so the rarer kind of word sets the pace.
            let Some(subject) = WORDS[1].find(&self.buffer[line.start..self.line_end(end).max(line.end)]) else {
                return;
            };
            if line.start + subject.end() > line.end {
                at = self.reach_back((line.start + subject.start()).max(line.end), line.end);
                continue;
            }
            at = line.end;
            if self.shapes.len() >= MOST_SHAPES {
                self.shapes.clear();
            }
            let seen = self.shapes.entry(shape(&self.buffer[line.clone()])).or_default();
            *seen += 1;
            if line.end + AFTER / 2 > self.covered {
                self.read_around(line);
            }
        }
    }
}

fn newlines(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

/// A hash of a line, taken eight bytes at a time, that leaves out those with a digit among them. Numbers and
/// hexadecimal ids then make no difference.
fn shape(line: &[u8]) -> u64 {
    const EACH: u64 = u64::from_ne_bytes([1; 8]);
    let mut hasher = FxHasher::default();
    for word in line.as_chunks::<8>().0.iter().chain(line.last_chunk()).map(|word| u64::from_ne_bytes(*word)) {
        // Of the printable bytes, those from `0` to `?` have bit 4 set and bit 6 clear, and `:` is the first above 9.
        let above_nine = ((word & (EACH * 0x0f)) + EACH * 6) >> 4;
        let digits = (word >> 4) & !(word >> 6) & !above_nine & EACH;
        hasher.write_u64(if digits == 0 { word } else { 1 });
    }
    hasher.finish()
}
