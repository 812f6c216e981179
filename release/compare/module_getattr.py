"""Tell which names a module's `__getattr__` supplies, such as lazy imports and deprecated names."""

import ast
from collections.abc import Iterator


def inspect(module: ast.Module) -> tuple[frozenset[str], bool]:
    """Return the names, and whether it forwards: looks any name up in another object."""
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and node.name == "__getattr__" and node.args.args:
            return _inspect(node, module)
    return frozenset(), False


def _inspect(function: ast.FunctionDef, module: ast.Module) -> tuple[frozenset[str], bool]:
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
