//! Sampling a job that is already running, or every process on the GPUs.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use gpuwhy_core::analysis::job;
use gpuwhy_core::analysis::job::outline::outline;
use gpuwhy_core::facts::Record;
use gpuwhy_core::model::{Examined, JobFacts};
use gpuwhy_core::report::JobReport;
use gpuwhy_core::vendors::nvidia::visibility;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::diagnose;
use super::error::Error;
use super::observer::{Observation, Observer};
use super::sampler::{Answer, Sampler};
use super::threads::{join_soon, sender};
use super::tree::{Owners, Tree};
use crate::collect::os::processes;
use crate::collect::{Collector, disk, host};

/// After this long without an answer from the driver, a line says what is awaited.
const NOTICEABLE: Duration = Duration::from_secs(2);

enum Event {
    Sampled(Answer),
    Looked(Observation),
}

fn first_evidence(pid: Option<u32>) -> JobFacts {
    let mut evidence = JobFacts { wsl: host::is_wsl(""), shell: host::shell(), ..JobFacts::default() };
    let Some(pid) = pid else { return evidence };
    let words = Some(processes::words(pid)).filter(|words| !words.is_empty()).unwrap_or(vec!["ITS-COMMAND".into()]);
    let folder = disk::path_of(&processes::living(pid).map(|living| living.folder).unwrap_or_default());
    evidence.command = Some(outline(&words, |path| folder.join(disk::path_of(path)).is_file()));
    evidence.typed = Some(words);
    evidence.allowed = processes::variable(pid, visibility::VARIABLE).map(|list| visibility::items(&list).count());
    evidence
}

/// The watched process itself, if it is a Python that still runs. This takes on its variables.
fn examine_running(collector: &Collector, pid: u32, for_caller: bool, seen: &Observation) -> Option<Examined> {
    let imported = seen.pythons.get(&pid)?.imported.clone();
    let facts = if for_caller { collector.caller(pid, &[]) } else { collector.running(pid) }.ok()?;
    let imported = imported.into_iter().filter(|name| facts.framework(*name).is_some()).collect();
    Some(Examined { facts, imported, hooked: for_caller })
}

/// Adds the facts about the watched Pythons. `alone` is false if a thread of ours may still be running.
fn examine(
    evidence: &mut JobFacts,
    mut seen: Observation,
    pid: Option<u32>,
    for_caller: bool,
    alone: bool,
    timeout: Duration,
) {
    let collector = if for_caller { Collector::new(timeout).quiet() } else { Collector::new(timeout) };
    let running = if alone { pid.and_then(|pid| examine_running(&collector, pid, for_caller, &seen)) } else { None };
    let all = seen.clone();
    if running.is_some() {
        seen.pythons.retain(|other, _| Some(*other) != pid);
    }
    evidence.hooked = for_caller && running.is_some();
    evidence.unseen = diagnose::unseen(None, if evidence.hooked { &seen } else { &all });
    if evidence.hooked {
        // The busiest program counts as unseen only because no hook ran in it, and the caller has spoken for itself.
        let own = pid.and_then(|pid| all.members.get(&pid));
        evidence.observed.unhooked_worker.take_if(|worker| Some(&*worker) == own);
    }
    let pythons = diagnose::pythons_to_check(None, &seen);
    if running.is_none() || !pythons.is_empty() {
        evidence.examined = diagnose::examine(&collector, pythons);
    }
    evidence.examined.extend(running);
}

