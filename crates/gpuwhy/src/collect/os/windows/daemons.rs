//! Servers among the user's processes.

use std::time::SystemTime;

use super::processes;
use crate::collect::disk;
use crate::collect::os::daemon::Daemon;

/// The processes of a program whose first argument is one of `commands`.
pub fn find(program: &str, commands: &[&str]) -> Vec<Daemon> {
    let is_named =
        |pid: &u32| processes::name(*pid).is_some_and(|name| name.eq_ignore_ascii_case(&format!("{program}.exe")));
    let is_server = |pid: &u32| match processes::words(*pid).as_slice() {
        // Wine tells no command lines. A runner has the server for its parent.
        [] => !processes::parent(*pid).is_some_and(|parent| is_named(&parent)),
        [_, command, ..] => commands.contains(&command.as_str()),
        [_] => false,
    };
    let daemon = |pid| {
        let living = processes::living(pid).ok()?;
        // Only a server that its app has started writes there.
        let has_app = processes::parent(pid).and_then(processes::name).is_some_and(|name| name.starts_with(program));
        let log =
            disk::variable("LOCALAPPDATA").filter(|_| has_app).map(|folder| format!("{folder}/{program}/server.log"));
        let (program, variables) = (Some(living.program), Some(living.variables));
        Some(Daemon { pid, program, variables, started: living.started, log, ..Daemon::default() })
    };
    processes::all().into_iter().filter(is_named).filter(is_server).filter_map(daemon).collect()
}

/// Whether one of these processes has loaded a library with this in its name. `None` if that cannot be seen.
pub fn has_loaded(pids: &[u32], name: &str) -> Option<bool> {
    let all: Vec<Vec<String>> = pids.iter().map(|pid| processes::modules(*pid)).collect();
    let is_seen = !all.is_empty() && all.iter().all(|paths| !paths.is_empty());
    is_seen.then(|| all.concat().iter().any(|path| path.to_lowercase().contains(name)))
}

/// When a file came to be where it is.
pub fn installed_at(path: &str) -> Option<SystemTime> {
    disk::path_of(path).metadata().ok()?.created().ok()
}
