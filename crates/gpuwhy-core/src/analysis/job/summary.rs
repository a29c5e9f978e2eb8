//! The report of `run` and `watch`.

use super::{reasons, verdict};
use crate::facts::{GpuUse, Placed, Record, round};
use crate::model::JobFacts;
use crate::report::{Coverage, JobReport, NO_MEMORY_FIGURE, RUN_FORMAT, RUN_VERSION, SCHEMA, Use, command};
use crate::text::{and_list, printable, unique};

fn headline(verdict: Use, gpus: &[GpuUse], record: &Record, evidence: &JobFacts) -> String {
    let numbers = |all: bool| {
        let wanted =
            |gpu: &&GpuUse| all || record.gpus.iter().any(|one| one.index == gpu.index && one.active.is_some());
        let numbers: Vec<String> = gpus.iter().filter(wanted).map(|gpu| gpu.index.to_string()).collect();
        match numbers.len() {
            0 => "a GPU".into(),
            count => format!("GPU{} {}", if count > 1 { "s" } else { "" }, and_list(numbers)),
        }
    };
    let who = if evidence.is_cell { "The cell" } else { "The job" };
    match (verdict, evidence.command.is_some()) {
        (Use::Used, true) => format!("{who} used {}", numbers(false)),
        (Use::Used, false) => format!("Work ran on {}", numbers(false)),
        (Use::Idle, true) => format!("{who} held {}, and no work was seen there", numbers(true)),
        (Use::Idle, false) => format!("Processes held {}, and no work was seen there", numbers(true)),
        (Use::Unused, true) if evidence.stopped => "The job was stopped, because it had not touched a GPU".into(),
        (Use::Unused, true) => format!("{who} did not use a GPU"),
        (Use::Unused, false) => "No process used a GPU".into(),
        (Use::Unknown, _) => "gpuwhy cannot tell whether work ran on a GPU".into(),
    }
}

pub fn report(record: &Record, evidence: &JobFacts) -> JobReport {
    let (verdict, mut missing) = verdict::verdict(record, evidence);
    let gpus = record.gpu_uses();
    if record.processes.iter().any(|process| process.peak_memory.is_none()) {
        missing.push(NO_MEMORY_FIGURE.into());
    }
    if verdict != Use::Used {
        missing.extend(evidence.unseen.iter().cloned());
    }
    let (shell, mut findings) = (evidence.shell.unwrap_or_default(), reasons::all(verdict, record, evidence));
    for fix in findings.iter_mut().map(|finding| &mut finding.fix) {
        fix.steps.iter_mut().chain(&mut fix.otherwise).for_each(|step| step.shell = shell);
    }
    let safe = |row: &Placed| Placed { op: printable(&row.op), device: printable(&row.device), count: row.count };
    JobReport {
        format: RUN_FORMAT,
        version: RUN_VERSION,
        schema: SCHEMA,
        verdict,
        headline: headline(verdict, &gpus, record, evidence),
        command: evidence.command.as_ref().map(|words| command(words).text(shell)),
        typed: evidence.typed.clone(),
        ranks: evidence.ranks,
        exit_code: evidence.exit_code,
        signal: evidence.signal,
        seconds: round(evidence.seconds),
        gpus,
        processes: record.processes.clone(),
        cudnn: verdict::cudnn(verdict, evidence),
        findings,
        placement: evidence.placement.iter().map(safe).collect(),
        trace: evidence.trace.clone(),
        coverage: Coverage {
            samples: record.samples,
            longest_gap: round(record.longest_gap(evidence.seconds)),
            missing: unique(missing.iter().chain(&evidence.notices).map(|line| printable(line))),
        },
    }
}
