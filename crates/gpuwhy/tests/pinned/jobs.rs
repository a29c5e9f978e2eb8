//! Reports of `run` and `watch`. Real jobs have timings, so the samples are made by hand and given to the core.
//!
//! This is the only module here that imports `gpuwhy_core`. The text is the binary's own, so only the JSON is pinned.

use gpuwhy_core::analysis::explain::read_log;
use gpuwhy_core::analysis::job::report;
use gpuwhy_core::facts::VariableChange;
use gpuwhy_core::facts::{
    Activity, GpuSample, Held, Ownership, Placed, Ratings, Readings, Record, Sample, Shell, Stream, Trace,
};
use gpuwhy_core::model::JobFacts;

use crate::{pin, transcript};

const GIB: u64 = 1 << 30;
const SECONDS: u32 = 8;

/// A sample each second, in which each process holds `memory` on the first GPU. `loads` repeats.
fn record(gpus: u32, processes: u32, memory: u64, loads: &[u32]) -> Record {
    record_of(&GpuSample::default(), gpus, processes, memory, loads)
}

/// A job that keeps busy a GPU of 2,000 MHz, 300 W and 16 lanes.
fn strained(readings: Readings, xids: &[u64]) -> Record {
    let ratings = Ratings { clock: Some(2000), power_limit: Some(300), lanes: Some(16), lanes_in_slot: Some(4) };
    let gpu = GpuSample { ratings, readings: Some(readings), xids: xids.to_vec(), ..GpuSample::default() };
    record_of(&gpu, 1, 1, GIB, &[95])
}

fn record_of(gpu: &GpuSample, gpus: u32, processes: u32, memory: u64, loads: &[u32]) -> Record {
    let mut record = Record::default();
    for second in 0..=SECONDS {
        let busy = loads[second as usize % loads.len()];
        let mut sample = Sample { began: second.into(), seconds: second.into(), gpus: Vec::new() };
        for index in 0..gpus {
            let pids = 100..100 + if index == 0 { processes } else { 0 };
            sample.gpus.push(GpuSample {
                index,
                name: "Test GPU".into(),
                total: Some(24 * GIB),
                used: Some(memory * pids.len() as u64),
                busy: Some(if pids.is_empty() { 0 } else { busy }),
                held: Some(pids.clone().map(|pid| Held { pid, memory: Some(memory), mps_client: false }).collect()),
                activity: Some(pids.filter(|_| busy > 0).map(|pid| Activity { pid, busy: busy / processes }).collect()),
                ..gpu.clone()
            });
        }
        record.add(&sample, true, |_| Ownership::Job { program: Some("python".into()) });
    }
    record
}

fn job() -> JobFacts {
    let command = Some(vec!["python".into(), "my train.py".into()]);
    JobFacts { command, exit_code: Some(0), seconds: SECONDS.into(), hooked: true, ..JobFacts::default() }
}

#[test]
fn reports() {
    let (busy, off_gpu) = (|| record(1, 1, GIB, &[95]), || record(1, 0, 0, &[0]));
    let log = Some(read_log(b"RuntimeError: CUDA error: invalid device ordinal"));
    let placement = vec![Placed { op: "MatMul".into(), device: "CPU:0".into(), count: 7 }];
    let later = Stream { kernels: 50_000, kernel_seconds: 0.25, gap_seconds: 3.5, long_gap_seconds: 0.0 };
    let trace = Some(Trace { kernels: 100_000, kernel_seconds: 0.5, gap_seconds: 7.0, later, ..Trace::default() });
    let name = "CUDA_VISIBLE_DEVICES".into();
    let late = VariableChange { name, value: Some("1".into()), place: "train.py:9".into(), late: true };
    let slowed = |reasons, watts| {
        let (clock_reasons, power_limit) = (Some(reasons), Some(watts));
        strained(Readings { clock_reasons, clock: Some(900), celsius: Some(90), power_limit, lanes: Some(8) }, &[])
    };
    let cases = [
        ("hot", slowed(0x68, 300), job()),
        ("at-its-usual-limit", slowed(0x4, 300), job()),
        ("lowered-limit", slowed(0x4, 120), job()),
        ("lowered-limit-in-cmd", slowed(0x4, 120), JobFacts { shell: Some(Shell::Cmd), ..job() }),
        ("narrow-link", strained(Readings { lanes: Some(4), ..Readings::default() }, &[]), job()),
        ("xids", strained(Readings::default(), &[31, 45, 79]), job()),
        ("busy", busy(), job()),
        ("idle", record(1, 1, GIB, &[0]), job()),
        ("idle-watched", record(1, 1, GIB, &[0]), JobFacts { command: None, exit_code: None, ..job() }),
        ("never-asked", off_gpu(), job()),
        ("not-python", off_gpu(), JobFacts { hooked: false, ..job() }),
        ("cpu-asked", off_gpu(), JobFacts { cpu_asked: true, ..job() }),
        ("no-samples", Record::default(), job()),
        ("failed", off_gpu(), JobFacts { exit_code: Some(1), log, ..job() }),
        ("bursts", record(1, 1, GIB, &[90, 0, 0]), job()),
        ("light-load", record(1, 1, GIB, &[15]), job()),
        ("light-load-in-cmd", record(1, 1, GIB, &[15]), JobFacts { shell: Some(Shell::Cmd), ..job() }),
        ("tiny-kernels", busy(), JobFacts { trace, ..job() }),
        ("shared", record(1, 4, GIB, &[96]), job()),
        ("crowded", record(1, 2, 11 * GIB, &[96]), job()),
        ("spare-gpu", record(2, 1, GIB, &[95]), job()),
        ("left-on-cpu", busy(), JobFacts { placement_asked: true, placement, ..job() }),
        ("late-setting", busy(), JobFacts { settings: vec![late], ..job() }),
    ];
    let mut outputs = Vec::new();
    for (name, record, evidence) in cases {
        let report = report(&record, &evidence);
        let json = transcript::compact(&serde_json::to_string_pretty(&report).unwrap());
        outputs.push((name.to_owned(), format!("{json}[exit {} for watch]", report.exit_code())));
    }
    pin::all("jobs", outputs);
}
