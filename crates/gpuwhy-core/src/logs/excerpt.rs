//! The part of a line that a report quotes.

use std::fmt;
use std::ops::{Range, RangeInclusive};

use crate::logs::clean::Line;
use crate::privacy::mask_excerpt;

/// How many bytes are shown.
const MOST: usize = 220;
/// How many more are kept on each side.
const MARGIN: usize = 300;

/// It is masked only when it is displayed, because few are. Until then it keeps the text around it, so that a secret
/// is found even where a cut or a line break parts it from its name.
#[derive(Clone, Debug)]
pub struct Excerpt {
    text: String,
    shown: Range<usize>,
    /// Whether the line goes on before what is shown, and after it.
    cut: [bool; 2],
}

impl Excerpt {
    /// Of a line, around its byte `at`.
    pub fn of(line: &Line, at: usize) -> Self {
        Self::among(std::slice::from_ref(line), 0..=0, at)
    }

    /// Of the lines that a message spans, around the byte `at` of the first.
    pub fn among(lines: &[Line], spanned: RangeInclusive<usize>, at: usize) -> Self {
        let (first, last) = spanned.into_inner();
        let length = lines[first..=last].iter().map(|line| line.text.len() + 1).sum::<usize>() - 1;
        let start = if length <= MOST { 0 } else { start_before(&lines[first].text, at) };
        // A line can be megabytes long, so no more of it is copied than is kept.
        let before = first.checked_sub(1).into_iter().flat_map(|before| with_gap(&lines[before]));
        let mut text = String::new();
        for piece in before.chain([&lines[first].text[..start]]) {
            text += &piece[piece.floor_char_boundary(piece.len().saturating_sub(MARGIN))..];
            if piece.len() > MARGIN {
                text.drain(..text.floor_char_boundary(text.len() - MARGIN));
            }
        }
        let offset = text.len();
        let [own, gap] = with_gap(&lines[first]);
        let after = lines[first + 1..].iter().take(last + 1 - first).flat_map(with_gap);
        for piece in [&own[start..], gap].into_iter().chain(after) {
            let room = (offset + MOST + MARGIN).saturating_sub(text.len());
            text += &piece[..piece.floor_char_boundary(room)];
        }
        let shown = offset..text.floor_char_boundary(offset + MOST.min(length - start));
        let cut = [start > 0, start + shown.len() < length];
        Self { text, shown, cut }
    }

    /// What is shown, before masking. It is for telling whose line this is, and never for output.
    pub fn raw(&self) -> &str {
        &self.text[self.shown.clone()]
    }
}

/// A line and what follows it: a space, or a line break where a word may have been cut.
fn with_gap(line: &Line) -> [&str; 2] {
    [&line.text, if line.at_edge || line.text.ends_with('-') { "\n" } else { " " }]
}

/// Where to start showing a long line: a little before the byte `at`, and at the start of a word where there is one.
fn start_before(text: &str, at: usize) -> usize {
    let earliest = text.floor_char_boundary(at.saturating_sub(MOST / 4));
    if earliest == 0 {
        return 0;
    }
    text[earliest..at].find(' ').map_or(earliest, |space| earliest + space + 1)
}

impl fmt::Display for Excerpt {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let masked = mask_excerpt(&self.text, self.shown.clone());
        let [before, after] = self.cut.map(|cut| cut.then_some("..."));
        let words: Vec<&str> = before.into_iter().chain(masked.split_whitespace()).chain(after).collect();
        out.write_str(&words.join(" "))
    }
}
