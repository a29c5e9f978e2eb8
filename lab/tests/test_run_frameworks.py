"""The real frameworks under `run` and `test`, as far as the simulated driver lets them go."""

import shlex

import pytest

from gpulab.environments import environment
from gpulab.machine import BINARY, LAB, runtime_variables, simulator

TWO = "Simulated RTX 3090:8.6:24576,Simulated T4:7.5:15360"
TF1 = "tf1.15"
SLOW = pytest.mark.slow
# Each starts its devices, and prints them.
DEVICES = {
    "tf2.21": "import tensorflow as tf; print(tf.config.list_logical_devices('GPU'))",
    TF1: "import tensorflow as tf; print([d for d in tf.Session().list_devices() if d.device_type == 'GPU'])",
    "torch2.16": "import torch; print([torch.cuda.get_device_name(n) for n in range(torch.cuda.is_available())])",
    "jax0.12": "import jax; print([d.device_kind for d in jax.devices() if d.platform == 'gpu'])",
}
HOLDS = f"import sys; sys.path.append('{LAB}'); import simulated_job; simulated_job.work(['0:3:0:1'], '-')"


def run(machine, flags, code):
    (machine.scratch / "job.py").write_text(code)
    return machine.run(f"{flags} -- env {runtime_variables()} python -B job.py")


def one_dnn(value):
    """oneDNN renames a graph's operations, and unless it is told, TensorFlow turns it on for some processors only."""
    return f"import os; os.environ['TF_ENABLE_ONEDNN_OPTS'] = '{value}'\n"


def ids(report):
    return [one["id"] for one in report["findings"]]


@pytest.mark.parametrize("name", [pytest.param(name, marks=SLOW) if name == TF1 else name for name in DEVICES])
def test_gpus_cpu_and_strict(working, name):
    machine = working(name, gpus=TWO)
    chosen = run(machine, "--gpus 1 --strict", DEVICES[name])
    assert chosen["status"] == 0, chosen["err"]
    assert "Simulated T4" in chosen["out"] + chosen["err"] and "RTX 3090" not in chosen["out"] + chosen["err"]
    on_cpu = run(machine, "--cpu", f"import os; os.environ['CUDA_VISIBLE_DEVICES'] = '0'\n{DEVICES[name]}")
    assert (on_cpu["status"], on_cpu["out"], on_cpu["verdict"]) == (0, "[]\n", "unused")
    machine.type("export CUDA_VISIBLE_DEVICES=-1")
    refused = run(machine, "--strict", DEVICES[name])
    assert (refused["status"], refused["out"], ids(refused)[0]) == (1, "", "devices-hidden"), refused["err"]


@pytest.mark.parametrize("name", ["tf2.21", pytest.param(TF1, marks=SLOW)])
def test_tensorflows_memory(working, name):
    machine = working(name, gpus="Simulated T4:7.5:10000")
    assert "with 4096 MB memory" in run(machine, "--memory 4GiB", DEVICES[name])["err"]
    worker = f"import subprocess, sys; subprocess.check_call([sys.executable, '-c', {DEVICES[name]!r}])"
    assert "with 4000 MB memory" in run(machine, "--memory 40%", worker)["err"]
    assert "Overriding" in run(machine, "--memory grow", DEVICES[name])["err"]


def test_tensorflows_memory_beside_the_programs_own_settings(working):
    machine, first = working("tf2.21"), "import tensorflow as tf; gpu = tf.config.list_physical_devices('GPU')[0]\n"
    grows = f"{first}tf.config.experimental.set_memory_growth(gpu, True)\n{DEVICES['tf2.21']}"
    assert "with 4096 MB memory" in run(machine, "--memory 4GiB", grows)["err"]
    own = "tf.config.set_logical_device_configuration(gpu, [tf.config.LogicalDeviceConfiguration(777)])"
    report = run(machine, "--memory 4GiB", f"{first}{own}\n{DEVICES['tf2.21']}")
    assert "with 777 MB memory" in report["err"] and "cannot honour --memory" in report["coverage"]["missing"][0]


