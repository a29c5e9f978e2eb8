"""Times a check of Ollama and of llama.cpp on the simulated driver, and exits 1 if the target is missed."""

import statistics
import sys

from gpulab.benchmark_check import megabytes, seconds
from gpulab.machine import Machine
from gpulab.ollama import PREFIX, Server, installed

LONGEST = 0.1


def measure(opened: Machine, title: str, target: str) -> bool:
    command = f"gpuwhy {target}"
    median = statistics.median(seconds(opened, command, 100))
    print(f"| {title} | {median * 1000:.0f} ms, {megabytes(opened, command):.0f} MB |", flush=True)
    return median < LONGEST


def measure_server(build: str) -> bool:
    with installed(build, {}) as opened:
        server = Server(opened)
        server.start()
        server.load()
        return measure(opened, f"{build}, with a model loaded", "ollama")


if __name__ == "__main__":
    print("| Target | gpuwhy |\n|---|---|")
    met = [measure_server(build) for build in ("ollama0.12", "ollama0.17")]
    with installed("llama.cpp", {}) as machine:
        met.append(measure(machine, "llama-server", f"{PREFIX}/bin/llama-server"))
    sys.exit(not all(met))
