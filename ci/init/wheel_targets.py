"""Chooses among the targets that make a wheel."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from wheelyard.ci.init.extensions import Library
from wheelyard.ci.init.sources import Sources
from wheelyard.ci.init.targets import Rule, Targets

# py_wheel packs only its deps' own outputs, and a py_library's are its sources.
_KEEP_THEIR_INPUTS_OUT = ("py_binary", "py_library")
_NOT_THE_PROJECTS = {"examples", "example", "test", "tests", "testdata", "third_party"}


@dataclass(frozen=True)
class WheelTargets:
    """The best comes first."""

    useful: list[Rule]
    incomplete: list[Rule]
    """Those that leave out an extension that they depend on."""


def find(
    sources: Sources, targets: Targets, libraries: Sequence[Library], name: str | None
) -> WheelTargets:
    extensions = {one.rule for one in libraries if one.is_extension}
    useful, incomplete = list[Rule](), list[Rule]()
    for rule in filter(_makes_wheel, targets.below(sources.folder)):
        is_own = _NOT_THE_PROJECTS.isdisjoint(rule.package.relative_to(sources.folder).parts)
        if is_own and "{" not in rule.value("distribution"):
            needed = extensions.intersection(targets.closure([rule]))
            is_whole = rule.kind != "py_wheel" or needed <= _packed_by(rule, targets)
            (useful if is_whole else incomplete).append(rule)

    def rank(rule: Rule) -> tuple[bool, bool, bool, bool, int]:
        closure = targets.closure([rule])
        return (
            canonicalize_name(rule.value("distribution")) != canonicalize_name(name or "-"),
            extensions.isdisjoint(closure),
            rule.is_set("testonly"),
            not any(one.kind == "py_package" for one in closure),
            int(
                rule.value("generator_location").split(":")[1]
                if ":" in rule.value("generator_location")
                else 0
            ),
        )

    return WheelTargets(sorted(useful, key=rank), incomplete)


def _makes_wheel(rule: Rule) -> bool:
    return rule.kind == "py_wheel" or any(label.endswith(".whl") for label in rule.outputs)


def _packed_by(wheel: Rule, targets: Targets) -> set[Rule]:
    packed, pending = set(), [wheel]
    while pending:
        rule = pending.pop()
        if rule.kind == "py_package":
            packed.update(targets.closure([rule]))
        elif rule not in packed and rule.kind not in _KEEP_THEIR_INPUTS_OUT:
            packed.add(rule)
            pending += filter(None, map(targets.maker_of, rule.inputs))
    return packed
