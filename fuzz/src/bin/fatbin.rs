#![no_main]

use gpuwhy::collect::nvidia::fatbin::parse;

libfuzzer_sys::fuzz_target!(|section: &[u8]| {
    // A damaged file can claim a section that is longer than the file itself.
    for size in [section.len() as u64, u64::MAX] {
        let code = parse(size, |at, buffer| {
            section.get(usize::try_from(at).ok()?..)?.get(..buffer.len()).map(|bytes| buffer.copy_from_slice(bytes))
        });
        assert!(code.is_none_or(|code| !code.machine.is_empty() || !code.ptx.is_empty()));
    }
});
