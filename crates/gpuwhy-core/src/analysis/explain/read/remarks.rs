//! Lines that may say something against the GPU, in whatever words.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use memchr::memchr;

use crate::causes::symptoms::kinds::NO_GPU;
use crate::logs::words::any_of;
use crate::logs::{Line, Log, setting};
use crate::pattern::words;

static OF_HARDWARE: LazyLock<AhoCorasick> =
    LazyLock::new(|| any_of("CUDA|cuda|Cuda|GPU|gpu|CPU|cpu|VRAM|ROCm|MPS|XPU|NVIDIA|sm_|ERROR|rror".split('|')));

static AGAINST: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let words = "not |Not |NOT |n't |no |No |ail|nable|nsupported|navailable|nsufficient|requir|only|out of|too |being used|sing CPU|\
                 sing cpu|nstead|alse| 0|ERROR|rror";
    any_of(words.split('|'))
});

/// Each way of saying that there is no GPU has one of these. Most lack their first letter, which may be a capital.
static OF_NO_GPU: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let words = "vail|ound|ount|umber|etect|nabl|isabl|equir|equest|need|Need|orking|only|Only|find|Find|have|Have|has |Has |ithout|orch|cpu|CPU|no |No |NO |NOT";
    any_of(words.split('|'))
});

pub fn says_no_gpu(line: &[u8]) -> bool {
    if !OF_NO_GPU.is_match(line) {
        return false;
    }
    let no_gpu = words!(NO_GPU.has[0]);
    if memchr(b'`', line).is_some() {
        return no_gpu.is_match(&Vec::from_iter(line.iter().copied().filter(|byte| *byte != b'`')));
    }
    no_gpu.is_match(line)
}

pub fn read(lines: &[&Line], log: &mut Log) {
    for line in lines.iter().filter(|line| !line.source && !line.is_error && !line.is_harmless) {
        if OF_HARDWARE.is_match(&line.text) && AGAINST.is_match(&line.text) {
            log.note(setting::REMARK, &[&line.order.to_string()], line);
            if says_no_gpu(line.text.as_bytes()) {
                log.note(setting::WITHOUT_GPU, &[&line.text.replace(char::is_numeric, "")], line);
            }
        }
    }
}
