//! Getting a copy of a job's error output in the way that changes least for it.
//!
//! A file is left to the job, and read back. A pipe gets a pipe in its place, and a terminal a terminal. Where standard
//! output goes to the same place it takes the same way, so that the two stay in order.

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::fs::{FileType, OFlags, fstat};
use rustix::pty::{self, OpenptFlags};
use rustix::stdio::{stderr, stdout};
use rustix::termios::{self, OptionalActions, OutputModes};

use super::relay;
use crate::collect::disk;
use crate::job::os::excerpt;
use crate::job::os::types::RelayEvent;

pub struct Capture {
    socket: UnixStream,
    /// Where the job's output starts in the file that it goes to.
    offset: Option<u64>,
}

/// The end that the relay reads, and the end that the job writes to.
fn pseudo_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC)?;
    pty::unlockpt(&master)?;
    let name = pty::ptsname(&master, Vec::new())?;
    let slave = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, rustix::fs::Mode::empty())?;
    let mut modes = termios::tcgetattr(stderr())?;
    // The real terminal turns line feeds into its own, and that must happen only once.
    modes.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&slave, OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&slave, termios::tcgetwinsize(stderr())?)?;
    Ok((master, slave))
}

impl Capture {
    /// Changes `job` only once nothing can fail any more. The relay is started even if `wanted` is false, for the
    /// signals that it reports.
    pub fn start(job: &mut Command, wanted: bool, deliver: impl Fn(RelayEvent) + Send + 'static) -> io::Result<Self> {
        let errors = fstat(stderr())?;
        let is_file = FileType::from_raw_mode(errors.st_mode) == FileType::RegularFile;
        let ends = if is_file || !wanted {
            None
        } else if termios::isatty(stderr()) {
            pseudo_terminal().ok()
        } else {
            Some(io::pipe().map(|(read, write)| (read.into(), write.into()))?)
        };
        let together = fstat(stdout()).is_ok_and(|out| (out.st_dev, out.st_ino) == (errors.st_dev, errors.st_ino));
        let (source, sink) = ends.unzip();
        let second = if together { sink.as_ref().map(OwnedFd::try_clone).transpose()? } else { None };
        let (socket, theirs) = UnixStream::pair()?;
        let listening = socket.try_clone()?;
        let mut helper = Command::new(disk::path_of(&disk::own_program()));
        helper.arg0("output-relay").arg(relay::HELPER).stdin(source.map_or(Stdio::null(), Stdio::from));
        helper.stdout(OwnedFd::from(theirs)).spawn()?;
        std::thread::Builder::new()
            .spawn(move || deliver(RelayEvent::Output(listen(listening, &deliver).unwrap_or_default())))?;
        sink.map(|sink| job.stderr(sink));
        second.map(|second| job.stdout(second));
        Ok(Self { socket, offset: (is_file && wanted).then_some(errors.st_size as u64) })
    }

    /// Why a failed job's output could not be read, where the user can change that.
    pub fn obstacle(&self) -> Option<&'static str> {
        None
    }

    /// Asks the relay for its `RelayEvent::Output`.
    pub fn finish(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }

    /// The start and the end of what the job wrote, if that went to a file.
    pub fn read_back(&self) -> Option<Vec<u8>> {
        excerpt::of_file(File::open("/proc/self/fd/2").ok()?, self.offset?)
    }
}

fn listen(mut socket: UnixStream, deliver: &impl Fn(RelayEvent)) -> io::Result<Vec<u8>> {
    let (mut kind, mut length) = ([0], [0; 4]);
    while socket.read_exact(&mut kind).map(|()| kind[0] != relay::OUTPUT)? {
        deliver(RelayEvent::Signal(kind[0].into()));
    }
    socket.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    socket.take(u32::from_le_bytes(length).into()).read_to_end(&mut bytes).map(|_| bytes)
}
