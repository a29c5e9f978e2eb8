//! What Windows shows of one process of a job. It has no device files, and sockets are not looked at.

use std::collections::HashSet;
use std::time::Duration;

use gpuwhy_core::facts::Contact;

use crate::collect::os::processes;
use crate::job::os::types::{Handles, Status};

/// `None` once it has ended.
pub fn status(pid: u32) -> Option<Status> {
    let name = processes::name(pid)?;
    processes::is_alive(pid).then(|| Status {
        name: name.trim_end_matches(".exe").to_owned(),
        is_running: false,
        is_fork: false,
        own_time: processes::time_used(pid).unwrap_or_default(),
        childrens_time: Duration::ZERO,
        size: None,
    })
}

/// `None` if we may not look.
pub fn handles(pid: u32) -> Option<Handles> {
    processes::program(pid).map(|_| Handles::default())
}

pub fn contact(pid: u32) -> Contact {
    if processes::has_driver(pid) { Contact::Library } else { Contact::None }
}

pub fn outgoing(_: u32, _: &HashSet<u64>) -> HashSet<u64> {
    HashSet::new()
}

pub fn root_identity() -> String {
    String::new()
}
