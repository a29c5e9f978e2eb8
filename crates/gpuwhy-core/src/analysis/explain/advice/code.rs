//! A build that has code for one of NVIDIA's GPUs.

use super::adviser::{Adviser, install, remove, run, torch_from};
use super::unshown::ON_JETSON;
use super::{add_ons, builds};
use crate::analysis::explain::speaker;
use crate::logs::setting;
use crate::packages::{tensorflow, torch};
use crate::report::{Fix, Step};
use crate::vendors::nvidia::architectures::{Support, first_cuda, is_jetson, support};
use crate::vendors::nvidia::builds::catalogue::torch_index;
use crate::vendors::nvidia::builds::replace;
use crate::vendors::nvidia::causes::arch_unsupported;
use crate::vendors::nvidia::messages::{JETSON, VISIBLE};
use crate::version::Capability;

/// Whether the text shows a PyTorch that has code for its GPU.
fn torch_serves(adviser: &Adviser) -> bool {
    let Some(((_, gpu), _)) = adviser.context.gpu() else { return false };
    let install = adviser.case.facts.framework(torch::ID);
    let by_its_code = install.and_then(|own| Some(support(own.code.value()?, gpu, own.cuda()) != Support::None));
    // Every wheel since 1.0 has code for Turing. Those that name `TORCH_USE_CUDA_DSA` are 2.0 or later, and have Ampere's.
    let is_recent = adviser.context.saying(torch::SPEAKS, &["TORCH_USE_CUDA_DSA"]).is_some();
    let is_in_every_wheel = gpu == Capability::sm(75) || is_recent && gpu.major == 8 && !is_jetson(gpu);
    by_its_code.unwrap_or(is_in_every_wheel) && !adviser.has(arch_unsupported::WARNING)
}

/// For a package that is compiled on the user's machine.
fn compile_for_gpu(adviser: &Adviser) -> Vec<Step> {
    let gpu = adviser.context.gpu().map(|((_, gpu), _)| gpu.to_string());
    let which = if gpu.is_none() { ", as `nvidia-smi --query-gpu=compute_cap --format=csv` shows it" } else { "" };
    let description = format!("Name the capability of each GPU that is to run it, parted by `;`{which}");
    let name = adviser.set(&description, "TORCH_CUDA_ARCH_LIST", gpu.as_deref().unwrap_or("8.6"));
    [vec![name], add_ons::compile_again(adviser).steps].concat()
}

fn on_torch(adviser: &Adviser) -> Fix {
    // A server pins its PyTorch and has GPU code of its own, so another PyTorch under it would only break it.
    let server = ["vllm", "sglang"].into_iter().find(|name| adviser.module() == "torch" && adviser.shows_program(name));
    let own = match server.unwrap_or(adviser.module()) {
        "xformers" => vec![remove("Do without xFormers, since PyTorch has its own attention", "xformers")],
        "vllm" | "sglang" if adviser.case.machine.capability().is_some_and(|gpu| gpu.major < 7) => {
            return Fix::manual(
                "No release of the server has code for a GPU before Volta. Serve the model with llama.cpp or Ollama",
            );
        }
        "vllm" | "sglang" if adviser.case.machine.capability() == Some(Capability::sm(70)) => {
            return Fix::manual(
                "The server's recent releases have no code for a V100. Go back to one that worked, take a model that is not quantized, or \
                 compile it on this machine",
            );
        }
        name @ ("vllm" | "sglang") => {
            return Fix::new([install(
                "Install the newest, which brings a PyTorch for new GPUs",
                &format!("--upgrade {name}"),
            )])
            .otherwise([Step::manual(
                "For a V100 or a T4, go back to the release that worked, or compile it on this machine",
            )]);
        }
        "bitsandbytes" => vec![
            install("Install the newest bitsandbytes", "--upgrade --no-deps bitsandbytes"),
            Step::manual("With a PyTorch before 2.3, turn off the program's 8-bit optimizer or quantization instead"),
        ],
        "torch" | "torchvision" | "" if !torch_serves(adviser) => Vec::new(),
        _ => compile_for_gpu(adviser),
    };
    let is_new_card = adviser.context.gpu().is_some_and(|((_, gpu), _)| gpu.major >= 10);
    if torch_serves(adviser) || !own.is_empty() && !is_new_card && !adviser.has(arch_unsupported::WARNING) {
        let newest = Step::manual(
            "If the program came with its GPU code compiled, install its newest release or its build for this card",
        );
        return Fix::new(own).otherwise([newest]);
    }
    if adviser.context.gpu().is_none() && adviser.case.machine.capability().is_some_and(|gpu| gpu.major < 5) {
        return Fix::manual(
            "A card that is too old for PyTorch 1 has no later build either. Use the CPU, or a newer card",
        );
    }
    let mut fix = adviser.replace_torch();
    if adviser.context.gpu().is_none() && adviser.early_torch().is_none() {
        let is_guessed_old = adviser.case.machine.capability().is_some_and(|gpu| gpu.major < 7);
        fix.steps.push(Step::manual(if is_guessed_old {
            "That is for a GTX 10 card, a V100 or an older one, which this build leaves out. The text does not name the card"
        } else {
            "That is for an RTX 50 or another new card. For a GTX 900 or 10 card or a V100, write `cu126` in the address. An older card, \
             such as a GT 710, has no current build: leave PyTorch as it is, and use the CPU or a newer card"
        }));
    }
    if own.is_empty() && fix.replaces {
        fix.steps.push(Step::manual("Install again what was compiled for the old PyTorch, such as xFormers or the program's own CUDA extensions"));
    }
    fix.steps.extend(own);
    fix.otherwise.push(Step::manual(
        "If the program is one packaged file, pins its PyTorch, or has GPU code of its own, as vLLM does, install its release or image for this card in \
         place of these steps. The oldest PyTorch for an RTX 50, which older programs are likeliest to accept, is `torch==2.7.1`",
    ));
    fix
}

