"""Stand-ins serve a workspace that needs no registry, and never hide what a project brings."""

import json

import pytest

from support import cli
from support.projects import edit, write_files, write_tiny
from wheelyard.bazel import standins

OWN_RULES = 'local_repository(name = "rules_cc", path = "mine")'
IN_A_FOLDER = 'bazel_dep(name = "zlib")\nlocal_path_override(module_name = "zlib", path = "z")'


@pytest.mark.parametrize(
    ("files", "name", "is_stood_in_for"),
    [
        ({"MODULE.bazel": 'module(name = "a")\n# bazel_dep(name = "b")'}, "zlib", True),
        ({"MODULE.bazel": '\ufeffbazel_dep(name = "rules_cc")\r\n'}, "rules_cc", True),
        ({"MODULE.bazel": 'bazel_dep(name = "zlib")'}, "zlib", False),
        ({"MODULE.bazel": 'bazel_dep(name = "abseil-cpp")'}, "rules_cc", False),
        ({"MODULE.bazel": 'git_override(module_name = "rules_cc")'}, "rules_cc", False),
        ({"MODULE.bazel": IN_A_FOLDER, "z/MODULE.bazel": ""}, "zlib", False),
        ({"MODULE.bazel": IN_A_FOLDER, "z/MODULE.bazel": ""}, "rules_cc", True),
        ({"MODULE.bazel": IN_A_FOLDER, "z/MODULE.bazel": 'bazel_dep(name="b")'}, "rules_cc", False),
        ({"MODULE.bazel": "", "WORKSPACE": 'load("//:absent.bzl", "deps")'}, "rules_cc", False),
        ({"WORKSPACE": ""}, "rules_cc", True),
        (
            {"WORKSPACE": "", ".bazelrc": "common --override_repository=rules_cc=a"},
            "rules_cc",
            False,
        ),
        ({"WORKSPACE": OWN_RULES}, "rules_cc", False),
        ({"WORKSPACE": 'load("//a:b.bzl", "c")', "a/b.bzl": OWN_RULES}, "rules_cc", False),
        ({"WORKSPACE": 'load("@other//:deps.bzl", "deps")'}, "rules_cc", False),
    ],
)
def test_only_what_the_project_cannot_be_bringing_is_stood_in_for(
    tmp_path, files, name, is_stood_in_for
):
    write_files(tmp_path, files)
    found = standins.suiting(tmp_path)
    assert (name in (*found.modules, *found.repositories)) == is_stood_in_for


def test_a_module_of_the_projects_own_is_the_one_that_builds(workspace):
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
def test_an_outside_dependency_is_asked_of_the_projects_registry(
    workspace, tmp_path, module, rules
):
    write_files(tmp_path, {"bazel_registry.json": json.dumps({})})
    bazelrc = f"common --registry={tmp_path.as_uri()}"
    write_tiny(workspace, {"MODULE.bazel": module, ".bazelrc": bazelrc, "BUILD.bazel": rules})
    assert "not found in registries" in cli.error_of("build", cwd=workspace)
