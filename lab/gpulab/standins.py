"""Empty libraries under CUDA 8's names, which no registry serves. They let TensorFlow 1.3 link, and no more."""

import re
import subprocess
from pathlib import Path

from gpulab.environments import HOME, Environment

LIBRARIES = {
    "libcublas.so.8.0": "cublas",
    "libcudnn.so.6": "cudnn",
    "libcufft.so.8.0": "cufft",
    "libcurand.so.8.0": "curand",
    "libcusolver.so.8.0": "cusolver",
    "libcudart.so.8.0": "_*cuda[A-Z]",
}


def cuda8(environment: Environment) -> Path:
    """A folder of libraries that define what this TensorFlow needs of each."""
    folder = HOME / "parts" / "cuda8" / "lib64"
    folder.mkdir(parents=True, exist_ok=True)
    main = environment.site / "tensorflow" / "python" / "_pywrap_tensorflow_internal.so"
    needed = subprocess.check_output(["nm", "-D", "--undefined-only", "-j", main], text=True).split()
    for soname, prefix in LIBRARIES.items():
        results = {name: 0 for name in needed if re.match(prefix, name)}
        results |= {"cudnnGetVersion": 6021} if prefix == "cudnn" else {}
        source = "".join(f"long {name}(void) {{ return {result}; }}\n" for name, result in results.items())
        command = ["gcc", "-shared", "-fPIC", f"-Wl,-soname,{soname}", "-o", str(folder / soname), "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
    return folder
