//! What the downloaded wheels will put into an environment.

use std::process::Command;
use std::time::Duration;

use gpuwhy_core::facts::Python;
use gpuwhy_core::text::{encode, parent};

use super::claims::Claims;
use super::installed::{Listing, Release};
use super::tree::Relative;
use crate::collect::child::{self, End};
use crate::collect::disk::{self, path_of};
use crate::collect::metadata::record_line;

/// Prints a wheel's files in the form of a `RECORD`. The wheel's own may be missing or wrong.
const LIST_WHEEL: &str = "import sys, zipfile
for item in zipfile.ZipFile(sys.argv[1]).infolist(): print('%s,,%d' % (item.filename, item.file_size))";
const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// `None` for what is no wheel, such as a source archive.
fn list_wheel(python: &Python, wheel: &str) -> Option<String> {
    if !wheel.ends_with(".whl") {
        return None;
    }
    let mut command = Command::new(path_of(&python.executable));
    command.args(["-BS", "-c", LIST_WHEEL]).arg(path_of(wheel)).env("PYTHONIOENCODING", "utf-8");
    // The user's folder, or their `PYTHONPATH`, may have a `zipfile.py`.
    command.current_dir(path_of(parent(wheel))).env_remove("PYTHONPATH");
    let output = child::run(command, Duration::from_secs(60), None).ok()?;
    matches!(output.end, End::Exited(status) if status.success()).then(|| encode(&output.stdout))
}

/// Where the files of a `RECORD` go, by https://packaging.python.org/specifications/binary-distribution-format/.
fn destinations(python: &Python, record: &str, relative: &mut Relative) -> Listing {
    let sites: Vec<&String> = python.path.iter().filter(|entry| entry.ends_with("-packages")).collect();
    let in_sites = |path: &str| sites.iter().map(|site| format!("{site}/{path}")).collect();
    let mut files = Listing::new();
    for (path, size) in record.lines().filter_map(record_line).filter(|(path, _)| !path.ends_with('/')) {
        let data = path.split_once('/').filter(|(top, _)| top.ends_with(".data"));
        let (paths, size): (Vec<String>, _) = match data.and_then(|(_, rest)| rest.split_once('/')) {
            Some(("purelib" | "platlib", rest)) => (in_sites(rest), size),
            Some(("data", rest)) => (vec![format!("{}/{rest}", python.prefix)], size),
            // An installer rewrites a script's first line, and adds to the metadata.
            Some(("scripts", rest)) => (vec![format!("{}/{SCRIPTS}/{rest}", python.prefix)], None),
            _ if path.contains(".dist-info/") => (in_sites(path), None),
            _ => (in_sites(path), size),
        };
        files.extend(paths.iter().filter_map(|path| Some((relative.of(path)?, size))));
    }
    files
}

/// The claims for pip's `wheels`, and for what uv has installed in `unpacked`.
pub fn claims(python: &Python, wheels: &[String], unpacked: &str) -> Claims {
    let (mut claims, mut relative) = (Claims::default(), Relative::to(&python.prefix));
    for wheel in wheels {
        let stem = wheel.trim_end_matches(".tar.gz").trim_end_matches(".zip");
        claims.releases.insert(Release::of_file(stem));
        match list_wheel(python, wheel) {
            Some(record) => claims.writes.extend(destinations(python, &record, &mut relative)),
            None => claims.unlisted = true,
        }
    }
    for folder in disk::children(unpacked).iter().filter(|folder| folder.ends_with(".dist-info")) {
        claims.releases.insert(Release::of_file(folder));
        let record = encode(&disk::bytes(&format!("{folder}/RECORD"), 256 << 20).unwrap_or_default());
        claims.writes.extend(destinations(python, &record, &mut relative));
    }
    claims
}
