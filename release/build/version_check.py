"""Make an import say which version of a framework it needs, before a library fails to load."""

import ast
import warnings
from dataclasses import replace
from pathlib import Path, PurePosixPath

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelyard.bazel import workdir
from wheelyard.release.elf import reader
from wheelyard.release.job import Contents, Job
from wheelyard.release.wheel.pack import Member

_MODULE = "_wheelyard_check"
_IMPORT = f'__import__(__name__ + ".{_MODULE}")'.encode()
_TEMPLATE = Path(__file__).with_name("check_template.py")


def add(job: Job, contents: Contents) -> Contents:
    """Each top package that has a binary gets the check, and imports it first."""
    if not (text := _render(job, contents)):
        return contents
    members = {member.path: member for member in contents.members}
    starts = set()
    for binary in (one for one in contents.members if reader.is_elf(one.source)):
        above = (str(folder / "__init__.py") for folder in PurePosixPath(binary.path).parents)
        starts.update([path for path in above if path in members][-1:])
    for path in sorted(starts):
        copy = workdir.scratch(job.distribution.project) / "version-check" / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(with_import(members[path].source.read_bytes()))
        (check := copy.with_name(f"{_MODULE}.py")).write_text(text, encoding="utf-8")
        place, key = str(PurePosixPath(path).with_name(check.name)), members[path].files_key
        members |= {path: Member(path, copy, key), place: Member(place, check, key)}
    return replace(contents, members=sorted(members.values()))


def with_import(source: bytes) -> bytes:
    """The import joins an existing line where it can, so that tracebacks keep their numbers."""
    bom = source[: len(source) - len(source.removeprefix(b"\xef\xbb\xbf"))]
    lines = source[len(bom) :].splitlines(keepends=True)
    with warnings.catch_warnings(action="ignore"):
        statements = _leading_statements(lines)
    has_docstring = ast.get_docstring(ast.Module(statements, [])) is not None
    first = statements[:1] if has_docstring else []
    first += [one for one in statements if getattr(one, "module", None) == "__future__"]
    if first:
        row, column = (first[-1].end_lineno or 1) - 1, first[-1].end_col_offset
        lines[row] = b"%s; %s%s" % (lines[row][:column], _IMPORT, lines[row][column:])
        return bom + b"".join(lines)
    rows = (
        n for n, line in enumerate(lines) if line.strip() and not line.lstrip().startswith(b"#")
    )
    if (row := next(rows, -1)) < 0:
        return source + b"\n" + _IMPORT + b"\n"
    is_simple = statements and not hasattr(statements[0], "body") and lines[row][:5] != b"match"
    lines[row] = _IMPORT + (b"; " if is_simple else b"\n") + lines[row]
    return bom + b"".join(lines)


def _leading_statements(lines: list[bytes]) -> list[ast.stmt]:
    """The rest of the file may have syntax that is newer than this Python's."""
    while True:
        try:
            return ast.parse(b"".join(lines)).body
        except SyntaxError as error:
            lines = lines[: min(len(lines), error.lineno or len(lines)) - 1]


def _render(job: Job, contents: Contents) -> str:
    config, info, needs = job.distribution.config, contents.dist_info, []
    required = {canonicalize_name(one.name) for one in info.requirements if not one.marker}
    for package in job.packages:
        name, allowed = package.entry.name, package.entry.allowed(package.version)
        if allowed and name in required:  # One in an extra is not needed by every import.
            has_cuda = config.cuda and package.entry.framework.cuda_libraries
            cuda = config.cuda.version.partition(".")[0] if config.cuda and has_cuda else ""
            needs.append((name, allowed, *_bounds(SpecifierSet(allowed)), cuda))
    if not needs:
        return ""
    advice = f", or the variant of {info.name} that fits" if config.variant else ""
    text = _TEMPLATE.read_text(encoding="utf-8").replace('" = []', f'" = {needs!r}', 1)
    return text.replace('= "", ""', f"= {f'{info.name} {info.version}'!r}, {advice!r}", 1)


def _bounds(allowed: SpecifierSet) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The first version that fits, and the first above it that does not, or ()."""
    lowest, limits = tuple[int, ...](), []
    for one in allowed:
        numbers = Version(one.version.removesuffix(".*")).release
        if one.operator in (">=", "==", "~="):
            lowest = max(lowest, numbers)
        if one.operator == "<":
            limits.append(numbers)
        elif one.version.endswith(".*") and one.operator == "==":
            limits.append((*numbers[:-1], numbers[-1] + 1))
    return lowest, min(limits, default=())
