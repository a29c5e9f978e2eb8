//! Credentials that follow a name: `--api_key X`, `TOKEN=X`, `{"password": "X"}`, `Authorization: Basic X`.

use std::ops::Range;

use crate::pattern::pattern;
use crate::privacy::mask::SECRET;

/// A name that holds one of these anywhere is a credential's.
const PARTS: [&str; 11] = [
    "passw",
    "passphrase",
    "passcode",
    "secret",
    "credential",
    "authoriz",
    "cookie",
    "apikey",
    "webhook",
    "connectionstring",
    "sessionid",
];
/// These count at the end of a word: `wandbkey`, but not `tokenizer`.
const ENDINGS: [&str; 4] = ["key", "keys", "token", "pwd"];
/// These count only as whole words.
const WORDS: [&str; 16] = [
    "auth",
    "oauth",
    "bearer",
    "creds",
    "dsn",
    "jwt",
    "login",
    "otp",
    "pass",
    "pat",
    "pw",
    "session",
    "sid",
    "sig",
    "signature",
    "tokens",
];
/// Last words that make it a name of something else: `KeyError`, `token_file`, `libsecret-1.so`.
const OTHER_THINGS: [&str; 12] =
    ["error", "exception", "warning", "file", "path", "dir", "py", "cc", "go", "java", "so", "dll"];
/// Before a colon and a plain word these are prose: "forward pass: CUDA error".
const ALSO_PROSE: [&str; 5] = ["login", "pass", "session", "signature", "tokens"];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    let mut found = Vec::new();
    let mut next = 0;
    while let Some(offset) = text[next..].find(is_in_name) {
        let start = next + offset;
        let end = text[start..].find(|c| !is_in_name(c)).map_or(text.len(), |length| start + length);
        let value = value_of(text, start..end);
        next = value.as_ref().map_or(end, |value| value.end);
        found.extend(value);
    }
    found
}

/// Passwords that a file of settings gives without quotes, and that go on past a space. It needs the text's line ends.
pub fn find_phrases(text: &str) -> Vec<Range<usize>> {
    let setting = pattern!(r#"(?i)(?:passw(?:or)?d|passphrase|secret)(?::| =) +([^\s"'\[({<,;][^\r\n,;]*)"#);
    let message = pattern!(r" +(?:[\w.]*(?:Error|Exception|Warning)|(?:\w+ )?error): ");
    let phrase = |value: regex_lite::Match| {
        let own = message.split(value.as_str()).next()?.trim_end();
        own.contains(' ').then_some(value.start()..value.start() + own.len())
    };
    setting.captures_iter(text).filter_map(|found| phrase(found.get(1)?)).collect()
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case and without numbers.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if c.is_ascii_uppercase() && after_lower {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        after_lower = c.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

fn names_credential(words: &[String]) -> bool {
    let Some(last) = words.last() else { return false };
    let whole = words.concat();
    let tells = |word: &String| WORDS.contains(&word.as_str()) || ENDINGS.iter().any(|end| word.ends_with(end));
    !OTHER_THINGS.contains(&last.as_str()) && (PARTS.iter().any(|part| whole.contains(part)) || words.iter().any(tells))
}

/// The credential after a name, if it is the name of one.
fn value_of(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let words = words(&text[name.clone()]);
    if !names_credential(&words) {
        return None;
    }
    let separator = pattern!(concat!(
        // Kubernetes gives a variable's name and value as two fields.
        r#"^(?:\\?["']?,?[ \t]*\\?["']?value\\?["']?:"#,
        // An assignment, a mapping, an XML tag, an encoded URL, or two items of a list.
        r#"|\\?["']?\]?[ \t]*(?:=>|:=|==?|:)|>|%3[Dd]|\\?["'],"#,
        // An option, or prose.
        r"|[ \t]+(?:is|was|provided|given|set to):?[ \t]|[ \t])[ \t]*"
    ));
    let separator = separator.find(&text[name.end..])?.as_str();
    let start = name.end + separator.len();
    let rest = &text[start..];
    let is_header = words.iter().any(|word| word.starts_with("authoriz") || word.starts_with("cookie"));
    let inside = header(rest).filter(|_| is_header).unwrap_or_else(|| value(rest));
    let value = &rest[inside.clone()];

    let is_option = text[name.clone()].starts_with('-');
    // In `/run/secrets:/lib` and `$PWD:/lib`, the name is part of a path.
    let ends_path = text[..name.start].ends_with(['/', '\\', '$']) && !separator.contains('=');
    let is_folder = words == ["pwd"] && value.starts_with(['/', '~']);
    let is_count = words.contains(&"tokens".into()) && value.parse::<f64>().is_ok();
    let is_blank = ["", "none", "null", "true", "false", SECRET].contains(&value.to_lowercase().as_str());
    let is_message = pattern!(r"^[\w.]*(?:Error|Exception|Warning)$").is_match(value);
    let is_markup = separator.starts_with('>') && !rest[inside.end..].starts_with("</");
    if ends_path || is_markup || is_folder || is_count || is_blank || is_message || rest.starts_with("--") {
        return None;
    }
    let prose = match separator.trim() {
        "" | "is" | "was" | "provided" | "given" | "set to" => !is_option,
        ":" => words.len() == 1 && ALSO_PROSE.contains(&words[0].as_str()),
        _ => false,
    };
    let is_word = pattern!(r"^(?:[(\[]?[A-Za-z][a-z/-]*[.!?]*|[A-Z]+|.{0,5}|[/~].*|`.*)$").is_match(value);
    if prose && is_word && inside.start == 0 && words != ["bearer"] {
        return None;
    }
    Some(start + inside.start..start + inside.end)
}

/// A header's value of several words: a scheme with its credential, or a list of cookies.
fn header(text: &str) -> Option<Range<usize>> {
    let several = pattern!(concat!(
        r#"^(?:(?i:basic|bearer|token|negotiate|ntlm|api-?key|key|bot) +[^\s"']+"#,
        r#"|(?:[\w-]+ +)?(?:[\w.-]+=(?:"[^"\n]*"|[^\s;,"']*)[;,] *)*[\w.-]+=(?:"[^"\n]*"|[^\s;,"']*))"#
    ));
    Some(several.find(text)?.range())
}

/// The value that a text starts with, inside its quotes if it has any. A quote that is not closed takes the line.
pub fn value(text: &str) -> Range<usize> {
    let quoted = pattern!(concat!(
        // `b'...'`, `SecretStr('...')` and `str = "..."`.
        r#"^(?:[bfru]|\w+\(|str *= *)?(?:\\"((?:[^\\\n]|\\[^"\n])*)|"((?:[^"\\\n]|\\.)*)|'((?:[^'\\\n]|\\.)*))"#,
        r#"|^\[([^\]\n]*)\]|^\((["'][^)\n]*)\)|^\{([^}\n]*)\}"#
    ));
    if let Some(inside) = quoted.captures(text).and_then(|groups| groups.iter().skip(1).flatten().next()) {
        return inside.range();
    }
    // A bare value ends at a space, at a closing tag, or where the next `name=` of a list begins.
    let end = pattern!(r"\s|</|[,;&][\w.-]+=").find(text).map_or(text.len(), |next| next.start());
    0..text[..end].trim_end_matches([',', ';', ':', ')', ']', '}', '"', '\'', '`']).len()
}
