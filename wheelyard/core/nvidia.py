"""NVIDIA's libraries: their pip packages, their install folders, and what a wheel links."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

NEWER_GLIBC = "2.27"
_CUDA_13_FOLDER = "nvidia/cu13/lib"


class Package(NamedTuple):
    """One of NVIDIA's pip packages. Libraries are named without `lib` and `.so`."""

    name: str
    """On PyPI, without `nvidia-` and `-cu12`."""
    libraries: str
    """A regular expression."""
    links: tuple[str, ...] = ()
    """What its Bazel target links. The first is its name in `cuda.libraries`."""
    needs_newer_glibc_from: str | None = None
    """The first CUDA version for which it needs `NEWER_GLIBC`."""
    is_in_toolkit: bool = True
    """Otherwise it has its own releases, and keeps the suffix from CUDA 13 on."""

    def on_pypi(self, cuda_version: str) -> str:
        major = Version(cuda_version).major
        has_suffix = major < 13 or not self.is_in_toolkit
        return f"nvidia-{self.name}-cu{major}" if has_suffix else f"nvidia-{self.name}"


_PACKAGES = (
    Package("cublas", "cublas|cublasLt|nvblas", ("cublas", "cublasLt"), "12.8"),
    Package("cudnn", r"cudnn\w*", ("cudnn",), "12.0", is_in_toolkit=False),
    Package("cufft", "cufftw?", ("cufft",)),
    Package("curand", "curand", ("curand",), "12.8"),
    Package("cusolver", "cusolver|cusolverMg", ("cusolver",), "12.8"),
    Package("cusparse", "cusparse", ("cusparse",)),
    Package("nccl", "nccl", ("nccl",), "12.0", is_in_toolkit=False),
    Package("cuda-nvrtc", "nvrtc|nvrtc-builtins", ("nvrtc",)),
    Package("cuda-cupti", "cupti|nvperf_host|nvperf_target|pcsamplingutil"),
    Package("cuda-runtime", "cudart"),
    Package("cufile", "cufile|cufile_rdma"),
    Package("cusparselt", "cusparseLt", is_in_toolkit=False),
    Package("npp", "npp[cis][a-z]*"),
    Package("nvfatbin", "nvfatbin"),
    Package("nvjitlink", "nvJitLink"),
    Package("nvjpeg", "nvjpeg"),
    Package("nvshmem", "nvshmem_host", is_in_toolkit=False),
    Package("nvtx", "nvToolsExt|nvtx3interop"),
)
LINKABLE = {package.links[0]: package for package in _PACKAGES if package.links}
"""The choices of `cuda.libraries`."""


def package_of(library: str) -> Package | None:
    fits = (one for one in _PACKAGES if re.fullmatch(rf"lib({one.libraries})\.so[.\d]*", library))
    return next(fits, None)


def specs(wanted: Mapping[str, str], cuda_version: str) -> tuple[str, ...]:
    """The requirements to lock. NVIDIA's `cuda-toolkit` package pins one toolkit's versions."""
    extras = {name for name in wanted if LINKABLE[name].is_in_toolkit}
    if "cudnn" in wanted:  # It loads these two.
        extras |= {"cublas", "nvrtc"}
    packages = (LINKABLE[name].on_pypi(cuda_version) + version for name, version in wanted.items())
    return (f"cuda-toolkit[{','.join(sorted(extras))}]=={cuda_version}.*", *packages)


def needing_newer_glibc(names: Iterable[str], cuda_version: str) -> list[str]:
    firsts = {name: LINKABLE[name].needs_newer_glibc_from for name in names}
    return [name for name, one in firsts.items() if one and Version(cuda_version) >= Version(one)]


def folders_of(library: str, requirements: Iterable[Requirement]) -> list[str]:
    """Return folders below site-packages. Markers are ignored, as an absent folder is harmless."""
    if (package := package_of(library)) is None:
        return []
    own_folder = f"nvidia/{package.name.replace('-', '_')}/lib"
    extra = "cudart" if package.name == "cuda-runtime" else package.name.removeprefix("cuda-")
    folders = set()
    for requirement in requirements:
        name = canonicalize_name(requirement.name)
        if name == "nvidia-cusparselt-cu13" and package.name == "cusparselt":
            folders |= {own_folder, _CUDA_13_FOLDER}  # It moved there in a later release.
        elif re.fullmatch(rf"nvidia-{package.name}-cu\d+", name):
            folders.add(own_folder)
        elif name == f"nvidia-{package.name}":
            folders.add(_CUDA_13_FOLDER)
        elif name == "cuda-toolkit" and {extra, "all"} & set(map(str.lower, requirement.extras)):
            folders |= {own_folder, _CUDA_13_FOLDER}
    return sorted(folders)
