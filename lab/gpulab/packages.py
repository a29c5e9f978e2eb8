"""GPU packages as their users install them, each with the code that asks it whether its GPU part has loaded."""

import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gpulab.environments import HOME, Environment, environment, interpreter, run
from gpulab.machine import Machine, runtime_variables

TORCH = "torch2.16"


@dataclass(frozen=True)
class Package:
    requirements: tuple[str, ...]
    module: str
    # It raises unless the package's GPU code has loaded. Where it only imports, the simulator can answer no more.
    question: str = ""
    # A kept environment whose files it starts with, as hard links. The installer replaces those that do not fit.
    base: str = ""
    # What is really wrong with it as installed, in which case the question has to raise.
    faults: tuple[str, ...] = ()

    @property
    def code(self) -> str:
        return f"import {'torch, ' if self.base else ''}{self.module}\n{self.question}"


def _alone(requirements: str, module: str, question: str = "", faults: tuple[str, ...] = ()) -> Package:
    return Package(tuple(requirements.split()), module, question, "", faults)


def _on_torch(requirements: str, module: str, question: str = "", faults: tuple[str, ...] = ()) -> Package:
    return Package(tuple(requirements.split()), module, question, TORCH, faults)


# CTranslate2 exports each function of cuBLAS that it uses, and opens the library at the first call.
CALL_CUBLAS = (
    "import ctypes, glob; own = glob.glob(ctranslate2.__path__[0] + '.libs/libctranslate2*')[0]; "
    "ctypes.CDLL(own).cublasCreate_v2(ctypes.byref(ctypes.c_void_p()))"
)

TRAIN_WITH_OPENCL = "import numpy as n; lightgbm.train({'device': 'gpu'}, lightgbm.Dataset(n.eye(99), n.arange(99)))"
OPEN_GENAI = "import ctypes; ctypes.CDLL(onnxruntime_genai.__path__[0] + '/libonnxruntime-genai-cuda.so')"
MISMATCH = ("companion-mismatch",)
MISSING = ("library-missing",)

PACKAGES = {
    "bitsandbytes": _on_torch("bitsandbytes", "bitsandbytes", "assert bitsandbytes.cextension.lib.compiled_with_cuda"),
    "torchvision": _on_torch("torchvision", "torchvision", "assert torchvision.extension._has_ops()"),
    "torchaudio": _on_torch("torchaudio", "torchaudio"),
    "torchcodec": _on_torch("torchcodec", "torchcodec"),
    "triton": _on_torch("triton", "triton", "triton.runtime.driver.active.get_current_target()"),
    "xformers": _on_torch("xformers", "xformers", "from xformers.ops import memory_efficient_attention", MISMATCH),
    "vllm": _on_torch("vllm", "vllm", "import vllm.platforms as p; assert p.current_platform.get_device_capability()"),
    "torchao": _on_torch("torchao", "torchao"),
    "fbgemm-gpu": _on_torch("fbgemm-gpu", "fbgemm_gpu", faults=MISMATCH),
    "fbgemm-gpu-genai": _on_torch("fbgemm-gpu-genai", "fbgemm_gpu"),
    "sglang-kernel": _on_torch("sglang-kernel", "sgl_kernel"),
    "autoawq-kernels": _on_torch("autoawq-kernels", "awq_ext", faults=MISMATCH),
    "torchrl": _on_torch("torchrl", "torchrl"),
    "torchtext": _on_torch("torchtext", "torchtext", faults=MISMATCH),
    "torch-harmonics": _on_torch("torch-harmonics", "torch_harmonics"),
    "comfy-kitchen": _on_torch("comfy-kitchen packaging", "comfy_kitchen"),
    "lmcache": _on_torch("lmcache nvidia-curand", "lmcache"),
    "faster-whisper": _alone("faster-whisper", "ctranslate2", CALL_CUBLAS, MISSING),
    "lightgbm": _alone("lightgbm", "lightgbm", TRAIN_WITH_OPENCL, ("opencl-not-registered",)),
    "xgboost": _alone("xgboost", "xgboost", "assert xgboost.build_info()['USE_CUDA']"),
    "xgboost-cu12": _alone("xgboost-cu12", "xgboost", "assert xgboost.build_info()['USE_CUDA']"),
    "faiss-gpu": _alone("faiss-gpu", "faiss", "assert faiss.get_num_gpus()"),
    "faiss-gpu-cu12": _alone("faiss-gpu-cu12", "faiss", "assert faiss.get_num_gpus()"),
    "cudf": _alone("cudf-cu13", "cudf"),
    "cuml": _alone("cuml-cu13", "cuml"),
    "cucim": _alone("cucim-cu13", "cucim", "import cucim.clara"),
    "numba-cuda": _alone(
        "numba-cuda[cu13]", "numba", "from numba.cuda.cudadrv import nvvm; assert nvvm.is_available()"
    ),
    "paddle": _alone("paddlepaddle-gpu setuptools", "paddle", "assert paddle.device.get_cudnn_version()", MISSING),
    "tensorrt": _alone("tensorrt-cu13-bindings", "tensorrt_bindings", faults=MISSING),
    "warp": _alone("warp-lang", "warp", "warp.init()"),
    "spconv": _alone("spconv-cu126", "spconv", "import spconv.core_cc"),
    "dali": _alone("nvidia-dali-cuda130", "nvidia.dali"),
    "nvimgcodec": _alone("nvidia-nvimgcodec-cu13", "nvidia.nvimgcodec"),
    "cvcuda": _alone("cvcuda-cu13", "cvcuda"),
    "catboost": _alone("catboost", "catboost"),
    "open3d": _alone("open3d", "open3d"),
    "lightning-gpu": _alone("pennylane-lightning-gpu", "pennylane_lightning.lightning_gpu"),
    "qiskit-aer": _alone("qiskit-aer-gpu", "qiskit_aer"),
    "mlx": _alone("mlx[cuda13]", "mlx", "import mlx.core"),
    "pycolmap": _alone("pycolmap-cuda12", "pycolmap", "assert pycolmap.has_cuda"),
    "implicit": _alone("implicit", "implicit", "import implicit.gpu._cuda", MISSING),
    "nixl": _alone("nixl-cu13", "nixl_cu13"),
    "genai": _alone("onnxruntime-genai-cuda", "onnxruntime_genai", OPEN_GENAI, MISSING),
    "gpt4all": _alone("gpt4all[cuda]", "gpt4all"),
    "ctransformers": _alone("ctransformers[cuda]", "ctransformers"),
}


@contextmanager
def freshly_installed(*requirements: str, base: str = "", python: str = "3.12") -> Iterator[Environment]:
    """An environment that is deleted after use."""
    with tempfile.TemporaryDirectory(prefix="fresh-", dir=HOME) as folder:
        fresh = Environment("fresh", "", Path(folder) / "env")
        run("uv", "venv", "-q", "--python", interpreter(python), fresh.prefix)
        if base:
            run("cp", "-aln", *environment(base).site.iterdir(), fresh.site)
        run("uv", "pip", "install", "-q", "--only-binary", ":all:", "--python", fresh.python, "pip", *requirements)
        yield fresh


def answers(opened: Machine, code: str) -> bool:
    """Whether the code runs to its end, or as far as NVIDIA's runtime gets on the simulator."""
    # Some packages crash as Python exits.
    whole = shlex.quote(f"{code}\nimport os; os._exit(0)")
    status, _, errors = opened.attempt(f"{runtime_variables()} timeout 300 python -B -c {whole}")
    print(errors[-1500:])
    return status == 0 or errors.rstrip().endswith("operation not supported")
