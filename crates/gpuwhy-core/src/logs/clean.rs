//! From text as people have it to plain lines: no colours, no prefixes, no breaks that a terminal put in.

use std::borrow::Cow;

use crate::pattern::pattern;

#[derive(Clone, Debug)]
pub struct Line {
    pub number: u64,
    /// The offset of its first byte in the stream.
    pub order: u64,
    pub text: String,
    /// Whether it is a program's source. A traceback quotes messages that were never printed.
    pub source: bool,
    /// Whether it was logged as an error. The level is often in a prefix or a JSON field, which `text` has lost.
    pub is_error: bool,
    /// Whether a harmless message lies on it, wholly or in part. `template` finds that out.
    pub is_harmless: bool,
    /// Whether it ends at what may be a terminal's edge, so that its last word may go on in the next line.
    pub at_edge: bool,
    /// Where each line starts that has been joined to it.
    pub joins: Vec<usize>,
}

impl Line {
    pub fn new(text: String, number: u64, order: u64) -> Self {
        Self {
            number,
            order,
            text,
            source: false,
            is_error: false,
            is_harmless: false,
            at_edge: false,
            joins: Vec::new(),
        }
    }

    /// The lines that it was joined from.
    pub fn rows(&self) -> impl Iterator<Item = Self> {
        let bounds = [&[0][..], &self.joins, &[self.text.len()]].concat();
        (0..=self.joins.len()).map(move |row| Self {
            at_edge: self.at_edge || row < self.joins.len(),
            ..Self::new(self.text[bounds[row]..bounds[row + 1]].into(), self.number + row as u64, self.order)
        })
    }
}

pub struct Passage {
    pub lines: Vec<Line>,
    /// The same with cut lines joined, if some seem to be cut.
    pub unwrapped: Option<Vec<Line>>,
    /// Whether more than one line ends at the edge. One always does.
    pub surely_cut: bool,
}

/// `number` and `order` are those of the first byte.
pub fn passage(bytes: &[u8], mut number: u64, mut order: u64) -> Passage {
    let mut lines = Vec::new();
    let mut margins = Vec::new();
    for raw in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
        let decoded = decode(raw);
        let is_error = has_error_level(&without_controls(&decoded));
        for text in unescape_json(&decoded).split(['\n', '\r']).filter(|text| !text.trim().is_empty()) {
            let text = without_controls(text);
            let bare = without_prefixes(&text);
            if !bare.trim().is_empty() && !bare.trim_start().starts_with("```") || bare.trim().len() > 16 {
                let prefix = text[..text.len() - bare.len()].to_owned();
                margins.push(Margin { widths: [text.chars().count(), bare.chars().count()], prefix });
                lines.push(Line { is_error, ..Line::new(bare.to_owned(), number, order) });
            }
        }
        number += u64::from(raw.ends_with(b"\n"));
        order += raw.len() as u64;
    }
    let mut unwrapped = unwrap(&mut lines, &margins);
    let surely_cut = unwrapped.as_ref().is_some_and(|joined| joined.len() + 1 < lines.len());
    unwrapped.iter_mut().chain([&mut lines]).for_each(|lines| mark_source(lines));
    Passage { lines, unwrapped, surely_cut }
}

/// Whether a line has the level of an error, as a word, a field or a letter. An error rate is none.
pub fn has_error_level(line: &str) -> bool {
    let word = || {
        pattern!(r#"\bERROR\b|\[[Ee]rror\]|\berror: +(?:[^\d ]|\d+(?:[^\d.%]|$))|(?:^|[ "])level"?[=:] ?"?error\b"#)
            .is_match(line)
    };
    // glog's header, with or without the date and the thread, and the brackets of TensorRT and ONNX Runtime.
    let letter = || pattern!(r"(?:E\d{4,8} [\d:. ]+|(?:^|: |\[)E )\S+\.\w+:\d+\]|(?:^|[ \]])\[E[\]:]").is_match(line);
    (line.contains("rror") || line.contains("ERROR")) && word() || line.contains('E') && line.contains(']') && letter()
}

/// Text without its colours, on one line.
pub fn plain(raw: &[u8]) -> String {
    without_controls(&decode(raw)).into_owned()
}

/// Messages are in ASCII, so the code page of the rest matters only to how an excerpt looks.
fn decode(raw: &[u8]) -> Cow<'_, str> {
    str::from_utf8(raw).map_or_else(|_| encoding_rs::WINDOWS_1252.decode_without_bom_handling(raw).0, Cow::Borrowed)
}

