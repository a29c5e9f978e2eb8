//! What the evidence proves. A negative verdict needs full coverage, or proof that no context could exist.

use crate::facts::{Build, Contact, GpuRecord, Install, Maker, Placed, Record};
use crate::model::MachineFault::{self, *};
use crate::model::{Assumption, Examined, JobFacts};
use crate::report::Use;
use crate::vendors::choice;

/// A context that is held for less is over before NVML's measure of activity moves.
const SHORTEST_IDLE: f64 = 0.5;
/// Seconds between two samples, in which a context could have come and gone: a quarter of the job, within these.
const LONGEST_GAP: [f64; 2] = [1.0, 3.0];
/// A job that waits for more than this share of its time may be waiting for a server.
const WAITS: f64 = 0.2;
/// A sample that took more seconds than this may be out of date when it arrives.
const FRESH: f64 = 0.5;

/// The verdict, and the evidence that it lacks.
pub fn verdict(record: &Record, facts: &JobFacts) -> (Use, Vec<String>) {
    let held = || record.gpus.iter().filter(|gpu| gpu.held.is_some());
    let mut missing: Vec<String> = held().filter_map(|gpu| why_unmeasured(gpu, facts)).collect();
    let placed_work = record.saw_context() && facts.placement.iter().any(Placed::is_heavy_on_gpu);
    if facts.shows_work() || record.saw_work() || placed_work {
        return (Use::Used, missing);
    }
    let elsewhere = work_elsewhere(record, facts);
    if !record.saw_context() && elsewhere.is_none() && had_no_gpu(facts) {
        return (Use::Unused, missing);
    }
    missing.extend(elsewhere);
    if facts.observed.uses_render_node {
        missing.push(
            "the job had a GPU's render node open, as for Vulkan or Level Zero, whose work is not measured".into(),
        );
    }
    missing.extend(facts.observed.leftovers.first().map(|(pid, program)| {
        format!("process {pid} ({program}) goes on after the job's end; `gpuwhy watch {pid}` follows it")
    }));
    let Some(longest) = held().filter_map(|gpu| gpu.held.map(|(from, to)| to - from)).max_by(f64::total_cmp) else {
        missing.extend(gaps_in_coverage(record, facts));
        return (if missing.is_empty() { Use::Unused } else { Use::Unknown }, missing);
    };
    let advice = if facts.could_be_traced(record) { "; `gpuwhy run --trace` shows every kernel" } else { "" };
    if longest < SHORTEST_IDLE {
        missing.push(format!("the job held the GPU too briefly for {} to measure it{advice}", record.witness()));
    } else if held().any(GpuRecord::may_have_worked) {
        missing.push(format!(
            "the GPU was active only as the job took it or gave memory back, which may be the driver's own doing{advice}"
        ));
    }
    let stayed_on_cpu = facts.placement.iter().any(Placed::is_heavy_on_cpu);
    if facts.placement.iter().any(Placed::on_gpu) && !stayed_on_cpu {
        missing.push(format!("operations were placed on the GPU, and may be too short for a sample{advice}"));
    }
    // Only NVML shows activity, so nothing else makes up for its silence.
    let gap = record.longest_gap_since_first(facts.seconds);
    if gap > LONGEST_GAP[1] {
        missing.push(format!("{} gave no sample for {gap:.0} seconds", record.witness()));
    }
    (if missing.is_empty() { Use::Idle } else { Use::Unknown }, missing)
}

fn place(facts: &JobFacts) -> &'static str {
    if facts.wsl { "under WSL" } else { "on this machine" }
}

fn why_unmeasured(gpu: &GpuRecord, facts: &JobFacts) -> Option<String> {
    let (index, place) = (gpu.index, place(facts));
    let mig = format!("GPU {index} is split by MIG, for which NVML measures no activity");
    let shared =
        format!("{} does not tell the job's activity on GPU {index} from that of others {place}", gpu.witness());
    gpu.unmeasured.then_some(if gpu.mig { mig } else { shared })
}

fn longest_allowed_gap(facts: &JobFacts) -> f64 {
    (facts.seconds / 4.0).clamp(LONGEST_GAP[0], LONGEST_GAP[1])
}

