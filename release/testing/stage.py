"""Tries a wheel on each build that it serves, beside the other wheels of its release."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wheelyard.core import console
from wheelyard.core.errors import UsageError
from wheelyard.core.plans import Plan
from wheelyard.core.platforms import Build
from wheelyard.core.project import Distribution, Project
from wheelyard.release.record import WORST_FIRST, Check, Status, Wheel
from wheelyard.release.testing import junit
from wheelyard.release.testing.wheel_test import Trial
from wheelyard.toolchains.store import Store


@dataclass
class Attempt:
    """All the trials of one wheel."""

    distribution: Distribution
    store: Store
    wheel: Wheel
    builds: Sequence[Build]
    advice: str = ""

    def run(
        self, project: Project, release: Sequence[Wheel], report: junit.Report, *, reuse: bool
    ) -> Wheel:
        """The wheel, with the results in its record. It stops at the first build that fails."""
        results = {}
        for build in self.builds:
            with console.step(f"Try {self.distribution.title(build)}") as step:
                siblings = _siblings(self.wheel, build, project, release)
                trial = Trial(self.distribution, self.store, build, self.wheel, siblings, report)
                results[build] = trial.run(step, reuse=reuse)
                step.failed = any(check.status == Status.FAILED for check in results[build])
            if step.failed:
                self.advice = f"The whole log is {trial.log}"
                break
        return Wheel(self.wheel.path, self.wheel.record.with_checks(_worst_of(results)))


def place_of(wheel: Wheel, project: Project) -> tuple[Distribution, Plan]:
    """The distribution that a wheel is of, and the builds that it serves."""
    for distribution in project.distributions:
        if distribution.may_be(wheel.project):
            if plan := _plan_of(wheel, distribution):
                return distribution, plan
            tags = ", ".join(plan.tags[-1] for plan in distribution.config.plans)
            problem = f"{wheel.path.name} fits no build of the project"
            raise UsageError(problem, f"Its wheels are tagged {tags}.")
    advice = "Run `try` in the project whose tests belong to the wheel."
    names = " or ".join(sorted(project.names))
    raise UsageError(f"{wheel.path.name} is not a wheel of {names}", advice)


def among_siblings(
    wheel: Wheel, builds: Sequence[Build], project: Project, release: Sequence[Wheel]
) -> Sequence[Build]:
    """One job's folder holds the pure wheels, but the others of only one architecture."""
    compiled = (one.config for one in project.distributions if one.config.abi != "pure")
    archs = {platform.arch for config in compiled for platform in config.target_platforms}
    tags = {tag.platform for one in release for tag in one.tags}
    elsewhere = {arch for arch in archs if not any(tag.endswith(arch) for tag in tags)}
    kept = [build for build in builds if build.platform.arch not in elsewhere] or builds
    if left_out := [str(build) for build in builds if build not in kept]:
        reason = "whose other wheels are not here"
        console.say(f"note    {wheel.path.name} is not tried on {', '.join(left_out)}, {reason}")
    return kept


def _plan_of(wheel: Wheel, distribution: Distribution) -> Plan | None:
    tags = set(map(str, wheel.tags))
    return next((plan for plan in distribution.config.plans if tags & set(plan.tags)), None)


def _siblings(
    wheel: Wheel, build: Build, project: Project, release: Sequence[Wheel]
) -> list[Wheel]:
    """For each other distribution its wheel of this version, best of the same platform."""
    found = []
    for distribution in (one for one in project.distributions if not one.may_be(wheel.project)):
        fitting = [
            (served.platform != build.platform, served.platform, number)
            for number, other in enumerate(release)
            if (other.project, other.version) == (distribution.name, wheel.version)
            and (plan := _plan_of(other, distribution))
            for served in plan.serves
            if (served.python, served.platform.arch) == (build.python, build.platform.arch)
        ]
        if fitting:
            found.append(release[min(fitting)[-1]])
    return found


def _worst_of(results: Mapping[Build, Sequence[Check]]) -> list[Check]:
    """One check of each name, for a wheel that several builds tried."""
    if len(results) == 1:
        return list(*results.values())
    merged = []
    for alike in zip(*results.values(), strict=True):
        status = min((check.status for check in alike), key=WORST_FIRST.index)
        pairs = zip(results, alike, strict=True)
        merged.append(
            Check(
                alike[0].name,
                status,
                "; ".join(f"{build}: {one.detail}" for build, one in pairs if one.status == status),
                sum(check.cases_not_run for check in alike),
                all(check.cached for check in alike),
                tuple(dict.fromkeys(warning for check in alike for warning in check.warnings)),
            )
        )
    return merged
