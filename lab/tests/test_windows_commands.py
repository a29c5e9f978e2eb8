"""The commands besides `check`, under wine."""

import json
import subprocess
import zipfile

import pytest

from gpulab.windows_environments import dlls, powershell

JOB = """
import ctypes, os, sys, time
ctypes.CDLL("nvcuda.dll").cuInit(0)
with open(os.environ["GPUSIM_PROCESSES"], "a") as file:
    file.write(f"{os.getpid()} 0 500 {sys.argv[1]}\\n")
time.sleep(float(sys.argv[2]))
"""
AWKWARD = "it's a&b (100%) ^x $y"


@pytest.fixture
def jobs(windows):
    machine = windows("bare", processes="C:/work/processes")
    machine.write("work/job.py", JOB)
    return machine


def test_run_gives_each_verdict(jobs):
    used = jobs.run("-- python job.py 90 2")
    assert (used["verdict"], used["processes"][0]["program"], used["gpus"][0]["peak_memory"]) == (
        "used",
        "python.exe",
        None,
    )
    assert "WDDM" in used["err"]
    assert jobs.run("-- python job.py 0 2")["verdict"] == "idle"
    assert jobs.run('-- python -c "import time; time.sleep(1)"')["verdict"] == "unused"


def test_run_follows_a_batch_file_and_a_virtual_environment(jobs):
    jobs.type("python -m venv --without-pip .venv")
    jobs.write("work/train.bat", "@.venv\\Scripts\\python.exe job.py 90 2\r\n")
    assert jobs.run("-- train")["verdict"] == "used"


def test_run_leaves_the_job_its_output_and_its_code(jobs):
    jobs.write(
        "work/fail.py", "import sys; print(sys.argv[1]); sys.exit('RuntimeError: CUDA error: invalid device ordinal')"
    )
    failed = jobs.run(r'-- python fail.py "a\b c"')
    assert (failed["status"], failed["out"], failed["findings"][0]["id"]) == (1, "a\\b c\n", "device-index-invalid")
    assert failed["command"] == "python fail.py ..." and "invalid device ordinal" in failed["err"]
    assert jobs.run("-- python fail.py x 2> errors.txt")["findings"][0]["id"] == "device-index-invalid"
    assert jobs.run('-- python -c "import os; os._exit(70000)"')["status"] == 70000
    assert jobs.run("-- no-such-program")["status"] == 127


def test_run_stops_a_job_and_refuses_to_trace(jobs):
    stopped = jobs.run('--require-gpu=2s -- python -c "import time; time.sleep(200)"')
    assert (stopped["status"], stopped["verdict"]) == (1, "unused")
    refused = jobs.run("--trace -- python -c \"open('started', 'w')\"")
    assert refused["status"] == 2 and "not available on Windows" in refused["err"]
    assert not jobs.path("work/started").exists()


@pytest.mark.slow
def test_run_and_test_on_a_real_framework(windows):
    machine = windows("torch")
    machine.write("work/train.py", "import torch; print(torch.ones(2).add(1).sum().item())")
    report = machine.run("--placement -- python train.py")
    assert (report["out"], report["findings"][0]["id"]) == ("4.0\n", "cpu-only-build")
    assert {row["device"] for row in report["placement"]} == {"CPU:0"}
    assert r"C:\env\python.exe -m pip" in report["findings"][0]["fix"]["steps"][0]["command"]
    tested = machine.gpuwhy("test --framework torch")
    assert tested["status"] == 1 and "cpu-only-build" in json.dumps(tested["findings"])
    assert '"right": true' in json.dumps(tested["frameworks"])


def test_watch_devices_and_a_running_python(windows):
    machine = windows("ort1.23", processes="C:/work/processes")
    machine.type("python -m venv --without-pip --system-site-packages .venv")
    machine.write("work/job.py", "import onnxruntime\n" + JOB)
    machine.write("work/start.py", START)
    pid = int(machine.type("python start.py"))
    assert machine.gpuwhy(f"watch {pid} --duration 2s")["verdict"] == "used"
    assert "WDDM" in machine.type("gpuwhy devices")
    running = machine.gpuwhy(f"--pid {pid}")
    assert running["python"] == "C:/work/.venv/Scripts/python.exe"
    assert "CUDA_VISIBLE_DEVICES=-1" in running["findings"][0]["summary"]


START = r"""
import os, subprocess as s, time
job = s.Popen(r".venv\Scripts\python.exe job.py 90 60", env=dict(os.environ, CUDA_VISIBLE_DEVICES="-1"),
              stdin=s.DEVNULL, stdout=s.DEVNULL, stderr=s.DEVNULL)
while not os.path.exists("processes"):
    time.sleep(0.1)
print(job.pid)
"""


def test_a_python_that_hangs_is_given_up(windows):
    machine = windows("bare")
    machine.write("env/Lib/site-packages/sitecustomize.py", "import time; time.sleep(200)")
    assert "did not finish within 2 seconds" in str(machine.gpuwhy("--timeout 2")["findings"])
    assert "python" not in machine.type("tasklist") + machine.type("wmic process get name")


