use gpuwhy_core::facts::{GpuUse, Point, Trace};
use gpuwhy_core::report::{JobReport, Use, Verdict};
use gpuwhy_core::text::{and_list, duration, size};

use super::check::headline;
use super::explain::{faults_and_notes, placement};
use super::page::Page;

const SPARKLINE_WIDTH: usize = 40;
const MOST_PROCESSES: usize = 12;

pub fn job(page: &mut Page, report: &JobReport) {
    summary(page, report, &report.headline);
    if let Some(trace) = report.trace.as_ref().filter(|trace| trace.kernels > 0) {
        kernels(page, trace);
    }
    match report.cudnn {
        _ if report.is_on_amd => {}
        Use::Used => row(page, "cuDNN", "did work"),
        Use::Unused if report.verdict == Use::Used => {
            row(page, "cuDNN", "did no work; a model without convolutions or recurrent layers needs none")
        }
        Use::Unknown if report.verdict == Use::Used => {
            let options = if report.trace.is_some() { "--placement" } else { "--placement or --trace" };
            row(page, "cuDNN", &format!("not known; `gpuwhy run` can tell with {options}"))
        }
        _ => {}
    }
    report.ranks.inspect(|count| row(page, "ranks", &format!("{count} on this node, taken together")));
    let coverage = &report.coverage;
    if coverage.samples > 0 {
        let times = if coverage.samples == 1 { "once".into() } else { format!("{} times", coverage.samples) };
        let (length, gap) = (duration(report.seconds), duration(coverage.longest_gap));
        row(page, "looked", &format!("{times} in {length}, at most {gap} apart"));
    }
    coverage.missing.iter().for_each(|line| row(page, "missing", line));
    match (report.exit_code, report.signal) {
        (Some(code @ 1..), _) => row(page, "ended", &format!("with exit code {code}")),
        (_, Some(signal)) => {
            let name = signal_hook::low_level::signal_name(signal).map_or(format!("signal {signal}"), str::to_owned);
            row(page, "ended", &format!("by {name}"));
        }
        _ => {}
    }
    placement(page, &report.placement, 8);
    faults_and_notes(page, &report.findings);
}

/// What `watch` shows while it looks.
pub fn job_so_far(page: &mut Page, report: &JobReport) {
    summary(page, report, &format!("{} (after {}; Ctrl-C ends the watch)", report.headline, duration(report.seconds)));
}

fn row(page: &mut Page, label: &str, text: &str) {
    page.prose(&format!("  {label:<9}"), text);
}

fn summary(page: &mut Page, report: &JobReport, title: &str) {
    let colour = match report.verdict {
        Use::Used => Verdict::Gpu,
        Use::Unknown => Verdict::Unknown,
        Use::Idle | Use::Unused => Verdict::Cpu,
    };
    headline(page, colour, &format!("gpuwhy: {title}"));
    report.gpus.iter().for_each(|gpu| gpu_rows(page, report, gpu));
}

fn gpu_rows(page: &mut Page, report: &JobReport, gpu: &GpuUse) {
    let memory = |bytes: Option<u64>| bytes.map_or("an amount that the driver does not tell".into(), size);
    let total = gpu.memory_total.map(|total| format!(" of {}", size(total))).unwrap_or_default();
    let holding = format!("{}, holding up to {}{total}", gpu.name, memory(gpu.peak_memory));
    row(page, &format!("GPU {}", gpu.index), &holding);
    if let Some(busy) = gpu.busy {
        row(page, "", &format!("{}  {busy:.0}% busy while held", sparkline(&gpu.timeline)));
    }
    let mut processes: Vec<_> = report.processes.iter().filter(|process| process.gpu == gpu.index).collect();
    processes.sort_by_key(|process| std::cmp::Reverse(process.peak_memory));
    for process in processes.iter().take(MOST_PROCESSES) {
        let program = process.program.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        let idle = if process.active == Some(false) && processes.len() > 1 { ", not seen working" } else { "" };
        row(page, "", &format!("process {}{program}: {}{idle}", process.pid, memory(process.peak_memory)));
    }
    if processes.len() > MOST_PROCESSES {
        row(page, "", &format!("and {} more", processes.len() - MOST_PROCESSES));
    }
}

fn sparkline(points: &[Point]) -> String {
    let figures: Vec<f64> = points.iter().filter_map(|point| point.busy).collect();
    let bar = |part: &[f64]| {
        let mean = part.iter().sum::<f64>() / part.len() as f64;
        // Any work at all stands above the floor.
        ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((mean * 7.0 / 100.0).ceil() as usize).min(7)]
    };
    figures.chunks(figures.len().div_ceil(SPARKLINE_WIDTH).max(1)).map(bar).collect()
}

fn kernels(page: &mut Page, trace: &Trace) {
    let share = |seconds: f64| 100.0 * seconds / trace.kernel_seconds.max(f64::MIN_POSITIVE);
    let part = if trace.complete { "" } else { " (part of the job)" };
    let (ran, waited) = (duration(trace.kernel_seconds), duration(trace.gap_seconds));
    let text = format!(
        "{} ran for {ran}, {:.0}% of it cuDNN's, with {waited} between them{part}",
        trace.kernels,
        share(trace.cudnn_seconds)
    );
    row(page, "kernels", &text);
    for kernel in trace.top_kernels.iter().take(5) {
        row(page, "", &format!("{:>3.0}%  {} x {:.60}", share(kernel.seconds), kernel.count, kernel.name));
    }
    let copies = trace.copies.iter().map(|copy| {
        let way = copy.direction.replace("-gpu", " the GPU").replace("other", "elsewhere");
        let amount = if copy.bytes < 1 << 20 { "under 1 MiB".into() } else { size(copy.bytes) };
        format!("{amount} {way} in {}", duration(copy.seconds))
    });
    if !trace.copies.is_empty() {
        row(page, "copies", &and_list(copies));
    }
}
