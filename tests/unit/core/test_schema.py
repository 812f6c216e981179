import json
import tomllib

import jsonschema
import pytest

from support import cli
from support.projects import EXAMPLE, REPOSITORY

SCHEMA = json.loads((REPOSITORY / "docs/reference/wheelyard.schema.json").read_bytes())
LEAST = {"pythons": ["3.12"], "platforms": ["manylinux2014"]}


def test_the_published_schema_is_current(tmp_path):
    assert json.loads(cli.run("schema", cwd=tmp_path).stdout) == SCHEMA


def test_each_property_has_a_description():
    for table in (SCHEMA, *SCHEMA["$defs"].values()):
        assert [key for key, one in table["properties"].items() if not one["description"]] == []


def test_real_configs_are_valid():
    for path in (EXAMPLE / "pyproject.toml", *REPOSITORY.glob("tests/projects/*/pyproject.toml")):
        tools = tomllib.loads(path.read_text(encoding="utf-8")).get("tool", {})
        jsonschema.validate(tools.get("wheelyard", LEAST), SCHEMA)


@pytest.mark.parametrize(
    "mistake",
    [
        {"platform": []},
        {"pythons": ["2.7"]},
        {"abi": "ABI3"},
        {"try": {"command": "pytest"}},
        {"wheels": {"a": {"cuda": {"version": 12.9}}}},
    ],
)
def test_a_mistake_is_invalid(mistake):
    jsonschema.validate(LEAST, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(LEAST | mistake, SCHEMA)
