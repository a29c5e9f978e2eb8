"""Puts gpuwhy and other diagnostic tools through the same set-ups, on the simulated driver and without a network.

With GPUWHY_OUTPUTS=FOLDER, all that they print is saved there, so that the scoring can be read against it.
"""

import os
import re
import shlex
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpulab.doctor_scenarios import HEALTHY, JAX, OLD_CARD, SCENARIOS, TENSORFLOW, TORCH, Setup
from gpulab.environments import HOME, build_unless_current, interpreter, one_at_a_time, run
from gpulab.machine import BINARY, Machine, runtime_variables


@dataclass(frozen=True)
class Tool:
    """`releases` have the frameworks that it claims, and `alarm` matches a line by which it calls a set-up broken.

    Each of `commands` is run, and all their output counts. It could notice those in `spared` only by running a kernel,
    which the simulated driver cannot, so it is not tried on them.
    """

    name: str
    version: str
    commands: tuple[str, ...]
    releases: tuple[str, ...]
    alarm: str
    is_crate: bool = False
    spared: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".strip()


# A mere warning counts as an alarm for gpuwhy alone. The others may miss nvcc, or a framework, freely.
TOOLS = [
    Tool("gpuwhy", "", ("check",), (TORCH, TENSORFLOW, JAX), r"^(error|warning)\["),
    Tool("env-doctor", "0.3.5", ("check",), (TORCH, TENSORFLOW, JAX), r"❌(?!.*is NOT installed)"),
    Tool("cuda-doctor", "0.2.0", ("diagnose --verbose",), (TORCH,), r"✗|Status: (DEGRADED|BROKEN)"),
    # Its other commands need the network. A failure in `device_operations` is the simulator's, and no alarm.
    Tool(
        "torch-check",
        "0.1.3",
        ("inspect", "verify"),
        (TORCH,),
        r"^fail(?!.*device_operations)",
        is_crate=True,
        spared=(OLD_CARD.name,),
    ),
]


@dataclass(frozen=True)
class Result:
    """`evidence` is the lines that name the fault, or on a healthy set-up those that raise an alarm."""

    tool: Tool
    release: str
    setup: Setup
    evidence: list[str]
    seconds: float
    megabytes: float


@one_at_a_time()
def download(tool: Tool) -> Path:
    """The tool with its dependencies, in a folder of its own."""
    folder, requirement = HOME / "doctors" / tool.name, f"{tool.name}=={tool.version}"
    if tool.is_crate:
        build = ("cargo", "install", "-q", "--locked", "--root", folder, f"{tool.name}@{tool.version}")
        return build_unless_current(folder, requirement, lambda: run(*build))
    install = ("uv", "pip", "install", "-q", "--compile-bytecode", "--python", interpreter("3.12"), "--target", folder)
    return build_unless_current(folder, requirement, lambda: run(*install, requirement))


@contextmanager
def installed(opened: Machine, tool: Tool) -> Iterator[str]:
    """Gives what starts the tool. Those in Python import the framework, so they join the environment's path."""
    if not tool.version:
        yield shlex.quote(str(BINARY))
        return
    folder = download(tool)
    if tool.is_crate:
        yield f"env COLUMNS=1000 {runtime_variables()} {shlex.quote(str(folder / 'bin' / tool.name))}"
        return
    opened.type(f"echo {shlex.quote(str(folder))} > $SITE/doctor.pth")
    # Wide enough that no sentence is broken over lines.
    yield f"env COLUMNS=1000 {runtime_variables()} python {shlex.quote(str(folder / 'bin' / tool.name))}"
    opened.type("rm $SITE/doctor.pth")


def consult(opened: Machine, tool: Tool) -> tuple[str, float, float]:
    """All that the tool prints, the seconds that it takes, and the megabytes of its largest process."""
    printed, peak = "", 0
    with installed(opened, tool) as program:
        start = time.perf_counter()
        for command in tool.commands:
            printed += opened.attempt(f"/usr/bin/time -q -f %M -o peak {program} {command} 2>&1")[1]
            peak = max(peak, int((opened.scratch / "peak").read_text()))
        seconds = time.perf_counter() - start
    return printed, seconds, peak / 1024


def evidence(tool: Tool, setup: Setup, printed: str, when_healthy: str) -> list[str]:
    """A line that the tool also prints for the healthy set-up names no cause."""
    lines = [line.strip() for line in printed.splitlines()]
    if not setup.cause:
        return [line for line in lines if re.search(tool.alarm, line)]
    usual = {line.strip() for line in when_healthy.splitlines()}
    return [line for line in lines if line not in usual and re.search(setup.cause, line, re.IGNORECASE)]


def save(result: Result, printed: str) -> None:
    if folder := os.environ.get("GPUWHY_OUTPUTS"):
        name = re.sub(r"[^\w.]+", "-", f"{result.release} {result.setup.name} {result.tool.name}")
        counted = "".join(f"counted: {line}\n" for line in result.evidence)
        Path(folder).mkdir(parents=True, exist_ok=True)
        (Path(folder) / f"{name}.txt").write_text(f"{printed}\n{counted}")


def measure(release: str) -> Iterator[Result]:
    when_healthy: dict[Tool, str] = {}
    for setup in SCENARIOS[release]:
        print(f"{release}: {setup.name}", file=sys.stderr)
        with setup.on(release) as opened:
            if not setup.cause and opened.ask()["verdict"] != "gpu":
                raise RuntimeError(f"{release} does not reach the GPU when {setup.name}")
            for tool in (tool for tool in TOOLS if release in tool.releases and setup.name not in tool.spared):
                printed, seconds, megabytes = consult(opened, tool)
                if setup is HEALTHY:
                    when_healthy[tool] = printed
                found = evidence(tool, setup, printed, when_healthy[tool])
                result = Result(tool, release, setup, found, seconds, megabytes)
                save(result, printed)
                yield result


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


def share(results: list[Result]) -> str:
    return f"{sum(bool(result.evidence) for result in results)} of {len(results)}"


def print_totals(results: list[Result]) -> None:
    heading("Tool", "Root causes named", "With PyTorch", "False alarms", "Median time", "Peak memory")
    for tool in TOOLS:
        own = [result for result in results if result.tool is tool]
        faults = [result for result in own if result.setup.cause]
        row(
            tool.title,
            share(faults),
            share([result for result in faults if result.release == TORCH]),
            share([result for result in own if not result.setup.cause]),
            f"{statistics.median(result.seconds for result in own):.2f} s",
            f"{max(result.megabytes for result in own):.0f} MB",
        )


def print_scenarios(results: list[Result]) -> None:
    heading("Environment", "Set-up", *(tool.name for tool in TOOLS))
    for release, setups in SCENARIOS.items():
        for setup in setups:
            words = ("missed", "named") if setup.cause else ("quiet", "false alarm")
            own = [result for result in results if result.release == release and result.setup is setup]
            cells = {result.tool: words[bool(result.evidence)] for result in own}
            row(release, setup.name, *(cells.get(tool, "not tried") for tool in TOOLS))


if __name__ == "__main__":
    measured = [result for name in SCENARIOS for result in measure(name)]
    print_totals(measured)
    print()
    print_scenarios(measured)
