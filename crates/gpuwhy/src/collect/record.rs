//! A framework's files against the `RECORD` that its installer left.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gpuwhy_core::facts::{DamagedFile, Distribution, FileCheck, Owner};
use gpuwhy_core::packages::shared::source::certain_imports;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{encode, file_name, parent};

use super::disk;
use super::loader::{Image, Rejection};
use super::metadata::record_line;
use super::os::Sizes;

pub const LARGEST_RECORD: u64 = 64 << 20;

pub struct Entry {
    /// From the package's folder of `sys.path`.
    pub path: String,
    pub size: Option<u64>,
}

/// The code that a package installed: Python source, libraries and programs. Headers, most of the list, are skipped.
pub fn entries(package: &Distribution) -> Vec<Entry> {
    let Ok(file) = disk::open(&format!("{}/RECORD", package.metadata)) else { return Vec::new() };
    let mut reader = BufReader::with_capacity(64 << 10, file.take(LARGEST_RECORD));
    let (mut entries, mut line) = (Vec::new(), Vec::new());
    while reader.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
        let text = str::from_utf8(&line).map_or_else(|_| Cow::from(encode(&line)), Cow::from);
        if let Some((path, size)) = record_line(text.trim_ascii_end()).filter(|(path, _)| is_code(path)) {
            entries.push(Entry { path: path.to_owned(), size });
        }
        line.clear();
    }
    entries
}

fn is_code(path: &str) -> bool {
    // `RECORD` doubles a quote in a path, which then names no file.
    if path.ends_with(".h") || path.ends_with(".pyc") || path.contains('"') {
        return false;
    }
    let name = file_name(path);
    [".py", ".pyd", ".dll"].iter().any(|ending| name.ends_with(ending)) || name.contains(".so") || name == "ptxas"
}

/// Whether this is a file that nothing imports in use, and that images often lack.
pub fn is_spare(path: &str) -> bool {
    path.starts_with("..") || path.split('/').any(|part| ["test", "tests", "examples", "include"].contains(&part))
}

#[derive(Clone, Default)]
struct Audit {
    /// Paths from the package's site, and what is wrong with each.
    damaged: Vec<(String, String)>,
    /// How many files are not the size that was recorded.
    resized: usize,
    /// The modules at the top of the site that it installed.
    modules: Vec<String>,
}

/// Makes each package's audit once, so that it can be begun before the interpreter has said which ones it imports.
#[derive(Default)]
pub struct Audits(Mutex<HashMap<String, Arc<OnceLock<Audit>>>>);

impl Audits {
    fn of(&self, package: &Distribution) -> Audit {
        // Sites can share a metadata folder through a link, and still hold other files.
        let key = format!("{}/{}", disk::real(package.site()), file_name(&package.metadata));
        let slot = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        slot.get_or_init(|| audit(package)).clone()
    }

    /// Audits the frameworks among `packages` until `enough`. A wrong guess costs only time.
    pub fn begin(&self, packages: &[Distribution], enough: impl Fn() -> bool) {
        let is_framework =
            |package: &&Distribution| PACKAGES.ids().any(|name| PACKAGES.get(name).is_distribution(&package.name));
        for package in packages.iter().filter(is_framework).take_while(|_| !enough()) {
            self.of(package);
        }
    }
}

/// Why a file of another size cannot work. Files are patched and stripped for good reasons, so most can.
fn damage(path: &str, size: u64) -> Option<String> {
    if path.ends_with(".py") {
        return (size == 0).then(|| "is empty".into());
    }
    let Err(Rejection::Fatal { why, .. }) = Image::open(path) else { return None };
    Some(why)
}

fn audit(package: &Distribution) -> Audit {
    let entries = entries(package);
    let folders = entries.iter().filter_map(|entry| entry.path.strip_suffix("/__init__.py"));
    let modules = folders.filter(|folder| !folder.contains('/')).map(str::to_owned).collect();
    let mut audit = Audit { modules, ..Audit::default() };
    let Ok(mut sizes) = Sizes::under(package.site()) else { return audit };
    for entry in entries.into_iter().filter(|entry| !is_spare(&entry.path)) {
        let why = match sizes.of(&entry.path) {
            Ok(found) if entry.size.is_none_or(|size| size == found) => continue,
            Ok(found) => {
                audit.resized += 1;
                let Some(why) = damage(&format!("{}/{}", package.site(), entry.path), found) else { continue };
                why
            }
            Err(error) if ![ErrorKind::NotFound, ErrorKind::NotADirectory].contains(&error.kind()) => {
                format!("cannot be read: {error}")
            }
            Err(_) if disk::exists(&format!("{}/{}c", package.site(), entry.path)) => continue,
            Err(_) => "is missing".into(),
        };
        audit.damaged.push((entry.path, why));
    }
    audit
}

/// `rivals` are the packages that install `module`, and `parts` those that it needs besides.
pub fn check(known: &Audits, module: &str, rivals: &[&Distribution], parts: &[&Distribution]) -> FileCheck {
    let owns_module = |audit: &Audit| audit.modules.iter().any(|own| own == module);
    let mut audits: Vec<_> = rivals.iter().map(|package| (package, known.of(package))).collect();
    audits.sort_by_key(|(_, audit)| (!owns_module(audit), audit.resized + audit.damaged.len()));
    let owner = |package: &Distribution| Owner { name: package.name.clone(), version: package.version.clone() };
    let owners = audits.iter().map(|(package, _)| owner(package)).collect();
    let shared = audits.iter().filter(|(_, audit)| owns_module(audit)).count() > 1;
    audits.truncate(1);
    audits.extend(parts.iter().map(|package| (package, known.of(package))));

    let mut damaged = Vec::new();
    for (package, audit) in audits.iter().filter(|(_, audit)| !audit.damaged.is_empty()) {
        let site = package.site();
        let reached = imported_files(site, module);
        damaged.extend(audit.damaged.iter().map(|(path, why)| DamagedFile {
            path: format!("{site}/{path}"),
            owner: package.name.clone(),
            why: why.clone(),
            imported: reached.contains(path.split('.').next().unwrap_or_default()),
        }));
    }
    let damaged_count = damaged.len();
    damaged.sort_by_key(|file| (!file.imported, file.path.ends_with(".py")));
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
