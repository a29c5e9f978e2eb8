//! The findings and the steps for a system that a package has no wheel for.

use super::candidate::{Candidate, with_fix};
use crate::report::CauseId::*;
use crate::report::{Fix, Step};

const ONLY_ON_LINUX: &str = "or put `; sys_platform == 'linux'` after it";

fn steps_for_windows(name: &str) -> String {
    match name {
        "triton" => format!(
            "take `triton` out of the requirements, {ONLY_ON_LINUX}. Install `triton-windows` in the release for your PyTorch: \
             3.2 for 2.6, 3.3 for 2.7, 3.4 for 2.8, and so on"
        ),
        "tensorflow-io-gcs-filesystem" => {
            "ask for `tensorflow-io-gcs-filesystem==0.31.0`, its last release there, with Python 3.11 or earlier".into()
        }
        _ if name.starts_with("faiss") => "install `faiss-cpu` in its place, or work inside WSL2 for the GPU".into(),
        _ if name.starts_with("jax-cuda") => "run `wsl --install`, and install JAX inside WSL2".into(),
        _ => format!(
            "take `{name}` out of the requirements, {ONLY_ON_LINUX}. If a package depends on it, as `tensorflow[and-cuda]` \
             does on NVIDIA's wheels, run `wsl --install`, and install that inside WSL2"
        ),
    }
}

fn steps_for_mac(name: &str) -> String {
    match name {
        "onnxruntime-gpu" => "install `onnxruntime` in its place, which has Core ML".into(),
        _ if name.starts_with("faiss") => "install `faiss-cpu` in its place".into(),
        _ if name.starts_with("jax-cuda") => "install plain `jax`, which runs on the CPU".into(),
        _ if name.starts_with("nvidia-") => format!(
            "take each `nvidia-…` and `triton` out of the requirements, {ONLY_ON_LINUX}, and leave out extras such as `[and-cuda]`"
        ),
        _ => format!("take `{name}` out of the requirements, {ONLY_ON_LINUX}, and turn off the option that needs it"),
    }
}

pub fn on_windows(name: &str) -> Step {
    Step::manual(&format!("On Windows, {}", steps_for_windows(name)))
}

pub fn on_mac(name: &str) -> Step {
    Step::manual(&format!("On a Mac, which has no CUDA, {}", steps_for_mac(name)))
}

pub fn unsupported<'a>(name: &str, system: &str, step: Step) -> Candidate<'a> {
    Candidate::new(&[PlatformUnsupported], format!("the installer finds no wheel of `{name}` for {system}")).fix([step])
}

/// For a finding that rests only on where pip's list of releases ends.
pub fn or_stale_mirror(mut found: Candidate) -> Candidate {
    found.causes.push(CauseUnseen);
    found.fix.otherwise.push(Step::manual(
        "If `python -m pip config list` shows a mirror, that may lack the later releases: install from the default index",
    ));
    found
}

pub fn cuda_on_mac<'a>(name: &str) -> Candidate<'a> {
    let step =
        "Install it without its extra or its index for CUDA. The plain `torch` has Apple's GPU, as the device `mps`";
    unsupported(name, "macOS", Step::manual(step))
}

pub fn for_intel_mac<'a>(name: &str) -> Candidate<'a> {
    let last = match name {
        _ if name.starts_with("torch") => {
            "`torch==2.2.2`, `torchvision==0.17.2` and `numpy<2`, with Python 3.12 or earlier"
        }
        "tensorflow" => "`tensorflow==2.16.2`, with Python 3.12 or earlier",
        _ => "an older release",
    };
    let native = "If `sysctl -n machdep.cpu.brand_string` names Apple's chip, this Python or this uv is one for Intel's. Install \
                  those for arm64, from a terminal that does not run under Rosetta, and make a new environment";
    let fix =
        Fix::manual(native).otherwise([Step::manual(&format!("On a Mac with Intel's processor, ask for {last}"))]);
    let summary = format!("no wheel of this release of `{name}` suits this Python, as with one for Intel's Macs");
    with_fix(Candidate::new(&[PlatformUnsupported], summary), fix)
}

pub fn for_old_system<'a>(name: &str, needed: &str, otherwise: &str) -> Candidate<'a> {
    let older = format!(
        "Leave its version out of `uv pip install`, which then takes the last release that fits. In a project, give `{name}` that \
         release"
    );
    let found = Candidate::new(&[OsTooOld], format!("this release of `{name}` needs {needed} or later"));
    with_fix(found, Fix::manual(&older).otherwise([Step::manual(otherwise)]))
}

pub fn for_musl<'a>(name: &str) -> Candidate<'a> {
    let step = Step::manual("Take an image that is based on Debian or Ubuntu, such as `python:3.12-slim`");
    unsupported(name, "a Linux with musl, such as Alpine", step)
}
