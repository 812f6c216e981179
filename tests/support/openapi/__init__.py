"""Validate requests and replies against GitHub's OpenAPI spec. `prune.py` credits its source."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

from jsonschema import Draft7Validator

_DESCRIPTION = json.loads(Path(__file__).with_name("github.json").read_bytes())
_BLANKS = {"array": [], "boolean": False, "integer": 0, "null": None, "number": 0, "string": ""}


class Operation:
    """A request, validated on creation."""

    def __init__(self, method, path, query, body):
        self.name, self._described, arguments = _find(method, path)
        parameters = {one["name"]: one["schema"] for one in self._described.get("parameters", ())}
        self.arguments = {}
        for name, text in (arguments | query).items():
            assert name in parameters, f"{self.name} has no parameter {name}"
            self.arguments[name] = int(text) if parameters[name]["type"] == "integer" else text
            _validate(self.arguments[name], parameters[name])
        schema = _json_schema(self._described.get("requestBody", {}))
        if isinstance(body, bytes):
            assert "application/octet-stream" in self._described["requestBody"]["content"]
            self.arguments["content"], body = body, None
        assert schema or body is None, f"{self.name} takes no body"
        if schema:
            _validate(body, schema)
            schema = schema.get("oneOf", [schema])[0]
            assert set(body) <= set(schema["properties"]), f"{self.name} lacks one of {[*body]}"
            self.arguments |= body

    def reply(self, status, fields):
        """Build a valid reply from `fields`, with blanks for the other required fields."""
        schema = _json_schema(self._described["responses"][str(status)])
        if schema is None:
            assert fields is None
            return None
        whole = _fill_required(fields, schema)
        _validate(whole, schema)
        return whole


def _find(method, path):
    for name, described in _DESCRIPTION["operations"].items():
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", described["path"])
        pattern = re.sub(r"<(ref|basehead)>\[\^/\]\+", r"<\1>(?!.*/pulls$).+", pattern)
        if described["method"] == method and (match := re.fullmatch(pattern, path)):
            return name, described, {key: unquote(text) for key, text in match.groupdict().items()}
    raise AssertionError(f"{method} {path} is not described")


def _json_schema(message):
    return message.get("content", {}).get("application/json", {}).get("schema")


def _validate(value, schema):
    Draft7Validator({"allOf": [schema], "components": _DESCRIPTION["components"]}).validate(value)


def _resolve(schema):
    name = schema.get("$ref", "").rpartition("/")[2]
    return _DESCRIPTION["components"]["schemas"][name] if name else schema


def _fits(value, schema):
    given = value if isinstance(value, dict) else {}
    is_scalar = schema.get("type") in ("null", "string")
    return not is_scalar and given.keys() <= schema.get("properties", given).keys()


def _fill_required(value, schema):
    """Add the required fields to `value`. `...` stands for a value that was not given."""
    schema = _resolve(schema)
    if "allOf" in schema:
        return _fill_required(value, schema["allOf"][0])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        fitting = (one for one in choices if _fits(value, _resolve(one)))
        return _fill_required(value, choices[0] if value is ... else next(fitting, choices[0]))
    if schema.get("type") == "object" and value is not None:
        given = dict.fromkeys(schema.get("required", ()), ...) | ({} if value is ... else value)
        # The description requires a few fields that it does not describe.
        fields = {name: {"type": "null"} for name in schema.get("required", ())}
        fields |= schema.get("properties", {})
        return {name: _fill_required(one, fields[name]) for name, one in given.items()}
    if isinstance(value, list):
        return [_fill_required(item, schema["items"]) for item in value]
    return schema.get("enum", [_BLANKS[schema["type"]]])[0] if value is ... else value
