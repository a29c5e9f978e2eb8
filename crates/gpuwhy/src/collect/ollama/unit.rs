//! A systemd service, from its unit and its drop-ins. Sources: systemd.unit(5), systemd.syntax(7) and systemd.exec(5).

use std::collections::BTreeMap;

use gpuwhy_core::text::file_name;
use itertools::Itertools;

use crate::collect::disk;
use crate::collect::os::places;

const SYSTEM_FOLDERS: [&str; 7] = [
    "/etc/systemd/system.control",
    "/run/systemd/transient",
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// One line of `[Service]`.
struct Setting {
    key: String,
    value: String,
    file: String,
}

pub struct Unit {
    pub name: String,
    pub is_users: bool,
    /// The unit, and then its drop-ins in the order in which they apply.
    pub files: Vec<String>,
    settings: Vec<Setting>,
}

fn folders(is_users: bool) -> Vec<String> {
    if !is_users {
        return SYSTEM_FOLDERS.map(String::from).into();
    }
    let shared = ["/etc", "/usr/local/lib", "/usr/lib"].map(String::from);
    [places::settings()].into_iter().chain(shared).map(|folder| format!("{folder}/systemd/user")).collect()
}

/// The lines of a file, without comments, and with those that end in a backslash joined to the next.
fn lines(file: &str) -> Vec<String> {
    let bytes = disk::bytes(file, 1 << 20).unwrap_or_default();
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])).map(str::to_owned);
    let join = |line: String, next: String| match line.strip_suffix('\\') {
        Some(start) => Ok(format!("{start} {next}")),
        None => Err((line, next)),
    };
    lines.coalesce(join).collect()
}

fn settings(file: &str) -> Vec<Setting> {
    let (mut is_service, mut found) = (false, Vec::new());
    for line in lines(file) {
        if line.starts_with('[') {
            is_service = line == "[Service]";
        } else if let Some((key, value)) = line.split_once('=').filter(|_| is_service) {
            found.push(Setting { key: key.trim().into(), value: value.trim().replace("%%", "%"), file: file.into() });
        }
    }
    found
}

/// Those before a quote that is never closed. Unlike a shell, systemd has no comments inside a line.
fn words(value: &str) -> Vec<String> {
    shlex::Shlex::new(&value.replace(" #", " \\#")).collect()
}

impl Unit {
    /// `None` if there is no such unit, or it is masked.
    pub fn read(name: &str, is_users: bool) -> Option<Self> {
        let folders = folders(is_users);
        let main = folders.iter().map(|folder| format!("{folder}/{name}")).find(|path| disk::exists(path))?;
        let drop_ins = [name, "service"].into_iter().cartesian_product(&folders);
        let drop_ins = drop_ins.flat_map(|(name, folder)| disk::children(&format!("{folder}/{name}.d")));
        let drop_ins = drop_ins.filter(|path| path.ends_with(".conf")).unique_by(|path| file_name(path).to_owned());
        let files = [main].into_iter().chain(drop_ins.sorted_by(|a, b| file_name(a).cmp(file_name(b)))).collect_vec();
        let settings = files.iter().flat_map(|file| settings(file)).collect();
        let unit = Self { name: name.into(), is_users, files, settings };
        (disk::real(&unit.files[0]) != "/dev/null" && unit.last("ExecStart").is_some()).then_some(unit)
    }

    /// The settings of a list. An empty one clears those before it.
    fn all(&self, key: &str) -> Vec<&Setting> {
        let own = self.settings.iter().rev().filter(|setting| setting.key == key);
        own.take_while(|setting| !setting.value.is_empty()).collect_vec().into_iter().rev().collect()
    }

    pub fn last(&self, key: &str) -> Option<&str> {
        self.all(key).pop().map(|setting| setting.value.as_str())
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        self.all(key).into_iter().flat_map(|setting| words(&setting.value)).collect()
    }

    /// Whether its command has this word in it.
    pub fn starts(&self, word: &str) -> bool {
        self.last("ExecStart").is_some_and(|command| command.contains(word))
    }

    pub fn program(&self) -> Option<String> {
        words(self.last("ExecStart")?.trim_start_matches(['@', '-', ':', '+', '!'])).into_iter().next()
    }

    pub fn environment_files(&self) -> impl Iterator<Item = &str> {
        self.all("EnvironmentFile").into_iter().map(|setting| setting.value.trim_start_matches('-'))
    }

    /// Each variable's value, and the file that sets it.
    pub fn variables(&self) -> BTreeMap<String, (String, String)> {
        let mut variables = BTreeMap::new();
        for setting in self.all("Environment") {
            for (name, value) in words(&setting.value).iter().filter_map(|word| word.split_once('=')) {
                variables.insert(name.to_owned(), (value.to_owned(), setting.file.clone()));
            }
        }
        for file in self.environment_files() {
            for (name, value) in lines(file).iter().filter_map(|line| line.split_once('=')) {
                variables.insert(name.trim().to_owned(), (words(value).join(" "), file.to_owned()));
            }
        }
        let unset = self.list("UnsetEnvironment");
        variables.retain(|name, (value, _)| !unset.contains(name) && !unset.contains(&format!("{name}={value}")));
        variables
    }

    /// The line that keeps NVIDIA's device files from the service.
    pub fn hides_devices(&self) -> Option<String> {
        let line = |key: &str, values: &[&str]| {
            self.last(key).filter(|value| values.contains(value)).map(|value| format!("{key}={value}"))
        };
        let is_allowed =
            self.list("DeviceAllow").iter().any(|device| device.contains("nvidia") || device.contains("dxg"));
        let is_bound = self.list("BindPaths").iter().any(|path| path.contains("/dev"));
        let private = line("PrivateDevices", &["yes", "true", "on", "1"]).filter(|_| !is_bound);
        private.or(line("DevicePolicy", &["closed", "strict"]).filter(|_| !is_allowed))
    }
}
