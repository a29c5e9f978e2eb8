#![no_main]

use gpuwhy_core::analysis::explain::{explain, read_log};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for finding in explain(&read_log(bytes), None).findings {
        assert!(!finding.summary.is_empty() && !finding.summary.contains('\x1b'), "{finding:?}");
    }
});