def test_envs_knows_the_launcher_and_condas_layout(windows):
    machine = windows("bare")
    for folder in ("Python312", r"users\root\miniconda3\envs\ml", r"work\.venv"):
        machine.type(rf"python -m venv --without-pip C:\{folder}")
    key = r"HKCU\Software\Python\PythonCore\3.12\InstallPath"
    machine.type(rf"reg add {key} /f /v ExecutablePath /d C:\Python312\Scripts\python.exe")
    machine.write("users/root/.conda/environments.txt", "C:\\env\r\n")
    machine.write("users/root/AppData/Local/Microsoft/WindowsApps/python.exe", "")
    machine.type(r"set PATH=%LOCALAPPDATA%\Microsoft\WindowsApps;C:\bin;C:\windows\system32")
    assert {one["python"]: one["kinds"] for one in machine.gpuwhy("envs")["environments"]} == {
        "C:/work/.venv/Scripts/python.exe": ["venv"],
        "C:/users/root/miniconda3/envs/ml/Scripts/python.exe": ["conda"],
        "C:/env/python.exe": ["conda"],
        "C:/Python312/Scripts/python.exe": ["py launcher"],
    }
    assert machine.gpuwhy("--python ml")["python"].endswith("envs/ml/Scripts/python.exe")
    machine.type("cd ..")
    assert machine.gpuwhy()["python"] == "C:/Python312/Scripts/python.exe"


def stock(machine, package, version, names):
    """A wheel under one of NVIDIA's names, with empty DLLs."""
    stem = f"nvidia_{package}_cu11-{version}"
    with zipfile.ZipFile(machine.path(f"wheels/{stem}-py3-none-win_amd64.whl"), "w") as wheel:
        for name in names:
            wheel.write(machine.path("wheels/empty.dll"), f"nvidia/{package}/bin/{name}.dll")
        wheel.writestr(
            f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: nvidia-{package}-cu11\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-win_amd64\n"
        )
        wheel.writestr(f"{stem}.dist-info/RECORD", "")


@pytest.mark.slow
def test_fix_installs_and_is_undone(windows):
    machine = windows("tf2.10")
    machine.dll("wheels/empty.dll")
    stock(machine, "cuda_runtime", "11.8", ["cudart64_110"])
    stock(machine, "cublas", "11.11", ["cublas64_11", "cublasLt64_11"])
    stock(machine, "cudnn", "8.9.5", ["cudnn64_8"])
    for name, number in [("cufft", 10), ("curand", 10), ("cusolver", 11), ("cusparse", 11)]:
        stock(machine, name, "11", [f"{name}64_{number}"])
    machine.type(r"set PIP_NO_INDEX=1")
    machine.type(r"set PIP_FIND_LINKS=C:\wheels")
    site = machine.path("env/Lib/site-packages")
    before = sorted(path.name for path in site.iterdir())
    fixed = machine.gpuwhy("fix --yes")
    assert (fixed["verdict"], [step["kind"] for step in fixed["applied"]]) == ("gpu", ["install", "write"])
    assert machine.ask()["verdict"] == "gpu"
    assert machine.gpuwhy("fix --undo")["undone"]["lost"] == []
    assert sorted(path.name for path in site.iterdir()) == before
    assert not machine.path("env/.gpuwhy").exists()


def test_a_snapshot_names_nobody(windows):
    machine = windows("ort1.23")
    machine.type("set COMPUTERNAME=BOX-17")
    machine.type(r"set USERPROFILE=C:\Users\account 17")
    machine.place("users/account 17/Downloads/cudnn/bin", *dlls("cuda12"))
    machine.type(r'set "PATH=%PATH%;c:\users\ACCOUN~1\bin;\\box-17\share"')
    text = machine.type("gpuwhy snapshot")
    assert "~/Downloads/cudnn/bin" in text
    assert "accoun" not in text.lower() and "box-17" not in text.lower()


def awkward_plan(windows):
    machine = windows("ort1.23")
    machine.place(f"{AWKWARD}/bin", *dlls("cuda12"))
    machine.write("env/Lib/site-packages/mine.pth", f"import os; os.environ['CUDA_PATH'] = {'C:/' + AWKWARD!r}\n")
    return machine


def test_cmd_takes_awkward_names_as_text(windows):
    machine = awkward_plan(windows)
    plan = machine.gpuwhy()["plan"]
    machine.type(plan["steps"][0]["command"])
    assert machine.gpuwhy()["verdict"] == "gpu"
    machine.path("env/Lib/site-packages/gpuwhy-dlls.pth").unlink()
    machine.type(plan["otherwise"][0]["command"])
    assert machine.gpuwhy()["verdict"] == "gpu"


def test_powershell_takes_awkward_names_as_text(windows, tmp_path):
    machine = awkward_plan(windows)
    source = (
        '#include <process.h>\nint main(void) { return _spawnl(_P_WAIT, "C:/bin/gpuwhy.exe", "x", "--json", 0LL); }'
    )
    compiler = ["x86_64-w64-mingw32-gcc", "-o", machine.path("bin/powershell.exe"), "-xc", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)
    report = json.loads(machine.attempt(r"C:\bin\powershell.exe")[1])
    assert report["shell"] == "powershell"
    (hook,), (prepend,) = report["plan"]["steps"], report["plan"]["otherwise"]
    script = f"{hook['command'].replace('C:', str(tmp_path), 1)}\n{prepend['command']}\n$env:PATH"
    (tmp_path / "env/Lib/site-packages").mkdir(parents=True)
    (tmp_path / "fix.ps1").write_text(script)
    variables = {"PATH": "/usr/bin", "HOME": str(tmp_path), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    path = subprocess.check_output(["unshare", "--net", powershell(), tmp_path / "fix.ps1"], env=variables, text=True)
    assert path.startswith(prepend["folders"][0].replace("/", "\\") + ";")
    assert (tmp_path / "env/Lib/site-packages/gpuwhy-dlls.pth").read_text() == hook["text"]
