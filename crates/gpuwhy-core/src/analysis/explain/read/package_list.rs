//! What is installed: packages as pip, uv, conda and `collect_env` list them, and libraries in listings of files.

use crate::logs::{Line, Log, setting};
use crate::pattern::pattern;
use crate::registry::matters;

/// A package's usual name, if it has a bearing on the GPU.
fn known(name: &str) -> Option<String> {
    let name = name.to_ascii_lowercase().replace('_', "-");
    let name = if name == "pytorch" { "torch".into() } else { name };
    let of_conda = ["cudatoolkit", "cudnn", "cpuonly", "pytorch-cuda", "pytorch-cpu"];
    (matters(&name) || of_conda.contains(&&*name)).then_some(name)
}

pub fn read(lines: &[&Line], log: &mut Log) {
    // The name that `pip show` gave last.
    let mut shown = None;
    // Whether the rows are the releases that an index has, which uv lists when it can take none.
    let mut is_offer = false;
    for line in lines {
        let text = line.text.trim();
        is_offer = text.ends_with("available:") || is_offer && !text.contains(' ');
        listed_library(text, line, log);
        let mut note = |name: &str, version: &str, build: &str| {
            if let Some(name) = known(name) {
                log.note(setting::LISTED_PACKAGE, &[&name, version, build], line);
            }
        };
        if let Some(name) = text.strip_prefix("Name: ") {
            shown = Some(name);
        } else if let Some(version) = text.strip_prefix("Version: ") {
            shown.take().inspect(|name| note(name, version, ""));
        } else if let Some(list) = text.strip_prefix("Successfully installed ") {
            for (name, version) in list.split(' ').filter_map(|package| package.rsplit_once('-')) {
                note(name, version, "");
            }
        } else if let Some(rest) = text.strip_prefix("Requirement already satisfied: ") {
            let name = rest.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next().unwrap_or_default();
            let version = rest.rsplit_once('(').map_or("", |(_, version)| version.trim_end_matches(')'));
            if version.starts_with(|c: char| c.is_ascii_digit()) {
                note(name, version, "");
            }
        } else if let Some([name, version, build]) = package_row(text).filter(|_| !is_offer) {
            note(name, version, build);
        }
    }
}

/// The name, the version and conda's build string in a row of a list.
fn package_row(text: &str) -> Option<[&str; 3]> {
    // uv marks what it adds with a plus, and conda's files list with a dash.
    let row = text.strip_prefix("+ ").or(text.strip_prefix("- ").filter(|row| !row.contains("=="))).unwrap_or(text);
    let name = row.split([' ', '=', ':']).next().filter(|name| known(name).is_some())?;
    if name.contains(['<', '>', '~', '!']) {
        return None;
    }
    let rest = pattern!(r"^(?:==?|:? +\(?)(\d[\w.+!]*)\)?(?:[ =]+(\S+)(?: +\[\w+\])?(?: +\S+)?)?$");
    let found = rest.captures(&row[name.len()..])?;
    let (version, build) = (found.get(1)?.as_str(), found.get(2).map_or("", |build| build.as_str()));
    // conda's build strings have an underscore or a digit, and a sentence's next word has neither.
    (build.is_empty() || build.contains(|c: char| c == '_' || c.is_ascii_digit())).then_some([name, version, build])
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
