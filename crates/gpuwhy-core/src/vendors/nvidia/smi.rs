//! `nvidia-smi`: its table in the old and the new layout, its list, and its CSV.

use crate::logs::{Line, Log};
use crate::pattern::pattern;
use crate::vendors::nvidia::messages as nvidia_messages;
use crate::vendors::nvidia::products::capability_of;

#[derive(Default)]
struct Tables {
    /// The columns of the last `--query-gpu`.
    columns: Vec<String>,
}

pub fn read(lines: &[&Line], log: &mut Log) {
    let mut reader = Tables::default();
    for line in lines {
        reader.read(line, log);
    }
}

impl Tables {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text.trim();
        if text.contains("MiB") && !text.contains(',') {
            usage(text, line, log);
        } else if text.contains("Off") || text.contains("On ") || text.contains("WDDM") || text.contains("TCC") {
            let row = pattern!(r"^\|? *(\d+) +(\w.*?)(?:\.\.\.)? +(?:On|Off|WDDM|TCC) *\| *[\dA-Fa-f]{4,8}:");
            if let Some(found) = row.captures(text) {
                log.note(nvidia_messages::SMI_GPU, &[&found[2], &found[1]], line);
            }
        }
        if text.starts_with("GPU")
            && let Some(found) = pattern!(r"^GPU (\d+): (.+?)(?: \(UUID.*)?$").captures(text)
            && capability_of(&found[2]).is_some()
        {
            log.note(nvidia_messages::SMI_GPU, &[&found[2], &found[1]], line);
        }
        self.csv(text, line, log);
    }

    fn csv(&mut self, text: &str, line: &Line, log: &mut Log) {
        let names = |list: &str| -> Vec<String> {
            list.split(',').map(|name| name.split_whitespace().next().unwrap_or_default().into()).collect()
        };
        if let Some((_, query)) = text.split_once("--query-gpu=") {
            self.columns = names(query.split(' ').next().unwrap_or_default());
            return;
        } else if ["utilization.gpu [", "memory.used [", ", driver_version"].iter().any(|name| text.contains(name)) {
            self.columns = names(text);
            return;
        } else if self.columns.is_empty() {
            return;
        }
        let cells: Vec<&str> = text.split(',').map(str::trim).collect();
        if cells.len() != self.columns.len() || text.contains('$') {
            return;
        }
        let cell = |name: &str| self.columns.iter().position(|column| column == name).map(|at| cells[at]);
        let number = |name: &str| cell(name)?.split([' ', '%']).next().filter(|cell| cell.parse::<f64>().is_ok());
        if let Some(name) = cell("name").or(cell("gpu_name")).filter(|name| capability_of(name).is_some()) {
            log.note(nvidia_messages::SMI_GPU, &[name, number("index").unwrap_or("0")], line);
        }
        if let Some(version) = cell("driver_version").filter(|cell| cell.starts_with(|c: char| c.is_ascii_digit())) {
            log.note(nvidia_messages::DRIVER_VERSION, &[version], line);
        }
        if let Some(capability) = number("compute_cap") {
            log.note(nvidia_messages::CAPABILITY, &[capability], line);
        }
        let load = ["utilization.gpu", "memory.used", "memory.total"].map(number);
        if load.iter().any(Option::is_some) {
            log.note(nvidia_messages::SMI_LOAD, &load.map(Option::unwrap_or_default), line);
        }
    }
}

fn usage(text: &str, line: &Line, log: &mut Log) {
    // Training logs give their memory on every line, and the patterns are slow to turn a line down.
    if text.contains('|')
        && let Some(found) = pattern!(r"(\d+)MiB */ *(\d+)MiB *\| *(?:(\d+)%)?").captures(text)
    {
        log.note(
            nvidia_messages::SMI_LOAD,
            &[found.get(3).map_or("", |busy| busy.as_str()), &found[1], &found[2]],
            line,
        );
    } else if (text.contains("C ") || text.contains("C+G"))
        && let Some(found) = pattern!(r"(\d+) +(?:C|C\+G|M\+C) +(\S.*?) +(\d+)MiB").captures(text)
    {
        log.note(nvidia_messages::SMI_PROCESS, &[&found[2], &found[3], &found[1]], line);
    }
}
