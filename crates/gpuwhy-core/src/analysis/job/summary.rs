//! The report of `run` and `watch`.

use super::{reasons, verdict};
use crate::facts::{GpuUse, Placed, Record, round};
use crate::model::JobFacts;
use crate::report::{Coverage, JobReport, NO_MEMORY_FIGURE, RUN_FORMAT, RUN_VERSION, SCHEMA, Use, command};
use crate::text::{and_list, printable, unique};

fn headline(verdict: Use, gpus: &[GpuUse], record: &Record, facts: &JobFacts) -> String {
    let name = |numbers: Vec<String>| match numbers.len() {
        0 => "a GPU".into(),
        count => format!("GPU{} {}", if count > 1 { "s" } else { "" }, and_list(numbers)),
    };
    let worked = |gpu: &&GpuUse| record.gpus.iter().any(|seen| seen.index == gpu.index && seen.active.is_some());
    let held = name(gpus.iter().map(|gpu| gpu.index.to_string()).collect());
    let active = name(gpus.iter().filter(worked).map(|gpu| gpu.index.to_string()).collect());
    let who = if facts.is_cell { "The cell" } else { "The job" };
    match (verdict, facts.command.is_some()) {
        (Use::Used, true) => format!("{who} used {active}"),
        (Use::Used, false) => format!("Work ran on {active}"),
        (Use::Idle, true) => format!("{who} held {held}, and no work was seen there"),
        (Use::Idle, false) => format!("Processes held {held}, and no work was seen there"),
        (Use::Unused, true) if facts.stopped => "The job was stopped, because it had not touched a GPU".into(),
        (Use::Unused, true) => format!("{who} did not use a GPU"),
        (Use::Unused, false) => "No process used a GPU".into(),
        (Use::Unknown, _) => "gpuwhy cannot tell whether work ran on a GPU".into(),
    }
}

pub fn report(record: &Record, facts: &JobFacts) -> JobReport {
    let (verdict, mut missing) = verdict::verdict(record, facts);
    let gpus = record.gpu_uses();
    if record.processes.iter().any(|process| process.peak_memory.is_none()) {
        missing.push(NO_MEMORY_FIGURE.into());
    }
    if facts.trace.as_ref().is_some_and(|trace| trace.breaks_off) {
        missing
            .push("the trace covers much less than the work in the samples, as when the job starts a profiler".into());
    }
    if verdict != Use::Used {
        missing.extend(facts.unseen.iter().cloned());
    }
    let (shell, mut findings) = (facts.shell.unwrap_or_default(), reasons::all(verdict, record, facts));
    let steps = findings.iter_mut().flat_map(|finding| finding.fix.all_steps_mut());
    steps.for_each(|step| step.shell = shell);
    let safe = |row: &Placed| Placed { op: printable(&row.op), device: printable(&row.device), count: row.count };
    JobReport {
        format: RUN_FORMAT,
        version: RUN_VERSION,
        schema: SCHEMA,
        verdict,
        headline: headline(verdict, &gpus, record, facts),
        command: facts.command.as_ref().map(|words| command(words).text(shell)),
        typed: facts.typed.clone(),
        ranks: facts.ranks,
        exit_code: facts.exit_code,
        signal: facts.signal,
        seconds: round(facts.seconds),
        gpus,
        processes: record.processes.clone(),
        cudnn: verdict::cudnn(verdict, facts),
        is_on_amd: record.is_of_amd(),
        findings,
        placement: facts.placement.iter().map(safe).collect(),
        trace: facts.trace.clone(),
        coverage: Coverage {
            samples: record.samples,
            longest_gap: round(record.longest_gap(facts.seconds)),
            missing: unique(missing.iter().chain(&facts.notices).map(|line| printable(line))),
        },
    }
}
