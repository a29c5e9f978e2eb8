//! Putting another Python before the steps whose wheels the text's Python does not have.

use std::ops::RangeInclusive;

use super::tried::words;
use crate::advice::installer::requirement;
use crate::facts::{Os, Shell};
use crate::packages::pythons::USUAL;
use crate::pattern::pattern;
use crate::report::{Fix, Step};
use crate::vendors::nvidia::builds::catalogue::{Release, releases};
use crate::vendors::nvidia::builds::dependents::outside;
use crate::version::Version;

const TOO_OLD: &str = "since this Python is too old for these wheels";

/// `python` is the one that the text shows.
pub fn for_python(python: Option<(u32, u32)>, fix: &mut Fix) {
    for steps in [&mut fix.steps, &mut fix.otherwise] {
        if let Some(advice) = other_python(python, steps) {
            steps.insert(0, Step::manual(&advice));
        }
    }
}

fn other_python(python: Option<(u32, u32)>, steps: &[Step]) -> Option<String> {
    let typed: String = steps.iter().filter_map(|step| step.line(Shell::Posix)).collect();
    // Most people's Python is too new for it.
    if typed.contains("tensorflow==2.10") && python.is_none_or(|own| own > (3, 10)) {
        return Some("Work in an environment with Python 3.10, the last that TensorFlow 2.10 has wheels for".into());
    }
    let own = python?;
    let new_environment = |minor: u32| {
        format!("Make a new environment with Python 3.{minor} (in a hosted notebook, start a current runtime)")
    };
    if oldest_for_extras(&typed).is_some_and(|oldest| own < (3, oldest)) {
        return Some(format!("{}, {TOO_OLD}", new_environment(USUAL)));
    }
    let (oldest, newest) = steps.iter().find_map(pythons_of)?.into_inner();
    let minor = USUAL.clamp(oldest, newest);
    if own < (3, oldest) {
        Some(format!("{}, {TOO_OLD}", new_environment(minor)))
    } else if own > (3, newest) {
        Some(format!("Make a new environment with Python 3.{minor}, since this Python is too new for these wheels"))
    } else {
        None
    }
}

/// The oldest Python 3 for builds and extras that came before or between the catalogue's releases.
fn oldest_for_extras(typed: &str) -> Option<u32> {
    let has = |parts: &[&str]| parts.iter().any(|part| typed.contains(part));
    if has(&["[ctk]", "[cuda,cudnn]"]) {
        return Some(10);
    }
    has(&["jax[cuda12]", "/whl/cu126", "/whl/cu128", "[and-cuda]"]).then_some(9)
}

/// The Pythons 3 for which the catalogue has the framework that a step installs.
fn pythons_of(step: &Step) -> Option<RangeInclusive<u32>> {
    let words = words(step);
    let label = words.iter().find_map(|word| requirement::label_of(word));
    words.iter().skip_while(|word| **word != "install").find_map(|wanted| {
        let rows = rows_for(wanted, label);
        let minors =
            || rows.iter().flat_map(|row| row.pythons.split(' ')).filter_map(|own| own[2..].parse::<u32>().ok());
        // The catalogue has all releases for CUDA 13, and of the others not the earliest, nor every patch.
        let is_whole = |row: &&Release| row.cuda.major() >= 13 || wanted.contains(&format!("=={}", row.version));
        let oldest = if rows.iter().all(is_whole) { minors().min()? } else { 0 };
        Some(oldest..=minors().max()?)
    })
}

/// The releases that meet a requirement, on the index with this label.
fn rows_for(wanted: &str, label: Option<&str>) -> Vec<&'static Release> {
    let (name, rest) = requirement::split(wanted);
    let bounds = rest.rsplit(']').next().unwrap_or(rest);
    let package = match pattern!(r"^jax\[(cuda\d+)\]").captures(wanted) {
        Some(extra) => format!("jax-{}-plugin", &extra[1]),
        None => name.to_owned(),
    };
    let pin = bounds.strip_prefix("==").and_then(Version::parse);
    let meets = |row: &&Release| {
        let (major, minor) = row.cuda.pair();
        let is_there = label.map_or(row.index.is_none(), |label| label == format!("cu{major}{minor}"));
        let is_allowed = match &pin {
            Some(pin) => pin.pair() == row.version.pair(),
            None => !outside(&row.version.to_string(), Some(bounds)),
        };
        row.package == package && is_there && is_allowed
    };
    releases(Os::Linux).iter().filter(meets).collect()
}
