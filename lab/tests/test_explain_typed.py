"""The steps that `explain` prints for PyTorch, typed with the real installers and local indexes."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from gpulab import indexes
from gpulab.environments import interpreter

INDEX = f"https://{indexes.PYTORCH_HOST}/whl"
TEXT = "GeForce GTX 1080\nAssertionError: Torch not compiled with CUDA enabled"
ON_CPU = {"torch": "2.16.0+cpu", "torchvision": "0.31.0+cpu", "filelock": "2.0"}
UV = shlex.quote(str(Path(sys.executable).with_name("uv")))

pytestmark = pytest.mark.slow


@pytest.fixture
def machine(clean):
    opened = clean("poetry", gpus="GeForce GTX 1080:6.1:8192")
    indexes.serve(opened)
    opened.type(f"{shlex.quote(str(interpreter('3.12')))} -m venv env && . env/bin/activate")
    opened.type(f"pip install filelock && pip install -i {INDEX}/cpu torch torchvision")
    return opened


def installed(machine):
    return dict(line.split("==") for line in machine.type("pip freeze").split())


def type_advice(machine):
    steps = machine.gpuwhy(f"explain {shlex.quote(TEXT)}")["findings"][0]["fix"]["steps"]
    return [machine.attempt(step["command"])[0] for step in steps if step["command"]]


def test_the_cpu_build_is_replaced_and_other_packages_stay(machine):
    indexes.wheel(machine.work("indexes/whl/cu126"), "torchaudio", "2.16.0+cu126", "torch==2.16.0")
    assert type_advice(machine) == [0, 0]
    with_cuda = {"torch": "2.16.0+cu126", "torchvision": "0.31.0+cu126", "torchaudio": "2.16.0+cu126"}
    assert installed(machine) == ON_CPU | with_cuda
    assert machine.gpuwhy()["verdict"] == "gpu"


def test_an_index_that_lacks_one_wheel_leaves_the_old_build(machine):
    assert type_advice(machine) == [1, 1]
    assert installed(machine) == ON_CPU


def quoted_in_advice(machine, command):
    """What the steps have as code, for a command that fails."""
    assert machine.attempt(f"{command} >refused.txt 2>&1")[0] != 0
    steps = machine.gpuwhy("explain refused.txt")["findings"][0]["fix"]["steps"]
    return [code for step in steps for code in re.findall("`([^`]+)`", step["description"])]


@pytest.mark.parametrize("installer", ["pip", f"{UV} pip"], ids=["pip", "uv"])
def test_a_pin_with_a_label_is_installed_with_the_option_that_is_advised(machine, installer):
    command = f"{installer} install torch==2.16.0+cu126"
    machine.type(f"{command} {quoted_in_advice(machine, command)[0]}")
    assert installed(machine)["torch"] == "2.16.0+cu126"


def test_a_project_gets_the_index_only_for_pytorch(machine):
    machine.type(
        f"deactivate; {UV} init --bare --python env/bin/python --name project . && {UV} venv --python env/bin/python"
    )
    command = f"{UV} add torch==2.16.0+cu126"
    lines = quoted_in_advice(machine, command)[2:8]
    with machine.work("pyproject.toml").open("a") as project:
        print(*lines, sep="\n", file=project)
    machine.type(command)
    assert machine.type(f"{UV} pip freeze").split() == ["filelock==2.0", "torch==2.16.0+cu126"]


def test_an_index_that_does_not_exist_gets_one_that_does(machine):
    machine.type("pip uninstall -y torch torchvision")
    option = quoted_in_advice(machine, f"pip install torch --index-url {INDEX}/cu122")[0]
    machine.type(f"pip install torch {option}")
    assert installed(machine)["torch"] == "2.16.0+cu126"
