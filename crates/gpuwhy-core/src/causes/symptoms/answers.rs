//! A package is asked whether it has a GPU, and says no.
//!
//! The wordings have the question and its answer on one line. `read::terminal` finds an answer on a later one.

use super::builds::{CUPY, OPENCV_FROM_SOURCE};
use super::row::Advice::*;
use super::row::{Symptom, row};
use super::tools;
use crate::report::CauseId::{self, *};

const fn answer(
    package: &'static str,
    causes: &'static [CauseId],
    summary: &'static str,
    wordings: &'static [&'static str],
) -> Symptom {
    row(causes, summary, wordings).by(package).goes_on().vague()
}

pub const CTRANSLATE2: Symptom = answer(
    "ctranslate2",
    &[DriverTooOld, DriverNotLoaded, DevicesHidden, CpuOnlyBuild],
    "CTranslate2 sees no GPU, and the text does not show why",
    &["get_cuda_device_count(){|)}{:|=|->|=>|#|returns|is} 0$"],
);

pub const DLIB: Symptom = answer(
    "dlib",
    &[CpuOnlyBuild],
    "this dlib was compiled without CUDA",
    &["dlib.DLIB_USE_CUDA{|)}{:|=|->|=>|#|returns|is} False", "DLIB WILL NOT USE CUDA"],
)
.for_cuda()
.fix(&[
    Say("Install the CUDA toolkit and cuDNN with its headers. dlib leaves CUDA out unless its build finds both"),
    Install(
        "Compile it again. If the output has \"DLIB WILL NOT USE CUDA\", the lines before that say why",
        "-v --force-reinstall --no-cache-dir --no-binary dlib dlib",
    ),
]);

pub const FAISS: Symptom = answer(
    "faiss",
    &[CpuOnlyBuild, PackagesConflict, DevicesHidden, DriverTooOld],
    "Faiss sees no GPU, and the text does not show why",
    &["faiss.get_num_gpus(){|)}{:|=|->|=>|#|returns|is} 0$"],
)
.for_cuda();

pub const LLAMA_CPP: Symptom = answer(
    "llama_cpp",
    &[CpuOnlyBuild, DriverTooOld, DevicesHidden],
    "llama.cpp has no backend with a GPU",
    &["llama_supports_gpu_offload(){|)}{:|=|->|=>|#|returns|is} False"],
);

pub const NUMBA: Symptom = answer(
    "numba",
    &[CompilerMissing, DriverNotLoaded, DevicesHidden],
    "Numba cannot use CUDA, and the text does not show why",
    &["numba.cuda.is_available(){|)}{:|=|->|=>|#|returns|is} False"],
)
.for_cuda()
.fix(tools::NUMBA);

pub const OPENCV: Symptom = answer(
    "cv2",
    &[CpuOnlyBuild, DevicesHidden],
    "OpenCV sees no GPU, and its wheels have no CUDA",
    &["getCudaEnabledDeviceCount(){|)}{:|=|->|=>|#|returns|is} 0$"],
)
.for_cuda()
.fix(OPENCV_FROM_SOURCE);

pub const PADDLE: Symptom = answer(
    "paddle",
    &[CpuOnlyBuild],
    "this Paddle has no GPU support",
    &["is_compiled_with_cuda(){|)}{:|=|->|=>|#|returns|is} False"],
)
.for_cuda();

pub const SPACY: Symptom = answer(
    "cupy",
    &[LibraryMissing, DriverNotLoaded, DevicesHidden, DriverTooOld],
    "spaCy reaches a GPU through CuPy, and gets none",
    &["prefer_gpu(){|)}{:|=|->|=>|#|returns|is} False", "in require_gpu…No {|CUDA }GPU devices detected"],
)
.for_cuda()
.fix(CUPY);

pub const ROWS: &[Symptom] = &[CTRANSLATE2, DLIB, FAISS, LLAMA_CPP, NUMBA, OPENCV, PADDLE, SPACY];
