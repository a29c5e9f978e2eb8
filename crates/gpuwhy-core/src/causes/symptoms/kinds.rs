//! Kinds of errors, each known by the words that it is made of, in any order.
//!
//! Thousands of programs say the same few things in words of their own, and no list of wordings holds them all. These are
//! for an error that nothing else explains. The first kind that fits counts.

use super::row::Advice::*;
use super::row::{Symptom, unworded};
use crate::packages::programs;
use crate::report::CauseId::*;

#[derive(Debug)]
pub struct Kind {
    /// Regular expressions that all match the error, in lower case.
    pub has: &'static [&'static str],
    /// Those of which none does.
    pub lacks: &'static [&'static str],
    /// Whether any program could print it, so that it counts only inside a package that uses a GPU.
    pub is_general: bool,
    pub symptom: Symptom,
}

const fn kind(has: &'static [&'static str], symptom: Symptom) -> Kind {
    Kind { has, lacks: &[], is_general: false, symptom }
}

impl Kind {
    const fn unless(self, lacks: &'static [&'static str]) -> Self {
        Self { lacks, ..self }
    }

    const fn in_gpu_package(self) -> Self {
        Self { is_general: true, ..self }
    }
}

const GPU: &str = r"cuda|gpu|nvidia|cudnn|cublas|rocm|\bhip\b|\bmps\b|metal\b|xpu|vram|tensorrt|nccl|graphics card";
const ABSENT: &str = r"not (?:be )?(?:found|installed|detected|set|available|located)|(?:cannot|can't|could not|couldn't|unable to|failed to) (?:find|locate|detect|get|determine|run)|no such file|not exist|missing|not recognized|please (?:re)?install";
const REFUSED: &str = r"unsupported|(?:not|n't) (?:yet |currently |be )?(?:support|implement|available|compatible)|incompatible|requires? |only (?:support|available|work|run|implement)|supports? only|at least|too old|or (?:newer|later|higher|above|greater)|min(?:imum)? (?:required|supported|capab|comp)|supports compute|capability <";
const NO_MEMORY: &str = r"out.?of.?(?:\w+.)?memory|\boom error|(?:not? enough|insufficient|too little|lack of) (?:\w+ ){0,3}(?:memory|vram)|(?:failed|unable|cannot|could not) (?:to )?(?:allocate|malloc)|malloc failed|allocation fail|(?:memory|vram) (?:is )?(?:insufficient|exhausted|not enough)|(?:exceeds?|larger than|(?:not|n't) fit in(?:to)?|negligible) (?:\w+ ){0,4}(?:memory|vram)";
const HOST_MEMORY: &str =
    r"cpu ?alloc|(?:host|system|shared|pinned|cpu) memory|mkl_malloc|for an array with|java|\bram\b";
const DENIED: &str =
    r"(?:\bno|\bnot|n't|without) (?:\w+ ){0,2}(?:lack|out.of|oom)|(?:n't|not) (?:result in|lead to|cause)[^.]*out.of";
const NUMBER_TYPE: &str = r"bf16|bfloat|fp8|float8|fp4|fp16|float16|\bhalf\b|float64|fp64|\bf64\b|\bdouble\b|complex(?:64|128|float)|data ?types?\b";
const GENERATION: &str = r"(?:compute|cuda|min|minimum|current|device|gpu) capabilit|\bsm_?\d\d|ampere|hopper|blackwell|\bturing|volta|lovelace|(?:gpu|cuda) (?:generation|arch)|\bgfx\d|\b[ah]100";
const COMPILER: &str = r"nvcc|ptxas|cuda_home|cuda_path|cuda (?:tool?kit|compiler)|libdevice|nvvm";
const VERSION: &str = r"mismatch|(?:not|n't) match|incompatible|not compatible|too (?:old|new)|outdated|at least|(?:newer|older|greater|higher|lower) than|greater or equal|or (?:newer|later|higher|above)|and above|>=|new enough|minimum|(?:unsupported|different|supported) (?:\w+ )?version|upgrade|update";
const LIBRARY: &str = r"\.so\b|\.dll\b|\.dylib\b|\.pyd\b";
const UNLOADED: &str = r"cannot open shared|not (?:be )?found|no such file|could not (?:find|load)|not loaded";
/// ONNX Runtime goes on to CUDA without this provider.
const OPTIONAL: &str = "providers_tensorrt";
/// The packages that hold GPU code, as errors name them.
const PACKAGE: &str = r"torch|jax|flash.?att|xformers|triton|bitsandbytes|sgl.kernel|flashinfer|vllm|deepspeed|cudf|cuml|\brmm|cupy|numba|mmcv|onnxruntime|tensorrt|paddle|ctranslate2|sageatt|nunchaku|apex|transformer.engine";

