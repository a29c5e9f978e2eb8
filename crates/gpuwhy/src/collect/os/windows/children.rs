//! The processes that gpuwhy starts.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output};
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::System::Diagnostics::Debug::{SEM_FAILCRITICALERRORS, SEM_NOGPFAULTERRORBOX, SetErrorMode};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, TerminateProcess};

use super::ffi::owned;

/// A job object that ends the process, and all that it starts, when it is closed. A crash in it shows no dialog.
fn job_for(child: &Child) -> Option<OwnedHandle> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags =
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
    // SAFETY: the job's handle is new, the child's is open, and `limits` has the stated size.
    unsafe {
        let job = owned(CreateJobObjectW(null(), null())).ok()?;
        let (handle, size) = (job.as_raw_handle(), size_of_val(&limits) as u32);
        SetInformationJobObject(handle, JobObjectExtendedLimitInformation, (&raw const limits).cast(), size);
        (AssignProcessToJobObject(handle, child.as_raw_handle()) != 0).then_some(job)
    }
}

/// A helper that Ctrl-C does not reach, and that ends when we end.
pub struct Tied {
    pub child: Child,
    job: Option<OwnedHandle>,
}

impl Tied {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn().map(|child| Self { job: job_for(&child), child })
    }

    /// Ends it, with whatever it started.
    pub fn kill(&self) {
        // SAFETY: both handles are open.
        unsafe {
            match &self.job {
                Some(job) => TerminateJobObject(job.as_raw_handle(), 1),
                None => TerminateProcess(self.child.as_raw_handle(), 1),
            };
        }
    }
}

/// The C runtime's signals for Ctrl-C and Ctrl-Break.
pub fn ending_signals() -> Vec<i32> {
    vec![signal_hook::consts::SIGINT, signal_hook::consts::SIGBREAK]
}

/// Runs a program to its end, or to ours, or until `must_stop`.
pub fn output_while_we_live(command: &mut Command, must_stop: fn() -> bool) -> io::Result<Output> {
    let child = command.spawn()?;
    let job = job_for(&child);
    let waiter = std::thread::spawn(|| child.wait_with_output());
    while !waiter.is_finished() && !must_stop() {
        std::thread::sleep(Duration::from_millis(10));
    }
    // Closing the job ends what is left of it.
    drop(job);
    waiter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Its output and its errors.
pub fn pipes_of(child: &mut Child) -> [Option<Pipe>; 2] {
    [child.stdout.take().map(|pipe| Box::new(pipe) as Pipe), child.stderr.take().map(|pipe| Box::new(pipe) as Pipe)]
}

pub trait Readable: io::Read + AsRawHandle {}
impl<T: io::Read + AsRawHandle> Readable for T {}
type Pipe = Box<dyn Readable>;

/// Which pipes can be read without waiting, after a wait of at most `pause`. One that is closed gives an error here.
pub fn readable(pipes: &[Option<Pipe>; 2], pause: Duration) -> [bool; 2] {
    let is_ready = |pipe: &Pipe| {
        let mut waiting = 0;
        // SAFETY: the handle is open, and nothing is asked for but the count.
        unsafe {
            PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut waiting, null_mut()) == 0 || waiting > 0
        }
    };
    let ready = pipes.each_ref().map(|pipe| pipe.as_ref().is_some_and(is_ready));
    if !ready.contains(&true) {
        std::thread::sleep(pause.min(Duration::from_millis(2)));
    }
    ready
}

pub fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}

/// What to start for the first word of a command: as a shell would, from `PATH`, and also a batch file.
pub fn program_for(word: &OsStr) -> OsString {
    let bare = Path::new(word).components().count() == 1;
    let path = if bare { std::env::var_os("PATH").unwrap_or_default() } else { OsString::new() };
    let folders = std::env::split_paths(&path).chain([PathBuf::from(".")]);
    let with = |ending: &str| [word, ending.as_ref()].into_iter().collect::<OsString>();
    let own = Path::new(word).extension().unwrap_or_default();
    let has_ending = ["exe", "com", "bat", "cmd"].iter().any(|ending| own.eq_ignore_ascii_case(ending));
    let endings: &[&str] = if has_ending { &[""] } else { &[".com", ".exe", ".bat", ".cmd"] };
    let mut candidates = folders.flat_map(|folder| endings.iter().map(move |ending| folder.join(with(ending))));
    let is_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| !found.is_dir());
    candidates.find(is_file).map_or(word.to_owned(), Into::into)
}

/// # Safety
/// Loading runs the library's own start-up code.
pub unsafe fn load_library(path: &OsStr) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the caller's promise. The mode keeps a damaged file from bringing up a dialog.
    unsafe {
        SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
        libloading::Library::new(path)
    }
}
