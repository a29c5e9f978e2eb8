"""Real Ollama of both generations that can be installed: gpuwhy's verdict against where the model really is."""

import contextlib
import json
import subprocess

import pytest

from gpulab.compare import Comparison, checked
from gpulab.environments import Environment, conda, installer_variables
from gpulab.machine import machine
from gpulab.ollama import UNIT, Server, as_user, installed

OLD, NEW = "ollama0.12", "ollama0.17"
GENERATIONS = pytest.mark.parametrize("build", [pytest.param(OLD, marks=pytest.mark.slow), NEW])
NO_CUBLAS = "rm $(find $APP/lib/ollama -name 'libcublas.so*')"
NODES_FOR_VIDEO = "chgrp video /dev/nvidia* && chmod 660 /dev/nvidia*"


@pytest.fixture
def server():
    with contextlib.ExitStack() as stack:

        def start(build, **settings):
            variables = {f"GPUSIM_{key.upper()}": str(value) for key, value in settings.items()}
            opened = stack.enter_context(installed(build, {"GPUSIM_PROCESSES": "/run/processes", **variables}))
            return Server(opened)

        yield start


def check(server):
    return checked(server.machine, "ollama")


def check_as_user(server):
    status, out, _ = server.machine.attempt(f"{as_user('tester')} gpuwhy ollama --json")
    return Comparison({**json.loads(out), "status": status}, {})


def ids(result):
    return [finding["id"] for finding in result.report["findings"]]


def type_plan(server, result):
    """There is no systemd to restart the service, so the lab does."""
    *steps, restart = result.report["plan"]["steps"]
    assert restart["command"] == "sudo systemctl daemon-reload && sudo systemctl restart ollama.service"
    for step in steps:
        server.machine.type(step["command"])
    server.start_unit()


@pytest.mark.slow
@GENERATIONS
@pytest.mark.parametrize(
    ("settings", "fault", "causes"),
    [
        ({}, "", (None, None)),
        ({}, "export CUDA_VISIBLE_DEVICES=-1", ("devices-hidden",) * 2),
        ({"cuinit_error": 999}, "", ("driver-stuck",) * 2),
        ({"cuinit_error": 803}, "", ("driver-library-mismatch",) * 2),
        ({"cuinit_error": 100, "gpus": ""}, "", ("no-gpu",) * 2),
        ({"no_driver": 1}, "", ("no-gpu",) * 2),
        ({"driver": "470.256.02", "cuda": "11.4"}, "", ("driver-too-old",) * 2),
        ({"driver": "575.57.08", "cuda": "12.9"}, "", (None, "driver-too-old")),
        ({"gpus": "Tesla K40:3.5:11441"}, "", ("arch-unsupported",) * 2),
        ({"gpus": "GeForce GTX 1080:6.1:8192"}, "", (None, "arch-unsupported")),
        ({"gpus": "GeForce GTX 1080:6.1:8192,GeForce RTX 3090:8.6:24576"}, "", (None, None)),
        ({"gpus": "Unlisted:8.8:8192"}, "", (None, "arch-unsupported")),
        ({}, NO_CUBLAS, ("library-missing",) * 2),
        ({}, "export OLLAMA_LLM_LIBRARY=cuda", (None, "override-wrong")),
        ({}, "export OLLAMA_LLM_LIBRARY=cuda_v13", (None, None)),
    ],
)
def test_the_verdict_is_where_the_model_goes(server, build, settings, fault, causes):
    own, cause = server(build, **settings), causes[build == NEW]
    own.machine.type(fault)
    before = check(own)
    own.start()
    idle = check(own)
    is_on_gpu = own.load()
    loaded = check(own)
    assert is_on_gpu == (cause is None)
    for result in (before, idle, loaded):
        assert (result.report["verdict"], result.errors[:1]) == (
            "gpu" if is_on_gpu else "cpu",
            [cause][: not is_on_gpu],
        )
    claims_gpu = own.ask("ps")["models"][0]["size_vram"] > 0
    assert ("gpu-use-misreported" in ids(loaded)) == (claims_gpu and not is_on_gpu)


