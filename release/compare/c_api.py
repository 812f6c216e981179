"""Compare the shipped shared libraries and headers."""

import re
from collections.abc import Iterable, Sequence

from wheelyard.release.compare.changes import Change, Findings, Kind, NotRun
from wheelyard.release.compare.contents import Contents, Library
from wheelyard.release.compare.rules import is_excluded

# Reserved names, the C++ runtime's, and the namespaces that are private by convention.
_PRIVATE = re.compile(
    r"_(?!Z)|_Z(?:T[A-Z]|G[A-Z]|T[hv][n\d_]+)?(?:N?[KVRO]*(?:S[tabsiod]|\d+__)|n[wa]|d[la])"
    r"|_Z(?:T[A-Z]|T[hv][n\d_]+)?N[KVRO]*(?:\d+[a-z_]+\d*?)*?(?:8internal|6detail)"
)


def compare_libraries(old: Contents, new: Contents, installed: Contents) -> Findings:
    """`installed` is `new` with the wheels that it requires."""
    before, after = _by_stem(old.libraries), _by_stem(installed.libraries)
    for stem, libraries in before.items():
        for library in libraries:
            if stem not in after:
                yield Change.of(Kind.LIBRARY_REMOVED, library.path)
                continue
            same = (one for one in after[stem] if one.soname == library.soname)
            yield from _compare(stem, library, next(same, after[stem][0]), installed.libraries)
    for stem in _by_stem(new.libraries).keys() - before.keys():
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
        return {name: path for name, path in found.items() if not re.search(r"(^|/)_", name)}

    before, after, available = map(by_include_path, (old, new, installed))
    yield from (Change.of(Kind.HEADER_REMOVED, before[one]) for one in before.keys() - available)
    yield from (Change.of(Kind.HEADER_ADDED, after[one]) for one in after.keys() - before)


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
    needed = (one.symbols for one in shipped if one.soname in new.needed)
    available = new.symbols.union(*needed)
    names, old_names = ({name for name, _ in one} for one in (available, old.symbols))
    for name, version in sorted(old.symbols - available):
        if _PRIVATE.match(name):
            continue
        if name not in names:
            yield Change.of(Kind.SYMBOL_REMOVED, f"{stem}:{name}")
        elif version and was == now:
            yield Change.of(Kind.SYMBOL_REMOVED, f"{stem}:{name}@{version}", "only this version")
    for name, _ in new.symbols:
        if name not in old_names and not _PRIVATE.match(name):
            yield Change.of(Kind.SYMBOL_ADDED, f"{stem}:{name}")