def test_jaxs_memory(working):
    machine = working("jax0.12")
    code = "import jax; stats = jax.devices()[0].memory_stats(); print(stats['bytes_limit'] >> 20)"
    machine.type("export XLA_CLIENT_MEM_FRACTION=0.9")
    assert abs(int(run(machine, "--memory 4GiB", code)["out"]) - 4096) <= 2
    assert abs(int(run(machine, "--memory 50%", code)["out"]) - 12288) <= 2
    options = "from jaxlib import xla_client; print(xla_client.generate_pjrt_gpu_plugin_options()['preallocate'])"
    assert run(machine, "--memory grow", options)["out"] == "False\n"


def test_pytorchs_memory(working):
    code = "import torch; torch.cuda.init(); print(round(torch.cuda.get_per_process_memory_fraction(0), 3))"
    machine = working("torch2.16")
    for amount, share in [("6GiB", "0.25\n"), ("40%", "0.4\n")]:
        report = run(machine, f"--memory {amount}", code)
        assert report["out"] == share, report["err"]


@pytest.mark.slow
def test_soft_placement(working):
    machine = working(TF1, gpus="")
    code = "import tensorflow as tf\nwith tf.device('/gpu:0'): a = tf.constant(2) * 2\nprint(tf.Session().run(a))"
    assert run(machine, "", code)["status"] == 1
    assert run(machine, "--soft-placement", code)["out"] == "4\n"
    code = """import tensorflow as tf; tf.config.set_soft_device_placement(False)
with tf.device('/gpu:0'): print(int(tf.constant(2) * 2))"""
    machine = working("tf2.21", gpus="")
    assert run(machine, "", code)["status"] == 1
    assert run(machine, "--soft-placement", code)["out"] == "4\n"


def test_what_cannot_be_honoured_is_said_at_once(working):
    machine = working("torch2.16")
    report = run(machine, "--soft-placement", "import sys, torch; print('imported', file=sys.stderr)")
    assert report["err"].index("torch cannot honour --soft-placement") < report["err"].index("imported")
    isolated = machine.run("--strict -- python -I -c 'import sys; print(\"started\", file=sys.stderr)'")
    assert isolated["err"].index("--strict cannot be honoured") < isolated["err"].index("started")


def test_onnxruntime(working):
    code = """import onnxruntime as ort; from onnxruntime.datasets import get_example
ort.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])"""
    machine = working("ort1.32", gpus="")
    assert run(machine, "--memory 1GiB", code)["status"] == 0
    assert "forbids falling back" in run(machine, "--strict", code)["err"]
    azure = code.replace('"CUDAExecutionProvider"', '"AzureExecutionProvider", "CPUExecutionProvider"')
    listed = "import onnxruntime as ort; ort.InferenceSession.get_providers = lambda _: ['Azure', 'CPU']"
    assert "forbids falling back" in run(machine, "--strict", f"{listed}\n{azure}")["err"]


KERAS = """
model = keras.Sequential([keras.layers.Dense(2, input_shape=(3,))])
model.compile("sgd", "mse")
model.fit(numpy.ones((4, 3)), numpy.ones((4, 2)), verbose=0)
"""
SESSION = "import tensorflow as tf; a = tf.placeholder('float', [1, 1])\ntf.Session().run(tf.matmul(a, a), {a: [[1]]})"


@pytest.mark.parametrize(
    ("name", "code", "operation", "count"),
    [
        ("tf2.21", "import tensorflow as tf; a = tf.ones((2, 2)); a @ a @ a", "MatMul", 2),
        (
            "tf2.21",
            "import tensorflow as tf; tf.function(lambda a: tf.linalg.det(a))(tf.eye(2))",
            "MatrixDeterminant",
            1,
        ),
        ("tf2.21", f"{one_dnn(0)}import keras, numpy{KERAS}", "MatMul", None),
        ("tf2.21", f"{one_dnn(1)}import keras, numpy{KERAS}", "_MklMatMul", None),
        ("tf2.1", f"import numpy; from tensorflow import keras{KERAS}", "MatMul", None),
        pytest.param(TF1, SESSION, "MatMul", 1, marks=SLOW),
        pytest.param(TF1, f"import numpy; from tensorflow import keras{KERAS}", "MatMul", None, marks=SLOW),
        ("tf1.3-py2", SESSION, "MatMul", 1),
        ("torch2.16", "import torch; a = torch.ones(2, 2, requires_grad=True); (a @ a).sum().backward()", "mm", 3),
        ("jax0.12", f"import os; os.environ['KERAS_BACKEND'] = 'jax'\nimport keras, numpy{KERAS}", "jit_train_step", 1),
        ("jax0.12", "import jax\ndef step(a): return a * 2\njax.jit(step)(1.0)", "jit_step", 1),
    ],
    ids=lambda value: str(value)[:9],
)
def test_placement(working, name, code, operation, count):
    report = run(working(name), "--cpu --placement", f"{code}\nprint('done')")
    assert (report["status"], report["out"], report["coverage"]["missing"]) == (0, "done\n", []), report["err"]
    (row,) = (row for row in report["placement"] if row["op"] == operation)
    assert (row["device"], row["count"]) == ("CPU:0", count or row["count"])
    assert [row for row in report["placement"] if row["op"].endswith(("Arg", "Retval"))] == []


