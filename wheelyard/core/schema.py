"""The JSON schema of `[tool.wheelyard]`, generated from the types in `config.py`."""

from typing import Any

import msgspec

from wheelyard.core.config import Config
from wheelyard.core.platforms import PYTHONS


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Config)
    table = schema["$defs"].pop(Config.__name__)
    table["properties"]["pythons"]["items"] = {"enum": PYTHONS}
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **table, "title": "tool.wheelyard", "$defs": schema["$defs"]}
