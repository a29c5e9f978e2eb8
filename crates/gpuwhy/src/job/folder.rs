//! The private folder that a job's hook and trace library are in, and into which they write.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use fs_err as fs;
use gpuwhy_core::analysis::job::controls::Settings;
use gpuwhy_core::facts::Trace;
use gpuwhy_core::facts::job::trace;
use gpuwhy_core::registry;
use gpuwhy_core::registry::PACKAGES;
use gpuwhy_core::text::{decode, file_name};
use itertools::Itertools;

use super::events::Events;
use super::os::signals;
use super::tree::Tree;
use crate::collect::disk;
use crate::collect::os::{self, OS};

pub const HELPER: &str = "--remove-folder-after-its-job";
/// The variable that lists the folders of every `run` that a process is under.
const MARK: &str = "GPUWHY_RUN";
const PREFIX: &str = "gpuwhy-run-";
const SETTINGS: &str = "settings";
/// Seconds between two of the helper's looks.
const LONGEST_PAUSE: u64 = 30;
const HOOK: &str = include_str!("hook/sitecustomize.py");
const CONTROLS: [(&str, &str); 6] = [
    ("control.py", include_str!("hook/control.py")),
    ("control_tensorflow.py", include_str!("hook/control_tensorflow.py")),
    ("control_torch.py", include_str!("hook/control_torch.py")),
    ("control_jax.py", include_str!("hook/control_jax.py")),
    ("control_onnxruntime.py", include_str!("hook/control_onnxruntime.py")),
    ("control_cupy.py", include_str!("hook/control_cupy.py")),
];

pub struct Folder {
    folder: tempfile::TempDir,
    /// How far each growing file has been read.
    read: HashMap<String, u64>,
    cudnn_logged: bool,
    pub events: Events,
    pub cudnn_calls: Option<u64>,
}

/// The folders of the `run`s that we run under, the innermost first.
fn outer_folders() -> Vec<PathBuf> {
    let list = std::env::var_os(MARK).unwrap_or_default();
    std::env::split_paths(&list).filter(|folder| folder.join(SETTINGS).is_file()).collect()
}

/// What the hook reads: items of `key=value`, each ending in a zero.
fn settings_text(settings: &Settings, outer: &[PathBuf]) -> Vec<u8> {
    let mut items: Vec<(&str, String)> = Vec::new();
    items.extend(outer.iter().map(|folder| ("outer", disk::text_of(folder))));
    items.extend(PACKAGES.ids().map(|id| ("framework", id.module().to_owned())));
    let own_limits = PACKAGES.abouts().filter_map(|about| about.controls.own_limit);
    items.extend(registry::variable_names(OS).chain(own_limits).map(|name| ("watch", name.to_owned())));
    items.extend(settings.held.iter().map(|(name, value)| ("hold", format!("{name}={value}"))));
    items.extend(settings.hooked.iter().map(|flag| ("control", flag.clone())));
    items.extend(settings.memory.iter().map(|memory| ("memory", memory.clone())));
    decode(&items.iter().map(|(key, value)| format!("{key}={value}\0")).collect::<String>())
}

/// The settings of the `run` that we run under, which has taken on those of any further out.
pub fn outer_settings() -> Option<Settings> {
    let text = disk::read(&disk::text_of(outer_folders().first()?.join(SETTINGS)))?;
    let mut settings = Settings::default();
    for (key, value) in text.split('\0').filter_map(|item| item.split_once('=')) {
        match (key, value.split_once('=')) {
            ("hold", Some((name, value))) => drop(settings.held.insert(name.into(), value.into())),
            ("control", _) => settings.hooked.push(value.into()),
            ("memory", _) => settings.memory = Some(value.into()),
            _ => {}
        }
    }
    Some(settings)
}

/// `PYTHONPATH` as it would be without any hook.
pub fn without_hooks(path: &str) -> String {
    let is_hook = |entry: &&str| file_name(&disk::text_of(disk::path_of(entry))).starts_with(PREFIX);
    path.split(OS.separator()).filter(|entry| !is_hook(entry)).join(OS.separator())
}

/// The helper that removes the folder after the last of the processes that have outlived the job.
pub fn serve() -> ! {
    let folder = std::env::args_os().nth(2).map(disk::text_of).unwrap_or_default();
    let tree = Tree { root: None, mark: Some((MARK, file_name(&folder).to_owned())) };
    if file_name(&folder).starts_with(PREFIX) && disk::exists(&format!("{folder}/{SETTINGS}")) {
        // A process that is just starting its program shows no variables for a moment.
        let mut empty_looks = 0;
        for seconds in (1..=LONGEST_PAUSE).chain(std::iter::repeat(LONGEST_PAUSE)) {
            empty_looks = if tree.has_marked_process() { 0 } else { empty_looks + 1 };
            if empty_looks == 2 {
                break;
            }
            std::thread::sleep(Duration::from_millis(if empty_looks > 0 { 200 } else { seconds * 1000 }));
        }
        let _ = fs::remove_dir_all(disk::path_of(&folder));
    }
    std::process::exit(0)
}

