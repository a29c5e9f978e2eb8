//! A build with GPU code, and one that the driver runs.

use super::add_ons;
use super::adviser::{Adviser, install, remove, run, torch_from};
use super::unshown::ON_JETSON;
use crate::analysis::explain::{speaker, unfamiliar};
use crate::packages::installers::JAX_WITH_CUDA;
use crate::packages::torch;
use crate::report::{Fix, Safety, Step};
use crate::vendors::nvidia::{builds, driver_install, messages};
use crate::version::Capability;

const OWN_BUILD: &str = "Install the build for CUDA of the program or the package that says this, whose name mostly has `cuda` or \
    `gpu` in it. Or compile it with its option for that, such as `--features cuda`, `-DUSE_CUDA=ON` or `FORCE_CUDA=1`";

/// Source: Paddle's guide to installing.
pub fn paddle(adviser: &Adviser) -> Fix {
    let machine = &adviser.case.machine;
    let cuda = match machine.cuda.as_ref().map(|cuda| cuda.pair()) {
        _ if adviser.line_has(&["is Pascal", "is Maxwell"]) => "cu118",
        _ if machine.capability().is_some_and(|gpu| gpu.major >= 10) => "cu129",
        Some(cuda) if cuda < (12, 6) => "cu118",
        _ => "cu126",
    };
    let index = format!("-i https://www.paddlepaddle.org.cn/packages/stable/{cuda}/");
    let note =
        if machine.capability().is_none() && cuda == "cu126" { "; for an RTX 50 card, write `cu129`" } else { "" };
    if adviser.line_has(&["No matching distribution", "satisfies the requirement"]) {
        let on_arm = adviser.has(messages::ON_ARM) || adviser.has(messages::JETSON);
        let compile =
            on_arm.then(|| Step::manual("If that index has no wheel for `aarch64`, compile Paddle for the GPU"));
        return Fix::manual(&format!("Add `{index}` to the command{note}")).otherwise(compile);
    }
    Fix::new([
        remove("Remove both of its packages", "paddlepaddle paddlepaddle-gpu"),
        install(&format!("Install the GPU build from its makers' index{note}"), &format!("paddlepaddle-gpu {index}")),
    ])
}

pub fn for_gpu(adviser: &Adviser) -> Option<Fix> {
    if adviser.has(messages::JETSON) && adviser.speaker.is_none_or(speaker::is_engine) {
        return Some(Fix::manual(ON_JETSON));
    }
    let planned = || Some(builds::replace(adviser.case, adviser.speaker?));
    match adviser.module() {
        "paddle" => Some(paddle(adviser)),
        "faiss" if adviser.on_windows() => Some(Fix::manual(
            "No wheel of Faiss for Windows has GPU code. Run `wsl --install` and install `faiss-gpu` inside WSL2, or keep the index \
             on the CPU",
        )),
        "faiss" => Some(
            Fix::new([
                remove("On Linux for x86-64, which alone has a wheel for the GPU, remove all of its packages", "faiss faiss-cpu faiss-gpu faiss-gpu-cu12"),
                install("Install the one for the GPU", "faiss-gpu"),
            ])
            .otherwise([run("In a conda environment", "conda install -y -c conda-forge faiss-gpu")]),
        ),
        "xgboost" => Some(
            Fix::new([remove("Remove what is there", "xgboost xgboost-cpu"), install("Upgrade pip, since an old one takes the wheel for the CPU", "--upgrade pip"), install("Install the full wheel, which has CUDA", "xgboost")])
                .otherwise([run("In a conda environment, and on Arm", "conda install -y -c conda-forge py-xgboost-gpu")]),
        ),
        "lightgbm" => Some(planned()?.otherwise([
            run("In a conda environment on Linux", "conda install -y -c conda-forge lightgbm liblightgbm=*=cuda*"),
        ])),
        "llama_cpp" => Some(planned()?.otherwise([install(
            "Install a wheel from its makers' index",
            "--force-reinstall --no-deps --only-binary :all: llama-cpp-python --extra-index-url https://abetlen.github.io/llama-cpp-python/whl/cu124",
        )])),
        "ctranslate2" => Some(Fix::new([install("On x86-64, install its makers' wheel, which has CUDA", "--force-reinstall --no-deps ctranslate2")])
            .otherwise([Step::manual("On Arm, compile it with `-DWITH_CUDA=ON -DWITH_CUDNN=ON`, or give it `device=\"cpu\"`")])),
        "torchvision" | "torchaudio" => add_ons::fix(adviser),
        "mmcv" | "torch_scatter" | "torch_sparse" | "torch_cluster" => Some(add_ons::from_makers(adviser)),
        "llama.cpp" => Some(planned()?.otherwise([install(
            "If it runs in Python, compile its bindings for CUDA",
            "--force-reinstall --no-deps --no-cache-dir llama-cpp-python -Ccmake.args=-DGGML_CUDA=on",
        )])),
        _ if adviser.speaker.is_some_and(|own| speaker::is_engine(own) && own != torch::ID) => planned(),
        "ollama" => planned(),
        "" if unfamiliar::is_read_by_words(adviser.candidate) && adviser.candidate.symptom.is_some() && !adviser.line_has(&["torch"]) => Some(Fix::manual(OWN_BUILD)),
        _ if adviser.candidate.symptom.is_some_and(|symptom| symptom.is_vague && symptom.by != Some(torch::ID)) => {
            let force = adviser.set("Have it compile its GPU code even where no GPU is seen, as in a Docker build", "FORCE_CUDA", "1");
            let again = add_ons::compile_again(adviser);
            Some(Fix::new([force].into_iter().chain(again.steps)).otherwise(again.otherwise))
        }
        _ if adviser.speaker.is_none_or(speaker::is_on_torch) => {
            let mut fix = adviser.replace_torch();
            fix.otherwise.extend(torch_of_its_time(adviser));
            Some(fix)
        }
        _ => planned(),
    }
    .filter(|fix| !fix.steps.is_empty())
}

