"""Parse one module with griffe, without running it, and add the bindings that griffe misses."""

import ast
import re
import warnings
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any

import griffe

from wheelyard.release.compare.exports import Exports

PARSE_ERRORS = (
    *(SyntaxError, ValueError, RecursionError, MemoryError),
    *(griffe.GriffeError, AttributeError, LookupError, TypeError),
)
INCIDENTAL = "incidental"
"""The label of a name that exists but promises nothing, such as a loop variable."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_SCOPES = (*_FUNCTIONS, ast.ClassDef, ast.Lambda)
_IMPORT_ERROR = re.compile(r"ImportError|ModuleNotFoundError|^(Exception)?$")
_WRITES_GLOBALS = ("globals()[", "globals().update", "globals())", "locals()[", "locals().update")


@dataclass
class Source:
    """A module, and what its code shows about names that it binds at run time."""

    module: griffe.Module
    text: str = ""
    reexports: set[str] = field(default_factory=set)
    """Imported as `name as name`."""
    supplied: frozenset[str] = frozenset()
    """The names that its `__getattr__` lists."""
    computed_exports: frozenset[str] = frozenset()
    """The text of each part of `__all__` that cannot be worked out."""
    is_recorded: bool = False
    """Its names come from the import test."""
    is_open: bool = False
    """It may have any name: it is compiled, imports `*` from an unknown module, or forwards."""

    @property
    def is_stub(self) -> bool:
        return str(self.module.filepath).endswith(".pyi")

    @property
    def listed_exports(self) -> set[str]:
        return {one for one in self.module.exports or () if isinstance(one, str)}

    @property
    def is_dynamic(self) -> bool:
        """It may have names that no statement binds."""
        signs = (*_WRITES_GLOBALS, "sys.modules[__name__]")
        return "__getattr__" in self.module.members or any(sign in self.text for sign in signs)

    def may_supply(self, name: str) -> bool:
        """Lazy imports and deprecated names are listed as strings, for `__getattr__`."""
        is_listed = f'"{name}"' in self.text or f"'{name}'" in self.text
        is_declared = name in self.module.members  # Under TYPE_CHECKING.
        return self.is_open or (self.is_dynamic and (is_listed or is_declared))

    @cached_property
    def used(self) -> set[str]:
        with warnings.catch_warnings(action="ignore"):
            return {one.id for one in ast.walk(ast.parse(self.text)) if isinstance(one, ast.Name)}


def empty(name: str, collection: griffe.ModulesCollection) -> griffe.Module:
    """Its parents are blank, or griffe would look up builtins in them."""
    parent, _, last = name.rpartition(".")
    return griffe.Module(
        last,
        filepath=Path("__init__.py"),
        parent=empty(parent, collection) if parent else None,
        modules_collection=collection,
    )


def parse(
    name: str,
    path: str,
    content: bytes,
    collection: griffe.ModulesCollection,
    modules: Container[str],
) -> Source:
    """`modules` has the names of the wheel's modules."""
    blank = empty(name, collection)
    source = Source(blank, decode_source(content))
    package = name.split(".")[: None if Path(path).stem == "__init__" else -1]
    with warnings.catch_warnings(action="ignore"):  # Such as for an invalid escape sequence.
        source.module = griffe.visit(
            blank.name,
            Path(path),
            source.text,
            extensions=griffe.Extensions(_Bindings(source, package, modules)),
            parent=blank.parent if isinstance(blank.parent, griffe.Module) else None,
            modules_collection=collection,
        )
    return source