@pytest.mark.slow
@pytest.mark.parametrize("build", ["ollama0.12-cpu", "ollama0.24-cpu"])
def test_a_build_for_the_cpu(server, build):
    own = server(build)
    own.start()
    assert not own.load()
    assert check(own).errors == ["cpu-only-build"]


@pytest.mark.slow
@pytest.mark.parametrize(("package", "fault"), [("ollama=0.24.0=cpu*", ""), ("ollama=0.12.1=cuda*", NO_CUBLAS)])
def test_the_step_for_conda_brings_a_build_that_works(tmp_path, package, fault):
    conda(tmp_path / "env", package)
    settings = {"GPUSIM_DRIVER": "575.57.08", "GPUSIM_CUDA": "12.9", "GPUSIM_OVERLAY": ""}
    with machine(Environment("ollama", "", tmp_path / "env"), settings) as opened:
        opened.type(f"APP=$PREFIX; {fault}")
        for step in opened.gpuwhy("ollama")["plan"]["steps"]:
            typed = step["command"].replace("conda", f"micromamba -r {tmp_path}/root", 1)
            subprocess.run(typed, shell=True, check=True, env=installer_variables())
        assert opened.gpuwhy("ollama")["verdict"] == "gpu"


@GENERATIONS
@pytest.mark.parametrize("look", [check, check_as_user])
def test_a_service_whose_user_may_not_open_the_devices(server, build, look):
    own = server(build)
    own.machine.type(f"{NODES_FOR_VIDEO} && usermod -aG video tester")
    own.write_unit()
    own.start_unit()
    assert not own.load()
    assert look(own).errors == ["device-permission"]
    type_plan(own, look(own))
    assert own.load()
    assert look(own).report["verdict"] == "gpu"


def test_devices_that_only_the_service_may_open_are_no_fault(server):
    own = server(NEW)
    own.machine.type(NODES_FOR_VIDEO)
    own.write_unit("SupplementaryGroups=video")
    assert (check_as_user(own).report["verdict"], check_as_user(own).errors) == ("unknown", [])
    assert check(own).report["verdict"] == "gpu"


@pytest.mark.parametrize("look", [check, check_as_user])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('Environment="A=b c" "CUDA_VISIBLE_DEVICES=-1"', "devices-hidden"),
        ("Environment=OLLAMA_LLM_LIBRARY=cuda", "override-wrong"),
    ],
)
def test_a_variable_of_a_drop_in_is_mended_by_another(server, look, line, cause):
    own = server(NEW)
    own.write_unit()
    own.machine.type(f"mkdir {UNIT}.d && printf '%s\\n' '[Service]' '{line}' > {UNIT}.d/override.conf")
    own.start_unit()
    assert not own.load()
    assert look(own).errors == [cause]
    assert f"{UNIT}.d/override.conf" in json.dumps(look(own).report["findings"][0]["evidence"])
    type_plan(own, look(own))
    assert own.load()
    assert look(own).report["verdict"] == "gpu"


def test_the_shells_variables_do_not_reach_a_service(server):
    own = server(NEW)
    own.write_unit()
    own.machine.type("export CUDA_VISIBLE_DEVICES=-1")
    own.start_unit()
    assert own.load()
    for result in (check(own), check_as_user(own)):
        assert (result.report["verdict"], ids(result)) == ("gpu", ["setting-ignored"])
    assert "sudo gpuwhy ollama" in json.dumps(check_as_user(own).report["checks"])


def test_a_backend_that_its_user_may_not_read(server):
    own = server(NEW)
    own.write_unit()
    own.machine.type("chmod 700 $APP/lib/ollama/cuda_v13")
    own.start_unit()
    assert not own.load()
    assert check_as_user(own).report["verdict"] != "gpu"
    assert check(own).errors == ["library-broken"]
    type_plan(own, check(own))
    assert own.load()


@pytest.mark.slow
@GENERATIONS
@pytest.mark.parametrize(("log", "idle"), [("> server.log 2>&1", "cpu"), ("> >(cat > server.log) 2>&1", "unknown")])
def test_a_server_that_started_before_the_driver(server, build, log, idle):
    own = server(build)
    own.machine.type("mkdir away && mv /usr/lib/x86_64-linux-gnu/libcuda.so* away")
    own.start(log=log)
    own.machine.type("sleep 0.3 && mv away/* /usr/lib/x86_64-linux-gnu")
    assert (check(own).report["verdict"], ids(check(own))) == (idle, ["restart-needed"])
    assert not own.load()
    assert check(own).errors == ["restart-needed"]
    own.start(log=log)
    assert own.load()
    assert check(own).errors == []