const IN_ONE_COMMAND: &str = "Install the two in one command with `--upgrade`, so that the installer takes releases that fit; \
    `python -m pip check` names those that do not. Or go back to the versions in the program's own requirements";

/// What a line says where the program has found another way.
pub const COPES: &str = r"fall(?:ing|s)? ?back|instead|disabl|continuing|switch|casting|will (?:use|default|be using)|using (?:float|fp|triton)|\bif\b|\bmay\b|\bmight\b";

/// That the program has no GPU. The causes depend on the rest of the text.
pub const NO_GPU: Kind = kind(
    &[concat!(
        r"\b(?:cuda|gpus?|accelerator)\)?(?: (?:device|backend|support|acceleration|environment)s?)? (?:is |are |was )?(?:not (?:available|found|detected|enabled)|isn't available|unavailable|required)",
        r"|\bno (?:[\w-]+ ){0,3}(?:cuda|gpus?)(?:[ -]capable| compatible| enabled| or \w+|(?:/\w+)+|, \w+,? or \w+)?(?: (?:device|gpu|backend|accelerator)s?)?(?:(?: is| are| was| were)? (?:found|detected|available|visible)| on this (?:machine|system|host)|\W*$)",
        r"|(?:requires?|needs?) (?:an? |at least one )?(?:cuda[ -])?(?:capable |enabled )?(?:nvidia )?(?:gpu|cuda)(?: device| accelerator)?(?:[.,;!]|$| to | or | for | but )",
        r"|\b(?:cuda|gpu)\W? (?:device )?(?:\d )?(?:was )?requested,? but",
        r"|\b(?:cuda|gpu)\b.{0,15} not (?:installed/)?working|cpu (?:is being|will be) used|(?:us(?:e|ing)|run(?:ning)? on) (?:the )?cpu instead|required:? (?:gpu\W+)?nvidia",
        r"|only (?:supported|available|implemented|works|runs) (?:\w+ing )?(?:on|with|for) (?:an? )?(?:nvidia |cuda )?(?:cuda|gpus?)(?: devices?)?(?:[.,;!]|$| or | but )",
        r"|(?:cannot|can't|could not|couldn't|unable to|failed to) (?:find|detect) (?:an? |any )?(?:[\w-]+ )?(?:gpus?|cuda devices?)\b",
        r"|\b(?:cuda|gpu)\b.{0,30}\bdevices? (?:could not|cannot|can't) be (?:found|detected)",
        r"|\bno (?:gpu|cuda) resources|(?:have|has|need|requires?) at least (?:1|one) (?:usable )?(?:(?:cuda )?gpu|cuda device)|(?:don't|do not|doesn't|does not) have (?:an?|any) (?:cuda |nvidia )?gpu",
        r"|gpus? requested,? but none|cuda must be available|requires cuda (?:to be )?available|is_available\(\) should be true but is false",
        r"|(?:requires?|needs?) an? (?:nvidia )?cuda (?:gpu|device)\b(?:[.,;:!]|$)|cannot use \w+ without cuda|cuda/rocm is not available|unable to (?:retrieve|get) (?:the )?available gpu",
        r"|only supports? (?:run(?:ning)? (?:in|on) )?(?:cuda|gpus?)(?: (?:devices?|backend|operations))?(?: for now)?(?:[.,;!]|$)",
        r"|disabling (?:cuda|gpu) support|(?:cuda|gpu) support (?:may not be|is not|will not be) enabled",
        r"|(?:\b|is_|torch_)(?:cuda|gpu)_?available\W{1,4}false\b|\b(?:(?:gpu|cuda device)s?[ _]count|number of (?:cuda devices|gpus))\W{1,4}0\W*$|\b(?:found|detected) 0 (?:gpu|cuda device)(?:s|\(s\))?(?:[.,;!]|$)",
        r"|torch (?:is not able to|is unable to|cannot|can't) (?:access|see|use) (?:the |an? |any )?(?:cuda|gpu)(?:[.,;!]|\W*$)",
    )],
    unworded(&[NoGpu], "the program gets or uses no GPU, and the text does not show why"),
)
.unless(&[GENERATION, COMPILER, "(?:find|detect) (?:the )?gpu (?:type|memory|name|model|vendor|temperature)", "is not installed|not an error|harmless|safely ignore"]);