def test_placement_leaves_workers_and_the_compiler_in_peace(working):
    code = """import torch, warnings; warnings.simplefilter("error", UserWarning)
print([int(batch.sum()) for batch in torch.utils.data.DataLoader(range(8), batch_size=4, num_workers=1)])
print(torch.compile(lambda a: a * 2, backend="eager")(torch.ones(1)).item())"""
    report = run(working("torch2.16"), "--cpu --placement", code)
    assert (report["status"], report["out"]) == (0, "[6, 22]\n2.0\n"), report["err"]


def test_operations_that_were_left_on_the_cpu(working):
    machine = working("torch2.16")
    machine.type("export GPUSIM_PROCESSES=$PWD/processes")
    job = f"python -c 'import torch; torch.eye(2).mm(torch.eye(2))'; python {LAB}/simulated_job.py 0:900:90:0.6"
    report = machine.run(f"--placement -- sh -c {shlex.quote(job)}")
    assert (report["verdict"], ids(report)) == ("used", ["tensors-on-cpu"])


def test_asking_cudnn_its_version_is_no_work(working):
    machine = working("torch2.16")
    code = (
        "import glob, os, torch; torch.backends.cudnn.version(); print(glob.glob(os.environ['GPUWHY_RUN'] + '/cudnn*'))"
    )
    report = run(machine, "--placement", code)
    assert "cudnn-" in report["out"] and report["cudnn"] == "unused"


def test_why_a_job_did_not_use_the_gpu(clean):
    broken = run(clean("tf2.21"), "", DEVICES["tf2.21"])
    assert (broken["verdict"], ids(broken)) == ("unused", ["library-not-on-path"])
    machine = clean("torch2.16")
    assert ids(run(machine, "", "import torch; torch.ones(2) * 2")) == ["gpu-not-requested"]
    (tried,) = run(machine, "", "try: import jax\nexcept ImportError: pass")["findings"]
    assert tried["evidence"] == ["it imported none of the frameworks"]
    hides = "os.environ['CUDA_VISIBLE_DEVICES'] = '-1'"
    for code in (f"import os\n{hides}\nimport torch", f"import os, torch\n{hides}"):
        (root,) = run(machine, "", code)["findings"]
        assert root["id"] == "devices-hidden" and "job.py:2" in root["evidence"][-1]
    late = run(clean("tf2.21"), "", "import os; os.environ['LD_LIBRARY_PATH'] = '/opt/cuda'; import tensorflow")
    assert ids(late) == ["library-not-on-path", "setting-ignored"]


def test_a_python_behind_a_wrapper_is_found_from_outside(clean):
    machine = clean("tf2.21")
    machine.work("train.py").write_text(DEVICES["tf2.21"])
    machine.work("train.sh").write_text("export PYTHONPATH=src\npython -B train.py\n")
    report = machine.run(f"-- env {runtime_variables()} bash train.sh")
    assert (report["verdict"], ids(report)) == ("unused", ["library-not-on-path"])
    assert "libcusolver.so.11" in report["findings"][0]["summary"]
    assert "`os.environ` was not seen" in report["coverage"]["missing"][0]


def test_an_idle_job_gets_the_findings_of_check(clean):
    machine = clean("tf2.21")
    machine.type("export GPUSIM_PROCESSES=$PWD/processes")
    code = f"import tensorflow; {HOLDS}"
    report = run(machine, "", code)
    assert (report["verdict"], ids(report)) == ("idle", ["library-not-on-path"])


