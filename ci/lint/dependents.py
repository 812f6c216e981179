"""Finds the files that import a changed module, directly or through another's re-export."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_EVERYTHING = "*"

_Location = tuple[str, ...]
"""A module's path from the repository's root, without its suffix or `__init__`."""
_Affected = dict[str, set[str]]
"""By dotted name, what a module offers that may have changed. Relative ones start with a dot."""


class _Import(NamedTuple):
    module: str
    name: str | None
    """None for the module as a whole."""
    bound_as: str


class _Reading(NamedTuple):
    imports: Sequence[_Import]
    attributes: Collection[str]
    derived: Sequence[tuple[str, Collection[str]]]
    """Each top-level alias, value or subclass, with the names that it is made from."""
    is_package: bool


def find(root: Path, changed: Collection[str], candidates: Collection[str]) -> set[str]:
    """Those of `candidates` that use something from a `changed` file, which may be gone."""

    @cache
    def words_of(file: str) -> str:
        return (root / file).read_text(encoding="utf-8", errors="replace") + " " + file

    read = cache(lambda file: _read(root, file))
    offered: defaultdict[str, set[str]] = defaultdict(set, {f: {_EVERYTHING} for f in changed})
    news, found = dict(offered), set()
    while news:
        affected: _Affected = defaultdict(set)
        for file, names in news.items():
            for dotted in _names_of(root, _location(file)):
                affected[dotted] |= names
        # Parsing is the slow part, and an importer must spell the name, or lie in that package.
        last_names = {dotted.rpartition(".")[2] for dotted in affected}
        news = {}
        for file in set(candidates).difference(changed):
            if last_names.isdisjoint(re.findall(r"\w+", words_of(file))):
                continue
            reading = read(file)
            bound = {_EVERYTHING} if reading is None else _offered_on(reading, affected)
            if bound:
                found.add(file)
            if more := bound - offered[file]:
                offered[file] |= more
                news[file] = more
    return found


def _offered_on(reading: _Reading, affected: _Affected) -> set[str]:
    bound = set(_uses(reading, affected))
    for name, sources in reading.derived:
        if not bound.isdisjoint(sources):
            bound.add(name)
    return bound


def _uses(reading: _Reading, affected: _Affected) -> Iterator[str]:
    """The names by which the importer, and its own importers, reach something affected."""
    for module, name, bound_as in reading.imports:
        names = affected.get(module, set())
        if name == _EVERYTHING:
            yield from names
        elif name in names or _EVERYTHING in names:
            yield bound_as
        elif not name and (reading.is_package or not names.isdisjoint(reading.attributes)):
            yield from names  # As attributes: `package.module.name`.


def _location(file: str) -> _Location:
    parts = PurePosixPath(file).with_suffix("").parts
    return parts[:-1] if parts[-1] == "__init__" else parts


def _names_of(root: Path, location: _Location) -> Iterator[str]:
    """Any folder that is no package could be on `sys.path`."""
    yield ".".join(("", *location))
    for start in range(len(location)):
        if start == 0 or not root.joinpath(*location[:start], "__init__.py").is_file():
            yield ".".join(location[start:])
    if (root / "__init__.py").is_file():
        yield ".".join((root.name, *location))


def _read(root: Path, file: str) -> _Reading | None:
    """None where this Python cannot parse the file, which may be written for a newer one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse((root / file).read_bytes())
    except (SyntaxError, ValueError, RecursionError):
        return None
    folder = PurePosixPath(file).parent.parts
    imports, nodes = [], list(ast.walk(tree))
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                parts = alias.name.split(".")
                for end in range(1, len(parts) + 1):
                    imports.append(_Import(".".join(parts[:end]), None, alias.asname or parts[0]))
        elif isinstance(node, ast.ImportFrom):
            start = ("", *folder[: max(0, len(folder) - node.level + 1)]) if node.level else ()
            module = ".".join((*start, *filter(None, [node.module])))
            for alias in node.names:
                bound_as = alias.asname or alias.name
                imports.append(_Import(module, alias.name, bound_as))
                imports.append(_Import(f"{module}.{alias.name}", None, bound_as))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return _Reading(imports, attributes, list(_derived(tree)), Path(file).stem == "__init__")


def _derived(tree: ast.Module) -> Iterator[tuple[str, set[str]]]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield node.name, _words_in(node.bases)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            sources = _words_in([node.value])
            yield from ((name, sources) for name in _words_in(targets))


def _words_in(expressions: Sequence[ast.expr]) -> set[str]:
    return {
        node.id if isinstance(node, ast.Name) else node.attr
        for expression in expressions
        for node in ast.walk(expression)
        if isinstance(node, ast.Name | ast.Attribute)
    }
