//! The list of causes and their pages, and that each cause is a finding in some snapshot.

use std::fs;

use crate::pin::{self, TESTS};
use crate::transcript;

fn ids() -> Vec<String> {
    let list = transcript::run("sh", &["causes", "--json"], "").json();
    list["causes"].as_array().unwrap().iter().map(|cause| cause["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn pages() {
    let mut outputs = vec![("_list".to_owned(), transcript::text_and_json(&["causes"], ""))];
    outputs.push(("_harmless-line".to_owned(), transcript::text_and_json(&["causes", "cudart-ignore"], "")));
    outputs.push(("_unknown".to_owned(), transcript::of("sh", &["causes", "driver"], "")));
    for id in ids() {
        let page = transcript::text_and_json(&["causes", &id], "");
        outputs.push((id, page));
    }
    pin::all("causes", outputs);
}

#[test]
fn every_cause_is_a_finding_in_some_snapshot() {
    let mut pinned = String::new();
    for group in fs::read_dir(format!("{TESTS}/pinned/snapshots")).unwrap() {
        for file in fs::read_dir(group.unwrap().path()).unwrap() {
            let path = file.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "snap") {
                pinned += &fs::read_to_string(path).unwrap();
            }
        }
    }
    let mut missing = ids();
    missing.retain(|id| !pinned.contains(&format!("\"id\": \"{id}\", \"severity\"")));
    assert!(missing.is_empty(), "add a case that finds {missing:?}");
}
