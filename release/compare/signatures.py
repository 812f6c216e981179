"""Compare two functions' parameters. griffe decides, once mere spellings are made equal."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import griffe
from griffe import BreakageKind, ParameterKind

from wheelyard.release.compare.changes import Change, Kind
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
_MEMBER = re.compile(r"\w+\.\w+$")  # Of an enum.
_SENTINEL = re.compile(r"(?i)^(missing|unset|not_?(set|given)|undefined|no_?default)$|sentinel")
_MAX_POSITIONAL = 6
_UNSTATED, _RENAMED, _MAX_SHOWN = "...", "now ", 60

_Parameters = list[griffe.Parameter]


def compare(
    path: str, old: griffe.Function, new: griffe.Function, spaces: tuple[Namespace, Namespace]
) -> Iterator[Change]:
    before, after = _forms(old, spaces[0]), _forms(new, spaces[1])
    known = {one.name for form in before for one in form}
    for form in before:
        breaks = min((_breaks(path, form, other) for other in after), key=len)
        if len(after) > 1:  # Several overloads may share the calls that one took.
            kept = {f"{path}({one.name})" for other in after for one in other}
            breaks = [one for one in breaks if one.subject not in kept]
        is_unlisted = old.parent and old.parent.docstring and not old.docstring
        for change in breaks:
            is_renamed = change.detail.startswith(_RENAMED) and not old.name.startswith("__")
            yield change.in_doubt("it is undocumented") if is_unlisted and is_renamed else change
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
        if kind in _POSITIONAL and (is_operator or one.name.startswith("_")):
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
        is_sentinel |= bool(_SENTINEL.search(default.canonical_name))
        if is_sentinel:  # It means "not given", and the function decides.
            return _UNSTATED
        if is_in_enum and isinstance(found, griffe.Attribute) and found.parent:
            return f"{found.parent.name}.{found.name}"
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
    changes, added = [], [one for one in new if one.name not in {was.name for was in old}]
    for breakage in griffe.find_breaking_changes(_as_module(old), _as_module(new)):
        kind, first, second = _KINDS[breakage.kind], breakage.old_value, breakage.new_value
        if first and first.name.startswith("_") and not first.required:
            continue
        if kind == Kind.DEFAULT_CHANGED and _is_same_default(first.default, second.default):
            continue
        detail = _detail(kind, first, second, old, new)
        change = Change.of(kind, f"{path}({(first or second).name})", detail)
        doubt = _doubt(kind, first, second, old, added)
        changes.append(change.in_doubt(doubt) if doubt else change)
    starts = [
        [one.name for one in form].index("*args") if _has_rest(form) else 0 for form in (old, new)
    ]
    # A lone *args may pass anything on, so parameters before it may only spell that out.
    if 0 < starts[0] < starts[1]:
        moved = f"position {starts[0] + 1} -> {starts[1] + 1}"
        changes.append(Change.of(Kind.PARAMETER_MOVED, f"{path}(*args)", moved))
    return _first_causes(changes, path, old, new)


def _has_rest(parameters: _Parameters) -> bool:
    return any(one.kind == ParameterKind.var_positional for one in parameters)


def _detail(kind: Kind, first: Any, second: Any, old: _Parameters, new: _Parameters) -> str:
    if kind == Kind.DEFAULT_CHANGED:
        return f"{first.default[:_MAX_SHOWN]} -> {second.default[:_MAX_SHOWN]}"
    if kind == Kind.PARAMETER_KIND_CHANGED:
        return f"{first.kind.value} -> {second.kind.value}"
    if kind == Kind.PARAMETER_REMOVED and first.kind in _POSITIONAL:
        taken = new[old.index(first) :][:1]
        others = (one.name for one in taken if one.kind in _POSITIONAL)
        return "".join(
            f"{_RENAMED}{name}" for name in others if name not in [one.name for one in old]
        )
    if kind == Kind.PARAMETER_MOVED:
        return f"position {old.index(first) + 1} -> {new.index(second) + 1}"
    return ""


def _doubt(kind: Kind, first: Any, second: Any, old: _Parameters, added: _Parameters) -> str:
    """Why no call may break."""
    if kind == Kind.DEFAULT_CHANGED:
        values = first.default, second.default
        is_plain = all(_literal(one) not in (None, [None]) or _MEMBER.match(one) for one in values)
        return "" if is_plain else "it may mean the same"
    if kind == Kind.PARAMETER_MOVED and old.index(first) >= _MAX_POSITIONAL and not first.required:
        return "so late an option is passed by name"
    names = {one.name for one in added}
    if first is None:
        is_taken = _has_rest(old) and second.kind in _POSITIONAL
        return "*args may have needed it" if is_taken else ""
    if first.kind in _VARIADIC:
        is_rest = first.kind == ParameterKind.var_positional
        spelled = [one for one in added if one.kind in _POSITIONAL or not is_rest]
        return "parameters replace it" if spelled else ""
    return "it is marked as unused" if f"_{first.name}" in names else ""


def _first_causes(
    changes: list[Change], path: str, old: _Parameters, new: _Parameters
) -> list[Change]:
    """One parameter that comes or goes moves all after it, and a new name is not also required."""
    names = {one.name for one in new}
    renamed = {
        f"{path}({now.name})" for was, now in zip(old, new, strict=False) if was.name not in names
    } - {f"{path}({one.name})" for one in old}
    moved = [one for one in changes if one.kind == Kind.PARAMETER_MOVED]
    others = [one for one in changes if one not in moved and one.subject not in renamed]
    causes = (Kind.PARAMETER_REMOVED, Kind.PARAMETER_REQUIRED, Kind.PARAMETER_KIND_CHANGED)
    is_explained = any(one.breaks and one.kind in causes for one in others)
    return others + ([] if is_explained else moved[:1])


def _is_same_default(old: str, new: str) -> bool:
    values = _literal(old), _literal(new)
    return _UNSTATED in (old, new) or (values[0] is not None and values[0] == values[1])


def _as_module(parameters: _Parameters) -> griffe.Module:
    """griffe compares only the members of objects."""
    module = griffe.Module("module")
    function = griffe.Function("function", parameters=griffe.Parameters(*parameters))
    module.set_member(function.name, function)
    return module
