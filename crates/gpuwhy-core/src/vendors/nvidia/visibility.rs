//! `CUDA_VISIBLE_DEVICES`, which lists the GPUs that a program may see. The list ends at the first item that names none.

use crate::facts::Gpu;
use crate::logs::{Line, Log};
use crate::pattern::pattern;
use crate::report::Step;
use crate::vendors::nvidia::messages;

pub const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";
pub const ORDER_VARIABLE: &str = "CUDA_DEVICE_ORDER";

pub fn items(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim)
}

/// Whether an item names one of the slices that MIG has made.
pub fn is_slice(item: &str) -> bool {
    item.starts_with("MIG-")
}

/// Whether a value begins with an item that names no GPU on any machine, such as `-1`.
pub fn names_no_gpu(value: &str) -> bool {
    let first = items(value).next().unwrap_or_default();
    !first.starts_with(|c: char| c.is_ascii_digit()) && !first.starts_with("GPU-") && !is_slice(first)
}

/// Shows a program only these GPUs, by their UUIDs, which hold in any order. `None` if there are none.
pub fn only_gpus<'a>(description: &str, gpus: impl Iterator<Item = &'a Gpu>) -> Option<Step> {
    let ids: Vec<&str> = gpus.map(|gpu| gpu.uuid.as_deref()).collect::<Option<_>>()?;
    (!ids.is_empty()).then(|| Step::set_variable(description, VARIABLE, &ids.join(",")))
}

/// Finds the variable in a text, where it is typed, printed or set by the program.
pub fn read(lines: &[&Line], log: &mut Log) {
    for line in lines {
        if let Some(value) = value_in(line.text.trim()) {
            log.note(messages::VISIBLE, &[value], line);
        }
    }
}

fn value_in(text: &str) -> Option<&str> {
    if !text.contains(VARIABLE) || text.starts_with('#') {
        return None;
    }
    let quoted = pattern!(r#"CUDA_VISIBLE_DEVICES["']?\]? *(?:[=:,]|is set to) *(?:"([^"]*)"|'([^']*)')"#);
    let bare = pattern!(
        r"CUDA_VISIBLE_DEVICES(?:=([\w,-]*)(?:[ ;]|$)|(?:(?:'\])? *[:=]| is set to| is) +(-?\d[\d,]*|NoDevFiles))"
    );
    let found = quoted.captures(text).or_else(|| bare.captures(text));
    let value = found.as_ref().and_then(|found| found.get(1).or(found.get(2))).map(|value| value.as_str());
    let is_empty = text.contains("set to an empty string") || text.ends_with("os.environ['CUDA_VISIBLE_DEVICES']:");
    value.or(is_empty.then_some(""))
}
