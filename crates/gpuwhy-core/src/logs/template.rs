//! Finding messages however they were wrapped, quoted or capitalised.
//!
//! Both the text and the templates lose their white space, quotes and case. In a template:
//!
//! | | |
//! |---|---|
//! | `{a\|b}` | either wording |
//! | `{v}` | a number or a version |
//! | `{size}` | a number, with its unit if it has one |
//! | `{w}` | a word, a file's name or a path; the only blank that a template may start with |
//! | `~`, `…` | up to 30 or 300 characters of anything |
//! | `^`, `$` | at the template's start, the start of a word; at its end, the end of one |

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::logs::asides;
use crate::logs::clean::Line;
use crate::logs::excerpt::Excerpt;
use crate::logs::log::{Log, Place};
use crate::logs::message::{Message, is_kept};
use crate::pattern::pattern;

#[derive(Debug)]
enum Part {
    Words(String),
    Gap(usize),
    Number,
    Size,
    Word,
    Edge,
}

struct Template {
    message: &'static Message,
    /// What stands before the first words.
    lead: Option<Part>,
    first: String,
    rest: Vec<Part>,
}

/// Every wording of a template.
pub fn wordings(template: &str) -> Vec<String> {
    // The innermost braces with a bar in them. Blanks can stand inside a choice.
    let masked = ["{v}", "{w}", "{size}"]
        .iter()
        .fold(template.to_owned(), |text, blank| text.replace(blank, &"_".repeat(blank.len())));
    let choice = masked.find('|').and_then(|bar| Some((masked[..bar].rfind('{')?, bar + masked[bar..].find('}')?)));
    let Some((open, close)) = choice else { return vec![template.to_owned()] };
    let each = template[open + 1..close].split('|');
    each.flat_map(|choice| wordings(&format!("{}{choice}{}", &template[..open], &template[close + 1..]))).collect()
}

fn parts(mut wording: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    while let Some(c) = wording.chars().next() {
        let (part, length) = match c {
            '{' if wording.starts_with("{v}") => (Some(Part::Number), 3),
            '{' if wording.starts_with("{w}") => (Some(Part::Word), 3),
            '{' if wording.starts_with("{size}") => (Some(Part::Size), 6),
            '~' => (Some(Part::Gap(30)), 1),
            '…' => (Some(Part::Gap(300)), c.len_utf8()),
            '^' | '$' => (Some(Part::Edge), 1),
            _ => (None, c.len_utf8()),
        };
        match (part, parts.last_mut()) {
            (Some(part), _) => parts.push(part),
            _ if !is_kept(c) => {}
            (_, Some(Part::Words(words))) => words.push(c.to_ascii_lowercase()),
            _ => parts.push(Part::Words(c.to_ascii_lowercase().into())),
        }
        wording = &wording[length..];
    }
    parts
}

/// What a text has of one wording.
pub struct Look {
    pub is_there: bool,
    /// Whether it is there in a form that the log lacks and has room for.
    pub is_new: bool,
    /// Whether it might be in a text that differs only in its numbers.
    pub may_vary: bool,
}

/// Every wording of some messages, ready to be searched for.
pub struct Templates {
    first_words: AhoCorasick,
    all: Vec<Template>,
    with_codes: Vec<&'static Message>,
}

impl Templates {
    pub fn new(messages: &[&'static Message]) -> Self {
        let (mut first_words, mut all) = (Vec::new(), Vec::new());
        for &message in messages {
            for wording in message.wordings.iter().flat_map(|source| wordings(source)) {
                let mut rest = parts(&wording);
                let lead = matches!(rest[0], Part::Word | Part::Edge).then(|| rest.remove(0));
                let Part::Words(first) = rest.remove(0) else { unreachable!("`{wording}` has no words to search for") };
                first_words.push(first.clone());
                all.push(Template { message, lead, first, rest });
            }
        }
        let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(first_words);
        let with_codes = messages.iter().copied().filter(|message| !message.codes.is_empty()).collect();
        Self { first_words: search.expect("the templates are constants"), all, with_codes }
    }

    /// For each wording, the stretches of it that never vary, with `0` for a number.
    pub fn fixed_parts(&self) -> impl Iterator<Item = Vec<String>> {
        self.all.iter().map(|template| {
            let mut parts = vec![template.first.clone()];
            for part in &template.rest {
                let last = parts.len() - 1;
                match part {
                    Part::Words(words) => parts[last] += words,
                    Part::Number => parts[last].push('0'),
                    Part::Edge => {}
                    Part::Gap(_) | Part::Size | Part::Word => parts.push(String::new()),
                }
            }
            parts
        })
    }

    pub fn message(&self, wording: usize) -> &'static Message {
        self.all[wording].message
    }

