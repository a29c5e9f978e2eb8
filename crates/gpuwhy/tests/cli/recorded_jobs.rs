//! Jobs that ran on a real GPU, judged again from what NVML said of them. `fixtures/h100/README.md` says what each did.

use std::fs;

use gpuwhy_core::analysis::job::report;
use gpuwhy_core::facts::{GpuSample, Held, Ownership, Placed, Record, Sample, Shell, Stream, Trace, trace};
use gpuwhy_core::model::JobFacts;
use gpuwhy_core::report::JobReport;
use itertools::Itertools;

use crate::snapshots::FIXTURES;

/// The job is alone on the GPU, and holds it if it has memory there.
fn sample(seconds: f64, busy: u32, mib: u64) -> Sample {
    let held = (mib > 0).then_some(Held { pid: 7, memory: Some(mib << 20), mps_client: false });
    let (total, used, held) = (Some(80 << 30), Some(mib << 20), Some(Vec::from_iter(held)));
    let gpu = GpuSample { total, used, busy: Some(busy), held, ..GpuSample::default() };
    Sample { began: seconds, seconds, gpus: vec![gpu] }
}

fn timeline(name: &str) -> Vec<Sample> {
    let text = fs::read_to_string(format!("{FIXTURES}/h100/{name}.timeline")).unwrap();
    let figures = text.split_whitespace().map(|word| word.parse::<f64>().unwrap());
    figures.tuples().map(|(seconds, busy, mib)| sample(seconds, busy.ceil() as u32, mib as u64)).collect()
}

fn judged_with(samples: &[Sample], facts: JobFacts) -> JobReport {
    let mut record = Record::default();
    samples.iter().for_each(|sample| record.add(sample, true, |_| Ownership::Job { program: None }));
    let (command, seconds) = (Some(vec!["job".into()]), samples.last().unwrap().seconds);
    report(&record, &JobFacts { command, exit_code: Some(0), seconds, ..facts })
}

fn judged(samples: &[Sample]) -> JobReport {
    judged_with(samples, JobFacts::default())
}

fn gist(report: &JobReport) -> String {
    let verdict = format!("{:?}", report.verdict).to_lowercase();
    [verdict.as_str()].into_iter().chain(report.findings.iter().map(|finding| finding.id.as_str())).join(" ")
}

#[test]
fn each_job_gets_the_verdict_of_what_it_did() {
    for (name, expected) in [
        ("context-only", "idle gpu-idle"),
        ("kernels", "used"),
        ("torch-fed", "used"),
        ("torch-small", "used workload-too-small"),
        ("torch-starved", "used workload-too-small"),
        ("jax-one-convolution", "used"),
        // Its few kernels are lost in the start, and the 100% at its end is the wiping of 60 GiB.
        ("jax-one-sum", "unknown"),
    ] {
        assert_eq!(gist(&judged(&timeline(name))), expected, "{name}");
    }
}

#[test]
fn a_job_that_ends_soon_after_its_context_is_made_is_not_called_idle() {
    let report = judged(&timeline("context-only")[..14]);
    assert_eq!(gist(&report), "unknown");
    assert!(report.coverage.missing[0].contains("--trace"));
}

#[test]
fn light_work_counts_once_the_start_is_over_and_in_a_context_that_was_there_before() {
    let light = |seconds: f64| sample(seconds, 2, 520);
    assert_eq!(gist(&judged(&[sample(0.0, 0, 0), light(0.5), light(1.5), light(2.7)])), "used");
    assert_eq!(gist(&judged(&[light(0.02), light(0.5)])), "used");
}

/// A job that makes its context after a quarter of a second, and holds it for ten.
fn holding(busy_and_mib: impl Fn(f64) -> (u32, u64)) -> Vec<Sample> {
    let at = |seconds: f64| {
        let (busy, mib) = if seconds > 0.0 { busy_and_mib(seconds) } else { (0, 0) };
        sample(seconds, busy, mib)
    };
    (0..=40).map(|step| at(f64::from(step) / 4.0)).collect()
}

#[test]
fn light_work_that_a_contexts_start_could_hide_is_not_called_idle() {
    for (busy, until) in [(2, 2.0), (5, 0.8), (4, 1.5)] {
        let samples = holding(|seconds| (if seconds < until { busy } else { 0 }, 520));
        assert_eq!(gist(&judged(&samples)), "unknown", "{busy}% for {until} s");
    }
}

#[test]
fn work_that_wiping_could_hide_is_not_called_idle() {
    let busy_for = |long: f64| {
        let is_busy = |seconds: f64| (5.0..5.0 + long).contains(&seconds);
        let mib = |seconds: f64| if seconds < 5.0 { 61_000 } else { 520 };
        gist(&judged(&holding(|seconds| (if is_busy(seconds) { 100 } else { 0 }, mib(seconds)))))
    };
    assert_eq!([0.25, 1.0, 2.0].map(busy_for), ["idle gpu-idle", "unknown", "used"]);
}

