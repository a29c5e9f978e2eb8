//! One job from its start to its end. Whatever of ours cannot be set up is left out, and the job runs all the same.

mod conclude;
mod deadline;
mod supervisor;

use std::io;
use std::process::ExitStatus;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use gpuwhy_core::analysis::job::controls::Settings;
use gpuwhy_core::analysis::job::outline::outline;
use gpuwhy_core::facts::Record;
use gpuwhy_core::model::JobFacts;
use gpuwhy_core::report::JobReport;

use self::deadline::Deadline;
use self::supervisor::{Event, Supervisor};
use super::error::Error;
use super::folder::Folder;
use super::forward::{self, Forwarder};
use super::launch::{self, Launch, Request};
use super::node::{self, Node};
use super::notices::Notices;
use super::observer::{self, Observation, Observer};
use super::os::output::Capture;
use super::os::signals;
use super::os::terminal::Terminal;
use super::sampler::Sampler;
use super::threads::sender;
use super::tree::{Owners, Tree};
use crate::collect::os::processes;
use crate::collect::{disk, host, os};

/// How long the job's start waits for the first sample, which shows who was on the GPUs before it.
const HEAD_START: Duration = Duration::from_millis(15);

pub struct Outcome {
    pub status: ExitStatus,
    /// Whether `--require-gpu` stopped the job.
    pub stopped: bool,
    pub report: Option<JobReport>,
    /// Whether to print the report, and to save it. Of a node's ranks, one does.
    pub prints: bool,
    pub saves: bool,
}

/// What is known before the job starts.
fn first_evidence(request: &Request, settings: &Settings) -> JobFacts {
    let typed: Vec<String> = request.command.iter().map(os::word_of).collect();
    let mask = settings.held.get("CUDA_VISIBLE_DEVICES").cloned().or(disk::variable("CUDA_VISIBLE_DEVICES"));
    JobFacts {
        command: Some(outline(&typed, |path| disk::path_of(path).is_file())),
        typed: Some(typed),
        allowed: mask.map(|list| list.split(',').count()),
        cpu_asked: settings.held.get("CUDA_VISIBLE_DEVICES").is_some_and(|mask| mask == "-1"),
        placement_asked: request.controls.placement,
        trace_window: request.trace.map(|window| window.as_secs_f64()),
        wsl: host::is_wsl(""),
        shell: host::shell(),
        ..JobFacts::default()
    }
}

pub fn run(request: &Request) -> Result<Outcome, Error> {
    let mut notices = Notices::default();
    let Launch { mut job, words, folder, settings } = launch::prepare(request, &mut notices)?;
    let node = request.rank.clone().filter(|rank| rank.count > 1).map(Node::join).transpose().unwrap_or_else(|error| {
        notices.say(format!("each rank reports alone, since they have no folder to meet in: {error}"));
        None
    });
    let node_mark = node.as_ref().map(|node| (node::MARK, node.mark()));
    job.envs(node_mark.clone());
    let mut evidence = first_evidence(request, &settings);
    evidence.observed.launcher = observer::launcher(&words[0], || words.clone());

    signals::block(&mut job);
    let (to, events) = channel();
    let start = Instant::now();
    let sampler = Sampler::start(sender(&to, Event::Sampled));
    let capture = Capture::start(&mut job, request.capture, sender(&to, Event::Relayed)).ok();
    // Another rank's processes can be older than ours.
    let strangers = if node.is_some() { Vec::new() } else { processes::all() };
    let first = events.recv_timeout(HEAD_START.saturating_sub(start.elapsed())).ok();
    let mut child = job.spawn().map_err(|error| launch::not_started(&words, error))?;
    let _ = signals::catch(sender(&to, Event::Signal));
    // Our copy of the job's output would keep the relay from seeing its end.
    drop(job);
    let pid = child.id();
    let ended = sender(&to, Event::Ended);
    std::thread::spawn(move || ended(child.wait()));

    let tree = Tree { root: Some(pid), mark: node_mark.or(folder.as_ref().map(Folder::mark)) };
    let hook = folder.as_ref().map(Folder::path);
    let observer = Observer::start(tree.clone(), hook, strangers, start, sender(&to, Event::Looked)).ok();
    let mut supervisor = Supervisor {
        request,
        settings,
        start,
        to,
        events,
        folder,
        node,
        prints: true,
        saves: true,
        owners: Owners::new(tree.clone(), true),
        tree,
        observer,
        seen: Observation::default(),
        record: Record::default(),
        evidence,
        notices,
        forwarder: Forwarder::default(),
        terminal: Terminal::new(pid),
        examining: 0,
        output: None,
    };
    supervisor.record.nvml_error = sampler.as_ref().err().map(ToString::to_string);
    match first {
        Some(Event::Sampled(Ok(sample))) => supervisor.owners.add(sample, true, &[], &mut supervisor.record),
        Some(other) => drop(supervisor.handle(other)),
        None => {}
    }
    let status = follow(&mut supervisor, pid);
    supervisor.terminal.end();
    let status = status.map_err(Error::Wait)?;
    let stopped = supervisor.evidence.stopped;
    // The job has ended, and no fault of ours may cost the user its exit code.
    let report = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        supervisor.conclude(status, capture.as_ref(), sampler.ok())
    }));
    signals::unblock();
    Ok(Outcome { status, stopped, report: report.ok(), prints: supervisor.prints, saves: supervisor.saves })
}

/// Deals with events, signals and the deadline until the job ends.
fn follow(supervisor: &mut Supervisor, pid: u32) -> io::Result<ExitStatus> {
    let mut deadline = supervisor.request.deadline.map_or(Deadline::Off, Deadline::Due);
    loop {
        let wait = if supervisor.forwarder.is_waiting() { forward::PATIENCE / 5 } else { Duration::from_secs(1) };
        let wait = wait.min(supervisor.terminal.pause(supervisor.start.elapsed())).min(deadline.time_left(supervisor));
        if let Some(status) = supervisor.events.recv_timeout(wait).ok().and_then(|event| supervisor.handle(event)) {
            return status;
        }
        supervisor.terminal.follow();
        supervisor.forwarder.forward(pid);
        supervisor.folder.iter_mut().for_each(Folder::catch_up);
        deadline = deadline.advance(supervisor);
    }
}
