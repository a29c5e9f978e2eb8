//! The command lines of pip, uv and conda.

use crate::model::Case;
use crate::report::{Command, Installer, command};

/// The start of a command: the program, and the environment that it is to work on.
pub fn words(installer: &Installer, python: &str, prefix: &str, verb: &str) -> Vec<String> {
    let words: &[&str] = match installer {
        Installer::Pip if verb == "uninstall" => &[python, "-m", "pip", verb, "-y"],
        Installer::Pip => &[python, "-m", "pip", verb],
        Installer::Uv => &["uv", "pip", verb, "--python", python],
        // An environment that has not been seen is taken to be the active one.
        Installer::Conda { program, .. } if prefix.is_empty() => &[program, verb, "-y", "-c", "conda-forge"],
        Installer::Conda { program, .. } => &[program, verb, "-y", "-p", prefix, "-c", "conda-forge"],
    };
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// The flags that say what to install, and from where.
pub fn options(installer: &Installer, reinstall: bool, index: Option<&str>) -> Vec<String> {
    let flags: &[&str] = match (reinstall, installer) {
        (false, _) => &[],
        (true, Installer::Conda { .. }) => &["--force-reinstall"],
        (true, _) => &["--force-reinstall", "--no-deps"],
    };
    // uv stops at the first index that has a package, and puts `--index-url` after those of the user's settings.
    let flag = if *installer == Installer::Uv { "--index" } else { "--index-url" };
    flags.iter().copied().chain(index.into_iter().flat_map(|index| [flag, index])).map(str::to_owned).collect()
}

/// A whole command for the environment of a case.
pub fn invocation(case: &Case, installer: &Installer, verb: &str, arguments: &[String]) -> Command {
    let (python, prefix) = case.python().map_or(("python", ""), |python| (&python.executable, &python.prefix));
    let line = command(words(installer, python, prefix, verb).iter().chain(arguments));
    match installer {
        Installer::Conda { cuda: Some(cuda), .. } => line.with_variable("CONDA_OVERRIDE_CUDA", cuda),
        _ => line,
    }
}
