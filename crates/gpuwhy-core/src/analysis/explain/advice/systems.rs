//! The steps on Windows and macOS for faults whose usual steps are for Linux.

use super::adviser::{Adviser, run};
use crate::causes::symptoms::MSVC;
use crate::logs::setting;
use crate::report::CauseId::*;
use crate::report::{Fix, Step};

pub fn fix(adviser: &Adviser) -> Option<Fix> {
    if adviser.has(setting::CONTAINER) {
        None
    } else if adviser.on_windows() {
        on_windows(adviser)
    } else if adviser.context.on_mac() {
        on_mac(adviser)
    } else {
        None
    }
}

fn lacks_cpp_compiler(adviser: &Adviser) -> bool {
    adviser.candidate.id() == BuildToolsMissing && adviser.line_has(&["No working C++ compiler", "g++ is not found"])
}

/// The further steps of the symptom, after these.
fn with_usual_others(adviser: &Adviser, steps: Vec<Step>) -> Fix {
    Fix::new(steps).otherwise(adviser.steps(adviser.candidate.symptom.map_or(&[], |symptom| symptom.otherwise)))
}

fn on_windows(adviser: &Adviser) -> Option<Fix> {
    let steps = match adviser.candidate.id() {
        OpenclNotRegistered => {
            vec![Step::manual("Install the newest driver from the GPU's maker, which registers its OpenCL")]
        }
        _ if lacks_cpp_compiler(adviser) => adviser.steps(MSVC),
        LibraryMissing if adviser.line_has(&["Could not load libtorchcodec"]) => {
            vec![Step::manual(
                "Put the `bin` of a \"shared\" build of FFmpeg on `PATH`, or install `ffmpeg` from conda-forge",
            )]
        }
        CompilerMissing if adviser.line_has(&["default CUDA architecture", "CMAKE_CUDA_ARCHITECTURES must"]) => {
            vec![Step::manual(
                "Install the CUDA toolkit after Visual Studio, with its \"Visual Studio Integration\". Delete the `build` folder, \
                 and build in the \"x64 Native Tools Command Prompt\"",
            )]
        }
        _ => return None,
    };
    Some(with_usual_others(adviser, steps))
}

fn on_mac(adviser: &Adviser) -> Option<Fix> {
    let step = if lacks_cpp_compiler(adviser) {
        run("Install Apple's compiler", "xcode-select --install")
    } else if adviser.line_has(&["Could not load libtorchcodec"]) {
        Step::manual(
            "Install `ffmpeg` from conda-forge. Or run `brew install ffmpeg`, and start Python with \
             `DYLD_FALLBACK_LIBRARY_PATH=/opt/homebrew/lib`",
        )
    } else {
        return None;
    };
    Some(with_usual_others(adviser, vec![step]))
}
