"""A cmd prompt under wine, with real Windows Python and the simulated driver. What is done there is undone."""

import functools
import json
import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpulab import windows_environments
from gpulab.environments import HOME, build_unless_current, one_at_a_time
from gpulab.machine import LAB, Json, Prompt, simulator

BINARY = Path(
    os.environ.get("GPUWHY_EXE") or LAB.parent / "target" / "x86_64-pc-windows-gnu" / "release" / "gpuwhy.exe"
)
PROMPT = b"[ready]"
PATIENCE = 300
# The frameworks need Microsoft's own runtime, which conda's Python brings, in place of wine's.
OVERRIDES = "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b;msvcp140,msvcp140_1,vcruntime140,vcruntime140_1=n,b"


@functools.cache
@one_at_a_time()
def prefix() -> Path:
    folder = HOME / "windows" / "prefix"
    version = subprocess.check_output(["/usr/lib/wine/wine64", "--version"], text=True)

    def build() -> None:
        folder.mkdir(parents=True)
        subprocess.run([LAB / "windows" / "prefix", folder], check=True)

    return build_unless_current(folder, version + (LAB / "windows" / "prefix").read_text(), build)


@functools.cache
@one_at_a_time()
def driver() -> Path:
    folder = simulator() / "windows"
    last_built = folder / "nvml.dll"
    if not last_built.exists() or last_built.stat().st_mtime < (simulator() / "bin" / "nvidia-smi").stat().st_mtime:
        subprocess.run([LAB / "gpusim" / "build-windows", simulator()], check=True)
    return folder


@dataclass
class Wine(Prompt):
    framework: str
    scratch: Path
    shell: subprocess.Popen[bytes]

    def path(self, name: str) -> Path:
        """Where a path of drive C, such as `env/Lib`, is from outside."""
        return Path(f"/proc/{self.shell.pid}/root{self.scratch}/prefix/drive_c") / name

    def write(self, name: str, text: str) -> None:
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).unlink(missing_ok=True)
        self.path(name).write_text(text)

    def _compile(self, name: str, source: str, linked: tuple[str, ...], *options: str) -> None:
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).unlink(missing_ok=True)
        command = ["x86_64-w64-mingw32-gcc", *options, "-o", str(self.path(name)), "-xc", "-", "-xnone"]
        subprocess.run(command + [str(self.path(other)) for other in linked], input=source, text=True, check=True)

    def dll(self, name: str, source: str = "", *linked: str) -> None:
        """Makes a DLL, which imports what it uses of the `linked` ones."""
        self._compile(name, source, linked, "-shared")

    def program_file(self, name: str, source: str, *linked: str) -> None:
        """The same for a program."""
        self._compile(name, source, linked)

    def place(self, folder: str, *files: Path) -> None:
        self.path(folder).mkdir(parents=True, exist_ok=True)
        for file in files:
            self.path(f"{folder}/{file.name}").unlink(missing_ok=True)
            self.path(f"{folder}/{file.name}").symlink_to(file)

    def real(self, path: str) -> str:
        return path

    def _enter(self, line: str) -> list[str]:
        """The output and the errors up to the next prompt."""
        assert self.shell.stdin and self.shell.stdout and self.shell.stderr
        os.write(self.shell.stdin.fileno(), f"{line}\r\n".encode())
        texts = {self.shell.stdout: b"", self.shell.stderr: b""}
        while ready := select.select(list(texts), [], [], 0 if PROMPT in texts[self.shell.stdout] else PATIENCE)[0]:
            for pipe in ready:
                if not (more := os.read(pipe.fileno(), 65536)):
                    raise RuntimeError(f"cmd has ended: {list(texts.values())}")
                texts[pipe] += more
        if PROMPT not in texts[self.shell.stdout]:
            raise TimeoutError(f"`{line}` did not end: {list(texts.values())}")
        return [
            text.replace(b"\r\n" + PROMPT, b"").decode(errors="replace").replace("\r\n", "\n")
            for text in texts.values()
        ]

    def attempt(self, command: str) -> tuple[int, str, str]:
        out, err = self._enter(command)
        if status := int(self._enter("echo %errorlevel%")[0]):
            self._enter("cmd /c exit 0")
        return status, out, err

    def program(self, seconds: int | None = None) -> str:
        return "gpuwhy"

    def work(self, name: str) -> Path:
        return self.path(f"work/{name}")

    def ask(self, framework: str | None = None, depth: str = "list") -> Json:
        """The framework's own answer."""
        _, out, err = self.attempt(f"python -B Z:{LAB}/oracle.py {framework or self.framework} {depth}")
        lines = [line.removeprefix("oracle: ") for line in out.splitlines() if line.startswith("oracle: ")]
        if not lines:
            raise RuntimeError(f"the oracle did not start: {err}")
        self.write("work/framework.log", err.replace("\0", ""))
        return {**json.loads(lines[-1]), "log": err.replace("\0", "")}


@contextmanager
def wine(name: str, settings: Mapping[str, str]) -> Iterator[Wine]:
    """`settings` are the simulator's. The environment is `C:\\env`, which is on `PATH` but not activated."""
    environment = windows_environments.environment(name)
    variables = {
        "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
        "LANG": "C.UTF-8",
        "WINEPATH": r"C:\env;C:\bin",
        "WINEDLLOVERRIDES": OVERRIDES,
        "KMP_AFFINITY": "disabled",
        "GPUSIM_GPUS": "Simulated RTX 2080:7.5:8192",
        "GPUSIM_NVML_LACKS": "memory",
        **settings,
    }
    with tempfile.TemporaryDirectory(prefix="wine-", dir=HOME) as folder:
        scratch, pipe = Path(folder), subprocess.PIPE
        command: list[str | Path] = [LAB / "windows" / "enter", scratch, prefix(), environment]
        with subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, stderr=pipe) as shell:
            try:
                opened = Wine(windows_environments.RECIPES[name].framework, scratch, shell)
                opened.type(f"prompt {PROMPT.decode()}")
                opened.place("bin", BINARY)
                for file in driver().glob("*.dll"):
                    shutil.copy(file, opened.path("windows/system32"))
                yield opened
            finally:
                shell.kill()
