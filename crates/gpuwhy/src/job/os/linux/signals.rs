//! Catching and sending signals, and making the job's end ours.
//!
//! Signals are blocked and waited for, so how each is handled stays as we inherited it, and the job inherits the same.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use libc::{SIG_BLOCK, SIG_SETMASK, SIG_UNBLOCK, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, sigset_t};
pub use libc::{SIGKILL, SIGTERM};
use rustix::process::{self, Resource, Rlimit};

/// The signals by which a user or a scheduler asks a program to end.
const ENDING: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];

fn set_of(signals: &[i32]) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the first call fills the set in.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), *signal);
        }
        set.assume_init()
    }
}

/// All signals but those that are about our own children and our own pauses.
fn for_the_job() -> sigset_t {
    let mut set = set_of(&[]);
    // SAFETY: the set is valid.
    unsafe {
        libc::sigfillset(&mut set);
        libc::sigdelset(&mut set, SIGCHLD);
        libc::sigdelset(&mut set, SIGCONT);
    }
    set
}

/// Changes this thread's mask, and gives the old one.
fn mask(how: i32, set: &sigset_t) -> sigset_t {
    let mut old = set_of(&[]);
    // SAFETY: both sets are valid.
    unsafe { libc::pthread_sigmask(how, set, &mut old) };
    old
}

/// Blocks signals for `catch`, in this thread and in every thread and helper that it starts. `job` is spared that.
pub fn block(job: &mut Command) {
    let inherited = mask(SIG_BLOCK, &for_the_job());
    // SAFETY: the closure makes one system call.
    unsafe {
        job.pre_exec(move || {
            mask(SIG_SETMASK, &inherited);
            Ok(())
        });
    }
}

/// Hands over each signal that is blocked, on a thread of its own.
pub fn catch(deliver: impl Fn(i32) + Send + 'static) -> io::Result<()> {
    let wait = move || {
        let (set, mut signal) = (for_the_job(), 0);
        // SAFETY: both are valid.
        while unsafe { libc::sigwait(&set, &mut signal) } == 0 {
            deliver(signal);
        }
    };
    std::thread::Builder::new().spawn(wait).map(drop)
}

/// With the job over, the user can end us as any other program.
pub fn unblock() {
    mask(SIG_UNBLOCK, &set_of(&ENDING));
}

pub fn asks_to_end(signal: i32) -> bool {
    ENDING.contains(&signal)
}

/// Has a signal do to us what it would have done, had it not been blocked.
pub fn raise_unblocked(signal: i32) {
    let before = mask(SIG_UNBLOCK, &set_of(&[signal]));
    // SAFETY: it takes any number.
    unsafe { libc::raise(signal) };
    mask(SIG_SETMASK, &before);
}

pub fn send(pid: u32, signal: i32) {
    if let Ok(pid @ 1..) = i32::try_from(pid) {
        // SAFETY: it takes any numbers.
        unsafe { libc::kill(pid, signal) };
    }
}

/// Whether the job has left our process group for one of its own, as `timeout` does.
pub fn leads_group(job: u32) -> bool {
    // SAFETY: it takes any number.
    i32::try_from(job).is_ok_and(|job| unsafe { libc::getpgid(job) } == job)
}

/// Passes on a signal for our whole group, to a job that has missed it by having its own.
pub fn send_to_own_group(job: u32, signal: i32) {
    if leads_group(job) {
        // SAFETY: it takes any numbers.
        unsafe { libc::killpg(job.cast_signed(), signal) };
    }
}

/// Starts a helper that goes on after us and after the terminal.
pub fn detach(helper: &mut Command) -> io::Result<()> {
    let none = set_of(&[]);
    // SAFETY: the closure makes two system calls.
    unsafe {
        helper.pre_exec(move || {
            mask(SIG_SETMASK, &none);
            process::setsid().map(drop).map_err(Into::into)
        });
    }
    helper.spawn().map(drop)
}

/// The job's exit code. If a signal ended the job it ends us too, so that a shell's loop stops as it would have.
pub fn end_like(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else { return status.code().unwrap_or(1) as u8 };
    let _ = process::setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    raise_unblocked(signal);
    128 + signal as u8
}
