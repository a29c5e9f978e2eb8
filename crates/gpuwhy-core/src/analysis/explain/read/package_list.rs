//! What is installed: packages as pip, uv, conda and `collect_env` list them, and libraries in listings of files.

use crate::logs::{Line, Log, setting};
use crate::pattern::pattern;
use crate::registry::matters;

#[derive(Default)]
struct PackageList {
    /// The name that `pip show` gave last.
    shown: Option<String>,
}

fn known(name: &str) -> Option<String> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let name = if name == "pytorch" { "torch".into() } else { name };
    (matters(&name) || ["cudatoolkit", "cudnn", "cpuonly", "pytorch-cuda", "pytorch-cpu"].contains(&&*name))
        .then_some(name)
}

pub fn read(lines: &[&Line], log: &mut Log) {
    let mut reader = PackageList::default();
    for line in lines {
        reader.read(line, log);
    }
}

impl PackageList {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text.trim();
        listed_library(text, line, log);
        let mut note = |name: &str, version: &str, build: &str| {
            if let Some(name) = known(name) {
                log.note(setting::LISTED_PACKAGE, &[&name, version, build], line);
            }
        };
        if let Some(name) = text.strip_prefix("Name: ") {
            self.shown = Some(name.into());
        } else if let Some(version) = text.strip_prefix("Version: ") {
            self.shown.take().inspect(|name| note(name, version, ""));
        } else if let Some(list) = text.strip_prefix("Successfully installed ") {
            list.split(' ').filter_map(|one| one.rsplit_once('-')).for_each(|(name, version)| note(name, version, ""));
        } else if let Some(rest) = text.strip_prefix("Requirement already satisfied: ") {
            let name = rest.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next().unwrap_or_default();
            let version = rest.rsplit_once('(').map_or("", |(_, version)| version.trim_end_matches(')'));
            if version.starts_with(|c: char| c.is_ascii_digit()) {
                note(name, version, "");
            }
        } else {
            // uv marks what it adds with a plus, and conda's files list with a dash.
            let row =
                text.strip_prefix("+ ").or(text.strip_prefix("- ").filter(|row| !row.contains("=="))).unwrap_or(text);
            let name = row.split([' ', '=']).next().unwrap_or_default();
            let rest = pattern!(r"^(?:==?| +\(?)(\d[\w.+!]*)\)?(?:[ =]+(\S+)(?: +\[\w+\])?(?: +\S+)?)?$");
            if let Some(found) = known(name).and_then(|_| rest.captures(&row[name.len()..])) {
                // conda's build strings have an underscore or a digit, and a sentence's next word has neither.
                match found.get(2).map(|build| build.as_str()) {
                    Some(build) if !build.contains(|c: char| c == '_' || c.is_ascii_digit()) => {}
                    build => note(name, &found[1], build.unwrap_or_default()),
                }
            }
        }
    }
}

/// A row of `ls`, `find` or `ldconfig -p` that ends in a library.
fn listed_library(text: &str, line: &Line, log: &mut Log) {
    if !text.contains(".so") && !text.ends_with(".dll") {
        return;
    }
    let row =
        pattern!(r"^(?:[-l][rwx-]{9}.* |\S+ \(libc6[^)]*\) => )?((?:\w:\\[^:]*\\|\S*/)?[\w+-]+\.(?:so[\d.]*|dll))$");
    let path = row.captures(text.split(" -> ").next().unwrap_or(text)).map(|found| found[1].to_owned());
    if let Some(path) = path.filter(|path| path.contains(['/', '\\']) || path.len() < text.len()) {
        log.note(setting::LIBRARY_LISTED, &[&path.replace('\\', "/")], line);
    }
}
