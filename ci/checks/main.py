"""The whole job of `check`."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec

from wheelyard.ci.checks import inspection, names
from wheelyard.ci.checks.ignored import Ignored
from wheelyard.core.config import KEY
from wheelyard.core.errors import CheckError
from wheelyard.core.platforms import Platform, first_of_each_platform, select
from wheelyard.core.project import Project
from wheelyard.release import provenance
from wheelyard.release.record import Check, Status
from wheelyard.release.workshop import benches_for, holding

_TEST_DEPENDENCIES = "test-dependencies"
_FILES_SHOWN = 50


class Results(msgspec.Struct):
    """The checks of each subject: the repository, a platform, or a distribution on one."""

    checks: dict[str, list[Check]]
    warnings: list[str]

    def require_pass(self) -> None:
        if failures := [
            f"{subject} failed the {check.name} check: {check.detail}"
            for subject, checks in self.checks.items()
            for check in checks
            if check.status == Status.FAILED
        ]:
            raise CheckError("\n".join(failures))


def run(project: Project, only: Sequence[str], bazel_arguments: Sequence[str]) -> Results:
    checks, ignored = defaultdict(list, repository=[names.check(project.root)]), Ignored()
    builds = first_of_each_platform(select(project.config.matrix, only))
    version = provenance.version_of(project, nightly=False)
    surveys: dict[Platform, list[inspection.Survey]] = defaultdict(list)
    with holding(project):
        for bench in benches_for(project, builds, bazel_arguments):
            bench.builder.store.install(bench.needs(for_wheels=False))
            for plan in bench.plans:
                taken = inspection.take(bench.builder, plan.build, version, ignored)
                checks[bench.distribution.title(plan.build.platform)] += taken.checks
                for platform in dict.fromkeys(build.platform for build in plan.serves):
                    surveys[platform].append(taken)
    for platform, of_platform in surveys.items():
        checks[str(platform)].append(_test_dependencies(of_platform))
    # An entry may be for a platform or a target that was not looked at.
    saw_all = not only and not any(one.gap for found in surveys.values() for one in found)
    entries = (
        entry
        for distribution in project.distributions
        for entry in distribution.config.check.ignore
    )
    idle = [entry for entry in dict.fromkeys(entries) if saw_all and entry not in ignored.used]
    return Results(dict(checks), [f'"{one}" in {KEY}.check.ignore matches nothing' for one in idle])


def _test_dependencies(surveys: Sequence[inspection.Survey]) -> Check:
    """A file may be in the wheel of any distribution."""
    if gap := next((one.gap for one in surveys if one.gap), None):
        return Check(_TEST_DEPENDENCIES, Status.NOT_RUN, gap)
    needed = {file: library for one in surveys for file, library in one.needed.items()}
    if not needed:
        return Check(_TEST_DEPENDENCIES, Status.NOT_RUN, "no test depends on a py_library")
    if missing := sorted(needed.keys() - {file for one in surveys for file in one.shipped}):
        lines = [
            f"no wheel has {len(missing)} of the Python files that the tests depend on:",
            *(f"  {file}, of {needed[file]}" for file in missing[:_FILES_SHOWN]),
            f"Pack each, mark its library `testonly`, or list it in {KEY}.check.ignore.",
        ]
        return Check(_TEST_DEPENDENCIES, Status.FAILED, "\n".join(lines))
    return Check(_TEST_DEPENDENCIES, Status.PASSED, f"Python files: {len(needed)}")
