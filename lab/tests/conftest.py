import contextlib
import sys
from pathlib import Path

import pytest

from gpulab import environments, standins
from gpulab.machine import machine
from gpulab.wine import wine


def pytest_addoption(parser):
    parser.addoption("--release", help="run the standard faults on this environment, not on those that are kept")


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("release")
        metafunc.parametrize("release", [chosen] if chosen else list(environments.KEPT))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """ONNX Runtime and TensorFlow name so many libraries that removing each takes a minute."""
    for item in items:
        if item.name in ("test_each_library_removed[ort1.32]", "test_each_library_removed[tf2.21]"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def clean():
    """Opens a machine with an environment as its installer left it. Keywords are the simulator's settings."""
    with contextlib.ExitStack() as stack:

        def start(name, **settings):
            variables = {f"GPUSIM_{key.upper()}": str(value) for key, value in settings.items()}
            return stack.enter_context(machine(environments.environment(name), variables))

        yield start


@pytest.fixture
def start(clean):
    """A machine for made-up jobs, which tell the simulated NVML and CUPTI what they do."""

    def opened(**settings):
        machine = clean("cupy14", **settings)
        machine.type("export GPUSIM_PROCESSES=$PWD/processes GPUSIM_ACTIVITY=$PWD/activity")
        return machine

    return opened


@pytest.fixture
def working(clean):
    """The same, with the environment's own faults mended, so that a scenario's fault is the only one."""

    def start(name, **settings):
        opened = clean(name, **settings)
        if name.startswith("tf1.3"):
            opened.type(f"cp -r '{standins.cuda8(opened.environment)}' $PREFIX/cuda8")
            opened.type("export LD_LIBRARY_PATH=$PREFIX/cuda8")
        for step in opened.gpuwhy("--assume-gpu 8.0")["plan"]["steps"]:
            if step["kind"] in ("link", "write"):
                opened.type(step["command"])
        return opened

    return start


@pytest.fixture
def on_disk(tmp_path):
    """Opens a machine with a copy of an environment, whose installer has only the lab's folder of wheels."""
    with contextlib.ExitStack() as stack:

        def start(name, installer="pip", **settings):
            variables = {f"GPUSIM_{key.upper()}": str(value) for key, value in settings.items()}
            copy = stack.enter_context(environments.clone(name))
            opened = stack.enter_context(machine(copy, variables | {"GPUSIM_OVERLAY": ""}))
            if installer == "uv":
                (tmp_path / "uv").symlink_to(Path(sys.executable).with_name("uv"))
                (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{environments.HOME}/wheels"]')
                opened.type(f"export PATH=$PATH:{tmp_path} UV_CONFIG_FILE={tmp_path}/uv.toml")
            return opened

        yield start


@pytest.fixture
def windows():
    """Opens cmd under wine, with a Windows environment as its installer left it."""
    with contextlib.ExitStack() as stack:

        def start(name, **settings):
            variables = {f"GPUSIM_{key.upper()}": str(value) for key, value in settings.items()}
            return stack.enter_context(wine(name, variables))

        yield start