@pytest.mark.slow
@GENERATIONS
@pytest.mark.parametrize(
    ("layers", "cause", "verdict"), [(0, "gpu-not-requested", "cpu"), (1, "partly-offloaded", "gpu")]
)
@pytest.mark.parametrize("in_modelfile", [True, False])
def test_a_number_of_layers_that_was_asked_for(server, build, layers, cause, verdict, in_modelfile):
    own = server(build)
    own.start()
    assert bool(layers) == (own.load(f"num_gpu {layers}") if in_modelfile else own.load(num_gpu=layers))
    result = check(own)
    assert (result.report["verdict"], ids(result)) == (verdict, [cause])
    assert ("Modelfile" in result.report["findings"][0]["evidence"][0]) == in_modelfile


@pytest.mark.slow
@GENERATIONS
def test_a_context_that_does_not_fit_is_shortened(server, build):
    own = server(build, gpus="Small:8.6:2048")
    own.write_unit("Environment=OLLAMA_CONTEXT_LENGTH=600000")
    own.machine.type(f"echo 'Environment=\"GPUSIM_GPUS=Small:8.6:2048\"' >> {UNIT}")
    own.start_unit()
    own.load()
    (finding,) = check(own).report["findings"]
    assert (finding["id"], "600000 tokens" in str(finding["evidence"])) == ("partly-offloaded", True)
    own.machine.type(finding["fix"]["steps"][0]["command"])
    own.start_unit()
    assert own.load()
    assert ids(check(own)) == []


def test_the_driver_confirms_a_model_and_watch_follows_its_runner(server):
    own = server(NEW)
    own.start()
    assert own.load()
    assert "says that it has" in check(own).report["headline"]
    own.list_runner()
    assert check(own).report["headline"] == "Ollama 0.17.0 has tiny:latest on the GPU"
    assert 'all on the GPU"' in json.dumps(check_as_user(own).report["checks"])
    assert own.machine.gpuwhy("watch ollama --duration 1s")["verdict"] == "used"
    report = own.machine.run("-- ollama list")
    assert (report["verdict"], "gpuwhy watch ollama" in report["err"]) == ("unknown", True)
    assert "`gpuwhy ollama`" in own.machine.gpuwhy()["headline"]


def test_a_server_that_hangs(server):
    own = server(NEW)
    own.start()
    own.machine.type("kill -STOP $SERVER")
    result = check(own)
    assert (result.report["status"], ids(result)) == (3, ["server-unseen"])


def test_the_journal_has_the_variables_that_a_service_started_with(server):
    """No journald runs here, so a script gives the server's real log in its place."""
    own = server(NEW)
    own.write_unit("Environment=CUDA_VISIBLE_DEVICES=-1")
    own.start_unit()
    own.machine.type("sleep 0.3")
    own.write_unit()
    assert (check_as_user(own).report["verdict"], ids(check_as_user(own))) == ("unknown", ["restart-needed"])
    own.machine.type("""printf '#!/bin/sh\\ncat %s\\n' $PWD/server.log > /usr/local/bin/journalctl""")
    own.machine.type("chmod +x /usr/local/bin/journalctl")
    assert check_as_user(own).errors == ["devices-hidden"]


def test_another_users_server_is_not_guessed_at_and_its_libraries_never_run_as_root(server):
    own = server(NEW)
    note_user = '__attribute__((constructor)) void note(void) { system("id -un >> users"); }'
    own.machine.type(f"mkdir own && echo '{note_user}' | gcc -w -shared -fPIC -xc - -o own/libcuda.so.1")
    own.machine.type("touch users && chmod 666 users")
    own.start(f"{as_user('ollama')} LD_LIBRARY_PATH=$PWD/own")
    own.machine.type(": > users")
    assert (check_as_user(own).report["verdict"], ids(check_as_user(own))) == ("unknown", ["server-unseen"])
    assert check(own).report["verdict"] != "gpu"
    assert set(own.machine.work("users").read_text().split()) == {"ollama"}
