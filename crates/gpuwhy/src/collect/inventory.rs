//! What each distribution has installed. The lists come from `RECORD`; a folder is walked only where there is none.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use gpuwhy_core::facts::{Distribution, Os};
use gpuwhy_core::packages::add_ons::files::{Binary, Contents, is_within};
use gpuwhy_core::packages::add_ons::table::WITHOUT_GPU_CODE;
use gpuwhy_core::registry::{self, PACKAGES};
use gpuwhy_core::text::{encode, file_name, parent, unique};
use gpuwhy_core::vendors::nvidia::libraries::{dll_name, is_of_nvidia};
use itertools::Itertools;

use crate::collect::loader::{Image, Rejection};
use crate::collect::metadata::{self, normalise, record_line};
use crate::collect::os::OS;
use crate::collect::record::{LARGEST_RECORD, is_spare};
use crate::collect::{disk, packages, threads};

/// Folders that many distributions share. Some put an `__init__.py` there all the same.
const NAMESPACES: [&str; 3] = ["nvidia", "cuda", "google"];
/// How many folders are listed for one package that has no `RECORD`.
const MOST_FOLDERS: usize = 60;

fn is_native(name: &str) -> bool {
    if OS == Os::Windows {
        return name.ends_with(".pyd") || name.ends_with(".dll");
    }
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').ends_with(".so")
}

/// `None` for a file that is gone, or is for another processor.
pub fn binary(path: &str) -> Option<Binary> {
    let (name, (ending, tag)) = (file_name(path), OS.extension());
    let (module, rest) = name.split_once('.').unwrap_or((name, ""));
    let is_tagged = rest.starts_with(tag) || rest.starts_with("abi3.") || (OS == Os::Windows && rest == ending);
    let image = match Image::open(path) {
        Ok(image) => image,
        Err(Rejection::Fatal { .. }) => {
            return Some(Binary { path: path.into(), is_module: is_tagged, is_damaged: true, ..Binary::default() });
        }
        Err(_) => return None,
    };
    let is_untagged = || rest == ending && !module.starts_with("lib") && image.exports(&format!("PyInit_{module}"));
    Some(Binary {
        path: path.into(),
        // Windows goes by the name of the file.
        soname: if OS == Os::Windows { Some(dll_name(name)) } else { image.soname.clone() },
        has_gpu_code: image.gpu_code().is_some(),
        is_module: is_tagged || is_untagged(),
        is_damaged: false,
        needed: image.needed,
    })
}

/// The paths of one distribution, from its site, as they are read.
#[derive(Default)]
struct Listing {
    /// The files and folders of the site that they are in.
    tops: Vec<String>,
    modules: Vec<String>,
    libraries: Vec<String>,
}

impl Listing {
    fn add(&mut self, path: &str) {
        let top = path.split('/').next().unwrap_or(path);
        if self.tops.last().is_none_or(|last| last != top) {
            self.tops.push(top.to_owned());
        }
        let is_library = is_native(path);
        let module = match path.strip_suffix("/__init__.py") {
            Some(folder) if folder.matches('/').count() < 3 && !NAMESPACES.contains(&folder) => Some(folder),
            None if top == path && (is_library || path.ends_with(".py")) => path.split('.').next(),
            _ => None,
        };
        if (is_library || module.is_some()) && !is_spare(path) {
            self.modules.extend(module.map(|module| module.replace('/', ".")));
            self.libraries.extend(is_library.then(|| path.to_owned()));
        }
    }

    fn read_record(&mut self, metadata: &str) {
        let Ok(file) = disk::open(&format!("{metadata}/RECORD")) else { return };
        let (mut reader, mut line) = (BufReader::with_capacity(32 << 10, file.take(LARGEST_RECORD)), Vec::new());
        while reader.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
            match str::from_utf8(&line) {
                // Half of the lines are for bytecode.
                Ok(text) if text.ends_with(".pyc,,\r\n") || text.ends_with(".pyc,,\n") => {}
                Ok(text) => record_line(text).into_iter().for_each(|(path, _)| self.add(path)),
                Err(_) => record_line(&encode(&line)).into_iter().for_each(|(path, _)| self.add(path)),
            }
            line.clear();
        }
    }

    /// Adds a file of `site`, or what is in a folder of it.
    fn walk(&mut self, site: &str, top: &str) {
        for path in files_under(&format!("{site}/{top}")) {
            self.add(&path[site.len() + 1..]);
        }
    }

    fn into_contents(self, site: &str, distribution: Option<Distribution>) -> Contents {
        let all = self.modules.iter().sorted_by_key(|module| module.len());
        let mut modules: Vec<String> = Vec::new();
        for module in all {
            if !modules.iter().any(|outer| is_within(module, outer)) {
                modules.push(module.clone());
            }
        }
        let libraries = self.libraries.iter().map(|path| format!("{site}/{path}")).collect_vec();
        let own = libraries.iter().filter(|path| !is_of_nvidia(file_name(path)));
        let binaries = own.filter_map(|path| binary(path)).collect();
        Contents { site: site.to_owned(), distribution, modules, libraries, binaries }
    }
}