    pub fn look(&self, log: &Log, wording: usize, text: String) -> Look {
        let (template, text) = (&self.all[wording], Squeezed::new(&[Line::new(text, 0, 0)]));
        let found = text.lower.match_indices(&template.first).filter_map(|(at, _)| text.matches(template, at));
        let found: Vec<Vec<String>> = found.map(|(_, values)| values).collect();
        let is_new = found.iter().any(|values| log.lacks(self.meant(template.message, values), wording, values));
        let without_digits = |words: &str| words.replace(|c: char| c.is_ascii_digit(), "");
        let words =
            template.rest.iter().filter_map(|part| if let Part::Words(words) = part { Some(words) } else { None });
        let (words, rest) = (Vec::from_iter(words.chain([&template.first])), without_digits(&text.lower));
        let names_a_number = words.iter().any(|words| words.contains(|c: char| c.is_ascii_digit()))
            && words.iter().all(|words| rest.contains(&without_digits(words)));
        let may_vary = names_a_number || found.iter().any(|values| !values.is_empty());
        Look { is_there: !found.is_empty(), is_new, may_vary }
    }

    /// The message that a match stands for, which for an error's number is the one with that number.
    fn meant(&self, found: &'static Message, values: &[String]) -> &'static Message {
        if !found.holds_code {
            return found;
        }
        let has_code = |message: &&Message| message.codes.iter().any(|code| code.to_string() == values[0]);
        self.with_codes.iter().copied().find(has_code).unwrap_or(found)
    }
}

/// Lines as one string of the characters that count.
#[derive(Default)]
struct Squeezed {
    cased: String,
    lower: String,
    /// Whether something was dropped before each character.
    apart: Vec<bool>,
    /// Each character's line, and its offset there.
    origins: Vec<(u32, u32)>,
}

impl Squeezed {
    fn new(lines: &[Line]) -> Self {
        let mut all = Self::default();
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.source) {
            let mut apart = true;
            let has_path = line.text.contains("\\_") && pattern!(r"\\[[:alnum:]]").is_match(&line.text);
            for (at, c) in line.text.char_indices() {
                // Markdown and `repr` put a backslash before these.
                let rest = &line.text[at + c.len_utf8()..];
                let escapes = c == '\\' && rest.starts_with(['_', '"', '\'', '*', '[', ']', '\\']);
                // In a path of Windows, a name can start with an underscore.
                let escapes =
                    escapes && !(has_path && pattern!(r"^(?:__init__|_[[:alnum:]]+_?\w*[.\\])").is_match(rest));
                if is_kept(c) && !escapes {
                    all.cased.push(if c == '\\' { '/' } else { c });
                    all.apart.push(std::mem::take(&mut apart));
                    all.origins.push((index as u32, at as u32));
                } else if !escapes {
                    apart = true;
                }
            }
        }
        all.lower = all.cased.to_ascii_lowercase();
        all
    }

    /// The end of the unbroken run of such characters.
    fn run(&self, start: usize, fits: impl Fn(usize, u8) -> bool) -> usize {
        let bytes = self.lower.as_bytes();
        let limit = bytes.len().min(start + 300);
        (start..limit).find(|&at| !fits(at, bytes[at]) || at > start && self.apart[at]).unwrap_or(limit)
    }

    fn in_word(&self, at: usize) -> bool {
        let bytes = self.lower.as_bytes();
        let drive = bytes[at] == b':' && bytes.get(at + 1) == Some(&b'/') && !self.apart[at + 1];
        drive || bytes[at].is_ascii_alphanumeric() || b"/._-+~".contains(&bytes[at])
    }

    fn is_edge(&self, at: usize) -> bool {
        let alphanumeric = |at: usize| self.lower.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
        at == 0 || !alphanumeric(at) || !alphanumeric(at - 1) || self.apart[at]
    }

    fn number(&self, start: usize, commas: bool) -> Option<usize> {
        let end = self.run(start, |_, byte| byte.is_ascii_digit() || byte == b'.' || commas && byte == b',');
        let number = self.lower[start..end].trim_end_matches(['.', ',']);
        number.starts_with(|c: char| c.is_ascii_digit()).then_some(start + number.len())
    }

    /// Where the parts end if they stand at `at`. The blanks' values are added to `values`.
    fn follow(&self, parts: &[Part], at: usize, values: &mut Vec<String>) -> Option<usize> {
        let Some((part, rest)) = parts.split_first() else { return Some(at) };
        let end = match part {
            Part::Words(words) => {
                return self.lower[at..].starts_with(words).then(|| self.follow(rest, at + words.len(), values))?;
            }
            Part::Edge => return self.is_edge(at).then(|| self.follow(rest, at, values))?,
            Part::Gap(most) => {
                return (at..self.lower.len().min(at + most)).find_map(|at| self.follow(rest, at, values));
            }
            Part::Number => self.number(at, false)?,
            Part::Size => {
                let end = self.number(at, true)?;
                let units = ["kib", "mib", "gib", "tib", "kb", "mb", "gb", "bytes", "k", "m", "g", "b"];
                let fits = |unit: &&str| self.lower[end..].starts_with(unit) && self.is_edge(end + unit.len());
                end + units.into_iter().find(fits).map_or(0, str::len)
            }
            Part::Word => {
                let end = self.run(at, |at, _| self.in_word(at));
                Some(at + self.lower[at..end].trim_end_matches('.').len()).filter(|end| *end > at)?
            }
        };
        values.push(self.cased[at..end].to_owned());
        self.follow(rest, end, values).or_else(|| values.pop().and(None))
    }

