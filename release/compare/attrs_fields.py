"""The constructor that attrs writes for a class. griffe does this only for dataclasses."""

import re
from collections.abc import Iterator, Sequence

import griffe

_DECORATOR = re.compile(r"attrs?\.(s|attrs|attributes|define|frozen|mutable|dataclass)")
_FIELD = re.compile(r"attrs?\.(ib|attrib|attr|field)")


def constructor(classes: Sequence[griffe.Class]) -> griffe.Function | None:
    """`classes` is a class and then its bases. None if attrs writes it no constructor."""
    options = _options_of(classes[0])
    if options is None or options.get("init") == "False":
        return None
    found: dict[str, griffe.Parameter] = {}
    for parameter in (one for owner in reversed(classes) for one in _parameters(owner)):
        found.pop(parameter.name, None)
        found[parameter.name] = parameter
    ordered = sorted(found.values(), key=lambda one: one.kind == griffe.ParameterKind.keyword_only)
    return griffe.Function("__init__", parameters=griffe.Parameters(*ordered))


def _options_of(owner: griffe.Class) -> dict[str, str] | None:
    calls = (one.value for one in owner.decorators if _DECORATOR.fullmatch(one.callable_path))
    return next(map(_keywords, calls), None)


def _keywords(call: object) -> dict[str, str]:
    given = call.arguments if isinstance(call, griffe.ExprCall) else ()
    return {
        one.name if isinstance(one, griffe.ExprKeyword) else "default": str(
            getattr(one, "value", one)
        )
        for one in given
    }


def _parameters(owner: griffe.Class) -> Iterator[griffe.Parameter]:
    if (options := _options_of(owner)) is None:
        return
    attributes = [one for one in owner.members.values() if isinstance(one, griffe.Attribute)]
    explicit = [one for one in attributes if _is_field_call(one.value)]
    is_classic = any(one.callable_path.endswith((".s", ".attrs")) for one in owner.decorators)
    by_annotation = options.get("auto_attribs", str(not is_classic)) == "True"
    if by_annotation and all(one.annotation is not None for one in explicit):
        fields = [
            one for one in attributes if one.annotation and "instance-attribute" in one.labels
        ]
    else:
        fields = explicit
    methods = (one for one in owner.members.values() if isinstance(one, griffe.Function))
    decorators = {str(one.value) for method in methods for one in method.decorators}
    for field in fields:
        given = _keywords(field.value) if field in explicit else {}
        has_default = field not in explicit and field.value is not None
        has_default |= bool({"default", "factory"} & given.keys())
        has_default |= f"{field.name}.default" in decorators
        is_keyword = given.get("kw_only", options.get("kw_only")) == "True"
        if given.get("init") != "False":
            yield griffe.Parameter(
                given.get("alias", field.name.lstrip("_")).strip("'"),
                kind=griffe.ParameterKind[
                    "keyword_only" if is_keyword else "positional_or_keyword"
                ],
                default="..." if has_default else None,
            )


def _is_field_call(value: object) -> bool:
    return isinstance(value, griffe.ExprCall) and bool(_FIELD.fullmatch(value.canonical_path))
