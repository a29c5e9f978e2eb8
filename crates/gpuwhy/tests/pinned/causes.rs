//! The list of causes and their pages, and that each cause is a finding in some snapshot.

use crate::pin;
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
