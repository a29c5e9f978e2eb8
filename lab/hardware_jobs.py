"""The jobs that the hardware check runs under `gpuwhy run`: hardware_jobs.py JOB [FRAMEWORK|WAY].

All but `profiled` and `trains` use the driver alone, with gpuwhy's own kernel. Each prints one number.
"""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

PTX = Path(__file__).resolve().parent.parent / "crates/gpuwhy/src/collect/nvidia/driver/kernel.ptx"
LAUNCHES = 20_000


class Gpu:
    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        result = getattr(self.cuda, name)(*arguments)
        if result:
            raise SystemExit(f"{name} gives CUDA error {result}")

    def load(self) -> Gpu:
        module, self.function, self.stream, self.memory = (ctypes.c_void_p() for _ in range(4))
        self.call("cuModuleLoadData", ctypes.byref(module), PTX.read_bytes())
        self.call("cuModuleGetFunction", ctypes.byref(self.function), module, b"fill")
        self.call("cuMemAlloc_v2", ctypes.byref(self.memory), ctypes.c_size_t(256))
        self.call("cuStreamCreate", ctypes.byref(self.stream), 1)
        return self

    def launch(self, times: int, wait: bool = True) -> None:
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(self.memory))
        for _ in range(times):
            self.call("cuLaunchKernel", self.function, 1, 1, 1, 64, 1, 1, 0, self.stream, arguments, None)
        if wait:
            self.call("cuCtxSynchronize")

    def free(self) -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        self.call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
        return free.value


def lists() -> float:
    """Starts the driver, as a framework does to list the GPUs, and gives the bytes of device files that this maps."""
    ctypes.CDLL("libcuda.so.1").cuInit(0)
    time.sleep(1)
    lines = [line for line in Path("/proc/self/maps").read_text().splitlines() if " /dev/nvidia" in line]
    ranges = [line.split()[0].split("-") for line in lines]
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def idle() -> float:
    Gpu()
    time.sleep(4)
    return 0


def frees() -> float:
    """Takes half of the memory and gives it back, as JAX does at its start and its end, and runs nothing."""
    gpu, memory = Gpu(), ctypes.c_void_p()
    gpu.call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(gpu.free() // 2))
    time.sleep(2.5)
    gpu.call("cuMemFree_v2", memory)
    time.sleep(1)
    return 0


def light(seconds: float = 3.5) -> float:
    """Works for some hundredths of the time."""
    gpu, end = Gpu().load(), time.time() + seconds
    while time.time() < end:
        gpu.launch(500)
        time.sleep(0.04)
    return 0


def early() -> float:
    """Works as lightly, only while its context is new, and then holds the GPU."""
    light(1.2)
    time.sleep(3)
    return 0


def churns() -> float:
    """Works all the time, and keeps giving back a quarter of the memory."""
    gpu, memory = Gpu().load(), ctypes.c_void_p()
    for _ in range(6):
        gpu.call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(gpu.free() // 4))
        gpu.launch(5 * LAUNCHES)
        gpu.call("cuMemFree_v2", memory)
        gpu.launch(5 * LAUNCHES)
    return 0


def busy() -> float:
    gpu, end = Gpu().load(), time.time() + 3
    while time.time() < end:
        gpu.launch(100)
    return 0


def tiny() -> float:
    """The seconds that its launches take."""
    gpu, start = Gpu().load(), time.perf_counter()
    gpu.launch(LAUNCHES)
    return time.perf_counter() - start


def faults() -> float:
    """The error of a kernel that writes to address 0."""
    gpu = Gpu().load()
    time.sleep(1)
    gpu.memory = ctypes.c_void_p()
    gpu.launch(1, wait=False)
    error: int = gpu.cuda.cuCtxSynchronize()
    time.sleep(1)
    return error


def killed() -> float:
    tiny()
    time.sleep(1.5)
    os.kill(os.getpid(), signal.SIGKILL)
    return 0


def forks() -> float:
    """The child's status. It ends through the exit handlers."""
    tiny()
    return os.wait()[1] if os.fork() else sys.exit()


def replays() -> float:
    """The MiB by which GPU memory grows while a graph is replayed."""
    gpu, graph, ready = Gpu().load(), ctypes.c_void_p(), ctypes.c_void_p()
    gpu.call("cuStreamBeginCapture_v2", gpu.stream, 0)
    gpu.launch(100, wait=False)
    gpu.call("cuStreamEndCapture", gpu.stream, ctypes.byref(graph))
    gpu.call("cuGraphInstantiateWithFlags", ctypes.byref(ready), graph, ctypes.c_uint64(0))
    before = gpu.free()
    for _ in range(LAUNCHES):
        gpu.call("cuGraphLaunch", ready, gpu.stream)
    gpu.call("cuCtxSynchronize")
    return (before - gpu.free()) / 2**20


def trains() -> float:
    """The steps of a PyTorch network that is `fed`, `starved`, `small`, `slow-to-start` or only `moved` to the GPU."""
    import torch

    way = sys.argv[2]
    size = 8 if way == "small" else 96
    network = torch.nn.Sequential(*(torch.nn.Conv2d(size, size, 3) for _ in range(3))).cuda()
    images, steps, start = torch.ones(size, size, size, size).cuda(), 0, time.time()
    if way == "moved":
        time.sleep(4)
    while time.time() < start + 4:
        network(images).sum().backward()
        torch.cuda.synchronize()
        steps += 1
        if way == "starved":
            time.sleep(0.04)
        if way == "slow-to-start" and steps <= 6:
            time.sleep(1)
            start = time.time() - 1
    return steps


def profiled() -> float:
    """How much the framework's own profiler recorded: events on the GPU, or files."""
    folder = Path(tempfile.mkdtemp())
    if sys.argv[2] == "torch":
        import torch

        matrix = torch.ones(64, 64, device="cuda" if torch.cuda.is_available() else "cpu")
        with torch.profiler.profile() as profile:
            matrix.mm(matrix).sum().item()
        return sum(event.device_type.name == matrix.device.type.upper() for event in profile.events())
    if sys.argv[2] == "jax":
        import jax

        with jax.profiler.trace(str(folder)):
            jax.numpy.ones((64, 64)).sum().block_until_ready()
    else:
        import tensorflow as tf

        with tf.profiler.experimental.Profile(str(folder)):
            float(tf.reduce_sum(tf.ones((64, 64))))
    return len(list(folder.rglob("*.pb")))


if __name__ == "__main__":
    jobs = (lists, idle, frees, light, early, churns, busy, tiny, faults, killed, forks, replays, trains, profiled)
    print({job.__name__: job for job in jobs}[sys.argv[1]]())
