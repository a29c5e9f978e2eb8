//! `gpuwhy fix`: show the plan, ask, apply it, check again, and ask the frameworks themselves.

mod undo;
mod verify;

use std::io::{self, IsTerminal, Write};

use gpuwhy_core::facts::{Facts, Package, Python};
use gpuwhy_core::fix::{Action, Safety, Step};
use gpuwhy_core::judge::{Options, Wanted, judge, unanswered};
use gpuwhy_core::report::Report;
use gpuwhy_core::text::{is_inside, parent, printable, quote};
use serde_json::json;

use super::{show, snapshot, unfinished};
use crate::apply::{self, Journal, Outcome, interrupt};
use crate::cli::Format;
use crate::collect::{self, Collector, disk};
use crate::present::{self, Page, Stop};
use crate::{Error, cli};

/// A plan foresees the faults that its own steps uncover. These rounds are for a release that surprises it.
const MOST_ROUNDS: usize = 4;

fn ours(report: &Report) -> Vec<&Step> {
    // Links and hooks are for the packages that the project's edit brings, so they wait for it.
    let waits = report.plan.steps.iter().any(|step| step.action == Action::Project);
    report.plan.steps.iter().filter(|step| !waits && step.action.safety() == Safety::Environment).collect()
}

fn tell(write: impl FnOnce(&mut Page)) {
    let mut page = Page::for_terminal();
    write(&mut page);
    let _ = anstream::stderr().write_all(page.into_text().as_bytes());
}

/// Why the plan is not to be applied, if it is not.
fn objection(args: &cli::Fix) -> Option<Stop> {
    if args.yes {
        return None;
    } else if !io::stdin().is_terminal() {
        return Some(Stop::NoTerminal);
    }
    let _ = write!(io::stderr(), "Apply it? [y/N] ");
    let answer = interrupt::unless_interrupted(|| io::stdin().lines().next()?.ok()).flatten().unwrap_or_default();
    if ["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) { None } else { Some(Stop::Declined) }
}

fn refusal(python: &Python) -> Option<String> {
    let way_out = format!("{} -m venv .venv && gpuwhy fix --python .venv --install torch", quote(&python.executable));
    let way_out = collect::host::shell().unwrap_or_default().line(&way_out);
    python.system_managed.then(|| {
        format!(
            "{} is managed by the system, and gpuwhy does not change it. Make an environment of your own, as in `{way_out}`",
            python.executable
        )
    })
}

/// An installer would reach into whatever folder the framework is in.
fn outsider(facts: &Facts, python: &Python, report: &Report) -> Option<String> {
    let installs =
        ours(report).iter().any(|step| matches!(step.action, Action::Install { .. } | Action::Uninstall { .. }));
    let at_fault = |name| {
        report.findings.iter().any(|finding| {
            finding.severity == gpuwhy_core::report::Severity::Error && finding.frameworks.contains(&name)
        })
    };
    let outside = |location: &str| !is_inside(&disk::real(parent(location)), &disk::real(&python.prefix));
    let framework =
        facts.frameworks.iter().find(|install| installs && at_fault(install.name) && outside(&install.location));
    // A plan also removes the packages of a framework that works, where that has to change its CUDA.
    let is_removed = |package: &&Package| {
        let removes = |step: &&Step| matches!(&step.action, Action::Uninstall { packages, .. } if packages.contains(&package.name));
        let is_first = facts.package(&package.name).is_some_and(|first| first.metadata == package.metadata);
        is_first && ours(report).iter().any(removes)
    };
    let package = facts.packages.iter().filter(is_removed).find(|package| outside(&package.metadata));
    let (what, place) = match framework {
        Some(install) => (install.title(), install.location.as_str()),
        None => package.map(|package| (package.name.clone(), package.site()))?,
    };
    Some(format!("{what} is in {place}, outside this environment, and gpuwhy changes nothing outside it"))
}

/// The environment as it was last examined, and the steps that have been applied to it.
struct Fixing<'a> {
    args: &'a cli::Fix,
    options: Options,
    /// The facts of `--machine`.
    there: Option<Facts>,
    facts: Facts,
    report: Report,
    applied: Vec<Step>,
}

fn examine(args: &cli::Fix, options: &Options, there: Option<Facts>) -> Result<(Facts, Report), Error> {
    let facts = Collector::new(args.live.limit.timeout).everything(args.live.python.as_deref())?;
    let facts = snapshot::moved(facts, args.elsewhere.machine.as_deref().zip(there))?;
    let mut report = judge(&facts, options);
    unanswered::mark_in_plan(&mut report, &facts, options);
    Ok((facts, report))
}

impl<'a> Fixing<'a> {
    fn new(args: &'a cli::Fix) -> Result<Self, Error> {
        let options = Options {
            assumption: args.assume.clone().into(),
            only: args.framework.clone(),
            install: args.install.clone(),
            default_index: args.default_index,
            machine: args.elsewhere.machine.as_ref().map(disk::text_of),
        };
        let there = args.elsewhere.machine.as_deref().map(snapshot::load).transpose()?;
        let (facts, report) = examine(args, &options, there.clone())?;
        Ok(Self { args, options, there, facts, report, applied: Vec::new() })
    }

