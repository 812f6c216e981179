"""Read a workspace's rules from `bazel query`, which expands macros, or from its BUILD files."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from xml.etree import ElementTree

from wheelyard.bazel import workspace_files
from wheelyard.ci.init.sources import Sources

_INPUT_ATTRIBUTES = ("actual", "data", "deps", "dynamic_deps", "hdrs", "module", "src", "srcs")
# These macros build their library in a target whose name has this suffix.
_MACRO_SUFFIXES = {"pybind_extension": ".so", "nanobind_extension": ".so"}


@dataclass(frozen=True, eq=False)
class Rule:
    """One Bazel target. An attribute with a select() holds the values of every branch."""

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

    @property
    def is_test(self) -> bool:
        return self.kind.endswith("_test")

    def values(self, *attributes: str) -> list[str]:
        return [value for name in attributes for value in self.attributes.get(name, ())]

    def value(self, attribute: str) -> str:
        return (self.values(attribute) or [""])[0]

    def is_true(self, attribute: str) -> bool:
        return self.value(attribute).lower() in ("1", "true")


@dataclass
class Targets:
    """The rules of the project's folder, and their dependencies in the workspace."""

    rules: dict[str, Rule] = field(default_factory=dict)
    is_queried: bool = False
    error: str = ""
    """Bazel's first one, if it loaded only a part of the targets."""
    broken_packages: set[str] = field(default_factory=set)
    """The workspace's packages that Bazel could not load."""
    missing_labels: set[str] = field(default_factory=set)
    """Labels in external repositories that Bazel could not load."""
    _by_output: dict[str, Rule] = field(default_factory=dict)

    def add(self, rules: Iterable[Rule]) -> None:
        for rule in rules:
            self.rules.setdefault(rule.label, rule)
            self._by_output |= dict.fromkeys(rule.outputs, rule)

    def below(self, folder: PurePosixPath) -> list[Rule]:
        return [one for _, one in sorted(self.rules.items()) if one.package.is_relative_to(folder)]

    def shippable(self, sources: Sources) -> list[Rule]:
        """The project's rules, outside folders such as `tests` and `tools`."""
        rules = self.below(sources.folder)
        return [rule for rule in rules if sources.may_ship(rule.package / "BUILD")]

    def rule_for(self, label: str) -> Rule | None:
        """The rule that has this label, or that generates the file with it."""
        return self.rules.get(label) or self._by_output.get(label)

    def closure(self, starts: Iterable[Rule]) -> list[Rule]:
        """The given rules, followed by their transitive dependencies."""
        found = dict.fromkeys(starts)
        pending = deque(found)
        while pending:
            for other in filter(None, map(self.rule_for, pending.popleft().inputs)):
                if other not in found:
                    found[other] = None
                    pending.append(other)
        return list(found)

    def source_files(self, rules: Iterable[Rule]) -> list[PurePosixPath]:
        """The rules' `srcs` that are in this workspace and are not generated."""
        labels = (label for rule in rules for label in rule.values("srcs"))
        return [path_of(one) for one in labels if one.startswith("//") and not self.rule_for(one)]


def path_of(label: str) -> PurePosixPath:
    return PurePosixPath(*label[2:].split(":", 1))


def external_labels(rules: Iterable[Rule]) -> set[str]:
    return {dep for rule in rules for dep in rule.values(*_INPUT_ATTRIBUTES) if dep.startswith("@")}


def uses_cuda(rules: Iterable[Rule]) -> bool:
    return any(
        rule.kind.startswith("cuda_") or any(src.endswith(".cu") for src in rule.values("srcs"))
        for rule in rules
    )


def parse_query_xml(output: bytes, decode: Callable[[str], str] = str) -> Iterator[Rule]:
    _, start, rest = output.partition(b"<query")  # A tools/bazel wrapper may print before the XML.
    if not start:
        return

    def values(elements: Iterable[ElementTree.Element], key: str) -> list[str]:
        return [decode(element.attrib[key]) for element in elements if key in element.attrib]

    for rule in ElementTree.fromstring(start + rest).iterfind("rule"):
        attributes = {
            child.attrib["name"]: values(child.iter(), "value")
            for child in rule
            if not child.tag.startswith("rule-") and "name" in child.attrib
        }
        label = decode(rule.attrib["name"])
        inputs = values(rule.iterfind("rule-input"), "name")
        outputs = values(rule.iterfind("rule-output"), "name")
        yield Rule(label, rule.attrib["class"], attributes, inputs, outputs)


def parse_build_files(sources: Sources) -> Iterator[Rule]:
    """Treat each call with a `name` as a rule, keeping only its literal arguments."""
    for path in (one for one in sources.paths if one.name in ("BUILD", "BUILD.bazel")):
        package = "//" + "/".join(path.parent.parts)
        for call, arguments in workspace_files.literal_calls(sources.workspace / path):
            if not isinstance(name := arguments.get("name"), str):
                continue
            kind, label = call.rpartition(".")[2], f"{package}:{name}"
            attributes = {
                key: list(map(str, value if isinstance(value, list) else [value]))
                for key, value in arguments.items()
            }
            for key in attributes.keys() & {*_INPUT_ATTRIBUTES, "out", "outs"}:
                attributes[key] = [_absolute_label(one, package) for one in attributes[key]]
            inputs = [one for key in _INPUT_ATTRIBUTES for one in attributes.get(key, ())]
            if suffix := _MACRO_SUFFIXES.get(kind):
                yield Rule(label, "alias", {}, [label + suffix])
                label += suffix
            outputs = attributes.get("outs") or attributes.get("out", [])
            yield Rule(label, kind, attributes, inputs, outputs)


def _absolute_label(label: str, package: str) -> str:
    if not label.startswith(("//", "@")):
        return f"{package}:{label.removeprefix(':')}"
    return label if ":" in label else f"{label}:{label.rpartition('/')[2].lstrip('@')}"
