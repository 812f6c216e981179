"""The `rpath` check: RPATH and RUNPATH entries must work on the user's machine."""

import re
from collections.abc import Collection, Iterator, Sequence

from packaging.tags import Tag

from wheelyard.release.audit.problems import Problem, to_check
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.install_paths import is_bazel_rpath, pythons_of, relative_to_origin

_ADVICE = "Keep only paths from $ORIGIN into installed packages, as with patchelf --set-rpath"
# Only root can put a library there, and `manylinux` reports one that the wheel would need from it.
# The last two are where cibuildwheel's and GitHub's containers mount the sources.
_OF_THE_SYSTEM = re.compile(
    r"/(usr|lib(64)?|opt/(rh|python|_internal)|project|__w)(?!.*/\.\.)(/|$)"
)


def check(binaries: Sequence[Binary], tags: Collection[Tag] = ()) -> Check:
    if not binaries:
        return Check("rpath", Status.NOT_RUN, "it has no ELF binary")
    return to_check("rpath", _problems(binaries, pythons_of(tags)), Status.PASSED)


def _problems(binaries: Sequence[Binary], pythons: Sequence[str]) -> Iterator[Problem]:
    for binary in binaries:
        for entry in binary.rpaths:
            if not entry:  # CMake leaves one, and NVIDIA's wheels have them.
                cause = "searches the working directory, as its search path has an empty entry"
                yield Problem(binary.name, cause, "Remove the stray colon", is_warning=True)
            elif relative_to_origin(entry) is None:
                cause = f"searches {entry}, which is not part of the wheel"
                yield Problem(binary.name, cause, _ADVICE, bool(_OF_THE_SYSTEM.match(entry)))
            elif "*" in entry:
                cause = f"searches {entry}, but the loader does not expand `*`"
                yield Problem(binary.name, cause, "Write one entry for each folder")
        named = set(re.findall(r"/python(3\.\d+t?)/site-packages", ":".join(binary.rpaths)))
        if named and named.isdisjoint(pythons):
            cause = f"searches the site-packages of Python {min(named)}, which the wheel is not for"
            yield Problem(binary.name, cause, f"Write python{pythons[-1]} in its RUNPATH")
        # Only a warning: `manylinux` reports any library that is not found because of these.
        relative = filter(relative_to_origin, binary.rpaths)
        if stale := [entry for entry in relative if is_bazel_rpath(entry)]:
            kind = "_solib" if any("_solib" in entry for entry in stale) else "output"
            cause = f"searches Bazel's {kind} folders, which exist only where it was built"
            yield Problem(binary.name, cause, _ADVICE, is_warning=True)
