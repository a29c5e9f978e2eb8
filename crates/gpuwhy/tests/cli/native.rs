//! A PyTorch and add-ons made of tiny libraries. Python really imports them, and so is the oracle.

use std::ffi::OsStr;
use std::fs;
use std::process::Command;

use crate::binary::{Run, write};
use crate::world::{World, library};

const TORCH_INIT: &str = "import ctypes, os\n\
    ctypes.CDLL(os.path.dirname(__file__) + '/lib/libtorch_global_deps.so', ctypes.RTLD_GLOBAL)\nfrom . import _C\n";

/// C source that uses these functions.
pub fn using(symbols: &[&str]) -> String {
    symbols.iter().map(|name| format!("extern void {name}(void); void *use_{name} = {name};\n")).collect()
}

/// C source of a module that Python can import.
pub fn module(name: &str) -> String {
    format!(
        "extern void *PyModuleDef_Init(void *);\nstatic void *definition[16] = {{(void *)1, 0, 0, 0, 0, \"{name}\"}};\n\
         void *PyInit_{name}(void) {{ return PyModuleDef_Init(definition); }}\n"
    )
}

/// C source of GPU code for one architecture. `format` is 7 up to CUDA 12, and 8 for CUDA 13.
pub fn gpu_code(architecture: u8, format: u8) -> String {
    format!(
        "__attribute__((section(\".nv_fatbin\"), used)) static const unsigned char code[88] = {{0x50, 0xed, 0x55, 0xba, 1, \
         0, 16, 0, 72, [16] = 2, [20] = 64, [24] = 8, [40] = {format}, [42] = 1, [44] = {architecture}}};\n"
    )
}

impl World {
    pub fn with_torch() -> Self {
        let world = Self::without_framework("home".as_ref());
        world.native("nvidia/cuda_runtime/lib/libcudart.so.12", "void cudaMalloc(void) {}", &[]);
        world.record("nvidia_cuda_runtime_cu12", "12.4.127", &["nvidia/cuda_runtime"], &[]);
        for (name, symbol) in [("c10", "c10_present"), ("torch_cpu", "at_present"), ("torch_cuda", "at_cuda_present")] {
            world.native(&format!("torch/lib/lib{name}.so"), &format!("void {symbol}(void) {{}}"), &[]);
        }
        let rpath = |path: &str| format!("-Wl,-rpath,$ORIGIN/{path}");
        let runtime = rpath("../../nvidia/cuda_runtime/lib");
        world.native("torch/lib/libtorch_global_deps.so", "", &["libcudart.so.12", &runtime]);
        world.native("torch/lib/libc10_cuda.so", "", &["libcudart.so.12"]);
        let own = ["libc10.so", "libc10_cuda.so", "libtorch_cpu.so", "libtorch_cuda.so", &rpath("lib")];
        world.native("torch/_C.so", &module("_C"), &own);
        world.file("torch/__init__.py", TORCH_INIT);
        world.file("torch/version.py", "__version__ = '2.6.0'\ncuda = '12.4'\n");
        world.record("torch", "2.6.0", &["torch"], &[]);
        world
    }

    /// Compiles a file of the site. `links` are flags, or the names of libraries, which need not exist.
    pub fn native(&self, path: &str, source: &str, links: &[&str]) {
        let link = |name: &&str| {
            if name.starts_with('-') {
                return name.into();
            }
            let stub = self.home.join("stubs").join(name);
            if !stub.exists() {
                library(&stub, "", &[]);
            }
            stub.into_os_string()
        };
        let options: Vec<_> = links.iter().map(link).collect();
        library(&self.site.join(path), source, &options.iter().map(AsRef::as_ref).collect::<Vec<&OsStr>>());
    }

    /// Writes the metadata of a distribution that has installed these files and folders.
    pub fn record(&self, name: &str, version: &str, tops: &[&str], requires: &[&str]) {
        let (mut queue, mut lines) = (Vec::from_iter(tops.iter().map(|top| self.site.join(top))), String::new());
        while let Some(path) = queue.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => queue.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => {
                    let size = fs::metadata(&path).unwrap().len();
                    lines += &format!("{},,{size}\n", path.strip_prefix(&self.site).unwrap().display());
                }
            }
        }
        self.file(&format!("{name}-{version}.dist-info/RECORD"), &lines);
        let headers: String = requires.iter().map(|line| format!("Requires-Dist: {line}\n")).collect();
        self.file(&format!("{name}-{version}.dist-info/METADATA"), &format!("Name: {name}\n{headers}"));
    }

    /// A package whose `__init__.py` is `init`, with the compiled module `_C`.
    pub fn add_on(&self, name: &str, init: &str, source: &str, links: &[&str], requires: &[&str]) {
        self.file(&format!("{name}/__init__.py"), init);
        self.native(&format!("{name}/_C.abi3.so"), &(module("_C") + source), links);
        self.record(name, "1.0", &[name], requires);
    }

    /// Whether Python runs this code to its end.
    pub fn python_runs(&self, code: &str) -> bool {
        let mut python = Command::new(self.home.join(".venv/bin/python"));
        python.args(["-B", "-c", code]).env_clear().env("LD_LIBRARY_PATH", "driver").current_dir(&self.home);
        python.output().unwrap().status.success()
    }

    /// Saves a program as `main.py`, and judges it.
    pub fn judge(&self, program: &str) -> Run {
        write(&self.home.join("main.py"), program);
        self.run(&["main.py", "--json"])
    }
}

impl Run {
    /// Each package with its verdict, in brackets if it does not count.
    pub fn packages(&self) -> String {
        let report = self.json();
        let describe = |package: &serde_json::Value| {
            let text = format!("{}:{}", package["name"].as_str().unwrap(), package["verdict"].as_str().unwrap());
            if package["counts"] == true { text } else { format!("({text})") }
        };
        Vec::from_iter(report["frameworks"].as_array().unwrap().iter().map(describe)).join(" ")
    }

    pub fn assert_says(&self, words: &str) {
        assert!(self.out.contains(words), "no {words:?} in {}", self.out);
    }
}
