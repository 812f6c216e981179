"""Describe the compiler, the glibc, and the runtimes that they put into a wheel."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from wheelyard.core import console, files
from wheelyard.core.platforms import Platform
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel import sbom
from wheelyard.release.wheel.sbom import Component
from wheelyard.toolchains import component as parts
from wheelyard.toolchains.cxx import runtime as cxx_runtime
from wheelyard.toolchains.glibc import patches
from wheelyard.toolchains.locked_tools import LockedTools
from wheelyard.toolchains.native import cuda
from wheelyard.toolchains.sources import licenses

_GCC, _GCC_RUNTIME = "GPL-3.0-or-later", "GPL-3.0-or-later WITH GCC-exception-3.1"
_LLVM, _LGPL = "Apache-2.0 WITH LLVM-exception", "LGPL-2.1-or-later"
_NVIDIA = "LicenseRef-NVIDIA-End-User-License-Agreement"
# Messages that survive stripping, and that only these runtimes have.
_IN_LIBSTDCXX = b"terminate called without an active exception"
_IN_CUDART = b"CUDA driver version is insufficient for CUDA runtime version"
_COMPILER = re.compile(r"(GCC): \(.*\) ([\d.]+)|.*(clang) version ([\d.]+)")

Members = Mapping[str, str]


def locked_compiler(
    tools: LockedTools, platform: Platform, binaries: Sequence[Binary], bundled: dict[str, Members]
) -> Iterator[Component]:
    runtimes = {name: bundled.pop(name) for name in cxx_runtime.BUNDLED if name in bundled}
    gcc, _, runtime, *clang = tools.components.compiler(platform)
    compiler = (
        _package(tools, clang[0], r"clang-\d+") if clang else _package(tools, gcc, "gcc_impl_.*")
    )
    yield replace(compiler, name="clang" if clang else "gcc", license=_LLVM if clang else _GCC)
    yield _glibc(tools, platform)

    def of_gcc(name: str, package: str, members: Members) -> Component:
        role, texts = "bundled" if members else "static", licenses.of_gcc(tools.folder(gcc))
        found = replace(_package(tools, gcc, package), name=name, role=role, members=members)
        return replace(found, license=_GCC_RUNTIME, license_files=texts, license_folder="gcc")

    yield of_gcc("libgcc", "libgcc-devel_.*", {})  # Every link takes its start files.
    own = runtimes.get(cxx_runtime.LIBSTDCXX, {})
    if own or _any_has([one for one in binaries if one.name not in own], _IN_LIBSTDCXX):
        yield of_gcc("libstdc++", "libstdcxx-devel_.*", own)
    elif any(name.startswith("libstdc++.so") for one in binaries for name in one.needed):
        yield of_gcc("libstdc++", "libstdcxx-devel_.*", {})  # What the system's is too old for.
    for library in sorted(runtimes.keys() - {cxx_runtime.LIBSTDCXX}):
        name, members = library.partition(".")[0], runtimes[library]
        if name == "libomp":
            source = runtime.made_from[-1]
            found = replace(_package(tools, source, "llvm-openmp"), name=name, role="bundled")
            texts = licenses.of_package(tools.folder(source), "llvm-openmp")
            yield replace(found, license=_LLVM, license_files=texts, members=members)
            continue
        found = of_gcc(name, _gcc_package_with(library, tools.folder(gcc)), members)
        if name == "libquadmath":
            texts = licenses.of_libquadmath(tools.folder(gcc))
            found = replace(found, license=_LGPL, license_files=texts, license_folder="")
        yield found


def from_binaries(binaries: Sequence[Binary], *, glibc: str) -> Iterator[Component]:
    """For a compiler that wheelyard did not supply, only the binaries can tell."""
    named = (_COMPILER.match(line) for one in binaries for line in one.comment_section)
    for name, version in sorted({tuple(filter(None, one.groups())) for one in named if one}):
        yield Component(name=name.lower(), role="compiler", version=version)
    if any("libc.so.6" in binary.needed for binary in binaries):
        yield Component(name="glibc", role="system", version=glibc, license=_LGPL)
    if _any_has(binaries, _IN_LIBSTDCXX):
        yield Component(name="libstdc++", role="static", license=_GCC_RUNTIME)


def native_cuda(binaries: Sequence[Binary], has_toolkit: bool) -> Iterator[Component]:
    if _any_has(binaries, _IN_CUDART):
        found = Component(name="cudart", role="static", license=_NVIDIA)
        if has_toolkit:
            toolkit = cuda.find()
            found = replace(found, version=toolkit.version, license_files=toolkit.license_files)
            yield Component(name="nvcc", role="compiler", version=toolkit.version, license=_NVIDIA)
        if not found.license_files:
            console.note("the wheel has the CUDA runtime, whose licence text is not in the toolkit")
        yield found


def locked_cuda(
    tools: LockedTools, platform: Platform, binaries: Sequence[Binary]
) -> Iterator[Component]:
    has_runtime = _any_has(binaries, _IN_CUDART)
    if not (needed := tools.components.to_compile_cuda(platform.arch)):
        yield from [Component(name="cudart", role="static", license=_NVIDIA)] if has_runtime else ()
        return
    toolkit, runtime = needed
    if any(binary.has_gpu_code for binary in binaries):
        yield replace(_package(tools, toolkit, "cuda-nvcc-tools"), name="nvcc", license=_NVIDIA)
    if has_runtime:
        found = _package(tools, runtime, "cuda-cudart-static_.*|nvidia-cuda-runtime.*")
        texts = licenses.of_package(tools.folder(toolkit), "cuda-cudart-static")
        yield replace(found, name="cudart", role="static", license=_NVIDIA, license_files=texts)


def _glibc(tools: LockedTools, platform: Platform) -> Component:
    """The one that the binaries were compiled against. Users run them on their own."""
    root, settings = tools.project.root, tools.components.config.glibc_of(platform)
    if settings.source:
        found = Component(name="", role="", hashes={"sha256": settings.sha256.lower()})
    else:
        stock = tools.components.stock_sysroot(platform, platform.glibc)
        found = _package(tools, stock, "sysroot_.*")
    applied = {
        name: hashlib.sha256(patches.read(root / name).content).hexdigest()
        for name in settings.series
    }
    return replace(
        found, name="glibc", role="system", version=platform.glibc, license=_LGPL, patches=applied
    )


def _gcc_package_with(library: str, folder: Path) -> str:
    """A native GCC takes its shared libraries from other packages, which may be newer."""
    own = (path.resolve() for path in folder.glob(f"lib/gcc/*/*/{library}") if path.exists())
    if any(path.is_relative_to(folder.resolve() / "lib/gcc") for path in own):
        return "gcc_impl_.*"
    return "libgomp" if library.startswith("libgomp") else "libgcc"


def _package(tools: LockedTools, component: parts.Component, pattern: str) -> Component:
    """The locked package whose name matches, as a compiler."""
    for pin in tools.pins[component.name]:
        if re.fullmatch(pattern, pin.name):
            details = {"file_name": pin.file}
            if pin.channel != "pypi":
                build = re.sub(r"\.(conda|tar\.bz2)$", "", pin.file).rpartition("-")[2]
                details = {"build": build, "channel": pin.channel, "subdir": pin.subdir}
            kind = "pypi" if pin.channel == "pypi" else "conda"
            purl, hashes = sbom.purl(kind, pin.name, pin.version, **details), {"sha256": pin.sha256}
            return Component(
                name=pin.name, role="compiler", version=pin.version, purl=purl, hashes=hashes
            )
    return Component(name="", role="compiler")


def _any_has(binaries: Sequence[Binary], message: bytes) -> bool:
    return any(files.contains(binary.source, message) for binary in binaries)
