"""The JSON schema of `[tool.wheelyard]`, from the config's types and their fields' docstrings."""

import ast
import functools
import inspect
import itertools
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec.inspect import Field, StructType, Type, type_info

from wheelyard.core.config import Config
from wheelyard.core.platforms import PYTHONS
from wheelyard.core.tables import Table


class Description(NamedTuple):
    """Markdown with links from docs/reference, and a TOML value or ""."""

    text: str
    example: str


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Config)
    for table in _tables(type_info(Config)):
        for field in table.fields:
            text, example = describe(table, field)
            entry = schema["$defs"][table.cls.__name__]["properties"][field.encode_name]
            entry["description"] = re.sub(r"\[([^]]+)\]\([^)]*\)", r"\1", text)
            if example:
                entry["examples"] = [tomllib.loads(f"a = {example}")["a"]]
    top = schema["$defs"].pop(Config.__name__)
    top["properties"]["pythons"]["items"] = {"enum": PYTHONS}
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **top, "title": "tool.wheelyard", "$defs": schema["$defs"]}


def describe(table: StructType, field: Field) -> Description:
    """Without a docstring, a field has that of the project's key that it overrides, or its type."""
    owners = (one for one in (*table.cls.__mro__, *Config.__mro__) if issubclass(one, Table))
    own = (_docstrings(owner).get(field.name) for owner in owners)
    found = next(filter(None, own), None) or next(_tables(field.type)).cls.__doc__ or ""
    text, _, example = " ".join(found.split()).partition(" Example: ")
    return Description(text, example.strip("`"))


@functools.cache
def _docstrings(owner: type) -> dict[str, str]:
    found = {}
    (definition,) = ast.parse(inspect.getsource(owner)).body
    for pair in itertools.pairwise(ast.iter_child_nodes(definition)):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=text)):
                found[name] = str(text)
    return found


def _tables(kind: Type) -> Iterator[StructType]:
    if isinstance(kind, StructType):
        yield kind
        for field in kind.fields:
            yield from _tables(field.type)
    for inner in (*getattr(kind, "types", ()), getattr(kind, "value_type", None)):
        if inner:
            yield from _tables(inner)
