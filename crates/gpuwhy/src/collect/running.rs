//! A running Python, from `/proc`: its interpreter, the variables that it started with and the libraries that it has.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use gpuwhy_core::facts::{Build, Facts, FrameworkName, Running};
use gpuwhy_core::text::{encode, file_name, is_inside, parent, unique};

use super::disk;
use super::python::Choice;
use crate::Error;

pub struct Adopted {
    pub choice: Choice,
    pid: u32,
    deleted: Vec<String>,
    started: Option<SystemTime>,
}

/// The shared libraries in the text of `/proc/PID/maps`.
pub fn libraries(maps: &str) -> Vec<String> {
    let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
    unique(paths.filter(|path| file_name(path).contains(".so"))).into_iter().map(str::to_owned).collect()
}

fn started(folder: &str) -> Option<SystemTime> {
    // The 22nd field, in hundredths of a second since the machine started. The second field may hold spaces.
    let ticks: f64 = disk::read(&format!("{folder}/stat"))?.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
    let uptime: f64 = disk::read("/proc/uptime")?.split(' ').next()?.parse().ok()?;
    SystemTime::now().checked_sub(Duration::try_from_secs_f64(uptime - ticks / 100.0).ok()?)
}

/// Makes the process's variables and folder our own, so that everything is then found as it would find it.
pub fn adopt(pid: u32) -> Result<Adopted, Error> {
    let folder = format!("/proc/{pid}");
    let fail = |why: &str| Error(format!("cannot examine process {pid}: {why}"));
    let owner = fs::metadata(&folder).map_err(|_| fail("there is no such process"))?.uid();
    // Its interpreter is about to be run with its variables, which must not happen with another user's rights.
    if owner != rustix::process::geteuid().as_raw() {
        return Err(fail("it is another user's; run gpuwhy as that user"));
    }
    let read =
        |name: &str| disk::bytes(&format!("{folder}/{name}"), 64 << 20).map_err(|error| fail(&error.to_string()));
    let link = |name: &str| {
        fs::read_link(format!("{folder}/{name}")).map(disk::text_of).map_err(|error| fail(&error.to_string()))
    };
    let root = |folder: &str| fs::metadata(format!("{folder}/root")).ok().map(|found| (found.dev(), found.ino()));
    let program = link("exe")?;
    if root(&folder) != root("/proc/self") {
        return Err(fail("it is in a container; run gpuwhy inside that"));
    } else if !file_name(&program).starts_with("python") {
        return Err(fail(&format!("it is {program}, not a Python")));
    }
    let (environ, words, maps) = (read("environ")?, read("cmdline")?, encode(&read("maps")?));
    let _ = std::env::set_current_dir(format!("{folder}/cwd"));
    let given = environ.split(|&byte| byte == 0).filter_map(|item| Some(item.split_at(memchr::memchr(b'=', item)?)));
    // SAFETY: no other thread has been started yet.
    unsafe {
        let removable = |name: &std::ffi::OsString| !name.is_empty() && !name.as_bytes().contains(&b'=');
        std::env::vars_os().map(|(name, _)| name).filter(removable).for_each(|name| std::env::remove_var(name));
        for (name, value) in given.filter(|(name, _)| !name.is_empty()) {
            std::env::set_var(OsStr::from_bytes(name), OsStr::from_bytes(&value[1..]));
        }
    }
    let (deleted, loaded): (Vec<_>, Vec<_>) =
        libraries(&maps).into_iter().partition(|path| path.ends_with(" (deleted)"));
    // The kernel has followed the link by which a virtual environment is known. How it was called tells which it was.
    let called = encode(words.split(|&byte| byte == 0).next().unwrap_or_default());
    let called = if called.contains('/') { Some(disk::absolute(&called)) } else { disk::on_path(&called).next() };
    let in_packages = loaded.iter().filter(|path| path.contains("-packages/"));
    let by_packages = in_packages.filter_map(|path| Some(format!("{}/bin/python", path.rsplit_once("/lib/python")?.0)));
    let interpreter = called.into_iter().chain(by_packages).find(|path| disk::real(path) == program).unwrap_or(program);
    let choice = Choice { loaded: Some(loaded), ..Choice::new(interpreter, "that of the running process") };
    Ok(Adopted { choice, pid, deleted, started: started(&folder) })
}

impl Adopted {
    /// Keeps the frameworks that it has imported, if it has any, and notes what has changed under it.
    pub fn complete(&self, facts: &mut Facts) {
        let deleted = self.deleted.iter().filter_map(|path| path.strip_suffix(" (deleted)"));
        let files: Vec<&str> = self.choice.loaded.iter().flatten().map(String::as_str).chain(deleted.clone()).collect();
        let has = |name: FrameworkName, location: &str| {
            let folder =
                if name == FrameworkName::Jax { format!("{}/jaxlib", parent(location)) } else { location.into() };
            let folder = disk::real(&folder);
            files.iter().any(|file| is_inside(file, &folder) || is_inside(file, &format!("{folder}_core")))
        };
        let imported: Vec<&str> =
            facts.frameworks.iter().filter(|one| has(one.name, &one.location)).map(|one| one.name.module()).collect();
        facts.frameworks.retain(|one| {
            let runs_on = if let Build::Frontend { backend, .. } = &one.build { backend } else { one.name.module() };
            imported.is_empty() || imported.contains(&runs_on)
        });
        let site = facts.python.value().and_then(|python| python.site());
        let hooks = site
            .iter()
            .flat_map(|site| disk::children(site))
            .filter(|path| file_name(path).starts_with("gpuwhy-") && path.ends_with(".pth"));
        let is_newer = |path: &String| {
            fs::metadata(disk::path_of(path))
                .and_then(|found| found.modified())
                .is_ok_and(|time| self.started.is_some_and(|start| time > start))
        };
        let matters =
            |path: &&str| path.contains("-packages/") || gpuwhy_core::data::libraries::is_cuda(file_name(path));
        let outdated = deleted.filter(matters).map(str::to_owned).chain(hooks.filter(is_newer)).take(20).collect();
        facts.running = Some(Running { pid: self.pid, outdated });
    }
}
