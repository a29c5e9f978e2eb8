//! Job control for a job that has made a process group of its own.
//!
//! A shell gives the terminal to the group that we lead. Without us the job would lead it, so we hand the terminal
//! over, and when Ctrl-Z stops it we stop too, since the shell sees only us.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::Duration;

use libc::{SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU};
use rustix::process::{self, Pid, Signal};
use rustix::stdio::stdin;
use rustix::termios::{self, Winsize};

use super::inspect::is_stopped;
use super::signals::{leads_group, raise_unblocked, send_to_own_group};

pub struct Terminal {
    job: u32,
    may_hand_over: bool,
    handed_over: bool,
    stopping: bool,
    size: Option<Winsize>,
}

/// The process group that has our controlling terminal. It is 0 if it lies outside our PID namespace.
pub fn foreground(terminal: BorrowedFd) -> Option<u32> {
    // SAFETY: the descriptor is open.
    u32::try_from(unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) }).ok()
}

impl Terminal {
    pub fn new(job: u32) -> Self {
        let may_hand_over = leads_group(std::process::id()) && foreground(stdin()).is_some();
        Self { job, may_hand_over, handed_over: false, stopping: false, size: termios::tcgetwinsize(stdin()).ok() }
    }

    /// How soon `follow` has to be called again. A job that makes a group mostly does so as it starts.
    pub fn pause(&self, elapsed: Duration) -> Duration {
        match (self.may_hand_over, self.handed_over) {
            (false, _) => Duration::MAX,
            (true, false) if elapsed < Duration::from_secs(1) => Duration::from_millis(10),
            (true, false) => Duration::from_millis(500),
            (true, true) => Duration::from_millis(100),
        }
    }

    pub fn follow(&mut self) {
        self.hand_over();
        if !self.handed_over {
            return;
        }
        if is_stopped(self.job) {
            // The rest of our pipeline stops with us. We get the signal too, and `stop_for` goes on from there.
            if !std::mem::replace(&mut self.stopping, true) {
                let _ = process::kill_current_process_group(Signal::TSTP);
            }
            return;
        }
        // The relay has to hear of a new size, and only the group that has the terminal is told.
        let size = termios::tcgetwinsize(stdin()).ok();
        if std::mem::replace(&mut self.size, size) != size {
            let _ = process::kill_current_process_group(Signal::WINCH);
        }
    }

    fn hand_over(&mut self) {
        let has_it = || foreground(stdin()) == Some(std::process::id());
        if self.may_hand_over && !self.handed_over && leads_group(self.job) && has_it() {
            self.handed_over =
                Pid::from_raw(self.job.cast_signed()).is_some_and(|job| termios::tcsetpgrp(stdin(), job).is_ok());
            // It may have been stopped already for reading.
            send_to_own_group(self.job, SIGCONT);
        }
    }

    fn take_back(&mut self) {
        let job_has_it = foreground(stdin()) == Some(self.job);
        if std::mem::take(&mut self.handed_over) && job_has_it {
            let _ = termios::tcsetpgrp(stdin(), process::getpid());
        }
    }

    /// Deals with a signal that stops a process, and returns when we go on. Gives false for any other signal.
    pub fn stop_for(&mut self, signal: i32) -> bool {
        if ![SIGTSTP, SIGTTIN, SIGTTOU].contains(&signal) {
            return false;
        }
        if self.handed_over && signal != SIGTSTP {
            // Another program of our pipeline, such as a pager, needs the terminal.
            self.take_back();
            self.may_hand_over = false;
            let _ = process::kill_current_process_group(Signal::CONT);
            return true;
        }
        self.take_back();
        send_to_own_group(self.job, signal);
        raise_unblocked(signal);
        self.stopping = false;
        self.hand_over();
        send_to_own_group(self.job, SIGCONT);
        true
    }

    pub fn end(&mut self) {
        self.take_back();
        self.may_hand_over = false;
    }
}
