//! A fast search for any of a few words.

use aho_corasick::{AhoCorasick, MatchKind};

pub fn any_of<'a>(words: impl IntoIterator<Item = &'a str>) -> AhoCorasick {
    // This kind of match is the one for which the vectorised search is used.
    AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words).expect("the words are constants")
}
