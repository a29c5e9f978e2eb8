//! The files in `cases/`. A line `== NAME` starts a case, and what comes before the first one is a comment.

use std::fs;

use crate::pin::TESTS;

pub struct Case {
    pub name: String,
    pub lines: Vec<String>,
}

impl Case {
    pub fn text(&self) -> String {
        self.lines.join("\n")
    }
}

pub fn read(file: &str) -> Vec<Case> {
    let mut cases = Vec::new();
    for line in fs::read_to_string(format!("{TESTS}/pinned/cases/{file}.txt")).unwrap().lines() {
        if let Some(name) = line.strip_prefix("== ") {
            cases.push(Case { name: name.to_owned(), lines: Vec::new() });
        } else if let Some(case) = cases.last_mut()
            && !line.is_empty()
        {
            case.lines.push(line.to_owned());
        }
    }
    cases
}
