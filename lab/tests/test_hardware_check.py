import os

import pytest

from gpulab.machine import BINARY, LAB, runtime_variables


def hardware_check(machine, binary, out):
    arguments = f"'{binary}' '{out}' --python $PREFIX --name {machine.environment.name} --depth list"
    return machine.attempt(f"{runtime_variables()} python '{LAB}/hardware_check.py' {arguments}")


@pytest.mark.parametrize("name", ["tf2.21", "torch2.16", "jax0.12", "tf2.1"])
def test_it_passes_on_the_simulator(clean, name):
    machine = clean(name)
    out = os.environ.get("GPUWHY_RECORD") or machine.scratch / "recordings"
    status, output, errors = hardware_check(machine, BINARY, out)
    assert status == 0, output + errors
    assert os.path.exists(f"{out}/{name}-hidden.answers")


def test_it_fails_on_a_wrong_verdict(clean):
    machine = clean("torch2.16")
    (machine.scratch / "liar").write_text(
        f"""#!/bin/sh\n'{BINARY}' "$@" | sed 's/"verdict": "cpu"/"verdict": "gpu"/'"""
    )
    machine.type("chmod +x liar")
    status, output, _ = hardware_check(machine, "./liar", "recordings")
    assert status == 1
    assert "DIFFERS  hidden: verdict of torch" in output
