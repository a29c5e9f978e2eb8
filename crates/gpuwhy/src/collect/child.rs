//! Running a program that may hang, crash or never stop printing.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use log::debug;

use super::disk;
use super::os::{self, Tied};

const LARGEST_OUTPUT: usize = 4 << 20;

pub enum End {
    /// It printed the closing mark, and was not waited for.
    Finished,
    Exited(ExitStatus),
    TimedOut,
    Flooded,
}

impl End {
    /// How the program ended, in words that read on from "it".
    pub fn describe(&self, limit: Duration) -> String {
        match self {
            Self::Finished => "finished".into(),
            Self::Exited(status) => match (os::signal_of(*status), status.code().unwrap_or_default()) {
                (Some(signal), _) => format!("was killed by signal {signal}"),
                // Windows's codes for a crash are known by their hexadecimal form.
                (None, code @ ..0) => format!("crashed with status {code:#X}"),
                (None, code) => format!("exited with status {code}"),
            },
            Self::TimedOut => {
                format!("did not finish within {} seconds (`--timeout` sets the limit)", limit.as_secs_f64())
            }
            Self::Flooded => "kept printing".into(),
        }
    }
}

pub struct Output {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub end: End,
}

/// Runs until the program exits, its output ends in `closing`, or the time is up. Whatever it started ends with it.
pub fn run(command: Command, limit: Duration, closing: Option<&[u8]>) -> io::Result<Output> {
    follow(command, limit, closing, &mut |_| {})
}

/// The same, and `progress` sees the output so far whenever there is more.
pub fn follow(
    mut command: Command,
    limit: Duration,
    closing: Option<&[u8]>,
    progress: &mut dyn FnMut(&[u8]),
) -> io::Result<Output> {
    // The log gets no argument, variable or output, since any of them may hold a secret.
    let program = disk::text_of(command.get_program());
    let mut tied = Tied::start(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))
        .inspect_err(|error| debug!("{program} cannot be started: {error}"))?;
    let (pid, start) = (tied.child.id(), Instant::now());
    debug!("started {program} as process {pid}");
    let output = watch(&mut tied.child, start + limit, closing, progress);
    match &output {
        Ok(output) => debug!("process {pid} {}, after {:.3?}", output.end.describe(limit), start.elapsed()),
        Err(error) => debug!("the output of process {pid} cannot be read: {error}"),
    }
    // No wait follows: a process that is stuck inside a driver cannot be made to exit.
    if !matches!(output, Ok(Output { end: End::Exited(_), .. })) {
        tied.kill();
    }
    output
}

fn watch(
    child: &mut Child,
    deadline: Instant,
    closing: Option<&[u8]>,
    progress: &mut dyn FnMut(&[u8]),
) -> io::Result<Output> {
    let mut pipes = os::pipes_of(child);
    let mut texts = [Vec::new(), Vec::new()];
    let mut exited = None;
    let end = loop {
        let ending = pipes.iter().all(Option::is_none) || exited.is_some();
        let ready = os::readable(&pipes, Duration::from_micros(if ending { 100 } else { 20_000 }));
        for ((slot, text), ready) in pipes.iter_mut().zip(&mut texts).zip(ready) {
            if ready && let Some(pipe) = slot {
                let mut buffer = [0; 16 << 10];
                match pipe.read(&mut buffer)? {
                    0 => *slot = None,
                    count => text.extend(&buffer[..count]),
                }
            }
        }
        let any = ready.contains(&true);
        if any {
            progress(&texts[0]);
        }
        if closing.is_some_and(|mark| texts[0].ends_with(mark)) {
            break End::Finished;
        } else if texts.iter().any(|text| text.len() > LARGEST_OUTPUT) {
            break End::Flooded;
        } else if !any && let Some(status) = exited {
            // The pipes were found empty after the exit, though a grandchild may still hold them open.
            break End::Exited(status);
        } else if Instant::now() > deadline {
            break End::TimedOut;
        }
        exited = child.try_wait()?;
    };
    let [stdout, stderr] = texts;
    Ok(Output { stdout, stderr, end })
}

/// What follows the last `mark`. Start-up code may have printed anything before it.
pub fn after<'a>(output: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    output.windows(mark.len()).rposition(|window| window == mark).map(|at| &output[at + mark.len()..])
}
