//! What `/proc` shows of one process of a job.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use gpuwhy_core::facts::{Contact, KFD};

use crate::collect::disk;
use crate::job::os::types::{Handles, Status};

/// Flags of `/proc/PID/stat`. Source: the kernel's `sched.h`.
const EXITING: u64 = 0x4;
const FORKED_WITHOUT_EXEC: u64 = 0x40;
/// Listing the GPUs maps this much of each one's device file, and of `nvidiactl`. A context maps megabytes of both.
const DOORBELL_BYTES: u64 = 64 << 10;
const CONTROL_BYTES: u64 = 4 << 10;
/// The device files of WSL, of Jetson and of AMD's GPUs.
const UNLISTED_DEVICES: [&str; 5] = ["/dev/dxg", "/dev/nvmap", "/dev/nvgpu", "/dev/nvhost", "/dev/kfd"];
const TCP_ESTABLISHED: &str = "01";
const TCP_LISTENING: &str = "0A";

/// The program's name in `/proc/PID/stat`, which can hold spaces and brackets, and the fields after it.
fn stat(pid: u32) -> Option<(String, String)> {
    let text = disk::read(&format!("/proc/{pid}/stat"))?;
    let (name, fields) = text.split_once('(')?.1.rsplit_once(") ")?;
    Some((name.to_owned(), fields.to_owned()))
}

pub fn is_stopped(pid: u32) -> bool {
    stat(pid).is_some_and(|(_, fields)| fields.starts_with('T'))
}

/// `None` once the process has ended.
pub fn status(pid: u32) -> Option<Status> {
    let (name, fields) = stat(pid)?;
    let fields: Vec<&str> = fields.split(' ').collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    // Times are in hundredths of a second.
    let time = |index: usize| Some(Duration::from_millis((number(index)? + number(index + 1)?) * 10));
    let (flags, threads) = (number(6)?, number(17)?);
    if flags & EXITING != 0 && threads <= 1 {
        return None;
    }
    Some(Status {
        name,
        is_running: fields[0] == "R",
        is_fork: flags & FORKED_WITHOUT_EXEC != 0,
        own_time: time(11)?,
        childrens_time: time(13)?,
        size: number(20),
    })
}

/// `None` if we may not look.
pub fn handles(pid: u32) -> Option<Handles> {
    let (mut handles, mut has_render_node, mut has_kfd) = (Handles::default(), false, false);
    for entry in fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten() {
        let Ok(target) = fs::read_link(entry.path()).map(disk::text_of) else { continue };
        if UNLISTED_DEVICES.iter().any(|device| target.starts_with(device)) {
            handles.contact = Contact::Context;
        } else if target.starts_with("/dev/nvidia") {
            handles.contact = handles.contact.max(Contact::Open);
        }
        has_render_node |= target.starts_with("/dev/dri/renderD");
        has_kfd |= target == KFD;
        // A service's own output can be a socket.
        let is_standard = ["0", "1", "2"].iter().any(|number| entry.file_name() == *number);
        if !is_standard && let Some(inode) = target.strip_prefix("socket:[") {
            handles.sockets.extend(inode.trim_end_matches(']').parse::<u64>());
        }
    }
    Some(Handles { uses_render_node: has_render_node && !has_kfd, ..handles })
}

/// How far a process's mappings show it to have got with the driver.
pub fn contact(pid: u32) -> Contact {
    let maps = disk::bytes(&format!("/proc/{pid}/maps"), 64 << 20).unwrap_or_default();
    String::from_utf8_lossy(&maps).lines().map(contact_of_mapping).max().unwrap_or_default()
}

fn contact_of_mapping(line: &str) -> Contact {
    let Some((_, device)) = line.split_once(" /dev/nvidia") else {
        return if line.contains("/libcuda.so") { Contact::Library } else { Contact::None };
    };
    let address = |text: &str| u64::from_str_radix(text, 16).unwrap_or(0);
    let (from, to) = line.split(' ').next().and_then(|range| range.split_once('-')).unwrap_or_default();
    let bytes = address(to).saturating_sub(address(from));
    let is_doorbell = device.parse::<u32>().is_ok() && bytes == DOORBELL_BYTES;
    if is_doorbell || (device == "ctl" && bytes == CONTROL_BYTES) { Contact::Open } else { Contact::Context }
}

/// A row of `/proc/PID/net/tcp`.
struct Socket<'a> {
    inode: u64,
    state: &'a str,
    local: &'a str,
    remote: &'a str,
}

/// Of the job's sockets, the TCP connections that it has made to something outside itself. `pid` holds one of them.
pub fn outgoing(pid: u32, sockets: &HashSet<u64>) -> HashSet<u64> {
    let read = |name| disk::bytes(&format!("/proc/{pid}/net/{name}"), 16 << 20).unwrap_or_default();
    let table = String::from_utf8_lossy(&[read("tcp"), read("tcp6")].concat()).into_owned();
    let port = |address: &str| address.rsplit(':').next().map(str::to_owned);
    let mut own = Vec::new();
    for line in table.lines() {
        if let [_, local, remote, state, _, _, _, _, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            && let Some(inode) = inode.parse().ok().filter(|inode| sockets.contains(inode))
        {
            own.push(Socket { inode, state, local, remote });
        }
    }
    let served: Vec<_> = own.iter().filter(|tcp| tcp.state == TCP_LISTENING).map(|tcp| port(tcp.local)).collect();
    let is_served = |address: &str| served.contains(&port(address));
    let is_own_end = |address: &str| is_served(address) || own.iter().any(|tcp| tcp.local == address);
    let leads_out = |tcp: &&Socket| tcp.state == TCP_ESTABLISHED && !is_served(tcp.local) && !is_own_end(tcp.remote);
    own.iter().filter(leads_out).map(|tcp| tcp.inode).collect()
}

/// What tells our root folder from a container's, as the hook writes it.
pub fn root_identity() -> String {
    fs::metadata("/").map(|root| format!("{}:{}", root.dev(), root.ino())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_more_than_listing_maps_is_a_context() {
        let of = |range, path| contact_of_mapping(&format!("{range} rw-s 00000000 00:05 977      {path}"));
        assert_eq!(of("7f0000000000-7f0000010000", "/dev/nvidia3"), Contact::Open);
        assert_eq!(of("7f0000000000-7f0000001000", "/dev/nvidiactl"), Contact::Open);
        assert_eq!(of("200400000-203c00000", "/dev/nvidiactl"), Contact::Context);
        assert_eq!(of("200200000-200400000", "/dev/nvidia3"), Contact::Context);
        assert_eq!(of("7f0000000000-7f0000010000", "/dev/nvidia-uvm"), Contact::Context);
        assert_eq!(of("7f0000000000-7f0000010000", "/usr/lib/libcuda.so.580.65.06"), Contact::Library);
        assert_eq!(of("7f0000000000-7f0000010000", "/home/dev/nvidia/libcudart.so.12"), Contact::None);
    }
}
