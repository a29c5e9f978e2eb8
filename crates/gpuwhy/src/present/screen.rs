//! A part of the terminal that is drawn again and again.

use std::io::Write;

use super::page::Page;

#[derive(Default)]
pub struct Screen {
    lines: usize,
}

impl Screen {
    pub fn draw(&mut self, write: impl FnOnce(&mut Page)) {
        let mut page = Page::for_terminal();
        write(&mut page);
        let height = terminal_size::terminal_size().map_or(24, |(_, height)| usize::from(height.0));
        // What has scrolled out of sight cannot be rubbed out.
        let text: String = page.into_text().split_inclusive('\n').take(height.saturating_sub(1)).collect();
        self.clear();
        self.lines = text.lines().count();
        let _ = anstream::stdout().write_all(text.as_bytes());
    }

    pub fn clear(&mut self) {
        if self.lines > 0 {
            let mut out = std::io::stdout();
            let _ = write!(out, "\x1b[{}F\x1b[J", std::mem::take(&mut self.lines)).and_then(|()| out.flush());
        }
    }
}
