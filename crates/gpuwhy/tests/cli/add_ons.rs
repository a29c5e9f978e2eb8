//! Packages that gpuwhy has no row for, and the rules of some that it has.

use std::fs;

use crate::binary::Run;
use crate::native::{gpu_code, module, using};
use crate::world::World;

pub const INIT: &str = "import torch\nfrom . import _C\n";
pub const LINKS: [&str; 3] = ["libc10.so", "libtorch_cuda.so", "libcudart.so.12"];
const LOADS_FILE: &str =
    "import ctypes, os\ndef load(name): return ctypes.CDLL(os.path.dirname(__file__) + '/' + name)\n";

#[test]
fn symbols_decide_and_not_the_versions_that_a_package_asks_for() {
    let world = World::with_torch();
    world.add_on("fits", INIT, &using(&["c10_present"]), &LINKS, &["torch==2.1.0"]);
    assert!(world.python_runs("import fits"));
    let healthy = world.check(&[]);
    assert_eq!((healthy.gist(), healthy.packages()), ("0 gpu".into(), "torch:gpu fits:gpu".into()));

    world.add_on("stale", INIT, &using(&["c10_gone"]), &LINKS, &["torch>=2"]);
    assert!(!world.python_runs("import stale"));
    let run = world.check(&[]);
    assert_eq!(
        (run.gist(), run.packages()),
        ("1 fails companion-mismatch".into(), "torch:gpu fits:gpu stale:fails".into())
    );
    run.assert_says("stale 1.0 will crash");
    run.assert_says("c10_gone");
    run.assert_says("Install a build of `stale` for PyTorch 2.6.0, CUDA 12.4 and Python 3.");
    assert_eq!(world.run(&["fits", "--json"]).gist(), "0 gpu");
    assert_eq!(world.run(&["--framework", "torch", "--json"]).gist(), "0 gpu");
    run.assert_says("--no-binary stale");
    world.file("stale-1.0.dist-info/direct_url.json", "{}");
    assert!(!world.check(&[]).out.contains("--no-binary"), "an index may have a stranger's package of that name");
    let fix = world.run(&["fix", "--yes", "--json"]);
    assert_eq!((fix.code, fix.json()["applied"].to_string()), (1, "[]".into()));
}

#[test]
fn an_add_on_that_has_ended_is_not_to_be_found_or_compiled_for_a_later_host() {
    let world = World::with_torch();
    world.add_on("torchtext", INIT, &using(&["c10_gone"]), &LINKS, &[]);
    let run = world.check(&[]);
    run.assert_says("`torch==2.3.0` and `torchtext==0.18.0`");
    assert!(!run.out.contains("--no-binary"));
}

#[test]
fn a_file_with_and_without_a_label_for_its_cuda_is_one_choice() {
    let world = World::with_torch();
    world.file("saver/__init__.py", "import torch\n");
    for (name, runtime) in
        [("hook", "libcudart.so.11.0"), ("hook_cu11", "libcudart.so.11.0"), ("hook_cu12", "libcudart.so.12")]
    {
        world.native(&format!("saver/{name}.abi3.so"), &module(name), &["libc10.so", runtime]);
    }
    world.record("saver", "1.0", &["saver"], &[]);
    assert!(world.python_runs("import saver.hook_cu12"));
    assert_eq!(world.check(&[]).gist(), "0 gpu");
}