impl Folder {
    pub fn new(job: &mut Command, settings: &Settings) -> io::Result<Self> {
        let (folder, outer) = (os::temporary(0o700).prefix(PREFIX).tempdir()?, outer_folders());
        let controls: &[_] = if settings.hooked.is_empty() { &[] } else { &CONTROLS };
        for (name, text) in [("sitecustomize.py", HOOK), ("events", "")].iter().chain(controls) {
            fs::write(folder.path().join(name), text)?;
        }
        fs::write(folder.path().join(SETTINGS), settings_text(settings, &outer))?;
        let all = std::env::join_paths([folder.path()].into_iter().chain(outer.iter().map(PathBuf::as_path)));
        let mut path = folder.path().as_os_str().to_owned();
        if let Some(theirs) = std::env::var_os("PYTHONPATH").filter(|theirs| !theirs.is_empty()) {
            path.extend([OS.separator().as_ref(), theirs.as_os_str()]);
        }
        job.env(MARK, all.map_err(io::Error::other)?).env("PYTHONPATH", path);
        Ok(Self { folder, read: HashMap::new(), cudnn_logged: false, events: Events::default(), cudnn_calls: None })
    }

    pub fn path(&self) -> String {
        disk::text_of(self.folder.path())
    }

    /// The variable by which the job's processes are known, and the part of its value that is this job's.
    pub fn mark(&self) -> (&'static str, String) {
        (MARK, file_name(&self.path()).to_owned())
    }

    /// Keeps the hook in place for the processes that outlive the job, so that the controls go on holding.
    pub fn leave_behind(&mut self) -> io::Result<()> {
        let mut helper = Command::new(disk::path_of(&disk::own_program()));
        helper.arg(HELPER).arg(self.folder.path()).env_remove(MARK).current_dir(std::env::temp_dir());
        signals::detach(helper.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()))?;
        self.folder.disable_cleanup(true);
        // Nobody reads the events any more, and the hook does not make their file anew.
        fs::remove_file(self.folder.path().join("events"))
    }

    /// Has cuDNN log its calls, unless the user has a log of their own.
    pub fn log_cudnn(&mut self, job: &mut Command) {
        self.cudnn_logged = std::env::var_os("CUDNN_LOGDEST_DBG").is_none();
        if self.cudnn_logged {
            job.env("CUDNN_LOGDEST_DBG", self.folder.path().join("cudnn-%i"));
            job.env("CUDNN_LOGLEVEL_DBG", "3").env("CUDNN_LOGINFO_DBG", "1");
        }
    }

    fn files(&self, prefix: &str) -> Vec<String> {
        disk::children(&self.path()).into_iter().filter(|path| file_name(path).starts_with(prefix)).collect()
    }

    /// Reads what the job has written since the last call.
    pub fn catch_up(&mut self) {
        let events = format!("{}/events", self.path());
        let read = self.read.entry(events.clone()).or_default();
        let _ = read_new_records(&disk::path_of(&events), read, b"\0\n", |record| self.events.add(record));
        for log in if self.cudnn_logged { self.files("cudnn-") } else { Vec::new() } {
            let calls = self.cudnn_calls.get_or_insert(0);
            let _ = read_new_records(&disk::path_of(&log), self.read.entry(log).or_default(), b"\n", |line| {
                *calls += u64::from(str::from_utf8(line).is_ok_and(trace::is_cudnn_work));
            });
        }
    }

    pub fn trace(&self) -> Option<Trace> {
        let texts = self.files("trace-").into_iter().filter_map(|path| disk::bytes(&path, 4 << 20).ok());
        let texts: Vec<String> = texts.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect();
        (!texts.is_empty()).then(|| trace::sum(&texts))
    }
}

/// Hands over each whole record after `read`, and gives their space on the disk back.
fn read_new_records(path: &Path, read: &mut u64, end: &[u8], mut take: impl FnMut(&[u8])) -> io::Result<()> {
    const PIECE: u64 = 1 << 20;
    let length = fs::metadata(path)?.len();
    while *read < length {
        let mut file = File::options().read(true).write(true).open(path)?;
        file.seek(io::SeekFrom::Start(*read))?;
        let mut bytes = Vec::new();
        file.by_ref().take(PIECE).read_to_end(&mut bytes)?;
        let mut start = 0;
        for at in memchr::memmem::find_iter(&bytes, end) {
            take(&bytes[start..at]);
            start = at + end.len();
        }
        match start {
            0 if (bytes.len() as u64) < PIECE => break,
            0 => *read += PIECE,
            _ => *read += start as u64,
        }
        os::forget_start(&file, *read);
    }
    Ok(())
}