    /// The whole of a template whose first words stand at `at`, and its values.
    fn matches(&self, template: &Template, at: usize) -> Option<(Range<usize>, Vec<String>)> {
        let start = match template.lead {
            Some(Part::Word) => self.word_before(at)?,
            Some(_) if !self.is_edge(at) => return None,
            _ => at,
        };
        let mut values = Vec::from_iter((start < at).then(|| self.cased[start..at].to_owned()));
        let end = self.follow(&template.rest, at + template.first.len(), &mut values)?;
        let counts = template.message.keeps.zip(values.first()).is_none_or(|(keeps, value)| keeps(value));
        (counts && !self.is_supposed(start) && !self.goes_on_with(end, template.message.not_before))
            .then_some((start..end, values))
    }

    /// Whether one of these words stands at `at`, on the same line as what comes before.
    fn goes_on_with(&self, at: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.lower[at..].starts_with(word)) && self.origins[at].0 == self.origins[at - 1].0
    }

    /// The start of the word that ends at `end`.
    fn word_before(&self, end: usize) -> Option<usize> {
        let mut start = end;
        while start > 0 && end - start < 300 && self.in_word(start - 1) && (start == end || !self.apart[start]) {
            start -= 1;
        }
        (start < end).then_some(start)
    }

    /// Whether the nearest heading before `at` is an exception's: its name, C++'s `what():` or OpenCV's `cv2.error:`.
    fn is_raised(&self, at: usize) -> bool {
        let from = at.saturating_sub(400);
        let before = &self.cased[from..self.cased.len().min(at + 24)];
        let of_cpp = ["what():", "cv2.error:"].iter().filter_map(|heading| before[..at - from].rfind(heading)).max();
        if !before.contains("Error") && !before.contains("Exception") && of_cpp.is_none() {
            return false;
        }
        let names = ["Error:", "Error(", "Exception:", "Exception("].into_iter();
        let exceptions = names.flat_map(|name| before.match_indices(name)).map(|(found, _)| found);
        let exception = exceptions.filter(|found| !self.is_edge(from + found)).max().max(of_cpp);
        let others =
            ["Warning:", "WARNING", ".cc:", ">>>", "$"].iter().filter_map(|other| before[..at - from].rfind(other));
        exception > others.max()
    }

    /// Whether prose only supposes what follows.
    fn is_supposed(&self, at: usize) -> bool {
        let at = if self.apart[at] { at } else { self.word_before(at).unwrap_or(at) };
        ["if", "ifyouget", "ifyousee", "whether", "unless", "suchas"]
            .iter()
            .any(|words| self.lower[..at].ends_with(words) && self.apart[at] && self.apart[at - words.len()])
    }
}

pub fn search(templates: &Templates, lines: &mut [Line], log: &mut Log) {
    let text = Squeezed::new(lines);
    let whole = |found: aho_corasick::Match| {
        let wording = found.pattern().as_usize();
        Some((wording, text.matches(&templates.all[wording], found.start())?))
    };
    let found = Vec::from_iter(templates.first_words.find_overlapping_iter(&text.lower).filter_map(whole));
    let origin = |at: usize| (text.origins[at].0 as usize, text.origins[at].1 as usize);
    for (_, (range, _)) in found.iter().filter(|(wording, _)| templates.message(*wording).is_harmless) {
        for line in &mut lines[origin(range.start).0..=origin(range.end - 1).0] {
            line.is_harmless = true;
        }
    }
    for (wording, (Range { start, end }, values)) in found {
        let ((first, at), last) = (origin(start), origin(end - 1));
        let line = &lines[first];
        let name = at..if last.0 == first { last.1 + 1 } else { line.text.len() };
        let message = templates.meant(templates.message(wording), &values);
        let named = message.names.filter(|_| log.lacks(message, wording, &values));
        if named.is_some_and(|named| asides::is_aside(named, &line.text, name)) {
            continue;
        }
        let place = Place {
            line: line.number,
            order: line.order + at as u64,
            raised: text.is_raised(start),
            beside_harmless: line.is_harmless,
            wording,
            words: &text.lower[start..text.lower.len().min(end + 30)],
        };
        log.record(message, values, place, || Excerpt::between(lines, (first, at), last));
    }
}
