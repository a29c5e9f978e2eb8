//! Packages that run `nvcc` after they are installed.

use std::fs;

use crate::add_ons::{INIT, LINKS};
use crate::binary::Run;
use crate::native::{gpu_code, module};
use crate::world::World;

#[test]
fn a_server_that_compiles_its_kernels_needs_the_toolkit_that_is_named() {
    let world = World::with_torch();
    world.file("sglang/__init__.py", "");
    world.file("sglang/kernels/jit/__init__.py", "");
    world.record("sglang", "0.5.23", &["sglang"], &["torch"]);
    world.add_on("sgl_kernel", INIT, &gpu_code(80, 7), &LINKS, &[]);
    let toolkit = tempfile::tempdir().unwrap();
    let check = || Run::of(world.command(&["sglang", "--json"]).env("CUDA_HOME", toolkit.path())).gist();
    assert_eq!(check(), "1 fails compiler-missing");
    // Earlier releases compile only by way of FlashInfer, which is their choice for most GPUs.
    fs::remove_dir_all(world.site.join("sglang/kernels")).unwrap();
    assert_eq!(check(), "0 gpu");
    world.file("flashinfer/__init__.py", "");
    assert_eq!(check(), "3 unknown compiler-missing");
    world.file("sglang/kernels/jit/__init__.py", "");
    std::fs::create_dir(toolkit.path().join("bin")).unwrap();
    std::fs::write(toolkit.path().join("bin/nvcc"), "").unwrap();
    assert_eq!(check(), "0 gpu");
}

/// The verdicts of a vLLM with FlashInfer and without `nvcc`, on a T4, an RTX 3090 and a B200.
fn vllm_without_nvcc(release: &str, beside: &[&str], sampler: Option<&str>) -> [String; 3] {
    let world = World::with_torch();
    world.file("vllm/__init__.py", "");
    world.record("vllm", release, &["vllm"], &["torch"]);
    for module in beside {
        world.file(&format!("{module}/__init__.py"), "");
    }
    let variables = Vec::from_iter(
        [("CUDA_HOME", "/nonexistent")].into_iter().chain(sampler.map(|value| ("VLLM_USE_FLASHINFER_SAMPLER", value))),
    );
    ["7.5", "8.6", "10.0"].map(|gpu| {
        let packages =
            Run::of(world.command(&["vllm", "--assume-gpu", gpu, "--json"]).envs(variables.clone())).packages();
        packages.rsplit_once("vllm:").unwrap().1.to_owned()
    })
}

#[test]
fn vllm_needs_nvcc_where_it_takes_flashinfer() {
    let alone = &["flashinfer"][..];
    for (release, beside, sampler, verdicts) in [
        ("0.20.0", alone, None, ["unknown", "gpu", "unknown"]),
        ("0.20.0", alone, Some("1"), ["fails", "fails", "fails"]),
        ("0.21.0", alone, None, ["fails", "fails", "fails"]),
        ("0.30.0", alone, None, ["gpu", "fails", "fails"]),
        ("0.30.0", alone, Some("0"), ["gpu", "gpu", "unknown"]),
        ("0.30.0", &["flashinfer", "flashinfer_jit_cache"], None, ["gpu", "gpu", "gpu"]),
        ("0.30.0", &[], None, ["gpu", "gpu", "gpu"]),
        ("0.34.0", alone, None, ["gpu", "gpu", "unknown"]),
        ("0.34.0", &["flashinfer", "flashinfer_cubin"], None, ["gpu", "fails", "fails"]),
    ] {
        assert_eq!(vllm_without_nvcc(release, beside, sampler), verdicts, "{release} {beside:?} {sampler:?}");
    }
}

#[test]
fn some_releases_of_deepspeed_need_nvcc_to_be_imported_beside_a_gpu() {
    let unchecked = ("DS_IGNORE_CUDA_DETECTION", "1");
    for (release, variable, gist) in [
        ("0.14.0", None, "0 gpu"),
        ("0.14.1", None, "1 fails compiler-missing"),
        ("0.18.8", Some(unchecked), "1 fails compiler-missing"),
        ("0.19.4", None, "1 fails compiler-missing"),
        ("0.19.4", Some(unchecked), "0 gpu"),
        ("0.19.4", Some(("CUDA_VISIBLE_DEVICES", "")), "1 cpu devices-hidden"),
        ("0.19.5", None, "0 gpu"),
    ] {
        let world = World::with_torch();
        world.file("deepspeed/__init__.py", "import torch");
        world.record("deepspeed", release, &["deepspeed"], &["torch"]);
        let variables = Vec::from_iter([("CUDA_HOME", "/nonexistent")].into_iter().chain(variable));
        assert_eq!(world.check(&variables).gist(), gist, "{release} {variable:?}");
        assert!(world.check(&[("DS_ACCELERATOR", "cpu")]).packages().contains("deepspeed:unknown"));
    }
}

#[test]
fn gsplat_needs_nvcc_unless_it_is_compiled() {
    let world = World::with_torch();
    let check = || world.check(&[("CUDA_HOME", "/nonexistent")]).gist();
    world.file("gsplat/__init__.py", "import torch");
    world.record("gsplat", "1.5.3", &["gsplat"], &["torch"]);
    assert_eq!(check(), "1 fails compiler-missing");
    world.native("gsplat/csrc.so", &module("csrc"), &LINKS);
    world.record("gsplat", "1.5.3", &["gsplat"], &["torch"]);
    assert_eq!(check(), "0 gpu");
}

#[test]
fn flashinfer_without_nvcc_fails_only_whoever_asks_for_it() {
    let world = World::with_torch();
    world.file("flashinfer/__init__.py", "import torch");
    world.record("flashinfer_python", "0.6.18", &["flashinfer"], &["torch"]);
    let check = |arguments: &[&str]| Run::of(world.command(arguments).env("CUDA_HOME", "/nonexistent")).gist();
    assert_eq!(check(&["--json"]), "0 gpu compiler-missing");
    assert_eq!(check(&["flashinfer", "--json"]), "1 fails compiler-missing");
    world.file("flashinfer_jit_cache/__init__.py", "");
    assert_eq!(check(&["flashinfer", "--json"]), "0 gpu");
}
