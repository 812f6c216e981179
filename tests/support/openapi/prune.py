"""Write `github.json`: the part of GitHub's OpenAPI description that the loopback server serves.

The source is `generated/api.github.com.json` of the npm package `@octokit/openapi` 24.0.0, which is
made from GitHub's own description. `LICENSE` is that package's. Prose and examples are left out,
and `nullable` becomes JSON Schema. To serve another operation, list it here and run:

    python tests/support/openapi/prune.py PATH/api.github.com.json
"""

import json
import sys
from pathlib import Path

OPERATIONS = {
    "issues/add-assignees",
    "issues/add-labels",
    "issues/check-user-can-be-assigned",
    "issues/create",
    "issues/create-comment",
    "issues/delete-comment",
    "issues/get",
    "issues/list-comments",
    "issues/list-events",
    "issues/list-events-for-timeline",
    "issues/list-for-repo",
    "issues/update",
    "pulls/get",
    "pulls/list",
    "pulls/list-reviews",
    "pulls/request-reviewers",
    "repos/compare-commits-with-basehead",
    "repos/create-release",
    "repos/delete-release",
    "repos/delete-release-asset",
    "repos/get",
    "repos/get-commit",
    "repos/list-commits",
    "repos/list-pull-requests-associated-with-commit",
    "repos/list-release-assets",
    "repos/list-releases",
    "repos/update-release",
    "repos/upload-release-asset",
    "users/get-authenticated",
    "users/get-by-username",
}
PROSE = {"description", "example", "examples", "externalDocs", "summary", "tags", "title"}


def prune(spec):
    schemas = {}

    def convert(node, keys_are_names=False):
        if isinstance(node, list):
            return [convert(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, section, name = node["$ref"].split("/")
            if section != "schemas":
                return convert(spec["components"][section][name])
            if name not in schemas:
                schemas[name] = None
                schemas[name] = convert(spec["components"][section][name])
            return {"$ref": node["$ref"]}
        kept = {
            key: convert(value, key == "properties" and not keys_are_names)
            for key, value in node.items()
            if keys_are_names or not (key in PROSE or key.startswith("x-"))
        }
        return {"anyOf": [{"type": "null"}, kept]} if kept.pop("nullable", False) else kept

    operations = {
        operation["operationId"]: {"method": method.upper(), "path": path} | convert(operation)
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
        if operation["operationId"] in OPERATIONS
    }
    assert set(operations) == OPERATIONS
    return {"operations": operations, "components": {"schemas": schemas}}


def one_entry_per_line(table):
    lines = (f"{json.dumps(key)}: {json.dumps(table[key])}" for key in sorted(table))
    return "{\n" + ",\n".join(lines) + "\n}"


if __name__ == "__main__":
    part = prune(json.loads(Path(sys.argv[1]).read_bytes()))
    Path(__file__).with_name("github.json").write_text(
        f'{{"operations": {one_entry_per_line(part["operations"])},\n'
        f'"components": {{"schemas": {one_entry_per_line(part["components"]["schemas"])}}}}}\n'
    )
