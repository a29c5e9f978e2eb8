//! Windows has no signals. The console gives Ctrl-C to the job itself, so we only have to outlive it.

use std::os::windows::process::CommandExt;
use std::process::{Command, ExitStatus};

use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::DETACHED_PROCESS;

use crate::collect::os::processes;

/// Both end a process at once: there is no way to ask one that has no window.
pub const SIGTERM: i32 = 15;
pub const SIGKILL: i32 = 9;

pub fn block(_: &mut Command) {}

pub fn unblock() {}

pub fn asks_to_end(_: i32) -> bool {
    false
}

pub fn send_to_own_group(_: u32, _: i32) {}

/// Starts a helper that goes on after us and after the console.
pub fn detach(helper: &mut Command) -> std::io::Result<()> {
    helper.creation_flags(DETACHED_PROCESS).spawn().map(drop)
}

/// A handler, because the job would inherit an order to ignore Ctrl-C.
pub fn catch(_: impl Fn(i32)) -> std::io::Result<()> {
    extern "system" fn handle(event: u32) -> i32 {
        i32::from(event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT)
    }
    // SAFETY: the handler touches nothing.
    (unsafe { SetConsoleCtrlHandler(Some(handle), 1) } != 0).then_some(()).ok_or_else(std::io::Error::last_os_error)
}

pub fn send(pid: u32, _: i32) {
    processes::end(pid);
}

/// The job's exit code, which has 32 bits here.
pub fn end_like(status: ExitStatus) -> u8 {
    let code = status.code().unwrap_or(1);
    u8::try_from(code).unwrap_or_else(|_| std::process::exit(code))
}
