"""Map NVIDIA's libraries to their pip packages and install folders."""

import re
from collections.abc import Iterable

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# The package's name without `nvidia-` and `-cu12`, and its libraries without `lib` and `.so`.
_LIBRARIES = {
    "cublas": "cublas|cublasLt|nvblas",
    "cuda-cupti": "cupti|nvperf_host|nvperf_target|pcsamplingutil",
    "cuda-nvrtc": "nvrtc|nvrtc-builtins",
    "cuda-runtime": "cudart",
    "cudnn": r"cudnn\w*",
    "cufft": "cufftw?",
    "cufile": "cufile|cufile_rdma",
    "curand": "curand",
    "cusolver": "cusolver|cusolverMg",
    "cusparse": "cusparse",
    "cusparselt": "cusparseLt",
    "nccl": "nccl",
    "npp": "npp[cis][a-z]*",
    "nvfatbin": "nvfatbin",
    "nvjitlink": "nvJitLink",
    "nvjpeg": "nvjpeg",
    "nvshmem": "nvshmem_host",
    "nvtx": "nvToolsExt|nvtx3interop",
}
_CUDA_13_FOLDER = "nvidia/cu13/lib"
# These have their own releases, and their names keep the suffix from CUDA 13 on.
_OUTSIDE_THE_TOOLKIT = ("nvidia-cudnn", "nvidia-cusparselt", "nvidia-nccl", "nvidia-nvshmem")


def package_of(library: str) -> str | None:
    """Return a name such as "nvidia-cublas", without the suffix that it has for CUDA 12."""
    for part, names in _LIBRARIES.items():
        if re.fullmatch(rf"lib({names})\.so[.\d]*", library):
            return f"nvidia-{part}"
    return None


def name_for_cuda_13(package: str) -> str:
    return f"{package}-cu13" if package in _OUTSIDE_THE_TOOLKIT else package


def folders_of(library: str, requirements: Iterable[Requirement]) -> list[str]:
    """Return folders below site-packages. Markers are ignored, as an absent folder is harmless."""
    if (package := package_of(library)) is None:
        return []
    part = package.removeprefix("nvidia-")
    own_folder = f"nvidia/{part.replace('-', '_')}/lib"
    extra = "cudart" if part == "cuda-runtime" else part.removeprefix("cuda-")
    folders = set()
    for requirement in requirements:
        name = canonicalize_name(requirement.name)
        if name == f"{package}-cu13" and part == "cusparselt":
            folders |= {own_folder, _CUDA_13_FOLDER}  # It moved there in a later release.
        elif re.fullmatch(rf"{package}-cu\d+", name):
            folders.add(own_folder)
        elif name == package:
            folders.add(_CUDA_13_FOLDER)
        elif name == "cuda-toolkit" and {extra, "all"} & set(map(str.lower, requirement.extras)):
            folders |= {own_folder, _CUDA_13_FOLDER}
    return sorted(folders)
