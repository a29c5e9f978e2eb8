//! A job's Python as it shows from outside, which is all there is where the hook has not run.

use gpuwhy_core::facts::Variables;
use gpuwhy_core::package_id::PackageId;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::file_name;
use itertools::Itertools;

use crate::collect::os::{Living, OS, processes};
use crate::collect::{disk, running};

/// Why the hook did not run in a Python.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unhooked {
    Option,
    PathReplaced,
    /// There is no hook, as under `watch`.
    NoHook,
}

pub struct OutsidePython {
    pub interpreter: String,
    /// The variables that it started with.
    pub variables: Variables,
    pub libraries: Vec<String>,
    pub imported: Vec<PackageId>,
    pub unhooked: Option<Unhooked>,
}

/// The letters of the options that Python itself takes from its command line.
fn own_options(words: &[String]) -> String {
    let (mut letters, mut words) = (String::new(), words.iter().skip(1));
    while let Some(option) = words.next().and_then(|word| word.strip_prefix('-')) {
        // These take the rest of the word or the next one, or end the options.
        let (plain, rest) = option.split_at(option.find(['c', 'm', 'W', 'X', '-']).unwrap_or(option.len()));
        letters += plain;
        if rest.starts_with(['c', 'm']) {
            break;
        } else if rest == "W" || rest == "X" {
            words.next();
        }
    }
    letters
}

/// Whether a Python's command line has an option that keeps the hook out.
pub fn bypasses_hook(words: &[String]) -> bool {
    own_options(words).contains(['I', 'E', 'S'])
}

/// Says that the hook is missing from a Python, and that these flags need it.
pub fn missing_hook_notice(why: Unhooked, flags: &str) -> String {
    match why {
        Unhooked::Option => {
            format!("Python's -I, -E and -S keep gpuwhy's hook out, so {flags} cannot be honoured in full")
        }
        Unhooked::PathReplaced | Unhooked::NoHook => format!(
            "a Python of the job started without gpuwhy's hook, so {flags} cannot be honoured in full; \
             where the job sets `PYTHONPATH`, have it keep the old value, as in `PYTHONPATH=src:$PYTHONPATH`"
        ),
    }
}

/// A list of folders that means the same from any working folder.
fn absolute_list(list: &str, folder: &str) -> String {
    let absolute = |entry: &str| match entry {
        "" => String::new(),
        _ if entry.starts_with('$') => entry.to_owned(),
        _ => disk::text_of(disk::path_of(folder).join(disk::path_of(entry))),
    };
    list.split(OS.separator()).map(absolute).join(OS.separator())
}

fn variables_of(living: &Living) -> Variables {
    let pairs = living.variables.iter().map(|(name, value)| (disk::text_of(name), disk::text_of(value)));
    let mut variables: Variables = pairs.filter(|(name, _)| !name.is_empty()).collect();
    for name in ["PYTHONPATH", "LD_LIBRARY_PATH"] {
        variables.entry(name.into()).and_modify(|list| *list = absolute_list(list, &living.folder));
    }
    variables
}

impl OutsidePython {
    /// `None` if it has ended, is another user's or is in a container. `hook` is the folder of the job's hook.
    pub fn of(pid: u32, hook: Option<&str>) -> Option<Self> {
        let (living, words) = (processes::living(pid).ok()?, processes::words(pid));
        // Until its program is loaded a process shows no variables, and it may never if it rewrites its title.
        if words.is_empty() || living.variables.is_empty() && living.libraries.is_empty() {
            return None;
        }
        let mut variables = variables_of(&living);
        let has_hook = |hook: &str| variables.get("PYTHONPATH").is_some_and(|path| path.contains(file_name(hook)));
        let unhooked = match hook {
            None => Some(Unhooked::NoHook),
            Some(_) if bypasses_hook(&words) => Some(Unhooked::Option),
            Some(hook) => (!has_hook(hook)).then_some(Unhooked::PathReplaced),
        };
        if own_options(&words).contains(['I', 'E']) {
            variables.retain(|name, _| !name.starts_with("PYTHON"));
        }
        let has = |part: &str| living.libraries.iter().any(|path| path.contains(part));
        let imported = PACKAGES
            .abouts()
            .filter(|about| about.mapped_files.iter().any(|part| has(part)))
            .map(|about| about.id)
            .collect();
        let interpreter = running::interpreter(&living);
        Some(Self { interpreter, variables, libraries: living.libraries, imported, unhooked })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pythons_own_options_keep_the_hook_out() {
        let bypasses = |line: &str| bypasses_hook(&line.split(' ').map(str::to_owned).collect::<Vec<_>>());
        assert!(bypasses("python -uI a.py") && bypasses("python -X dev -S a.py") && bypasses("python -Ec pass"));
        assert!(!bypasses("python a.py -I") && !bypasses("python -m a -E") && !bypasses("python -WError a.py"));
    }
}
