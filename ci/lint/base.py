"""Choose the base: the commit that a change is compared with."""

import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from wheelyard.ci.github import actions
from wheelyard.ci.lint.repository import Repository
from wheelyard.core import console
from wheelyard.core.errors import UsageError

_COMMON_DEFAULT_BRANCHES = ("main", "master", "trunk")
_ALL_BRANCHES = "'+refs/heads/*:refs/remotes/origin/*'"


class Base(NamedTuple):
    """A base commit, and its name in messages. With no commit, every file is new."""

    commit: str | None
    name: str


NO_BASE = Base(None, "the start of history")


class _BaseRef(Struct, frozen=True):
    ref: str = ""
    sha: str = ""


class _PullRequest(Struct, frozen=True):
    base: _BaseRef = _BaseRef()


class _MergeGroup(Struct, frozen=True):
    base_sha: str = ""


class _GitHubRepository(Struct, frozen=True):
    default_branch: str = ""


class _Event(Struct, frozen=True):
    """The fields of any workflow event that say where a change began."""

    pull_request: _PullRequest = _PullRequest()
    merge_group: _MergeGroup = _MergeGroup()
    repository: _GitHubRepository = _GitHubRepository()
    before: str = ""
    ref: str | None = None


def choose(repository: Repository, requested: str | None) -> Base:
    if requested:
        return _merge_base(repository, [requested])
    if not repository.find_commit("HEAD"):
        return NO_BASE
    event = actions.event(_Event, "workflow") or _Event()
    target = event.pull_request.base
    branch = target.ref or os.environ.get("GITHUB_BASE_REF")
    # The event's commit can be older than the one that GitHub merged the pull request into.
    candidates = [branch and f"origin/{branch}", target.sha, event.merge_group.base_sha]
    if names := [name for name in candidates if name]:
        return _merge_base(repository, names)
    if event.before:
        return _base_of_push(repository, event)
    return _merge_base(repository, [_default_branch(repository, event)])


def _base_of_push(repository: Repository, push: _Event) -> Base:
    if push.before.strip("0"):
        if repository.find_commit(push.before) or _is_shallow(repository):
            return _merge_base(repository, [push.before])
        console.note("The push replaced commits that this clone lacks.")
    # The default branch has no other branch to be compared with.
    ref = push.ref or repository.query("symbolic-ref", "HEAD") or ""
    pushed = ref.removeprefix("refs/heads/")
    if pushed == push.repository.default_branch:
        return NO_BASE
    default = _default_branch(repository, push)
    is_default = pushed in (default, default.partition("/")[2])
    return NO_BASE if is_default else _merge_base(repository, [default])


def _default_branch(repository: Repository, event: _Event) -> str:
    refs = "for-each-ref", "--format=%(refname:lstrip=2) %(symref:lstrip=2)"
    listed = (repository.query(*refs, "refs/remotes") or "").splitlines()
    remote = {name: target or name for name, _, target in (line.partition(" ") for line in listed)}
    local = (repository.query(*refs, "refs/heads") or "").split()
    remotes = ["origin", *sorted({name.partition("/")[0] for name in remote})]
    configured = repository.query("config", "init.defaultBranch") or ""
    named = event.repository.default_branch
    names = [named] if named else ["HEAD", *_COMMON_DEFAULT_BRANCHES, configured]
    candidates = (f"{remote_name}/{name}" for remote_name in remotes for name in names)
    found = [remote[candidate] for candidate in candidates if candidate in remote]
    found += [name for name in names if name in local]
    if not remote and len(local) == 1 and not _is_shallow(repository):
        found += local
    if not found:
        fetch = f"Run `git fetch origin {_ALL_BRANCHES} && git remote set-head origin --auto`."
        advice = f"{_unshallow_advice(repository) or fetch} Or add --base REF."
        raise UsageError("the default branch is not in this clone", advice)
    return found[0]


def _merge_base(repository: Repository, names: Sequence[str]) -> Base:
    shown = shlex.quote(names[0])
    commits = list(filter(None, map(repository.find_commit, names)))
    if not commits:
        advice = _unshallow_advice(repository) or "Check its spelling, or fetch it."
        raise UsageError(f"the base {shown} is not in this clone", advice)
    if not (commit := repository.query("merge-base", "HEAD", *commits)):
        advice = _unshallow_advice(repository) or "Choose another --base, or use --all."
        raise UsageError(f"HEAD and the base {shown} share no commit in this clone", advice)
    return Base(commit, names[0])


def _is_shallow(repository: Repository) -> bool:
    return repository.query("rev-parse", "--is-shallow-repository") == "true"


def _unshallow_advice(repository: Repository) -> str:
    if not _is_shallow(repository):
        return ""
    return (
        f"The clone is shallow. Run `git fetch --unshallow origin {_ALL_BRANCHES}`, "
        "or give actions/checkout `fetch-depth: 0`."
    )
