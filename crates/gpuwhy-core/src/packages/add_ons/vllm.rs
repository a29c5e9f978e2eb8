//! vLLM samples and attends with FlashInfer, which runs `nvcc` for each of its kernels that no wheel has brought.
//! Source: `topk_topp_sampler.py` in the wheels from 0.11.1 to 0.36.

use super::row::Reading;
use super::special::{flashinfer_compiles, missing_nvcc};
use crate::facts::{Build, Install, NvccFor};
use crate::model::Site;
use crate::vendors::nvidia::nvcc_users::VLLM_SAMPLER;

fn wants_sampler(site: &Site, install: &Install) -> bool {
    match site.variables.get(VLLM_SAMPLER) {
        Some(value) => value.trim() != "0",
        // Later releases do without it if there is no `nvcc`, unless FlashInfer's other wheel is there.
        None => install.since(0, 21) && (!install.since(0, 34) || site.has_on_path("flashinfer_cubin")),
    }
}

pub fn read(site: &Site, _: Option<&Install>, reading: &mut Reading) -> bool {
    let needs_flashinfer = reading.install.release().is_some_and(|release| release.triple() >= (0, 11, 1));
    if reading.install.version.as_ref().is_some_and(|version| version.contains("cpu")) {
        reading.set_build(Build::Cpu);
    } else if needs_flashinfer && flashinfer_compiles(site) {
        let samples = wants_sampler(site, &reading.install);
        reading.install.lacks(missing_nvcc(site, NvccFor::FlashInfer { samples }));
    }
    true
}