class _Bindings(griffe.Extension):
    """Rewrites statements into those that griffe knows, and completes the members afterwards."""

    def __init__(self, source: Source, package: list[str], modules: Container[str]) -> None:
        self._source, self._package, self._modules = source, package, modules

    def on_module_node(self, *, node: Any, **_: Any) -> None:
        self._source.supplied, self._source.is_open = _read_getattr(node)
        exports = Exports(_statements(node) if "__all__" in self._source.text else ())
        self._source.computed_exports = frozenset(exports.computed)
        node.body = self._rewrite(node.body)
        if exports.is_stated:
            stated = ast.Assign([ast.Name("__all__", ast.Store())], ast.List(exports.listed))
            node.body.append(
                _located(stated, node.body[-1] if node.body else ast.parse("0").body[0])
            )

    def on_class_node(self, *, node: Any, **_: Any) -> None:
        node.body = self._rewrite(node.body)

    def on_module_members(self, *, node: Any, mod: griffe.Module, **_: Any) -> None:
        _complete(mod, node)

    def on_class_members(self, *, node: Any, cls: griffe.Class, **_: Any) -> None:
        _complete(cls, node)
        for inner in _statements(node, enter=_FUNCTIONS):
            for target in _targets(inner):
                match target:
                    case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
                        _add_incidental(cls, name)

    def _rewrite(self, body: list[ast.stmt]) -> list[ast.stmt]:
        return [new for old in body for new in self._rewrite_one(old)]

    def _rewrite_one(self, node: ast.stmt) -> Iterator[ast.stmt]:
        match node:
            case ast.If(
                test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])
            ):
                yield from self._rewrite(node.orelse)
                return
            case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
                # griffe takes the `else` for type checkers' code too.
                orelse, node.orelse, node.body = node.orelse, [], self._rewrite(node.body)
                yield from (node, *self._rewrite(orelse))
                return
            case ast.Assign(targets=[ast.Tuple() | ast.List()]):
                for target in _targets(node):
                    yield _located(ast.Assign([target], ast.Constant(...)), node)
                return
            case ast.Assign([ast.Name("__all__")]) | ast.AugAssign(ast.Name("__all__")):
                return  # One statement at the end stands for them all.
            case ast.Try(body, handlers) if any(map(self._imports_what_exists, body)):
                for handler in (one for one in handlers if _IMPORT_ERROR.search(_text(one.type))):
                    handler.body = [_located(_only_binding(handler), node)]
            case ast.ImportFrom(names=names) | ast.Import(names=names):
                self._source.reexports.update(one.name for one in names if one.name == one.asname)
        if isinstance(node, _FUNCTIONS):
            _simplify(node)
        elif not isinstance(node, ast.ClassDef):
            self._rewrite_blocks(node)
        yield node

    def _rewrite_blocks(self, node: ast.stmt) -> None:
        for block in (node, *getattr(node, "handlers", ())):
            for part in ("body", "orelse", "finalbody"):
                if hasattr(block, part):
                    setattr(block, part, self._rewrite(getattr(block, part)))

    def _imports_what_exists(self, node: ast.stmt) -> bool:
        """A pure wheel lacks the extension, so there its fallback is what users get."""
        if not isinstance(node, ast.ImportFrom):
            return isinstance(node, ast.Import)
        start = self._package[: len(self._package) + 1 - node.level] if node.level else []
        parts = [*start, *(node.module or node.names[0].name).split(".")]
        return parts[0] not in self._modules or ".".join(parts) in self._modules


def _text(node: ast.expr | None) -> str:
    return ast.unparse(node) if node else ""


def _only_binding(fallback: ast.ExceptHandler) -> ast.stmt:
    """A loop over nothing, whose variables are the names that a fallback may bind."""
    names: list[str] = []
    for node in _statements(fallback):
        names += [one.id for one in _targets(node) if isinstance(one, ast.Name)]
        names += [node.name] if isinstance(node, (*_FUNCTIONS, ast.ClassDef)) else []
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names += [one.asname or one.name.partition(".")[0] for one in node.names]
    variables: list[ast.expr] = [ast.Name(one) for one in names if one.isidentifier()]
    return ast.For(ast.Tuple(variables), ast.Tuple([]), [ast.Pass()], [])


def _located(new: ast.stmt, old: ast.stmt) -> ast.stmt:
    return ast.fix_missing_locations(ast.copy_location(new, old))


