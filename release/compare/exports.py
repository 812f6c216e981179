"""Work out a module's `__all__` as far as its text allows."""

import ast
from collections.abc import Iterable, Iterator

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MAX_STEPS = 10_000


class Exports:
    """`listed` has strings and other modules' `__all__`. `computed` has the text of the rest."""

    def __init__(self, statements: Iterable[ast.AST]) -> None:
        self.listed: list[ast.expr] = []
        self.computed: set[str] = set()
        self._values: dict[str, list[ast.expr]] = {}
        self._exporters: set[str] = set()
        self._steps = 0
        for statement in statements:
            self._read(statement)
        self.is_stated = "__all__" in self._values
        self.listed += (one for value in self._values.get("__all__", ()) for one in self._of(value))

    def _read(self, node: ast.AST) -> None:
        """Each value adds to a name's earlier ones, as either branch of an `if` may run."""
        match node:
            case (
                ast.Assign(targets=[ast.Name(name)], value=value)
                | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name(name), op=ast.Add() | ast.BitOr(), value=value)
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), [value]))
            ):
                self._values.setdefault(name, []).append(value)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "remove"), [ast.Constant()])):
                gone = ast.dump(node.value.args[0])  # type: ignore[attr-defined]
                parts = [
                    one for value in self._values.get("__all__", ()) for one in self._of(value)
                ]
                self._values["__all__"] = [one for one in parts if ast.dump(one) != gone]
            case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), method))) if method != "sort":
                self.computed.add(ast.unparse(node))
            case ast.AugAssign(target=ast.Name("__all__")) | ast.AnnAssign(ast.Name("__all__")):
                self.computed.add(ast.unparse(node))
            case ast.ImportFrom(names=names):
                for alias in (one for one in names if one.name == "__all__"):
                    self._values[alias.asname or alias.name] = [ast.Name(alias.asname or "*")]
        if isinstance(node, _DEFINITIONS):
            if self._exporters.intersection(getattr(one, "id", "") for one in node.decorator_list):
                self.listed.append(ast.Constant(node.name))
            if isinstance(node, ast.FunctionDef) and any(map(_adds_to_all, ast.walk(node))):
                self._exporters.add(node.name)
                self.computed.add(node.name)

    def _of(self, node: ast.expr | None, seen: tuple[str, ...] = ()) -> Iterator[ast.expr]:
        self._steps += 1
        parts: list[ast.expr | None] = []
        match node if self._steps < _MAX_STEPS or isinstance(node, ast.Constant) else None:
            case ast.Constant(str()) | ast.Attribute(attr="__all__") as entry:
                yield entry
            case ast.Attribute(ast.Name(name), "__name__"):
                yield ast.Constant(name)
            case ast.Call(ast.Attribute(ast.Constant(str() as text), "split"), []):
                yield from map(ast.Constant, text.split())
            case ast.Name(name) as entry if name in ("__all__", *seen[-1:]):
                yield from [entry] * (name != "__all__")  # It imports another's `__all__`.
            case ast.Name(name) if name in self._values and name not in seen:
                parts, seen = list(self._values[name]), (*seen, name)
            case ast.List(inner) | ast.Tuple(inner) | ast.Set(inner):
                parts = list(inner)
            case ast.Dict(keys) if None not in keys:
                parts = list(keys)
            case ast.BinOp(left, ast.Add() | ast.BitOr(), right) | ast.IfExp(_, left, right):
                parts = [left, right]
            case (
                ast.Starred(value)
                | ast.Call(ast.Name("list" | "tuple" | "set" | "sorted"), [value])
                | ast.Call(ast.Attribute(value, "keys" | "copy"), [])
                | ast.ListComp(ast.Name(), [ast.comprehension(ast.Name(), value, [])])
            ):
                parts = [value]
            case ast.ListComp(
                ast.Attribute(attr="__name__"),
                [ast.comprehension(_, ast.List(inner) | ast.Tuple(inner), [])],
            ):
                parts = [ast.Attribute(one, "__name__") for one in inner]
            case _:
                self.computed.add(ast.unparse(node) if node else "")
        for part in parts:
            yield from self._of(part, seen)


def _adds_to_all(node: ast.AST) -> bool:
    match node:
        case ast.Call(ast.Attribute(ast.Name("__all__"), "append" | "extend" | "insert")):
            return True
        case ast.Name("__all__", ast.Store()):
            return True
    return False
