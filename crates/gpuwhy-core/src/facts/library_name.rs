//! The parts of a shared library's file name.

use crate::version::Version;

/// The stem and the number of `cudart64_110.dll`, `nvrtc64_120_0.dll` or `nvJitLink_120_0.dll`.
pub fn dll_parts(name: &str) -> Option<(&str, &str)> {
    let base = name.strip_suffix(".dll")?;
    let numbered = |(_, number): &(&str, &str)| number.starts_with(|c: char| c.is_ascii_digit());
    Some(base.split_once("64_").or(base.split_once('_')).filter(numbered).unwrap_or((base, "")))
}

/// "cudnn_ops" for `libcudnn_ops.so.9` and `cudnn_ops64_9.dll`. The hash in a bundled copy's name (`libcudart-d0da41ae.so.11.0`) goes too.
pub fn stem(name: &str) -> &str {
    if let Some((stem, _)) = dll_parts(name) {
        return stem;
    }
    let base = name.strip_prefix("lib").unwrap_or(name);
    let base = base.split_once(".so").map_or(base, |(stem, _)| stem);
    match base.rsplit_once('-') {
        Some((stem, hash)) if hash.len() == 8 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) => stem,
        _ => base,
    }
}

/// The numbers after `.so.`, or those that a DLL's name stands for: 10.1 for `cudart64_101.dll`.
pub fn suffix(name: &str) -> Option<Version> {
    let Some((_, digits)) = dll_parts(name) else { return Version::parse(name.split_once(".so.")?.1) };
    let number = Version::parse(digits)?.major();
    Some(if number >= 65 { Version::of(&[number / 10, number % 10]) } else { Version::of(&[number]) })
}