/// Nothing in the text shows PyTorch, and replacing one that the program has pinned would do harm.
fn of_unknown_program(adviser: &Adviser) -> Fix {
    let own = Fix::manual(match adviser.context.gpu() {
        Some(((_, gpu), _)) if gpu < Capability::sm(75) => {
            "Install an older release of the program that still supports this card, or compile it on this machine. If it has \
             never supported it, it needs a newer card"
        }
        _ => {
            "Install the program's newest release or image, which for an RTX 50 has to be built with CUDA 12.8 or later, or \
             compile it on this machine. For a card before Turing, go back to an older release. If there is none, as mostly for \
             a GTX 700 or an MX 100, use the CPU"
        }
    });
    let check = "If it is built on PyTorch, see whether that is the part which lacks the code, and get its fix";
    own.otherwise([run(check, "gpuwhy torch")])
}

/// PyTorch warns of each GPU that it has no code for. Where GPU 0 is not among them, it can do the work.
fn without_further_gpu(adviser: &Adviser) -> Option<Step> {
    let warned = adviser.context.log.all(arch_unsupported::WARNED_OF);
    let spares_first = !warned.is_empty() && warned.iter().all(|line| line.value(0) != "0");
    // PyTorch counts within a choice that has been made, and the machine's GPU 0 may then be somebody else's.
    let is_chosen = adviser.context.has_any(&[VISIBLE, setting::SCHEDULER]);
    let description = "Show the program only the GPUs that PyTorch has not warned of, such as the first";
    (spares_first && !is_chosen).then(|| adviser.set(description, "CUDA_VISIBLE_DEVICES", "0"))
}

pub fn fix(adviser: &Adviser) -> Option<Fix> {
    let fix = for_this_gpu(adviser);
    let Some(hide) = without_further_gpu(adviser) else { return fix };
    Some(Fix::new([hide]).otherwise(fix.into_iter().flat_map(|fix| fix.steps)))
}

