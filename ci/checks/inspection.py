"""Inspect one distribution's Bazel targets on one platform."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from packaging.version import Version

from wheelyard.ci.checks.graph import Graph
from wheelyard.core import console
from wheelyard.core.config import KEY
from wheelyard.core.errors import BuildError
from wheelyard.core.matrix import Build
from wheelyard.core.project import Distribution
from wheelyard.release.build import contents
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist.record import Check, Status
from wheelyard.toolchains.package.bazel_package import PACKAGE

_ANALYSIS, _CUDA_FREE = "analysis", "cuda-free"
_NO_TARGETS = f"a command builds the wheel, and {KEY}.check.targets is not set"
_ANALYSIS_FAILED = "the analysis failed"

# Lets Bazel analyse a cuda_library without a CUDA toolchain.
_STUB_CUDA = "--define=wheelyard_check=1"


@dataclass
class Inspection:
    """A distribution's checks, and its input to the test-dependencies check."""

    checks: list[Check] = field(default_factory=list)
    needed: dict[str, str] = field(default_factory=dict)
    """Each Python file that the tests depend on, and its library."""
    shipped: set[str] = field(default_factory=set)
    skip_reason: str = ""
    """Why `needed` and `shipped` are unknown, if they are."""


class IgnoreMatcher:
    """Records which `check.ignore` entries have matched, so that unused ones can be reported."""

    def __init__(self) -> None:
        self.used: set[str] = set()

    def matches(self, entries: Sequence[str], *labels: str) -> bool:
        matching = {entry for entry in entries for label in labels if _entry_matches(entry, label)}
        self.used |= matching
        return bool(matching)


def _entry_matches(entry: str, label: str) -> bool:
    """An entry is a label, one of Bazel's target patterns, or a glob."""
    package, _, name = entry.partition(":")
    if package.endswith("..."):
        return (label.partition(":")[0] + "/").startswith(package.removesuffix("..."))
    name = "*" if name in ("all", "all-targets") else name or package.rpartition("/")[2]
    return fnmatchcase(label, f"{package}:{name}")


def inspect(
    builder: Builder, build: Build, version: Version | None, ignored: IgnoreMatcher
) -> Inspection:
    distribution, result = builder.distribution, Inspection()
    with console.step(f"Check {distribution.title(build.platform)}") as step:
        job = builder.prepare(build, version, distribution.logs(build.platform) / "check", step)
        stub_job = replace(job, flags=[*job.flags, _STUB_CUDA], logs=job.logs / "without-cuda")
        graph, stubbed = Graph(builder.bazel, job, step), Graph(builder.bazel, stub_job, step)
        any_cuda = any(other.config.cuda for other in distribution.project.distributions)
        if any_cuda and not distribution.config.cuda:
            graph = stubbed  # Another distribution analyses the CUDA targets with a real toolchain.
        try:
            kinds = builder.bazel.analyse(graph.job, distribution.config.check.analyse, step).kinds
        except BuildError as error:
            result.checks.append(Check(_ANALYSIS, Status.FAILED, f"{error}\n{error.advice}"))
            result.skip_reason = _ANALYSIS_FAILED
        else:
            count = sum(not label.startswith(f"//{PACKAGE}:") for label in kinds)
            status = Status.PASSED if count else Status.NOT_RUN
            result.checks.append(Check(_ANALYSIS, status, f"{count} targets"))
            tests = [label for label, kind in kinds.items() if kind.endswith("_test rule")]
            _add_python_files(result, distribution, graph, tests, ignored)
        if not distribution.config.cuda:
            result.checks.append(_check_cuda_free(distribution, stubbed, ignored, result.checks[0]))
        step.failed = any(check.status == Status.FAILED for check in result.checks)
    return result


def _wheel_targets(distribution: Distribution) -> list[str]:
    config = distribution.config
    labels = (*distribution.labels.values(), config.target, *config.check.targets)
    return [distribution.project.absolute(label) for label in labels if label]


def _add_python_files(
    result: Inspection,
    distribution: Distribution,
    graph: Graph,
    tests: list[str],
    ignored: IgnoreMatcher,
) -> None:
    libraries = graph.python_libraries(tests) if tests else {}
    for library, files in libraries.items():
        package = library.partition(":")[0]
        for file in (one for one in files if one.endswith(".py")):
            label = f"{package}:{file.removeprefix(package[2:] + '/')}"
            if not ignored.matches(distribution.config.check.ignore, library, label):
                result.needed[file] = library
    if targets := _wheel_targets(distribution):
        provided = graph.inputs(targets) if distribution.config.adopts else graph.outputs(targets)
        result.shipped = {file for files in provided.values() for file in files}
    elif distribution.config.command:
        result.skip_reason = _NO_TARGETS
    for member in contents.from_sources(distribution):
        if (source := member.source.resolve()).is_relative_to(distribution.project.workspace):
            result.shipped.add(source.relative_to(distribution.project.workspace).as_posix())


def _check_cuda_free(
    distribution: Distribution, graph: Graph, ignored: IgnoreMatcher, analysis: Check
) -> Check:
    if not (targets := _wheel_targets(distribution)):
        reason = _NO_TARGETS if distribution.config.command else "the wheel has no Bazel targets"
        return Check(_CUDA_FREE, Status.NOT_RUN, reason)
    try:
        cuda = graph.cuda_dependencies(targets)
    except BuildError:
        if analysis.status != Status.FAILED:
            raise
        return Check(_CUDA_FREE, Status.NOT_RUN, _ANALYSIS_FAILED)
    if found := [one for one in cuda if not ignored.matches(distribution.config.check.ignore, one)]:
        lines = [
            "the wheel has no `cuda`, but depends on it:",
            "  " + "\n  -> ".join(graph.some_path(targets, found[:1])),
            "Put that dependency in a select() on //wheelyard:with_cuda, or set `cuda`.",
        ]
        return Check(_CUDA_FREE, Status.FAILED, "\n".join(lines))
    return Check(_CUDA_FREE, Status.PASSED, ", ".join(targets))
