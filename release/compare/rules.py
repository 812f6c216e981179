"""Decide what is left out of a comparison, and which breaks two version numbers allow."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace
from packaging.version import Version

from wheelyard.release.compare.changes import Change, Comparison, Kind, NotRun
from wheelyard.release.dist.record import Status

_ORDER = {kind.value: number for number, kind in enumerate(Kind)}


def is_excluded(name: str, exclude: Sequence[str]) -> bool:
    """`name` is dotted, or a path. An entry covers what is inside it, and a package its folder."""
    return any(
        fnmatchcase(name, glob)
        for entry in exclude
        for glob in (entry, f"{entry}.*", f"{entry}/*", f"{entry.replace('.', '/')}/*")
    )


def next_breaking(old: Version) -> Version:
    """The first version that may break `old`: a new major one, or below 1.0 a new minor one."""
    release = f"{old.major + 1}.0" if old.major else f"0.{old.minor + 1}"
    return Version(f"{old.epoch}!{release}")


def judge(
    old: Version, new: Version, findings: Iterable[Change | NotRun], allow: Sequence[str]
) -> Comparison:
    found = list(dict.fromkeys(findings))
    not_run = tuple(one for one in found if isinstance(one, NotRun))
    # Of those with one name, the first break stays.
    listed = sorted((one for one in found[::-1] if isinstance(one, Change)), key=lambda c: c.breaks)
    named = {(one.distribution, one.name): one for one in listed}
    changes, used = [], set()
    for change in sorted(named.values(), key=_place):
        entries = {entry for entry in allow if change.breaks and _accepts(entry, change)}
        changes.append(replace(change, accepted=bool(entries)))
        used |= entries
    status, detail = _verdict(old, new, changes)
    if not_run:
        detail += f"; {_count(len(not_run), 'part')} not run"
    stale = tuple(entry for entry in allow if entry not in used)
    return Comparison(status, detail, str(old), str(new), tuple(changes), not_run, stale)


def _place(change: Change) -> tuple[bool, int, str, str]:
    return not change.breaks, _ORDER[change.kind], change.distribution, change.subject


def _accepts(entry: str, change: Change) -> bool:
    return entry in (change.kind, change.name) or fnmatchcase(change.name, entry)


def _verdict(old: Version, new: Version, changes: Sequence[Change]) -> tuple[Status, str]:
    remaining = [change for change in changes if change.breaks and not change.accepted]
    unreadable = sum(change.kind == Kind.UNREADABLE for change in remaining)
    breaks, needed = len(remaining) - unreadable, next_breaking(old)
    is_allowed = Version(new.base_version) >= needed  # 2.0rc1 may break what 2.0 may.
    if breaks:
        detail = f"{_count(breaks, 'break')} since {old}, "
        detail += f"which {new} allows" if is_allowed else f"so {new} would have to be {needed}"
    elif accepted := sum(change.accepted for change in changes):
        detail = f"{_count(accepted, 'accepted break')} since {old}"
    else:
        detail = f"no break found since {old}"
    if unreadable:
        detail = f"{_count(unreadable, 'file')} cannot be read; in the rest, {detail}"
    return Status.FAILED if unreadable or (breaks and not is_allowed) else Status.PASSED, detail


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
