//! A terminal's or a notebook's questions and answers. A bare `False` means something only after its question.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;

use crate::causes::symptoms::answers;
use crate::causes::{cpu_only_build, packages_conflict, python_emulated};
use crate::logs::words::any_of;
use crate::logs::{Line, Log, Message, setting};
use crate::packages::{jax, onnxruntime, programs, tensorflow, torch};
use crate::pattern::pattern;
use crate::vendors::apple;
use crate::vendors::nvidia::messages as nvidia_messages;

#[derive(Clone, Copy)]
enum Answer {
    /// The messages for `True` and for `False`.
    Whether(&'static Message, &'static Message),
    /// The same, for more than none.
    Count(&'static Message, &'static Message),
    /// The message for `False` or 0. Any other answer does not show that the program uses a GPU.
    Unless(&'static Message),
    /// The message for an empty list.
    List(&'static Message),
    VersionOf(&'static str),
    TorchCuda,
    Capability,
    Architectures,
    Executable,
    Processor,
    /// The messages for a word that names the GPU, and for one that names the CPU.
    Backend(&'static Message, &'static Message),
    /// Where a model is.
    Device,
    Visible,
}

const QUESTIONS: &[(&str, Answer)] = &[
    ("cuda.is_available(", Answer::Whether(torch::HAS_GPU, torch::NO_GPU)),
    ("numba.cuda.is_available(", Answer::Unless(&answers::NUMBA.message)),
    ("get_cuda_device_count(", Answer::Unless(&answers::CTRANSLATE2.message)),
    ("dlib.DLIB_USE_CUDA", Answer::Unless(&answers::DLIB.message)),
    ("faiss.get_num_gpus(", Answer::Unless(&answers::FAISS.message)),
    ("llama_supports_gpu_offload(", Answer::Unless(&answers::LLAMA_CPP.message)),
    ("getCudaEnabledDeviceCount(", Answer::Unless(&answers::OPENCV.message)),
    ("is_compiled_with_cuda(", Answer::Unless(&answers::PADDLE.message)),
    ("prefer_gpu(", Answer::Unless(&answers::SPACY.message)),
    ("model.device", Answer::Device),
    ("parameters()).device", Answer::Device),
    ("mps.is_available(", Answer::Whether(torch::HAS_GPU, python_emulated::MPS_UNAVAILABLE)),
    ("mps.is_built(", Answer::Whether(torch::SPEAKS, python_emulated::MPS_NOT_BUILT)),
    ("cudnn.is_available(", Answer::Whether(torch::SPEAKS, torch::SPEAKS)),
    ("cudnn.enabled", Answer::Whether(torch::SPEAKS, torch::SPEAKS)),
    ("is_gpu_available(", Answer::Whether(tensorflow::HAS_GPU, tensorflow::NO_GPU)),
    ("is_built_with_cuda(", Answer::Whether(tensorflow::CUDA_BUILD, cpu_only_build::OF_TENSORFLOW)),
    ("is_built_with_gpu_support(", Answer::Whether(tensorflow::CUDA_BUILD, cpu_only_build::OF_TENSORFLOW)),
    ("cuda.device_count(", Answer::Count(nvidia_messages::GPU_COUNT, torch::NO_GPU)),
    ("list_physical_devices(", Answer::List(tensorflow::NO_GPU)),
    ("_get_available_gpus(", Answer::List(tensorflow::NO_GPU)),
    ("gpu_device_name(", Answer::List(tensorflow::NO_GPU)),
    ("torch.__version__", Answer::VersionOf("torch")),
    ("torchvision.__version__", Answer::VersionOf("torchvision")),
    ("torchaudio.__version__", Answer::VersionOf("torchaudio")),
    ("tf.__version__", Answer::VersionOf("tensorflow")),
    ("tf.version.VERSION", Answer::VersionOf("tensorflow")),
    ("tensorflow.__version__", Answer::VersionOf("tensorflow")),
    ("jax.__version__", Answer::VersionOf("jax")),
    ("jaxlib.__version__", Answer::VersionOf("jaxlib")),
    ("keras.__version__", Answer::VersionOf("keras")),
    ("torch.version.cuda", Answer::TorchCuda),
    ("get_device_capability(", Answer::Capability),
    ("get_arch_list(", Answer::Architectures),
    ("sys.executable", Answer::Executable),
    ("which python", Answer::Executable),
    ("where python", Answer::Executable),
    ("platform.processor(", Answer::Processor),
    ("platform.machine(", Answer::Processor),
    ("uname -m", Answer::Processor),
    ("default_backend(", Answer::Backend(jax::HAS_GPU, jax::NO_GPU)),
    ("get_backend().platform", Answer::Backend(jax::HAS_GPU, jax::NO_GPU)),
    (".get_device()", Answer::Backend(onnxruntime::SPEAKS, cpu_only_build::OF_ONNXRUNTIME)),
    ("echo $CUDA_VISIBLE_DEVICES", Answer::Visible),
];

pub fn cues() -> impl Iterator<Item = &'static str> {
    QUESTIONS.iter().map(|(words, _)| *words)
}

static ANY_QUESTION: LazyLock<AhoCorasick> = LazyLock::new(|| any_of(cues()));

/// What was typed, if the line starts with a prompt.
pub fn typed(text: &str) -> Option<&str> {
    if !text.contains(['$', '#', '%', '>', '!', '❯']) && !text.starts_with("In ") {
        return None;
    }
    let prompt = pattern!(
        r"^(?:\([^)]+\) ?)*(?:\[?[\w.-]+@[\w.-]+[^$#%]*[$#%] ?|\S*\$ |[%❯] |(?:PS )?[A-Za-z]:\\[^>]*> ?|>>> ?|In ?\[[\d ]*\]: ?|!)"
    );
    prompt.find(text).map(|found| &text[found.end()..])
}

pub fn read(lines: &[&Line], log: &mut Log) {
    // The answers that are still due, in the order of their questions.
    let mut pending = Vec::new();
    let mut cuda_is_numbas = false;
    for line in lines {
        let text = line.text.trim();
        let command = typed(text);
        if command.is_some() {
            pending.clear();
        }
        note_hints(text, command, line, log);
        if text.contains("RUN ") && pattern!(r"\bRUN .*torch\.cuda\.is_available\(\)").is_match(text) {
            log.note(setting::IMAGE_BUILD, &[], line);
        }
        cuda_is_numbas |= text.ends_with("from numba import cuda");
        let asked = if cuda_is_numbas && text.contains("cuda.") && !text.contains("torch") {
            questions(&text.replace("cuda.", "numba.cuda."), command.is_some())
        } else {
            questions(text, command.is_some())
        };
        if asked.is_empty() && command.is_none() && !pending.is_empty() {
            take_answers(&mut pending, text, line, log);
        } else if !text.starts_with("if ") && !text.contains(" if ") && pending.len() < 32 {
            // Good news in a comment may be only what its writer expected.
            let says_no = |comment: &str| pattern!(r"(?:^|[ :])(?:False|0|None|\[\]|cpu)$").is_match(comment);
            if let Some((_, comment)) =
                text.split_once(" #").filter(|(_, comment)| !asked.is_empty() && says_no(comment))
            {
                take_answers(&mut asked.clone(), comment.trim(), line, log);
            }
            pending.extend(asked);
        }
    }
}

/// Records what a line shows of the setting, apart from any question.
fn note_hints(text: &str, command: Option<&str>, line: &Line, log: &mut Log) {
    // A container's host name is the start of its id.
    if command.is_some_and(|command| pattern!(r"@[0-9a-f]{12}\b").is_match(&text[..text.len() - command.len()])) {
        log.note(setting::CONTAINER, &[], line);
    }
    if command.is_some_and(|command| command.ends_with('&') && command.contains("python")) {
        log.note(setting::WORKERS, &[], line);
    }
    // Only on a Mac does a path start so. A template cannot tell it from `C:/Users/` or `/Workspace/Users/`.
    if text.contains("/Users/") && pattern!(r#"(?:^|[\s"'(\[=])/Users/\w"#).is_match(text) {
        log.note(apple::MAC, &[], line);
    }
    let words = || text.split(' ').map(|word| word.trim_matches(['"', '\'']).split(['=', '<', '>', '[']).next());
    let names = |package| words().any(|word| word == Some(package));
    if text.contains(" install ") && names("onnxruntime") && names("onnxruntime-gpu") {
        log.note(packages_conflict::BOTH_INSTALLED, &[], line);
    }
}

/// The answers that a line asks for, in its order.
fn questions(text: &str, is_command: bool) -> Vec<Answer> {
    if !(is_command || text.contains(['(', '_', '.'])) || !ANY_QUESTION.is_match(text) {
        return Vec::new();
    }
    let asked = QUESTIONS.iter().filter_map(|(words, answer)| Some((text.find(words)?, words.len(), *answer)));
    // Of two that end at one place, the longer names the package that is asked.
    let asked = asked.sorted_by_key(|(at, ..)| *at).unique_by(|(at, length, _)| at + length);
    asked.map(|(.., answer)| answer).collect()
}

fn take_answers(pending: &mut Vec<Answer>, text: &str, line: &Line, log: &mut Log) {
    let text = pattern!(r"^(?:Out ?\[\d*\]:|#|-+>|=>|(?i:prints(?: out)?|returns|output):?) *").replace(text, "");
    // `print("Is there a GPU?", ...)` puts a label before the answer.
    let labelled = pattern!(r"^(?i)[a-z .()_]*(?:gpu|cuda|mps|torch|tensorflow|tf)[a-z .()_]*[?:=]+ *(\S.*)$");
    let labelled = labelled.captures(&text).and_then(|found| found.get(1)).map(|value| value.as_str());
    let text = labelled.filter(|value| ["True", "False", "[]", "None"].contains(value)).unwrap_or(&text);
    let words: Vec<&str> = text.split(' ').collect();
    let all_values = words.iter().all(|word| pattern!(r"^(?:True|False|None|\[\]|\d[\w.+]*),?$").is_match(word));
    for value in if all_values { words } else { vec![text] } {
        let value = value.trim_end_matches(',').trim_matches(['\'', '"']);
        if let Some(at) = pending.iter().position(|answer| answer.take(value, line, log)) {
            pending.drain(..=at);
        }
    }
}

impl Answer {
    /// Records the value, if it is of this kind.
    fn take(self, value: &str, line: &Line, log: &mut Log) -> bool {
        let version = pattern!(r"^\d+\.\d+[\w.+-]*$").is_match(value);
        let mut note = |message, values: &[&str]| log.note(message, values, line);
        match self {
            Self::Whether(yes, _) if value == "True" => note(yes, &[]),
            Self::Whether(_, no) if value == "False" => note(no, &[]),
            Self::Unless(no) if ["False", "0"].contains(&value) => note(no, &[]),
            Self::Unless(_) if value == "True" || value.parse::<u8>().is_ok() => {}
            Self::Device if ["cpu", "device(type='cpu')"].contains(&value) => note(programs::WORKS_ON_CPU, &[]),
            Self::Count(_, none) | Self::List(none) if value == "0" => note(none, &[]),
            Self::Count(some, _) if value.parse::<u8>().is_ok() => note(some, &[value]),
            Self::List(none) if value.replace([' ', '*'], "") == "[]" || value.is_empty() => note(none, &[]),
            Self::VersionOf(package) if version => note(setting::IMPORTED, &[package, value]),
            Self::TorchCuda if version => note(torch::BUILT_WITH_CUDA, &[value]),
            Self::TorchCuda if value == "None" => note(cpu_only_build::OF_TORCH, &[]),
            Self::Capability if pattern!(r"^\(\d+, \d\)$").is_match(value) => {
                note(nvidia_messages::CAPABILITY, &[&value.replace(['(', ')'], "").replace(", ", ".")]);
            }
            Self::Architectures if value.starts_with("['sm_") => note(torch::ARCHITECTURES, &[value]),
            Self::Executable if pattern!(r"^(?:/|\w:\\).*python[\d.w]*(?:\.exe)?$").is_match(value) => {
                note(setting::EXECUTABLE, &[&value.replace("\\\\", "\\")]);
            }
            Self::Processor if ["i386", "x86_64"].contains(&value) => note(python_emulated::INTEL_PYTHON, &[]),
            Self::Backend(gpu, _) if ["gpu", "cuda"].contains(&&*value.to_lowercase()) => note(gpu, &[]),
            Self::Backend(_, cpu) if value.eq_ignore_ascii_case("cpu") => note(cpu, &[]),
            Self::Visible if pattern!(r"^(?:-?\d[\d,]*|NoDevFiles)$").is_match(value) => {
                note(nvidia_messages::VISIBLE, &[value])
            }
            _ => return false,
        }
        true
    }
}