#[rustfmt::skip]
pub const KINDS: &[Kind] = &[
    kind(&[NO_MEMORY, GPU], unworded(&[OutOfMemory, MemoryHeldByOthers], "the program has run out of the GPU's memory"))
        .unless(&[HOST_MEMORY, DENIED]),
    kind(&[r"out.?of.?memory"], unworded(&[OutOfMemory, MemoryHeldByOthers], "the program has run out of memory"))
        .unless(&[HOST_MEMORY, DENIED]).in_gpu_package(),
    kind(&[r"\bfork", GPU, r"process|worker|child|spawn|start method|fork\(|after (?:a |the )?fork"],
         unworded(&[ForkAfterInit], "CUDA cannot be used in a process that was forked after it had started"))
        .unless(&[r"\bfork(?:ed)? (?:of|from)\b"]),
    kind(&[r"\bdriver", VERSION, GPU], unworded(&[DriverTooOld, LibraryVersionMismatch], "the program needs a newer driver"))
        .unless(&["is compatible"]),
    kind(&[r"(?:compiled|built|installed) without (?:\w+ )?(?:cuda|gpu)|(?:not|n't) (?:been )?(?:compiled?|built) (?:with|for) (?:\w+ )?(?:cuda|gpu)|cpu[- ]only (?:build|version|package|wheel)|(?:cuda|gpu).{0,40}(?:this|your) (?:\w+ )?build"],
         unworded(&[CpuOnlyBuild], "a package is a build without GPU support").for_cuda()),
    kind(&[r"invalid (?:value|choice):? .?cuda\b", r"device|backend|provider"],
         unworded(&[CpuOnlyBuild], "the program refuses the device `cuda`, as a build without GPU code does").for_cuda()
        .fix(&[Say("If the choices that it lists have another name for the GPU, use that. Otherwise take its release for CUDA, or \
                    compile it with that on, as with `cargo build --features cuda`")]))
        .unless(&[r"(?:choose from|possible values|one of).*(?:cuda|gpu)"]),
    kind(&[r"nvcc|ptx|cuda tool?kit", r"not defined for option|unknown option|not support target|unsupported|too old|at least|or (?:newer|later|higher)|mismatch"],
         unworded(&[CompilerMismatch, ArchUnsupported], "CUDA's compiler has another version than the program or the GPU needs").for_cuda()),
    kind(&[COMPILER, ABSENT], unworded(&[CompilerMissing], "the program does not find CUDA's compiler").for_cuda())
        .unless(&[r"^(?:-?bash:|zsh:|command \W?nvcc\W? not found)"]),
    kind(&[NUMBER_TYPE, REFUSED, r"cuda|gpu|device|\bmps\b|metal|xpu|hardware|capabilit|ampere|xlaruntime"],
         unworded(&[DtypeUnsupported, ArchUnsupported], "the GPU or its backend lacks a number type that the program uses")
        .fix(&[Say("Choose another in the program's setting for precision or `dtype`: float16 in place of bfloat16 or of an fp8 \
                    model, and float32 in place of float64 or if float16 is refused too")]))
        .unless(&[r"install|device_map|tensors\b|(?:requires an?|only supported on) (?:cuda )?gpus?(?: or|[,.]|$)"]),
    kind(&[GENERATION, REFUSED], unworded(&[ArchUnsupported], "a part of the program has no code for this generation of GPU")
        .fix(&[Say("If the GPU is older than the message asks for, turn off the option that it names: choose the plain attention \
                    (`sdpa`, `eager` or `xla`), or a model that is not quantized, or is so with GPTQ or GGUF. If there is no such option, \
                    it takes a newer GPU"),
               Say("If the GPU is newer than the program, as an RTX 50 can be, install the newest release of the package that the \
                    traceback ends in")]))
        .unless(&[r"(?:triton|torch|flash.attn) (?:is not installed|\d[\w.]*, but)"]),
    kind(&[r"(?:nvidia|tesla|geforce|quadro|[gr]tx) ?\w*\d.{0,30}(?:is not|isn't|no longer) supported"],
         unworded(&[ArchUnsupported], "the program does not support this card")
        .fix(&[Say("For an old card, take an older release or image of the program, or a newer card. For a new card, take its newest")])),
    kind(&[r"\bsm_\d+a?\W+ is not (?:a )?(?:recogni[sz]ed|known|defined|valid)"],
         unworded(&[CompilerMismatch, ArchUnsupported], "the compiler that the program calls is older than this GPU")
        .fix(&[Say("Install the newest release of the package that compiles, which is mostly Triton or JAX, and of the CUDA toolkit")])),
    kind(&[r"\bcpu", r"cuda|\bgpu|\bmps|xpu", r"expected|same device|mismatch|different device|on device|is on |got (?:a )?cpu", r"tensor|input|weight|argument|backend \w+ and|on device"],
         unworded(&[TensorsOnCpu], "one operation was given data on different devices"))
        .unless(&[r"invalid|(?:valid|supported) values"]),
    kind(&[r"(?:tensor|input|weight|parameter|model|value)s?.{0,40}(?:must|should|expected to|needs? to|ha(?:s|ve) to) be (?:on |a )(?:an? |the )?(?:same )?(?:cuda|gpu)|requires (?:all |the )?(?:tensors|inputs) to be on (?:the )?(?:cuda|gpu)|requires (?:an? |nvidia )?(?:cuda|gpu) (?:tensor|input)|\w must be (?:on (?:the )?(?:cuda|gpu)|(?:an? )?cuda(?: tensor|\W*$))|(?:is not|isn'?t) on (?:the )?(?:cuda|gpu)\b"],
         unworded(&[TensorsOnCpu], "an operation for the GPU was given data that is not there")),
    kind(&[r"gpus?\b|cuda devices?", r"only (?:has|have|found|\d+ (?:cuda |visible )?(?:gpu|device|is|are))|(?:more|greater|larger) than (?:the )?(?:number|available)|exceeds? the (?:number|available|total)|not enough gpus|insufficient number of gpus|needs \d+ gpus, but \d|not available \(found \d+ gpu|out of range|not a valid gpu id|invalid (?:cuda |gpu )?(?:device|gpu) (?:id|index)"],
         unworded(&[DeviceIndexInvalid, DevicesHidden], "the program asks for more GPUs than it sees"))
        .unless(&[r"number of gpu \w+ slots"]),
    kind(&["divisible|multiple of", r"shards?\b|tensor.parallel|\btp.(?:size|world)|world.size|number of (?:gpus|devices)"],
         unworded(&[DeviceIndexInvalid], "the model or the batch cannot be split over that number of GPUs")
        .fix(&[Say("Use a number of GPUs that divides the number in the message, mostly 2, 4 or 8, or a batch that is a multiple of theirs")])),
    kind(&[r"(?:cuda|cudnn)(?: runtime)? (?:version|v?\d+\.\d|>=)", VERSION], unworded(&[LibraryVersionMismatch, CompanionMismatch], "the program needs another version of CUDA or cuDNN")
        .for_cuda()
        .fix(&[Say("Install the version that the message asks for: as the framework's build for that CUDA if it has wheels, and \
                    otherwise as a toolkit that `CUDA_HOME` names")])),
    kind(&[r"(?:not (?:yet |currently )?(?:implemented|supported)|unimplemented|unsupported|no (?:implementation|kernel)).{0,30}(?:on|for|by) (?:the |a )?(?:gpu|cuda|mps|metal|xpu|rocm)s?\b|(?:gpu|cuda|mps|metal|xpu)(?::0| backend| device)? (?:does not|doesn't) support"],
         unworded(&[OpNoGpuKernel], "the program has no GPU code for one operation or option")
        .fix(&[Say("Install the package's newest release, or leave that option out, or run that step on the CPU")]))
        .unless(&["multi-gpu"]),
    kind(&[r"undefined symbol: _?py"], unworded(&[PythonVersionMismatch], "a compiled module is for another version of Python")
        .fix(&[Say("Install it again with this Python, compile it with this Python, or use the Python that it was built for")]))
        .in_gpu_package(),
    kind(&[r"undefined symbol|symbol not found|procedure could not be found|procedure entry point"],
         unworded(&[LibraryShadowed, CompanionMismatch], "a compiled module is loaded with another version of a library than it was built with")
        .fix(&[Say("If the message names a file outside this environment, keep that from being found first: unset `LD_LIBRARY_PATH` and \
                    `DYLD_LIBRARY_PATH`, or take its folder off `PATH` on Windows")])
        .or(&[Say("Install the package that fails and those that it is built on in one command, from one source, with \
                   `--force-reinstall`. If it was compiled here, delete its `build` folder and compile it again")]))
        .unless(&["named symbol"]).in_gpu_package(),
    kind(&[r"\blib(?:cu|nv|npp)[a-z]{2}", UNLOADED], unworded(&[LibraryMissing, LibraryNotOnPath], "one of NVIDIA's libraries is not found").for_cuda()
        .fix(&[Say("Look for it with `find / -name 'FILE*' 2>/dev/null`, and put its folder on `LD_LIBRARY_PATH`. If it is not there, \
                    install NVIDIA's package of that name from its repository, or its wheel, such as `nvidia-cudss-cu12` for `libcudss`")]))
        .unless(&["libcurl|libcups", OPTIONAL]),
    kind(&[LIBRARY, UNLOADED], unworded(&[LibraryMissing, LibraryNotOnPath], "a library that a package is linked with is not found")
        .fix(&[Say("Look for that file on the machine, and put its folder on `LD_LIBRARY_PATH` (`PATH` on Windows). If it has another \
                    number, install the package's build for that version. If it is not there, install the system's package that has it, \
                    as `apt-file search` or `dnf provides` names it")]))
        .unless(&[OPTIONAL])
        .in_gpu_package(),
    kind(&[r"\[winerror 126\]|dll load failed"], unworded(&[LibraryMissing, CompanionMismatch], "Windows does not find a DLL that a package needs, and does not say which")
        .fix(&[super::tools::VISUAL_CPP_RUNTIME])
        .or(&[Say("Install the package's build for your CUDA and your framework, or its build for the CPU if there is no NVIDIA card")]))
        .in_gpu_package(),
    kind(&[r"cannot import name.{0,60}partially initialized module", PACKAGE],
         unworded(&[PackageShadowed, PackageBroken], "a package imports without its compiled part, as when its source or a file of its name is found first")
        .fix(&[Say("Start Python from a folder that has no source or file of that package's name")])
        .or(&[Say("Uninstall the package, delete what is left of its folder, and install it again")])),
    kind(&[r"cannot import name|module \S+ has no attribute|no module named \S+\.", r"(?:from|module|named) '?(?:jaxlib|torch\._|flash_attn|xformers|bitsandbytes|sgl_kernel|flashinfer|vllm|deepspeed|cudf|cuml|rmm|cupy|numba|mmcv|sageatt|nunchaku|apex|transformer_engine|torchao|cuda\b)"],
         unworded(&[CompanionMismatch, PackageBroken], "one package uses a part of another that the installed release does not have")
        .fix(&[Say(IN_ONE_COMMAND)])
        .or(&[Say("If both files are of one package, uninstall it, delete what is left of its folder, and install it again")])),
    kind(&[r"cannot import name|module \S+ has no attribute|no module named \S+\.", r"(?:from|module|named) '?(?:torch|tensorflow|keras|jax|onnxruntime|paddle|tensorrt)"],
         unworded(&[CompanionMismatch, PackageBroken], "a package uses a part of the framework that the installed release does not have")
        .when(|log| log.has(programs::FRAME))
        .fix(&[Say("Upgrade the package that the traceback ends in, or install the framework's release that its requirements name")])
        .or(&[Say("If the traceback ends in the framework itself, uninstall that, delete what is left of its folder, and install it again")])),
    kind(&[PACKAGE, r"version|(?:torch|jax|triton|attn|xformers)\S? ?[<>]=", VERSION],
         unworded(&[CompanionMismatch], "the program needs another release of a package than the installed one")
        .fix(&[Say("Install the release that the message asks for, as with `python -m pip install \"NAME>=VERSION\"`; PyTorch from the \
                    index that it came from. Or turn off the option that needs it")]))
        .unless(&["not installed|offline mode"]),
    kind(&[r"\b(?:cudnn|cublas|tensorrt|nccl|nvrtc)\b", ABSENT], unworded(&[LibraryMissing, LibraryNotOnPath], "the program does not find one of NVIDIA's libraries")
        .for_cuda()
        .fix(&[Say("Install the library that the message names, for the program's CUDA, and put its folder on `LD_LIBRARY_PATH` (`PATH` on Windows)")]))
        .unless(&[OPTIONAL]),
    kind(&[r"flash.?att|xformers|triton|sageatt|apex\b|torchao|transformer.engine", r"(?:not|n't seem to be) (?:installed|available|found)|no (?:working|usable) \w+ found"],
         unworded(&[LibraryMissing, WrongEnvironment], "the program needs a package of GPU kernels that this Python does not have")
        .fix(&[Say("Turn off the option that asks for it, as by choosing the attention `sdpa`, or install its build for your PyTorch and CUDA")])),
    kind(&[r"only (?:\w+ )?(?:supported|available|works|runs) on linux|only (?:supports? )?linux|not (?:yet )?(?:supported|available) on (?:windows|macos)|(?:windows|macos) is not (?:yet )?supported"],
         unworded(&[PlatformUnsupported], "a part of the program does not run on this operating system")
        .fix(&[Say("Turn that part off, or run the program on Linux: on Windows, inside WSL2, which `wsl --install` sets up")]))
        .in_gpu_package(),
    kind(&[r"(?:cannot|can't|could not|couldn't|unable to|failed to) (?:find|load|import) (?:\w+ ){1,2}(?:cuda|gpu) (?:lib|backend|plugin|module|extension)"],
         unworded(&[CpuOnlyBuild, LibraryMissing], "a package does not get its own code for CUDA").for_cuda()
        .fix(&[Say("Install that package's build or extra for CUDA, whose name mostly has `cuda` or `gpu` in it; with conda, ask for \
                    `NAME=*=cuda*`. If you have that build, install the CUDA that it is for")])),
    kind(&[r"(?:cannot|can't|could not|couldn't|unable to|failed to) (?:initiali[sz]e|init|create) (?:the |a )?cuda(?: context| backend| runtime| driver| device)?(?:[.,:;!]|$)|\bcuda (?:context |runtime |driver )?init(?:iali[sz]ation)? (?:has )?failed"],
         unworded(&[DriverTooOld, DriverNotLoaded, ContainerNoGpu, DriverStuck, DevicesHidden], "CUDA does not start").for_cuda()),
];
