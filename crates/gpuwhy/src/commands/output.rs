//! Printing a result in the format that was asked for.

use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::json;

use super::error::Error;
use crate::cli::Format;
use crate::collect;
use crate::present::{self, Page};

/// `write` makes the text for people.
pub fn show<T: Serialize>(format: Format, value: &T, write: impl FnOnce(&mut Page, &T)) -> Result<(), Error> {
    let text = |mut page: Page| {
        write(&mut page, value);
        page.into_text()
    };
    let plain = |text: String| anstream::adapter::strip_str(&text).to_string();
    print(&match format {
        Format::Text => text(Page::for_terminal()),
        Format::Json => serde_json::to_string_pretty(value)? + "\n",
        Format::Markdown => present::markdown(&plain(text(Page::for_pasting())), &collect::identity()),
        Format::Bundle => {
            let report = json!(value);
            json!({ "text": plain(text(Page::for_pasting())), "html": present::fragment(&report)?, "report": report })
                .to_string()
        }
    })
}

/// Writes to standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Output(error)),
        _ => Ok(()),
    }
}

/// Writes text for people to standard error.
pub fn tell(write: impl FnOnce(&mut Page)) {
    let mut page = Page::for_terminal();
    write(&mut page);
    let _ = anstream::stderr().write_all(page.into_text().as_bytes());
}