/// Whether every process of the job was looked into, from its start to its end.
fn was_observed(facts: &JobFacts) -> bool {
    let observed = &facts.observed;
    let gap = observed.longest_gap.max(facts.seconds - observed.last_look);
    observed.looks > 0 && observed.closed.is_none() && gap <= longest_allowed_gap(facts)
}

/// Whether the device files alone show that there was no context. With only the library seen, they have shown nothing.
fn had_no_context(facts: &JobFacts) -> bool {
    was_observed(facts) && matches!(facts.observed.contact, Contact::None | Contact::Open)
}

/// Why a context of the job could have gone unseen.
fn gaps_in_coverage(record: &Record, facts: &JobFacts) -> Vec<String> {
    let mut missing = Vec::new();
    let (gap, witness) = (record.longest_gap(facts.seconds), record.witness());
    let is_other_makers =
        |examined: &Examined| choice::preferred(&examined.facts, &Assumption::default()) != Maker::Nvidia;
    if record.samples == 0 && facts.examined.iter().any(is_other_makers) {
        return vec![
            "gpuwhy has no measure of the work on this machine's GPU; `gpuwhy test` shows whether it computes".into(),
        ];
    } else if record.samples == 0 {
        let why = record.nvml_error.as_deref().unwrap_or("it did not answer");
        missing.push(format!("NVML, the library behind nvidia-smi, gave no samples: {why}"));
    } else if gap > longest_allowed_gap(facts) && !had_no_context(facts) {
        missing.push(format!("{witness} gave no sample for {gap:.0} seconds"));
    }
    missing.extend(record.gpus.iter().filter_map(|gpu| why_unlisted(gpu, facts)));
    // A framework maps a little of a device file as it lists the GPUs, so NVML has the last word where it is complete.
    let only_listed_them = facts.saw_framework() && record.misses_no_context();
    if facts.observed.contact == Contact::Context && !only_listed_them {
        missing.push(format!("the job had a GPU's device files in use, and {witness} did not list it"));
    }
    if facts.placement.iter().any(Placed::on_gpu) {
        missing.push(format!(
            "the framework placed operations on a GPU, and {witness} showed no process of the job there"
        ));
    }
    missing
}

fn why_unlisted(gpu: &GpuRecord, facts: &JobFacts) -> Option<String> {
    let (index, witness) = (gpu.index, gpu.witness());
    if gpu.unlisted && gpu.mig {
        Some(format!("GPU {index} is split by MIG, and NVML does not list its processes to this user"))
    } else if gpu.unlisted || facts.wsl {
        Some(format!("{witness} does not list the processes of GPU {index} {}", place(facts)))
    } else if gpu.stranger {
        Some(format!("a process on GPU {index} may be the job's, and {witness} gives its id in another PID namespace"))
    } else if gpu.grew_unexplained {
        Some(format!("memory was taken on GPU {index} by no process that {witness} lists, as in a PID namespace"))
    } else {
        None
    }
}

/// What suggests that a process outside the job's tree is doing its work, as for a container's or a server's client.
pub fn work_elsewhere(record: &Record, facts: &JobFacts) -> Option<String> {
    const ADVICE: &str = "start gpuwhy where the work is done";
    let observed = &facts.observed;
    if let Some(launcher) = &observed.launcher {
        if launcher == "ollama" {
            let advice = "`gpuwhy watch ollama` follows that, and `gpuwhy ollama` checks it";
            return Some(format!("`ollama` is only a client, and its server does the work; {advice}"));
        }
        return Some(format!("`{launcher}` has its work done outside the job's own processes, unseen; {ADVICE}"));
    }
    if record.saw_context() {
        return None;
    }
    let waited_for_server = observed.waiting_connected > WAITS * facts.seconds;
    if observed.connected && (waited_for_server || !facts.saw_framework()) {
        return Some(format!("the job talked to a server, whose work is not seen; {ADVICE}"));
    }
    let could_be_for_job = |gpu: &&GpuRecord| gpu.worked_for_others && (observed.had_socket || gpu.had_newcomer);
    let index = record.gpus.iter().find(could_be_for_job)?.index;
    let waited = observed.waiting > WAITS * facts.seconds;
    waited.then(|| format!("another process worked on GPU {index} while the job waited, perhaps for it; {ADVICE}"))
}

