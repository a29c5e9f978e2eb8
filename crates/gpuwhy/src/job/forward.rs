//! Signals that are sent to gpuwhy reach the job once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::os::signals::{send, send_to_own_group};

/// How long a signal waits for the relay to say that it had the same one.
pub const PATIENCE: Duration = Duration::from_millis(50);

/// Tells a signal for us alone from one for the whole process group, such as Ctrl-C, which a job in that group has had.
#[derive(Default)]
pub struct Forwarder {
    ours: Vec<(i32, Instant)>,
    relays: HashMap<i32, Instant>,
    /// The signals that both we and the relay have had.
    groups: Vec<i32>,
}

impl Forwarder {
    pub fn got(&mut self, signal: i32) {
        match self.relays.remove(&signal) {
            Some(when) if when.elapsed() <= PATIENCE * 10 => self.groups.push(signal),
            _ => self.ours.push((signal, Instant::now())),
        }
    }

    pub fn relay_got(&mut self, signal: i32) {
        match self.ours.iter().rposition(|(ours, _)| *ours == signal) {
            Some(at) => self.groups.push(self.ours.remove(at).0),
            None => drop(self.relays.insert(signal, Instant::now())),
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.ours.is_empty()
    }

    pub fn forward(&mut self, job: u32) {
        self.groups.drain(..).for_each(|signal| send_to_own_group(job, signal));
        self.ours.extract_if(.., |(_, when)| when.elapsed() >= PATIENCE).for_each(|(signal, _)| send(job, signal));
    }
}
