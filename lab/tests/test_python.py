"""The wheel and its Python package, in real environments and a real Jupyter kernel."""

import json

import pytest

from gpulab.containers import SYSTEM
from gpulab.machine import LAB, runtime_variables
from gpulab.wheel import wheel

SAY = "r = gpuwhy.check(); print(json.dumps([r.verdict] + [one.id for one in r.findings if one.severity != 'note']))"


@pytest.fixture
def installed(working):
    def start(name, **settings):
        built, machine = wheel(), working(name, **settings)
        machine.type(f"python -m pip install -q {built}")
        return machine

    return start


def python(machine, *lines):
    (machine.scratch / "script.py").write_text("\n".join(["import gpuwhy, json, os, sys", *lines]))
    return machine.attempt(f"{runtime_variables()} python -B script.py")


def said(machine, *lines):
    status, out, err = python(machine, *lines, SAY)
    assert status == 0, err
    return json.loads(out.splitlines()[-1])


@pytest.mark.parametrize("name", ["tf1.3-py2", "tf1.3", "torch2.16"])
def test_it_installs_alone_and_works_on_old_and_new_pythons(installed, name):
    machine = installed(name)
    assert "Requires: \n" in machine.type("python -m pip show gpuwhy")
    assert said(machine, "assert not {'tensorflow', 'torch'} & set(sys.modules)") == ["gpu"]
    assert said(machine, "os.environ['CUDA_VISIBLE_DEVICES'] = '-1'") == ["cpu", "devices-hidden"]
    explain = "print(gpuwhy.explain(u'caf\\xe9: RuntimeError: CUDA error: invalid device ordinal'))"
    assert "device-index-invalid" in python(machine, explain)[1]
    # It is this Python that is examined, though another is first on the path.
    assert json.loads(machine.type("PATH=/usr/bin $PREFIX/bin/python -m gpuwhy --json"))["verdict"] == "gpu"
    assert "the job is not traced" not in machine.attempt("gpuwhy run --trace -- true")[2]


def test_require_raises_with_the_cause_and_the_fix(installed):
    machine = installed("torch2.16")
    assert python(machine, "print(gpuwhy.require().frameworks[0].name)")[:2] == (0, "torch\n")
    status, out, err = python(machine, "os.environ['CUDA_VISIBLE_DEVICES'] = ''", "gpuwhy.require()", "print('trains')")
    assert (status, out) == (1, "")
    assert all(words in err for words in ("NoGpuError", "devices-hidden", "unset CUDA_VISIBLE_DEVICES"))
    assert "does not have JAX" in python(machine, "gpuwhy.require('jax')")[2]
    assert "invalid value 'theano'" in python(machine, "gpuwhy.check('theano')")[2]


def test_it_judges_this_sys_path(installed):
    machine = installed("torch2.16")
    machine.type("mkdir other && touch other/torch.py")
    assert said(machine, "sys.path.insert(0, 'other')") == ["fails", "package-shadowed"]


def test_settings_that_come_too_late(installed):
    machine = installed("torch2.16")
    ask, hide = "import torch; print(torch.cuda.is_available())", "os.environ['CUDA_VISIBLE_DEVICES'] = '-1'"
    show = "del os.environ['CUDA_VISIBLE_DEVICES']"
    count = "import ctypes; ctypes.CDLL('libcuda.so.1').cuInit(0)"
    assert said(machine, count, hide) == ["gpu", "setting-ignored"]
    assert said(machine, "import torch", hide) == ["cpu", "devices-hidden"]
    assert said(machine, hide, count, show) == ["cpu", "restart-needed"]
    assert python(machine, hide, count, show, ask)[1] == "False\n"
    machine.type("export CUDA_VISIBLE_DEVICES=-1")
    assert said(machine, count, show) == ["cpu", "devices-hidden", "setting-ignored"]
    assert said(machine, show) == ["gpu"]

    machine.type(f"unset CUDA_VISIBLE_DEVICES; mkdir lib && mv {SYSTEM}/libcuda.so* lib && ldconfig")
    late = "os.environ['LD_LIBRARY_PATH'] = os.path.abspath('lib')"
    assert said(machine, late) == ["cpu", "library-not-on-path", "setting-ignored"]
    assert python(machine, late, ask)[1] == "False\n"


CELLS = [
    f"%load_ext gpuwhy\nimport ctypes, gpuwhy, os, sys, time\nsys.path.append('{LAB}')\nfrom simulated_job import hold",
    "gpuwhy.explain('<script>alert(1)</script> RuntimeError: CUDA error: invalid device ordinal')",
    "%%gpuwhy\nkept = 41\ntime.sleep(0.6)\nkept + 1",
    "%%gpuwhy\nctypes.CDLL('libcuda.so.1').cuInit(0)\nhold(['0 500 90'], '-')\ntime.sleep(0.6)",
    "%%gpuwhy\nraise KeyError(kept)",
]
EXECUTE = """
import json, nbclient, nbformat
book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in json.load(open("cells.json"))])
nbclient.NotebookClient(book, allow_errors=True, timeout=100).execute()
nbformat.write(book, "book.ipynb")
"""


def test_a_cell_is_judged_by_the_variables_that_the_notebook_has_set(clean):
    built, machine = wheel(), clean("notebook")
    machine.type(f"python -m pip install -q {built}; ip link set lo up")
    cells = ["%load_ext gpuwhy", "%%gpuwhy\nimport os; os.environ['CUDA_VISIBLE_DEVICES'] = '-1'"]
    (machine.scratch / "cells.json").write_text(json.dumps(cells))
    assert python(machine, EXECUTE)[0] == 0
    (output,) = json.loads((machine.scratch / "book.ipynb").read_text())["cells"][1]["outputs"]
    text = "".join(output["data"]["text/plain"])
    assert "error[devices-hidden]" in text and "not seen" not in text


def test_in_a_jupyter_kernel(clean):
    built, machine = wheel(), clean("notebook")
    machine.type(f"python -m pip install -q {built}; ip link set lo up; export GPUSIM_PROCESSES=$PWD/processes")
    (machine.scratch / "cells.json").write_text(json.dumps(CELLS))
    assert python(machine, EXECUTE)[0] == 0
    cells = json.loads((machine.scratch / "book.ipynb").read_text())["cells"]

    def shown(cell, kind):
        return "".join("".join(output.get("data", {}).get(kind, "")) for output in cells[cell]["outputs"])

    assert "&#60;script&#62;" in shown(1, "text/html") and "<script" not in shown(1, "text/html")
    assert shown(2, "text/plain").startswith("42") and "The cell did not use a GPU" in shown(2, "text/html")
    assert "The cell used GPU 0" in shown(3, "text/html")
    errors = [output for output in cells[4]["outputs"] if output.get("traceback")]
    assert [error["ename"] for error in errors] == ["KeyError"] and shown(4, "text/html")
