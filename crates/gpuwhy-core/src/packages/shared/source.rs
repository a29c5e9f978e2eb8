//! Reading values out of Python source, C headers and requirements without running anything.

use itertools::Itertools;

use crate::facts::Distribution;
use crate::version::Version;

/// The string literals in a piece of source that has no escapes in them.
pub fn literals(source: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for mut line in source.lines() {
        while let Some(start) = line.find(['"', '\'', '#']).filter(|&at| !line[at..].starts_with('#')) {
            let Some((literal, rest)) = line[start + 1..].split_once(&line[start..=start]) else { break };
            found.push(literal);
            line = rest;
        }
    }
    found
}

/// The string that the last top-level `name = "..."` assigns.
pub fn assigned<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    source.lines().rev().find_map(|line| {
        let (target, value) = line.split_once('=')?;
        if target.split(':').next()?.trim_end() == name { literals(value).first().copied() } else { None }
    })
}

/// The value after `key`, written as an assignment, a dictionary item or a pair.
pub fn keyed<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.match_indices(key).find_map(|(at, _)| {
        let rest = source[at + key.len()..].trim_start_matches(['\'', '"', ' ']).strip_prefix([':', ',', '='])?;
        rest.trim_start_matches(['\'', '"', ' ']).split(['\'', '"', ',', ')', '}', '\n']).next().map(str::trim)
    })
}

/// The value of a `#define`, without quotes. An empty one counts as absent.
pub fn defined<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    header.lines().find_map(|line| {
        let (directive, key, value) = line.split_whitespace().next_tuple()?;
        let value = value.trim_matches('"');
        (directive == "#define" && key == name && !value.is_empty()).then_some(value)
    })
}

pub fn cudnn_header_version(header: &str) -> Option<Version> {
    let part = |name| defined(header, name)?.parse().ok();
    Some(Version::of(&[part("CUDNN_MAJOR")?, part("CUDNN_MINOR")?, part("CUDNN_PATCHLEVEL")?]))
}

/// The lowest version that a requirement such as `<10.0,>=9.8` allows.
pub fn lower_bound(specifiers: &str) -> Option<Version> {
    specifiers.split(',').map(str::trim).find_map(|specifier| {
        Version::parse([">=", "==", "~="].iter().find_map(|operator| specifier.strip_prefix(operator))?.trim())
    })
}

/// The oldest of NVIDIA's cuDNN wheels that a distribution accepts.
pub fn required_cudnn(package: &Distribution) -> Option<Version> {
    let mut wheels = package.requires.iter().filter(|(name, _)| name.starts_with("nvidia-cudnn"));
    wheels.find_map(|(_, wanted)| lower_bound(wanted))
}

/// The modules that a file is certain to import: those of unindented statements. Relative ones keep their dots.
pub fn certain_imports(source: &str) -> Vec<String> {
    let mut modules = Vec::new();
    let mut in_text = false;
    for line in source.lines() {
        let was_text = in_text;
        in_text ^= (line.matches("\"\"\"").count() + line.matches("'''").count()) % 2 == 1;
        if was_text {
            continue;
        }
        let names = |list: &str| -> Vec<String> {
            let items = list.split('#').next().unwrap_or_default().trim_start_matches('(').split(',');
            items.filter_map(|item| item.split_whitespace().next()).map(str::to_owned).collect()
        };
        if let Some(list) = line.strip_prefix("import ") {
            modules.extend(names(list));
        } else if let Some((base, list)) = line.strip_prefix("from ").and_then(|rest| rest.split_once(" import ")) {
            let dot = if base.ends_with('.') { "" } else { "." };
            modules.push(base.to_owned());
            modules.extend(names(list).iter().map(|name| format!("{base}{dot}{name}")));
        }
    }
    modules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_each_notation() {
        assert_eq!(assigned("cuda: Optional[str] = '12.4'\nhip = None", "cuda"), Some("12.4"));
        assert_eq!(assigned("hip = None  # 'x'", "hip"), None);
        for source in ["is_cuda_build = True\n", "{'is_cuda_build': True}", "[('is_cuda_build', True), ('a', 1)]"] {
            assert_eq!(keyed(source, "is_cuda_build"), Some("True"));
        }
        assert_eq!(keyed("cuda_version_number = '10'", "cuda_version"), None);
        assert_eq!(defined("#define A \"\"\n#define B \"9\"", "A"), None);
        assert_eq!(lower_bound("<10.0, >=9.8"), Version::parse("9.8"));
    }

    #[test]
    fn only_unconditional_imports_are_certain() {
        let source = "\"\"\"\nimport doc\n\"\"\"\nimport a.b as c, d\nfrom . import e\ntry:\n  import f\n";
        assert_eq!(certain_imports(source), ["a.b", "d", ".", ".e"]);
    }
}
