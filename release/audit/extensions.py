"""The `extensions` check: each Python of the tag must find each module, and its init function."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from packaging.metadata import parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag

from wheelyard.core.platforms import PYTHONS, Arch
from wheelyard.release.audit.problems import Problem, to_check
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.elf.reader import Binary
from wheelyard.release.wheel.install_paths import in_site_packages
from wheelyard.release.wheel.unpack import Unpacked

_SUFFIX = re.compile(r"(?:\.(cpython-3\d+t?|abi3t?)[dm]?(?:-(\w+)-linux-(gnu|musl)\w*)?)?\.so")
_CREATES_MODULE = {"PyModule_Create2", "PyModuleDef_Init"}
_EXPORT_HOOK_FROM = 15  # PEP 793, and PEP 803 for the suffix abi3t.


class _Python(NamedTuple):
    minor: int
    is_free_threaded: bool

    def __str__(self) -> str:
        return f"3.{self.minor}{'t' * self.is_free_threaded}"

    @property
    def abis(self) -> set[str | None]:
        """What it accepts between a module's name and `.so`."""
        found = {None, f"cpython-{str(self).replace('.', '')}", "abi3"}
        if self.minor >= _EXPORT_HOOK_FROM:
            found = found - ({"abi3"} if self.is_free_threaded else set()) | {"abi3t"}
        return found

    def hooks(self, module: str) -> list[str]:
        name = f"_{module}"
        if not module.isascii():
            name = "U_" + module.encode("punycode").decode().replace("-", "_")
        return [
            f"PyInit{name}",
            *([f"PyModExport{name}"] if self.minor >= _EXPORT_HOOK_FROM else []),
        ]


def check(wheel: DistFile, unpacked: Unpacked, binaries: Sequence[Binary]) -> Check | None:
    needed = {library for binary in binaries for library in binary.needed}
    modules = defaultdict(list)
    for binary in binaries:
        for path in map(PurePosixPath, in_site_packages([binary.name])):
            stem = path.name.partition(".")[0]
            if _is_meant_as_module(binary, stem) and binary.file_name not in needed:
                modules[path.with_name(stem)].append(binary)
    pythons = sorted({one for tag in wheel.tags for one in _pythons_of(tag, unpacked)})
    if not (modules and pythons):
        return None
    sources, problems = set(in_site_packages(unpacked.names)), list[Problem]()
    for module, found in modules.items():
        name = module.parent.name if module.name == "__init__" else module.name
        problem = next(_problems(wheel, name, found, pythons, binaries), None)
        # A wheel for any Python may have an extension for some, and do without it on others.
        is_optional = len(found) > 1 and all(tag.abi == "none" for tag in wheel.tags)
        if problem:
            problems.append(problem._replace(is_warning=is_optional or f"{module}.py" in sources))
    return to_check("extensions", problems, Status.PASSED, f"{len(modules)} modules")


def _is_meant_as_module(binary: Binary, stem: str) -> bool:
    """A library for ctypes may have an init function too, under any name."""
    if binary.is_program or not stem.isidentifier():
        return False
    if stem.startswith("lib") or ".so" not in binary.file_name:
        return f"PyInit_{stem}" in binary.python_exports and not re.search(r"\.so\.", binary.name)
    return binary.is_extension or any(one.name in _CREATES_MODULE for one in binary.imports)


def _pythons_of(tag: Tag, unpacked: Unpacked) -> list[_Python]:
    if (found := re.fullmatch(r"(?:cp|py)3(\d{0,3})", tag.interpreter)) is None:
        return []
    if tag.interpreter.startswith("cp") and found[1] and not tag.abi.startswith("abi3"):
        return [_Python(int(found[1]), tag.abi.endswith("t"))]
    try:
        required = SpecifierSet(
            parse_email(unpacked.texts["METADATA"])[0].get("requires_python", "")
        )
    except InvalidSpecifier:
        required = SpecifierSet()
    minors = {int(one[2:].rstrip("t")) for one in PYTHONS} | {int(found[1] or 99)} - {99}
    return [
        _Python(minor, tag.abi == "abi3t")
        for minor in minors
        if minor >= int(found[1] or 0) and any(f"3.{minor}.{n}" in required for n in (0, 99))
    ]


def _problems(
    wheel: DistFile,
    module: str,
    found: Sequence[Binary],
    pythons: Sequence[_Python],
    binaries: Sequence[Binary],
) -> Iterator[Problem]:
    for python in pythons:
        if not (seen := [one for one in found if _is_found(one, python, wheel)]):
            if any(tag.abi == "abi3" for tag in wheel.tags) and ".cpython-" in found[0].file_name:
                return  # The abi3 check says so.
            cause = f"has a name that Python {python} does not look for on this platform"
            yield Problem(found[0].name, cause, f"Name it {module}.so, or correct the wheel's tag")
            continue
        scope = [seen[0], *(one for one in binaries if one.file_name in seen[0].needed)]
        if not any(hook in one.python_exports for hook in python.hooks(module) for one in scope):
            cause = f"lacks {python.hooks(module)[0]}, which Python {python} calls to import it"
            advice = "Declare it with PyMODINIT_FUNC, and name the file after it"
            if f"PyModExport_{module}" in seen[0].python_exports:
                advice = "PyModExport works from Python 3.15 on. Define both, or correct the tag"
            yield Problem(seen[0].name, cause, advice)


def _is_found(binary: Binary, python: _Python, wheel: DistFile) -> bool:
    if (suffix := _SUFFIX.fullmatch("." + binary.file_name.partition(".")[2])) is None:
        return False
    abi, arch, libc = suffix.groups()
    if arch is None:
        return abi in python.abis and not (abi or "").startswith("cpython")
    is_for_glibc = any(tag.platform.startswith("manylinux") for tag in wheel.tags)
    has_arch = arch == binary.arch or binary.arch not in list(Arch)
    return abi in python.abis and has_arch and not (is_for_glibc and libc == "musl")
