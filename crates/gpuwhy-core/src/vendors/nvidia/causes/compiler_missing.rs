use crate::advice::{hooks, installer};
use crate::facts::{Distribution, Install, Lack};
use crate::logs::{Message, messages};
use crate::model::{Case, Cause, Effect, Fault};
use crate::report::{Area, CauseId, Fix, Step};
use crate::text::and_list;
use crate::vendors::nvidia::architectures::needs_old_cudnn;
use crate::vendors::nvidia::builds::wheel_names;
use crate::vendors::nvidia::nvcc_users;

pub const CAUSE: Cause = Cause {
    id: CauseId::CompilerMissing,
    title: "CUDA's compiler (nvcc, ptxas, libdevice or NVVM) is not found",
    meaning: "XLA compiles GPU code while a program runs. JAX does all of its work that way, and so do Keras's optimisers \
        from TensorFlow 2.11. It needs two files of the CUDA toolkit: `ptxas`, and `nvvm/libdevice/libdevice.10.bc`. \
        Without them the GPU is listed, and the first compiled step fails. Numba needs NVVM in the same way, and a \
        package that compiles a CUDA extension needs the toolkit's `nvcc`.",
    advice: "Install NVIDIA's nvcc wheel, or point `XLA_FLAGS=--xla_gpu_cuda_data_dir` at a toolkit. For an \
        extension, install the toolkit, and set `CUDA_HOME`.",
    area: Area::Compiler,
    check: |case| Vec::from_iter(check(case).or_else(|| nvvm(case)).or_else(|| nvcc_users::check(case))),
    messages: MESSAGES,
    remedy,
    ..Cause::BLANK
};

messages! {
    NO_COMPILER [
        "Can't find libdevice directory", "libdevice not found at", "Couldn't find a suitable version of ptxas",
        "No PTX compilation provider is available", "Couldn't find {ptxas|nvlink}", "Failed to launch ptxas",
        "ptxas{:|} not found", "Running ptxas --version returned", "Cannot find ptxas", "libdevice is required by this HLO module but was not found",
    ];
    NO_NVCC [
        "CUDA_HOME {environment variable is not set|does not exist}",
        "No such file or directory: {nvcc|~~~/bin/nvcc}", "/bin/nvcc: No such file", "nvcc: not found",
        "nvcc: {command not found|No such file}~~Error 127",
        "No CMAKE_CUDA_COMPILER could be found", "CUDA Toolkit not found", "Failed to find nvcc. Compiler requires", "Specify CUDA_TOOLKIT_ROOT_DIR",
        "Could not find nvcc", "cuda_runtime{|_api}.h: No such file", "nvcc was not found", "nvcc not found at…Ensure CUDA path", "Cannot find CUDA_HOME",
        "in find_cuda_home~~AssertionError", "Could not find CUDA installation. Please set CUDA_HOME",
        // The setup of FlashAttention and of Mamba sets this from `nvcc -V`.
        "name bare_metal_version is not defined",
    ];
    CMAKE ["CMake Error"];
    /// The frame in which DeepSpeed tries its operations as it is imported.
    IN_DEEPSPEED_IMPORT ["deepspeed/git_version_info.py"];
    /// The frames of FlashInfer's sampler.
    IN_SAMPLER ["in flashinfer_sample$", "in get_sampling_module$"];
    /// The driver has not been able to stand in after all.
    KERNEL_NOT_FOUND ["failed to get PTX kernel"];
    DRIVER_COMPILES [
        "Relying on driver to perform ptx compilation", "Falling back to the CUDA driver for PTX compilation",
    ];
}

fn check(case: &Case) -> Option<Fault> {
    let install = case.cuda_install()?;
    let compiler = install.compiler.as_ref()?;
    let mut missing = Vec::new();
    if compiler.libdevice.is_none() {
        missing.extend(case.reactions.no_libdevice.map(|effect| ("libdevice", effect)));
    }
    if compiler.ptxas.is_empty() {
        missing.extend(case.reactions.no_ptxas.map(|effect| ("ptxas", effect)));
    }
    let effect = missing.iter().map(|(_, effect)| *effect).min()?;
    let names = and_list(missing.iter().map(|(name, _)| name));
    let outcome = if effect.keeps_off_gpu() {
        "compiled steps fail: `jit`, and training with Keras"
    } else {
        "the driver compiles in its place, more slowly"
    };
    let fault = Fault::new(CAUSE.id, effect, format!("{}'s compiler, XLA, cannot find {names}", case.title()))
        .evidence([format!("it searched {}", compiler.searched.join(", ")), outcome.into()]);
    let target = hooks::installed_target(case, install);
    if let Some(root) = &compiler.elsewhere {
        return Some(fault.fix([hooks::toolkit(case, target, root).unwrap_or_else(|| set_xla_flags(case, root))]));
    }
    let installed = case.facts.distribution(&wheel_name(install));
    let wheel = installed.map_or_else(|| install_wheel(case, install), |wheel| installer::reinstall(case, wheel));
    let unsearched = !case.package(install.name).finds_compiler_wheel(install);
    let hook = if unsearched { hooks::wheel_toolkit(case, target) } else { None };
    Some(fault.fix([wheel].into_iter().chain(hook)))
}

/// Numba's compiler.
fn nvvm(case: &Case) -> Option<Fault> {
    if !case.install?.lacking().contains(&Lack::Nvvm) {
        return None;
    }
    let is_old = case.machine.capability().is_some_and(needs_old_cudnn);
    let cuda = if is_old { 12 } else { case.machine.cuda.as_ref().map_or(12, |cuda| cuda.major().clamp(12, 13)) };
    let step = if installer::own_package(case).is_some_and(Distribution::is_from_conda) {
        installer::conda_install(case, "Install it", vec!["numba-cuda".into(), format!("cuda-version={cuda}")])
    } else {
        installer::install(case, "Install it from NVIDIA's wheels", vec![format!("numba-cuda[cu{cuda}]")])
    };
    let summary = format!("{} cannot find NVVM, the library that compiles its kernels", case.title());
    let searched = "it searched this environment, `CUDA_HOME` and /usr/local/cuda";
    Some(Fault::new(CAUSE.id, Effect::FailsAtStart, summary).evidence([searched]).fix([step]))
}

fn set_xla_flags(case: &Case, toolkit: &str) -> Step {
    let value = if toolkit.contains(' ') { format!("\"{toolkit}\"") } else { toolkit.into() };
    let flags = format!("{} --xla_gpu_cuda_data_dir={value}", case.facts.variable("XLA_FLAGS").unwrap_or_default());
    Step::set_variable("Tell XLA where the toolkit is", "XLA_FLAGS", flags.trim_start())
}

fn wheel_name(install: &Install) -> String {
    wheel_names::name("cuda-nvcc", install.cuda().map_or(12, |cuda| cuda.major()))
}

fn install_wheel(case: &Case, install: &Install) -> Step {
    installer::install(case, "Install NVIDIA's compiler wheel", vec![wheel_name(install)])
}

fn remedy(case: &Case) -> Option<Fix> {
    if case.shows(NO_NVCC) {
        return Some(Fix::manual(
            "Install the CUDA toolkit of the version that the framework was built with, and point `CUDA_HOME` at it",
        ));
    }
    let install = case.cuda_install()?;
    // A package that shares a log with XLA need not be the one that compiles.
    let compiles = case.reactions.no_libdevice.is_some() && case.package(install.name).finds_compiler_wheel(install);
    compiles.then(|| Fix::new([install_wheel(case, install)]))
}
