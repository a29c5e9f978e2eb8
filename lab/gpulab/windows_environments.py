"""The lab's Windows environments: conda-forge's Python for Windows, with real Windows wheels."""

import shutil
from dataclasses import asdict
from pathlib import Path

from gpulab.environments import HOME, Recipe, build_unless_current, conda, interpreter, one_at_a_time, run

_OLD_PINS = ("numpy==1.18.5", "protobuf==3.20.3", "h5py==2.10.0", "scipy==1.4.1")

RECIPES = {
    "tf2.1": Recipe("tensorflow", "3.7", ("tensorflow==2.1.0", *_OLD_PINS)),
    "tf2.10": Recipe("tensorflow", "3.10", ("tensorflow==2.10.1", "numpy<2")),
    "tf2.11": Recipe("tensorflow", "3.10", ("tensorflow==2.11.0", "numpy<2")),
    "torch": Recipe("torch", "3.12", ("torch==2.16.0", "jax==0.12.1")),
    # Its wheel lacks a DLL that it needs.
    "torch2.4": Recipe("torch", "3.12", ("torch==2.4.0",)),
    "ort1.23": Recipe("onnxruntime", "3.12", ("onnxruntime-gpu==1.23.2",)),
    "cupy": Recipe("cupy", "3.12", ("cupy-cuda12x==14.2.0",)),
    "bare": Recipe("", "3.12", ()),
}

# NVIDIA's own DLLs, which scenarios put into toolkits.
LIBRARIES = {
    "cuda11": (
        "nvidia-cuda-runtime-cu11==11.8.89",
        "nvidia-cublas-cu11==11.11.3.6",
        "nvidia-cufft-cu11==10.9.0.58",
        "nvidia-curand-cu11==10.3.0.86",
        "nvidia-cusolver-cu11==11.4.1.48",
        "nvidia-cusparse-cu11==11.7.5.86",
        "nvidia-cudnn-cu11==8.9.5.29",
    ),
    "cuda12": (
        "nvidia-cuda-runtime-cu12==12.9.79",
        "nvidia-cuda-nvrtc-cu12==12.9.86",
        "nvidia-cublas-cu12==12.9.1.4",
        "nvidia-cufft-cu12==11.4.1.4",
        "nvidia-cudnn-cu12==9.10.2.21",
    ),
}


def _install(folder: Path, python: str, *arguments: str) -> None:
    # uv picks wheels for any Python from 3.7 on, without running it.
    platform = ("--python", interpreter("3.12"), "--python-platform", "windows", "--python-version", python)
    run("uv", "pip", "install", "-q", *platform, "--target", folder, *arguments)


@one_at_a_time()
def environment(name: str) -> Path:
    """The folder that has `python.exe`."""
    recipe, prefix = RECIPES[name], HOME / "windows" / name

    def build() -> None:
        conda(prefix, "--platform", "win-64", f"python={recipe.python}", "pip")
        # Packages for any system land in Linux's layout.
        site = prefix / "Lib" / "site-packages"
        for item in prefix.glob("lib/python3*/site-packages/*"):
            if item.exists() and not (site / item.name).exists():
                item.rename(site / item.name)
        for folder in ("lib", "bin"):
            shutil.rmtree(prefix / folder, ignore_errors=True)
        # Python 3.12 asks WMI for the system's version, with a call that wine 8 lacks.
        (prefix / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
        if recipe.wheels:
            _install(site, recipe.python, *recipe.wheels)
            shutil.rmtree(site / "bin", ignore_errors=True)
        compile_all = "import compileall, sys; compileall.compile_dir(sys.argv[1], 30, quiet=2)"
        run(interpreter(recipe.python), "-c", compile_all, prefix / "Lib")

    return build_unless_current(prefix, asdict(recipe), build)


@one_at_a_time()
def libraries(name: str) -> Path:
    """A folder that has NVIDIA's wheels as they are installed."""
    folder = HOME / "windows" / name
    return build_unless_current(
        folder, LIBRARIES[name], lambda: _install(folder, "3.12", "--no-deps", *LIBRARIES[name])
    )


@one_at_a_time()
def part(*requirements: str) -> Path:
    """Wheels without their dependencies, in a folder of their own."""
    folder = HOME / "windows" / requirements[0].replace("==", "-")
    return build_unless_current(folder, requirements, lambda: _install(folder, "3.12", "--no-deps", *requirements))


def dlls(name: str, pattern: str = "*") -> list[Path]:
    return sorted(libraries(name).glob(f"nvidia/*/bin/{pattern}64_*.dll"))


@one_at_a_time()
def powershell() -> Path:
    """PowerShell for Linux, which reads a command as that for Windows does."""
    folder = HOME / "parts" / "powershell"
    return build_unless_current(folder, "7", lambda: conda(folder, "powershell=7")) / "bin" / "pwsh"
