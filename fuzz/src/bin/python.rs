#![no_main]

use gpuwhy_core::python_source::{self, Notebook};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = python_source::read(bytes, true);
    if let Ok(notebook) = Notebook::read(bytes) {
        drop(notebook.cells());
    }
});
