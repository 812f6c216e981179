import json

import pytest

from support import cli
from support.projects import X86_64, add_rules, edit, write_files, write_tiny
from wheelyard.ci.checks import names
from wheelyard.ci.checks.ignored import Ignored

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


def test_a_tests_dependency_that_no_wheel_has_is_named(workspace):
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
    ("way", "status"),
    [
        ({"contents": {"tiny": "tiny", "tiny/more/": "//outils:aidé"}}, "passed"),
        ({"contents": None, "target": "//:wheel"}, "passed"),
        ({"contents": None, "command": ["make", "{out}"]}, "not run"),
    ],
)
def test_each_way_to_a_wheel_is_followed_as_far_as_it_is_known(workspace, way, status):
    found, _ = check(write_python(workspace, **way))
    assert (found["test-dependencies"]["status"], found["cuda-free"]["status"]) == (status, status)


def test_every_fault_is_reported_in_one_run(workspace):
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


@pytest.mark.parametrize(
    ("paths", "clashes"),
    [
        (["a/BUILD", "a/build/x", "b/build"], [["a/BUILD", "a/build"]]),
        (["A/x", "a/x"], [["A", "a"]]),
        (["É", "é", "e"], [["É", "é"]]),
        (["a/x", "a/y"], []),
    ],
)
def test_names_clash_within_a_folder(paths, clashes):
    assert names.clashes(paths) == clashes


@pytest.mark.parametrize(
    ("entry", "covered"),
    [
        ("//a/b", ["//a/b:b"]),
        ("//a:all", ["//a:x"]),
        ("//a/...", ["//a:x", "//a/b:b"]),
        ("//*:x", ["//a:x", "//ab:x"]),
    ],
)
def test_an_entry_is_a_label_a_pattern_or_a_glob(entry, covered):
    labels = ["//a:x", "//a/b:b", "//ab:x"]
    assert [label for label in labels if Ignored().covers([entry], label)] == covered