def _simplify(function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    """Drop annotations and assigned values. They are not compared, and take most of the time.

    What it may return becomes a tuple of names.
    """
    returned = [] if function.name.startswith("_") else list(_returned(function))
    function.returns, given = ast.Tuple(returned) if returned else None, function.args
    for one in (*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg):
        if one:
            one.annotation = None
    targets = (one for inner in _statements(function, _FUNCTIONS) for one in _targets(inner))
    is_documented = ast.get_docstring(function, clean=False) is not None
    docstring: list[ast.stmt] = [_located(ast.Expr(ast.Constant("-")), function)] * is_documented
    function.body = docstring + [
        ast.copy_location(ast.Assign([one], ast.Constant(...)), one)
        for one in targets
        if isinstance(one, ast.Attribute)
    ]
    function.body = function.body or [ast.Pass()]


def _returned(function: ast.FunctionDef | ast.AsyncFunctionDef) -> Iterator[ast.expr]:
    waiting: list[ast.expr | None] = [function.returns]
    for node in () if function.returns else _statements(function):
        match node:
            case ast.Return(ast.Call(called)):
                waiting.append(called)
    for one in waiting:
        match one:
            case ast.Name() | ast.Attribute(ast.Name() | ast.Attribute(ast.Name())):
                yield one
            case ast.Subscript(left, right) | ast.BinOp(left, _, right):
                waiting += [left, right]
            case ast.Tuple(parts):
                waiting += parts
            case ast.Constant(str() as text):
                with suppress(SyntaxError):
                    waiting.append(ast.parse(text, mode="eval").body)


def _statements(node: ast.AST, enter: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """The statements of a scope, in order, and those of the inner scopes in `enter`."""
    for part in ("body", "handlers", "cases", "orelse", "finalbody"):
        statements: Sequence[ast.AST] = getattr(node, part, ())
        for inner in statements:
            yield inner
            if not isinstance(inner, _SCOPES) or issubclass(type(inner), enter):
                yield from _statements(inner, enter)


def _targets(node: ast.AST) -> Iterator[ast.expr]:
    """What a statement assigns to or deletes."""
    waiting: list[Any] = []
    match node:
        case ast.Assign(targets=targets) | ast.Delete(targets=targets):
            waiting += targets
        case ast.AnnAssign(target=target) | ast.For(target=target):
            waiting.append(target)
        case ast.With(items=items):
            waiting += [item.optional_vars for item in items if item.optional_vars]
    for one in waiting:
        if isinstance(one, (ast.Tuple, ast.List, ast.Starred)):
            waiting += [one.value] if isinstance(one, ast.Starred) else one.elts
        else:
            yield one


def _complete(scope: griffe.Module | griffe.Class, node: ast.Module | ast.ClassDef) -> None:
    for name, overloads in scope.overloads.items():
        if overloads:  # A stub's overloads have no implementation.
            scope.members[name] = overloads[0]
            overloads[0].overloads = overloads
            overloads[0].labels.add("overloaded")
    for inner in _statements(node):
        for name in (one.id for one in _targets(inner) if isinstance(one, ast.Name)):
            if not isinstance(inner, ast.Delete):
                _add_incidental(scope, name)
            elif member := scope.members.get(name):
                line = member.alias_lineno if isinstance(member, griffe.Alias) else member.lineno
                # It stays a member, because classes and defaults above may refer to it.
                member.runtime &= (line or 0) > inner.lineno


def _add_incidental(scope: griffe.Object, name: str) -> None:
    if name not in scope.members:
        scope.set_member(name, attribute := griffe.Attribute(name))
        attribute.labels.add(INCIDENTAL)


def _read_getattr(module: ast.Module) -> tuple[frozenset[str], bool]:
    """Return the names that its `__getattr__` supplies, such as lazy imports and deprecated names,
    and whether it forwards: looks any name up in another object.
    """
    functions = (node for node in module.body if isinstance(node, ast.FunctionDef))
    function = next((one for one in functions if one.name == "__getattr__" and one.args.args), None)
    if function is None:
        return frozenset(), False
    asked, nodes = function.args.args[0].arg, list(ast.walk(function))
    tables = {
        target.id: node.value
        for node in (*module.body, *nodes)
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    names, has_table, calls_getattr = set[str](), False, False
    for node in nodes:
        match node:
            case ast.If(ast.Compare(ast.Name(name), [ast.Eq() | ast.In()], [right]), body):
                # A branch that raises only explains why its names are gone.
                if name == asked and not isinstance(body[-1], ast.Raise):
                    names.update(_keys(tables.get(getattr(right, "id", ""), right)))
            case (
                ast.Compare(ast.Name(name), [ast.In() | ast.NotIn()])
                | ast.Subscript(slice=ast.Name(name))
                | ast.Call(ast.Attribute(attr="get"), [ast.Name(name), *_])
            ):
                has_table |= name == asked
            case ast.Call(ast.Name("getattr"), [_, ast.Name(name), *_]):
                calls_getattr |= name == asked
    return frozenset(names), calls_getattr and not has_table


def _keys(node: ast.expr | None) -> Iterator[str]:
    match node:
        case ast.Constant(str() as text) if text.isidentifier():
            yield text
        case ast.Dict(keys=parts) | ast.Set(parts) | ast.Tuple(parts) | ast.List(parts):
            for part in parts:
                yield from _keys(part)
