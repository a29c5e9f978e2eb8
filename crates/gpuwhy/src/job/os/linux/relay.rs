//! A helper process that passes a job's error output on, and keeps its start and its end for `explain`.
//!
//! It reads its standard input and writes to its standard error. It ends when the job's output does, and so goes on
//! if gpuwhy dies. Its standard output is a socket to gpuwhy, over which it also reports each signal that it gets: one
//! that reaches it was sent to the whole process group. It starts with every signal blocked.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{self, OptionalActions, Termios};

use super::{signals, terminal};
use crate::collect::os::processes;
use crate::job::os::excerpt::Excerpt;

pub const HELPER: &str = "--relay-output-in-this-process";
/// In place of a signal's number: the kept output follows, after its length.
pub const OUTPUT: u8 = 0;

fn duplicate(fd: BorrowedFd) -> File {
    fd.try_clone_to_owned().map_or_else(|_| std::process::exit(1), File::from)
}

/// Whether the terminal is ours or our job's now. In the background its modes are another program's.
fn is_in_foreground() -> bool {
    let Some(group) = terminal::foreground(stderr()) else { return true };
    // SAFETY: it only returns a number.
    let own = unsafe { libc::getpgrp() }.cast_unsigned();
    group == own || processes::parent(group) == Some(std::os::unix::process::parent_id())
}

/// The modes that a full-screen program sets on its output have to reach the terminal that it reads from.
fn copy_modes(last: &mut Termios) {
    if let (Ok(now), Ok(mut real)) = (termios::tcgetattr(stdin()), termios::tcgetattr(stderr()))
        && (now.input_modes != last.input_modes || now.local_modes != last.local_modes)
        && is_in_foreground()
    {
        (real.input_modes, real.local_modes, real.special_codes) =
            (now.input_modes, now.local_modes, now.special_codes.clone());
        let _ = termios::tcsetattr(stderr(), OptionalActions::Now, &real);
        *last = now;
    }
}

fn copy_size() {
    if let (Ok(real), Ok(ours)) = (termios::tcgetwinsize(stderr()), termios::tcgetwinsize(stdin()))
        && real != ours
        && termios::tcsetwinsize(stdin(), real).is_ok()
    {
        // The job had the same signal, and may have asked for the size before it was copied.
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::WINCH);
    }
}

fn is_ready(fd: BorrowedFd, flags: PollFlags, wait: Option<&Timespec>) -> bool {
    poll(&mut [PollFd::from_borrowed_fd(fd, flags)], wait).is_ok_and(|count| count > 0)
}

/// Another program can have made the terminal non-blocking.
fn write_all(mut out: &File, mut bytes: &[u8]) -> std::io::Result<()> {
    while !bytes.is_empty() {
        match out.write(bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => drop(is_ready(out.as_fd(), PollFlags::OUT, None)),
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

struct Relay {
    source: File,
    out: File,
    buffer: Vec<u8>,
    kept: Excerpt,
    modes: Option<Termios>,
    open: bool,
}

impl Relay {
    fn pass_on(&mut self) {
        match self.source.read(&mut self.buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            // A terminal without a writer gives an error.
            Ok(0) | Err(_) => self.open = false,
            Ok(count) => {
                self.modes.iter_mut().for_each(copy_modes);
                self.kept.add(&self.buffer[..count]);
                if write_all(&self.out, &self.buffer[..count]).is_err() {
                    // The reader has gone, and the job is to learn of it.
                    std::process::exit(0);
                }
            }
        }
    }
}

pub fn serve() -> ! {
    // `pkill gpuwhy` must not take the job's output with it.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"output-relay");
    let socket = &*Box::leak(Box::new(Mutex::new(duplicate(stdout()))));
    let send = |bytes: &[u8]| drop(socket.lock().map(|mut socket| socket.write_all(bytes)));
    let _ = signals::catch(move |signal| {
        send(&[signal as u8]);
        if signal == libc::SIGWINCH {
            copy_size();
        }
    });
    let modes = termios::tcgetattr(stdin()).ok();
    let (source, out) = (duplicate(stdin()), duplicate(stderr()));
    let mut relay = Relay { source, out, buffer: vec![0; 64 << 10], kept: Excerpt::default(), modes, open: true };
    let mut asked = false;
    while relay.open || !asked {
        let watched = [(stdin(), relay.open), (stdout(), !asked)];
        let mut fds: Vec<PollFd> =
            watched.iter().filter(|(_, on)| *on).map(|(fd, _)| PollFd::from_borrowed_fd(*fd, PollFlags::IN)).collect();
        let _ = poll(&mut fds, None);
        if !asked && fds.last().is_some_and(|fd| !fd.revents().is_empty()) {
            // The job has ended. What it left behind may go on writing, so only what is waiting now comes first.
            for _ in 0..64 {
                if relay.open && is_ready(stdin(), PollFlags::IN, Some(&Timespec::default())) {
                    relay.pass_on();
                }
            }
            relay.modes.iter_mut().for_each(copy_modes);
            let kept = relay.kept.bytes();
            send(&[&[OUTPUT], &(kept.len() as u32).to_le_bytes()[..], &kept].concat());
            asked = true;
        } else if relay.open && !fds[0].revents().is_empty() {
            relay.pass_on();
        }
    }
    std::process::exit(0)
}