/// A file, or the files in a folder and in the nearest of those inside it.
pub fn files_under(path: &str) -> Vec<String> {
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    if !disk::is_folder(path) {
        return folders;
    }
    for index in 0..MOST_FOLDERS {
        let Some(folder) = folders.get(index).cloned() else { break };
        for child in disk::children(&folder) {
            let name = file_name(&child);
            if name.contains('.') {
                files.push(child);
            } else if name != "__pycache__" && !is_spare(name) {
                folders.push(child);
            }
        }
    }
    files
}

/// Compiled modules that belong to no distribution, such as a program's own.
pub fn of_files(site: &str, module: &str, paths: &[String]) -> Contents {
    let binaries = paths.iter().filter_map(|path| binary(path)).collect();
    Contents {
        site: site.into(),
        distribution: None,
        modules: vec![module.into()],
        libraries: paths.to_vec(),
        binaries,
    }
}

fn top_level(metadata: &str) -> Vec<String> {
    let text = disk::read(&format!("{metadata}/top_level.txt")).unwrap_or_default();
    text.split_whitespace().filter(|name| !name.contains(['/', '.'])).map(str::to_owned).collect()
}

/// The folder that holds the modules of a distribution which was installed with `pip install -e`.
fn editable_site(metadata: &str, modules: &[String]) -> Option<String> {
    let origin: serde_json::Value = serde_json::from_str(&disk::read(&format!("{metadata}/direct_url.json"))?).ok()?;
    let url = origin["url"].as_str().filter(|_| origin["dir_info"]["editable"] == true)?;
    let path = encode(&percent_encoding::percent_decode_str(url.strip_prefix("file://")?).collect_vec());
    let project = if OS == Os::Windows { path.trim_start_matches('/') } else { &path };
    let has_module = |site: &String| modules.iter().any(|module| disk::is_folder(&format!("{site}/{module}")));
    ["", "/src", "/python"].map(|inner| format!("{project}{inner}")).into_iter().find(has_module)
}

/// A distribution's contents, and the names in the site that it accounts for.
fn of_distribution(site: &str, entry: &str) -> Option<(Option<Contents>, Vec<String>)> {
    let mut distribution = packages::named(site, entry)?;
    let metadata = distribution.metadata.clone();
    if PACKAGES.frameworks.iter().any(|framework| framework.is_part(&distribution.name)) {
        return Some((None, top_level(&metadata)));
    }
    if let Some((_, module)) = WITHOUT_GPU_CODE.iter().find(|(name, _)| *name == distribution.name) {
        let listing = Listing { modules: vec![module.to_string()], ..Listing::default() };
        let tops = module.split('.').take(1).map(str::to_owned).collect();
        return Some((Some(listing.into_contents(site, Some(distribution))), tops));
    }
    let (mut listing, mut place) = (Listing::default(), site.to_owned());
    listing.read_record(&metadata);
    // A package of its own name is its module, even without an `__init__.py`.
    let own_name = distribution.name.replace('-', "_");
    listing.modules.extend(listing.tops.iter().find(|top| **top == own_name).cloned());
    let is_editable = listing.tops.iter().any(|top| top.starts_with("__editable__") || top.ends_with(".pth"));
    let mut tops = std::mem::take(&mut listing.tops);
    if tops.is_empty() || is_editable {
        let modules = unique(top_level(&metadata).into_iter().chain([own_name]));
        if let Some(source) = editable_site(&metadata, &modules) {
            (listing, place) = (Listing::default(), source);
        }
        if tops.is_empty() || place != site {
            let is_its = |name: &String| modules.iter().any(|module| name.split('.').next() == Some(module));
            tops.extend(disk::list(&place).into_iter().filter(is_its).inspect(|top| listing.walk(&place, top)));
        }
    }
    let has_code = listing.libraries.iter().any(|path| !is_of_nvidia(file_name(path)));
    if has_code || (registry::matters(&distribution.name) && !distribution.name.starts_with("nvidia-")) {
        distribution = packages::with_details(distribution);
        distribution.needs = metadata::requirements(&metadata).map(|requirement| requirement.name()).collect();
        distribution.is_direct = disk::exists(&format!("{metadata}/direct_url.json"));
        distribution.extras =
            unique(metadata::all_requirements(&metadata).filter_map(|requirement| requirement.extra()));
    }
    Some((Some(listing.into_contents(&place, Some(distribution))), tops))
}

