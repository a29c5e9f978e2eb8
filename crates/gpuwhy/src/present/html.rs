//! Reports as HTML that needs nothing else, from the files in `templates/`.
//!
//! The types here are the parts of the JSON contract that a page shows. They are read from the JSON, so that a page
//! shows nothing that has been masked there.

use askama::Template;
use gpuwhy_core::facts::{GpuUse, Placed, Point, ProcessUse, Trace};
use gpuwhy_core::report::Coverage;
use gpuwhy_core::text::{duration, size};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

const UNKNOWN: &str = "not known";
/// The edges of a plot, which leave room for its labels.
const LEFT: f64 = 44.0;
const RIGHT: f64 = 684.0;
const TOP: f64 = 8.0;
const BOTTOM: f64 = 148.0;

/// The report of `check`, `explain`, `run` or `watch`. Each has only some of the fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    verdict: String,
    headline: String,
    checks: Vec<Check>,
    findings: Vec<Finding>,
    plan: Fix,
    command: Option<String>,
    exit_code: Option<i32>,
    signal: Option<i32>,
    seconds: f64,
    cudnn: String,
    coverage: Coverage,
    gpus: Vec<GpuUse>,
    processes: Vec<ProcessUse>,
    placement: Vec<Placed>,
    trace: Option<Trace>,
}

#[derive(Deserialize)]
struct Check {
    status: String,
    area: String,
    detail: String,
}

#[derive(Deserialize)]
struct Finding {
    id: String,
    severity: String,
    summary: String,
    evidence: Vec<String>,
    alternatives: Vec<String>,
    fix: Fix,
}

#[derive(Default, Deserialize)]
struct Fix {
    steps: Vec<Step>,
    otherwise: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    description: String,
    command: Option<String>,
}

impl Report {
    fn has_plan(&self) -> bool {
        !self.plan.steps.is_empty() || !self.plan.otherwise.is_empty()
    }

    /// Whether a finding's fix is a part of the plan, which joins those of the errors.
    fn is_planned(&self, finding: &Finding) -> bool {
        self.has_plan() && finding.severity == "error"
    }

    /// The points of a line in a GPU's plot. `share` gives each one's height, from 0 to 1.
    fn line(&self, gpu: &GpuUse, share: impl Fn(&Point) -> Option<f64>) -> String {
        let place = |point: &Point| {
            let x = LEFT + (RIGHT - LEFT) * (point.seconds / self.seconds.max(0.001)).min(1.0);
            let y = TOP + (BOTTOM - TOP) * (1.0 - share(point)?.min(1.0));
            Some(format!("{x:.1},{y:.1}"))
        };
        gpu.timeline.iter().filter_map(place).join(" ")
    }

    fn memory_line(&self, gpu: &GpuUse) -> String {
        self.line(gpu, |point| Some(point.memory? as f64 / gpu.memory_total?.max(1) as f64))
    }

    fn busy_line(&self, gpu: &GpuUse) -> String {
        self.line(gpu, |point| Some(point.busy? / 100.0))
    }
}

fn memory(bytes: &Option<u64>) -> String {
    bytes.map_or(UNKNOWN.into(), size)
}

#[derive(Template)]
#[template(path = "fragment.html")]
struct Fragment {
    report: Report,
}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    report: Report,
}

/// The report of `check`, `explain` or `watch`, as a part of a notebook's page.
pub fn fragment(report: &Value) -> serde_json::Result<String> {
    Ok(Fragment { report: Report::deserialize(report)? }.to_string())
}

pub fn job_page(report: &Value) -> serde_json::Result<String> {
    Ok(JobPage { report: Report::deserialize(report)? }.to_string() + "\n")
}

/// Whether a text is a job's page, and not one that merely holds a part of it.
pub fn is_job_page(text: &str) -> bool {
    let start: String = text.lines().take(3).collect();
    start.starts_with("<!doctype html>")
        && start.contains("<title>gpuwhy: ")
        && text.contains("<body class=\"gpuwhy\">")
}
