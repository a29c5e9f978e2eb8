import contextlib
import shutil

import pytest

from gpulab import environments, standins
from gpulab.machine import machine

# A card that each old build has code for.
CARDS = {"tf2.1": "Tesla V100:7.0:16384", "tf1.15": "Tesla V100:7.0:16384"}
CARDS |= dict.fromkeys(["tf1.3", "tf1.3-py2"], "GeForce GTX 1080:6.1:8192")


def pytest_addoption(parser):
    parser.addoption("--releases", action="store_true", help="run the common scenarios on the other releases instead")


def pytest_generate_tests(metafunc):
    if "release" in metafunc.fixturenames:
        names = environments.RELEASES if metafunc.config.getoption("releases") else environments.KEPT
        metafunc.parametrize("release", list(names), indirect=True, scope="session")


def pytest_collection_modifyitems(config, items):
    if config.getoption("releases"):
        items[:] = [item for item in items if "release" in item.fixturenames]


@pytest.fixture(scope="session")
def release(request):
    """The name of each environment in turn."""
    prefix = environments.environment(request.param).prefix
    yield request.param
    if request.param not in environments.KEPT:
        shutil.rmtree(prefix)


@pytest.fixture
def clean():
    """Opens a machine with an environment as its installer left it. Keywords are the simulator's settings."""
    with contextlib.ExitStack() as stack:

        def start(name, **settings):
            settings = ({"gpus": CARDS[name]} if name in CARDS else {}) | settings
            variables = {f"GPUSIM_{key.upper()}": str(value) for key, value in settings.items()}
            return stack.enter_context(machine(environments.environment(name), variables))

        yield start


@pytest.fixture
def working(clean):
    """The same, with the environment's own faults mended, so that a scenario's fault is the only one."""

    def start(name, **settings):
        opened = clean(name, **settings)
        if name.startswith("tf1.3"):
            opened.type(f"cp -r '{standins.cuda8(opened.environment)}' $PREFIX/cuda8")
            opened.type("export LD_LIBRARY_PATH=$PREFIX/cuda8")
        report = opened.gpuwhy("--assume-gpu 8.0")
        for finding in report["findings"]:
            if finding["id"] in ("library-not-on-path", "compiler-missing"):
                for step in finding["fix"]["steps"]:
                    opened.attempt(step["command"])
        return opened

    return start
