"""Building a program with NVIDIA's compiler, and running it on the GPU."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .process import run_attached
from .sources import Sources


def find_nvcc() -> str | None:
    """Only where there is a GPU to run its programs."""
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if (
        not nvcc
        or not shutil.which("nvidia-smi")
        or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    ):
        return None
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False)
    return nvcc if listed.stdout.startswith(b"GPU") else None


def run_for_real(nvcc: str, sources: Sources) -> int:
    with tempfile.TemporaryDirectory(prefix="cpu-vs-gpu-") as folder:
        executable = Path(folder, "program.exe")
        flags = ["-arch=native", "-O2", "--extended-lambda", "--expt-relaxed-constexpr"]
        flags += ["-Xcompiler", "-openmp" if os.name == "nt" else "-fopenmp"]
        files = [str(file) for file in sources.files]
        if run_attached([nvcc, *flags, *sources.options, *files, "-o", executable]):
            print("✗ The program does not compile.", file=sys.stderr)
            return 1
        status = run_attached([executable, *sources.arguments])
    ended = f", and ended with status {status}" * bool(status)
    print(
        f"The program ran on this computer's GPU{ended}. Its times are real, but nothing looked "
        "for faults: --simulate does.",
        file=sys.stderr,
    )
    return status if status >= 0 else 128 - status
