"""List what a Bazel command read from this machine: files, variables and unpinned downloads."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wheelyard.bazel import flags, workspace_files
from wheelyard.bazel.events import Events
from wheelyard.toolchains.package.bazel_package import PACKAGE

GROUP = "wheelyard_inputs"
FLAGS = (f"--aspects=//{PACKAGE}:inputs.bzl%inputs", f"--output_groups=+{GROUP}")

_EXTERNAL = re.compile(r"(?:external|\.\.)/([^/]+)/(.*)")
_PINS = {
    "http_archive": ("sha256", "integrity"),
    "http_file": ("sha256", "integrity"),
    "archive_override": ("sha256", "integrity"),
    "git_repository": ("commit",),
    "new_git_repository": ("commit",),
    "git_override": ("commit",),
}


@dataclass
class Inputs:
    """What a build depends on, apart from its flags and what Bazel fetched by hash."""

    files: set[Path] = field(default_factory=set)
    """A folder stands for all that is in it."""
    unfixed: list[str] = field(default_factory=list)
    """A sentence, with its fix, on each input that no commit can hold."""
    are_of_tests: bool = False


def of_command(events: Events, workspace: Path, own_variables: Collection[str]) -> Inputs:
    """`own_variables` are those that the config or a flag sets."""
    found, external = Inputs(are_of_tests=events.command == "test"), dict[str, set[str]]()
    for name in _listed(events):
        if parts := _EXTERNAL.fullmatch(name):
            external.setdefault(parts[1], set()).add(parts[2])
        else:
            found.files.add(workspace / name)
    build_files = [path for path in found.files if path.name in workspace_files.BUILD_FILES]
    starlark = workspace_files.starlark_files(workspace, build_files)
    found.files |= {*starlark.local, *workspace_files.settings_files(workspace)}
    if events.output_base is None:
        return found
    caches = _caches(events, workspace)
    for output in events.all_outputs():  # A target may be a source file, or a link to any file.
        outside = (one for one in (output, output.resolve()) if not _is_in(one, caches))
        found.files.update(outside)
    for folder in (events.output_base / "external").glob("[!@]*"):
        names = external.get(folder.name, set()) | starlark.external.get(_short(folder.name), set())
        if names and folder.name != "bazel_tools":
            _add_repository(found, folder, names, caches)
            _add_marker(found, folder, workspace, own_variables)
    found.unfixed += _unpinned(starlark.local, set(map(_short, {*external, *starlark.external})))
    return found


def _listed(events: Events) -> Iterator[str]:
    for listing in events.aspect_outputs(GROUP):
        with suppress(FileNotFoundError):  # A project's command may have run `bazel clean`.
            yield from map(os.path.normpath, os.fsdecode(listing.read_bytes()).splitlines())


def _short(repository: str) -> str:
    """A module is `zlib+` or `zlib~`, and an extension's repository `MODULE+EXTENSION+NAME`."""
    return re.split(r"[+~]", repository.rstrip("+~"))[-1]


def _caches(events: Events, workspace: Path) -> tuple[str, ...]:
    assert events.output_base
    given = (
        *events.option_values("repository_cache"),
        *events.option_values("repo_contents_cache"),
    )
    own = (events.output_base, events.output_base.parent / "cache")
    folders = (*own, *(workspace / Path(one).expanduser() for one in given if one))
    return tuple(f"{one}/" for folder in folders for one in (folder, folder.resolve()))


def _is_in(path: Path, caches: tuple[str, ...]) -> bool:
    return str(path).startswith(caches)


def _add_repository(found: Inputs, folder: Path, names: set[str], caches: tuple[str, ...]) -> None:
    """A local repository, and a file that a fetched one links to, lie outside Bazel's caches."""
    marker = _marker_of(folder)
    fetched = marker.stat().st_mtime_ns if marker.exists() else None
    parents: dict[str, str] = {}
    for name in names:
        parent, _, base = name.rpartition("/")
        if parent not in parents:
            parents[parent] = os.path.realpath(folder / parent)
        path = Path(parents[parent], base)
        path = path.resolve() if path.is_symlink() else path
        if not _is_in(path, caches):
            found.files.add(path)
        elif fetched and _is_edited(path, fetched):
            found.unfixed.append(f"{path} was edited after Bazel fetched it. Run `wheelyard clean`")


def _is_edited(path: Path, fetched: int) -> bool:
    with suppress(FileNotFoundError):
        status = path.stat()
        return path.suffix != ".pyc" and min(status.st_mtime_ns, status.st_ctime_ns) > fetched
    return False


def _marker_of(repository: Path) -> Path:
    return repository.with_name(f"@{repository.name}.marker")


def _add_marker(found: Inputs, folder: Path, workspace: Path, own: Collection[str]) -> None:
    """Bazel notes there each file and variable that the repository's rule read."""
    marker = _marker_of(folder)
    for line in os.fsdecode(marker.read_bytes()).splitlines() if marker.exists() else ():
        kind, _, name = line.partition(" ")[0].replace(r"\s", " ").partition(":")
        if kind == "FILE" and (label := re.fullmatch(r"@{0,2}//:?(.*)", name)):
            if (path := workspace / label[1].replace(":", "/")).is_file():
                found.files.add(path)
        elif kind == "ENV" and name not in own and flags.shapes_builds(name):
            found.unfixed.append(
                f"the repository {_short(folder.name)} reads ${name}. "
                "Unset it, or give it a value in the config's `env`"
            )


def _unpinned(starlark: Iterable[Path], used: Collection[str]) -> Iterator[str]:
    for path in sorted(starlark):
        if path.name in workspace_files.BUILD_FILES:
            continue
        for rule, keywords, name in workspace_files.declarations(path, _PINS):
            if name in used and keywords.isdisjoint((*_PINS[rule], None)):
                yield f"{path.name} does not pin the download of {name}. Add its {_PINS[rule][0]}"
