//! What `--trace` found: the files that the library in each process wrote, summed up.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::Record;
use crate::text::{printable, unique};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    /// Whether it covers all of the job's kernels: none dropped, none after its window, and a clean end.
    pub complete: bool,
    pub kernels: u64,
    pub kernel_seconds: f64,
    /// The time between kernels, when none ran.
    pub gap_seconds: f64,
    /// The part of that in gaps of 5 ms or more.
    pub long_gap_seconds: f64,
    /// The time in kernels whose names are known to be cuDNN's.
    pub cudnn_seconds: f64,
    /// The ten that took longest.
    pub top_kernels: Vec<Kernel>,
    pub copies: Vec<Copies>,
    pub dropped: u64,
    /// Why a process was not traced.
    pub stepped_aside: Vec<String>,
    /// The later half of each process's time, which leaves out its warm-up.
    #[serde(skip)]
    pub later: Stream,
    /// Whether the samples show work for much longer, as when a profiler of the job's has taken the records over.
    #[serde(skip)]
    pub breaks_off: bool,
}

/// Kernels one after another, with the gaps between them.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub kernels: u64,
    pub kernel_seconds: f64,
    pub gap_seconds: f64,
    pub long_gap_seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Kernel {
    pub name: String,
    pub count: u64,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Copies {
    /// `to-gpu`, `from-gpu` or `other`.
    pub direction: String,
    pub count: u64,
    pub bytes: u64,
    pub seconds: f64,
}

/// Seconds of sampled work that a whole trace may lack: NVML's figures lag, and count copies too.
const UNTRACED: f64 = 3.0;

impl Trace {
    /// CUPTI does not say when it gives its records to another. What is left is then mostly a warm-up, and shows no pace.
    /// `window` is the seconds that it was to last.
    pub fn against_samples(self, record: &Record, window: f64) -> Self {
        let worked = record.gpus.iter().filter_map(|gpu| gpu.active).map(|(from, to)| to - from).fold(0.0, f64::max);
        if self.kernels == 0 || worked.min(window) <= 1.5 * (self.kernel_seconds + self.gap_seconds) + UNTRACED {
            return self;
        }
        Self { complete: false, later: Stream::default(), breaks_off: true, ..self }
    }

    /// Whether most of the time went to the kernels with which XLA tries out ways to compute.
    pub fn is_of_tuning(&self) -> bool {
        let tunes =
            |kernel: &&Kernel| ["Redzone", "redzone", "DelayKernel"].iter().any(|part| kernel.name.contains(part));
        self.top_kernels.iter().filter(tunes).map(|kernel| kernel.seconds).sum::<f64>() > self.kernel_seconds / 2.0
    }
}

impl Stream {
    /// From the first kernel to the last.
    pub fn span_seconds(&self) -> f64 {
        self.kernel_seconds + self.gap_seconds
    }

    pub fn seconds_per_kernel(&self) -> f64 {
        self.kernel_seconds / self.kernels as f64
    }
}

/// cuBLAS's kernels have `xmma` in their names too. Source: the kernels in cuDNN's and cuBLASLt's files.
fn is_cudnn(name: &str) -> bool {
    const PARTS: [&str; 9] = [
        "cudnn",
        "_xmma_fprop",
        "_xmma_dgrad",
        "_xmma_wgrad",
        "implicit_convolve_",
        "convolve_common_engine",
        "wgrad_alg0_engine",
        "dgrad_engine",
        "RNN_blockPersist",
    ];
    PARTS.iter().any(|part| name.contains(part))
}

/// CUPTI gives a C++ kernel's name as the linker has it. Its parameters and its type, always `void`, are left out.
fn demangled(name: &str) -> String {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let symbol = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()).unwrap_or_else(|| name.to_owned())
}

