//! Getting a copy of a job's error output in the way that changes least for it.
//!
//! A file is left to the job, and read back. A pipe gets a pipe in its place. A console is left alone: a pipe there
//! would cost the job its colours and its progress bars.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::windows::io::{AsHandle, AsRawHandle, FromRawHandle};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{CompareObjectHandles, GENERIC_READ, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_TYPE_DISK, FILE_TYPE_PIPE, GetFileType, ReOpenFile,
};

use super::relay;
use crate::collect::{disk, os};
use crate::job::os::excerpt::{self, Excerpt};
use crate::job::os::types::RelayEvent;

/// How long the output is waited for, when what the job left behind still has it open.
const LINGER: Duration = Duration::from_millis(300);

pub struct Capture {
    ended: Arc<AtomicBool>,
    /// Where the job's output starts in the file that it goes to.
    offset: Option<u64>,
    console: bool,
}

impl Capture {
    /// Changes `job` only once nothing can fail any more.
    pub fn start(job: &mut Command, wanted: bool, deliver: impl Fn(RelayEvent) + Send + 'static) -> io::Result<Self> {
        let (out, errors) = (io::stdout(), io::stderr());
        // SAFETY: it takes any handle.
        let kind = unsafe { GetFileType(errors.as_raw_handle()) };
        // SAFETY: it takes any handles.
        let together = unsafe { CompareObjectHandles(out.as_raw_handle(), errors.as_raw_handle()) != 0 };
        let length = || Some(File::from(errors.as_handle().try_clone_to_owned().ok()?).metadata().ok()?.len());
        let offset = (wanted && kind == FILE_TYPE_DISK).then(length).flatten();
        let capture = Self { ended: Arc::default(), offset, console: wanted && errors.is_terminal() };
        if !wanted || kind != FILE_TYPE_PIPE || capture.console {
            deliver(RelayEvent::Output(Vec::new()));
            return Ok(capture);
        }
        let (source, sink) = io::pipe()?;
        let second = together.then(|| sink.try_clone()).transpose()?;
        let mut helper = Command::new(disk::path_of(&disk::own_program()));
        let mut helper = helper.arg(relay::HELPER).stdin(source).stdout(Stdio::piped()).spawn()?;
        let ended = Arc::clone(&capture.ended);
        std::thread::Builder::new().spawn(move || {
            let (mut pipes, mut kept, mut buffer, mut deadline) =
                (os::pipes_of(&mut helper), Excerpt::default(), vec![0; 64 << 10], None);
            while deadline.is_none_or(|deadline| Instant::now() < deadline) {
                if os::readable(&pipes, LINGER)[0] {
                    let Some(Ok(count @ 1..)) = pipes[0].as_mut().map(|pipe| pipe.read(&mut buffer)) else { break };
                    kept.add(&buffer[..count]);
                }
                deadline = deadline.or_else(|| ended.load(Ordering::Relaxed).then(|| Instant::now() + LINGER));
            }
            deliver(RelayEvent::Output(kept.bytes()));
        })?;
        job.stderr(sink);
        second.map(|second| job.stdout(second));
        Ok(capture)
    }

    /// Why a failed job's output could not be read, where the user can change that.
    pub fn obstacle(&self) -> Option<&'static str> {
        self.console.then_some(
            "its errors went to the console, where gpuwhy cannot read them; add `2> errors.txt` to have them explained",
        )
    }

    /// Asks for the `RelayEvent::Output`.
    pub fn finish(&self) {
        self.ended.store(true, Ordering::Relaxed);
    }

    /// The start and the end of what the job wrote, if that went to a file.
    pub fn read_back(&self) -> Option<Vec<u8>> {
        let (offset, shared) = (self.offset?, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
        // SAFETY: the handle that it gives is new.
        let file = unsafe {
            let handle = ReOpenFile(io::stderr().as_raw_handle(), GENERIC_READ, shared, 0);
            (handle != INVALID_HANDLE_VALUE).then(|| File::from_raw_handle(handle))?
        };
        excerpt::of_file(file, offset)
    }
}
