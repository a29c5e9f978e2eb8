use std::fs;
use std::process::Command;

use crate::binary::{Run, write};
use crate::world::{World, library};

#[test]
fn a_healthy_environment_raises_no_alarm_and_is_left_untouched() {
    let world = World::new();
    world.file("sitecustomize.py", "");
    let listing = || Run::of(Command::new("find").arg(&world.home).args(["-printf", "%p %T@ %s\n"])).out;
    let before = listing();
    assert_eq!(world.check(&[]).gist(), "0 gpu");
    assert!(world.run(&[]).out.starts_with("TensorFlow 2.17.0 will use the GPU\n"));
    assert_eq!(world.run(&[]).out, world.run(&["check"]).out);
    assert_eq!(listing(), before);
}

#[test]
fn a_library_off_the_path_is_linked_in() {
    let world = World::new();
    world.tensorflow(&["cuda_runtime", "cublas", "cufft", "cusparse", "cudnn"]);
    assert_eq!(world.check(&[]).gist(), "1 cpu library-not-on-path");
    let text = world.run(&[]).out;
    for words in ["`libcusolver.so.11`", "nvidia/cusolver/lib", "the RUNPATH of libtensorflow_framework.so.2", "ln -s"]
    {
        assert!(text.contains(words), "{text}");
    }
    assert_eq!(world.after_fix(&[]).gist(), "0 gpu");
}

#[test]
fn missing_is_told_from_another_version() {
    let world = World::new();
    fs::remove_file(world.site.join("nvidia/cudnn/lib/libcudnn.so.9")).unwrap();
    assert_eq!(world.check(&[]).gist(), "1 cpu library-missing");
    library(&world.site.join("nvidia/cudnn/lib/libcudnn.so.8"), "", &[]);
    assert_eq!(world.check(&[]).gist(), "1 cpu library-version-mismatch");
}

#[test]
fn a_copy_that_lacks_a_symbol_shadows_the_right_one() {
    let world = World::new();
    let right = world.site.join("nvidia/nvjitlink/lib/libnvJitLink.so.12");
    library(&right, "int __nvJitLinkCreate_12_9;", &[]);
    library(&world.home.join("old/libnvJitLink.so.12"), "int __nvJitLinkCreate_12_1;", &[]);
    library(
        &world.site.join("nvidia/cusparse/lib/libcusparse.so.12"),
        "extern int __nvJitLinkCreate_12_9; int *used = &__nvJitLinkCreate_12_9;",
        &["-Wl,-rpath,$ORIGIN/../../nvjitlink/lib".as_ref(), right.as_ref()],
    );
    let stale = [("LD_LIBRARY_PATH", "old:driver")];
    assert_eq!(world.check(&[]).gist(), "0 gpu");
    assert_eq!(world.check(&stale).gist(), "1 cpu library-shadowed");

    let libs = Run::of(world.command(&["libs", "--json"]).envs(stale)).json();
    let libraries = libs["frameworks"][0]["libraries"].as_array().unwrap();
    let loser = libraries.iter().find(|library| library["name"] == "libnvJitLink.so.12").unwrap();
    assert_eq!(loser["found_by"]["rule"], "library-path");
    assert_eq!(loser["other_copies"][0]["path"], right.to_str().unwrap());
    assert_eq!(world.after_fix(&stale).gist(), "0 gpu");
}

#[test]
fn cudnn_has_the_version_of_its_library_not_of_its_header() {
    let world = World::new();
    let cudnn = world.site.join("nvidia/cudnn/lib");
    let switchboard = "#include <dlfcn.h>\nvoid *opens = dlopen;";
    library(&cudnn.join("libcudnn.so.9"), switchboard, &["-Wl,-rpath,$ORIGIN".as_ref(), "-ldl".as_ref()]);
    for part in ["graph", "ops", "cnn"] {
        library(&cudnn.join(format!("libcudnn_{part}.so.9")), "char cudnn_graph_version[4] = {0, 1, 9};", &[]);
    }
    let header = "#define CUDNN_MAJOR 9\n#define CUDNN_MINOR 3\n#define CUDNN_PATCHLEVEL 0\n";
    world.file("nvidia/cudnn/include/cudnn_version.h", header);
    assert_eq!(world.check(&[]).gist(), "0 gpu cudnn-header-differs");
    world.file("tensorflow/include/third_party/gpus/cudnn/include/cudnn_version.h", header);
    let run = world.check(&[]);
    assert_eq!(run.gist(), "1 fails library-version-mismatch cudnn-header-differs");
    assert_eq!(run.json()["frameworks"][0]["lists_gpu"], true);
}

#[test]
fn each_cuinit_error_has_its_cause() {
    let world = World::new();
    for (code, cause) in [
        ("34", "stub-libcuda"),
        ("46", "gpu-exclusive-mode"),
        ("214", "gpu-hardware-fault"),
        ("304", "device-permission"),
        ("802", "fabric-manager-missing"),
        ("803", "driver-library-mismatch"),
        ("804", "driver-too-old"),
        ("999", "driver-stuck"),
    ] {
        assert_eq!(world.check(&[("TEST_DRIVER", code)]).gist(), format!("1 cpu {cause}"));
    }
}

#[test]
fn hidden_devices() {
    let (world, hidden) = (World::new(), [("CUDA_VISIBLE_DEVICES", "-1")]);
    assert_eq!(world.check(&hidden).gist(), "1 cpu devices-hidden");
    assert_eq!(world.after_fix(&hidden).gist(), "0 gpu");
    let device = &Run::of(world.command(&["devices", "--json"]).envs(hidden)).json()["devices"][0];
    assert_eq!((&device["visible"], &device["smi_index"]), (&false.into(), &0.into()));
    assert_eq!(device["hidden_because"], "CUDA_VISIBLE_DEVICES=-1 leaves it out");
}

