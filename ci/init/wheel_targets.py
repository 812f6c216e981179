"""Find and rank the Bazel targets that build a wheel."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from wheelyard.ci.init.extensions import Library
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets

# py_wheel packs only its deps' own outputs, which for these rules are just their sources.
_KINDS_PACKED_WITHOUT_DEPS = ("py_binary", "py_library")
_IGNORED_FOLDERS = {"examples", "example", "test", "tests", "testdata", "third_party"}


@dataclass(frozen=True)
class WheelTargets:
    """The targets that build a wheel. `complete` is sorted best first."""

    complete: list[Rule]
    incomplete: list[Rule]
    """Targets whose wheel lacks an extension that they depend on."""


def find(
    sources: Sources, targets: Targets, libraries: Sequence[Library], name: str | None
) -> WheelTargets:
    extensions = {one.rule for one in libraries if one.is_extension}
    complete, incomplete = list[Rule](), list[Rule]()
    for rule in filter(_builds_wheel, targets.below(sources.folder)):
        is_own = _IGNORED_FOLDERS.isdisjoint(rule.package.relative_to(sources.folder).parts)
        if is_own and "{" not in rule.value("distribution"):
            needed = extensions.intersection(targets.closure([rule]))
            is_complete = rule.kind != "py_wheel" or needed <= _packed_rules(rule, targets)
            (complete if is_complete else incomplete).append(rule)

    def rank(rule: Rule) -> tuple[bool, bool, bool, bool, int]:
        closure, location = targets.closure([rule]), rule.value("generator_location")
        return (
            canonicalize_name(rule.value("distribution")) != canonicalize_name(name or "-"),
            extensions.isdisjoint(closure),
            rule.is_true("testonly"),
            not any(one.kind == "py_package" for one in closure),
            int(location.split(":")[1]) if ":" in location else 0,  # The line in the BUILD file.
        )

    return WheelTargets(sorted(complete, key=rank), incomplete)


def _builds_wheel(rule: Rule) -> bool:
    return rule.kind == "py_wheel" or any(label.endswith(".whl") for label in rule.outputs)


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
