//! Ctrl-C, `kill` and a closed terminal. While an environment is being changed they are only noted, so that the fix can
//! roll back before it ends.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::collect::os;

/// The signal that has come, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

pub fn catch() -> io::Result<()> {
    for signal in os::ending_signals() {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)?;
    }
    Ok(())
}

pub fn has_come() -> bool {
    SIGNAL.load(Ordering::SeqCst) != 0
}

pub fn check() -> io::Result<()> {
    if has_come() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
}

/// Waits for work that changes nothing. `None` if a signal comes first; the work then ends with the process.
pub fn unless_interrupted<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()));
    while !has_come() {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Err(RecvTimeoutError::Timeout) => {}
            result => return result.ok(),
        }
    }
    None
}

/// Ends the process as the signal would have, so that a shell's loop stops. On Windows, gives the exit code.
pub fn pass_on() -> u8 {
    let signal = SIGNAL.load(Ordering::SeqCst) as u8;
    if cfg!(unix) {
        let _ = signal_hook::low_level::emulate_default_handler(signal.into());
    }
    128 + signal
}
