//! What is known of a running job, and how each event adds to it.

use std::io;
use std::process::ExitStatus;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Instant;

use gpuwhy_core::analysis::job::controls::Settings;
use gpuwhy_core::facts::{Observed, Record};
use gpuwhy_core::model::{Examined, JobFacts};
use gpuwhy_core::text::and_list;

use crate::collect::Collector;
use crate::job::events::Events;
use crate::job::folder::Folder;
use crate::job::forward::Forwarder;
use crate::job::launch::Request;
use crate::job::node::Node;
use crate::job::notices::Notices;
use crate::job::observer::{Observation, Observer};
use crate::job::os::signals;
use crate::job::os::terminal::Terminal;
use crate::job::os::types::RelayEvent;
use crate::job::sampler::Answer;
use crate::job::threads::sender;
use crate::job::tree::{Owners, Tree};
use crate::job::{diagnose, python};

pub enum Event {
    Sampled(Answer),
    Looked(Observation),
    Examined(Vec<Examined>),
    Relayed(RelayEvent),
    Signal(i32),
    Ended(io::Result<ExitStatus>),
}

pub struct Supervisor<'a> {
    pub request: &'a Request,
    pub settings: Settings,
    pub start: Instant,
    pub to: Sender<Event>,
    pub events: Receiver<Event>,
    pub folder: Option<Folder>,
    pub node: Option<Node>,
    /// Whether this rank prints the report, and whether it saves it.
    pub prints: bool,
    pub saves: bool,
    pub tree: Tree,
    pub owners: Owners,
    pub observer: Option<Observer>,
    pub seen: Observation,
    pub record: Record,
    pub evidence: JobFacts,
    pub notices: Notices,
    pub forwarder: Forwarder,
    pub terminal: Terminal,
    /// How many checks of the job's Pythons are under way.
    pub examining: usize,
    /// What the relay kept, once it has answered.
    pub output: Option<Vec<u8>>,
}

impl Supervisor<'_> {
    pub fn seconds(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    /// Gives the job's end, if that is the event.
    pub fn handle(&mut self, event: Event) -> Option<io::Result<ExitStatus>> {
        match event {
            Event::Sampled(Ok(sample)) => {
                let had_worked = self.record.saw_work();
                self.owners.add(sample, false, &self.seen.pids(), &mut self.record);
                if !had_worked && self.record.saw_work() {
                    log::debug!("NVML shows the job working on a GPU");
                    self.observer.iter().for_each(Observer::narrow_to_pythons);
                }
            }
            Event::Sampled(Err(why)) => {
                log::debug!("NVML gives no more samples: {why}");
                self.record.nvml_error.get_or_insert(why);
            }
            Event::Looked(seen) => self.take_look(seen),
            Event::Examined(examined) => (self.evidence.examined, self.examining) = (examined, self.examining - 1),
            Event::Relayed(RelayEvent::Signal(signal)) => self.forwarder.relay_got(signal),
            Event::Relayed(RelayEvent::Output(bytes)) => self.output = Some(bytes),
            Event::Signal(signal) if self.terminal.stop_for(signal) => {}
            Event::Signal(signal) => self.forwarder.got(signal),
            Event::Ended(status) => return Some(status),
        }
        None
    }

    fn take_look(&mut self, seen: Observation) {
        for (pid, name) in seen.members.iter().filter(|(pid, name)| self.seen.members.get(pid) != Some(name)) {
            log::debug!("the job has process {pid} ({name})");
        }
        self.seen = seen;
        if self.settings.hooked.is_empty() {
            return;
        }
        let Some(folder) = &mut self.folder else { return };
        folder.catch_up();
        for (_, why) in diagnose::unhooked(Some(&folder.events), &self.seen) {
            self.notices.say(python::missing_hook_notice(why, &and_list(&self.settings.hooked)));
        }
    }

    /// Brings the evidence up to date with the hook and the last look.
    pub fn update_evidence(&mut self) {
        let evidence = &mut self.evidence;
        let launcher = evidence.observed.launcher.take().or(self.seen.observed.launcher.clone());
        let leftovers = std::mem::take(&mut evidence.observed.leftovers);
        evidence.observed = Observed { launcher, leftovers, ..self.seen.observed.clone() };
        if let Some(folder) = &mut self.folder {
            folder.catch_up();
            let events = &folder.events;
            let first = events.importers.iter().find(|importer| importer.has_framework());
            let of_amd =
                ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"].into_iter().filter(|_| self.record.is_of_amd());
            let mask = of_amd.chain(["CUDA_VISIBLE_DEVICES"]).find_map(|name| first?.variables.get(name));
            evidence.allowed = mask.map(|list| list.split(',').count()).or(evidence.allowed);
            (evidence.hooked, evidence.other_imports) = (!events.started.is_empty(), events.other_imports.clone());
            (evidence.settings, evidence.placement) = (events.settings.clone(), events.placement());
            evidence.cudnn_calls = folder.cudnn_calls;
            let traced = folder.trace().zip(evidence.trace_window);
            evidence.trace = traced.map(|(trace, window)| trace.against_samples(&self.record, window));
        }
        self.evidence.unseen = diagnose::unseen(self.hook_events(), &self.seen);
    }

    /// Checks the job's Pythons on another thread, so that signals and samples go on being dealt with.
    pub fn start_examining(&mut self, collector: Collector) {
        let pythons = diagnose::pythons_to_check(self.hook_events(), &self.seen);
        let deliver = sender(&self.to, Event::Examined);
        let examine = move || {
            let examined = std::panic::AssertUnwindSafe(|| diagnose::examine(&collector, pythons));
            deliver(std::panic::catch_unwind(examined).unwrap_or_default());
        };
        self.examining += usize::from(std::thread::Builder::new().spawn(examine).is_ok());
    }

    fn hook_events(&self) -> Option<&Events> {
        self.folder.as_ref().map(|folder| &folder.events)
    }

    pub fn signal_all(&self, signal: i32) {
        self.tree.members(&self.seen.pids()).into_iter().for_each(|pid| signals::send(pid, signal));
    }
}
