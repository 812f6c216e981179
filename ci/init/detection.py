"""Detect how a project builds its wheel: with a Bazel target, else its backend, else `files`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.metadata import RawMetadata
from packaging.utils import canonicalize_name

from wheelyard.ci.init import extensions
from wheelyard.ci.init.cibuildwheel import Cibuildwheel
from wheelyard.ci.init.layout import Layout
from wheelyard.ci.init.own_build import OwnBuild
from wheelyard.ci.init.settings import ProjectFiles
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets, uses_cuda

# py_wheel packs only its deps' own outputs, which for these rules are just their sources.
_KINDS_PACKED_WITHOUT_DEPS = ("py_binary", "py_library")
_IGNORED_FOLDERS = {"examples", "example", "test", "tests", "testdata", "third_party"}


@dataclass(frozen=True)
class Detection:
    """A project's files, settings and Bazel targets, and what is derived from them."""

    sources: Sources
    settings: ProjectFiles
    targets: Targets
    own_build: OwnBuild | None

    @cached_property
    def cibuildwheel(self) -> Cibuildwheel | None:
        return Cibuildwheel.find(self.settings)

    @property
    def metadata(self) -> RawMetadata:
        """What the project's own backend says, if anything."""
        return self.own_build.metadata if self.own_build else {}

    @property
    def name(self) -> str | None:
        return self.metadata.get("name") or self.settings.name

    @cached_property
    def libraries(self) -> Sequence[extensions.Library]:
        return list(extensions.find_libraries(self.sources, self.targets))

    @cached_property
    def wheel_rules(self) -> list[Rule]:
        """The project's own rules that build a wheel, even one that lacks an extension."""
        folder = self.sources.folder
        return [
            rule
            for rule in self.targets.below(folder)
            if rule.kind == "py_wheel" or any(label.endswith(".whl") for label in rule.outputs)
            if _IGNORED_FOLDERS.isdisjoint(rule.package.relative_to(folder).parts)
            if "{" not in rule.value("distribution")
        ]

    @cached_property
    def wheel_targets(self) -> list[Rule]:
        """The `wheel_rules` whose wheel has each extension that they depend on, best first."""
        extension_rules = {one.rule for one in self.libraries if one.is_extension}
        name = canonicalize_name(self.name or "-")

        def is_complete(rule: Rule) -> bool:
            needed = extension_rules.intersection(self.targets.closure([rule]))
            return rule.kind != "py_wheel" or needed <= _packed_rules(rule, self.targets)

        def rank(rule: Rule) -> tuple[bool, bool, bool, bool, int]:
            closure, location = self.targets.closure([rule]), rule.value("generator_location")
            return (
                canonicalize_name(rule.value("distribution")) != name,
                extension_rules.isdisjoint(closure),
                rule.is_true("testonly"),
                not any(one.kind == "py_package" for one in closure),
                int(location.split(":")[1]) if ":" in location else 0,  # Its line in BUILD.
            )

        released = (rule for rule in self.wheel_rules if not is_for_development(rule))
        return sorted(filter(is_complete, released), key=rank)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.sources, self.targets, self.libraries, self.name, self.own_build)

    @property
    def wheel_target(self) -> Rule | None:
        return self.wheel_targets[0] if self.wheel_targets else None

    @property
    def uses_command(self) -> bool:
        """A backend that compiles gives the whole wheel, so that nothing can be lost."""
        compiles = bool(self.own_build and self.own_build.compiles)
        return not self.wheel_target and (compiles or self.settings.setup_runs_bazel)

    @property
    def has_wheel(self) -> bool:
        return bool(self.wheel_target or self.uses_command or self.layout.files)

    @cached_property
    def closure(self) -> Sequence[Rule]:
        """The rules that the wheel is built from, or all of the project's if it has no wheel."""
        if self.wheel_target:
            return self.targets.closure([self.wheel_target])
        if not self.has_wheel:
            return self.targets.closure(self.targets.below(self.sources.folder))
        if self.uses_command and not self.settings.setup_runs_bazel:
            return []
        libraries = self.libraries if self.uses_command else self.layout.libraries
        return self.targets.closure(library.rule for library in libraries)

    @cached_property
    def needs_cuda(self) -> bool:
        return uses_cuda(self.closure)


def is_for_development(wheel: Rule) -> bool:
    return bool(re.fullmatch(r"0(\.0)*|[\d.]+dev\d*", wheel.value("version")))


def _packed_rules(wheel: Rule, targets: Targets) -> set[Rule]:
    packed, pending = set(), [wheel]
    while pending:
        rule = pending.pop()
        if rule.kind == "py_package":
            packed.update(targets.closure([rule]))
        elif rule not in packed and rule.kind not in _KINDS_PACKED_WITHOUT_DEPS:
            packed.add(rule)
            pending += filter(None, map(targets.rule_for, rule.inputs))
    return packed
