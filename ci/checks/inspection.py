"""Looks at one distribution on one platform."""

from dataclasses import dataclass, field, replace

from packaging.version import Version

from wheelyard.bazel.job import Job
from wheelyard.ci.checks.graph import Graph
from wheelyard.ci.checks.ignored import Ignored
from wheelyard.core import console
from wheelyard.core.config import KEY
from wheelyard.core.errors import BuildError
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution
from wheelyard.release.build import contents
from wheelyard.release.build.builder import Builder
from wheelyard.release.record import Check, Status
from wheelyard.toolchains.bazel_package import PACKAGE

ANALYSIS, CUDA_FREE = "analysis", "cuda-free"
UNKNOWN_TARGETS = f"a command makes the wheel, and {KEY}.check.targets does not say from what"

# With it, a cuda_library analyses where there is no CUDA.
_LENIENT = "--define=wheelyard_check=1"


@dataclass
class Survey:
    """Its checks, and what the check of the tests' dependencies needs to know."""

    checks: list[Check] = field(default_factory=list)
    needed: dict[str, str] = field(default_factory=dict)
    """Each Python file that the tests depend on, and its library."""
    shipped: set[str] = field(default_factory=set)
    gap: str = ""
    """Why those two are not known."""


def take(builder: Builder, build: Build, version: Version | None, ignored: Ignored) -> Survey:
    distribution, survey = builder.distribution, Survey()
    with console.step(f"Check {distribution.title(build.platform)}") as step:
        job = builder.prepare(build, version, distribution.logs(build.platform) / "check", step)
        lenient = Graph(builder.bazel, _leniently(job), step)
        # Another distribution analyses the CUDA targets in earnest.
        is_left = any(other.cuda for other in distribution.project.config.distributions.values())
        graph = lenient if is_left and not distribution.config.cuda else replace(lenient, job=job)
        try:
            kinds = builder.bazel.analyse(graph.job, distribution.config.check.analyse, step).kinds
        except BuildError as error:
            survey.checks.append(Check(ANALYSIS, Status.FAILED, f"{error}\n{error.advice}"))
            survey.gap = "the analysis failed"
        else:
            count = sum(not label.startswith(f"//{PACKAGE}:") for label in kinds)
            status = Status.PASSED if count else Status.NOT_RUN
            survey.checks.append(Check(ANALYSIS, status, f"{count} targets"))
            tests = [label for label, kind in kinds.items() if kind.endswith("_test rule")]
            _add_python_files(survey, distribution, graph, tests, ignored)
        if not distribution.config.cuda:
            survey.checks.append(_cuda_free(distribution, lenient, ignored, bool(survey.gap)))
        step.failed = any(check.status == Status.FAILED for check in survey.checks)
    return survey


def _leniently(job: Job) -> Job:
    return replace(job, flags=[*job.flags, _LENIENT], logs=job.logs / "without-cuda")


def _targets_of(distribution: Distribution) -> list[str]:
    config = distribution.config
    labels = (*distribution.labels.values(), config.target, *config.check.targets)
    return [distribution.project.absolute(label) for label in labels if label]


def _add_python_files(
    survey: Survey, distribution: Distribution, graph: Graph, tests: list[str], ignored: Ignored
) -> None:
    for library, files in (graph.python_libraries(tests) if tests else {}).items():
        package = library.partition(":")[0]
        for file in (one for one in files if one.endswith(".py")):
            label = f"{package}:{file.removeprefix(package[2:] + '/')}"
            if not ignored.covers(distribution.config.check.ignore, library, label):
                survey.needed[file] = library
    targets = _targets_of(distribution)
    if distribution.config.command and not targets:
        survey.gap = UNKNOWN_TARGETS
    if targets:
        provided = (graph.inputs if distribution.config.adopts else graph.outputs)(targets)
        survey.shipped = {file for files in provided.values() for file in files}
    for member in contents.from_sources(distribution):
        if (source := member.source.resolve()).is_relative_to(distribution.project.workspace):
            survey.shipped.add(source.relative_to(distribution.project.workspace).as_posix())


def _cuda_free(distribution: Distribution, graph: Graph, ignored: Ignored, may_fail: bool) -> Check:
    if not (targets := _targets_of(distribution)):
        reason = (
            UNKNOWN_TARGETS if distribution.config.command else "Bazel makes nothing for the wheel"
        )
        return Check(CUDA_FREE, Status.NOT_RUN, reason)
    try:
        below = graph.cuda_below(targets)
    except BuildError:
        if not may_fail:
            raise
        return Check(CUDA_FREE, Status.NOT_RUN, "the analysis failed")
    if found := [one for one in below if not ignored.covers(distribution.config.check.ignore, one)]:
        lines = [
            "the wheel has no `cuda`, but depends on it:",
            "  " + "\n  -> ".join(graph.path(targets, found[:1])),
            "Put that dependency in a select() on //wheelyard:with_cuda, or set `cuda`.",
        ]
        return Check(CUDA_FREE, Status.FAILED, "\n".join(lines))
    return Check(CUDA_FREE, Status.PASSED, ", ".join(targets))
