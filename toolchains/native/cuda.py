"""Find the CUDA toolkit that is installed on this machine, for a native build."""

import itertools
import os
import platform
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from wheelyard.core.errors import ToolchainError

_VARIABLES = ("CUDA_HOME", "CUDA_PATH")
_USUAL_ROOT = "/usr/local/cuda"
_RUNTIME = "libcudart_static.a"


class Toolkit(NamedTuple):
    """A toolkit's root, and its folders of headers and libraries."""

    root: Path
    headers: Path
    libraries: Path

    @property
    def version(self) -> str:
        header = (self.headers / "cuda_runtime_api.h").read_bytes()
        found = re.search(rb"#define CUDART_VERSION +(\d+)", header)
        return f"{int(found[1]) // 1000}.{int(found[1]) % 1000 // 10}" if found else ""

    @property
    def license_files(self) -> list[Path]:
        return [path for name in ("EULA.txt", "LICENSE") if (path := self.root / name).is_file()]


def find() -> Toolkit:
    if chosen := [os.environ[name] for name in _VARIABLES if os.environ.get(name)]:
        roots = [Path(chosen[0]).absolute()]
    else:
        nvcc = shutil.which("nvcc")
        roots = [*([Path(nvcc).resolve().parents[1]] if nvcc else []), Path(_USUAL_ROOT)]
    targets = f"targets/{'x86_64' if platform.machine() == 'x86_64' else '[as]*'}-linux"
    for root in roots:
        # A conda prefix has only links to some of these files at its top.
        for base, name in itertools.product((root, *sorted(root.glob(targets))), ("lib64", "lib")):
            needed = (root / "bin/nvcc", base / "include/cuda_runtime.h", base / name / _RUNTIME)
            if all(path.exists() for path in needed):
                return Toolkit(root, base / "include", base / name)
    raise ToolchainError(
        f"the project has CUDA kernels, and no CUDA toolkit is in {' or '.join(map(str, roots))}",
        "Set CUDA_HOME to a toolkit, or use a Python that the project locks its own toolkit for. "
        "If the project can do without CUDA, pass the config setting cuda=false.",
    )
