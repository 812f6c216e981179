"""Read TOML and JSON into typed structs, with errors that name the key and the fix."""

import io
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from wheelyard.core.errors import ConfigError, WheelyardError, suggest

_Struct = TypeVar("_Struct", bound=msgspec.Struct)

MAX_TEXT_BYTES = 16 * 2**20

_TOML_WORDS = {
    "`str`": "a string",
    "`array`": "a list",
    "`object`": "a table",
    "`int`": "a number",
    "`float`": "a number",
    "`bool`": "a boolean",
}
_ADVICE_BY_EXPECTED_TYPE = {
    "`str`": "Write one value, in quotes.",
    "`array`": 'Write it in brackets: ["one", "two"].',
    "`object`": 'Write it in braces: { key = "value" }.',
}


class Table(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    """A table of the config: frozen, with keys in kebab case."""


def read_bytes(path: Path) -> bytes:
    """Read a file that a person wrote, up to a size limit."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise ConfigError(str(path), f"larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(str(path), f"cannot be read ({error.strerror})") from error


def read_text(path: Path) -> str:
    """Read UTF-8 text, dropping a byte-order mark and converting CRLF."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise ConfigError(str(path), "not UTF-8 text", "Save it as UTF-8.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(str(path), f"not valid TOML: {error}") from error


def convert(table: object, kind: type[_Struct], key: str) -> _Struct:
    """Convert a TOML table to `kind`. Errors name `key`, the table's dotted path."""
    own = (field.encode_name for field in msgspec.structs.fields(kind))
    moves = dict.fromkeys(own, f"It is a key of [{key}]. Move it up, below that heading.")
    _check(table, inspect.type_info(kind), key, moves)
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).replace(" | null`", "`").partition(" - at `$")
        expected = re.match(r"Expected (`\w+`)", problem)
        advice = _ADVICE_BY_EXPECTED_TYPE.get(expected[1], "") if expected else ""
        problem = re.sub(r"`\w+`", lambda word: _TOML_WORDS.get(word[0], word[0]), problem)
        raise ConfigError(key + path.rstrip("`"), problem.lower(), advice) from error


def _check(value: object, kind: inspect.Type, key: str, moves: Mapping[str, str]) -> None:
    """Find the mistakes for which msgspec would name no key or no fix.

    `moves` has the advice for a key of the top table that was written below another heading.
    """
    match kind, value:
        case inspect.UnionType(types=members), _:
            for member in members:
                _check(value, member, key, moves)
        case inspect.StructType(fields=fields), dict():
            types = {field.encode_name: field.type for field in fields}
            for name, item in value.items():
                if name not in types:
                    advice = moves.get(name) or suggest(name, types)
                    raise ConfigError(f"{key}.{name}", "unknown key", advice)
                _check(item, types[name], f"{key}.{name}", moves)
            for field in fields:
                if field.required and field.encode_name not in value:
                    raise ConfigError(f"{key}.{field.encode_name}", "missing", "Add this key.")
        case inspect.LiteralType(values=choices), str() if value not in choices:
            raise ConfigError(key, f'unknown value "{value}"', suggest(value, map(str, choices)))
        case inspect.DictType(value_type=inner), dict():
            for name, item in value.items():
                if isinstance(inner, inspect.StrType) and not isinstance(item, str):
                    advice = 'Put the key and the value in quotes: "a/b.so" = "value".'
                    raise ConfigError(f"{key}.{name}", "expected a string", advice)
                _check(item, inner, f"{key}.{name}", moves)


def require_format(found: object, known: int, where: str, error: type[WheelyardError]) -> None:
    """Refuse a stored file whose format number this wheelyard cannot read."""
    if found not in range(1, known + 1):
        raise error(
            f"{where} has format {found}, and this wheelyard reads format {known}",
            "Upgrade wheelyard." if isinstance(found, int) and found > known else "Restore it.",
        )


class Stored(msgspec.Struct):
    """The one field that every stored file has."""

    format: int


def decode_stored(
    content: bytes, kind: type[_Struct], known_format: int, where: str, error: type[WheelyardError]
) -> _Struct:
    """Read a JSON file that wheelyard wrote."""
    try:
        found = msgspec.json.decode(content, type=Stored).format
        require_format(found, known_format, where, error)
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as cause:
        raise error(f"{where} is damaged: {cause}", "Restore it from a copy.") from cause


def encode_stored(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"
