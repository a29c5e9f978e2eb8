//! Wiring: each command gets its facts, passes them on, and prints.

mod compare;
mod files;
mod fix;
mod job;
mod manual;
mod snapshot;
mod test;
mod unfinished;

use std::io::{ErrorKind, Write};

use gpuwhy_core::envs::{Envs, env};
use gpuwhy_core::explain::explain;
use gpuwhy_core::facts::Facts;
use gpuwhy_core::judge::{Options, judge};
use gpuwhy_core::logs::noise::noise;
use gpuwhy_core::report::{SCHEMA, Verdict, exit_code};
use gpuwhy_core::rules::{CAUSES, cause};
use gpuwhy_core::text::and_list;
use serde::Serialize;
use serde_json::json;

use crate::cli::{Cli, Command, Format, Live, Source};
use crate::collect::Collector;
use crate::collect::disk::text_of;
use crate::present::{self, Page};
use crate::{Error, collect};

/// Returns the exit code.
pub fn run(cli: Cli) -> Result<u8, Error> {
    let format = cli.format();
    match cli.command.unwrap_or(Command::Check(cli.check)) {
        Command::Check(args) => {
            let machine = args.elsewhere.machine.as_deref();
            let there = machine.map(snapshot::load).transpose()?;
            let facts = snapshot::moved(facts(&args.source)?, machine.zip(there))?;
            let (assumption, machine) = (args.assume.into(), machine.map(text_of));
            let report =
                judge(&facts, &Options { assumption, only: args.source.framework, machine, ..Options::default() });
            show(format, &report, present::check)?;
            Ok(report.exit_code())
        }
        Command::Fix(args) => fix::fix(args, format),
        Command::Explain(args) => {
            let log = collect::text::read(args.file.as_deref())?;
            let here = (args.here || args.live.python.is_some()).then(|| live_facts(&args.live));
            let check = here.transpose()?.map(|facts| judge(&facts, &Options::default()));
            let explanation = explain(&log, check.as_ref());
            show(format, &explanation, present::explain)?;
            Ok(explanation.exit_code())
        }
        Command::Run(args) => job::run(args, format),
        Command::Watch(args) => job::watch(&args, format),
        Command::Test(args) => test::test(args, format),
        Command::Envs(args) => {
            let (found, options) =
                (collect::python::discover(), Options { assumption: args.assume.into(), ..Options::default() });
            let facts =
                Collector::new(args.limit.timeout).each(&found.iter().map(|one| &one.choice).collect::<Vec<_>>());
            found.iter().for_each(|one| unfinished::mention_for_program(&one.choice.program));
            let rows =
                found.iter().zip(&facts).map(|(one, facts)| env(&one.choice.program, &one.kinds, facts, &options));
            show(format, &Envs { schema: SCHEMA, environments: rows.collect() }, present::envs).map(|()| 0)
        }
        Command::Devices(args) => {
            let facts = args
                .from
                .as_deref()
                .map_or_else(|| Ok(Collector::new(args.limit.timeout).machine()), snapshot::load)?;
            let devices = gpuwhy_core::devices::devices(&facts);
            show(format, &devices, present::devices)?;
            let is_silent = facts.driver.libcuda.found().is_some_and(|library| library.silence().is_some());
            Ok(exit_code(if is_silent { Verdict::Unknown } else { Verdict::Gpu }, &devices.findings))
        }
        Command::Libs(args) => {
            let libs = gpuwhy_core::libs::libs(&facts(&args.source)?, &args.source.framework);
            show(format, &libs, present::libs)?;
            Ok(if libs.frameworks.is_empty() { 3 } else { 0 })
        }
        Command::Snapshot(args) => snapshot::save(&args, format).map(|()| 0),
        Command::Compare { files } => compare::compare(&files, format),
        Command::Causes { id } => causes(id.as_deref(), format).map(|()| 0),
        Command::Completions { shell } => print(&manual::completions(shell)).map(|()| 0),
        Command::Man => print(&manual::page()).map(|()| 0),
    }
}

fn facts(source: &Source) -> Result<Facts, Error> {
    let collector = Collector::new(source.live.limit.timeout);
    if let Some(pid) = source.pid {
        unfinished::mention_for_process(pid);
    }
    match (&source.from, source.pid) {
        (Some(file), _) => snapshot::load(file),
        (None, Some(pid)) if source.caller => Ok(collector.caller(pid, &source.framework)?),
        (None, Some(pid)) => Ok(collector.running(pid)?),
        (None, None) => live_facts(&source.live),
    }
}

fn live_facts(live: &Live) -> Result<Facts, Error> {
    let facts = Collector::new(live.limit.timeout).everything(live.python.as_deref())?;
    unfinished::mention_for(&facts, live.python.as_deref());
    Ok(facts)
}

fn causes(id: Option<&str>, format: Format) -> Result<(), Error> {
    let Some(id) = id else {
        return show(format, &json!({ "schema": SCHEMA, "causes": CAUSES }), |page, _| present::cause_list(page));
    };
    if let Some(noise) = noise(id) {
        let value = json!({ "schema": SCHEMA, "id": noise.id, "title": noise.title, "matters": noise.matters });
        return show(format, &value, |page, _| present::noise_page(page, noise));
    }
    let found = cause(id).ok_or_else(|| {
        let ids = CAUSES.iter().map(|cause| cause.id);
        let near =
            and_list(ids.filter(|known| id.split(['-', '_', ' ']).any(|word| word.len() > 3 && known.contains(word))));
        let hint = if near.is_empty() { String::new() } else { format!(" (there are {near})") };
        Error(format!("there is no cause `{id}`{hint}; `gpuwhy causes` lists them all"))
    })?;
    let mut value = json!(found);
    value["schema"] = SCHEMA.into();
    show(format, &value, |page, _| present::cause_page(page, found))
}

fn show<T: Serialize>(format: Format, value: &T, write: impl FnOnce(&mut Page, &T)) -> Result<(), Error> {
    let text = |mut page: Page| {
        write(&mut page, value);
        page.into_text()
    };
    let plain = |text: String| anstream::adapter::strip_str(&text).to_string();
    print(&match format {
        Format::Text => text(Page::for_terminal()),
        Format::Json => serde_json::to_string_pretty(value).map_err(|error| Error(error.to_string()))? + "\n",
        Format::Markdown => present::markdown(&plain(text(Page::for_pasting())), &collect::identity()),
        Format::Bundle => {
            let report = json!(value);
            json!({ "text": plain(text(Page::for_pasting())), "html": present::fragment(&report), "report": report })
                .to_string()
        }
    })
}

/// A reader that has gone away, as `head` does, is no error.
fn print(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error(format!("cannot write the output: {error}"))),
        _ => Ok(()),
    }
}
