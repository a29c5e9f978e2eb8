//! `--require-gpu=TIME`. A job is stopped only on evidence that is newer than everything slow that came before it.

use std::time::Duration;

use gpuwhy_core::analysis::job::obstacle_to_stopping;
use gpuwhy_core::facts::Record;

use super::supervisor::Supervisor;
use crate::collect::Collector;
use crate::job::observer::Observer;
use crate::job::os::signals::{SIGKILL, SIGTERM};

/// How long a job that is being stopped has to clean up.
const GRACE: Duration = Duration::from_secs(10);
/// A driver whose first answer took more seconds than this has held the job up too, and the job gets that time back.
const SLOW_START: f64 = 1.0;

/// The stages, in their order. Times count from the job's start.
#[derive(Clone, Copy)]
pub enum Deadline {
    Off,
    Due(Duration),
    Examining,
    /// Waiting for a sample that was asked for after this time, and then for such a look at the processes.
    Sampling(f64),
    Looking(f64),
    /// The job has had SIGTERM, and gets SIGKILL at this time.
    Stopping(Duration),
}

impl Deadline {
    /// When the next stage is due, unless an event has to come first.
    fn alarm(self, record: &Record) -> Option<Duration> {
        match self {
            Self::Due(_) if record.samples == 0 && record.nvml_error.is_none() => None,
            Self::Due(time) if record.first_at > SLOW_START => Some(time + Duration::from_secs_f64(record.first_at)),
            Self::Due(time) | Self::Stopping(time) => Some(time),
            _ => None,
        }
    }

    pub fn time_left(self, job: &Supervisor) -> Duration {
        self.alarm(&job.record).map_or(Duration::MAX, |alarm| alarm.saturating_sub(job.start.elapsed()))
    }

    /// Begins the next stage if this one is over, and gives the stage that the deadline is then in.
    pub fn advance(self, job: &mut Supervisor) -> Self {
        if job.record.saw_context() && !matches!(self, Self::Stopping(_)) {
            return Self::Off;
        }
        let is_time = self.time_left(job).is_zero();
        match self {
            Self::Due(_) if is_time => {
                job.update_evidence();
                job.start_examining(Collector::new(job.request.timeout).quiet());
                Self::Examining
            }
            Self::Examining if job.examining == 0 => Self::Sampling(job.seconds()),
            Self::Sampling(after) if job.record.last_began >= after || job.record.nvml_error.is_some() => {
                let now = job.seconds();
                job.observer.iter().for_each(Observer::look_now);
                Self::Looking(now)
            }
            Self::Looking(after) if job.seen.observed.last_look >= after => stop_if_proven_unused(job),
            Self::Stopping(_) if is_time => {
                job.signal_all(SIGKILL);
                Self::Off
            }
            _ => self,
        }
    }
}

fn stop_if_proven_unused(job: &mut Supervisor) -> Deadline {
    job.update_evidence();
    job.evidence.seconds = job.seconds();
    if let Some(obstacle) = obstacle_to_stopping(&job.record, &job.evidence) {
        job.notices.say(format!("--require-gpu does not stop the job: {obstacle}"));
        return Deadline::Off;
    }
    job.evidence.stopped = true;
    job.signal_all(SIGTERM);
    Deadline::Stopping(job.start.elapsed() + GRACE)
}
