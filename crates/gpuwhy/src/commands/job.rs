//! `run` and `watch`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gpuwhy_core::analysis::job::controls::Controls;
use gpuwhy_core::analysis::job::ranks;
use gpuwhy_core::analysis::job::ranks::Rank;
use gpuwhy_core::report::{JobReport, RUN_FORMAT, Use};
use gpuwhy_core::text::printable;

use super::error::Error;
use super::output::show;
use super::{files, unfinished};
use crate::cli::{Format, RunArgs, WatchArgs, Watched};
use crate::collect::disk::{self, text_of};
use crate::collect::{self, cluster};
use crate::job::{self, Outcome, Request};
use crate::present::{self, Page};

/// How long `watch` looks at every process, where nobody is there to press Ctrl-C.
const UNATTENDED_WATCH: Duration = Duration::from_secs(2);
/// A real report is a few hundred times smaller.
const LARGEST_REPORT: u64 = 64 << 20;

/// Of the files that hold anything, only our own reports are replaced.
fn check_replaceable(file: &Path) -> io::Result<()> {
    if files::is_stream(file) || !file.metadata().is_ok_and(|found| found.len() > 0) {
        return Ok(());
    }
    let bytes = disk::bytes(&text_of(file), LARGEST_REPORT)?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let is_json = serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|value| value["format"] == RUN_FORMAT);
    if is_json || present::is_job_page(&text) {
        return Ok(());
    }
    Err(io::Error::other("it exists and is not a report of gpuwhy's; remove it or choose another name"))
}

/// Checks the file of a report at the start, so that a week-long job does not end with nowhere to save it.
/// The path that it gives means the same from any folder, since `watch` moves to that of the process.
fn checked_target(file: &Path) -> Result<PathBuf, Error> {
    files::check_writable(file).and_then(|()| check_replaceable(file)).map_err(Error::writing(file))?;
    if file == "-" { Ok(file.to_owned()) } else { std::path::absolute(file).map_err(Error::writing(file)) }
}

/// The nodes of a job share a file system, so there `report.json` becomes `report.NODE.json`.
fn own_file(file: &Path, rank: Option<&Rank>) -> io::Result<PathBuf> {
    if rank.is_some() && files::is_folder(file) {
        return files::named_for_host(file);
    } else if rank.is_none_or(|rank| rank.nodes < 2) || files::is_stream(file) {
        return Ok(file.to_owned());
    }
    let ending = file.extension().map(|ending| format!(".{}", text_of(ending))).unwrap_or_default();
    Ok(file.with_extension(cluster::node_name() + &ending))
}

fn save(report: &JobReport, file: &Path) -> Result<(), Error> {
    let mut value = serde_json::json!(report);
    collect::identity().mask(&mut value);
    let is_page =
        file.extension().is_some_and(|end| end.eq_ignore_ascii_case("html") || end.eq_ignore_ascii_case("htm"));
    // The JSON is saved if no page can be made of it, since a job cannot be run again for its report.
    let page = if is_page { present::job_page(&value).ok() } else { None };
    let text = page.unwrap_or_else(|| format!("{value:#}\n"));
    let Err(source) = check_replaceable(file).and_then(|()| files::write(file, &text)) else { return Ok(()) };
    Err(match files::write_elsewhere(file, &text) {
        Ok(other) => Error::ReportElsewhere { file: text_of(file), source, other: text_of(other) },
        Err(_) => Error::ReportUnsaved { file: text_of(file), source, json: value.to_string() },
    })
}

pub fn run(args: RunArgs, format: Format) -> Result<u8, Error> {
    if format != Format::Text {
        return Err(Error::RunWithFormat);
    }
    let rank = ranks::rank(disk::variable);
    let has_many_nodes = rank.as_ref().is_some_and(|rank| rank.nodes > 1);
    let target =
        args.report.as_deref().map(|file| own_file(file, rank.as_ref()).map_err(Error::writing(file))).transpose()?;
    let target = target.as_deref().map(checked_target).transpose()?;
    if args.trace.is_some() {
        job::check_trace()?;
    }
    unfinished::mention_for_job(&args.command);
    let RunArgs { gpus, cpu, memory, soft_placement, strict, placement, .. } = args;
    let request = Request {
        command: args.command,
        controls: Controls { gpus, cpu, memory, soft_placement, strict, placement },
        trace: args.trace,
        deadline: args.require_gpu.flatten(),
        capture: !args.no_capture,
        timeout: args.limit.timeout,
        rank,
    };
    let Outcome { status, stopped, report, prints, saves } = job::run(&request)?;
    let Some(report) = report else { return Ok(job::end_like(status)) };
    let mut page = Page::for_errors();
    if prints {
        page.line("");
        if has_many_nodes {
            page.line(&format!("On {}:", cluster::node_name()));
        }
        present::job(&mut page, &report.with_typed_command());
    }
    if saves && let Some(Err(error)) = target.map(|file| save(&report, &file)) {
        page.line(&format!("gpuwhy: {}", printable(&error.to_string())));
    }
    let _ = anstream::stderr().write_all(page.into_text().as_bytes());
    let unmet = args.require_gpu.is_some() && status.success() && matches!(report.verdict, Use::Unused | Use::Idle);
    Ok(if unmet || stopped { 1 } else { job::end_like(status) })
}

pub fn watch(args: &WatchArgs, format: Format) -> Result<u8, Error> {
    let target = args.report.as_deref().map(checked_target).transpose()?;
    let pid = match args.process {
        Some(Watched::Process(pid)) => Some(pid),
        Some(Watched::Ollama) => Some(collect::ollama::running_server().ok_or(Error::NoOllamaServer)?),
        None => args.pid,
    };
    // The calling package takes the first line of standard error as the sign that sampling has begun.
    if !args.caller
        && let Some(pid) = pid
    {
        unfinished::mention_for_process(pid);
    }
    let live = io::stdout().is_terminal() && format == Format::Text;
    let length = args.duration.or((!live && pid.is_none() && !args.caller).then_some(UNATTENDED_WATCH));
    let mut screen = present::Screen::default();
    let report = job::watch(pid, length, args.caller, args.limit.timeout, |report| {
        if live {
            screen.draw(|page| present::job_so_far(page, report));
        }
    })?;
    screen.clear();
    let saved = target.map(|file| save(&report, &file)).transpose();
    let shown = if format == Format::Text { report.with_typed_command() } else { report.clone() };
    show(format, &shown, present::job)?;
    saved?;
    Ok(report.exit_code())
}
