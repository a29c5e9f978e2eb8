//! Exceptions and crashes of any kind, whether or not they concern the GPU.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use crate::logs::clean::Line;
use crate::logs::log::Log;
use crate::logs::words::any_of;
use crate::logs::{clean, logged_errors, setting};
use crate::pattern::pattern;

/// Every line that the patterns below take has one of these. The patterns are slow to turn a line down.
pub const HINTS: &str = "rror|dyld|xception|raceback|Interrupt|atal|FATAL|CRITICAL|fault|dumped|bort|Illegal|illed|terminate|\
    panic|failed|Failed building|ASSERT|SIG|exit|Exit|oom|xC0000|xc0000|CANCELLED|crashed|died|signal arrived|.cc:|.cpp:";

static HINT: LazyLock<AhoCorasick> = LazyLock::new(|| any_of(HINTS.split('|')));

#[derive(Default)]
pub struct Crashes {
    /// The indent of a traceback whose exception is still to come.
    traceback: Option<usize>,
}

impl Crashes {
    pub fn read(&mut self, line: &Line, log: &mut Log) {
        let start = &line.text[..line.text.floor_char_boundary(400)];
        if line.source || self.traceback.is_none() && !HINT.is_match(start) {
            return;
        }
        let text = start.trim();
        let indent = start.len() - start.trim_start().len();
        if text.contains("Traceback (most recent call last)") {
            self.traceback = Some(indent);
            return log.note(setting::TRACEBACK, &[], line);
        }
        if pattern!(r"^(?:KeyboardInterrupt\b|SystemExit: 0$)").is_match(text) {
            self.traceback = None;
            return log.note(setting::INTERRUPTED, &[], line);
        }
        // After its frames, an exception can have any name: `StopIteration`, `subprocess.TimeoutExpired`.
        let ends_traceback = self.traceback.is_some_and(|heading| indent <= heading)
            && pattern!(r"^(?:[\w.]*[A-Z][a-z]+[A-Z]\w*|\w+\.[\w.]+|[A-Z]\w+)(?:: |$)").is_match(text);
        let Some(at) = ends_traceback.then_some(0).or_else(|| failure(text)) else { return };
        self.traceback = None;
        log.note_at(setting::CRASH, &[&line.order.to_string()], line, indent + at);
    }
}

/// Whether a line may start a traceback, or name a crash or an error of the GPU, whatever stands before it.
pub fn may_be_one(line: &str) -> bool {
    line.contains("Traceback (")
        || line.contains("KeyboardInterrupt")
        || clean::has_error_level(line) && logged_errors::names_gpu(line)
        || failure(clean::without_prefixes(&line[..line.floor_char_boundary(800)]).trim()).is_some()
}

/// Where a line names an exception or the end of a process.
fn failure(text: &str) -> Option<usize> {
    let pattern = pattern!(concat!(
        // Python's and Java's exceptions, and the last words of command-line programs.
        r#"\b[A-Z]\w*(?:Error|Exception)(?:: |:$|:[A-Z]|\(["']| \(see above)|^[\w.]*[a-z](?:Error|Exception)$|^(?:[\w-]+: )?(?:[Ee]rror|Exception): "#,
        r"|\bNVMLError_\w+: |^Error occurred when executing|Exception (?:in thread|in main|Type:|Message:)|[Uu]n(?:handled|caught) exception|\b(?:CUDA|HIP|ROCm|NCCL) error\b",
        // C++, glog, ggml, Go and Rust.
        r"|nvcc fatal|dyld\S*: Symbol not found|terminate called|terminating (?:with|due to)|Check failed: |Assertion .* failed|Faiss assertion |GGML_ASSERT",
        r"|(?:^|: )F\d{0,8} .*\.(?:cc|cpp):\d|^panic: |panicked at|(?i:\bfatal (?:python )?(?:error|exception))|ERROR: Failed building|\bFATAL\b|\bCRITICAL\b",
        // Shells and schedulers.
        r"|(?i:segmentation fault|core dumped|bus error|illegal (?:hardware )?instruction)|Abort trap|^Aborted$",
        // Notebooks, launchers and Go's runtime.
        r"|(?i:\b(?:kernel|session|process|worker)(?: appears to have| has| \S*\d\S*){0,3} (?:crashed|died)\b)|died unexpectedly|^Exception 0x|signal arrived during",
        // systemd, and a debugger's backtrace.
        r"|\bcode=(?:dumped|killed, status=(?:9|\d+/(?:SEGV|ABRT|BUS|ILL)))|^#\d+ .* in (?:__GI_)?abort \(",
        r"|(?:^|\d |zsh: )[Kk]illed(?:$|:|  )|\bSIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL)\b|oom[-_]kill|OOMKilled|CANCELLED AT",
        r"|(?i:exit(?:ed)?(?: with)?(?: exit)? ?(?:status code|code|status) ?[:=]? -?[1-9])",
        // Windows: a bad access or instruction, a stack overflow, a missing DLL or function, a damaged heap, an abort.
        r"|(?i:\b0xc0000(?:005|01d|0fd|135|139|374|409)\b)"
    ));
    let at = pattern.find(text)?.start();
    let (before, onward) = text.split_at(at);
    // Source code names the exceptions that it expects.
    if pattern!(r"^(?:except |class |raise |#)").is_match(before) {
        return None;
    }
    // A supervisor logs a worker's end at any level, and its work is lost all the same.
    let has_died = pattern!(r"(?i)^(?:kernel|process|worker)\b.{0,40} (?:crashed|died)\b").is_match(onward);
    if has_died && !pattern!(r"(?i)\bif (?:an?|the) $").is_match(before) {
        return Some(at);
    }
    // A warning may quote an exception that was handled.
    let handled = pattern!(r"Warning\b|\b(?:WARN|WARNING|INFO|DEBUG)\b|^(?:[WI]\d{4} |warning:)|: [WI] ");
    let is_metric = pattern!(r"^[\w: -]*?[Ee]rror: +\d+\.\d+(?:e-?\d+)?(?:[ ,%]|$)").is_match(onward);
    (!handled.is_match(before) && !is_metric).then_some(at)
}
