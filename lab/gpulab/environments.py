"""The lab's Python environments: what each holds, and how it is built and kept."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

HOME = Path(os.environ.get("GPUWHY_LAB") or Path.home() / ".cache" / "gpuwhy-lab")


@dataclass(frozen=True)
class Recipe:
    """Wheels in a virtual environment, or in a conda environment when `conda` names packages."""

    framework: str
    python: str
    wheels: tuple[str, ...]
    conda: tuple[str, ...] = ()


# Kept between runs.
KEPT = {
    "tf2.21": Recipe("tensorflow", "3.12", ("tensorflow[and-cuda]==2.21.0",)),
    "torch2.16": Recipe("torch", "3.12", ("torch==2.16.0", "torchvision")),
    "jax0.12": Recipe("jax", "3.12", ("jax[cuda12]==0.12.1", "keras")),
    "tf2.1": Recipe(
        "tensorflow",
        "3.7",
        ("tensorflow==2.1.0", "numpy==1.18.5", "protobuf==3.20.3", "h5py==2.10.0"),
        conda=("cudatoolkit=10.1", "cudnn=7.6"),
    ),
    "tf1.3": Recipe(
        "tensorflow", "3.6", ("tensorflow-gpu==1.3.0", "protobuf==3.19.6", "numpy==1.16.6"), conda=("pip",)
    ),
    "tf1.3-py2": Recipe(
        "tensorflow", "2.7", ("tensorflow-gpu==1.3.0", "protobuf==3.17.3", "numpy==1.16.6"), conda=("pip",)
    ),
}

# Built one at a time by `--releases`, and deleted after use.
RELEASES = {
    "tf2.22": Recipe("tensorflow", "3.12", ("tensorflow[and-cuda]==2.22.0",)),
    "tf2.20": Recipe("tensorflow", "3.12", ("tensorflow[and-cuda]==2.20.0",)),
    "tf2.18": Recipe("tensorflow", "3.12", ("tensorflow[and-cuda]==2.18.0",)),
    "tf2.16": Recipe("tensorflow", "3.12", ("tensorflow[and-cuda]==2.16.1",)),
    "tf2.15": Recipe("tensorflow", "3.10", ("tensorflow[and-cuda]==2.15.1",)),
    "tf2.10": Recipe(
        "tensorflow", "3.10", ("tensorflow==2.10.1", "numpy<2"), conda=("cudatoolkit=11.2", "cudnn=8.1")
    ),
    "tf1.15": Recipe(
        "tensorflow",
        "3.7",
        ("tensorflow-gpu==1.15.5", "protobuf==3.20.3"),
        conda=("cudatoolkit=10.0", "cudnn=7.6"),
    ),
    "torch2.8": Recipe("torch", "3.12", ("torch==2.8.0", "numpy")),
    "torch2.5": Recipe("torch", "3.12", ("torch==2.5.1", "numpy")),
    "torch2.0": Recipe("torch", "3.10", ("torch==2.0.1", "numpy<2")),
    "torch1.13": Recipe("torch", "3.10", ("torch==1.13.1", "numpy<2")),
    "jax0.12-cuda13": Recipe("jax", "3.12", ("jax[cuda13]==0.12.1",)),
    "jax0.6": Recipe("jax", "3.12", ("jax[cuda12]==0.6.2",)),
    "jax0.4": Recipe("jax", "3.10", ("jax[cuda12]==0.4.30", "nvidia-cuda-nvcc-cu12<12.9")),
}


@dataclass(frozen=True)
class Environment:
    name: str
    framework: str
    prefix: Path

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python"

    @property
    def site(self) -> Path:
        return next(path.resolve() for path in self.prefix.glob("lib/python*/site-packages"))

    def pin(self, package: str) -> str:
        """The installed version of a package, as a requirement."""
        metadata = next(self.site.glob(f"{package.replace('-', '_')}-*.dist-info"))
        return f"{package}=={metadata.stem.split('-')[1]}"


def environment(name: str) -> Environment:
    """The named environment, built first unless it is there from the same recipe."""
    recipe = (KEPT | RELEASES)[name]
    built = Environment(name, recipe.framework, HOME / "environments" / name)
    if _is_current(built.prefix, asdict(recipe)):
        return built
    if recipe.conda:
        _conda(built.prefix, f"python={recipe.python}", "pip", *recipe.conda)
        # uv does not serve the oldest Pythons.
        _run(built.python, "-m", "pip", "install", "-q", "--no-cache-dir", *recipe.wheels)
    else:
        _run("uv", "venv", "-q", "--python", _interpreter(recipe.python), built.prefix)
        _run("uv", "pip", "install", "-q", "--compile-bytecode", "--python", built.python, "pip", *recipe.wheels)
    _mark(built.prefix, asdict(recipe))
    return built


def part(requirement: str) -> Path:
    """One wheel without its dependencies, unpacked in a folder of its own, to inject as a fault."""
    folder = HOME / "parts" / requirement.replace("==", "-")
    if not _is_current(folder, requirement):
        target = ("--python", _interpreter("3.12"), "--target", folder)
        _run("uv", "pip", "install", "-q", "--no-deps", *target, requirement)
        _mark(folder, requirement)
    return folder


def stock(requirement: str) -> None:
    """Downloads a wheel for Python 3.12, so that a fix can install it without a network."""
    name, version = requirement.split("==")
    if not any((HOME / "wheels").glob(f"{name.replace('-', '_')}-{version}-*")):
        download = ("download", "-q", "--no-cache-dir", "--no-deps", "-d", HOME / "wheels")
        _run(_interpreter("3.12"), "-m", "pip", *download, requirement)


def _interpreter(version: str) -> Path:
    prefix = HOME / "pythons" / version
    if not _is_current(prefix, version):
        _conda(prefix, f"python={version}")
        _mark(prefix, version)
    return prefix / "bin" / "python"


def _conda(prefix: Path, *packages: str) -> None:
    if not shutil.which("micromamba"):
        raise RuntimeError("the lab takes its Pythons from conda-forge: install micromamba")
    root = HOME / "mamba"
    _run("micromamba", "create", "-qy", "-r", root, "-p", prefix, "--override-channels", "-c", "conda-forge", *packages)
    shutil.rmtree(root)


def _is_current(folder: Path, recipe: object) -> bool:
    """Whether `folder` was finished from `recipe`. Anything else there is cleared away."""
    mark = folder / ".recipe"
    if mark.exists() and mark.read_text() == json.dumps(recipe):
        return True
    shutil.rmtree(folder, ignore_errors=True)
    print(f"building {folder}", file=sys.stderr)
    return False


def _mark(folder: Path, recipe: object) -> None:
    (folder / ".recipe").write_text(json.dumps(recipe))


def _run(*command: str | Path) -> None:
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = {"PATH": path, "UV_NO_CACHE": "1", "UV_NATIVE_TLS": "1", "CONDA_OVERRIDE_CUDA": "13.0"}
    subprocess.run(command, check=True, env=os.environ | settings)