def test_a_job_that_loads_its_libraries_itself_is_judged_by_them_and_advised_for_its_framework(clean):
    loads = "import ctypes, glob, os; ctypes.CDLL(glob.glob(os.environ['SITE'] + '/nvidia/*/lib/libcusolver.so.11')[0])"
    (found,) = run(clean("tf2.21"), "", f"import tensorflow\n{loads}")["findings"]
    (advice,) = (step["description"] for step in found["fix"]["steps"])
    assert found["id"] == "gpu-not-requested" and "tf.device" in advice and ".to(" not in advice


def test_the_advice_for_an_idle_job_leads_on_and_saves_no_secret(working):
    machine = working("torch2.16")
    machine.type("export GPUSIM_PROCESSES=$PWD/processes")
    code = f"import torch; {HOLDS}"
    machine.work("job.py").write_text(code)
    report = machine.run("-- python -B job.py --wandb_key hunter2")
    saved = report["findings"][0]["fix"]["steps"][0]["command"]
    assert "python -B job.py --wandb_key" in saved and "hunter2" not in saved
    assert "gpuwhy run --placement -- python -B job.py --wandb_key hunter2\n" in report["err"]
    (step,) = machine.run("--placement -- python -B job.py")["findings"][0]["fix"]["steps"]
    assert '.to("cuda")' in step["description"]


def test_pytorch_may_replace_the_whole_environment_under_a_control(working):
    code = "from torch._inductor.utils import fresh_inductor_cache\nwith fresh_inductor_cache(): print('in')"
    assert run(working("torch2.16"), "--memory grow --gpus 0", code)["out"] == "in\n"


def test_jax_keeps_to_the_flags_whatever_the_program_sets(working):
    code = """import os; os.environ["JAX_PLATFORMS"] = "cpu"
import jax; os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = "0.9"
print(jax.devices()[0].memory_stats()["bytes_limit"] >> 30, os.environ["JAX_PLATFORMS"])"""
    assert run(working("jax0.12"), "--strict --memory 4200MiB", code)["out"] == "4 cpu\n"


@pytest.mark.parametrize("name", ["tf2.21", "torch2.16", "jax0.12"])
def test_the_trace_does_no_harm_with_the_real_cupti(working, name):
    report = run(working(name), "--trace", DEVICES[name])
    assert report["status"] == 0 and report["out"] != "[]\n", report["err"]
    assert "CUPTI" in report["trace"]["stepped_aside"][0] and "not found" not in report["trace"]["stepped_aside"][0]


@pytest.mark.parametrize(
    "name", ["tf2.21", pytest.param(TF1, marks=SLOW), "tf1.3-py2", "torch2.16", "jax0.12", "ort1.32", "cupy14"]
)
def test_the_cpu_side_of_test(working, name):
    machine = working(name)
    machine.type("export CUDA_VISIBLE_DEVICES=-1")
    report = machine.gpuwhy(f"test --framework {machine.environment.framework}")
    (ours,) = report["frameworks"]
    assert (ours["verdict"], ids(report)) == (ours["predicted"], ["devices-hidden"]), report["findings"]
    expected = ["product"] if name == "cupy14" else ["product", "convolution"]
    assert [one["what"] for one in ours["attempts"] if one["right"]] == expected
    assert ours["timings"][-1]["cpu_seconds"] > ours["timings"][0]["cpu_seconds"] > 0


def test_test_fails_where_no_kernel_runs_and_says_that_check_thought_otherwise(working):
    machine = working("torch2.16")
    status, out, _ = machine.attempt(f"{runtime_variables()} '{BINARY}' test")
    assert status == 1
    assert all(words in out for words in ("cuModuleLoadData", "the driver's or the GPU's", "check-contradicted")), out


def test_the_real_ptxas_takes_our_kernel(tmp_path, clean):
    ptx = LAB.parent / "crates/gpuwhy/src/collect/nvidia/driver/kernel.ptx"
    machine = clean("cupy14")
    assemblers = [simulator() / "headers/nvidia/cuda_nvcc/bin/ptxas", environment("torch2.16").site / "triton"]
    found = machine.type(f"find {shlex.join(map(str, assemblers))} -name 'ptxas*' -type f").split()
    for ptxas, architecture in [(found[0], "sm_50"), *((one, sm) for one in found for sm in ("sm_75", "sm_120"))]:
        machine.type(f"{ptxas} -arch {architecture} {ptx} -o {tmp_path}/kernel.cubin")
        assert b"fill" in (tmp_path / "kernel.cubin").read_bytes()
