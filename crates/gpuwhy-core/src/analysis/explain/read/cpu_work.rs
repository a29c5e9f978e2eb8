//! Lines in which a program may say that its work is on the CPU.
//!
//! No list holds the ways to say so, and one that is missed makes a run on the CPU look healthy. So every line that puts
//! something on the CPU counts, unless its words show that this is harmless.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Match;

use crate::logs::words::any_of;
use crate::logs::{Line, Log};
use crate::packages::programs;
use crate::pattern::words;

/// Each such line has one of these.
static SUBJECT: LazyLock<AhoCorasick> = LazyLock::new(|| any_of(["cpu", "CPU", "Cpu", "cceleration"]));

/// Where a line puts something on the CPU.
fn find(line: &[u8]) -> Option<usize> {
    if !SUBJECT.is_match(line) {
        return None;
    }
    let places = words!(concat!(
        r"(?:^|[^\w-])(?:on|onto|to|using|use|uses|with|w/|as|in|installed) (?:the |an? |your )?[`']?cpu\b",
        r"|\b(?:on|using) the cpus\b|\bcpu(?:[- ]only| mode| training| inference| fallback| device enabled)\b",
        r"|\b(?:gpu|cuda) acceleration (?:is |was |has been |will be )?(?:disabled|turned off)",
    ));
    let counts =
        |words: &Match| !is_of_a_part(clause(line, words)) && is_stated(&line[..words.start()], &line[words.end()..]);
    places.find_iter(line).find(counts).map(|words| words.start())
}

/// From the last full stop, semicolon or "so" before some words, to the first after them.
fn clause<'a>(line: &'a [u8], words: &Match) -> &'a [u8] {
    let ends = words!(r"[.;] |, so ");
    let start = ends.find_iter(&line[..words.start()]).last().map_or(0, |end| end.end());
    &line[start..ends.find_at(line, words.end()).map_or(line.len(), |end| end.start())]
}

/// What healthy programs keep or do on the CPU.
fn is_of_a_part(clause: &[u8]) -> bool {
    let parts = words!(concat!(
        r"offload|unload|\b(?:results|outputs?|arrays?)\b|\bcach(?:e|ing)|buffer|checkpoint|state.dict|optimizer|tokeni[sz]|pre-?process|post-?process|augment|data ?load",
        r"|\bsav(?:e|es|ed|ing)\b|\bcop(?:y|ies|ied|ying)\b|\bexport|\bpinned|\bswap|affinity|\bnuma\b|\bbind|\bffmpeg|\bjpeg|\bnvenc",
        r"|\b(?:vae|text.?encoder|embeddings?|generator|tensors?|params|parameters|weights|nodes?|ops?|operators?|layers?)\b",
    ));
    parts.is_match(clause)
}

/// Advice, a condition, a denial, a comparison, and a stay before the GPU say nothing of where the work is.
fn is_stated(before: &[u8], after: &[u8]) -> bool {
    let qualifies = words!(concat!(
        r"\b(?:if|when|whether|unless)\b[^.;]*$|\b(?:than|not|never|cannot|can|may|might|avoid|without|try|consider|please|for)\b[^.;,:]*$",
        r"|\b(?:to|of|by|works?|worked|fine|well|ok|(?:gpu|cuda) (?:and|or)|both)\W*$|(?:^|\s)--?[a-z][\w-]*(?: \S+)?  +[^.]*$",
        // A wording of its own finds these.
        r"|\b(?:falls |falling |fell |fall)back$",
    ));
    let goes_on = words!(concat!(
        r"^[`']?(?:[_/=]|: *\d| *[\d.]+ ?(?:%|m?s\b|sec)|[ -](?:first|memory|ram|threads?|cores?|workers?|count|dispatch|features|usage|time|fine|well|works|too)\b",
        r"|,? (?:and )?(?:then|before|until)\b| (?:and|or) (?:the |on )?(?:gpu|cuda))",
    ));
    !qualifies.is_match(before) && !goes_on.is_match(after)
}

pub fn is_said(line: &[u8]) -> bool {
    find(line).is_some()
}

pub fn read(lines: &[&Line], log: &mut Log) {
    for line in lines.iter().filter(|line| !line.source && !line.is_harmless) {
        if let Some(at) = find(line.text.as_bytes()) {
            log.note_at(programs::PUTS_ON_CPU, &[&line.text.replace(char::is_numeric, "")], line, at);
        }
    }
}
