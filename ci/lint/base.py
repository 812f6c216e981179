"""Chooses the commit that a change is measured against."""

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from wheelyard.ci.github import actions
from wheelyard.ci.lint.repository import Repository
from wheelyard.core import console
from wheelyard.core.errors import UsageError

_USUAL_DEFAULTS = ("main", "master", "trunk")
_EVERY_BRANCH = "'+refs/heads/*:refs/remotes/origin/*'"


class Base(NamedTuple):
    """No commit means that every file is new."""

    commit: str | None
    name: str


NOTHING = Base(None, "the start of history")


class _Target(Struct, frozen=True):
    ref: str = ""
    sha: str = ""


class _PullRequest(Struct, frozen=True):
    base: _Target = _Target()


class _MergeGroup(Struct, frozen=True):
    base_sha: str = ""


class _Hosted(Struct, frozen=True):
    default_branch: str = ""


class _Event(Struct, frozen=True):
    """The fields of any workflow event that tell where a change began."""

    pull_request: _PullRequest = _PullRequest()
    merge_group: _MergeGroup = _MergeGroup()
    repository: _Hosted = _Hosted()
    before: str = ""
    ref: str | None = None


def choose(repository: Repository, chosen: str | None) -> Base:
    if chosen:
        return _merge_base(repository, [chosen])
    if not repository.commit("HEAD"):
        return NOTHING
    event = actions.event(_Event, "workflow") or _Event()
    target = event.pull_request.base
    branch = target.ref or os.environ.get("GITHUB_BASE_REF")
    # The event's commit can be older than the one that GitHub merged the pull request into.
    starts = [branch and f"origin/{branch}", target.sha, event.merge_group.base_sha]
    if any(starts):
        return _merge_base(repository, list(filter(None, starts)))
    if event.before:
        return _start_of_push(repository, event)
    return _merge_base(repository, [_default_branch(repository, event)])


def _start_of_push(repository: Repository, push: _Event) -> Base:
    if push.before.strip("0"):
        if repository.commit(push.before) or _is_shallow(repository):
            return _merge_base(repository, [push.before])
        console.say("The push replaced commits that this clone lacks.")
    # The default branch has no other to be compared with.
    pushed = (push.ref or repository.ask("symbolic-ref", "HEAD") or "").removeprefix("refs/heads/")
    if pushed == push.repository.default_branch:
        return NOTHING
    default = _default_branch(repository, push)
    is_default = pushed in (default, default.partition("/")[2])
    return NOTHING if is_default else _merge_base(repository, [default])


def _default_branch(repository: Repository, event: _Event) -> str:
    refs = "for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=2)"
    listed = (repository.ask(*refs, "refs/remotes") or "").splitlines()
    remote = {name: target or name for name, _, target in (line.partition(" ") for line in listed)}
    local = (repository.ask(*refs, "refs/heads") or "").split()
    remotes = ["origin", *sorted({name.partition("/")[0] for name in remote})]
    configured = repository.ask("config", "init.defaultBranch") or ""
    named = event.repository.default_branch
    names = [named] if named else ["HEAD", *_USUAL_DEFAULTS, configured]
    found = [remote[ref] for at in remotes for name in names if (ref := f"{at}/{name}") in remote]
    found += [name for name in names if name in local]
    if not remote and len(local) == 1 and not _is_shallow(repository):
        found += local
    if not found:
        fetch = _how_to_fetch(repository) or (
            f"Run `git fetch origin {_EVERY_BRANCH} && git remote set-head origin --auto`."
        )
        raise UsageError("the default branch is not in this clone", f"{fetch} Or add --base REF.")
    return found[0]


def _merge_base(repository: Repository, names: Sequence[str]) -> Base:
    shown = shlex.quote(names[0])
    commits = list(filter(None, map(repository.commit, names)))
    if not commits:
        advice = _how_to_fetch(repository) or "Check its spelling, or fetch it."
        raise UsageError(f"the base {shown} is not in this clone", advice)
    if not (commit := repository.ask("merge-base", "HEAD", *commits)):
        advice = _how_to_fetch(repository) or "Choose another --base, or use --all."
        raise UsageError(f"HEAD and the base {shown} share no commit in this clone", advice)
    return Base(commit, names[0])


def _is_shallow(repository: Repository) -> bool:
    return repository.ask("rev-parse", "--is-shallow-repository") == "true"


def _how_to_fetch(repository: Repository) -> str:
    if not _is_shallow(repository):
        return ""
    return (
        f"The clone is shallow. Run `git fetch --unshallow origin {_EVERY_BRANCH}`, "
        "or give actions/checkout `fetch-depth: 0`."
    )
