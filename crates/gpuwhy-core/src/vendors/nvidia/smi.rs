//! `nvidia-smi`: its table in the old and the new layout, its list, and its CSV.

use crate::logs::{Line, Log};
use crate::pattern::pattern;
use crate::vendors::nvidia::messages::{CAPABILITY, DRIVER_VERSION, SMI_GPU, SMI_LOAD, SMI_PROCESS};
use crate::vendors::nvidia::products::capability_of;

pub fn read(lines: &[&Line], log: &mut Log) {
    // The columns of the last `--query-gpu`.
    let mut columns = Vec::new();
    for line in lines {
        let text = line.text.trim();
        if text.contains("MiB") && !text.contains(',') {
            usage(text, line, log);
        } else if ["Off", "On ", "WDDM", "TCC"].iter().any(|mode| text.contains(mode)) {
            let row = pattern!(r"^\|? *(\d+) +(\w.*?)(?:\.\.\.)? +(?:On|Off|WDDM|TCC) *\| *[\dA-Fa-f]{4,8}:");
            if let Some(found) = row.captures(text) {
                log.note(SMI_GPU, &[&found[2], &found[1]], line);
            }
        }
        if text.starts_with("GPU")
            && let Some(found) = pattern!(r"^GPU (\d+): (.+?)(?: \(UUID.*)?$").captures(text)
            && capability_of(&found[2]).is_some()
        {
            log.note(SMI_GPU, &[&found[2], &found[1]], line);
        }
        if let Some(header) = csv_header(text) {
            columns = header.split(',').map(|name| name.split_whitespace().next().unwrap_or_default()).collect();
        } else if !columns.is_empty() {
            csv_row(&columns, text, line, log);
        }
    }
}

/// The list of columns, in the command or in the first line of its output.
fn csv_header(text: &str) -> Option<&str> {
    if let Some((_, query)) = text.split_once("--query-gpu=") {
        return query.split(' ').next();
    }
    ["utilization.gpu [", "memory.used [", ", driver_version"].iter().any(|name| text.contains(name)).then_some(text)
}

fn csv_row(columns: &[&str], text: &str, line: &Line, log: &mut Log) {
    let cells: Vec<&str> = text.split(',').map(str::trim).collect();
    if cells.len() != columns.len() || text.contains('$') {
        return;
    }
    let cell = |name: &str| columns.iter().position(|column| *column == name).map(|at| cells[at]);
    let number = |name: &str| cell(name)?.split([' ', '%']).next().filter(|cell| cell.parse::<f64>().is_ok());
    if let Some(name) = cell("name").or(cell("gpu_name")).filter(|name| capability_of(name).is_some()) {
        log.note(SMI_GPU, &[name, number("index").unwrap_or("0")], line);
    }
    if let Some(version) = cell("driver_version").filter(|cell| cell.starts_with(|c: char| c.is_ascii_digit())) {
        log.note(DRIVER_VERSION, &[version], line);
    }
    if let Some(capability) = number("compute_cap") {
        log.note(CAPABILITY, &[capability], line);
    }
    let load = ["utilization.gpu", "memory.used", "memory.total"].map(number);
    if load.iter().any(Option::is_some) {
        log.note(SMI_LOAD, &load.map(Option::unwrap_or_default), line);
    }
}

fn usage(text: &str, line: &Line, log: &mut Log) {
    // Training logs give their memory on every line, and the patterns are slow to turn a line down.
    if text.contains('|')
        && let Some(found) = pattern!(r"(\d+)MiB */ *(\d+)MiB *\| *(?:(\d+)%)?").captures(text)
    {
        log.note(SMI_LOAD, &[found.get(3).map_or("", |busy| busy.as_str()), &found[1], &found[2]], line);
    } else if (text.contains("C ") || text.contains("C+G"))
        && let Some(found) = pattern!(r"(\d+) +(?:C|C\+G|M\+C) +(\S.*?) +(\d+)MiB").captures(text)
    {
        log.note(SMI_PROCESS, &[&found[2], &found[3], &found[1]], line);
    }
}
