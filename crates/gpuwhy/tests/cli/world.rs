//! A home folder with a driver, a real virtual environment, and in it a TensorFlow made of tiny libraries.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::binary::{Run, gpuwhy, write};

pub const WHEELS: [(&str, &str); 7] = [
    ("cuda_runtime", "libcudart.so.12"),
    ("cublas", "libcublas.so.12"),
    ("cublas", "libcublasLt.so.12"),
    ("cufft", "libcufft.so.11"),
    ("cusolver", "libcusolver.so.11"),
    ("cusparse", "libcusparse.so.12"),
    ("cudnn", "libcudnn.so.9"),
];

/// The lines of a framework whose GPU wins from size 256, after a fluke at 16.
pub const HEALTHY_TRIAL: &str = r#"
say(gpus=1)
say(attempt=dict(device="GPU:0", what="product", right=True, detail=""))
for size, cpu, gpu in [(16, 2e-5, 1e-5), (64, 3e-5, 9e-5), (256, 1e-3, 1e-4), (1024, 0.06, 4e-4)]:
    say(time=dict(size=size, gpu=False, seconds=cpu))
    say(time=dict(size=size, gpu=True, seconds=gpu))
say(done=True)
os._exit(0)
"#;

pub struct World {
    _folder: tempfile::TempDir,
    pub home: PathBuf,
    pub site: PathBuf,
}

/// Written by another process: a file that a thread of this one has open for writing cannot be run.
pub fn script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut shell = Command::new("sh");
    assert!(shell.args(["-c", "printf %s \"$1\" > \"$0\""]).arg(path).arg(text).status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn library(path: &Path, source: &str, options: &[&OsStr]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let soname = format!("-Wl,--no-as-needed,--enable-new-dtags,-soname,{}", path.file_name().unwrap().display());
    let mut command = Command::new("cc");
    command.args(["-shared", "-fPIC", &soname, "-xc", "-", "-xnone", "-o"]).arg(path).args(options);
    let mut compiler = command.stdin(Stdio::piped()).spawn().expect("a C compiler");
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success());
}

impl World {
    pub fn new() -> Self {
        Self::named("home".as_ref())
    }

    pub fn without_framework(name: &OsStr) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join(name);
        // `venv` itself cannot write to every path, so the environment is moved there.
        let made = folder.path().join("made");
        assert!(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(&made).status().unwrap().success());
        fs::create_dir(&home).unwrap();
        fs::rename(made, home.join(".venv")).unwrap();
        let site = fs::read_dir(home.join(".venv/lib")).unwrap().next().unwrap().unwrap().path().join("site-packages");
        for name in ["libcuda.so.1", "libnvidia-ml.so.1"] {
            library(&home.join("driver").join(name), include_str!("../programs/driver.c"), &[]);
        }
        Self { _folder: folder, home, site }
    }

    pub fn named(name: &OsStr) -> Self {
        let world = Self::without_framework(name);
        for (wheel, name) in WHEELS {
            library(&world.site.join(format!("nvidia/{wheel}/lib/{name}")), "int present;", &[]);
        }
        world.tensorflow(&WHEELS.map(|(wheel, _)| wheel));
        world.package("tensorflow", "2.17.0");
        world.package("numpy", "1.26.4");
        world.file(
            "tensorflow/python/platform/build_info.py",
            "build_info = {'cuda_version': '12.3', 'cudnn_version': '9', 'is_cuda_build': True}",
        );
        world.file("nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "BC");
        script(&world.site.join("nvidia/cuda_nvcc/bin/ptxas"), "#!/bin/sh\necho release 12.3, V12.3.107");
        world
    }

    pub fn file(&self, path: &str, text: &str) {
        write(&self.site.join(path), text);
    }

    /// A package that leaves a trace if it is imported.
    pub fn package(&self, name: &str, version: &str) {
        let source = "open('imported', 'w')\n";
        self.file(&format!("{name}/__init__.py"), source);
        self.file(&format!("{name}-{version}.dist-info/RECORD"), &format!("{name}/__init__.py,,{}\n", source.len()));
    }

    /// Links TensorFlow's libraries so that they search the folders of these wheels.
    pub fn tensorflow(&self, wheels: &[&str]) {
        let folders: Vec<String> = wheels.iter().map(|wheel| format!("$ORIGIN/../nvidia/{wheel}/lib")).collect();
        let framework = self.site.join("tensorflow/libtensorflow_framework.so.2");
        library(&framework, "", &[format!("-Wl,-rpath,{}", folders.join(":")).as_ref()]);
        let main = self.site.join("tensorflow/python/_pywrap_tensorflow_internal.so");
        library(&main, "", &["-Wl,-rpath,$ORIGIN/..".as_ref(), framework.as_ref()]);
    }

    /// Makes importing TensorFlow run this code, which prints what `trial.py` would.
    pub fn tensorflow_for_trial(&self, code: &str) {
        let source = format!("import os, time\nfrom __main__ import say\n{code}");
        self.file("tensorflow/__init__.py", &source);
        self.file("tensorflow-2.17.0.dist-info/RECORD", &format!("tensorflow/__init__.py,,{}\n", source.len()));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = gpuwhy();
        command.args(arguments).current_dir(&self.home).env("HOME", &self.home).env("LD_LIBRARY_PATH", "driver");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    pub fn check(&self, variables: &[(&str, &str)]) -> Run {
        Run::of(self.command(&["--json"]).envs(variables.iter().copied()))
    }

    /// Types the first finding's fix, and checks again in the same shell.
    pub fn after_fix(&self, variables: &[(&str, &str)]) -> Run {
        let report = self.check(variables).json();
        let steps = report["findings"][0]["fix"]["steps"].as_array().unwrap();
        let lines: Vec<&str> = steps.iter().map(|step| step["command"].as_str().unwrap()).collect();
        let mut shell = Command::new("/bin/bash");
        shell.args(["-ec", &format!("{}\nPATH= \"$0\" --json", lines.join("\n")), env!("CARGO_BIN_EXE_gpuwhy")]);
        shell.env_clear().current_dir(&self.home).env("LD_LIBRARY_PATH", "driver").envs(variables.iter().copied());
        Run::of(&mut shell)
    }
}