#[test]
fn a_busy_job_that_keeps_freeing_memory_is_still_busy() {
    for mib in [1000, 20_000] {
        let report = judged(&holding(|seconds| (90, if seconds % 1.0 < 0.5 { 3000 + mib } else { 3000 })));
        assert_eq!((gist(&report).as_str(), report.gpus[0].busy), ("used", Some(90.0)), "{mib} MiB");
    }
}

#[test]
fn what_nvidias_driver_causes_is_not_assumed_of_amds() {
    let mut samples = timeline("context-only");
    samples.iter_mut().for_each(|sample| sample.gpus[0].is_amd = true);
    let report = judged(&samples);
    assert_eq!(gist(&report), "unknown");
    assert!(!report.coverage.missing[0].contains("--trace"));
}

#[test]
fn a_trace_is_advised_only_where_one_can_be_had_and_was_not_tried() {
    let advises = |facts| judged_with(&timeline("jax-one-sum"), facts).coverage.missing[0].contains("--trace");
    assert!(advises(JobFacts::default()));
    assert!(!advises(JobFacts { trace_window: Some(60.0), ..JobFacts::default() }));
    assert!(!advises(JobFacts { is_cell: true, ..JobFacts::default() }));
    assert!(!advises(JobFacts { shell: Some(Shell::Cmd), ..JobFacts::default() }));
}

#[test]
fn a_mean_is_over_time_although_samples_come_less_often_under_load() {
    // It trained for 5 of the 10.3 seconds that it held the GPU, in a quarter of the samples.
    let busy = judged(&timeline("torch-fed")).gpus[0].busy.unwrap();
    assert!((45.0..55.0).contains(&busy), "{busy}");
}

#[test]
fn what_an_earlier_job_has_left_in_the_figures_is_no_neighbour() {
    let mut facts = JobFacts { hooked: true, ..JobFacts::default() };
    (facts.observed.had_socket, facts.observed.waiting) = (true, 1.0);
    let samples = [sample(0.02, 3, 0), sample(0.5, 0, 0), sample(1.0, 0, 0)];
    assert_eq!(gist(&judged_with(&samples, facts)), "unused gpu-not-requested");
}

#[test]
fn operations_that_are_too_short_for_a_sample_are_not_called_idle() {
    let with = |rows: &[(&str, &str)]| {
        let placement = rows.iter().map(|(op, device)| Placed { op: (*op).into(), device: (*device).into(), count: 1 });
        let facts = JobFacts { placement_asked: true, placement: placement.collect(), ..JobFacts::default() };
        gist(&judged_with(&timeline("context-only"), facts))
    };
    assert_eq!(with(&[("addmm", "GPU:0")]), "used");
    assert_eq!(with(&[("add", "GPU:0")]), "unknown");
    assert_eq!(with(&[("_to_copy", "GPU:0"), ("addmm", "CPU:0")]), "idle gpu-idle");
}

#[test]
fn a_trace_of_much_less_than_the_sampled_work_is_not_whole_and_shows_no_pace() {
    let samples = holding(|_| (50, 520));
    let mut record = Record::default();
    samples.iter().for_each(|sample| record.add(sample, true, |_| Ownership::Job { program: None }));
    let judge = |gap_seconds: u64, window| {
        let file =
            format!("state\tended\nkernel\tf\t200\t1000\ngaps\t{gap_seconds}000000000\t0\nlater\t100\t500\t900000\t0");
        let trace = Some(trace::sum(&[file]).against_samples(&record, window));
        let report = judged_with(&samples, JobFacts { trace, ..JobFacts::default() });
        (gist(&report), report.trace.unwrap().complete, report.coverage.missing.concat().contains("profiler"))
    };
    assert_eq!(judge(1, 60.0), ("used".into(), false, true));
    for (gap_seconds, window) in [(8, 60.0), (1, 1.0)] {
        assert_eq!(judge(gap_seconds, window), ("used workload-too-small".into(), true, false));
    }
}

#[test]
fn pauses_in_a_trace_are_a_loaders_only_after_the_warm_up() {
    let later = Stream { kernels: 700, kernel_seconds: 0.1, gap_seconds: 3.0, long_gap_seconds: 2.9 };
    let pausing = Trace { kernels: 1400, later, ..Trace::default() };
    let of = |name: &str, trace: &Trace| {
        gist(&judged_with(&timeline(name), JobFacts { trace: Some(trace.clone()), ..JobFacts::default() }))
    };
    assert_eq!(of("torch-starved", &pausing), "used input-starved");
    assert_eq!(of("torch-fed", &pausing), "used");
    let lines = "kernel\tstream_executor::gpu::RedzoneAllocatorKernelImpl\t376\t10151468\nkernel\tfusion\t331\t3070628";
    let tuning = Trace { later: pausing.later.clone(), ..trace::sum(&[lines.into()]) };
    assert_eq!(of("jax-one-convolution", &tuning), "used");
}