/// Until the process ends, the time is up, or the user presses Ctrl-C. `show` gets the report so far, every second.
/// `for_caller` is the flag `--caller`.
pub fn watch(
    pid: Option<u32>,
    length: Option<Duration>,
    for_caller: bool,
    timeout: Duration,
    mut show: impl FnMut(&JobReport),
) -> Result<JobReport, Error> {
    let pid = pid.map(processes::process_of);
    if let Some(pid) = pid.filter(|pid| !processes::is_alive(*pid)) {
        return Err(Error::NoSuchProcess(pid));
    }
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register(signal, Arc::clone(&interrupted));
    }
    let is_wanted = || !interrupted.load(Ordering::Relaxed) && pid.is_none_or(processes::is_alive);
    let mut evidence = first_evidence(pid);
    evidence.is_cell = for_caller;
    let (to, events) = channel();
    let mut sampler = Sampler::start(sender(&to, Event::Sampled)).map_err(Error::Sampler)?;
    let next_event = || events.recv_timeout(Duration::from_millis(100)).ok();

    // The time counts from the driver's first answer.
    let (asked, mut first, mut said) = (Instant::now(), None, for_caller);
    while first.is_none() && is_wanted() && asked.elapsed() < timeout {
        first = next_event();
        if first.is_none() && asked.elapsed() > NOTICEABLE && !std::mem::replace(&mut said, true) {
            let _ = writeln!(std::io::stderr(), "gpuwhy: waiting for the NVIDIA driver to start");
        }
    }
    let (start, delay) = (Instant::now(), asked.elapsed().as_secs_f64());
    let tree = Tree { root: pid, mark: None };
    let look = move |seen| drop(to.send(Event::Looked(seen)));
    let observer = pid.and_then(|_| Observer::start(tree.clone(), None, Vec::new(), start, look).ok());
    let reader = for_caller.then(|| {
        let _ = writeln!(std::io::stderr());
        let ended = Arc::clone(&interrupted);
        std::thread::spawn(move || {
            // The caller sends a line when the cell is over, and then its account.
            let _ = std::io::stdin().read_line(&mut String::new());
            ended.store(true, Ordering::Relaxed);
        })
    });

    let (mut owners, mut record, mut seen) = (Owners::new(tree, false), Record::default(), Observation::default());
    let mut handle = |event: Option<Event>, record: &mut Record, seen: &mut Observation| match event {
        Some(Event::Sampled(Ok(mut sample))) => {
            (sample.began, sample.seconds) = ((sample.began - delay).max(0.0), (sample.seconds - delay).max(0.0));
            owners.add(sample, false, &seen.pids(), record);
        }
        Some(Event::Sampled(Err(why))) => record.nvml_error = Some(why),
        Some(Event::Looked(now)) => *seen = now,
        None => {}
    };
    handle(first, &mut record, &mut seen);
    let (mut shown, mut narrowed) = (0, false);
    while is_wanted()
        && length.is_none_or(|length| start.elapsed() < length)
        && (for_caller || (record.samples > 0 && record.nvml_error.is_none()))
    {
        handle(next_event(), &mut record, &mut seen);
        if record.saw_work() && !std::mem::replace(&mut narrowed, true) {
            observer.iter().for_each(Observer::narrow_to_pythons);
        }
        (evidence.seconds, evidence.observed) = (start.elapsed().as_secs_f64(), seen.observed.clone());
        if std::mem::replace(&mut shown, start.elapsed().as_secs()) < start.elapsed().as_secs() {
            show(&job::report(&record, &evidence));
        }
    }
    evidence.seconds = start.elapsed().as_secs_f64();
    observer.iter().for_each(Observer::look_now);
    while observer.is_some()
        && seen.observed.last_look < evidence.seconds
        && start.elapsed().as_secs_f64() < evidence.seconds + 1.0
    {
        handle(next_event(), &mut record, &mut seen);
    }
    evidence.observed = seen.observed.clone();
    if !for_caller && pid.is_some_and(|pid| !processes::is_alive(pid)) {
        evidence.observed.leftovers = seen.members.clone().into_iter().collect();
    }

    // Examining a process takes on its variables, which is safe only without other threads.
    let ended = [sampler.stop(), observer.is_none_or(Observer::stop), reader.is_none_or(join_soon)];
    if job::wants_facts(&record, &evidence) {
        examine(&mut evidence, seen, pid, for_caller, !ended.contains(&false), timeout);
    }
    Ok(job::report(&record, &evidence))
}
