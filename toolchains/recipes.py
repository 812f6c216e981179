"""Install each kind of component into a folder that is ready for use.

Installed files are hard links into the package cache: replace them, never edit them.
"""

import gzip
import os
import re
import shutil
import struct
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from wheelyard.core import console, files
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains import cuda_libraries, debug_info, generated, licenses, sysroots
from wheelyard.toolchains.components import Component, Kind
from wheelyard.toolchains.lockfile import Pin

_REVISIONS = {
    **dict.fromkeys((Kind.BAZEL, Kind.CUDA, Kind.CXX_RUNTIME, Kind.GCC), 4),
    **dict.fromkeys((Kind.CROSS_CUDART, Kind.GLIBC_TOOLS, Kind.OPENMP), 3),
    **dict.fromkeys((Kind.PATCHELF, Kind.PYTHON, Kind.QEMU), 3),
}
_ACTION_INPUTS = (Kind.GCC, Kind.CLANG, Kind.SYSROOT, Kind.CUDA)
_YEAR = 365 * 24 * 3600

_FOR_BUILDING_PACKAGES = ("include", "lib/*.a", "lib/cmake", "lib/pkgconfig")
_UNUSED = {
    Kind.GCC: (
        *_FOR_BUILDING_PACKAGES,
        "lib/gcc/*/*/specs",  # Would add an RPATH to the prefix to every link.
        "lib/gcc/*/*/libstdc++.so",  # So that -lstdc++ never links a version that is too new.
        "lib/gcc/*/*/plugin",
        "libexec/gcc/*/*/cc1obj*",
        "*/sysroot",
        "share",
    ),
    Kind.CLANG: (*_FOR_BUILDING_PACKAGES, "lib/libLTO*", "lib/libRemarks*", "libexec", "share"),
    Kind.SYSROOT: ("*/sysroot/usr/share", "*/sysroot/usr/lib64/locale", "*/sysroot/usr/*bin"),
    Kind.CUDA: ("targets/*/lib/libnvptxcompiler_static.a", "share"),
    Kind.PYTHON: ("include/[!p]*", "lib/*.a", "man", "share/doc", "share/info", "share/man"),
    Kind.QEMU: (*_FOR_BUILDING_PACKAGES, "share"),
    Kind.BAZEL: (
        *_FOR_BUILDING_PACKAGES,
        "fonts",
        "share/[!b]*",
        "lib/jvm/lib/src.zip",
        "lib/jvm/lib/fonts",
        "lib/jvm/lib/server/classes_*.jsa",  # Start-up caches for other JVM settings.
    ),
}
_CLANG_PROGRAMS = re.compile(
    r"(clang|lld|ld\.lld|llvm-(ar|cov|dwp|nm|objcopy|objdump|profdata|strip))(-\d+)?"
)

# conda-forge's own wrapper splits arguments at spaces. bazelisk runs this one through a symlink.
_BAZEL_WRAPPER = """#!/bin/sh
prefix=$(dirname "$(readlink -f "$0")")
[ "$1" = --version ] && exec "$prefix/bin/bazel-real" --version
unset LC_ALL
export LOCPATH="$prefix/locales" LANG=C LC_CTYPE=latin1
for base in "$prefix"/share/bazel/install/*/; do set -- "--install_base=${base%/}" "$@"; done
exec "$prefix/bin/bazel-real" "--server_javabase=$prefix/lib/jvm" "$@"
"""


def revision_of(kind: Kind) -> int:
    """Part of each digest. Raise a kind's `_REVISIONS` entry when its recipe's output changes."""
    return _REVISIONS.get(kind, 2)


def install(component: Component, pins: Sequence[Pin], folder: Path, step: console.Step) -> None:
    from wheelyard.toolchains import bazelisk, conda, pypi

    if component.kind == Kind.BAZELISK:
        bazelisk.install(component, pins, folder, step)
    elif component.kind == Kind.CUDA_LIBRARIES:
        pypi.install(component, pins, folder / "wheels")
        cuda_libraries.flatten(folder / "wheels", folder)
    elif component.kind == Kind.CROSS_CUDART:
        pypi.install(component, pins, folder / "wheel")
        runtime = next(folder.rglob("libcudart_static.a"), None)
        if runtime is None:
            advice = f"To cross-compile for {component.arch}, use CUDA 12.9 or later."
            raise ToolchainError(f"{pins[0].file} has no static CUDA runtime", advice)
        for library in list(runtime.parent.glob("*.a")):
            library.rename(folder / library.name)
        _remove(folder / "wheel")
    elif pins:
        conda.install(component, pins, folder, step)
        _adapt_conda_prefix(component, folder)


