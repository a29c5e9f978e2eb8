//! The masking itself.

use std::ops::Range;

use regex_lite::Captures;
use serde_json::Value;

use crate::pattern::pattern;
use crate::privacy::{commands, named, shapes};

pub const SECRET: &str = "<secret>";

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The home folder, as `HOME` spells it and with links followed.
    pub homes: Vec<String>,
    pub users: Vec<String>,
    pub hosts: Vec<String>,
}

/// Names that identify nobody, and are also parts of paths that a reader needs.
const COMMON: &[&str] = &[
    "root",
    "localhost",
    "nvidia",
    "cuda",
    "lib",
    "bin",
    "usr",
    "dev",
    "python",
    "torch",
    "jax",
    "tensorflow",
    "keras",
];

/// Replaces `name` where `edge` accepts the characters on both sides of it.
fn replace_whole(text: &str, name: &str, with: &str, edge: impl Fn(Option<char>, Option<char>) -> bool) -> String {
    let mut out = String::new();
    let mut done = 0;
    for (at, _) in text.match_indices(name) {
        if edge(text[..at].chars().next_back(), text[at + name.len()..].chars().next()) {
            out += &text[done..at];
            out += with;
            done = at + name.len();
        }
    }
    out + &text[done..]
}

fn secrets(text: &str) -> Vec<Range<usize>> {
    [named::find(text), shapes::find(text)].concat()
}

/// The `shown` part of a text, with one mask for each run of secrets that reaches into it.
fn hide(text: &str, shown: Range<usize>, mut secrets: Vec<Range<usize>>) -> String {
    secrets.retain(|secret| secret.start.max(shown.start) < secret.end.min(shown.end));
    secrets.sort_by_key(|secret| secret.start);
    let mut out = String::new();
    let mut done = shown.start;
    for secret in secrets {
        if secret.start > done || out.is_empty() {
            out += &text[done..secret.start.max(done)];
            out += SECRET;
        }
        done = done.max(secret.end.min(shown.end));
    }
    out + &text[done..shown.end]
}

/// The `shown` part of a log's text, without credentials. The rest is read too, since a secret's name may stand there.
/// A line break stands where a terminal may have cut a word, so the text is read with a space there, and with nothing.
pub fn mask_excerpt(text: &str, shown: Range<usize>) -> String {
    let find = |text: &str| {
        let text = text.replace('\r', " ");
        [secrets(&text), commands::find(&text)].concat()
    };
    let mut found = find(&text.replace('\n', " "));
    found.extend(named::find_phrases(text));
    let origins: Vec<usize> = (0..text.len()).filter(|at| text.as_bytes()[*at] != b'\n').collect();
    for secret in find(&text.replace('\n', "")).into_iter().filter(|secret| !secret.is_empty()) {
        found.push(origins[secret.start]..origins[secret.end - 1] + 1);
    }
    hide(text, shown, found)
}

impl Identity {
    /// Masks every string that can hold the user's own text: paths, sentences and the values of variables.
    /// Single words are left alone, because they are the format's own, and a host may well be called `cpu`.
    pub fn mask(&self, value: &mut Value) {
        self.walk(value, false, &mut Vec::new());
    }

    /// Masks a text of any number of lines.
    pub fn mask_text(&self, text: &str) -> String {
        self.masked(text, &mut Vec::new())
    }

    fn walk(&self, value: &mut Value, own_text: bool, others: &mut Vec<String>) {
        match value {
            Value::String(text) if own_text || text.contains(['/', '\\', ' ', '=']) => {
                *text = self.masked(text, others)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item, own_text, others)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    let free =
                        ["command", "group", "program", "kernel", "PYTHONPATH", "XLA_FLAGS"].contains(&key.as_str());
                    self.walk(field, free || key.starts_with("LD_") || key.ends_with("_HOME"), others);
                }
            }
            _ => {}
        }
    }

    fn masked(&self, text: &str, others: &mut Vec<String>) -> String {
        let mut text = hide(text, 0..text.len(), [secrets(text), named::find_phrases(text)].concat());
        for home in self.homes.iter().map(|home| home.trim_end_matches('/')).filter(|home| home.len() > 1) {
            let outside = |c: Option<char>| c.is_none_or(|c| " \n:;='\"`(".contains(c));
            text = replace_whole(&text, home, "~", |before, after| {
                outside(before) && (outside(after) || matches!(after, Some('/' | '\\')))
            });
        }
        for (names, mask) in [(&self.hosts, "<host>"), (&self.users, "<user>")] {
            for name in names.iter().filter(|name| !name.is_empty() && !COMMON.contains(&name.as_str())) {
                let apart = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric() && c != '<' && c != '>');
                text = replace_whole(&text, name, mask, |before, after| apart(before) && apart(after));
            }
        }
        // Other people's homes are numbered, so that different paths stay different.
        let home = pattern!(r#"(/home/)([^/:\s<]+)|((?i:\b[a-z]:|/mnt/[a-z])[/\\](?i:Users)[/\\])([^/\\:;"<\n]+)"#);
        let numbered = home.replace_all(&text, |found: &Captures| {
            let [place, owner] = [1, 2].map(|at| found.get(at).or(found.get(at + 2)).map_or("", |part| part.as_str()));
            let index = others.iter().position(|name| name == owner).unwrap_or_else(|| {
                others.push(owner.to_owned());
                others.len() - 1
            });
            format!("{place}<user{}>", index + 2)
        });
        numbered.into_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_and_credentials_go_and_the_formats_words_stay() {
        let identity = Identity { homes: vec!["/home/u1".into()], users: vec!["u1".into()], hosts: vec!["cpu".into()] };
        let mut value = json!({
            "kind": "cpu",
            "group": "u1",
            "paths": ["/home/u1/env:/home/u12/env", "/scratch/u1_runs/cpu/x", "/mnt/home/u1/x"],
            "why": "see https://me:pw@example.org/x?token=abc&b=1 hf_0123456789abcdefgh",
        });
        identity.mask(&mut value);
        let expected = json!({
            "kind": "cpu",
            "group": "<user>",
            "paths": ["~/env:/home/<user2>/env", "/scratch/<user>_runs/<host>/x", "/mnt/home/<user>/x"],
            "why": "see https://<secret>@example.org/x?token=<secret>&b=1 <secret>",
        });
        assert_eq!(value, expected);
    }

    #[test]
    fn homes_on_windows_go_however_they_are_spelled() {
        let identity = Identity { homes: vec!["C:/Users/u 1".into()], ..Identity::default() };
        let mut value = json!(["C:/x;C:/Users/u 1/env", r"c:\users\U1~1\env", "/mnt/c/Users/u 1/env"]);
        identity.mask(&mut value);
        assert_eq!(value, json!(["C:/x;~/env", r"c:\users\<user2>\env", "/mnt/c/Users/<user3>/env"]));
    }
}