/// Each file is one process's: lines of a word and its values, between tabs. Times are in nanoseconds.
pub fn sum(files: &[String]) -> Trace {
    let mut trace = Trace { complete: !files.is_empty(), ..Trace::default() };
    let mut kernels: BTreeMap<&str, [u64; 2]> = BTreeMap::new();
    let mut copies: BTreeMap<&str, [u64; 3]> = BTreeMap::new();
    let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
    for file in files {
        trace.complete &= file.lines().any(|line| line == "state\tended");
        for fields in file.lines().map(|line| line.split('\t').collect::<Vec<_>>()) {
            let number = |index: usize| fields.get(index).and_then(|field| field.parse::<u64>().ok()).unwrap_or(0);
            let add =
                |sums: &mut [u64]| sums.iter_mut().zip(2..).for_each(|(sum, at)| *sum = sum.saturating_add(number(at)));
            match fields[..] {
                ["aside", why] => trace.stepped_aside.push(printable(why)),
                ["dropped", _] => trace.dropped = trace.dropped.saturating_add(number(1)),
                ["gaps", _, _] => {
                    trace.gap_seconds += seconds(number(1));
                    trace.long_gap_seconds += seconds(number(2));
                }
                ["later", _, _, _, _] => {
                    trace.later.kernels = trace.later.kernels.saturating_add(number(1));
                    trace.later.kernel_seconds += seconds(number(2));
                    trace.later.gap_seconds += seconds(number(3));
                    trace.later.long_gap_seconds += seconds(number(4));
                }
                ["kernel", name, _, _] => add(kernels.entry(name).or_default()),
                ["copy", direction, _, _, _] => add(copies.entry(direction).or_default()),
                _ => {}
            }
        }
    }
    let kernel =
        |(name, [count, time]): (&str, [u64; 2])| Kernel { name: printable(name), count, seconds: seconds(time) };
    let mut kernels: Vec<Kernel> = kernels.into_iter().map(kernel).collect();
    let time_in = |kernels: &mut dyn Iterator<Item = &Kernel>| kernels.fold(0.0, |sum, kernel| sum + kernel.seconds);
    trace.kernels = kernels.iter().fold(0, |sum, kernel| sum.saturating_add(kernel.count));
    trace.kernel_seconds = time_in(&mut kernels.iter());
    trace.cudnn_seconds = time_in(&mut kernels.iter().filter(|kernel| is_cudnn(&kernel.name)));
    kernels.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    kernels.truncate(10);
    kernels.iter_mut().for_each(|kernel| kernel.name = demangled(&kernel.name));
    let copy = |(direction, [count, bytes, time]): (&str, [u64; 3])| Copies {
        direction: printable(direction),
        count,
        bytes,
        seconds: seconds(time),
    };
    Trace {
        // No kernel at all is also what another profiler leaves us.
        complete: trace.complete && trace.dropped == 0 && trace.kernels > 0,
        top_kernels: kernels,
        copies: copies.into_iter().map(copy).collect(),
        stepped_aside: unique(trace.stepped_aside),
        ..trace
    }
}

/// Whether a line of cuDNN's own log is a call that computes. It logs questions, such as for its version, too.
pub fn is_cudnn_work(line: &str) -> bool {
    let Some(name) =
        line.split_once("function cudnn").and_then(|(_, rest)| rest.split_once("() called")).map(|(name, _)| name)
    else {
        return false;
    };
    let computes = name == "BackendExecute" || name.contains("Forward") || name.contains("Backward");
    computes && !["Get", "Find", "Set", "Derive"].iter().any(|verb| name.starts_with(verb))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_get_their_names_in_the_source() {
        let file =
            "kernel\t_Z23implicit_convolve_sgemmIffLi128EEviiPKT_\t2\t3000\nkernel\t_Zbroken\t1\t5\nkernel\tf\t1\t1";
        let trace = sum(&[file.into()]);
        let names: Vec<&str> = trace.top_kernels.iter().map(|kernel| &*kernel.name).collect();
        assert_eq!(names, ["implicit_convolve_sgemm<float, float, 128>", "_Zbroken", "f"]);
        assert_eq!(trace.cudnn_seconds, 3e-6);
    }

    #[test]
    fn only_calls_that_compute_count() {
        let called = |name| is_cudnn_work(&format!("I! CuDNN (v92900 87) function {name}() called:"));
        assert!(
            called("cudnnBackendExecute") && called("cudnnConvolutionForward") && called("cudnnRNNBackwardData_v8")
        );
        assert!(!called("cudnnGetVersion") && !called("cudnnGetConvolutionForwardWorkspaceSize"));
    }
}
