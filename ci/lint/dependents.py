"""Find the files that import a changed module, directly or through another's re-export."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_EVERYTHING = "*"

_Affected = dict[str, set[str]]
"""The exports that may have changed, by module. A leading dot means a path from the root."""


class _Import(NamedTuple):
    module: str
    name: str | None
    """None for the module as a whole."""
    bound_as: str


class _Parsed(NamedTuple):
    imports: Sequence[_Import]
    attributes: Collection[str]
    definitions: Sequence[tuple[str, Collection[str]]]
    """Each top-level alias, value or subclass, with the names that it is made from."""
    is_package: bool


def find(root: Path, changed: Collection[str], candidates: Collection[str]) -> set[str]:
    """Return the `candidates` that use something from a `changed` file, even a deleted one."""
    read = cache(lambda file: (root / file).read_text(encoding="utf-8", errors="replace"))
    parse = cache(lambda file: _parse(root, file))
    exports: defaultdict[str, set[str]] = defaultdict(set, {f: {_EVERYTHING} for f in changed})
    pending, found = dict(exports), set()
    while pending:
        affected: _Affected = defaultdict(set)
        for file, names in pending.items():
            for dotted in _import_names(root, file):
                affected[dotted] |= names
        # Parsing is the slow part, and an importer must spell the name or be in that package.
        last_names = {dotted.rpartition(".")[2] for dotted in affected}
        pending = {}
        for file in set(candidates).difference(changed):
            if last_names.isdisjoint(re.findall(r"\w+", f"{file} {read(file)}")):
                continue
            parsed = parse(file)
            bound = {_EVERYTHING} if parsed is None else _affected_exports(parsed, affected)
            if bound:
                found.add(file)
            if added := bound - exports[file]:
                exports[file] |= added
                pending[file] = added
    return found


def _affected_exports(parsed: _Parsed, affected: _Affected) -> set[str]:
    bound = set(_affected_imports(parsed, affected))
    for name, sources in parsed.definitions:
        if not bound.isdisjoint(sources):
            bound.add(name)
    return bound


def _affected_imports(parsed: _Parsed, affected: _Affected) -> Iterator[str]:
    """Yield the names through which the file, or its importers, reach an affected export."""
    for module, name, bound_as in parsed.imports:
        names = affected.get(module, set())
        if name == _EVERYTHING:
            yield from names
        elif name in names or _EVERYTHING in names:
            yield bound_as
        elif not name and (parsed.is_package or not names.isdisjoint(parsed.attributes)):
            yield from names  # As attributes: `package.module.name`.


def _import_names(root: Path, file: str) -> Iterator[str]:
    """Yield each name that could import `file`. Any folder but a package may be on `sys.path`."""
    parts = PurePosixPath(file).with_suffix("").parts
    location = parts[:-1] if parts[-1] == "__init__" else parts
    yield ".".join(("", *location))
    for start in range(len(location)):
        if start == 0 or not root.joinpath(*location[:start], "__init__.py").is_file():
            yield ".".join(location[start:])
    if (root / "__init__.py").is_file():
        yield ".".join((root.name, *location))


def _parse(root: Path, file: str) -> _Parsed | None:
    """Return None if this Python cannot parse the file, which may be written for a newer one."""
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
            module = ".".join((*start, node.module) if node.module else start)
            for alias in node.names:
                bound_as = alias.asname or alias.name
                imports.append(_Import(module, alias.name, bound_as))
                imports.append(_Import(f"{module}.{alias.name}", None, bound_as))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return _Parsed(imports, attributes, list(_definitions(tree)), Path(file).stem == "__init__")


def _definitions(tree: ast.Module) -> Iterator[tuple[str, set[str]]]:
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield node.name, _identifiers(node.bases)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            sources = _identifiers([node.value])
            yield from ((name, sources) for name in _identifiers(targets))


def _identifiers(expressions: Sequence[ast.expr]) -> set[str]:
    return {
        node.id if isinstance(node, ast.Name) else node.attr
        for expression in expressions
        for node in ast.walk(expression)
        if isinstance(node, ast.Name | ast.Attribute)
    }
