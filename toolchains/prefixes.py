"""Adapt a conda prefix for use from the store.

Its files are hard links into the downloaded packages: replace them, never edit them.
"""

import gzip
import os
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

from wheelyard.core import files
from wheelyard.core.errors import ToolchainError
from wheelyard.toolchains.glibc import sysroots

_YEAR = 365 * 24 * 3600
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


def keep_clangs_programs(folder: Path) -> None:
    for program in list(folder.glob("bin/*")):
        if not _CLANG_PROGRAMS.fullmatch(program.name):
            program.unlink()


def keep_only_sysroot(folder: Path) -> None:
    kept = next(folder.glob("*/sysroot")).rename(folder / ".kept")
    for other in set(folder.iterdir()) - {kept}:
        remove(other)
    for entry in list(kept.iterdir()):
        entry.rename(folder / entry.name)
    kept.rmdir()
    sysroots.strip_folders_from_linker_scripts(folder)


def link_cuda_runtime(folder: Path) -> None:
    for library in folder.glob("targets/*/lib/libcuda*.a"):
        (folder / library.name).symlink_to(library.relative_to(folder))


def wrap_bazel(folder: Path) -> None:
    _compile_latin1_locale(folder)
    files.write_tree(folder, {"bazel": _BAZEL_WRAPPER})


def postdate_bazel(folder: Path) -> None:
    """Bazel reports corruption unless its files are dated nine years ahead, so date them ten.

    A restored cache can lose those dates, and they also expire.
    """
    now = time.time()
    marker = next(folder.glob("share/bazel/install/*/A-server.jar"))
    if marker.stat().st_mtime < now + 9.5 * _YEAR:
        for path in [*(set(marker.parent.rglob("*")) - {marker}), marker]:
            os.utime(path, (now, now + 10 * _YEAR))


def mark_bytecode_unchecked(prefix: Path) -> None:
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
    remove(sysroot.parent)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
