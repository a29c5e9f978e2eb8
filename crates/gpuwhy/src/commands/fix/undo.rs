//! `gpuwhy fix --undo`.

use gpuwhy_core::facts::Fact;
use gpuwhy_core::report::SCHEMA;
use gpuwhy_core::text::printable;
use serde_json::json;

use crate::apply::{Journal, interrupt};
use crate::cli::{FixArgs, Format};
use crate::collect::os::places;
use crate::collect::{self, Collector, disk};
use crate::commands::error::Error;
use crate::commands::output::show;
use crate::present;

pub fn undo(args: &FixArgs, format: Format) -> Result<u8, Error> {
    let choice = collect::python::find(args.live.python.as_deref())?.ok_or(Error::NoPython)?;
    // The interpreter is asked only if it has to be: a fix that was cut off may have left it unable to start.
    let beside = places::prefix_of(&choice.program).to_owned();
    let prefix = if disk::is_folder(&format!("{beside}/.gpuwhy")) {
        beside
    } else {
        let facts = Collector::new(args.live.limit.timeout).gather(Some(&choice));
        if let (Some(_), Fact::Unknown { why }) = (&facts.slow_python, &facts.python) {
            let error = printable(&format!("cannot tell whether there is a fix to undo: {why}"));
            let value = json!({ "schema": SCHEMA, "undone": null, "error": error });
            return show(format, &value, |page, _| page.prose("gpuwhy: ", &error)).map(|()| 3);
        }
        facts.python.value().map_or(beside, |python| python.prefix.clone())
    };
    let fail = |source| Error::Undo { prefix: prefix.clone(), source };
    // An undo is quick, and is better finished than cut off.
    interrupt::catch().map_err(fail)?;
    let undone = Journal::open(&prefix).and_then(|journal| journal.undo(args.dry_run)).map_err(fail)?;
    let value = json!({ "schema": SCHEMA, "undone": undone });
    show(format, &value, |page, _| present::undone(page, undone.as_ref(), args.dry_run))?;
    Ok(u8::from(undone.is_some_and(|undone| !undone.lost.is_empty())))
}
