//! Whose fault a candidate is: a framework's, an add-on's, or a program's.

use super::candidate::Candidate;
use super::context::Context;
use super::read::frames::package_in;
use crate::logs::{Match, Message};
use crate::package_id::PackageId;
use crate::packages::{programs, torch};
use crate::pattern::pattern;
use crate::registry::{self, PACKAGES};
use crate::report::Area;

/// Compiled modules on top of PyTorch, each with the package that it belongs to. Any other is known by its folder.
const EXTENSIONS: &[(&str, &str)] = &[
    ("flash_attn", "flash_attn"),
    ("_C_flashattention", "xformers"),
    ("xformers", "xformers"),
    ("torchvision", "torchvision"),
    ("torchaudio", "torchaudio"),
    ("libtorchaudio", "torchaudio"),
    ("_torch_sox", "torchaudio"),
    ("torchcodec", "torchcodec"),
    ("bitsandbytes", "bitsandbytes"),
    ("vllm", "vllm"),
    ("sgl_kernel", "sglang"),
    ("flashinfer", "flashinfer"),
    ("sageattention", "sageattention"),
    ("_qattn", "sageattention"),
    ("_fused", "sageattention"),
    ("selective_scan_cuda", "mamba_ssm"),
    ("causal_conv1d", "causal_conv1d"),
    ("exllamav2", "exllamav2"),
    ("awq_", "autoawq_kernels"),
    ("torch_scatter", "torch_scatter"),
    ("torch_sparse", "torch_sparse"),
    ("torch_cluster", "torch_cluster"),
    ("torch_spline_conv", "torch_spline_conv"),
    ("libpyg", "pyg_lib"),
    ("mmcv", "mmcv"),
    ("detectron2", "detectron2"),
    ("pytorch3d", "pytorch3d"),
    ("nunchaku", "nunchaku"),
    ("gsplat", "gsplat"),
    ("diff_gaussian_rasterization", "diff_gaussian_rasterization"),
    ("simple_knn", "simple_knn"),
    ("transformer_engine", "transformer_engine"),
];

/// The package on top of PyTorch that a module belongs to.
pub fn extension(module: &str) -> Option<PackageId> {
    EXTENSIONS.iter().find(|(start, _)| module.starts_with(start)).map(|(_, package)| PackageId(package))
}

pub fn is_engine(package: PackageId) -> bool {
    PACKAGES.engines().any(|engine| engine == package)
}

/// Whether it takes CUDA from PyTorch, and has to be built for that.
pub fn is_on_torch(package: PackageId) -> bool {
    EXTENSIONS.iter().any(|(_, own)| *own == package.module())
}

/// Whether its GPU code is ggml's.
pub fn is_on_ggml(package: PackageId) -> bool {
    package == programs::GGML || ["ollama", "llama_cpp"].contains(&package.module())
}

/// Whether it reaches the GPU without any of the frameworks.
pub fn stands_alone(package: PackageId) -> bool {
    !is_on_torch(package) && programs::MARKS.iter().any(|mark| mark.key == package.module())
}

/// The package that a folder in `site-packages` stands for, if it is known to use a GPU itself.
fn known(folder: &str) -> Option<PackageId> {
    let module = match folder {
        "faster_whisper" | "whisperx" => "ctranslate2",
        "deepspeed" => "torch",
        "jaxlib" | "jax_plugins" => "jax",
        "cupy_backends" => "cupy",
        "rmm" | "pylibcudf" | "cuml" => "cudf",
        "tensorrt_bindings" | "tensorrt" => return Some(PackageId("tensorrt")),
        other => other,
    };
    let has_row = registry::abouts().find(|about| about.id.module() == module && !about.is_frontend);
    extension(module).or(has_row.map(|about| about.id))
}

/// The package whose compiled file or module a line names.
fn named_by(line: &Match) -> Option<PackageId> {
    // ggml names its own kernels as PyTorch's add-ons are named.
    if line.excerpt.raw().contains("ggml") {
        return None;
    }
    let text = line.excerpt.around();
    let mut words = line.excerpt.raw().split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let by_word = words.find_map(|word| extension(&word.to_lowercase()).or(extension(word)));
    let file = text.split_whitespace().rfind(|word| word.contains(".so:") || word.contains(".pyd"));
    let folder = file.and_then(package_in).filter(|folder| !["torch", "nvidia"].contains(folder));
    by_word.or_else(|| folder.and_then(|folder| known(folder).or(PackageId::named(folder))))
}

/// The package that a traceback passed through last.
fn innermost(context: &Context) -> Option<PackageId> {
    let frames = context.log.all(programs::FRAME).iter().filter_map(|frame| Some((known(frame.value(0))?, frame.last)));
    frames.max_by_key(|(_, last)| *last).map(|(package, _)| package)
}

