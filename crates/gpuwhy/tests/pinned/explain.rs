//! `explain`, on stored logs and on messages.

use std::collections::BTreeSet;
use std::fs;

use crate::cases::{self, Case};
use crate::pin::{self, TESTS};
use crate::transcript;

fn quoted(text: &str) -> String {
    text.lines().map(|line| format!("> {line}\n")).collect::<String>() + "\n"
}

#[test]
fn logs() {
    let _guard = pin::lock();
    let mut names = BTreeSet::new();
    pin::settings("logs").bind(|| {
        insta::glob!(format!("{TESTS}/logs"), "*.txt", |path| {
            names.insert(format!("log@{}", path.file_name().unwrap().display()));
            let text = fs::read_to_string(path).unwrap();
            insta::assert_snapshot!("log", transcript::text_and_json(&["explain"], &text));
        });
    });
    pin::assert_no_strays("logs", names);
}

#[test]
fn messages() {
    let mut outputs = Vec::new();
    for case in cases::read("messages") {
        let text = case.text();
        outputs.push((case.name, quoted(&text) + &transcript::text_and_json(&["explain"], &text)));
    }
    pin::all("messages", outputs);
}

#[test]
fn messages_in_other_shells() {
    let mut outputs = Vec::new();
    for case in cases::read("messages-in-shells") {
        let text = case.text();
        let mut output = quoted(&text) + &transcript::text_and_json(&["explain"], &text);
        for shell in ["fish", "tcsh"] {
            output += &transcript::of(shell, &["explain"], &text);
        }
        outputs.push((case.name, output));
    }
    pin::all("messages-in-shells", outputs);
}

/// The text and the JSON from one run, which takes half the time of two.
fn bundled(text: &str) -> String {
    let run = transcript::run("sh", &["explain", "--format", "bundle"], text);
    let bundle = run.json();
    let report = transcript::compact(&serde_json::to_string_pretty(&bundle["report"]).unwrap());
    format!("{}{report}{}[exit {}]\n\n", bundle["text"].as_str().unwrap(), run.err, run.code)
}

/// A message after each of the contexts. An output that repeats an earlier one is only named.
fn in_each(contexts: &[Case], message: &Case) -> String {
    let mut all = quoted(&message.text());
    let mut earlier: Vec<(&str, String)> = Vec::new();
    for context in contexts {
        let output = bundled(&format!("{}\n{}", context.text(), message.text()));
        all += &format!("== {}: {}\n", context.name, context.text());
        match earlier.iter().find(|(_, known)| *known == output) {
            Some((name, _)) => all += &format!("[as for {name}]\n\n"),
            None => all += &output,
        }
        earlier.push((&context.name, output));
    }
    all
}

fn pin_each_pair(group: &str) {
    let contexts = cases::read(&format!("{group}-contexts"));
    let messages = cases::read(&format!("{group}-messages"));
    pin::all(group, messages.iter().map(|message| (message.name.clone(), in_each(&contexts, message))).collect());
}

#[test]
fn messages_from_other_vendors_machines() {
    pin_each_pair("vendors");
}

#[test]
fn messages_from_each_framework() {
    pin_each_pair("speakers");
}

#[test]
fn messages_from_each_place() {
    pin_each_pair("places");
}