#[test]
fn kernels_for_the_newest_gpus_do_not_fail_a_server_that_has_others() {
    let world = World::with_torch();
    world.add_on("for_hopper", INIT, &gpu_code(90, 7), &LINKS, &[]);
    world.add_on("for_ampere", INIT, &gpu_code(80, 7), &LINKS, &[]);
    world.add_on("server", INIT, "", &LINKS, &[]);
    let verdict = |target, gpu| world.run(&[target, "--assume-gpu", gpu, "--json"]).json()["verdict"].clone();
    world.record("server", "1.0", &["server"], &["torch", "for_hopper"]);
    assert_eq!(verdict("server", "8.6"), "fails");
    world.record("server", "1.0", &["server"], &["torch", "for_hopper", "for_ampere"]);
    assert_eq!(
        [verdict("server", "8.6"), verdict("server", "7.5"), verdict("for_hopper", "8.6")],
        ["gpu", "fails", "fails"]
    );
    // A warning that every package gets makes no difference.
    let late = world.judge("import os, torch, server\ntorch.cuda.init()\nos.environ['CUDA_VISIBLE_DEVICES'] = '0'");
    assert_eq!(late.gist(), "0 gpu arch-unsupported setting-ignored");
    assert_eq!(world.run(&["snapshot", "-o", "saved.json"]).code, 0);
    let saved = world.run(&["--from", "saved.json", "--assume-gpu", "8.6", "--json"]);
    assert_eq!(saved.gist(), "0 gpu arch-unsupported");
}

#[test]
fn an_add_on_for_another_cuda_is_found_also_without_a_distribution() {
    let world = World::with_torch();
    world.native("loose.abi3.so", &module("loose"), &["libc10.so", "libcudart.so.11.0"]);
    world.file("copied/__init__.py", INIT);
    world.native("copied/_C.so", &module("_C"), &["libc10.so", "libcudart.so.11.0"]);
    assert!(!world.python_runs("import torch, loose") && !world.python_runs("import copied"));
    let run = world.check(&[]);
    assert_eq!(run.packages(), "torch:gpu copied:fails loose:fails");
    run.assert_says("it is built with CUDA 11, and PyTorch 2.6.0 with CUDA 12.4");
}

