//! The interpreter that an editor has for a project's folder.

use regex_lite::Regex;

use super::interpreter::in_environment;
use crate::collect::disk;
use crate::collect::os::places;

fn capture(pattern: &str, text: &str) -> Option<String> {
    Some(Regex::new(pattern).ok()?.captures(text)?[1].to_owned())
}

fn interpreter(folder: &str, setting: &str) -> Option<String> {
    let home = disk::home().unwrap_or_default();
    let names =
        [("${workspaceFolder}", folder), ("$PROJECT_DIR$", folder), ("${userHome}", &home), ("$USER_HOME$", &home)];
    let path = disk::text_of(disk::path_of(&setting.replace(r"\\", r"\")));
    let path = names.iter().fold(path, |path, (name, value)| path.replace(name, value));
    let path = path.strip_prefix("~/").map_or(path.clone(), |rest| format!("{home}/{rest}"));
    let path = if disk::path_of(&path).is_absolute() { path } else { format!("{folder}/{path}") };
    // A project's settings may come from anyone, so they do not get to name just any program.
    let is_python = gpuwhy_core::text::file_name(&path).starts_with("python") && disk::is_program(&path);
    if is_python { Some(path) } else { in_environment(&path) }
}

/// The settings are JSON with comments.
pub fn vs_code(folder: &str) -> Option<String> {
    let settings = disk::read(&format!("{folder}/.vscode/settings.json"))?;
    let pattern = r#"(?m)^(?:[^/\n]|/[^/])*"python\.(?:defaultInterpreterPath|pythonPath)"\s*:\s*"([^"]+)""#;
    interpreter(folder, &capture(pattern, &settings)?)
}

/// The project has the interpreter's name, and the user's own table has its path.
pub fn pycharm(folder: &str) -> Option<String> {
    let mut files = disk::children(&format!("{folder}/.idea"));
    files.retain(|file| file.ends_with(".iml") || file.ends_with("/misc.xml"));
    files.sort_by_key(|file| !file.ends_with(".iml"));
    let name =
        files.iter().find_map(|file| capture(r#"(?:jdkName|project-jdk-name)="([^"]+)""#, &disk::read(file)?))?;
    let entry = format!(r#"(?s)<name value="{}"\s*/>.*?<homePath value="([^"]+)""#, regex_lite::escape(&name));
    let releases = disk::children(&(places::settings() + "/JetBrains"));
    let table = |release: &String| disk::read(&format!("{release}/options/jdk.table.xml"));
    let path = releases.iter().rev().filter_map(table).find_map(|table| capture(&entry, &table))?;
    interpreter(folder, &path.replace("&quot;", "\"").replace("&apos;", "'").replace("&amp;", "&"))
}
