"""Find the files that a wheel's code needs, and that the wheel lacks."""

import os
import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from wheelyard.bazel.tracer import Tracer
from wheelyard.core.config import KEY, is_label
from wheelyard.core.errors import ConfigError
from wheelyard.core.project import Distribution
from wheelyard.release.build import contents as source_contents
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.job import Contents, Job
from wheelyard.release.wheel.pack import Member

_MAX_NAMED = 5
_INCLUDE = re.compile(rb'(?m)^[ \t]*#[ \t]*include[ \t]*["<]([\w.][\w./+-]{0,200})[">]')


def require_no_ignored(
    distribution: Distribution, members: Sequence[Member], tracer: Tracer
) -> None:
    """A packed folder leaves out what git ignores. That is wrong for a generated file."""
    packed = {_module_or_path(member.path) for member in members}
    others = _other_files(distribution, {str(member.source) for member in members})
    omitted = [one for one in others if _module_or_path(one.path) not in packed]
    written = tracer.generated([one.source for one in omitted])
    needed = [one for one in omitted if one.source in written] or _imported(omitted, members)
    if needed:
        name = os.path.relpath(needed[0].source, distribution.project.root)
        more = f", and so are {len(needed) - 1} more" if needed[1:] else ""
        why = "before-build wrote" if written else "the package imports"
        raise ConfigError(
            f'{KEY}.files."{needed[0].files_key}"',
            f"{why} {name}, which is left out because git ignores it{more}",
            f'To pack it, add "{needed[0].path}" = "{name}" to {KEY}.files. '
            f"To leave it out, add it to {KEY}.exclude.",
        )


def _module_or_path(path: str) -> str:
    return re.sub(r"(\.[\w-]+)?\.so$|\.py$", "", path)


def _other_files(distribution: Distribution, sources: Container[str]) -> Iterator[Member]:
    """The packed folders' files that are not among `sources`, nor excluded or hidden."""
    project, excluded = distribution.project, source_contents.exclusions(distribution)
    for entry, name in distribution.config.files.items():
        folder = project.root / name
        for parent, inner, names in os.walk(folder) if not is_label(name) else ():
            below = Path(parent).relative_to(folder)
            inner[:] = [
                one for one in inner if one[0] != "." and Path(parent, one) != project.artifacts
            ]
            for file in names:
                if file.startswith(".") or f"{parent}/{file}" in sources:
                    continue
                path = PurePosixPath(entry, below, file).as_posix()
                if not (excluded(path) or excluded(PurePosixPath(name, below, file).as_posix())):
                    yield Member(path, Path(parent, file), entry)


def _imported(omitted: Sequence[Member], members: Sequence[Member]) -> list[Member]:
    """An import inside a function escapes the wheel test. One inside `try` is optional."""
    folders = {PurePosixPath(member.path).parent for member in members}
    modules = {
        PurePosixPath(one.path).name.partition(".")[0]: one
        for one in omitted
        if one.path.endswith((".py", ".so")) and PurePosixPath(one.path).parent in folders
    }
    found = []
    for member in (one for one in members if modules and one.path.endswith(".py")):
        text = member.source.read_text(encoding="utf-8", errors="replace")
        statements = re.findall(
            r"(?m)(try:\s*)?^[ \t]*((?:from|import) (?:[^\n(#]|\([^)]*\))*)", text
        )
        words = {
            word for tried, line in statements if not tried for word in re.findall(r"\w+", line)
        }
        found += [modules[name] for name in sorted(words & modules.keys())]
    return list(dict.fromkeys(found))


def check(job: Job, contents: Contents) -> Iterator[Check]:
    if warnings := (*_missing_data(job, contents), *_missing_headers(job, contents)):
        yield Check("omissions", Status.PASSED, warnings=warnings)


def _missing_data(job: Job, contents: Contents) -> Iterator[str]:
    """Bazel gives a binary its `data`, but a wheel has only what the config lists."""
    excluded = GitIgnoreSpec.from_lines(job.distribution.config.exclude).match_file
    paths = [*contents.bundled_from, *contents.sources]
    names = {path.name for path in paths}
    names.update(part for member in contents.members for part in member.path.split("/"))
    missing = [
        f"{path} (of {label})"
        for path, label in sorted(contents.runfiles.items())
        if path.rpartition("/")[2] not in names and not excluded(path)
    ]
    if missing:
        yield (
            f"its binaries have `data` that it lacks: {_some(missing)}. "
            f"Pack each file that they read, and list the others in {KEY}.exclude."
        )


def _missing_headers(job: Job, contents: Contents) -> Iterator[str]:
    headers = [one for one in contents.members if one.path.endswith((".h", ".hh", ".hpp", ".cuh"))]
    packed, missing = {one.path.rpartition("/")[2] for one in contents.members}, {}
    for header in headers:
        included = map(os.fsdecode, _INCLUDE.findall(header.source.read_bytes()))
        for name in (one for one in included if one.rpartition("/")[2] not in packed):
            folders = (job.distribution.project.workspace, header.source.resolve().parent)
            if any((folder / name).is_file() for folder in folders):
                missing[name] = f"{name} (in {header.path})"
    if missing:
        names = _some(list(missing.values()))
        yield f"its headers include files that it lacks: {names}. Pack them."


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if names[_MAX_NAMED:] else ""
    return ", ".join(names[:_MAX_NAMED]) + more