#[test]
fn an_editable_install_is_judged_in_its_source_folder() {
    let world = World::with_torch();
    world.file("../../../../my src/ops/__init__.py", INIT);
    world.native("../../../../my src/ops/_C.so", &(module("_C") + &using(&["c10_gone"])), &LINKS);
    world.file("__editable__.ops-1.0.pth", &format!("{}/my src\n", world.home.display()));
    world.record("ops", "1.0", &["__editable__.ops-1.0.pth"], &[]);
    let origin = format!(r#"{{"url": "file://{}/my%20src", "dir_info": {{"editable": true}}}}"#, world.home.display());
    world.file("ops-1.0.dist-info/direct_url.json", &origin);
    assert!(!world.python_runs("import ops"));
    assert_eq!(world.check(&[]).packages(), "torch:gpu ops:fails");
    assert_eq!(world.judge("import ops").packages(), "torch:gpu ops:fails");
}

#[test]
fn one_of_several_files_is_at_most_a_warning() {
    let world = World::with_torch();
    world.file(
        "picks/__init__.py",
        &format!("{LOADS_FILE}import torch\nload('libops_cuda' + torch.version.cuda[:2] + '.so')"),
    );
    world.native("picks/libops_cuda11.so", "", &["libcudart.so.11.0"]);
    world.native("picks/libops_cuda13.so", "", &["libcudart.so.13"]);
    world.record("picks", "1.0", &["picks"], &["torch"]);
    let none_loads = world.check(&[]);
    assert_eq!((none_loads.code, none_loads.packages()), (0, "torch:gpu (picks:unknown)".into()));
    none_loads.assert_says("gpuwhy cannot tell whether picks 1.0");
    assert_eq!(world.run(&["picks"]).code, 3);

    world.native("picks/libops_cuda12.so", "", &["libcudart.so.12"]);
    world.record("picks", "1.0", &["picks"], &["torch"]);
    assert!(world.python_runs("import torch.version, picks"));
    assert_eq!(world.check(&[]).gist(), "0 gpu");
}

#[test]
fn a_further_file_that_fails_is_an_error_only_if_it_is_imported() {
    let world = World::with_torch();
    world.native("ops/_extra.so", &(module("_extra") + &using(&["c10_gone"])), &LINKS);
    world.native("ops/plugins/libfor_other_program.so", "", &["libcudart.so.12", "libibverbs.so.77"]);
    for (last_line, gist) in [
        ("try:\n  from . import _extra\nexcept ImportError: pass", "0 gpu companion-mismatch"),
        ("from ops._extra import *", "1 fails companion-mismatch"),
    ] {
        world.add_on("ops", &format!("{INIT}{last_line}\n"), "", &LINKS, &[]);
        assert_eq!(world.check(&[]).gist(), gist);
        assert_eq!(world.python_runs("import ops"), gist.starts_with('0'));
    }
}

#[test]
fn a_wheel_off_the_path_counts_as_found_only_where_the_package_loads_it() {
    let world = World::with_torch();
    let preload = "import ctypes, os\n\
        ctypes.CDLL(os.path.dirname(__file__) + '/../nvidia/cuda_runtime/lib/libcudart.so.12')\nfrom . import _C\n";
    for (init, gist) in [
        (preload, "0 gpu"),
        (INIT, "0 gpu"),
        ("from . import _C\nimport torch\n", "1 fails library-not-on-path"),
        ("def later():\n  import torch\nfrom . import _C\n", "1 fails library-not-on-path"),
    ] {
        world.add_on("plain_cuda", init, "", &["libcudart.so.12"], &[]);
        assert_eq!(world.check(&[]).gist(), gist, "{init}");
        assert_eq!(world.python_runs("import plain_cuda"), gist.starts_with('0'), "{init}");
    }
    assert_eq!(world.judge("import torch, plain_cuda").gist(), "0 gpu");
    assert_eq!(world.judge("import plain_cuda, torch").gist(), "1 fails library-not-on-path");

    let fix = world.run(&["fix", "--yes", "--json"]);
    assert_eq!(fix.gist(), "0 gpu", "{}", fix.err);
    fix.assert_says("plain_cuda imports, and loads libcudart.so.12");
    assert!(world.python_runs("import plain_cuda"));
    fs::rename(world.site.join("plain_cuda-1.0.dist-info"), world.site.join("plain_cuda-2.0.dist-info")).unwrap();
    assert_eq!(world.check(&[]).gist(), "1 fails library-not-on-path fix-outdated");
}

#[test]
fn a_library_of_another_distribution_is_loaded_by_importing_that() {
    let world = World::without_framework("home".as_ref());
    world.file("libengine/__init__.py", &format!("{LOADS_FILE}load('libengine.so')\n"));
    world.native("libengine/libengine.so", &gpu_code(86, 7), &[]);
    world.record("libengine", "1.0", &["libengine"], &[]);
    world.add_on("engine", "import libengine\nfrom . import _C\n", "", &["libengine.so"], &["libengine"]);
    assert!(world.python_runs("import engine"));
    let run = world.check(&[]);
    assert_eq!((run.gist(), run.packages()), ("0 gpu".into(), "engine:gpu".into()));
    assert_eq!(world.run(&["--assume-gpu", "7.5", "--json"]).gist(), "1 fails arch-unsupported");
}

#[test]
fn a_runtime_that_is_compiled_in_is_told_by_its_gpu_code() {
    let world = World::without_framework("home".as_ref());
    for (format, gist) in [(7, "0 gpu"), (8, "1 cpu driver-too-old")] {
        world.add_on("solver", "from . import _C\n", &gpu_code(80, format), &[], &[]);
        assert_eq!(world.check(&[]).gist(), gist);
    }
}

#[test]
fn the_driver_is_asked_for_its_functions_and_assumed_where_there_is_none() {
    let world = World::with_torch();
    let links = ["libc10.so", "libcuda.so.1"];
    world.add_on("ops", INIT, &using(&["cuTooNew"]), &links, &[]);
    assert!(!world.python_runs("import ops"));
    assert_eq!(world.check(&[]).gist(), "1 fails driver-too-old");
    let elsewhere = || Run::of(world.command(&["--assume-gpu", "8.6", "--json"]).env_remove("LD_LIBRARY_PATH")).gist();
    assert_eq!(elsewhere(), "0 gpu");
    world.add_on("ops", INIT, &using(&["cuInit", "c10_gone"]), &links, &[]);
    assert_eq!(elsewhere(), "1 fails companion-mismatch");
}

#[test]
fn an_add_on_does_not_repeat_the_fault_of_its_host() {
    let world = World::with_torch();
    world.add_on("ops", INIT, "", &LINKS, &[]);
    assert_eq!(world.check(&[("CUDA_VISIBLE_DEVICES", "")]).gist(), "1 cpu devices-hidden");
    fs::remove_file(world.site.join("torch/lib/libc10.so")).unwrap();
    let run = world.check(&[]);
    assert_eq!((run.gist(), run.packages()), ("1 fails package-broken".into(), "torch:fails ops:fails".into()));
    for gone in ["torch", "torch-2.6.0.dist-info"] {
        fs::remove_dir_all(world.site.join(gone)).unwrap();
    }
    assert_eq!(world.check(&[]).gist(), "1 fails backend-missing");
}

#[test]
fn a_server_that_needs_a_gpu_fails_where_its_pytorch_would_go_on() {
    let world = World::with_torch();
    world.add_on("vllm", INIT, "", &LINKS, &[]);
    assert_eq!(world.check(&[("CUDA_VISIBLE_DEVICES", "")]).packages(), "torch:cpu vllm:fails");
}

#[test]
fn a_server_fares_no_better_than_the_kernels_that_it_needs() {
    let world = World::with_torch();
    world.file("sglang/__init__.py", "");
    world.record("sglang", "0.5.0", &["sglang"], &["torch"]);
    assert_eq!(world.check(&[]).packages(), "torch:gpu");
    world.add_on("sgl_kernel", INIT, &gpu_code(80, 7), &LINKS, &[]);
    for target in [&[][..], &["sglang"], &["--framework", "sglang"]] {
        let on = |gpu| world.run(&[target, &["--assume-gpu", gpu, "--json"]].concat()).packages();
        assert!(on("8.6").contains("sglang:gpu") && on("7.5").contains("sglang:fails"), "{target:?}: {}", on("7.5"));
    }
    assert!(world.check(&[("CUDA_VISIBLE_DEVICES", "")]).packages().contains("sglang:fails"));
    assert!(world.check(&[("SGLANG_USE_CPU_ENGINE", "1")]).packages().contains("sglang:unknown"));
}

#[test]
fn a_card_that_cuda_13_has_dropped_gets_no_other_pytorch_under_a_server() {
    let world = World::with_torch();
    world.file("torch/version.py", "__version__ = '2.9.0+cu130'\ncuda = '13.0'\n");
    world.native("torch/lib/libtorch_cuda.so", &gpu_code(80, 8), &[]);
    world.add_on("vllm", INIT, &gpu_code(80, 8), &LINKS[..2], &[]);
    let on_pascal = |target| world.run(&[target, "--assume-gpu", "6.1", "--assume-driver", "580", "--json"]);
    on_pascal("torch").assert_says("Install PyTorch");
    on_pascal("vllm").assert_says("another PyTorch alone would not help");
    assert!(!on_pascal("vllm").out.contains("Install PyTorch"));
}

#[test]
fn bitsandbytes_loads_only_the_file_for_the_cuda_of_pytorch() {
    let world = World::with_torch();
    world.file("bitsandbytes/__init__.py", "");
    world.native("bitsandbytes/libbitsandbytes_cuda118.so", "", &["libcudart.so.11.0"]);
    world.native("bitsandbytes/libbitsandbytes_cuda121.so", "", &["libcudart.so.12"]);
    world.record("bitsandbytes", "0.46.1", &["bitsandbytes"], &["torch"]);
    let exact_only = world.check(&[]);
    assert_eq!(exact_only.gist(), "1 fails companion-mismatch");
    exact_only.assert_says("'bitsandbytes>0.46.1'");
    assert_eq!(world.check(&[("BNB_CUDA_VERSION", "121")]).gist(), "0 gpu");
    world.file("bitsandbytes/cextension.py", "def _find_cuda_libs(): pass");
    assert_eq!(world.check(&[]).gist(), "0 gpu");
    for value in ["118", "999"] {
        assert_eq!(world.check(&[("BNB_CUDA_VERSION", value)]).gist(), "1 fails override-wrong");
    }
}

#[test]
fn a_missing_compiler_is_an_error_only_for_a_program_that_needs_triton() {
    let world = World::with_torch();
    world.file("triton/__init__.py", "");
    world.record("triton", "3.2.0", &["triton"], &[]);
    assert_eq!(world.check(&[("CC", "none")]).gist(), "0 gpu build-tools-missing");
    for (program, gist) in [
        ("import torch", "0 gpu"),
        ("import torch\ntorch.optim.Adam()", "0 gpu build-tools-missing"),
        ("import torch\ntorch.compile(model)", "1 fails build-tools-missing"),
        ("import triton", "1 fails build-tools-missing"),
    ] {
        assert_eq!(world.judge(&format!("import os\nos.environ['CC'] = 'none'\n{program}")).gist(), gist, "{program}");
    }
}

#[test]
fn a_cpu_build_is_no_fault_where_another_package_asks_for_it_as_such() {
    let world = World::without_framework("home".as_ref());
    world.file("faiss/__init__.py", "");
    world.native("faiss/_swigfaiss.abi3.so", "", &[]);
    world.record("faiss_cpu", "1.9.0", &["faiss"], &[]);
    let alone = world.check(&[]);
    assert_eq!(alone.gist(), "1 cpu cpu-only-build");
    alone.assert_says(r#""faiss-gpu""#);
    world.add_on("search", "from . import _C\n", &gpu_code(86, 7), &[], &[]);
    assert_eq!(world.check(&[]).gist(), "0 gpu cpu-only-build");
    world.record("search", "1.0", &["search"], &["faiss-cpu"]);
    assert_eq!(world.check(&[]).gist(), "0 gpu");
    assert_eq!(world.run(&["faiss", "--json"]).gist(), "1 cpu cpu-only-build");
}

#[test]
fn a_job_is_judged_by_the_add_ons_that_it_imported() {
    let world = World::with_torch();
    world.add_on("stale", INIT, &using(&["c10_gone"]), &LINKS, &[]);
    for (code, names_it) in [
        ("import torch", false),
        ("import stale", true),
        ("import importlib.util as u, torch; u.find_spec('stale')", false),
    ] {
        world.run(&["run", "--report", "report.json", "--", ".venv/bin/python", "-c", code]);
        let report = fs::read_to_string(world.home.join("report.json")).unwrap();
        assert_eq!(report.contains("stale 1.0 was built for another PyTorch"), names_it, "{report}");
    }
}

#[test]
fn damaged_files_and_lists_give_a_report() {
    let world = World::with_torch();
    world.add_on("ops", INIT, "", &LINKS, &["torch"]);
    let whole = fs::read(world.site.join("ops/_C.abi3.so")).unwrap();
    fs::write(world.site.join("ops/_C.abi3.so"), &whole[..600]).unwrap();
    assert_eq!(world.check(&[]).gist(), "1 fails package-broken");
    fs::write(
        world.site.join("ops-1.0.dist-info/RECORD"),
        b"\xff.so,,\n/.so,,\n.so,,\n../a.so,,\n/__init__.py,,\nops/_C.abi3.so",
    )
    .unwrap();
    assert_eq!(world.check(&[]).code, 0);
}

#[test]
fn a_file_that_may_be_an_alternative_leaves_the_verdict_open_and_one_of_many_parts_does_not() {
    let world = World::with_torch();
    world
        .file("ops/__init__.py", &format!("{LOADS_FILE}import torch\nfor name in 'stale', 'fine': load(name + '.so')"));
    world.native("ops/stale.so", &using(&["c10_gone"]), &LINKS);
    for (names, packages) in [(&["fine"][..], "torch:gpu (ops:unknown)"), (&["third", "fourth"], "torch:gpu ops:fails")]
    {
        names.iter().for_each(|name| world.native(&format!("ops/{name}.so"), "", &LINKS));
        world.record("ops", "1.0", &["ops"], &[]);
        assert_eq!(world.check(&[]).packages(), packages);
    }
    assert!(!world.python_runs("import ops"));
}

#[test]
fn code_for_single_generations_is_missed_only_where_it_is_sure_to_be_imported() {
    let world = World::with_torch();
    let hopper_only = gpu_code(90, 7).replace("[44] =", "[58] = 0x10, [44] =");
    for (init, gist) in [("import torch\n", "0 gpu arch-unsupported"), (INIT, "1 fails arch-unsupported")] {
        world.add_on("kernels", init, &hopper_only, &LINKS, &[]);
        assert_eq!(world.check(&[]).gist(), gist);
    }
}

#[test]
fn a_package_that_goes_on_without_its_gpu_code_is_sent_to_its_own_extra() {
    let world = World::without_framework("home".as_ref());
    let init = "try: from . import _C\nexcept ImportError: pass\n";
    world.add_on(
        "models",
        init,
        "",
        &["libcudart.so.12", "libpool.so"],
        &["pool; extra == 'gpu'", "x; extra == 'test'"],
    );
    assert!(world.python_runs("import models") && !world.python_runs("import models._C"));
    let run = world.check(&[]);
    assert_eq!(run.gist(), "1 cpu library-missing");
    run.assert_says("'models[gpu]==1.0'");
}

#[test]
fn a_decoder_that_a_package_only_requires_may_never_be_imported() {
    let world = World::with_torch();
    world.add_on("torchcodec", INIT, "", &["libc10.so", "libavutil.so.59"], &[]);
    for (source, gist) in [
        ("import torch\ntry:\n    import torchcodec\nexcept Exception:\n    pass", "0 gpu library-missing"),
        ("import torchcodec", "1 fails library-missing"),
    ] {
        world.file("speech/__init__.py", source);
        world.record("speech", "1.0", &["speech"], &["torch", "torchcodec"]);
        assert_eq!(world.python_runs("import speech"), gist.starts_with('0'));
        assert_eq!(world.judge("import speech").gist(), gist);
    }
}

#[test]
fn an_add_on_gets_what_pytorch_preloads_from_the_one_folder_of_newer_wheels() {
    const PRELOADS: &str = r#"import ctypes, glob, os
HERE, maj_cuda_version = os.path.dirname(__file__), 12
def _matches(pattern):
    return glob.glob(f"{HERE}/../nvidia/cu{maj_cuda_version}/lib/{pattern}")
def _preload_cuda_deps():
    for _, pattern in [("cuda_nvrtc", "libnvrtc.so.*[0-9]")]:
        ctypes.CDLL(_matches(pattern)[0])
ctypes.CDLL(HERE + "/lib/libtorch_global_deps.so", ctypes.RTLD_GLOBAL)
_preload_cuda_deps()
from . import _C
"#;
    let world = World::with_torch();
    world.native("nvidia/cu12/lib/libnvrtc.so.12", "", &[]);
    world.add_on("decoder", INIT, "", &["libc10.so", "libnvrtc.so.12"], &["torch"]);
    let both = || (world.python_runs("import decoder"), world.check(&[]).packages());
    assert_eq!(both(), (false, "torch:gpu decoder:fails".into()));
    world.file("torch/__init__.py", PRELOADS);
    assert_eq!(both(), (true, "torch:gpu decoder:gpu".into()));
}
