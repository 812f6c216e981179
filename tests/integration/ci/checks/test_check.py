import json

import pytest

from support import cli
from support.projects import X86_64, add_rules, edit, write_files, write_tiny

PYTHON_RULES = """
py_library(name = "packed", srcs = ["tiny/__init__.py"], deps = ["//outils:aidé"])
py_library(name = "fixtures", srcs = ["fixtures.py"], testonly = True)
py_test(name = "some_test", srcs = ["some_test.py"], deps = [":packed", ":fixtures"])
genrule(name = "wheel", srcs = [":packed"], outs = ["a.whl"], cmd = "false")
"""
PYTHON_FILES = {
    "fixtures.py": "",
    "some_test.py": "",
    "outils/é.py": "",
    "outils/BUILD": 'py_library(name = "aidé", srcs = ["é.py"], '
    'visibility = ["//visibility:public"])',
}


def check(root, status=0):
    done = cli.run("check", "--format=json", cwd=root, status=status)
    results = json.loads(done.stdout)
    found = {one["name"]: one for checks in results["checks"].values() for one in checks}
    return found, results["warnings"]


def write_python(root, **settings):
    add_rules(write_tiny(root, PYTHON_FILES, **settings), PYTHON_RULES)
    return root


def test_a_test_dependency_that_is_in_no_wheel_is_reported(workspace):
    found, _ = check(write_python(workspace), status=1)
    assert found["test-dependencies"]["detail"].splitlines()[1:-1] == [
        "  outils/é.py, of //outils:aidé"
    ]
    assert (found["analysis"]["status"], found["cuda-free"]["status"]) == ("passed", "passed")
    assert found["names"]["status"] == "not run"

    found, warnings = check(write_python(workspace, check={"ignore": ["//outils/...", "//:old"]}))
    assert found["test-dependencies"]["detail"] == "Python files: 1"
    assert warnings == ['"//:old" in tool.wheelyard.check.ignore matches nothing']


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"contents": {"tiny": "tiny", "tiny/more/": "//outils:aidé"}}, "passed"),
        ({"contents": None, "target": "//:wheel"}, "passed"),
        ({"contents": None, "command": ["make", "{out}"]}, "not run"),
    ],
)
def test_the_dependency_checks_run_only_if_the_wheels_targets_are_known(
    workspace, settings, status
):
    found, _ = check(write_python(workspace, **settings))
    assert (found["test-dependencies"]["status"], found["cuda-free"]["status"]) == (status, status)


def test_every_problem_is_reported_in_one_run(workspace):
    write_tiny(workspace, {"Docs/a": "", "docs/b": ""})
    add_rules(
        workspace,
        """cc_library(name = "stale", deps = [":gone"])
cc_library(name = "between", deps = [":driver"])
cc_library(name = "driver", linkopts = ["-lcuda"])
""",
    )
    edit(workspace / "BUILD.bazel", 'deps = ["//', 'deps = [":between", "//')
    write_files(workspace, {".gitignore": ""})
    cli.commit_all(workspace)
    error = cli.error_of("check", cwd=workspace)
    assert "Docs and docs differ only in case" in error
    assert f"{X86_64} failed the analysis check" in error
    assert "//:gone" in error
    assert "  //:ext\n  -> //:between\n  -> //:driver\n" in error
