//! A cluster's environment modules and its node's name, from the variables that they set.

use gpuwhy_core::facts::{EnvironmentModule, Variables};
use gpuwhy_core::text::{is_inside, parent};

use super::disk::{self, variable};
use super::os::host;

/// How likely it is that a module added a folder, from 0 for the likeliest.
/// No variable says so, and a modulefile is a program.
fn rank(name: &str, text: &str, entry: &str) -> Option<usize> {
    let is_comment = |line: &str| line.starts_with('#') || line.starts_with("--");
    let code: Vec<&str> = text.lines().map(str::trim).filter(|line| !is_comment(line)).collect();
    let names = |folder: &str| {
        let mut words = code.iter().flat_map(|line| line.split([' ', '\t', '"', '\'', '{', '}', '(', ')', ',', ':']));
        words.any(|word| word.trim_end_matches('/') == folder)
    };
    if !text.is_empty() && !text.contains("LD_LIBRARY_PATH") {
        return None;
    }
    let (package, version) = name.split_once('/').unwrap_or((name, ""));
    let root = variable(&format!("EBROOT{}", package.to_uppercase().replace('-', "MIN")));
    let folder = format!("{entry}/").to_lowercase();
    let in_name =
        ["/", "-"].iter().any(|joint| folder.contains(&format!("/{package}{joint}{version}/").to_lowercase()));
    let in_root = root.is_some_and(|root| is_inside(entry, &root));
    [names(entry), in_root, names(parent(entry)), in_name].iter().position(|sign| *sign)
}

/// The loaded modules that have put something on `LD_LIBRARY_PATH`.
pub fn modules(variables: &Variables) -> Vec<EnvironmentModule> {
    let (names, files) = (variable("LOADEDMODULES").unwrap_or_default(), variable("_LMFILES_").unwrap_or_default());
    let texts =
        files.split(':').map(|file| disk::read(file).unwrap_or_default()).chain(std::iter::repeat(String::new()));
    let loaded: Vec<(&str, String)> = names.split(':').zip(texts).filter(|(name, _)| !name.is_empty()).collect();
    let mut found: Vec<_> =
        loaded.iter().map(|(name, _)| EnvironmentModule { name: (*name).to_owned(), folders: Vec::new() }).collect();
    let entries = variables.get("LD_LIBRARY_PATH").into_iter().flat_map(|list| list.split(':'));
    for entry in entries.filter(|entry| entry.len() > 1) {
        let ranks = loaded.iter().map(|(name, text)| rank(name, text, entry.trim_end_matches('/')));
        if let Some((_, index)) = ranks.enumerate().filter_map(|(index, rank)| Some((rank?, index))).min() {
            found[index].folders.push(entry.to_owned());
        }
    }
    found.retain(|module| !module.folders.is_empty());
    found
}

/// The name of this node, fit to be that of a file.
pub fn node_name() -> String {
    let name = variable("SLURMD_NODENAME").filter(|name| !name.is_empty()).unwrap_or_else(host::name);
    let safe: String =
        name.chars().map(|c| if c.is_alphanumeric() || "-_.".contains(c) { c } else { '_' }).take(100).collect();
    Some(safe.trim_start_matches('.')).filter(|name| !name.is_empty()).unwrap_or("host").to_owned()
}
