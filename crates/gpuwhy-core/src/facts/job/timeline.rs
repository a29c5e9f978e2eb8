//! A job's activity over time, in a fixed amount of memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MOST_STRETCHES: usize = 240;

#[derive(Clone, Copy, Debug, Default)]
struct Stretch {
    busy: f64,
    samples: u32,
    memory: Option<u64>,
}

/// When it is full, neighbouring stretches are joined.
#[derive(Debug)]
pub struct Timeline {
    seconds: f64,
    stretches: Vec<Stretch>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { seconds: 0.125, stretches: Vec::new() }
    }
}

impl Timeline {
    pub fn add(&mut self, at: f64, busy: Option<u32>, memory: Option<u64>) {
        while at / self.seconds >= MOST_STRETCHES as f64 {
            self.seconds *= 2.0;
            self.stretches = self.stretches.chunks(2).map(joined).collect();
        }
        let index = (at / self.seconds) as usize;
        if self.stretches.len() <= index {
            self.stretches.resize(index + 1, Stretch::default());
        }
        let new = Stretch { busy: busy.unwrap_or(0).into(), samples: busy.is_some().into(), memory };
        self.stretches[index] = joined(&[self.stretches[index], new]);
    }

    /// How busy it was in the stretches that have these two times, and between them.
    pub fn mean(&self, from: f64, to: f64) -> Option<f64> {
        let index = |at: f64| (at / self.seconds) as usize;
        let all = joined(self.stretches.get(index(from)..=index(to))?);
        (all.samples > 0).then(|| all.busy / f64::from(all.samples))
    }

    /// Stretches in which nothing was measured are left out.
    pub fn points(&self) -> Vec<Point> {
        let point = |(index, stretch): (usize, &Stretch)| Point {
            seconds: index as f64 * self.seconds,
            busy: (stretch.samples > 0).then(|| round(stretch.busy / f64::from(stretch.samples))),
            memory: stretch.memory,
        };
        let all = self.stretches.iter().enumerate().map(point);
        all.filter(|point| point.busy.is_some() || point.memory.is_some()).collect()
    }
}

fn joined(parts: &[Stretch]) -> Stretch {
    Stretch {
        busy: parts.iter().map(|part| part.busy).sum(),
        samples: parts.iter().map(|part| part.samples).sum(),
        memory: parts.iter().filter_map(|part| part.memory).max(),
    }
}

/// A stretch of the job's time. All of a timeline's are equally long.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// Its start.
    pub seconds: f64,
    pub busy: Option<f64>,
    pub memory: Option<u64>,
}

pub fn round(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_week_fits_and_keeps_its_shape() {
        let (mut timeline, week) = (Timeline::default(), 7 * 86_400);
        for second in 0..week {
            timeline.add(second.into(), Some(if second < week / 2 { 0 } else { 80 }), Some(second as u64));
        }
        let points = timeline.points();
        assert!((MOST_STRETCHES / 2..=MOST_STRETCHES).contains(&points.len()));
        assert_eq!((points[0].busy, points.last().unwrap().busy), (Some(0.0), Some(80.0)));
        assert_eq!(points.last().unwrap().memory, Some(week as u64 - 1));
    }
}
