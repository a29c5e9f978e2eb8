"""Real llama.cpp: gpuwhy's verdict against the devices that it lists."""

import subprocess

import pytest

from gpulab.compare import checked
from gpulab.environments import Environment, conda, conda_part, installer_variables
from gpulab.machine import machine
from gpulab.ollama import BUILDS, PRELOAD, installed

pytestmark = pytest.mark.slow


def what_it_does(opened, program="llama-server"):
    status, out, _ = opened.attempt(f"{PRELOAD} {program} --list-devices")
    return "fails" if status else "gpu" if "CUDA0" in out else "cpu"


@pytest.mark.parametrize(
    ("build", "settings", "fault", "errors"),
    [
        ("llama.cpp", {}, "", []),
        ("llama.cpp", {}, "export CUDA_VISIBLE_DEVICES=", ["devices-hidden"]),
        ("llama.cpp", {"GPUSIM_NO_DRIVER": "1"}, "", ["no-gpu"]),
        ("llama.cpp", {"GPUSIM_DRIVER": "470.256.02", "GPUSIM_CUDA": "11.4"}, "", ["driver-too-old"]),
        ("llama.cpp", {"GPUSIM_CUINIT_ERROR": "999"}, "", ["driver-stuck"]),
        ("llama.cpp", {}, "find $APP -name 'libcublas.so*' -delete", ["library-missing"]),
        ("llama.cpp", {}, "mkdir $APP/away && mv $APP/lib/libggml-cuda.so* $APP/away", ["library-missing"]),
        ("llama.cpp-cpu", {}, "", ["cpu-only-build"]),
    ],
)
def test_the_verdict_is_what_it_lists(build, settings, fault, errors):
    with installed(build, settings) as opened:
        opened.type(fault)
        for target in ("llama-server", "$APP/bin/llama-server"):
            result = checked(opened, target)
            assert (result.report["verdict"], result.errors[:1]) == (what_it_does(opened), errors)


def test_a_backend_beside_the_program_fails_in_silence_and_is_mended(tmp_path):
    """As in its makers' archives, whose backends are looked for as it starts."""
    cuda, cpu = (conda_part(name, BUILDS[name]) for name in ("llama.cpp", "llama.cpp-cpu"))
    with installed("llama.cpp-cpu", {}) as opened:
        opened.type(f"mkdir -p {tmp_path}/bin && cp $APP/bin/llama-server {tmp_path}/bin && ln -s {cpu}/lib {tmp_path}")
        program = f"{tmp_path}/bin/llama-server"
        source = "void *ggml_backend_cuda_reg(void); void *ggml_backend_init(void) { return ggml_backend_cuda_reg(); }"
        opened.type(f"cp {cuda}/lib/libggml-cuda.so.0 {tmp_path}/bin/libcudabackend.so")
        opened.type(f"ln -s libcudabackend.so {tmp_path}/bin/libggml-cuda.so.0")
        link = f"{tmp_path}/bin/libggml-cuda.so.0 -Wl,-rpath,'$ORIGIN'"
        opened.type(f"echo '{source}' | gcc -shared -fPIC -xc - -xnone {link} -o {tmp_path}/bin/libggml-cuda.so")
        result = checked(opened, program)
        assert (result.report["verdict"], result.errors) == (what_it_does(opened, program), ["library-missing"])
        assert result.report["verdict"] == "cpu"
        download, search = (step["command"] for step in result.report["plan"]["steps"])
        subprocess.run(download, shell=True, check=True, env=installer_variables())
        opened.type(search)
        assert (checked(opened, program).report["verdict"], what_it_does(opened, program)) == ("gpu", "gpu")


def test_whisper_cpp_for_the_cpu(tmp_path):
    conda(tmp_path / "env", "whisper.cpp=1.8.3")
    with machine(Environment("whisper", "", tmp_path / "env"), {}) as opened:
        has_backend = bool(list(tmp_path.glob("env/lib/libggml-cuda*")))
        assert (checked(opened, "whisper-cli").errors, has_backend) == (["cpu-only-build"], False)


def test_llama_cpp_python_with_libraries_for_cuda(tmp_path):
    """conda-forge has no such pair, so the library is asked by the one call that its bindings would make."""
    conda(tmp_path / "env", "python=3.12", "llama-cpp-python")
    folder = conda_part("llama.cpp", BUILDS["llama.cpp"]) / "lib"
    ask = f"python -c \"import ctypes; print(ctypes.CDLL('{folder}/libllama.so').llama_supports_gpu_offload() & 1)\""
    with machine(Environment("llama", "", tmp_path / "env"), {"GPUSIM_RUNTIME": "1"}) as opened:
        opened.type(f"export LLAMA_CPP_LIB_PATH={folder}")
        for fault, verdict, answer in (("", "gpu", "1"), ("export CUDA_VISIBLE_DEVICES=", "cpu", "0")):
            opened.type(fault)
            assert (opened.gpuwhy("llama_cpp")["verdict"], opened.type(ask).strip()) == (verdict, answer)
