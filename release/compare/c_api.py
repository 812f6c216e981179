"""Compare the shipped shared libraries and headers."""

import re
from collections.abc import Iterable, Sequence

from wheelyard.release.compare.changes import Change, Findings, Kind, NotRun
from wheelyard.release.compare.contents import Contents, Library
from wheelyard.release.compare.rules import is_excluded

_MANGLED = re.compile(r"_Z(?:T[hv][n0-9_]+|T[A-Z]|G[A-Z])?(N?)[KVRO]*")
_OF_THE_RUNTIME = re.compile(r"S[tabsiod]|n[wa]|d[la]")  # std::, operator new and delete.
_PRIVATE_PATH = re.compile(r"(^|/)_")
_LENGTH = re.compile(r"[0-9]{1,6}")


def compare_libraries(old: Contents, new: Contents, installed: Contents) -> Findings:
    """`installed` is `new` with the wheels that it requires."""
    before, after = _by_stem(old.libraries), _by_stem(installed.libraries)
    for stem, libraries in before.items():
        # Without headers, a library in a private folder serves only the wheel's own modules.
        if not old.headers and _PRIVATE_PATH.search(stem):
            continue
        for library in libraries:
            if stem not in after:
                yield Change.of(Kind.LIBRARY_REMOVED, library.path)
                continue
            ranks = [
                (one.soname == library.soname, one.path == library.path) for one in after[stem]
            ]
            closest = after[stem][ranks.index(max(ranks))]
            yield from _compare(stem, library, closest, installed.libraries)
    for stem in _by_stem(new.libraries).keys() - before.keys():
        if new.headers or not _PRIVATE_PATH.search(stem):
            yield Change.of(Kind.LIBRARY_ADDED, after[stem][0].path)
    for path in old.foreign_libraries:
        yield NotRun(path, "only ELF libraries are read")


def compare_headers(
    old: Contents, new: Contents, installed: Contents, exclude: Sequence[str]
) -> Findings:
    def by_include_path(contents: Contents) -> dict[str, str]:
        """Users ask the package for its include folder, so that may move."""
        paths = (path for path in contents.headers if not is_excluded(path, exclude))
        found = {re.sub(r"^(.*?/)??include/", "", path): path for path in paths}
        return {name: path for name, path in found.items() if not _PRIVATE_PATH.search(name)}

    before, after, available = map(by_include_path, (old, new, installed))
    for path in (before[one] for one in before.keys() - available):
        change = Change.of(Kind.HEADER_REMOVED, path)
        is_for_users = old.libraries or re.search(r"(^|/)(include|headers)/", path)
        yield change if is_for_users else change.in_doubt("it is in no include folder")
    yield from (Change.of(Kind.HEADER_ADDED, after[one]) for one in after.keys() - before)


def is_private(symbol: str) -> bool:
    """A reserved name, one of the C++ runtime, or one in a namespace `internal` or `detail`."""
    if not (mangled := _MANGLED.match(symbol)):
        return symbol.startswith("_")
    position = mangled.end()
    if _OF_THE_RUNTIME.match(symbol, position):
        return True
    while length := _LENGTH.match(symbol, position):
        position = length.end() + int(length[0])
        part = symbol[length.end() : position]
        if part.startswith("_") or (mangled[1] and part in ("internal", "detail")):
            return True
        if not mangled[1]:  # It is in no namespace, so its parameters' types follow.
            break
    return False


def _by_stem(libraries: Iterable[Library]) -> dict[str, list[Library]]:
    found: dict[str, list[Library]] = {}
    for library in libraries:
        found.setdefault(re.sub(r"\.so\.[\w.]+$", ".so", library.path), []).append(library)
    return found


def _compare(stem: str, old: Library, new: Library, shipped: Sequence[Library]) -> Findings:
    # Without a soname, programs name the file.
    was, now = (one.soname or one.path.rpartition("/")[2] for one in (old, new))
    if was != now:
        yield Change.of(Kind.SONAME_CHANGED, stem, f"{was} -> {now}")
    # The loader also finds a symbol that has moved to a library that this one needs.
    needed = (one for one in shipped if {one.soname, one.path.rpartition("/")[2]} & {*new.needed})
    available = new.symbols.union(*(one.symbols for one in needed))
    names, old_names = ({name for name, _ in one} for one in (available, old.symbols))
    for name, version in sorted(old.symbols - available):
        if is_private(name):
            continue
        if name not in names:
            yield Change.of(Kind.SYMBOL_REMOVED, f"{stem}:{name}")
        elif version and was == now:
            yield Change.of(Kind.SYMBOL_REMOVED, f"{stem}:{name}@{version}", "only this version")
    for name, _ in new.symbols:
        if name not in old_names and not is_private(name):
            yield Change.of(Kind.SYMBOL_ADDED, f"{stem}:{name}")
