//! cuDNN's version, as the library itself would report it, and as the header beside it claims.

use gpuwhy_core::facts::{Fact, stem, suffix};
use gpuwhy_core::packages::shared::source::cudnn_header_version;
use gpuwhy_core::text::parent;
use gpuwhy_core::vendors::nvidia::libraries::{cudnn_parts, name_on};
use gpuwhy_core::version::Version;

use crate::collect::disk;
use crate::collect::loader::Image;
use crate::collect::os::OS;

/// The parts that this `libcudnn` opens. From cuDNN 8 on it is only a switchboard.
pub fn parts(image: &Image) -> Vec<String> {
    let parts = image.soname.as_deref().and_then(suffix).map_or(Vec::new(), |version| cudnn_parts(version.major()));
    if parts.is_empty() || !image.opens_libraries() {
        return Vec::new();
    }
    parts.iter().map(|part| name_on(OS, part)).collect()
}

pub fn version(image: &Image, name: &str, real: &str) -> Option<Version> {
    // Old releases for Windows carry CUDA's version in place of their own.
    let carried = image.file_version().filter(|version| Some(version.major()) == suffix(name).map(|own| own.major()));
    if let Some(version) = carried.filter(|version| version.major() >= 8) {
        let (major, minor, patch) = version.triple();
        return Some(Version::of(&[major, minor, patch]));
    }
    match (stem(name), parts(image).first()) {
        ("cudnn", Some(part)) => in_variable(&Image::open(&format!("{}/{part}", parent(real))).ok()?),
        ("cudnn", None) => in_function(image),
        _ => in_variable(image),
    }
}

fn plausible(number: u32) -> Option<Version> {
    matches!(number, 5000..9000 | 90_000..200_000).then(|| Version::from_cudnn(number))
}

/// The parts export their version, a byte for each number, to check each other's.
fn in_variable(image: &Image) -> Option<Version> {
    let bytes =
        ["cudnn_graph_version", "cudnn_ops_infer_version"].iter().find_map(|symbol| image.contents(symbol, 4))?;
    let &[patch, minor, major @ 8..20, 0] = bytes.as_slice() else { return None };
    Some(Version::of(&[major, minor, patch].map(u32::from)))
}

/// Before cuDNN 8, the number is the constant that `cudnnGetVersion` returns: the operand of x86's `mov eax`.
fn in_function(image: &Image) -> Option<Version> {
    let code = image.contents("cudnnGetVersion", 4096)?;
    code.windows(5)
        .filter(|bytes| bytes[0] == 0xb8)
        .find_map(|bytes| plausible(u32::from_le_bytes(*bytes.last_chunk()?)))
}

pub fn header(library: &str) -> Fact<Version> {
    let folder = parent(library);
    let includes = [
        format!("{}/include", parent(folder)),
        folder.replace("/lib/", "/include/"),
        format!("{}/include", parent(parent(folder))),
    ];
    let near = if folder.ends_with("-linux-gnu") { &includes[1..] } else { &includes[..1] };
    let mut files =
        near.iter().flat_map(|folder| ["cudnn_version.h", "cudnn.h"].map(|file| format!("{folder}/{file}")));
    files.find_map(|file| Some(Fact::known(cudnn_header_version(&disk::read(&file)?)?, file))).unwrap_or_default()
}
