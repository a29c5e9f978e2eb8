#![no_main]

use std::sync::LazyLock;

use gpuwhy_core::analysis::explain::log_reader;

/// As much as the reader takes in at once. One blank line is the quickest text to read.
static BLANK: LazyLock<Vec<u8>> = LazyLock::new(|| vec![b' '; 512 << 10]);

// The input lies across the end of the first block that is only sifted.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut reader = log_reader();
    for piece in [&BLANK, &BLANK[bytes.len() / 2..], bytes, &BLANK, &BLANK[..128 << 10]] {
        reader.feed(piece);
    }
    reader.finish();
});
