"""NVIDIA's libraries for `cuda.libraries`: their pip packages, and how they are installed."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from wheelyard.core.config import Cuda
from wheelyard.toolchains.lockfile import Pin

NEWER_GLIBC = "2.27"


class _Library(NamedTuple):
    package: str
    """Its name on PyPI, without `nvidia-` and `-cu12`."""
    links: tuple[str, ...]
    """The files that its Bazel target links, without `lib` and `.so`."""
    needs_newer_glibc_from: str | None = None
    """The first CUDA version for which it needs `NEWER_GLIBC`."""
    is_in_toolkit: bool = True
    """Otherwise it has its own releases, and its package keeps the suffix for CUDA 13."""


_LIBRARIES = {
    "cublas": _Library("cublas", ("cublas", "cublasLt"), "12.8"),
    "cudnn": _Library("cudnn", ("cudnn",), "12.0", is_in_toolkit=False),
    "cufft": _Library("cufft", ("cufft",)),
    "curand": _Library("curand", ("curand",), "12.8"),
    "cusolver": _Library("cusolver", ("cusolver",), "12.8"),
    "cusparse": _Library("cusparse", ("cusparse",)),
    "nccl": _Library("nccl", ("nccl",), "12.0", is_in_toolkit=False),
    "nvrtc": _Library("cuda-nvrtc", ("nvrtc",)),
}


def package_name(library: str, cuda_version: str) -> str:
    known, major = _LIBRARIES[library], Version(cuda_version).major
    has_suffix = major < 13 or not known.is_in_toolkit
    return f"nvidia-{known.package}-cu{major}" if has_suffix else f"nvidia-{known.package}"


def linked_by(library: str) -> tuple[str, ...]:
    return _LIBRARIES[library].links


def needing_newer_glibc(cuda: Cuda, cuda_version: str) -> list[str]:
    firsts = {name: _LIBRARIES[name].needs_newer_glibc_from for name in cuda.library_versions}
    return [name for name, one in firsts.items() if one and Version(cuda_version) >= Version(one)]


def specs(cuda: Cuda) -> tuple[str, ...]:
    """The requirements to lock. NVIDIA's `cuda-toolkit` package pins one toolkit's versions."""
    wanted = cuda.library_versions
    extras = {name for name in wanted if _LIBRARIES[name].is_in_toolkit}
    if "cudnn" in wanted:  # It loads these two.
        extras |= {"cublas", "nvrtc"}
    packages = (package_name(name, cuda.version) + version for name, version in wanted.items())
    return (f"cuda-toolkit[{','.join(sorted(extras))}]=={cuda.version}.*", *packages)


def requirements(cuda: Cuda, pins: Sequence[Pin]) -> Iterator[str]:
    """What a wheel needs: at least the version that it was compiled against, with its soname."""
    versions = {pin.subdir: Version(pin.file.split("-")[1]) for pin in pins}
    for library in cuda.library_versions:
        package = package_name(library, cuda.version)
        yield f"{package}>={versions[package]},<{versions[package].major + 1}"


def flatten(site_packages: Path, folder: Path) -> None:
    """Move the installed packages' headers to `include/`, and their libraries to `lib/`."""
    for kind, pattern in (("include", "*"), ("lib", "*.so*")):
        (folder / kind).mkdir()
        for path in sorted(site_packages.glob(f"nvidia/*/{kind}/{pattern}")):
            if not path.name.startswith("__") and not (folder / kind / path.name).exists():
                path.rename(folder / kind / path.name)
    shutil.rmtree(site_packages)


def files_to_link(library: str, folder: Path) -> list[str]:
    found = (sorted(folder.glob(f"lib/lib{name}.so.*")) for name in _LIBRARIES[library].links)
    return [paths[0].name for paths in found if paths]