fn for_this_gpu(adviser: &Adviser) -> Option<Fix> {
    let is_too_old = adviser.context.gpu().is_some_and(|((_, gpu), _)| gpu < Capability::sm(37));
    if is_too_old && adviser.speaker.is_some_and(speaker::is_engine) {
        return Some(Fix::manual(
            "No current build has code for a card as old as this one, and CUDA 11 is the last that can compile for any of them (10.2 \
             for capability 3.0). Leave the packages as they are, and use the CPU or a newer card",
        ));
    }
    // These two compile as the program runs, and those of CUDA 11.7 do not know the GPUs that came with 11.8.
    let compiles = adviser.line_has(&["nvrtc: error", "CUFFT_INTERNAL_ERROR"])
        && adviser.speaker.is_none_or(|own| own == torch::ID);
    let needs_cuda_11_8 = adviser.context.gpu().is_some_and(|((_, gpu), _)| first_cuda(gpu) == (11, 8));
    if compiles && needs_cuda_11_8 && adviser.torch_release().is_some_and(|own| own.major() < 2) {
        return Some(Fix::new([install(
            "Install a PyTorch whose CUDA can compile for this GPU, with a Python from 3.8 to 3.11",
            &format!("torch==2.0.1 torchvision==0.15.2 torchaudio==2.0.2 --index-url {}", torch_index((11, 8))),
        )]));
    }
    // Its ready code can run on a GPU that its compiler does not know.
    let builds = adviser.torch_cuda().zip(adviser.context.gpu());
    let is_before_gpu = builds.is_some_and(|(cuda, ((_, gpu), _))| cuda.pair() < first_cuda(gpu));
    if compiles && is_before_gpu && torch_serves(adviser) {
        let description = "Install a PyTorch whose CUDA can compile for this GPU";
        return Some(Fix::new(torch_from(description, &adviser.torch_index((12, 6)))));
    }
    let fix = match adviser.speaker {
        Some(torch::ID) if adviser.shows_program("vllm") && adviser.has(setting::CONTAINER) => Fix::manual(
            "For a new card, start the newest image (`vllm/vllm-openai:latest`). For a V100 or a T4, take an older tag, or build the \
             image with your card's capability in `--build-arg torch_cuda_arch_list=`. A card before those needs llama.cpp or Ollama",
        ),
        _ if adviser.has(arch_unsupported::WARNING) => on_torch(adviser),
        Some(package) if package.module() == "paddle" => builds::paddle(adviser),
        Some(package) if package.module() == "ctranslate2" && !adviser.line_has(&["CUDA error"]) => {
            Fix::new([install("Install the newest, which has code for the most GPUs", "--upgrade ctranslate2")])
        }
        Some(package) if speaker::is_on_ggml(package) => replace(adviser.case, package),
        Some(package) if package != torch::ID && speaker::is_engine(package) && adviser.has(JETSON) => {
            Fix::manual(ON_JETSON)
        }
        Some(tensorflow::ID) => {
            let mut fix = replace(adviser.case, tensorflow::ID);
            fix.otherwise.push(Step::manual(
                "If an RTX 50 fails with the newest too, use NVIDIA's TensorFlow container 25.02. If another framework does the \
                 work, call `tf.config.set_visible_devices([], \"GPU\")` first",
            ));
            fix
        }
        Some(package) if speaker::is_engine(package) && package != torch::ID => {
            let mut fix = replace(adviser.case, package);
            if adviser.context.gpu().is_none() && !fix.steps.is_empty() {
                fix.otherwise.push(Step::manual(
                    "That is for a new card, and the text does not name yours. For a GTX 10 card or an older one, go back to an \
                     older release or image, or use the CPU",
                ));
            }
            fix
        }
        Some(package) if speaker::stands_alone(package) && package.module() != "ctranslate2" => Fix::new([install(
            "For a new card, install the newest release",
            &format!("--upgrade {}", package.module()),
        )])
        .otherwise([Step::manual(
            "For an old card, install the last release that supports it, or compile it on this machine",
        )]),
        Some(package) if package.module() == "ctranslate2" => adviser.replace_torch(),
        None if adviser.line_has(&["RuntimeError: nvrtc: error"]) => on_torch(adviser),
        None if adviser.line_has(&["nvrtc: error"]) => Fix::manual(
            "Install a CUDA toolkit that knows this GPU, and the program's build for that CUDA. If the program is built on PyTorch, \
             `gpuwhy fix torch` gets its build instead",
        ),
        None if adviser.has(JETSON) => Fix::manual(ON_JETSON),
        None => of_unknown_program(adviser),
        _ => on_torch(adviser),
    };
    Some(fix).filter(|fix| !fix.steps.is_empty())
}
