"""Turn the entries of `files`, source paths and Bazel outputs, into wheel members."""

import itertools
import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from wheelyard.bazel.events import Output
from wheelyard.bazel.workspace_files import BUILD_FILES
from wheelyard.core.config import KEY, is_label
from wheelyard.core.errors import ConfigError
from wheelyard.core.project import Distribution
from wheelyard.release.wheel.pack import Member

_ADVICE = "Correct or remove the entry."
_FOLDER_ADVICE = f"{_ADVICE} A source folder in a filegroup needs a glob()."
_NEVER_WANTED = (*BUILD_FILES, "!**/BUILD/**", "__pycache__/")
_NATIVE_SOURCES = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.cu")
_EXTENSION_SUFFIX = re.compile(r"(\.abi3|\.cpython-[\w-]+)?\.so$")


def exclusions(distribution: Distribution) -> Callable[[str], bool]:
    return GitIgnoreSpec.from_lines([*_NEVER_WANTED, *distribution.config.exclude]).match_file


def from_sources(distribution: Distribution) -> list[Member]:
    patterns, excluded = distribution.config.exclude, exclusions(distribution)
    members = []
    for entry, name in distribution.config.files.items():
        if is_label(name):
            continue
        source = distribution.project.root / name
        if source.is_dir():
            listed = distribution.project.files_in(source)
            start, inside = len(f"{source}/"), _prefix(entry)
            prefixes = {inside, _prefix(name)}
            below = {str(path)[start:]: path for path in listed}
            found = [
                Member(inside + inner, path, entry)
                for inner, path in below.items()
                if not any(excluded(one + inner) for one in prefixes)
            ]
            if not found:
                raise _error(entry, f"every file in {source} is ignored by git or excluded")
            if distribution.labels or any(path.name in BUILD_FILES for path in listed):
                _require_no_native_source(found, patterns)
        else:
            found = [Member(_join(entry, source.name if _is_folder(entry) else ""), source, entry)]
        for member in found:
            if not member.source.is_file():
                hint = " A label starts with `//`." if ":" in name else ""
                raise _error(entry, f"{member.source} does not exist", _ADVICE + hint)
        members += found
    return arrange(members)


def source_folders(distribution: Distribution) -> list[Path]:
    names = (name for name in distribution.config.files.values() if not is_label(name))
    return [path for name in names if (path := distribution.project.root / name).is_dir()]


def from_outputs(
    entry: str, label: str, outputs: Sequence[Output], exclude: Sequence[str]
) -> list[Member]:
    """One output becomes the file `entry`. Several, or a closing slash, make it a folder."""
    if len(outputs) == 1 and not _is_folder(entry) and not outputs[0].is_in_directory:
        return [Member(_join(entry), outputs[0].path, entry)]
    if len(outputs) > 1 and not _is_folder(entry) and PurePosixPath(entry).suffix:
        if chosen := _named_like(entry, outputs):
            return [Member(_join(entry), chosen.path, entry)]
        names = ", ".join(output.name for output in outputs[:5])
        advice = (
            "Name a target that makes one file, such as a cc_binary with linkshared = True, "
            "or end the key in `/` to take them all."
        )
        raise _error(entry, f"{label} makes {len(outputs)} files ({names})", advice)
    excluded = GitIgnoreSpec.from_lines(exclude).match_file
    members = [Member(_join(entry, output.name), output.path, entry) for output in outputs]
    members = [member for member in members if not excluded(member.path)]
    if not members:
        raise _error(entry, f"{label} makes no file, or only excluded ones", _FOLDER_ADVICE)
    return members


def arrange(members: Iterable[Member]) -> list[Member]:
    """Sort the members, and refuse any that could not all be unpacked."""
    by_path: dict[str, Member] = {}
    for member in sorted(members, key=lambda one: one.path):
        if not member.path.isprintable() or "\\" in member.path:
            raise _error(member.files_key, f"a wheel cannot hold the name {member.path!r}")
        if member.path.partition("/")[0].endswith(".dist-info"):
            raise _error(member.files_key, "wheelyard writes .dist-info itself")
        for place in itertools.accumulate(member.path.split("/"), posixpath.join):
            if other := by_path.get(place):
                problem = f'{place} is also filled by the entry "{other.files_key}"'
                raise _error(member.files_key, problem, "Remove or exclude one of the two.")
        by_path[member.path] = member
    _require_unique_modules(by_path.values())
    return list(by_path.values())


def _named_like(entry: str, outputs: Sequence[Output]) -> Output | None:
    """Pick the output whose path ends like `entry`. A py_proto_library has others too."""
    place = PurePosixPath(entry)
    for count in range(1, len(place.parts) + 1):
        matching = [one for one in outputs if one.path.parts[-count:] == place.parts[-count:]]
        if len(matching) == 1:
            return matching[0]
    return None


def _require_no_native_source(members: Sequence[Member], exclude: Sequence[str]) -> None:
    """A folder that Bazel builds from may hold sources that were never meant to be public."""
    unasked = GitIgnoreSpec.from_lines([*_NATIVE_SOURCES, *exclude]).match_file
    if found := [one for one in members if unasked(one.path) and unasked(one.source.name)]:
        glob = f"*{found[0].source.suffix}"
        raise _error(
            found[0].files_key,
            f"would publish the source file {found[0].path}",
            f'Add "{glob}" to {KEY}.exclude. If users are to get it, add "!{glob}" there.',
        )


def _require_unique_modules(members: Iterable[Member]) -> None:
    """Otherwise Python could import a stale extension from the sources, not the new one."""
    by_module: dict[str, Member] = {}
    for member in members:
        other = by_module.setdefault(_EXTENSION_SUFFIX.sub(".so", member.path), member)
        if other.files_key != member.files_key:
            problem = f"{member.path} and {other.path} are the same module"
            raise _error(member.files_key, problem, "Remove or exclude one of the two.")


def _is_folder(entry: str) -> bool:
    return entry.endswith("/") or _join(entry) == "."


def _join(*parts: str) -> str:
    return str(PurePosixPath(*parts))


def _prefix(folder: str) -> str:
    return _join(folder, "_").removesuffix("_")


def _error(entry: str, problem: str, advice: str = _ADVICE) -> ConfigError:
    return ConfigError(f'{KEY}.files."{entry}"', problem, advice)