#[test]
fn independent_faults_show_together() {
    let world = World::new();
    fs::remove_file(world.site.join("nvidia/cufft/lib/libcufft.so.11")).unwrap();
    let variables = [("TEST_DRIVER", "803"), ("TF_FORCE_GPU_ALLOW_GROWTH", "1")];
    assert_eq!(world.check(&variables).gist(), "1 cpu driver-library-mismatch library-missing setting-ignored");
}

#[test]
fn an_assumed_machine_replaces_this_one() {
    let world = World::new();
    let assume = |gpu, driver| {
        let mut command = world.command(&["--json", "--assume-gpu", gpu, "--assume-driver", driver]);
        Run::of(command.env("TEST_DRIVER", "999"))
    };
    assert_eq!(assume("H100", "525.60.13").gist(), "0 gpu");
    assert_eq!(assume("8.6", "470").gist(), "1 fails driver-too-old");
    assume("Radeon", "535").assert_refused("no AMD GPU that gpuwhy knows");
    assume("T4", "12.2").assert_refused("not its \"CUDA Version\"");
}

#[test]
fn a_spare_cpu_build_counts_only_when_asked_for() {
    let world = World::new();
    world.package("torch", "2.5.1");
    world.file("torch/version.py", "__version__ = '2.5.1+cpu'\ncuda = None\n");
    for name in ["lib/libtorch_global_deps.so", "_C.so"] {
        library(&world.site.join("torch").join(name), "", &[]);
    }
    assert_eq!(world.check(&[]).gist(), "0 gpu cpu-only-build");
    assert_eq!(world.run(&["--json", "--framework", "torch"]).gist(), "1 cpu cpu-only-build");
    // A plain `fix` leaves a spare build alone, so the advice has to name it.
    assert!(world.run(&[]).out.contains("Run `gpuwhy fix torch`"));
    assert!(world.run(&["--framework", "torch"]).out.contains(" --framework torch\n"));
    assert!(world.run(&["fix", "--dry-run"]).out.contains("nothing to change"));
    assert!(world.run(&["fix", "torch", "--dry-run"]).out.contains("pip install"));

    world.file("torch/version.py", "__version__ = '2.5.1+rocm6.2'\ncuda = None\nhip = '6.2.41133'\n");
    let rocm = Run::of(world.command(&["--json", "--framework", "torch"]).env("TEST_DRIVER", "803"));
    assert_eq!(rocm.gist(), "1 cpu gpu-vendor-mismatch");
}

#[test]
fn keras_has_its_backends_verdict() {
    let world = World::new();
    world.package("keras", "3.5.0");
    let keras = |variables: &[(&str, &str)]| {
        Run::of(world.command(&["--json", "--framework", "keras"]).envs(variables.iter().copied())).gist()
    };
    assert_eq!(keras(&[]), "0 gpu");
    assert_eq!(keras(&[("TEST_DRIVER", "999")]), "1 cpu driver-stuck");
    write(&world.home.join(".keras/keras.json"), r#"{"backend": "jax"}"#);
    assert_eq!(keras(&[]), "1 fails backend-missing");
    assert_eq!(keras(&[("KERAS_BACKEND", "tensorflow")]), "0 gpu");
}

#[test]
fn no_framework_cannot_be_told() {
    let world = World::without_framework("home".as_ref());
    assert_eq!(world.check(&[]).gist(), "3 unknown no-framework");
    assert!(world.run(&[]).out.contains("--python"));
    assert!(world.run(&["fix", "--dry-run"]).out.contains("--install torch"));
}

#[test]
fn the_copy_that_is_imported_is_audited_and_not_the_one_beside_the_interpreter() {
    let world = World::new();
    let other = world.home.join("other");
    assert!(std::process::Command::new("cp").arg("-a").arg(&world.site).arg(&other).status().unwrap().success());
    let record = "tensorflow-2.17.0.dist-info";
    std::fs::remove_dir_all(other.join(record)).unwrap();
    std::os::unix::fs::symlink(world.site.join(record), other.join(record)).unwrap();
    world.file("tensorflow/__init__.py", "");
    assert!(world.check(&[]).gist().contains("package-broken"));
    assert_eq!(world.check(&[("PYTHONPATH", other.to_str().unwrap())]).gist(), "0 gpu");
}

#[test]
fn a_wheel_for_another_python_explains_a_failure_but_does_not_make_one() {
    let world = World::new();
    world.file("tensorflow-2.17.0.dist-info/WHEEL", "Tag: cp34-cp34m-linux_x86_64\n");
    assert_eq!(world.check(&[]).gist(), "0 gpu");

    let main = world.site.join("tensorflow/python/_pywrap_tensorflow_internal.so");
    crate::world::library(&main, "extern int PyOld; int *use = &PyOld;", &[]);
    let run = world.check(&[]);
    assert!(run.gist().starts_with("1 fails python-version-mismatch") && !run.gist().contains("package-broken"));
    assert!(run.out.contains("built for Python 3.4") && run.out.contains("--force-reinstall"), "{}", run.out);
    assert!(world.run(&[]).out.contains("FAIL  libraries"));
}

#[test]
fn frameworks_answer_to_their_usual_names() {
    let world = World::new();
    assert_eq!(world.run(&["--framework", "TF", "--json"]).json()["frameworks"][0]["name"], "tensorflow");
    assert!(world.run(&["fix", "--dry-run", "--install", "PyTorch"]).out.contains(" torch"));
}
