"""conda-forge's Ollama and llama.cpp on the simulated driver. The server listens on the namespace's own loopback."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpulab.environments import HOME, Environment, build_unless_current, conda_part, interpreter, one_at_a_time, run
from gpulab.machine import BINARY, LAB, Json, Machine, machine, simulator

BUILDS = {
    "ollama0.12": "ollama=0.12.1=cuda*",
    "ollama0.17": "ollama=0.17.0=cuda*",
    "ollama0.12-cpu": "ollama=0.12.1=cpu*",
    "ollama0.24-cpu": "ollama=0.24.0=cpu*",
    "llama.cpp": "llama.cpp=7880=cuda*",
    "llama.cpp-cpu": "llama.cpp=7880=cpu*",
}
# Where every user can reach it.
PREFIX = "/usr/local/app"
PRELOAD = "LD_PRELOAD=/usr/local/lib/libgpusim-ggml.so"
UNIT = "/etc/systemd/system/ollama.service"
POST = (
    "import sys, urllib.request as r; body = sys.argv[2].encode() or None; "
    "print(r.urlopen('http://127.0.0.1:11434/api/' + sys.argv[1], body, 60).read().decode())"
)


@one_at_a_time()
def tiny_model() -> Path:
    folder = HOME / "parts" / "tiny-model"
    script = LAB / "gpulab" / "tiny_model.py"
    write = ("uv", "run", "-q", "--no-project", "--python", interpreter("3.12"), "--with", "gguf==0.17.1", script)

    def build() -> None:
        folder.mkdir(parents=True)
        run(*write, folder / "tiny.gguf")

    return build_unless_current(folder, script.read_text(), build) / "tiny.gguf"


def as_user(name: str) -> str:
    return f"setpriv --reuid {name} --regid {name} --init-groups env HOME=/home/{name}"


@contextmanager
def installed(build: str, settings: Mapping[str, str]) -> Iterator[Machine]:
    """A machine with that build in `$APP` and on `PATH`, the model `$MODEL`, and the users `ollama` and `tester`."""
    prefix, model = conda_part(build, BUILDS[build]), tiny_model()
    with machine(Environment(build, "", prefix), {"GPUSIM_CHECKS_NODES": "1", **settings}) as opened:
        opened.type(f"export APP={PREFIX} MODEL=/usr/local/tiny.gguf PATH={PREFIX}/bin:/usr/local/bin:${{PATH#*:}}")
        opened.type(f"ip link set lo up && mkdir $APP && mount --bind $PREFIX $APP && cp {model} $MODEL")
        opened.type(f"cp {simulator()}/runtime/libgpusim-ggml.so /usr/local/lib && chmod 777 .")
        opened.type(f"touch /usr/local/bin/gpuwhy && mount --bind {BINARY} /usr/local/bin/gpuwhy")
        opened.type(
            "mkdir -m 777 /run/systemd && mount -t tmpfs gpusim /home && useradd -m ollama && useradd -m -G sudo tester"
        )
        opened.type("""printf '#!/bin/sh\\nexec "$@"\\n' > /usr/bin/sudo && chmod +x /usr/bin/sudo""")
        try:
            yield opened
        finally:
            opened.attempt("kill -CONT $SERVER; kill $SERVER; wait $SERVER")


@dataclass
class Server:
    machine: Machine

    def ask(self, path: str, body: Json | None = None) -> Json:
        text = shlex.quote(json.dumps(body) if body else "")
        return dict(json.loads(self.machine.type(f"/usr/bin/python3 -c {shlex.quote(POST)} {path} {text}")))

    @property
    def log(self) -> str:
        return self.machine.work("server.log").read_text(errors="replace")

    def start(self, prefix: str = "", log: str = "> server.log 2>&1") -> None:
        """`prefix` is typed before its command, in place of an earlier server."""
        self.machine.attempt("kill $SERVER; wait $SERVER")
        self.machine.type(f"{prefix} env {PRELOAD} OLLAMA_NO_CLOUD=1 ollama serve {log} & SERVER=$!")
        self.machine.type("timeout 60 sh -c 'until ollama list; do sleep 0.1; done'")

    def start_unit(self) -> None:
        """As systemd would, with the variables that the real one reads from the unit and its drop-ins."""
        dump = self.machine.type(f"{as_user('tester')} /lib/systemd/systemd --test --system --unit=ollama.service")
        own = dump.split("-> Unit ollama.service:")[1].split("-> Unit ")[0]
        unset = [f"-u {name}" for name in re.findall(r"\tUnsetEnvironment: (.*)", own)]
        variables = shlex.join(re.findall(r"\tEnvironment: (.*)", own))
        keep = "$(env | grep ^GPUSIM_[CDP])"
        self.start(f"env -i PATH=$PATH {keep} {as_user('ollama')} {variables} env {' '.join(unset)}")

    def write_unit(self, *lines: str) -> None:
        service = ["[Service]", f"ExecStart={PREFIX}/bin/ollama serve", "User=ollama", "Group=ollama", *lines]
        self.machine.type(f"printf '%s\\n' {shlex.join(service)} > {UNIT}")

    def load(self, *parameters: str, **options: int) -> bool:
        """Loads the model, and says whether any of its weights really are on the GPU."""
        lines = shlex.join(["FROM /usr/local/tiny.gguf", *(f"PARAMETER {one}" for one in parameters)])
        self.machine.type(f"printf '%s\\n' {lines} > Modelfile && ollama create tiny")
        self.ask("generate", {"model": "tiny", "options": options})
        return bool(re.search(r"CUDA\d model buffer", self.log))

    def list_runner(self, megabytes: int = 200) -> None:
        """Has the simulated NVML list the runner, as a real one does by itself."""
        self.machine.type(f"echo $(pgrep -P $SERVER | tail -1) 0 {megabytes} 90 >> $GPUSIM_PROCESSES")