/// The way to stay on a driver from before CUDA 11.
fn torch_of_its_time(adviser: &Adviser) -> Option<Step> {
    let cuda = adviser.case.machine.cuda.as_ref().filter(|cuda| (9..11).contains(&cuda.major()))?.short();
    let line = format!("conda create -n old -c pytorch python=3.7 pytorch torchvision cudatoolkit={cuda}");
    let label = cuda.replace('.', "");
    Some(run(
        &format!(
            "To keep this driver, install a PyTorch of its time: with pip one whose version ends in `+cu{label}`, or with conda"
        ),
        &line,
    ))
}

/// `None` where the text shows the driver and the build, which the cause's own remedy then goes by.
pub fn for_driver(adviser: &Adviser) -> Option<Fix> {
    let (case, driver) = (adviser.case, adviser.case.machine.cuda.as_ref().map(|cuda| cuda.major()));
    let is_judged = case.cuda_install().and_then(|install| install.cuda()).zip(driver);
    if is_judged.is_some_and(|(build, driver)| build.major() > driver) {
        return None;
    }
    let branch = match case.machine.capability() {
        None => " 580 or later (470 for a GTX 700 or an older card)",
        Some(gpu) if gpu < Capability::sm(75) => " in the last branch for this card",
        Some(_) => " 580 or later",
    };
    let upgrade = Fix::new(driver_install::install_driver(case, branch));
    let older_build = Step::manual(
        "Take its build or its image for a CUDA no newer than the one that `nvidia-smi` shows on the host",
    );
    let older = match adviser.module() {
        // Its own code is for the CUDA of the PyTorch that it came with.
        "torch" if speaker::named_add_on(adviser.context).is_some() => vec![older_build],
        "ctranslate2" => vec![install(
            "With a driver before 525, install the last release for CUDA 11",
            "ctranslate2==3.24.0 faster-whisper==0.10.1",
        )],
        "cudf" => vec![Step::manual(
            "With a driver from 525 on, install `cudf-cu12` in a new environment, in place of `cudf-cu13`",
        )],
        "numba" => vec![Step::manual("Install the CUDA toolkit whose version `nvidia-smi` shows, or an older one")],
        "xgboost" => {
            vec![remove("Remove the build for CUDA 13", "xgboost"), install("Install that for CUDA 12", "xgboost-cu12")]
        }
        "llama.cpp" | "llama_cpp" => vec![Step::manual(
            "Compile it with `-DGGML_CUDA=on -DCMAKE_CUDA_ARCHITECTURES=native` (for pip, in `CMAKE_ARGS`), and a toolkit no newer \
             than the CUDA that `nvidia-smi` shows",
        )],
        "jax" if driver.is_none_or(|cuda| cuda == 11) => vec![install(
            "Install the last JAX for CUDA 11, which runs on drivers from 450; with a driver from 525, write `jax[cuda12]`",
            &format!("jax[cuda11_pip]==0.4.25 -f {}", JAX_WITH_CUDA),
        )],
        "torch" if adviser.line_has(&["Triton Error"]) => vec![Step::manual(
            "Set `TRITON_PTXAS_PATH` to the `ptxas` of a toolkit no newer than the CUDA that `nvidia-smi` shows, or take out `torch.compile`",
        )],
        "torch" if driver.is_some_and(|cuda| cuda < 11) => Vec::from_iter(torch_of_its_time(adviser)),
        _ if adviser.speaker.is_some_and(speaker::is_engine) && driver.is_some() => {
            let older = builds::replace(case, adviser.speaker?);
            let on_cpu =
                || vec![adviser.set("No build runs on this driver; stay on the CPU", "CUDA_VISIBLE_DEVICES", "-1")];
            if older.safety == Safety::System { on_cpu() } else { older.steps }
        }
        _ if adviser.speaker == Some(torch::ID) => {
            let description =
                "Install the build for CUDA 12, which runs on drivers from 525; before that, write `cu118`";
            torch_from(description, &adviser.torch_index((12, 6)))
        }
        _ => vec![older_build],
    };
    Some(upgrade.otherwise(older))
}
