//! NVML's lists of processes. They are read here, because the size of their records depends on the driver.

use std::sync::OnceLock;

use gpuwhy_core::version::Version;
use nvml_wrapper::Device;

const SUCCESS: u32 = 0;
const INSUFFICIENT_SIZE: u32 = 7;
const NOT_AVAILABLE: u64 = u64::MAX;
/// In words of eight bytes. A record starts with the id and the memory, a word for each.
const USUAL_RECORD: usize = 3;
const LARGEST_RECORD: usize = 4;
const MOST_PROCESSES: u32 = 1 << 16;

#[derive(Clone, Copy)]
pub enum List {
    /// Those that have a context for computing.
    Computing,
    Graphics,
    MpsClients,
}

pub struct Process {
    /// With some drivers it is that of the thread which started CUDA.
    pub pid: u32,
    pub memory: Option<u64>,
}

/// Drivers 535.54 to 535.98 added a field without giving the calls new names.
fn record_size(device: &Device) -> usize {
    static SIZE: OnceLock<usize> = OnceLock::new();
    *SIZE.get_or_init(|| {
        let version = device.nvml().sys_driver_version().ok().and_then(|text| Version::parse(&text));
        let is_odd = |version: Version| Version::of(&[535, 43]) <= version && version < Version::of(&[535, 104]);
        if cfg!(unix) && version.is_some_and(is_odd) { LARGEST_RECORD } else { USUAL_RECORD }
    })
}

/// `None` if the driver does not give this list.
pub fn listed(device: &Device, list: List) -> Option<Vec<Process>> {
    let library = device.nvml().lib();
    let (newer, older) = match list {
        List::Computing => {
            (&library.nvmlDeviceGetComputeRunningProcesses_v3, &library.nvmlDeviceGetComputeRunningProcesses_v2)
        }
        List::Graphics => {
            (&library.nvmlDeviceGetGraphicsRunningProcesses_v3, &library.nvmlDeviceGetGraphicsRunningProcesses_v2)
        }
        List::MpsClients => {
            (&library.nvmlDeviceGetMPSComputeRunningProcesses_v3, &library.nvmlDeviceGetMPSComputeRunningProcesses_v2)
        }
    };
    let mut room = 64;
    while room <= MOST_PROCESSES {
        let (mut words, mut count) = (vec![0u64; room as usize * LARGEST_RECORD], room);
        // SAFETY: the device is open, and `words` has room for `count` records of the largest kind.
        let status = unsafe {
            match (newer, older) {
                (Ok(call), _) => call(device.handle(), &mut count, words.as_mut_ptr().cast()),
                (_, Ok(call)) => call(device.handle(), &mut count, words.as_mut_ptr().cast()),
                _ => return None,
            }
        };
        match status {
            SUCCESS => {
                let records = words.chunks_exact(record_size(device)).take(count.min(room) as usize);
                let process = |record: &[u64]| Process {
                    pid: record[0] as u32,
                    memory: (record[1] != NOT_AVAILABLE).then_some(record[1]),
                };
                return Some(records.map(process).collect());
            }
            INSUFFICIENT_SIZE => room = count.max(room).saturating_mul(2),
            _ => return None,
        }
    }
    None
}