/// Why a job may not be stopped for `--require-gpu`. It takes more than the verdict `unused`, since it cannot be undone.
pub fn obstacle_to_stopping(record: &Record, facts: &JobFacts) -> Option<String> {
    let observed = &facts.observed;
    let (verdict, missing) = verdict(record, facts);
    if verdict != Use::Unused {
        return Some(missing.into_iter().next().unwrap_or("it has been on a GPU".into()));
    }
    let only_listed_them = observed.contact == Contact::Open && facts.saw_framework() && !record.has_mps();
    let obstacle = if let Some(program) = &observed.closed {
        &format!("gpuwhy may not look into `{program}`")
    } else if observed.contact >= Contact::Open && !only_listed_them {
        "it has a GPU's device files open"
    } else if observed.connected_now {
        "it is connected to a server, which may be working for it"
    } else if observed.waiting_now && record.gpus.iter().any(|gpu| gpu.works_for_others) {
        "it is waiting while another process works on a GPU, perhaps for it"
    } else if record.last_took > FRESH && !had_no_context(facts) {
        &format!("{} is too slow to tell what it holds now", record.witness())
    } else {
        return None;
    };
    Some(obstacle.to_owned())
}

/// A trace whose kernels have none of the known names proves nothing, since cuDNN has more of them.
pub fn cudnn(verdict: Use, facts: &JobFacts) -> Use {
    if facts.cudnn_calls > Some(0) || facts.trace.as_ref().is_some_and(|trace| trace.cudnn_seconds > 0.0) {
        Use::Used
    } else if verdict == Use::Unused || facts.cudnn_calls.is_some() {
        Use::Unused
    } else {
        Use::Unknown
    }
}

pub fn machine_fault(examined: &Examined) -> Option<MachineFault> {
    choice::preferred_machine(&examined.facts, &Assumption::default()).fault
}

/// Whether the driver's library is at fault, which a program can reach by a way of its own, as on NixOS.
pub fn is_of_the_library(fault: MachineFault) -> bool {
    matches!(fault, LibraryMissing | LibraryNotOnPath | LibraryUnloadable | Stub)
}

/// Whether the driver could not have given the job a GPU.
fn had_no_gpu(facts: &JobFacts) -> bool {
    let observed = &facts.observed;
    let never_loaded_it = observed.contact == Contact::None && was_observed(facts) && observed.leftovers.is_empty();
    let is_refused = |examined: &Examined| {
        // One maker's fault says nothing of another's GPUs.
        let (machine, makers) = (&examined.facts, choice::present(&examined.facts, &Assumption::default()));
        let is_apart = |install: &Install| {
            let is_unseen = machine.host.wsl && install.build.maker().is_some_and(|maker| maker != Maker::Nvidia);
            install.libcuda.is_some() || is_unseen || matches!(install.build, Build::Other { .. })
        };
        if machine.installs().any(is_apart) || (makers.len() > 1 && observed.contact != Contact::None) {
            return false;
        }
        let saw_inside = examined.hooked && observed.unhooked_worker.is_none() && observed.leftovers.is_empty();
        match machine_fault(examined) {
            None | Some(Silent | OtherVendor | Taken) => false,
            Some(NoGpu | NotInJob | ContainerWithoutGpu | Wsl1 | NotLoaded | SecureBoot) => true,
            Some(fault) if is_of_the_library(fault) => never_loaded_it,
            // The rest depend on a process's variables or rights, which the job can change.
            Some(_) => saw_inside || never_loaded_it,
        }
    };
    observed.contact != Contact::Context
        && !observed.uses_render_node
        && !facts.examined.is_empty()
        && facts.examined.iter().all(is_refused)
}

/// Whether the report has a use for `examined`, which takes as long as a check.
pub fn wants_facts(record: &Record, facts: &JobFacts) -> bool {
    if record.saw_context() {
        return verdict(record, facts).0 == Use::Idle;
    }
    !(facts.shows_work() || (facts.cpu_asked && record.misses_no_context()))
}
