"""The packages that `build-against` knows: their folders, and the versions that an ABI spans."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelyard.core.config_tables import Package

_OLDEST_FOR_NUMPY_2 = Version("1.26")


class Framework(NamedTuple):
    """Paths are below site-packages, and those that a version lacks are skipped."""

    abi: Literal["major", "minor", "later", "numpy", "none"]
    """Which versions can load what was built against one. With "none", none is needed."""
    header: str
    """A regular expression for the headers by which `init` recognises it."""
    include: tuple[str, ...]
    libraries: tuple[str, ...] = ()
    cuda_libraries: tuple[str, ...] = ()
    python_libraries: tuple[str, ...] = ()
    """For `//wheelyard:NAME_python`."""
    never_bundled: tuple[str, ...] = ()
    """Globs of its libraries. A second copy in a process aborts."""
    defines: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    headers_from: str = ""
    """A regular expression for the dependencies whose headers its own include."""
    uses_python: bool = False


_CXX11_ABI = "_GLIBCXX_USE_CXX11_ABI=1"
KNOWN = {
    "torch": Framework(
        "minor",
        r"(torch|ATen|c10)/",
        ("torch/include", "torch/include/torch/csrc/api/include", "nvidia/*/include"),
        libraries=("torch/lib/libc10.so", "torch/lib/libtorch_cpu.so"),
        cuda_libraries=("torch/lib/libc10_cuda.so", "torch/lib/libtorch_cuda.so"),
        python_libraries=("torch/lib/libtorch_python.so",),
        never_bundled=("libtorch.so", "libtorch_c*.so", "libtorch_python.so", "libc10*.so"),
        defines=(_CXX11_ABI,),
        headers_from=r"nvidia-(cublas|cusolver|cusparse)(-cu\d+)?",
    ),
    "tensorflow": Framework(
        "minor",
        r"tensorflow/core/",
        ("tensorflow/include",),
        libraries=("tensorflow/libtensorflow_framework.so.2",),
        never_bundled=("libtensorflow_framework.so*", "libtensorflow_cc.so*"),
        defines=(_CXX11_ABI, "EIGEN_MAX_ALIGN_BYTES=64"),
    ),
    "pyarrow": Framework(
        "major",
        r"arrow/python/",
        ("pyarrow/include",),
        libraries=("pyarrow/libarrow.so.*00", "pyarrow/libarrow_python.so"),
        never_bundled=("libarrow_python.so*",),
        uses_python=True,
    ),
    "jaxlib": Framework("later", r"xla/ffi/api/", ("jaxlib/include",)),
    "numpy": Framework(
        "numpy", r"numpy/", ("numpy/_core/include", "numpy/core/include"), uses_python=True
    ),
    "pybind11": Framework("none", r"pybind11/", ("pybind11/include",), uses_python=True),
    "nanobind": Framework(
        "none",
        r"nanobind/",
        ("nanobind/include", "nanobind/ext/robin_map/include"),
        sources=("nanobind/src/*",),
        uses_python=True,
    ),
}
OLDEST_TORCH = Version("2.7")
"""Older ones have the C++ ABI from before C++11."""


@dataclass(frozen=True)
class Entry:
    """One package of `build-against`, with one range of versions."""

    name: str
    settings: Package

    @property
    def range(self) -> SpecifierSet:
        assert isinstance(self.settings.version, str), "each of a list has a variant of its own"
        return SpecifierSet(self.settings.version)

    @property
    def framework(self) -> Framework:
        """The config's folders and macros add to those that are known."""
        own = self.settings
        known = KNOWN.get(self.name) or Framework("minor" if own.libraries else "none", "", ())
        defines = own.defines
        if own.stable_abi:
            oldest = Version(own.stable_abi)
            defines += (f"TORCH_TARGET_VERSION=0x{oldest.major:02x}{oldest.minor:02x}{0:012x}",)
        return known._replace(
            include=known.include + own.include,
            libraries=known.libraries + own.libraries,
            defines=known.defines + defines,
        )

    @property
    def shares_cxx_runtime(self) -> bool:
        return self.name in KNOWN and bool(KNOWN[self.name].libraries)

    def allowed(self, built: Version) -> str | None:
        """The versions that can load a wheel, or None if the wheel does not need the package."""
        abi, own = self.framework.abi, self.settings
        if own.requirement is not None:
            return own.requirement or None
        if own.stable_abi:
            return f">={own.stable_abi}"
        if abi == "numpy":  # NumPy 2's headers make binaries that older versions load too.
            floors = [Version(one.version) for one in self.range if one.operator in (">=", "~=")]
            floor = max([*floors, _OLDEST_FOR_NUMPY_2]) if floors else Version(str(built.major))
            oldest = floor if built.major >= 2 else f"{built.major}.{built.minor}"
            return f">={oldest},<{built.major + 1}"
        return {
            "major": f"=={built.major}.*",
            "minor": f"=={built.major}.{built.minor}.*",
            "later": f">={built.public}",
        }.get(abi)


def label_of(name: str, versions: str) -> str:
    """Such as torch2.13 for "==2.13.*"."""
    number = re.search(r"\d+(\.\d+)*", versions)
    return re.sub(r"[^a-z0-9]", "", name) + (number[0] if number else "")
