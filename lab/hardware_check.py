"""Compares gpuwhy with the frameworks, and the simulated driver with the real one, on a machine with a GPU.

    python3 lab/hardware_check.py GPUWHY OUT [--python PYTHON]

It needs no root, network or compiler, and changes none of the GPU's settings. In OUT, each NAME.json is a snapshot
and NAME.answers is what the frameworks said; the tests replay any such pair in a folder under
crates/gpuwhy/tests/fixtures. Each NAME.samples is what NVML said during a job, and the reports of `run` and `test`
are kept beside them.
The exit status is 1 if anything differs.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

ORACLE = Path(__file__).resolve().with_name("oracle.py")

JOBS = ORACLE.with_name("hardware_jobs.py")

# Those that the oracle can ask. The report also has their add-ons.
FRAMEWORKS = ("tensorflow", "torch", "jax", "keras", "onnxruntime", "cupy")

SITUATIONS = {"plain": {}, "hidden": {"CUDA_VISIBLE_DEVICES": "-1"}}

# What the simulator answers for each CUDA_VISIBLE_DEVICES: the result of cuInit, and the number of GPUs.
# The lab runs this script on the simulator, which keeps the table true.
SIMULATED = {
    "0": [0, 1],
    "": [100, 0],
    "-1": [100, 0],
    "99": [100, 0],
    "none": [100, 0],
    "0,99": [0, 1],
    "99,0": [100, 0],
    "0,0": [101, 0],
    "{uuid}": [0, 1],
    "{uuid:.12}": [0, 1],
}

# The verdict and the causes for each way of the job `trains`, by samples alone and with a trace.
TRAININGS = {
    "fed": (["used"], ["used"]),
    "slow-to-start": (["used"], ["used"]),
    "starved": (["used", "workload-too-small"], ["used", "input-starved"]),
    "small": (["used", "workload-too-small"], ["used", "workload-too-small"]),
    "moved": (["idle", "gpu-idle"], ["idle", "gpu-idle"]),
}

ASK_DRIVER = """
import ctypes
cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
result = cuda.cuInit(0)
cuda.cuDeviceGetCount(ctypes.byref(count))
print([result, count.value])
"""


# The name that `nvidia-smi -q -x` gives each answer of the driver's, where gpuwhy tells them apart.
RECOVERIES = {"None": "none", "Reset": "reset", "Reboot": "restart", "Drain and Reset": "reset-when-free"}
SLOWDOWNS = ("hw_slowdown", "hw_thermal_slowdown", "hw_power_brake_slowdown", "sw_thermal_slowdown")


def figure(gpu: ElementTree.Element, *paths: str) -> int | None:
    """The first of these figures in the XML of nvidia-smi, whose names differ between drivers. "N/A" is None."""
    found = (re.match(r"\d+", gpu.findtext(path, "")) for path in paths)
    return next((int(number[0]) for number in found if number), None)


class Check:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.differences = 0
        self.sampler = [options.gpuwhy, "--sample-gpus-in-this-process"]
        # Importing TensorFlow or JAX can probe a cloud's metadata address, so the network goes where that is allowed.
        self.offline = self.unshare("-rn")

    def unshare(self, *flags: str) -> list[str]:
        return ["unshare", *flags] if shutil.which("unshare") and self.run(["unshare", *flags, "echo"], {}) else []

    def run(self, command: list[str], variables: dict[str, str]) -> str:
        result = subprocess.run(command, env={**os.environ, **variables}, stdout=subprocess.PIPE, timeout=600)
        return result.stdout.decode(errors="replace")

    def gpuwhy(self, *arguments: str, variables: dict[str, str]) -> Any:
        return json.loads(self.run([self.options.gpuwhy, *arguments, "--json", "--timeout", "60"], variables))

    def same(self, what: str, ours: object, real: object) -> None:
        self.differences += ours != real
        print(f"ok       {what}: {real}" if ours == real else f"DIFFERS  {what}: {ours}, but really {real}")

    def devices(self) -> str:
        """Gives the UUID of the first GPU."""
        found = self.gpuwhy("devices", variables={})
        query = ["nvidia-smi", "--query-gpu=index,uuid,name,driver_version", "--format=csv,noheader"]
        listed = [device for device in found["devices"] if device["smi_index"] is not None]
        ours = [f"{gpu['smi_index']}, {gpu['uuid']}, {gpu['name']}, {found['driver']}" for gpu in listed]
        self.same("devices against nvidia-smi", ours, self.run(query, {}).splitlines())
        return str(listed[0]["uuid"]) if listed else ""

    def first_gpu(self, name: str) -> ElementTree.Element:
        """All that nvidia-smi says of it, which is kept."""
        text = self.run(["nvidia-smi", "-q", "-x", "-i", "0"], {})
        (self.options.out / f"{self.options.name}-{name}.xml").write_text(text)
        return ElementTree.fromstring(text).findall("gpu")[0]

    def health(self) -> None:
        gpu, flags = self.first_gpu("idle"), {"Yes": True, "No": False}
        snapshot = json.loads(self.run([self.options.gpuwhy, "snapshot"], {}))
        ours = snapshot["facts"]["driver"]["nvml"]["value"]["gpus"][0]["health"]
        counts = [figure(one, ".") for one in gpu.findall("ecc_errors/volatile/*") if "uncorrectable" in one.tag]
        known = [count for count in counts if count is not None]
        self.same("uncorrected errors of its memory", ours["uncorrected_errors"], sum(known) if known else None)
        failed = flags.get(gpu.findtext("remapped_rows/remapped_row_failure", ""))
        self.same("a failed remapping", ours["repair_failed"], failed)
        self.same("its recovery action", ours["recovery"], RECOVERIES.get(gpu.findtext("gpu_recovery_action", "")))

    def under_load(self) -> None:
        """Holds one sample of a busy GPU, and the findings of `run`, against nvidia-smi."""
        work = [*self.offline, sys.executable, str(JOBS), "busy"]
        with subprocess.Popen(work), subprocess.Popen(self.sampler, stdout=subprocess.PIPE) as sampler:
            samples = (json.loads(line)["Ok"]["gpus"][0] for line in islice(sampler.stdout or [], 60))
            ours = next((sample for sample in samples if sample["readings"]), None)
            gpu = self.first_gpu("busy")
            sampler.kill()
        self.same("a busy GPU has readings", ours is not None, True)
        if ours is None:
            return
        limits = ("gpu_power_readings/current_power_limit", "power_readings/enforced_power_limit")
        self.same("its power limit", ours["readings"]["power_limit"], figure(gpu, *limits))
        self.same("its default limit", ours["ratings"]["power_limit"], figure(gpu, "*/default_power_limit"))
        self.same("its highest clock", ours["ratings"]["clock"], figure(gpu, "max_clocks/sm_clock"))
        self.same("its PCIe lanes", ours["readings"]["lanes"], figure(gpu, ".//current_link_width"))
        self.same("those of its slot", ours["ratings"]["lanes_in_slot"], figure(gpu, ".//max_link_width"))
        slowed = any(one.tag.endswith(SLOWDOWNS) and one.text == "Active" for one in gpu.iter())
        self.same("slowed by heat or a brake", bool((ours["readings"]["clock_reasons"] or 0) & 0xE8), slowed)

    def simulator(self, uuid: str) -> None:
        for pattern, simulated in SIMULATED.items():
            variables = {"CUDA_VISIBLE_DEVICES": pattern.format(uuid=uuid)}
            real = json.loads(self.run([sys.executable, "-c", ASK_DRIVER], variables) or "[null, null]")
            self.same(f"the simulator with CUDA_VISIBLE_DEVICES={pattern}", simulated, real)
            visible = sum(device["visible"] for device in self.gpuwhy("devices", variables=variables)["devices"])
            self.same(f"visible devices with CUDA_VISIBLE_DEVICES={pattern}", visible, real[1])

    def ask(self, framework: str, python: str, variables: dict[str, str]) -> dict[str, Any]:
        output = self.run([*self.offline, python, "-B", str(ORACLE), framework, self.options.depth], variables)
        lines = [line for line in output.splitlines() if line.startswith("oracle: ")]
        return dict(json.loads(lines[-1][len("oracle: ") :]))

    def frameworks(self, situation: str, variables: dict[str, str]) -> None:
        python = ("--python", self.options.python)
        report, answers = self.gpuwhy("check", *python, variables=variables), {}
        self.same(f"{situation}: frameworks found", bool(report["frameworks"]), True)
        for ours in (one for one in report["frameworks"] if one["name"] in FRAMEWORKS):
            answer = self.ask(ours["name"], report["python"], variables)
            answers[ours["name"]] = {field: answer[field] for field in ("lists_gpu", "verdict")}
            for field, real in answers[ours["name"]].items():
                self.same(f"{situation}: {field} of {ours['name']} {answer.get('error', '')}", ours[field], real)
        stem = f"{self.options.out}/{self.options.name}-{situation}"
        self.gpuwhy("snapshot", "-o", f"{stem}.json", *python, variables=variables)
        Path(f"{stem}.answers").write_text(json.dumps(answers, indent=2) + "\n")

    def job(self, name: str, flags: str, *command: object, around: list[str] | None = None) -> Any:
        """The report of `run`, which is kept, with the job's last word as `said`."""
        report = self.options.out / f"{self.options.name}-run-{name}.json"
        ours = [self.options.gpuwhy, "run", "--report", str(report), *flags.split(), "--", *map(str, command)]
        with report.with_suffix(".samples").open("w") as samples:
            sampler = subprocess.Popen(self.sampler, stdout=samples)
            try:
                said = self.run([*(around or self.offline), *ours], {}).split() or ["nan"]
            finally:
                sampler.kill()
                sampler.wait()
        found = json.loads(report.read_text())
        return {**found, "said": said[-1], "trace": found["trace"] or {"kernels": 0, "top_kernels": []}}

    def driver_jobs(self) -> None:
        def job(name: str, flags: str = "", around: list[str] | None = None) -> Any:
            label = name + flags.replace("--", "-") + ("-namespace" if around else "")
            return self.job(label, flags, sys.executable, JOBS, name, around=around)

        self.same("a job that only holds a context", job("idle")["verdict"], "idle")
        listing = job("lists")
        self.same(f"a job that only starts the driver, and maps {listing['said']} bytes", listing["verdict"], "unused")
        self.same("a job that only takes and frees memory", job("frees")["verdict"], "idle")
        self.same("a job that works a little", job("light")["verdict"], "used")
        early = job("early")["verdict"]
        self.same(f"a job that works a little, and only at first, is {early}", early in ("used", "unknown"), True)
        self.same("the same job with a trace", job("early", "--trace")["verdict"], "used")
        self.same("a job that works and keeps freeing memory", job("churns")["verdict"], "used")
        self.same("a job that launches kernels", job("busy")["verdict"], "used")
        self.under_load()
        if self.options.provoke_xid:
            causes = [finding["id"] for finding in job("faults")["findings"]]
            self.same("a kernel that writes to address 0 gives an Xid", "gpu-xid" in causes, True)
        around = self.unshare("-rnpf", "--mount-proc")
        inside = job("busy", around=around)["verdict"] if around else "not tried, for want of namespaces"
        self.same(f"in a PID namespace it is {inside}, and not taken for unused", inside in ("idle", "unused"), False)
        plain, traced = job("tiny"), job("tiny", "--trace")
        self.same(f"kernels traced {traced['coverage']['missing']}", traced["trace"]["kernels"], 20_000)
        print(
            f"measured tiny kernels take {float(traced['said']) / float(plain['said']):.2f} times as long when traced"
        )
        self.same("kernels traced before a kill", job("killed", "--trace")["trace"]["kernels"], 20_000)
        forked = job("forks", "--trace")
        self.same("kernels and status after a fork", (forked["trace"]["kernels"], forked["said"]), (20_000, "0"))
        growth = float(job("replays", "--trace")["said"]) - float(job("replays")["said"])
        self.same(f"replaying a graph takes {growth:.0f} MiB more when traced, which is under 100", growth < 100, True)

    def framework_jobs(self) -> None:
        command = [*self.offline, self.options.gpuwhy, "test", "--json", "--python", self.options.python]
        output = self.run(command, {})
        (self.options.out / f"{self.options.name}-test.json").write_text(output)
        trial, python = (
            json.loads(output),
            self.gpuwhy("check", "--python", self.options.python, variables={})["python"],
        )
        self.same(f"gpuwhy test {[one['summary'] for one in trial['findings']]}", trial["verdict"], "gpu")
        for name in (one["name"] for one in trial["frameworks"] if one["name"] in ("tensorflow", "torch", "jax")):
            # Not the oracle's own way out, which would skip the last flush of the trace.
            work = f"import runpy; runpy.run_path({str(ORACLE)!r})['FRAMEWORKS'][{name!r}]('work')"
            traced = self.job(f"{name}-trace", "--trace", python, "-c", work)
            names = [kernel["name"][:60] for kernel in traced["trace"]["top_kernels"]]
            self.same(f"{name}: injected {traced['coverage']['missing']}", traced["trace"]["kernels"] > 0, True)
            self.same(f"{name}: cuDNN by its kernels' names {names}", traced["cudnn"], "used")
            placed = self.job(f"{name}-placement", "--placement", python, "-c", work)
            self.same(f"{name}: cuDNN by its log", placed["cudnn"], "used")
            self.same(f"{name}: placed on the GPU", "GPU:0" in [row["device"] for row in placed["placement"]], True)
            profiled = self.job(f"{name}-profiled", "--trace", python, JOBS, "profiled", name)
            self.same(f"{name}: its own profiler still records", float(profiled["said"]) > 0, True)
            if name == "torch":
                self.trainings(python)

    def trainings(self, python: str) -> None:
        for way, expected in TRAININGS.items():
            for flags, real in zip(("", "--trace"), expected):
                report = self.job(way + flags[1:], flags, python, JOBS, "trains", way)
                ours = [report["verdict"], *(finding["id"] for finding in report["findings"])]
                self.same(f"a network that is {way} {flags}", ours, real)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("gpuwhy", help="the release binary")
    parser.add_argument("out", type=Path, help="the folder for the recordings")
    parser.add_argument("--python", default=sys.executable, help="the Python that has the frameworks")
    parser.add_argument("--name", default="machine", help="how the recordings' names start")
    parser.add_argument("--depth", choices=["work", "list"], default="work", help="`list` runs no kernel")
    parser.add_argument("--no-jobs", action="store_true", help="leave out `run` and `test`")
    parser.add_argument(
        "--provoke-xid",
        action="store_true",
        help="also crash a kernel, which a machine's monitoring may take for a fault",
    )
    options = parser.parse_args()
    for program in (options.gpuwhy, "nvidia-smi"):
        if not shutil.which(program):
            parser.error(f"{program} is not a program here; this check needs gpuwhy and an NVIDIA driver")
    options.out.mkdir(parents=True, exist_ok=True)
    check = Check(options)
    check.simulator(check.devices())
    check.health()
    for situation, variables in SITUATIONS.items():
        check.frameworks(situation, variables)
    if not options.no_jobs:
        check.driver_jobs()
        if options.depth == "work":
            check.framework_jobs()
    print(f"{check.differences} differences")
    return int(check.differences > 0)


if __name__ == "__main__":
    sys.exit(main())
