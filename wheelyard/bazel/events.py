"""Read outputs and test results from Bazel's build events."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from wheelyard.bazel.launcher import as_utf8
from wheelyard.core.errors import BuildError

_Event = dict[str, Any]
_IN_REPOSITORY = re.compile(r"^(?:external|\.\.)/([^/]+)/")


@dataclass(frozen=True)
class Output:
    """An output file of a target."""

    name: str
    """The path relative to the target's package, or to its output directory."""
    path: Path
    is_in_directory: bool = False
    """Whether the target's one output is a directory."""


@dataclass(frozen=True)
class TestRun:
    """The last attempt of one shard of a test."""

    label: str
    status: str
    log: Path | None
    report: Path | None
    exit_code: int | None = None
    """Bazel 7 does not report it."""
    warnings: Path | None = None
    attempts: int = 1

    @property
    def passed(self) -> bool:
        return self.status == "PASSED"


@dataclass
class Events:
    """What one Bazel command reported."""

    tests: list[TestRun] = field(default_factory=list)
    kinds: dict[str, str] = field(default_factory=dict)
    """The kind of each requested target, such as "cc_test rule"."""
    matched: list[str] = field(default_factory=list)
    """The labels that the command's target patterns expand to."""
    output_base: Path | None = None
    command: str = ""
    arguments: list[str] = field(default_factory=list)
    """The flags on the command line."""
    _decode: Callable[[str], str] = str
    _options: list[str] = field(default_factory=list)
    _aspects: list[_Event] = field(default_factory=list)
    _file_sets: dict[str, _Event] = field(default_factory=dict)
    _targets: dict[str, _Event] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, decode: Callable[[str], str]) -> "Events":
        with path.open(encoding="utf-8", errors="replace") as lines:
            return cls.parse(lines, decode)

    @classmethod
    def parse(cls, lines: Iterable[str], decode: Callable[[str], str] = str) -> "Events":
        events = cls(_decode=decode)
        attempts: dict[tuple[str, int, int], tuple[int, TestRun]] = {}
        # If Bazel crashed, the last line is incomplete.
        for event in (json.loads(line) for line in lines if line.endswith("\n")):
            ((kind, identity),) = event["id"].items()
            if kind == "namedSet":
                events._file_sets[identity["id"]] = event["namedSetOfFiles"]
            elif kind == "pattern":
                targets = (child.get("targetConfigured") for child in event.get("children", []))
                events.matched += [decode(target["label"]) for target in targets if target]
            elif kind == "targetConfigured" and "configured" in event and "aspect" not in identity:
                events.kinds[decode(identity["label"])] = event["configured"].get("targetKind", "")
            elif kind == "workspace":
                execution_root = Path(decode(event["workspaceInfo"]["localExecRoot"]))
                events.output_base = execution_root.parents[1]
            elif kind == "started" and "started" in event:
                events.command = event["started"].get("command", "")
            elif kind == "optionsParsed":
                events._options = event["optionsParsed"].get("cmdLine", [])
                events.arguments = event["optionsParsed"].get("explicitCmdLine", [])
            elif kind == "targetCompleted" and "completed" in event and "aspect" in identity:
                events._aspects.append(event["completed"])
            elif kind == "targetCompleted" and "completed" in event:
                events._targets[decode(identity["label"])] = event["completed"]
            elif kind == "testResult" and "testResult" in event:
                label = decode(identity["label"])
                shard = (label, identity.get("run", 0), identity.get("shard", 0))
                attempt = (
                    identity.get("attempt", 0),
                    _test_run(label, event["testResult"], decode),
                )
                attempts[shard] = max(attempts.get(shard, attempt), attempt, key=lambda a: a[0])
        events.tests = [
            replace(run, attempts=max(n, 1)) for _, (n, run) in sorted(attempts.items())
        ]
        return events

    def outputs_of(self, label: str) -> list[Output]:
        repository, package, target = _split_label(label)
        built = [known for known in self._targets if _split_label(known)[1:] == (package, target)]
        # Events use an external repository's canonical name, such as @@zlib~ for @zlib.
        exact = [known for known in built if _split_label(known)[0].rstrip("~+") == repository]
        matching = exact or (built if repository else [])
        if len(matching) != 1:
            raise BuildError(
                f"Bazel's events do not say which files {label} made",
                "Name a target of this workspace, such as an alias, and let Bazel build it.",
            )
        completed, paths = self._targets[matching[0]], {}
        for file in self._files(completed):
            path = self._path(file)
            if path is None:
                raise BuildError(f"Bazel did not download {file['name']}, an output of {label}")
            paths[self._decode(file["name"])] = path
        for output in completed.get("directoryOutput", []):
            directory = self._decode(output["name"]) + "/"
            if all(name.startswith(directory) for name in paths):
                return [Output(name[len(directory) :], paths[name], True) for name in sorted(paths)]
        return [Output(_relative_name(package, name), paths[name]) for name in sorted(paths)]

    def all_outputs(self) -> list[Path]:
        found = (file for completed in self._targets.values() for file in self._files(completed))
        return list(filter(None, map(self._path, found)))

    def aspect_outputs(self, group: str) -> list[Path]:
        found = (file for completed in self._aspects for file in self._files(completed, group))
        return list(filter(None, map(self._path, found)))

    def named_aspect_outputs(self, group: str) -> dict[str, Path]:
        """By their paths in the execution root."""
        found = (file for completed in self._aspects for file in self._files(completed, group))
        named = {"/".join([*file.get("pathPrefix", ()), file["name"]]): file for file in found}
        paths = {self._decode(name): self._path(file) for name, file in named.items()}
        return {name: path for name, path in paths.items() if path}

    def repositories_of_outputs(self) -> set[str]:
        """The external repositories that the targets' own files are from."""
        files = (file for target in self._targets.values() for file in self._files(target))
        # A source file's name leaves its repository out.
        names = (
            name
            for file in files
            for name in (file["name"], str(self._path(file)).removeprefix(f"{self.output_base}/"))
        )
        return {found[1] for found in map(_IN_REPOSITORY.match, names) if found}

    def option_values(self, name: str) -> list[str]:
        """Each value that a flag was given, on the command line or in a bazelrc."""
        pairs = (option.partition("=") for option in self._options)
        # Bazel garbles flags up to 9.2 at least.
        return [as_utf8(value).strip("'") for flag, _, value in pairs if flag == f"--{name}"]

    def _path(self, file: _Event) -> Path | None:
        return _local_path(file, self._decode)

    def _files(self, completed: _Event, name: str = "default") -> Iterator[_Event]:
        groups = (group for group in completed.get("outputGroup", []) if group["name"] == name)
        pending = [file_set["id"] for group in groups for file_set in group.get("fileSets", [])]
        seen = set(pending)
        while pending:
            file_set = self._file_sets[pending.pop()]
            yield from file_set.get("files", [])
            nested = {inner["id"] for inner in file_set.get("fileSets", [])} - seen
            seen |= nested
            pending += nested


