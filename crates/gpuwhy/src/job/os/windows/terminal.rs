//! Windows has no job control: every process of a console may read from it.

use std::time::Duration;

pub struct Terminal;

impl Terminal {
    pub fn new(_: u32) -> Self {
        Self
    }

    pub fn pause(&self, _: Duration) -> Duration {
        Duration::MAX
    }

    pub fn follow(&mut self) {}

    pub fn stop_for(&mut self, _: i32) -> bool {
        false
    }

    pub fn end(&mut self) {}
}
