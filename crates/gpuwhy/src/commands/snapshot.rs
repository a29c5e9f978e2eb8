//! `gpuwhy snapshot`.

use std::path::Path;
use std::{fs, io};

use gpuwhy_core::report::{SCHEMA, command};
use gpuwhy_core::snapshot;
use gpuwhy_core::text::printable;
use serde_json::json;

use super::error::{Error, SnapshotError};
use super::output::{print, show};
use super::{facts, files};
use crate::cli::{Format, SnapshotArgs};
use crate::collect::{self, disk};

/// Of the files that hold anything, only snapshots are replaced.
fn check_replaceable(file: &Path) -> io::Result<()> {
    if !fs::metadata(file).is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(());
    }
    match facts::read_snapshot(file) {
        Err(SnapshotError::Unreadable(error)) => Err(error),
        Err(SnapshotError::Invalid(snapshot::Error::Foreign | snapshot::Error::Damaged(_))) => {
            Err(io::Error::other("it exists and is not a snapshot; remove it or choose another name"))
        }
        _ => Ok(()),
    }
}

pub fn save(args: &SnapshotArgs, format: Format) -> Result<(), Error> {
    if format == Format::Markdown {
        return Err(Error::SnapshotAsMarkdown);
    }
    let text = snapshot::write(&facts::live(&args.live, args.target.as_deref())?, &collect::identity())?;
    let Some(file) = args.output.as_deref().filter(|file| *file != "-") else { return print(&text) };
    let file = &files::named_for_host(file).map_err(Error::writing(file))?;
    check_replaceable(file).and_then(|()| files::write(file, &text)).map_err(Error::writing(file))?;
    let name = disk::text_of(file);
    let saved = json!({ "schema": SCHEMA, "file": printable(&name), "version": snapshot::VERSION });
    show(format, &saved, |page, _| {
        let line = command(["gpuwhy", "check", "--from", &name]).text(collect::host::shell().unwrap_or(page.shell));
        page.line(&format!("Saved. To judge it on any machine: {line}"));
    })
}