/// The message of a line that Docker or a structured logger wrote as JSON.
fn unescape_json(line: &str) -> Cow<'_, str> {
    let message = || {
        let object: serde_json::Value =
            serde_json::from_str(Some(line).filter(|line| line.starts_with("{\""))?).ok()?;
        let keys = ["log", "message", "msg", "MESSAGE", "textPayload", "error", "err", "exc_info", "exception"];
        let parts: Vec<&str> = keys.iter().filter_map(|key| object[key].as_str()).collect();
        (!parts.is_empty()).then(|| parts.join("\n"))
    };
    message().map_or(Cow::Borrowed(line), Cow::Owned)
}

fn without_controls(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    if text.contains('\x1b') || text.contains("[0") || text.contains("[1") || text.contains("[3") {
        text = without_sequences(&text).into();
    }
    if text.contains('&') {
        let entities =
            [("&#39;", "'"), ("&quot;", "\""), ("&gt;", ">"), ("&lt;", "<"), ("&nbsp;", " "), ("&amp;", "&")];
        text = entities.iter().fold(text.into_owned(), |text, (entity, plain)| text.replace(entity, plain)).into();
    }
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text;
    }
    let invisible = |c: char| c.is_control() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{ad}');
    let plain = |c: char| match c {
        _ if c.is_whitespace() => Some(' '),
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        _ => (!invisible(c)).then_some(c),
    };
    text.chars().filter_map(plain).collect()
}

/// Drops escape sequences, and colour codes whose escape character was lost or spelled out on the way.
fn without_sequences(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(at) = rest.find(['\x1b', '[']) {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let length = if let Some(body) = rest.strip_prefix("\x1b[") {
            2 + body.find(|c| !(' '..='?').contains(&c)).map_or(body.len(), |end| end + first_length(&body[end..]))
        } else if let Some(body) = rest.strip_prefix("\x1b]") {
            2 + body.find(['\x07', '\x1b']).unwrap_or(body.len())
        } else if let Some(body) = rest.strip_prefix('\x1b') {
            let marks = body.find(|c| !('!'..='/').contains(&c)).unwrap_or(body.len());
            1 + marks + first_length(&body[marks..])
        } else {
            let digits = rest[1..].find(|c: char| !c.is_ascii_digit() && c != ';').unwrap_or(0);
            if digits > 0 && rest[1 + digits..].starts_with('m') && !rest[1 + digits..].starts_with("ms") {
                let spelled = ["\u{fffd}", "␛", "←", "^[", "\\x1b", "\\u001b", "\\033", "#033", "ESC"];
                out.truncate(spelled.iter().find_map(|escape| out.strip_suffix(escape)).unwrap_or(&out).len());
                digits + 2
            } else {
                out.push('[');
                1
            }
        };
        rest = &rest[length..];
    }
    out + rest
}

fn first_length(text: &str) -> usize {
    text.chars().next().map_or(0, char::len_utf8)
}

/// How the tags start that look like a launcher's prefix, and are part of a message.
const OWN_TAGS: [&str; 8] =
    ["[LightGBM]", "[GPU] Context", "[METAL]", "[metal::", "[malloc_or_wait]", "[jitify]", "[drm]", "[AMD/ATI]"];

pub fn without_prefixes(mut text: &str) -> &str {
    let prefix = pattern!(concat!(
        r"^(?:",
        // A Markdown quote, which Python's prompt is not.
        r" {0,3}>>?(?: |$)",
        // Kubernetes, Docker and CI with time stamps; systemd and syslog.
        r"|\d{4}-\d\d-\d\dT[\d:.,]+(?:Z|[+-][\d:]+)?(?: std(?:out|err) [FP])?(?: |$)",
        r"|(?:[A-Z][a-z]{2} [ \d]\d [\d:.]{8,} |\[ *[\d.]+\] )?[\w.-]+ [\w.@-]+\[\d+\]:(?: |$)",
        // kubectl, torchrun, Open MPI, Ray and vLLM.
        r"|\[[\w./:,-]+\](?:<std(?:out|err)>)?(?:: ?| |$)|\([\w. -]*pid=\d+[^)]*\)(?: |$)",
        // Compose, BuildKit, `srun --label`, and pdsh.
        r"|[\w.-]+ +\| |[\w.-]+(?:\d| ) +\|$|#\d+ [\d.]+(?: |$)| *\d{1,5}:(?: |$)|[a-z][a-z-]*\d[\w-]*:(?: |$)",
        r")"
    ));
    for _ in 0..6 {
        let Some(found) = prefix.find(&text[..text.floor_char_boundary(120)]) else { break };
        if OWN_TAGS.iter().any(|tag| text.starts_with(tag)) {
            break;
        }
        // Only the journal's name for it tells Ollama's lines from those of the llama.cpp inside it.
        if let Some(name) = found.as_str().find(" ollama[") {
            return &text[name + 1..];
        }
        text = &text[found.end()..];
    }
    text
}

