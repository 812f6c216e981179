"""Find a project's shared libraries, and detect which of them are Python extensions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets

_INIT_FUNCTION = re.compile(
    r"\b(?:PyInit_|PyModExport_|(?:PYBIND11|NB|BOOST_PYTHON)_MODULE\(\s*)(\w+)\s*[(,)]"
)
_EXTENSION_RULES = (
    "pybind_extension",
    "nanobind_extension",
    "py_extension",
    "py_extension_wrapper",
)
_PYTHON_API = re.compile(r"python_headers|py_cc_headers|pybind11|nanobind")
_NON_LINUX_SUFFIXES = (".dll", ".dylib", ".pyd", ".jnilib")
_C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".cu")


@dataclass(frozen=True)
class Library:
    """A shared library that a Bazel target builds."""

    rule: Rule
    file_name: str
    is_extension: bool

    @property
    def module(self) -> str:
        return self.file_name.partition(".")[0]


def find_libraries(sources: Sources, targets: Targets) -> Iterator[Library]:
    rules = targets.shippable(sources)
    wrapped = {src for one in rules if one.kind in _EXTENSION_RULES for src in one.values("src")}
    for rule in rules:
        is_shared = rule.kind == "cc_shared_library" or rule.is_true("linkshared")
        name = PurePosixPath(rule.value("shared_lib_name") or rule.name).name
        if rule.is_true("testonly") or rule.label in wrapped or name.endswith(_NON_LINUX_SUFFIXES):
            continue
        if not is_shared and rule.kind not in _EXTENSION_RULES:
            continue
        if module := _module_name(rule, name.partition(".")[0], sources, targets):
            yield Library(rule, f"{module}.so", True)
        else:
            yield Library(rule, name if ".so" in name else f"lib{name}.so", False)


def modules_in_sources(sources: Sources) -> dict[str, PurePosixPath]:
    """Each extension module that a source file defines, whatever builds it."""
    paths = (one for one in sources.paths if one.suffix in _C_SUFFIXES and sources.may_ship(one))
    shipped = (one for one in paths if "test" not in one.stem)
    return {name: path for path in shipped for name in _INIT_FUNCTION.findall(sources.read(path))}


def _module_name(rule: Rule, stem: str, sources: Sources, targets: Targets) -> str | None:
    """The module that a library defines, or None if it is not a Python extension."""
    if rule.kind in _EXTENSION_RULES or rule.value("generator_function") in _EXTENSION_RULES:
        return rule.value("module_name") or stem
    closure = targets.closure([rule])
    # The linker drops an init function from deeper dependencies, unless they are alwayslink.
    direct = [rule, *filter(None, map(targets.rule_for, rule.values("deps", "srcs")))]
    linked = direct + [one for one in closure if one.is_true("alwayslink")]
    texts = (sources.read(one) for one in targets.source_files(linked) if one.suffix in _C_SUFFIXES)
    if names := [name for text in texts for name in _INIT_FUNCTION.findall(text)]:
        return stem if stem in names or names[0].isupper() else str(names[0])
    # Generated sources cannot be read, so go by the library's name and its use of Python's API.
    is_generated = any(map(targets.rule_for, rule.values("srcs"))) or not rule.values("srcs")
    uses_python = any(_PYTHON_API.search(label) for one in closure for label in one.values("deps"))
    return stem if is_generated and uses_python and not stem.startswith("lib") else None
