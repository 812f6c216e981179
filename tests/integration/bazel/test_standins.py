"""Stand-in modules never hide a project's own dependencies."""

import json

import pytest

from support import cli
from support.projects import edit, write_files, write_tiny

pytestmark = pytest.mark.slow

IN_A_FOLDER = 'bazel_dep(name = "zlib")\nlocal_path_override(module_name = "zlib", path = "z")'


def test_a_local_module_is_used_instead_of_its_stand_in(workspace):
    files = {
        "MODULE.bazel": IN_A_FOLDER,
        "z/MODULE.bazel": 'module(name = "zlib")',
        "z/BUILD": 'cc_library(name = "z", defines = ["ANSWER=9"], '
        'visibility = ["//visibility:public"])',
        ".bazelignore": "z",
    }
    wheel_test = {"command": ["python", "-c", "import tiny; assert tiny.answer == 9"]}
    write_tiny(workspace, files, wheel_test=wheel_test)
    edit(workspace / "BUILD.bazel", "deps = [", 'deps = ["@zlib//:z", ')
    (record,) = cli.run_json("build", cwd=workspace)["wheels"]
    assert cli.checks_of(record)["command"]["status"] == "passed"


@pytest.mark.parametrize(
    ("module", "rules"),
    [
        ('bazel_dep(name = "zlib", version = "1.3")', ""),
        ('bazel_dep(name = "rules_cc", version = "0.1")', 'load("@rules_cc//cc:rare.bzl", "a")'),
    ],
    ids=["declared", "more than the stand-in has"],
)
def test_an_external_dependency_is_fetched_from_the_projects_registry(
    workspace, tmp_path, module, rules
):
    write_files(tmp_path, {"bazel_registry.json": json.dumps({})})
    bazelrc = f"common --registry={tmp_path.as_uri()}"
    write_tiny(workspace, {"MODULE.bazel": module, ".bazelrc": bazelrc, "BUILD.bazel": rules})
    assert "not found in registries" in cli.error_of("build", cwd=workspace)
