"""Tells Python extensions from other shared libraries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets

_MODULE_NAME = re.compile(
    r"\b(?:PyInit_|PyModExport_|(?:PYBIND11|NB|BOOST_PYTHON)_MODULE\(\s*)(\w+)\s*[(,)]"
)
_RULES = ("pybind_extension", "nanobind_extension", "py_extension", "py_extension_wrapper")
_PYTHON_API = re.compile(r"python_headers|py_cc_headers|pybind11|nanobind")
_OF_OTHER_SYSTEMS = (".dll", ".dylib", ".pyd", ".jnilib")
_C_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu")


@dataclass(frozen=True)
class Library:
    """A shared library that a target makes."""

    rule: Rule
    file_name: str
    is_extension: bool

    @property
    def module(self) -> str:
        return self.file_name.partition(".")[0]


def libraries(sources: Sources, targets: Targets) -> Iterator[Library]:
    own = [one for one in targets.below(sources.folder) if sources.may_ship(one.package / "BUILD")]
    wrapped = {label for rule in own if rule.kind in _RULES for label in rule.values("src")}
    for rule in own:
        is_shared = rule.kind == "cc_shared_library" or rule.is_set("linkshared")
        name = PurePosixPath(rule.value("shared_lib_name") or rule.name).name
        is_left_out = (
            rule.is_set("testonly") or rule.label in wrapped or name.endswith(_OF_OTHER_SYSTEMS)
        )
        if is_left_out or not (is_shared or rule.kind in _RULES):
            continue
        if module := _module_of(rule, name.partition(".")[0], sources, targets):
            yield Library(rule, f"{module}.so", True)
        else:
            yield Library(rule, name if ".so" in name else f"lib{name}.so", False)


def _module_of(rule: Rule, stem: str, sources: Sources, targets: Targets) -> str | None:
    """By its init function. Where that is generated, by its name and its use of Python's API."""
    if rule.kind in _RULES or rule.value("generator_function") in _RULES:
        return rule.value("module_name") or stem
    closure = targets.closure([rule])
    # A library below it that others link does not make them extensions: the linker drops it.
    direct = [rule, *filter(None, map(targets.maker_of, rule.values("deps", "srcs")))]
    linked = direct + [one for one in closure if one.is_set("alwayslink")]
    paths = targets.files_of(label for one in linked for label in one.values("srcs"))
    texts = (sources.text(path) for path in paths if path.suffix in _C_SOURCES)
    if named := [name for text in texts for name in _MODULE_NAME.findall(text)]:
        return stem if stem in named or named[0].isupper() else str(named[0])
    is_generated = any(map(targets.maker_of, rule.values("srcs"))) or not rule.values("srcs")
    uses_python = any(_PYTHON_API.search(label) for one in closure for label in one.values("deps"))
    return stem if is_generated and uses_python and not stem.startswith("lib") else None
