"""Compare two functions' parameters. griffe decides, once mere spellings are made equal."""

import ast
import re
from contextlib import suppress

import griffe
from griffe import BreakageKind, ParameterKind

from wheelyard.release.compare.changes import Change, Findings, Kind
from wheelyard.release.compare.namespace import Namespace

_KINDS = {
    BreakageKind.PARAMETER_REMOVED: Kind.PARAMETER_REMOVED,
    BreakageKind.PARAMETER_MOVED: Kind.PARAMETER_MOVED,
    BreakageKind.PARAMETER_CHANGED_KIND: Kind.PARAMETER_KIND_CHANGED,
    BreakageKind.PARAMETER_CHANGED_DEFAULT: Kind.DEFAULT_CHANGED,
    BreakageKind.PARAMETER_CHANGED_REQUIRED: Kind.PARAMETER_REQUIRED,
    BreakageKind.PARAMETER_ADDED_REQUIRED: Kind.PARAMETER_REQUIRED,
}
_VARIADIC = {ParameterKind.var_positional: "*args", ParameterKind.var_keyword: "**kwargs"}
_POSITIONAL = (ParameterKind.positional_only, ParameterKind.positional_or_keyword)
_OPERATOR = re.compile(r"__(?!init__|new__|call__)\w+__")
_UNSTATED, _MAX_SHOWN = "...", 60

_Parameters = list[griffe.Parameter]


def compare(
    path: str, old: griffe.Function, new: griffe.Function, spaces: tuple[Namespace, Namespace]
) -> Findings:
    before, after = _forms(old, spaces[0]), _forms(new, spaces[1])
    known = {one.name for form in before for one in form}
    for form in before:
        breaks = min((_breaks(path, form, other) for other in after), key=len)
        if len(after) > 1:  # Several overloads may share the calls that one took.
            kept = {f"{path}({one.name})" for other in after for one in other}
            breaks = [one for one in breaks if one.subject not in kept]
        yield from breaks
    for one in (one for form in after for one in form):
        if one.name not in known and not (one.required or one.name.startswith("_")):
            yield Change.of(Kind.PARAMETER_ADDED, f"{path}({one.name})")


def _forms(function: griffe.Function, namespace: Namespace) -> list[_Parameters]:
    overloads = function.overloads if "overloaded" in function.labels else None
    return [_parameters(one, namespace) for one in overloads or [function]]


def _parameters(function: griffe.Function, namespace: Namespace) -> _Parameters:
    listed, found = list(function.parameters), []
    is_bound = isinstance(function.parent, griffe.Class) and "staticmethod" not in function.labels
    if is_bound and listed and listed[0].kind in _POSITIONAL:
        del listed[0]
    for one in listed:
        kind, is_operator = one.kind, _OPERATOR.fullmatch(function.name)
        if kind in _POSITIONAL and (is_operator or one.name.startswith("__")):
            kind = ParameterKind.positional_only
        name = _VARIADIC.get(kind, one.name) if kind else one.name
        default = None if one.default is None else _value_of(one.default, namespace)
        found.append(griffe.Parameter(name, kind=kind, default=default))
    return found


def _value_of(default: str | griffe.Expr, namespace: Namespace) -> str:
    """A constant stands for its value, and any other name for its last part."""
    if isinstance(default, (griffe.ExprName, griffe.ExprAttribute)):
        found = namespace.find(default.canonical_path) or default.canonical_path
        value = found.value if isinstance(found, griffe.Attribute) else None
        is_in_enum = isinstance(found, griffe.Attribute) and getattr(found.parent, "bases", None)
        if value is not None and not is_in_enum and _literal(value) is not None:
            return str(value)
        is_sentinel = default.canonical_name.startswith("_") or str(value) == "object()"
        if is_sentinel:  # It means "not given", and the function decides.
            return _UNSTATED
        return found.rpartition(".")[2] if isinstance(found, str) else found.name
    return str(default)


def _literal(text: str | griffe.Expr | None) -> list[object] | None:
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return [ast.literal_eval(str(text))]
    return None


def _breaks(path: str, old: _Parameters, new: _Parameters) -> list[Change]:
    if [(one.name, one.kind, one.default) for one in old] == [
        (one.name, one.kind, one.default) for one in new
    ]:
        return []
    old, names = list(old), {one.name for one in old}
    for number, (was, now) in enumerate(zip(old, new, strict=False)):
        is_renamed = now.kind in _POSITIONAL and now.name not in names
        if was.kind == ParameterKind.positional_only and is_renamed:  # No caller can tell.
            old[number] = griffe.Parameter(now.name, kind=was.kind, default=was.default)
    changes = []
    for breakage in griffe.find_breaking_changes(_as_module(old), _as_module(new)):
        kind, first, second = _KINDS[breakage.kind], breakage.old_value, breakage.new_value
        if first and first.name.startswith("_") and not first.required:
            continue
        detail = ""
        if kind == Kind.DEFAULT_CHANGED:
            if _is_same_default(first.default, second.default):
                continue
            detail = f"{first.default[:_MAX_SHOWN]} -> {second.default[:_MAX_SHOWN]}"
        elif kind == Kind.PARAMETER_KIND_CHANGED:
            detail = f"{first.kind.value} -> {second.kind.value}"
        elif kind == Kind.PARAMETER_MOVED:
            detail = f"position {old.index(first) + 1} -> {new.index(second) + 1}"
        changes.append(Change.of(kind, f"{path}({(first or second).name})", detail))
    return changes


def _is_same_default(old: str, new: str) -> bool:
    values = _literal(old), _literal(new)
    return _UNSTATED in (old, new) or (values[0] is not None and values[0] == values[1])


def _as_module(parameters: _Parameters) -> griffe.Module:
    """griffe compares only the members of objects."""
    module = griffe.Module("module")
    function = griffe.Function("function", parameters=griffe.Parameters(*parameters))
    module.set_member(function.name, function)
    return module