    /// Applies plans until none is left or one is stopped. After an error, the journal is to be rolled back.
    fn apply_plans(&mut self, journal: &mut Journal) -> io::Result<Option<Stop>> {
        for _ in 0..MOST_ROUNDS {
            let steps = ours(&self.report);
            let Some(python) = self.facts.python.value() else { break };
            if steps.iter().all(|step| self.applied.contains(step)) {
                break;
            }
            if let Some(why) = outsider(&self.facts, python, &self.report) {
                return Ok(Some(Stop::Outside(why)));
            }
            tell(|page| present::proposal(page, &self.report));
            if let Some(stop) = objection(self.args) {
                return Ok(Some(stop));
            }
            if self.applied.is_empty() {
                interrupt::catch()?;
            }
            if let Outcome::AlreadyThere(requirements) = apply::apply(python, &steps, journal)? {
                return Ok(Some(Stop::AlreadyThere(requirements)));
            }
            if !journal.has_changes() {
                return Ok(Some(Stop::NoEffect));
            }
            self.applied.extend(steps.into_iter().cloned());
            interrupt::check()?;
            (self.facts, self.report) =
                examine(self.args, &self.options, self.there.clone()).map_err(io::Error::other)?;
        }
        Ok(None)
    }

    /// The check's, or 1 if something that `--install` names is still not there.
    fn exit_code(&self) -> u8 {
        let is_there = |wanted: &Wanted| {
            let install = self.facts.framework(wanted.name);
            install.is_some_and(|install| install.release().is_none_or(|release| wanted.accepts(&release)))
        };
        match self.report.exit_code() {
            0 => u8::from(!self.args.install.iter().all(is_there)),
            code => code,
        }
    }

    /// Gives the exit code.
    fn roll_back(&self, journal: &mut Journal, error: &io::Error, format: Format) -> Result<u8, Error> {
        let undone = journal.roll_back();
        // Ctrl-C reaches the installer too, whose failure may be noticed first.
        let error =
            if interrupt::has_come() { "interrupted, so the fix is rolled back".into() } else { error.to_string() };
        let undone = undone.map_err(|second| Error(format!("{error}; taking it back failed: {second}")))?;
        let from_index = |step: &&Step| matches!(step.action, Action::Install { index: Some(_), .. });
        let other_index = !interrupt::has_come() && ours(&self.report).iter().any(from_index);
        tell(|page| present::failure(page, &error, &undone, other_index));
        let mut value = json!(self.report);
        (value["applied"], value["error"]) = (json!([]), printable(&error).into());
        let shown = show(format, &value, |_, _| {});
        if interrupt::has_come() { Ok(interrupt::pass_on()) } else { shown.map(|()| 1) }
    }

    /// Gives the exit code.
    fn report_unchanged(&self, stop: Option<&Stop>, format: Format) -> Result<u8, Error> {
        let why = match stop {
            Some(stop) => stop.reason(),
            None => present::why_no_step(&self.report, &self.args.install),
        };
        let mut value = json!(self.report);
        (value["applied"], value["unchanged"]) = (json!([]), printable(&why).into());
        let say_why = |page: &mut Page| page.prose("", &printable(&format!("Nothing was changed: {why}.")));
        if stop.is_some() {
            // The plan is on the screen already.
            tell(say_why);
            return show(format, &value, |_, _| {}).map(|()| 1);
        }
        show(format, &value, |page, _| {
            present::check(page, &self.report);
            page.line("");
            say_why(page);
        })?;
        Ok(self.exit_code())
    }
}

pub fn fix(args: cli::Fix, format: Format) -> Result<u8, Error> {
    if args.undo {
        return undo::undo(&args, format);
    }
    let mut fixing = Fixing::new(&args)?;
    let refused = fixing.facts.python.value().and_then(refusal);
    if args.dry_run {
        unfinished::mention_for(&fixing.facts, args.live.python.as_deref());
        tell(|page| refused.iter().for_each(|why| page.prose("", why)));
        show(format, &fixing.report, present::script)?;
        return Ok(fixing.report.exit_code());
    } else if let Some(why) = refused {
        return Err(Error(why));
    }
    let Some(prefix) = fixing.facts.python.value().map(|python| python.prefix.clone()) else {
        unfinished::mention_for(&fixing.facts, args.live.python.as_deref());
        return fixing.report_unchanged(None, format);
    };
    let fail = |error: io::Error| Error(format!("cannot change {prefix}: {error}"));
    let mut journal = Journal::open(&prefix).map_err(fail)?;
    if journal.was_cut_off().map_err(fail)? {
        return Err(fail(io::Error::other("an unfinished fix was cut off; `gpuwhy fix --undo` takes it back")));
    }
    let before = fixing.facts.clone();
    let stop = match fixing.apply_plans(&mut journal).and_then(|stop| interrupt::check().map(|()| stop)) {
        Ok(stop) => stop,
        Err(error) => return fixing.roll_back(&mut journal, &error, format),
    };
    if fixing.applied.is_empty() {
        journal.roll_back().map_err(fail)?;
        return match stop {
            Some(Stop::Outside(why)) => Err(Error(why)),
            _ => fixing.report_unchanged(stop.as_ref(), format),
        };
    }
    journal.tidy().map_err(fail)?;
    tell(|page| present::applied(page, &journal.folder(), stop.as_ref()));
    drop(journal);
    if let Some(Stop::Outside(why)) = stop {
        return Err(Error(why));
    }
    let Some(answers) = verify::verify(&mut fixing, &before) else {
        tell(|page| {
            page.prose(
                "gpuwhy: ",
                "interrupted. The fix is applied, and not verified; `gpuwhy fix --undo` takes it back.",
            )
        });
        return Ok(interrupt::pass_on());
    };
    let mut value = json!(fixing.report);
    (value["applied"], value["verified"]) = (json!(fixing.applied), json!(answers));
    show(format, &value, |page, _| {
        present::check(page, &fixing.report);
        present::answers(page, &answers);
    })?;
    Ok(fixing.exit_code().max(u8::from(stop.is_some())))
}