def _adapt_conda_prefix(component: Component, folder: Path) -> None:
    licenses.keep_from_prefix(folder)
    for pattern in ("conda-meta", *_UNUSED.get(component.kind, ())):
        for unused in list(folder.glob(pattern)):
            _remove(unused)
    debug_info.strip_linked(folder)
    if component.kind == Kind.GCC:
        debug_info.strip_gcc_libraries(folder)
    elif component.kind == Kind.CLANG:
        for program in list(folder.glob("bin/*")):
            if not _CLANG_PROGRAMS.fullmatch(program.name):
                program.unlink()
    elif component.kind == Kind.SYSROOT:
        _keep_only(next(folder.glob("*/sysroot")), folder)
        sysroots.strip_folders_from_linker_scripts(folder)
    elif component.kind == Kind.CUDA:
        for library in folder.glob("targets/*/lib/libcuda*.a"):
            (folder / library.name).symlink_to(library.relative_to(folder))
    elif component.kind == Kind.PYTHON:
        _mark_bytecode_unchecked(folder)
    elif component.kind == Kind.BAZEL:
        _compile_latin1_locale(folder)
        generated.write(folder, {"bazel": _BAZEL_WRAPPER})
    if component.kind in _ACTION_INPUTS:
        sysroots.keep_links_inside(folder)


def postdate_bazel(folder: Path) -> None:
    """Bazel reports corruption unless its files are dated nine years ahead, so date them ten.

    A restored cache can lose those dates, and they also expire.
    """
    now = time.time()
    marker = next(folder.glob("share/bazel/install/*/A-server.jar"))
    if marker.stat().st_mtime < now + 9.5 * _YEAR:
        for path in [*(set(marker.parent.rglob("*")) - {marker}), marker]:
            os.utime(path, (now, now + 10 * _YEAR))


def _keep_only(subfolder: Path, folder: Path) -> None:
    """Replace the contents of `folder` with those of `subfolder`."""
    kept = subfolder.rename(folder / ".kept")
    for other in set(folder.iterdir()) - {kept}:
        _remove(other)
    for entry in list(kept.iterdir()):
        entry.rename(folder / entry.name)
    kept.rmdir()


def _mark_bytecode_unchecked(prefix: Path) -> None:
    """Set PEP 552's "unchecked" flag, so that Python uses the .pyc files.

    Packaging changed the sources' times. Recompiling under qemu would take most of a wheel test.
    """
    for compiled in prefix.glob("lib/python3.??*/**/__pycache__/*.pyc"):
        source = compiled.parent.with_name(compiled.name.partition(".")[0] + ".py")
        content = compiled.read_bytes()
        magic, flags, _time, size = struct.unpack_from("<4sIII", content)
        # A different size means that the install prefix was written into the source.
        if flags == 0 and source.is_file() and source.stat().st_size == size:
            files.replace_file(compiled, struct.pack("<4sIQ", magic, 1, 0) + content[16:])


def _compile_latin1_locale(prefix: Path) -> None:
    """Bazel 7 keeps paths as bytes, so its JVM can open non-ASCII paths only in Latin-1."""
    sysroot, locale = next(prefix.glob("*/sysroot")), prefix / "locales/latin1"
    locale.mkdir(parents=True)
    loader = [str(next(sysroot.glob("lib64/ld-linux-*"))), "--library-path", "lib64"]
    charmap = (sysroot / "usr/share/i18n/charmaps/ISO-8859-1.gz").read_bytes()
    # localedef exits with a warning, because the POSIX locale omits some categories.
    done = subprocess.run(
        [*loader, "usr/bin/localedef", "-c", "-i", "POSIX", "-f", "/dev/stdin", locale],
        input=gzip.decompress(charmap),
        env={"I18NPATH": "usr/share/i18n"},
        cwd=sysroot,
        capture_output=True,
        check=False,
    )
    if not (locale / "LC_CTYPE").is_file():
        raise ToolchainError(f"localedef failed:\n{done.stderr.decode(errors='replace')}")
    _remove(sysroot.parent)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