/// Whether the text shows a program, and not only to say that this one works. `module` is the program's.
pub fn is_meant(context: &Context, mark: &Message, module: &'static str) -> bool {
    context.has(mark) && !is_only_praised(context, mark, module)
}

/// Whether the user says that it works, or gets the GPU.
pub fn is_praised(context: &Context, module: &str) -> bool {
    praise(context, module).is_some()
}

fn praise<'a>(context: &Context<'a>, module: &str) -> Option<&'a Match> {
    context.find(programs::WORKS_ELSEWHERE, |line| line.value(0) == module)
}

/// The praise is all that is said of it, or the text also names a package that gets none.
fn is_only_praised(context: &Context, mark: &Message, module: &'static str) -> bool {
    let Some(praise) = praise(context, module) else { return false };
    let is_only_there = context.log.all(mark).iter().all(|line| line.line == praise.line && line.first == line.last);
    let is_full_praise = pattern!(r"(?i)\b(?:fine|well|perfectly|correctly|without)\b")
        .is_match(praise.excerpt.around())
        && !praise.excerpt.raw().contains(" but ");
    let programs = programs::MARKS.iter().filter(|mark| !is_on_torch(PackageId(mark.key)));
    let mut named = programs.chain(programs::NAMES).map(|name| (name, name.key)).chain([(torch::HINT, "torch")]);
    let names_another = named.any(|(name, other)| context.has(name) && !is_praised(context, other));
    // A program's mark can be its own output, where a framework's is only its name.
    is_only_there && is_full_praise || names_another && (is_only_there || is_engine(PackageId(module)))
}

/// The first program that the text shows, or that this line does.
pub fn marked(context: &Context, line: Option<&Match>) -> Option<PackageId> {
    let is_there =
        |found: &Match| line.is_none_or(|line| found.first.abs_diff(line.first) < 60 && found.line == line.line);
    let mark = programs::MARKS
        .iter()
        .find(|mark| context.find(mark, is_there).is_some() && is_meant(context, mark, mark.key))?;
    // Ollama and Python's bindings print ggml's lines as their own.
    let outer = programs::MARKS[..2].iter().find(|outer| mark.key == programs::GGML.module() && context.has(outer));
    Some(PackageId(outer.unwrap_or(mark).key))
}

/// A package on top of PyTorch that the text names anywhere.
pub fn named_add_on(context: &Context) -> Option<PackageId> {
    marked(context, None).filter(|package| is_on_torch(*package))
}

/// The package or the program that a text is about, where no line decides.
pub fn of_text(context: &Context) -> Option<PackageId> {
    // Users of an application on PyTorch like to add that Ollama works.
    let is_aside = |program: PackageId| {
        is_on_ggml(program)
            && context.has_any(&[programs::COMFYUI, programs::WEB_UI])
            && !context.has(programs::OTHER_ENGINE)
    };
    let program = marked(context, None).filter(|program| !is_aside(*program));
    // Speech programs load PyTorch too, and their own engine is the one that lacks CUDA's libraries.
    let before_torch = program.filter(|program| stands_alone(*program) && context.main() == Some(torch::ID));
    innermost(context).or(before_torch).or(context.main()).or(program)
}

pub fn of(context: &Context, candidate: &Candidate) -> Option<PackageId> {
    let line = candidate.shown.first().copied();
    let is_of_a_build = registry::cause(candidate.id()).is_some_and(|cause| cause.area != Area::Settings);
    let named = line.filter(|_| is_of_a_build).and_then(named_by);
    let of_triton = line.filter(|line| line.excerpt.raw().contains("Triton Error")).map(|_| torch::ID);
    let said = candidate.by.or(candidate.of).or(named).or(of_triton).or_else(|| marked(context, Some(line?)));
    said.or_else(|| of_text(context).filter(|package| !context.is_bystander(*package))).or(context.main())
}

/// What `gpuwhy` is to be given to judge it.
pub fn target(package: PackageId) -> &'static str {
    match package.module() {
        "tensorrt" => "tensorrt_bindings",
        _ if package == programs::GGML => "./llama-server",
        module => module,
    }
}

/// What a person calls it.
pub fn title(package: PackageId) -> &'static str {
    match package.module() {
        "tensorrt" => "TensorRT",
        "mmcv" => "MMCV",
        "cv2" => "OpenCV",
        "spacy" => "spaCy",
        "catboost" => "CatBoost",
        "llama.cpp" => "The program",
        _ => PACKAGES.title(package),
    }
}
