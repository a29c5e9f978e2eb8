//! Comparing outputs with their snapshots.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, panic};

pub const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// While `insta::glob!` runs, it takes the failures of every thread for its own, so tests compare one at a time.
pub fn lock() -> MutexGuard<'static, ()> {
    static COMPARING: Mutex<()> = Mutex::new(());
    COMPARING.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn settings(group: &str) -> insta::Settings {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(format!("{TESTS}/pinned/snapshots/{group}"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings
}

/// Compares each named output with its file in `snapshots/GROUP`, and goes on after a difference.
pub fn all(group: &str, outputs: Vec<(String, String)>) {
    let _guard = lock();
    let mut changed = Vec::new();
    for (name, output) in &outputs {
        let compare = || settings(group).bind(|| insta::assert_snapshot!(name.as_str(), output));
        if panic::catch_unwind(compare).is_err() {
            changed.push(name);
        }
    }
    assert!(changed.is_empty(), "these outputs in {group} have changed: {changed:?}");
    assert_no_strays(group, outputs.into_iter().map(|(name, _)| name).collect());
}

/// A snapshot that no case compares would still count for the causes that it names.
pub fn assert_no_strays(group: &str, names: BTreeSet<String>) {
    for entry in fs::read_dir(format!("{TESTS}/pinned/snapshots/{group}")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = file.strip_suffix(".snap") {
            assert!(names.contains(name), "no case compares snapshots/{group}/{file}; delete it");
        }
    }
}