def _split_label(label: str) -> tuple[str, str, str]:
    """Split a label into its repository, package and name."""
    repository, slashes, target = label.partition("//")
    if not slashes:
        target = f":{label.lstrip('@')}"  # @zlib is short for @zlib//:zlib.
    package, _, name = target.partition(":")
    return repository.lstrip("@"), package, name or package.rpartition("/")[2]


def _test_run(label: str, result: _Event, decode: Callable[[str], str]) -> TestRun:
    outputs = {
        file["name"]: _local_path(file, decode) for file in result.get("testActionOutput", [])
    }
    status = result.get("status", "NO_STATUS")
    exit_code = result.get("executionInfo", {}).get("exitCode")
    log, report, warnings = (outputs.get(f"test.{one}") for one in ("log", "xml", "warnings"))
    return TestRun(label, status, log, report, exit_code, warnings)


def _local_path(file: _Event, decode: Callable[[str], str]) -> Path | None:
    uri = urlsplit(file.get("uri", ""))
    return Path(decode(unquote(uri.path))) if uri.scheme == "file" else None


def _relative_name(package: str, name: str) -> str:
    """Make `name` relative to `package`. Another package's file keeps its repository path."""
    return _IN_REPOSITORY.sub("", name).removeprefix(f"{package}/")
