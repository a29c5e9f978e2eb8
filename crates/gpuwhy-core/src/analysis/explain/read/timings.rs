//! Times that a user measured on the CPU and on the GPU, and a profile's share of waiting for data.

use crate::causes::{input_starved, workload_too_small};
use crate::logs::{Line, Log, Message};
use crate::pattern::pattern;

/// How many lines may stand between a device's name and its time.
const DISTANCE: u8 = 4;
const UNITS: &str = "us|µs|usec|ms|msec|s|sec|secs|seconds|min|minutes";

fn device(lower: &str) -> Option<&'static Message> {
    let forced =
        ["no-cuda", "no_cuda", "cuda_visible_devices=-1", "cuda_visible_devices= ", "cuda_visible_devices=\"\""];
    if forced.iter().any(|words| lower.contains(words)) || lower.contains("without gpu") {
        return Some(workload_too_small::CPU_TIME);
    }
    let gpu = ["gpu", "cuda", "mps", "cupy"].iter().any(|name| lower.contains(name));
    match (lower.contains("cpu") || lower.contains("numpy") && !gpu, gpu) {
        // `%time` in IPython starts its answer with "CPU times".
        (true, false) => (!lower.starts_with("cpu times")).then_some(workload_too_small::CPU_TIME),
        (false, true) => Some(workload_too_small::GPU_TIME),
        (false, false) if lower.contains("time python") => Some(workload_too_small::GPU_TIME),
        _ => None,
    }
}

/// Far cheaper than the pattern, which every line of a log that names its device would meet.
fn may_hold_time(lower: &str) -> bool {
    let starts_with_unit = |rest: &str| {
        let word = rest.trim_start_matches(' ').split(|c: char| !c.is_ascii_alphabetic() && c != 'µ').next();
        word.is_some_and(|word| UNITS.split('|').any(|unit| unit == word))
    };
    let after_numbers = lower.split(|c: char| c.is_ascii_digit() || c == '.').skip(1);
    let has_unit = || after_numbers.filter(|rest| !rest.is_empty()).any(starts_with_unit);
    lower.contains("time") || lower.contains("took") || has_unit()
}

fn seconds(lower: &str) -> Option<f64> {
    if let Some(real) = lower.strip_prefix("real") {
        let (minutes, seconds) = real.trim().trim_end_matches('s').split_once('m')?;
        return Some(minutes.parse::<f64>().ok()? * 60.0 + seconds.parse::<f64>().ok()?);
    } else if !may_hold_time(lower) || lower.starts_with("cpu times") {
        return None;
    }
    let timed = pattern!(&format!(r"(?:^|[ :=])(\d+\.?\d*) ?({UNITS})\b|(?:time|took)[a-z ]*[:=] *(\d+\.\d+)$"));
    let found = timed.captures(lower)?;
    let unit = match found.get(2).map(|unit| unit.as_str()) {
        Some("us" | "µs" | "usec") => 1e-6,
        Some("ms" | "msec") => 1e-3,
        Some("min" | "minutes") => 60.0,
        _ => 1.0,
    };
    Some(found.get(1).or(found.get(3))?.as_str().parse::<f64>().ok()? * unit)
}

pub fn read(lines: &[&Line], log: &mut Log) {
    // The device that was named last, and how many more lines it holds for.
    let mut label: Option<(&Message, u8)> = None;
    for line in lines {
        if line.text.contains("enumerate(DataLoader)")
            && let Some(found) = pattern!(r"([\d.]+)%").captures(&line.text)
        {
            log.note(input_starved::DATA_SHARE, &[&found[1]], line);
        }
        // A measurement is a short line. Long ones are logs that happen to name a device.
        if line.text.len() > 160 && !line.text.contains("timeit") || line.source {
            label = None;
            continue;
        }
        let lower = line.text.trim().to_ascii_lowercase();
        let kept = label.and_then(|(message, left)| Some((message, left.checked_sub(1)?)));
        let named = device(&lower).map(|message| (message, DISTANCE));
        // A command that names no device keeps the heading above it.
        let plain_command = lower.contains("time python") && !lower.contains("cuda") && !lower.contains("pu");
        label = if plain_command { kept.or(named) } else { named.or(kept) };
        if let Some((message, _)) = label
            && let Some(seconds) = seconds(&lower)
        {
            log.note(message, &[&seconds.to_string()], line);
            label = None;
        }
    }
}