struct Margin {
    /// With the prefix, and without it.
    widths: [usize; 2],
    prefix: String,
}

/// Joins the lines that a terminal cut at its edge, before or after a prefix was put on them. The edge is the
/// greatest width.
fn unwrap(lines: &mut [Line], margins: &[Margin]) -> Option<Vec<Line>> {
    let drawn = |line: &Line| {
        let text = line.text.trim();
        text.starts_with(['|', '+', '│']) && text.ends_with(['|', '+', '│']) || !text.contains(char::is_alphanumeric)
    };
    let widths = |side: usize| {
        lines.iter().zip(margins).filter(|(line, _)| !drawn(line)).map(move |(_, margin)| margin.widths[side])
    };
    let edge = |side: usize| widths(side).max().filter(|widest| (40..=400).contains(widest)).map(|edge| (side, edge));
    let full = |(side, edge): &(usize, usize)| widths(*side).filter(|width| width == edge).count();
    let (side, edge) = [edge(1), edge(0)].into_iter().flatten().max_by_key(full)?;
    let mut joined: Vec<Line> = Vec::with_capacity(lines.len());
    // The prefix of the line that is being continued.
    let mut open: Option<&str> = None;
    let starts_record = |line: &Line| pattern!(r"^(?:[IWEF]\d{4} |\d{4}-\d\d-\d\d )\d\d:\d\d:").is_match(&line.text);
    for (line, margin) in lines.iter_mut().zip(margins) {
        open = open.filter(|_| !starts_record(line));
        match joined.last_mut().zip(open) {
            // The rest of a message can look like a prefix, but hardly like the one that its own start had.
            Some((last, prefix)) => {
                last.joins.push(last.text.len());
                if prefix.chars().next() != margin.prefix.chars().next() {
                    last.text.push_str(&margin.prefix);
                }
                last.text.push_str(&line.text);
                // The edge can part a level from the rest of its header.
                last.is_error |= last.joins.len() == 1 && !line.is_error && has_error_level(&last.text);
            }
            None => joined.push(line.clone()),
        }
        line.at_edge = margin.widths[side] == edge && !drawn(line);
        open = line.at_edge.then(|| open.unwrap_or(&margin.prefix));
    }
    Some(joined)
}

fn mark_source(lines: &mut [Line]) {
    let statement = pattern!(
        r#"^(?:raise \w+(?:\(|$)|print\(|assert |(?:el)?if .*:$|except\b.*:$|warnings\.warn\(|log(?:ger|ging)\.\w+\(|\w+ \+?= \(?f?["'])"#
    );
    // IPython and Rich number the lines around each frame.
    let numbered = pattern!(r"^(?:-+> *\d+ | {2,}\d+ |│ [ ❱] *\d+ )");
    let mut in_frames = false;
    let mut in_call = false;
    for line in lines {
        let start = &line.text[..line.text.floor_char_boundary(200)];
        let text = start.trim();
        in_frames |= text.contains("Traceback") || text.starts_with("-->") || text.contains(".py in ");
        in_frames |= text.starts_with("File ") && text.contains(", in ");
        let literal = in_call && text.trim_start_matches('f').starts_with(['"', '\'']);
        // Pasting can join the line that raises an exception to the one that names it.
        let is_joined =
            text.starts_with("raise ") && pattern!(r#"^[^"']*(?:\(|".*"\)|\)) +[\w.]+Error: "#).is_match(text);
        line.source = literal || statement.is_match(text) && !is_joined || in_frames && numbered.is_match(start);
        in_call = literal || line.source && text.ends_with(['(', '"', '\'']);
    }
}
