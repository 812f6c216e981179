"""A workspace's rules: from `bazel query`, which sees through macros, or from its BUILD files."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

from wheelyard.bazel import events, workspace_files
from wheelyard.ci.init.sources import Sources

_INPUTS = ("actual", "data", "deps", "dynamic_deps", "hdrs", "module", "src", "srcs")
# The target that makes the library, for each well-known macro.
_SUFFIXES = {"pybind_extension": ".so", "nanobind_extension": ".so"}


@dataclass(frozen=True, eq=False)
class Rule:
    """One target. Of a select() it has every branch."""

    label: str
    kind: str
    attributes: Mapping[str, Sequence[str]]
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()

    @property
    def package(self) -> PurePosixPath:
        return PurePosixPath(self.label[2:].partition(":")[0])

    @property
    def name(self) -> str:
        return self.label.partition(":")[2]

    def values(self, *attributes: str) -> list[str]:
        return [value for name in attributes for value in self.attributes.get(name, ())]

    def value(self, attribute: str) -> str:
        return next(iter(self.values(attribute)), "")

    def is_set(self, attribute: str) -> bool:
        return self.value(attribute).lower() in ("1", "true")


@dataclass
class Targets:
    """The rules of the project's folder, and those of the workspace that they depend on."""

    rules: dict[str, Rule] = field(default_factory=dict)
    is_queried: bool = False
    broken_packages: set[str] = field(default_factory=set)
    """Those that Bazel could not load."""
    missing: set[str] = field(default_factory=set)
    """Labels of other repositories that Bazel could not load."""
    _by_output: dict[str, Rule] = field(default_factory=dict)

    def add(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self.rules.setdefault(rule.label, rule)
            self._by_output |= dict.fromkeys(rule.outputs, rule)

    def below(self, folder: PurePosixPath) -> list[Rule]:
        return [one for _, one in sorted(self.rules.items()) if one.package.is_relative_to(folder)]

    def maker_of(self, label: str) -> Rule | None:
        return self.rules.get(label) or self._by_output.get(label)

    def closure(self, starts: Iterable[Rule]) -> list[Rule]:
        """They, and each rule that they depend on."""
        found = dict.fromkeys(starts)
        pending = deque(found)
        while pending:
            for other in filter(None, map(self.maker_of, pending.popleft().inputs)):
                if other not in found:
                    found[other] = None
                    pending.append(other)
        return list(found)

    def files_of(self, labels: Iterable[str]) -> list[PurePosixPath]:
        """Those that are source files of this workspace."""
        return [path_of(one) for one in labels if one.startswith("//") and not self.maker_of(one)]


def path_of(label: str) -> PurePosixPath:
    return PurePosixPath(*label[2:].split(":", 1))


def outside_labels(rules: Iterable[Rule]) -> set[str]:
    return {label for rule in rules for label in rule.values(*_INPUTS) if label.startswith("@")}


def from_query(answer: bytes) -> Iterator[Rule]:
    """Read `--output=xml`. A `tools/bazel` may print before it."""
    _, start, rest = answer.partition(b"<query")
    for rule in ElementTree.fromstring(start + rest).iterfind("rule") if start else ():
        attributes = {
            one.attrib["name"]: [
                events.as_utf8(part.attrib["value"])
                for part in one.iter()
                if "value" in part.attrib
            ]
            for one in rule
            if not one.tag.startswith("rule-") and "name" in one.attrib
        }
        inputs, outputs = (
            [events.as_utf8(one.attrib["name"]) for one in rule.iterfind(tag)]
            for tag in ("rule-input", "rule-output")
        )
        yield Rule(
            events.as_utf8(rule.attrib["name"]), rule.attrib["class"], attributes, inputs, outputs
        )


def from_build_files(sources: Sources) -> Iterator[Rule]:
    """Each call that has a name, with those of its arguments that are literals."""
    for path in (one for one in sources.paths if one.name in ("BUILD", "BUILD.bazel")):
        package = "//" + "/".join(path.parent.parts)
        for call, given in workspace_files.literal_calls(sources.workspace / path):
            if not isinstance(name := given.get("name"), str):
                continue
            kind, label = call.rpartition(".")[2], f"{package}:{name}"
            attributes = {
                key: list(map(str, value if isinstance(value, list) else [value]))
                for key, value in given.items()
            }
            for key in attributes.keys() & {*_INPUTS, "out", "outs"}:
                attributes[key] = [_absolute(one, package) for one in attributes[key]]
            inputs = [one for key in _INPUTS for one in attributes.get(key, ())]
            if suffix := _SUFFIXES.get(kind):
                yield Rule(label, "alias", {}, [label + suffix])
                label += suffix
            yield Rule(
                label, kind, attributes, inputs, attributes.get("outs") or attributes.get("out", ())
            )


def _absolute(label: str, package: str) -> str:
    if not label.startswith(("//", "@")):
        return f"{package}:{label.removeprefix(':')}"
    return label if ":" in label else f"{label}:{label.rpartition('/')[2].lstrip('@')}"
