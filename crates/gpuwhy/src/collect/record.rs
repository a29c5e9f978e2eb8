//! A framework's files against the `RECORD` that its installer left.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use gpuwhy_core::facts::{DamagedFile, FileCheck, Owner, Package};
use gpuwhy_core::frameworks::source::certain_imports;
use gpuwhy_core::text::{encode, file_name, parent};
use rustix::fs::{AtFlags, Mode, OFlags, openat, statat};
use rustix::io::Errno;

use super::disk;
use super::loader::{Elf, Rejection};

const LARGEST_RECORD: u64 = 64 << 20;

pub struct Entry {
    /// From the package's folder of `sys.path`.
    pub path: String,
    pub size: Option<u64>,
}

/// The code that a package installed: Python source, libraries and programs. Headers, most of the list, are skipped.
pub fn entries(package: &Package) -> Vec<Entry> {
    let Ok(file) = disk::open(&format!("{}/RECORD", package.metadata)) else { return Vec::new() };
    let mut reader = BufReader::with_capacity(64 << 10, file.take(LARGEST_RECORD));
    let (mut entries, mut line) = (Vec::new(), Vec::new());
    while reader.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
        entries.extend(entry(line.trim_ascii_end()));
        line.clear();
    }
    entries
}

fn entry(line: &[u8]) -> Option<Entry> {
    // From the right, because only the path can hold a comma.
    let mut commas = memchr::memrchr_iter(b',', line);
    let (size, path) = (&line[commas.next()? + 1..], &line[..commas.next()?]);
    if path.ends_with(b".h") || path.ends_with(b".pyc") {
        return None;
    }
    let name = &path[memchr::memrchr(b'/', path).map_or(0, |at| at + 1)..];
    (name.ends_with(b".py") || name.windows(3).any(|part| part == b".so") || name == b"ptxas")
        .then(|| Entry { path: encode(path), size: str::from_utf8(size).ok().and_then(|size| size.parse().ok()) })
}

/// Files that nothing imports in use, and that images are often stripped of.
fn is_spare(path: &str) -> bool {
    path.starts_with("..") || path.split('/').any(|part| ["test", "tests", "examples", "include"].contains(&part))
}

struct Audit<'a> {
    package: &'a Package,
    /// Paths from the package's site, and what is wrong with each.
    damaged: Vec<(String, String)>,
    /// How many files are not the size that was recorded.
    resized: usize,
    owns_module: bool,
}

fn audit<'a>(package: &'a Package, module: &str) -> Audit<'a> {
    let entries = entries(package);
    let init = format!("{module}/__init__.py");
    let mut audit =
        Audit { package, damaged: Vec::new(), resized: 0, owns_module: entries.iter().any(|entry| entry.path == init) };
    let Ok(site) = disk::open(package.site()) else { return audit };
    // Files come folder by folder, and asking by name within an open folder saves the kernel most of its work.
    let mut folder = (String::new(), Err(Errno::NOENT));
    for entry in entries.into_iter().filter(|entry| !is_spare(&entry.path)) {
        if folder.0 != parent(&entry.path) {
            let name = parent(&entry.path);
            folder =
                (name.to_owned(), openat(&site, disk::path_of(name), OFlags::PATH | OFlags::CLOEXEC, Mode::empty()));
        }
        let opened = folder.1.as_ref().map_err(|error| *error);
        let why =
            match opened.and_then(|folder| statat(folder, disk::path_of(file_name(&entry.path)), AtFlags::empty())) {
                Ok(found) if entry.size.is_none_or(|size| size == found.st_size.cast_unsigned()) => continue,
                Ok(found) => {
                    audit.resized += 1;
                    // Files are patched and stripped for good reasons, so only one that cannot work counts as damaged.
                    match entry.path.ends_with(".py") {
                        true if found.st_size == 0 => "is empty".into(),
                        true => continue,
                        false => match Elf::open(&format!("{}/{}", package.site(), entry.path)) {
                            Err(Rejection::Fatal { why, .. }) => why,
                            _ => continue,
                        },
                    }
                }
                Err(Errno::NOENT | Errno::NOTDIR) if disk::exists(&format!("{}/{}c", package.site(), entry.path)) => {
                    continue;
                }
                Err(Errno::NOENT | Errno::NOTDIR) => "is missing".into(),
                Err(error) => format!("cannot be read: {}", std::io::Error::from(error)),
            };
        audit.damaged.push((entry.path, why));
    }
    audit
}

/// `rivals` are the packages that install `module`, and `parts` those that it needs besides.
pub fn check(module: &str, rivals: &[&Package], parts: &[&Package]) -> FileCheck {
    let mut audits: Vec<Audit> = rivals.iter().map(|package| audit(package, module)).collect();
    audits.sort_by_key(|audit| (!audit.owns_module, audit.resized + audit.damaged.len()));
    let owners = audits
        .iter()
        .map(|audit| Owner { name: audit.package.name.clone(), version: audit.package.version.clone() })
        .collect();
    let shared = audits.iter().filter(|audit| audit.owns_module).count() > 1;
    audits.truncate(1);
    audits.extend(parts.iter().map(|package| audit(package, module)));

    let mut damaged = Vec::new();
    for audit in audits.iter().filter(|audit| !audit.damaged.is_empty()) {
        let site = audit.package.site();
        let reached = imported_files(site, module);
        damaged.extend(audit.damaged.iter().map(|(path, why)| DamagedFile {
            path: format!("{site}/{path}"),
            owner: audit.package.name.clone(),
            why: why.clone(),
            imported: reached.contains(path.split('.').next().unwrap_or_default()),
        }));
    }
    let damaged_count = damaged.len();
    damaged.sort_by_key(|file| (!file.imported, !file.path.contains(".so")));
    damaged.truncate(20);
    FileCheck { owners, shared, damaged_count, damaged }
}

/// The files, without their endings, that importing `module` is certain to need.
fn imported_files(site: &str, module: &str) -> HashSet<String> {
    let mut reached = HashSet::new();
    let mut queue = vec![module.to_owned()];
    while let Some(name) = queue.pop() {
        if !name.starts_with(module) || !reached.insert(name.clone()) {
            continue;
        }
        queue.extend(name.rsplit_once('/').map(|(package, _)| package.to_owned()));
        let (source, package) = match disk::read(&format!("{site}/{name}/__init__.py")) {
            Some(source) => (source, name.as_str()),
            None => (disk::read(&format!("{site}/{name}.py")).unwrap_or_default(), parent(&name)),
        };
        for import in certain_imports(&source) {
            let rest = import.trim_start_matches('.');
            let base = (1..import.len() - rest.len()).fold(package, |base, _| parent(base));
            let base = if rest.len() < import.len() { format!("{base}/") } else { String::new() };
            queue.push(format!("{base}{}", rest.replace('.', "/")).trim_end_matches('/').to_owned());
        }
    }
    reached
}
