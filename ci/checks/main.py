"""Run all of the repository checks."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from wheelyard.bazel import workdir
from wheelyard.ci.checks import names
from wheelyard.ci.checks.inspection import IgnoreMatcher, Inspection, inspect
from wheelyard.core import version as versions
from wheelyard.core.config import KEY
from wheelyard.core.errors import CheckError
from wheelyard.core.matrix import first_of_each_platform, select
from wheelyard.core.platforms import Platform
from wheelyard.core.project import Project
from wheelyard.core.symptoms import Symptom
from wheelyard.release.build.builder import Builder
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.toolchain import locked

_TEST_DEPENDENCIES = "test-dependencies"
_FILES_SHOWN = 50


class Results(msgspec.Struct):
    """The checks, by subject: the repository, a platform, or a distribution on a platform."""

    checks: dict[str, list[Check]]
    warnings: list[str]

    def require_pass(self) -> None:
        listed = ((subject, one) for subject, checks in self.checks.items() for one in checks)
        if failed := [(subject, one) for subject, one in listed if one.status == Status.FAILED]:
            lines = (
                f"{subject} failed the {one.name} check: {one.detail}" for subject, one in failed
            )
            error = CheckError("\n".join(lines))
            error.symptoms = [Symptom.of(one.name, one.detail) for _, one in failed]
            raise error


def run(project: Project, only: Sequence[str], bazel_arguments: Sequence[str]) -> Results:
    checks, ignored = defaultdict(list, repository=[names.check(project.root)]), IgnoreMatcher()
    builds = first_of_each_platform(select(project.config.matrix, only))
    version = versions.choose(project)
    inspections: dict[Platform, list[Inspection]] = defaultdict(list)
    with workdir.locked(project):
        for builder in map(Builder, locked.for_builds(project, builds, bazel_arguments)):
            builder.toolchain.install(for_wheels=False)
            for plan in (job.plan for job in builder.jobs):
                result = inspect(builder, plan.build, version, ignored)
                checks[builder.distribution.title(plan.build.platform)] += result.checks
                for platform in dict.fromkeys(build.platform for build in plan.builds):
                    inspections[platform].append(result)
    for platform, results in inspections.items():
        checks[str(platform)].append(_check_test_dependencies(results))
    if only or any(one.skip_reason for results in inspections.values() for one in results):
        # An unused entry may be for a platform or a target that was not inspected.
        return Results(dict(checks), [])
    entries = (entry for one in project.distributions for entry in one.config.check.ignore)
    unused = (entry for entry in dict.fromkeys(entries) if entry not in ignored.used)
    warnings = [f'"{entry}" in {KEY}.check.ignore matches nothing' for entry in unused]
    return Results(dict(checks), warnings)


def _check_test_dependencies(inspections: Sequence[Inspection]) -> Check:
    """Check that each Python file that the tests need is in the wheel of some distribution."""
    if reasons := [one.skip_reason for one in inspections if one.skip_reason]:
        return Check(_TEST_DEPENDENCIES, Status.NOT_RUN, reasons[0])
    needed = {file: library for one in inspections for file, library in one.needed.items()}
    if not needed:
        return Check(_TEST_DEPENDENCIES, Status.NOT_RUN, "no test depends on a py_library")
    if missing := sorted(needed.keys() - {file for one in inspections for file in one.shipped}):
        lines = [
            f"no wheel has {len(missing)} of the Python files that the tests depend on:",
            *(f"  {file}, of {needed[file]}" for file in missing[:_FILES_SHOWN]),
            f"Pack each, mark its library `testonly`, or list it in {KEY}.check.ignore.",
        ]
        return Check(_TEST_DEPENDENCIES, Status.FAILED, "\n".join(lines))
    return Check(_TEST_DEPENDENCIES, Status.PASSED, f"Python files: {len(needed)}")
