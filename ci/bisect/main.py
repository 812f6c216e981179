"""The `bisect` task."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from wheelyard.ci.bisect import search
from wheelyard.ci.bisect.command import Command
from wheelyard.ci.bisect.result import Outcome, Result
from wheelyard.ci.bisect.trials import TimeIsUp, Trials
from wheelyard.ci.destination import Source
from wheelyard.ci.own_checkout import OwnCheckout, require_commit
from wheelyard.core import files, git
from wheelyard.core.errors import PublishError, UsageError
from wheelyard.core.project import Project
from wheelyard.release.provenance.origin import bare
from wheelyard.release.publish.catalog import manifest
from wheelyard.release.publish.catalog.model import Release
from wheelyard.release.publish.storage.interface import Storage

_LINES_OF_ERROR = 8


@dataclass(frozen=True)
class BisectOptions:
    """The task's flags. `at` is the destination of the nightlies."""

    good: str | None
    bad: str
    at: str | None
    seconds: float


def run(project: Project, options: BisectOptions, words: Sequence[str]) -> Result:
    deadline, command = time.monotonic() + options.seconds, Command.parse(words)
    bad = require_commit(project, options.bad)
    good = require_commit(project, options.good or _last_nightly(project, options.at, bad))
    line, checkout = _line(project.root, good, bad), OwnCheckout(project, "bisect")
    with checkout.locked():
        trials = Trials(checkout, command, files.digest(good, bad, list(words)), deadline)
        try:
            outcome, candidates = _search(line, trials)
            checkout.remove()
        except TimeIsUp:
            low, high = search.bounds(line, trials.state.verdicts)
            outcome, candidates = Outcome.STOPPED, line[low + 1 : high + 1]
    state = trials.state
    error = state.failure.error if state.failure else ""
    culprit = candidates[0] if outcome == Outcome.FOUND else None
    result = Result(outcome, good, bad, error, culprit, candidates, runs=state.runs)
    if outcome == Outcome.GOOD_FAILS:
        changed = _changed_dependencies(project, options.at, good, state.packages.get(good, ()))
        return replace(result, dependencies=changed)
    return result


def describe(result: Result, root: Path) -> Iterator[str]:
    yield from result.error.splitlines()[:_LINES_OF_ERROR]
    yield result.summary
    if result.candidates and result.outcome != Outcome.STOPPED:
        options = "--no-walk=unsorted", "--no-show-signature", "--format=  %h %s (%an)"
        yield (
            git.output_bytes(root, "log", *options, *result.candidates[:50])
            .decode(errors="replace")
            .rstrip()
        )
    if result.outcome == Outcome.GOOD_FAILS:
        if result.dependencies is None:
            yield "No nightly of that commit could be read, to compare its dependencies with."
        else:
            yield f"Dependencies that changed: {', '.join(result.dependencies) or 'none recorded'}."


def _search(line: Sequence[str], trials: Trials) -> tuple[Outcome, Sequence[str]]:
    if trials.find_failure(line[-1]) is None:
        return Outcome.PASSES, ()
    if trials.state.is_flaky:
        return Outcome.FLAKY, ()
    if len(line) == 1:
        return Outcome.GOOD_FAILS if trials.stays_bad(line[0]) else Outcome.FLAKY, ()
    found = search.run(line, trials)
    if found[0] == Outcome.GOOD_FAILS and trials.passes_whole(line[0]):
        return search.run(line, trials)
    return found


def _line(root: Path, good: str, bad: str) -> list[str]:
    """Along first parents, so that a merge counts as one change. Oldest first."""
    if not git.is_ancestor(root, good, bad):
        advice = "Name an earlier commit of this branch with --good, or complete a shallow clone."
        raise UsageError(f"{good[:12]} is not an ancestor of {bad[:12]}", advice)
    after = set(git.output(root, "rev-list", "--ancestry-path", f"{good}..{bad}").split())
    listed = git.output(root, "rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()
    return [good, *(sha for sha in listed if sha in after)]


def _nightlies(project: Project, at: str | None) -> tuple[Storage, list[Release]]:
    """The last published one comes first."""
    where = (at, Path.cwd()) if at else (project.config.publish.for_nightlies, project.root)
    source = Source.open(*where)
    releases = reversed(source.catalog.releases)
    return source.storage, [one for one in releases if one.is_published and one.commit]


def _last_nightly(project: Project, at: str | None, bad: str) -> str:
    storage, nightlies = _nightlies(project, at)
    for commit in (bare(one.commit) for one in nightlies):
        if git.is_ancestor(project.root, commit, bad):
            return commit
    problem = f"{storage.location} has no nightly of a commit before {bad[:12]}"
    raise UsageError(problem, "Name a commit that passed with --good.")


def _changed_dependencies(
    project: Project, at: str | None, good: str, packages: Sequence[str]
) -> list[str] | None:
    with suppress(PublishError):
        storage, nightlies = _nightlies(project, at)
        for nightly in (one for one in nightlies if bare(one.commit) == good):
            listed = found.files if (found := manifest.read(storage, nightly.version)) else ()
            if then := [one.test_packages for one in listed if one.test_packages]:
                return list(_differences(then, manifest.versions_in(packages)))
    return None


def _differences(then: Sequence[dict[str, str]], now: dict[str, str]) -> Iterator[str]:
    """Each Python may have had another version."""
    for name, version in sorted(now.items()):
        key = manifest.package_key(name)
        if version not in (before := sorted({one[key] for one in then if key in one})):
            yield (
                f"{name} {' or '.join(before)} -> {version}"
                if before
                else f"{name} {version} (new)"
            )