/// What is in a site and in no distribution's list.
fn unclaimed(site: &str, top: &str) -> Option<Contents> {
    let mut listing = Listing::default();
    listing.walk(site, top);
    if !listing.libraries.is_empty() && listing.modules.is_empty() {
        listing.modules.push(top.to_owned());
    }
    (!listing.libraries.is_empty()).then(|| listing.into_contents(site, None))
}

/// What is in one folder of `sys.path`.
struct Site {
    contents: Vec<Contents>,
    distributions: Vec<Distribution>,
}

fn of_site(site: &str) -> Site {
    let entries = disk::list(site);
    let is_metadata = |entry: &&String| entry.ends_with(".dist-info") || entry.ends_with(".egg-info");
    let (metadata, others): (Vec<&String>, Vec<&String>) = entries.iter().partition(is_metadata);
    let listed = threads::map(&metadata, metadata.len().div_ceil(64).min(4), |entry| of_distribution(site, entry));
    let (contents, tops): (Vec<_>, Vec<_>) = listed.into_iter().flatten().unzip();
    let mut contents = contents.into_iter().flatten().collect_vec();
    // Any other entry of `sys.path` can be as large as a home folder.
    if site.ends_with("-packages") || site.ends_with(".egg") {
        let mut claimed: HashSet<&str> = tops.iter().flatten().map(String::as_str).collect();
        claimed.extend(registry::modules().chain(["__pycache__", "EGG-INFO"]).map(|module| -> &str { module }));
        let is_code = |top: &&String| !claimed.contains(top.as_str()) && (!top.contains('.') || is_native(top));
        contents.extend(others.into_iter().filter(is_code).filter_map(|top| unclaimed(site, top)));
    }
    Site { contents, distributions: packages::installed(site, &entries) }
}

/// Reads each site once, so that it can be begun before the interpreter has said which ones it has.
#[derive(Default)]
pub struct Inventories(Mutex<HashMap<String, Arc<OnceLock<Site>>>>);

impl Inventories {
    pub fn of(&self, sites: &[String]) -> Inventory {
        let read = |site: &String| {
            let slot =
                Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(site.clone()).or_default());
            slot.get_or_init(|| of_site(site));
            slot
        };
        Inventory { sites: sites.iter().map(read).collect(), own: Vec::new() }
    }
}

/// The contents of an environment, without the frameworks'.
pub struct Inventory {
    sites: Vec<Arc<OnceLock<Site>>>,
    /// The compiled modules of the program that is judged.
    pub own: Vec<Contents>,
}

impl Inventory {
    /// In the order of `sys.path`.
    pub fn all(&self) -> impl Iterator<Item = &Contents> + Clone {
        self.own.iter().chain(self.sites.iter().filter_map(|site| site.get()).flat_map(|site| &site.contents))
    }

    /// Those that bear on the GPU, with the frameworks'.
    pub fn distributions(&self) -> Vec<Distribution> {
        self.sites.iter().filter_map(|site| site.get()).flat_map(|site| site.distributions.clone()).collect()
    }

    pub fn named(&self, distribution: &str) -> Option<&Contents> {
        let name = normalise(distribution);
        self.all().find(|contents| contents.name() == Some(&name))
    }

    pub fn with_module(&self, module: &str) -> Option<&Contents> {
        self.all().find(|contents| contents.has_module(module))
    }

    pub fn with_file(&self, path: &str) -> Option<&Contents> {
        let is_it = |own: &String| file_name(own) == file_name(path) && disk::tidy_folder(parent(own)) == parent(path);
        self.all().find(|contents| contents.libraries.iter().any(is_it))
    }

    /// Whether an extra of a distribution would bring one that is not installed.
    pub fn lacks_extra(&self, contents: &Contents, extra: &str) -> bool {
        let all = contents.distribution.iter().flat_map(|own| metadata::all_requirements(&own.metadata));
        all.filter(|line| line.extra().as_deref() == Some(extra)).any(|line| self.named(&line.name()).is_none())
    }

    /// The distributions that one always requires, also by way of others. Those that it names itself come first.
    pub fn required_by(&self, contents: &Contents) -> Vec<String> {
        let requirements = |contents: Option<&Contents>| {
            let metadata = contents.and_then(|contents| contents.distribution.as_ref()).map(|own| own.metadata.clone());
            metadata.into_iter().flat_map(|metadata| metadata::requirements(&metadata)).map(|line| line.name())
        };
        let by_name: HashMap<&str, &Contents> = self.all().filter_map(|other| Some((other.name()?, other))).collect();
        let (mut names, mut done) = (unique(requirements(Some(contents))), 0);
        while let Some(name) = names.get(done) {
            let new = requirements(by_name.get(name.as_str()).copied()).filter(|name| !names.contains(name));
            let new = new.unique().collect_vec();
            names.extend(new);
            done += 1;
        }
        names
    }
}
