//! What could not be honoured or observed, for the report.

use std::io::Write;

use gpuwhy_core::text::printable;

#[derive(Default)]
pub struct Notices(pub Vec<String>);

impl Notices {
    pub fn add(&mut self, message: String) {
        self.0.push(message);
    }

    /// Adds a new message, and prints it at once as well.
    pub fn say(&mut self, message: String) {
        if !self.0.contains(&message) {
            let _ = writeln!(std::io::stderr(), "gpuwhy: {}", printable(&message));
            self.add(message);
        }
    }
}
